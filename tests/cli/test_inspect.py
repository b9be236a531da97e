"""`schema`, `meta`, `dump`, `rowcount` and `size`, and all read-only commands on the corpus."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.lowlevel import FileReader, MessageSchema
from tests.cli.running import failure, invoke, json_lines, run
from tests.support.corpus import corpus_file, corpus_names

LARGE = "apache/large_string_map.brotli.parquet"  # two strings of 1 GiB
NESTED = {"tags": [["a", None], [], None], "n": [3, 1, 2]}


def test_schema(saved):
    path = saved(NESTED)
    assert MessageSchema(run("schema", path)) == FileReader(path).schema
    assert "element (UTF8);" in run("schema", "-o", path)
    assert "tags.list.element\tBYTE_ARRAY STRING\t1\t3\n" in run("schema", "-d", path)
    assert run("schema", path, path) == run("schema", path)
    assert run("schema", path, saved({"b": [1]}, "b.parquet")).count(".parquet:\nmessage") == 2


def test_meta_agrees_with_pyarrow(saved):
    pairs = {"who": "me"}
    path = saved(NESTED, compression="zstd", max_row_group_length=2, key_value_metadata=pairs)
    (ours,), theirs = json_lines(run("meta", "--json", path)), pq.read_metadata(path)
    assert (ours["num_rows"], ours["size"]) == (3, path.stat().st_size)
    assert ours["metadata"]["who"] == "me"
    text = run("meta", path)
    for index, group in enumerate(ours["row_groups"]):
        chunk, expected = group["columns"][1], theirs.row_group(index).column(1)
        known = expected.statistics
        assert chunk["total_compressed_size"] == expected.total_compressed_size
        assert (chunk["statistics"]["min"], chunk["statistics"]["max"]) == (known.min, known.max)
        cells = (expected.total_uncompressed_size, 0, known.min, known.max)
        assert "\t".join(map(str, cells)) + "\n" in text
    assert "n\tZSTD\t" in text
    assert "BYTE_ARRAY UTF8" in run("meta", "--originalType", path)


def test_dump_and_meta_spell_values_as_cat_does(saved, sample):
    kind = sample.type
    if kind.num_fields or kind in (pa.null(), pa.bool8()) or pa.types.is_duration(kind):
        pytest.skip("the Parquet schema alone does not give this type")
    if getattr(kind, "scale", 0) < 0:
        pytest.skip("Parquet has no negative scales")
    path = saved(pa.table({"x": sample}), store_decimal_as_integer=True)
    cells = run("cat", path).replace("\\\\", "\\").replace("\\N", "<null>").splitlines()[1:]
    assert [
        line.partition(" V:")[2] for line in run("dump", "-m", path).splitlines()[1:-1]
    ] == cells
    (footer,) = json_lines(run("meta", "-j", path))
    known = footer["row_groups"][0]["columns"][0]["statistics"]
    values = {row["x"] for row in json_lines(run("cat", "-j", path))} - {None}
    assert {known["min"], known["max"]} <= values


def test_dump(saved):
    path = saved(NESTED, use_dictionary=False, data_page_version="2.0")
    assert run("dump", "-m", "-n", "-c", "tags", path).splitlines() == [
        "column tags.list.element, row group 0",
        "value 1: R:0 D:3 V:a",
        "value 2: R:1 D:2 V:<null>",
        "value 3: R:0 D:1 V:<null>",
        "value 4: R:0 D:0 V:<null>",
        "",
    ]
    pages = run("dump", "-d", path)
    assert "0\tDATA_V2\tPLAIN\tR:RLE D:RLE\t4\t4\t" in pages
    assert "value 1" not in pages


def test_totals_over_folders_and_patterns(saved, tmp_path):
    (tmp_path / "k=1").mkdir()
    first, second = saved({"n": [1, 2]}, "a[1].parquet"), saved({"n": [3]}, "k=1/000000_0")
    for name in ("_SUCCESS", ".a.crc"):
        (tmp_path / name).write_text("not Parquet")
    assert run("rowcount", "-d", tmp_path).splitlines() == [
        f"{first} row count: 2",
        f"{second} row count: 1",
        "Total RowCount: 3",
    ]
    for pattern in (tmp_path / "*", tmp_path / "**", tmp_path / "k=*"):
        assert run("rowcount", pattern) == f"Total RowCount: {len(px.read_table(pattern))}\n"
    assert "no file matches the pattern" in failure("rowcount", tmp_path / "*.pq")
    chunk = pq.read_metadata(first).row_group(0).column(0)
    assert run("size", first) == f"Total Size: {chunk.total_compressed_size} bytes\n"
    assert run("size", "-u", first) == f"Total Size: {chunk.total_uncompressed_size} bytes\n"
    large = saved({"n": [b"x" * 3050]}, compression=None)
    assert run("size", "-dp", large) == f"{large}: 3.0 KiB\nTotal Size: 3.0 KiB\n"


@pytest.mark.parametrize("name", corpus_names("*.parquet") + corpus_names("*.encrypted"))
def test_corpus_gives_output_or_one_line(name):
    path = corpus_file(name)
    commands = ["schema -do", "meta", "meta --json", "rowcount", "size"]
    if name != LARGE:
        commands += ["dump -d", "head", "head -n 100 --csv", "head -n 1000 --json"]
    if name != LARGE and path.stat().st_size < 10_000:
        commands += ["dump -m", "cat"]
    for command in commands:
        result = invoke(*command.split(), path)
        errors = [line for line in result.stderr.splitlines() if not line.startswith("Warning: ")]
        assert (result.exit_code, len(errors)) in ((0, 0), (1, 1)), command
        assert all(path.name in line for line in errors)
        if command.endswith("--json"):
            json_lines(result.stdout)


def test_meta_gives_the_arrow_schema_only_as_json(saved):
    path = saved({"a": [1]})
    stored = px.read_metadata(path).metadata[b"ARROW:schema"].decode()
    assert f"ARROW:schema = <{len(stored)} bytes>\n" in run("meta", path)
    assert stored in run("meta", "--json", path)

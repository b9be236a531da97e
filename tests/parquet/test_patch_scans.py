"""Under `patch`, parquetx gives what the scanners of `pyarrow.dataset` would give."""

import datetime as dt
import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import fsspec
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow.dataset import ParquetFileFormat, Scanner, field
from pyarrow.parquet import encryption

import parquetx as px
from parquetx.parquet import fragment_scan, patch
from tests.support.patched import served

TABLE = pa.table(
    {
        "id": range(100),
        "text": [f"text {n % 7}" if n % 9 else None for n in range(100)],
        "point": [{"x": n / 2, "y": n % 3} for n in range(100)],
        "part": [("a", "b", None)[n // 40] for n in range(100)],
    },
    metadata={"source": "test"},
)
HIVE = ds.HivePartitioning.discover(infer_dictionary=True)
SCANS = [
    {},
    {"batch_size": 7, "use_threads": False},
    {"columns": []},
    {"columns": ["part", "id", "id"]},
    {"columns": ["point.y"], "filter": field("text") == "text 3"},
    {"columns": {"twice": field("id") * 2, "one": ds.scalar(1)}, "filter": field("part") == "b"},
    {"filter": (field("point", "y") == 1) | field("part").is_null()},
    {"filter": (field("id") * 3 > 100) & ~field("text").isin(["text 1"])},
    {"filter": field("id") < 0},
    {"filter": field("part") == "none"},
]


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PARQUETX_FALLBACK", raising=False)
    pq.write_table(TABLE, "file", row_group_size=30)


def folder(**options):
    pq.write_to_dataset(TABLE, "folder", ["part"], row_group_size=15, use_threads=False)
    return ds.dataset("folder", **options)


def fragment(**options):
    return ParquetFileFormat(**options).make_fragment(io.BytesIO(Path("file").read_bytes()))


def assert_same_scan(source, **options):
    expected = source.to_table(**options)
    lengths = list(map(len, source.to_batches(**options)))
    with served("Scanner.to_table"):
        table, batches = source.to_table(**options), list(source.to_batches(**options))
    assert table.schema.equals(expected.schema, check_metadata=True)
    assert all(batch.schema.equals(expected.schema, check_metadata=True) for batch in batches)
    # Not `equals`: for a null partition, pyarrow has another dictionary.
    for actual in (table, pa.Table.from_batches(batches, expected.schema)):
        assert (actual.num_rows, actual.to_pydict()) == (expected.num_rows, expected.to_pydict())
    if "filter" not in options:
        assert list(map(len, batches)) == [length for length in lengths if length]


@pytest.mark.parametrize(
    "make",
    [
        fragment,
        lambda: fragment(dictionary_columns=["text"]).subset(row_group_ids=[1, 3]),
        lambda: fragment().subset(row_group_ids=[]),
        lambda: folder(partitioning=HIVE),
        lambda: folder(partitioning="hive").filter(field("id") != 50),
    ],
    ids=["fragment", "subset", "empty subset", "folder", "filtered folder"],
)
def test_scans_are_pyarrows(make):
    source = make()
    is_filtered = isinstance(source, ds.Dataset) and source.count_rows() < len(TABLE)
    for options in SCANS:
        assert_same_scan(source, **({"filter": None} if is_filtered else {}) | options)


def test_a_schema_casts_adds_and_drops_columns():
    schema = pa.schema({"new": pa.date32(), "id": pa.int8(), "point": pa.struct({"y": pa.int16()})})
    assert_same_scan(fragment(), schema=schema, filter=field("id") > 90)
    assert_same_scan(ds.dataset("file", schema))


def test_partition_values_keep_their_type_and_dictionary():
    instant = pa.scalar(1_000_000_001, pa.timestamp("ns"))
    local = pa.fs.LocalFileSystem()
    part = ParquetFileFormat().make_fragment("file", local, field("at") == instant)
    assert_same_scan(part, schema=TABLE.schema.append(pa.field("at", instant.type)))
    dataset = folder(partitioning=HIVE)
    with served():
        empty = dataset.to_table(filter=field("id") < 0)
    assert empty["part"].chunk(0).dictionary.to_pylist() == ["a", "b"]


@pytest.mark.parametrize("columns", [["part"], []])
def test_a_filtered_batch_has_rows_of_one_file(columns):
    dataset = folder(partitioning="hive")
    with served():
        batches = dataset.to_batches(columns, field("point", "y") == 0)
        assert list(map(len, batches)) == [7, 14, 13]


def test_a_file_without_columns():
    pq.write_table(pa.table({}), "file")
    assert_same_scan(ds.dataset("file"))


def test_another_filesystem(tmp_path):
    memory = fsspec.filesystem("memory")
    paths = [f"/{tmp_path.name}/{name}" for name in "ab"]
    memory.pipe(dict.fromkeys(paths, Path("file").read_bytes()))
    assert_same_scan(ds.dataset(paths, filesystem=memory))
    memory.rm(paths)


def test_a_huge_row_group_is_streamed_in_pieces(monkeypatch):
    monkeypatch.setattr(fragment_scan, "_MOST_IN_ONE_PIECE", fragment_scan._Size(9, 1 << 20))
    for options in ({"batch_size": 4}, {"batch_size": 20}, {"filter": field("id") > 33}):
        assert_same_scan(fragment(), **options)


class Counting(io.BytesIO):
    size = reads = 0

    def read(self, size=-1):
        self.size += len(data := super().read(size))
        self.reads += 1
        return data


def test_an_open_file_gets_few_requests():
    table = pa.table({f"column {n}": range(20_000) for n in range(20)})
    pq.write_table(table, file := Counting(), 1000, use_dictionary=False, compression="none")
    with served("Scanner.to_batches"):
        assert pa.Table.from_batches(ParquetFileFormat().make_fragment(file).to_batches()) == table
    assert file.reads <= 4


def test_a_filter_reads_only_its_pages():
    table = pa.table({"id": range(500_000)})
    options = {"use_dictionary": False, "compression": "none", "write_page_index": True}
    pq.write_table(table, file := Counting(), **options)
    with served("Scanner.to_table"):
        found = ParquetFileFormat().make_fragment(file).to_table(filter=field("id") == 7)
    assert found.to_pydict() == {"id": [7]}
    assert file.size < table.nbytes / 3


def test_objects_stay_pyarrows_and_outlive_the_patch():
    class Format(ParquetFileFormat):
        pass

    before = dict(vars(Scanner))
    with patch() as patched:
        dataset = ds.dataset("file", format=Format())
        scanner = Scanner.from_dataset(dataset=dataset, columns=["id"])
        batches = scanner.to_batches()
        first = next(batches)
        assert pickle.loads(pickle.dumps(dataset)).to_table() == TABLE
        ds.write_dataset(scanner, "copy", format="parquet")
        assert duckdb.connect().from_arrow(dataset).sum("id").fetchall() == [(4950,)]
        assert (scanner.head(1).num_rows, scanner.take([5]).to_pydict()) == (1, {"id": [5]})
        assert ds.dataset(TABLE).to_table() == TABLE  # which is no Parquet, and is not counted
    assert dict(vars(Scanner)) == before
    assert pa.Table.from_batches([first, *batches]) == scanner.to_table() == TABLE.select(["id"])
    assert patched.served == {"Scanner.to_batches": 1, "Scanner.to_table": 1}
    assert patched.left_to_pyarrow.keys() == {
        *("write_dataset", "Scanner.to_reader", "Scanner.head", "Scanner.take")
    }


def test_threads_share_a_scanner():
    with served() as patched, ThreadPoolExecutor(4) as pool:
        scanner = fragment().scanner()
        assert list(pool.map(lambda _: scanner.to_table(), range(8))) == [TABLE] * 8
    assert patched.served == {"Scanner.to_table": 8}


@pytest.mark.parametrize(
    "options",
    [
        {"columns": ["__fragment_index"]},
        {"filter": field(0) < 3},
        {"fragment_scan_options": ds.ParquetFragmentScanOptions(thrift_string_size_limit=9999)},
        {"memory_pool": pa.system_memory_pool()},
    ],
    ids=["added column", "position", "limit", "pool"],
)
def test_what_is_left_to_pyarrow_is_counted(options):
    expected = ds.dataset("file").to_table(**options)
    with patch() as patched:
        assert ds.dataset("file").to_table(**options) == expected
    assert (patched.served, patched.left_to_pyarrow) == ({}, {"Scanner.to_table": 1})


def test_the_kill_switch(monkeypatch):
    monkeypatch.setenv("PARQUETX_FALLBACK", "always")
    with patch() as patched:
        assert pa.Table.from_batches(fragment().to_batches()) == pq.read_table("file") == TABLE
    assert not patched.served
    assert patched.left_to_pyarrow == {"Scanner.to_batches": 1, "read_table": 1}


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_pyarrow_uses_its_keys(plaintext_footer):
    keys = encryption.create_encryption_properties(bytes(16), plaintext_footer=plaintext_footer)
    pq.write_table(TABLE, "secret", encryption_properties=keys)
    keys = encryption.create_decryption_properties(bytes(16))
    format = ParquetFileFormat(decryption_properties=keys)
    with patch() as patched:
        dataset = ds.dataset("secret", format=format)
        assert pa.Table.from_batches(dataset.to_batches()) == dataset.to_table() == TABLE
        with pytest.raises(OSError, match="plaintext"):
            ds.dataset("file", TABLE.schema, format).to_table()
    assert not patched.served


def test_pyarrow_gets_only_the_row_groups_that_parquetx_refuses(monkeypatch):
    monkeypatch.setattr(fragment_scan, "_MOST_TOGETHER", fragment_scan._Size(1, 1 << 20))
    text = pa.array([b"fine", b"\xff"]).view(pa.string())
    pq.write_table(pa.table({"text": text}), "file", row_group_size=1, write_statistics=False)
    with patch() as patched:
        assert pa.Table.from_batches(fragment().to_batches())["text"] == pa.chunked_array([text])
    assert patched.served == patched.left_to_pyarrow == {"Scanner.to_batches": 1}


def test_errors_are_pyarrows():
    Path("bad").write_bytes(b"no Parquet")
    dataset = ds.dataset(["file", "bad"])
    for read in (dataset.to_table, lambda: list(dataset.to_batches())):
        with pytest.raises(pa.ArrowInvalid) as expected:
            read()
        with patch(), pytest.raises(pa.ArrowInvalid) as caught:
            read()
        assert repr(caught.value) == repr(expected.value)


def test_a_date_that_pyarrow_would_change_is_an_error():
    table = pa.table({"at": [dt.datetime(9999, 1, 1)]})
    pq.write_table(table, "file", use_deprecated_int96_timestamps=True, store_schema=False)
    with patch():
        with pytest.raises(px.LimitError, match="coerce_int96"):
            fragment().to_table()
        assert fragment(coerce_int96_timestamp_unit="us").to_table() == table

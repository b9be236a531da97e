"""`parquetx verify` passes sound files, and finds and places each kind of damage."""

import io
import random
import struct
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import parquetx as px
from parquetx.cli.main import main
from parquetx.metadata import structs
from tests.support import handmade as hand
from tests.support.corpus import corpus_file, corpus_names
from tests.support.inspect_file import DESCENDING, InspectedFile
from tests.support.random_data import random_table


def verify(*arguments):
    result = CliRunner().invoke(main, ["verify", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.stdout


@pytest.fixture
def check(tmp_path):
    def check(data, *options):
        (tmp_path / "f.parquet").write_bytes(data)
        return verify(tmp_path / "f.parquet", *options)

    return check


NULL_PAGES = "marks the page as all null, but it has 2560 values"
FAULTY = {
    "apache/datapage_v1-corrupt-checksum": "page 0: the page does not match its checksum",
    "apache/datapage_v1-snappy-compressed-checksum": NULL_PAGES,
    "apache/datapage_v1-uncompressed-checksum": NULL_PAGES,
    "apache/nation.dict-malformed": "total_compressed_size is 322, but should be 337",
    "apache/repeated_no_annotation": "the footer's num_rows is 0, but should be 6",
    "apache/rle-dict-uncompressed-corrupt-checksum": "does not match its checksum",
    "wild/drill/parquet_v2_logical_types_simple": "more digits than the column's precision",
    "wild/drill/parquet_v2_logical_types_simple_nodict": "more digits than the column's precision",
    "wild/impala/repeated_values": "total_compressed_size is 36, but should be 49",
    "wild/nanoparquet/repeated_primitive_no_list_no_nest": "offset index lies outside the file",
    "wild/parquet-dotnet/map_simple.v2": "the header's num_rows is 3, but should be 1",
    "wild/parquet-go/issue206": "first_row_index is 1025, but should be 109",
    "wild/parquetjs/snappy-compressed": "the column index has 0 null_pages",
}
UNCHECKED = {"wild/drill/supplier_lzo": "LZO compression is not supported"}
SLOW = ("apache/large_string_map.brotli.parquet", "apache/overflow_i16_page_cnt.parquet")


@pytest.mark.parametrize("name", [name for name in corpus_names() if name not in SLOW])
def test_corpus_verdicts(name):
    status, output = verify(corpus_file(name))
    stem = name.removesuffix(".parquet")
    assert status == (1 if stem in FAULTY else 3 if stem in UNCHECKED else 0), output
    assert (FAULTY | UNCHECKED).get(stem, ": ok\n") in output


WRITERS = {
    "parquetx": lambda table, path: px.write_table(table, path, data_page_size=256),
    "parquetx-v2": lambda table, path: px.write_table(
        table, path, data_page_version="2.0", use_dictionary=False, max_row_group_length=150
    ),
    "pyarrow": lambda table, path: pq.write_table(
        table, path, write_page_index=True, data_page_size=256, write_batch_size=50
    ),
    "pyarrow-v2": lambda table, path: pq.write_table(
        table, path, data_page_version="2.0", write_page_checksum=True, row_group_size=150
    ),
    "polars": lambda table, path: pl.from_arrow(table).write_parquet(path),
    "duckdb": lambda table, path: duckdb.from_arrow(table).write_parquet(str(path)),
}


def sample_table(rows=400):
    numbers = range(rows)
    return pa.table(
        {
            "id": [n - 100 for n in numbers],
            "unsigned": pa.array([n << 55 for n in numbers], pa.uint64()),
            "real": [(None, float("nan"), 1.5, -2.5, 0.0)[n % 5] for n in numbers],
            "text": [f"{'aé'[n % 2]}{n}" for n in numbers],
            "money": pa.array([Decimal(n - 7) for n in numbers], pa.decimal128(30, 0)),
            "lists": [([1, None, 3], [], None)[n % 3] for n in numbers],
            "flag": [n % 2 == 0 for n in numbers],
            "nothing": pa.array([None] * rows, pa.string()),
        }
    )


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("rows", [0, 400])
def test_files_of_every_writer_pass(writer, rows, tmp_path):
    path = tmp_path / "f.parquet"
    WRITERS[writer](sample_table(rows), path)
    assert verify(path) == (0, f"{path}: ok\n")


@pytest.mark.parametrize("writer", ["parquetx", "parquetx-v2"])
@pytest.mark.parametrize("seed", range(8))
def test_our_random_files_have_not_even_quirks(writer, seed, tmp_path):
    path = tmp_path / "f.parquet"
    WRITERS[writer](random_table(random.Random(seed), 200), path)
    assert verify(path, "--quirks") == (0, f"{path}: ok\n")


ID, UNSIGNED, REAL, TEXT, MONEY, LISTS = range(6)


def sound(**options):
    """Has pages of 100 rows."""
    sink = io.BytesIO()
    defaults = {"write_page_index": True, "data_page_size": 1, "write_batch_size": 100}
    defaults |= {"compression": "none", "use_dictionary": ["text"]}
    pq.write_table(sample_table(), sink, **defaults | options)
    return InspectedFile(sink.getvalue())


def rebuilt(file, appended=b""):
    footer = file.footer.encode()
    return file.data[: file.footer_offset] + appended + footer + hand.int32s(len(footer)) + b"PAR1"


def assign(target, path, value):
    *steps, last = path.split(".")
    for step in steps:
        target = target[int(step)] if step.isdigit() else getattr(target, step)
    if last.isdigit():
        target[int(last)] = value
    else:
        setattr(target, last, value)


def int64(value):
    return struct.pack("<q", value)


@pytest.mark.parametrize(
    ("column", "path", "value", "message"),
    [
        (ID, "num_values", 399, "column 'id'"),
        (ID, "num_values", 401, "column 'id'"),
        (LISTS, "num_values", 500, "column 'lists.list.element'"),
        (ID, "path_in_schema", ["di"], "path_in_schema is ['di'], but should be ['id']"),
        (ID, "total_compressed_size", 900, "runs past the end"),
        (TEXT, "data_page_offset", 10**4, "column 'text'"),
        (TEXT, "encoding_stats.1.count", 9, "in encoding_stats is 9, but should be 4"),
        (ID, "encodings", [8], "encodings lacks PLAIN"),
        (ID, "statistics.min_value", int64(0), "min_value is 0, but the least value is -100"),
        (ID, "statistics.max_value", int64(500), "500 and marked exact, but the greatest"),
        (ID, "statistics.max", int64(5), "max is 5, but the greatest value is 299"),
        (ID, "statistics.max_value", b"abc", "max_value has 3 bytes instead of 8"),
        (UNSIGNED, "statistics.max_value", int64(2**63 - 1), f"greatest value is {399 << 55}"),
        (REAL, "statistics.min_value", struct.pack("<d", 0), "the least value is -2.5"),
        (REAL, "statistics.null_count", 0, "null_count is 0, but should be 80"),
        (REAL, "statistics.nan_count", 0, "nan_count is 0, but should be 80"),
        (TEXT, "statistics.max_value", b"z", "max_value is b'z', but the greatest"),
        (MONEY, "statistics.min_value", bytes(13), "min_value is 0, but the least value is -7"),
        (LISTS, "statistics.null_count", 0, "null_count is 0, but should be 400"),
        (TEXT, "size_statistics.unencoded_byte_array_data_bytes", 1, "data_bytes is 1, but"),
        (LISTS, "size_statistics.repetition_level_histogram.0", 1, "should be [400, 268]"),
        (LISTS, "size_statistics.definition_level_histogram.0", 1, "should be [133, 133,"),
    ],
)
def test_wrong_chunk_metadata(check, column, path, value, message):
    file = sound()
    assign(file.chunk(column).meta_data, path, value)
    status, output = check(rebuilt(file))
    assert status == 1
    assert "fault: row group 0, column" in output
    assert message in output


@pytest.mark.parametrize(
    ("kind", "column", "path", "value", "message"),
    [
        ("offset", ID, "page_locations.1.offset", 5, "page 1: the offset index's offset is 5"),
        ("offset", ID, "page_locations.2.compressed_page_size", 5, "compressed_page_size is 5"),
        ("offset", ID, "page_locations.3.first_row_index", 7, "is 7, but should be 300"),
        ("offset", ID, "page_locations", [], "lists no pages"),
        ("offset", TEXT, "unencoded_byte_array_data_bytes.0", 1, "page 1: the offset index's un"),
        ("column", ID, "min_values.2", int64(101), "page 2: the column index's minimum is 101"),
        ("column", ID, "max_values.0", int64(-2), "page 0: the column index's maximum is -2"),
        ("column", ID, "max_values", [int64(999)], "1 max_values for 4 pages"),
        ("column", ID, "null_pages.1", True, "page 1: the column index marks the page as all"),
        ("column", ID, "null_counts.3", 2, "page 3: the column index's null count is 2"),
        ("column", ID, "null_counts", [0], "null_counts is 1, but should be 4"),
        ("column", ID, "boundary_order", DESCENDING, "DESCENDING, but this page's bounds"),
        ("column", REAL, "nan_counts", [20, 20, 0, 20], "page 2: the column index's NaN count"),
        ("column", LISTS, "repetition_level_histograms.0", 1, "repetition_level_histograms is"),
        ("column", LISTS, "definition_level_histograms.0", 1, "definition_level_histograms is"),
    ],
)
def test_wrong_page_index(check, kind, column, path, value, message):
    file = sound()
    chunk = file.chunk(column)
    index = getattr(file, f"{kind}_index")(chunk)
    assign(index, path, value)
    setattr(chunk, f"{kind}_index_offset", file.footer_offset)
    setattr(chunk, f"{kind}_index_length", len(index.encode()))
    status, output = check(rebuilt(file, index.encode()))
    assert (status, output.splitlines()[-1].endswith(": 1 fault")) == (1, True), output
    assert message in output


@pytest.mark.parametrize(
    ("column", "changes"),
    [
        (ID, {"statistics.max_value": int64(500), "statistics.is_max_value_exact": False}),
        (REAL, {"statistics.max_value": struct.pack("<d", float("nan"))}),
        (TEXT, {"statistics.max": b"a"}),
        (UNSIGNED, {"statistics.max": int64(1)}),
        (LISTS, {"statistics.null_count": 134}),  # only the null elements
    ],
)
def test_what_the_format_allows_or_ignores(check, column, changes):
    file = sound()
    for path, value in changes.items():
        assign(file.chunk(column).meta_data, path, value)
    assert check(rebuilt(file))[0] == 0


def test_bounds_mean_nothing_without_an_order(check):
    file = sound()
    file.chunk(TEXT).meta_data.statistics.max_value = b"a"
    file.footer.column_orders = None
    assert check(rebuilt(file))[0] == 0


@pytest.mark.parametrize(("order", "status"), [("TYPE_ORDER", 0), ("IEEE_754_TOTAL_ORDER", 1)])
def test_only_the_total_order_tells_the_zeros_apart(check, order, status):
    sink = io.BytesIO()
    pq.write_table(pa.table({"x": [-0.0, 1.0]}), sink)
    file = InspectedFile(sink.getvalue())
    file.chunk().meta_data.statistics.min_value = struct.pack("<d", 0.0)
    file.footer.column_orders = [structs.ColumnOrder.of(**{order: structs.Empty()})]
    assert check(rebuilt(file))[0] == status


def test_quirks_are_listed_on_request_and_pass(check):
    file = sound()
    file.chunk(ID).meta_data.total_uncompressed_size = 1
    assert "quirk:" not in check(rebuilt(file))[1]
    status, output = check(rebuilt(file), "--quirks")
    assert status == 0
    assert "quirk: row group 0, column 'id': total_uncompressed_size is 1" in output


def test_it_goes_on_after_damaged_pages(check):
    file = sound(write_page_checksum=True, compression="zstd", row_group_size=200)
    data = bytearray(file.data)
    places = [(0, ID, 0), (0, ID, 1), (1, UNSIGNED, 1)]
    for group, column, ordinal in places:
        page = file.pages(file.chunk(column, group))[ordinal]
        data[page.offset + page.header_size] ^= 0xFF
    status, output = check(data)
    assert status == 1
    for group, column, ordinal in places:
        name = sample_table(0).column_names[column]
        place = f"row group {group}, column {name!r}, page {ordinal}"
        assert f"{place}: the page does not match its checksum" in output


def test_wrong_footer(check):
    file = sound()
    file.footer.num_rows = 3
    file.footer.row_groups *= 2
    status, output = check(b"XXXX" + rebuilt(file)[4:])
    assert status == 1
    assert "the footer's num_rows is 3, but should be 800" in output
    assert "column 'id': the chunk overlaps 'id' of row group 0" in output
    assert "does not start with b'PAR1'" in output


@pytest.mark.parametrize("rows", [399, 401])
def test_wrong_row_count_of_a_group(check, rows):
    file = sound()
    file.footer.num_rows = file.footer.row_groups[0].num_rows = rows
    status, output = check(rebuilt(file))
    assert status == 1
    assert "column 'id'" in output
    assert "column 'lists.list.element'" in output


def test_wrong_page_header(check):
    page = hand.page_v2(hand.int32s(1, 2), definitions=[1, 0, 1])
    page.header[8][8] = {5: hand.int32s(1)}
    footer = {3: hand.I64(3), 7: [{1: {}}]}
    status, output = check(hand.one_column(hand.column("x", hand.OPTIONAL), page, footer=footer))
    assert status == 1
    assert "page 0: the header's num_nulls is 0, but should be 1" in output
    assert "page 0: max_value is 1, but the greatest value is 2" in output


def test_bad_text_is_found_in_each_column(check):
    fields = [hand.column(name, type=hand.BYTE_ARRAY, converted=hand.UTF8) for name in "ab"]
    pages = [hand.page_v1(hand.byte_arrays(b"\xff"), 1)]
    status, output = check(hand.parquet_file(fields, [pages, pages], footer={3: hand.I64(1)}))
    assert (status, output.count("UTF-8")) == (1, 2)


def test_columns_that_disagree_about_a_list(check):
    field = hand.group("g", hand.REPEATED, hand.column("a"), hand.column("b"))
    chunks = [
        hand.Chunk(
            [hand.page_v1(hand.int32s(*levels), None, [1] * len(levels), levels)],
            metadata={3: ["g", name]},
        )
        for name, levels in (("a", [0, 1, 0]), ("b", [0, 0]))
    ]
    status, output = check(hand.parquet_file([field], chunks, footer={3: hand.I64(2)}))
    assert status == 1
    assert "fault: row group 0, column 'g" in output


def test_random_damage_never_escapes_as_an_exception(check):
    rng, data = random.Random(0), sound(row_group_size=400, write_batch_size=400).data
    statuses = set()
    for _ in range(100):
        damaged = bytearray(data)
        damaged[-rng.randrange(1, 3500)] = rng.randrange(256)
        status, output = check(damaged)
        assert output.endswith(("ok\n", "fault\n", "faults\n", "checked\n"))
        statuses.add(status)
    assert statuses >= {0, 1}


def test_every_file_gets_a_verdict(tmp_path):
    good, cut, missing = (tmp_path / name for name in ("good", "cut", "missing"))
    good.write_bytes(sound().data)
    cut.write_bytes(sound().data[:-1])
    assert verify(missing, good)[0] == 3
    status, output = verify(cut, missing, good)
    assert status == 1
    verdicts = [f"{cut}: 1 fault", f"{missing}: not fully checked", f"{good}: ok"]
    assert set(verdicts) < set(output.splitlines())

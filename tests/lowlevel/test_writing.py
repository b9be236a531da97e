"""Values, levels and pages that are written by hand, as other readers see them."""

import dataclasses
import io
import itertools
import random
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.lowlevel import FileReader, FileWriter, PageHeader
from tests.support.inspect_file import InspectedFile

DOCUMENT = """message Document {
  required int64 DocId;
  optional group Links { repeated int64 Backward; repeated int64 Forward; }
  repeated group Name {
    repeated group Language { required binary Code (STRING); optional binary Country (STRING); }
    optional binary Url (STRING);
  }
}"""
PAIR = "message m { required int32 a; optional int32 b; }"
LIST = "optional group a (LIST) { repeated group list { optional int64 element; } }"


def write(field, *batches, **options):
    file = io.BytesIO()
    with FileWriter(file, f"message m {{ {field} }}", **options) as writer:
        column = writer.next_row_group().next_column()
        for batch in batches:
            column.write_batch(*batch)
    return file


def read(file):
    return pq.ParquetFile(file).read().column(0).to_pylist()


def pages_of(file):
    return list(FileReader(file).row_group(0).column(0).pages())


def check_records(path, schema, columns, records):
    with FileWriter(path, schema) as writer:
        group = writer.next_row_group()
        for batch in columns:
            group.next_column().write_batch(*batch)
    assert pq.ParquetFile(path).read().to_pylist() == records
    rows = duckdb.execute("select t from read_parquet(?) t", [str(path)]).fetchall()
    assert [row for (row,) in rows] == records


def test_the_example_of_the_dremel_paper(tmp_path):
    columns = [
        ([10, 20],),
        ([10, 30], [1, 2, 2], [0, 0, 1]),
        ([20, 40, 60, 80], [2, 2, 2, 2], [0, 1, 1, 0]),
        (["en-us", "en", "en-gb"], [2, 2, 1, 2, 1], [0, 2, 1, 1, 0]),
        (["us", "gb"], [3, 2, 1, 3, 1], [0, 2, 1, 1, 0]),
        (["http://A", "http://B", "http://C"], [2, 2, 1, 2], [0, 1, 1, 0]),
    ]
    languages = [{"Code": "en-us", "Country": "us"}, {"Code": "en", "Country": None}]
    names = [
        {"Language": languages, "Url": "http://A"},
        {"Language": [], "Url": "http://B"},
        {"Language": [{"Code": "en-gb", "Country": "gb"}], "Url": None},
    ]
    records = [
        {"DocId": 10, "Links": {"Backward": [], "Forward": [20, 40, 60]}, "Name": names},
        {
            "DocId": 20,
            "Links": {"Backward": [10, 30], "Forward": [80]},
            "Name": [{"Language": [], "Url": "http://C"}],
        },
    ]
    check_records(tmp_path / "file", DOCUMENT, columns, records)


def test_null_and_empty_lists(tmp_path):
    column = ([1, 2], [0, 1, 2, 3, 2, 3], [0, 0, 0, 0, 1, 1])
    records = [{"a": a} for a in (None, [], [None], [1, None, 2])]
    check_records(tmp_path / "file", f"message m {{ {LIST} }}", [column], records)


NUMBERS = np.random.default_rng(0).integers(-300, 300, 2500)
BYTES = [b"%03d\0" % abs(number) for number in NUMBERS]
TYPES = {
    "boolean": (NUMBERS > 0, "RLE"),
    "int32": (NUMBERS.astype("i4"), "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"),
    "int64": (NUMBERS << 40, "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"),
    "float": (NUMBERS.astype("f4") / 4, "BYTE_STREAM_SPLIT"),
    "double": (NUMBERS / 7, "BYTE_STREAM_SPLIT"),
    "binary": (np.array(BYTES, object), "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"),
    "fixed_len_byte_array(4)": (np.array(BYTES, "V4"), "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"),
}


@pytest.mark.parametrize("kind", TYPES)
def test_every_encoding_codec_and_page_version(kind):
    values, *encodings = TYPES[kind]
    plain, levels = values.tolist(), np.tile([1, 0], len(values))
    for encoding, codec, version in itertools.product(
        [None, "PLAIN", *encodings],
        ["none", "snappy", "zstd", "gzip", "brotli", "lz4"],
        ["1.0", "2.0"],
    ):
        options = {"column_encoding": encoding, "compression": codec, "data_page_version": version}
        file = write(f"optional {kind} a;", (values, levels), max_rows_per_page=2000, **options)
        assert read(file) == [item for value in plain for item in (value, None)]
        chunk = pq.read_metadata(file).row_group(0).column(0)
        assert (encoding or ("PLAIN" if kind == "boolean" else "RLE_DICTIONARY")) in chunk.encodings
        bounds = chunk.statistics
        assert (bounds.min, bounds.max, bounds.null_count) == (min(plain), max(plain), len(plain))
        assert FileReader(file).row_group(0).column(0).read_batch().values.tolist() == plain


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_int96(use_dictionary):
    stored = np.array([(5000, 2_440_589)] * 2, "<i8,<i4").view("V12")
    file = write("required int96 a;", (stored,), use_dictionary=use_dictionary)
    assert pq.read_table(file)["a"].cast("int64").to_pylist() == [86_400 * 10**9 + 5000] * 2


@pytest.mark.parametrize(
    ("field", "values", "expected"),
    [
        ("int64 a (UINT_64)", [1, 2**64 - 1], [1, 2**64 - 1]),
        ("int32 a (UINT_32)", np.array([1, -1], "i4"), [1, 2**32 - 1]),
        ("int32 a", np.arange(6, dtype=">i8")[::3], [0, 3]),
        ("double a", np.array([1, 2.5], object), [1.0, 2.5]),
        ("binary a (STRING)", [b"a", "é"], ["a", "é"]),
        ("int32 a (DECIMAL(3,1))", [-999, 5], [Decimal("-99.9"), Decimal("0.5")]),
        ("fixed_len_byte_array(2) a (DECIMAL(4,0))", [b"\xff\xfe", b"\1\0"], [-2, 256]),
    ],
)
def test_values_and_bounds_of_logical_types(field, values, expected):
    file = write(f"required {field};", (values,))
    bounds = pq.read_metadata(file).row_group(0).column(0).statistics
    assert read(file) == [bounds.min, bounds.max] == expected


def test_a_huge_batch_keeps_the_page_limits():
    batch = (np.arange(200_000),)
    by_size = pages_of(write("required int64 a;", batch, data_page_size=4096, use_dictionary=False))
    assert all(2048 < page.header.uncompressed_size <= 4096 for page in by_size[:-1])
    by_rows = pages_of(write("required int64 a;", batch, max_rows_per_page=999))
    assert {page.header.num_values for page in by_rows[1:]} >= {999}
    assert max(page.header.num_values for page in by_rows[1:]) == 999


@pytest.mark.parametrize("batch_size", [97, 10**6])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_pages_end_between_records_that_span_batches(batch_size, version):
    lengths = np.random.default_rng(1).choice([1, 2, 40, 3000], 80, p=[0.4, 0.3, 0.25, 0.05])
    starts = np.cumsum(lengths) - lengths
    values = np.arange(lengths.sum())
    repetitions = ~np.isin(values, starts)
    cuts = range(batch_size, len(values), batch_size)
    batches = zip(np.split(values, cuts), itertools.repeat(None), np.split(repetitions, cuts))
    file = write(LIST, *batches, data_page_size=1024, data_page_version=version)
    assert read(file) == [part.tolist() for part in np.split(values, starts[1:])]
    inspected = InspectedFile(file.getvalue())
    counts = np.array([page.details.num_values for page in inspected.data_pages(inspected.chunk())])
    rows = [at.first_row_index for at in inspected.offset_index(inspected.chunk()).page_locations]
    assert len(rows) > 3
    assert (np.cumsum(counts) - counts).tolist() == starts[rows].tolist()


def test_a_dictionary_of_lists_keeps_its_limit():
    values = np.arange(100_000)
    file = write(LIST, (values, None, values % 997 > 0), dictionary_pagesize_limit=8000)
    assert pages_of(file)[0].header.uncompressed_size < 8000 + 8 * 2 * 997


def test_counters(tmp_path):
    with FileWriter(tmp_path / "file", PAIR, max_row_group_size=100) as writer:
        group = writer.next_row_group()
        first = group.next_column()
        first.write_batch(np.arange(500))
        assert first.rows_written == group.rows_written == writer.rows_written == 500
        assert first.bytes_buffered == group.bytes_buffered == writer.bytes_buffered >= 2000
        assert (first.bytes_written, group.bytes_written, writer.bytes_written) == (0, 0, 4)
        second = group.next_column()
        assert (first.bytes_buffered, writer.bytes_written) == (0, 4 + first.bytes_written)
        second.write_batch([], [0] * 500)
        assert (second.values_written, group.values_written) == (500, 1000)
        writer.next_row_group()
    metadata = pq.read_metadata(tmp_path / "file")
    assert (metadata.num_row_groups, writer.rows_written, writer.values_written) == (1, 500, 1000)
    sizes = [metadata.row_group(0).column(index).total_compressed_size for index in range(2)]
    assert [first.bytes_written, second.bytes_written, group.bytes_written] == [*sizes, sum(sizes)]
    assert writer.bytes_written == (tmp_path / "file").stat().st_size


@pytest.mark.parametrize(
    ("field", "batch"),
    [
        ("optional int32 a;", ([1], [2])),
        ("optional int32 a;", ([1], [1, -1])),
        ("optional int32 a;", ([1], [1, 256])),
        ("optional int32 a;", ([1], [1.0])),
        ("optional int32 a;", ([1, 2], [1, 0])),
        ("optional int32 a;", ([1], [1, 1])),
        ("optional int32 a;", ([1], [1], [1])),
        ("optional int32 a;", ([None],)),
        ("optional int32 a;", (np.ma.array([1], mask=[True]),)),
        ("optional int32 a (UNKNOWN);", ([1],)),
        (LIST, ([1], [3])),
        (LIST, ([1], [3], [1])),
        (LIST, ([1], [3], [0, 0])),
        (LIST, ([1], [1, 3], [0, 1])),
        (LIST, ([1], [3, 0], [0, 1])),
        ("required int32 a;", ([2**31],)),
        ("required int32 a;", ([1.5],)),
        ("required int32 a;", (np.zeros((2, 2), "i4"),)),
        ("required int32 a (INT_8);", (np.array([128], "i4"),)),
        ("required int32 a (UINT_32);", ([-1],)),
        ("required int32 a (DECIMAL(2,0));", ([100],)),
        ("required int64 a;", (np.array([1], "m8[s]"),)),
        ("required float a;", (np.array([0.1]),)),
        ("required double a;", ([None],)),
        ("required boolean a;", ([2],)),
        ("required binary a;", ([None],)),
        ("required binary a;", ([1],)),
        ("required binary a (STRING);", ([b"\xff"],)),
        ("required binary a (DECIMAL(2,0));", ([b""],)),
        ("required fixed_len_byte_array(2) a;", ([b"abc"],)),
        ("required fixed_len_byte_array(2) a;", ([None],)),
    ],
)
def test_a_batch_that_does_not_fit_changes_nothing(field, batch):
    file = io.BytesIO()
    with FileWriter(file, f"message m {{ {field} }}") as writer:
        column = writer.next_row_group().next_column()
        with pytest.raises(px.SchemaError, match="column 'a"):
            column.write_batch(*batch)
    assert read(file) == []


def test_stale_writers():
    file = io.BytesIO()
    with FileWriter(file, PAIR) as writer:
        group = writer.next_row_group()
        first = group.next_column()
        first.write_batch([1])
        second = group.next_column()
        with pytest.raises(px.StateError, match="column is closed"):
            first.write_batch([2])
        with pytest.raises(px.StateError, match="only 2 columns"):
            group.next_column()
        with pytest.raises(px.SchemaError, match="makes 2 rows"):
            second.write_batch([1, 2])
        second.write_batch([3])
        writer.next_row_group()
        with pytest.raises(px.StateError, match="row group is closed"):
            group.next_column()
    with pytest.raises(px.StateError, match="writer is closed"):
        writer.next_row_group()
    assert pq.read_table(file).to_pylist() == [{"a": 1, "b": 3}]


@pytest.mark.parametrize(
    ("schema", "columns", "error", "reason"),
    [
        (PAIR, [([1],)], px.StateError, "lacks a column"),
        (PAIR, [([1, 2],), ([1],)], px.SchemaError, "has 1 rows"),
        (
            "message m { repeated group g { required int32 a; required int32 b; } }",
            [([1, 2, 3], None, [0, 1, 0]), ([1, 2, 3], None, [0, 0, 1])],
            px.SchemaError,
            "other lists or nulls",
        ),
        (
            "message m { optional group g { required int32 a; optional int32 b; } }",
            [([], [0]), ([], [1])],
            px.SchemaError,
            "other lists or nulls",
        ),
    ],
)
def test_an_incomplete_row_group_is_never_published(tmp_path, schema, columns, error, reason):
    writer = FileWriter(tmp_path / "file", schema)
    group = writer.next_row_group()
    for batch in columns:
        group.next_column().write_batch(*batch)
    for call in (group.close, writer.next_row_group, writer.close):
        with pytest.raises(error, match=reason):
            call()
    assert list(tmp_path.iterdir()) == []


def page(data, count, type="DATA_PAGE", encoding="PLAIN", **fields):
    sizes = {"compressed_size": len(data), "uncompressed_size": len(data)}
    header = PageHeader(type=type, encoding=encoding, num_values=count, **sizes)
    return dataclasses.replace(header, **fields), data


def test_a_version_1_page_may_continue_a_row():
    def entry(repetition, value):
        return page(bytes([2, 0, 0, 0, 2, repetition, 2, 0, 0, 0, 2, 1, value, 0, 0, 0]), 1)

    file = io.BytesIO()
    with FileWriter(file, "message m { repeated int32 a; }") as writer:
        column = writer.next_row_group().next_page_writer("none")
        with pytest.raises(px.SchemaError, match="middle of a row"):
            column.write_page(*entry(1, 6))
        for repetition, value in [(0, 7), (1, 8), (0, 9)]:
            column.write_page(*entry(repetition, value))
        assert (column.rows_written, column.values_written) == (2, 3)
        size = column.bytes_buffered
    assert read(file) == [[7, 8], [9]]
    assert pq.read_metadata(file).row_group(0).column(0).total_compressed_size == size


TEXT = b"\1\0\0\0a"


@pytest.mark.parametrize(
    "wrong",
    [
        page(TEXT, 2),
        page(TEXT, 1, compressed_size=4),
        page(TEXT, 1, uncompressed_size=9),
        page(TEXT, 1, checksum=1),
        page(TEXT, 1, "DATA_PAGE_V2", num_rows=2),
        page(b"\1\2\0", 1, encoding="RLE_DICTIONARY"),
        page(b"\1\0\0\0\xff", 1),
        page(b"\1\0\0\0\xff", 1, "DICTIONARY_PAGE"),
        page(TEXT, 2, "DICTIONARY_PAGE"),
        page(TEXT, 1, "DICTIONARY_PAGE", "RLE"),
    ],
)
def test_a_wrong_page_changes_nothing(wrong):
    file = io.BytesIO()
    with FileWriter(file, "message m { required binary a (STRING); }") as writer:
        column = writer.next_row_group().next_page_writer("none")
        with pytest.raises(px.SchemaError, match="column 'a'"):
            column.write_page(*wrong)
        column.write_page(*page(TEXT, 1))
        with pytest.raises(px.StateError, match="must come first"):
            column.write_page(*page(TEXT, 1, "DICTIONARY_PAGE"))
    assert read(file) == ["a"]


@pytest.mark.parametrize("use_dictionary", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_byte_array_decimals_are_bounded_by_their_value(seed, use_dictionary):
    rng, file = random.Random(seed), io.BytesIO()
    sign = rng.choice([(-1,), (1,), (-1, 1)])
    numbers = [rng.choice(sign) * rng.getrandbits(rng.randint(1, 90)) for _ in range(50)]
    values = [n.to_bytes(n.bit_length() // 8 + rng.randint(1, 3), signed=True) for n in numbers]
    schema = "message m { required binary a (DECIMAL(30,0)); }"
    with FileWriter(file, schema, max_rows_per_page=7, use_dictionary=use_dictionary) as writer:
        writer.next_row_group().next_column().write_batch(values)
    statistics = pq.read_metadata(file).row_group(0).column(0).statistics
    assert (statistics.min, statistics.max) == (min(numbers), max(numbers))

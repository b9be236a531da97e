"""The options that change how types are stored, against what pyarrow writes with the same."""

import io
import random
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.write.helpers import by_duckdb, by_pyarrow, inspected, page_encodings, written

UNITS = ["s", "ms", "us", "ns"]
INT96 = {"use_deprecated_int96_timestamps": True}
TRUNCATING = {"allow_truncated_timestamps": True}


def by_reference(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


def stored_types(data):
    schema = pq.read_metadata(pa.BufferReader(data)).schema
    return [(column.path, column.physical_type, str(column.logical_type)) for column in schema]


def at_every_depth(values):
    offsets = pa.array(range(len(values) + 1), pa.int32())
    lists = pa.ListArray.from_arrays(offsets, values)
    members = pa.StructArray.from_arrays([lists, values], ["list", "plain"])
    maps = pa.MapArray.from_arrays(offsets, offsets[1:], members)
    return pa.table({"flat": values, "coded": values.dictionary_encode(), "deep": maps}).slice(1)


def timestamps(unit, zone=None, step=1):
    rng = random.Random(unit)
    ticks = [0, 0, -1, 1, None, -86_400, *(rng.randint(-(10**9), 10**9) for _ in range(50))]
    return pa.array([tick and tick * step for tick in ticks], pa.timestamp(unit, zone))


def assert_as_pyarrow_writes(table, **options):
    ours, theirs = written(table, **options), by_reference(table, **options)
    assert stored_types(ours) == stored_types(theirs)
    assert by_pyarrow(ours).equals(by_pyarrow(theirs))
    assert px.read_table(ours, int96_unit="ns").to_pyarrow().equals(by_pyarrow(theirs))


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize(
    "options",
    [
        INT96,
        INT96 | {"use_dictionary": False, "coerce_timestamps": "ms", "version": "1.0"},
        TRUNCATING | {"coerce_timestamps": "ms"},
        TRUNCATING | {"coerce_timestamps": "us"},
    ],
)
def test_timestamps_at_every_depth(unit, options):
    assert_as_pyarrow_writes(at_every_depth(timestamps(unit, "Asia/Tokyo")), **options)


@pytest.mark.parametrize("version", ["1.0", "2.4", "2.6"])
@pytest.mark.parametrize(
    "values", [timestamps("ns", step=1000), pa.array([0, 2**32 - 1, None, 2**31], pa.uint32())]
)
def test_versions_limit_the_types(version, values):
    assert_as_pyarrow_writes(at_every_depth(values), version=version)


@pytest.mark.parametrize("is_utc", [False, True])
def test_times_adjusted_to_utc(is_utc):
    types = [pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")]
    table = pa.table({str(type): pa.array([[7, None]], pa.list_(type)) for type in types})
    assert_as_pyarrow_writes(table, write_time_adjusted_to_utc=is_utc)


def test_elements_keep_their_names():
    type = pa.map_(pa.string(), pa.large_list(pa.field("array", pa.list_(pa.int8(), 1))))
    table = pa.table({"m": pa.array([[("a", [[1], [2]])], None], type)})
    assert_as_pyarrow_writes(table, use_compliant_nested_type=False)


@pytest.mark.parametrize(
    ("version", "number", "indices", "booleans"),
    [
        (None, "1.0", "RLE_DICTIONARY", "PLAIN"),
        ("1.0", "1.0", "PLAIN_DICTIONARY", "PLAIN"),
        ("2.4", "2.6", "RLE_DICTIONARY", "RLE"),
    ],
)
def test_versions_choose_the_encodings(version, number, indices, booleans):
    table = pa.table({"text": ["a", "b"] * 9, "flag": [True, None] * 9})
    options = {"version": version, "data_page_version": "2.0"}
    file, data = inspected(table, **options), written(table, **options)
    assert (page_encodings(file, 0), page_encodings(file, 1)) == ([indices], [booleans])
    metadata = pq.read_metadata(pa.BufferReader(data))
    assert metadata.format_version == number
    assert indices in metadata.row_group(0).column(0).encodings
    assert by_pyarrow(data).equals(table)


def test_int96_counts_from_midnight_before_1970():
    table = pa.table({"t": pa.array([-1], pa.timestamp("ms"))})
    data = written(table, compression=None, **INT96)
    assert struct.pack("<qi", 86_399_999_000_000, 2_440_587) in data


def test_int96_holds_dates_beyond_nanoseconds(tmp_path):
    first_day = -2_440_587 * 86_400 * 10**6
    table = pa.table({"t": pa.array([first_day, -(10**16) - 1, 10**18], pa.timestamp("us"))})
    px.write_table(table, tmp_path / "f", bloom_filter_options=True, **INT96)
    assert by_duckdb(tmp_path / "f").equals(table)
    assert pq.read_table(tmp_path / "f", coerce_int96_timestamp_unit="us").equals(table)


@pytest.mark.parametrize(
    ("unit", "value", "options", "message"),
    [
        ("ns", -1001, {"version": "2.4"}, "-1001 .* would lose data"),
        ("ns", 1000, {"coerce_timestamps": "ms"}, "would lose data"),
        ("s", 10**13, TRUNCATING | {"coerce_timestamps": "us"}, "too large"),
        ("ms", -(2**62), {"coerce_timestamps": "us"}, "too large"),
        ("s", -2_440_587 * 86_400 - 1, INT96, "range of INT96"),
        ("s", (2**31 - 2_440_588) * 86_400, INT96, "range of INT96"),
        ("ms", -(2**63), INT96, "range of INT96"),
    ],
)
def test_no_timestamp_changes_unasked(unit, value, options, message):
    table = pa.table({"t": pa.array([[0, value]], pa.list_(pa.timestamp(unit)))})
    with pytest.raises(px.SchemaError, match=message) as caught:
        written(table, **options)
    assert caught.value.column == "t.list.element"


def test_what_lies_under_a_null_is_no_fault():
    buffers = [pa.py_buffer(b"\x02"), pa.py_buffer(struct.pack("<qq", 1, 2000))]
    table = pa.table({"t": pa.Array.from_buffers(pa.timestamp("us"), 2, buffers)})
    column = by_pyarrow(written(table, coerce_timestamps="ms"))["t"]
    assert column.cast(pa.int64()).to_pylist() == [None, 2]


@pytest.mark.parametrize("options", [INT96, {"coerce_timestamps": "us"}])
def test_later_batches_in_a_coarser_unit(options):
    sink, schema = io.BytesIO(), pa.schema({"t": pa.timestamp("ns")})
    with px.ParquetWriter(sink, schema, **options) as writer:
        for unit, value in [("s", -2), ("us", -2 * 10**6), ("ns", -2 * 10**9)]:
            writer.write({"t": pa.array([value], pa.timestamp(unit))})
    column = by_pyarrow(sink.getvalue()).cast(schema)["t"]
    assert column.cast(pa.int64()).to_pylist() == [-2 * 10**9] * 3


@pytest.mark.parametrize(("savings", "is_compressed"), [(0, True), (0.3, True), (0.7, False)])
def test_compression_must_save_enough(savings, is_compressed):
    table = pa.table({"half": [random.Random(1).randbytes(4000) + bytes(4000)]})
    options = {"data_page_version": "2.0", "use_dictionary": False}
    data = written(table, min_compression_savings=savings, **options)
    assert (len(data) < 8000) == is_compressed
    assert by_pyarrow(data).equals(table)


@pytest.mark.parametrize(
    "options",
    [
        {"version": "2.0"},
        {"coerce_timestamps": "ns"},
        {"min_compression_savings": 0.5},
        {"min_compression_savings": float("nan"), "data_page_version": "2.0"},
    ],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        px.WriterProperties(**options)


def test_the_footer_is_kept_after_close(tmp_path):
    with px.ParquetWriter(tmp_path / "f", max_row_group_length=2) as writer:
        writer.write({"a": [1, 2, 3]})
        with pytest.raises(px.StateError, match="until close"):
            writer.metadata  # noqa: B018
    expected = pq.read_metadata(tmp_path / "f")
    (tmp_path / "f").unlink()
    assert writer.metadata.serialized_size == expected.serialized_size
    assert writer.metadata.row_group(1).column(0).statistics.max == 3

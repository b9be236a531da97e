"""Decimals beyond their precision and times outside a day, which Arrow forbids."""

import io

import pyarrow as pa
import pytest

import parquetx as px
import parquetx.parquet as dropin
from tests.read.pyarrow_files import written
from tests.support.corpus import read

DAY = 86_400
DECIMALS = [
    pa.decimal32(4, 1),
    pa.decimal64(11, 0),
    *(pa.decimal128(digits, 2) for digits in (3, 15, 18, 19, 38)),
    *(pa.decimal256(digits, 0) for digits in (5, 39, 76)),
]
RANGES = {
    **{type: (1 - 10**type.precision, 10**type.precision - 1) for type in DECIMALS},
    pa.time32("ms"): (0, DAY * 10**3 - 1),
    pa.time64("us"): (0, DAY * 10**6 - 1),
    pa.time64("ns"): (0, DAY * 10**9 - 1),
}
CAUSE = "more digits than its precision|not within a day"


def table_of(type, *numbers):
    data = b"".join(number.to_bytes(type.byte_width, "little", signed=True) for number in numbers)
    return pa.table({"x": pa.Array.from_buffers(type, len(numbers), [None, pa.py_buffer(data)])})


@pytest.mark.parametrize("type", RANGES, ids=str)
@pytest.mark.parametrize("use_dictionary", [True, False])
def test_reading(type, use_dictionary):
    lowest, highest = RANGES[type]
    valid = table_of(type, lowest, 0, highest)
    assert read(written(valid, use_dictionary=use_dictionary)) == valid
    for number in (lowest - 1, highest + 1):
        invalid = table_of(type, *[0] * 20, number)
        data = written(invalid, use_dictionary=use_dictionary)
        with pytest.raises(px.CorruptFileError, match=f"({CAUSE}).*check_value_ranges.*column 'x'"):
            px.read_table(data)
        assert px.read_table(data, check_value_ranges=False).to_pyarrow() == invalid
        assert dropin.read_table(io.BytesIO(data)) == invalid


@pytest.mark.parametrize("type", RANGES, ids=str)
def test_writing(type):
    lowest, highest = RANGES[type]
    valid, sink = table_of(type, lowest, 0, highest), io.BytesIO()
    with px.ParquetWriter(sink) as writer:
        writer.write(valid)
    assert read(sink) == valid
    for number in (lowest - 1, highest + 1, -(1 << 8 * type.byte_width - 1)):
        with pytest.raises(px.SchemaError, match=CAUSE):
            px.write_table(table_of(type, 0, number), io.BytesIO())


def test_what_lies_under_a_null_does_not_count():
    type, sink = pa.decimal128(3, 0), io.BytesIO()
    data = table_of(type, 5, 10**9)["x"].chunk(0).buffers()[1]
    px.write_table({"x": pa.Array.from_buffers(type, 2, [pa.py_buffer(b"\1"), data])}, sink)
    assert read(sink)["x"].to_pylist() == [5, None]


def test_a_wider_type_takes_the_value():
    data = written(table_of(pa.decimal128(3, 0), 1000))
    assert read(data, schema={"x": "decimal128(4, 0)"})["x"].to_pylist() == [1000]

"""Values that are read as another type arrive unchanged, or not at all."""

import itertools
import math
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

import parquetx as px
from parquetx import lowlevel
from tests.read.conforming import read_as
from tests.read.pyarrow_files import random_options, written

INTEGERS = [pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
DECIMALS = [
    pa.decimal32(4, 1),
    pa.decimal64(18, 0),
    pa.decimal128(9, 4),
    pa.decimal128(20, 0),
    pa.decimal128(38, 30),
    pa.decimal256(76, 0),
    pa.decimal256(76, 50),
]
UNITS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
MOMENTS = [pa.date32(), *map(pa.timestamp, UNITS), pa.timestamp("us", "Asia/Tokyo")]
DURATIONS = list(map(pa.duration, UNITS))
PAIRS = [
    *itertools.permutations(INTEGERS + DECIMALS, 2),
    *itertools.permutations(MOMENTS, 2),
    *itertools.permutations(DURATIONS, 2),
]


def column_as(array, type, **options):
    return read_as(written(pa.table({"a": array}), **options), pa.schema({"a": type}))["a"]


def ticks_of(type):
    """The lowest and the highest count, and what one stands for."""
    if pa.types.is_decimal(type):
        return 1 - 10**type.precision, 10**type.precision - 1, Fraction(1, 10**type.scale)
    lowest = 0 if pa.types.is_unsigned_integer(type) else -(1 << type.bit_width - 1)
    tick = 86_400 * 10**9 if type == pa.date32() else UNITS.get(getattr(type, "unit", None), 1)
    return lowest, lowest + (1 << type.bit_width) - 1, Fraction(tick)


def from_ticks(ticks, type):
    data = b"".join((n or 0).to_bytes(40, "little", signed=True)[: type.byte_width] for n in ticks)
    validity = pa.array([n is not None for n in ticks]).buffers()[1]
    return pa.Array.from_buffers(type, len(ticks), [validity, pa.py_buffer(data)])


@pytest.mark.parametrize("source", dict.fromkeys(source for source, _ in PAIRS), ids=str)
def test_scaled_numbers_at_their_limits(source):
    rng = random.Random(str(source))
    low, high, tick = ticks_of(source)
    if source == pa.timestamp("s"):  # pyarrow writes milliseconds
        low, high = low // 1000 + 1, high // 1000
    for target in [target for other, target in PAIRS if other == source]:
        lowest, highest, target_tick = ticks_of(target)
        ratio = tick / target_tick
        step = ratio.denominator
        edges = [math.ceil(lowest / ratio), math.floor(highest / ratio), low, high, 0, 2**63]
        values = {edge + n * size for edge in edges for n in (-1, 0, 1) for size in (1, step)}
        values |= {rng.randint(low, high) >> rng.randrange(64) for _ in range(5)}
        values = [value for value in sorted(values) if low <= value <= high]
        good = [n for n in values if n % step == 0 and lowest <= n * ratio <= highest]
        for chosen in (good, [n for n in good if abs(n) < 2**63]):
            ticks = rng.choices([*chosen, None], k=600)
            array = from_ticks(ticks, source)
            found = column_as(array, target, **random_options(rng, pa.table({"a": array})))
            expected = from_ticks([n and int(n * ratio) for n in ticks], target)
            assert found.combine_chunks().equals(expected), target
        for bad in set(values) - set(good):
            with pytest.raises(px.SchemaError, match=r"does not fit|lose digits") as caught:
                column_as(from_ticks([0, bad], source), target)
            assert caught.value.column == "a"


@pytest.mark.parametrize("source", FLOATS + INTEGERS, ids=str)
def test_floats_are_exact(source):
    samples = [0, 1, -1, 0.5, 0.1, 127, 255, 2048, 2049, 65504, 65536, 2**-24, 2**-25, 2**24 + 1]
    samples += [2**53, -(2**63), 2**63, 2**64, 1e300, math.inf, -math.inf]
    for target in FLOATS + INTEGERS if source in FLOATS else FLOATS:
        for value in filter(lambda value: holds(source, value), samples):
            array = pa.array(np.array([value], source.to_pandas_dtype()))
            bits = {16: 11, 32: 24, 64: 53}.get(target.bit_width)
            if holds(target, value) and (source in FLOATS or abs(value) <= 2**bits):
                assert column_as(array, target).to_pylist() == [value]
            else:
                with pytest.raises(px.SchemaError, match=r"does not fit|lose digits"):
                    column_as(array, target)


def holds(type, value):
    if type in FLOATS:
        with np.errstate(over="ignore"):
            return float(type.to_pandas_dtype()(value)) == value
    return ticks_of(type)[0] <= value <= ticks_of(type)[1] and value == int(value)


def test_every_half_survives_widening_and_narrowing():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    doubles = column_as(pa.array(halves), pa.float64())
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(doubles.to_numpy(), halves.astype(np.float64))
    back = column_as(doubles, pa.float16()).to_numpy()
    np.testing.assert_array_equal(back, halves)
    assert (np.signbit(back) == np.signbit(halves)).all()
    with pytest.raises(px.SchemaError, match="does not fit int64"):
        column_as(pa.array([math.nan]), pa.int64())


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (pa.time32("ms"), pa.time64("ns")),
        (pa.time64("us"), pa.time32("s")),
        (pa.date32(), pa.date64()),
        (pa.int64(), pa.duration("ms")),
        (pa.int64(), pa.timestamp("us", "UTC")),
        (pa.int32(), pa.date32()),
    ],
)
def test_times_as_pyarrow_casts_them(source, target):
    array = pa.array([0, None, 7_000_000], source)
    assert column_as(array, target).combine_chunks().equals(array.cast(target))


def test_int96_in_any_unit_and_zone():
    def as_int96(values, unit, target):
        array = pa.array(values, pa.timestamp(unit))
        found = column_as(array, target, use_deprecated_int96_timestamps=True)
        assert found.combine_chunks().equals(array.cast(target))

    as_int96([1, None, -1], "ns", pa.timestamp("ns", "UTC"))
    as_int96([2**55, -1], "us", pa.timestamp("us", "+02:00"))
    as_int96([-3000] * 600, "ms", pa.timestamp("s"))
    with pytest.raises(px.SchemaError, match=r"INT96 does not fit timestamp\[ns\]"):
        as_int96([2**55], "us", pa.timestamp("ns"))
    with pytest.raises(px.SchemaError, match="would lose digits"):
        as_int96([1], "ms", pa.timestamp("s"))


def test_decimals_in_byte_arrays(tmp_path):
    path = tmp_path / "a.parquet"
    with lowlevel.FileWriter(path, "message m { optional binary a (DECIMAL(9,2)); }") as writer:
        column = writer.next_row_group().next_column()
        column.write_batch([b"\x01\x00", b"\xff"], def_levels=[1, 0, 1])
    expected = [Decimal("2.56"), None, Decimal("-0.01")]
    for type in (pa.decimal32(9, 2), pa.decimal64(5, 3), pa.decimal256(60, 40)):
        assert read_as(path, pa.schema({"a": type}))["a"].to_pylist() == expected
    with pytest.raises(px.SchemaError, match=r"lose digits.*column 'a'"):
        read_as(path, pa.schema({"a": pa.decimal128(9, 1)}))


def test_strings_and_bytes_in_every_layout():
    texts = ["", None, "größer als zwölf Bytes", "a", "a"]
    plain = [pa.string(), pa.large_string(), pa.string_view()]
    plain += [pa.binary(), pa.large_binary(), pa.binary_view()]
    for source in (pa.string(), pa.large_binary(), pa.dictionary(pa.int8(), pa.string())):
        for values in plain:
            expected = pa.array(texts, values).to_pylist()
            for target in (values, pa.dictionary(pa.uint32(), values)):
                assert column_as(pa.array(texts, source), target).to_pylist() == expected
    for use_dictionary in (True, False):
        with pytest.raises(px.ParquetError, match=r"UTF-8.*column 'a'"):
            column_as(pa.array([b"\xff"]), pa.string(), use_dictionary=use_dictionary)


@pytest.mark.parametrize("width", [1, 4, 13])  # 4 is also the width of a dictionary's indices
@pytest.mark.parametrize("has_nulls", [False, True])
@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"])
def test_fixed_size_binary_in_every_layout(width, has_nulls, encoding):
    values = [str(n * 7 % 2999).zfill(width)[-width:].encode() for n in range(9000)]
    values = [None if has_nulls and n % 5 == 0 else value for n, value in enumerate(values)]
    table = pa.table([values], pa.schema([pa.field("a", pa.binary(width), has_nulls)]))
    options = {"data_page_size": 3000, "dictionary_pagesize_limit": 8000}  # so that it falls back
    data = written(table, use_dictionary=not encoding, column_encoding=encoding, **options)
    for plain in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.string()):
        expected = pa.array(values, pa.binary()).cast(plain).to_pylist()
        for type in (plain, pa.dictionary(pa.int32(), plain)):
            schema = pa.schema({"a": type})
            assert read_as(data, schema)["a"].to_pylist() == expected
            part = px.read_table(data, schema=schema, offset=1500, limit=70)
            assert part["a"].to_pylist() == expected[1500:1570]
            found = px.read_table(data, schema=schema, filters=[("a", "==", expected[1])])
            assert found["a"].to_pylist() == [expected[1]] * expected.count(expected[1])


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_fixed_size_binary_that_is_no_text(use_dictionary):
    halves = pa.array([b"a\xc3", b"\xa9b"], pa.binary(2))  # valid only when joined
    with pytest.raises(px.SchemaError, match=r"UTF-8.*column 'a'"):
        column_as(halves, pa.string(), use_dictionary=use_dictionary)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (pa.string(), pa.int32()),
        (pa.binary(), pa.binary(4)),
        (pa.float16(), pa.binary()),
        (pa.dictionary(pa.int32(), pa.string()), pa.int32()),
        (pa.int32(), pa.dictionary(pa.int32(), pa.string())),
        (pa.bool_(), pa.int8()),
        (pa.int8(), pa.null()),
        (pa.binary(4), pa.binary(5)),
        (pa.float64(), pa.decimal128(9, 2)),
        (pa.timestamp("us"), pa.int64()),
        (pa.timestamp("us"), pa.date64()),
        (pa.int8(), pa.list_(pa.int8())),
        (pa.list_(pa.int8()), pa.int8()),
        (pa.struct({"x": pa.int8()}), pa.list_(pa.int8())),
    ],
    ids=str,
)
def test_unrelated_types_are_refused(source, target):
    with pytest.raises(px.SchemaError, match=r"cannot be read as.*column 'a'"):
        column_as(pa.nulls(1, source), target)

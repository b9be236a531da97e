import datetime as dt
import decimal
import random

import numpy as np
import pyarrow as pa
import pytest

from parquetx.arrow.table import Table
from parquetx.errors import SchemaError, UnsupportedError


def values_of(array):
    return Table({"a": array})["a"].to_pylist()


def test_values_match_pyarrow(sample):
    def exact(value):
        if isinstance(value, dt.datetime):
            return value.isoformat(), value.fold
        return value if isinstance(value, dt.timedelta) else repr(value)

    for array in (sample, sample[5:], pa.StructArray.from_arrays([sample[1:]], ["m"])[2:].field(0)):
        assert list(map(exact, values_of(array))) == list(map(exact, array.to_pylist()))


def test_offsets_at_every_level(sample):
    structs = pa.StructArray.from_arrays([sample[1:]], ["m"])[2:]
    lists = pa.FixedSizeListArray.from_arrays(structs[:60], 3)[1:]
    views = pa.ListViewArray.from_arrays([9, 0, 2], [2, 5, 0], lists)[1:]
    assert values_of(views) == views.to_pylist()


def test_the_calendar_in_both_directions():
    days = pa.array(np.r_[-719162:2932897:37, -800:800].astype("M8[D]"))
    dates = values_of(days)
    assert dates == days.to_numpy(zero_copy_only=False).tolist()
    assert Table({"a": dates})["a"].to_pyarrow().chunk(0) == days


def test_every_float16():
    values = np.arange(2**16, dtype="u2").view("f2")
    np.testing.assert_array_equal(values_of(values), values)


@pytest.mark.parametrize("precision", [1, 9, 17, 18, 19, 20, 38, 39, 76])
def test_decimals_in_both_directions_whatever_the_context(precision):
    rng = random.Random(precision)
    scale = rng.randint(0, precision)
    limits = [10 ** rng.randint(1, precision) for _ in range(500)]
    values = [decimal.Decimal(f"{rng.randrange(1 - top, top)}E-{scale}") for top in limits]
    array = pa.array(values, (pa.decimal256 if precision > 38 else pa.decimal128)(precision, scale))
    with decimal.localcontext(prec=2, capitals=0):
        assert values_of(array) == values
        assert Table({"a": values}, {"a": array.type})["a"].to_pyarrow().chunk(0) == array


@pytest.mark.parametrize(
    "type", [pa.timestamp("ns"), pa.timestamp("ns", "Asia/Tokyo"), pa.duration("ns")], ids=str
)
def test_nanoseconds_are_kept_in_both_directions(type):
    array = pa.array([-1, 1000, 2**62 + 1], type)
    assert values_of(array) == array.to_pylist()
    assert Table({"a": values_of(array)})["a"].to_pyarrow().chunk(0) == array


@pytest.mark.parametrize(
    ("type", "count", "value"),
    [
        (pa.time64("ns"), 1001, np.timedelta64(1001, "ns")),
        (pa.date32(), 2**31 - 1, np.datetime64(2**31 - 1, "D")),
        (pa.timestamp("us", "UTC"), -(2**63) + 1, np.datetime64(-(2**63) + 1, "us")),
        (pa.duration("s"), 2**62, np.timedelta64(2**62, "s")),
    ],
    ids=str,
)
def test_what_datetime_cannot_hold_comes_from_numpy(type, count, value):
    array = pa.array([count], type)
    assert repr(values_of(array)) == repr([value])
    assert Table({"a": [value]}, {"a": type})["a"].to_pyarrow().chunk(0) == array


def test_unsigned_dictionary_indices():
    array = pa.DictionaryArray.from_arrays(pa.array([200, 0], pa.uint8()), pa.array(range(256)))
    assert values_of(array) == [200, 0]


def test_refusals():
    with pytest.raises(UnsupportedError, match="'Mars/Olympus' is unknown"):
        values_of(pa.array([0], pa.timestamp("s", "Mars/Olympus")))
    with pytest.raises(SchemaError, match="share a name"):
        values_of(pa.StructArray.from_arrays([[1], [2]], ["x", "x"]))
    with pytest.raises(ValueError, match="outside its dictionary"):
        values_of(pa.DictionaryArray.from_arrays([1], ["x"], safe=False))

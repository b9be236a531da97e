import datetime as dt
import weakref

import numpy as np
import pyarrow as pa
import pytest

from parquetx.arrow.table import Table
from parquetx.errors import SchemaError

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "M8[D]"]
DTYPES += [f"{kind}8[{unit}]" for kind in "mM" for unit in ("s", "ms", "us", "ns")]


def column(values):
    return Table({"a": values})["a"]


def through(values):
    result = column(values).to_pyarrow()
    result.validate(full=True)
    return result.combine_chunks()


def assert_same(actual, expected):
    assert actual.dtype == expected.dtype
    assert len(actual) == len(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        if isinstance(theirs, np.ndarray):
            assert_same(ours, theirs)
        else:
            np.testing.assert_equal(ours, theirs)


@pytest.mark.parametrize("nulls", [True, False])
def test_to_numpy_follows_pyarrow(sample, nulls):
    if nulls and sample.type in (pa.int64(), pa.uint64(), pa.bool8()):
        pytest.skip("pyarrow changes these values, or refuses them")
    count = sample.to_pylist().index(None)
    parts = [sample[1:9], sample[9:]] if nulls else [sample[:count]]
    # Joined first, since pyarrow misplaces the nulls of a sliced list view.
    expected = pa.concat_arrays(parts).to_numpy(zero_copy_only=False)
    if pa.types.is_fixed_size_list(sample.type) and not nulls:
        expected = np.stack(expected)
    assert_same(column(pa.chunked_array(parts)).to_numpy(), expected)


def test_integers_with_nulls_stay_exact():
    assert_same(column([2**53, None]).to_numpy(), np.array([2**53, np.nan]))
    for value in (2**53 + 1, -(2**53) - 1, 2**64 - 1):
        assert_same(column([value, None]).to_numpy(), np.array([value, None]))


def test_nulls_inside_a_dictionary():
    array = pa.DictionaryArray.from_arrays([1, 0, None], pa.array([None, 2.5]))
    assert_same(column(array).to_numpy(), np.array([2.5, np.nan, np.nan]))


def test_memory_is_shared_both_ways_and_then_released():
    source = np.arange(100)
    alive = weakref.ref(source)
    view = Table({"a": source}).slice(10)["a"].to_numpy()
    assert np.shares_memory(view, source)
    assert not view.flags.writeable
    del source
    assert view.tolist() == list(range(10, 100))
    del view
    assert alive() is None


def test_array_protocol():
    numbers = column([1, 2])
    assert np.array(numbers).flags.writeable
    assert not np.asarray(numbers, copy=False).flags.writeable
    assert np.asarray(numbers, "f4").dtype == "f4"
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(column(["x"]), copy=False)


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype_in_each_arrangement(dtype):
    values = (np.arange(-30, 90) % 101).astype(dtype)
    mask = np.arange(120) % 7 == 0
    unaligned = np.frombuffer(b"x" + values.tobytes(), dtype, offset=1)
    for same in (values, values.astype(values.dtype.newbyteorder()), unaligned):
        assert through(same) == pa.array(values)
        assert through(same[::-3]) == pa.array(values[::-3].copy())
        assert through(same[:0]) == pa.array(values[:0])
        assert through(np.ma.array(same, mask=mask)) == pa.array(values, mask=mask)
    matrix = values.reshape(4, 30).T
    assert through(matrix) == pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), 4)
    assert_same(column(values).to_numpy(), values)


def test_more_dimensions():
    for array in (
        np.ma.masked_equal(np.arange(24).reshape(2, 3, 4), 5),
        np.array([["a", "b"]]),
        np.array([[1, None]]),
        np.zeros((2, 0)),
        np.zeros((0, 2)),
    ):
        result = through(array)
        assert (result.to_pylist(), result.type.list_size) == (array.tolist(), array.shape[1])


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("M8[Y]", dt.date(3970, 1, 1)),
        ("M8[D]", dt.date(1975, 6, 24)),
        ("M8[m]", dt.datetime(1970, 1, 2, 9, 20)),
        ("M8[10ms]", dt.datetime(1970, 1, 1, 0, 0, 20)),
        ("m8[D]", dt.timedelta(2000)),
    ],
)
def test_other_units_and_nat(dtype, value):
    assert through(np.array([2000, "NaT"], object).astype(dtype)).to_pylist() == [value, None]


@pytest.mark.parametrize(
    "array",
    [
        np.array([1001], "M8[ps]"),
        np.array([2**62], "M8[h]"),
        np.array([2**31], "M8[D]"),
        np.array([1], "m8[M]"),
        np.array([1j]),
        np.zeros((1, 0), complex),
        np.zeros(1, "i1,i1"),
    ],
    ids=repr,
)
def test_what_would_change_is_refused(array):
    with pytest.raises(SchemaError, match="column 'a'"):
        column(array)


def test_strings_and_objects():
    texts = ["", "größe"]
    for dtype in ("U", ">U9", "T", object):
        assert through(np.array(texts, dtype)) == pa.array(texts)
    assert through(np.array([b"a\0b", b""])) == pa.array([b"a\0b", b""])
    assert through(np.array([], "U1")).type == pa.string()
    for missing in (None, np.nan):
        array = np.array(["a", missing], np.dtypes.StringDType(na_object=missing))
        assert through(array) == pa.array(["a", None])
    assert through(np.ma.array(texts, mask=[1, 0])) == pa.array([None, "größe"])

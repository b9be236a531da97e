"""The forms of `filters=` and of positions, and their errors."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import parquetx as px
from tests.read.pyarrow_files import written


@pytest.fixture(scope="module")
def file():
    columns = {
        "id": [0, 1, 2, 3],
        "s": [{"a": 1}, {"a": None}, None, {"a": 4}],
        "list": [[{"a": 1}], [], None, [None]],
        "a.b": [5, 6, 7, 8],
    }
    return px.ParquetFile(written(pa.table(columns), row_group_size=3))


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ([], [0, 1, 2, 3]),
        (("id", "=", 1), [1]),
        ([["id", "<>", 1], ["id", "NOT  IN", iter([3])]], [0, 2]),
        ([[("id", "<", 1)], [("id", ">", 0), ("s.a", ">", 0)]], [0, 3]),
        ([[("id", "<", 2)], [("s.a", "==", 1)]], [0, 1]),
        ([("id", ">", 2), ("id", "<", 1)], []),
        ([(("s", "a"), "==", 4)], [3]),
        ([("s.a", "is null")], [1, 2]),
        ([("s", "is null", None)], [2]),
        ([("list", "is not null")], [0, 1, 3]),
        ([("a.b", "==", 6)], [1]),
    ],
)
def test_forms(file, filters, expected):
    assert file.read(["id"], filters=filters)["id"].to_pylist() == expected


@pytest.mark.parametrize(
    ("filters", "error", "message"),
    [
        ("id > 1", TypeError, "list of .* tuples"),
        (pc.field(0) > 1, ValueError, "names, and not positions"),
        (pc.field("idd") > 1, KeyError, "did you mean 'id'"),
        (pc.field("id") + 1, TypeError, "must give booleans, not int64"),
        ([("id", "starts with", "1")], TypeError, "needs strings or bytes, but 'id' is int64"),
        ([("id", "starts with", 1)], TypeError, "takes a str or bytes, not 1"),
        ([("id", "contains", 1)], TypeError, "needs a list or a map, but 'id' is int64"),
        ([("list", "contains", 1)], TypeError, "a member of a list's structs"),
        ([("list.a", "contains", None)], ValueError, "cannot look for a null"),
        ([("id", "==", 1), [("id", "==", 2)]], TypeError, "list of .* tuples"),
        ([(0, "==", 1)], TypeError, "column's name, not 0"),
        ([("id", "like", 1)], ValueError, "'like' is not a filter's operator"),
        ([("id", "==")], ValueError, "takes one value"),
        ([("id", "is null", True)], ValueError, "takes no value"),
        ([("id", "in", 1)], TypeError, "list of values"),
        ([("id", "in", "12")], TypeError, "list of values"),
        ([("idd", "==", 1)], KeyError, "did you mean 'id'"),
        ([("list.a", "==", 1)], ValueError, "inside a list or a map"),
    ],
)
def test_bad_filters_are_told_before_any_batch(file, filters, error, message):
    with pytest.raises(error, match=message):
        file.iter_batches(filters=filters)


def test_a_name_that_two_columns_share():
    data = written(pa.table([[1], [2]], names=["x", "x"]))
    with pytest.raises(ValueError, match="several"):
        px.read_table(data, filters=[("x", "==", 1)])


def test_offset_and_limit_count_matching_rows(file):
    table = file.read([], filters=[("id", "!=", 1)], offset=1, limit=2, row_index="row")
    assert table["row"].to_pylist() == [2, 3]
    assert file.read(offset=2**63 - 1, limit=2**63 - 1).num_rows == 0


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"offset": -1}, ValueError),
        ({"limit": -1}, ValueError),
        ({"limit": 1.5}, TypeError),
        ({"row_index": True}, TypeError),
        ({"row_index": "id"}, ValueError),
    ],
)
def test_bad_positions(file, arguments, error):
    with pytest.raises(error, match=next(iter(arguments))):
        file.read(**arguments)


@pytest.mark.parametrize(
    "make",
    [list, tuple, iter, np.uint8, pa.array, lambda rows: px.Table({"row": rows})["row"]],
)
def test_take_keeps_order_and_repeats(file, make):
    assert file.take(make([3, 0, 3]))["id"].to_pylist() == [3, 0, 3]


def test_take_of_nothing(file):
    assert file.take([]).schema == file.schema
    assert file.take([]).num_rows == 0


@pytest.mark.parametrize("indices", [[4], [-1], [2**63], [0, 2**70]])
def test_take_outside_the_file(file, indices):
    with pytest.raises(IndexError, match=f"no row {indices[-1]}: (there are 4|a position is)"):
        file.take(indices)


@pytest.mark.parametrize(
    "indices", [1, [1.0], [True], [[1]], "1", pa.array([1, None]), np.ma.array([1, 2], mask=[0, 1])]
)
def test_take_needs_integers(file, indices):
    with pytest.raises(TypeError, match="indices must be"):
        file.take(indices)


def test_the_functions_take_an_open_file(file):
    assert px.read_table(file, filters=("id", ">", 1), limit=1).num_rows == 1
    with pytest.raises(TypeError, match="open already: give threads="):
        px.read_table(file, threads=1)

"""A filter gives the rows that pyarrow's evaluation of it gives, however much is pushed down."""

import datetime as dt
import operator
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as theirs
import pytest

import parquetx as px
import parquetx.parquet as ours
from parquetx.filter.from_pyarrow import Translator
from parquetx.filter.pyarrow_tree import Call, FieldRef, parse
from parquetx.filter.terms import Not, Term, all_of
from tests.parquet.comparing import assert_same, check_both

NAN = float("nan")
NOON = dt.datetime(2024, 1, 1, 12)
MOMENTS = [NOON, NOON + dt.timedelta(microseconds=1500), dt.datetime(1960, 1, 1)]
NUMBERS = [0, 1, -3, 300, 2**24 + 1, 0.1, -0.0, 1.0, NAN, Decimal("0.10"), Decimal("1.005")]
# For each column: its type, its values, and other literals to try.
COLUMNS = {
    "int": (pa.int8(), [0, 1, -3, 100], NUMBERS),
    "unsigned": (pa.uint64(), [0, 1, 300, 2**40], NUMBERS),
    "single": (pa.float32(), [0.1, 0.0, -0.0, 1, NAN, 2**24], NUMBERS),
    "double": (pa.float64(), [0.1, 0.0, -0.0, 1, NAN], NUMBERS),
    "decimal": (pa.decimal128(9, 2), [Decimal("0.10"), Decimal(1), Decimal(-3)], NUMBERS),
    "flag": (pa.bool_(), [True, False], []),
    "text": (pa.string(), ["", "a", "a\0", "ü"], [b"a", "b"]),
    "kind": (pa.dictionary(pa.int32(), pa.string()), ["a", "b"], ["c"]),
    "day": (pa.date32(), [NOON.date(), dt.date(1960, 1, 1)], MOMENTS),
    "at": (pa.timestamp("ms"), [NOON, dt.datetime(1960, 1, 1)], [*MOMENTS, NOON.date()]),
    "zoned": (pa.timestamp("ns", "Asia/Tokyo"), [m.replace(tzinfo=dt.UTC) for m in MOMENTS], []),
    "time": (pa.time32("ms"), [dt.time(1), dt.time(2)], [dt.time(1, 0, 0, 1)]),
    "span": (pa.duration("ms"), [dt.timedelta(1), dt.timedelta(-1)], [dt.timedelta(0, 0, 1)]),
}
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.fixture(scope="module")
def file():
    rng = random.Random(1)
    columns = {
        name: pa.array([v for _ in range(60) for v in [rng.choice([*values, None])] * 2], type)
        for name, (type, values, _) in COLUMNS.items()
    }
    member = pa.StructArray.from_arrays([columns["int"]], ["int"], mask=columns["flag"].is_null())
    sink = pa.BufferOutputStream()
    table = pa.table({"row": range(120), **columns, "struct": member})
    theirs.write_table(table, sink, row_group_size=6, max_rows_per_page=2, write_page_index=True)
    return sink.getvalue()


def random_expression(rng, depth):
    if depth:
        left, right = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
        return rng.choice([left & right, left | right, ~left, ~(left | right), ~(left & right)])
    name = rng.choice(list(COLUMNS))
    _, values, others = COLUMNS[name]
    field = pc.field("struct", name) if name == "int" and rng.random() < 0.5 else pc.field(name)
    literal, compare = rng.choice(values + others), rng.choice(COMPARISONS)
    return rng.choice(
        [
            *[compare(field, literal), compare(pc.scalar(literal), field)] * 2,
            field.isin([literal, rng.choice([literal, None])]),
            field.is_null(nan_is_null=rng.random() < 0.5),
            pc.starts_with(field, literal) if name == "text" else pc.is_nan(field),
            field.is_valid() & pc.field("flag"),
            pc.bit_wise_and(pc.field("row"), 1) == 0,
        ]
    )


@pytest.mark.parametrize("depth", [0, 1, 3])
def test_random_expressions(file, depth):
    rng, whole, compared = random.Random(depth), theirs.read_table(file), 0
    for _ in range(400):
        expression = random_expression(rng, depth)
        try:
            expected = whole.filter(expression)["row"]
        except pa.ArrowException:
            continue
        assert ours.read_table(file, columns=["row"], filters=expression)[0] == expected, expression
        native = px.read_table(file.to_pybytes(), ["row"], filters=expression)
        assert native["row"].to_pylist() == expected.to_pylist(), expression
        compared += 1
    assert compared > 200


@pytest.mark.parametrize(
    "filters",
    [
        [("int", "=", 1), ("text", "!=", "a")],
        [[("int", "in", {1, 100})], [("kind", "not in", ["a"])]],
        [(("struct", "int"), "<", 1)],
        [("int", "in", [])],
        [("int", "==", None)],
        [("int", "==", "a")],
        [("zoned", "<", NOON)],
        [("absent", "==", 1)],
        [("int", "is", 1)],
        [("int", "==")],
        [],
        [[]],
        pc.field(0) < 5,
        pc.field("int"),
        pc.scalar(True),
        pc.scalar(False),
    ],
    ids=str,
)
def test_tuples_and_mistakes(file, filters):
    check_both(lambda pq: pq.read_table(file, columns=["row", "text"], filters=filters))


def test_a_thousand_alternatives(file):
    filters = [[("row", "==", 2 * row), ("int", "<", 50)] for row in range(1100)]
    check_both(lambda pq: pq.read_table(file, columns=["row"], filters=filters))


def test_a_nan_row_is_not_pruned():
    sink = pa.BufferOutputStream()
    theirs.write_table(pa.table({"x": [1.0, NAN]}), sink)
    for filters in ([("x", "!=", 1.0)], ~(pc.field("x") < 2.0)):
        assert_same(ours.read_table(sink.getvalue(), filters=filters), pa.table({"x": [NAN]}))


def test_the_installed_pyarrow_shows_what_is_in_an_expression():
    """If it did not, filters would still be right, but prune nothing."""
    tree = parse(~pc.field("a", "b").isin([1, None]) & (pc.scalar(3) < pc.field("c")))
    assert tree.arguments[0].arguments[0][:2] == Call("is_in", [FieldRef(("a", "b"))], None)[:2]
    pushed = Translator(lambda path: pa.int32()).rows_where(tree)
    assert pushed == (all_of([Not(Term("a.b", "in", (1, None))), Term("c", ">", 3)]), True)


def written(table):
    sink = pa.BufferOutputStream()
    theirs.write_table(table, sink)
    return sink.getvalue()


@pytest.mark.parametrize("columns", [["b"], ["b", "a"], ["__filename", "b"]], ids=str)
def test_a_position_is_one_in_the_whole_schema(columns):
    data = written(pa.table({"a": [1, 2, 3], "b": [30, 20, 1]}))
    table = ours.read_table(data, columns=columns, filters=pc.field(0) < 3)
    assert (table.column_names, table["b"].to_pylist()) == (columns, [30, 20])


@pytest.mark.parametrize(
    ("path", "row"), [(("a", "b.c"), 0), (("a", "b", "c"), 1), (("a.b", "c"), 2)], ids=str
)
def test_paths_that_are_spelled_alike(path, row):
    members = [{"b.c": n == 0, "b": {"c": n == 1}} for n in range(3)]
    table = pa.table({"row": range(3), "a": members, "a.b": [{"c": n == 2} for n in range(3)]})
    assert ours.read_table(written(table), filters=pc.field(*path))["row"].to_pylist() == [row]


def test_the_lowest_time_is_no_null():
    times = pa.array([-(2**63), 0, None], pa.duration("ns"))
    data, time = written(pa.table({"row": range(3), "time": times})), pc.field("time")
    for filters in (time == times[0], time.isin(times[:1])):
        assert ours.read_table(data, filters=filters)["row"].to_pylist() == [0]


def test_a_mistake_is_noticed_where_no_row_is_left(file):
    with pytest.raises(pa.ArrowInvalid, match="absent"):
        ours.read_table(file, filters=[("row", "<", 0), ("absent", "==", 1)])

"""Rows of Python values, written and read back."""

import dataclasses
import datetime as dt
import decimal
import io
import itertools
import random
import sqlite3
import weakref
from collections import OrderedDict, namedtuple
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx._core.python.builder import Builder
from parquetx._core.runtime.memory import live_allocations
from tests.write.helpers import assert_same_values, by_pyarrow, written

POINT = pa.struct([pa.field("x", pa.int8(), False), ("tags", pa.list_(pa.string()))])
SCHEMA = pa.schema(
    [
        pa.field("id", pa.int32(), False),
        ("name", pa.string()),
        ("kind", pa.dictionary(pa.int32(), pa.string())),
        ("points", pa.list_(POINT)),
        ("prices", pa.map_(pa.string(), pa.decimal128(5, 2))),
        ("active", pa.bool_()),
    ]
)
PAIR = pa.schema([("id", pa.int64()), ("name", pa.string())])


def good_row(number):
    return {
        "id": number,
        "name": f"größe {number}" if number % 5 else None,
        "kind": f"kind {number % 3}",
        "points": [{"x": x, "tags": ["a", None][:x]} for x in range(number % 4)],
        "prices": [("net", Decimal(number % 1000) / 4)] if number % 7 else None,
        "active": [True, False, None][number % 3],
    }


class Output:
    """A writer to memory, which encodes what it holds every `gathered_bytes`."""

    def __init__(self, schema, gathered_bytes=None, **options):
        self.sink = io.BytesIO()
        self.writer = px.ParquetWriter(self.sink, schema, **options)
        if gathered_bytes:
            self.writer._gathered_bytes = gathered_bytes

    def table(self):
        self.writer.close()
        return by_pyarrow(self.sink.getvalue())


def round_trip(rows, schema, **options):
    output = Output(schema, **options)
    output.writer.write_rows(rows)
    return output.table()


@pytest.fixture
def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (id integer, ok boolean, share numeric, data blob)")
        connection.execute("insert into t values (1, true, 2.0, x'00ff'), (2, false, 0.5, null)")
        yield connection


@pytest.mark.parametrize("gathered_bytes", [None, 200])
def test_each_type_is_written_as_from_a_table(sample, gathered_bytes):
    if getattr(sample.type, "scale", 0) < 0:
        pytest.skip("Parquet has no negative scale")
    table = pa.table({"x": sample})
    found = round_trip(table.to_pylist(), table.schema, gathered_bytes=gathered_bytes)
    expected = by_pyarrow(written(table))
    assert found.schema == expected.schema
    assert_same_values(found, expected)


def test_forms_of_a_row():
    record = dataclasses.make_dataclass("Record", ["id", "name"])
    swapped = dataclasses.make_dataclass("Swapped", ["name", "id"], slots=True)
    rows = [
        {"id": 1, "name": "a"},
        {"name": "a", "id": 1},
        OrderedDict(name="a", id=1),
        (1, "a"),
        [1, "a"],
        namedtuple("Same", "id name")(1, "a"),
        namedtuple("Swapped", "name id")("a", 1),
        record(1, "a"),
        swapped("a", 1),
    ]
    assert round_trip(rows, PAIR).to_pylist() == [rows[0]] * len(rows)


def test_nested_values_in_each_form():
    point = dataclasses.make_dataclass("Point", ["tags", "x"])
    points = [point(("a",), 1), (2, None), namedtuple("Point", "x")(3), None]
    (found,) = round_trip([(1, None, "k", points, {"net": 3}, None)], SCHEMA).to_pylist()
    assert found["points"] == [
        {"x": 1, "tags": ["a"]},
        {"x": 2, "tags": None},
        {"x": 3, "tags": None},
        None,
    ]
    assert found["prices"] == [("net", Decimal(3))]


@pytest.mark.parametrize(
    ("factory", "columns"), [(None, "*"), (sqlite3.Row, "*"), (sqlite3.Row, "data, share, id, ok")]
)
def test_a_sqlite_cursor(database, factory, columns):
    database.row_factory = factory
    schema = {"id": "int64", "ok": "bool", "share": "double", "data": "binary"}
    assert round_trip(database.execute(f"select {columns} from t"), schema).to_pydict() == {
        "id": [1, 2],
        "ok": [True, False],
        "share": [2.0, 0.5],
        "data": [b"\0\xff", None],
    }


@pytest.mark.parametrize("schema", [None, PAIR])
def test_a_row_that_names_a_column_twice(database, schema):
    database.row_factory = sqlite3.Row
    with pytest.raises(px.SchemaError, match="twice"), Output(schema).writer as writer:
        writer.write_rows(database.execute("select id, ok as id from t"))


def test_an_unknown_key_beside_fields_of_one_name():
    builder = Builder(px.Schema(pa.schema([("a", pa.int8())] * 2))._root)
    with pytest.raises(px.SchemaError, match="'b' is not the name"):
        builder.append({"a": 1, "b": 2})


def test_reused_objects_are_copied():
    def rows():
        row = {"data": bytearray(), "items": []}
        for number in range(50):
            row["data"][:] = bytes([number]) * number
            row["items"][:] = [number]
            yield row

    found = round_trip(rows(), {"data": "binary", "items": "list<int8>"})
    assert found.to_pylist() == [{"data": bytes([n]) * n, "items": [n]} for n in range(50)]


def test_no_row_or_value_is_kept():
    class Text(str):
        pass

    record = dataclasses.make_dataclass("Record", ["id", "name"])
    references = []

    def rows():
        for number in range(100):
            row = record(number, Text("a"))
            references.extend([weakref.ref(row), weakref.ref(row.name)])
            yield row
            assert sum(each() is not None for each in references) <= 4  # the first and this one

    output = Output(PAIR)
    output.writer.write_rows(rows())
    assert not any(each() for each in references)
    assert output.table().num_rows == 100


def test_buffers_start_small():
    before = live_allocations()
    builder = Builder(px.Schema(SCHEMA)._root)
    assert live_allocations() == before
    builder.append(good_row(3))
    assert builder.nbytes < 1000


def test_filling_stops_in_time_between_refused_rows():
    builder = Builder(px.Schema(PAIR)._root)
    for number in range(100):
        if builder.fill(iter([(number, "x" * 100)]), 1000):
            break
        with pytest.raises(px.SchemaError):
            builder.fill(iter([("bad", None)]), 1000)
    assert 1000 <= builder.nbytes < 1200


def test_filling_stops_in_time_with_large_rows():
    builder = Builder(px.Schema(PAIR)._root)
    assert builder.fill(itertools.repeat((1, "x" * 600)), 1000)
    assert builder.length == 2


BAD_ROWS = [
    ({"id": "1"}, "id", "expected an int"),
    ({"id": 2**31}, "id", "out of range"),
    ({"id": None}, "id", "required"),
    ({"name": b"a"}, "name", "expected a str"),
    ({"kind": 1}, "kind", "expected a str"),
    ({"points": [{"x": 1}, {"x": 128}]}, "points.item.x", "out of range"),
    ({"points": [{"x": 1}, {"tags": ["a"]}]}, "points.item.x", "required"),
    ({"points": [{"x": 1, "y": 2}]}, "points.item", "'y' is not the name"),
    ({"points": [None, {"x": 1, "tags": ["a", None, 1]}]}, "points.item.tags.item", "a str"),
    ({"prices": {"a": 1, "b": Decimal("0.001")}}, "prices.entries.value", "lose digits"),
    ({"prices": {"a": 1000}}, "prices.entries.value", "out of range"),
    ({"prices": {None: 1}}, "prices.entries.key", "required"),
    ({"active": 2}, "active", "expected a bool"),
    ({"actve": True}, None, "'actve' is not the name"),
]


@pytest.mark.parametrize("gathered_bytes", [None, 300])
@pytest.mark.parametrize(("change", "column", "reason"), BAD_ROWS)
def test_a_bad_row_is_left_out_whole(change, column, reason, gathered_bytes):
    bad = good_row(11) | {"kind": "only in bad rows"} | change
    places = [0, 1, 9, 40, 79]
    rows = (bad if number in places else good_row(number) for number in range(80))
    output = Output(SCHEMA, gathered_bytes, max_row_group_length=16)
    for place in places:
        with pytest.raises(px.SchemaError, match=f"^row {place}: .*{reason}") as caught:
            output.writer.write_rows(rows)
        assert caught.value.column == column
    assert output.table().to_pylist() == [good_row(n) for n in range(80) if n not in places]


@pytest.mark.parametrize("row", [None, 1, "ab", b"ab", (1,), (1, "a", 2), {1: 1}, object()])
def test_what_is_no_row(row):
    output = Output(PAIR)
    with pytest.raises(px.SchemaError, match=r"^row 0: "):
        output.writer.write_row(row)
    output.writer.write_row({"id": 1})
    assert output.table().to_pylist() == [{"id": 1, "name": None}]


def test_rows_without_columns_are_refused():
    with pytest.raises(px.SchemaError, match="no columns"), Output(pa.schema([])).writer as writer:
        writer.write_row({})


def test_rows_before_a_failure_of_their_source_are_kept():
    output = Output(PAIR)
    with pytest.raises(ZeroDivisionError):
        output.writer.write_rows((6 // number, None) for number in (2, 1, 0))
    assert output.table()["id"].to_pylist() == [3, 6]


@pytest.mark.parametrize("seed", range(4))
def test_rows_and_batches_keep_their_order(seed):
    rng = random.Random(seed)
    output = Output(SCHEMA, rng.choice([None, 500]), max_row_group_length=50)
    writer, expected = output.writer, []
    for _ in range(40):
        rows = [good_row(len(expected) + index) for index in range(rng.choice([0, 1, 2, 30]))]
        expected += rows
        match rng.randrange(3):
            case 0:
                writer.write(pa.Table.from_pylist(rows, SCHEMA))
            case 1:
                writer.write_rows(rows)
            case 2:
                for row in rows:
                    writer.write_row(row)
        if rng.random() < 0.1:
            writer.flush()
    assert output.table().to_pylist() == expected


@pytest.mark.parametrize("capitals", [0, 1])
@pytest.mark.parametrize(("precision", "scale"), [(9, 2), (18, 0), (18, 18), (38, 10)])
def test_decimals_are_exact_or_refused(precision, scale, capitals):
    rng = random.Random(precision + scale)
    output, expected = Output({"x": f"decimal128({precision}, {scale})"}), []
    for _ in range(1500):
        digits = rng.randrange(10 ** rng.randrange(22)) * 10 ** rng.choice([0, 0, 1, 5])
        value = Decimal(f"{rng.choice('+-')}{digits}E{rng.randint(-25, 10)}")
        numerator, denominator = value.as_integer_ratio()
        scaled, rest = divmod(abs(numerator) * 10**scale, denominator)
        with decimal.localcontext(prec=3, capitals=capitals):
            if rest or scaled >= 10**precision:
                with pytest.raises(px.SchemaError):
                    output.writer.write_row((value,))
            else:
                output.writer.write_row((value,))
                expected.append(value)
    assert output.table()["x"].to_pylist() == expected


def test_dates_of_every_century():
    dates = [dt.date.fromordinal(day) for day in range(1, dt.date.max.toordinal(), 367)]
    assert round_trip(zip(dates), {"x": "date32"})["x"].to_pylist() == dates


@pytest.mark.parametrize("form", ["dict", "namedtuple", "dataclass"])
def test_the_first_rows_give_the_schema(form):
    rows = [
        {"id": 1, "price": Decimal("1.50"), "wide": Decimal(10**40), "at": {"tags": ["a"]}},
        {"id": None, "price": Decimal("12345.6"), "wide": Decimal(10**60), "at": {"tags": []}},
    ]
    make = {
        "dict": dict,
        "namedtuple": namedtuple("Row", rows[0]),
        "dataclass": dataclasses.make_dataclass("Row", rows[0]),
    }[form]
    found = round_trip((make(**row) for row in rows), None)
    assert found.schema.types[:3] == [pa.int64(), pa.decimal128(38, 2), pa.decimal256(76, 0)]
    assert found.to_pylist() == rows


def test_a_sqlite_row_gives_the_schema(database):
    database.row_factory = sqlite3.Row
    found = round_trip(database.execute("select data, id from t"), None)
    assert found.schema == pa.schema([("data", pa.binary()), ("id", pa.int64())])


@pytest.mark.parametrize("row", [(1, 2), 5, {1: 2}, {"a": object()}])
def test_a_first_row_that_gives_no_schema(row):
    output = Output(None)
    with pytest.raises(px.SchemaError):
        output.writer.write_row(row)
    output.writer.write_row({"b": 1})
    assert output.table().to_pylist() == [{"b": 1}]


def test_iter_rows():
    rows = [good_row(number) for number in range(2500)]
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), sink, row_group_size=1100)
    with px.ParquetFile(sink.getvalue()) as file:
        assert list(file.iter_rows()) == list(file.iter_rows(batch_size=77)) == rows
        some = file.iter_rows(["name", "id"], row_groups=[2])
        assert list(some) == [{"name": row["name"], "id": row["id"]} for row in rows[2200:]]
        assert list(file.iter_rows([])) == [{}] * len(rows)
        assert list(file.iter_rows(row_groups=[])) == []
        assert round_trip(file.iter_rows(), file.schema).to_pylist() == rows
        with pytest.raises(KeyError, match="name"):
            file.iter_rows(["nmae"])
        unread = file.iter_rows()
    with pytest.raises(px.StateError, match="closed"):
        next(unread)

"""DB-API cursors of SQLite and DuckDB. Those of PostgreSQL are in tests/postgres."""

import io
import sqlite3
from contextlib import closing
from decimal import Decimal
from types import SimpleNamespace

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.write.test_rows import Output, round_trip

SCHEMA = {"id": "int64", "amount": "int64"}
NUMBERS = "with recursive t(n) as (select 0 union all select n + 1 from t where n < 199) "
WITH_BAD_ROWS = NUMBERS + "select iif(n % 50 = 7, 'bad', n) amount, n id from t"


def names_of(cursor):
    return [column[0] for column in cursor.description]


FACTORIES = {
    "tuple": None,
    "Row": sqlite3.Row,
    "list": lambda cursor, row: list(row),
    "dict": lambda cursor, row: dict(reversed([*zip(names_of(cursor), row, strict=True)])),
    "object": lambda cursor, row: SimpleNamespace(**dict(zip(names_of(cursor), row, strict=True))),
}


class Cursor:
    """It has only what the DB-API requires, so it cannot be iterated over."""

    def __init__(self, description, rows):
        self.description, self.rows, self.sizes = description, rows, []

    def fetchmany(self, size):
        self.sizes.append(size)
        fetched, self.rows = self.rows[:size], self.rows[size:]
        return fetched


@pytest.fixture
def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection


@pytest.mark.parametrize("factory", FACTORIES)
@pytest.mark.parametrize(
    "columns", ["7 id, 9 amount", "9 amount, 7 id", "9 AMOUNT, 7 Id", "7, 9", "7 ID, 4 + 5"]
)
def test_columns_are_matched_by_name_or_else_by_position(database, factory, columns):
    database.row_factory = FACTORIES[factory]
    found = round_trip(database.execute(f"select {columns}"), SCHEMA)
    assert found.to_pylist() == [{"id": 7, "amount": 9}]


def test_three_columns_in_another_order_and_one_that_is_missing(database):
    for names in "abc", "abcd":
        found = round_trip(database.execute("select 2 b, 3 c, 1 a"), dict.fromkeys(names, "int8"))
        assert list(found.to_pylist()[0].values()) == [1, 2, 3, None][: len(names)]


def test_names_that_differ_only_in_case(database):
    schema = {"ab": "int8", "AB": "int8"}
    assert round_trip(database.execute("select 2 AB, 1 ab"), schema).to_pydict() == {
        "ab": [1],
        "AB": [2],
    }
    with pytest.raises(px.SchemaError, match="neither"):
        px.Table(database.execute("select 2 Ab, 1 aB"), schema)


@pytest.mark.parametrize(
    "columns", ["9 amount, 7 key", "9 total, 7 ID", "7 id, 9 ID", "7 key", "7 id, 9 amount, 1 more"]
)
def test_a_mismatch_is_refused_before_a_row_is_fetched(database, columns):
    cursor, output = database.execute(f"select {columns}"), Output(SCHEMA, on_bad_row=print)
    with pytest.raises(px.SchemaError, match="with AS"):
        output.writer.write_rows(cursor)
    assert len(cursor.fetchall()) == 1
    assert output.table().num_rows == 0


def test_columns_of_one_name_go_by_position(database):
    assert round_trip(database.execute("select 7 n, 9 n"), SCHEMA)["amount"].to_pylist() == [9]
    database.row_factory = FACTORIES["dict"]
    with pytest.raises(px.SchemaError, match="twice"):
        px.Table(database.execute("select 7 n, 9 n"), SCHEMA)


@pytest.mark.parametrize("factory", FACTORIES)
def test_a_cursor_needs_no_schema(database, factory, tmp_path):
    database.row_factory = FACTORIES[factory]
    query = NUMBERS + "select n, iif(n < 20, null, iif(n < 40, n, n / 2.0)) x, n % 2 k from t"
    expected = [None] * 20 + [n if n < 40 else n / 2 for n in range(20, 200)]
    px.write_table(database.execute(query), tmp_path / "file", infer_schema_length=50)
    px.write_dataset(database.execute(query), tmp_path / "folder", partition_by="k")
    for name in ("file", "folder"):
        assert pq.read_table(tmp_path / name).sort_by("n")["x"].to_pylist() == expected
    assert px.Table(database.execute(query))["x"].to_pylist() == expected


def test_several_cursors_while_rows_are_held(database):
    output = Output(None)
    for columns in "1 a, 'x' b", "'y' B, 0.5 A, 2 c":
        output.writer.write(database.execute(f"select {columns}"))
    assert output.table().to_pydict() == {"a": [1, 0.5], "b": ["x", "y"], "c": [None, 2]}


def test_an_empty_result_keeps_its_columns(database):
    query = "select 1 a, 2 b where false"
    found = round_trip(database.execute(query), None, schema_overrides={"b": "int8"})
    assert found == pa.schema([("a", pa.null()), ("b", pa.int8())]).empty_table()
    assert px.Table(database.execute(query)).column_names == ["a", "b"]


def test_an_override_of_no_column(database):
    with pytest.raises(px.SchemaError, match="did you mean 'name'"):
        px.write_table(
            database.execute("select 1 name"), io.BytesIO(), schema_overrides={"nam": "int8"}
        )


def test_a_cursor_without_a_result(database):
    with pytest.raises(ValueError, match="execute a query"):
        px.write_table(database.cursor(), io.BytesIO())


@pytest.mark.parametrize("schema", [None, SCHEMA])
def test_no_fetched_row_is_lost_at_a_bad_one(database, schema):
    cursor, output = database.execute(WITH_BAD_ROWS), Output(schema, infer_schema_length=80)
    for number in range(7, 200, 50):
        with pytest.raises(px.SchemaError, match=f"^row {number}: 'bad'"):
            output.writer.write_rows(cursor)
    output.writer.write_rows(cursor)
    assert output.table()["id"].to_pylist() == [n for n in range(200) if n % 50 != 7]


def test_a_new_query_does_not_bring_the_rows_of_the_last(database):
    cursor, output = database.execute(WITH_BAD_ROWS), Output(SCHEMA)
    with pytest.raises(px.SchemaError):
        output.writer.write_rows(cursor)
    output.writer.write_rows(cursor.execute("select 0 amount, -1 id"))
    assert output.table()["id"].to_pylist() == [*range(7), -1]


@pytest.mark.parametrize("schema", [None, SCHEMA])
def test_bad_rows_are_given_as_they_were_fetched(database, schema):
    refused = []
    options = {"on_bad_row": lambda row, _: refused.append(row), "infer_schema_length": 80}
    assert round_trip(database.execute(WITH_BAD_ROWS), schema, **options).num_rows == 196
    assert refused == [("bad", n) for n in range(7, 200, 50)]


def test_a_cursor_that_fails_halfway_publishes_nothing(database, tmp_path):
    database.create_function("inverse", 1, lambda n: 1 / (n - 150))
    query = NUMBERS + "select inverse(n) from t"
    with pytest.raises(sqlite3.OperationalError):
        px.write_table(database.execute(query), tmp_path / "a", on_bad_row=print)
    writer = px.ParquetWriter(tmp_path / "a")
    with pytest.raises(sqlite3.OperationalError):
        writer.write_rows(database.execute(query))
    with pytest.raises(px.StateError, match="has failed"):
        writer.close()
    assert list(tmp_path.iterdir()) == []


def test_unnamed_columns_and_a_declared_scale():
    description = [(name, None, None, None, 12, 4, None) for name in ("", None, "price")]
    table = px.Table(Cursor(description, [(1, 0.5, Decimal("1.5"))]))
    assert table.schema == px.Schema(
        {"column_1": "int64", "column_2": "double", "price": "decimal128(38, 4)"}
    )


@pytest.mark.parametrize(("size", "count", "longest"), [(1, 12_000, 4096), (1 << 20, 30, 3)])
def test_fetches_follow_the_size_of_rows(size, count, longest):
    cursor = Cursor([("x",)], [(bytes(size),)] * count)
    assert px.Table(cursor, {"x": "binary"}).num_rows == count
    assert max(cursor.sizes[1:]) == longest


def test_duckdb():
    query = "select range::int id, (range / 4)::decimal(9, 2) x, [range] y from range(50)"
    with duckdb.connect() as connection:
        found = round_trip(connection.execute(query), None)
        assert found.to_pylist() == pa.table(connection.sql(query)).to_pylist()

"""Cursors of psycopg, written by parquetx and read by pyarrow."""

import asyncio
import dataclasses
import datetime as dt
import io
import json
import uuid
from collections import namedtuple
from decimal import Decimal

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from psycopg import rows
from psycopg.types.numeric import FloatLoader
from psycopg.types.string import TextLoader

import parquetx as px
from tests.support.docs import PAGES, examples, needs_postgres, run_example
from tests.write.test_rows import Output, round_trip

ID = uuid.UUID(int=2**127 + 5)
INSTANT = dt.datetime(2024, 10, 27, 0, 30, 0, 1, dt.UTC)
# A literal, its type in PostgreSQL, and the type and value in the file.
VALUES = [
    ("t", "bool", pa.bool_(), True),
    ("-32768", "int2", pa.int16(), -32768),
    ("7", "int4", pa.int32(), 7),
    (str(2**63 - 1), "int8", pa.int64(), 2**63 - 1),
    ("0.5", "real", pa.float64(), 0.5),
    ("Infinity", "float8", pa.float64(), float("inf")),
    ("1.5", "numeric(12, 2)", pa.decimal128(12, 2), Decimal("1.50")),
    ("1e40", "numeric(50, 5)", pa.decimal256(50, 5), Decimal(10**40)),
    ("1200", "numeric(2, -2)", pa.decimal128(4, 0), Decimal(1200)),
    ("0.0012", "numeric(2, 4)", pa.decimal128(4, 4), Decimal("0.0012")),
    ("größe", "text", pa.string(), "größe"),
    ("a", "char(2)", pa.string(), "a "),
    ("\\x00ff", "bytea", pa.binary(), b"\0\xff"),
    (str(ID), "uuid", pa.uuid(), ID),
    ("0001-01-01", "date", pa.date32(), dt.date.min),
    ("23:59:59.999999", "time", pa.time64("us"), dt.time.max),
    ("2024-05-01 12:00", "timestamp(3)", pa.timestamp("us"), dt.datetime(2024, 5, 1, 12)),
    (str(INSTANT), "timestamptz", pa.timestamp("us", "UTC"), INSTANT),
    ("3 days 00:00:01.5", "interval", pa.duration("us"), dt.timedelta(3, 1.5)),
    ('{"a": [1, null, "é"]}', "jsonb", pa.json_(), '{"a":[1,null,"é"]}'),
    ('"123"', "jsonb", pa.json_(), '"123"'),
    ("[true]", "json", pa.json_(), "[true]"),
    ("10.0.0.1/8", "inet", pa.string(), "10.0.0.1/8"),
    ("2001:db8::/32", "cidr", pa.string(), "2001:db8::/32"),
    ("{1,NULL}", "int4[]", pa.list_(pa.int32()), [1, None]),
    ("{}", "text[]", pa.list_(pa.string()), []),
    ("{1.5}", "numeric(5, 2)[]", pa.list_(pa.decimal128(5, 2)), [Decimal("1.50")]),
    ("{::1,NULL}", "inet[]", pa.list_(pa.string()), ["::1", None]),
    ('{1,"[2]"}', "jsonb[]", pa.list_(pa.json_()), ["1", "[2]"]),
]
SERIES = "from generate_series(0, 2999) n"


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(("literal", "name", "type", "value"), VALUES, ids=[v[1] for v in VALUES])
def test_a_type_does_not_depend_on_the_rows(connection, literal, name, type, value, binary):
    connection.execute("set time zone 'Europe/Berlin'")
    connection.execute(f"create table t (x {name}); insert into t values (null), ('{literal}')")
    for limit in range(3):
        cursor = connection.execute(f"select x from t limit {limit}", binary=binary)
        found = round_trip(cursor, None, infer_schema_length=limit or 1)["x"]
        assert found.type == type
        assert found.to_pylist() == [None, value][:limit]


def test_types_that_the_description_does_not_tell(connection):
    connection.execute("create type mood as enum ('sad', 'glad')")
    query = """select 'glad'::mood a, null::mood b, '{{1},{2}}'::int2[] c, n d
        from unnest('{10.5, 0.125}'::numeric[]) n"""
    found = round_trip(connection.execute(query), None)
    types = [pa.string(), pa.string(), pa.list_(pa.list_(pa.int16())), pa.decimal128(38, 3)]
    assert found.schema.types == types
    assert found.to_pylist()[1] == {"a": "glad", "b": None, "c": [[1], [2]], "d": Decimal("0.125")}


def test_loaders_of_the_programs_own(connection):
    connection.adapters.register_loader("numeric", FloatLoader)
    for name in ("jsonb", "uuid"):
        connection.adapters.register_loader(name, TextLoader)
    cursor = connection.execute(
        f"""select 0.1::numeric(3, 1) a, '{{"k": 1}}'::jsonb b, '{ID}'::uuid c"""
    )
    assert round_trip(cursor, None).to_pylist() == [{"a": 0.1, "b": '{"k": 1}', "c": str(ID)}]


def test_json_into_other_types(connection):
    query = """select j a, j b, j c from (select '{"k": 1}'::jsonb j) t"""
    overrides = {"a": "struct<k: int8>", "b": "variant", "c": "string"}
    px.write_table(connection.execute(query), sink := io.BytesIO(), schema_overrides=overrides)
    expected = {"a": {"k": 1}, "b": {"k": 1}, "c": '{"k":1}'}
    assert px.read_table(sink.getvalue()).to_pylist() == [expected]


@pytest.mark.parametrize("schema", [None, {"ID": "int64", "Amount": "int64"}])
@pytest.mark.parametrize("name", ["", "on_the_server"])
@pytest.mark.parametrize(
    "factory",
    [
        rows.tuple_row,
        rows.dict_row,
        rows.namedtuple_row,
        rows.class_row(dataclasses.make_dataclass("Row", ["id", "amount"])),
        rows.class_row(namedtuple("Row", "id amount")),
    ],
)
def test_row_factories(connection, factory, name, schema):
    with connection.cursor(name, row_factory=factory) as cursor:
        cursor.execute(f"select -n amount, n id {SERIES}")
        found = round_trip(cursor, schema, infer_schema_length=100)
    columns = {name.lower(): values for name, values in found.to_pydict().items()}
    assert columns == {"id": list(range(3000)), "amount": list(range(0, -3000, -1))}


def test_rows_that_are_single_values(connection):
    cursor = connection.cursor(row_factory=rows.scalar_row).execute("select array[1] x")
    assert px.Table(cursor).to_pylist() == [{"x": [1]}]


def test_unnamed_columns_and_namesakes(connection):
    assert px.Table(connection.execute("select 1, 2")).to_pylist() == [
        {"column_1": 1, "column_2": 2}
    ]
    with pytest.raises(px.SchemaError, match="'max' twice"):
        px.Table(connection.execute("select max(1), max(2)"))


@pytest.mark.parametrize("name", ["", "on_the_server"])
def test_no_fetched_row_is_lost_at_a_bad_one(connection, name):
    query = (
        f"select (case when n % 1000 = 7 then 'NaN' else n::numeric end)::numeric(6, 1) x {SERIES}"
    )
    output = Output(None, infer_schema_length=1500)
    with connection.cursor(name) as cursor:
        cursor.execute(query)
        for number in (7, 7 + 8, 1007 + 8, 2007 + 8):
            with pytest.raises(px.SchemaError, match=f"^row {number}: .*finite"):
                output.writer.write_rows(cursor)
            if number == 7:
                cursor.execute(query)
        output.writer.write_rows(cursor)
    assert output.table()["x"].to_pylist() == [
        *range(7),
        *(n for n in range(3000) if n % 1000 != 7),
    ]


def test_a_value_that_has_no_type_says_how_to_fix_it(connection):
    with pytest.raises(px.SchemaError, match=r"no type for Range: convert.*column 'x'"):
        px.Table(connection.execute("select int4range(1, 5) x"))


def test_a_query_that_fails_halfway_publishes_nothing(connection, tmp_path):
    with connection.cursor("export") as cursor:
        cursor.execute(f"select n % 2 k, 1 / (n - 2000) x {SERIES}")
        with pytest.raises(psycopg.errors.DivisionByZero):
            px.write_dataset(cursor, tmp_path, partition_by="k", infer_schema_length=10)
    assert list(tmp_path.iterdir()) == []


def test_an_asynchronous_cursor_is_refused(connection, server):
    async def export():
        async with await psycopg.AsyncConnection.connect(server) as connection:
            px.Table(await connection.execute("select 1"))

    with pytest.raises(TypeError, match="asynchronous"):
        asyncio.run(export())


def test_the_recipe(connection, server, tmp_path, monkeypatch):
    (recipe,) = [each for page in PAGES for each in examples(page) if needs_postgres(each)]
    connection.execute("""
        create table orders as
        select n::bigint id, now() - n * interval '1 minute' placed_at,
            (case when n = 2000 then 'NaN' else n / 4.0 end)::numeric(12, 2) total,
            jsonb_build_object('n', n) details
        from generate_series(0, 4999) n""")
    connection.commit()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATABASE_URL", server)
    for _ in range(2):
        run_example(recipe)
    found = pq.read_table("export/orders").sort_by("id")
    query = "select id, placed_at, total from orders where id <> 2000 order by id"
    expected = connection.cursor(row_factory=rows.dict_row).execute(query).fetchall()
    assert found.select(["id", "placed_at", "total"]).to_pylist() == expected
    assert json.loads(found["details"][5].as_py()) == {"n": 5}
    (rejected,) = map(json.loads, (tmp_path / "rejected.jsonl").read_text().splitlines())
    assert rejected["row"][0] == 2000

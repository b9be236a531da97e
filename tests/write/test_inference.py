"""A schema from the first rows, and what becomes of rows that do not fit."""

import dataclasses
import datetime as dt
import enum
import io
import pickle
import random
from collections import namedtuple
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.write.test_rows import Output, round_trip

NOON = dt.datetime(2024, 5, 1, 12)
# More than the rows that are converted again as soon as a type changes.
PADDING = [{"pad": "x" * 40_000}] * 2


def column(values):
    return [{"x": value} for value in values]


@pytest.mark.parametrize("padding", [[], PADDING], ids=["short", "long"])
@pytest.mark.parametrize(
    ("values", "type"),
    [
        ([None, None, 1], pa.int64()),
        ([None, None], pa.null()),
        ([2**53, 0.5, 3], pa.float64()),
        ([np.float32(0.5), 0.1], pa.float64()),
        ([1, 2**63], pa.uint64()),
        ([Decimal("10.5"), 7, Decimal("10.250")], pa.decimal128(38, 3)),
        ([7, Decimal("0.5"), Decimal(10**40)], pa.decimal256(76, 1)),
        ([[], [None], [1], [0.5]], pa.list_(pa.float64())),
        ([{}, {"a": None}, {"b": [{"c": 1}]}, {"a": "x", "b": [{"c": 0.5, "d": True}]}], None),
    ],
    ids=str,
)
def test_types_widen(values, type, padding):
    found = round_trip([*padding, *column(values)], None)["x"][len(padding) :].combine_chunks()
    expected = pa.array(values, type)
    assert found.type == expected.type
    assert found.to_pylist() == expected.to_pylist()


def test_dicts_that_are_always_empty():
    assert round_trip(column([{}, None]), None)["x"].to_pylist() == [[], None]


def test_late_keys_and_rows_of_every_form():
    point = dataclasses.make_dataclass("Point", ["b", "c"])
    rows = [{}, {"a": 1}, namedtuple("Row", "b a")("x", 2), (3, "y"), point("z", 0.5)]
    assert round_trip(rows, None).to_pydict() == {
        "a": [None, 1, 2, 3, None],
        "b": [None, None, "x", "y", "z"],
        "c": [None, None, None, None, 0.5],
    }


def test_rows_without_any_key():
    with pytest.raises(px.SchemaError, match="no columns"):
        px.write_table([{}], io.BytesIO())


@pytest.mark.parametrize("padding", [[], PADDING], ids=["short", "long"])
@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (1, "a"),
        (1, object()),
        (2**53 + 1, 0.5),
        (0.5, 2**53 + 1),
        (-1, 2**63),
        (0.5, Decimal("0.1")),
        (Decimal("1.5"), Decimal("NaN")),
        (Decimal(10**60), Decimal("1e-30")),
        (NOON.replace(tzinfo=dt.UTC), NOON),
        (dt.datetime(1000, 1, 1), np.datetime64(1, "ns")),
        ({"a": 1}, {1: 1}),
        ({"a": [2**53 + 1]}, {"b": 1, "a": [0.5]}),
        (None, "\ud800"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_bad_row_leaves_no_trace(good, bad, padding):
    rows = [*padding, {"n": 1, "x": good}]
    output = Output(None)
    output.writer.write_rows(rows)
    before = output.writer.schema
    for number in (len(rows), len(rows) + 1):
        with pytest.raises(px.SchemaError, match=f"^row {number}: .*schema_overrides.*column 'x"):
            output.writer.write_row({"n": 0.5, "new": 1, "x": bad})
    assert output.writer.schema == before
    output.writer.write_row(rows[-1])
    assert output.table() == round_trip([*rows, rows[-1]], None)


@pytest.mark.parametrize("seed", range(20))
def test_the_result_is_that_of_the_accepted_rows_alone(seed):
    rng = random.Random(seed)
    leaves = [None, None, None, 1, 2**53 + 1, 0.5, "a", Decimal("0.25"), Decimal("0.125")]

    def value(kind):
        if kind == "list":
            return [rng.choice(leaves) for _ in range(rng.randrange(3))]
        return {rng.choice("pq"): value("list")} if kind == "dict" else rng.choice(leaves)

    rows = [
        {kind: value(kind) for kind in rng.sample(["list", "dict", "a", "b"], 2)} for _ in range(60)
    ]
    rows[rng.randrange(60)] |= {"pad": "x" * 70_000}
    refused = set()
    found = round_trip(rows, None, on_bad_row=lambda row, _: refused.add(id(row)))
    accepted = [row for row in rows if id(row) not in refused]
    assert 0 < len(accepted) < len(rows)
    assert found == round_trip(accepted, None)
    assert found.to_pylist() == pa.Table.from_pylist(accepted, found.schema).to_pylist()


def test_reused_objects_are_copied():
    point = dataclasses.make_dataclass("Point", ["n"])(0)
    inner, array = {}, np.zeros(1, "i8")
    row = {"data": bytearray(), "deep": [(inner,)], "view": MappingProxyType(inner)}
    row |= {"point": point, "array": array, "set": set()}

    def rows():
        for n in range(3):
            row["data"][:] = [n]
            inner["n"] = point.n = array[0] = n
            row["set"].add(n)
            row["last"] = n / 2 if n else None
            yield row

    assert round_trip(rows(), None).to_pylist() == [
        {"data": bytes([n]), "deep": [[{"n": n}]], "view": {"n": n}, "point": {"n": n}}
        | {"array": [n], "set": list(range(n + 1)), "last": n / 2 if n else None}
        for n in range(3)
    ]


def test_a_row_that_holds_itself():
    row = {}
    row["x"] = row
    with pytest.raises(px.SchemaError, match="nested more than"):
        px.Table([row])


@pytest.mark.parametrize("late", [{"x": 0.5}, {"x": 1, "new": 1}, {"null": 1}])
def test_a_row_after_the_sample_says_how_to_fix_it(late):
    rows = [{"x": 1, "null": None}] * 3 + [late]
    advice = "^row 3: .* first 3 rows.*schema_overrides.*infer_schema_length"
    with pytest.raises(px.SchemaError, match=advice):
        px.write_table(rows, io.BytesIO(), infer_schema_length=3)
    overrides = dict.fromkeys(late, "double")
    for fix in {"infer_schema_length": None}, {"schema_overrides": overrides}:
        found = round_trip(rows, None, **{"infer_schema_length": 3} | fix)
        assert found.select(list(late)).to_pylist()[3] == late


def test_an_inferred_float32_never_rounds():
    rows = column([np.zeros(1, "f4"), [0.5, float("nan")], [0.1]])
    with pytest.raises(px.SchemaError, match=r"^row 2: 0.1 would lose digits as float32"):
        px.write_table(rows, io.BytesIO(), infer_schema_length=1)
    found = round_trip(rows, None, infer_schema_length=1, schema_overrides={"x": "list<float>"})
    assert found["x"][2].as_py() == [np.float32(0.1)]


@pytest.mark.parametrize("length", [1, 10])
def test_overrides_with_casts_json_and_enums(length):
    kind = enum.Enum("Kind", {"A": "a"})
    rows = [{"n": n, "doc": {"k": [kind.A]}, "kind": kind.A} for n in (1.0, float("nan"))]
    options = {"schema_overrides": {"n": "int8", "doc": "json"}, "infer_schema_length": length}
    assert round_trip(rows, None, cast=True, **options).to_pylist() == [
        {"n": n, "doc": '{"k":["a"]}', "kind": "a"} for n in (1, None)
    ]


def test_the_sample_has_10000_rows():
    rows = column([None] * 9_999 + [1])
    assert round_trip(rows, None)["x"].type == pa.int64()
    with pytest.raises(px.SchemaError, match="first 10,000 rows"):
        px.write_table([{}, *rows], io.BytesIO())


def test_large_rows_end_the_sample_early(tmp_path):
    with px.PartitionedWriter(tmp_path, memory_limit="1MiB") as writer:
        writer.write_rows(column([bytes(50_000)] * 20))
        assert writer._held_rows() < 4
    assert pq.read_table(tmp_path).num_rows == 20


def test_calls_while_rows_are_held():
    output = Output(None)
    writer = output.writer
    writer.flush()
    assert writer.schema is None
    writer.write_row({"x": 1})
    assert writer.schema == px.Schema({"x": "int64"})
    writer.write_row({"x": 0.5})
    assert writer._held_rows() == 2
    writer.flush()
    with pytest.raises(px.SchemaError, match=r"^row 2: .*first 2 rows"):
        writer.write_row({"y": 1})
    writer.write_row({"x": 2})
    assert output.table()["x"].to_pylist() == [1, 0.5, 2]
    assert pq.read_metadata(output.sink).num_row_groups == 2


@pytest.mark.parametrize("form", [dict, pa.table])
def test_a_table_after_held_rows_gives_types_to_their_nulls(form):
    output = Output(None)
    output.writer.write_row({"x": 1, "y": None, "z": []})
    output.writer.write(form({"z": [["a"]], "y": [0.5], "x": [2]}))
    output.writer.write_row({"y": 1})
    expected = {"x": [1, 2, None], "y": [None, 0.5, 1], "z": [[], ["a"], None]}
    assert output.table().to_pydict() == expected


@pytest.mark.parametrize(
    ("data", "schema"),
    [
        ([{"a": 1, "b": "x"}], None),
        ({"a": [1], "b": ["x"]}, None),
        (pa.table({"a": pa.array([1], pa.int8()), "b": ["x"]}), None),
        ([(1, "x")], {"a": "string", "b": "string"}),
    ],
)
def test_overrides(data, schema):
    px.write_table(data, sink := io.BytesIO(), schema=schema, schema_overrides={"a": "int16"})
    assert pq.read_table(sink) == pa.table({"a": pa.array([1], pa.int16()), "b": ["x"]})


def test_an_override_of_no_column():
    with pytest.raises(px.SchemaError, match="did you mean 'name'"):
        px.write_table({"name": [1]}, io.BytesIO(), schema_overrides={"nmae": "int8"})


def test_overrides_take_what_no_inferred_type_holds():
    overrides = {"id": "int8 not null", "v": "variant", "m": "map<string, int8>"}
    rows = [{"id": 1, "v": {"a": 1}, "m": {"k": 1}}, {"v": 1}, {"id": 2, "v": "x", "n": 1}]
    sink, refused = io.BytesIO(), []
    px.write_table(rows, sink, schema_overrides=overrides, on_bad_row=lambda *x: refused.append(x))
    assert px.read_table(sink.getvalue()).to_pylist() == [
        {"id": 1, "v": {"a": 1}, "m": [("k", 1)], "n": None},
        {"id": 2, "v": "x", "m": None, "n": 1},
    ]
    assert [(row, error.column, error.hint) for row, error in refused] == [({"v": 1}, "id", None)]


@pytest.mark.parametrize("schema", [None, {"x": "int64"}])
def test_bad_rows_are_set_aside(schema, tmp_path):
    rows, refused = column([0, "a", 2, 3, "b", 5]), []
    options = {"on_bad_row": lambda *pair: refused.append(pair), "infer_schema_length": 2}
    px.write_table(iter(rows), path := tmp_path / "a", schema=schema, **options)
    assert pq.read_table(path)["x"].to_pylist() == [0, 2, 3, 5]
    assert [(row, error.reason[:5], error.column, error.file) for row, error in refused] == [
        (rows[n], f"row {n}", "x", str(path)) for n in (1, 4)
    ]


@pytest.mark.parametrize("schema", [None, {"x": "int64"}])
def test_errors_of_the_function_and_of_the_source_are_raised(schema):
    def rows():
        yield from column([1, "a", 2])
        raise px.SchemaError("from the source")

    output, source = Output(schema, on_bad_row=lambda row, error: 1 / 0), rows()
    with pytest.raises(ZeroDivisionError):
        output.writer.write_rows(source)
    with pytest.raises(px.SchemaError, match="from the source"):
        output.writer.write_rows(source)
    assert output.table()["x"].to_pylist() == [1, 2]


@pytest.mark.parametrize("form", [list, tuple, iter])
def test_every_way_in_takes_rows(form, tmp_path):
    rows = [{"k": 1, "x": None}, {"k": 2, "x": 0.5}]
    px.write_table(form(rows), tmp_path / "file")
    px.write_dataset(form(rows), tmp_path / "folder", partition_by="k")
    with px.ParquetWriter(tmp_path / "writer") as writer:
        writer.write(form(rows))
    for name in ("file", "folder", "writer"):
        assert pq.read_table(tmp_path / name).to_pylist() == rows
    assert pa.table(px.Table(form(rows))) == pa.Table.from_pylist(rows)
    schema = pa.schema([("x", pa.float32()), pa.field("k", pa.int8(), False)])
    assert pa.table(px.Table(form(rows), schema)) == pa.Table.from_pylist(rows, schema)


def test_the_rows_of_a_frame_are_no_batches():
    frame = pa.table({"a": [1, 2]}).to_pandas()
    px.write_table((row for _, row in frame.iterrows()), sink := io.BytesIO())
    assert pq.read_table(sink).to_pydict() == {"a": [1, 2]}


def test_a_table_takes_its_types_from_all_rows():
    assert px.Table(column([None] * 10_000 + ["a"]))["x"].type == "string"
    assert px.Table([]).num_columns == px.Table([], {"a": "int8"}).num_rows == 0
    with pytest.raises(px.SchemaError, match=r"^row 1: .*give a schema"):
        px.Table(column([1, "a"]))


def test_the_options_are_checked():
    for option in {"on_bad_row": "skip"}, {"schema_overrides": ["a"]}, {"infer_schema_length": 0}:
        with pytest.raises((TypeError, ValueError)):
            px.WriterProperties(**option)
    properties = px.WriterProperties(schema_overrides={"a": "int8"}, on_bad_row=print)
    assert {pickle.loads(pickle.dumps(properties))} == {properties}


@pytest.mark.parametrize("length", [1, None])
@pytest.mark.parametrize("value", [[7, 3], {7, 3}, range(2)])
def test_an_inferred_struct_gives_no_names_to_the_items_of_a_list(value, length):
    with pytest.raises(px.SchemaError, match=r"row 1: .* expected a dict"):
        px.write_table(column([{"a": 1, "b": 2}, value]), io.BytesIO(), infer_schema_length=length)


def test_a_held_set_fills_no_struct():
    overrides = {"x": "struct<a: int64, b: int64>"}
    with pytest.raises(px.SchemaError, match=r"row 0: .* of type set"):
        px.write_table(column([{7, 3}]), io.BytesIO(), schema_overrides=overrides)


@pytest.mark.parametrize("value", ["a", True, NOON, Decimal("1.5"), [1], {"a": 1}])
def test_a_leading_nan_is_a_missing_value_with_a_cast(value):
    px.write_table(column([float("nan"), value, float("nan")]), file := io.BytesIO(), cast=True)
    assert pq.read_table(file).to_pylist() == column([None, value, None])


@pytest.mark.parametrize("values", [[np.nan], [np.nan, 1], [1, np.nan], [None, np.nan, 0.5]])
def test_nan_among_numbers_is_a_float(values):
    px.write_table(column(values), file := io.BytesIO())
    np.testing.assert_array_equal(pq.read_table(file)["x"], np.array(values, float), strict=True)


def test_overrides_are_the_schema_of_no_rows():
    px.write_table([], file := io.BytesIO(), schema_overrides={"x": "int8"})
    assert pq.read_table(file) == pa.table({"x": pa.array([], pa.int8())})

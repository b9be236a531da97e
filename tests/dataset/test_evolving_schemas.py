"""Files whose schemas differ, read as one table."""

import datetime as dt
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.dataset.folders import put, read, read_ids


def put_all(root, *tables):
    return [str(put(root / f"{n}.parquet", table)) for n, table in enumerate(tables)]


def test_missing_and_later_columns(tmp_path):
    files = put_all(
        tmp_path,
        {"id": [0, 1], "old": ["a", "b"], "s": [{"x": 1}, None]},
        {"s": [{"y": [1.5], "x": 2}], "id": [2]},
        {"id": [3], "new": [[1, 2]], "old": [None]},
    )
    with duckdb.connect(config={"threads": 1}) as connection:
        query = "select * from read_parquet(?, union_by_name = true)"
        expected = connection.sql(query, params=[files]).to_arrow_table()
    table = read(tmp_path)
    assert table.column_names == ["id", "old", "s", "new"]
    assert table.to_pylist() == expected.to_pylist()
    assert px.read_schema(tmp_path).to_pyarrow() == table.schema
    assert read(tmp_path, ["new"]) == table.select(["new"])
    assert read(tmp_path, ["s.y"])["s"].to_pylist() == [{"y": None}, None, {"y": [1.5]}, None]


def test_each_type_may_be_missing_from_a_file(tmp_path, sample):
    if sample.type == pa.decimal128(5, -2):
        pytest.skip("Parquet has no negative scale")
    files = put_all(tmp_path, {"id": [0]}, {"id": range(9), "x": sample[:9]}, {"id": [0]})
    alone = px.read_table(files[1]).to_pyarrow()["x"]
    table = read(tmp_path)
    assert table["x"].type == alone.type
    assert table["x"].to_pylist() == [None, *alone.to_pylist(), None]
    assert len(read(tmp_path, filters=[("x", "is null")])) == 2 + alone.null_count


WIDENINGS = {
    "integers": (pa.array([-1, 127], pa.int8()), pa.array([0, 2**40]), pa.int64()),
    "signs": (pa.array([1, 2**32 - 1], pa.uint32()), pa.array([-1, 1], pa.int32()), pa.int64()),
    "floats": (pa.array([0.1, 2], pa.float32()), pa.array([0.1, 1e300]), pa.float64()),
    "numbers": (pa.array([1, 2], pa.int32()), pa.array([1.5, 2.0]), pa.float64()),
    "decimals": (
        pa.array([1, 2], pa.int8()),
        pa.array([Decimal("1.50"), Decimal("2.00")], pa.decimal128(3, 2)),
        pa.decimal128(5, 2),
    ),
    "units": (
        pa.array([1, 2], pa.timestamp("ms")),
        pa.array([1000, 1500], pa.timestamp("us")),
        pa.timestamp("us"),
    ),
    "dates": (
        pa.array([dt.date(1969, 12, 31), dt.date(2024, 1, 1)]),
        pa.array([dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 1, 12)]),
        pa.timestamp("us"),
    ),
    "strings": (
        pa.array(["b", "a"]).dictionary_encode(),
        pa.array(["a", "c"], pa.large_string()),
        pa.large_string(),
    ),
    "bytes": (pa.array(["a", "é"]), pa.array([b"a", b"\xff"]), pa.binary()),
    "nulls": (pa.nulls(2), pa.array([1, 2]), pa.int64()),
}


@pytest.mark.parametrize("in_struct", [False, True])
@pytest.mark.parametrize("case", WIDENINGS)
def test_filters_on_widened_and_missing_columns(tmp_path, case, in_struct):
    *arrays, wide = WIDENINGS[case]
    wrap = (lambda array: pa.StructArray.from_arrays([array], ["v"])) if in_struct else pa.array
    tables = [{"id": [2 * n, 2 * n + 1], "x": wrap(array)} for n, array in enumerate(arrays)]
    without = {"id": [4], "x": [{"other": 1}]} if in_struct else {"id": [4]}
    put_all(tmp_path, *tables, without)
    name = "x.v" if in_struct else "x"
    values = pa.concat_arrays([array.cast(wide) for array in (*arrays, pa.nulls(1))])
    expected = pa.table({"id": range(5), "x": values})
    assert read(tmp_path).flatten()[name].combine_chunks() == values
    for value in values.drop_null().to_pylist():
        for operator in ("==", "!=", "<", ">="):
            matching = expected.filter(pq.filters_to_expression([("x", operator, value)]))
            assert read_ids(tmp_path, (name, operator, value)) == matching["id"].to_pylist()
    nulls = expected.filter(values.is_null())["id"].to_pylist()
    assert read_ids(tmp_path, (name, "is null")) == nulls
    assert read_ids(tmp_path, [(name, "is not null")], [("id", "==", 4)]) == sorted(
        {*range(5)} - {*nulls} | {4}
    )


def test_a_conflict_names_both_files(tmp_path):
    files = put_all(tmp_path, {"x": [1]}, {"y": [1]}, {"x": ["a"]})
    with pytest.raises(px.SchemaError) as caught:
        px.iter_batches(tmp_path)
    assert f"int64, from {files[0]!r}, and string, from {files[2]!r}" in str(caught.value)
    assert caught.value.column == "x"


def test_a_conflict_counts_only_in_columns_that_are_used(tmp_path):
    put_all(tmp_path, {"id": [0], "x": [{"v": 1}]}, {"id": [1], "x": [{"v": "a"}]})
    assert read_ids(tmp_path) == [0, 1]
    for arguments in ({"columns": ["x.v"]}, {"columns": ["id"], "filters": [("x.v", "==", 1)]}):
        with pytest.raises(px.SchemaError, match="no type holds both"):
            px.read_table(tmp_path, **arguments)


def test_a_given_partition_type_settles_a_conflict(tmp_path):
    put(tmp_path / "k=1/f", {"k": [1]})
    put(tmp_path / "k=2/f", {"k": ["2"]})
    assert read(tmp_path, partitioning={"k": "string"}).to_pydict() == {"k": ["1", "2"]}


def test_pruned_files_add_a_column_only_if_it_is_named(tmp_path):
    put(tmp_path / "k=1/f", {"id": [1]})
    put(tmp_path / "k=2/f", {"id": [2], "later": ["a"]})
    old = [("k", "==", 1)]
    assert read(tmp_path, filters=old).column_names == ["id", "k"]
    assert read(tmp_path, ["later"], filters=old) == pa.table({"later": pa.nulls(1, "string")})
    assert read_ids(tmp_path, *old, ("later", "is null")) == [1]
    whole = read(tmp_path, filters=old, schema=px.read_schema(tmp_path))
    assert whole == read(tmp_path).slice(0, 1)
    with pytest.raises(KeyError, match="did you mean 'later'"):
        px.read_table(tmp_path, ["latter"], filters=old)


def test_read_dictionary_of_a_column_that_a_file_lacks(tmp_path):
    put_all(tmp_path, {"id": [0]}, {"id": [1, 2], "s": ["a", "b"], "l": [["c"], []]})
    table = read(
        tmp_path, read_dictionary=["s", "l"], filters=[[("s", "==", "a")], [("id", "<", 1)]]
    )
    assert table["s"].type == table["l"].type.value_type == pa.dictionary(pa.int32(), pa.string())
    assert table.to_pydict() == {"id": [0, 1], "s": [None, "a"], "l": [None, ["c"]]}
    with pytest.raises(KeyError, match="no column 'z'"):
        px.read_table(tmp_path, read_dictionary=["z"])


def test_more_schemas_than_are_remembered(tmp_path):
    tables = [pa.table({"id": [n], f"c{n % 70}": [n]}) for n in range(150)]
    put_all(tmp_path, *tables)
    expected = pa.concat_tables(tables, promote_options="default")
    assert read(tmp_path) == expected
    assert read_ids(tmp_path, ("c3", ">", 3)) == [73, 143]


def test_a_schema_by_name(tmp_path):
    put_all(tmp_path, {"id": [1], "x": [2**40], "s": [{"a": 1}]}, {"x": [0.5], "id": [2]})
    schema = pa.schema({"s": pa.struct({"b": pa.int8(), "a": pa.int8()}), "x": pa.float64()})
    rows = [{"s": {"b": None, "a": 1}, "x": 2.0**40}, {"s": None, "x": 0.5}]
    assert read(tmp_path, schema=schema) == pa.Table.from_pylist(rows, schema)
    assert read(tmp_path, schema=schema, filters=[("x", "<", 1)]).to_pylist() == rows[1:]


def numbered_field(name, kind, number):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})


def test_a_schema_by_field_id(tmp_path):
    def schema(first, second, member):
        inner = pa.struct([numbered_field(member, pa.int64(), 4)])
        flat = [numbered_field(name, pa.int64(), n) for n, name in enumerate((first, second), 1)]
        return pa.schema([*flat, numbered_field("s", inner, 3)])

    old, new = schema("a", "b", "x"), schema("b", "a", "y")
    put(tmp_path / "k=1/f", pa.table([[1], [2], [{"x": 3}]], schema=old))
    put(tmp_path / "k=2/f", pa.table([[4], [5], [{"y": 6}]], schema=new))
    wanted = new.append(pa.field("k", pa.int8()))
    rows = [{"b": 1, "a": 2, "s": {"y": 3}, "k": 1}, {"b": 4, "a": 5, "s": {"y": 6}, "k": 2}]
    for match_by in (None, "field_id"):
        arguments = {"schema": wanted, "match_by": match_by}
        assert read(tmp_path, **arguments).to_pylist() == rows
        filters = [("b", "==", 1), ("s.y", "==", 3)]
        assert read(tmp_path, filters=filters, **arguments).to_pylist() == rows[:1]
        splits = px.plan_splits(tmp_path, 1, **arguments)
        assert [split.read().to_pylist() for split in splits] == [rows[:1], rows[1:]]
    assert read(tmp_path, ["b"], schema=wanted, match_by="name")["b"].to_pylist() == [2, 4]
    assert read(tmp_path, ["b"])["b"].to_pylist() == [2, 4]
    assert [split.read()["b"].to_pylist() for split in px.plan_splits(tmp_path, 1)] == [[2], [4]]


@pytest.mark.parametrize("odd", [{"x": [300]}, {"x": ["a"]}, {"x": [1, None]}, {"y": [1]}])
def test_the_file_that_does_not_fit_a_schema_is_named(tmp_path, odd):
    files = put_all(tmp_path, {"x": [1]}, odd, {"x": [2]})
    with pytest.raises(px.SchemaError) as caught:
        px.read_table(tmp_path, schema={"x": "int8 not null"})
    assert (caught.value.file, caught.value.column) == (files[1], "x")

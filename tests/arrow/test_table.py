import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import parquetx
from parquetx._core.runtime.memory import live_allocations
from parquetx.arrow.ingest import open_batches
from parquetx.arrow.table import Table
from parquetx.errors import SchemaError
from parquetx.types.schema import Schema


@pytest.fixture(params=[0, 1000], ids=["by column", "by batch"])
def each_handover(request, monkeypatch):
    monkeypatch.setattr("parquetx.arrow.table._ROWS_TO_IMPORT_BY_COLUMN", request.param)


@pytest.mark.usefixtures("each_handover")
def test_differently_chunked_columns_cross_to_pyarrow(sample):
    columns = {"a": pa.chunked_array([sample[:7], sample[7:]]), "b": sample}
    table, expected = Table(columns).slice(3, 70), pa.table(columns).slice(3, 70)
    result = table.to_pyarrow()
    result.validate(full=True)
    assert result == expected
    assert table["a"].to_pyarrow() == expected["a"]
    assert table["a"].null_count == expected["a"].null_count
    assert table.to_pylist() == expected.to_pylist()
    assert table.to_pydict() == expected.to_pydict()
    assert len(repr(table).splitlines()) == 15


@pytest.mark.usefixtures("each_handover")
def test_to_polars(sample):
    table = pa.table({"a": pa.chunked_array([sample[3:9], sample[9:]])})
    if any(text in str(sample.type) for text in ("256", "list_view", "-2)", "-03:30")):
        pytest.skip("polars lacks this type")
    assert Table(table).to_polars().equals(pl.from_arrow(table))


@pytest.mark.parametrize("rows", [100, 20_000])
def test_to_polars_keeps_chunks_and_memory(rows):
    parts = [np.arange(rows), np.arange(50)]
    frame = Table({"a": pa.chunked_array(parts), "": np.arange(rows + 50)}).to_polars()
    assert frame.columns == ["a", ""]
    assert np.shares_memory(frame["a"].get_chunks()[1].to_numpy(), parts[1])


def test_sources():
    data = {"a": [1, None], "b": ["x", "y"]}
    for source in (
        pa.record_batch(data),
        pa.table(data).to_struct_array(),
        pl.DataFrame(data),
        pd.DataFrame(data),
        Table(data),
        duckdb.sql("from (values (1, 'x'), (null, 'y')) t(a, b)"),
        {"a": pl.Series("other", data["a"]), "b": pd.Series(data["b"])},
        {"a": Table(data)["a"], "b": tuple(data["b"])},
    ):
        assert Table(source).to_pydict() == data


def test_null_column_from_polars():
    table = Table(pl.DataFrame({"a": [None] * 3})).slice(1)
    assert (table["a"].null_count, table["a"].to_pylist()) == (2, [None, None])
    assert table.to_pyarrow()["a"].to_pylist() == [None, None]


@pytest.mark.parametrize(
    "data", ["text", pa.array([1]), pa.array([{"a": 1}, None]), np.arange(2), None], ids=type
)
def test_other_data_is_told_what_is_accepted(data):
    with pytest.raises(TypeError, match="must be record batches"):
        Table(data)


def test_bad_mappings():
    with pytest.raises(SchemaError, match="'a' has 2 values and 'b' has 1"):
        Table({"a": [1, 2], "b": np.arange(1)})
    with pytest.raises(TypeError, match="'a' must be a NumPy array"):
        Table({"a": "text"})
    with pytest.raises(TypeError, match="name must be a str"):
        Table({0: [1]})


def test_batches_are_pulled_on_demand():
    batch = pa.record_batch({"a": [1, 2]})
    source = iter([batch] * 3)
    root, batches = open_batches(pa.RecordBatchReader.from_batches(batch.schema, source))
    assert (Schema(root).names, next(batches).length, len(list(source))) == (["a"], 2, 2)


def test_schema_guides_only_python_values():
    guide = Schema({"list": "int8", "array": "int8", "absent": "bool"})._root
    root, batches = open_batches({"array": np.arange(2), "list": [1, 2], "free": [1, 2]}, guide)
    assert Schema(root) == Schema({"array": "int64", "list": "int8", "free": "int64"})
    assert [batch.length for batch in batches] == [2]


def test_a_table_has_exactly_its_schema():
    schema = pa.schema([pa.field("a", "int8", False), ("b", "int64")], {"k": "v"})
    shared = np.arange(2)
    table = Table({"b": shared, "a": np.arange(2)}, schema)
    assert table.to_pyarrow().equals(pa.table([[0, 1], [0, 1]], schema=schema), check_metadata=True)
    assert np.shares_memory(table["b"].to_numpy(), shared)
    for data, reason in [
        ({"a": np.array([300]), "b": [1]}, "row 0: 300 is out of range"),
        ({"a": pa.array([None], "int8"), "b": [1]}, "required value"),
        ({"A": [1], "b": [1]}, "did you mean 'A'"),
        ({"a": [1], "b": [1], "c": [1]}, "lacks a column.*'c'"),
    ]:
        with pytest.raises(SchemaError, match=reason):
            Table(data, schema)


def test_select_and_slice():
    table = Table(pa.table({"a": [1, 2, 3], "b": list("xyz")}, metadata={"k": "v"}))
    chosen = table.select(["b", 0]).slice(1, 99)
    assert chosen.to_pylist() == [{"b": "y", "a": 2}, {"b": "z", "a": 3}]
    assert (chosen.column_names, chosen.num_columns, len(chosen)) == (["b", "a"], 2, 2)
    assert chosen.schema.metadata == {b"k": b"v"}
    assert table.slice(2**70).to_pyarrow().shape == table.slice(3).to_polars().shape == (0, 2)
    assert table.to_pandas(split_blocks=True)["a"].tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="negative"):
        table.slice(-1)
    with pytest.raises(SchemaError, match="several columns"):
        table.select(["a", "a"]).to_pylist()


def test_rows_without_columns():
    table = Table({"a": [1, 2]}).select([])
    assert table.to_pylist() == [{}, {}]
    assert table.to_pyarrow().shape == table.to_polars().shape == (2, 0)
    assert repr(table) == "parquetx.Table: 2 rows, 0 columns"


def test_dropping_a_pyarrow_column_frees_it():
    before = live_allocations()
    table = Table({name: range(20_000) for name in "ab"}).to_pyarrow()
    both = live_allocations() - before
    table = table.select(["a"])
    assert live_allocations() - before == both // 2


def test_repr():
    table = Table({"id": [1, None], "t\x1b": [["a\n"], []]})
    assert repr(table).splitlines() == [
        "parquetx.Table: 2 rows, 2 columns",
        "id     t\\x1b",
        "int64  list<item: string>",
        "-----  ------------------",
        "1      ['a\\n']",
        "null   []",
    ]
    assert len(repr(Table({f"c{n}": ["x" * 999] * 20 for n in range(500)}))) < 1500
    assert "months=1" in repr(Table({"a": pa.array([(1, 2, 3)], pa.month_day_nano_interval())}))
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    assert repr(Table({"a": union})["a"])[-1] == "?"


WITHOUT_PYARROW = """
import sys
sys.modules.update(pyarrow=None, pandas=None, nanoarrow=None)
from parquetx.arrow.table import Table

table = Table({"a": [1, None], "b": [["x"], []]})
assert table.to_pylist() == [{"a": 1, "b": ["x"]}, {"a": None, "b": []}] and repr(table)
assert not {"numpy", "decimal", "datetime", "zoneinfo", "difflib"} & set(sys.modules)
assert table.to_polars().to_dicts() == table.to_pylist()

import numpy as np
times = np.array([1, 1001], "M8[ns]")
column = Table({"t": times})["t"]
assert column.to_pylist() == list(times) and (column.to_numpy() == times).all()
"""


def test_needs_neither_pyarrow_nor_pandas():
    root = Path(parquetx.__file__).parents[1]
    result = subprocess.run([sys.executable, "-c", WITHOUT_PYARROW], cwd=root, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


def test_a_requested_schema_may_differ_in_types_but_not_in_its_number_of_fields():
    table = Table({"a": [1], "b": [2]})
    narrower = pa.schema({"a": pa.int8(), "b": pa.int8()})
    assert pa.table(table, schema=narrower) == pa.table({"a": [1], "b": [2]}, schema=narrower)
    with pytest.raises(parquetx.SchemaError, match="has 1 fields, not 2"):
        table.__arrow_c_stream__(narrower.remove(0).__arrow_c_schema__())


@pytest.mark.parametrize("rows", [1, 20_000])
def test_a_schema_that_pyarrow_refuses(rows):
    field = pa.field("a", pa.int64(), metadata={"ARROW:extension:name": "arrow.uuid"})
    table = Table(pa.table([np.arange(rows)], pa.schema([field])))
    for holder in (table, table["a"], table.schema):
        with pytest.raises(parquetx.UnsupportedError, match="pyarrow refuses this schema"):
            holder.to_pyarrow()

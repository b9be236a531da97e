"""DuckDB gives a null fixed-size list one entry for each element, where the format has one."""

import duckdb
import pytest

import parquetx as px


@pytest.mark.parametrize(
    ("type", "rows"),
    [
        ("int[2]", [[1, 2], None, [3, None]]),
        ("int[2][2]", [[[1, 2], None], None, [[3, None], [5, 6]]]),
        ("int[2][]", [[[1, 2], None, [3, 4]], None, []]),
        ("int[][2]", [[[1], []], None]),
        ("struct(a varchar[2])", [{"a": ["x", "y"]}, None, {"a": None}]),
    ],
)
def test_null_arrays(type, rows, tmp_path):
    path = str(tmp_path / "arrays.parquet")
    with duckdb.connect() as connection:
        connection.execute(f"create table t (x {type})")
        connection.executemany("insert into t values (?)", [[row] for row in rows])
        connection.table("t").write_parquet(path)
    table = px.read_table(path).to_pyarrow()
    table.validate(full=True)
    assert table["x"].to_pylist() == rows

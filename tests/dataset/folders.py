"""Looking at a dataset's folder, and reading it back with other libraries."""

import os

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds


def by_pyarrow(root, keys=None):
    """`keys` is the schema of the partition columns. The rows are sorted by "id"."""
    partitioning = ds.partitioning(pa.schema(keys), flavor="hive") if keys else "hive"
    return ds.dataset(root, partitioning=partitioning).to_table().sort_by("id")


def by_polars(root):
    return pl.scan_parquet(f"{root}/**/*.parquet", hive_partitioning=True).sort("id").collect()


def by_duckdb(root):
    query = "select * from read_parquet(?, hive_partitioning = true) order by id"
    with duckdb.connect(config={"threads": 1}) as connection:
        return connection.sql(query, params=[f"{root}/**/*.parquet"]).to_arrow_table()


def ids(root):
    return by_pyarrow(root)["id"].to_pylist()


def snapshot(root):
    """Every entry, hidden ones too, with the bytes of the files."""
    return {
        str(path.relative_to(root)): path.read_bytes() if path.is_file() else None
        for path in root.rglob("*")
    }


def open_descriptors():
    return len(os.listdir("/dev/fd"))


def numbered(rows, partitions, start=0):
    numbers = range(start, start + rows)
    return pa.table({"id": numbers, "k": [number % partitions for number in numbers]})

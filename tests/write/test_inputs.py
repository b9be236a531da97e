"""Data from each library, and in memory that ends with its last value."""

import ctypes
import datetime as dt
import io
import mmap
import random
import subprocess
import sys
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.support.random_data import LEAF_TYPES, random_value
from tests.write.helpers import assert_same_values, by_pyarrow, written

PLAIN_TYPES = [t for t in LEAF_TYPES if t != pa.null() and not pa.types.is_dictionary(t)]


def test_polars():
    frame = pl.DataFrame(
        {
            "text": ["a", None, "long enough to lie outside its view"],
            "enum": pl.Series(["b", None, "a"], dtype=pl.Enum(["c", "b", "a"])),
            "category": pl.Series(["b", None, "a"], dtype=pl.Categorical),
            "lists": [[{"a": 1, "b": "x"}], None, []],
            "array": pl.Series([[1, 2], None, [3, None]], dtype=pl.Array(pl.Int8, 2)),
            "money": [Decimal("1.50"), None, Decimal("-0.01")],
            "moment": pl.Series([0, 1, None], dtype=pl.Datetime("ns", "Europe/Berlin")),
            "time": [dt.time(1), None, dt.time.max],
            "span": [dt.timedelta(1), None, dt.timedelta(-1)],
            "nothing": [None] * 3,
        }
    )
    frame = pl.concat([frame, frame[1:]], rechunk=False)
    actual = pl.read_parquet(written(frame))
    assert actual.schema == frame.schema
    assert actual.equals(frame)


@pytest.mark.parametrize(
    "column",
    [
        pa.array([1, None], pa.timestamp("s")),
        pa.array([1, None], pa.time32("s")),
        pa.array([1, None], pa.duration("s")),
        pa.array([86_400_000, None], pa.date64()),
        pa.array([7, None]).dictionary_encode(),
    ],
    ids=lambda column: str(column.type),
)
def test_polars_reads_converted_types_as_from_pyarrows_file(column):
    table, theirs = pa.table({"x": column}), io.BytesIO()
    pq.write_table(table, theirs)
    assert pl.read_parquet(written(table)).equals(pl.read_parquet(theirs.getvalue()))


def test_pandas():
    frame = pd.DataFrame(
        {
            "category": pd.Categorical(["b", None, "a"], ["c", "b", "a"], ordered=True),
            "integer": pd.array([1, None, 3], "Int16"),
            "text": ["a", None, "c"],
            "moment": pd.date_range("2024-01-01", periods=3, tz="Asia/Tokyo"),
        },
        index=pd.Index([5, 3, 9], name="key"),
    )
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(written(frame))), frame)


def test_duckdb():
    query = """select i, i::text t, [i, null] l, map([i], ['a']) m, {'d': i / 2} s,
        (i / 4)::decimal(9, 2) d, 'b'::enum('a', 'b') e from range(3000) r(i)"""
    with duckdb.connect() as connection:
        actual = by_pyarrow(written(connection.sql(query)))
        assert_same_values(actual, connection.sql(query).to_arrow_table())


def test_a_stream_is_consumed_as_a_stream():
    sink, positions = io.BytesIO(), []

    def batches():
        for seed in range(4):
            positions.append(sink.tell())
            yield pa.record_batch(
                {"x": np.random.default_rng(seed).random(100_000)}
            )  # not gathered

    stream = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64()}), batches())
    px.write_table(stream, sink, max_row_group_length=100_000)
    assert min(np.diff(positions)) > 600_000


def test_a_duckdb_query_is_written_while_it_runs():
    query = "select if(i < 3000000, hash(i), error('the end')) x from range(3000001) r(i)"
    sink = io.BytesIO()
    with duckdb.connect(config={"threads": 1}) as connection, pytest.raises(Exception, match="end"):
        px.write_table(connection.sql(query), sink, max_row_group_length=100_000)
    assert sink.tell() > 500_000


def test_numpy_and_lists():
    columns = {
        "strided": np.arange(6, dtype=">i2")[::2],
        "masked": np.ma.array([1.5, 2, 3], mask=[False, True, False]),
        "matrix": np.arange(6, dtype=np.float32).reshape(3, 2),
        "days": np.array(["1969-12-31", "NaT", "2000-01-01"], "datetime64[D]"),
        "words": np.array(["a", "bc", ""]),
    }
    lists = {"nested": [[{"a": 1}], None, []]}
    expected = {name: array.tolist() for name, array in columns.items()}
    assert by_pyarrow(written(columns | lists)).to_pydict() == expected | lists


def test_buffers_may_be_reused_after_a_write():
    sink, values = io.BytesIO(), np.zeros(100, np.int64)
    with px.ParquetWriter(sink, use_dictionary=False) as writer:
        for number in range(3):
            values[:] = number
            writer.write({"x": values})
    assert by_pyarrow(sink.getvalue())["x"].to_pylist() == [0] * 100 + [1] * 100 + [2] * 100


def test_numpy_in_and_out_without_pyarrow(tmp_path):
    script = """if True:
        import sys
        sys.modules["pyarrow"] = sys.modules["pandas"] = None
        import numpy as np, parquetx as px
        px.write_table({"x": np.arange(5000) / 2}, sys.argv[1])
        assert (px.read_table(sys.argv[1])["x"].to_numpy() == np.arange(5000) / 2).all()
    """
    subprocess.run([sys.executable, "-c", script, tmp_path / "file"], check=True)
    assert pq.read_table(tmp_path / "file")["x"][-1].as_py() == 2499.5


def at_the_edge(data):
    """A copy whose next byte is in a page that cannot be read."""
    size = -(-len(data) // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = mmap.mmap(-1, size + mmap.PAGESIZE)
    memory[size - len(data) : size] = data
    whole = pa.py_buffer(memory)
    edge = ctypes.c_void_p(whole.address + size)
    assert ctypes.CDLL(None).mprotect(edge, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    return whole.slice(size - len(data), len(data))


def without_slack(array, children=None):
    own = array.buffers()[: array.type.num_buffers] if children else array.buffers()
    buffers = [None if buffer is None else at_the_edge(buffer.to_pybytes()) for buffer in own]
    return pa.Array.from_buffers(array.type, len(array), buffers, children=children)


@pytest.mark.parametrize("type", PLAIN_TYPES, ids=str)
def test_nothing_is_read_beyond_the_callers_buffers(type, kernels):
    rng = random.Random(0)
    for rows, share in [(1, 0), (7, 0.3), (64, 0.3), (129, 0)]:
        values = [None if rng.random() < share else random_value(rng, type) for _ in range(rows)]
        flat = without_slack(pa.array(values, type))
        indices = without_slack(pa.array(range(rows), pa.uint8()))
        lists = pa.ListArray.from_arrays(range(rows + 1), flat, mask=flat.is_null())
        table = pa.table(
            {
                "flat": flat,
                "indexed": pa.DictionaryArray.from_arrays(indices, flat),
                "lists": without_slack(lists, [flat]),
            }
        )
        for use_dictionary in (True, False):
            actual = by_pyarrow(written(table, use_dictionary=use_dictionary, store_schema=False))
            assert actual["flat"] == actual["indexed"]
            assert actual["flat"].cast(type).to_pylist() == flat.to_pylist()

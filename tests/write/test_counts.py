"""`rows_written`, `bytes_written`, `progress=`, and the warning of a writer that is left open."""

import io
import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import parquetx as px
import parquetx.parquet as drop_in
from tests.support.process import run_after

WRITERS = pytest.mark.parametrize("kind", [px.ParquetWriter, px.PartitionedWriter])
TABLE = pa.table({"n": range(10), "k": [0, 1] * 5})


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@WRITERS
@pytest.mark.parametrize("schema", [TABLE.schema, None])
def test_another_thread_reads_the_counts_during_a_call(kind, schema):
    seen = []

    def rows():
        for n in range(3):
            yield {"n": n, "k": 0}
            seen.append(other.submit(lambda: writer.rows_written).result())

    with ThreadPoolExecutor(1) as other, kind("t", schema) as writer:
        assert (writer.rows_written, writer.bytes_written) == (0, 0)
        writer.write_rows(rows())
        writer.write(TABLE)
        with pytest.raises(px.SchemaError):
            writer.write_row({"n": "x"})
        assert (seen, writer.rows_written) == ([1, 2, 3], 13)
        writer.flush()
        flushed = writer.bytes_written
    path = writer.files[0].path if kind is px.PartitionedWriter else "t"
    assert 0 < flushed < writer.bytes_written == os.path.getsize(path)
    assert writer.rows_written == 13


def test_the_bytes_of_a_file_object_are_counted():
    with px.ParquetWriter(file := io.BytesIO()) as writer:
        writer.write(TABLE)
    assert writer.bytes_written == len(file.getvalue())


@WRITERS
def test_a_writer_that_is_dropped_with_rows_warns(kind):
    with pytest.warns(UserWarning, match="of 't' was never closed, and has not published 10 rows"):
        kind("t").write(TABLE)
    assert os.listdir() == []


def test_no_other_writer_warns():
    with warnings.catch_warnings(record=True, action="always") as caught:
        px.ParquetWriter("empty", TABLE.schema)
        drop_in.ParquetWriter("closes itself", TABLE.schema).write(TABLE)
        for end in ("abort", "close", "commit"):
            writer = px.PartitionedWriter(end)
            writer.write(TABLE)
            getattr(writer, end)()
        writer = px.PartitionedWriter("failed", max_file_size=10)
        writer.write(TABLE)
        with pytest.raises(px.LimitError):
            writer.flush()
        del writer
    assert caught == []


def test_writers_that_are_open_at_exit_warn_once_and_not_in_a_child():
    script = """
        logger = px.PartitionedWriter("d", mode="append", commit_every="1h")
        for writer in (logger, px.ParquetWriter("t")):
            writer.write_row({"n": 1})
        warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside threads
        if os.fork():
            os.wait()
    """
    result = run_after("import os, warnings, parquetx as px", script)
    assert result.stderr.count("never closed, and has not published 1 row") == 2, result.stderr
    assert os.listdir() == []


def progress_of(data, **options):
    calls = []
    px.write_dataset(data, "d", progress=lambda *call: calls.append(call), **options)
    return calls


@pytest.mark.parametrize("keys", [None, "k"])
@pytest.mark.parametrize(
    ("make", "total"),
    [
        (lambda: TABLE, 10),
        (lambda: px.Table(TABLE), 10),
        (TABLE.to_pydict, 10),
        (TABLE.to_pylist, 10),
        (lambda: TABLE.to_batches(3), 10),
        (lambda: px.write_table(TABLE, "t") or px.ParquetFile("t"), 10),
        (TABLE.to_reader, None),
        (lambda: iter(TABLE.to_pylist()), None),
    ],
)
def test_progress_counts_rows(make, total, keys):
    calls = progress_of(make(), partition_by=keys)
    assert (calls[0], calls[-1], calls) == ((0, total), (10, total), sorted(calls))


def test_progress_is_told_within_one_large_table():
    done = [count for count, _ in progress_of({"n": np.zeros(2_500_000, np.int8)})]
    assert done == [0, 1 << 20, 2 << 20, 2_500_000]
    assert px.read_table("d").num_rows == 2_500_000


def test_a_bar_is_drawn_and_a_failing_function_stops_the_run(capsys):
    px.write_dataset(TABLE, "shown", progress=True)
    assert "100%" in capsys.readouterr().err
    with pytest.raises(ZeroDivisionError):
        px.write_dataset(TABLE, "d", progress=lambda done, total: 1 / (total - done))
    assert os.listdir() == ["shown"]

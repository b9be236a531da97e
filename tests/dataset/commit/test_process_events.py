"""A long-running writer meets Ctrl-C, a fork, the interpreter's exit and a refused name."""

import subprocess
import sys

import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.dataset.layout import DatasetLayout
from parquetx.storage.file_lock import FileLock

FORKING = """
import os, sys, parquetx as px
with px.PartitionedWriter(sys.argv[1], {"id": "int64"}, mode="append") as writer:
    writer.write_row({"id": 0})
    writer.commit()
    writer.write_row({"id": 1})
    writer.flush()
    if not os.fork():
        try:
            writer.close()
        except px.StateError:
            writer.abort()
            os._exit(0)
        os._exit(1)
    assert os.wait()[1] == 0
"""

EXITING = """
import sys, threading, parquetx as px
from parquetx.dataset.commit.series import Series
begun, publish = threading.Event(), Series.publish
def publish_late(*arguments):
    begun.set()
    threading.main_thread().join()
    return publish(*arguments)
Series.publish = publish_late
writer = px.PartitionedWriter(sys.argv[1], {"id": "int64"}, mode="append", commit_every="1ms")
writer.write({"id": [0, 1]})
begun.wait()
"""


@pytest.mark.parametrize("script", [FORKING, EXITING], ids=["fork", "exit"])
def test_each_row_is_published_once(tmp_path, script):
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, timeout=60)
    assert pq.read_table(tmp_path)["id"].to_pylist() == [0, 1]


@pytest.mark.parametrize(("step", "count"), [("release", 2), ("check", 1)])
def test_the_counts_are_right_after_ctrl_c_in_a_commit(tmp_path, monkeypatch, step, count):
    original = getattr(FileLock, step)

    def interrupted(*arguments):
        original(*arguments)
        raise KeyboardInterrupt

    writer = px.PartitionedWriter(tmp_path, {"id": "int64"}, mode="append", commit_every=1)
    writer.write_row({"id": 0})
    monkeypatch.setattr(FileLock, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        writer.write_row({"id": 1})
    assert writer.rows_committed == len(writer.files) == pq.read_table(tmp_path).num_rows == count


def test_a_name_that_is_too_long_leaves_the_dataset_writable(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(DatasetLayout, "file_name", lambda *_: "x" * 300)
        with pytest.raises(OSError, match="too long"):
            px.write_dataset({"id": [0]}, tmp_path, mode="append")
    px.write_dataset({"id": [1]}, tmp_path, mode="append")
    assert pq.read_table(tmp_path)["id"].to_pylist() == [1]

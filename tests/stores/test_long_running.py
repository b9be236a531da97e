"""A writer that commits many times: on every store, and killed at any moment."""

import itertools
import multiprocessing
import os
import random
import signal
import sys

import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.stores.test_every_store import on, place  # noqa: F401

SCHEMA = {"id": "int64", "k": "int64"}
STEP = 4  # rows in a commit, which has two files


@on("s3fs", "pyarrow-s3", "memory")
def test_later_commits_keep_the_earlier_ones(place):  # noqa: F811
    place.write([-1, -2, -3], [0, 1, 2])
    options = {"partition_by": "k", "mode": "overwrite_partitions", "filesystem": place.filesystem}
    writer = px.PartitionedWriter(f"{place.top}/d", SCHEMA, **options)
    for rows in ([(0, 0)], [(1, 0), (2, 1)], [(3, 1)]):
        writer.write_rows(rows)
        writer.commit()
    writer.write_row((4, 2))
    writer.flush()
    writer.abort()
    assert place.stored_ids() == [-3, 0, 1, 2, 3]


def test_a_later_commit_lists_no_files_of_the_dataset(s3):
    answered = []
    with px.PartitionedWriter(s3.url("d"), SCHEMA, storage_options=s3.options) as writer:
        for n in range(4):
            writer.write_row((n, 0))
            writer.commit()
            requests = s3.take_requests()
            answered.append((len(requests), sum(each.sent for each in requests if not each.key)))
    assert answered[-1] <= answered[1]


def log_until_killed(root, start, calls, acknowledged):
    """The signal comes after this many calls of functions, so no clock decides where."""
    countdown = itertools.count(calls, -1)
    writer = px.PartitionedWriter(root, SCHEMA, partition_by="k", mode="append", commit_every=STEP)

    def rows():
        for n in itertools.count(start):
            acknowledged.value = start + writer.rows_committed
            yield n, n % 2

    sys.setprofile(lambda *_: next(countdown) or os.kill(os.getpid(), signal.SIGKILL))
    writer.write_rows(rows())


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_exactly_the_committed_rows_survive_a_kill(tmp_path):
    draw, context = random.Random(19), multiprocessing.get_context("fork")
    root, count, acknowledged = tmp_path / "d", STEP, context.RawValue("q", 0)
    options = {"schema": SCHEMA, "partition_by": "k", "mode": "append"}
    px.write_dataset([(n, n % 2) for n in range(STEP)], root, commit_every=STEP, **options)
    for _ in range(25):
        acknowledged.value = count
        # The first commit of each lists the dataset, and so takes longer as that grows.
        calls = draw.randrange(20_000 + 50 * count)
        child = context.Process(target=log_until_killed, args=(root, count, calls, acknowledged))
        child.start()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        ids = px.read_table(root)["id"].to_pylist()
        count = len(ids)
        assert count - acknowledged.value in (0, STEP)  # It may have died just after a commit.
        assert ids == [*range(0, count, 2), *range(1, count, 2)]
    assert count > 10 * STEP
    px.write_dataset([(count, 0)], root, **options)
    assert sorted(pq.read_table(root)["id"].to_pylist()) == list(range(count + 1))
    assert sorted(os.listdir(root)) == ["_SUCCESS", "k=0", "k=1"]

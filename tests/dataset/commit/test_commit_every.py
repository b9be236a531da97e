"""Commits that a writer makes by itself."""

import datetime as dt
import gc
import itertools
import os
import threading
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.dataset import committing
from parquetx.dataset.commit_every import Interval, parse_interval
from parquetx.dataset.job import Job
from parquetx.storage.local_store import LocalStore
from tests.support.clock import Clock

SCHEMA = {"n": "int64"}
TABLE = pa.table({"n": range(25)})
WAYS = {
    "row": lambda writer, table: [writer.write_row(row) for row in table.to_pylist()],
    "rows": lambda writer, table: writer.write_rows(iter(table.to_pylist())),
    "table": lambda writer, table: writer.write(table),
    "stream": lambda writer, table: writer.write(table.to_reader(7)),
    "batches": lambda writer, table: writer.write(own_batches(table)),
}


def own_batches(table):
    px.write_table(table, "source")
    return px.iter_batches("source", 7)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def logger(every, schema=SCHEMA, **options):
    return px.PartitionedWriter("d", schema, mode="append", commit_every=every, **options)


def numbers():
    return pq.read_table("d")["n"].to_pylist() if os.path.exists("d/_SUCCESS") else []


def refuse(*_):
    raise OSError("the disk is full")


def test_spellings():
    assert parse_interval(5) == Interval(rows=5)
    assert parse_interval("1.5 KiB") == parse_interval("1536b") == Interval(bytes=1536)
    for text in ("90s", "1.5min", "90000 ms", "0.025h", dt.timedelta(seconds=90)):
        assert parse_interval(text) == Interval(seconds=90)


@pytest.mark.parametrize(
    "every", [0, -1, True, 30.0, "30", "5m", "5M", "0s", "1xB", "", dt.timedelta(0)], ids=repr
)
def test_what_could_be_mistaken_is_refused(every):
    with pytest.raises((TypeError, ValueError), match="commit_every must"):
        logger(every)
    assert not os.path.exists("d")


def test_other_modes_and_jobs_are_refused():
    with pytest.raises(ValueError, match="needs mode='append'"):
        px.write_dataset(TABLE, "d", commit_every=5)
    with pytest.raises(TypeError, match="a job commits once"):
        Job("d", mode="append", commit_every=5)


@pytest.mark.parametrize("schema", [SCHEMA, None])
@pytest.mark.parametrize("way", WAYS)
def test_every_commit_has_the_number_of_rows(way, schema):
    with logger(10, schema) as writer:
        WAYS[way](writer, TABLE)
        assert numbers() == list(range(20))
    assert [file.rows for file in writer.files] == [10, 10, 5]


@pytest.mark.parametrize("schema", [SCHEMA, None])
@pytest.mark.parametrize("way", WAYS)
def test_every_commit_has_about_the_size(way, schema):
    with logger("800B", schema) as writer:
        WAYS[way](writer, pa.table({"n": range(350)}))
    assert numbers() == list(range(350))
    assert [90 <= file.rows <= 110 for file in writer.files] == [True, True, True, False]


def test_write_dataset_leaves_no_empty_file_after_its_last_commit():
    files = px.write_dataset(TABLE, "d", mode="append", commit_every=5)
    assert [file.rows for file in files] == [5] * 5


def test_a_refused_commit_is_no_bad_row():
    writer = logger(1, on_bad_row=pytest.fail)
    writer.write_row((0,))
    px.write_dataset({"n": ["x"]}, "d", mode="overwrite")
    with pytest.raises(px.SchemaError):
        writer.write_row((1,))
    assert writer.closed


@pytest.mark.parametrize("every", [10, "30s"])
@pytest.mark.parametrize("schema", [{"m": "int64", "n": "int64"}, None])
def test_a_cursor_is_committed_on_the_way(clock, every, schema):
    class Cursor:
        description = (("n",), ("m",))
        rows = ((n, -n) for n in range(25))

        def fetchmany(self, _):
            clock.advance(30)
            return list(itertools.islice(self.rows, 10))

    with logger(every, schema) as writer:
        writer.write_rows(Cursor())
    assert [file.rows for file in writer.files] == [10, 10, 5]
    assert numbers() == list(range(25))


def test_a_bad_row_does_not_count():
    rows = iter([(0,), ("x",), (1,), (2,)])
    with logger(2) as writer:
        with pytest.raises(px.SchemaError, match="row 1"):
            writer.write_rows(rows)
        writer.write_rows(rows)
        assert (numbers(), writer.rows_written) == ([0, 1], 3)


@pytest.mark.parametrize("schema", [SCHEMA, None])
def test_a_silent_writer_commits_in_time_from_its_oldest_row(clock, schema):
    with logger("30s", schema) as writer:
        for n in range(2):
            clock.advance(100)
            writer.write_row({"n": 2 * n})
            clock.advance(29)
            writer.write_row({"n": 2 * n + 1})
            assert numbers() == list(range(2 * n))
            clock.advance(1)
            assert numbers() == list(range(2 * n + 2))
        writer.write_row({"n": 4})
    assert (len(writer.files), clock.timers) == (3, {})


@pytest.mark.parametrize("schema", [SCHEMA, None])
@pytest.mark.parametrize("is_stream", [False, True])
def test_rows_are_published_while_their_source_blocks(clock, is_stream, schema):
    seen = []

    def source():
        for n in range(3):
            yield pa.record_batch({"n": [n]}) if is_stream else {"n": n}
            clock.advance(30)
            seen.append(numbers())

    with logger("30s", schema) as writer:
        if is_stream:
            writer.write(pa.RecordBatchReader.from_batches(TABLE.schema, source()))
        else:
            writer.write_rows(source())
    assert seen == [[0], [0, 1], [0, 1, 2]]


@pytest.mark.parametrize(
    "call", [lambda writer: writer.write_row((1,)), px.PartitionedWriter.abort]
)
def test_a_call_waits_for_a_commit_in_the_background(clock, monkeypatch, call):
    begun, may_end, place = threading.Event(), threading.Event(), LocalStore.place
    monkeypatch.setattr(LocalStore, "place", lambda *a: (begun.set(), may_end.wait(), place(*a)))
    with logger("30s") as writer:
        writer.write_row((0,))
        clock.advance(30, waits=False)
        begun.wait()
        may_end.set()  # That thread needs the GIL, and then has the rest of its commit to do.
        call(writer)
        assert writer.rows_committed == 1
    assert numbers() == list(range(writer.rows_written))


def test_a_failure_in_the_background_is_raised_by_the_call_that_waits(clock, monkeypatch):
    def source():
        yield (0,)
        clock.advance(30)
        monkeypatch.setattr(LocalStore, "place", refuse)
        yield (1,)
        clock.advance(30)

    writer = logger("30s")
    with pytest.raises(px.StateError, match="first 1 row: the disk is full") as caught:
        writer.write_rows(source())
    assert isinstance(caught.value.__cause__, OSError)
    assert (numbers(), len(os.listdir("d"))) == ([0], 2)


def test_a_failure_in_the_background_is_raised_by_close_or_else_warned_of(clock, monkeypatch):
    monkeypatch.setattr(LocalStore, "place", refuse)
    writers = [logger("30s"), logger("30s")]
    writers[0].write_row((0,))
    writers[1].write_row((0,))
    clock.advance(30)
    with pytest.raises(px.StateError, match="published nothing: the disk is full"):
        writers[0].close()
    with pytest.warns(UserWarning, match=r"failed to commit \(the disk is full") as caught:
        writers.clear(), gc.collect()
    assert len(caught) == 1


def test_a_timer_does_not_keep_its_writer(clock):
    with pytest.warns(UserWarning, match="never closed"):
        logger("30s").write_row((0,))
    clock.advance(30)
    assert not os.path.exists("d")


def test_without_a_thread_for_the_timer_rows_are_committed_at_once(monkeypatch):
    monkeypatch.setattr(threading.Timer, "start", Mock(side_effect=RuntimeError))
    with logger("30s") as writer:
        writer.write_row((0,))
        assert numbers() == [0]


def test_the_real_timer_runs_and_is_cancelled():
    ran = threading.Event()
    committing.start_timer(1000, pytest.fail)()
    committing.start_timer(0, ran.set)
    assert ran.wait(60)

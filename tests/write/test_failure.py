"""A writer that does not reach a successful close leaves no file, no footer and no memory."""

import contextlib
import errno
import gc
import io
import itertools
import os
import resource
import signal
import subprocess
import sys
import threading

import numpy as np
import pyarrow as pa
import pytest

import parquetx as px
from parquetx._core.runtime.memory import live_allocations
from tests.write.helpers import by_pyarrow, written
from tests.write.sized import MIB, flat

TABLE = flat(np.random.default_rng(0), 2 * MIB)
ROWS = TABLE[:300].to_pylist()


def as_table(writer):
    writer.write(TABLE)


def as_stream(writer):
    writer.write(TABLE.to_reader(9000))


def as_flushed_batches(writer):
    for batch in TABLE.to_batches(20_000):
        writer.write(batch)
        writer.flush()


def as_rows_and_batches(writer):
    writer.write_rows(ROWS)
    writer.write(TABLE)
    writer.write_row(ROWS[0])


feeds = pytest.mark.parametrize(
    "feed", [as_table, as_stream, as_flushed_batches, as_rows_and_batches]
)
layouts = pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_row_group_length": 30_000, "use_threads": False},
        {"max_row_group_size": "700KiB"},
        {"max_row_group_size": "700KiB", "block_size": "1MiB"},
    ],
    ids="-".join,
)


class Sink:
    """Calls `event` before its write number `moment`. It cannot seek."""

    def __init__(self, moment=None, event=None):
        self.moment, self.event, self.parts = moment, event, []

    def write(self, data):
        if len(self.parts) == self.moment:
            self.moment = None  # a later write would succeed
            self.event()
        self.parts.append(data)

    @property
    def has_footer(self):
        return b"parquetx version" in b"".join(self.parts)


def disk_full():
    raise OSError(errno.ENOSPC, "no room")


def interrupt():
    raise KeyboardInterrupt


def write_count(feed, options):
    sink = Sink()
    with px.ParquetWriter(sink, TABLE.schema, **options) as writer:
        feed(writer)
    assert sink.has_footer
    return len(sink.parts)


@pytest.fixture
def leaked():
    """The allocations since the test began, without help from the cycle collector."""
    gc.collect(1)
    gc.disable()
    before = live_allocations()
    yield lambda: live_allocations() - before
    gc.enable()


@pytest.fixture
def path(tmp_path):
    """An old file, which has to be all there is when the test ends."""
    path = tmp_path / "file"
    path.write_bytes(b"old")
    yield path
    assert (os.listdir(tmp_path), path.read_bytes()) == (["file"], b"old")


def assert_failed(writer, cause):
    assert writer.closed
    for call in (lambda: writer.write(TABLE), lambda: writer.write_row(ROWS[0]), writer.flush):
        with pytest.raises(px.StateError, match="has failed") as caught:
            call()
        assert caught.value.__cause__ is cause
    with pytest.raises(px.StateError, match="has failed"):
        writer.close()
    writer.abort()


@layouts
@feeds
def test_a_failure_at_every_write(feed, options, leaked):
    events = itertools.cycle([disk_full, interrupt])
    for moment, event in zip(range(write_count(feed, options)), events, strict=False):
        sink = Sink(moment, event)
        writer = px.ParquetWriter(sink, TABLE.schema, **options)
        with pytest.raises((OSError, KeyboardInterrupt)) as caught:  # noqa: PT012
            feed(writer)
            writer.close()
        assert str(caught.value) == ("[Errno 28] no room" if event is disk_full else "")
        assert leaked() == 0
        assert_failed(writer, caught.value)
        assert len(sink.parts) == moment
        assert not sink.has_footer


@contextlib.contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@layouts
def test_a_disk_that_fills_at_every_write(options, path, leaked):
    sink = Sink()
    with px.ParquetWriter(sink, **options) as writer:
        as_table(writer)
    for end in itertools.accumulate(map(len, sink.parts)):
        writer = px.ParquetWriter(path, **options)
        with pytest.raises(OSError, match="too large") as caught, file_size_limit(end - 1), writer:
            as_table(writer)
        assert caught.value.filename == str(path)
        assert (leaked(), os.listdir(path.parent)) == (0, ["file"])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@feeds
def test_a_full_device(feed, leaked):
    writer = px.ParquetWriter("/dev/full", TABLE.schema)
    with pytest.raises(OSError, match="No space left on device: '/dev/full'"), writer:
        feed(writer)
    assert leaked() == 0


def test_a_swallowed_failure_is_raised_on_leaving():
    writer = px.ParquetWriter(Sink(0, disk_full))
    writer.write(TABLE[:10])
    with pytest.raises(px.StateError, match="has failed"), writer, contextlib.suppress(OSError):
        writer.flush()


def test_a_failed_rename_leaves_no_temporary(tmp_path):
    writer = px.ParquetWriter(tmp_path / "file", TABLE.schema)
    (tmp_path / "file").mkdir()
    with pytest.raises(IsADirectoryError) as caught:
        writer.close()
    assert os.listdir(tmp_path) == ["file"]
    assert_failed(writer, caught.value)


@layouts
@feeds
@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_an_exception_in_with(feed, options, error, path, leaked):
    sink = Sink()
    for where in (path, sink):
        writer = px.ParquetWriter(where, TABLE.schema, **options)
        with pytest.raises(error), writer:  # noqa: PT012
            feed(writer)
            raise error
        assert leaked() == 0
    assert not sink.has_footer


@feeds
def test_garbage_collection_without_close(feed, path, leaked):
    sink = Sink()
    for where in (path, sink):
        with pytest.warns(UserWarning, match="never closed"):
            feed(px.ParquetWriter(where, TABLE.schema, max_row_group_size=MIB))
    assert (leaked(), os.listdir(path.parent), sink.has_footer) == (0, ["file"], False)


def test_abort_is_final(path, leaked):
    writer = px.ParquetWriter(path)
    as_flushed_batches(writer)
    for call in (writer.abort, writer.abort, writer.close):
        call()
        assert (leaked(), os.listdir(path.parent)) == (0, ["file"])
    with pytest.raises(px.StateError, match="closed"):
        writer.write(TABLE)


@layouts
def test_abort_from_inside_the_sink(options, leaked):
    """The sink may be called on any thread."""
    for moment in range(write_count(as_table, options) - 2):
        sink = Sink(moment)
        writer = px.ParquetWriter(sink, **options)
        sink.event = writer.abort
        with pytest.raises(px.StateError, match="closed"), writer:
            as_table(writer)
        assert (leaked(), sink.has_footer) == (0, False)


def test_abort_from_another_thread_does_not_wait(path):
    def rows():
        yield ROWS[0]
        thread = threading.Thread(target=writer.abort)
        thread.start()
        thread.join(30)
        assert not thread.is_alive()

    writer = px.ParquetWriter(path, TABLE.schema)
    with pytest.raises(px.StateError, match="closed"):
        writer.write_rows(rows())


@pytest.mark.parametrize("batches_after", [0, 1])
def test_abort_from_inside_the_stream(batches_after, path, leaked):
    def batches():
        yield from TABLE.to_batches()
        writer.abort()
        yield from TABLE.to_batches()[:batches_after]

    writer = px.ParquetWriter(path)
    with pytest.raises(px.StateError, match="closed"):
        writer.write(pa.RecordBatchReader.from_batches(TABLE.schema, batches()))
    assert leaked() == 0


def test_a_call_from_inside_a_call_is_refused():
    def rows():
        with pytest.raises(px.StateError, match="in use"):
            writer.close()
        yield from ROWS

    sink = io.BytesIO()
    with px.ParquetWriter(sink, TABLE.schema) as writer:
        writer.write_rows(rows())
    assert by_pyarrow(sink.getvalue()) == TABLE[:300]


def test_a_broken_stream_fails_the_writer(path, leaked):
    def batches():
        yield from TABLE.to_batches()
        raise RuntimeError("the source broke")

    writer = px.ParquetWriter(path)
    with pytest.raises(Exception, match="the source broke") as caught:
        writer.write(pa.RecordBatchReader.from_batches(TABLE.schema, batches()))
    assert leaked() == 0
    assert_failed(writer, caught.value)


def test_an_encoding_failure_fails_the_writer(path, leaked):
    indices = pa.array([0] * 100_000 + [1], pa.int32())
    writer = px.ParquetWriter(path, max_row_group_size=MIB)
    with pytest.raises(px.SchemaError, match="out of range") as caught:
        writer.write({"x": pa.DictionaryArray.from_arrays(indices, ["a"], safe=False)})
    assert leaked() == 0
    assert_failed(writer, caught.value)


@pytest.mark.parametrize("limit", [None, MIB])
def test_refused_data_leaves_the_writer_usable(limit, leaked):
    sink, errors = io.BytesIO(), []
    refused = [{"y": [1]}, {"x": ["a"]}, pa.table({"x": [1.5]}), pa.table({"x": [1, None]}), 5]
    refused.append(pa.table({"x": [*range(100_000), None]}))
    with px.ParquetWriter(sink, {"x": "int64 not null"}, max_row_group_size=limit) as writer:
        for number, data in enumerate(refused):
            with pytest.raises((px.SchemaError, TypeError)) as caught:
                writer.write(data)
            errors.append(caught.value)
            writer.write({"x": [number]})
    assert by_pyarrow(sink.getvalue())["x"].to_pylist() == list(range(len(errors)))
    assert leaked() == 0


def test_exported_buffers_outlive_everything_on_any_thread(leaked):
    held = [px.read_table(written(TABLE)).to_pyarrow()]
    with pytest.raises(OSError, match="no room"):
        px.write_table(held[0], Sink(1, disk_full))
    px.release_memory()
    assert leaked() > 0
    assert held[0] == TABLE
    thread = threading.Thread(target=held.clear)
    thread.start()
    thread.join()
    assert leaked() == 0


JOB = """
import os, sys, parquetx as px
writer = px.ParquetWriter(sys.argv[1], max_row_group_size="64KiB")
writer.write({"x": range(200_000)})
writer.flush()
"""


def test_a_process_that_ends_without_close(path):
    done = subprocess.run([sys.executable, "-c", JOB, path], capture_output=True, check=True)
    (line,) = done.stderr.splitlines()
    assert line.endswith(b"was never closed, and has not published 200,000 rows")


def test_a_killed_process_leaves_only_a_hidden_file_without_a_footer(path):
    done = subprocess.run([sys.executable, "-c", JOB + "os.kill(os.getpid(), 9)", path])
    assert done.returncode == -signal.SIGKILL
    (temporary,) = path.parent.glob(".file.*.tmp")
    with pytest.raises(px.CorruptFileError):
        px.read_metadata(temporary)
    temporary.unlink()


def test_ctrl_c_at_any_moment(path, leaked):
    def forever():
        while True:
            as_rows_and_batches(writer)

    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for delay in range(1, 20):
            writer = px.ParquetWriter(path, TABLE.schema, max_row_group_size=MIB)
            with pytest.raises(KeyboardInterrupt), writer:  # noqa: PT012
                signal.setitimer(signal.ITIMER_VIRTUAL, delay / 1000)
                forever()
            assert (leaked(), os.listdir(path.parent)) == (0, ["file"])
    finally:
        signal.signal(signal.SIGVTALRM, before)

"""Many threads, fork, Ctrl-C, exit with work in flight, and many cycles."""

import contextlib
import io
import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.machine import thread_count
from tests.read.test_sources import DATA, ROWS, TABLE, Seekable
from tests.support.corpus import validated
from tests.support.process import run_after

SETUP = """
import io, os, signal, sys, threading, time, warnings, numpy as np, parquetx as px
warnings.filterwarnings("ignore", ".* was never closed")  # A daemon thread may be writing at exit.
data = {name: np.arange(1_000_000) * 7 % 100_003 for name in "abcd"}
path = os.path.join(os.environ.get("FOLDER", ""), "data.parquet")
def is_right(table):
    return all((table[name].to_numpy() == data[name]).all() for name in data)
def round_trip(**options):
    px.write_table(data, file := io.BytesIO(), **options)
    return is_right(px.read_table(file))
def for_ever(call):
    started = threading.Event()
    def loop():
        while True:
            call()
            started.set()
    threading.Thread(target=loop, daemon=True).start()
    started.wait()
def interrupted(call):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        call()
    except KeyboardInterrupt:
        return True
"""


@pytest.fixture
def run(tmp_path):
    def printed(script):
        done = run_after(SETUP, script, FOLDER=str(tmp_path))
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    return printed


@pytest.mark.parametrize("form", ["path", "object"])
def test_many_threads_read_one_file_in_every_way(form, tmp_path):
    (path := tmp_path / "data.parquet").write_bytes(DATA)
    file = px.ParquetFile(path if form == "path" else Seekable(DATA, 50_000))
    ways = [
        (file.read, TABLE),
        (lambda: file.read(["s"], offset=19_000, limit=2000), TABLE.select(["s"])[19_000:21_000]),
        (lambda: file.read(filters=[("n", ">=", ROWS - 5)]), TABLE[-5:]),
        (lambda: file.take([40_000, 3]), TABLE.take([40_000, 3])),
        (lambda: list(file.iter_batches(25_000))[1], TABLE[25_000:50_000]),
    ]
    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(lambda way: validated(way[0]()) == way[1], ways * 30))


def test_closing_a_file_under_its_readers(tmp_path):
    (path := tmp_path / "data.parquet").write_bytes(DATA)
    file = px.ParquetFile(path)

    def read_until_closed(_):
        with contextlib.suppress(px.StateError):
            for _ in range(4):
                assert validated(file.read()) == TABLE
        file.close()
        with pytest.raises(px.StateError):
            file.read()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(read_until_closed, range(6)))


@pytest.mark.parametrize("options", [{}, {"max_row_group_size": "64KiB"}])
def test_a_writer_shared_by_threads_takes_each_batch_whole_or_refuses_it(options):
    sink, start = io.BytesIO(), threading.Barrier(4)

    def write_some(thread):
        start.wait()
        taken = []
        for number in range(1000 * thread, 1000 * thread + 60):
            with contextlib.suppress(px.StateError):
                writer.write({"x": np.full(20_000, number)})
                taken.append(number)
        return taken

    with px.ParquetWriter(sink, **options) as writer, ThreadPoolExecutor(4) as pool:
        taken = sorted(itertools.chain(*pool.map(write_some, range(4))))
    batches = pq.read_table(sink)["x"].to_numpy().reshape(-1, 20_000)
    assert (batches == batches[:, :1]).all()
    assert sorted(batches[:, 0]) == taken != []


def test_a_source_that_fails_at_every_read():
    class Failing(Seekable):
        def read(self, size):
            if next(self.calls) == self.failing_call:
                raise ConnectionError("gone")
            return super().read(size)

    for failing_call in itertools.count():
        source = Failing(DATA, 100_000)
        source.calls, source.failing_call = itertools.count(), failing_call
        with contextlib.suppress(ConnectionError):
            assert validated(px.read_table(source)) == TABLE
            break
    assert 5 < next(source.calls) <= failing_call  # the threads' order changes the count


@pytest.mark.parametrize(
    ("answer", "error"), [(b"", px.CorruptFileError), (None, TypeError), ("text", TypeError)]
)
def test_a_source_that_stops_giving_bytes(answer, error):
    source = Seekable(DATA)
    file = px.ParquetFile(source)
    source.read = lambda size: answer
    with pytest.raises(error):
        file.read()


def test_a_file_that_is_cut_short_while_it_is_read(tmp_path):
    path = tmp_path / "data.parquet"
    px.write_table({"x": np.arange(2_000_000)}, path, compression="none")
    batches = px.ParquetFile(path).iter_batches(100_000)
    seen = [validated(next(batches))]
    os.truncate(path, 5_000_000)
    with pytest.raises(px.CorruptFileError, match="truncated"):
        seen.extend(map(validated, batches))
    values = pa.concat_tables(seen)["x"].to_numpy()
    assert (values == np.arange(len(values))).all()


@pytest.mark.unchecked  # the sanitizer's allocator is not safe to fork from threads
def test_fork_while_other_threads_work(run):
    script = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        px.write_table(data, path, compression="zstd")
        file = px.ParquetFile(path)
        batches = file.iter_batches(500_000)
        next(batches)
        for_ever(file.read)
        for_ever(round_trip)
        for _ in range(8):
            if os.fork() == 0:
                rest = next(batches)["a"].to_numpy() == data["a"][500_000:]
                os._exit(not (is_right(file.read()) and rest.all() and round_trip()))
            print(os.wait()[1])
    """
    assert run(script) == ["0"] * 8


@pytest.mark.parametrize(
    "work",
    [
        "for_ever(round_trip)",
        "for_ever(lambda: round_trip(compression='gzip', write_page_checksum=True))",
        "px.write_table(data, file := io.BytesIO()); for_ever(lambda: px.read_table(file))",
        "px.write_table(data, path); batches = px.iter_batches(path); next(batches)",
        "import pyarrow; px.write_table(data, path); kept = pyarrow.table(px.read_table(path))",
        "import polars; kept = px.Table(data).to_polars(), px.Table(data).__arrow_c_stream__()",
    ],
)
def test_exit_with_work_in_flight_or_buffers_alive(run, work):
    assert run(f"{work}; print('done')") == ["done"]


@pytest.mark.skipif(not os.path.exists("/proc/self/task"), reason="needs Linux's list of threads")
@pytest.mark.skipif(thread_count() < 2, reason="needs a helper thread")
def test_a_daemon_thread_keeps_the_stack_that_its_helpers_use(run):
    script = """
        noise = np.random.default_rng(0).random(100_000_000 // 8)
        options = {"compression": "zstd", "compression_level": 22, "data_page_size": 100_000}
        arguments = {"a": noise, "b": noise}, os.devnull
        writing = threading.Thread(target=px.write_table, args=arguments, kwargs=options)
        writing.daemon = True
        writing.start()
        start = time.process_time()
        while time.process_time() < start + 1:
            time.sleep(0.05)
        class AtExit:
            def __del__(self):
                time.sleep(0.3)
                print(sys.is_finalizing(), os.path.exists(f"/proc/self/task/{writing.native_id}"))
        last = AtExit()
    """
    assert run(script) == ["True", "True"]


def test_a_finalizer_can_read_and_write_while_python_exits(run, tmp_path):
    """Importing a codec takes the GIL, which only the main thread still can."""
    script = """
        import gc
        class AtExit:
            def __del__(self):
                px.write_table(px.read_table(path).slice(1), path, compression="gzip")
                print(sys.is_finalizing())
        px.write_table(data, path, compression="gzip")
        gc.set_threshold(0)  # leaves the cycle to the last collection
        cycle = [AtExit()]
        cycle.append(cycle)
        del cycle
    """
    assert run(script) == ["True"]
    assert pq.read_table(tmp_path / "data.parquet").num_rows == 999_999


def test_ctrl_c_stops_a_long_write(run, tmp_path):
    script = """
        noise = np.random.default_rng(0).random(100_000_000 // 8)
        options = {"compression": "brotli", "compression_level": 11, "data_page_size": 20_000}
        write = lambda: px.write_table({"a": noise, "b": noise}, path, **options)  # for minutes
        print(interrupted(write), round_trip())
    """
    assert run(script) == ["True", "True"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("use_threads", [True, False])
def test_ctrl_c_stops_a_write_into_a_full_pipe(run, use_threads):
    script = f"""
        os.mkfifo(path)
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        print(interrupted(lambda: px.write_table(data, path, use_threads={use_threads})))
    """
    assert run(script) == ["True"]


def test_ctrl_c_stops_a_long_read(run):
    script = """
        class Slow(io.BytesIO):
            delay = 0
            def read(self, size):
                time.sleep(self.delay)
                return super().read(min(size, 1000))
        px.write_table(data, source := Slow())
        file, source.delay = px.ParquetFile(source), 0.05  # for minutes
        print(interrupted(file.read), round_trip())
    """
    assert run(script) == ["True", "True"]


@pytest.mark.unchecked
def test_memory_and_descriptors_stay_flat(run):
    script = """
        import gc
        from parquetx._core.runtime.memory import live_allocations
        small = {"id": list(range(50)), "name": [None, "a"] * 25, "tags": [[1.5], []] * 25}
        def cycles(count):
            for number in range(count):
                with px.ParquetWriter(path, compression=("snappy", "zstd")[number % 2]) as writer:
                    writer.write(small)
                with px.ParquetFile(path) as file:
                    assert file.read(filters=[("id", "<", 9)] if number % 4 else None).to_pylist()
                try:
                    px.read_table(open(path, "rb").read()[1:])
                except px.CorruptFileError:
                    pass
            gc.collect()
            return sys.getallocatedblocks(), len(os.listdir("/dev/fd")), live_allocations()
        print(*np.subtract(*reversed([cycles(1000), cycles(10_000)])))
    """
    objects, descriptors, allocations = map(int, run(script))
    assert objects < 2500  # a leak of one Python object in four cycles fails
    assert (descriptors, allocations) == (0, 0)

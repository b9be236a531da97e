"""The pool with many more threads than this machine may have cores."""

import sys

import pytest

from tests.support.process import run_after

SETUP = """
import io, os, threading, warnings, numpy as np, parquetx as px
from concurrent.futures import ThreadPoolExecutor
from parquetx import machine
from parquetx._core.runtime.pool import pool_threads, wake_count
from parquetx._core.runtime.trace import start_trace, stop_trace

os.sched_getaffinity, machine._cgroup_quota = lambda _: range(64), lambda: 64
data = {name: np.arange(300_000) * 7 % 100_003 for name in "abcdefgh"}

def stored(**options):
    px.write_table(data, file := io.BytesIO(), data_page_size=20_000, **options)
    return file.getvalue()

def is_right(file, **options):
    table = px.read_table(file, **options)
    return all((table[name].to_numpy() == data[name]).all() for name in data)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="feigns the CPU affinity")


def printed(script):
    result = run_after(SETUP, script, PARQUETX_THREADS="")
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def test_a_run_wakes_no_more_threads_than_it_may_use():
    assert (
        printed("""
        file, before = stored(), wake_count()
        print(all(is_right(file, threads=2) for _ in range(10)), wake_count() - before <= 20)
        print(len(pool_threads()) > 32)
    """)
        == ["True"] * 3
    )


def test_nested_runs_of_many_callers():
    assert printed("""
        expected = stored(threads=1)
        def work(threads):
            return stored(threads=threads) == expected and is_right(expected, threads=threads)
        with ThreadPoolExecutor(6) as callers:
            print(all(callers.map(work, [2, 3, 9, 16, 33, 64])))
    """) == ["True"]


@pytest.mark.unchecked  # the sanitizer's allocator is not safe to fork from threads
def test_fork_and_exit_while_threads_sleep_and_wake():
    assert (
        printed("""
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.filterwarnings("ignore", ".* was never closed")  # It may be writing at exit.
        file = stored()
        def for_ever():
            while True:
                is_right(stored())
        threading.Thread(target=for_ever, daemon=True).start()
        for _ in range(2):
            if os.fork() == 0:
                os._exit(bool(pool_threads()) or not is_right(stored()))
            print(os.wait()[1])
    """)
        == ["0"] * 2
    )


def test_every_job_is_traced_and_only_on_request():
    assert printed("""
        start_trace()
        stored()
        kinds = [kind for kind, *_ in stop_trace()]
        for name in ("run", "job", "output"):
            print(kinds.count(f"{name} start") == kinds.count(f"{name} end") > 0)
        stored()
        print(stop_trace())
    """) == ["True", "True", "True", "[]"]

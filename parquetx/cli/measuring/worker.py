"""The process in which one library is timed on one task.

pyarrow is imported late, so that a reader's first call finds nothing loaded for it.
"""

import gc
import os
import re
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from parquetx.cli.measuring.libraries import Library, WriteSettings

# Shorter calls are repeated until they fill a turn of this length.
TURN_SECONDS = 0.05

_CLEAR_REFS = Path("/proc/self/clear_refs")


@dataclass(frozen=True)
class ReadTask:
    """Read the Parquet `file`, whose values are those of `source` (see `map_source`)."""

    source: Path
    file: Path
    verified: bool = True  # takes pyarrow


@dataclass(frozen=True)
class WriteTask:
    """Write the values of `source` (see `map_source`) as Parquet."""

    source: Path
    options: WriteSettings
    verified: bool = True  # takes pyarrow


TimedCall = ReadTask | WriteTask


@dataclass(frozen=True)
class Failure:
    reason: str
    is_of_check: bool = False  # The result could not be compared, and may well be right.


class _CheckError(Exception):
    """The comparison itself has failed, which is no fault of the library that is timed."""


@contextmanager
def _preparing_check() -> Iterator[None]:
    try:
        yield
    except BaseException as error:  # A Rust panic is not an `Exception`.
        raise _CheckError(f"{type(error).__name__}: {error}") from error


@contextmanager
def _comparing() -> Iterator[None]:
    from parquetx.cli.measuring.verify import IncomparableError

    try:
        yield
    except IncomparableError as error:
        raise _CheckError(str(error)) from error


class Trial(ABC):
    """A call to be timed. Each public method is a request that `serve` answers."""

    def first_call(self) -> tuple[float, int]:
        """Return the seconds taken and the peak of resident bytes above the level before."""
        seconds = []
        peak = peak_bytes(lambda: seconds.append(self._time_call()))
        return seconds[0], peak

    def turn(self) -> float:
        """Return the median seconds of a warm call."""
        end = time.perf_counter() + TURN_SECONDS
        seconds = [self._time_call()]
        while time.perf_counter() < end:
            seconds.append(self._time_call())
        return statistics.median(seconds)

    @abstractmethod
    def verify(self) -> int:
        """Check the last call's result, and return the size of the file read or written."""

    @abstractmethod
    def _discard_result(self) -> None: ...

    @abstractmethod
    def _call(self) -> None: ...

    def _time_call(self) -> float:
        self._discard_result()
        start = time.perf_counter()
        self._call()
        return time.perf_counter() - start


class ReadTrial(Trial):
    def __init__(self, library: Library, task: ReadTask) -> None:
        self.library = library
        self.task = task
        self.path = str(task.file)
        self.result: Any = None
        # Otherwise whoever goes first would pay for filling the page cache.
        with task.file.open("rb") as file:
            while file.read(1 << 16):
                pass

    def verify(self) -> int:
        if self.task.verified:
            from parquetx.cli.measuring.verify import check_table

            with _preparing_check():
                tables = self.library.to_arrow(self.result), map_source(self.task.source)
            with _comparing():
                check_table(*tables)
        return self.task.file.stat().st_size

    def _discard_result(self) -> None:
        self.result = None

    def _call(self) -> None:
        self.result = self.library.read(self.path)


class WriteTrial(Trial):
    def __init__(self, library: Library, task: WriteTask, output: Path) -> None:
        self.library = library
        self.task = task
        self.output = output
        self.path = str(output)
        if _is_parquet(task.source):
            self.data = library.load(str(task.source))
            return

        import pyarrow as pa

        self.data = library.from_arrow(load_source(task.source))
        pa.default_memory_pool().release_unused()

    def verify(self) -> int:
        if self.task.verified:
            from parquetx.cli.measuring.verify import check_file, check_peer_file

            check = check_peer_file if self.library.is_peer else check_file
            with _preparing_check():
                expected = map_source(self.task.source)
            with _comparing():
                check(self.output, expected)
        return self.output.stat().st_size

    def _discard_result(self) -> None:
        self.output.unlink(missing_ok=True)

    def _call(self) -> None:
        self.library.write(self.data, self.path, self.task.options)


def serve(
    connection: Connection, library_type: type[Library], task: TimedCall, cores: int, output: Path
) -> None:
    """Set a trial up, say so, and then answer requests until killed or until one fails."""
    try:
        all_cpus = sorted(os.sched_getaffinity(0)) if can_pin() else []
        _pin(all_cpus[:cores])
        library = library_type(cores)
        trial = (
            ReadTrial(library, task)
            if isinstance(task, ReadTask)
            else WriteTrial(library, task, output)
        )
        connection.send(None)
        while True:
            request = connection.recv()
            if request == "verify":  # Timing is over, and all processes verify at once.
                _pin(all_cpus)
            connection.send(getattr(trial, request)())
    except _CheckError as error:
        connection.send(Failure(str(error), is_of_check=True))
    except BaseException as error:  # A Rust panic is not an `Exception`.
        connection.send(Failure(f"{type(error).__name__}: {error}"))


def map_source(source: Path) -> Any:
    """Map an Arrow IPC file, or read one named *.parquet, as a pyarrow table."""
    import pyarrow as pa

    if _is_parquet(source):
        import pyarrow.parquet as pq

        with pq.ParquetFile(source) as file:
            return file.read()
    return pa.ipc.open_file(pa.memory_map(str(source))).read_all()


def can_pin() -> bool:
    return hasattr(os, "sched_setaffinity")


def can_measure_memory() -> bool:
    return os.access(_CLEAR_REFS, os.W_OK)


def _pin(cpus: list[int]) -> None:
    if cpus:
        os.sched_setaffinity(0, cpus)


def _is_parquet(source: Path) -> bool:
    return source.suffix == ".parquet"


def load_source(source: Path) -> Any:
    """Read, not map, an Arrow IPC file, so that no call pays for faulting its input in."""
    import pyarrow as pa

    with pa.OSFile(str(source)) as file:
        return pa.ipc.open_file(file).read_all()


def peak_bytes(call: Callable[[], object]) -> int:
    """Return the peak of resident bytes during a call, above the level before it."""
    gc.collect()
    if not can_measure_memory():
        call()
        return 0
    _CLEAR_REFS.write_text("5")  # Resets VmHWM to the present level.
    before = _status_bytes("VmRSS")
    call()
    return max(_status_bytes("VmHWM") - before, 0)


def _status_bytes(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024

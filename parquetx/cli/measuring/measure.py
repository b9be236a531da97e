"""Times several libraries on one task: each in its own pinned process, one at a time, in turns."""

import itertools
import multiprocessing
import statistics
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from parquetx.cli.measuring.libraries import Library
from parquetx.cli.measuring.worker import TURN_SECONDS, Failure, TimedCall, WriteTask, serve

# A process that takes longer to answer one request is reported as hung.
TIMEOUT_SECONDS = 120
# Ratios rest on parquetx and the fastest peer, so the budget never cuts these two below this.
MIN_RATIO_ROUNDS = 3


@dataclass(frozen=True)
class Rounds:
    """Warm turns end after `rounds`, or once those of the fastest peer add up to the budget."""

    rounds: int = 7
    budget_seconds: float = 4.0


@dataclass
class Measurement:
    """One library's figures for one task. They count only if there is no `error`."""

    library: str
    is_peer: bool
    first_seconds: float = 0.0
    warm_seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    file_bytes: int = 0
    caveat: str | None = None
    error: str | None = None
    is_unchecked: bool = False  # The error is only that its result could not be compared.

    @property
    def is_timed(self) -> bool:
        return bool(self.warm_seconds) and not self.error

    @property
    def best_seconds(self) -> float:
        return min(self.first_seconds, *self.warm_seconds)

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.warm_seconds)


def measure(
    libraries: Sequence[type[Library]], task: TimedCall, cores: int, schedule: Rounds, scratch: Path
) -> list[Measurement]:
    """Time and verify each library. Files are written in a temporary directory in `scratch`."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        workers = [
            stack.enter_context(closing(_Worker(library, task, cores, directory)))
            for library in libraries
        ]
        for worker in workers:
            worker.receive()  # All are set up, and idle, before any is timed.

        for worker in workers:
            if answer := worker.ask("first_call"):
                worker.result.first_seconds, worker.result.peak_bytes = answer
        results = [worker.result for worker in workers]
        for round_ in itertools.count():
            due = [worker for worker in workers if is_due(worker.result, results, schedule)]
            if not due:
                break
            # Alternate the order, so that nobody always follows the same library.
            for worker in due if round_ % 2 == 0 else reversed(due):
                if seconds := worker.ask("turn"):
                    worker.result.warm_seconds.append(seconds)

        for worker in workers:
            worker.send("verify")
        for worker in workers:
            worker.result.file_bytes = worker.receive() or 0
            if worker.result.is_unchecked:
                worker.result.file_bytes = worker.file.stat().st_size
        return results


def fastest_peer(results: Sequence[Measurement]) -> Measurement | None:
    peers = [result for result in results if result.is_peer and result.is_timed]
    return min(peers, key=lambda result: result.median_seconds, default=None)


def is_due(result: Measurement, results: Sequence[Measurement], schedule: Rounds) -> bool:
    """Whether a library takes another warm turn."""
    turns = len(result.warm_seconds)
    if result.error or turns >= schedule.rounds:
        return False
    if turns == 0:
        return True
    pacer = fastest_peer(results) or result
    if result.is_peer and result is not pacer:
        # Chance may double the time of one turn, but explains less and less as turns add up.
        hopeless = (1 + 1 / turns**2) * pacer.median_seconds
        if result.best_seconds > max(hopeless, TURN_SECONDS):  # Sitting out must save time.
            return False
    return turns < MIN_RATIO_ROUNDS or turns * pacer.median_seconds < schedule.budget_seconds


class _Worker:
    """The parent's end of a `serve` process. After a failure, every answer is None."""

    def __init__(
        self, library: type[Library], task: TimedCall, cores: int, directory: Path
    ) -> None:
        caveat = library.caveat(task.options) if isinstance(task, WriteTask) else None
        self.result = Measurement(library.name, library.is_peer, caveat=caveat)
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        output = directory / f"{library.name}.parquet"
        self.file = output if isinstance(task, WriteTask) else task.file
        self.process = context.Process(target=serve, args=(far_end, library, task, cores, output))
        self.process.start()
        far_end.close()

    def ask(self, request: str) -> Any:
        self.send(request)
        return self.receive()

    def send(self, request: str) -> None:
        with suppress(OSError):  # The process is gone, which is for `receive` to report.
            self.connection.send(request)

    def receive(self) -> Any:
        if self.result.error:
            return None
        try:
            if self.connection.poll(TIMEOUT_SECONDS):
                answer = self.connection.recv()
            else:
                answer = Failure(f"no answer in {TIMEOUT_SECONDS} s")
        except (EOFError, ConnectionError):
            self.process.join()
            answer = Failure(f"crashed with exit code {self.process.exitcode}")
        if isinstance(answer, Failure):
            self.result.error, self.result.is_unchecked = answer.reason, answer.is_of_check
            self.close()
            return None
        return answer

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()

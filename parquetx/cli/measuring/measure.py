"""Times several libraries on one task: each in its own pinned process, one at a time, in turns."""

import multiprocessing
import statistics
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from parquetx.cli.measuring.libraries import Library
from parquetx.cli.measuring.worker import Failure, Task, WriteTask, serve

# A process that takes longer to answer one request is reported as hung.
TIMEOUT_SECONDS = 120
# Ratios rest on parquetx and the fastest peer, so the budget never cuts these two below this.
MIN_RATIO_ROUNDS = 3


@dataclass(frozen=True)
class Schedule:
    """How many warm turns a library gets: `rounds`, or fewer once they add up to the budget."""

    rounds: int = 7
    budget_seconds: float = 1.0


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

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.warm_seconds)


def measure(
    libraries: Sequence[type[Library]], task: Task, cores: int, schedule: Schedule, scratch: Path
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
        for round_ in range(schedule.rounds):
            due = _due(workers, round_, schedule.budget_seconds)
            # Alternate the order, so that nobody always follows the same library.
            for worker in due if round_ % 2 == 0 else reversed(due):
                if seconds := worker.ask("turn"):
                    worker.result.warm_seconds.append(seconds)

        for worker in workers:
            worker.send("verify")
        for worker in workers:
            worker.result.file_bytes = worker.receive() or 0
        return [worker.result for worker in workers]


def fastest_peer(results: Sequence[Measurement]) -> Measurement | None:
    peers = [result for result in results if result.is_peer and not result.error]
    return min(peers, key=lambda result: result.median_seconds, default=None)


class _Worker:
    """The parent's end of a `serve` process. After a failure, every answer is None."""

    def __init__(self, library: type[Library], task: Task, cores: int, directory: Path) -> None:
        caveat = library.caveat(task.options) if isinstance(task, WriteTask) else None
        self.result = Measurement(library.name, library.is_peer, caveat=caveat)
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        output = directory / f"{library.name}.parquet"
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
            self.result.error = answer.reason
            self.close()
            return None
        return answer

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


def _due(workers: Sequence[_Worker], round_: int, budget_seconds: float) -> list[_Worker]:
    """Return the workers that take a turn in this round."""
    alive = [worker for worker in workers if not worker.result.error]
    if round_ == 0:
        return alive
    rival = fastest_peer([worker.result for worker in alive])

    def is_due(result: Measurement) -> bool:
        in_ratio = result is rival or not result.is_peer
        return sum(result.warm_seconds) < budget_seconds or (in_ratio and round_ < MIN_RATIO_ROUNDS)

    return [worker for worker in alive if is_due(worker.result)]

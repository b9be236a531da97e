"""When a dataset's writer commits: when it is told to, or as `commit_every` says.

A commit that is due by rows or bytes is made by the call that brings them. One that is due by time
may find no call under way, so a timer's thread makes it. That thread and the caller share a mutex.
A call holds it throughout, except while it waits for the next row or batch of its source.
"""

import contextlib
import functools
import itertools
import math
import os
import threading
import weakref
from abc import abstractmethod
from collections.abc import Callable, Iterator

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.write.estimate import plain_bytes
from parquetx.dataset.commit.transaction import WrittenFile
from parquetx.dataset.commit_every import Interval
from parquetx.errors import StateError
from parquetx.schema.input_match import InputMatch
from parquetx.write.base import BaseWriter, Item
from parquetx.write.lifecycle import Result

_ROWS_BETWEEN_SIZES = 64  # of Python values, between two looks at their bytes
_ROWS_BETWEEN_TIMES = 1 << 20  # of a table, between two looks at the timer


def start_timer(seconds: float, action: Callable[[], None]) -> Callable[[], None]:
    """Gives a function that cancels it."""

    def begin() -> None:
        # The interpreter's exit waits for the action, but not for the timer.
        try:
            threading.Thread(target=action, name="parquetx-commit", daemon=False).start()
        except RuntimeError:  # no thread can be had
            action()

    timer = threading.Timer(seconds, begin)
    timer.name, timer.daemon = "parquetx-timer", True
    timer.start()
    return timer.cancel


class CommittingWriter(BaseWriter):
    def __init__(self, name: str, root: ArrowField | None, interval: Interval | None) -> None:
        self._interval, self._process = interval, os.getpid()
        self._is_timed = interval is not None and interval.seconds < math.inf
        self._mutex = threading.RLock()  # which, unlike a plain lock, only its holder can release
        self._cancel_timer: Callable[[], None] | None = None  # while one runs
        self._is_overdue = False
        self._committer: threading.Thread | None = None  # a timer's thread, while it commits
        self._counted_bytes = 0.0  # since the last commit
        super().__init__(name, root)

    @abstractmethod
    def _publish_more(self) -> list[WrittenFile]:
        """Publish all that is encoded, and be ready for more."""

    @property
    def rows_committed(self) -> int:
        """How many of `rows_written` are published. Any thread may ask, at any time."""
        return self._rows_committed

    def commit(self) -> list[WrittenFile]:
        """Publish the rows so far, and go on. Gives the new files, and without rows does nothing.

        The mode applies once: no commit removes what an earlier one of this writer has published.
        """
        return self._call(self._commit_rows)

    def abort(self) -> None:
        """Give up the rows since the last commit. Never raises.

        It waits only for a commit that a timer has begun, so that none follows its return.
        """
        super().abort()
        if (committer := self._committer) and committer is not threading.current_thread():
            committer.join()

    def _commit_rows(self) -> list[WrittenFile]:
        self._stop_timer()
        if not self._unpublished_rows():
            return []
        with self._failing():
            self._settle()
            self._drain(are_last=True)
            self._counted_bytes = 0
            if self._intake:  # A commit must not end inference for good: later files may differ.
                self._intake.may_extend = True
            return self._publish_more()

    def _paced(self, rows: Iterator[object]) -> Iterator[object]:
        if self._interval is None:
            return rows
        if self._is_timed:
            return self._one_by_one(rows, self._interval)
        return itertools.chain.from_iterable(self._in_stretches(rows, self._interval))

    def _one_by_one(self, rows: Iterator[object], interval: Interval) -> Iterator[object]:
        self._commit_if_due(interval)
        for row in self._awaited(rows):
            yield row
            self._commit_if_due(interval)

    def _in_stretches(
        self, rows: Iterator[object], interval: Interval
    ) -> Iterator[Iterator[object]]:
        """No commit can fall due within one, so its rows need no Python code between them."""
        self._commit_if_due(interval)
        for first in rows:
            count = self._rows_before_next_look(interval)
            yield itertools.chain((first,), itertools.islice(rows, count - 1))
            self._commit_if_due(interval)

    def _rows_before_next_look(self, interval: Interval) -> int:
        count = self._unpublished_rows()
        if interval.bytes == math.inf:
            return int(interval.rows) - count
        size = self._unpublished_bytes()
        fitting = int((interval.bytes - size) * count / max(size, 1))
        return max(1, min(fitting, _ROWS_BETWEEN_SIZES))

    def _take(self, match: InputMatch, rows: ChunkedArray, is_small: bool, are_last: bool) -> None:
        if (interval := self._interval) is None or not rows.length:
            super()._take(match, rows, is_small, are_last)
            return
        row_bytes = max(plain_bytes(match.inputs, rows), 1) / rows.length
        while rows.length:
            room = min(
                interval.rows - self._unpublished_rows(),
                (interval.bytes - self._unpublished_bytes()) / row_bytes,
                _ROWS_BETWEEN_TIMES if self._is_timed else math.inf,
            )
            count = max(1, math.ceil(min(room, rows.length)))
            part, rows = rows.slice(0, count), rows.slice(count, rows.length - count)
            super()._take(match, part, is_small, are_last and not rows.length)
            self._counted_bytes += count * row_bytes
            self._commit_if_due(interval)

    def _drain(self, are_last: bool = False) -> None:
        if self._gatherer.takes_rows:
            self._counted_bytes += self._gatherer.nbytes
        super()._drain(are_last)

    def _unpublished_bytes(self) -> float:
        """As Arrow data. Batches are counted as they come, and rows as they are passed on."""
        if sample := self._sample_of_rows():
            return sample.nbytes  # which is too much, as it has Python's objects too
        return self._counted_bytes + (self._gatherer.nbytes if self._gatherer.takes_rows else 0)

    def _commit_if_due(self, interval: Interval) -> None:
        if interval.rows < math.inf:
            if self._unpublished_rows() >= interval.rows:
                self._commit_rows()
        elif interval.bytes < math.inf:
            if self._unpublished_bytes() >= interval.bytes:
                self._settle()  # after which the size is known better
                if self._unpublished_bytes() >= interval.bytes:
                    self._commit_rows()
        elif self._is_overdue:
            self._commit_rows()
        elif self._cancel_timer is None and self._unpublished_rows():
            self._start_timer(interval.seconds)

    def _start_timer(self, seconds: float) -> None:
        # A writer that has been dropped must not live on through its timer.
        method = weakref.WeakMethod(self._commit_in_background)
        try:
            self._cancel_timer = start_timer(seconds, lambda: _call_if_alive(method))
        except RuntimeError:  # no thread can be had, as while the interpreter exits
            self._commit_rows()

    def _stop_timer(self) -> None:
        if cancel := self._cancel_timer:
            cancel()
        self._cancel_timer, self._is_overdue = None, False

    def _commit_in_background(self) -> None:
        self._is_overdue = True  # Locks are not fair, so a busy caller commits by itself.
        with self._mutex:
            self._committer = threading.current_thread()
            if self._is_overdue and not self._closed:
                self._is_failure_unseen = True  # beforehand, as a call may find a failure at once
                with contextlib.suppress(BaseException):  # the writer keeps it for the next call
                    self._commit_rows()
                    self._is_failure_unseen = False
            self._committer = None
        self._release_if_closed()

    def _call(self, action: Callable[..., Result], *arguments: object) -> Result:
        if self._process != os.getpid():  # Both processes would publish the rows that it holds.
            raise StateError(
                "the writer belongs to the process that this one was forked from",
                hint="make a writer in each process",
                file=self._name,
            )
        if self._is_timed:
            action = functools.partial(self._holding_mutex, action)
        return super()._call(action, *arguments)

    def _holding_mutex(self, action: Callable[..., Result], *arguments: object) -> Result:
        try:
            self._mutex.acquire()
            self._check_open()
            return action(*arguments)
        finally:
            with contextlib.suppress(RuntimeError):  # Ctrl-C may have ended the wait for it
                self._mutex.release()

    def _awaited(self, source: Iterator[Item]) -> Iterator[Item]:
        return self._letting_timer_in(source) if self._is_timed else source

    def _letting_timer_in(self, source: Iterator[Item]) -> Iterator[Item]:
        while True:
            self._mutex.release()
            try:
                item = next(source)
            except StopIteration:
                break
            finally:
                self._mutex.acquire()
            self._check_open()
            yield item
        self._check_open()

    def _release_if_closed(self) -> None:
        """Never under a timer's commit, whose thread comes here afterwards."""
        if not self._closed or self._process != os.getpid():
            return
        if not self._is_timed:
            super()._release_if_closed()
        elif not self._lock.locked() and self._mutex.acquire(blocking=False):
            try:
                self._stop_timer()
                self._release()
            finally:
                self._mutex.release()


def _call_if_alive(method: "weakref.WeakMethod[Callable[[], None]]") -> None:
    if alive := method():
        alive()

"""How a writer is used by one call at a time, and how it ends or fails."""

import atexit
import contextlib
import os
import weakref
from _thread import allocate_lock
from abc import ABC, abstractmethod
from collections.abc import Callable
from types import TracebackType
from typing import Self, TypeVar

from parquetx.errors import ParquetError, StateError, warn

Result = TypeVar("Result")

_writers: "weakref.WeakSet[Lifecycle]" = weakref.WeakSet()


class Lifecycle(ABC):
    """Data that is refused before any of it is taken leaves the writer as it was.

    Any other failure releases everything at once, and from then on every call but `abort` raises.
    """

    _rows_committed = 0
    _is_failure_unseen = False  # it came from no call of the user's, and none has raised it yet
    _owner: int | None = None  # the process that warns if the writer is left open

    def __init__(self, name: str | None) -> None:
        self._name = name
        self._lock = allocate_lock()  # held during a call
        self._closed = False
        self._failure: BaseException | None = None
        self._owner = os.getpid()
        _writers.add(self)

    @abstractmethod
    def _finish(self) -> None:
        """Complete the output and publish it."""

    @abstractmethod
    def _discard(self) -> None:
        """Release everything that is not published. Never raises."""

    @property
    def closed(self) -> bool:
        """Whether it takes no more data, as it was closed or aborted, or has failed."""
        return self._closed

    def abort(self) -> None:
        """Give up, and leave what was there before. Never raises, and never waits.

        If another call is under way, that one releases everything and raises StateError.
        """
        self._closed, self._failure, self._owner = True, None, None
        self._release_if_closed()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        if exception_type is None:
            self._close()
        else:
            self.abort()

    def _unpublished_rows(self) -> int:
        return 0

    def _warn_if_abandoned(self) -> None:
        """Once, when it is collected or the interpreter exits."""
        owner, self._owner = self._owner, None
        if owner is None or (self._closed and not self._is_failure_unseen):
            return
        if owner == os.getpid() and (count := self._unpublished_rows()):
            writer = type(self).__name__ + (f" of {self._name!r}" if self._name else "")
            event = f"failed to commit ({self._failure})" if self._closed else "was never closed"
            warn(f"the {writer} {event}, and has not published {_rows(count)}")

    __del__ = _warn_if_abandoned

    def _close(self) -> None:
        if not self._closed or self._failure is not None:
            self._call(self._finish_or_fail)

    def _call(self, action: Callable[..., Result], *arguments: object) -> Result:
        if self._lock.locked():
            raise StateError(
                "the writer is in use by another thread, or by a call that has not returned",
                file=self._name,
            )
        try:
            with self._lock:
                self._check_open()
                return action(*arguments)
        except BaseException as error:
            if isinstance(error, ParquetError):
                error.locate(file=self._name)
            _clear_own_frames(error.__traceback__)
            raise
        finally:
            self._release_if_closed()

    def _check_open(self) -> None:
        if self._failure is not None:
            outcome = "published nothing"
            if count := self._rows_committed:
                outcome = f"has published only its first {_rows(count)}"
            cause = f": {self._failure}" if self._is_failure_unseen else ""
            self._is_failure_unseen = False
            raise StateError(f"the writer has failed, and {outcome}{cause}") from self._failure
        if self._closed:
            raise StateError("the writer is closed")

    def _failing(self) -> "_Failing":
        """For steps that cannot be taken back: if one fails, so has the writer."""
        return _Failing(self)

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, OSError) and error.errno and self._name and not error.filename:
            error.filename = self._name
        if not self._closed:
            self._closed, self._failure = True, error

    def _release_if_closed(self) -> None:
        """Never under a running call, whose threads may still be using the descriptors."""
        if self._closed and not self._lock.locked():
            with self._lock:
                self._release()

    def _finish_or_fail(self) -> None:
        with self._failing():
            self._finish()
        self._closed = True

    def _release(self) -> None:
        self._discard()


@atexit.register
def _warn_at_exit() -> None:
    """Not every object is collected at exit, and by then `warnings` may be gone."""
    for writer in list(_writers):
        writer._warn_if_abandoned()


class _Failing:
    __slots__ = ("_writer",)

    def __init__(self, writer: Lifecycle) -> None:
        self._writer = writer

    def __enter__(self) -> None:
        self._writer._check_open()  # the code that yields the data may have aborted it

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            self._writer._fail(error)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _clear_own_frames(traceback: TracebackType | None) -> None:
    """Otherwise their variables would keep buffers alive for as long as the exception lives."""
    while traceback := traceback and traceback.tb_next:
        if traceback.tb_frame.f_globals.get("__name__", "").startswith("parquetx."):
            with contextlib.suppress(RuntimeError):  # it still runs, if this was raised before
                traceback.tb_frame.clear()

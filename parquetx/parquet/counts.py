"""Counts the calls that parquetx serves and those that it leaves to pyarrow."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_lock = threading.Lock()
_counting: set["Counts"] = set()
_is_nested = ContextVar("is_nested", default=False)


class Counts:
    """`served` and `left_to_pyarrow` count the calls of all threads, by their names."""

    def __init__(self) -> None:
        self.served: Counter[str] = Counter()
        self.left_to_pyarrow: Counter[str] = Counter()
        with _lock:
            _counting.add(self)

    def _stop_counting(self) -> None:
        with _lock:
            _counting.discard(self)

    def __repr__(self) -> str:
        with _lock:
            served, left = dict(self.served), dict(self.left_to_pyarrow)
        return f"<{type(self).__name__} served={served} left_to_pyarrow={left}>"


def count(call: str, *, is_served: bool) -> None:
    if _counting and not _is_nested.get():
        with _lock:
            for counts in _counting:
                (counts.served if is_served else counts.left_to_pyarrow)[call] += 1


def is_counting() -> bool:
    return bool(_counting)


@contextmanager
def counted(call: str, *, is_served: bool) -> Iterator[None]:
    """Count one call, and none of those that it makes in turn."""
    count(call, is_served=is_served)
    token = _is_nested.set(True)
    try:
        yield
    finally:
        _is_nested.reset(token)

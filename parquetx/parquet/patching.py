"""`patch`, which puts the drop-in in the place of `pyarrow.parquet`."""

import importlib.util
import threading
from collections.abc import Iterator
from typing import Self

import pyarrow.parquet

import parquetx.parquet
from parquetx.parquet.counts import Counts

_lock = threading.Lock()
_active: set["Patch"] = set()
_originals: list[tuple[object, str, object]] = []


class Patch(Counts):
    """In force from `patch()` until `undo()`, or the end of its `with` block."""

    def undo(self) -> None:
        """The originals return once no patch is left. A second call does nothing."""
        self._stop_counting()
        with _lock:
            _active.discard(self)
            while _originals and not _active:
                setattr(*_originals.pop())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def patch() -> Patch:
    """Send calls of `pyarrow.parquet`, and so pandas' `read_parquet` and `to_parquet`, to parquetx.

    It holds for all threads, and takes effect at once.
    """
    with _lock:
        if not _active:
            for module, name, replacement in list(_replacements()):
                _originals.append((module, name, getattr(module, name)))
                setattr(module, name, replacement)
        _active.add(handle := Patch())
    return handle


def _replacements() -> Iterator[tuple[object, str, object]]:
    # `pyarrow.parquet.core` keeps the originals, for calls that fall through.
    for name in set(parquetx.parquet.__all__).intersection(pyarrow.parquet.core.__all__):
        yield pyarrow.parquet, name, getattr(parquetx.parquet, name)
    if importlib.util.find_spec("pandas"):  # imported now, as the program may do so later
        from parquetx.parquet.pandas_hooks import replacements

        yield from replacements()

"""`patch`, which puts the drop-in in the place of `pyarrow.parquet`."""

import importlib.util
import threading
from collections.abc import Iterator
from typing import Self

import pyarrow.parquet

import parquetx.parquet
from parquetx.parquet.compiled_types import set_attribute
from parquetx.parquet.counts import Counts
from parquetx.parquet.metadata_hooks import let_pyarrow_take_ours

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
                set_attribute(*_originals.pop())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def patch() -> Patch:
    """Send calls of `pyarrow.parquet`, and the scans of `pyarrow.dataset`, to parquetx.

    It holds for all threads, and takes effect at once.
    """
    with _lock:
        if not _active:
            let_pyarrow_take_ours()
            for owner, name, replacement in list(_replacements()):
                _originals.append((owner, name, vars(owner)[name]))
                set_attribute(owner, name, replacement)
        _active.add(handle := Patch())
    return handle


def _replacements() -> Iterator[tuple[object, str, object]]:
    # `pyarrow.parquet.core` keeps the originals, for calls that fall through.
    for name in set(parquetx.parquet.__all__).intersection(pyarrow.parquet.core.__all__):
        yield pyarrow.parquet, name, getattr(parquetx.parquet, name)
    try:
        from parquetx.parquet.dataset_hooks import REPLACEMENTS
    except ImportError:  # pyarrow may be built without datasets.
        pass
    else:
        yield from REPLACEMENTS
    if importlib.util.find_spec("pandas"):  # imported now, as the program may do so later
        from parquetx.parquet.pandas_hooks import replacements

        yield from replacements()

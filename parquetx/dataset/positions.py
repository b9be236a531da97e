"""Finds a dataset's rows by position, and opens only the files that hold them.

The first call reads every footer. What it learns is kept for as long as the files stay the same.
"""

import os
from array import array
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, SupportsIndex

from parquetx._core.io.stamps import stamp_files
from parquetx.arrow.table import Table
from parquetx.dataset.catalog import DataFile, Opener
from parquetx.encryption.option import DecryptionLike
from parquetx.errors import CorruptFileError, StateError
from parquetx.machine import thread_count
from parquetx.read.query import Query
from parquetx.read.scanner import Scanner

if TYPE_CHECKING:
    from numpy import int64
    from numpy.typing import NDArray

_MOST_PLANS = 8


class Plan(NamedTuple):
    """A query whose schema is settled. `scanner_of` carries it out on any of the `files`."""

    files: list[DataFile]
    scanner_of: Callable[[list[DataFile], Opener], Scanner]


class Files(Protocol):
    """What is needed of a dataset."""

    def _planned(self, query: Query) -> tuple[Scanner, Plan]: ...
    def _opener_of_some(self, query: Query) -> Opener: ...


class _Census(NamedTuple):
    stamp: bytes
    starts: "array[int]"  # the position of each file's first row, and then the number of rows
    checksums: list[int]
    plans: list[tuple[Query, Plan]]


class RowPositions:
    """Of one dataset without a filter. Threads may share it, and it holds no file and no footer."""

    def __init__(self, changeable_paths: Iterable[str], decryption: DecryptionLike | None) -> None:
        self._paths = tuple(map(os.fsencode, changeable_paths))
        self._decryption = decryption  # the dataset's own
        self._census: _Census | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Keys that were given to a single call must not travel with the dataset."""
        if not (census := self._census):
            return vars(self)
        plans = [
            (query, plan)
            for query, plan in census.plans[:]
            if query.properties.decryption is self._decryption
        ]
        return vars(self) | {"_census": census._replace(plans=plans)}

    def count(self, dataset: Files, query: Query) -> int:
        stamp = self._stamp(query)
        return (self._current(stamp) or self._counted(dataset, query, stamp)).starts[-1]

    def take(self, dataset: Files, query: Query, indices: Iterable[SupportsIndex]) -> Table:
        from parquetx.read.take import check_positions

        positions, stamp = check_positions(indices), self._stamp(query)
        if census := self._current(stamp):
            with suppress(StateError):  # A file has changed, which its stamp did not show.
                return _take(dataset, query, census, positions)
        return _take(dataset, query, self._counted(dataset, query, stamp), positions)

    def _stamp(self, query: Query) -> bytes:
        properties = query.properties
        return stamp_files(self._paths, thread_count(properties.use_threads, properties.threads))

    def _current(self, stamp: bytes) -> _Census | None:
        census = self._census
        return census if census and census.stamp == stamp else None

    def _counted(self, dataset: Files, query: Query, stamp: bytes) -> _Census:
        scanner, plan = dataset._planned(query)
        census = _Census(stamp, array("q", [0]), [], [(query, plan)])
        for fragment in scanner.fragments():
            stop = census.starts[-1] + sum([rows.count for rows in fragment.rows()])
            if stop >= 2**63:
                raise CorruptFileError("the files claim more than 2**63 rows", file=fragment.name)
            census.starts.append(stop)
            census.checksums.append(fragment.checksum())
        self._census = census
        return census


def _plan(dataset: Files, query: Query, census: _Census) -> Plan:
    for known, plan in census.plans[:]:
        if known == query:
            return plan
    plan = dataset._planned(query)[1]
    census.plans[:] = [(query, plan), *census.plans][:_MOST_PLANS]
    return plan


def _take(dataset: Files, query: Query, census: _Census, positions: "NDArray[int64]") -> Table:
    import numpy as np

    starts = np.frombuffer(census.starts, np.int64)
    if len(positions) and positions.max() >= starts[-1]:
        raise IndexError(f"no row {positions.max()}: there are {starts[-1]}")
    plan = _plan(dataset, query, census)
    holders = np.searchsorted(starts, positions, "right") - 1
    needed, ranks = np.unique(holders, return_inverse=True)
    files = [plan.files[n]._replace(checksum=census.checksums[n]) for n in needed.tolist()]
    # Positions then count the rows of those files alone.
    counts = starts[needed + 1] - starts[needed]
    positions = positions - starts[holders] + (np.cumsum(counts) - counts)[ranks]
    return plan.scanner_of(files, dataset._opener_of_some(query)).take(positions)

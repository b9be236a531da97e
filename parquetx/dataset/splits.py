"""Cuts a dataset into parts that each read on their own, in any process."""

import os
from collections.abc import Iterator
from typing import NamedTuple, Unpack

from parquetx._core.read.extents import row_group_extent
from parquetx._core.read.row_selection import RowSelection
from parquetx.dataset.catalog import DataFile, Opener
from parquetx.dataset.dataset import Dataset, DatasetScanner, DatasetSource, as_dataset
from parquetx.dataset.partitioning import Partitions
from parquetx.filter.terms import Filters
from parquetx.filter.tree import Branch, filter_of
from parquetx.keywords import typed_keywords
from parquetx.options import check_bytes
from parquetx.read.fragment import midpoint
from parquetx.read.keywords import DatasetOptions
from parquetx.read.properties import ReaderProperties
from parquetx.read.query import make_query

# Opening a file costs a task about as much as reading this many bytes.
_LEAST_FILE_COST = 256 << 10


class _RowGroups(NamedTuple):
    """A row group, or several if damaged metadata gives them the same midpoint."""

    file: DataFile
    size: int
    rows: int
    possible: list[Branch]  # the alternatives of the filter that its rows may meet


class Split(Dataset):
    """Some row groups of a dataset, from `plan_splits`. It reads with the schema of the whole."""

    size: int
    """The bytes of its row groups."""

    def __init__(self, whole: Dataset, scanner: DatasetScanner, pieces: list[_RowGroups]) -> None:
        self._properties, self._filesystem = whole._properties, whole._filesystem
        self._root, self._match = scanner.root, whole._match
        if scanner.matcher:
            # Without the alternatives that are for other splits, which each would have to bind.
            self._always = filter_of(branch for piece in pieces for branch in piece.possible)
        self._partitions = scanner.partitions._replace(files=_joined([p.file for p in pieces]))
        self.size = sum(piece.size for piece in pieces)
        self._num_rows = sum(piece.rows for piece in pieces)

    @property
    def num_rows(self) -> int:
        """The rows of its row groups, before any filter."""
        return self._num_rows

    @property
    def byte_ranges(self) -> list[tuple[int, int]]:
        """The `byte_range` of each of `files`."""
        return [file.byte_range for file in self._partitions.files if file.byte_range]

    def _probed(self, opener: Opener, properties: ReaderProperties) -> Partitions:
        return self._partitions


@typed_keywords
def plan_splits(
    source: "DatasetSource | Dataset",
    split_size: int | str = "256MiB",
    *,
    filters: Filters = None,
    **arguments: Unpack[DatasetOptions],
) -> list[Split]:
    """Splits of at most `split_size` bytes, or else of one row group, that hold every row once.

    Small files share a split. With `filters`, each split reads only the matching rows, and row
    groups that statistics rule out are in none. The other arguments are those of `Dataset`.
    """
    most = check_bytes("split_size", split_size)
    dataset = as_dataset(source, arguments)
    scanner = dataset._scanner(make_query(dataset._properties, None, filters), True)
    shares: list[list[_RowGroups]] = []
    room = 0
    for file, fragment in zip(scanner.files, scanner.fragments(), strict=True):
        path = file.listed.path
        if dataset._filesystem is None and not os.path.isabs(path):
            path = os.path.join(os.getcwd(), path)  # `abspath` is wrong for "link/.."
        folders = tuple(name for name in file.listed.folders if "=" in name)
        listed = file.listed._replace(path=path, size=fragment.source.size, folders=folders)
        least = min(_LEAST_FILE_COST, most // 1024)
        groups = fragment.rows()
        pinned = file._replace(listed=listed, checksum=fragment.checksum())
        for piece in _pieces(pinned, groups, scanner):
            cost, least = max(piece.size, least), 0
            if cost > room or not shares:
                shares.append([])
                room = most
            shares[-1].append(piece)
            room -= cost
    return [Split(dataset, scanner, pieces) for pieces in shares]


def _pieces(
    file: DataFile, groups: list[RowSelection], scanner: DatasetScanner
) -> Iterator[_RowGroups]:
    """Each piece's range reaches up to the next midpoint, so that neighbours can be joined."""
    matcher = scanner.matcher
    by_midpoint: dict[int, list[RowSelection]] = {}
    for rows in groups:
        if rows.count:
            by_midpoint.setdefault(midpoint(rows), []).append(rows)
    starts = sorted(by_midpoint)
    for start, stop in zip(starts, [*starts[1:], file.listed.size or 0], strict=False):
        together = by_midpoint[start]
        possible = [each for rows in together for each in matcher.possible(rows)] if matcher else []
        if matcher is None or possible:
            size = sum(row_group_extent(rows)[1] for rows in together)
            stop = min(stop, file.byte_range[1]) if file.byte_range else stop
            count = sum(rows.count for rows in together)
            yield _RowGroups(file._replace(byte_range=(start, stop)), size, count, possible)


def _joined(files: list[DataFile]) -> list[DataFile]:
    joined: list[DataFile] = []
    for file in files:
        before = joined[-1].byte_range if joined and joined[-1].listed is file.listed else None
        if before and file.byte_range and before[1] == file.byte_range[0]:
            joined[-1] = file._replace(byte_range=(before[0], file.byte_range[1]))
        else:
            joined.append(file)
    return joined

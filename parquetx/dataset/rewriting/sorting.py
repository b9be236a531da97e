"""Which sorting columns still hold in the row groups of a rewritten file.

An input says only that each of its row groups is sorted. Where a new row group joins two of them,
the last row of one is compared with the first row of the next.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.compute.reorder import copy_chunks
from parquetx._core.python.to_python import to_values
from parquetx.arrow.table import Table
from parquetx.dataset.rewriting.selection import Path
from parquetx.schema.enums import INT96
from parquetx.schema.logical import UNORDERED_TYPES
from parquetx.schema.nodes import Node
from parquetx.write.file import SortingKeys


class Key(NamedTuple):
    path: Path
    descending: bool
    nulls_first: bool


Keys = tuple[Key, ...]


class _Run(NamedTuple):
    """The rows of one batch."""

    end: int
    keys: Keys
    joint_keys: Keys  # those that hold for it together with the run before


def stated_keys(stated: SortingKeys, chosen: Mapping[Path, Node]) -> Keys:
    """Up to the first whose column is left out, as the later ones only order its ties."""
    keys = []
    columns = {column.index: (path, column) for path, column in chosen.items()} if stated else {}
    for index, descending, nulls_first in stated:
        if index not in columns:
            break
        path, column = columns[index]
        kind = column.logical_type
        if column.max_repetition_level or (kind and kind.name in UNORDERED_TYPES):
            break
        keys.append(Key(path, descending, nulls_first))
        if column.physical_type is INT96 or column.rebase:  # Converting them may make new ties.
            break
    return tuple(keys)


class Sorting:
    def __init__(self) -> None:
        self._runs = deque([_Run(0, (), ())])
        self._done = 0  # rows in files that are complete
        self._last_row: list[Any] = []

    def add(self, batch: Table, keys: Keys, starts_group: bool) -> None:
        """The next rows of the file, which are of one of the inputs' row groups."""
        if not batch.num_rows:
            return
        before, joint = self._runs[-1], keys
        if starts_group:
            shared = _common(before.keys, keys)
            joint = shared[: _keys_in_order(shared, self._last_row, _row(batch, 0, shared))]
        self._runs.append(_Run(before.end + batch.num_rows, keys, joint))
        self._last_row = _row(batch, batch.num_rows - 1, keys)

    def add_unseen(self, count: int, keys: Keys = ()) -> None:
        """Rows that have no keys, or else are a whole row group of the new file."""
        self._runs.append(_Run(self._runs[-1].end + count, keys, ()))
        self._last_row = []

    def by_group(self, lengths: list[int], paths: list[Path]) -> Iterator[SortingKeys]:
        """`paths` are those of the file's columns. The next call goes on after these rows."""
        indices = {path: index for index, path in enumerate(paths)}
        runs, found = self._runs, []
        for length in lengths:
            if runs[0].end == self._done and length:
                runs.popleft()
            keys, self._done = runs[0].keys, self._done + length
            while runs[0].end < self._done:
                runs.popleft()
                keys = _common(keys, runs[0].joint_keys)
            found.append([(indices[key.path], key.descending, key.nulls_first) for key in keys])
        return iter(found)


def _common(keys: Keys, others: Keys) -> Keys:
    pairs = zip(keys, others, strict=False)
    return tuple(key for key, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _keys_in_order(keys: Keys, first: list[Any], second: list[Any]) -> int:
    """How many of the leading keys let the first row come before the second."""
    for count, (key, one, other) in enumerate(zip(keys, first, second, strict=False)):
        if one == other:
            continue
        if one is None or other is None:
            is_before = (one is None) == key.nulls_first
        else:
            is_before = one > other if key.descending else one < other  # never with NaN
        return len(keys) if is_before else count
    return len(keys)


def _row(batch: Table, row: int, keys: Keys) -> list[Any]:
    columns = (batch[str(key.path[0])]._data for key in keys)
    cells = (copy_chunks(column.slice(row, 1)) for column in columns)
    return [_value(cell, key.path[1:]) for cell, key in zip(cells, keys, strict=True)]


def _value(cell: ChunkedArray, path: Path) -> Any:
    """`cell` is a whole array of one row, and `path` leads through its structs."""
    for name in path:
        if cell.null_count:
            return None
        cell = cell.inner([member.name for member in cell.field.children].index(str(name)))
    field = cell.field.replace(metadata=None)
    if field.type.unit:  # Python's types hold neither nanoseconds nor every year.
        field = field.replace(format="i" if field.width == 4 else "l")
    return to_values(ChunkedArray(field, [cell]))[0]

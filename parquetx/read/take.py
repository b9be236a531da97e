"""Reads the rows at given positions."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parquetx._core.arrow.field import ArrowField
from parquetx._core.compute.reorder import reorder
from parquetx._core.read.row_selection import RowSelection, row_numbers
from parquetx.arrow.range_index import reordered
from parquetx.arrow.table import Column, Table
from parquetx.read.fragment import Fragment


def take(
    indices: Any,
    groups: Iterable[RowSelection] | Fragment,
    read: Callable[[Iterable[RowSelection]], Table],
) -> Table:
    """Each row is decoded once, in the order of `groups`, and then put where `indices` wants it.

    A file stands for all of its rows.
    """
    positions, order = check_positions(indices), None
    if np.any(positions[1:] <= positions[:-1]):
        positions, order = np.unique(positions, return_inverse=True)
    if isinstance(groups, Fragment):
        table = read(_rows_in_file(positions, groups))
    else:
        table = read(_rows_at(positions, groups))
    if order is None:
        return table
    columns = [reorder(column, order.data) for column in table._columns]
    taken = Table._from_columns(table._schema._root, columns, len(order))
    if table._labels:
        taken._labels = reordered(table._labels, order)
    return taken


def _rows_in_file(positions: NDArray[np.int64], file: Fragment) -> Iterator[RowSelection]:
    starts = file.metadata.row_starts
    if len(positions) and int(positions[-1]) >= starts[-1]:
        raise IndexError(f"no row {positions[-1]}: there are {starts[-1]}")
    while len(positions):
        index = bisect_right(starts, int(positions[0])) - 1
        rows = file.row_group(index, starts[index])
        count = int(np.searchsorted(positions, starts[index + 1]))
        yield rows.only(positions[:count])
        positions = positions[count:]


def _rows_at(
    positions: NDArray[np.int64], groups: Iterable[RowSelection]
) -> Iterator[RowSelection]:
    start = done = 0
    wanted = positions.data  # whose items are Python's integers, which compare faster
    for rows in groups if wanted else ():
        first, done = done, bisect_left(wanted, start + rows.count, done)
        if first < done and rows.count == rows.group_rows:
            yield rows.only(positions[first:done] + (rows.group_start - start))
        elif first < done:  # Some of its rows are deleted, or filtered out.
            in_file = Column(row_numbers(ArrowField("", "l", False), [rows])).to_numpy()
            yield rows.only(in_file[positions[first:done] - start])
        start += rows.count
        if done == len(wanted):
            return
    if wanted:
        raise IndexError(f"no row {positions[-1]}: there are {start}")


def check_positions(indices: Any) -> NDArray[np.int64]:
    is_iterator = isinstance(indices, Iterable) and not hasattr(indices, "__getitem__")
    positions = np.asarray(list(indices) if is_iterator else indices)
    are_integers = positions.dtype.kind in "iu" or all(  # those beyond 64 bits stay objects
        type(position) is int for position in positions.flat
    )
    if positions.ndim != 1 or not are_integers or _has_masked(indices):
        raise TypeError("indices must be a list or an array of integers, without nulls")
    for extreme in (positions.min(), positions.max()) if positions.size else ():
        if not 0 <= int(extreme) < 2**63:
            raise IndexError(f"no row {extreme}: a position is from 0 to 2**63 - 1")
    return np.ascontiguousarray(positions, np.int64)


def _has_masked(indices: Any) -> bool:
    return isinstance(indices, np.ndarray) and bool(np.any(getattr(indices, "mask", False)))

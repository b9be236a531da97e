"""Cuts row groups at a size in bytes on disk.

Rows are encoded in slices whose length is predicted from the bytes per row so far. A slice that
overshoots is taken back and narrowed down. The open row group is known to fit after every slice,
because rows cannot be taken back once the call that brought them has returned.

Bloom filters follow their row group. They count in its block and in the file, but not in its size.
"""

import math
from typing import NamedTuple

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.write.estimate import bytes_per_row
from parquetx._core.write.input import Inputs
from parquetx._core.write.open_group import OpenRowGroup
from parquetx.errors import LimitError

UNLIMITED = 1 << 62

_FULL = 0.972  # of the limit; the promise is 97%
_AIM = 0.986
_STEADY = 0.01  # two row groups whose bytes per row differ less than this predict the next one
_CAUTION = 0.85  # otherwise a long slice stops short, as taking it back would be costly
_LEEWAY = 1 << 20  # a slice is stopped this far, and an eighth of the limit, beyond the limit
_ABANDONED = 8  # times the limit: the size assumed of a slice that was stopped on the way


class SizeLimits(NamedTuple):
    row_group_length: int
    row_group_size: int = UNLIMITED
    block_size: int = UNLIMITED
    max_padding: int = 0
    file_room: int = UNLIMITED  # for all but the part of the footer that no row changes
    row_group_entry: int = 0  # in the footer, without its chunks


class _Point(NamedTuple):
    rows: int
    size: float


class RowGroupSizer:
    _measured: _Point  # the open row group when its size was last known exactly
    _overshoot: _Point | None  # the fewest rows that are known not to fit

    def __init__(self, group: OpenRowGroup, limits: SizeLimits, position: int) -> None:
        self._group = group
        self._limits = limits
        self._start = self._position = position
        self._footer_size = 0
        self._bytes_per_row = self._last_average = 0.0
        self._is_steady = self._is_file_full = self._has_large_categories = False
        self._begin_group()

    def write(self, rows: ChunkedArray, inputs: Inputs, are_last: bool) -> int:
        """Gives the number of rows taken, which is all of them unless the file is full."""
        done = 0
        self._bytes_per_row = self._bytes_per_row or sum(bytes_per_row(inputs, rows))
        while done < rows.length and not self._is_file_full:
            held = self._group.row_count
            if not held and self._overshoot is None and self._group.keeps_categories:
                self._weigh_categories(rows.slice(done, 1), inputs)
            available = min(rows.length - done, self._limits.row_group_length - held)
            step = min(available, self._next_step(held))
            size = self._try(rows.slice(done, step), inputs, are_last or step < available)
            if size is None or size <= self._limit:
                done += step
                self._accept(held + step, size)
            elif step > 1:
                self._group.restore()
                self._overshoot = _Point(held + step, size)
            else:
                done += self._settle_one_row(held)
        return done

    def limit_length(self, length: int) -> None:
        """Only while no row group is open."""
        self._limits = self._limits._replace(row_group_length=length)

    def skip_to(self, position: int, footer_growth: int) -> None:
        """Only while no row group is open: others have been copied into the file."""
        self._position = position
        self._footer_size += footer_growth
        self._begin_group()

    def _begin_group(self, may_pad: bool = False) -> None:
        limits = self._limits
        left = self._left_in_block()
        is_cramped = left <= limits.max_padding and left < limits.row_group_size
        self._may_pad = may_pad or (is_cramped and self._position > self._start)
        self._block_limit = limits.block_size if self._may_pad else left
        self._data_limit = min(limits.row_group_size, self._block_limit)
        self._file_limit = limits.file_room - self._position - self._footer_size
        if self._may_pad and left < limits.block_size:
            self._file_limit -= left
        self._limit = min(self._data_limit, self._file_limit)
        self._measured = _Point(0, 0)
        self._overshoot = None
        self._bisect = False

    def _left_in_block(self) -> int:
        return self._limits.block_size - self._position % self._limits.block_size

    def _weigh_categories(self, first_row: ChunkedArray, inputs: Inputs) -> None:
        """Each row group repeats the whole dictionaries of categoricals, unless they fill half."""
        if not self._has_large_categories:
            limits = self._limits
            largest_group = min(limits.row_group_size, limits.block_size, limits.file_room)
            self._group.try_append(first_row, inputs, UNLIMITED, True)
            self._has_large_categories = self._group.category_size > largest_group // 2
            self._group.restore()
        if self._has_large_categories:
            self._group.omit_unused_categories()

    def _next_step(self, held: int) -> int:
        measured, overshoot, per_row = self._measured, self._overshoot, self._bytes_per_row
        missing = _AIM * self._limit - measured.size
        if overshoot is None:
            if not self._is_steady and missing > (1 - _CAUTION) * self._limit:
                missing *= _CAUTION
            return max(1, measured.rows + int(missing / max(per_row, 1e-6)) - held)
        # Interpolating is quick where rows are alike, and bisecting where they are not.
        gap = overshoot.rows - held
        share = 0.5 if self._bisect else missing / (overshoot.size - measured.size)
        self._bisect = not self._bisect
        return max(1, min(gap - 1, int(gap * share)))

    def _try(self, rows: ChunkedArray, inputs: Inputs, exactly: bool) -> float | None:
        """Append the rows and give the row group's size, or None if a bound shows that it fits."""
        allowance = self._limit + self._limit // 8 + _LEEWAY if rows.length > 1 else UNLIMITED
        if not self._group.try_append(rows, inputs, allowance, exactly):
            return _ABANDONED * self._limit
        if not exactly:
            if self._size() <= self._limit:
                return None
            self._group.seal()
        return self._size()

    def _sizes(self) -> tuple[int, int, int]:
        """Of the chunks, of those with their bloom filters, and in the footer."""
        data, filters, footer = self._group.sizes()
        return data, data + filters, footer + self._limits.row_group_entry

    def _size(self) -> int:
        """Measured against `_limit`, by whichever of the three limits it is nearest to."""
        data, extent, footer = self._sizes()
        return self._limit + max(
            data - self._data_limit, extent - self._block_limit, extent + footer - self._file_limit
        )

    def _accept(self, held: int, size: float | None) -> None:
        if self._overshoot and self._overshoot.rows <= held:
            self._overshoot = None  # the same rows fit after all, in other pages
        if size is not None:
            added = max(size - self._measured.size, 1)
            self._bytes_per_row = added / (held - self._measured.rows)
            self._measured = _Point(held, size)
        if size is not None and size >= _FULL * self._limit:
            self._end_full_group()
        elif held == self._limits.row_group_length:
            self.end_group()

    def _settle_one_row(self, held: int) -> int:
        """One more row does not fit. Gives 1 if it is written all the same, else 0."""
        data, extent, footer = self._sizes()
        in_file = self._position + self._padding(extent) + extent + footer + self._footer_size
        fits_file = in_file <= self._limits.file_room
        if data > self._limits.row_group_size and self._group.keeps_categories:
            self._group.restore()  # the row may have brought a dictionary with it
            self._group.omit_unused_categories()
            self._overshoot = None
            return 0
        if not held and fits_file and (self._may_pad or extent <= self._left_in_block()):
            self.end_group()
            return 1
        self._group.restore()
        if held:
            self._end_full_group()
        elif fits_file:
            self._begin_group(may_pad=True)
        elif self._position == self._start:
            raise LimitError("max_file_size is too small for one row and the footer")
        else:
            self._is_file_full = True
        return 0

    def _padding(self, size: int) -> int:
        left = self._left_in_block()
        return left if left < size <= self._limits.block_size else 0

    def _end_full_group(self) -> None:
        # What a nearly full file has left would only make a scrap of a row group.
        is_last = (
            self._file_limit <= self._data_limit and self._measured.size >= _FULL * self._limit
        )
        self.end_group()
        self._is_file_full = is_last

    def end_group(self) -> None:
        if not (rows := self._group.row_count):
            return
        self._group.seal()
        data, extent, footer = self._sizes()
        padding = self._padding(extent)
        self._group.finish(padding)
        self._position += padding + extent
        self._footer_size += footer
        self._is_steady = math.isclose(data / rows, self._last_average, rel_tol=_STEADY)
        self._bytes_per_row = self._last_average = data / rows
        self._begin_group()

"""Chosen rows of one row group: what filters narrow down, and what a scan reads."""

cimport cython
from libc.stdint cimport INT64_MAX, uint8_t, uint64_t

from parquetx._core.arrow.abi cimport FIXED, ArrowArray, is_valid
from parquetx._core.arrow.array cimport init_array, release_array, seal_array, storage_of
from parquetx._core.arrow.chunked cimport Chunk, ChunkedArray, new_chunked
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.bits cimport add_overflows, bit_width, get_bit, popcount, trailing_zeros
from parquetx._core.read.row_set cimport (
    add_bits,
    add_rows,
    bits_from,
    has_rows,
    next_row,
    row_after,
)
from parquetx._core.runtime.memory cimport allocate_or_raise, deallocate, extend
from parquetx._core.runtime.status cimport Error, reset_error, to_exception

from parquetx.errors import CorruptFileError, ParquetError

cdef int64_t files_opened = 0


cdef class OpenFile:
    def __init__(self, Source source not None, Footer footer not None, name):
        global files_opened
        files_opened += 1
        self.source, self.footer, self.name, self.serial = source, footer, name, files_opened

    def row_groups(self):
        """All rows of each row group."""
        cdef list groups = []
        cdef int64_t index, start = 0
        for index in range(self.footer.row_group_count):
            groups.append(whole_group(self, index, start))
            start += self.footer.checked_row_group(index).row_count
        return groups

    def row_group(self, int64_t index, start):
        """All rows of one row group, which has `start` rows before it."""
        return whole_group(self, index, start if start < INT64_MAX else INT64_MAX)


cdef RowSelection whole_group(OpenFile file, int64_t index, int64_t start):
    cdef RowSelection rows = RowSelection.__new__(RowSelection)
    rows.file, rows.row_group, rows.group_start, rows.is_whole = file, index, start, True
    rows.group_rows = file.footer.checked_row_group(index).row_count
    rows.count = rows.set.stop = rows.reach = rows.group_rows
    if add_overflows(start, rows.count, &start):
        raise CorruptFileError(
            "the row groups claim more than 2**63 rows", file=file.name, row_group=index
        )
    return rows


@cython.final
cdef class Mask:
    """Zeroed words. Unlike a bytearray's, they cost nothing until a page bears out their rows."""

    cdef uint64_t* words

    def __cinit__(self, int64_t count):
        self.words = <uint64_t*>allocate_or_raise(count, sizeof(uint64_t))

    def __dealloc__(self):
        deallocate(self.words)


cdef inline bint is_true(const ArrowArray* array, int64_t index) noexcept:
    return is_valid(array, index) and get_bit(<uint8_t*>array.buffers[1], array.offset + index)


cdef RowSelection copy_of(RowSelection rows):
    cdef RowSelection copy = RowSelection.__new__(RowSelection)
    copy.file, copy.row_group, copy.fetched = rows.file, rows.row_group, rows.fetched
    copy.group_rows, copy.group_start, copy.count = rows.group_rows, rows.group_start, rows.count
    copy.set, copy.mask, copy.reach, copy.is_whole = rows.set, rows.mask, rows.reach, rows.is_whole
    return copy


@cython.final
cdef class RowSelection:
    """Immutable, but for `fetched`, which keeps their bytes from a remote file in memory."""

    def __init__(self):
        raise TypeError("rows come from OpenFile.row_groups")

    def split(self, int64_t count):
        """The first `count` rows and the others, for a read that takes both in turn."""
        cdef RowSelection head = copy_of(self), rest = copy_of(self)
        head.count = min(max(count, 0), self.count)
        head.set.stop = rest.set.start = row_after(&self.set, self.set.start, head.count)
        rest.count -= head.count
        return head, rest

    def slice(self, int64_t offset, int64_t count):
        """At most `count` of these rows, after the first `offset`."""
        cdef RowSelection rows = self.split(offset)[1].split(count)[0]
        rows.reach, rows.is_whole = rows.set.stop, rows.count == rows.group_rows
        return rows

    def only(self, const int64_t[::1] positions not None):
        """The rows at these rising positions in the file. There is one at least."""
        cdef int64_t index, row, count = positions.shape[0]
        cdef int64_t start = positions[0] - self.group_start if count else -1
        cdef int64_t stop = positions[count - 1] - self.group_start + 1 if count else -1
        if not self.set.start <= start < stop <= self.set.stop:
            raise IndexError("a position is outside the rows")
        cdef RowSelection rows = self.blank(start, stop)
        for index in range(count):
            row = positions[index] - self.group_start
            if not start <= row < stop:
                raise ValueError("the positions do not rise")
            add_bits(&rows.set, row, bits_from(&self.set, row, row + 1))
        return rows.settled()

    def union(self, RowSelection other not None):
        """`other` is of the same row group."""
        cdef RowSelection rows = self.blank(
            min(self.set.start, other.set.start), max(self.set.stop, other.set.stop)
        )
        add_rows(&rows.set, &self.set, self.set.start, self.set.stop)
        add_rows(&rows.set, &other.set, other.set.start, other.set.stop)
        return rows.settled()

    def difference(self, RowSelection other not None):
        """`other` has some of these rows."""
        cdef RowSelection rows = self.blank(self.set.start, self.set.stop)
        cdef int64_t row, start = self.set.stop, stop = start
        if other.count:
            start, stop = other.set.start, other.set.stop
        if not self.set.start <= start <= stop <= self.set.stop:
            raise IndexError("the other rows are not among these")
        add_rows(&rows.set, &self.set, self.set.start, start)
        for row in range(start, stop, 64):
            add_bits(
                &rows.set, row, bits_from(&self.set, row, stop) & ~bits_from(&other.set, row, stop)
            )
        add_rows(&rows.set, &self.set, stop, self.set.stop)
        return rows.settled()

    def where(self, ChunkedArray mask not None):
        """`mask` has a boolean for each row. A null counts as false."""
        if mask.field.format != "b" or mask.length != self.count:
            raise ValueError("the mask does not have a boolean for each row")
        cdef RowSelection rows = self.blank(self.set.start, self.set.stop)
        cdef const Chunk* chunk = mask.chunks
        cdef int64_t row, used = 0
        cdef uint64_t bits, kept
        for row in range(self.set.start, self.set.stop, 64):
            bits, kept = bits_from(&self.set, row, self.set.stop), 0
            while bits:
                while used == chunk.length:
                    chunk, used = chunk + 1, 0
                kept |= <uint64_t>is_true(chunk.array, chunk.start + used) << trailing_zeros(bits)
                used += 1
                bits &= bits - 1
            add_bits(&rows.set, row, kept)
        return rows.settled()

    def without(self, bytes deleted not None):
        """`deleted` has a bit for each row of the file. Rows beyond its end stay."""
        cdef int64_t start = self.group_start + self.set.start, origin = start & ~63
        cdef int64_t stop = min(self.group_start + self.set.stop, 8 * len(deleted)), row
        if stop <= start:
            return self
        cdef int64_t size = 8 * ((stop - origin) // 64 + 2)
        cdef bytes words = deleted[origin // 8:origin // 8 + size].ljust(size, b"\0")
        cdef RowSet gone = RowSet(start, stop, <uint64_t*><char*>words, origin)  # in the file
        cdef RowSelection rows = self.blank(self.set.start, self.set.stop)
        cdef uint64_t kept
        for row in range(self.set.start, self.set.stop, 64):
            kept = bits_from(&self.set, row, self.set.stop)
            if self.group_start + row < stop:
                kept &= ~bits_from(&gone, self.group_start + row, stop)
            add_bits(&rows.set, row, kept)
        return rows.settled()

    def any_between(self, int64_t start, int64_t stop):
        return has_rows(&self.set, start, stop)

    cdef RowSelection blank(self, int64_t start, int64_t stop):
        """No rows yet, with a bitmap for the caller to fill before it calls `settled`."""
        cdef RowSelection rows = copy_of(self)
        cdef int64_t origin = start & ~63
        cdef Mask mask = Mask((stop - origin) // 64 + 2)
        rows.set, rows.mask = RowSet(start, stop, mask.words, origin), mask
        return rows

    cdef RowSelection settled(self):
        cdef int64_t row = next_row(&self.set, self.set.start, self.set.stop), stop = row, count = 0
        cdef uint64_t bits
        self.set.start = row
        while row < self.set.stop:
            bits = bits_from(&self.set, row, self.set.stop)
            if bits:
                count += popcount(bits)
                stop = row + bit_width(bits)
            row += 64
        self.set.stop = self.reach = stop
        self.count, self.is_whole = count, count == self.group_rows
        if count == stop - self.set.start:
            self.set.words, self.mask = NULL, None
        return self

    cdef ChunkInfo chunk(self, column) except *:
        cdef ChunkInfo chunk
        cdef Error error
        reset_error(&error)
        if self.file.footer.read_chunk(self.row_group, column.index, &chunk, &error):
            raise self.located(to_exception(&error, column.path))
        return chunk

    cdef object located(self, exception):
        if isinstance(exception, ParquetError):
            exception.row_group = self.row_group
            exception.locate(file=self.file.name)
        return exception


def row_numbers(ArrowField field not None, list parts not None):
    """The position in its file of each row, as int64."""
    cdef ChunkedArray column = new_chunked(field)
    cdef int64_t* numbers
    cdef int64_t row, size = sum([part.count for part in parts]) * 8
    cdef uint64_t bits
    cdef ArrowArray array
    cdef Error error
    cdef RowSelection rows
    reset_error(&error)
    if init_array(&array, 0, False, &error):
        raise to_exception(&error)
    array.length = size // 8
    numbers = <int64_t*>extend(&storage_of(&array).values, size, &error)
    for rows in parts if numbers != NULL else ():
        for row in range(rows.set.start, rows.set.stop, 64):
            bits = bits_from(&rows.set, row, rows.set.stop)
            while bits:
                numbers[0] = rows.group_start + row + trailing_zeros(bits)
                numbers += 1
                bits &= bits - 1
    if numbers == NULL or seal_array(&array, FIXED, &error):
        release_array(&array)
        raise to_exception(&error)
    column.adopt(&array)
    return column

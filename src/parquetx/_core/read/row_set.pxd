# Some rows of a row group: a range, and unless all rows in it count, a bitmap.

from libc.stdint cimport int64_t, uint64_t

from parquetx._core.bits cimport low_bits, popcount, trailing_zeros

cdef struct RowSet:
    int64_t start
    int64_t stop
    uint64_t* words  # NULL, or a bit for each row from `origin` to `stop`, and a spare word
    int64_t origin  # a multiple of 64


cdef inline uint64_t bits_from(const RowSet* rows, int64_t row, int64_t stop) noexcept nogil:
    """Up to 64 rows. Like all that follows, it needs rows.start <= row and stop <= rows.stop."""
    if rows.words == NULL:
        return low_bits(stop - row)
    cdef const uint64_t* word = rows.words + ((row - rows.origin) >> 6)
    return (word[0] >> (row & 63) | word[1] << 1 << (63 - (row & 63))) & low_bits(stop - row)


cdef inline void add_bits(const RowSet* rows, int64_t row, uint64_t bits) noexcept nogil:
    """Touches only words that get a row, so that threads can fill neighbouring words."""
    cdef uint64_t* word = rows.words + ((row - rows.origin) >> 6)
    cdef uint64_t spilled = bits >> 1 >> (63 - (row & 63))
    word[0] |= bits << (row & 63)
    if spilled:
        word[1] |= spilled


cdef inline void add_rows(
    const RowSet* target, const RowSet* rows, int64_t row, int64_t stop
) noexcept nogil:
    while row < stop:
        add_bits(target, row, bits_from(rows, row, stop))
        row += 64


cdef inline int64_t next_row(const RowSet* rows, int64_t row, int64_t stop) noexcept nogil:
    """The first one from `row` on, or else `stop`."""
    cdef uint64_t bits
    while row < stop:
        bits = bits_from(rows, row, stop)
        if bits:
            return row + trailing_zeros(bits)
        row += 64
    return stop


cdef inline bint has_rows(const RowSet* rows, int64_t start, int64_t stop) noexcept nogil:
    """For any range."""
    stop = min(stop, rows.stop)
    return next_row(rows, max(start, rows.start), stop) < stop


cdef inline int64_t row_after(const RowSet* rows, int64_t row, int64_t count) noexcept nogil:
    """The row that follows the next `count` rows of the set, which has that many."""
    cdef uint64_t bits
    if rows.words == NULL or count == 0:
        return row + count
    while True:
        bits = bits_from(rows, row, rows.stop)
        if popcount(bits) >= count:
            for _ in range(count - 1):
                bits &= bits - 1
            return row + trailing_zeros(bits) + 1
        count -= popcount(bits)
        row += 64

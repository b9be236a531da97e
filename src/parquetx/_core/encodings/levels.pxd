# Questions about levels, which are held one to a byte and answered 64 at a time, as masks.
# Level arrays have at least 64 spare bytes.

from libc.stdint cimport int64_t, uint8_t, uint64_t

from parquetx._core.bits cimport low_bits, popcount, trailing_zeros


cdef extern from "levels_simd.h" nogil:
    uint64_t at_least "px_at_least"(const uint8_t* levels, uint8_t least)


cdef inline int64_t count_at_least(
    const uint8_t* levels, int64_t count, uint8_t least
) noexcept nogil:
    cdef int64_t done = 0, found = 0
    while done < count:
        found += popcount(at_least(levels + done, least) & low_bits(count - done))
        done += 64
    return found


cdef inline uint8_t highest_level(const uint8_t* levels, int64_t count) noexcept nogil:
    cdef uint8_t highest = 0
    cdef int64_t index
    for index in range(count):
        highest = max(highest, levels[index])
    return highest


cdef inline int64_t span_of_rows(
    const uint8_t* repetitions, int64_t count, int64_t* rows
) noexcept nogil:
    """How many levels come before the first row that is not wanted.

    `rows` is the number of rows that may still start, and is reduced by those that do.
    """
    cdef int64_t done = 0
    cdef uint64_t starts
    while done < count:
        starts = ~at_least(repetitions + done, 1) & low_bits(count - done)
        if popcount(starts) > rows[0]:
            while rows[0]:
                starts &= starts - 1
                rows[0] -= 1
            return done + trailing_zeros(starts)
        rows[0] -= popcount(starts)
        done += 64
    return count


cdef inline uint64_t select_bits(uint64_t bits, uint64_t chosen) noexcept nogil:
    """The bits at the `chosen` positions, moved together. Quick when few of them are zero."""
    cdef uint64_t result = low_bits(popcount(chosen)), zeros = chosen & ~bits
    if zeros == chosen:
        return 0
    if chosen & (chosen + 1) == 0:
        return bits & chosen
    while zeros:
        result ^= <uint64_t>1 << popcount(chosen & (zeros - 1) & ~zeros)
        zeros &= zeros - 1
    return result

# Data that does not compress may be stored as one literal, which can be used where it lies.

from libc.stdint cimport uint8_t, uint64_t

from parquetx._core.codecs.block cimport Block
from parquetx._core.cursor cimport Cursor, cursor_over, read_byte, read_varint, remaining

cdef enum:
    LONGEST_PREAMBLE = 5
    FIRST_LONG_TAG = 60  # From here on, a literal's length follows in one to four bytes.


cdef inline const uint8_t* only_literal(const Block* block) noexcept nogil:
    """Where the block's `target_size` bytes lie in its source, or else NULL."""
    cdef Cursor input = cursor_over(block.source, block.source_size)
    cdef uint64_t size = read_varint(&input), length = 0
    if size != <uint64_t>block.target_size or input.position - block.source > LONGEST_PREAMBLE:
        return NULL
    cdef int index, tag = read_byte(&input)
    if tag & 3 or tag >> 2 < FIRST_LONG_TAG:
        return NULL
    for index in range((tag >> 2) - FIRST_LONG_TAG + 1):
        length |= <uint64_t>read_byte(&input) << 8 * index
    if input.failed or length + 1 != size or remaining(&input) != block.target_size:
        return NULL
    return input.position

"""The raw Snappy format."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from parquetx._core.bits cimport load32, low_bits, store16, store32
from parquetx._core.cursor cimport Cursor, cursor_over, read_varint, write_varint


cdef int64_t snappy_bound(int64_t size) noexcept nogil:
    return 32 + size + size // 6


cdef uint8_t* put_literal(uint8_t* target, const uint8_t* source, int64_t size) noexcept nogil:
    if size > 60:
        target[0] = 63 << 2
        store32(target + 1, size - 1)
        target += 5
    elif size:
        target[0] = (size - 1) << 2
        target += 1
    memcpy(target, source, size)
    return target + size


cdef void snappy_compress(Block* blocks, int count) noexcept nogil:
    cdef uint16_t table[1 << 14]
    cdef const uint8_t* source
    cdef uint8_t* target
    cdef int64_t at, anchor, size, offset, length
    cdef uint32_t slot
    cdef int index
    for index in range(count):
        memset(table, 0, sizeof(table))
        source, size = blocks[index].source, blocks[index].source_size
        target = write_varint(blocks[index].target, size)
        at = anchor = 0
        while at + 4 <= size:
            slot = (load32(source + at) * 0x9E3779B1U) >> 18
            offset = <uint16_t>(at - table[slot])
            table[slot] = at
            if offset == 0 or load32(source + at) != load32(source + at - offset):
                at += 1 + ((at - anchor) >> 5)
                continue
            length = 4
            while length < min(64, size - at) and source[at + length] == source[at + length - offset]:
                length += 1
            target = put_literal(target, source + anchor, at - anchor)
            target[0] = (length - 1) << 2 | 2
            store16(target + 1, offset)
            target += 3
            at = anchor = at + length
        target = put_literal(target, source + anchor, size - anchor)
        blocks[index].target_size = target - blocks[index].target


cdef bint decode(Block* block) noexcept nogil:
    cdef Cursor cursor = cursor_over(block.source, block.source_size)
    if read_varint(&cursor) != <uint64_t>block.target_size or cursor.failed:
        return False
    cdef const uint8_t* source = cursor.position
    cdef int64_t done = 0, length, offset, extra, index
    cdef int tag
    while source < cursor.end:
        tag = source[0]
        length = (tag >> 2) + 1
        extra = 1 << ((tag & 3) - 1) if tag & 3 else max(length - 60, 0)
        offset = load32(source + 1) & low_bits(8 * extra)
        source += 1 + extra
        if tag & 3 == 0:
            length = offset + 1 if extra else length
            if length > cursor.end - source or length > block.target_size - done:
                return False
            memcpy(block.target + done, source, length)
            source += length
        else:
            if tag & 3 == 1:
                length, offset = 4 + (tag >> 2 & 7), offset | tag >> 5 << 8
            if not 0 < offset <= done or length > block.target_size - done:
                return False
            for index in range(done, done + length):
                block.target[index] = block.target[index - offset]
        done += length
    return source == cursor.end and done == block.target_size


cdef int snappy_decompress(Block* blocks, int count) noexcept nogil:
    cdef int index
    for index in range(count):
        if not decode(&blocks[index]):
            return index
    return -1

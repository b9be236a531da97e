# The checked cursor through which every length and number in a file is read.
#
# A read past the end gives zero or NULL and sets `failed`, which stays set. A parser can so read
# a group of fields and test once, before it uses any of them.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from parquetx._core.bits cimport expected, load32, rare

cdef enum:
    MAX_VARINT_SIZE = 10

cdef struct Cursor:
    const uint8_t* position
    const uint8_t* end
    bint failed


cdef inline Cursor cursor_over(const uint8_t* data, int64_t size) noexcept nogil:
    return Cursor(data, data + size, False)


cdef inline int64_t remaining(const Cursor* cursor) noexcept nogil:
    return cursor.end - cursor.position


cdef inline void abandon(Cursor* cursor) noexcept nogil:
    cursor.position = cursor.end
    cursor.failed = True


cdef inline const uint8_t* take(Cursor* cursor, uint64_t size) noexcept nogil:
    cdef const uint8_t* start = cursor.position
    if rare(size > <uint64_t>remaining(cursor)):
        abandon(cursor)
        return NULL
    cursor.position += size
    return start


cdef inline Cursor take_cursor(Cursor* cursor, uint64_t size) noexcept nogil:
    cdef const uint8_t* start = take(cursor, size)
    return Cursor(start, cursor.position, False) if start else cursor[0]


cdef inline uint8_t read_byte(Cursor* cursor) noexcept nogil:
    if rare(cursor.position == cursor.end):
        cursor.failed = True
        return 0
    cdef uint8_t byte = cursor.position[0]
    cursor.position += 1
    return byte


cdef inline uint32_t read_uint32(Cursor* cursor) noexcept nogil:
    cdef const uint8_t* start = take(cursor, 4)
    return load32(start) if start else 0


cdef inline uint64_t read_varint(Cursor* cursor) noexcept nogil:
    cdef uint8_t byte = read_byte(cursor)
    cdef uint64_t value = byte & 0x7F
    cdef int shift = 7
    if expected(byte < 0x80):
        return value
    while shift < 7 * MAX_VARINT_SIZE:
        byte = read_byte(cursor)
        value |= <uint64_t>(byte & 0x7F) << shift
        if byte < 0x80:
            return value
        shift += 7
    abandon(cursor)
    return 0


cdef inline uint8_t* write_varint(uint8_t* target, uint64_t value) noexcept nogil:
    """The caller has room for MAX_VARINT_SIZE bytes. Gives the position after the number."""
    while value >= 0x80:
        target[0] = value | 0x80
        target += 1
        value >>= 7
    target[0] = value
    return target + 1


cdef inline int64_t read_zigzag(Cursor* cursor) noexcept nogil:
    cdef uint64_t value = read_varint(cursor)
    return <int64_t>((value >> 1) ^ -(value & 1))


cdef inline uint8_t* write_zigzag(uint8_t* target, int64_t value) noexcept nogil:
    return write_varint(target, (<uint64_t>value << 1) ^ <uint64_t>(value >> 63))

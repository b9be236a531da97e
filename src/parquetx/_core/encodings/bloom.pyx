"""Looks up many values in a bloom filter's bitset, for those who check a file."""


cdef inline bint contains(bytes bitset, const uint8_t* value, int64_t size) except -1:
    cdef uint64_t hash = xxhash64(value, size)
    cdef int64_t blocks = len(bitset) // BLOCK_SIZE
    if blocks == 0:
        raise ValueError("a bitset has at least one block")
    return block_contains(<const uint8_t*>bitset + BLOCK_SIZE * block_of(hash, blocks), hash)


def holds_byte_arrays(bytes bitset not None, values):
    cdef bytes value
    for value in values:
        if not contains(bitset, value, len(value)):
            return False
    return True


def holds_fixed(bytes bitset not None, bytes values not None, int64_t width):
    """`values` lie end to end, as in PLAIN."""
    cdef int64_t index
    for index in range(len(values) // max(width, 1)):
        if not contains(bitset, <const uint8_t*>values + index * width, max(width, 0)):
            return False
    return True

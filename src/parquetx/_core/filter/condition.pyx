"""What a filter asks of one column, and whether a value meets that.

Values are compared as they are stored, so bounds, dictionaries and pages share one comparison.
A value's rank is the number of boundaries up to and including it.
"""

cimport cython
from libc.stdint cimport INT64_MIN, int8_t, int32_t, uint64_t
from libc.string cimport memcmp, memcpy

from parquetx._core cimport parquet
from parquetx._core.arrow cimport abi
from parquetx._core.bits cimport load32, load64, low_bits, swap_bytes
from parquetx._core.memory cimport append, release
from parquetx._core.read.shape cimport INT96_TIMESTAMP
from parquetx._core.status cimport Error, Status, reset_error, to_exception

cdef dict ORDERS = {
    "signed": SIGNED, "unsigned": UNSIGNED, "floating": FLOATING,
    "short decimal": SHORT_BIG_ENDIAN, "bytes": BYTES, "long decimal": LONG_BIG_ENDIAN,
}


@cython.final
cdef class Condition:
    def __cinit__(self, criterion):
        cdef Test* test = &self.test
        cdef Error error
        cdef int64_t key
        cdef Span span
        cdef Status status
        self.column, self.probes = criterion.column, criterion.probes
        self.boundaries = list(criterion.boundaries)
        self.trusts_bounds = criterion.trusts_bounds
        self.trusts_signed_bounds = criterion.trusts_signed_bounds
        test.order, test.bits = ORDERS[criterion.order], criterion.bits
        test.starts_inside, test.valid_level = criterion.starts_inside, criterion.valid_level
        test.matches_null, test.matches_nan = criterion.matches_null, criterion.matches_nan
        test.boundary_count = len(self.boundaries)
        describe_leaf(&test.leaf, self.column, criterion.nanoseconds_per_tick, test.boundary_count)
        reset_error(&error)
        for boundary in self.boundaries:
            if test.order >= BYTES:
                span = Span(<bytes?>boundary, len(boundary))
                status = append(&self.storage, &span, sizeof(span), &error)
            else:
                key = boundary + INT64_MIN if test.order == UNSIGNED else boundary
                status = append(&self.storage, &key, sizeof(key), &error)
            if status:
                raise to_exception(&error)
        test.keys, test.spans = <int64_t*>self.storage.data, <Span*>self.storage.data

    def __dealloc__(self):
        release(&self.storage)


cdef int describe_leaf(
    Leaf* leaf, column, int64_t nanoseconds_per_tick, bint needs_values
) except -1:
    leaf.column, leaf.physical = column.index, column.physical_type
    leaf.plain_width = parquet.plain_width(leaf.physical, column.type_length)
    leaf.width = leaf.plain_width
    leaf.max_repetition = column.max_repetition_level
    leaf.max_definition = column.max_definition_level
    leaf.layout = abi.FIXED if leaf.width else abi.LARGE_BINARY
    if not needs_values:
        leaf.layout = abi.ALL_NULL
    elif leaf.physical == parquet.BOOLEAN:
        leaf.layout, leaf.width = abi.BITS, 1  # tested as bytes
    elif leaf.physical == parquet.INT96:
        leaf.conversion, leaf.width = INT96_TIMESTAMP, 8
        leaf.nanoseconds_per_tick = nanoseconds_per_tick
    return 0


cdef inline int64_t key_of(Order order, int bits, uint64_t word) noexcept nogil:
    """Keys rise with their values. `word` starts with a value, and the rest of it is ignored."""
    if order == UNSIGNED:
        return (word & low_bits(bits)) ^ INT64_MIN
    if order == SHORT_BIG_ENDIAN:
        return <int64_t>swap_bytes(word) >> (64 - bits)
    cdef int64_t number = <int64_t>(word << (64 - bits)) >> (64 - bits)
    # A float has a sign and a magnitude. NaNs come to lie beyond the infinities.
    return number ^ (number >> 63 & low_bits(bits - 1)) if order == FLOATING else number


cdef bint key_of_bound(const Test* test, Span bound, int64_t* key) noexcept nogil:
    """False if the bytes are no value of the column's type, or are NaN."""
    cdef uint64_t word = 0
    cdef int fraction = 10 if test.bits == 16 else 23 if test.bits == 32 else 52
    if bound.size != test.leaf.width:
        return False
    memcpy(&word, bound.data, bound.size)
    key[0] = key_of(test.order, test.bits, word)
    if test.order == FLOATING:
        return word & low_bits(test.bits - 1) <= low_bits(test.bits - 1) - low_bits(fraction)
    return key[0] == key_of(test.order, 8 * bound.size, word)


cdef inline int64_t search_keys(const int64_t* keys, int64_t count, int64_t key) noexcept nogil:
    cdef int64_t rank = 0
    while count > 1:
        rank += count // 2 if keys[rank + count // 2] <= key else 0
        count -= count // 2
    return rank + (count > 0 and keys[rank] <= key)


cdef int64_t rank_of_key(const Test* test, int64_t key) noexcept nogil:
    return search_keys(test.keys, test.boundary_count, key)


cdef inline int byte_from_end(Span number, int64_t position) noexcept nogil:
    if position < number.size:
        return number.data[number.size - 1 - position]
    return <uint8_t>(<int8_t>number.data[0] >> 7) if number.size else 0


cdef int compare_numbers(Span left, Span right) noexcept nogil:
    """Big-endian two's complement numbers of any two lengths."""
    cdef int64_t position = max(left.size, right.size)
    cdef int difference = byte_from_end(right, position) - byte_from_end(left, position)  # signs
    while position and not difference:
        position -= 1
        difference = byte_from_end(left, position) - byte_from_end(right, position)
    return difference


cdef inline int compare(Order order, Span left, Span right) noexcept nogil:
    if order == LONG_BIG_ENDIAN:
        return compare_numbers(left, right)
    cdef int64_t common = min(left.size, right.size)
    cdef int difference = 0
    if common:
        difference = left.data[0] - right.data[0] or memcmp(left.data, right.data, common)
    return difference or (left.size > right.size) - (left.size < right.size)


cdef int compare_bytes(Order order, Span left, Span right) noexcept nogil:
    return compare(order, left, right)


cdef int64_t rank_of_bytes(const Test* test, Span value) noexcept nogil:
    cdef int64_t low = 0, high = test.boundary_count, middle
    while low < high:
        middle = (low + high) // 2
        if compare(test.order, test.spans[middle], value) <= 0:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline void load_keys(
    Order order, int bits, const uint8_t* values, int64_t width, int64_t count, int64_t* keys
) noexcept nogil:
    cdef int64_t index
    for index in range(count):
        keys[index] = key_of(order, bits, load64(values + index * width))


cdef void test_fixed(
    const Test* test, const uint8_t* values, int64_t count, uint8_t* flags
) noexcept nogil:
    cdef int64_t keys[parquet.BATCH]
    cdef int64_t index, width = test.leaf.width
    if test.order >= BYTES:
        for index in range(count):
            flags[index] = is_inside(test, rank_of_bytes(test, Span(values + index * width, width)))
        return
    if test.order == SIGNED and test.bits == 64:
        test_keys(test, <const int64_t*>values, count, flags)
        return
    if test.order == SIGNED and test.bits == 32:
        for index in range(count):
            keys[index] = <int32_t>load32(values + 4 * index)
    elif test.order == FLOATING and test.bits == 64:
        load_keys(FLOATING, 64, values, 8, count, keys)
    else:
        load_keys(test.order, test.bits, values, width, count, keys)
    test_keys(test, keys, count, flags)


cdef void test_keys(
    const Test* test, const int64_t* keys, int64_t count, uint8_t* flags
) noexcept nogil:
    cdef const int64_t* boundaries = test.keys
    cdef int64_t index, boundary_count = test.boundary_count
    cdef int64_t first = boundaries[0], last = boundaries[boundary_count - 1]
    cdef uint8_t below = test.starts_inside
    if boundary_count == 1:
        for index in range(count):
            flags[index] = below ^ (keys[index] >= first)
    elif boundary_count == 2:
        for index in range(count):
            flags[index] = below ^ (<uint64_t>(keys[index] - first) < <uint64_t>(last - first))
    else:
        for index in range(count):
            flags[index] = below ^ (search_keys(boundaries, boundary_count, keys[index]) & 1)

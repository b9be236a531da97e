"""What a filter asks of one column, and whether a value meets that.

Values are compared as they are stored, so bounds, dictionaries and pages share one comparison.
A value's rank is the number of boundaries up to and including it.
"""

cimport cython
from libc.stdint cimport INT64_MIN, int32_t, uint64_t

from parquetx._core cimport parquet
from parquetx._core.arrow cimport abi
from parquetx._core.bits cimport load32, load64
from parquetx._core.filter.order cimport (
    BYTES,
    FLOATING,
    SIGNED,
    UNSIGNED,
    compare_bytes,
    key_of,
    order_named,
)
from parquetx._core.geospatial.region cimport fill_region
from parquetx._core.read.field_tree cimport INT96_TIMESTAMP, choose_rebase
from parquetx._core.runtime.memory cimport append, release
from parquetx._core.runtime.status cimport Error, Status, reset_error, to_exception


@cython.final
cdef class Condition:
    def __cinit__(self, predicate):
        cdef Test* test = &self.test
        cdef Error error
        cdef int64_t key
        cdef Span span
        cdef Status status
        self.column, self.probes = predicate.column, predicate.probes
        self.boundaries = list(predicate.boundaries)
        self.trust = <Trust?>predicate.trust
        test.order, test.bits = order_named(predicate.order), predicate.bits
        test.starts_inside, test.valid_level = predicate.starts_inside, predicate.valid_level
        test.matches_null, test.matches_nan = predicate.matches_null, predicate.matches_nan
        test.boundary_count, test.is_on_elements = len(self.boundaries), predicate.is_on_elements
        if predicate.boxes:
            fill_region(&test.region, predicate.boxes, predicate.edges, &self.storage)
        describe_leaf(
            &test.leaf, self.column, predicate.nanoseconds_per_tick,
            test.boundary_count or test.region.count,
        )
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
    return choose_rebase(leaf, column)


cdef inline int64_t search_keys(const int64_t* keys, int64_t count, int64_t key) noexcept nogil:
    cdef int64_t rank = 0
    while count > 1:
        rank += count // 2 if keys[rank + count // 2] <= key else 0
        count -= count // 2
    return rank + (count > 0 and keys[rank] <= key)


cdef int64_t rank_of_key(const Test* test, int64_t key) noexcept nogil:
    return search_keys(test.keys, test.boundary_count, key)


cdef int64_t rank_of_bytes(const Test* test, Span value) noexcept nogil:
    cdef int64_t low = 0, high = test.boundary_count, middle
    while low < high:
        middle = (low + high) // 2
        if compare_bytes(test.order, test.spans[middle], value) <= 0:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline void load_keys(
    KeyOrder order, int bits, const uint8_t* values, int64_t width, int64_t count, int64_t* keys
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

cimport cython
from libc.stdint cimport int64_t, uint8_t

from parquetx._core.arrow.abi cimport Span
from parquetx._core.filter.order cimport KeyOrder
from parquetx._core.filter.trust cimport Trust
from parquetx._core.geospatial.region cimport Region
from parquetx._core.read.field_tree cimport Leaf
from parquetx._core.runtime.memory cimport Buffer

# A set of values. Going up, each boundary enters the set or leaves it.
cdef struct Test:
    Leaf leaf
    KeyOrder order
    int bits  # of a value that has a key
    int64_t boundary_count
    const int64_t* keys
    const Span* spans
    bint starts_inside
    bint matches_null
    bint matches_nan
    int valid_level  # below this definition level, a row counts as null
    bint is_on_elements  # a row matches if any of its values does
    Region region  # if it has boxes, they take the place of the boundaries


@cython.final
cdef class Condition:
    cdef Test test
    cdef readonly object column
    cdef Buffer storage
    cdef list boundaries
    cdef Trust trust
    cdef list probes


cdef int64_t rank_of_key(const Test* test, int64_t key) noexcept nogil
cdef int64_t rank_of_bytes(const Test* test, Span value) noexcept nogil

# Gives a flag for each of at most BATCH values, which lie in a padded Buffer.
cdef void test_fixed(
    const Test* test, const uint8_t* values, int64_t count, uint8_t* flags
) noexcept nogil


cdef inline bint is_inside(const Test* test, int64_t rank) noexcept nogil:
    return (rank & 1) ^ test.starts_inside

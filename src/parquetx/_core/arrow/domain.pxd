from libc.stdint cimport int64_t, uint8_t, uint64_t

from parquetx._core.arrow.field cimport ArrowField

# A valid value is at most `span` above `lowest`. In both, the least significant word comes first.
cdef struct Domain:
    int width  # 0 if any bits are a value of the type
    bint is_time
    uint64_t lowest[4]
    uint64_t span[4]


cdef int find_domain(ArrowField field, Domain* domain) except -1
cdef bint all_within(const Domain* domain, const uint8_t* values, int64_t count) noexcept nogil


cdef inline const char* violation(const Domain* domain) noexcept nogil:
    if domain.is_time:
        return "a time is not within a day"
    return "a decimal has more digits than its precision"

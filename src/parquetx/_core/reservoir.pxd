from libc.stdint cimport int64_t, uint8_t

cdef enum:
    HUGE_PAGE = 2 << 20
    SMALLEST_MAPPING = 1 << 20
    SMALLEST_KEPT = 64 << 10

# Mapped if its size is at least SMALLEST_MAPPING, and otherwise from malloc.
cdef struct Allocation:
    uint8_t* start
    int64_t size


cdef Allocation take_kept(int64_t size) noexcept nogil
cdef void retire(Allocation block) noexcept nogil

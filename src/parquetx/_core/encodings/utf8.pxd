from libc.stdint cimport int64_t, uint8_t


cdef bint is_utf8(const uint8_t* data, const int64_t* offsets, int64_t count) noexcept nogil

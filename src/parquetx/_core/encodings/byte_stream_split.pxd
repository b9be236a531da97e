from libc.stdint cimport int64_t, uint8_t


cdef void split_streams(
    const uint8_t* values, int width, int64_t count, uint8_t* streams
) noexcept nogil
cdef void join_streams(
    const uint8_t* streams, int width, int64_t count, uint8_t* values
) noexcept nogil

from libc.stdint cimport int64_t, uint8_t


# `valid` has one bit for each of `count` slots, from bit `start`. `dense` has 32 spare bytes.
cdef void spread(
    const uint8_t* dense, int64_t width, const uint8_t* valid, int64_t start, int64_t count,
    uint8_t* slots,
) noexcept nogil
cdef void spread_bits(
    const uint8_t* dense, const uint8_t* valid, int64_t start, int64_t count, uint8_t* slots
) noexcept nogil
cdef void spread_offsets(
    const int64_t* dense, const uint8_t* valid, int64_t start, int64_t count, uint8_t* slots,
    int width,
) noexcept nogil
cdef int64_t squeeze(
    const uint8_t* slots, int64_t width, const uint8_t* valid, int64_t start, int64_t count,
    uint8_t* dense,
) noexcept nogil

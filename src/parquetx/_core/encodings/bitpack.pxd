# Values of `width` bits, packed from the lowest bit of each byte up. Kernels work on whole groups
# of eight values, which take exactly `width` bytes. Packed bytes always lie in a padded Buffer.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from parquetx._core.bits cimport load64, low_bits, store64


cdef void unpack_words(
    const uint8_t* source, int width, uint32_t* target, int64_t groups
) noexcept nogil
cdef void pack_words(
    const uint32_t* source, int width, uint8_t* target, int64_t groups
) noexcept nogil
cdef void unpack_longs(
    const uint8_t* source, int width, uint64_t* target, int64_t groups
) noexcept nogil
cdef void pack_longs(
    const uint64_t* source, int width, uint8_t* target, int64_t groups
) noexcept nogil


cdef inline uint32_t unpack_one(const uint8_t* source, int width, int64_t index) noexcept nogil:
    cdef int64_t bit = index * width
    return (load64(source + (bit >> 3)) >> (bit & 7)) & low_bits(width)


# Up to 8 bits wide, a group fits one word: halve it three times, or join halves three times.

cdef inline void unpack_bytes(
    const uint8_t* source, int width, uint8_t* target, int64_t groups
) noexcept nogil:
    cdef uint64_t fours = low_bits(4 * width)
    cdef uint64_t twos = low_bits(2 * width) * 0x0000000100000001ULL
    cdef uint64_t ones = low_bits(width) * 0x0001000100010001ULL
    cdef uint64_t word
    cdef int64_t group
    for group in range(groups):
        word = load64(source + group * width)
        word = (word & fours) | ((word >> 4 * width) & fours) << 32
        word = (word & twos) | ((word >> 2 * width) & twos) << 16
        store64(target + 8 * group, (word & ones) | ((word >> width) & ones) << 8)


cdef inline void pack_bytes(
    const uint8_t* source, int width, uint8_t* target, int64_t groups
) noexcept nogil:
    cdef uint64_t word
    cdef int64_t group
    for group in range(groups):
        word = load64(source + 8 * group)
        word = (word & 0x00FF00FF00FF00FFULL) | ((word >> 8) & 0x00FF00FF00FF00FFULL) << width
        word = (word & 0x0000FFFF0000FFFFULL) | ((word >> 16) & 0x0000FFFF0000FFFFULL) << 2 * width
        store64(target + group * width, (word & 0xFFFFFFFFULL) | (word >> 32) << 4 * width)

# Words and bitmaps. Bit i of a bitmap is bit i % 8 of byte i / 8, in Parquet and in Arrow alike.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset


cdef extern from "builtins.h" nogil:
    uint16_t load16 "px_load16"(const void* source)
    uint32_t load32 "px_load32"(const void* source)
    uint64_t load64 "px_load64"(const void* source)
    void store16 "px_store16"(void* target, uint16_t value)
    void store32 "px_store32"(void* target, uint32_t value)
    void store64 "px_store64"(void* target, uint64_t value)
    uint64_t fold_multiply "px_fold_multiply"(uint64_t a, uint64_t b)
    bint expected "px_likely"(bint condition)
    bint rare "px_unlikely"(bint condition)
    int64_t atomic_add "px_atomic_add"(int64_t* counter, int64_t amount)  # gives the new value
    int64_t atomic_load "px_atomic_load"(const int64_t* counter)
    void atomic_store "px_atomic_store"(int64_t* counter, int64_t value)
    int popcount "__builtin_popcountll"(uint64_t word)
    int trailing_zeros "__builtin_ctzll"(uint64_t nonzero)
    int leading_zeros "__builtin_clzll"(uint64_t nonzero)
    uint64_t swap_bytes "__builtin_bswap64"(uint64_t word)
    bint multiply_overflows "__builtin_mul_overflow"(int64_t a, int64_t b, int64_t* product)
    bint add_overflows "__builtin_add_overflow"(int64_t a, int64_t b, int64_t* total)
    void prefetch "__builtin_prefetch"(const void* address)


cdef inline int bit_width(uint64_t value) noexcept nogil:
    return 64 - leading_zeros(value) if value else 0


cdef inline uint64_t low_bits(int64_t count) noexcept nogil:
    """A word with its lowest `count` bits set, for any count from 0 up."""
    return (<uint64_t>1 << count) - 1 if count < 64 else <uint64_t>-1


cdef inline int64_t bytes_for_bits(int64_t count) noexcept nogil:
    return (count + 7) >> 3


cdef inline bint get_bit(const uint8_t* bitmap, int64_t index) noexcept nogil:
    return (bitmap[index >> 3] >> (index & 7)) & 1


cdef inline uint64_t get_bits(const uint8_t* bitmap, int64_t start, int64_t count) noexcept nogil:
    """Up to 64 bits from `start`. Reads no byte beyond them, so foreign bitmaps are safe."""
    cdef const uint8_t* first = bitmap + (start >> 3)
    cdef int shift = start & 7
    cdef int64_t size = bytes_for_bits(shift + count)
    cdef uint64_t word = 0
    if size < 8:
        memcpy(&word, first, size)
        return (word >> shift) & low_bits(count)
    word = load64(first) >> shift
    if size > 8:
        word |= <uint64_t>first[8] << (64 - shift)
    return word & low_bits(count)


cdef inline void put_bits(uint8_t* bitmap, int64_t start, uint64_t word) noexcept nogil:
    """Append a word at `start`. Overwrites nine bytes, so `bitmap` must be a padded Buffer."""
    cdef uint8_t* first = bitmap + (start >> 3)
    cdef int shift = start & 7
    store64(first, (first[0] & ((1 << shift) - 1)) | (word << shift))
    first[8] = (word >> 1) >> (63 - shift)


cdef inline void put_run(uint8_t* bitmap, int64_t start, int64_t count, bint bit) noexcept nogil:
    """Append `count` copies of `bit` to a padded bitmap."""
    put_bits(bitmap, start, -<uint64_t>bit)
    if count > 64:
        memset(bitmap + (start >> 3) + 8, -bit, bytes_for_bits(count) - 7)


cdef inline int64_t copy_bits(
    uint8_t* bitmap, int64_t start, const uint8_t* source, int64_t source_start, int64_t count
) noexcept nogil:
    """Append bits to a padded bitmap, and give the number of ones among them."""
    cdef int64_t done = 0, ones = 0
    cdef uint64_t word
    while done < count:
        word = get_bits(source, source_start + done, min(count - done, 64))
        put_bits(bitmap, start + done, word)
        ones += popcount(word)
        done += 64
    return ones


cdef inline int64_t count_ones(const uint8_t* bitmap, int64_t start, int64_t count) noexcept nogil:
    cdef int64_t done = 0, ones = 0
    while done < count:
        ones += popcount(get_bits(bitmap, start + done, min(count - done, 64)))
        done += 64
    return ones


cdef inline uint64_t bits_to_bytes(uint8_t bits) noexcept nogil:
    """Eight bits as eight bytes of 0 or 1."""
    cdef uint64_t alone = (bits * 0x0101010101010101ULL) & 0x8040201008040201ULL
    return ((alone + 0x7F7F7F7F7F7F7F7FULL) >> 7) & 0x0101010101010101ULL


cdef inline uint8_t bytes_to_bits(uint64_t flags) noexcept nogil:
    """Eight bytes of 0 or 1 as eight bits."""
    return (flags * 0x0102040810204080ULL) >> 56

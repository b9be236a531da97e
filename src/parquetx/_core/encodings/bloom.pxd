# Split-block bloom filters, and the XXH64 hash that they take of a value's PLAIN bytes.
#
# A filter is a row of blocks of eight 32-bit words. The upper half of a hash chooses a block, and
# the lower half one bit in each of its words. A byte array is hashed without its length.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from parquetx._core.bits cimport load32, load64, store32

cdef enum:
    BLOCK_SIZE = 32
    BLOCK_WORDS = 8
    STRIPE_SIZE = 32  # of XXH64

cdef extern from "bloom.h" nogil:
    const uint64_t PRIME_1, PRIME_2, PRIME_3, PRIME_4, PRIME_5
    const uint32_t SALTS[BLOCK_WORDS]


cdef inline uint64_t rotate_left(uint64_t value, int count) noexcept nogil:
    return value << count | value >> (64 - count)


cdef inline uint64_t mix_lane(uint64_t accumulator, uint64_t lane) noexcept nogil:
    return rotate_left(accumulator + lane * PRIME_2, 31) * PRIME_1


cdef inline uint64_t hash_stripes(const uint8_t* data, const uint8_t* end) noexcept nogil:
    cdef uint64_t[4] lanes = [PRIME_1 + PRIME_2, PRIME_2, 0, -PRIME_1]
    cdef int lane
    while data < end:
        for lane in range(4):
            lanes[lane] = mix_lane(lanes[lane], load64(data + 8 * lane))
        data += STRIPE_SIZE
    cdef uint64_t hash = (
        rotate_left(lanes[0], 1) + rotate_left(lanes[1], 7)
        + rotate_left(lanes[2], 12) + rotate_left(lanes[3], 18)
    )
    for lane in range(4):
        hash = (hash ^ mix_lane(0, lanes[lane])) * PRIME_1 + PRIME_4
    return hash


cdef inline uint64_t xxhash64(const uint8_t* data, int64_t size) noexcept nogil:
    """With seed 0. Reads no byte beyond `size`."""
    cdef int64_t done = size & -STRIPE_SIZE
    cdef uint64_t hash = (hash_stripes(data, data + done) if done else PRIME_5) + size
    while size - done >= 8:
        hash = rotate_left(hash ^ mix_lane(0, load64(data + done)), 27) * PRIME_1 + PRIME_4
        done += 8
    if size - done >= 4:
        hash = rotate_left(hash ^ load32(data + done) * PRIME_1, 23) * PRIME_2 + PRIME_3
        done += 4
    while done < size:
        hash = rotate_left(hash ^ data[done] * PRIME_5, 11) * PRIME_1
        done += 1
    hash = (hash ^ hash >> 33) * PRIME_2
    hash = (hash ^ hash >> 29) * PRIME_3
    return hash ^ hash >> 32


cdef inline int64_t block_of(uint64_t hash, int64_t block_count) noexcept nogil:
    return (hash >> 32) * <uint64_t>block_count >> 32


cdef inline uint32_t bit_in_word(uint64_t hash, int word) noexcept nogil:
    return <uint32_t>1 << (<uint32_t>(<uint32_t>hash * SALTS[word]) >> 27)


cdef inline bint block_contains(const uint8_t* block, uint64_t hash) noexcept nogil:
    cdef uint32_t missing = 0
    cdef int word
    for word in range(BLOCK_WORDS):
        missing |= bit_in_word(hash, word) & ~load32(block + 4 * word)
    return missing == 0


cdef inline void block_insert(uint8_t* block, uint64_t hash) noexcept nogil:
    cdef int word
    for word in range(BLOCK_WORDS):
        store32(block + 4 * word, load32(block + 4 * word) | bit_in_word(hash, word))

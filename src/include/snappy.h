/* What the Snappy encoder needs beyond Cython. */
#pragma once

#include "builtins.h"

/* The same address, but the optimiser cannot tell. */
static inline const uint8_t *px_disguise(const uint8_t *address) {
    __asm__ volatile("" : "+r"(address));
    return address;
}

#if defined(__SSE2__)
#include <emmintrin.h>

/* How many of the first sixteen bytes agree before one differs. */
static inline uint32_t px_common_prefix16(const uint8_t *a, const uint8_t *b) {
    __m128i left = _mm_loadu_si128((const __m128i *)a);
    __m128i right = _mm_loadu_si128((const __m128i *)b);
    return __builtin_ctz(~_mm_movemask_epi8(_mm_cmpeq_epi8(left, right)));
}
#else
static inline uint32_t px_common_prefix16(const uint8_t *a, const uint8_t *b) {
    uint64_t low = px_load64(a) ^ px_load64(b);
    uint64_t high = px_load64(a + 8) ^ px_load64(b + 8);
    uint32_t low_bits = low ? __builtin_ctzll(low) : 64;
    uint32_t high_bits = high ? __builtin_ctzll(high) : 64;
    return (low_bits + (high_bits & -(low_bits >> 6))) >> 3;
}
#endif

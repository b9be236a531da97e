/* Compares many levels or indices at once. SSE2 is part of every x86-64, so it needs no dispatch. */
#pragma once

#include "simd.h"

/* Bit i is set if levels[i] >= least. */
static inline uint64_t px_at_least(const uint8_t *levels, uint8_t least) {
    uint64_t mask = 0;
#if PX_X86
    for (int i = 0; i < 64; i += 16) {
        __m128i some = _mm_loadu_si128((const __m128i *)(levels + i));
        __m128i equal = _mm_cmpeq_epi8(_mm_max_epu8(some, _mm_set1_epi8(least)), some);
        mask |= (uint64_t)_mm_movemask_epi8(equal) << i;
    }
#else
    uint8_t flags[64];
    for (int i = 0; i < 64; i++) flags[i] = levels[i] >= least;
    for (int i = 0; i < 64; i += 8) mask |= (px_load64(flags + i) * 0x0102040810204080) >> 56 << i;
#endif
    return mask;
}

/* Whether `count` 32-bit words, a multiple of four, all equal `value`. */
static inline int px_all_words_are(const void *words, uint32_t value, int count) {
#if PX_X86
    __m128i differing = _mm_setzero_si128();
    for (int i = 0; i < count / 4; i++)
        differing |= _mm_loadu_si128((const __m128i *)words + i) ^ _mm_set1_epi32(value);
    return _mm_movemask_epi8(_mm_cmpeq_epi8(differing, _mm_setzero_si128())) == 0xFFFF;
#else
    uint32_t differing = 0;
    for (int i = 0; i < count; i++) differing |= px_load32((const char *)words + 4 * i) ^ value;
    return differing == 0;
#endif
}

/* Compiler builtins that Cython cannot spell: unaligned access, atomics, wide products. */
#pragma once

#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "parquetx needs a little-endian machine"
#endif

#define PX_UNALIGNED(bits)                                            \
    static inline uint##bits##_t px_load##bits(const void *from) {    \
        uint##bits##_t value;                                         \
        memcpy(&value, from, sizeof value);                           \
        return value;                                                 \
    }                                                                 \
    static inline void px_store##bits(void *to, uint##bits##_t value) { \
        memcpy(to, &value, sizeof value);                             \
    }
PX_UNALIGNED(16)
PX_UNALIGNED(32)
PX_UNALIGNED(64)

#define px_likely(condition) __builtin_expect(!!(condition), 1)
#define px_unlikely(condition) __builtin_expect(!!(condition), 0)

#define px_atomic_add(counter, amount) __atomic_add_fetch(counter, amount, __ATOMIC_SEQ_CST)
#define px_atomic_load(counter) __atomic_load_n(counter, __ATOMIC_SEQ_CST)
#define px_atomic_store(counter, value) __atomic_store_n(counter, value, __ATOMIC_SEQ_CST)

/* The high and low halves of a 128-bit product, folded: the mixing step of the hash tables. */
static inline uint64_t px_fold_multiply(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

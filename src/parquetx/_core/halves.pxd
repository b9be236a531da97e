# IEEE 754 numbers of 16 bits, which not every C compiler has.

from libc.math cimport INFINITY, NAN, fabs, ldexp
from libc.stdint cimport uint16_t, uint32_t, uint64_t

from parquetx._core.bits cimport load64


cdef inline double half_to_double(uint32_t bits) noexcept nogil:
    cdef int exponent = (bits >> 10) & 31, fraction = bits & 1023
    cdef double size
    if exponent == 31:
        size = NAN if fraction else INFINITY
    else:
        size = ldexp(fraction + 1024, exponent - 25) if exponent else ldexp(fraction, -24)
    return -size if bits >> 15 else size


cdef inline uint16_t double_to_half(double value) noexcept nogil:
    """Exact if a half can hold the value. Digits that it cannot hold are cut off."""
    cdef uint64_t bits = load64(&value)
    cdef uint16_t sign = (bits >> 48) & 0x8000
    if value != value:
        return sign | 0x7E00
    if fabs(value) > 65504:
        return sign | 0x7C00
    if fabs(value) < ldexp(1, -14):
        return sign | <uint16_t>ldexp(fabs(value), 24)
    return sign | (((bits >> 42) & 0x1FFFFF) - ((1023 - 15) << 10))

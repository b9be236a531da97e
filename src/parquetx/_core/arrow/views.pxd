# Views of strings that lie in one padded Buffer.

from libc.stdint cimport int64_t, uint8_t

from parquetx._core.arrow.abi cimport LONGEST_INLINE_VIEW
from parquetx._core.bits cimport load32, load64, low_bits, store32, store64


cdef inline void make_view(
    const uint8_t* data, int64_t offset, int64_t size, uint8_t* view
) noexcept nogil:
    cdef bint is_inline = size <= LONGEST_INLINE_VIEW
    cdef int64_t head = min(size, 4), tail = min(size - head, 8)
    store32(view, size)
    store32(view + 4, load32(data + offset) & low_bits(8 * head))
    # A long value is in buffer 0, at `offset`.
    store64(view + 8, load64(data + offset + 4) & low_bits(8 * tail) if is_inline else offset << 32)

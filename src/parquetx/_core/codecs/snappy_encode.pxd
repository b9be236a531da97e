from libc.stdint cimport int64_t

from parquetx._core.codecs.block cimport Block


cdef int64_t encoded_bound(int64_t size) noexcept nogil
cdef void encode_blocks(Block* blocks, int count) noexcept nogil

from libc.stdint cimport int64_t

from parquetx._core.codecs.block cimport Block


cdef int64_t snappy_bound(int64_t size) noexcept nogil
cdef void snappy_compress(Block* blocks, int count) noexcept nogil
cdef int snappy_decompress(Block* blocks, int count) noexcept nogil
cdef bint snappy_decompress_start(Block* block, int64_t size) noexcept nogil

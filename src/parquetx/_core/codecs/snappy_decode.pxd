from libc.stdint cimport int64_t

from parquetx._core.codecs.block cimport Block


cdef int decode_blocks(Block* blocks, int count, int64_t enough) noexcept nogil

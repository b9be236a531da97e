from parquetx._core.codecs.block cimport Block


cdef int decode_blocks(Block* blocks, int count) noexcept nogil

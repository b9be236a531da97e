from parquetx._core.arrow.abi cimport ArrowArray, ArrowArrayStream
from parquetx._core.arrow.chunked cimport Chunk
from parquetx._core.runtime.status cimport Error, Status


cdef object new_capsule(ArrowArrayStream** stream)
cdef Status export_chunk(const Chunk* chunk, ArrowArray* array, Error* error) noexcept nogil

from parquetx._core.arrow.abi cimport ArrowArray
from parquetx._core.guard cimport Limits
from parquetx._core.read.shape cimport Node
from parquetx._core.status cimport Error, Status


cdef Status init_tree(const Node* nodes, int index, ArrowArray* array, Error* error) noexcept nogil
cdef Status seal_tree(
    const Node* nodes, int index, ArrowArray* array, Limits* limits, Error* error
) noexcept nogil

from parquetx._core.arrow.abi cimport ArrowArray
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.arrow.take cimport Picks
from parquetx._core.status cimport Error, Status


cdef Status copy_as(
    ArrowField source_field, const ArrowArray* source, Picks picks, ArrowField field,
    ArrowArray* target, Error* error,
) except? -1

from parquetx._core.arrow.abi cimport ArrowArray
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.arrow.take cimport Shape
from parquetx._core.status cimport Error, Status


cpdef ArrowField collected_field(ArrowField field)
cdef Shape* new_shapes(ArrowField field) except NULL

# Before and after `take` appends to an array of a collected field.
cdef Status start(ArrowField field, ArrowArray* array, Error* error) except? -1
cdef Status seal(ArrowField field, ArrowArray* array, Error* error) except? -1

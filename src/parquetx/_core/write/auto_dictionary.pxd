from parquetx._core.pool cimport Worker
from parquetx._core.status cimport Status
from parquetx._core.write.column cimport ColumnEncoder, Workspace
from parquetx._core.write.feed cimport Rows
from parquetx._core.write.input cimport Input


cdef Status weigh_dictionary(
    ColumnEncoder* encoder, const Input* input, Rows rows, bint are_last, Workspace* workspace,
    Worker* worker,
) noexcept nogil

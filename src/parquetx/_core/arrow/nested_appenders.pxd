from parquetx._core.arrow.appender cimport Appender
from parquetx._core.arrow.field cimport ArrowField


cdef Appender new_appender(ArrowField field, str path)
cdef tuple attribute_names(record_type)

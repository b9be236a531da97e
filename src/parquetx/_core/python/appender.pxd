cimport cython
from libc.stdint cimport int64_t, uint8_t

from parquetx._core.arrow.abi cimport ArrowArray
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.runtime.memory cimport Buffer
from parquetx._core.runtime.status cimport Error


@cython.no_gc
cdef class Appender:
    cdef ArrowField field
    cdef str path
    cdef str expected  # the values that `put` takes, for messages
    cdef list children
    cdef int64_t length
    cdef int64_t marked  # slots in `validity`; all later ones are valid
    cdef Buffer validity
    cdef Buffer values
    cdef Buffer data
    cdef Error error
    cdef object cast  # None, or a function of a value that `put` does not take and of the field

    cdef int cast_with(self, cast) except -1
    cdef int mark_inferred(self) except -1
    cdef int append_other(self, value) except -1
    cdef int append_null(self) except -1
    cdef int append_filler(self) except -1
    cdef bint append_array(self, array) except -1
    cdef int truncate(self, int64_t length) except -1
    cdef int finish(self, ArrowArray* array) except -1
    cdef int reserve_like(self, const ArrowArray* array) except -1
    cdef int64_t nbytes(self) except -1

    cdef bint put(self, value) except -1
    cdef int put_empty(self) except -1
    cdef int drop_values(self, int64_t length) except -1
    cdef int arrange(self) except -1
    cdef bytes last_value(self)

    cdef uint8_t* claim(self, Buffer* buffer, int64_t size) except NULL
    cdef int put_end(self, int64_t end) except -1
    cdef int64_t drop_ends(self, int64_t length) noexcept
    cdef int mark_valid(self) except -1


@cython.no_gc
cdef class BinaryAppender(Appender):
    cdef bint is_text
    cdef int offset_width


cdef inline int append_to(Appender appender, value) except -1:
    """After any exception, the caller truncates the outermost appender."""
    if value is None or not appender.put(value):
        return appender.append_other(value)
    appender.length += 1
    return 0


cdef Appender new_leaf(ArrowField field, str path)
cdef const char* utf8_of(text, Py_ssize_t* size) except NULL

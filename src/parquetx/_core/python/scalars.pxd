cimport cython
from libc.stdint cimport int64_t, uint8_t

from parquetx._core.arrow.field cimport ArrowField


@cython.no_gc
cdef class Scalar:
    cdef int64_t width
    cdef str expected  # the values that `encode` takes, for messages
    cdef bint refuses_rounding  # which only floats ever do

    cdef object decode(self, const uint8_t* source)
    cdef bint encode(self, value, uint8_t* target) except -1


cdef Scalar new_scalar(ArrowField field)
cdef object misfit(value, str problem)
cdef bint is_numpy(value, str type_name) except -1
cdef bint is_missing(value) except -1
cdef bint is_wrapper(value) except -1
cdef object unwrapped(wrapper)

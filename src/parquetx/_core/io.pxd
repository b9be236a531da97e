from libc.stdint cimport int64_t, uint8_t

from parquetx._core.status cimport Error, Status


cdef class Source:
    cdef readonly int64_t size
    cdef int64_t read_ahead  # bytes worth fetching early, to save a request

    cdef Status read_into(
        self, uint8_t* target, int64_t offset, int64_t size, Error* error
    ) noexcept nogil
    cdef Status copy(
        self, uint8_t* target, int64_t offset, int64_t size, Error* error
    ) noexcept nogil


cdef class Sink:
    cdef readonly int64_t position

    cdef Status put(self, const uint8_t* data, int64_t size, Error* error) noexcept nogil
    cdef Status deliver(self, const uint8_t* data, int64_t size, Error* error) noexcept nogil

"""Appenders, which put Python values straight into the buffers of one Arrow array.

This module has what all appenders share, and those of types without children. Buffers start empty
and double.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DATA, PyUnicode_GET_LENGTH
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memcpy, memset

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.abi cimport View, number_at, offset_width
from parquetx._core.arrow.array cimport Storage, init_array, seal_array, storage_of
from parquetx._core.arrow.elements cimport store_integer
from parquetx._core.bits cimport (
    bytes_for_bits,
    bytes_to_bits,
    count_ones,
    load64,
    prefetch,
    put_run,
)
from parquetx._core.python.scalars cimport (
    Scalar,
    is_missing,
    is_wrapper,
    misfit,
    new_scalar,
    unwrapped,
)
from parquetx._core.runtime.memory cimport extend, release, reserve
from parquetx._core.runtime.status cimport to_exception

from parquetx.errors import SchemaError


cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(text)


cdef enum:
    PREFETCH_BYTES = 256


class ArrayFull(Exception):
    """The value needs offsets or indices beyond those of its type. A new array may take it."""


cdef Appender new_leaf(ArrowField field, str path):
    if field.layout == abi.ALL_NULL:
        return Appender(field, path)
    if abi.is_binary(field.layout):
        return BinaryAppender(field, path)
    return FixedAppender(field, path)


cdef inline uint8_t* extend_or_raise(Buffer* buffer, int64_t size, Error* error) except NULL:
    cdef uint8_t* start = extend(buffer, size, error)
    if start == NULL:
        raise to_exception(error)
    prefetch(start + PREFETCH_BYTES)  # rows fill more buffers at once than the processor follows
    return start


cdef inline int put_offset(Buffer* offsets, int width, int64_t end, Error* error) except -1:
    if width == 4 and end > INT32_MAX:
        raise ArrayFull
    if offsets.size == 0:
        store_integer(extend_or_raise(offsets, width, error), width, 0)
    store_integer(extend_or_raise(offsets, width, error), width, end)
    return 0


@cython.no_gc
cdef class Appender:
    """By itself, the appender of the null type."""

    def __cinit__(self, ArrowField field not None, str path not None):
        self.field = field
        self.path = path
        self.expected = "None"
        self.children = []

    def __dealloc__(self):
        release(&self.validity)
        release(&self.values)
        release(&self.data)

    # What callers use, beside `append_to`.

    cdef int cast_with(self, cast) except -1:
        """`cast` gives back the very same value if it has no conversion for it."""
        self.cast = cast
        for child in self.children:
            (<Appender>child).cast_with(cast)
        return 0

    cdef int mark_inferred(self) except -1:
        for child in self.children:
            (<Appender>child).mark_inferred()
        return 0

    cdef int append_other(self, value) except -1:
        """A null, a value that stands for another, or else an error: `put` does not take it."""
        if value is not None:
            if type(value) is not float and is_wrapper(value):
                return append_to(self, unwrapped(value))
            if self.cast is not None and (other := self.cast(value, self.field)) is not value:
                return append_to(self, other)
            if not is_missing(value):
                raise misfit(value, f"is of type {type(value).__name__}; expected {self.expected}")
        if not self.field.nullable:
            raise SchemaError("a required value is missing")
        return self.append_null()

    cdef int append_null(self) except -1:
        self.put_empty()
        self.mark_valid()
        put_run(self.validity.data, self.length, 1, False)
        self.length += 1
        self.marked = self.length
        return 0

    cdef int append_filler(self) except -1:
        """Fill a slot under a null parent."""
        if self.field.nullable:
            return self.append_null()
        self.put_empty()
        self.length += 1
        return 0

    cdef bint append_array(self, array) except -1:
        """Append a whole NumPy array, if its memory is already that of this type."""
        return False

    cdef int truncate(self, int64_t length) except -1:
        """Keep the first `length` values, and nothing of one that failed on its way in."""
        self.length = length
        self.marked = min(self.marked, length)
        return self.drop_values(length)

    cdef int finish(self, ArrowArray* array) except -1:
        """Move the buffers to `array`. The caller truncates to 0, and releases `array` always."""
        cdef bint is_dictionary = self.field.dictionary is not None
        cdef int64_t index
        if init_array(array, len(self.children) - is_dictionary, is_dictionary, &self.error):
            raise to_exception(&self.error)
        array.length = self.length
        if self.marked:
            self.mark_valid()
            array.null_count = self.length - count_ones(self.validity.data, 0, self.length)
        self.arrange()
        cdef Storage* storage = storage_of(array)
        storage.validity, self.validity = self.validity, Buffer(NULL, 0, 0)
        storage.values, self.values = self.values, Buffer(NULL, 0, 0)
        storage.data, self.data = self.data, Buffer(NULL, 0, 0)
        if seal_array(array, self.field.layout, &self.error):
            raise to_exception(&self.error)
        for index in range(len(self.children)):
            (<Appender>self.children[index]).finish(
                array.dictionary if is_dictionary else array.children[index]
            )
        return 0

    cdef int reserve_like(self, const ArrowArray* array) except -1:
        """Make room for a little more than `finish` gave, so that no buffer is copied to grow."""
        cdef const Storage* last = storage_of(<ArrowArray*>array)
        cdef int64_t index
        if (
            reserve(&self.values, last.values.size * 9 // 8, &self.error)
            or reserve(&self.data, last.data.size * 9 // 8, &self.error)
        ):
            raise to_exception(&self.error)
        for index in range(array.n_children):
            (<Appender>self.children[index]).reserve_like(array.children[index])
        return 0

    cdef int64_t nbytes(self) except -1:
        cdef int64_t size = bytes_for_bits(self.marked) + self.values.size + self.data.size
        for child in self.children:
            size += (<Appender>child).nbytes()
        return size

    # What each type defines.

    cdef bint put(self, value) except -1:
        """Store a value. False, with nothing stored, for None or a value of another kind."""
        return False

    cdef int put_empty(self) except -1:
        return 0

    cdef int drop_values(self, int64_t length) except -1:
        return 0

    cdef int arrange(self) except -1:
        """Turn the buffers from the form that is easy to append to into Arrow's."""
        return 0

    cdef bytes last_value(self):
        """Bytes that tell the last value from others, or None if the type has no such thing."""
        return None

    # What they build on.

    cdef uint8_t* claim(self, Buffer* buffer, int64_t size) except NULL:
        return extend_or_raise(buffer, size, &self.error)

    cdef int put_end(self, int64_t end) except -1:
        """Append to the offsets in `values`."""
        return put_offset(&self.values, offset_width(self.field.layout), end, &self.error)

    cdef int64_t drop_ends(self, int64_t length) noexcept:
        """Keep the offsets of `length` values, and give the last."""
        cdef int width = offset_width(self.field.layout)
        self.values.size = (length + 1) * width if length else 0
        return number_at(self.values.data, width, length) if length else 0

    cdef int mark_valid(self) except -1:
        """Bring the bitmap up to `length`, with room for one more bit."""
        self.validity.size = bytes_for_bits(self.marked)
        self.claim(&self.validity, bytes_for_bits(self.length + 1) - self.validity.size)
        put_run(self.validity.data, self.marked, self.length - self.marked, True)
        self.marked = self.length
        return 0


@cython.final
@cython.no_gc
cdef class FixedAppender(Appender):
    """Booleans take a byte each until the end."""

    cdef Scalar scalar

    def __cinit__(self):
        self.scalar = new_scalar(self.field)
        self.expected = self.scalar.expected

    cdef int mark_inferred(self) except -1:
        self.scalar.refuses_rounding = self.scalar.width < sizeof(double)
        return 0

    cdef bint put(self, value) except -1:
        cdef uint8_t* target = extend_or_raise(&self.values, self.scalar.width, &self.error)
        if self.scalar.encode(value, target):
            return True
        self.values.size -= self.scalar.width
        return False

    cdef int put_empty(self) except -1:
        memset(self.claim(&self.values, self.scalar.width), 0, self.scalar.width)
        return 0

    cdef bint append_array(self, array) except -1:
        from parquetx._core.python.numpy_types import is_plain_vector
        if self.field.layout == abi.BITS or not is_plain_vector(array, self.field.format):
            return False
        cdef bytes data = array.tobytes()
        memcpy(self.claim(&self.values, len(data)), <const char*>data, len(data))
        self.length += len(array)
        return True

    cdef int drop_values(self, int64_t length) except -1:
        self.values.size = length * self.scalar.width
        return 0

    cdef int arrange(self) except -1:
        cdef int64_t index
        if self.field.layout == abi.BITS:
            memset(self.claim(&self.values, 8), 0, 8)
            self.values.size = bytes_for_bits(self.length)
            for index in range(self.values.size):
                self.values.data[index] = bytes_to_bits(load64(self.values.data + 8 * index))
        return 0

    cdef bytes last_value(self):
        return self.values.data[self.values.size - self.scalar.width:self.values.size]


@cython.no_gc
cdef class BinaryAppender(Appender):
    """Views are offsets until the end."""

    def __cinit__(self):
        self.is_text = self.field.type.kind == "string"
        self.offset_width = offset_width(self.field.layout)
        self.expected = "a str" if self.is_text else "bytes"

    cdef bint put(self, value) except -1:
        cdef const char* source
        cdef Py_ssize_t size
        if self.is_text:
            if not isinstance(value, str):
                return False
            if PyUnicode_IS_COMPACT_ASCII(value):
                source, size = <const char*>PyUnicode_DATA(value), PyUnicode_GET_LENGTH(value)
            else:
                source = utf8_of(value, &size)
        elif isinstance(value, bytearray):
            source, size = <bytearray>value, len(<bytearray>value)
        else:
            if isinstance(value, memoryview):
                value = value.tobytes()
            elif not isinstance(value, bytes):
                return False
            source, size = PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value)
        put_offset(&self.values, self.offset_width, self.data.size + size, &self.error)
        memcpy(extend_or_raise(&self.data, size, &self.error), source, size)
        return True

    cdef int put_empty(self) except -1:
        return self.put_end(self.data.size)

    cdef int drop_values(self, int64_t length) except -1:
        self.data.size = self.drop_ends(length)
        return 0

    cdef int arrange(self) except -1:
        if self.field.layout != abi.BINARY_VIEW:
            return 0
        cdef Buffer buffer = Buffer(NULL, 0, 0)
        cdef View* views = <View*>self.claim(&buffer, self.length * sizeof(View))
        cdef const int32_t* offsets = <const int32_t*>self.values.data
        cdef int32_t start, size
        cdef int64_t index
        memset(views, 0, buffer.size)
        for index in range(self.length):
            start, size = offsets[index], offsets[index + 1] - offsets[index]
            views[index].length = size
            if size > abi.LONGEST_INLINE_VIEW:
                views[index].offset = start
                size = sizeof(views.prefix)
            if size:
                memcpy(<uint8_t*>&views[index] + sizeof(int32_t), self.data.data + start, size)
        release(&self.values)
        self.values = buffer
        return 0

    cdef bytes last_value(self):
        cdef int64_t start = number_at(self.values.data, self.offset_width, self.length - 1)
        return self.data.data[start:self.data.size]


cdef const char* utf8_of(text, Py_ssize_t* size) except NULL:
    try:
        return PyUnicode_AsUTF8AndSize(text, size)
    except UnicodeEncodeError:
        raise misfit(text, "has a lone surrogate, which UTF-8 cannot hold") from None

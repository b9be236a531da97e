"""Python values as variants that are not shredded."""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.stdint cimport int64_t, uint8_t

from parquetx._core.arrow.abi cimport Span
from parquetx._core.bits cimport load32, load64
from parquetx._core.python.appender cimport Appender, append_to, new_leaf, utf8_of
from parquetx._core.python.scalars cimport is_missing, is_numpy, is_wrapper, misfit, unwrapped
from parquetx._core.runtime.memory cimport Buffer
from parquetx._core.runtime.status cimport Status, reset_error, to_exception
from parquetx._core.variant cimport encoding
from parquetx._core.variant.builder cimport (
    Builder,
    Frame,
    add_member,
    begin_container,
    check_depth,
    end_container,
    finish_metadata,
    intern,
    put_bytes,
    put_decimal,
    put_integer,
    put_number,
    release_builder,
    start_variant,
)
from parquetx._core.variant.encoding cimport Type, load_wide
from parquetx._core.variant.primitives cimport scalar_for

import datetime
from collections.abc import Mapping
from decimal import Decimal

from parquetx._core.python.nested_appenders import row_as_dict
from parquetx.errors import SchemaError

cdef object BEYOND_DIGITS = int("1" + "0" * encoding.MAX_DIGITS)


cdef Span span_of(str text) except *:
    cdef Py_ssize_t size
    cdef const char* data = utf8_of(text, &size)
    return Span(<const uint8_t*>data, size)


@cython.final
@cython.no_gc
cdef class VariantAppender(Appender):
    cdef Builder builder
    cdef Appender metadata
    cdef Appender value

    def __cinit__(self):
        names = [child.name for child in self.field.children]
        if sorted(names) != ["metadata", "value"]:
            raise SchemaError("Python values cannot be shredded here", column=self.path)
        self.children = [new_leaf(child, self.path) for child in self.field.children]
        self.metadata = self.children[names.index("metadata")]
        self.value = self.children[names.index("value")]

    def __dealloc__(self):
        release_builder(&self.builder)

    cdef bint put(self, value) except -1:
        cdef Span metadata
        if type(value) is not dict and is_missing(value) and self.field.nullable:
            return False
        reset_error(&self.error)
        start_variant(&self.builder)
        self.encode(value, 0)
        self.check(finish_metadata(&self.builder, &metadata, &self.error))
        append_to(self.metadata, metadata.data[:metadata.size])
        append_to(self.value, self.builder.value.data[:self.builder.value.size])
        return True

    cdef int append_other(self, value) except -1:
        """In a required column, None is the variant's own null."""
        if self.field.nullable:
            return self.append_null()
        self.put(None)
        self.length += 1
        return 0

    cdef int put_empty(self) except -1:
        self.metadata.append_filler()
        return self.value.append_filler()

    cdef int drop_values(self, int64_t length) except -1:
        self.metadata.truncate(length)
        return self.value.truncate(length)

    cdef inline int check(self, Status status) except -1:
        if status:
            error = to_exception(&self.error)
            raise error if isinstance(error, MemoryError) else SchemaError(error.reason)
        return 0

    cdef int encode(self, value, int depth) except -1:
        cdef Buffer* buffer = &self.builder.value
        cdef int64_t number
        cdef double real
        cdef int overflow
        if isinstance(value, str):
            return self.check(put_bytes(buffer, encoding.STRING, span_of(<str>value), &self.error))
        if value is None:
            return self.check(put_number(buffer, encoding.NULL_TYPE, 0, &self.error))
        if value is True or value is False:
            return self.check(
                put_number(buffer, encoding.TRUE if value else encoding.FALSE, 0, &self.error)
            )
        if isinstance(value, int):
            number = PyLong_AsLongLongAndOverflow(value, &overflow)
            if overflow:
                return self.encode_decimal(value, value, 0)
            return self.check(put_integer(buffer, number, &self.error))
        if isinstance(value, float):
            real = value
            return self.check(put_number(buffer, encoding.DOUBLE, load64(&real), &self.error))
        if isinstance(value, dict):
            return self.encode_object(value, depth)
        if isinstance(value, list) or type(value) is tuple:
            return self.encode_array(value, depth)
        return self.encode_other(value, depth)

    cdef int encode_object(self, fields, int depth) except -1:
        cdef Builder* builder = &self.builder
        cdef Frame frame = begin_container(builder, &builder.value)
        cdef int64_t id
        self.check(check_depth(depth, &self.error))
        for key, value in fields.items():
            if not isinstance(key, str) and is_wrapper(key):
                key = unwrapped(key)
            if not isinstance(key, str):
                raise misfit(key, "is a key, but those of a variant are strings")
            id = intern(builder, span_of(<str>key), &self.error)
            self.check(add_member(builder, id, builder.value.size, &self.error))
            self.encode(value, depth + 1)
        return self.check(end_container(builder, &builder.value, frame, True, &self.error))

    cdef int encode_array(self, values, int depth) except -1:
        cdef Builder* builder = &self.builder
        cdef Frame frame = begin_container(builder, &builder.value)
        self.check(check_depth(depth, &self.error))
        for value in values:
            self.check(add_member(builder, 0, builder.value.size, &self.error))
            self.encode(value, depth + 1)
        return self.check(end_container(builder, &builder.value, frame, False, &self.error))

    cdef int encode_decimal(self, value, number, scale) except -1:
        if not (-BEYOND_DIGITS < number < BEYOND_DIGITS and scale <= encoding.MAX_DIGITS):
            raise too_many_digits(value)
        cdef bytes data = int(number).to_bytes(16, "little", signed=True)
        return self.check(put_decimal(
            &self.builder.value, load_wide(data, 16), scale, encoding.DECIMAL4, &self.error
        ))

    cdef int encode_time(self, value, Type type) except -1:
        cdef uint8_t data[8]
        scalar_for(type).encode(value, data)
        bits = load32(data) if type == encoding.DATE else load64(data)
        return self.check(put_number(&self.builder.value, type, bits, &self.error))

    cdef int encode_bytes(self, bytes data, Type type) except -1:
        return self.check(put_bytes(&self.builder.value, type, Span(data, len(data)), &self.error))

    cdef int encode_other(self, value, int depth) except -1:
        if is_wrapper(value):
            return self.encode(unwrapped(value), depth)
        if is_missing(value):
            return self.encode(None, depth)
        if isinstance(value, datetime.datetime):
            has_nanos = getattr(value, "nanosecond", 0)
            if value.utcoffset() is None:
                return self.encode_time(
                    value, encoding.LOCAL_NANOS if has_nanos else encoding.LOCAL_MICROS
                )
            return self.encode_time(
                value, encoding.INSTANT_NANOS if has_nanos else encoding.INSTANT_MICROS
            )
        if isinstance(value, datetime.date):
            return self.encode_time(value, encoding.DATE)
        if isinstance(value, datetime.time):
            return self.encode_time(value, encoding.TIME)
        if isinstance(value, Decimal):
            if not value.is_finite():
                raise misfit(value, "is not a number that a decimal can hold")
            sign, digits, exponent = value.as_tuple()
            if len(digits) + (max(exponent, 0) if value else 0) > encoding.MAX_DIGITS:
                raise too_many_digits(value)
            number = int(Decimal((sign, digits, max(exponent, 0) if value else 0)))
            return self.encode_decimal(value, number, max(-exponent, 0))
        if isinstance(value, (bytes, bytearray, memoryview)):
            return self.encode_bytes(bytes(value), encoding.BINARY)
        if type(value).__name__ == "UUID":
            return self.encode_bytes(value.bytes, encoding.UUID)
        if is_numpy(value, "generic") or is_numpy(value, "ndarray"):
            return self.encode_numpy(value, depth)
        if isinstance(value, Mapping):
            return self.encode_object(value, depth)
        if (fields := row_as_dict(value)) is not None:
            return self.encode_object(fields, depth)
        if isinstance(value, tuple):
            return self.encode_array(value, depth)
        raise misfit(value, f"is of type {type(value).__name__}, which a variant cannot hold")

    cdef int encode_numpy(self, value, int depth) except -1:
        cdef float real
        if value.ndim:
            return self.encode_array(value, depth)
        kind, size = value.dtype.kind, value.dtype.itemsize
        if kind == "M":
            unit = value.dtype.name.partition("[")[2].strip("0123456789]")
            if unit in ("Y", "M", "W", "D"):
                return self.encode_time(value[()], encoding.DATE)
            is_fine = unit in ("ns", "ps", "fs", "as")
            return self.encode_time(
                value[()], encoding.LOCAL_NANOS if is_fine else encoding.LOCAL_MICROS
            )
        if kind == "f" and size <= 4:
            real = value
            return self.check(
                put_number(&self.builder.value, encoding.FLOAT, load32(&real), &self.error)
            )
        if kind in "biuSU" or (kind == "f" and size == 8):
            return self.encode(value.item(), depth)
        raise misfit(value, f"is of type {value.dtype}, which a variant cannot hold")


cdef object too_many_digits(value):
    return misfit(value, f"has more than the {encoding.MAX_DIGITS} digits of a variant's decimal")

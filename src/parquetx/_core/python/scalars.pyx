"""Single values of fixed-width types, between their bytes and Python objects."""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject_TypeCheck, PyTypeObject
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.elements cimport load_signed, store_integer
from parquetx._core.bits cimport low_bits

import sys
from enum import Enum

from parquetx._core.python.record_types import is_root_model, is_url
from parquetx.errors import SchemaError, UnsupportedError


cdef extern from "Python.h":
    int PyFloat_Pack2(double value, char* target, int little_endian) except -1
    int PyFloat_Pack4(double value, char* target, int little_endian) except -1
    double PyFloat_Unpack2(const char* source, int little_endian) except? -1


cdef enum:
    LONGEST_QUOTE = 100


@cython.no_gc
cdef class Scalar:
    cdef object decode(self, const uint8_t* source):
        raise NotImplementedError

    cdef bint encode(self, value, uint8_t* target) except -1:
        """False for a value of another kind. One that would change raises SchemaError."""
        raise NotImplementedError


cdef Scalar new_scalar(ArrowField field):
    """For a field of bits, which become a byte each, or of fixed width."""
    cdef str kind = field.type.kind
    extension = field.metadata.get(b"ARROW:extension:name") if field.metadata else None
    if kind == "boolean" or (field.format == "c" and extension == b"arrow.bool8"):
        return Boolean()
    if kind == "integer" and field.width <= 8:
        return Integer(field.width, field.type.is_signed)
    if kind == "float":
        return Float(field.width)
    if kind == "binary" and field.layout == abi.FIXED:
        is_uuid = field.width == 16 and extension == b"arrow.uuid"
        return Uuid(16) if is_uuid else FixedBytes(field.width)
    # These modules import `decimal` and `datetime`.
    if kind == "decimal":
        from parquetx._core.python.decimals import DecimalScalar
        return DecimalScalar(field)
    if field.type.unit:
        from parquetx._core.python.times import time_scalar
        return time_scalar(field)
    if kind == "integer" or field.format == "tin":
        from parquetx._core.python.wide_scalars import Interval, WideInteger
        return WideInteger(field) if kind == "integer" else Interval()
    raise UnsupportedError(
        f"the Arrow type {field.format!r} has no conversion to or from Python", column=field.name
    )


cdef object misfit(value, str problem):
    """The error for a value. The appender that holds the scalar adds the field."""
    if isinstance(value, int) and value.bit_length() > 4 * LONGEST_QUOTE:
        return SchemaError(f"an integer of {value.bit_length()} bits {problem}")
    text = repr(value[:LONGEST_QUOTE] if isinstance(value, (str, bytes, list)) else value)
    if not text.isprintable():
        text = repr(text)
    if len(text) > LONGEST_QUOTE:
        text = text[:LONGEST_QUOTE] + "..."
    return SchemaError(f"{text} {problem}")


cdef bint is_numpy(value, str type_name) except -1:
    """`isinstance` for a type of NumPy's, without importing it."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, getattr(numpy, type_name))


cdef bint is_wrapper(value) except -1:
    """Whether it is written as what it holds: an `Enum` member, or pydantic's root or URL."""
    return PyObject_TypeCheck(value, <PyTypeObject*>Enum) or is_pydantic_wrapper(type(value))


cdef object unwrapped(wrapper):
    if PyObject_TypeCheck(wrapper, <PyTypeObject*>Enum):
        return wrapper._value_
    return str(wrapper) if is_url(type(wrapper)) else wrapper.root


cdef bint is_pydantic_wrapper(kind) except -1:
    return "pydantic_core" in sys.modules and (is_root_model(kind) or is_url(kind))


cdef bint is_missing(value) except -1:
    """Whether `value` is how NumPy, pandas or msgspec say null. NaN is a value."""
    if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant", "UnsetType"):
        return True
    return is_numpy(value, "generic") and value.dtype.kind in "mM" and value != value


@cython.final
@cython.no_gc
cdef class Boolean(Scalar):
    """Takes 0 and 1 too, which is how SQLite and MySQL give booleans."""

    def __init__(self):
        self.width = 1
        self.expected = "a bool, 0 or 1"

    cdef object decode(self, const uint8_t* source):
        return source[0] != 0

    cdef bint encode(self, value, uint8_t* target) except -1:
        if not (value in (False, True) if isinstance(value, int) else is_numpy(value, "bool_")):
            return False
        target[0] = 1 if value else 0
        return True


@cython.final
@cython.no_gc
cdef class Integer(Scalar):
    cdef int64_t lowest
    cdef uint64_t highest

    def __init__(self, int64_t width, bint is_signed):
        self.width = width
        self.expected = "an int"
        self.highest = low_bits(8 * width - is_signed)
        self.lowest = ~self.highest if is_signed else 0

    cdef object decode(self, const uint8_t* source):
        cdef int64_t number = load_signed(source, self.width)
        if number >= self.lowest:
            return number
        return <uint64_t>number & self.highest

    cdef bint encode(self, value, uint8_t* target) except -1:
        cdef int overflow
        if type(value) is not int:
            if isinstance(value, bool) or not (isinstance(value, int) or is_numpy_integer(value)):
                return False
            value = int(value)
        cdef int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow)
        if overflow or number < self.lowest or (number > 0 and <uint64_t>number > self.highest):
            if not 0 <= value <= self.highest:
                name = f"{'int' if self.lowest else 'uint'}{8 * self.width}"
                raise misfit(value, f"is out of range for {name}")
            number = <uint64_t>value
        store_integer(target, self.width, number)
        return True


cdef bint is_numpy_integer(value) except -1:
    return is_numpy(value, "integer") and value.dtype.kind != "m"


@cython.final
@cython.no_gc
cdef class Float(Scalar):
    """A float is rounded to a narrower type, but an integer must stay exact."""

    def __init__(self, int64_t width):
        self.width = width
        self.expected = "a float"

    cdef object decode(self, const uint8_t* source):
        cdef double wide
        cdef float narrow
        if self.width == 8:
            memcpy(&wide, source, 8)
            return wide
        if self.width == 4:
            memcpy(&narrow, source, 4)
            return narrow
        return PyFloat_Unpack2(<const char*>source, True)

    cdef bint encode(self, value, uint8_t* target) except -1:
        cdef double number
        cdef bint is_whole = False
        if not isinstance(value, float):
            is_whole = isinstance(value, int) or is_numpy_integer(value)
            if isinstance(value, bool) or not (is_whole or is_numpy(value, "floating")):
                return False
        try:
            number = value
            if self.width == 8:
                memcpy(target, &number, 8)
            elif self.width == 4:
                PyFloat_Pack4(number, <char*>target, True)
            else:
                PyFloat_Pack2(number, <char*>target, True)
        except OverflowError:
            raise misfit(value, f"is out of range for float{8 * self.width}") from None
        if (is_whole and self.decode(target) != int(value)) or (
            self.refuses_rounding and number == number and self.decode(target) != number
        ):
            raise misfit(value, f"would lose digits as float{8 * self.width}")
        return True


@cython.no_gc
cdef class FixedBytes(Scalar):
    def __init__(self, int64_t width):
        self.width = width
        self.expected = "bytes"

    cdef object decode(self, const uint8_t* source):
        return source[:self.width]

    cdef bint encode(self, value, uint8_t* target) except -1:
        cdef bytes data
        if isinstance(value, (bytes, bytearray, memoryview)):
            data = bytes(value)
        elif "uuid" in sys.modules and isinstance(value, sys.modules["uuid"].UUID):
            data = value.bytes
        else:
            return False
        if len(data) != self.width:
            raise misfit(value, f"has {len(data)} bytes, not {self.width}")
        memcpy(target, <const char*>data, self.width)
        return True


@cython.final
@cython.no_gc
cdef class Uuid(FixedBytes):
    cdef object uuid_type

    def __cinit__(self):
        from uuid import UUID
        self.uuid_type = UUID

    cdef object decode(self, const uint8_t* source):
        return self.uuid_type(bytes=source[:self.width])

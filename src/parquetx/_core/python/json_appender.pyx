"""The appender of a JSON column. Text is checked, and other values are printed without spaces."""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from parquetx._core.arrow.abi cimport Span
from parquetx._core.python.appender cimport BinaryAppender, utf8_of
from parquetx._core.python.scalars cimport is_missing, is_numpy, is_wrapper, misfit, unwrapped
from parquetx._core.runtime.memory cimport Buffer, append, release
from parquetx._core.runtime.status cimport reset_error, to_exception
from parquetx._core.variant.json_parser cimport check_json

from collections.abc import Mapping
from decimal import Decimal
from json.encoder import encode_basestring

from parquetx._core.python.nested_appenders import row_as_dict
from parquetx.errors import SchemaError

cdef enum:
    MAX_DEPTH = 256  # also stops a list that holds itself
    LONGEST_INTEGER = 20


@cython.final
@cython.no_gc
cdef class JsonAppender(BinaryAppender):
    cdef Buffer scratch

    def __dealloc__(self):
        release(&self.scratch)

    cdef bint put(self, value) except -1:
        cdef int64_t start = self.data.size
        if isinstance(value, (dict, list, int, float)):
            self.print_value(value, 0)
        elif isinstance(value, str):
            self.print_raw(value)
            self.check_text(value, start)
        elif isinstance(value, (bytes, bytearray, memoryview)):
            text = bytes(value)
            self.print_bytes(text, len(text))
            self.check_text(value, start)
        elif value is None or is_wrapper(value) or is_missing(value):
            return False
        else:
            self.print_value(value, 0)
        self.put_end(self.data.size)
        return True

    cdef int check_text(self, value, int64_t start) except -1:
        cdef Span text = Span(self.data.data + start, self.data.size - start)
        reset_error(&self.error)
        if not check_json(text, &self.scratch, &self.error):
            return 0
        error = to_exception(&self.error)
        if isinstance(error, SchemaError):
            raise misfit(value, f"does not fit json: {error.reason}")
        raise error

    cdef inline int print_bytes(self, const char* text, int64_t size) except -1:
        if append(&self.data, text, size, &self.error):
            raise to_exception(&self.error)
        return 0

    cdef int print_raw(self, text) except -1:
        cdef Py_ssize_t size
        cdef const char* data = utf8_of(text, &size)
        return self.print_bytes(data, size)

    cdef int print_value(self, value, int depth) except -1:
        if isinstance(value, str):
            return self.print_string(value)
        if value is None:
            return self.print_bytes("null", 4)
        if value is True:
            return self.print_bytes("true", 4)
        if value is False:
            return self.print_bytes("false", 5)
        if isinstance(value, int):
            return self.print_integer(value)
        if isinstance(value, float):
            if not isfinite(value):
                raise misfit(value, "is not a number that JSON can hold")
            return self.print_raw(repr(float(value)))
        if depth >= MAX_DEPTH:
            raise SchemaError(f"a value for JSON is nested more than {MAX_DEPTH} deep")
        if isinstance(value, dict):
            return self.print_object(value, depth)
        if isinstance(value, list) or type(value) is tuple:
            return self.print_array(value, depth)
        return self.print_other(value, depth)

    cdef int print_other(self, value, int depth) except -1:
        if is_wrapper(value):
            return self.print_value(unwrapped(value), depth)
        if is_missing(value):
            return self.print_value(None, depth)
        if isinstance(value, Decimal):
            if not value.is_finite():
                raise misfit(value, "is not a number that JSON can hold")
            return self.print_raw(Decimal.__str__(value))
        if is_numpy(value, "generic") or is_numpy(value, "ndarray"):
            if value.dtype.kind in "biufUTO":
                return self.print_value(value.tolist(), depth + 1)
        elif isinstance(value, Mapping):
            return self.print_object(value, depth)
        elif (fields := row_as_dict(value)) is not None:
            return self.print_object(fields, depth)
        elif isinstance(value, (tuple, set, frozenset, range)):
            return self.print_array(value, depth)
        raise misfit(value, f"is of type {type(value).__name__}, which JSON cannot hold")

    cdef int print_string(self, text) except -1:
        cdef Py_ssize_t index, size
        cdef const uint8_t* data = <const uint8_t*>utf8_of(text, &size)
        cdef uint8_t needs_escapes = False
        for index in range(size):
            needs_escapes |= (data[index] < 0x20) | (data[index] == c'"') | (data[index] == c"\\")
        if needs_escapes:
            return self.print_raw(encode_basestring(text))
        cdef uint8_t* target = self.claim(&self.data, size + 2)
        memcpy(target + 1, data, size)
        target[0] = target[size + 1] = c'"'
        return 0

    cdef int print_integer(self, value) except -1:
        cdef char text[LONGEST_INTEGER]
        cdef int overflow, start = LONGEST_INTEGER
        cdef int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow)
        cdef uint64_t rest = -<uint64_t>number if number < 0 else number
        if overflow:
            return self.print_raw(str(Decimal(value)))  # `str` refuses very long integers
        while rest or start == LONGEST_INTEGER:
            start -= 1
            text[start] = c"0" + rest % 10
            rest //= 10
        if number < 0:
            start -= 1
            text[start] = c"-"
        return self.print_bytes(text + start, LONGEST_INTEGER - start)

    cdef int print_object(self, fields, int depth) except -1:
        cdef const char* before = "{"
        for key, value in fields.items():
            if not isinstance(key, str) and is_wrapper(key):
                key = unwrapped(key)
            if not isinstance(key, str):
                raise misfit(key, "is a key, but those of JSON are strings")
            self.print_bytes(before, 1)
            self.print_string(key)
            self.print_bytes(":", 1)
            self.print_value(value, depth + 1)
            before = ","
        return self.print_bytes("}", 1) if before[0] == c"," else self.print_bytes("{}", 2)

    cdef int print_array(self, values, int depth) except -1:
        cdef const char* before = "["
        for value in values:
            self.print_bytes(before, 1)
            self.print_value(value, depth + 1)
            before = ","
        return self.print_bytes("]", 1) if before[0] == c"," else self.print_bytes("[]", 2)

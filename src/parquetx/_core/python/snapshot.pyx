"""Copies of Python values, for rows that are held while their source goes on and reuses them."""

from cpython.object cimport Py_TYPE
from libc.stdint cimport int64_t

from parquetx._core.python.scalars cimport is_numpy, is_wrapper, unwrapped

from datetime import date, datetime, time, timedelta
from decimal import Decimal

from parquetx._core.python.nested_appenders import row_as_dict
from parquetx.errors import SchemaError

cdef enum:
    MAX_DEPTH = 500  # stops a list that holds itself
    OBJECT_BYTES = 48  # about those of a small object and a reference to it

cdef frozenset IMMUTABLE = frozenset([int, float, bool, Decimal, date, datetime, time, timedelta])


def snapshot(value):
    """A value that converts as this one does now, and about the bytes that it takes."""
    cdef int64_t nbytes = 0
    copy = copied(value, &nbytes, 0)
    return copy, nbytes


cdef object copied(value, int64_t* nbytes, int depth):
    nbytes[0] += OBJECT_BYTES
    if value is None or <object>Py_TYPE(value) in IMMUTABLE:
        return value
    if isinstance(value, (str, bytes)):
        nbytes[0] += len(value)
        return value
    if depth > MAX_DEPTH:
        raise SchemaError(f"values are nested more than {MAX_DEPTH} deep")
    if type(value) is dict:
        return copied_entries(<dict>value, nbytes, depth)
    if is_wrapper(value):
        return copied(unwrapped(value), nbytes, depth + 1)
    # A database driver's row may be a list that has keys.
    if type(value) is list or (
        isinstance(value, (list, tuple, set, frozenset)) and not hasattr(type(value), "keys")
    ):
        items = [copied(item, nbytes, depth + 1) for item in value]
        if not isinstance(value, tuple):
            return items
        return tuple.__new__(type(value), items) if hasattr(value, "_fields") else tuple(items)
    if isinstance(value, (bytearray, memoryview)):
        return copied(bytes(value), nbytes, depth)
    if is_numpy(value, "ndarray"):
        if value.ndim and value.dtype.kind == "O":
            return copied(value.tolist(), nbytes, depth)
        nbytes[0] += value.nbytes
        return value.copy() if value.ndim else value
    entries = row_as_dict(value)
    return value if entries is None else copied_entries(entries, nbytes, depth)


cdef dict copied_entries(dict entries, int64_t* nbytes, int depth):
    cdef dict copy = entries.copy()
    for key, value in entries.items():
        if (member := copied(value, nbytes, depth + 1)) is not value:
            copy[key] = member
    return copy

"""Copies of Python values, for rows that are held while their source goes on and reuses them."""

from libc.stdint cimport int64_t

from parquetx._core.python.scalars cimport is_numpy, is_wrapper, unwrapped

from datetime import date, datetime, time, timedelta
from decimal import Decimal

from parquetx._core.python.nested_appenders import row_as_dict
from parquetx.errors import SchemaError

cdef enum:
    MAX_DEPTH = 500  # stops a list that holds itself
    OBJECT_BYTES = 48  # about those of a small object and a reference to it

cdef frozenset IMMUTABLE = frozenset([bool, Decimal, date, datetime, time, timedelta])


def snapshot(value):
    """A value that converts as this one does now, and about the bytes that it takes."""
    cdef int64_t nbytes = 0
    copy = copied(value, &nbytes, 0)
    return copy, nbytes


cdef inline bint is_immutable(value, int64_t* nbytes) except -1:
    """It counts the value, without what a container holds."""
    nbytes[0] += OBJECT_BYTES
    if isinstance(value, (str, bytes)):
        nbytes[0] += len(value)
        return True
    return value is None or type(value) is int or type(value) is float or type(value) in IMMUTABLE


cdef object copied(value, int64_t* nbytes, int depth):
    return value if is_immutable(value, nbytes) else copied_other(value, nbytes, depth)


cdef object copied_other(value, int64_t* nbytes, int depth):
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
        if isinstance(value, (set, frozenset)):  # As a list, it would fill a struct by position.
            return value.copy()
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
        if not is_immutable(value, nbytes):
            copy[key] = copied_other(value, nbytes, depth + 1)
    return copy

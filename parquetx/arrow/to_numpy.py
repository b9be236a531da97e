"""Columns as NumPy arrays."""

import json
from collections.abc import Collection
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.python.buffers import ValueBytes, copy_values, fixed_items, flatten_lists
from parquetx._core.python.numpy_types import NUMBER_FORMATS
from parquetx._core.python.to_python import to_values
from parquetx.types.type_text import EXTENSION_METADATA, extension_name
from parquetx.types.variant import is_variant

_DTYPES = {format: code for code, format in NUMBER_FORMATS.items()} | {"tdD": "i4"}
_LARGEST_EXACT_FLOAT = 2**53


def to_numpy(column: ChunkedArray) -> NDArray[Any]:
    """The result is read-only exactly when it shares the column's memory."""
    field = column.field
    type, code = field.value_type, _DTYPES.get(field.value_type.format)
    if code is None and type.kind in ("date", "timestamp", "duration"):
        code = f"{'m' if type.kind == 'duration' else 'M'}8[{type.unit}]"
    if code:
        return _fixed_width(column, field.dictionary or field, np.dtype(code))
    if field.type.kind == "list" and field.type.form == "fixed":
        return _fixed_lists(column)
    if field.type.kind == "list":
        return _lists(column)
    if is_variant(field):
        return _objects(to_values(column))
    # As in pyarrow, an extension type gives the values that it is stored as.
    return _objects(to_values(ChunkedArray(field.replace(metadata=None), [column])))


def _objects(values: Collection[object]) -> NDArray[Any]:
    return np.fromiter(values, object, len(values))


def _fixed_width(column: ChunkedArray, field: ArrowField, dtype: np.dtype[Any]) -> NDArray[Any]:
    nulls = None
    if column.chunk_count == 1 and field is column.field and field.width and not column.null_count:
        values = np.frombuffer(memoryview(ValueBytes(column)), dtype)
    else:
        values, nulls = np.empty(column.length, dtype), np.zeros(column.length, np.bool_)
        copy_values(column, values.view(np.uint8), nulls.view(np.uint8))
    if field.type.unit == "D":
        values = values.astype("M8[D]")
    elif extension_name(field) == "arrow.bool8":
        values = values != 0
    return _with_nulls(values, nulls) if nulls is not None and nulls.any() else values


def _with_nulls(values: NDArray[Any], nulls: NDArray[np.bool_]) -> NDArray[Any]:
    if values.dtype.kind in "iu":
        np.putmask(values, nulls, values.dtype.type(0))
        exact = max(-int(values.min()), int(values.max())) <= _LARGEST_EXACT_FLOAT
        values = values.astype(np.float64 if exact else object)
    elif values.dtype.kind == "b":
        values = values.astype(object)
    values[nulls] = {"f": np.nan, "m": "NaT", "M": "NaT", "O": None}[values.dtype.kind]
    return values


def _fixed_lists(column: ChunkedArray) -> NDArray[Any]:
    if not column.null_count:
        return _shaped(column.field, to_numpy(fixed_items(column)), column.length)
    flat, sizes = flatten_lists(column)
    rows = iter(_shaped(column.field, to_numpy(flat), column.length - column.null_count))
    return _objects([None if size is None else next(rows) for size in sizes])


def _shaped(field: ArrowField, items: NDArray[Any], count: int) -> NDArray[Any]:
    """A view of the items of `count` fixed-size lists or tensors."""
    shape, order = _tensor_axes(field) or ([field.width], [0])
    rows = items.reshape(count, *shape, *items.shape[1:])
    return rows.transpose(0, *(axis + 1 for axis in order), *range(len(order) + 1, rows.ndim))


def _tensor_axes(field: ArrowField) -> tuple[list[int], list[int]] | None:
    """A tensor's stored shape, and the stored axis of each logical one, if they fit its type."""
    if extension_name(field) != "arrow.fixed_shape_tensor":
        return None
    try:
        parameters = json.loads((field.metadata or {})[EXTENSION_METADATA])
        shape = parameters["shape"]
        order = parameters.get("permutation") or list(range(len(shape)))
        are_counts = all(type(number) is int and number >= 0 for number in [*shape, *order])
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    fits = are_counts and prod(shape) == field.width and sorted(order) == list(range(len(shape)))
    return (shape, order) if fits else None


def _lists(column: ChunkedArray) -> NDArray[Any]:
    flat, sizes = flatten_lists(column)
    items = to_numpy(flat)
    lists: list[NDArray[Any] | None] = []
    start = 0
    for size in sizes:
        lists.append(None if size is None else items[start : start + size])
        start += size or 0
    return _objects(lists)

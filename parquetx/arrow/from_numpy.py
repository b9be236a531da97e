"""Columns from NumPy arrays, which are borrowed where their memory is already Arrow's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.python.buffers import group_items, wrap_values
from parquetx._core.python.inference import infer_field
from parquetx._core.python.numpy_types import arrow_format, in_arrow_unit
from parquetx.arrow.from_values import ValueCast, from_values
from parquetx.errors import SchemaError


def from_numpy(
    name: str, array: NDArray[Any], wanted: ArrowField | None, cast: ValueCast | None = None
) -> ChunkedArray:
    """`wanted` gives the type of an array of objects or strings, which hold Python values."""
    if array.ndim == 0:
        raise TypeError(f"the column {name!r} is a NumPy array without dimensions")
    try:
        if array.dtype.kind in "OUTS" or 0 in array.shape[1:]:
            return _from_objects(name, array, wanted, cast)
        return _from_numbers(name, array)
    except (ValueError, OverflowError) as error:
        raise SchemaError(str(error), column=name) from None


def _from_objects(
    name: str, array: NDArray[Any], wanted: ArrowField | None, cast: ValueCast | None = None
) -> ChunkedArray:
    if hasattr(array.dtype, "na_object") and not isinstance(array.dtype.na_object, str):
        array = array.astype(np.dtypes.StringDType(na_object=None))
    values = array.tolist()  # masked values become None
    if wanted is None and (array.dtype.kind != "O" or array.ndim > 1):
        if array.dtype.kind == "O":
            wanted = infer_field("item", array.ravel().tolist())
        else:
            wanted = ArrowField("item", arrow_format(array.dtype))
        for size in reversed(array.shape[1:]):
            wanted = ArrowField("item", f"+w:{size}", children=(wanted,))
        wanted = wanted.replace(name=name)
    return from_values(name, values, wanted, cast)


def _from_numbers(name: str, array: NDArray[Any]) -> ChunkedArray:
    if array.ndim > 1:
        rows = array if isinstance(array, np.ma.MaskedArray) else np.asarray(array)
        items = rows.reshape(array.shape[0] * array.shape[1], *array.shape[2:])
        return group_items(name, _from_numbers("item", items), array.shape[1])

    field = ArrowField(name, arrow_format(array.dtype))
    nulls = None if type(array) is np.ndarray else np.ma.getmaskarray(array)
    values = np.asarray(array)
    if not (values.dtype.isnative and values.flags.c_contiguous and values.flags.aligned):
        values = values.astype(values.dtype.newbyteorder("="), order="C")
    if values.dtype.kind in "mM":
        if nulls is not None:
            values = np.where(nulls, np.array("NaT", values.dtype), values)
        nulls = np.isnat(values)
        values = in_arrow_unit(values)
        if field.type.unit == "D":
            values = _narrow_days(values.view(np.int64), nulls)
    elif values.dtype.kind == "b":
        values = np.packbits(values, bitorder="little")

    validity = np.packbits(~nulls, bitorder="little") if nulls is not None and nulls.any() else None
    return wrap_values(field, len(array), values.view(np.uint8), validity)


def _narrow_days(days: NDArray[np.int64], nulls: NDArray[np.bool_]) -> NDArray[np.int32]:
    narrow = days.astype(np.int32)
    changed = (narrow != days) & ~nulls
    if changed.any():
        raise OverflowError(f"row {changed.argmax()}: the date is out of range for date32")
    return narrow

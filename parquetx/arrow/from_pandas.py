"""pandas frames as Arrow tables, the way `DataFrame.to_parquet` makes them."""

from __future__ import annotations

import json
import sys
from enum import Enum
from typing import TYPE_CHECKING, Any

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.python.record_types import field_names
from parquetx.arrow.exported import Exported
from parquetx.arrow.from_values import from_values
from parquetx.arrow.pandas_metadata import ATTRS, DESCRIPTION
from parquetx.types.extensions import is_json
from parquetx.types.variant import is_variant

if TYPE_CHECKING:
    import pandas
    import pyarrow


def is_frame(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def from_pandas(frame: pandas.DataFrame, schema: ArrowField | None) -> pyarrow.Table:
    """The index is stored so as to suit `schema`, if there is one."""
    frame, objects = _without_objects(frame, schema)
    if schema is None:
        return _with_columns(_convert(frame), objects)
    spare = {field.name for field in schema.children}.difference(map(str, frame.columns))
    names = [str(name) for name in frame.index.names if name is not None]
    if not spare.isdisjoint([*names, "__index_level_0__"]):
        return _with_columns(_convert(frame, preserve_index=True), objects)
    # A schema that knows nothing of pandas is not expected to list an index without a name.
    if not names and not _has_range(frame) and DESCRIPTION not in (schema.metadata or {}):
        frame = frame.reset_index(drop=True)
    return _with_columns(_convert(frame), objects)


def _without_objects(
    frame: pandas.DataFrame, schema: ArrowField | None
) -> tuple[pandas.DataFrame, dict[int, ChunkedArray]]:
    """The columns that `own_values` gives are converted here, and emptied in the frame."""
    fields = {field.name: field for field in schema.children} if schema else {}
    objects: dict[int, ChunkedArray] = {}
    for position, (label, dtype) in enumerate(frame.dtypes.items()):
        field = fields.get(name := str(label))
        if dtype == "O" and (values := own_values(frame.iloc[:, position], field)) is not None:
            frame = frame if objects else frame.copy(deep=False)
            objects[position] = from_values(name, values, field)
            frame.isetitem(position, [None] * len(frame))
    return frame, objects


def own_values(series: Any, field: ArrowField | None) -> list[object] | None:
    """The objects of a pandas column, if pyarrow must not convert them.

    It knows neither enums nor records, and would give one type to all values for a variant or JSON.
    """
    if (
        not isinstance(series, getattr(sys.modules.get("pandas"), "Series", ()))
        or series.dtype != "O"
    ):
        return None
    first = next(
        (value for value in series.values if value is not None and not isinstance(value, float)),
        None,
    )
    is_record = not isinstance(first, tuple) and field_names(type(first)) is not None
    if is_record or isinstance(first, Enum) or (field and _has_documents(field)):
        return list(series.where(series.notna(), None))
    return None


def _has_documents(field: ArrowField) -> bool:
    return is_variant(field) or is_json(field) or any(map(_has_documents, field.children))


def _with_columns(table: pyarrow.Table, columns: dict[int, ChunkedArray]) -> pyarrow.Table:
    import pyarrow

    for position, column in columns.items():
        values = pyarrow.chunked_array(Exported(column))
        table = table.set_column(position, pyarrow.field(column.field), values)
    return table


def described(frame: pandas.DataFrame, schema: ArrowField) -> tuple[pyarrow.Table, ArrowField]:
    """The frame as a table, and `schema` with the metadata that restores the frame."""
    table = from_pandas(frame, schema)
    return table, schema.replace(metadata={**(schema.metadata or {}), **table.schema.metadata})


def _has_range(frame: pandas.DataFrame) -> bool:
    return isinstance(frame.index, sys.modules["pandas"].RangeIndex)


def _convert(frame: pandas.DataFrame, preserve_index: bool | None = None) -> pyarrow.Table:
    import pyarrow

    try:
        attrs = json.dumps(frame.attrs)
    except TypeError as error:
        raise TypeError(f"the frame's attrs are stored as JSON: {error}") from None
    table = pyarrow.Table.from_pandas(frame, preserve_index=preserve_index)
    if not frame.attrs:
        return table
    return table.replace_schema_metadata({**table.schema.metadata, ATTRS: attrs})

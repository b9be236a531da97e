"""The one way in for data: Arrow record batches, a mapping of names to columns, or rows."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeGuard

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.arrow.stream import ImportedStream, import_array, record_batches
from parquetx.arrow.from_pandas import from_pandas, is_frame, own_values
from parquetx.arrow.from_values import ValueCast, from_values
from parquetx.errors import SchemaError
from parquetx.types.formats import root_of
from parquetx.types.schema import as_root
from parquetx.types.type_text import format_type
from parquetx.types.variant import unshredded

_ACCEPTED = (
    "data must be record batches with __arrow_c_stream__ or __arrow_c_array__ (a table of"
    " parquetx, pyarrow, polars, pandas or DuckDB), a mapping of names to NumPy arrays,"
    " lists or Arrow arrays, an iterable of rows, or a DB-API cursor"
)


def open_batches(
    data: Any, schema: ArrowField | None = None, cast: ValueCast | None = None
) -> tuple[ArrowField, Iterator[ChunkedArray]]:
    """The root field of `data`, and its record batches, which are pulled on demand.

    `schema` only says which types Python values are converted to, and whether a pandas frame's
    index has columns. Arrow and NumPy data keep their types.
    """
    if hasattr(type(data), "_record_batches"):  # our own, whose schema and errors need no export
        return data._record_batches()  # type: ignore[no-any-return]
    if is_frame(data):
        data = from_pandas(data, schema)
    elif _is_polars(data, "DataFrame") and any(map(_holds_objects, data)):
        data = {series.name: series for series in data}
    if opened := _open_arrow(data):
        field, batches = opened
        if field.type.kind != "struct":
            raise TypeError(f"{_ACCEPTED}, not one array of {format_type(field)}")
        if type(data).__module__.startswith("polars."):
            _refuse_addresses(field.children)
        return as_root(field), map(_without_null_rows, batches)
    root, columns, row_count = _convert_mapping(data, schema, cast)
    return root, iter(record_batches(root, columns, row_count))


def gather_columns(
    data: object, schema: ArrowField | None = None
) -> tuple[ArrowField, list[ChunkedArray], int]:
    """What `open_batches` gives, or rows, as a root field, whole columns and a number of rows."""
    if is_rows(data):
        from parquetx.arrow.rows.intake import gather_rows

        rows = gather_rows(data, schema and unshredded(schema))
        root = rows.field
    elif is_arrow(data):
        root, batches = open_batches(data, schema)
        rows = ChunkedArray(root, batches)
    else:
        return _convert_mapping(data, schema)
    return root, [rows.child(position) for position in range(len(root.children))], rows.length


def is_rows(data: object) -> TypeGuard[Iterable[object]]:
    """Whether it is a cursor, or an iterable that is neither a table, an array nor text."""
    if isinstance(data, Mapping | str | bytes | bytearray | memoryview) or is_arrow(data):
        return False
    return hasattr(data, "fetchmany") or (
        isinstance(data, Iterable) and not hasattr(data, "__array__")
    )


def is_arrow(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def _open_arrow(data: Any) -> tuple[ArrowField, Iterable[ChunkedArray]] | None:
    if hasattr(data, "__arrow_c_stream__"):
        stream = ImportedStream(data.__arrow_c_stream__())
        return stream.field, stream
    if hasattr(data, "__arrow_c_array__"):
        array = import_array(*data.__arrow_c_array__())
        return array.field, [array]
    return None


def _is_polars(data: object, kind: str) -> bool:
    return isinstance(data, getattr(sys.modules.get("polars"), kind, ()))


def _holds_objects(series: Any) -> bool:
    """polars exports such a column as the addresses of its objects."""
    return bool(series.dtype == sys.modules["polars"].Object)


def _refuse_addresses(fields: Iterable[ArrowField]) -> None:
    """In a stream of polars', which has no other type that it exports as 8 bytes."""
    for field in fields:
        if field.format == "w:8":
            raise SchemaError(
                "polars streams an Object column as memory addresses",
                hint="collect it into a DataFrame",
                column=field.name,
            )


def _without_null_rows(batch: ChunkedArray) -> ChunkedArray:
    if batch.null_count:
        raise TypeError(f"{_ACCEPTED}, not an array of structs with nulls")
    return batch


def _convert_mapping(
    data: object, schema: ArrowField | None, cast: ValueCast | None = None
) -> tuple[ArrowField, list[ChunkedArray], int]:
    if not isinstance(data, Mapping):
        raise TypeError(f"{_ACCEPTED}, not {type(data).__name__}")
    fields = {field.name: field for field in schema.children} if schema else {}
    columns = [
        _convert_column(name, values, fields.get(name), cast) for name, values in data.items()
    ]
    for column in columns:
        if column.length != columns[0].length:
            raise SchemaError(
                f"the columns differ in length: {columns[0].field.name!r} has"
                f" {columns[0].length:,} values and {column.field.name!r} has {column.length:,}"
            )
    root = root_of(column.field for column in columns)
    return root, columns, columns[0].length if columns else 0


def _convert_column(
    name: object, values: Any, wanted: ArrowField | None, cast: ValueCast | None
) -> ChunkedArray:
    if not isinstance(name, str):
        raise TypeError(f"a column name must be a str, not {name!r}")
    name = str.__str__(name)  # the text itself of a subclass, such as NumPy's or an enum
    # Nothing is an array before NumPy is imported.
    if "numpy" in sys.modules and isinstance(values, sys.modules["numpy"].ndarray):
        from parquetx.arrow.from_numpy import from_numpy

        return from_numpy(name, values, wanted, cast)
    if _is_polars(values, "Series") and _holds_objects(values):
        values = values.to_list()
    elif (objects := own_values(values, wanted)) is not None:
        values = objects
    if isinstance(values, list | tuple | range):
        return from_values(name, values, wanted, cast)
    if opened := _open_arrow(values):
        field, parts = opened
        return ChunkedArray(field.replace(name=name, nullable=True), parts)
    raise TypeError(
        f"the column {name!r} must be a NumPy array, a list, a tuple or an Arrow array,"
        f" not {type(values).__name__}"
    )

"""Columns in other types, for a library that lacks theirs."""

from collections.abc import Callable

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.datatype import DECIMAL_DIGITS
from parquetx._core.arrow.field import ArrowField
from parquetx._core.compute.rebuild import Rebuild
from parquetx._core.compute.reorder import copy_chunks
from parquetx.types.casts import plan_cast
from parquetx.types.formats import INTERVAL, decimal_format, with_leaves

# What polars itself makes of an interval under POLARS_IMPORT_INTERVAL_AS_STRUCT.
_PARTS = ArrowField("months", "i"), ArrowField("days", "i"), ArrowField("nanoseconds", "tDn")


def with_structs(leaf: ArrowField) -> ArrowField:
    return leaf.replace(format="+s", children=_PARTS) if leaf.format == INTERVAL else leaf


def with_wide_floats(leaf: ArrowField) -> ArrowField:
    """For those that have no floats of 16 bits."""
    return leaf.replace(format="f") if leaf.format == "e" else leaf


def with_narrow_decimals(leaf: ArrowField) -> ArrowField:
    """For those that have no decimals of 32 bytes. A value with too many digits is an error."""
    type, most = leaf.type, DECIMAL_DIGITS[16]
    if type.kind != "decimal" or type.width < 32:
        return leaf
    return leaf.replace(format=decimal_format(min(type.precision, most), min(type.scale, most)))


def substituted(column: ChunkedArray, change: Callable[[ArrowField], ArrowField]) -> ChunkedArray:
    """`change` gives a struct for an interval, or another number. The column is then copied."""
    field = with_leaves(column.field, change)
    if field is column.field:
        return column
    return _step(column.field, field).apply(copy_chunks(column))


def _step(source: ArrowField, field: ArrowField) -> Rebuild:
    if field is source or source.format == INTERVAL:
        return Rebuild(source, field, source.name)
    if not source.children:
        return Rebuild(source, field, source.name, cast=plan_cast(source.type, field.type))
    steps = map(_step, source.children, field.children)
    return Rebuild(source, field, source.name, list(enumerate(steps)))

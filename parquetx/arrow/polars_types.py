"""What polars is given in place of the types and metadata on which it would fail or lose values."""

from functools import lru_cache

import polars

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.compute.reorder import copy_chunks
from parquetx.arrow.polars_enum import without_false_enums
from parquetx.arrow.substitutes import substituted, with_narrow_decimals, with_structs
from parquetx.types.formats import LIST_FORMATS, timestamp_format, with_leaves
from parquetx.types.schema import is_text


def in_polars_types(column: ChunkedArray) -> ChunkedArray:
    if (field := _without_list_views(column.field)) is not column.field:
        column = copy_chunks(column, field)
    column = substituted(column, lambda leaf: with_structs(with_narrow_decimals(leaf)))
    field = column.field
    if field.children or field.metadata:
        field = _with_only_text(without_false_enums(column))
    field = with_leaves(field, _with_known_zone)
    return column if field is column.field else ChunkedArray(field, [column])


def _without_list_views(field: ArrowField) -> ArrowField:
    """The very same field if it has none."""
    if not field.children:
        return field
    children = tuple(map(_without_list_views, field.children))
    if field.type.form.endswith("view"):
        return field.replace(format=LIST_FORMATS["large"], children=children)
    return field if children == field.children else field.replace(children=children)


def _with_known_zone(leaf: ArrowField) -> ArrowField:
    """The values count from midnight in UTC whatever the zone, so they stay the same instants."""
    if leaf.dictionary:
        values = with_leaves(leaf.dictionary, _with_known_zone)
        return leaf if values is leaf.dictionary else leaf.replace(dictionary=values)
    if not leaf.type.zone or _is_known(leaf.type.zone):
        return leaf
    return leaf.replace(format=timestamp_format(leaf.type.unit, "UTC"))


@lru_cache(maxsize=1024)
def _is_known(zone: str) -> bool:
    """polars takes the names of its own database, and only offsets of whole hours."""
    try:
        polars.Series(dtype=polars.Datetime("us", zone))
    except polars.exceptions.ComputeError:
        return False
    return True


def _with_only_text(field: ArrowField) -> ArrowField:
    pairs = (field.metadata or {}).items()
    return field.replace(
        children=tuple(map(_with_only_text, field.children)),
        metadata={key: value for key, value in pairs if is_text(key + b" " + value)},
    )

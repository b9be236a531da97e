"""Tables as polars frames."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.compute.reorder import reorder
from parquetx._core.compute.to_views import with_views
from parquetx.arrow.exported import Exported
from parquetx.arrow.polars_enum import is_enum
from parquetx.arrow.polars_types import in_polars_types
from parquetx.machine import thread_count
from parquetx.types.formats import root_of

if TYPE_CHECKING:
    from parquetx.arrow.table import Table

_FEW_ENTRIES = 4096  # of a dictionary: avoiding them costs more than they do


def to_polars(table: Table) -> polars.DataFrame:
    names = table._distinct_names()
    # polars holds strings as views, and would make them on one thread.
    columns = with_views(list(map(in_polars_types, table._columns)), thread_count())
    table = table._with(root_of(column.field for column in columns), columns)
    if table._is_small() and not any(map(_has_mostly_unused_entries, columns)):
        return polars.DataFrame(table)
    return polars.DataFrame(dict(zip(names, map(_series, columns), strict=True)))


def _has_mostly_unused_entries(column: ChunkedArray) -> bool:
    """As in a stream's batch. polars would look up each entry of each chunk's dictionary."""
    values = column.field.dictionary
    if values is None or values.type.kind != "string" or is_enum(column.field):
        return False
    return column.inner().length > max(column.length, _FEW_ENTRIES)


def _series(column: ChunkedArray) -> polars.Series:
    if not _has_mostly_unused_entries(column):
        return polars.Series(Exported(column))
    categorical = polars.Series(Exported(column.slice(0, 0))).dtype
    return polars.concat(map(_strings, column.split())).cast(categorical)


def _strings(chunk: ChunkedArray) -> polars.Series:
    """The values of a dictionary array."""
    field = chunk.field.replace(dictionary=None, ordered=False, metadata=None)
    indices = polars.Series(Exported(ChunkedArray(field, [chunk]))).cast(polars.Int64)
    used = indices.drop_nulls().to_numpy().data
    values = polars.Series(Exported(reorder(chunk.inner(), used)))
    if not indices.has_nulls():
        return values
    return values.gather((indices.is_not_null().cum_sum() - 1).set(indices.is_null(), None))

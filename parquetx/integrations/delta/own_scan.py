"""Has deltalake read a table itself, so that parquetx decodes nothing."""

from collections.abc import Iterator, Sequence
from typing import Any

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.batches import Batches
from parquetx.arrow.ingest import open_batches
from parquetx.arrow.table import Table
from parquetx.errors import UnsupportedError
from parquetx.integrations.delta.log import Log
from parquetx.integrations.delta.predicate import to_sql
from parquetx.read.properties import DEFAULTS
from parquetx.read.query import Query, make_query
from parquetx.types.schema import Schema


class OwnScan:
    """Types and the order of rows are deltalake's."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def read(self, columns: Sequence[str] | None = None, **arguments: Any) -> Table:
        root, batches = self._scan(make_query(DEFAULTS, columns, **arguments))
        return _table(ChunkedArray(root, batches))

    def iter_batches(self, batch_size: int | None = None, **arguments: Any) -> Batches:
        if batch_size is not None:
            arguments["batch_size"] = batch_size
        query = make_query(DEFAULTS, **arguments)
        root, batches = self._scan(query)
        return Batches(root, _in_batches(root, batches, query.properties.batch_size))

    def _scan(self, query: Query) -> tuple[ArrowField, Iterator[ChunkedArray]]:
        query.check_for_many_files()
        if query.properties.decryption:
            raise UnsupportedError("deltalake's own scan takes no keys", file=self._log.name)
        table, predicate = self._log.table, None
        with self._log.reporting():
            whole = Schema(table.schema().to_arrow())
            if query.row_index or any(
                name not in whole and "." in name for name in query.columns or ()
            ):
                raise UnsupportedError(
                    "deltalake's own scan gives only whole columns, and no row index",
                    file=self._log.name,
                )
            names = query.columns and [whole[name].name for name in dict.fromkeys(query.columns)]
            if query.has_filter:
                keys = table.metadata().partition_columns
                predicate = to_sql(query.filter, whole._root, keys)
            root, batches = open_batches(
                table.scan(None if names is None else list(names), predicate)
            )
        return root, _window(batches, query.offset, query.limit)


def _window(
    batches: Iterator[ChunkedArray], offset: int, limit: int | None
) -> Iterator[ChunkedArray]:
    while limit != 0 and (batch := next(batches, None)) is not None:
        rows = range(batch.length)[offset:][:limit]
        offset = max(offset - batch.length, 0)
        limit = limit and limit - len(rows)
        yield batch.slice(rows.start, len(rows))


def _in_batches(root: ArrowField, batches: Iterator[ChunkedArray], size: int) -> Iterator[Table]:
    held = ChunkedArray(root, [])
    for batch in batches:
        held = ChunkedArray(root, [held, batch])
        while held.length >= size:
            yield _table(held.slice(0, size))
            held = held.slice(size, held.length - size)
    if held.length:
        yield _table(held)


def _table(rows: ChunkedArray) -> Table:
    columns = list(map(rows.child, range(len(rows.field.children))))
    return Table._from_columns(rows.field, columns, rows.length)

"""A dataset of pyarrow's whose rows parquetx reads, for DuckDB and whoever else takes one.

pyarrow has no way to write a dataset in Python: its C++ scanner would not call back. So this one
has a scanner of its own, which all of pyarrow's reading methods go through. The C++ dataset under
it has only the schema, and each way to that is closed, since it would give no rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import pyarrow as pa
import pyarrow.dataset as ds

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.batches import Batches
from parquetx.arrow.substitutes import substituted, with_wide_floats
from parquetx.arrow.table import Table
from parquetx.arrow.to_duckdb import for_duckdb, is_consumer_duckdb, with_duckdb_numbers
from parquetx.filter.from_pyarrow import PyarrowExpression
from parquetx.read.engine_source import EngineSource
from parquetx.types.formats import with_decimals, with_leaves
from parquetx.types.schema import Schema

if TYPE_CHECKING:
    from parquetx.read.scannable import Scannable

_BATCH_SIZE = 1 << 17  # as in pyarrow


def to_pyarrow_dataset(scannable: Scannable) -> PyarrowDataset:
    """pyarrow cannot filter views, and DuckDB pushes no filter into a dataset that has one."""
    source = EngineSource(scannable)
    if kinds := source.kinds_of_views():
        options = {"list_type" if kind == "list" else "binary_type": "large" for kind in kinds}
        source = EngineSource(scannable, **options)
    return PyarrowDataset(source)


class PyarrowDataset(ds.InMemoryDataset):  # type: ignore[misc]
    """From `to_pyarrow_dataset`. It can be scanned any number of times, also at once."""

    def __init__(self, source: EngineSource, filter: ds.Expression | None = None) -> None:
        self._source, self._filter = source, filter
        self._schema = Schema(source.root).to_pyarrow()
        super().__init__([], self._schema)

    def __reduce__(self) -> tuple[object, ...]:
        return PyarrowDataset, (self._source, self._filter)

    @property
    def schema(self) -> pa.Schema:
        if not is_consumer_duckdb():
            return self._schema
        return Schema(for_duckdb(with_leaves(self._source.root, with_duckdb_numbers))).to_pyarrow()

    def scanner(
        self,
        columns: Any = None,
        filter: ds.Expression | None = None,
        batch_size: int = _BATCH_SIZE,
        batch_readahead: object = None,
        fragment_readahead: object = None,
        fragment_scan_options: object = None,
        use_threads: bool = True,
        cache_metadata: object = None,
        memory_pool: object = None,
    ) -> PyarrowScanner:
        """The options that tune pyarrow's own reader are accepted, and have no effect."""
        options = {"batch_size": batch_size} | ({} if use_threads else {"use_threads": False})
        return PyarrowScanner(self._source, self._schema, columns, self._both(filter), options)

    def filter(self, expression: ds.Expression) -> PyarrowDataset:
        return PyarrowDataset(self._source, self._both(expression))

    def sort_by(self, *arguments: Any, **options: Any) -> ds.InMemoryDataset:
        return self._in_memory().sort_by(*arguments, **options)

    def join(self, right_dataset: ds.Dataset, *arguments: Any, **options: Any) -> ds.Dataset:
        return self._in_memory().join(_for_join(right_dataset), *arguments, **options)

    def join_asof(self, right_dataset: ds.Dataset, *arguments: Any, **options: Any) -> ds.Dataset:
        return self._in_memory().join_asof(_for_join(right_dataset), *arguments, **options)

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise NotImplementedError(
            "pyarrow's own scanner cannot read a dataset of parquetx, which has no fragments: use"
            " its scanner(), or pyarrow.dataset.dataset(dataset.to_table())"
        )

    get_fragments = replace_schema = _scanner_options = _with_filter_attached = _refuse

    def _both(self, filter: ds.Expression | None) -> ds.Expression | None:
        if filter is None:
            return self._filter
        if not isinstance(filter, ds.Expression):
            raise TypeError(f"filter must be an expression of pyarrow, not {filter!r}")
        return filter if self._filter is None else self._filter & filter

    def _in_memory(self) -> ds.InMemoryDataset:
        return ds.InMemoryDataset(self.to_table())


def _for_join(dataset: ds.Dataset) -> ds.Dataset:
    return dataset._in_memory() if isinstance(dataset, PyarrowDataset) else dataset


class PyarrowScanner:
    """It has the methods of `pyarrow.dataset.Scanner`. Each reads from the first row on."""

    def __init__(
        self,
        source: EngineSource,
        schema: pa.Schema,
        columns: Any,
        filter: ds.Expression | None,
        options: dict[str, Any],
    ) -> None:
        self._source, self._options, self.dataset_schema = source, options, schema
        self._filter = None if filter is None else _Filter(filter)
        self._projection: dict[str, ds.Expression] | list[str] | None = None
        self._columns = columns
        if columns is not None and not _are_whole_columns(columns, schema):
            self._projection, self._columns = columns, _columns_in(columns, schema)

    @property
    def projected_schema(self) -> pa.Schema:
        return self._projected(Table._empty(self._batches()._root)).schema

    def to_table(self) -> pa.Table:
        return self._read()

    def head(self, num_rows: int) -> pa.Table:
        return self._read(limit=num_rows)

    def take(self, indices: Any) -> pa.Table:
        positions = indices.to_pylist() if hasattr(indices, "to_pylist") else indices
        return self._projected(self._source.take(positions, self._columns, self._filter))

    def count_rows(self) -> int:
        return sum(map(len, self._source.batches([], self._filter, **self._options)))

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        tables = map(self._projected, self._batches())
        return (batch for table in tables for batch in table.to_batches())

    def to_reader(self) -> pa.RecordBatchReader:
        batches = self._batches()
        root = batches._root
        if is_consumer_duckdb():
            if (converted := with_leaves(root, with_duckdb_numbers)) is not root:
                batches = Batches(converted, map(partial(_converted, with_duckdb_numbers), batches))
            root = for_duckdb(converted)
        if self._projection is not None or with_leaves(root, with_decimals) is not root:
            root = Schema(self.projected_schema)._root
            batches = Batches(root, map(Table, map(self._projected, batches)))
        # Unlike a reader of a Python iterator, ours is safe on a thread that outlives Python.
        return pa.RecordBatchReader._import_from_c_capsule(batches._export(root, None))

    def _batches(self) -> Batches:
        return self._source.batches(self._columns, self._filter, **self._options)

    def _read(self, **options: Any) -> pa.Table:
        table = self._source.read(self._columns, self._filter, **self._options, **options)
        return self._projected(table)

    def _projected(self, rows: Table) -> pa.Table:
        table = rows.to_pyarrow()
        if self._projection is None:
            return table
        return ds.InMemoryDataset(table).to_table(columns=self._projection, use_threads=False)


class _Filter(PyarrowExpression):
    def evaluate(self, table: Table) -> object:
        """pyarrow cannot compare floats of 16 bits, and DuckDB leaves that to it."""
        return super().evaluate(_converted(with_wide_floats, table))


def _converted(change: Callable[[ArrowField], ArrowField], table: Table) -> Table:
    root = with_leaves(table.schema._root, change)
    return table._with(root, [substituted(column, change) for column in table._columns])


def _are_whole_columns(columns: Any, schema: pa.Schema) -> bool:
    if not isinstance(columns, list | Mapping):
        raise TypeError(
            f"columns must be a list of names or a dict of expressions, not {columns!r}"
        )
    is_known = isinstance(columns, list) and set(columns).issubset(schema.names)
    return is_known and len(set(columns)) == len(columns)


def _columns_in(projection: Any, schema: pa.Schema) -> list[str]:
    """The top-level columns that it is computed from."""
    if isinstance(projection, Mapping):
        names = [name for each in projection.values() for name in PyarrowExpression(each).columns]
    else:
        names = [name if name in schema.names else name.partition(".")[0] for name in projection]
    return list(dict.fromkeys(names))

"""The reading methods that files, datasets, splits and Delta tables have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, Unpack

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.batches import Batches
from parquetx.arrow.table import Table
from parquetx.arrow.to_duckdb import for_consumer
from parquetx.filter.terms import Filters
from parquetx.keywords import typed_keywords
from parquetx.options import merged
from parquetx.read.explain import Explanation
from parquetx.read.keywords import BatchOptions, RowsOptions, ScanOptions
from parquetx.read.properties import ReaderProperties
from parquetx.read.query import Query, make_query
from parquetx.read.scanner import Scanner
from parquetx.types.schema import Schema

if TYPE_CHECKING:
    import pyarrow.dataset

_ROWS_AS_OBJECTS = 1024  # at a time: Python objects take ten times the memory of their values


class Scannable(ABC):
    """Each method turns its arguments into a query, and has a `Scanner` carry that out."""

    _properties: ReaderProperties

    @abstractmethod
    def _scanner(self, query: Query, is_stream: bool = False) -> Scanner: ...

    def _check_open(self) -> object:
        return None

    @cached_property
    def schema(self) -> Schema:
        """The schema that `read` gives. A dataset's partition columns come last."""
        return Schema(self._scanner(Query(self._properties), True).root)

    @typed_keywords
    def read(
        self,
        columns: Sequence[str] | None = None,
        *,
        filters: Filters = None,
        **options: Unpack[RowsOptions],
    ) -> Table:
        """Read the named columns, or all. "a.b" gives the field `a` with only its member `b`.

        `offset` and `limit` count the rows that pass the filters. `row_index` names an added
        column of each row's position in its file. `row_groups` and `byte_range` choose a part of
        a single file.
        """
        return self._scanner(make_query(self._properties, columns, filters, **options)).read()

    @typed_keywords
    def iter_batches(
        self,
        batch_size: int | None = None,
        *,
        columns: Sequence[str] | None = None,
        filters: Filters = None,
        **options: Unpack[ScanOptions],
    ) -> Batches:
        """The rows of `read` as tables of `batch_size` rows, in bounded memory."""
        size: dict[str, Any] = {} if batch_size is None else {"batch_size": batch_size}
        query = make_query(self._properties, columns, filters, **options, **size)
        scanner = self._scanner(query, True)
        return Batches(scanner.root, scanner.batches(), self._check_open)

    @typed_keywords
    def iter_rows(
        self,
        columns: Sequence[str] | None = None,
        *,
        filters: Filters = None,
        **options: Unpack[RowsOptions],
    ) -> Iterator[dict[str, Any]]:
        """The rows of `read`, each as a dict with the values of `Table.to_pylist`."""
        return chain.from_iterable(
            batch.slice(start, _ROWS_AS_OBJECTS).to_pylist()
            for batch in self.iter_batches(columns=columns, filters=filters, **options)
            for start in range(0, batch.num_rows, _ROWS_AS_OBJECTS)
        )

    @typed_keywords
    def take(
        self,
        indices: Iterable[SupportsIndex],
        columns: Sequence[str] | None = None,
        *,
        row_index: str | None = None,
        properties: ReaderProperties | None = None,
        **options: Unpack[BatchOptions],
    ) -> Table:
        """The rows at these positions in `read`, in this order. Only their pages are read."""
        query = make_query(
            merged(self._properties, properties, options), columns, row_index=row_index
        )
        return self._take(query, indices)

    def _take(self, query: Query, indices: Iterable[SupportsIndex]) -> Table:
        return self._scanner(query).take(indices)

    @typed_keywords
    def explain(
        self,
        columns: Sequence[str] | None = None,
        *,
        filters: Filters = None,
        **options: Unpack[RowsOptions],
    ) -> Explanation:
        """How many files, row groups, pages and bytes `read` would skip, and why."""
        query = make_query(self._properties, columns, filters, **options)
        return self._scanner(query, True).explain()

    def to_pyarrow_dataset(self) -> "pyarrow.dataset.Dataset":
        """A dataset of pyarrow's that parquetx reads. DuckDB pushes columns and filters into it."""
        from parquetx.read.pyarrow_dataset import to_pyarrow_dataset

        return to_pyarrow_dataset(self)

    def _with_fixed_schema(self, properties: ReaderProperties) -> tuple[Self, ArrowField]:
        """The same rows, with types that depend on no filter, and their schema."""
        return self, self._scanner(Query(properties), True).root

    def _record_batches(self) -> tuple[ArrowField, Iterator[ChunkedArray]]:
        return self.iter_batches()._record_batches()

    def __arrow_c_schema__(self) -> object:
        return for_consumer(self.schema._root).__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """All rows, from the first on each time."""
        batches = self.iter_batches()
        return batches._export(for_consumer(batches._root), requested_schema)

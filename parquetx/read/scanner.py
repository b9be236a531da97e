"""`Scanner`: one query over the rows of a file, a dataset, a split or a Delta table."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING, SupportsIndex

from parquetx._core.read.row_selection import RowSelection
from parquetx._core.runtime.budget import MemoryBudget
from parquetx.arrow.table import Table
from parquetx.errors import ParquetError
from parquetx.machine import thread_count
from parquetx.metadata.file import FileMetaData
from parquetx.read.decoder import TableDecoder
from parquetx.read.explain import Amount, Explanation, explain
from parquetx.read.fetching import prefetch_pages
from parquetx.read.fragment import Fragment, is_remote
from parquetx.read.layout import Layouts, TableView
from parquetx.read.projection import project
from parquetx.read.query import Query
from parquetx.read.scan_batches import ScanBatch, Window, in_scan_batches, one_ahead
from parquetx.read.stream import Stream

if TYPE_CHECKING:
    from parquetx.read.matcher import Matcher

# Of files that are held in memory while they are decoded.
_TABLE_BATCH_SIZE = 256 << 20
_STREAM_BATCH_SIZE = 16 << 20
_FIRST_ROWS_OF_STREAM = 1 << 20  # to filter before its first batch


class Scanner:
    """It is for one thread at a time. A subclass says which rows there are.

    Rows pass its parts in one direction: `layouts` find each file's columns, the `matcher` drops
    the rows that the filter rules out, and the `decoder` makes tables of the rest.
    """

    def __init__(
        self, query: Query, schema: FileMetaData | TableView, is_stream: bool = False
    ) -> None:
        if query.wants_index:
            whole = (
                schema if isinstance(schema, TableView) else project(schema, None, query.properties)
            )
            query = query.with_index(whole.root)
        self.query, self._is_stream = query, is_stream
        self._budget = MemoryBudget(query.properties)
        self._threads = threads = thread_count(
            query.properties.use_threads, query.properties.threads
        )
        self.layouts = Layouts(query, schema)
        self.decoder = TableDecoder(query, self.layouts, threads, self._budget, is_stream)
        self.root = self.decoder.root
        self.matcher: Matcher | None = None
        if query.has_filter:
            from parquetx.read import matcher

            self.matcher = matcher.Matcher(query, schema, self.layouts, threads, self._budget)

    def fragments(self) -> Iterator[Fragment]:
        """Each file is opened as it is reached."""
        raise NotImplementedError("this scanner has no files of its own, and must be given rows")

    def rows(self) -> Iterable[RowSelection]:
        """Before the filter, for each row group."""
        return chain.from_iterable(map(Fragment.rows, self.fragments()))

    def has_whole_file(self, table: Table) -> bool:
        """Whether it has all rows of one file in their order, so that a range index labels it."""
        return False

    def unopened(self) -> Amount:
        """What was ruled out before any file was opened."""
        return Amount()

    def read(self, groups: Iterable[RowSelection] | None = None) -> Table:
        """Of these rows, or else of all."""
        self._budget.spent = 0
        table = self.decoder.join(list(map(self.decoder.decode, self.chosen_rows(groups))))
        return table._mark_excerpt(not self.has_whole_file(table))

    def batches(
        self, groups: Iterable[RowSelection] | None = None, batch_size: int | None = None
    ) -> Iterator[Table]:
        properties = self.query.properties
        size, most = batch_size or properties.batch_size, int(properties.max_decoded_size)
        stream = Stream(self.decoder, self._budget, size, self._threads, most)
        tables = stream.batches(self.chosen_rows(groups))
        return (table._mark_excerpt(not self.has_whole_file(table)) for table in tables)

    def take(self, indices: Iterable[SupportsIndex]) -> Table:
        from parquetx.read.take import take

        batches = self._scan_batches(None)
        matching = map(self.matcher.prune, batches) if self.matcher else batches
        return take(indices, chain.from_iterable(matching), self.read)._mark_excerpt()

    def explain(self) -> Explanation:
        batches = self._scan_batches(None)
        return explain(self.query, self.layouts, self.matcher, batches, self.unopened())

    def decode(self, parts: list[RowSelection]) -> Table:
        """As a result of its own, which has the whole memory budget."""
        self._budget.spent = 0
        return self.decoder.decode(parts)

    def matching(self, rows: RowSelection) -> list[RowSelection]:
        """Those of one row group that pass the filter. No other column is fetched."""
        self._budget.spent = 0
        return self.matcher.prune([rows]) if self.matcher and rows.count else [rows]

    def chosen_rows(self, groups: Iterable[RowSelection] | None = None) -> Iterator[ScanBatch]:
        """What is left to `decode` after the filter, the offset and the limit."""
        return one_ahead(self._selected(self._scan_batches(groups)))

    def _scan_batches(self, groups: Iterable[RowSelection] | None) -> Iterator[ScanBatch]:
        query, first_rows = self.query, float("inf")
        if query.limit is not None:
            first_rows = query.offset + query.limit
        elif self._is_stream and self.matcher:
            first_rows = _FIRST_ROWS_OF_STREAM
        size = _STREAM_BATCH_SIZE if self._is_stream else _TABLE_BATCH_SIZE
        return in_scan_batches(self.rows() if groups is None else groups, size, first_rows)

    def _selected(self, scan_batches: Iterator[ScanBatch]) -> Iterator[ScanBatch]:
        window = Window(self.query.offset, self.query.limit)
        while not window.is_full and (batch := next(scan_batches, None)):
            if self._is_stream:
                self._budget.spent = 0  # The filter has the room of the last batch.
            if batch := window.cut(self.matcher.prune(batch) if self.matcher else batch):
                if is_remote(batch[0]) or is_remote(batch[-1]):
                    prefetch_pages([(rows, self.layouts.of(rows).columns) for rows in batch])
                yield batch


class FileScanner(Scanner):
    """Of one file, which is read as its own schema unless there is a `view`."""

    def __init__(
        self, query: Query, file: Fragment, view: TableView | None = None, is_stream: bool = False
    ) -> None:
        try:
            super().__init__(query, view or file.metadata, is_stream)
        except ParquetError as error:
            error.locate(file=file.name)
            raise
        if view:
            self.layouts.of_file(file)
        self._file = file
        self._rows: list[RowSelection] | None = None
        # Then a row's position tells its row group, and the others need not be looked at.
        self._counts_all_rows = query.row_groups is None and not (
            query.byte_range or query.has_filter or file.byte_range or file.deleted
        )
        if not self._counts_all_rows:
            self._rows = file.rows(query.row_groups, query.byte_range)

    def fragments(self) -> Iterator[Fragment]:
        return iter((self._file,))

    def rows(self) -> list[RowSelection]:
        if self._rows is None:
            self._rows = self._file.rows()
        return self._rows

    def read(self, groups: Iterable[RowSelection] | None = None) -> Table:
        query = self.query
        if groups is None and self._counts_all_rows and query.limit is not None:
            starts = self._file.metadata.row_starts
            first = bisect_right(starts, query.offset) - 1
            stop = min(bisect_left(starts, query.offset + query.limit), len(starts) - 1)
            self._rows, self._counts_all_rows = self._file.rows(range(first, stop)), False
            self.query = query._replace(offset=query.offset - starts[first])
        return super().read(groups)

    def take(self, indices: Iterable[SupportsIndex]) -> Table:
        from parquetx.read.take import take

        if not self._counts_all_rows:
            return super().take(indices)
        return take(indices, self._file, self.read)._mark_excerpt()

    def has_whole_file(self, table: Table) -> bool:
        return table.num_rows == self._file.metadata.num_rows and all(
            before.group_start + before.count <= after.group_start
            for before, after in pairwise(self._rows or ())
        )

"""Gives the rows that one of pyarrow's scanners would give for Parquet fragments."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import pyarrow as pa
from pyarrow import dataset as ds

from parquetx._core.read.row_selection import RowSelection
from parquetx.errors import ParquetError
from parquetx.filter.pyarrow_tree import columns_in, parse
from parquetx.parquet.errors import INT96_HINT, translated
from parquetx.parquet.fragments import FragmentFiles, OpenFragment
from parquetx.parquet.read_options import PyarrowOptions
from parquetx.parquet.reader import record_batches
from parquetx.parquet.scan import DatasetReader

_BATCH_SIZE = 1 << 17  # pyarrow's default
_TRUE = ds.scalar(True)


class _Size(NamedTuple):
    rows: int
    bytes: int  # before compression

    def exceeds(self, limit: "_Size") -> bool:
        return self.rows > limit.rows or self.bytes > limit.bytes


# A stream decodes small row groups together, so that all threads have work, and a huge one in
# pieces, so that it needs little memory.
_MOST_TOGETHER = _Size(1 << 20, 16 << 20)
_MOST_IN_ONE_PIECE = _Size(1 << 21, 256 << 20)


class Part(NamedTuple):
    """Some row groups of a fragment, or None for all. Their `batches` are decoded on demand."""

    fragment: Any
    row_groups: list[int] | None
    batches: Iterator[pa.RecordBatch]


def is_left_to_pyarrow(error: Exception) -> bool:
    """Whether pyarrow should now give its own result or error. For INT96 it gives another date."""
    return not (isinstance(error, ParquetError) and error.hint == INT96_HINT)


class FragmentScan:
    """`options` are the arguments of `Scanner.from_fragment`, which pyarrow has checked."""

    def __init__(
        self, fragments: Sequence[Any], schema: pa.Schema, options: dict[str, Any]
    ) -> None:
        self._fragments, self.schema, self.options = fragments, schema, options
        self._columns, self._filter = options.get("columns"), options.get("filter")
        self._batch_size = int(options.get("batch_size", _BATCH_SIZE))
        self._use_threads = bool(options.get("use_threads", True))
        self._inputs = _inputs(self._columns, schema)

    @classmethod
    def of(cls, scanner: Any, source: Any, options: dict[str, Any]) -> Self | None:
        """None for a scan that only pyarrow can do."""
        if not _are_known(options):
            return None
        fragments = [source]
        if isinstance(source, ds.FileSystemDataset):
            if not source.partition_expression.equals(_TRUE):
                return None
            options = source._scanner_options(options)  # with the filter that the dataset has
            fragments = list(source._get_fragments(options.get("filter")))
        if not all(isinstance(each, ds.ParquetFileFragment) for each in fragments):
            return None
        if any(one.format != other.format for one, other in pairwise(fragments)):
            return None
        if (filter := options.get("filter")) is not None and filter.equals(_TRUE):
            options = options | {"filter": None}
        scan = cls(fragments, scanner.dataset_schema, options)
        return scan if scan._names_only_columns() else None

    def _names_only_columns(self) -> bool:
        """It may name `__filename` and the like, which tell of pyarrow's own way to scan."""
        tested = [] if self._filter is None else _columns_of(self._filter)
        known = set(self.schema.names)
        return all(names is not None and known >= set(names) for names in (self._inputs, tested))

    def to_table(self) -> pa.Table:
        files = FragmentFiles(self._fragments)
        table = self._projected(self._read(files))
        if not (table.num_rows and table.num_columns):
            return table
        return pa.concat_tables(self._slices(table, files.row_counts))

    def parts(self) -> Iterator[Part]:
        for fragment in self._fragments:
            try:
                file = OpenFragment(fragment)
                with translated():
                    groups = file.row_groups()
            except Exception as error:
                yield Part(fragment, None, _failing(error))
                continue
            metadata = fragment.metadata
            sizes = [
                _Size(rows.count, metadata.row_group(rows.row_group).total_byte_size)
                for rows in groups
            ]
            for start, stop in pairwise(_bounds(sizes)):
                some = groups[start:stop]
                pieces = self._pieces(some[0], sizes[start]) if len(some) == 1 else [some]
                yield Part(fragment, [rows.row_group for rows in some], self._batches(file, pieces))

    def _pieces(self, rows: RowSelection, size: _Size) -> list[list[RowSelection]]:
        if not size.exceeds(_MOST_IN_ONE_PIECE):
            return [[rows]]
        most = _MOST_IN_ONE_PIECE
        length = min(most.rows, size.rows * most.bytes // max(size.bytes, 1))
        length = max(length // self._batch_size, 1) * self._batch_size
        starts = range(0, rows.count, length)
        return [[rows.slice(start, min(length, rows.count - start))] for start in starts]

    def _batches(
        self, file: OpenFragment, pieces: list[list[RowSelection]]
    ) -> Iterator[pa.RecordBatch]:
        for file.chosen in pieces:
            table = self._projected(self._read(file))
            for part in self._slices(table, [rows.count for rows in file.chosen]):
                yield from _as_batches(part)
            table = part = None  # before the next piece is decoded

    def _slices(self, table: pa.Table, row_counts: list[int]) -> Iterator[pa.Table]:
        """As in pyarrow, each row group starts a batch, unless a filter has dropped rows."""
        counts = row_counts if sum(row_counts) == table.num_rows else [table.num_rows]
        for first, stop in pairwise(accumulate(counts, initial=0)):
            for start in range(first, stop, self._batch_size):
                yield table.slice(start, min(self._batch_size, stop - start))

    @translated()
    def _read(self, files: FragmentFiles) -> pa.Table:
        reader = DatasetReader(files, self._read_options(), self.schema)
        return reader.read(self._inputs, self._filter, self._use_threads)

    def _read_options(self) -> PyarrowOptions:
        if not self._fragments:
            return PyarrowOptions()
        format = self._fragments[0].format
        scanning = self.options.get("fragment_scan_options")
        return PyarrowOptions.of_format(format, scanning or format.default_fragment_scan_options)

    def _projected(self, table: pa.Table) -> pa.Table:
        columns = self.schema.names if self._columns is None else self._columns
        if columns == table.column_names:
            return table
        if not columns or (isinstance(columns, list) and set(columns) <= set(table.column_names)):
            return table.select(list(columns))
        return ds.InMemoryDataset(table).to_table(columns=columns, batch_size=self._batch_size)


def _are_known(options: dict[str, Any]) -> bool:
    """Substrait's expressions are not, and only pyarrow can use its keys and its memory pools."""
    scanning = options.get("fragment_scan_options")
    if scanning is not None and (
        not isinstance(scanning, ds.ParquetFragmentScanOptions)
        or scanning.decryption_properties is not None
        or scanning.parquet_decryption_config is not None
    ):
        return False
    return (
        isinstance(options.get("columns"), list | dict | None)
        and isinstance(options.get("filter"), ds.Expression | None)
        and options.get("memory_pool") is None
        and bool(options.get("cache_metadata", True))
    )


def _inputs(columns: list[Any] | dict[str, Any] | None, schema: pa.Schema) -> list[str] | None:
    """The top-level columns that these come from, or None if that is not known."""
    if columns is None:
        return list(schema.names)
    if isinstance(columns, dict):
        groups = list(map(_columns_of, columns.values()))
    else:
        known = set(schema.names)
        groups = [
            [name if name in known else name.removeprefix(".").partition(".")[0]]
            if isinstance(name, str)
            else None
            for name in columns
        ]
    if None in groups:
        return None
    return list(dict.fromkeys(name for names in groups for name in names or ()))


def _columns_of(expression: Any) -> list[str] | None:
    tree = parse(expression)
    return None if tree is None else columns_in(tree)


def _bounds(sizes: list[_Size]) -> Iterator[int]:
    """Of the runs of row groups that are decoded together. The first is alone, to come soon."""
    total = _Size(0, 0)
    for index, size in enumerate(sizes):
        total = _Size(total.rows + size.rows, total.bytes + size.bytes)
        if index < 2 or total.exceeds(_MOST_TOGETHER):
            total = size
            yield index
    yield len(sizes)


def _as_batches(table: pa.Table) -> list[pa.RecordBatch]:
    if table.num_columns:
        return record_batches(table, None)
    return [pa.record_batch([pa.nulls(table.num_rows)], [""]).select([])]  # which has a length


def _failing(error: Exception) -> Iterator[pa.RecordBatch]:
    yield from ()
    raise error

"""Gives the rows that one of pyarrow's scanners would give for Parquet fragments."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self, TypeVar

import pyarrow as pa
from pyarrow import dataset as ds

from parquetx._core.read.row_selection import RowSelection
from parquetx.errors import ParquetError
from parquetx.filter.pyarrow_tree import columns_in, parse
from parquetx.parquet.errors import INT96_HINT, translated
from parquetx.parquet.fragments import FragmentFiles, OpenFragment, read_footers
from parquetx.parquet.read_options import PyarrowOptions
from parquetx.parquet.reader import record_batches
from parquetx.parquet.scan import FILE_NUMBER, DatasetReader

Item = TypeVar("Item")

_BATCH_SIZE = 1 << 17  # pyarrow's default
_TRUE = ds.scalar(True)


class _Size(NamedTuple):
    rows: int
    bytes: int  # before compression

    def exceeds(self, limit: "_Size") -> bool:
        return self.rows > limit.rows or self.bytes > limit.bytes


# A stream decodes small files and row groups together, so that all threads have work, and a huge
# row group in pieces, so that it needs little memory.
_MOST_FILES_TOGETHER = 64
_MOST_TOGETHER = _Size(1 << 20, 64 << 20)
_FIRST_BYTES_TOGETHER = 4 << 20
_MOST_IN_ONE_PIECE = _Size(1 << 21, 256 << 20)


class Part(NamedTuple):
    """Whole fragments, or some `row_groups` of one. Their `batches` are decoded on demand."""

    fragments: Sequence[Any]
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
        """The first file is alone, so that the first batch comes soon."""
        count = len(self._fragments)
        for start, stop in pairwise([0, *range(1, count, _MOST_FILES_TOGETHER), count]):
            fragments = self._fragments[start:stop]
            read_footers(fragments, self._use_threads)
            for some in _runs(fragments, list(map(_size_of, fragments))):
                if len(some) == 1:
                    yield from self._parts_of(*some)
                else:
                    yield Part(some, None, self._batches_of_files(some))

    def _parts_of(self, fragment: Any) -> Iterator[Part]:
        try:
            file = OpenFragment(fragment)
            with translated():
                groups = file.row_groups()
        except Exception as error:
            yield Part([fragment], None, _failing(error))
            return
        metadata = fragment.metadata

        def size_of(rows: RowSelection) -> _Size:
            return _Size(rows.count, metadata.row_group(rows.row_group).total_byte_size)

        for some in _runs(groups, list(map(size_of, groups))):
            pieces = self._pieces(some[0], size_of(some[0])) if len(some) == 1 else [list(some)]
            yield Part([fragment], [rows.row_group for rows in some], self._batches(file, pieces))

    def _batches_of_files(self, fragments: Sequence[Any]) -> Iterator[pa.RecordBatch]:
        """No batch has rows of two files, as a program may take it to be of one partition."""
        files = FragmentFiles(fragments)
        if self._filter is None:
            table, counts = self._read(files), files.row_counts
        else:
            table = self._read(files, FILE_NUMBER.name)
            counts = table[FILE_NUMBER.name].value_counts().field("counts").to_pylist()
            table = table.drop_columns(FILE_NUMBER.name) if self._inputs else table
        for part in self._slices(self._projected(table), counts):
            yield from _as_batches(part)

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
            for rows in file.chosen:
                rows.fetched = None  # A remote file's bytes are kept as long as rows refer to them.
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
    def _read(self, files: FragmentFiles, *added: str) -> pa.Table:
        reader = DatasetReader(files, self._read_options(), self.schema)
        return reader.read([*(self._inputs or ()), *added], self._filter, self._use_threads)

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
    """Substrait's expressions are not, and pyarrow applies its own keys, limits and pools."""
    scanning = options.get("fragment_scan_options")
    if scanning is not None and (
        not isinstance(scanning, ds.ParquetFragmentScanOptions)
        or scanning.decryption_properties is not None
        or scanning.parquet_decryption_config is not None
        or _limits(scanning) != _limits(ds.ParquetFragmentScanOptions())
    ):
        return False
    return (
        isinstance(options.get("columns"), list | dict | None)
        and isinstance(options.get("filter"), ds.Expression | None)
        and options.get("memory_pool") is None
        and bool(options.get("cache_metadata", True))
    )


def _limits(scanning: Any) -> list[int | None]:
    names = "thrift_string_size_limit", "thrift_container_size_limit", "schema_depth_limit"
    return [getattr(scanning, name, None) for name in names]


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


def _size_of(fragment: Any) -> _Size:
    """Of its whole file. One that pyarrow cannot open counts as large, and so is alone."""
    try:
        metadata = fragment.metadata
    except Exception:
        return _MOST_IN_ONE_PIECE
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    return _Size(sum(g.num_rows for g in groups), sum(g.total_byte_size for g in groups))


def _runs(items: Sequence[Item], sizes: list[_Size]) -> Iterator[Sequence[Item]]:
    """The neighbours that are decoded together. The runs grow, as a program may stop early."""
    start, total, most = 0, _Size(0, 0), _MOST_TOGETHER._replace(bytes=_FIRST_BYTES_TOGETHER)
    for index, size in enumerate(sizes):
        total = _Size(total.rows + size.rows, total.bytes + size.bytes)
        if index > start and total.exceeds(most):
            yield items[start:index]
            start, total = index, size
            most = most._replace(bytes=min(4 * most.bytes, _MOST_TOGETHER.bytes))
    if items:
        yield items[start:]


def _as_batches(table: pa.Table) -> list[pa.RecordBatch]:
    if table.num_columns:
        return record_batches(table, None)
    batch = pa.record_batch([pa.nulls(table.num_rows)], [""], metadata=table.schema.metadata)
    return [batch.select([])]  # which keeps its length


def _failing(error: Exception) -> Iterator[pa.RecordBatch]:
    yield from ()
    raise error

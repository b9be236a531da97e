"""`ParquetReader`: one file, with columns given by their indices."""

import operator
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from parquetx._core.read.row_selection import RowSelection
from parquetx.errors import StateError, naming
from parquetx.metadata.file import FileMetaData as NativeMetaData
from parquetx.options import check_integer
from parquetx.parquet.errors import translated
from parquetx.parquet.files import FileAddress
from parquetx.parquet.metadata import FileMetaData
from parquetx.parquet.opening import open_file
from parquetx.parquet.read_options import PyarrowOptions, in_pool
from parquetx.parquet.stand_in import StandIn
from parquetx.parquet.write_options import whole_number
from parquetx.read.fragment import Fragment
from parquetx.read.projection import project
from parquetx.read.query import Query
from parquetx.read.scanner import Scanner
from parquetx.types.schema import Schema

Indices = Iterable[int] | None


class OutOfRangeError(pa.ArrowInvalid, IndexError):  # type: ignore[misc]
    """pyarrow raises one or the other."""


class ParquetReader(StandIn):
    """What `ParquetFile.reader` gives."""

    _file: Fragment | None = None
    _source: Any = None

    def __init__(self, memory_pool: pa.MemoryPool | None = None) -> None:
        self._pool, self._use_threads = memory_pool, True

    def open(
        self,
        source: Any,
        *,
        use_memory_map: bool = False,
        read_dictionary: Iterable[str | int] | None = None,
        binary_type: pa.DataType | None = None,
        list_type: type | None = None,
        metadata: FileMetaData | None = None,
        buffer_size: int = 0,
        pre_buffer: bool = True,
        coerce_int96_timestamp_unit: str | None = None,
        decryption_properties: object = None,
        thrift_string_size_limit: int | None = None,
        thrift_container_size_limit: int | None = None,
        schema_depth_limit: int | None = None,
        page_checksum_verification: bool = False,
        arrow_extensions_enabled: bool = False,
    ) -> None:
        options = PyarrowOptions.among(locals())
        place = source if isinstance(source, FileAddress) else FileAddress(source)
        self._open(place, options, metadata)

    @translated()
    def _open(
        self, place: FileAddress, options: PyarrowOptions, metadata: FileMetaData | None = None
    ) -> None:
        self._options = options
        given = None if metadata is None else FileMetaData._of(metadata)._native
        file = open_file(place, options.decryption, given)
        options.check_limits(file.metadata, file.name)
        self._file, self._source = file, place.where
        self._native, self._name = file.metadata, file.name
        self._metadata = FileMetaData(file.metadata)
        self._column_indices: dict[str, int] | None = None
        self._queries: dict[bool, Query] = {}
        for column in self._options.read_dictionary or ():
            if isinstance(column, str):
                self.column_name_idx(column)

    @property
    def metadata(self) -> FileMetaData:
        return self._metadata

    @property
    def num_row_groups(self) -> int:
        return self._native.num_row_groups

    @property
    def column_paths(self) -> list[list[str]]:
        return [list(column.parts) for column in self._native.schema.columns]

    @property
    @translated()
    def schema_arrow(self) -> pa.Schema:
        return arrow_schema(self._native, self._name, self._query(True))

    @property
    def closed(self) -> bool:
        return self._file is None or bool(getattr(self._source, "closed", False))

    def close(self) -> None:
        if not self.closed and hasattr(self._source, "close"):
            self._source.close()
        self._file = None

    def column_name_idx(self, column_name: str) -> int:
        if self._column_indices is None:
            columns = self._native.schema.columns
            self._column_indices = {column.path: column.index for column in columns}
        return self._column_indices[column_name]

    def set_use_threads(self, use_threads: bool) -> None:
        self._use_threads = use_threads

    def set_batch_size(self, batch_size: int) -> None:
        """Only a hint: `iter_batches` has its own."""

    def read_all(self, column_indices: Indices = None, use_threads: bool = True) -> pa.Table:
        return self._read(None, column_indices, use_threads)

    def read_row_group(
        self, i: int, column_indices: Indices = None, use_threads: bool = True
    ) -> pa.Table:
        return self._read([i], column_indices, use_threads)

    def read_row_groups(
        self, row_groups: Iterable[int], column_indices: Indices = None, use_threads: bool = True
    ) -> pa.Table:
        return self._read(row_groups, column_indices, use_threads)

    def read_column(self, column_index: int) -> pa.ChunkedArray:
        """The index is that of a top-level field."""
        fields = self._native.schema.fields
        field = fields[_checked("field", column_index, len(fields))]
        return self._read(None, [column.index for column in field.columns()], self._use_threads)[0]

    def iter_batches(
        self,
        batch_size: int,
        row_groups: Indices,
        column_indices: Indices = None,
        use_threads: bool = True,
    ) -> Iterator[pa.RecordBatch]:
        with translated():
            size = check_integer("batch_size", whole_number("batch_size", batch_size))
            scanner = self._scanner(column_indices, use_threads, is_stream=True)
            for table in scanner.batches(self._groups(row_groups), size):
                self._open_file()
                yield from record_batches(table.to_pyarrow(), self._pool)

    def scan_contents(self, column_indices: Indices = None, batch_size: int = 65536) -> int:
        return sum(map(len, self.iter_batches(batch_size, None, column_indices, self._use_threads)))

    @translated()
    def _read(self, row_groups: Indices, column_indices: Indices, use_threads: bool) -> pa.Table:
        table = self._scanner(column_indices, use_threads).read(self._groups(row_groups))
        return in_pool(table.to_pyarrow(), self._pool)

    def _query(self, use_threads: bool) -> Query:
        if use_threads not in self._queries:
            self._queries[use_threads] = self._options.query(self._native, use_threads)
        return self._queries[use_threads]

    def _scanner(
        self, column_indices: Indices, use_threads: bool, is_stream: bool = False
    ) -> Scanner:
        query = self._query(bool(use_threads))
        if column_indices is not None:
            count = self._native.num_columns
            leaves = tuple(_checked("column", index, count) for index in column_indices)
            query = query._replace(leaves=leaves)
        with naming(self._name):
            return Scanner(query, self._native, is_stream)

    def _groups(self, row_groups: Indices) -> list[RowSelection]:
        file, count = self._open_file(), self._native.num_row_groups
        if row_groups is None:
            return file.row_groups()
        return file.rows([_checked("row group", index, count) for index in row_groups])

    def _open_file(self) -> Fragment:
        if self._file is None or self.closed:
            raise StateError("Invalid operation on closed file", file=self._name)
        return self._file


def arrow_schema(metadata: NativeMetaData, name: str | None, query: Query) -> pa.Schema:
    with naming(name):
        root = project(metadata, None, query.properties).root
    return Schema._wrap(root).to_pyarrow()


def _checked(noun: str, index: int, count: int) -> int:
    if not 0 <= operator.index(index) < count:
        raise OutOfRangeError(f"no {noun} {index}: the file has {count}")
    return operator.index(index)


def record_batches(table: pa.Table, pool: pa.MemoryPool | None) -> list[pa.RecordBatch]:
    batches: list[pa.RecordBatch] = table.to_batches()
    if len(batches) > 1 or pool is not None:
        batches = in_pool(_in_one_piece(table), pool).to_batches()
    return batches


def _in_one_piece(table: pa.Table) -> pa.Table:
    """Dictionaries that differ are left apart, which makes a batch end where one changes."""
    columns = [
        column if _has_dictionary(column.type) else pa.table([column], [""]).combine_chunks()[0]
        for column in table.columns
    ]
    return pa.Table.from_arrays(columns, schema=table.schema)


def _has_dictionary(type: pa.DataType) -> bool:
    fields = map(type.field, range(type.num_fields))
    return pa.types.is_dictionary(type) or any(_has_dictionary(field.type) for field in fields)

"""`ParquetFile`, and the functions that read only a footer."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import pyarrow as pa

from parquetx.arrow.pandas_metadata import index_columns
from parquetx.parquet.errors import translated
from parquetx.parquet.fallback import OrPyarrow, or_pyarrow
from parquetx.parquet.files import locate
from parquetx.parquet.key_properties import native_decryption
from parquetx.parquet.metadata import FileMetaData
from parquetx.parquet.opening import open_file
from parquetx.parquet.read_options import PyarrowOptions
from parquetx.parquet.reader import ParquetReader, arrow_schema
from parquetx.parquet.stand_in import StandIn

Names = Iterable[str] | None

_SCHEMA_OPTIONS = {flag: PyarrowOptions(arrow_extensions_enabled=flag) for flag in (False, True)}


class ParquetFile(StandIn, metaclass=OrPyarrow):
    """One open file. It has no need of the hints `memory_map`, `buffer_size` and `pre_buffer`."""

    def __init__(
        self,
        source: Any,
        *,
        metadata: FileMetaData | None = None,
        common_metadata: FileMetaData | None = None,
        read_dictionary: Iterable[str | int] | None = None,
        binary_type: pa.DataType | None = None,
        list_type: type | None = None,
        memory_map: bool = False,
        buffer_size: int = 0,
        pre_buffer: bool = True,
        coerce_int96_timestamp_unit: str | None = None,
        decryption_properties: object = None,
        thrift_string_size_limit: int | None = None,
        thrift_container_size_limit: int | None = None,
        schema_depth_limit: int | None = None,
        filesystem: Any = None,
        page_checksum_verification: bool = False,
        arrow_extensions_enabled: bool = True,
        memory_pool: pa.MemoryPool | None = None,
    ) -> None:
        options = PyarrowOptions.among(locals())
        self._owns_source = getattr(source, "closed", True)
        self.common_metadata = common_metadata
        self.reader = ParquetReader(memory_pool)
        self.reader._open(locate(source, filesystem), options, metadata)

    @property
    def metadata(self) -> FileMetaData:
        return self.reader.metadata

    @property
    def schema(self) -> Any:
        """The Parquet schema."""
        return self.metadata.schema

    @property
    def schema_arrow(self) -> pa.Schema:
        return self.reader.schema_arrow

    @property
    def num_row_groups(self) -> int:
        return self.reader.num_row_groups

    @property
    def closed(self) -> bool:
        return self.reader.closed

    def close(self, force: bool = False) -> None:
        """A file object that was passed in stays open, unless `force` is set."""
        if self._owns_source or force:
            self.reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *args: object, **kwargs: object) -> None:
        self.close()

    def read(
        self, columns: Names = None, use_threads: bool = True, use_pandas_metadata: bool = False
    ) -> pa.Table:
        """A name may be the start of a dotted path. One that matches nothing is passed over."""
        return self.reader.read_all(self._indices(columns, use_pandas_metadata), use_threads)

    def read_row_group(
        self,
        i: int,
        columns: Names = None,
        use_threads: bool = True,
        use_pandas_metadata: bool = False,
    ) -> pa.Table:
        return self.read_row_groups([i], columns, use_threads, use_pandas_metadata)

    def read_row_groups(
        self,
        row_groups: Iterable[int],
        columns: Names = None,
        use_threads: bool = True,
        use_pandas_metadata: bool = False,
    ) -> pa.Table:
        indices = self._indices(columns, use_pandas_metadata)
        return self.reader.read_row_groups(row_groups, indices, use_threads)

    def iter_batches(
        self,
        batch_size: int = 65536,
        row_groups: Iterable[int] | None = None,
        columns: Names = None,
        use_threads: bool = True,
        use_pandas_metadata: bool = False,
    ) -> Iterator[pa.RecordBatch]:
        if batch_size <= 0:
            raise ValueError(f"batch_size must be greater than zero, not {batch_size}")
        indices = self._indices(columns, use_pandas_metadata)
        return self.reader.iter_batches(batch_size, row_groups, indices, use_threads)

    def scan_contents(self, columns: Names = None, batch_size: int = 65536) -> int:
        """Decode the columns, and give the number of rows."""
        return self.reader.scan_contents(self._indices(columns, False), batch_size)

    @translated()
    def _indices(self, columns: Names, with_index: bool) -> list[int] | None:
        if columns is None:
            return None
        names = [name for name in columns if isinstance(name, str)]
        if with_index:
            common = self.common_metadata and self.common_metadata.metadata
            names += index_columns({**(common or {}), **self.reader._native.metadata})
        schema, _ = self.reader._native.schema_for(names)
        nodes = [node for name in names for node in schema.get(name) or () if node.path == name]
        return [column.index for node in nodes for column in node.columns()]


@or_pyarrow
def read_metadata(
    where: Any,
    memory_map: bool = False,
    decryption_properties: object = None,
    filesystem: Any = None,
    arrow_extensions_enabled: bool = True,
) -> FileMetaData:
    with translated():
        file = open_file(locate(where, filesystem), native_decryption(decryption_properties))
        return FileMetaData(file.metadata)


@or_pyarrow
def read_schema(
    where: Any,
    memory_map: bool = False,
    decryption_properties: object = None,
    filesystem: Any = None,
    arrow_extensions_enabled: bool = True,
) -> pa.Schema:
    with translated():
        file = open_file(locate(where, filesystem), native_decryption(decryption_properties))
        options = _SCHEMA_OPTIONS[bool(arrow_extensions_enabled)]
        return arrow_schema(file.metadata, file.name, options.query(file.metadata))

"""A fast Apache Parquet reader and writer."""

from parquetx._core.memory import release_memory
from parquetx._version import __version__
from parquetx.arrow.schema import Field, Schema
from parquetx.arrow.table import Column, Table
from parquetx.build import build_info
from parquetx.errors import (
    CorruptFileError,
    LimitError,
    ParquetError,
    SchemaError,
    StateError,
    UnsupportedError,
)
from parquetx.format.metadata import (
    ColumnChunkMetaData,
    FileMetaData,
    RowGroupMetaData,
    SortingColumn,
)
from parquetx.format.statistics import Statistics
from parquetx.read.file import ParquetFile, read_metadata, read_schema, read_table
from parquetx.read.properties import ReaderProperties
from parquetx.write.dataset import PartitionedWriter, write_dataset
from parquetx.write.merge import merge
from parquetx.write.properties import WriterProperties
from parquetx.write.publish import WrittenFile
from parquetx.write.writer import ParquetWriter, write_table

__all__ = [
    "Column",
    "ColumnChunkMetaData",
    "CorruptFileError",
    "Field",
    "FileMetaData",
    "LimitError",
    "ParquetError",
    "ParquetFile",
    "ParquetWriter",
    "PartitionedWriter",
    "ReaderProperties",
    "RowGroupMetaData",
    "Schema",
    "SchemaError",
    "SortingColumn",
    "StateError",
    "Statistics",
    "Table",
    "UnsupportedError",
    "WriterProperties",
    "WrittenFile",
    "__version__",
    "build_info",
    "merge",
    "read_metadata",
    "read_schema",
    "read_table",
    "release_memory",
    "write_dataset",
    "write_table",
]

"""A fast Apache Parquet reader and writer."""

from typing import TYPE_CHECKING

from parquetx._core.reservoir import release_memory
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
from parquetx.read.dataset import Dataset
from parquetx.read.explain import Amount, Explanation
from parquetx.read.file import ParquetFile
from parquetx.read.functions import explain, iter_batches, read_metadata, read_schema, read_table
from parquetx.read.properties import ReaderProperties
from parquetx.read.splits import Split, plan_splits
from parquetx.write.dataset import PartitionedWriter, write_dataset
from parquetx.write.merge import merge
from parquetx.write.properties import WriterProperties
from parquetx.write.publish import WrittenFile
from parquetx.write.writer import ParquetWriter, write_table

if TYPE_CHECKING:
    from parquetx.integrations.delta import DeltaSnapshot, iter_delta, read_delta
else:

    def __getattr__(name: str) -> object:
        """Only programs that read Delta tables pay for importing that part."""
        if name not in __all__:
            raise AttributeError(f"module 'parquetx' has no attribute {name!r}")
        from parquetx.integrations import delta

        return getattr(delta, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Amount",
    "Column",
    "ColumnChunkMetaData",
    "CorruptFileError",
    "Dataset",
    "DeltaSnapshot",
    "Explanation",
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
    "Split",
    "StateError",
    "Statistics",
    "Table",
    "UnsupportedError",
    "WriterProperties",
    "WrittenFile",
    "__version__",
    "build_info",
    "explain",
    "iter_batches",
    "iter_delta",
    "merge",
    "plan_splits",
    "read_delta",
    "read_metadata",
    "read_schema",
    "read_table",
    "release_memory",
    "write_dataset",
    "write_table",
]

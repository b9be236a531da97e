"""A fast Apache Parquet reader and writer."""

from typing import TYPE_CHECKING

from parquetx._core.runtime.buffer_pool import release_memory
from parquetx._version import __version__
from parquetx.arrow.batches import Batches
from parquetx.arrow.table import Column, Table
from parquetx.dataset.functions import explain, iter_batches, read_metadata, read_schema, read_table
from parquetx.errors import (
    CorruptFileError,
    DecryptionError,
    LimitError,
    MissingKeyError,
    OutOfMemoryError,
    ParquetError,
    SchemaError,
    StateError,
    UnsupportedError,
)
from parquetx.machine import limit_kept_memory
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.footer import SortingColumn
from parquetx.read.explain import Amount, Explanation
from parquetx.read.file import ParquetFile
from parquetx.read.properties import ReaderProperties
from parquetx.types.schema import Field, Schema

# What reading one file needs is imported above, and the rest on first use.
if TYPE_CHECKING:
    from parquetx.build import build_info
    from parquetx.dataset.commit.transaction import WrittenFile
    from parquetx.dataset.compaction.compact import Compaction, compact
    from parquetx.dataset.dataset import Dataset
    from parquetx.dataset.merge import merge
    from parquetx.dataset.splits import Split, plan_splits
    from parquetx.dataset.writer import PartitionedWriter, write_dataset
    from parquetx.encryption.envelope.keys import KmsDecryption, KmsEncryption
    from parquetx.encryption.envelope.kms import Kms, KmsClient, KmsConnection
    from parquetx.encryption.envelope.rotation import rotate_master_keys
    from parquetx.encryption.keys import Decryption, Encryption
    from parquetx.integrations.delta import DeltaSnapshot, iter_delta, read_delta
    from parquetx.integrations.polars import scan_polars
    from parquetx.metadata.geospatial import GeospatialStatistics
    from parquetx.metadata.row_group import ColumnChunkMetaData, RowGroupMetaData
    from parquetx.metadata.statistics import Statistics
    from parquetx.write.properties import WriterProperties
    from parquetx.write.writer import ParquetWriter, write_table
else:
    _LATER = {
        "build": ("build_info",),
        "encryption.keys": ("Decryption", "Encryption"),
        "metadata.geospatial": ("GeospatialStatistics",),
        "metadata.row_group": ("ColumnChunkMetaData", "RowGroupMetaData"),
        "metadata.statistics": ("Statistics",),
        "integrations.delta": ("DeltaSnapshot", "iter_delta", "read_delta"),
        "integrations.polars": ("scan_polars",),
        "dataset.compaction.compact": ("Compaction", "compact"),
        "dataset.dataset": ("Dataset",),
        "dataset.splits": ("Split", "plan_splits"),
        "dataset.writer": ("PartitionedWriter", "write_dataset"),
        "dataset.merge": ("merge",),
        "write.properties": ("WriterProperties",),
        "write.writer": ("ParquetWriter", "write_table"),
        "dataset.commit.transaction": ("WrittenFile",),
        "encryption.envelope.keys": ("KmsDecryption", "KmsEncryption"),
        "encryption.envelope.kms": ("Kms", "KmsClient", "KmsConnection"),
        "encryption.envelope.rotation": ("rotate_master_keys",),
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _LATER.items():
            if name in names:
                globals()[name] = getattr(import_module(f"parquetx.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'parquetx' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Amount",
    "Batches",
    "Column",
    "ColumnChunkMetaData",
    "Compaction",
    "CorruptFileError",
    "Dataset",
    "Decryption",
    "DecryptionError",
    "DeltaSnapshot",
    "Encryption",
    "Explanation",
    "Field",
    "FileMetaData",
    "GeospatialStatistics",
    "Kms",
    "KmsClient",
    "KmsConnection",
    "KmsDecryption",
    "KmsEncryption",
    "LimitError",
    "MissingKeyError",
    "OutOfMemoryError",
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
    "compact",
    "explain",
    "iter_batches",
    "iter_delta",
    "limit_kept_memory",
    "merge",
    "plan_splits",
    "read_delta",
    "read_metadata",
    "read_schema",
    "read_table",
    "release_memory",
    "rotate_master_keys",
    "scan_polars",
    "write_dataset",
    "write_table",
]

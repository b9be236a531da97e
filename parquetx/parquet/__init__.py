"""A drop-in for `pyarrow.parquet`: the same names and results, with parquetx as the engine."""

from pyarrow.parquet.core import FileDecryptionProperties, FileEncryptionProperties

from parquetx.parquet.dataset import ParquetDataset, read_pandas, read_table
from parquetx.parquet.expressions import _filters_to_expression, filters_to_expression
from parquetx.parquet.file import ParquetFile, read_metadata, read_schema
from parquetx.parquet.reader import ParquetReader

__all__ = [
    "FileDecryptionProperties",
    "FileEncryptionProperties",
    "ParquetDataset",
    "ParquetFile",
    "ParquetReader",
    "_filters_to_expression",
    "filters_to_expression",
    "read_metadata",
    "read_pandas",
    "read_schema",
    "read_table",
]

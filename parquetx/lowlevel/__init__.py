"""Files, row groups, columns and pages as Parquet stores them, with NumPy arrays in and out."""

from parquetx.lowlevel.column_reader import Batch, ColumnReader
from parquetx.lowlevel.column_writer import ColumnWriter, PageWriter
from parquetx.lowlevel.pages import Page, PageHeader
from parquetx.lowlevel.reader import FileReader, RowGroupReader
from parquetx.lowlevel.schema import ColumnDescriptor, MessageSchema
from parquetx.lowlevel.writer import FileWriter, RowGroupWriter

__all__ = [
    "Batch",
    "ColumnDescriptor",
    "ColumnReader",
    "ColumnWriter",
    "FileReader",
    "FileWriter",
    "MessageSchema",
    "Page",
    "PageHeader",
    "PageWriter",
    "RowGroupReader",
    "RowGroupWriter",
]

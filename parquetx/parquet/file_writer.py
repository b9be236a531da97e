"""The native writer, with row groups that end where pyarrow's do."""

import atexit
import contextlib
import functools
import os
import weakref
from typing import Any

import pyarrow as pa

from parquetx.parquet.errors import translated
from parquetx.parquet.files import FileAddress
from parquetx.parquet.metadata import FileMetaData
from parquetx.parquet.write_options import (
    properties_for_any_schema,
    whole_number,
    with_geometries_of,
)
from parquetx.write.encoder import LONGEST_ROW_GROUP
from parquetx.write.properties import WriterProperties
from parquetx.write.writer import ParquetWriter, write_table

_uploading: "weakref.WeakSet[TableWriter]" = weakref.WeakSet()


class _WrittenMetaData(FileMetaData):
    @property
    def serialized_size(self) -> int:
        """To pyarrow, this is the number of bytes that were read."""
        return 0


class TableWriter:
    """What pyarrow's `ParquetWriter` has as its `writer`."""

    @translated()
    def __init__(
        self, place: FileAddress, schema: pa.Schema, properties: WriterProperties, collector: Any
    ) -> None:
        self._native = ParquetWriter(
            place.where, schema, filesystem=place.filesystem, properties=properties
        )
        self._native._owner = None  # It needs no warning, as `close_if_forgotten` keeps its rows.
        self._is_sized = properties.max_row_group_size is not None
        self._collector = collector
        self._process = os.getpid()
        if place.filesystem is not None:
            _uploading.add(self)
            _close_uploads_at_exit()

    @property
    def closed(self) -> bool:
        return self._native.closed

    @property
    def metadata(self) -> FileMetaData:
        """A new object each time, as `set_file_path` changes it."""
        if self._native._footer is None:
            raise RuntimeError("file metadata is only available after writer close has succeeded")
        return _WrittenMetaData(self._native.metadata)

    def tell(self) -> int:
        return self._native._target.sink.position

    @translated()
    def write_table(
        self, table: pa.Table, row_group_size: int | None = None, *, is_last: bool = False
    ) -> None:
        if not table.num_columns:  # Parquet cannot hold its rows, and pyarrow drops them
            table = table.schema.empty_table()
        native = self._native
        native._call(native._limit_length, _length(row_group_size))
        if self._is_sized:
            native._call(native._write, table, is_last)
        elif table.num_rows:
            native._call(native._write, table, True)
            native.flush()
        else:
            native._call(native._add_empty_row_group)

    @translated()
    def add_key_value_metadata(self, pairs: dict[Any, Any]) -> None:
        self._native.add_key_value_metadata(pairs)

    @translated()
    def close(self) -> None:
        was_open = not self.closed
        self._native.close()
        if was_open and self._collector is not None:
            self._collector.append(self.metadata)

    def abort(self) -> None:
        self._native.abort()

    def close_if_forgotten(self) -> None:
        """A writer that has failed is closed already, and a forked child does not own the file."""
        if not self.closed and os.getpid() == self._process:
            self.close()


@translated()
def write_at_once(
    table: pa.Table, place: FileAddress, row_group_size: Any, options: dict[str, Any]
) -> None:
    """As a `TableWriter` would, for a table with rows and options that `suit_any_schema`."""
    properties = properties_for_any_schema(_length(row_group_size), **options)
    properties = with_geometries_of(table.schema, properties)
    write_table(table, place.where, filesystem=place.filesystem, properties=properties)


@functools.cache
def _close_uploads_at_exit() -> None:
    """Registered after the hook that aborts open uploads, so as to run before it."""

    @atexit.register
    def close_all() -> None:
        with contextlib.ExitStack() as stack:  # one failure must not cost the other files
            for writer in list(_uploading):
                stack.callback(writer.close_if_forgotten)


def _length(row_group_size: Any) -> int | None:
    if row_group_size is None or row_group_size == -1:
        return None
    length = whole_number("row_group_size", row_group_size)
    if length <= 0:
        raise pa.ArrowInvalid(f"Row group size cannot be {length}: row_group_size counts rows")
    return min(length, LONGEST_ROW_GROUP)

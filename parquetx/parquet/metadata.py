"""A file's metadata and that of its row groups, as pyarrow shows them."""

import operator
import os
from bisect import bisect_right
from functools import cached_property
from typing import Any, Self, cast

import pyarrow as pa

from parquetx.errors import ParquetError, UnsupportedError
from parquetx.metadata import structs
from parquetx.metadata.file import FileMetaData as NativeMetaData
from parquetx.metadata.footer import framed
from parquetx.metadata.row_group import RowGroupMetaData as NativeRowGroup
from parquetx.metadata.stored import stored_fields, with_file_path, with_row_groups_of
from parquetx.parquet.chunk_metadata import ColumnChunkMetaData
from parquetx.parquet.errors import raise_translated, translated
from parquetx.parquet.fallback import original
from parquetx.parquet.logical_type import ParquetLogicalType
from parquetx.parquet.metadata_base import (
    Comparable,
    attributes,
    check_index,
    check_type,
    constructor_error,
    listing,
    native_copy,
)
from parquetx.parquet.parquet_schema import ColumnSchema, ParquetSchema
from parquetx.parquet.sorting import SortingColumn
from parquetx.parquet.stand_in import is_really
from parquetx.parquet.statistics import GeoStatistics, Statistics, StatisticsDecoders
from parquetx.storage.target import TargetLike
from parquetx.write.writer import write_bytes

__all__ = [
    "ColumnChunkMetaData",
    "ColumnSchema",
    "FileMetaData",
    "GeoStatistics",
    "ParquetLogicalType",
    "ParquetSchema",
    "RowGroupMetaData",
    "Statistics",
]


class FileMetaData(Comparable):
    """A file's footer. Each part is decoded when it is asked for."""

    def __init__(self, native: NativeMetaData | None = None) -> None:
        if not isinstance(native, NativeMetaData):
            raise constructor_error(self)
        self._hold(native)
        self._is_secret = _has_encrypted_footer(native)

    def _hold(self, native: NativeMetaData) -> None:
        self._parts = [native]  # Appended footers are joined only when that is needed.
        self._starts = [0, native.num_row_groups]  # of the parts' row groups, and then their end
        self._num_rows = native.num_rows
        self._groups: dict[int, NativeRowGroup] = {}

    @classmethod
    def _of(cls, value: Any, argument: str = "metadata") -> "FileMetaData":
        """Ours as it is, or a copy of pyarrow's."""
        if is_really(value, FileMetaData):
            return cast(FileMetaData, value)
        check_type(argument, value, original.FileMetaData)
        return cls(native_copy(value))

    def _to_pyarrow(self) -> Any:
        return original.read_metadata(pa.BufferReader(framed(self._native.to_bytes())))

    @property
    @translated()
    def _native(self) -> NativeMetaData:
        """With all changes so far."""
        if len(self._parts) > 1:
            self._hold(with_row_groups_of(self._parts[0], self._parts))
        return self._parts[0]

    @cached_property
    def schema(self) -> ParquetSchema:
        return ParquetSchema(self)

    @cached_property
    def _decoders(self) -> StatisticsDecoders:
        return StatisticsDecoders(self.schema)

    @property
    def serialized_size(self) -> int:
        return self._native.serialized_size

    @property
    def num_columns(self) -> int:
        """Leaf columns: a nested field may have several."""
        return self._parts[0].num_columns

    @property
    def num_rows(self) -> int:
        """The sum over the row groups."""
        return self._num_rows

    @property
    def num_row_groups(self) -> int:
        return self._starts[-1]

    @property
    @translated()
    def format_version(self) -> str:
        return "2.6" if stored_fields(self._parts[0], "version").version == 2 else "1.0"

    @property
    def created_by(self) -> str:
        return self._parts[0].created_by or ""

    @property
    def metadata(self) -> dict[bytes, bytes] | None:
        """The key-value metadata."""
        if pairs := self._parts[0].metadata:
            return pairs
        is_absent = stored_fields(self._parts[0], "key_value_metadata").key_value_metadata is None
        return None if is_absent else {}

    def row_group(self, i: int) -> "RowGroupMetaData":
        return RowGroupMetaData._of(self, check_index("row group", i, self._starts[-1]))

    @translated()
    def set_file_path(self, path: str | bytes) -> None:
        """Name the file that holds the data of every column chunk, as `_metadata` files do."""
        self._hold(with_file_path(self._native, os.fsencode(path)))

    def append_row_groups(self, other: "FileMetaData") -> None:
        """Add the row groups of a file that has the same schema."""
        other = self._of(other, "other")
        if difference := self.schema._difference(other.schema):
            raise RuntimeError(f"AppendRowGroups requires equal schemas.\n{difference}")
        with translated():
            part = with_row_groups_of(self._parts[0], other._parts)
        self._parts.append(part)
        self._starts.append(self._starts[-1] + part.num_row_groups)
        self._num_rows += part.num_rows
        self._is_secret |= other._is_secret

    @translated()
    def write_metadata_file(self, where: TargetLike) -> None:
        """Write a file that has only this footer. A path gets all of it or stays as it was."""
        if self._is_secret:
            raise UnsupportedError("a file of metadata would show an encrypted footer in plain")
        write_bytes(framed(self._native.to_bytes()), where)

    def to_dict(self) -> dict[str, Any]:
        groups = [self.row_group(index).to_dict() for index in range(self.num_row_groups)]
        values = attributes(self, "created_by", "num_columns", "num_rows", "num_row_groups")
        return (
            values | {"row_groups": groups} | attributes(self, "format_version", "serialized_size")
        )

    def equals(self, other: "FileMetaData") -> bool:
        return self._equals(self._of(other, "other"))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, FileMetaData):
            return self.equals(other)
        return NotImplemented

    def __hash__(self) -> int:
        return hash((self.schema, self.num_rows, self.num_row_groups))

    def __reduce__(self) -> tuple[object, ...]:
        return FileMetaData, (self._native,)

    def __repr__(self) -> str:
        values = attributes(self, "created_by", "num_columns", "num_rows", "num_row_groups")
        values |= attributes(self, "format_version", "serialized_size")
        return listing(object.__repr__(self), values)

    @translated()
    def _equals(self, other: "FileMetaData") -> bool:
        return (
            self.num_row_groups == other.num_row_groups
            and self._file_fields() == other._file_fields()
            and all(self.row_group(i) == other.row_group(i) for i in range(self.num_row_groups))
        )

    def _file_fields(self) -> bytes:
        fields = stored_fields(self._parts[0])
        fields.num_rows = self.num_rows
        return fields.encode()

    def _group(self, index: int) -> NativeRowGroup:
        """Kept, since a loop over columns often asks for each row group again and again."""
        if index not in self._groups:
            part = bisect_right(self._starts, index) - 1
            with translated():
                self._groups[index] = self._parts[part]._row_groups[index - self._starts[part]]
        return self._groups[index]


def _has_encrypted_footer(metadata: NativeMetaData) -> bool:
    keys = metadata.footer.keys
    return keys is not None and not keys.description.plaintext_footer


class RowGroupMetaData(Comparable):
    """A view of one row group, which follows changes to its file's metadata."""

    __slots__ = ("_file", "_index")
    _file: FileMetaData
    _index: int

    @classmethod
    def _of(cls, file: FileMetaData, index: int) -> Self:
        self = cls.__new__(cls)
        self._file, self._index = file, index
        return self

    @property
    def num_columns(self) -> int:
        return self._file._group(self._index).num_columns

    @property
    def num_rows(self) -> int:
        return self._native.num_rows

    @property
    def total_byte_size(self) -> int:
        """Before compression."""
        return self._stored.total_byte_size or 0

    @property
    def sorting_columns(self) -> tuple[SortingColumn, ...]:
        return tuple(
            SortingColumn(key.column_idx or 0, bool(key.descending), bool(key.nulls_first))
            for key in self._stored.sorting_columns or ()
        )

    def column(self, i: int) -> ColumnChunkMetaData:
        file = self._file
        group = file._groups.get(self._index) or file._group(self._index)
        column, index = object.__new__(ColumnChunkMetaData), operator.index(i)
        try:
            column._chunk = group.chunk(index)
        except IndexError:
            check_index("column", index, group.num_columns)  # in pyarrow's words
            raise
        except ParquetError as error:
            raise_translated(error)
        column._group, column._decoders, column._index = group, file._decoders, index
        return column

    def to_dict(self) -> dict[str, Any]:
        return attributes(self, "num_columns", "num_rows", "total_byte_size") | {
            "columns": [self.column(index).to_dict() for index in range(self.num_columns)],
            "sorting_columns": [key.to_dict() for key in self.sorting_columns],
        }

    def __reduce__(self) -> tuple[object, ...]:
        return self._file.row_group, (self._index,)

    def __repr__(self) -> str:
        values = attributes(self, "num_columns", "num_rows", "total_byte_size", "sorting_columns")
        return listing(object.__repr__(self), values)

    @translated()
    def _equals(self, other: Self) -> bool:
        return self._native.has_same_content(other._native)

    @property
    def _native(self) -> NativeRowGroup:
        return self._file._group(self._index)

    @property
    @translated()
    def _stored(self) -> structs.RowGroup:
        return self._native.stored

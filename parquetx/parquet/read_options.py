"""pyarrow's options of reading, as the native ones for each file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from parquetx.encryption.option import DecryptionLike
from parquetx.errors import LimitError
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.footer import ARROW_SCHEMA
from parquetx.metadata.thrift import excess_in
from parquetx.options import check_choice, check_integer, merged
from parquetx.parquet.geospatial import is_wkb_registered
from parquetx.parquet.key_properties import native_decryption
from parquetx.parquet.write_options import whole_number
from parquetx.read.properties import PyarrowTypes
from parquetx.read.query import Query

_BINARY_TYPES = {pa.binary(): "binary", pa.large_binary(): "large", pa.binary_view(): "view"}
_LIST_TYPES = {pa.ListType: "list", pa.LargeListType: "large"}
_LEAST_SIZES = {
    "buffer_size": 0,
    "thrift_string_size_limit": 1,
    "thrift_container_size_limit": 1,
    "schema_depth_limit": 1,
}


class _Properties(PyarrowTypes):
    def _marks_geometries(self) -> bool:
        return is_wkb_registered()


_USUAL = _Properties(
    int96_unit="ns",
    page_checksum_verification=False,
    check_value_ranges=False,
    unshred_variants=False,
)


@dataclass(kw_only=True)
class PyarrowOptions:
    read_dictionary: Iterable[str | int] | None = None
    binary_type: pa.DataType | None = None
    list_type: type | None = None
    buffer_size: int = 0  # only a hint
    coerce_int96_timestamp_unit: str | None = None
    decryption_properties: Any = None
    thrift_string_size_limit: int | None = None
    thrift_container_size_limit: int | None = None
    schema_depth_limit: int | None = None
    page_checksum_verification: bool = False
    arrow_extensions_enabled: bool = True

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Out of all the arguments of a call."""
        return cls(**{name: arguments[name] for name in cls.__dataclass_fields__})

    @classmethod
    def of_format(cls, format: Any, scanning: Any) -> Self:
        """From a file format and its options of scanning, less any keys and limits."""
        reading = format.read_options
        binary_type, list_type = reading.binary_type, reading.list_type
        return cls(
            read_dictionary=reading.dictionary_columns,
            binary_type=None if binary_type == pa.binary() else binary_type,
            list_type=None if list_type is pa.ListType else list_type,
            coerce_int96_timestamp_unit=reading.coerce_int96_timestamp_unit,
            page_checksum_verification=scanning.page_checksum_verification,
            arrow_extensions_enabled=scanning.arrow_extensions_enabled,
        )

    def __post_init__(self) -> None:
        for name, least in _LEAST_SIZES.items():
            if (value := getattr(self, name)) is not None:
                setattr(self, name, check_integer(name, whole_number(name, value), least))
        native_decryption(self.decryption_properties)
        self.read_dictionary = () if self.read_dictionary is None else tuple(self.read_dictionary)
        if self.binary_type is not None and self.binary_type not in _BINARY_TYPES:
            known = ", ".join(map(str, _BINARY_TYPES))
            raise pa.ArrowTypeError(f"binary_type must be one of {known}, not {self.binary_type}")
        if self.list_type is not None and self.list_type not in _LIST_TYPES:
            raise TypeError(f"list_type must be ListType or LargeListType, not {self.list_type}")
        if (unit := self.coerce_int96_timestamp_unit) is not None:
            check_choice("coerce_int96_timestamp_unit", unit, ("s", "ms", "us", "ns"))

    @property
    def decryption(self) -> DecryptionLike | None:
        return native_decryption(self.decryption_properties)

    def query(self, metadata: FileMetaData, use_threads: bool = True) -> Query:
        """For all rows and columns of a file."""
        changes: dict[str, Any] = {}
        has_types = self.binary_type is not None or self.list_type is not None
        if has_types and ARROW_SCHEMA not in metadata.metadata:  # which overrules them
            changes["binary_type"] = _BINARY_TYPES.get(self.binary_type)
            changes["list_type"] = self.list_type and _LIST_TYPES[self.list_type]
        if not use_threads:
            changes["use_threads"] = False
        if self.read_dictionary:
            changes["read_dictionary"] = self._dictionary_paths(metadata)
        if self.coerce_int96_timestamp_unit:
            changes["int96_unit"] = self.coerce_int96_timestamp_unit
        if self.page_checksum_verification:
            changes["page_checksum_verification"] = True
        if not self.arrow_extensions_enabled:
            changes["arrow_extensions_enabled"] = False
        return Query(merged(_USUAL, None, changes))

    def _dictionary_paths(self, metadata: FileMetaData) -> list[str]:
        """Only a column's whole path counts, and one that the file lacks is no error."""
        wanted = set(self.read_dictionary or ())
        columns = metadata.schema.columns
        return [column.path for column in columns if wanted & {column.path, column.index}]

    def to_pyarrow(self) -> Any:
        """A file format of `pyarrow.dataset`."""
        from pyarrow import dataset

        options = {name: value for name, value in vars(self).items() if value is not None}
        options["dictionary_columns"] = options.pop("read_dictionary")
        if keys := self.decryption_properties:
            options["decryption_properties"] = keys._to_pyarrow()
        if options.pop("buffer_size", 0):
            options |= {"use_buffered_stream": True, "buffer_size": self.buffer_size}
        return dataset.ParquetFileFormat(**options)

    def check_limits(self, metadata: FileMetaData, file: str | None) -> None:
        if self.schema_depth_limit is not None:
            depth = 1 + max((len(column.parts) for column in metadata.schema.columns), default=0)
            if depth > self.schema_depth_limit:
                raise LimitError(
                    f"Parquet schema too deeply nested: it has {depth} levels, and"
                    f" schema_depth_limit is {self.schema_depth_limit}",
                    file=file,
                )
        limits = self.thrift_string_size_limit, self.thrift_container_size_limit
        # Nothing in a footer is longer than the footer, so high limits cost no walk through it.
        may_exceed = any(limit and limit < metadata.serialized_size for limit in limits)
        if may_exceed and (excess := excess_in(metadata.to_bytes(), *limits)):
            raise LimitError(
                f"Couldn't deserialize thrift: Exceeded size limit ({excess})",
                hint="raise thrift_string_size_limit or thrift_container_size_limit",
                file=file,
            )


def in_pool(table: pa.Table, pool: pa.MemoryPool | None) -> pa.Table:
    """parquetx has its own memory, so a table that must be in a given pool is copied there."""
    if pool is None or not table.num_columns:
        return table
    columns = [
        pa.chunked_array([pa.concat_arrays([chunk], pool) for chunk in column.chunks], column.type)
        for column in table.columns
    ]
    return pa.Table.from_arrays(columns, schema=table.schema)

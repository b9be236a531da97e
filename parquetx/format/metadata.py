"""What a footer says, for users. Each part is decoded when it is first asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from parquetx._core.arrow.field import ArrowField
from parquetx._core.arrow.ipc_schema import decode_schema
from parquetx._core.base64 import decode_base64
from parquetx._core.thrift.footer import Footer
from parquetx._core.thrift.schema import StoredSchema
from parquetx.errors import CorruptFileError, warn
from parquetx.format import structs
from parquetx.format.enums import Codec, Encoding, name_of
from parquetx.format.footer import ARROW_SCHEMA, decode_fields
from parquetx.format.schema import Node, ParquetSchema
from parquetx.format.statistics import Statistics, read_statistics

_CREATED_BY_ID = 6


class SortingColumn(NamedTuple):
    """A claim that each row group is sorted by a column, given by its name or path."""

    column: str
    descending: bool = False
    nulls_first: bool = False


@dataclass(frozen=True)
class ColumnChunkMetaData:
    path_in_schema: str
    physical_type: str
    compression: str
    encodings: tuple[str, ...]
    num_values: int
    total_compressed_size: int
    total_uncompressed_size: int
    data_page_offset: int
    dictionary_page_offset: int | None
    has_column_index: bool
    has_offset_index: bool
    bloom_filter_offset: int | None
    bloom_filter_length: int | None
    """With the filter's header. Older writers give only the offset."""
    statistics: Statistics | None


class RowGroupMetaData:
    def __init__(self, file: "FileMetaData", index: int) -> None:
        self._file = file
        self._index = index
        self._stored = structs.RowGroup.decode(file._footer.row_group_bytes(index))
        self._chunks = self._stored.columns or []

    @property
    def num_rows(self) -> int:
        return self._file._row_counts[self._index]

    @property
    def num_columns(self) -> int:
        return len(self._chunks)

    @property
    def total_byte_size(self) -> int:
        """Before compression."""
        return self._stored.total_byte_size or 0

    @property
    def total_compressed_size(self) -> int:
        return sum(
            chunk.meta_data.total_compressed_size or 0 for chunk in self._chunks if chunk.meta_data
        )

    @property
    def sorting_columns(self) -> tuple[SortingColumn, ...]:
        return tuple(
            SortingColumn(
                self._descriptor(key.column_idx).path, bool(key.descending), bool(key.nulls_first)
            )
            for key in self._stored.sorting_columns or ()
        )

    def _descriptor(self, index: int | None) -> Node:
        columns = self._file._schema.columns
        if index is None or not 0 <= index < len(columns):
            raise CorruptFileError(f"the schema has no column {index}", row_group=self._index)
        return columns[index]

    def column(self, index: int) -> ColumnChunkMetaData:
        if not 0 <= index < len(self._chunks):
            raise IndexError(f"no column {index}: the row group has {len(self._chunks)}")
        chunk, column = self._chunks[index], self._descriptor(index)
        stored = chunk.meta_data
        if stored is None:
            raise CorruptFileError(
                "the column chunk has no metadata", row_group=self._index, column=column.path
            )
        has_order, statistics = self._file._has_order(index), stored.statistics
        return ColumnChunkMetaData(
            path_in_schema=column.path,
            physical_type=column.physical_type.name,
            compression=name_of(Codec, stored.codec or 0),
            encodings=tuple(name_of(Encoding, encoding) for encoding in stored.encodings or ()),
            num_values=stored.num_values or 0,
            total_compressed_size=stored.total_compressed_size or 0,
            total_uncompressed_size=stored.total_uncompressed_size or 0,
            data_page_offset=stored.data_page_offset or 0,
            dictionary_page_offset=stored.dictionary_page_offset or None,
            has_column_index=chunk.column_index_offset is not None,
            has_offset_index=chunk.offset_index_offset is not None,
            bloom_filter_offset=stored.bloom_filter_offset or None,
            bloom_filter_length=stored.bloom_filter_length or None,
            statistics=read_statistics(statistics, column, has_order) if statistics else None,
        )

    def __repr__(self) -> str:
        return _listing(self, "num_rows", "num_columns", "total_compressed_size", "total_byte_size")


class FileMetaData:
    """A file's footer. It holds no file open, and can be pickled."""

    def __init__(self, footer: Footer) -> None:
        self._footer = footer
        self._stored_schema = StoredSchema(footer)
        self._key_values = footer.key_values()
        self._row_counts = footer.row_counts(self._stored_schema.column_count)

    def __reduce__(self) -> tuple[type, tuple[Footer]]:
        return FileMetaData, (self._footer,)

    @property
    def num_rows(self) -> int:
        """The sum over the row groups. Some writers leave the file's own total at 0."""
        return sum(self._row_counts)

    @property
    def num_row_groups(self) -> int:
        return len(self._row_counts)

    @property
    def num_columns(self) -> int:
        """Leaf columns: a nested field may have several."""
        return self._stored_schema.column_count

    @cached_property
    def created_by(self) -> str | None:
        return decode_fields(self._footer, _CREATED_BY_ID).created_by

    @property
    def serialized_size(self) -> int:
        return self._footer.size

    @property
    def metadata(self) -> dict[bytes, bytes]:
        """The key-value metadata."""
        return dict(self._key_values)

    def row_group(self, index: int) -> RowGroupMetaData:
        return RowGroupMetaData(self, index)

    @cached_property
    def _schema(self) -> ParquetSchema:
        return ParquetSchema.from_stored(self._stored_schema)

    def _schema_for(self, names: Sequence[str]) -> tuple[ParquetSchema, Sequence[int]]:
        """Enough of the schema to `find` these names or paths, and the positions of its fields.

        A node's `index` is the file's, and so no index into the result's `columns`.
        """
        if "_schema" not in vars(self):
            positions = self._stored_schema.positions(_prefixes(names))
            part = ParquetSchema.from_part(self._stored_schema, positions)
            # For a name that is unknown, the whole schema suggests what was meant.
            if all(map(part.get, names)):
                return part, positions
        return self._schema, range(self._stored_schema.field_count)

    @cached_property
    def _column_orders(self) -> bytes:
        return self._footer.column_orders()

    def _has_order(self, column: int) -> bool:
        """Whether the file declares an order that is known here for the column's bounds."""
        orders = self._column_orders
        return column < len(orders) and 0 < orders[column] < len(structs.ColumnOrder.thrift_spec)

    def _arrow_schema(self, positions: Iterable[int] | None = None) -> ArrowField | None:
        """The schema that an Arrow writer stored, with the fields at `positions` or with all."""
        encoded = self._key_values.get(ARROW_SCHEMA)
        if encoded is None:
            return None
        try:
            # Tools that rewrite a file may copy the entry along while they change the columns.
            return decode_schema(decode_base64(encoded), self._stored_schema.names, positions)
        except CorruptFileError as error:
            warn(f"the file's ARROW:schema is ignored: {error}")
            return None

    def __repr__(self) -> str:
        return _listing(
            self, "num_rows", "num_row_groups", "num_columns", "created_by", "serialized_size"
        )


def _prefixes(paths: Iterable[str]) -> set[bytes]:
    """Every name that a path's top-level field could have, since names may hold dots too."""
    prefixes: set[bytes] = set()
    for path in paths:
        parts = path.encode(errors="surrogatepass").split(b".")
        prefixes.update(accumulate(parts, lambda prefix, part: prefix + b"." + part))
    return prefixes


def _listing(subject: object, *names: str) -> str:
    lines = [f"  {name}: {getattr(subject, name)!r}" for name in names]
    return "\n".join([f"parquetx.{type(subject).__name__}", *lines])

"""What a footer says of a row group and its column chunks, for users."""

from dataclasses import dataclass
from functools import cached_property

from parquetx._core.thrift.column_chunk import ColumnChunk, chunk_count
from parquetx._core.thrift.fields import join_struct, split_struct
from parquetx._core.thrift.footer import Footer, missing_column_key
from parquetx.errors import CorruptFileError, ParquetError
from parquetx.metadata import structs
from parquetx.metadata.footer import SortingColumn
from parquetx.metadata.geospatial import GeospatialStatistics, read_geospatial_statistics
from parquetx.metadata.statistics import PlainStatistics, Statistics, read_statistics
from parquetx.metadata.trust import Provenance, Trust, trust_in
from parquetx.schema.enums import Codec, Encoding, name_of
from parquetx.schema.nodes import Node
from parquetx.types.names import attribute_lines

COLUMNS_ID = 1  # of RowGroup


@dataclass(frozen=True)
class ColumnChunkMetaData:
    """One column of one row group. Sizes are in bytes, and offsets from the start of the file."""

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
    is_encrypted: bool = False
    geospatial_statistics: GeospatialStatistics | None = None


def stored_row_group(footer: Footer, index: int) -> structs.RowGroup:
    """Without its columns, which take long to decode."""
    fields, _ = split_struct(footer.row_group_bytes(index))
    fields.pop(COLUMNS_ID, None)
    return structs.RowGroup.decode(join_struct(fields))


class RowGroups(dict[int, "RowGroupMetaData"]):
    """Those of one footer, each made when it is first asked for."""

    def __init__(
        self, footer: Footer, row_counts: list[int], columns: list[Node], provenance: Provenance
    ) -> None:
        self._footer, self._row_counts = footer, row_counts
        self._columns, self._provenance = columns, provenance
        self._trusts: dict[int, Trust] = {}

    def __missing__(self, index: int) -> "RowGroupMetaData":
        shared = self._columns, self._provenance, self._trusts
        group = self[index] = RowGroupMetaData(
            self._footer, index, self._row_counts[index], *shared
        )
        return group


class RowGroupMetaData:
    """One row group, from `FileMetaData.row_group`. A column is decoded when it is asked for."""

    def __init__(
        self,
        footer: Footer,
        index: int,
        num_rows: int,
        columns: list[Node],
        provenance: Provenance,
        trusts: dict[int, Trust],
    ) -> None:
        """A file's row groups share `trusts`, which gains each column that one is asked for."""
        self._footer, self._index, self._columns = footer, index, columns
        self._num_rows, self.provenance, self._trusts = num_rows, provenance, trusts
        self._chunk_count = chunk_count(footer, index)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        place = self._footer, self._index, self._num_rows
        return RowGroupMetaData, (*place, self._columns, self.provenance, {})

    @cached_property
    def stored(self) -> structs.RowGroup:
        """Its struct, which lacks the columns."""
        return stored_row_group(self._footer, self._index)

    @property
    def num_rows(self) -> int:
        """The rows that its columns hold."""
        return self._num_rows

    @property
    def num_columns(self) -> int:
        """The number of its column chunks."""
        return self._chunk_count

    @property
    def total_byte_size(self) -> int:
        """Its bytes before compression."""
        return self.stored.total_byte_size or 0

    @property
    def total_compressed_size(self) -> int:
        """Its bytes in the file."""
        if self._footer.keys and self.stored.total_compressed_size:  # It needs no column's key.
            return self.stored.total_compressed_size
        return sum(chunk.total_compressed_size or 0 for chunk in self._chunks())

    @property
    def sorting_columns(self) -> tuple[SortingColumn, ...]:
        """The columns by which its writer says that it is sorted."""
        return tuple(
            SortingColumn(
                self._descriptor(key.column_idx).path, bool(key.descending), bool(key.nulls_first)
            )
            for key in self.stored.sorting_columns or ()
        )

    def _descriptor(self, index: int | None) -> Node:
        if index is None or not 0 <= index < len(self._columns):
            raise CorruptFileError(f"the schema has no column {index}", row_group=self._index)
        return self._columns[index]

    def _chunks(self) -> list[ColumnChunk]:
        return [ColumnChunk(self._footer, self._index, n) for n in range(self._chunk_count)]

    def stored_columns(self) -> list[structs.ColumnChunk]:
        """Its ColumnChunk structs with nothing checked. They are decrypted where there is a key."""
        return [structs.ColumnChunk.decode(chunk.encoded) for chunk in self._chunks()]

    def stored_column(self, index: int) -> tuple[structs.ColumnChunk, structs.ColumnMetaData]:
        """The structs that describe one column, as they are stored."""
        encoded = self.chunk(index).encoded
        try:
            chunk = structs.ColumnChunk.decode(encoded)
        except ParquetError as error:
            raise self._located(error, index) from None
        assert chunk.meta_data is not None
        return chunk, chunk.meta_data

    def chunk(self, index: int) -> ColumnChunk:
        """The usual fields of `stored_column`, in a fraction of its time."""
        if not 0 <= index < self._chunk_count:
            raise IndexError(f"no column {index}: the row group has {self._chunk_count}")
        try:
            chunk = ColumnChunk(self._footer, self._index, index)
            if not chunk.has_metadata and chunk.is_encrypted:
                raise missing_column_key()
            if not chunk.has_metadata:
                raise CorruptFileError("the column chunk has no metadata")
        except ParquetError as error:
            raise self._located(error, index) from None
        if index >= len(self._columns):  # only a row group without rows can have too many
            raise CorruptFileError(f"the schema has no column {index}", row_group=self._index)
        return chunk

    def _located(self, error: ParquetError, index: int) -> ParquetError:
        error.row_group = self._index
        return error.locate(column=self._descriptor(index).path)

    def _statistics(self, chunk: ColumnChunk, column: Node) -> Statistics:
        provenance = self.provenance
        if (trust := self._trusts.get(column.index)) is None:
            trust = trust_in(provenance, provenance.calendar.rebased(column))
            self._trusts[column.index] = trust
        known = PlainStatistics(*trust.statistics_of(chunk.encoded))
        return read_statistics(chunk, known, column, provenance.writer)

    def _geospatial_statistics(self, index: int) -> GeospatialStatistics | None:
        stored = self.stored_column(index)[1].geospatial_statistics
        return None if stored is None else read_geospatial_statistics(stored)

    def column(self, index: int) -> ColumnChunkMetaData:
        """The chunk of the leaf column at this position."""
        stored, column = self.chunk(index), self._columns[index]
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
            has_column_index=stored.column_index_offset is not None,
            has_offset_index=stored.offset_index_offset is not None,
            bloom_filter_offset=stored.bloom_filter_offset or None,
            bloom_filter_length=stored.bloom_filter_length or None,
            statistics=self._statistics(stored, column) if stored.has_statistics else None,
            is_encrypted=stored.is_encrypted,
            geospatial_statistics=(
                self._geospatial_statistics(index) if stored.has_geospatial_statistics else None
            ),
        )

    def has_same_content(self, other: "RowGroupMetaData") -> bool:
        """Whether all stored fields are equal. Thrift has several spellings for some values."""
        first, second = (each._footer.row_group_bytes(each._index) for each in (self, other))
        decode = structs.RowGroup.decode
        return first == second or decode(first).encode() == decode(second).encode()

    def __repr__(self) -> str:
        return attribute_lines(
            self, "num_rows", "num_columns", "total_compressed_size", "total_byte_size"
        )

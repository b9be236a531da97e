"""From a file to its row groups, and from those to column readers and pages."""

from functools import cached_property
from typing import Self, Unpack

from parquetx.keywords import typed_keywords
from parquetx.lowlevel.column_reader import ColumnReader, PagePlaces
from parquetx.lowlevel.pages import Page
from parquetx.lowlevel.schema import MessageSchema
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.row_group import RowGroupMetaData
from parquetx.read.file import ParquetFile
from parquetx.read.keywords import LowLevelOptions
from parquetx.read.properties import ReaderProperties
from parquetx.read.source import SourceLike


class FileReader:
    """Takes the sources and options of `ParquetFile`. Threads may share it."""

    @typed_keywords
    def __init__(
        self,
        source: SourceLike,
        properties: ReaderProperties | None = None,
        **options: Unpack[LowLevelOptions],
    ) -> None:
        self._file = ParquetFile(source, properties=properties, **options)
        self._page_places: dict[tuple[int, int], PagePlaces] = {}  # for `read_page`

    @classmethod
    def _of(cls, file: ParquetFile) -> Self:
        self = cls.__new__(cls)
        self._file, self._page_places = file, {}
        return self

    @property
    def metadata(self) -> FileMetaData:
        """The footer."""
        return self._file.metadata

    @property
    def key_value_metadata(self) -> dict[bytes, bytes]:
        """For a copy: it also names the calendar where only the writer's name implies it."""
        return self.metadata.metadata | self.metadata.calendar_keys

    @cached_property
    def schema(self) -> MessageSchema:
        """The Parquet schema."""
        return MessageSchema._of(self.metadata.schema)

    @property
    def num_row_groups(self) -> int:
        """With those that have no rows."""
        return self.metadata.num_row_groups

    def row_group(self, index: int) -> "RowGroupReader":
        """The row group at this position, counted from 0."""
        return RowGroupReader(self, self._file.metadata.check_row_group(index))

    def read_page(
        self, row_group: int, column: int | str, offset: int, *, decompress: bool = False
    ) -> Page:
        """The page whose header is at `offset` in the file, without reading those before it."""
        return (
            self.row_group(row_group).column(column)._page_at(offset, decompress, self._page_places)
        )

    def close(self) -> None:
        """Its column readers can read no more after this."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class RowGroupReader:
    """One row group, from `FileReader.row_group`."""

    def __init__(self, file: FileReader, index: int) -> None:
        self._file = file
        self._index = index

    @property
    def num_rows(self) -> int:
        """A row of a repeated column may have any number of values."""
        return self._file.metadata.row_counts[self._index]

    @cached_property
    def metadata(self) -> RowGroupMetaData:
        """What the footer says of it."""
        return self._file.metadata.row_group(self._index)

    def column(self, key: int | str) -> ColumnReader:
        """A new reader at the start of the column with this position or path."""
        return ColumnReader(self._file._file, self._index, self._file.schema.column(key))

"""`ParquetFile`: one open file."""

from collections.abc import Sequence
from typing import Any, Self, Unpack

from parquetx._core.io.files import Source
from parquetx._core.runtime.budget import MemoryBudget
from parquetx.arrow.table import Table
from parquetx.caching import cached_property
from parquetx.encryption.option import location_of
from parquetx.errors import ParquetError, StateError, naming
from parquetx.filter.terms import Filters
from parquetx.keywords import typed_keywords
from parquetx.metadata.file import FileMetaData
from parquetx.options import merged
from parquetx.read.fragment import Fragment
from parquetx.read.keywords import BatchOptions, WindowBatchOptions
from parquetx.read.layout import Layouts, TableView
from parquetx.read.origin import fingerprint, origin_of
from parquetx.read.properties import DEFAULTS, ReaderProperties
from parquetx.read.query import Query
from parquetx.read.scannable import Scannable
from parquetx.read.scanner import FileScanner
from parquetx.read.source import SourceLike, decrypted, open_with_footer, source_name
from parquetx.schema.matching import MatchBy, check_match, match_for
from parquetx.storage.location import FileSystem, StorageOptions
from parquetx.types.schema import Schema, SchemaLike


class ParquetFile(Scannable):
    """An open file: a path, a URL, bytes or a binary file object. Threads may share it.

    With a `schema`, it reads as that schema. Closing it leaves a file object that was passed in
    open. One from a path or a URL can be pickled, and the copy opens the file on first use.
    """

    _fingerprint: tuple[int, int]  # of a copy: what the original has found in the file

    @typed_keywords
    def __init__(
        self,
        source: SourceLike,
        *,
        schema: SchemaLike | None = None,
        match_by: MatchBy = None,
        filesystem: FileSystem | None = None,
        storage_options: StorageOptions | None = None,
        properties: ReaderProperties | None = None,
        **options: Unpack[BatchOptions],
    ) -> None:
        self._properties = merged(DEFAULTS, properties, options)
        check_match(match_by)
        match_by = match_for(schema, match_by)
        self._view = None if schema is None else TableView(Schema(schema)._root, match_by)
        self._name = source_name(source)
        self._closed = False
        self._opened = self._open(source, filesystem, storage_options)
        self._origin = origin_of(source, filesystem, storage_options)

    @classmethod
    def _of_fragment(cls, fragment: Fragment, properties: ReaderProperties) -> Self:
        """A file of a dataset that is open already. It cannot be pickled."""
        file = object.__new__(cls)
        file._properties, file._name, file._closed = properties, fragment.name, False
        file._view = file._origin = None
        metadata = FileMetaData(fragment.footer, properties.calendar != "stored")
        file._opened = metadata, fragment.source
        return file

    def _open(
        self,
        source: SourceLike,
        filesystem: FileSystem | None,
        storage_options: StorageOptions | None,
    ) -> tuple[FileMetaData, Source | None]:
        try:
            budget = MemoryBudget(self._properties)
            footer, opened = open_with_footer(source, filesystem, storage_options, budget)
            decryption = self._properties.decryption
            location = location_of(source, filesystem, storage_options) if decryption else None
            footer = decrypted(footer, decryption, location)
            return FileMetaData(footer, self._properties.calendar != "stored"), opened
        except ParquetError as error:
            error.locate(file=self._name)
            raise

    @cached_property
    def _opened(self) -> tuple[FileMetaData, Source | None]:
        """A copy opens its file late, as an error in unpickling would end a worker process."""
        assert self._origin is not None
        metadata, source = self._open(*self._origin)
        if fingerprint(metadata.footer) != self._fingerprint:
            raise StateError("the file has changed since it was first opened", file=self._name)
        return metadata, None if self._closed else source

    def __copy__(self) -> Self:
        """It shares the open file, whatever its source, and is closed by itself."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        if self._origin is None:
            raise TypeError(
                "a ParquetFile of a file object or of bytes cannot be pickled: open it by its path"
                " or URL, or pickle the table that it reads"
            )
        state = dict(vars(self))
        if opened := state.pop("_opened", None):
            state["_fingerprint"] = fingerprint(opened[0].footer)
        return state

    @property
    def metadata(self) -> FileMetaData:
        """The footer."""
        return self._opened[0]

    @cached_property
    def schema(self) -> Schema:
        """The schema that `read` gives."""
        with naming(self._name):  # It needs no source, as the file may be closed.
            layouts = Layouts(Query(self._properties), self._view or self.metadata)
        layouts.of_footer(self._name, self.metadata)
        return Schema(layouts.chosen)

    @property
    def num_rows(self) -> int:
        """The rows of `read`."""
        return self.metadata.num_rows

    @property
    def num_row_groups(self) -> int:
        """With those that have no rows."""
        return self.metadata.num_row_groups

    @property
    def closed(self) -> bool:
        """Whether `close` was called."""
        return self._closed

    @typed_keywords
    def read_row_group(
        self,
        index: int,
        columns: Sequence[str] | None = None,
        *,
        filters: Filters = None,
        **options: Unpack[WindowBatchOptions],
    ) -> Table:
        """As `read`, for one row group."""
        return self.read(columns, filters=filters, row_groups=[index], **options)

    def close(self) -> None:
        """No new read can start. The schema and the metadata stay."""
        self._closed = True
        # The descriptor closes with its last reference, so never under a read in progress.
        if "_opened" in vars(self):
            self._opened = self.metadata, None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return (
            f"<parquetx.ParquetFile {self._name or 'in memory'!r}: {self.metadata.num_rows} rows,"
            f" {self.num_row_groups} row groups{', closed' if self.closed else ''}>"
        )

    def _open_source(self) -> Source:
        if self._closed or (source := self._opened[1]) is None:
            raise StateError("the file is closed", file=self._name)
        return source

    _check_open = _open_source

    def _scanner(self, query: Query, is_stream: bool = False) -> FileScanner:
        if query.properties.decryption != self._properties.decryption:
            raise TypeError("decryption applies when a file is opened: give it to ParquetFile")
        file = Fragment(self._open_source(), self._name, self.metadata)
        return FileScanner(query, file, self._view, is_stream)

"""`ParquetFile`, and the functions that read a file in one call."""

import itertools
import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

from parquetx._core.io import Source
from parquetx._core.read.scan import Scan
from parquetx.arrow.schema import Schema
from parquetx.arrow.table import Table
from parquetx.errors import ParquetError, StateError, warn
from parquetx.format.footer import read_footer
from parquetx.format.metadata import FileMetaData
from parquetx.options import check_integer, merged
from parquetx.read.projection import project
from parquetx.read.properties import ReaderProperties
from parquetx.read.source import SourceLike, open_source, source_name
from parquetx.threads import thread_count

RowRange = tuple[int, int, int]  # row group, first row, row count

_DEFAULTS = ReaderProperties()
_ROWS_AS_OBJECTS = 1024  # at a time: Python objects take ten times the memory of their values


class ParquetFile:
    """An open file: a path, bytes or a binary file object. Threads may share it.

    Closing it leaves a file object that was passed in open.
    """

    def __init__(
        self, source: SourceLike, *, properties: ReaderProperties | None = None, **options: Any
    ) -> None:
        self._properties = merged(_DEFAULTS, properties, options)
        self._name = source_name(source)
        self._source: Source | None
        try:
            footer, self._source = read_footer(open_source(source))
            self._metadata = FileMetaData(footer)
        except ParquetError as error:
            error.locate(file=self._name)
            raise

    @property
    def metadata(self) -> FileMetaData:
        return self._metadata

    @cached_property
    def schema(self) -> Schema:
        """The schema that `read` gives."""
        return Schema(project(self._metadata, None, self._properties).root)

    @property
    def num_row_groups(self) -> int:
        return self._metadata.num_row_groups

    @property
    def closed(self) -> bool:
        return self._source is None

    def read(
        self,
        columns: Sequence[str] | None = None,
        *,
        row_groups: Iterable[int] | None = None,
        properties: ReaderProperties | None = None,
        **options: Any,
    ) -> Table:
        """Read the named columns, or all. "a.b" gives the field `a` with only its member `b`."""
        reading = _Reading(self, columns, merged(self._properties, properties, options), False)
        return reading.read(self._ranges(row_groups))

    def read_row_group(
        self,
        index: int,
        columns: Sequence[str] | None = None,
        *,
        properties: ReaderProperties | None = None,
        **options: Any,
    ) -> Table:
        return self.read(columns, row_groups=[index], properties=properties, **options)

    def iter_batches(
        self,
        batch_size: int | None = None,
        *,
        columns: Sequence[str] | None = None,
        row_groups: Iterable[int] | None = None,
        properties: ReaderProperties | None = None,
        **options: Any,
    ) -> Iterator[Table]:
        """Tables of `batch_size` rows, the last one shorter. Holds a few pages of each column."""
        if batch_size is not None:
            options["batch_size"] = batch_size
        properties = merged(self._properties, properties, options)
        reading = _Reading(self, columns, properties, True)
        return map(reading.read, _batches(self._ranges(row_groups), properties.batch_size))

    def iter_rows(
        self,
        columns: Sequence[str] | None = None,
        *,
        row_groups: Iterable[int] | None = None,
        properties: ReaderProperties | None = None,
        **options: Any,
    ) -> Iterator[dict[str, Any]]:
        """A dict for each row, as `Table.to_pylist` gives them, decoded a batch at a time."""
        batches = self.iter_batches(
            columns=columns, row_groups=row_groups, properties=properties, **options
        )
        return itertools.chain.from_iterable(
            batch.slice(start, _ROWS_AS_OBJECTS).to_pylist()
            for batch in batches
            for start in range(0, batch.num_rows, _ROWS_AS_OBJECTS)
        )

    def close(self) -> None:
        # The descriptor closes with its last reference, so never under a read in progress.
        self._source = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return (
            f"<parquetx.ParquetFile {self._name or 'in memory'!r}: {self._metadata.num_rows} rows,"
            f" {self.num_row_groups} row groups{', closed' if self.closed else ''}>"
        )

    def _open_source(self) -> Source:
        if self._source is None:
            raise StateError("the file is closed", file=self._name)
        return self._source

    def _ranges(self, row_groups: Iterable[int] | None) -> list[RowRange]:
        counts = self._metadata._row_counts
        if row_groups is None:
            return [(index, 0, count) for index, count in enumerate(counts)]
        indices = [check_integer("a row group's index", index, -(2**63)) for index in row_groups]
        for index in indices:
            if not 0 <= index < len(counts):
                raise IndexError(f"no row group {index}: the file has {len(counts)}")
        return [(index, 0, counts[index]) for index in indices]


class _Reading:
    """One choice of columns and options, from which row ranges are read."""

    def __init__(
        self,
        file: ParquetFile,
        columns: Sequence[str] | None,
        properties: ReaderProperties,
        resumable: bool,
    ) -> None:
        self._file = file
        self._int96_unit = properties.int96_unit
        self._warned: set[str] = set()
        self._lock = threading.Lock()  # threads may share an iterator, but not a running scan
        self._root, leaves = project(file.metadata, columns, properties)
        self._scan = Scan(
            file._open_source(),
            file.metadata._footer,
            self._root.children,
            leaves,
            threads=thread_count() if properties.use_threads else 1,
            verify_checksums=properties.page_checksum_verification,
            resumable=resumable,
        )

    def read(self, ranges: list[RowRange]) -> Table:
        self._file._open_source()
        try:
            with self._lock:
                columns = self._scan.read(ranges)
        except ParquetError as error:
            error.locate(file=self._file._name)
            raise
        for path in self._scan.rounded_columns():
            if path not in self._warned:
                self._warned.add(path)
                warn(
                    f"the INT96 timestamps in {path!r} have digits below {self._int96_unit!r},"
                    " which were dropped: int96_unit='ns' keeps them"
                )
        return Table._from_columns(self._root, columns, sum([count for _, _, count in ranges]))


def _batches(ranges: list[RowRange], batch_size: int) -> Iterator[list[RowRange]]:
    batch: list[RowRange] = []
    room = batch_size
    for row_group, start, count in ranges:
        while count:
            taken = min(count, room)
            batch.append((row_group, start, taken))
            start, count, room = start + taken, count - taken, room - taken
            if room == 0:
                yield batch
                batch, room = [], batch_size
    if batch:
        yield batch


def read_table(
    source: SourceLike,
    columns: Sequence[str] | None = None,
    *,
    properties: ReaderProperties | None = None,
    **options: Any,
) -> Table:
    """Read a file: a path, bytes or a binary file object. Options are `ReaderProperties`."""
    with ParquetFile(source, properties=properties, **options) as file:
        return file.read(columns)


def read_metadata(
    source: SourceLike, *, properties: ReaderProperties | None = None, **options: Any
) -> FileMetaData:
    """Read only the footer."""
    with ParquetFile(source, properties=properties, **options) as file:
        return file.metadata


def read_schema(
    source: SourceLike, *, properties: ReaderProperties | None = None, **options: Any
) -> Schema:
    """The schema that `read_table` would give with the same options."""
    with ParquetFile(source, properties=properties, **options) as file:
        return file.schema

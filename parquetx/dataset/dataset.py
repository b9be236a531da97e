"""`Dataset`: many files as one table."""

import os
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeAlias, Unpack

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.table import Table
from parquetx.caching import cached_property
from parquetx.dataset.catalog import DataFile, Opener
from parquetx.dataset.commit.listing import Versions
from parquetx.dataset.discovery import discover, list_files, total_size
from parquetx.dataset.infer_schema import SchemaInference
from parquetx.dataset.partition_types import StoredKeys, probed
from parquetx.dataset.partitioning import (
    Partitioning,
    Partitions,
    given_types,
    hive_partitions,
    no_partitions,
)
from parquetx.errors import SchemaError
from parquetx.filter.terms import EVERY_ROW, Filter, all_of, columns_of
from parquetx.keywords import typed_keywords
from parquetx.options import merged
from parquetx.read.explain import Amount
from parquetx.read.fragment import Fragment
from parquetx.read.keywords import BatchOptions
from parquetx.read.layout import TableView
from parquetx.read.properties import DEFAULTS, ReaderProperties
from parquetx.read.query import Query
from parquetx.read.scannable import Scannable
from parquetx.read.scanner import Scanner
from parquetx.schema.matching import MatchBy, check_match, match_for
from parquetx.storage.location import FileSystem, StorageOptions, after_fork
from parquetx.types.names import UnknownColumnError, unknown_column
from parquetx.types.schema import Schema, SchemaLike

if TYPE_CHECKING:
    from parquetx.dataset.positions import Plan, RowPositions

DatasetSource: TypeAlias = "str | os.PathLike[str] | Iterable[str | os.PathLike[str]]"

# How much of the files stays in memory from reading their schemas to reading their rows.
_TABLE_MEMORY = 512 << 20
_STREAM_MEMORY = 16 << 20


class DatasetScanner(Scanner):
    """`files` are those of the `partitions` that the filter does not rule out unopened."""

    def __init__(
        self,
        query: Query,
        view: TableView,
        is_stream: bool,
        partitions: Partitions,
        files: list[DataFile],
        opener: Opener,
    ) -> None:
        query.check_for_many_files()
        super().__init__(query, view, is_stream)
        self.view, self.partitions, self.files, self._opener = view, partitions, files, opener

    def fragments(self) -> Iterator[Fragment]:
        used = {field.name for field in self.root.children}
        used.update(columns_of(self.query.filter))
        keys = StoredKeys(self.partitions, used, self.query.properties)
        for file, fragment in self._opener.fragments(self.files):
            if self.partitions.is_hive:
                keys.settle(file, fragment)
            yield fragment

    def has_whole_file(self, table: Table) -> bool:
        query = self.query
        is_cut = self._is_stream or query.has_filter or query.offset or query.limit is not None
        return not (is_cut or len(self.files) > 1 or any(file.byte_range for file in self.files))

    def unopened(self) -> Amount:
        kept = {file.listed.path for file in self.files}
        pruned = [file.listed for file in self.partitions.files if file.listed.path not in kept]
        return Amount(files=len(pruned), bytes=total_size(self._opener.filesystem, pruned))


class Dataset(Scannable):
    """A folder, a glob or a list of files, local or remote. It can be pickled.

    The files are listed once, here. None is held open between reads.
    """

    _always: Filter = EVERY_ROW  # a filter on every read
    _is_probed = False  # whether its partitions have what the files tell of them
    _search: list[Any] | None = None  # by which its files can be listed again
    _connection: tuple[int, FileSystem | None]  # with the process that it works in

    @typed_keywords
    def __init__(
        self,
        source: DatasetSource,
        *,
        partitioning: Partitioning = "hive",
        schema: SchemaLike | None = None,
        match_by: MatchBy = None,
        filesystem: FileSystem | None = None,
        storage_options: StorageOptions | None = None,
        properties: ReaderProperties | None = None,
        **options: Unpack[BatchOptions],
    ) -> None:
        self._properties = merged(DEFAULTS, properties, options)
        check_match(match_by)
        if match_by == "field_id" and schema is None:
            raise ValueError("match_by='field_id' needs a schema= whose fields have ids")
        self._root = None if schema is None else Schema(schema)._root
        self._match: MatchBy = "name" if schema is None else match_for(schema, match_by)
        named = given_types(partitioning)
        types = (
            named | {field.name: field for field in self._root.children} if self._root else named
        )
        self._filesystem, listed, *search = discover(source, filesystem, storage_options)
        self._search = search if len(listed) > 1 else None
        if partitioning is None:
            self._partitions = no_partitions(listed)
        else:
            self._partitions = hive_partitions(listed, types, types.keys() - named.keys())
        found = [field.name for field in self._partitions.fields]
        for name in named.keys() - found:
            raise UnknownColumnError(f"in the folders' names, {unknown_column(name, found)}")
        for field in self._partitions.fields:
            if field.nullable and not types.get(field.name, field).nullable:
                raise SchemaError(
                    "a file's partition value is null, which the given type does not allow",
                    column=field.name,
                )

    @property
    def _filesystem(self) -> FileSystem | None:
        if self._connection[0] != os.getpid():
            self._connection = os.getpid(), after_fork(self._connection[1])
        return self._connection[1]

    @_filesystem.setter
    def _filesystem(self, filesystem: FileSystem | None) -> None:
        self._connection = os.getpid(), filesystem

    @property
    def files(self) -> list[str]:
        """Their paths, in the order in which they are read."""
        return [file.listed.path for file in self._partitions.files]

    @property
    def num_rows(self) -> int:
        """The rows of `read`, counted from the footers."""
        return self._positions.count(self, Query(self._properties, ()))

    @cached_property
    def _positions(self) -> "RowPositions":
        from parquetx.dataset.positions import RowPositions

        return RowPositions(self._changeable_paths(), self._properties.decryption)

    def _take(self, query: Query, indices: Iterable[SupportsIndex]) -> Table:
        if self._always != EVERY_ROW:  # No footer tells how many rows pass it.
            return super()._take(query, indices)
        return self._positions.take(self, query, indices)

    def _changeable_paths(self) -> Iterable[str]:
        """Of the files whose changes can be seen without a request."""
        return self.files if self._filesystem is None else ()

    def _planned(self, query: Query) -> tuple[Scanner, "Plan"]:
        from parquetx.dataset.positions import Plan

        scanner = self._scanner(query, True)
        settled = scanner.query, scanner.view, False, scanner.partitions
        return scanner, Plan(scanner.files, partial(DatasetScanner, *settled))

    def _opener_of_some(self, query: Query) -> Opener:
        return Opener(self._filesystem, query.properties, 0)

    def __repr__(self) -> str:
        keys = [field.name for field in self._partitions.fields]
        by = f", partitioned by {', '.join(map(repr, keys))}" if keys else ""
        return f"<parquetx.{type(self).__name__}: {len(self._partitions.files)} files{by}>"

    def _scanner(self, query: Query, is_stream: bool = False) -> DatasetScanner:
        query = query._replace(filter=all_of([self._always, query.filter]))
        opener = self._opener(query, is_stream)
        partitions = self._probed(opener, query.properties)
        if self._root is None:
            view, partitions, files = SchemaInference(partitions, opener, query).view()
        else:
            view = partitions.view_of(self._root, self._match)
            files = partitions.admitted(query.filter)
            # A filter may name a partition column that the schema leaves out.
            if query.columns is None and len(view.root.children) > len(self._root.children):
                query = query._replace(columns=tuple(field.name for field in self._root.children))
        if query.properties.read_dictionary:  # the view has their types, and a file may lack them
            query = query._replace(properties=replace(query.properties, read_dictionary=()))
        return DatasetScanner(query, view, is_stream, partitions, files, opener)

    def _with_fixed_schema(self, properties: ReaderProperties) -> tuple[Self, ArrowField]:
        scanner = self._scanner(Query(properties), True)
        if self._root is not None:
            return self, scanner.root
        fixed = copy(self)
        fixed._root, fixed._partitions, fixed._is_probed = scanner.root, scanner.partitions, True
        return fixed, scanner.root

    def _probed(self, opener: Opener, properties: ReaderProperties) -> Partitions:
        if self._is_probed or not self._partitions.is_hive:
            return self._partitions
        return probed(self._partitions, opener, properties)

    def _opener(self, query: Query, is_stream: bool) -> Opener:
        memory = _STREAM_MEMORY if is_stream else _TABLE_MEMORY
        filesystem, versions = self._filesystem, None
        if self._search:
            listed = [file.listed for file in self._partitions.files]
            versions = Versions(filesystem, listed, partial(list_files, filesystem, *self._search))
        return Opener(filesystem, query.properties, memory, versions)


def as_dataset(source: "DatasetSource | Dataset", arguments: Mapping[str, Any]) -> Dataset:
    if not isinstance(source, Dataset):
        return Dataset(source, **arguments)
    if arguments:
        raise TypeError(f"the source is a Dataset already: give {next(iter(arguments))}= to that")
    return source

"""`DeltaSnapshot`: one version of a Delta table, as a dataset."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Self, Unpack

from parquetx._core.arrow.field import ArrowField
from parquetx.dataset.catalog import DataFile
from parquetx.dataset.dataset import Dataset, DatasetScanner
from parquetx.dataset.partitioning import Partitions
from parquetx.errors import CorruptFileError, UnsupportedError, naming
from parquetx.filter.binding import BoundPredicate, bind
from parquetx.filter.tree import any_passes, to_tree
from parquetx.integrations.delta import schema
from parquetx.integrations.delta.log import DeltaSource, Log, PointInTime
from parquetx.integrations.delta.pruning import LogStatistics
from parquetx.keywords import typed_keywords
from parquetx.options import merged
from parquetx.read.keywords import BatchOptions
from parquetx.read.layout import TableView
from parquetx.read.properties import DEFAULTS, ReaderProperties
from parquetx.read.query import Query
from parquetx.schema.select import chooser, select
from parquetx.storage.location import FileSystem, display_name, is_url, resolve
from parquetx.storage.tree import ListedFile

ROW_INDEX = "_metadata.row_index"

_MAPPINGS = {"none": schema.by_name, "name": schema.by_physical_name, "id": schema.by_id}
_MAPPING_VERSION = 2  # of the reader; version 3 lists its features


class DeltaSnapshot(Dataset):
    """The latest version of a table, or that of a `version` or a `timestamp`. It can be pickled.

    `storage_options` are deltalake's. Its connection also fetches the data files, unless there is a
    `filesystem` for them. A feature that parquetx lacks raises `UnsupportedError`.
    """

    @typed_keywords
    def __init__(
        self,
        source: DeltaSource,
        *,
        version: int | None = None,
        timestamp: PointInTime | None = None,
        storage_options: Mapping[str, str] | None = None,
        filesystem: FileSystem | None = None,
        properties: ReaderProperties | None = None,
        **options: Unpack[BatchOptions],
    ) -> None:
        properties = merged(DEFAULTS, properties, options)
        self._load(Log(source, version, timestamp, storage_options), filesystem, properties)

    @classmethod
    def _of(cls, log: Log, filesystem: FileSystem | None) -> Self:
        self = cls.__new__(cls)
        self._load(log, filesystem, DEFAULTS)
        return self

    def _load(self, log: Log, filesystem: FileSystem | None, properties: ReaderProperties) -> None:
        self._log, self._properties = log, properties
        log.check_protocol()
        self._given_filesystem = filesystem
        self._json = log.table.schema().to_json()
        with naming(log.name):
            self._root = root = schema.to_arrow(self._json, self._properties)
        mode = _mapping_mode(log)
        self._match = _MAPPINGS[mode]
        name_of = (lambda field: field.name) if mode == "none" else schema.physical_name
        self._statistics = LogStatistics(log, name_of)

        keys = log.table.metadata().partition_columns
        self._filesystem, paths = locate_files(log, filesystem)
        self._partitions = Partitions(
            select(root, keys).children,
            [
                DataFile(ListedFile(path, size, ()), tuple(values[key] for key in keys))
                for path, size, values in zip(
                    paths, *map(log.for_each_file, ("size_bytes", "partition")), strict=True
                )
            ],
        )

    @property
    def version(self) -> int:
        """The number of this version in the table's log."""
        return self._log.table.version()

    def __reduce__(self) -> tuple[object, ...]:
        reopen = partial(
            DeltaSnapshot,
            version=self.version,
            storage_options=self._log.storage_options,
            filesystem=self._given_filesystem,
            properties=self._properties,
        )
        return reopen, (self._log.table.table_uri,)

    def _scanner(self, query: Query, is_stream: bool = False) -> DatasetScanner:
        root = schema.to_arrow(self._json, query.properties)
        select(root, query.properties.read_dictionary)  # to check the names
        keys = [field.name for field in self._partitions.fields]
        view = TableView(root, self._match, select(root, keys).children)
        query = _with_row_index(query, root)
        # Delta's timestamps have microseconds, whatever an INT96 column holds.
        unit = query.properties.int96_unit or "us"
        properties = replace(query.properties, read_dictionary=(), int96_unit=unit)
        query = query._replace(properties=properties)
        files = self._with_deletions(self._survivors(query, view))
        opener = self._opener(query, is_stream)
        return DatasetScanner(query, view, is_stream, self._partitions, files, opener)

    def _changeable_paths(self) -> tuple[()]:
        """Delta never changes a file."""
        return ()

    def _survivors(self, query: Query, view: TableView) -> list[int]:
        files = self._partitions.files
        if not query.has_filter:
            return list(range(len(files)))
        keys = {field.name: position for position, field in enumerate(view.constants)}
        tree = to_tree(bind(query.filter, chooser(view.root), keys))

        def may_match(number: int, predicate: BoundPredicate) -> bool:
            if predicate.name in keys:
                return predicate.admits(files[number].constants[keys[predicate.name]])
            return self._statistics.may_match(number, predicate)

        return [n for n in range(len(files)) if any_passes(tree, partial(may_match, n))]

    def _with_deletions(self, numbers: list[int]) -> list[DataFile]:
        log, files = self._log, []
        vectors = log.for_each_file("deletion_vector")
        for number in numbers:
            file, location = self._partitions.files[number], log.locations[number]
            if vectors[number] is not None:
                deleted = log.deleted_rows.get(location, b"")
                found, stated = int.from_bytes(deleted).bit_count(), vectors[number]["cardinality"]
                if found != stated:
                    raise CorruptFileError(
                        f"its deletion vector has {found:,} rows, but the log says {stated:,}",
                        file=location,
                    )
                file = file._replace(deleted=deleted)
            files.append(file)
        return files


def _mapping_mode(log: Log) -> str:
    """The property counts only if the protocol has the feature."""
    version = log.table.protocol().min_reader_version
    if version != _MAPPING_VERSION and "columnMapping" not in log.reader_features:
        return "none"
    mode = log.table.metadata().configuration.get("delta.columnMapping.mode", "none").lower()
    if mode not in _MAPPINGS:
        raise UnsupportedError(f"the columnMapping mode {mode!r} is unknown", file=log.name)
    return mode


def _with_row_index(query: Query, root: ArrowField) -> Query:
    names = query.columns or ()
    if ROW_INDEX not in names or any(field.name == "_metadata" for field in root.children):
        return query
    if query.row_index is not None:
        raise ValueError(f"give either row_index or the column {ROW_INDEX!r}, not both")
    before = select(root, names[: names.index(ROW_INDEX)]).children
    others = tuple(name for name in names if name != ROW_INDEX)
    return query._replace(columns=others, row_index=ROW_INDEX, row_index_position=len(before))


def locate_files(log: Log, given: FileSystem | None) -> tuple[FileSystem | None, list[str]]:
    """None for the local disk, and each file's path."""
    locations = log.locations
    if given is not None and (filesystem := resolve("", given)[0]) is not None:
        return filesystem, list(map(filesystem._strip_protocol, locations))
    if not any(map(is_url, locations)):
        return None, locations
    try:
        from deltalake.fs import DeltaStorageHandler
        from pyarrow.fs import PyFileSystem
    except ImportError:
        raise ImportError(
            "a remote Delta table needs filesystem=, or else pip install 'parquetx[pyarrow]'"
        ) from None
    root = f"{log.root}/"
    for location in locations:
        if not location.startswith(root):
            raise UnsupportedError(
                f"the data file {display_name(location)!r} is outside its table",
                hint="give filesystem=",
                file=log.name,
            )
    paths = [location.removeprefix(root) for location in locations]
    sizes = dict(zip(paths, log.for_each_file("size_bytes"), strict=True))  # saves requests
    handler = DeltaStorageHandler(log.table.table_uri, log.storage_options, sizes)
    return resolve("", PyFileSystem(handler))[0], paths

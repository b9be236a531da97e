"""`PartitionedWriter`, and `write_dataset` on top of it."""

import itertools
import os
from collections.abc import Mapping, Sequence, Sized
from typing import Unpack

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.arrow.stream import ImportedStream, export_table
from parquetx._core.python.to_python import to_values
from parquetx.arrow.categories import as_they_come, in_one_order
from parquetx.arrow.ingest import is_arrow
from parquetx.arrow.polars_enum import is_enum
from parquetx.dataset.commit.series import CommitNames, Series
from parquetx.dataset.commit.staging import NewFile, Staging
from parquetx.dataset.commit.transaction import MODES, Mode, WrittenFile
from parquetx.dataset.commit_every import CommitEvery, parse_interval
from parquetx.dataset.committing import CommittingWriter
from parquetx.dataset.layout import DatasetLayout
from parquetx.dataset.partition_files import PartitionFiles
from parquetx.dataset.published import PublishedFiles
from parquetx.encryption.option import keyed_columns
from parquetx.errors import SchemaError, StateError
from parquetx.keywords import typed_keywords
from parquetx.machine import descriptor_budget
from parquetx.metadata.calendar import Calendar
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.footer import MAGIC, PARTITION_SCHEMA, footer_at_end
from parquetx.metadata.keys.partitions import encode_partition_schema, with_categories
from parquetx.options import check_bytes, check_choice, check_integer, check_names
from parquetx.progress import Advance, Progress, reporting
from parquetx.read.scannable import Scannable
from parquetx.storage.location import (
    FileSystem,
    StorageOptions,
    absolute,
    display_name,
    path_text,
    resolve,
)
from parquetx.storage.stores import open_store
from parquetx.storage.tree import OWN_PREFIX, join
from parquetx.types.names import UnknownColumnError, unknown_column
from parquetx.types.schema import Schema, SchemaLike
from parquetx.write.base import is_in_memory, writer_properties
from parquetx.write.gather import GATHERED_BYTES
from parquetx.write.keywords import DatasetWriteOptions, WriteOptions
from parquetx.write.plan import FilePlan
from parquetx.write.properties import WriterProperties

_SMALLEST_MEMORY_LIMIT = 1 << 20
_GROUPING_BYTES = 8  # for each row, while rows are sorted into partitions
_MOST_GROUPED_ROWS = 1 << 30
_NO_ROW_GROUPS = b"\x0c"  # an empty list of Thrift structs


class PartitionedWriter(CommittingWriter):
    """Writes a folder of files, in Hive-style subfolders for the columns in `partition_by`.

    Nothing appears under `root` until `commit()` or `close()` succeeds. With `mode="append"`,
    `commit_every` commits after a number of rows, a size such as "64MiB" or a time such as "30s".
    Other options are `WriterProperties`.
    """

    _layout = DatasetLayout()
    _writes_one_file = False
    _keeps_schema = True  # in an empty file, if there are neither rows nor partition columns
    _checks_early = True  # whether the rows suit the dataset, and not only when they are published
    _partitions: PartitionFiles  # from the start until the end
    _bytes_at_end = 0
    _has_published = False
    _advance: Advance | None = None  # for `progress=`

    @typed_keywords
    def __init__(
        self,
        root: "str | os.PathLike[str]",
        schema: SchemaLike | None = None,
        *,
        partition_by: str | Sequence[str] | None = None,
        mode: Mode = "error",
        commit_every: CommitEvery = None,
        max_file_size: int | str | None = None,
        max_open_files: int = 128,
        memory_limit: int | str = "512MiB",
        filesystem: FileSystem | None = None,
        storage_options: StorageOptions | None = None,
        properties: WriterProperties | None = None,
        **options: Unpack[WriteOptions],
    ) -> None:
        fields = None if schema is None else Schema(schema)._root
        names = [partition_by] if isinstance(partition_by, str) else partition_by or ()
        self._key_names = check_names("partition_by", names)
        if len(set(self._key_names)) < len(self._key_names):
            raise ValueError(f"partition_by names a column twice: {self._key_names}")
        self._max_file_size = (
            None if max_file_size is None else check_bytes("max_file_size", max_file_size)
        )
        most_open = check_integer("max_open_files", max_open_files)
        self._max_open_files = min(most_open, descriptor_budget() or most_open)
        self._memory_limit = check_bytes("memory_limit", memory_limit, _SMALLEST_MEMORY_LIMIT)
        self._gathered_bytes = min(GATHERED_BYTES, self._memory_limit // 16)
        self._sample_bytes = self._memory_limit // 4
        self._properties = writer_properties(properties, options)
        self._published = PublishedFiles()
        if not (name := path_text(root)):
            raise ValueError("root is empty: give '.' for the working directory")
        check_choice("mode", mode, MODES)
        interval = None if commit_every is None else parse_interval(commit_every)
        if interval and mode != "append":
            raise ValueError(f"commit_every needs mode='append', not {mode!r}")
        self._staging = self._begin(name, mode, filesystem, storage_options)
        super().__init__(display_name(name), fields, interval)

    @property
    def files(self) -> list[WrittenFile]:
        """What all commits so far have published, in their order. That includes `close()`."""
        if not self._has_published:
            raise StateError("the writer has published nothing", file=self._name)
        return self._published.all()

    @property
    def bytes_written(self) -> int:
        """The size of all files so far, less what is buffered. Any thread may ask, at any time."""
        partitions: PartitionFiles | None = vars(self).get("_partitions")
        return partitions.bytes_written if partitions else self._bytes_at_end

    def close(self) -> list[WrittenFile]:
        """Publish the last rows, and give `files`. Raises StateError if the writer has failed."""
        self._close()
        return self._published.all()

    def _begin(
        self, root: str, mode: Mode, filesystem: FileSystem | None, options: StorageOptions | None
    ) -> Staging:
        store, path = open_store(*resolve(root, filesystem, options), self._properties.durable)
        path = path if store.filesystem else absolute(path)
        root = path if root.startswith("~") else root  # so that the files' paths can be opened
        self._names = CommitNames(self._layout)
        self._transaction = Series(
            store, path, root, mode, self._layout, self._key_names, self._properties.encryption
        )
        self._transaction.check_root()
        staging = self._new_staging()
        try:
            staging.open_folder(self._layout.makes_folders)
        except BaseException:
            staging.discard()
            raise
        return staging

    def _new_staging(self) -> Staging:
        store, root = self._transaction.store, self._transaction.root
        prefix = join(root, f"{OWN_PREFIX}{self._names.run}/")
        return Staging(store, root, prefix, self._names.file_name)

    def _start(self, root: ArrowField) -> FilePlan:
        self._keys = [root.children[position] for position in self._key_positions(root)]
        for key in self._keys:
            if (key.dictionary or key).children:
                raise SchemaError("a nested column cannot name a partition", column=key.name)
            if key.value_type.kind == "interval":
                raise SchemaError("an interval cannot name a partition", column=key.name)
        for name in set(keyed_columns(self._properties.encryption)).intersection(self._key_names):
            raise SchemaError("a key cannot protect values that are in folders' names", column=name)
        stored = self._without_keys(root)
        if self._keys and not stored.children and self._layout.needs_columns:
            raise SchemaError("every column names a partition, so none is left for the files")
        plan = self._file_plan = self._make_plan(stored)
        self._categories: dict[str, list[bytes]] = {}  # of each key that has an order
        # The other half is for the rows on their way, the encoder's scratch and the allocator.
        partitions = PartitionFiles(
            plan,
            self._staging,
            self._layout,
            self._max_file_size,
            self._max_open_files,
            self._memory_limit // 2,
        )
        partitions.bytes_written, self._partitions = self.bytes_written, partitions
        if not self._keys:
            return plan
        as_integer = self._properties.store_decimal_as_integer
        return FilePlan(root, WriterProperties(store_decimal_as_integer=as_integer))

    def _restart(self, root: ArrowField) -> None:
        self._partitions.close()
        self._transaction.has_new_schema = True
        super()._restart(root)

    def _make_plan(self, root: ArrowField) -> FilePlan:
        return FilePlan(root, self._properties, is_partition=bool(self._keys))

    def _without_keys(self, root: ArrowField) -> ArrowField:
        stored = tuple(field for field in root.children if field.name not in self._key_names)
        if self._keys and root.metadata:  # rows change places, so a range would label others
            from parquetx.arrow.range_index import without_range

            root = without_range(root)
        return root.replace(children=stored)

    def _describe(self, root: ArrowField) -> None:
        keys = [root.children[position] for position in self._key_positions(root)]
        keys = [
            with_categories(key, self._categories[key.name])
            if key.name in self._categories
            else key
            for key in keys
        ]
        is_recorded = keys and self._layout.records_key_types
        record = {PARTITION_SCHEMA: encode_partition_schema(keys)} if is_recorded else {}
        self._partitions.describe(self._without_keys(root), record)
        if self._checks_early:
            self._checks_early = False
            self._transaction.check_rows([metadata_of(self._sample())])

    def _sample(self) -> bytes:
        """The footer of a file without rows."""
        return self._file_plan.description({}, itertools.repeat(0)).footer(0, _NO_ROW_GROUPS)

    def _note_categories(self, keys: ChunkedArray) -> None:
        """The order of an ordered dictionary is in no folder's name."""
        before = dict(self._categories)
        for position, key in enumerate(self._keys):
            if key.ordered and not is_enum(key) and keys.field.children[position].dictionary:
                lists = [before.get(key.name, [])]
                for chunk in keys.child(position).split():
                    found = (
                        e.encode() if isinstance(e, str) else e for e in to_values(chunk.inner())
                    )
                    lists.append([entry for entry in found if isinstance(entry, bytes)])
                self._categories[key.name] = in_one_order(lists) or as_they_come(lists)
        if self._described and self._categories != before:
            self._describe(self._described)

    def _key_positions(self, root: ArrowField) -> list[int]:
        names = [field.name for field in root.children]
        for name in self._key_names:
            if name not in names:
                raise UnknownColumnError(unknown_column(name, names))
            if names.count(name) > 1:
                raise SchemaError("several columns have this partition's name", column=name)
        return [names.index(name) for name in self._key_names]

    def _encode(self, rows: ChunkedArray, are_last: bool) -> None:
        self._partitions.advance = self._advance
        if not self._keys:
            self._partitions.write("", rows, are_last)
            return
        keys = self._key_positions(rows.field)
        others = [position for position in range(len(rows.field.children)) if position not in keys]
        length = min(self._memory_limit // 8 // _GROUPING_BYTES, _MOST_GROUPED_ROWS)
        for start in range(0, rows.length, length):
            window = rows.slice(start, length)
            self._note_categories(key_columns := _select(window, keys))
            groups = self._layout.split(key_columns, self._keys)
            if self._described and self._described.metadata:
                _refuse_legacy_days(self._described, self._keys, key_columns)
            is_last = are_last and start + length >= rows.length
            if others:
                self._partitions.write_groups(_select(window, others), groups, is_last)
            else:
                for partition, numbers in groups:
                    self._partitions.write(
                        partition, _select(window, []).slice(0, len(numbers)), True
                    )

    def _end_row_groups(self) -> None:
        self._partitions.flush()

    def _publish(self) -> None:
        if self._unpublished_rows() or not self._has_published:
            self._publish_files()

    def _publish_more(self) -> list[WrittenFile]:
        files = self._publish_files()
        self._staging.discard()
        self._staging = self._partitions.staging = self._new_staging()
        self._staging.open_folder_later()
        return files

    def _publish_files(self) -> list[WrittenFile]:
        partitions = self._partitions
        partitions.close()
        if not self._keys and self._staging.is_empty and self._keeps_schema:
            partitions.write("", ChunkedArray(partitions.plan.root), True)
            partitions.close()
        staged = self._staging.files()
        self._check_open()  # no commit follows an abort
        files = self._commit(staged)
        self._note_published(files)
        return files

    def _note_published(self, files: list[WrittenFile]) -> None:
        self._rows_committed = self._rows_taken()
        self._has_published = True
        self._staging.hand_over()
        self._published.add(files)

    def _commit(self, files: list[NewFile]) -> list[WrittenFile]:
        samples = [metadata_of(self._sample())] if self._layout.guards_dataset else []
        self._transaction.written = None
        try:
            return self._transaction.publish(files, samples)
        except BaseException:
            # Ctrl-C may come after the commit, and a job resumes from `rows_committed`.
            if (written := self._transaction.written) is not None:
                self._note_published(written)
            raise

    def _discard(self) -> None:
        self._bytes_at_end = self.bytes_written
        if partitions := vars(self).pop("_partitions", None):
            partitions.discard()
        self._staging.discard()


def metadata_of(footer: bytes) -> FileMetaData:
    return FileMetaData(footer_at_end(footer, len(MAGIC) + len(footer)))


def _refuse_legacy_days(root: ArrowField, keys: list[ArrowField], values: ChunkedArray) -> None:
    """No reader converts a folder's name, so it would show another day than a file would."""
    if not Calendar.of(root.metadata).has_hybrid_datetimes:
        return
    for position, key in enumerate(keys):
        start = "1582-10-15" if key.type.kind == "date" else "1900"
        is_converted = key.type.kind == "date" or key.type.zone
        days = to_values(values.child(position)) if is_converted else ()
        if any(day is not None and str(day) < start for day in days):
            raise SchemaError(
                "a day of Spark's legacy calendar cannot name a partition",
                hint="read the source with parquetx, which converts it",
                column=key.name,
            )


def _select(rows: ChunkedArray, positions: list[int]) -> ChunkedArray:
    """Some columns of record batches, without a copy."""
    columns = [rows.child(position) for position in positions]
    root = rows.field.replace(children=tuple(column.field for column in columns))
    return ChunkedArray(root, ImportedStream(export_table(root, columns, rows.length)))


@typed_keywords
def write_dataset(
    data: object,
    root: "str | os.PathLike[str]",
    *,
    schema: SchemaLike | None = None,
    partition_by: str | Sequence[str] | None = None,
    mode: Mode = "error",
    commit_every: CommitEvery = None,
    progress: Progress = None,
    **options: Unpack[DatasetWriteOptions],
) -> list[WrittenFile]:
    """Write a table, a stream, or an iterable of batches or rows, as `PartitionedWriter` does.

    `progress` is True for a bar, or a function of the rows done and their total, if that is known.
    """
    with (
        reporting(progress, _known_length(data) if progress else None, "Writing") as advance,
        PartitionedWriter(
            root, schema, partition_by=partition_by, mode=mode, commit_every=commit_every, **options
        ) as writer,
    ):
        writer._advance = advance if progress else None
        write_all(writer, data)
    return writer.files


def _known_length(data: object) -> int | None:
    """Its rows, if they can be counted without reading them. `len` would run a DuckDB query."""
    if isinstance(data, Mapping):
        return next((len(column) for column in data.values() if isinstance(column, Sized)), None)
    if is_arrow(data):
        if is_in_memory(data) and isinstance(data, Sized):
            return len(data)
        return getattr(data, "num_rows", None) if isinstance(data, Scannable) else None
    if not isinstance(data, Sequence):
        return None
    lengths = [_known_length(item) if is_arrow(item) else 1 for item in data]
    return None if None in lengths else sum(filter(None, lengths))


def write_all(writer: PartitionedWriter, data: object) -> None:
    """`data` is all that the writer gets."""
    writer._checks_early &= not is_in_memory(data)  # which would list the dataset twice in a row
    writer._call(writer._write, data, True)

"""`ParquetWriter`, and `write_table` on top of it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Unpack

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.write.serializer import FileSerializer
from parquetx.arrow.from_pandas import described, is_frame
from parquetx.encryption.option import location_of
from parquetx.errors import StateError
from parquetx.keywords import typed_keywords
from parquetx.metadata.file import FileMetaData
from parquetx.schema.nodes import ParquetSchema
from parquetx.storage.location import FileSystem, StorageOptions
from parquetx.storage.target import TargetLike, open_target
from parquetx.types.schema import Schema, SchemaLike
from parquetx.write.base import BaseWriter, writer_properties
from parquetx.write.columns import column_specs
from parquetx.write.encoder import FileEncoder
from parquetx.write.file import WrittenFooter
from parquetx.write.keywords import WriteOptions
from parquetx.write.plan import FilePlan
from parquetx.write.properties import WriterProperties, check_key_values


class ParquetWriter(BaseWriter):
    """Writes one file, to a path, a URL or a binary file object. Options are `WriterProperties`.

    The file appears at its path only when `close()` succeeds. Without `schema`, the first data
    gives it. Later data is matched to it by name.
    """

    _encoder: FileEncoder  # from the start until the end
    _length: int | None = None  # as `_limit_length` has set it
    _footer: WrittenFooter | None = None  # of the published file

    @typed_keywords
    def __init__(
        self,
        where: TargetLike,
        schema: SchemaLike | None = None,
        *,
        filesystem: FileSystem | None = None,
        storage_options: StorageOptions | None = None,
        properties: WriterProperties | None = None,
        **options: Unpack[WriteOptions],
    ) -> None:
        root = None if schema is None else Schema(schema)._root
        self._properties = writer_properties(properties, options)
        self._added_metadata: dict[bytes, bytes] = {}
        is_encrypted = self._properties.encryption is not None
        self._location = location_of(where, filesystem, storage_options) if is_encrypted else None
        self._target = open_target(where, self._properties.durable, filesystem, storage_options)
        super().__init__(self._target.name, root)

    @cached_property
    def metadata(self) -> FileMetaData:
        """The footer that was written. Raises StateError until `close()` has succeeded."""
        if self._footer is None:
            raise StateError("there is no footer until close() has succeeded", file=self._name)
        return self._footer.metadata()

    @property
    def bytes_written(self) -> int:
        """The size of the file so far, less what is buffered. Any thread may ask, at any time."""
        return self._target.sink.position

    def add_key_value_metadata(self, pairs: Mapping[Any, Any]) -> None:
        """Add pairs of str or bytes to the footer."""
        self._call(self._added_metadata.update, check_key_values("the key-value metadata", pairs))

    def close(self) -> None:
        """Write the footer and publish the file. Raises StateError if the writer has failed."""
        self._close()

    def _make_plan(self, root: ArrowField) -> FilePlan:
        return FilePlan(root, self._properties)

    def _start(self, root: ArrowField) -> FilePlan:
        plan = self._file_plan = self._make_plan(root)
        self._encoder = FileEncoder(
            plan, self._target.sink, writes_behind=True, location=self._location
        )
        durable = self._properties.durable
        self._publish_target = self._encoder.publisher(self._target, self._location, durable)
        return plan

    def _describe(self, root: ArrowField) -> None:
        self._file_plan.described = root

    def _encode(self, rows: ChunkedArray, are_last: bool) -> None:
        self._encoder.write(rows, are_last)

    def _end_row_groups(self) -> None:
        self._encoder.end_row_group()

    def _limit_length(self, length: int | None) -> None:
        """For the drop-in, where each write may have its own number of rows to a row group."""
        if length != self._length:
            self._flush()
            self._encoder.limit_length(length)
            self._length = length

    def _add_empty_row_group(self) -> None:
        """For the drop-in: pyarrow writes one for a table without rows."""
        with self._failing():
            self._drain()
            self._encoder.add_empty_row_group()

    def _publish(self) -> None:
        self._encoder.end_open_group()
        self._check_open()  # no footer follows an abort
        footer = self._encoder.finish(self._added_metadata)
        self._publish_target()
        self._footer = footer

    def _discard(self) -> None:
        vars(self).pop("_encoder", None)
        self._target.discard()


@typed_keywords
def write_table(
    table: object,
    where: TargetLike,
    *,
    schema: SchemaLike | None = None,
    filesystem: FileSystem | None = None,
    storage_options: StorageOptions | None = None,
    properties: WriterProperties | None = None,
    **options: Unpack[WriteOptions],
) -> None:
    """Write a table, a stream, a dict of arrays or lists, an iterable of rows, or a DB-API cursor.

    Options are `WriterProperties`.
    """
    if schema is not None and is_frame(table):
        table, schema = described(table, Schema(schema)._root)
    with ParquetWriter(
        where,
        schema,
        filesystem=filesystem,
        storage_options=storage_options,
        properties=properties,
        **options,
    ) as writer:
        writer._call(writer._write, table, True)


def write_bytes(content: bytes, where: TargetLike, filesystem: FileSystem | None = None) -> None:
    """Publish a file that is encoded already, such as one that has only a footer."""
    target = open_target(where, False, filesystem)
    try:
        no_columns = column_specs(ParquetSchema([]), None, WriterProperties())
        FileSerializer(target.sink, no_columns).write(content, flush=True)
        target.publish()
    finally:
        target.discard()

"""`ParquetWriter`, and `write_table` on top of it."""

from collections.abc import Mapping
from typing import Any

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.schema import Schema
from parquetx.storage.location import FileSystem, StorageOptions
from parquetx.write.base import BaseWriter, SchemaLike, writer_properties
from parquetx.write.encoder import FileEncoder
from parquetx.write.plan import FilePlan
from parquetx.write.properties import WriterProperties, check_key_values
from parquetx.write.target import TargetLike, open_target


class ParquetWriter(BaseWriter):
    """Writes one file, to a path, a URL or a binary file object. Options are `WriterProperties`.

    The file appears at its path only when `close()` succeeds. Without `schema`, the first data
    gives it. Later data is matched to it by name.
    """

    _encoder: FileEncoder  # from the start until the end

    def __init__(
        self,
        where: TargetLike,
        schema: "SchemaLike | None" = None,
        *,
        filesystem: FileSystem | None = None,
        storage_options: StorageOptions | None = None,
        properties: WriterProperties | None = None,
        **options: Any,
    ) -> None:
        root = None if schema is None else Schema(schema)._root
        self._properties = writer_properties(properties, options)
        self._added_metadata: dict[bytes, bytes] = {}
        self._target = open_target(where, self._properties.durable, filesystem, storage_options)
        super().__init__(self._target.name, root)

    def add_key_value_metadata(self, pairs: Mapping[Any, Any]) -> None:
        """Add pairs of str or bytes to the footer."""
        self._call(self._added_metadata.update, check_key_values("the key-value metadata", pairs))

    def close(self) -> None:
        """Write the footer and publish the file. Raises StateError if the writer has failed."""
        self._close()

    def _start(self, root: ArrowField) -> FilePlan:
        plan = FilePlan(root, self._properties)
        self._encoder = FileEncoder(plan, self._target.sink)
        return plan

    def _encode(self, rows: ChunkedArray, are_last: bool) -> None:
        self._encoder.write(rows, are_last)

    def _end_row_groups(self) -> None:
        self._encoder.end_row_group()

    def _publish(self) -> None:
        self._encoder.end_open_group()
        self._check_open()  # no footer follows an abort
        self._encoder.finish(self._added_metadata)
        self._target.publish()

    def _discard(self) -> None:
        vars(self).pop("_encoder", None)
        self._target.discard()


def write_table(
    table: object,
    where: TargetLike,
    *,
    schema: "SchemaLike | None" = None,
    filesystem: FileSystem | None = None,
    storage_options: StorageOptions | None = None,
    properties: WriterProperties | None = None,
    **options: Any,
) -> None:
    """Write a table, a stream, or a dict of arrays or lists. Options are `WriterProperties`."""
    with ParquetWriter(
        where,
        schema,
        filesystem=filesystem,
        storage_options=storage_options,
        properties=properties,
        **options,
    ) as writer:
        writer._call(writer._write, table, True)

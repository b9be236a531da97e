"""`ParquetWriter`, and `write_table` on top of it."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.ingest import open_batches
from parquetx.arrow.schema import HasArrowSchema, Schema
from parquetx.errors import ParquetError, StateError
from parquetx.options import merged
from parquetx.write.encoder import FileEncoder
from parquetx.write.properties import WriterProperties, check_key_values
from parquetx.write.target import TargetLike, open_target

_SchemaLike = HasArrowSchema | Mapping[str, str | HasArrowSchema]

_DEFAULTS = WriterProperties()


class ParquetWriter:
    """Writes one file, to a path or a binary file object. Options are `WriterProperties`.

    The file appears at its path only when `close()` succeeds. Without `schema`, the first data
    gives it. Later data is matched to it by name.
    """

    def __init__(
        self,
        where: TargetLike,
        schema: _SchemaLike | None = None,
        *,
        properties: WriterProperties | None = None,
        **options: Any,
    ) -> None:
        if "row_group_size" in options:
            raise TypeError(
                "row_group_size is ambiguous: give max_row_group_length for rows,"
                " or max_row_group_size for bytes"
            )
        self._properties = merged(_DEFAULTS, properties, options)
        self._root = None if schema is None else Schema(schema)._root
        self._lock = threading.Lock()
        self._added_metadata: dict[bytes, bytes] = {}
        self._encoder: FileEncoder | None = None
        self._failure: BaseException | None = None
        self._closed = False
        self._target = open_target(where)
        if self._root is not None:
            with self._failing():
                self._started(self._root)

    @property
    def schema(self) -> Schema | None:
        """None until the first data, if none was given."""
        return self._root and Schema(self._root)

    @property
    def closed(self) -> bool:
        return self._closed

    def write(self, data: object) -> None:
        """Add a table, a batch, a stream, or a dict of arrays or lists.

        Its buffers may be reused once this returns. Data of another schema raises SchemaError,
        and leaves the writer as it was.
        """
        self._write(data, are_last=False)

    def flush(self) -> None:
        """End the current row group."""
        with self._in_use(), self._failing():
            if self._encoder:
                self._encoder.end_row_group()

    def add_key_value_metadata(self, pairs: Mapping[Any, Any]) -> None:
        """Add pairs of str or bytes to the footer."""
        with self._in_use():
            self._added_metadata |= check_key_values("the key-value metadata", pairs)

    def close(self) -> None:
        """Write the footer and publish the file. Raises StateError if a write has failed."""
        if self._closed and self._failure is None:
            return
        with self._in_use(), self._failing():
            if self._encoder is None:
                raise StateError("nothing was written, and there is no schema for an empty file")
            self._encoder.finish(self._added_metadata)
            self._target.publish()
            self._encoder, self._closed = None, True

    def abort(self) -> None:
        """Give up, and leave what was at the path before. Never raises."""
        with self._lock:
            self._release()
            self._failure = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        if exception_type is None:
            self.close()
        else:
            self.abort()

    def _write(self, data: object, are_last: bool) -> None:
        with self._in_use():
            given, batches = open_batches(data, self._root)
            encoder = self._started(given)
            inputs = encoder.match(given)
            with self._failing():
                if _is_in_memory(data):
                    encoder.write(ChunkedArray(given, batches), inputs, are_last)
                else:
                    for batch in batches:
                        encoder.write(batch, inputs, False)

    def _started(self, root: ArrowField) -> FileEncoder:
        if self._encoder is None:
            self._encoder = FileEncoder(self._target.sink, root, self._properties)
            self._root = root
        return self._encoder

    def _release(self) -> None:
        self._encoder, self._closed = None, True
        self._target.discard()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        name = self._target.name
        if not self._lock.acquire(blocking=False):
            raise StateError("the writer is in use by another call", file=name)
        try:
            if self._failure is not None:
                raise StateError("the writer has failed, and wrote no file") from self._failure
            if self._closed:
                raise StateError("the writer is closed")
            yield
        except ParquetError as error:
            error.locate(file=name)
            raise
        finally:
            self._lock.release()

    @contextmanager
    def _failing(self) -> Iterator[None]:
        """For steps that cannot be taken back: if one fails, so has the writer."""
        try:
            yield
        except BaseException as error:
            self._failure = error
            self._release()
            if isinstance(error, OSError) and error.errno and error.filename is None:
                error.filename = self._target.name
            raise


def _is_in_memory(data: object) -> bool:
    """Whether holding all batches at once costs nothing, so that row groups can overlap in time."""
    return isinstance(data, Mapping) or hasattr(type(data), "slice") or hasattr(type(data), "iloc")


def write_table(
    table: object,
    where: TargetLike,
    *,
    schema: _SchemaLike | None = None,
    properties: WriterProperties | None = None,
    **options: Any,
) -> None:
    """Write a table, a stream, or a dict of arrays or lists. Options are `WriterProperties`."""
    with ParquetWriter(where, schema, properties=properties, **options) as writer:
        writer._write(table, are_last=True)

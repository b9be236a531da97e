"""What the writers of tables have in common: the ways in for batches and for rows."""

import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.write.survey import check_fit, plain_bytes
from parquetx.arrow.ingest import open_batches
from parquetx.arrow.schema import Schema
from parquetx.errors import SchemaError, StateError
from parquetx.options import merged
from parquetx.write.gather import GATHERED_BYTES, Gatherer
from parquetx.write.lifecycle import Lifecycle
from parquetx.write.matching import Match
from parquetx.write.plan import FilePlan
from parquetx.write.properties import WriterProperties

_DEFAULTS = WriterProperties()
_SMALL_BATCH_BYTES = GATHERED_BYTES // 4
_SMALL_BATCH_ROWS = 1 << 16
_NO_COLUMNS = "Parquet cannot hold rows that have no columns"


def writer_properties(given: WriterProperties | None, options: dict[str, Any]) -> WriterProperties:
    if "row_group_size" in options:
        raise TypeError(
            "row_group_size is ambiguous: give max_row_group_length for rows,"
            " or max_row_group_size for bytes"
        )
    return merged(_DEFAULTS, given, options)


class BaseWriter(Lifecycle):
    _gathered_bytes = GATHERED_BYTES

    def __init__(self, name: str | None, root: ArrowField | None) -> None:
        super().__init__(name)
        self._root = root
        self._plan: FilePlan | None = None  # for the whole of `_root`
        self._gatherer = Gatherer()
        if root is not None:
            self._call(self._start_or_fail, root)

    @abstractmethod
    def _start(self, root: ArrowField) -> FilePlan: ...

    @abstractmethod
    def _encode(self, rows: ChunkedArray, are_last: bool) -> None: ...

    @abstractmethod
    def _end_row_groups(self) -> None: ...

    @abstractmethod
    def _publish(self) -> None: ...

    @property
    def schema(self) -> Schema | None:
        """None until the first data, if none was given."""
        return None if self._root is None else Schema(self._root)

    def write(self, data: object) -> None:
        """Add a table, a batch, a stream, or a dict of arrays or lists.

        Its buffers may be reused once this returns.
        """
        self._call(self._write, data, False)

    def write_row(self, row: object) -> None:
        """Add a dict, a tuple, a named tuple or a dataclass.

        A row that does not fit raises SchemaError. It is left out whole, and the writer goes on.
        """
        self._call(self._write_rows, iter((row,)))

    def write_rows(self, rows: Iterable[object]) -> None:
        """Add rows as `write_row` does. At one that does not fit, those before it are kept."""
        if isinstance(rows, Mapping | str | bytes):
            raise TypeError(f"rows must be an iterable of rows, not {type(rows).__name__}")
        self._call(self._write_rows, iter(rows))

    def flush(self) -> None:
        """End the current row group."""
        self._call(self._flush)

    def _started(self, root: ArrowField) -> FilePlan:
        if self._plan is None:
            self._plan, self._root = self._start(root), root
        return self._plan

    def _start_or_fail(self, root: ArrowField) -> None:
        with self._failing():
            self._started(root)

    def _write(self, data: object, are_last: bool) -> None:
        given, batches = open_batches(data, self._root)
        plan = self._started(given)
        match = plan.match(given)
        if _is_in_memory(data):
            self._write_batches(plan, match, ChunkedArray(given, batches), are_last)
        else:
            with self._failing():  # a stream cannot be read again
                for batch in batches:
                    self._write_batches(plan, match, batch, False)
        self._check_open()

    def _write_batches(
        self, plan: FilePlan, match: Match, rows: ChunkedArray, are_last: bool
    ) -> None:
        if rows.length and not plan.schema.columns:
            raise SchemaError(_NO_COLUMNS)
        is_small = (
            not are_last
            and rows.length < _SMALL_BATCH_ROWS
            and plain_bytes(match.inputs, rows) < min(_SMALL_BATCH_BYTES, self._gathered_bytes)
        )
        # What is gathered is encoded later, but its faults belong to this call.
        check_fit(plan.specs, match.inputs, rows, with_values=is_small)
        with self._failing():
            if not (is_small and self._gatherer.takes(match.collected)):
                self._drain()
            if not is_small:
                self._encode(rows, are_last)
                return
            self._gatherer.collect(match.collected, rows)
            if self._gatherer.nbytes >= self._gathered_bytes:
                self._drain()

    def _write_rows(self, rows: Iterator[object]) -> None:
        if self._plan is None:
            for first in rows:
                from parquetx.write.row_schema import schema_of_row

                self._started(schema_of_row(first))
                self._write_rows(itertools.chain([first], rows))
            return
        if not self._plan.schema.columns:
            for _ in rows:
                raise SchemaError(_NO_COLUMNS)
        if not self._gatherer.takes_rows:
            with self._failing():
                self._drain()
        builder = self._gatherer.builder(self._plan.root)
        while builder.fill(rows, self._gathered_bytes):
            with self._failing():
                self._drain()
        self._check_open()

    def _drain(self, are_last: bool = False) -> None:
        if (rows := self._gatherer.take()) is not None:
            self._encode(rows, are_last)

    def _flush(self) -> None:
        with self._failing():
            if self._plan is not None:
                self._drain()
                self._end_row_groups()
        self._check_open()

    def _finish(self) -> None:
        if self._plan is None:
            raise StateError("nothing was written, and there is no schema for an empty file")
        self._drain(are_last=True)
        self._check_open()
        self._publish()

    def _release(self) -> None:
        self._plan, self._gatherer = None, Gatherer()
        super()._release()


def _is_in_memory(data: object) -> bool:
    """Whether holding all batches at once costs nothing, so that row groups can overlap in time."""
    return hasattr(type(data), "slice") or isinstance(data, Mapping) or hasattr(type(data), "iloc")

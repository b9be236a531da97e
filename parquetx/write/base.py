"""What the writers of tables have in common: the way in for batches, and the calls for all data."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.write.estimate import check_fit, plain_bytes
from parquetx.arrow.batches import Batches
from parquetx.arrow.ingest import is_arrow, is_rows, open_batches
from parquetx.arrow.pandas_metadata import may_have_named_range
from parquetx.arrow.table import Table
from parquetx.errors import SchemaError, StateError
from parquetx.options import merged
from parquetx.read.scannable import Scannable
from parquetx.schema.input_match import InputMatch
from parquetx.types.names import NO_COLUMNS
from parquetx.types.schema import Schema
from parquetx.types.variant import unshredded
from parquetx.write.gather import GATHERED_BYTES, Gatherer
from parquetx.write.overrides import overridden
from parquetx.write.plan import FilePlan
from parquetx.write.properties import WriterProperties
from parquetx.write.row_input import RowInput

if TYPE_CHECKING:
    from parquetx.schema.input_cast import InputCast

Item = TypeVar("Item")

_DEFAULTS = WriterProperties()
_SMALL_BATCH_BYTES = GATHERED_BYTES // 4
_SMALL_BATCH_ROWS = 1 << 16


def writer_properties(
    given: WriterProperties | None, options: Mapping[str, Any]
) -> WriterProperties:
    if "row_group_size" in options:
        raise TypeError(
            "row_group_size is ambiguous: give max_row_group_length for rows,"
            " or max_row_group_size for bytes"
        )
    return merged(_DEFAULTS, given, options)


class BaseWriter(RowInput):
    _writes_one_file = True
    _input_cast: "InputCast | None" = None
    _rows_seen = 0  # the most that `rows_written` has been

    @property
    def schema(self) -> Schema | None:
        """None until the first data, if none was given. Rows may change it while it is inferred."""
        if (sample := self._sample_of_rows()) is not None and sample.has_columns:
            return Schema(unshredded(sample.root))
        return None if self._root is None else Schema(unshredded(self._root))

    @property
    def rows_written(self) -> int:
        """How many rows it has taken, published or not. Any thread may ask, at any time."""
        # Rows that are being passed on are in neither term for a moment, but never in both.
        self._rows_seen = max(self._rows_taken(), self._rows_seen)
        return self._rows_seen

    def write(self, data: object) -> None:
        """Add a table, a batch, a stream, a dict of arrays or lists, or what `write_rows` takes.

        Its buffers may be reused once this returns.
        """
        self._call(self._write, data, False)

    def flush(self) -> None:
        """End the current row group."""
        self._call(self._flush)

    def _rows_taken(self) -> int:
        return self._rows_passed + self._held_rows()

    def _unpublished_rows(self) -> int:
        return self._rows_taken() - self._rows_committed

    def _awaited(self, source: Iterator[Item]) -> Iterator[Item]:
        """Goes around the user's batches, of which the next may be long in coming."""
        return source

    def _write_tables(self, batches: Batches) -> None:
        """As tables, they keep the labels of their rows and what is known of their calendar."""
        tables = self._awaited(batches._rest())
        first = next(tables, None)
        self._write(Table._empty(batches._root) if first is None else first, False)
        first_row = 0 if first is None else first.num_rows
        del first
        with self._failing():  # a stream cannot be read again
            for table in tables:
                self._write(table, False, first_row)
                first_row += table.num_rows

    def _open(self, data: object, first_row: int) -> tuple[ArrowField, Iterator[ChunkedArray]]:
        if (wanted := self._wanted()) is None:
            return open_batches(data)
        if self._input_cast is None:
            from parquetx.schema.input_cast import InputCast

            self._input_cast = InputCast(self._properties.cast)
        given, batches = self._input_cast.open(data, wanted)
        self._settle(given)
        return self._input_cast.convert(given, batches, self._wanted() or wanted, first_row)

    def _write(self, data: object, are_last: bool, first_row: int = 0) -> None:
        if isinstance(data, Batches | Scannable):
            self._write_tables(data if isinstance(data, Batches) else data.iter_batches())
            return
        if is_rows(data):
            self._write_items(data)
            return
        given, batches = self._open(data, first_row)
        if may_have_named_range(given.metadata) and not is_in_memory(data):
            data, batches = _whole_if_labelled(data, given, batches)
        if _has_labels(data, given) and self._properties._amends_keys:
            given, batches = self._with_true_index(data, given, batches, are_last)
        plan = self._plan or self._started(overridden(given, self._properties.schema_overrides))
        match = plan.match(self._with_stored_variants(ChunkedArray(given)).field)
        self._file_plan.knows_calendar |= isinstance(data, Table)
        if is_in_memory(data):
            self._write_batches(plan, match, ChunkedArray(given, batches), are_last)
        else:
            with self._failing():  # a stream cannot be read again
                for batch in self._awaited(batches):
                    self._write_batches(plan, match, batch, False, first_row)
                    first_row += batch.length
        self._check_open()

    def _wanted(self) -> ArrowField | None:
        """The types that a batch's Python values are converted to, as far as they are known."""
        if self._root is not None:
            return unshredded(self._root) if self._shredder else self._root
        if sample := self._sample_of_rows():
            return unshredded(sample.known_root)
        overrides = self._properties.schema_overrides
        return unshredded(Schema(overrides)._root) if overrides else None

    def _with_true_index(
        self, data: object, given: ArrowField, batches: Iterator[ChunkedArray], are_last: bool
    ) -> tuple[ArrowField, Iterator[ChunkedArray]]:
        """A named range labels one file's rows only if no others follow. Else it gets a column."""
        from parquetx.arrow.range_index import index_names, with_true_index

        if not isinstance(data, Table) or data._schema._root != given:
            rows = ChunkedArray(given, batches)
            columns = list(map(rows.child, range(len(given.children))))
            labelled, data = data, Table._from_columns(given, columns, rows.length)
            if isinstance(labelled, Table):  # It has been cast.
                data._labels, data._is_excerpt = labelled._labels, labelled._is_excerpt
        names = [field.name for field in self._root.children] if self._root else []
        name = index_names(given)[1]
        is_whole = are_last and self._writes_one_file
        # In the footer, a range would not have the protection of a column.
        table = with_true_index(
            data, name in names or not is_whole or bool(self._properties.encryption)
        )
        if self._root and self._described is None and name in table.schema and name not in names:
            # The declared schema lacks that column, and nothing has been written yet.
            index = table._schema._root.children[table._schema._position(name)]
            self._plan = None
            self._start_or_fail(self._root.replace(children=(*self._root.children, index)))
        return table._record_batches()

    def _write_batches(
        self,
        plan: FilePlan,
        match: InputMatch,
        rows: ChunkedArray,
        are_last: bool,
        first_row: int = 0,
    ) -> None:
        if self._shredder:  # An earlier batch of this stream may have settled "auto".
            plan, rows = self._started(rows.field), self._shredder.convert(rows, first_row)
            match = plan.match(rows.field)
        if rows.length and not plan.schema.columns:
            raise SchemaError(NO_COLUMNS)
        is_small = (
            not are_last
            and rows.length < _SMALL_BATCH_ROWS
            and plain_bytes(match.inputs, rows) < min(_SMALL_BATCH_BYTES, self._gathered_bytes)
        )
        # What is gathered is encoded later, but its faults belong to this call.
        check_fit(plan.specs, match.inputs, rows, with_values=is_small)
        cast = self._input_cast
        self._unite_keys(rows, cast.metadata_of(rows) if cast else rows.field.metadata)
        with self._failing():
            runs = list(self._orders.runs(rows)) if self._orders else [(False, rows)]
            for needs_row_group, part in runs:
                if needs_row_group:
                    self._flush()
                self._take(match, part, is_small, are_last and part is runs[-1][1])

    def _take(self, match: InputMatch, rows: ChunkedArray, is_small: bool, are_last: bool) -> None:
        if not (is_small and self._gatherer.takes(match.collected)):
            self._drain()
        if not is_small:
            self._shred_and_encode(rows, are_last)
            return
        self._gatherer.collect(match.collected, rows)
        if self._gatherer.nbytes >= self._gathered_bytes:
            self._drain()

    def _write_items(self, data: Iterable[object]) -> None:
        """An iterable may give batches before its rows."""
        if hasattr(data, "fetchmany"):
            self._write_rows(data)
            return
        items = iter(data)
        for item in self._awaited(items):
            if is_arrow(item) and getattr(item, "ndim", None) != 1:  # A pandas Series is a row.
                self._write(item, False)
            else:
                self._write_rows(itertools.chain([item], items))

    def _flush(self) -> None:
        self._settle()
        with self._failing():
            if self._plan is not None:
                self._drain()
                self._end_row_groups()
        self._check_open()

    def _finish(self) -> None:
        self._settle()
        if (sample := self._sample_of_rows()) is not None and sample.has_columns:
            self._start_from_sample()  # A cursor has named them, and had no rows.
        if self._plan is None and (overrides := self._properties.schema_overrides):
            self._started(Schema(overrides)._root)
        if self._plan is None:
            raise StateError("nothing was written, and there is no schema for an empty file")
        self._drain(are_last=True)
        self._check_open()
        self._publish()

    def _release(self) -> None:
        taken = self._rows_taken()
        self._plan, self._gatherer, self._intake = None, Gatherer(), None
        self._rows_passed = taken
        vars(self).pop("_file_plan", None)
        super()._release()


def _has_labels(data: object, given: ArrowField) -> bool:
    """Whether its pandas index may be a named range, or a range of other rows."""
    if isinstance(data, Table) and given.metadata and (data._labels or data._is_excerpt):
        return b"pandas" in given.metadata
    return may_have_named_range(given.metadata) and is_in_memory(data)


def _whole_if_labelled(
    stream: object, given: ArrowField, batches: Iterator[ChunkedArray]
) -> tuple[object, Iterator[ChunkedArray]]:
    """A stream whose one batch has all rows of its pandas range is that frame."""
    first = list(itertools.islice(batches, 2))
    if len(first) == 1:
        columns = list(map(first[0].child, range(len(given.children))))
        stream = Table._from_columns(given, columns, first[0].length)
    return stream, itertools.chain(first, batches)


def is_in_memory(data: object) -> bool:
    """Whether holding all batches at once costs nothing, so that row groups can overlap in time."""
    return hasattr(type(data), "slice") or isinstance(data, Mapping) or hasattr(type(data), "iloc")

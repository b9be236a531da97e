"""Takes rows into a `Builder`, and decides what becomes of those that do not fit."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, NoReturn

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.python.builder import Builder
from parquetx.arrow.from_values import ValueCast
from parquetx.arrow.rows.cursor import CursorRows, is_cursor
from parquetx.arrow.rows.sample import Sample, has_null_type, with_types_of
from parquetx.errors import SchemaError
from parquetx.types.names import CAST_HINT, NO_COLUMNS, counted
from parquetx.types.variant import unshredded

_OVERRIDE = "give the column's type in schema_overrides"

Rows = Iterator[object] | CursorRows
Pace = Callable[[Iterator[object]], Iterator[object]]  # gives the same rows, and acts between them


class Extension(NamedTuple):
    """The schema that the next row needs, and an empty builder for it."""

    root: ArrowField
    builder: Builder


class _OutgrownError(Exception):
    """Ends a builder's loop at a row that needs an `Extension`."""


class RowIntake:
    """Until `settle` is called, rows can go to a sample, from which their schema is inferred."""

    def __init__(
        self,
        overrides: Iterable[ArrowField] = (),
        cast: ValueCast | None = None,
        on_bad_row: Callable[[Any, SchemaError], object] | None = None,
        file: str | None = None,
        suggested_cast: ValueCast | None = None,
    ) -> None:
        """A bad row's error names `cast=True` if the row would fit with `suggested_cast`."""
        self.sample: Sample | None = None
        self.may_extend = False  # an inferred schema, once it is settled: see `take_extension`
        self._extension: Extension | None = None
        self._overrides = {field.name: field for field in overrides}
        self._cast, self._suggested_cast = cast, suggested_cast
        self._on_bad_row, self._file = on_bad_row, file
        self._trial: tuple[ArrowField, Builder] | None = None  # tries bad rows with a cast
        self._offered = 0  # the rows that the sample has taken or refused
        self._inferred_from: int | None = None  # this many rows, once the schema is settled
        self._most_rows = 0  # in the sample
        self._cursors: list[CursorRows] = []  # that may have fetched rows which nobody has taken
        self._late_row: tuple[object, ...] = ()  # one that came as the schema changed

    def open(self, rows: Iterable[object]) -> Rows:
        """A cursor goes on from the row after the last that was taken or refused."""
        if not is_cursor(rows):
            return iter(rows)
        self._cursors = [each for each in self._cursors if each.has_fetched_rows]
        for each in self._cursors:
            if each.cursor is rows:
                if each.has_same_result():
                    return each
                self._cursors.remove(each)
        self._cursors.append(CursorRows(rows))
        return self._cursors[-1]

    def hold(self, source: Rows, most_rows: int, most_bytes: int, pace: Pace = iter) -> bool:
        """Add rows to the sample until it is full. False if they end first."""
        if self.sample is None:
            self.sample = Sample(self._overrides, self._cast, self._suggested_cast)
        sample, rows, self._most_rows = self.sample, source, most_rows
        if isinstance(rows, CursorRows):
            columns = rows.columns(self._overrides, sample.root)
            sample.add_columns(columns)
            rows = rows.for_schema(sample.root, as_dicts=True)
        for row in pace(rows):
            if self.sample is not sample:
                self._late_row = (row,)
                return True
            self._offered += 1
            try:
                if sample.add(row, self._offered - 1) >= most_rows or sample.nbytes >= most_bytes:
                    return True
            except SchemaError as error:
                self._refuse(source, row, error, sample.root)
        return False

    def settle(self) -> tuple[ArrowField, Builder]:
        """The schema of the sample, and a builder that has its rows."""
        assert self.sample is not None
        root, builder = self.sample.root, self.sample.builder()
        if not root.children and builder.length:
            raise SchemaError(NO_COLUMNS)
        builder.offered = self._offered
        self._inferred_from, self.sample = len(self.sample), None
        return root, builder

    def fill(
        self, builder: Builder, root: ArrowField, source: Rows, nbytes: int, pace: Pace = iter
    ) -> bool:
        """Add rows to `builder` until it has about `nbytes`. False if they end first."""
        rows = source.for_schema(root) if isinstance(source, CursorRows) else source
        if self._late_row:
            rows, self._late_row = itertools.chain(self._late_row, rows), ()
        if not root.children:
            for _ in rows:
                raise SchemaError(NO_COLUMNS)

        def refuse(row: object, error: SchemaError) -> None:
            if self.may_extend and self._inferred_from is not None:
                self._extend_for(row, builder.offered - 1, root)
            self._refuse(source, row, error, root)

        try:
            return builder.fill(pace(rows), nbytes, refuse)
        except _OutgrownError:
            return True

    def take_extension(self) -> Extension | None:
        """If `fill` has stopped for one, its next call must get this schema and builder."""
        extension, self._extension = self._extension, None
        return extension

    def new_builder(self, root: ArrowField) -> Builder:
        return self._builder(root, self._cast)

    def _builder(self, root: ArrowField, cast: ValueCast | None) -> Builder:
        builder = Builder(root)
        builder.cast_with(cast)
        if self.sample is not None or self._inferred_from is not None:
            builder.mark_inferred(except_for=self._overrides)
        return builder

    def _extend_for(self, row: object, number: int, root: ArrowField) -> None:
        """Ends `fill` if the row fits once null types are filled, or late keys are added."""
        adds_fields = number < self._most_rows
        if not (adds_fields or has_null_type(root)):
            return
        sample = Sample(self._overrides, self._cast)
        sample.add_columns(dict.fromkeys(field.name for field in root.children))
        try:
            sample.add(row, number)
            wider = with_types_of(root, unshredded(sample.root), adds_fields)
            if wider == root:
                return
            self.new_builder(wider).append(row)
        except SchemaError:
            return
        builder, self._late_row = self.new_builder(wider), (row,)
        builder.offered = number
        self._extension = Extension(wider, builder)
        raise _OutgrownError

    def _fits_with_cast(self, row: object, root: ArrowField) -> bool:
        if self._trial is None or self._trial[0] != root:
            self._trial = root, self._builder(unshredded(root), self._suggested_cast)
        try:
            self._trial[1].append(row)
        except SchemaError:
            return False
        self._trial[1].finish()
        return True

    def _refuse(self, source: Rows, row: object, error: SchemaError, root: ArrowField) -> None:
        if not error.hint:
            error.hint = self._hint(error.column)
            if self._suggested_cast and self._fits_with_cast(row, root):
                error.hint = f"{error.hint}, or pass cast=True" if error.hint else CAST_HINT
        if self._on_bad_row is None:
            raise error
        error.__context__ = None  # A job may keep the error, and frames would keep the sample.
        row = source.last_row if isinstance(source, CursorRows) else row
        self._on_bad_row(row, error.locate(file=self._file).with_traceback(None))

    def _hint(self, column: str | None) -> str | None:
        if column and any(f"{column}.".startswith(f"{name}.") for name in self._overrides):
            return None
        if self._inferred_from is None:
            return (
                f"convert the value, or {_OVERRIDE}" if column and self.sample is not None else None
            )
        rows = "row" if self._inferred_from == 1 else counted(self._inferred_from, "row")
        # If its bytes or a flush ended the sample, a higher limit would change nothing.
        other = ", or raise infer_schema_length" if self._inferred_from == self._most_rows else ""
        return f"the schema was inferred from the first {rows}; {_OVERRIDE}{other}"


def gather_rows(rows: Iterable[object], root: ArrowField | None) -> ChunkedArray:
    """All rows as record batches. Without `root`, all of them count for the schema."""
    intake = RowIntake(on_bad_row=_ask_for_schema if root is None else None)
    source = intake.open(rows)
    if root is None:
        intake.hold(source, sys.maxsize, sys.maxsize)
        return intake.settle()[1].finish()
    builder = Builder(root)
    intake.fill(builder, root, source, sys.maxsize)
    return builder.finish()


def _ask_for_schema(row: object, error: SchemaError) -> NoReturn:
    """`Table` has none of the options that a writer's hint names."""
    if error.column:
        error.hint = "convert the value, or give a schema"
    raise error

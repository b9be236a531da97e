"""A writer's way in for rows of Python values."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from parquetx._core.arrow.field import ArrowField
from parquetx.types.schema import Schema
from parquetx.types.variant import unshredded
from parquetx.write.overrides import overridden
from parquetx.write.pipeline import Pipeline

if TYPE_CHECKING:
    from parquetx.arrow.rows.intake import RowIntake, Rows
    from parquetx.arrow.rows.sample import Sample


class RowInput(Pipeline):
    """Without a schema, it holds the first rows in a sample until they give one."""

    _sample_bytes = 128 << 20  # the most that the rows held for inference may take
    _intake: "RowIntake | None" = None  # from the first rows on

    def write_row(self, row: object) -> None:
        """Add a dict, a tuple, a named tuple or a dataclass.

        A row that does not fit raises SchemaError. It is left out whole, and the writer goes on.
        """
        self._call(self._write_rows, (row,))

    def write_rows(self, rows: Iterable[object]) -> None:
        """Add rows as `write_row` does, from an iterable or a DB-API cursor.

        At one that does not fit, those before it are kept, and another call goes on after it.
        """
        if isinstance(rows, Mapping | str | bytes):
            raise TypeError(f"rows must be an iterable of rows, not {type(rows).__name__}")
        self._call(self._write_rows, rows)

    def _paced(self, rows: Iterator[object]) -> Iterator[object]:
        """Goes around the user's rows. Between two of them, a subclass may settle and drain."""
        return rows

    def _write_rows(self, rows: Iterable[object]) -> None:
        intake = self._intake or self._new_intake()
        source = intake.open(rows)
        try:
            self._take_rows(intake, source)
        except BaseException as error:
            if getattr(source, "has_lost_rows", False):
                self._fail(error)
            raise

    def _take_rows(self, intake: "RowIntake", source: "Rows") -> None:
        if self._plan is None:
            most_rows = self._properties.infer_schema_length or sys.maxsize
            if not intake.hold(source, most_rows, self._sample_bytes, self._paced):
                self._check_open()
                return
            self._settle()
        if not self._gatherer.takes_rows:
            with self._failing():
                self._drain()
        while self._fill(intake, source):
            with self._failing():
                self._drain()
        self._check_open()

    def _fill(self, intake: "RowIntake", source: "Rows") -> bool:
        """False if the rows have ended."""
        assert self._plan is not None
        root = unshredded(self._plan.root) if self._shredder else self._plan.root
        builder = self._gatherer.builder(root, intake.new_builder)
        has_more = intake.fill(builder, root, source, self._gathered_bytes, self._paced)
        if extension := intake.take_extension():
            with self._failing():
                self._drain()
                self._restart(overridden(extension.root, self._properties.schema_overrides))
                self._gatherer.adopt(extension.builder)
        return has_more

    def _new_intake(self) -> "RowIntake":
        from parquetx.arrow.rows.intake import RowIntake
        from parquetx.schema.input_cast import cast_value

        properties = self._properties
        self._intake = RowIntake(
            Schema(properties.schema_overrides or {})._root.children,
            cast_value if properties.cast else None,
            properties.on_bad_row,
            self._name,
            suggested_cast=None if properties.cast else cast_value,
        )
        return self._intake

    def _sample_of_rows(self) -> "Sample | None":
        return self._intake.sample if self._intake and self._plan is None else None

    def _held_rows(self) -> int:
        """How many rows have been accepted, and not yet encoded."""
        return self._gatherer.length + len(self._sample_of_rows() or ())

    def _settle(self, following: ArrowField | None = None) -> None:
        """Fix the schema by the rows that are held for inference, if any, and gather them.

        Where they have only nulls, the schema of the `following` data gives the type.
        """
        if sample := self._sample_of_rows():
            if following is not None:
                sample.fill_null_types(following)
            self._start_from_sample()

    def _start_from_sample(self) -> None:
        assert self._intake is not None
        with self._failing():
            root, builder = self._intake.settle()
            self._started(root)
            self._gatherer.adopt(builder)
            if builder.nbytes >= self._gathered_bytes:
                self._drain()

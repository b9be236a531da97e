"""Some columns of a file or a dataset, in batches of a bounded size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Literal

from parquetx._core.arrow.field import ArrowField
from parquetx._core.read.row_selection import RowSelection
from parquetx._core.thrift.chunk_survey import survey_chunks
from parquetx.arrow.table import Table
from parquetx.errors import LimitError, SchemaError, naming
from parquetx.filter.terms import EVERY_ROW, Filter, columns_of, relaxed
from parquetx.read.fragment import Fragment
from parquetx.read.query import Query
from parquetx.read.scannable import Scannable
from parquetx.read.scanner import Scanner
from parquetx.schema.enums import INT96
from parquetx.schema.from_arrow import ANNOTATION
from parquetx.schema.nodes import Node
from parquetx.types.names import starts_of

# None stands for microseconds that drop no digit.
Int96Unit = Literal["ms", "us", "ns"] | None
Path = tuple[str | int, ...]  # to a leaf of an Arrow schema

ALL_ROWS = 2**63 - 1
# Those that may hold an INT96 timestamp exactly. More readers take the first.
EXACT_UNITS: tuple[Int96Unit, ...] = (None, "ns")

_VALUE_BYTES = 8
_SURVEY_BYTES = 8 << 20


class ColumnChoice:
    """The named columns, or all of them. Raises SchemaError if no type holds those of all files."""

    def __init__(
        self, source: Scannable, columns: Sequence[str], filter: Filter = EVERY_ROW
    ) -> None:
        self.source, self._names, self.filter = source, tuple(columns) or None, filter
        self.scanner = self._scanner(None)

    @property
    def is_partial(self) -> bool:
        return self._names is not None

    def files(self) -> Iterator[tuple[Fragment, dict[Path, Node]]]:
        """Each file, with the columns that it stores."""
        scanner = self._scanner(None)
        layout, columns = None, {}
        for file in self._footers(scanner):
            if (own := scanner.layouts.of_file(file)) is not layout:
                paths = (path for field in own.fields for path in leaf_paths(field, (field.name,)))
                layout, columns = own, dict(zip(paths, own.columns, strict=False))
            yield file, columns

    @cached_property
    def _stored(self) -> tuple[dict[Path, Node], set[str | int]]:
        """Each column as its first file stores it, and the fields that hold INT96 in any."""
        first: dict[Path, Node] = {}
        with_int96: set[str | int] = set()
        previous = None
        for _, columns in self.files():
            if columns is not previous:
                first, previous = columns | first, columns
                with_int96.update(
                    p[0] for p, node in columns.items() if node.physical_type is INT96
                )
        return first, with_int96

    @property
    def columns(self) -> dict[Path, Node]:
        return self._stored[0]

    def root(self, int96_unit: Int96Unit) -> ArrowField:
        """The batches' schema, with a mark on ENUM and BSON columns, which read as plain bytes."""
        root = (self._scanner(int96_unit) if int96_unit else self.scanner).root
        return root.replace(children=tuple(self._marked(f, (f.name,)) for f in root.children))

    def row_count(self, limit: int = ALL_ROWS) -> int:
        return sum(rows.count for rows in self._limited(self._scanner(self.filter_unit), limit))

    def batches(self, size: int, int96_unit: Int96Unit, limit: int = ALL_ROWS) -> Iterator[Table]:
        """The first `limit` rows, in tables of about `size` bytes."""
        for _, batches in self.row_groups(size, int96_unit, limit):
            yield from batches

    def row_groups(
        self, size: int, int96_unit: Int96Unit, limit: int = ALL_ROWS
    ) -> Iterator[tuple[RowSelection, Iterator[Table]]]:
        """Each, with its `batches`."""
        scanner = self._scanner(int96_unit)
        # `batches` applies the filter. Only a limit needs the matches to be counted before that.
        for rows in scanner.rows() if limit == ALL_ROWS else self._limited(scanner, limit):
            if rows.count:
                length = max(size * rows.group_rows // _decoded_size(scanner, rows), 1)
                yield rows, scanner.batches([rows], length)

    def _limited(self, scanner: Scanner, limit: int) -> Iterator[RowSelection]:
        """The first `limit` rows that pass the filter."""
        for rows in chain.from_iterable(map(scanner.matching, scanner.rows() if limit else ())):
            yield rows.slice(0, limit)
            if not (limit := limit - min(rows.count, limit)):
                return

    def reads_in(self, int96_unit: Int96Unit, limit: int = ALL_ROWS) -> bool:
        """Whether the INT96 timestamps of the first `limit` rows can be read in this unit."""
        if self._tested_int96 and not self._tested_int96.reads_in(int96_unit):
            return False
        if not (names := self._int96_names()):
            return True
        try:
            for _ in self._narrowed(names).batches(_SURVEY_BYTES, int96_unit, limit):
                pass
        except (SchemaError, LimitError):
            return False
        return True

    def _footers(self, scanner: Scanner) -> Iterator[Fragment]:
        """The files, of which no rows will be read."""
        return scanner.fragments()

    @cached_property
    def filter_unit(self) -> Int96Unit:
        """The first that holds the INT96 timestamps that the filter tests."""
        tested = self._tested_int96
        units: tuple[Int96Unit, ...] = (*EXACT_UNITS, "us")
        return next((unit for unit in units if not tested or tested.reads_in(unit)), "ms")

    @cached_property
    def _tested_int96(self) -> "ColumnChoice | None":
        """With all rows of the partitions in question, as a unit decides which of them match."""
        if not (named := columns_of(self.filter)):
            return None
        tested = self._narrowed(named)
        if not (names := tested._int96_names()):
            return None
        stored = {path[0] for path in tested.columns}
        on_partitions = relaxed(self.filter, lambda name: stored.isdisjoint(starts_of(name)))
        return ColumnChoice(self.source, names, on_partitions)

    def _narrowed(self, names: Sequence[str]) -> "ColumnChoice":
        """The same rows of these columns."""
        return ColumnChoice(self.source, names, self.filter)

    def _int96_names(self) -> list[str]:
        fields = self._stored[1]
        names = self._names or [field.name for field in self.scanner.root.children]
        return [n for n in names if any(f"{n}.".startswith(f"{field}.") for field in fields)]

    def _scanner(self, int96_unit: Int96Unit) -> Scanner:
        properties = replace(self.source._properties, int96_unit=int96_unit)
        return self.source._scanner(Query(properties, self._names, self.filter), True)

    def _marked(self, field: ArrowField, path: Path) -> ArrowField:
        if field.children:
            children = (self._marked(child, inner) for child, inner in _children(field, path))
            return field.replace(children=tuple(children))
        kind = self.columns[path].logical_type if path in self.columns else None
        if kind is None or kind.name not in ("ENUM", "BSON"):
            return field
        return field.replace(metadata={**(field.metadata or {}), ANNOTATION: kind.name.encode()})


def leaf_paths(field: ArrowField, path: Path) -> Iterator[Path]:
    if not field.children:
        yield path
    for child, inner in _children(field, path):
        yield from leaf_paths(child, inner)


def _children(field: ArrowField, path: Path) -> Iterator[tuple[ArrowField, Path]]:
    for position, child in enumerate(field.children):
        yield child, (*path, child.name if field.type.kind == "struct" else position)


def _decoded_size(scanner: Scanner, rows: RowSelection) -> int:
    layout = scanner.layouts.of(rows)
    with naming(rows.file.name):
        *_, size = survey_chunks(rows.file.footer, rows.row_group, layout.columns)
    return size + rows.group_rows * (1 + _VALUE_BYTES * len(layout.constants))

"""`diff`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from operator import eq

import click

from parquetx import ReaderProperties, Table
from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.compute.compare import Comparison
from parquetx.arrow.range_index import with_index_column
from parquetx.cli import values
from parquetx.cli.choice import printed_unit
from parquetx.cli.diff_schema import Change, comparison_of, schema_changes, shared_members
from parquetx.cli.diff_variants import other_kinds
from parquetx.cli.inputs import INPUT, columns_option, open_source
from parquetx.cli.keys import keys_option
from parquetx.cli.output import escape_controls, note, print_lines, progress
from parquetx.cli.where import Condition, where_option
from parquetx.cli.where_filter import to_filter
from parquetx.dataset.rewriting.selection import ColumnChoice
from parquetx.machine import thread_count
from parquetx.storage.location import display_name
from parquetx.types.names import counted
from parquetx.types.variant import has_variants
from parquetx.variant.columns import as_json

_PROPERTIES = ReaderProperties(check_value_ranges=False)
_BATCH_BYTES = 8 << 20
_BY_POSITION = "Note: rows are matched by position, so the same rows in another order differ"
_LONGEST_VALUE, _SHOWN_BEFORE = 120, 40  # characters in all, and before the first that differs


@click.command()
@click.argument("a", type=INPUT)
@click.argument("b", type=INPUT)
@keys_option
@columns_option
@where_option
@click.option(
    "-n",
    "--records",
    type=click.IntRange(min=0),
    default=5,
    show_default=True,
    metavar="N",
    help="The most differing values to show for each column.",
)
def diff(a: str, b: str, columns: Sequence[str], where: Sequence[Condition], records: int) -> None:
    """Show how two files or datasets differ in schema and values.

    Columns are matched by name, and rows by position, counted from 0. NaN equals NaN. Files, row
    groups, codecs, encodings and footer keys do not matter.

    The exit status is 0 if they are the same, 1 if they differ, and 2 if there was trouble.
    """
    one, other = _Input(a, columns, where), _Input(b, columns, where)
    sections = {"schema": list(schema_changes(one.root, other.root))}
    compared = []
    for in_a, in_b in shared_members(one.root, other.root):
        fields = one.root.children[in_a], other.root.children[in_b]
        compared.append(_ColumnDiff((in_a, in_b), fields, records))

    shared_rows = 0
    with progress(sys.stderr.isatty() and one.selection.row_count(), "Comparing") as advance:
        while count := min(one.rows_ready(), other.rows_ready()):
            tables = one.take(count), other.take(count)
            for column in compared:
                column.add(tables, shared_rows)
            shared_rows += count
            advance(count)
    if one.rows_ready() or other.rows_ready():
        sections["rows"] = [(f"{one.selection.row_count():,}", f"{other.selection.row_count():,}")]

    lines = [
        line for title, changes in sections.items() if changes for line in _lines(title, changes)
    ]
    lines += [line for column in compared for line in column.report(shared_rows)]
    if lines:
        header = [f"--- {display_name(a)}", f"+++ {display_name(b)}"]
        print_lines(map(escape_controls, header + lines))
        counts = [column.count for column in compared if column.count]
        # Rows in another order would leave no column with a single difference.
        if "rows" not in sections and min(counts, default=0) > 1:
            sys.stdout.flush()
            note(_BY_POSITION)
        raise click.exceptions.Exit(1)


class _Input:
    """Gives its rows in pieces of any length, as the other input's batches end elsewhere."""

    def __init__(self, argument: str, columns: Sequence[str], where: Sequence[Condition]) -> None:
        source = open_source(argument, _PROPERTIES)
        self.selection = ColumnChoice(source, columns, to_filter(where, source))
        unit = printed_unit(self.selection)
        self._batches = self.selection.batches(_BATCH_BYTES, unit)
        self._held = Table._empty(self.selection.root(unit))
        if not columns and _has_named_range(self.selection):
            self._batches = map(with_index_column, self._batches)
            self._held = with_index_column(self._held)
        self.root = self._held._schema._root

    def rows_ready(self) -> int:
        """Zero only at the end."""
        while not self._held.num_rows and (batch := next(self._batches, None)) is not None:
            self._held = batch
        return self._held.num_rows

    def take(self, count: int) -> Table:
        taken, self._held = self._held.slice(0, count), self._held.slice(count)
        return taken


def _has_named_range(selection: ColumnChoice) -> bool:
    """pandas stores an index such as the ids 5, 6, 7 in the footer, but it is data all the same."""
    labeller = selection.scanner.decoder.labeller
    return bool(labeller and any(labeller.labels_of(file) for file, _ in selection.files()))


class _ColumnDiff:
    def __init__(
        self, positions: tuple[int, int], fields: tuple[ArrowField, ArrowField], most_shown: int
    ) -> None:
        self._positions, self._fields, self._most_shown = positions, fields, most_shown
        self._compared = [_comparable(ChunkedArray(field)).field for field in fields]
        self._comparison: Comparison | None = comparison_of(*self._compared)
        self.count = 0
        self._shown: list[Change] = []

    def add(self, tables: tuple[Table, Table], first_row: int) -> None:
        if self._comparison is None:
            return
        a, b = (table._columns[n] for table, n in zip(tables, self._positions, strict=True))
        flags = self._comparison.unequal(
            ChunkedArray(self._compared[0], [_comparable(a)]),
            ChunkedArray(self._compared[1], [_comparable(b)]),
        )
        kinds = {}
        if all(map(has_variants, self._fields)):
            kinds = {row: pair for row, pair in other_kinds(a, b).items() if not flags[row]}
            flags = (
                bytes(flag or row in kinds for row, flag in enumerate(flags)) if kinds else flags
            )
        row = flags.find(1)
        self.count += flags.count(1) if row >= 0 else 0
        while row >= 0 and len(self._shown) < self._most_shown:
            one, other = _excerpts(_text(self._fields[0], a, row), _text(self._fields[1], b, row))
            if row in kinds:
                one, other = f"{one} ({kinds[row][0]})", f"{other} ({kinds[row][1]})"
            self._shown.append((f"row {first_row + row}: {one}", f"row {first_row + row}: {other}"))
            row = flags.find(1, row + 1)

    def report(self, row_count: int) -> Iterator[str]:
        title = f"column {self._fields[0].name}"
        if self._comparison is None:
            yield f"@@ {title}: not compared, as the types have no values in common"
        elif self.count:
            share = f"{self.count:,} of {counted(row_count, 'row')}"
            yield from _lines(f"{title}: differs in {share}", self._shown)


def _comparable(column: ChunkedArray) -> ChunkedArray:
    """One variant has many encodings, but one JSON text."""
    return as_json(column, thread_count()) if has_variants(column.field) else column


def _text(field: ArrowField, column: ChunkedArray, row: int) -> str:
    """As JSON, which tells a null from any text. Bytes are more legible without Base64."""
    (value,) = values.plain_reader(field)(column.slice(row, 1))
    if value is not None and values.is_bytes(field):
        return f'"{values.text_formatter(field)(value)}"'
    return values.json_formatter(field)(value)


def _excerpts(*texts: str) -> Iterator[str]:
    """Long texts are cut to the place where they part."""
    is_long = max(map(len, texts)) > _LONGEST_VALUE
    alike = sum(1 for _ in takewhile(bool, map(eq, *texts)))
    start = max(alike - _SHOWN_BEFORE, 0) if is_long else 0
    end = start + _LONGEST_VALUE
    return ("..." * (start > 0) + text[start:end] + "..." * (len(text) > end) for text in texts)


def _lines(title: str, changes: Iterable[Change]) -> Iterator[str]:
    yield f"@@ {title}"
    for change in changes:
        yield from (sign + text for sign, text in zip("-+", change, strict=True) if text)

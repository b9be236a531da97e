"""`cat`, `head` and `tail`."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

import click

from parquetx import ReaderProperties, SchemaError
from parquetx.cli import rows
from parquetx.cli.choice import LastRows, printed_unit
from parquetx.cli.inputs import OpenTable, columns_option, files_argument, open_source, open_sources
from parquetx.cli.output import progress
from parquetx.cli.values import plain_reader
from parquetx.cli.where import Condition, where_option
from parquetx.cli.where_filter import to_filter
from parquetx.dataset.rewriting.selection import ALL_ROWS, ColumnChoice
from parquetx.errors import naming

_PROPERTIES = ReaderProperties(check_value_ranges=False)
_BATCH_BYTES = 512 << 10  # as Python objects and then as text, a batch takes twenty times this

_OPTIONS = (
    files_argument,
    columns_option,
    where_option,
    click.option("-j", "--json", "as_json", is_flag=True, help="One JSON object on each line."),
    click.option("--csv", "as_csv", is_flag=True, help="Comma-separated values, with a header."),
    click.option(
        "--verbatim",
        is_flag=True,
        help="With --csv, put no ' before text that a spreadsheet would run as a formula.",
    ),
)


def _row_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


_records_option = click.option(
    "-n",
    "--records",
    type=click.IntRange(min=0),
    default=5,
    show_default=True,
    metavar="N",
    help="The number of rows.",
)


@click.command()
@_row_options
def cat(
    files: Sequence[str], columns: Sequence[str], where: Sequence[Condition], **style: bool
) -> None:
    """Print all rows."""
    layout = _layout(**style)
    _print_rows(_selections(ColumnChoice, files, columns, where), ALL_ROWS, layout)


@click.command()
@_records_option
@_row_options
def head(
    files: Sequence[str],
    columns: Sequence[str],
    where: Sequence[Condition],
    records: int,
    **style: bool,
) -> None:
    """Print the first rows, reading only the first pages."""
    layout = _layout(**style)
    _print_rows(_selections(ColumnChoice, files, columns, where), min(records, ALL_ROWS), layout)


@click.command()
@_records_option
@_row_options
def tail(
    files: Sequence[str],
    columns: Sequence[str],
    where: Sequence[Condition],
    records: int,
    **style: bool,
) -> None:
    """Print the last rows, reading only the last pages."""
    layout, limit = _layout(**style), min(records, ALL_ROWS)
    earlier = list(_selections(LastRows, files, columns, where))
    first, later = earlier.pop(), list[ColumnChoice]()
    while earlier and (count := first.row_count(limit)) < limit:
        later.append(first)
        first, limit = earlier.pop(), limit - count
    with closing(layout):
        _print(first, limit, layout)
        for selection in reversed(later):
            _print(selection, ALL_ROWS, layout)


def _layout(as_json: bool, as_csv: bool, verbatim: bool) -> rows.RowFormat:
    if as_json and as_csv:
        raise click.UsageError("--json and --csv exclude each other")
    if as_json:
        return rows.JsonLines()
    if as_csv:
        return rows.Csv(verbatim)
    return rows.Screen() if sys.stdout.isatty() else rows.TabSeparated()


def _print_rows(selections: Iterable[ColumnChoice], limit: int, layout: rows.RowFormat) -> None:
    with closing(layout):
        for selection in selections:
            count = _print(selection, limit, layout)
            if limit != ALL_ROWS and not (limit := limit - count):
                break


def _selections(
    kind: type[ColumnChoice],
    arguments: Sequence[str],
    columns: Sequence[str],
    where: Sequence[Condition],
) -> Iterable[ColumnChoice]:
    """Files that are named one by one are printed so if no schema holds them all."""

    def chosen(source: OpenTable) -> ColumnChoice:
        return kind(source, columns, to_filter(where, source))

    sources = open_sources(arguments, _PROPERTIES)
    try:
        return list(map(chosen, sources))
    except SchemaError:
        if len(sources) == len(arguments):
            raise
        return (chosen(open_source(each, _PROPERTIES)) for each in arguments)


def _print(selection: ColumnChoice, limit: int, layout: rows.RowFormat) -> int:
    """Gives the number of rows printed."""
    # Rows that scroll by, or that a pager waits for, are not to be drawn over.
    has_bar = sys.stderr.isatty() and not sys.stdout.isatty() and sys.stdout.seekable()
    with (
        naming(getattr(selection.source, "_name", None)),
        progress(has_bar and selection.row_count(limit), "Printing", has_bar) as advance,
    ):
        unit = printed_unit(selection, limit)
        fields = selection.root(unit).children
        layout.start(fields)
        readers, count = list(map(plain_reader, fields)), 0
        for batch in selection.batches(_BATCH_BYTES, unit, limit):
            columns = [read(column) for read, column in zip(readers, batch._columns, strict=True)]
            layout.write(columns, batch.num_rows)
            count += batch.num_rows
            advance(batch.num_rows)
    return count

"""`cat` and `head`."""

import sys
from collections.abc import Callable, Iterator, Sequence

import click

from parquetx import ReaderProperties, SchemaError
from parquetx.cli import rows
from parquetx.cli.inputs import (
    columns_option,
    files_argument,
    open_source,
    open_sources,
)
from parquetx.cli.output import note, progress
from parquetx.cli.values import plain_reader
from parquetx.dataset.rewriting.selection import ALL_ROWS, EXACT_UNITS, ColumnChoice, Int96Unit
from parquetx.errors import naming

_PROPERTIES = ReaderProperties(check_value_ranges=False)
_BATCH_BYTES = 512 << 10  # as Python objects and then as text, a batch takes twenty times this

_OPTIONS = (
    files_argument,
    columns_option,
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


@click.command()
@_row_options
def cat(files: Sequence[str], columns: Sequence[str], **style: bool) -> None:
    """Print all rows."""
    _print_rows(files, columns, ALL_ROWS, _layout(**style))


@click.command()
@click.option(
    "-n",
    "--records",
    type=click.IntRange(min=0),
    default=5,
    show_default=True,
    metavar="N",
    help="The number of rows.",
)
@_row_options
def head(files: Sequence[str], columns: Sequence[str], records: int, **style: bool) -> None:
    """Print the first rows, reading only the first pages."""
    _print_rows(files, columns, min(records, ALL_ROWS), _layout(**style))


def _layout(as_json: bool, as_csv: bool, verbatim: bool) -> rows.RowFormat:
    if as_json and as_csv:
        raise click.UsageError("--json and --csv exclude each other")
    if as_json:
        return rows.JsonLines()
    if as_csv:
        return rows.Csv(verbatim)
    return rows.Screen() if sys.stdout.isatty() else rows.TabSeparated()


def _print_rows(
    arguments: Sequence[str], columns: Sequence[str], limit: int, layout: rows.RowFormat
) -> None:
    try:
        for selection in _selections(arguments, columns):
            with naming(getattr(selection.source, "_name", None)):
                limit -= _print(selection, limit, layout)
            if not limit:
                break
    finally:
        layout.finish()


def _selections(arguments: Sequence[str], columns: Sequence[str]) -> Iterator[ColumnChoice]:
    """Files that are named one by one are printed so if no schema holds them all."""
    sources = open_sources(arguments, _PROPERTIES)
    try:
        selections = [ColumnChoice(source, columns) for source in sources]
    except SchemaError:
        if len(sources) == len(arguments):
            raise
        return (ColumnChoice(open_source(each, _PROPERTIES), columns) for each in arguments)
    return iter(selections)


def _print(selection: ColumnChoice, limit: int, layout: rows.RowFormat) -> int:
    """Gives the number of rows printed."""
    unit = _int96_unit(selection, limit)
    fields = selection.root(unit).children
    layout.start(fields)
    readers, count = list(map(plain_reader, fields)), 0
    # Rows that scroll by, or that a pager waits for, are not to be drawn over.
    has_bar = sys.stderr.isatty() and not sys.stdout.isatty() and sys.stdout.seekable()
    with progress(has_bar and min(selection.row_count(), limit), "Printing", has_bar) as advance:
        for batch in selection.batches(_BATCH_BYTES, unit, limit):
            columns = [read(column) for read, column in zip(readers, batch._columns, strict=True)]
            layout.write(columns, batch.num_rows)
            count += batch.num_rows
            advance(batch.num_rows)
    return count


def _int96_unit(selection: ColumnChoice, limit: int) -> Int96Unit:
    for unit in EXACT_UNITS:
        if selection.reads_in(unit, limit):
            return unit
    # Milliseconds reach every date.
    unit = "us" if selection.reads_in("us", limit) else "ms"
    note(f"Warning: no unit holds all INT96 timestamps, so digits below {unit!r} are dropped")
    return unit

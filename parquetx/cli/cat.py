"""`cat` and `head`."""

import sys
from collections.abc import Callable, Sequence

import click

from parquetx import ParquetFile
from parquetx.cli import rows
from parquetx.cli.inputs import (
    ALL_ROWS,
    INT96_UNITS,
    Int96Unit,
    Selection,
    columns_option,
    files_argument,
    find_files,
)
from parquetx.cli.output import progress
from parquetx.cli.values import plain_reader
from parquetx.errors import naming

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
    _print_rows(find_files(files), columns, ALL_ROWS, _layout(**style))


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
    _print_rows(find_files(files), columns, min(records, ALL_ROWS), _layout(**style))


def _layout(as_json: bool, as_csv: bool, verbatim: bool) -> rows.Layout:
    if as_json and as_csv:
        raise click.UsageError("--json and --csv exclude each other")
    if as_json:
        return rows.JsonLines()
    if as_csv:
        return rows.Csv(verbatim)
    return rows.Screen() if sys.stdout.isatty() else rows.TabSeparated()


def _print_rows(paths: list[str], columns: Sequence[str], limit: int, layout: rows.Layout) -> None:
    try:
        # Rows that scroll by, or that a pager waits for, are not to be drawn over.
        is_redirected = not sys.stdout.isatty() and sys.stdout.seekable()
        with progress(len(paths), "Printing", enabled=is_redirected) as advance:
            for path in paths:
                with naming(path), ParquetFile(path, check_value_ranges=False) as file:
                    limit -= _print_file(Selection(file, columns), limit, layout, advance)
                if not limit:
                    break
    finally:
        layout.finish()


def _print_file(
    selection: Selection, limit: int, layout: rows.Layout, advance: Callable[[float], None]
) -> int:
    """Gives the number of rows printed."""
    unit = _int96_unit(selection, limit)
    fields = selection.root(unit).children
    layout.start(fields)
    count = min(selection.file.metadata.num_rows, limit)
    readers = list(map(plain_reader, fields))
    for batch in selection.batches(_BATCH_BYTES, unit, limit):
        columns = [read(column) for read, column in zip(readers, batch._columns, strict=True)]
        layout.write(columns, batch.num_rows)
        advance(batch.num_rows / count)
    return count


def _int96_unit(selection: Selection, limit: int) -> Int96Unit:
    for unit in INT96_UNITS:
        if selection.is_exact_in(unit, limit):
            return unit
    # The reader warns of the dropped digits. Milliseconds reach every date.
    return "us" if selection.is_within("us", limit) else "ms"

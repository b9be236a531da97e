"""`dump`."""

import itertools
import shutil
import sys
from collections.abc import Iterator, Sequence

import click

from parquetx.cli.grid import shortened
from parquetx.cli.inputs import columns_option, files_argument, find_files
from parquetx.cli.meta import describe_row_group
from parquetx.cli.output import escape, escape_controls, print_lines, print_table
from parquetx.cli.stored import StoredValues, type_text
from parquetx.errors import naming
from parquetx.lowlevel import ColumnReader, FileReader, Page
from parquetx.schema.nodes import Node

_PAGE_FIELDS = ("page", "type", "encoding", "levels", "values", "offset", "size", "raw")
_ENTRIES_AT_A_TIME = 1024


@click.command()
@files_argument
@columns_option
@click.option("-d", "--disable-data", is_flag=True, help="Leave out levels and values.")
@click.option("-m", "--disable-meta", is_flag=True, help="Leave out row groups and pages.")
@click.option("-n", "--disable-crop", is_flag=True, help="Do not cut values to the terminal.")
def dump(
    files: Sequence[str],
    columns: Sequence[str],
    disable_data: bool,
    disable_meta: bool,
    disable_crop: bool,
) -> None:
    """Print pages, encodings, levels and values.

    Each value has its repetition level (R) and its definition level (D).
    """
    is_cropped = sys.stdout.isatty() and not disable_crop
    width = shutil.get_terminal_size().columns if is_cropped else sys.maxsize
    inputs = find_files(files)
    for given in inputs:
        with naming(given.name), FileReader._of(given.open()) as file:
            tree = file.metadata.schema
            named = dict.fromkeys(column for name in columns for column in tree.find_columns(name))
            chosen = list(named) or tree.columns
            if len(inputs) > 1:
                print_lines([escape(f"file {given.name}"), ""])
            if not disable_meta:
                _print_pages(file, chosen)
            if not disable_data:
                _print_values(file, chosen, width)


def _print_pages(file: FileReader, columns: list[Node]) -> None:
    for index in range(file.num_row_groups):
        group = file.row_group(index)
        print_lines([escape(describe_row_group(index, group.metadata)), ""])
        for column in columns if group.num_rows else ():
            pages = group.column(column.index).pages()
            rows = [_page_row(number, page, column) for number, page in enumerate(pages)]
            codec = group.metadata.column(column.index).compression
            print_lines([escape(f"column {column.path}: {type_text(column)}, {codec}")])
            print_table(_PAGE_FIELDS, rows)
            print_lines([""])


def _page_row(number: int, page: Page, column: Node) -> tuple[object, ...]:
    header = page.header
    levels = []
    if header.type.startswith("DATA_PAGE"):
        if column.max_repetition_level:
            levels.append(f"R:{header.repetition_level_encoding}")
        if column.max_definition_level:
            levels.append(f"D:{header.definition_level_encoding}")
    return (
        number,
        header.type.replace("_PAGE", ""),
        header.encoding,
        " ".join(levels),
        header.num_values,
        page.offset,
        header.compressed_size,
        header.uncompressed_size,
    )


def _print_values(file: FileReader, columns: list[Node], width: int) -> None:
    for column in columns:
        values = StoredValues(column)
        for index in range(file.num_row_groups):
            print_lines([escape(f"column {column.path}, row group {index}")])
            reader = file.row_group(index).column(column.index)
            for number, entry in enumerate(_entries(reader, values), 1):
                sys.stdout.write(shortened(f"value {number}: {entry}", width) + "\n")
            print_lines([""])


def _entries(reader: ColumnReader, values: StoredValues) -> Iterator[str]:
    defined = reader.descriptor.max_definition_level
    while count := (batch := reader.read_batch(_ENTRIES_AT_A_TIME)).num_entries:
        present = map(escape_controls, map(values.text, batch.values.tolist()))
        repetitions, definitions = (
            itertools.repeat(0, count) if levels is None else levels.tolist()
            for levels in (batch.rep_levels, batch.def_levels)
        )
        for repetition, definition in zip(repetitions, definitions, strict=True):
            value = next(present) if definition == defined else "<null>"
            yield f"R:{repetition} D:{definition} V:{value}"

"""`rowcount` and `size`. Their lines are those of parquet-tools, which scripts pick apart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import click

from parquetx import FileMetaData
from parquetx.cli.inputs import OpenTable, files_argument, find_files, is_delta_table, open_sources
from parquetx.cli.output import escape, print_lines, progress
from parquetx.cli.where import Condition, where_option
from parquetx.cli.where_filter import to_filter
from parquetx.dataset.rewriting.selection import ColumnChoice
from parquetx.errors import naming
from parquetx.filter.terms import columns_of
from parquetx.read.properties import DEFAULTS
from parquetx.read.query import Query
from parquetx.types.names import pretty_size

_detailed_option = click.option("-d", "--detailed", is_flag=True, help="Also list each file.")


@click.command()
@files_argument
@_detailed_option
@where_option
def rowcount(files: Sequence[str], detailed: bool, where: Sequence[Condition]) -> None:
    """Print the number of rows."""
    if where or any(map(is_delta_table, files)):
        counts = [each for table in open_sources(files, DEFAULTS) for each in _scan(table, where)]
    else:
        counts = _measure(files, lambda metadata: metadata.num_rows)
    if detailed:
        print_lines(f"{escape(path)} row count: {count}" for path, count in counts)
    print_lines([f"Total RowCount: {sum(count for _, count in counts)}"])


@click.command()
@files_argument
@_detailed_option
@click.option("-p", "--pretty", is_flag=True, help="In KiB, MiB and so on.")
@click.option("-u", "--uncompressed", is_flag=True, help="The size before compression.")
def size(files: Sequence[str], detailed: bool, pretty: bool, uncompressed: bool) -> None:
    """Print the size of the row groups, without footers and indexes."""

    def size_of(metadata: FileMetaData) -> int:
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        return sum(g.total_byte_size if uncompressed else g.total_compressed_size for g in groups)

    sizes = _measure(files, size_of)
    spell: Callable[[int], str] = pretty_size if pretty else "{} bytes".format
    if detailed:
        print_lines(f"{escape(path)}: {spell(count)}" for path, count in sizes)
    print_lines([f"Total Size: {spell(sum(count for _, count in sizes))}"])


def _scan(table: OpenTable, where: Sequence[Condition]) -> Iterator[tuple[str, int]]:
    """The matching rows of each file that its partition does not rule out."""
    filter = to_filter(where, table)
    unit = ColumnChoice(table, columns_of(filter), filter).filter_unit
    scanner = table._scanner(Query(replace(table._properties, int96_unit=unit), (), filter), True)
    for file in scanner.fragments():
        matches = chain.from_iterable(scanner.chosen_rows(file.rows()))
        yield file.name or "", sum(rows.count for rows in matches)


def _measure(
    arguments: Sequence[str], measure: Callable[[FileMetaData], int]
) -> list[tuple[str, int]]:
    files, results = find_files(arguments), []
    with progress(len(files), "Reading footers") as advance:
        for file in files:
            with naming(file.name):
                results.append((file.name, measure(file.open().metadata)))
            advance(1)
    return results

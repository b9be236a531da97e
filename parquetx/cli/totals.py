"""`rowcount` and `size`. Their lines are those of parquet-tools, which scripts pick apart."""

from collections.abc import Callable, Sequence

import click

from parquetx import DeltaSnapshot, FileMetaData, read_metadata
from parquetx.cli.inputs import files_argument, find_files
from parquetx.cli.keys import decryption
from parquetx.cli.output import escape, print_lines, progress
from parquetx.dataset.discovery import is_delta_table
from parquetx.errors import naming
from parquetx.read.properties import DEFAULTS
from parquetx.read.query import Query
from parquetx.types.names import pretty_size

_detailed_option = click.option("-d", "--detailed", is_flag=True, help="Also list each file.")


@click.command()
@files_argument
@_detailed_option
def rowcount(files: Sequence[str], detailed: bool) -> None:
    """Print the number of rows."""
    counts = [count for argument in files for count in _row_counts(argument)]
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


def _row_counts(argument: str) -> list[tuple[str, int]]:
    if not is_delta_table(argument):
        return _measure([argument], lambda metadata: metadata.num_rows)
    scanner = DeltaSnapshot(argument)._scanner(Query(DEFAULTS, ()), True)
    return [
        (file.listed.path, sum(rows.count for rows in fragment.rows()))
        for file, fragment in zip(scanner.files, scanner.fragments(), strict=True)
    ]


def _measure(files: Sequence[str], measure: Callable[[FileMetaData], int]) -> list[tuple[str, int]]:
    paths, results = find_files(files), []
    with progress(len(paths), "Reading footers") as advance:
        for path in paths:
            with naming(path):
                results.append((path, measure(read_metadata(path, decryption=decryption()))))
            advance(1)
    return results

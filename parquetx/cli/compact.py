"""`compact`."""

from collections.abc import Sequence
from typing import Any

import click

import parquetx as px
from parquetx.cli.compression import compression_options
from parquetx.cli.keys import decryption, encryption_options, keys_option
from parquetx.cli.output import escape_controls, progress
from parquetx.options import check_bytes
from parquetx.types.names import pretty_size


@click.command()
@click.argument("root", type=click.Path(), metavar="FOLDER")
@click.option(
    "--target-size",
    default="256MiB",
    show_default=True,
    metavar="BYTES",
    help="The size of the new files. A file of half this size stays as it is.",
)
@click.option(
    "-n", "--dry-run", is_flag=True, help="Show what would be joined, and change nothing."
)
@compression_options("each column keeps its own")
@click.option("--drop-bloom-filters", is_flag=True, help="By default, the new files get them too.")
@keys_option
@encryption_options
def compact(
    root: str, target_size: str, dry_run: bool, drop_bloom_filters: bool, **options: Any
) -> None:
    """Join the small files of each partition of a dataset.

    It keeps the rows and their order, and files that are added meanwhile. FOLDER may be a
    partition, or a URL.
    """
    size = check_bytes("--target-size", target_size)
    options = {name: value for name, value in options.items() if value is not None}
    if drop_bloom_filters:
        options["bloom_filter_options"] = False
    with progress(1, "Compacting") as advance:
        shown = 0.0

        def show(done: int, total: int | None) -> None:
            nonlocal shown
            advance((share := done / (total or 1)) - shown)
            shown = share

        result = px.compact(
            root, size, dry_run=dry_run, progress=show, decryption=decryption(), **options
        )
    for paths in result.groups if dry_run else ():
        click.echo(escape_controls(_group_text(paths)))
    click.echo(_summary(result, dry_run))


def _group_text(paths: Sequence[str]) -> str:
    return f"Would join {len(paths):,} files, from {paths[0]} to {paths[-1].rpartition('/')[2]}"


def _summary(result: px.Compaction, is_dry: bool) -> str:
    before = _amount(result.files_before, result.bytes_before)
    if not result.groups:
        return f"Nothing to join among {before}"
    after = _amount(result.files_after, result.bytes_after)
    return f"Before: {before}\nAfter: {'about ' if is_dry else ''}{after}"


def _amount(files: int, size: int) -> str:
    return f"{files:,} file{'' if files == 1 else 's'} of {pretty_size(size)}"

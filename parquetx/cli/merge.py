"""`merge`."""

import os
from collections.abc import Iterator, Sequence

import click

import parquetx as px
from parquetx.cli.inputs import (
    find_sources,
    sources_and_target,
)
from parquetx.cli.output import note, pretty_size, progress

_MANY_ROW_GROUPS = 10
_TINY_ROW_GROUP_BYTES = 1 << 20
_TINY_ROW_GROUP_ROWS = 100_000


@click.command()
@sources_and_target
def merge(files: Sequence[str], out: str, force: bool) -> None:
    """Join files of one schema, without decoding them.

    Row groups are copied as they are. OUT may be one of the inputs.
    """
    paths = find_sources(files, out, force)
    with progress(sum(map(os.path.getsize, paths)), "Merging") as advance:

        def sources() -> Iterator[str]:
            for path in paths:
                yield path
                advance(os.path.getsize(path))

        px.merge(sources(), out)
    if os.path.isfile(out):
        _point_to_rewrite(out)


def _point_to_rewrite(path: str) -> None:
    metadata = px.read_metadata(path)
    count = metadata.num_row_groups
    if count >= _MANY_ROW_GROUPS and metadata.num_rows < count * _TINY_ROW_GROUP_ROWS:
        average = os.path.getsize(path) / count
        if average < _TINY_ROW_GROUP_BYTES:
            note(
                f"Note: the result has {count:,} row groups of about {pretty_size(average)}, which"
                " are slow to read: `parquetx rewrite` joins them into larger ones"
            )

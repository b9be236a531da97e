"""`merge`."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import click

import parquetx as px
from parquetx.cli.inputs import find_files, is_delta_table, open_sources
from parquetx.cli.keys import decryption
from parquetx.cli.output import note, progress
from parquetx.cli.rewrite import folder_columns, rewrite
from parquetx.cli.target import sources_and_target
from parquetx.errors import NeedsRewriteError
from parquetx.types.names import pretty_size

_MANY_ROW_GROUPS = 10
_TINY_ROW_GROUP_BYTES = 1 << 20
_TINY_ROW_GROUP_ROWS = 100_000


@click.command()
@sources_and_target
def merge(files: Sequence[str], out: str, force: bool, **protection: Any) -> None:
    """Join files of one schema, without decoding them.

    Row groups are copied as they are. OUT may be one of the inputs. Where a copy would lose
    something, such as the columns in folders' names, the files are rewritten instead.
    """
    paths = find_files(files)
    check_target(paths, out, force)
    try:
        _check_copy(files, paths, out)
        _copy(paths, out, protection)
    except NeedsRewriteError as error:
        note(f"Note: the files are rewritten, as {error.describe(None)}")
        click.get_current_context().invoke(
            rewrite, files=files, out=out, force=force, encodings={}, **protection
        )
    else:
        if os.path.isfile(out) and not protection["encryption"]:
            _point_to_rewrite(out)


def _check_copy(arguments: Sequence[str], paths: list[str], out: str) -> None:
    if any(map(is_delta_table, arguments)):
        raise NeedsRewriteError("a Delta table has values and deletions outside its files")
    if any("=" in path for path in paths):
        for source in open_sources(arguments, px.ReaderProperties()):
            if names := folder_columns(source, out):
                raise NeedsRewriteError(f"the column {names[0]!r} is in the folders' names")


def _copy(paths: list[str], out: str, protection: dict[str, Any]) -> None:
    sizes = [os.path.getsize(path) if os.path.isfile(path) else 0 for path in paths]
    with progress(sum(sizes), "Merging") as advance:

        def sources() -> Iterator[str]:
            for path, size in zip(paths, sizes, strict=True):
                yield path
                advance(size)

        px.merge(sources(), out, decryption=decryption(), **protection)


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

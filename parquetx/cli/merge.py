"""`merge`."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

import parquetx as px
from parquetx.cli.inputs import (
    InputFile,
    columns_option,
    find_files,
    is_delta_table,
    is_stream,
    open_sources,
)
from parquetx.cli.keys import decryption
from parquetx.cli.output import note, progress
from parquetx.cli.rewrite import folder_columns, rewrite
from parquetx.cli.target import checked_target, sources_and_target
from parquetx.errors import NeedsRewriteError
from parquetx.progress import Progress
from parquetx.storage.target import TargetLike
from parquetx.types.names import pretty_size

_MANY_ROW_GROUPS = 10
_TINY_ROW_GROUP_BYTES = 1 << 20
_TINY_ROW_GROUP_ROWS = 100_000


def _parse_pairs(_: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given:
        name, sign, value = pair.partition("=")
        if not sign:
            raise click.BadParameter(f"expected {option.metavar}, not {pair!r}")
        if pairs.setdefault(name, value) != value:
            raise click.BadParameter(f"{name!r} is given twice")
    return pairs


@click.command()
@sources_and_target
@columns_option
@click.option(
    "--rename",
    multiple=True,
    metavar="OLD=NEW",
    callback=_parse_pairs,
    help="Give a top-level column another name. May be repeated.",
)
@click.option(
    "--metadata",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_pairs,
    help="Add this pair to the footer. May be repeated.",
)
def merge(
    files: Sequence[str],
    out: str,
    force: bool,
    columns: Sequence[str],
    rename: dict[str, str],
    metadata: dict[str, str],
    **protection: Any,
) -> None:
    """Join files of one schema, without decoding them.

    Row groups are copied as they are. OUT may be one of the input files, or - for standard output.
    Where a copy would lose something, such as the columns in folders' names, the files are
    rewritten instead.
    """
    target = checked_target(files, out, force)
    try:
        _check_copy(files, out, columns)
        with _revocable(out, target) as where, _progress() as show:
            px.merge(
                [InputFile(argument).source for argument in files],
                where,
                columns=columns or None,
                rename=rename,
                key_value_metadata=metadata,
                progress=show,
                decryption=decryption(),
                **protection,
            )
    except NeedsRewriteError as error:
        note(f"Note: the files are rewritten, as {error.describe(None)}")
        click.get_current_context().invoke(
            rewrite,
            files=files,
            out=out,
            force=force,
            columns=columns,
            encodings={},
            rename=rename,
            metadata=metadata,
            **protection,
        )
    else:
        if not is_stream(out) and os.path.isfile(out) and not protection["encryption"]:
            _point_to_rewrite(out)


def _check_copy(arguments: Sequence[str], out: str, columns: Sequence[str]) -> None:
    if any(map(is_delta_table, arguments)):
        raise NeedsRewriteError("a Delta table has values and deletions outside its files")
    listed = [argument for argument in arguments if not is_stream(argument)]
    if any("=" in file.name for file in find_files(listed)):
        for source in open_sources(listed, px.ReaderProperties()):
            for name in folder_columns(source, out):
                if name in columns or not columns:
                    raise NeedsRewriteError(f"the column {name!r} is in the folders' names")


@contextmanager
def _revocable(out: str, target: TargetLike) -> Iterator[TargetLike]:
    """A pipe gets no byte until the copy is whole, as it may yet have to give way to a rewrite."""
    if not is_stream(out):
        yield target
        return
    with tempfile.TemporaryFile() as whole:
        yield whole
        whole.seek(0)
        with click.open_file(out, "wb") as pipe:
            shutil.copyfileobj(whole, pipe)


@contextmanager
def _progress() -> Iterator[Progress]:
    """None where no bar would be seen, as its total costs a listing."""
    shown = 0.0

    def show(done: int, total: int | None) -> None:
        nonlocal shown
        share = done / total if total else 0
        advance(share - shown)
        shown = share

    with progress(1, "Merging") as advance:
        yield show if sys.stderr.isatty() else None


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

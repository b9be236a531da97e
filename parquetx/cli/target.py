"""The output of `merge` and `rewrite`, and the checks that keep it from harming the inputs."""

import errno
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import click

from parquetx.cli.inputs import INPUT, find_files, is_stream
from parquetx.cli.keys import encryption_options, keys_option
from parquetx.cli.streams import DASH, refuse_terminal, standard_output
from parquetx.dataset.overlap import Place, would_read
from parquetx.storage.location import display_name
from parquetx.storage.target import TargetLike
from parquetx.storage.tree import Folder


def sources_and_target(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option(
        "-f", "--force", is_flag=True, help="Replace OUT even if it is not one of the inputs."
    )(command)
    command = click.argument("out", type=INPUT)(command)
    sources = click.argument("files", nargs=-1, required=True, type=INPUT, metavar="IN...")
    return sources(keys_option(encryption_options(command)))


def checked_target(arguments: Sequence[str], out: str, force: bool) -> TargetLike:
    """For a file. With OUT forgotten, a shell pattern would make the last input the target."""
    if out == DASH:
        return standard_output()
    refuse_terminal(out)
    refuse_inside_inputs(arguments, out)
    target, name = Place(out), display_name(out)
    if isinstance(found := target.find(), Folder):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), name)
    if found and target.filesystem is None:
        is_taken = os.path.isfile(target.path) and os.path.getsize(target.path) > 0
    else:
        is_taken = bool(found and found[0])
    if is_taken and not force and not any(map(target.is_same, _places(arguments))):
        raise click.ClickException(f"{name!r} exists and is not an input: --force replaces it")
    return out


def refuse_inside_inputs(arguments: Sequence[str], out: str) -> None:
    """Whoever read that input next would get its rows twice."""
    target = Place(out)
    for argument in arguments:
        paths = partial(_paths_in, argument)
        if not is_stream(argument) and would_read(Place(argument), target, paths):
            raise click.ClickException(
                f"{display_name(out)!r} is inside the input {display_name(argument)!r}, which would"
                " then hold its rows twice: write elsewhere, or join a folder's files in place"
                " with `parquetx compact`"
            )


def _places(arguments: Sequence[str]) -> Iterator[Place]:
    files = (file for file in find_files(arguments) if file.path != DASH)
    return (Place(file.path, file.filesystem) for file in files)


def _paths_in(argument: str) -> list[str]:
    return [file.path for file in find_files([argument])]

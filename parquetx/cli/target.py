"""The output of `merge` and `rewrite`, and the checks that keep it from harming the inputs."""

import errno
import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

import click

from parquetx.cli.inputs import INPUT, InputFile, find_files, is_stream
from parquetx.cli.keys import encryption_options, keys_option
from parquetx.cli.streams import DASH, standard_output
from parquetx.dataset.commit.listing import tree_of
from parquetx.storage.location import FileSystem, display_name, resolve
from parquetx.storage.stores import open_store
from parquetx.storage.target import TargetLike
from parquetx.storage.tree import Folder, Stamp, parent_of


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
    refuse_inside_inputs(arguments, out)
    target, name = _Place(out), display_name(out)
    if isinstance(found := target.find(), Folder):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), name)
    if found and target.filesystem is None:
        is_taken = os.path.isfile(target.path) and os.path.getsize(target.path) > 0
    else:
        is_taken = bool(found and found[0])
    if is_taken and not force and not any(map(target.is_same, find_files(arguments))):
        raise click.ClickException(f"{name!r} exists and is not an input: --force replaces it")
    return out


def refuse_inside_inputs(arguments: Sequence[str], out: str) -> None:
    """Whoever read that input next would get its rows twice."""
    target = _Place(out)
    for argument in arguments:
        if not is_stream(argument) and _would_read(argument, target):
            raise click.ClickException(
                f"{display_name(out)!r} is inside the input {display_name(argument)!r}, which would"
                " then hold its rows twice: write elsewhere, or join a folder's files in place"
                " with `parquetx compact`"
            )


class _Place:
    """A path or a URL, without the caches and other wrappers around its filesystem."""

    def __init__(self, where: str, filesystem: FileSystem | None = None) -> None:
        store, self.path = open_store(*resolve(where, filesystem))
        self.filesystem = store.filesystem

    def find(self) -> Stamp | Folder | None:
        return tree_of(self.filesystem).find(self.path)

    def identity(self, path: str) -> object:
        """Equal for all spellings of a path on its filesystem."""
        if self.filesystem is None and os.path.exists(path):
            status = os.stat(path)
            return status.st_dev, status.st_ino
        return self.canonical(path)

    def canonical(self, path: str) -> str:
        return os.path.realpath(path) if self.filesystem is None else posixpath.normpath(path)

    def is_same(self, file: InputFile) -> bool:
        other = _Place(file.path, file.filesystem)
        is_near = file.path != DASH and other.filesystem == self.filesystem
        return is_near and self.identity(other.path) == self.identity(self.path)

    def with_folders_above(self) -> Iterator[str]:
        """A link counts both where it lies and where it leads, and so does a folder on the way."""
        given = PurePosixPath(self.path)
        ways = [self.canonical(self.path), f"{self.canonical(str(given.parent))}/{given.name}"]
        if ".." not in given.parts and self.filesystem is None:
            ways.append(os.path.abspath(given))
        for way in map(PurePosixPath, ways):
            yield from map(str, (way, *way.parents) if ".." not in way.parts else ())


def _would_read(argument: str, target: _Place) -> bool:
    source = _Place(argument)
    if source.filesystem != target.filesystem:
        return False
    found = source.find()
    if found is None:
        pattern = source.canonical(source.path)
        return any(_matches(path, pattern) for path in target.with_folders_above())
    if not isinstance(found, Folder):
        return False
    held = {source.path}
    if source.filesystem is None:  # Its links may lead to files and folders elsewhere.
        held.update(*((file.path, parent_of(file.path)) for file in find_files([argument])))
    above = set(map(target.identity, target.with_folders_above()))
    return not above.isdisjoint(map(source.identity, held))


def _matches(path: str, pattern: str) -> bool:
    """Only `**` reaches into other folders."""
    if "**" in pattern.split("/"):
        return fnmatchcase(path, pattern.replace("/**/", "/*"))
    return path.count("/") == pattern.count("/") and fnmatchcase(path, pattern)

"""Whether an output lies where its own input is read from, so that rows would be there twice."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from parquetx.dataset.commit.listing import tree_of
from parquetx.storage.location import FileSystem, StorageOptions, resolve
from parquetx.storage.stores import open_store
from parquetx.storage.tree import Folder, Stamp, parent_of


class Place:
    """A path or a URL, without the caches and other wrappers around its filesystem."""

    def __init__(
        self,
        where: "str | os.PathLike[str]",
        filesystem: FileSystem | None = None,
        options: StorageOptions | None = None,
    ) -> None:
        store, self.path = open_store(*resolve(where, filesystem, options))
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

    def is_same(self, other: "Place") -> bool:
        is_near = other.filesystem == self.filesystem
        return is_near and self.identity(other.path) == self.identity(self.path)

    def with_folders_above(self) -> Iterator[str]:
        """A link counts both where it lies and where it leads, and so does a folder on the way."""
        given = PurePosixPath(self.path)
        ways = [self.canonical(self.path), f"{self.canonical(str(given.parent))}/{given.name}"]
        if ".." not in given.parts and self.filesystem is None:
            ways.append(os.path.abspath(given))
        for way in map(PurePosixPath, ways):
            yield from map(str, (way, *way.parents) if ".." not in way.parts else ())


def would_read(source: Place, target: Place, list_paths: Callable[[], Iterable[str]]) -> bool:
    """Whether a folder or a glob reaches the target. `list_paths` gives the files that it has."""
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
        held.update(*((path, parent_of(path)) for path in list_paths()))
    above = set(map(target.identity, target.with_folders_above()))
    return not above.isdisjoint(map(source.identity, held))


def _matches(path: str, pattern: str) -> bool:
    """Only `**` reaches into other folders."""
    if "**" in pattern.split("/"):
        return fnmatchcase(path, pattern.replace("/**/", "/*"))
    return path.count("/") == pattern.count("/") and fnmatchcase(path, pattern)

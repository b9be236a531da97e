"""The files that a path, a folder, a glob or a list of these stands for."""

import errno
import os
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import repeat
from typing import Any, NamedTuple

from parquetx.dataset.commit.listing import committed_files, tree_of
from parquetx.dataset.table_formats import DELTA, format_of, refuse_reading, refuse_reading_part
from parquetx.read.source import is_collection
from parquetx.storage.location import FileSystem, StorageOptions, display_name, resolve
from parquetx.storage.pool import call, map_concurrently
from parquetx.storage.tree import Folder, ListedFile, Stamp, Tree, data_files, is_hidden, join

_NO_FILES = "the folder holds no data files"
_WILDCARD = r"[*?]|\[.+\]"
_DIGITS_AS_ZEROS = str.maketrans("123456789", "0" * 9)
_LONGEST_NUMBER = 20  # digits


class Listing(NamedTuple):
    filesystem: FileSystem | None
    files: list[ListedFile]
    paths: list[str]  # those that were asked for
    is_list: bool


def discover(
    source: "str | os.PathLike[str] | Iterable[str | os.PathLike[str]]",
    filesystem: FileSystem | None = None,
    storage_options: StorageOptions | None = None,
) -> Listing:
    """Partition values come from below a folder, and from the whole paths of a glob or a list."""
    is_list = is_collection(source)
    items: list[Any] = list(source) if is_list else [source]  # type: ignore[arg-type]
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise TypeError(f"a dataset is made of paths or URLs, not of {type(item).__name__}")
    if not items:
        raise ValueError("the list of files is empty")
    places = [resolve(item, filesystem, storage_options) for item in items]
    is_given, filesystem = filesystem is not None, places[0][0]
    for other, path in places:
        # Two wrappers of one of pyarrow's filesystems need not be equal.
        if not is_given and other != filesystem:
            names = display_name(places[0][1], filesystem), display_name(path, other)
            raise ValueError("{!r} and {!r} are on different filesystems".format(*names))
    paths = [path for _, path in places]
    return Listing(filesystem, list_files(filesystem, paths, is_list), paths, is_list)


def list_files(filesystem: FileSystem | None, paths: list[str], is_list: bool) -> list[ListedFile]:
    search = _Search(filesystem, paths, is_list)
    files = committed_files(filesystem, search.run)
    if search.failure or not files:
        name = display_name(paths[0], filesystem)
        raise search.failure or FileNotFoundError(errno.ENOENT, _NO_FILES, name)
    if search.names_folder:
        refuse_reading_part(search.tree, filesystem)
    return files


def is_delta_table(path: str) -> bool:
    filesystem, place = resolve(path, None, None)
    found = (tree := tree_of(filesystem)).find(place)
    return isinstance(found, Folder) and format_of(tree, place, found) == DELTA


def total_size(filesystem: FileSystem | None, files: list[ListedFile]) -> int:
    """Asks for the sizes that no listing gave. A file whose size nobody knows counts as empty."""
    listed = sum(file.size or 0 for file in files)
    paths = [file.path for file in files if file.size is None]
    if filesystem is None:
        return listed + sum(map(os.path.getsize, paths))

    def size_of(path: str) -> int:
        return call(filesystem, path, lambda: filesystem.size(path)) or 0

    return listed + sum(map_concurrently(size_of, paths))


class _Search:
    tree: Tree  # of the last run
    failure: FileNotFoundError | None  # likewise: a run that is under way may explain it

    def __init__(self, filesystem: FileSystem | None, paths: list[str], is_list: bool) -> None:
        self._filesystem, self._paths, self._is_list = filesystem, paths, is_list
        self.names_folder = False

    def run(self, tree: Tree) -> list[ListedFile]:
        self.tree, self.failure = tree, None
        files = []
        try:
            for path, found in zip(self._paths, tree.map(tree.find, self._paths), strict=True):
                self.names_folder |= isinstance(found, Folder)
                files += self.expand(path, found, self._is_list)
        except FileNotFoundError as error:
            self.failure = error
        return files

    def expand(self, path: str, found: Stamp | Folder | None, is_listed: bool) -> list[ListedFile]:
        if isinstance(found, Folder):
            files = self._walk(path, found, _names_in(path) if is_listed else ())
            problem = _NO_FILES
        elif found is not None:
            return [ListedFile(path, found[0], _names_in(path)[:-1] if is_listed else (), found[1])]
        elif re.search(_WILDCARD, path):
            files, problem = self._glob(path), "no file matches the pattern"
        else:
            files, problem = [], os.strerror(errno.ENOENT)
        if not files:
            raise FileNotFoundError(errno.ENOENT, problem, display_name(path, self._filesystem))
        return files

    def _walk(self, path: str, folder: Folder, above: tuple[str, ...]) -> list[ListedFile]:
        if kind := format_of(self.tree, path, folder):
            refuse_reading(kind, display_name(path, self._filesystem))
        files = _listed(path, folder, data_files(folder), above)
        for name in in_natural_order([name for name in folder.folders if not is_hidden(name)]):
            child = join(path, name)
            files += self._walk(child, self.tree.scan(child), (*above, name))
        return files

    def _glob(self, pattern: str) -> list[ListedFile]:
        """The files that match. Only if there are none, those in the folders that match."""
        parts = pattern.rstrip("/").split("/")
        first = next(index for index, part in enumerate(parts) if re.search(_WILDCARD, part))
        parents = ["/".join(parts[:first]) or "/" * first]
        if parts[-1] == "**":
            parts.append("*")
        for part in filter(None, parts[first:-1]):
            parents = self._matching_folders(parents, part)
        files: list[ListedFile] = []
        for parent, folder in zip(parents, self.tree.map(self.tree.scan, parents), strict=True):
            # A pattern that spells out a name's ending gets such files, whatever they seem to be.
            is_open = parts[-1].endswith("*") and not is_hidden(parts[-1])
            names = _matching(data_files(folder) if is_open else folder.files, parts[-1])
            files += _listed(parent, folder, names, _names_in(parent))
        if not files or pattern.endswith("/"):
            files = []
            folders = self._matching_folders(parents, parts[-1])
            for path, found in zip(folders, self.tree.map(self.tree.find, folders), strict=True):
                if isinstance(found, Folder):
                    files += self._walk(path, found, _names_in(path))
        # "**" may reach a folder twice.
        return list(dict.fromkeys(files)) if "**" in parts else files

    def _matching_folders(self, parents: list[str], part: str) -> list[str]:
        if part == "**":
            found = zip(parents, self.tree.map(self.tree.find, parents), strict=True)
            return [path for parent, folder in found for path in self._descend(parent, folder)]
        if not re.search(_WILDCARD, part):
            return [join(parent, part) for parent in parents]
        return [
            join(parent, name)
            for parent, folder in zip(parents, self.tree.map(self.tree.scan, parents), strict=True)
            for name in in_natural_order(_matching(folder.folders, part))
        ]

    def _descend(self, path: str, folder: Stamp | Folder | None) -> Iterator[str]:
        if isinstance(folder, Folder):
            yield path
            for name in in_natural_order(_matching(folder.folders, "*")):
                yield from self._descend(join(path, name), self.tree.scan(join(path, name)))


def _names_in(path: str) -> tuple[str, ...]:
    if "://" in path:  # of HTTP
        from urllib.parse import unquote, urlsplit

        path = unquote(urlsplit(path).path)
    return tuple(filter(None, os.path.normpath(path).split("/")))


def _listed(
    path: str, folder: Folder, names: list[str], above: tuple[str, ...]
) -> list[ListedFile]:
    prefix, stamps = join(path, ""), folder.files
    new = tuple.__new__  # half the time of the class's own
    return [
        new(ListedFile, (prefix + name, stamps[name][0], above, stamps[name][1]))
        for name in in_natural_order(names)
    ]


def _matching(names: Collection[str], pattern: str) -> list[str]:
    """Only a pattern that starts as hidden names do matches them."""
    from fnmatch import translate

    matches = filter(re.compile(translate(pattern)).match, names)
    return [
        name for name in matches if name[0] not in "._" or pattern[0] in "._" or not is_hidden(name)
    ]


def in_natural_order(names: list[str]) -> list[str]:
    """Numbers count by their value. All keys are made in one text, for speed."""
    if len(names) < 2:
        return names
    names.sort()
    text = "/".join(names)
    if len(set(text.translate(_DIGITS_AS_ZEROS).split("/"))) == 1:  # the numbers are padded
        return names
    parts = re.split("([0-9]+)", text)
    parts[1::2] = map(str.zfill, parts[1::2], repeat(_LONGEST_NUMBER))
    keys = "".join(parts).split("/")
    return [names[index] for index in sorted(range(len(names)), key=keys.__getitem__)]

"""Folders and the files in them, on the local disk."""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple, TypeVar

from parquetx.storage.access import Access

Result = TypeVar("Result")
Version = str | int | None  # which changes when a file is replaced; locally, its inode
Stamp = tuple[int | None, Version]  # a file's size and version, as far as they come for free

UNKNOWN: Stamp = (None, None)

OWN_PREFIX = ".parquetx-"  # of every name that is ours, and is no data
LOCK = f"{OWN_PREFIX}lock"  # in a dataset's root
SUCCESS = "_SUCCESS"  # likewise
COMPACTED = "-compacted-"  # in the name of a file that has replaced smaller ones

_KEY_MATERIAL = "_KEY_MATERIAL_FOR_"
_SIDECAR_ENDINGS = (
    *(".md", ".rst", ".txt", ".html", ".pdf", ".json", ".yaml", ".yml", ".toml", ".xml", ".ini"),
    *(".crc", ".md5", ".sha256", ".log", ".lock", ".tmp", ".py", ".sql", ".ipynb", "_$folder$"),
    *("README", "LICENSE", "manifest", "Thumbs.db"),
)
_SECOND = 10**9
# Two changes of a folder may get the same time if they are closer than this.
_CLOCK_TICK, _COARSE_CLOCK_TICK = _SECOND // 40, 2 * _SECOND


class ListedFile(NamedTuple):
    path: str
    size: int | None
    folders: tuple[str, ...]  # the names that may hold partition values, outermost first
    version: Version = None


class FileState(NamedTuple):
    """It changes when a file is replaced, and also when it is written over."""

    size: int
    version: Version
    modified: int = 0
    access: Access | None = None  # on the local disk


class Folder(NamedTuple):
    files: dict[str, Stamp]
    folders: list[str]


def is_hidden(name: str) -> bool:
    # Spark does not escape a partition column that starts with an underscore.
    is_marked = name.startswith(".") or (name.startswith("_") and "=" not in name)
    return is_marked or name == "lost+found"  # at the top of a volume, and for root alone


def data_files(folder: Folder) -> list[str]:
    return [
        name
        for name, (size, _) in folder.files.items()
        if name[0] not in "._" or not is_hidden(name)
        # Object stores mark folders with empty files.
        if name.endswith(".parquet") or not (name.endswith(_SIDECAR_ENDINGS) or size == 0)
    ]


def key_material_of(path: str) -> str:
    """Where an encrypted file's external key material is."""
    folder, slash, name = path.rpartition("/")
    return f"{folder}{slash}{_KEY_MATERIAL}{name}.json"


def is_key_material(path: str) -> bool:
    return path.endswith(".json") and path.rpartition("/")[2].startswith(_KEY_MATERIAL)


def join(folder: str, name: str) -> str:
    return folder + name if not folder or folder.endswith("/") else f"{folder}/{name}"


def parent_of(path: str) -> str:
    folder, slash, _ = path.rstrip("/").rpartition("/")
    return folder or slash


class Tree:
    """Each folder is listed once."""

    def __init__(self) -> None:
        self.scanned: dict[str, Folder] = {}
        self._times: dict[str, int | None] = {}  # when a folder had last changed, if that was asked
        self._start = time.time_ns()

    def find(self, path: str) -> Stamp | Folder | None:
        """A file, a folder that is about to be walked, or nothing."""
        try:
            is_folder = stat.S_ISDIR(os.stat(path or ".").st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return self.scan(path) if is_folder else UNKNOWN

    def scan(self, path: str) -> Folder:
        """Empty if there is no such folder."""
        if (folder := self.scanned.get(path := path.rstrip("/") or path)) is not None:
            return folder
        files: dict[str, Stamp] = {}
        folders = []
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            is_top = parent_of(path) not in self.scanned
            changed = os.stat(path or ".").st_mtime_ns if is_top else None
            with os.scandir(path or ".") as entries:
                self._times[path] = changed
                for entry in entries:
                    if not entry.is_dir():
                        files[entry.name] = None, None if entry.is_symlink() else entry.inode()
                    elif not (entry.is_symlink() and _leads_back(entry.path)):
                        folders.append(entry.name)
        return self.scanned.setdefault(path, Folder(files, folders))

    def canonical(self, path: str) -> str:
        """One spelling for "a//b", "./a/b" and "a/b/."."""
        return os.path.abspath(path)

    @cached_property
    def tops(self) -> set[str]:
        """Once all is listed: the folders whose parents were not, as `canonical` spells them."""
        scanned = self.scanned
        return {
            self.canonical(path)
            for path in scanned
            if (parent := parent_of(path)) not in scanned or parent == path
        }

    def is_unchanged(self) -> bool:
        """Whether it is certain that no folder changed while the others were listed.

        A server's clock may be behind ours. So a root, which every run changes, is asked twice.
        """
        with contextlib.suppress(OSError):
            for path, before in self._times.items():
                changed = os.stat(path or ".").st_mtime_ns
                tick = _CLOCK_TICK if changed % _SECOND else _COARSE_CLOCK_TICK
                if self._start - changed <= tick or before not in (None, changed):
                    return False
            return True
        return False

    def modified(self, path: str) -> float:
        """Of a file that was listed, as a number that is greater for a newer one."""
        with contextlib.suppress(FileNotFoundError):
            return os.stat(path).st_mtime_ns
        return 0

    def state(self, file: ListedFile) -> FileState:
        """Of a file that was listed. Locally it is asked now, and raises if the file is gone."""
        status = os.stat(file.path)
        return FileState(status.st_size, status.st_ino, status.st_mtime_ns, Access.of(status))

    def placed(self, path: str) -> int:
        """Likewise, for when it got its name. It is 0 where that is not known."""
        with contextlib.suppress(FileNotFoundError):
            return os.stat(path).st_ctime_ns
        return 0

    def version(self, path: str) -> Version:
        """As it is now."""
        return os.stat(path).st_ino

    def map(self, function: Callable[[str], Result], paths: Iterable[str]) -> list[Result]:
        return list(map(function, paths))


def _leads_back(link: str) -> bool:
    """Whether a link points to a folder on the way to it, which would be walked without end."""
    folder = link
    while folder != (folder := os.path.dirname(folder)):
        if os.path.samefile(folder or ".", link):
            return True
    return False


def roots_above(tree: Tree) -> set[str]:
    """The folders that were not listed, and of whose partitions one was."""
    return {above for top in tree.tops for above in enclosing_roots(top)}


def enclosing_roots(folder: str) -> list[str]:
    """The folders of which this one is a partition, innermost first."""
    if "=" not in folder.rpartition("/")[2]:
        return []
    return [parent_of(folder), *enclosing_roots(parent_of(folder))]

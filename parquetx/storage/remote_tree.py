"""Folders and the files in them, on a filesystem, and never as its cache remembers them."""

import contextlib
import datetime as dt
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from parquetx.storage.download import current_details, version_of
from parquetx.storage.location import protocols
from parquetx.storage.pool import call, map_concurrently
from parquetx.storage.tree import (
    UNKNOWN,
    FileState,
    Folder,
    ListedFile,
    Result,
    Stamp,
    Tree,
    join,
    parent_of,
)

if TYPE_CHECKING:
    from parquetx.storage.remote_store import RemoteStore

_KEYS_IN_ONE_ANSWER = 1000
_TIME_KEYS = ("LastModified", "mtime", "last_modified", "created")


class RemoteTree(Tree):
    def __init__(self, store: "RemoteStore") -> None:
        super().__init__()
        self._store, self._filesystem = store, store.filesystem
        self._details: dict[str, Mapping[str, Any]] = {}  # of files
        self._listings: dict[str, int] = {}  # the number of entries that each gave
        self._whole: set[str] = set()  # the folders below which all is known
        self._filesystem.invalidate_cache()

    def find(self, path: str) -> Stamp | Folder | None:
        filesystem, path = self._filesystem, _trimmed(path)
        if protocols(filesystem) & {"http", "https"}:  # it has no folders, and "?" is no wildcard
            return UNKNOWN
        if path in self._whole:
            return self.scanned[path]
        # The likelier kind is tried first, as each try is a request.
        if not self._store.lists_keys or path.endswith(".parquet"):
            try:
                details = call(filesystem, path, lambda: current_details(filesystem, path))
            except FileNotFoundError:
                return None
            if details["type"] != "directory" and details["size"] != 0:
                return _stamp(details)
            if not self._store.lists_keys:
                return self.scan(path) if details["type"] == "directory" else _stamp(details)
        return self._list_keys(path)

    def scan(self, path: str) -> Folder:
        if (folder := self.scanned.get(path := _trimmed(path))) is not None:
            return folder
        folder, entries = Folder({}, []), []
        if not self._whole or not any(path.startswith(f"{top}/") for top in tuple(self._whole)):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                entries = list(self._store.list_folder(path))
            self._listings[path] = len(entries)
        for details in entries:
            key = details["name"].rstrip("/")
            if key != path and (name := key.rpartition("/")[2]):
                if details["type"] == "directory":
                    folder.folders.append(name)
                else:
                    self._add_file(folder, join(path, name), details)
        return self.scanned.setdefault(path, folder)

    def map(self, function: Callable[[str], Result], paths: Iterable[str]) -> list[Result]:
        return map_concurrently(function, paths)

    def canonical(self, path: str) -> str:
        return _trimmed(path)

    def is_unchanged(self) -> bool:
        """That is known only of what came in a single answer."""
        return not any(
            count >= _KEYS_IN_ONE_ANSWER or parent_of(path) in self.scanned
            for path, count in self._listings.items()
        )

    def modified(self, path: str) -> float:
        details = self._details[path]
        time = next(filter(None, map(details.get, _TIME_KEYS)), 0)
        if isinstance(time, dt.datetime):
            return time.timestamp()
        return time if isinstance(time, int | float) else 0

    def state(self, file: ListedFile) -> FileState:
        size = self._store.size(file.path) if file.size is None else file.size
        return FileState(size or 0, file.version)

    def placed(self, path: str) -> int:
        return 0  # S3 gives the time at which the upload began

    def version(self, path: str) -> str | None:
        filesystem = self._filesystem
        return version_of(call(filesystem, path, lambda: current_details(filesystem, path)))

    def _list_keys(self, path: str) -> Stamp | Folder | None:
        """All that lies below `path`, at one request for a thousand keys."""
        found: Mapping[str, Mapping[str, Any]] = {}
        with contextlib.suppress(FileNotFoundError):
            found = self._store.list_keys(path)
        known = {path: Folder({}, [])}
        for key, details in found.items():
            if not key.startswith(f"{path}/"):
                continue
            *folders, name = key[len(path) + 1 :].split("/")
            parent = path
            for folder in folders:
                if (child := f"{parent}/{folder}") not in known:
                    known[child] = Folder({}, [])
                    known[parent].folders.append(folder)
                parent = child
            if name and details["type"] != "directory":  # "folder/" is a placeholder
                self._add_file(known[parent], key, details)
        own = found.get(path, {})
        if not any(known[path]) and f"{path}/" not in found and own.get("type") != "directory":
            return _stamp(own) if own else None
        self.scanned |= known
        self._whole.add(path)
        self._listings[path] = len(found)
        return known[path]

    def _add_file(self, folder: Folder, path: str, details: Mapping[str, Any]) -> None:
        folder.files[path.rpartition("/")[2]], self._details[path] = _stamp(details), details


def _trimmed(path: str) -> str:
    return path.rstrip("/") or path


def _stamp(details: Mapping[str, Any]) -> Stamp:
    # The size of a link is not that of its file.
    return (details.get("size"), version_of(details)) if details.get("type") == "file" else UNKNOWN

"""Folders and the files in them, on a filesystem, and never as its cache remembers them."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from parquetx.storage.download import current_details, version_of
from parquetx.storage.location import FileSystem, is_object_store, protocols
from parquetx.storage.pool import map_concurrently, request
from parquetx.storage.tree import UNKNOWN, Folder, Result, Stamp, Tree


class RemoteTree(Tree):
    def __init__(self, filesystem: FileSystem) -> None:
        self._filesystem = filesystem
        self._known: dict[str, Folder] = {}
        filesystem.invalidate_cache()

    def find(self, path: str) -> Stamp | Folder | None:
        filesystem = self._filesystem
        if protocols(filesystem) & {"http", "https"}:  # it has no folders, and "?" is no wildcard
            return UNKNOWN
        # The likelier kind is tried first, as each try is a request.
        if not is_object_store(filesystem) or path.endswith(".parquet"):
            try:
                with request(filesystem, path):
                    details = current_details(filesystem, path)
            except FileNotFoundError:
                return None
            if details["type"] != "directory" and details["size"] != 0:
                return _stamp(details)
            if not is_object_store(filesystem):
                return self.scan(path) if details["type"] == "directory" else _stamp(details)
        return self._list_keys(path)

    def scan(self, path: str) -> Folder:
        if (folder := self._known.get(path)) is not None:
            return folder
        folder = Folder({}, [])
        with contextlib.suppress(FileNotFoundError), request(self._filesystem, path):
            self._filesystem.invalidate_cache(path)
            for details in self._filesystem.ls(path, detail=True):
                key = details["name"].rstrip("/")
                name = key.rpartition("/")[2]
                if key == path or not name:
                    continue
                if details["type"] == "directory":
                    folder.folders.append(name)
                else:
                    folder.files[name] = _stamp(details)
        return self._known.setdefault(path, folder)

    def map(self, function: Callable[[str], Result], paths: Iterable[str]) -> list[Result]:
        return map_concurrently(function, paths)

    def _list_keys(self, path: str) -> Stamp | Folder | None:
        """All that lies below `path`, at one request for a thousand keys."""
        found: dict[str, Mapping[str, Any]] = {}
        with contextlib.suppress(FileNotFoundError), request(self._filesystem, path):
            found = self._filesystem.find(path, detail=True)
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
            if name and details["type"] != "directory":  # "folder/" is a marker
                known[parent].files[name] = _stamp(details)
        if any(known[path]):
            self._known |= known
            return known[path]
        files = [details for details in found.values() if details.get("type") != "directory"]
        return _stamp(files[0]) if files and f"{path}/" not in found else None


def _stamp(details: Mapping[str, Any]) -> Stamp:
    # The size of a link is not that of its file.
    return (details.get("size"), version_of(details)) if details.get("type") == "file" else UNKNOWN

"""Publishes a dataset on an fsspec filesystem.

An upload cannot be closed and opened again, and each holds a part in memory. So files are written
on the local disk, and uploaded to the hidden folder as each is complete.
"""

import contextlib
import errno
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, wait

from parquetx.storage.cleanup import Cleanup
from parquetx.storage.download import current_details
from parquetx.storage.location import FileSystem, display_name, is_object_store
from parquetx.storage.pool import map_concurrently, request, submit
from parquetx.storage.remote_tree import RemoteTree
from parquetx.storage.tree import Folder, is_hidden, join
from parquetx.storage.upload import Upload, move
from parquetx.write.publish import SUCCESS, Publisher

_MOST_UPLOADS = 8


class RemotePublisher(Publisher):
    def __init__(self, filesystem: FileSystem, root: str, given_root: str, mode: str) -> None:
        super().__init__(root, given_root, mode)
        self._filesystem = filesystem
        self._check_mode()
        self._staging = _Staging(filesystem, join(root, f".parquetx-{self._run}"))
        self._cleanup = Cleanup(self._staging.remove)

    def staging_path(self) -> str:
        return os.path.join(self._staging.local, f"{next(self._numbers)}.tmp")

    def add(self, path: str, folder: str, rows: int, size: int) -> None:
        super().add(self._staging.upload(path), folder, rows, size)

    def discard(self) -> None:
        self._cleanup.run()

    def _publish(self, names: list[str]) -> None:
        self._staging.wait_for_uploads(0)
        self._check_mode()
        old_files = self._files_to_replace()
        paths = [join(self._root, name) for name in names]
        marker, old_marker = join(self._root, SUCCESS), self._staging.reserve(SUCCESS)
        has_marker = self._exists(marker)
        begun: list[str] = []

        def move_in(number: int) -> None:
            begun.append(paths[number])
            self._move(self._staged[number].path, paths[number])

        try:
            if has_marker:
                self._move(marker, old_marker)
            map_concurrently(move_in, range(len(paths)))
        except BaseException:
            with contextlib.suppress(OSError):  # which leaves what a crash would
                _remove(self._filesystem, begun)
                if has_marker:
                    self._move(old_marker, marker)
            raise
        self._staging.files.difference_update(file.path for file in self._staged)
        _remove(self._filesystem, old_files)
        with request(self._filesystem, marker):
            self._filesystem.pipe_file(marker, b"")
        self.discard()

    def _exists(self, path: str) -> bool:
        with contextlib.suppress(FileNotFoundError), request(self._filesystem, path):
            return bool(current_details(self._filesystem, path))
        return False

    def _move(self, source: str, target: str) -> None:
        with request(self._filesystem, target):
            _make_parent(self._filesystem, target)
            move(self._filesystem, source, target)

    def _visible_files(self, folders: set[str]) -> Iterator[str]:
        tree = RemoteTree(self._filesystem)

        def walk(path: str, folder: Folder) -> Iterator[str]:
            yield from (join(path, name) for name in folder.files if not is_hidden(name))
            for child in (join(path, name) for name in folder.folders if not is_hidden(name)):
                yield from walk(child, tree.scan(child))

        paths = [join(self._root, folder) if folder else self._root for folder in folders]
        for path, found in zip(paths, tree.map(tree.find, paths), strict=True):
            if isinstance(found, Folder):
                yield from walk(path, found)
            elif found and found[0]:  # an empty one marks a folder
                name = display_name(path, self._filesystem)
                raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), name)


class _Staging:
    """The local folder of the unfinished files, and the hidden remote one of the finished."""

    def __init__(self, filesystem: FileSystem, remote: str) -> None:
        self._filesystem, self._remote = filesystem, remote
        self._uploads: deque[Future[None]] = deque()
        self._is_given_up = False
        self.files: set[str] = set()  # that may be in the remote folder
        self.local = tempfile.mkdtemp(prefix="parquetx-")

    def reserve(self, name: str) -> str:
        self.files.add(path := join(self._remote, name))
        with request(self._filesystem, path):
            _make_parent(self._filesystem, path)
        return path

    def upload(self, local_path: str) -> str:
        """Start to move a file to the remote folder, and give its path there."""
        self.wait_for_uploads(_MOST_UPLOADS - 1)
        path = self.reserve(os.path.basename(local_path))
        self._uploads.append(submit(self._send, local_path, path))
        return path

    def wait_for_uploads(self, most_left: int) -> None:
        while len(self._uploads) > most_left:
            self._uploads[0].result()
            self._uploads.popleft()

    def remove(self) -> None:
        """Never raises. It takes no threads, as there are none at exit."""
        self._is_given_up = True
        wait(self._uploads)
        shutil.rmtree(self.local, ignore_errors=True)
        for path in self.files:
            with contextlib.suppress(OSError), request(self._filesystem, path):
                self._filesystem.rm_file(path)
        if self.files and not is_object_store(self._filesystem):
            with contextlib.suppress(OSError), request(self._filesystem, self._remote):
                self._filesystem.rmdir(self._remote)

    def _send(self, local_path: str, path: str) -> None:
        upload = Upload(self._filesystem, path)
        try:
            with open(local_path, "rb") as file:
                while not self._is_given_up and (part := file.read(upload.part_size)):
                    upload.write(part)
            if not self._is_given_up:
                upload.commit()
        finally:
            upload.abort()
        os.unlink(local_path)


def _make_parent(filesystem: FileSystem, path: str) -> None:
    if not is_object_store(filesystem):  # there it would make a bucket
        filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)


def _remove(filesystem: FileSystem, paths: list[str]) -> None:
    def remove(path: str) -> None:
        with contextlib.suppress(FileNotFoundError), request(filesystem, path):
            filesystem.rm_file(path)  # `rm` takes names for globs, and ignores keys that stay

    map_concurrently(remove, paths)

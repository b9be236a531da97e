"""A remote file that appears complete, or not at all."""

import contextlib
import errno
import os
import posixpath
import threading
from concurrent.futures import Future
from typing import Any

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from parquetx.storage.cleanup import Cleanup
from parquetx.storage.location import FileSystem, is_object_store
from parquetx.storage.pool import request, submit

PART_SIZE = 8 << 20
_PARTS_OF_ONE_SIZE = 1000  # then it doubles, as S3 takes at most 10,000 parts


class Upload:
    """Must end with `commit` or `abort`, as fsspec commits a file that is garbage-collected."""

    def __init__(self, filesystem: FileSystem, path: str) -> None:
        self._filesystem, self._path = filesystem, path
        self._lock = threading.Lock()  # `abort` may come during a write
        self._parts = 0
        self._hidden: str | None = None  # the name until the end, where writes show at once
        with request(filesystem, path):
            if not is_object_store(filesystem):
                if filesystem.isdir(path):
                    raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
                name = f".parquetx-{os.urandom(8).hex()}.tmp"
                self._hidden = posixpath.join(posixpath.dirname(path), name)
            self._file: Any = filesystem.open(self._hidden or path, "wb", block_size=PART_SIZE)

    @property
    def part_size(self) -> int:
        """How much to give the next `write`."""
        return PART_SIZE << self._parts // _PARTS_OF_ONE_SIZE

    def write(self, part: bytes) -> None:
        with request(self._filesystem, self._path), self._lock:
            self._file.write(part)
            self._parts += 1

    def commit(self) -> None:
        with request(self._filesystem, self._path), self._lock:
            self._file.close()
            if self._hidden:
                move(self._filesystem, self._hidden, self._path)
            self._file = self._hidden = None

    def abort(self) -> None:
        """Never raises, and does nothing after `commit`."""
        with request(self._filesystem, self._path), self._lock:
            with contextlib.suppress(Exception):
                if isinstance(self._file, AbstractBufferedFile):
                    self.disown()
                    self._file.discard()
                elif self._file is not None:
                    self._file.close()
            with contextlib.suppress(Exception):
                if self._hidden:
                    self._filesystem.rm_file(self._hidden)
            self._file = self._hidden = None

    def disown(self) -> None:
        """Keep fsspec from committing the file."""
        if isinstance(self._file, AbstractBufferedFile):
            self._file.closed = True


class BackgroundUpload:
    """Sends one part while the next is being filled. It is aborted when garbage-collected."""

    def __init__(self, filesystem: FileSystem, path: str) -> None:
        self._upload = Upload(filesystem, path)
        self._part = bytearray()
        self._part_size = self._upload.part_size
        self._sending: Future[None] | None = None
        self._cleanup = Cleanup(self._upload.abort, in_child=self._upload.disown)

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            room = self._part_size - len(self._part)
            self._part += rest[:room]
            rest = rest[room:]
            if len(self._part) == self._part_size:
                part = self._take_part()
                self._sending = submit(self._upload.write, part)

    def commit(self) -> None:
        self._upload.write(self._take_part())
        self._upload.commit()

    def abort(self) -> None:
        self._part = bytearray()
        self._cleanup.run()

    def _take_part(self) -> bytes:
        """Once the one before it is sent."""
        if self._sending:
            self._sending.result()
        part, self._part, self._part_size = bytes(self._part), bytearray(), self._upload.part_size
        return part


def move(filesystem: FileSystem, source: str, target: str) -> None:
    """One file, which replaces any at `target`."""
    if is_object_store(filesystem) or type(filesystem).mv is AbstractFileSystem.mv:
        filesystem.cp_file(source, target)  # `mv` does the same, but takes the names for globs
        filesystem.rm_file(source)
        return
    filesystem.mv(source, target)
    filesystem.invalidate_cache(filesystem._parent(source))
    if filesystem.exists(source):  # WebHDFS does not report that it refused
        raise OSError(errno.EIO, "the filesystem did not rename the finished file")

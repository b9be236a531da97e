"""The local disk as a store."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Iterable

from parquetx.storage import file_lock
from parquetx.storage.lease import Lease
from parquetx.storage.store import Lock, Store
from parquetx.storage.tree import OWN_PREFIX, Result, Tree

_DELETIONS_PER_TASK = 128


class LocalStore(Store):
    def __init__(self, durable: bool) -> None:
        self._durable = durable

    def tree(self) -> Tree:
        return Tree()

    def read(self, path: str) -> tuple[bytes, str | None] | None:
        missing = contextlib.suppress(FileNotFoundError, NotADirectoryError)
        with missing, open(path, "rb", buffering=0) as file:
            content = file.readall()
            return content, content.hex()
        return None

    def put(self, path: str, content: bytes) -> None:
        with open(path, "wb") as file:
            file.write(content)

    def replace(self, path: str, content: bytes) -> None:
        folder = os.path.dirname(path) or "."
        hidden = f"{folder}/{OWN_PREFIX}{os.urandom(8).hex()}.tmp"
        try:
            with open(hidden, "xb") as file:
                with contextlib.suppress(OSError):  # there may be no old file, or no modes
                    os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))
                file.write(content)
            self.sync([hidden])
            os.replace(hidden, path)
        finally:
            self.delete(hidden)
        self.sync([folder])

    def move(self, source: str, target: str) -> None:
        os.rename(source, target)

    def delete(self, path: str) -> None:
        try:
            os.unlink(path)
        except OSError as error:
            # A run that failed on a name that no file can have must still be undone.
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
                raise

    def map_deletions(self, delete: Callable[[str], Result], paths: Iterable[str]) -> list[Result]:
        """Freeing a file's blocks may wait for the disk, which can free several at a time."""
        if len(paths := list(paths)) <= _DELETIONS_PER_TASK:
            return self.map(delete, paths)
        from parquetx.storage.pool import map_concurrently

        starts = range(0, len(paths), _DELETIONS_PER_TASK)
        tasks = [paths[start : start + _DELETIONS_PER_TASK] for start in starts]
        results = map_concurrently(lambda some: self.map(delete, some), tasks)
        return [result for some in results for result in some]

    def size(self, path: str) -> int | None:
        if os.path.isdir(path) and not os.path.islink(path):
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return os.lstat(path).st_size
        return None

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def is_link(self, path: str) -> bool:
        return os.path.islink(path)

    def identity(self, folder: str) -> object:
        status = os.stat(folder)
        return status.st_dev, status.st_ino

    def make_folder(self, path: str, with_parents: bool = True) -> list[str]:
        if os.path.isdir(path):
            return []
        made = self.make_folder(os.path.dirname(path.rstrip("/"))) if with_parents else []
        try:
            os.mkdir(path)
        except FileExistsError:  # another run may have made it meanwhile
            if not os.path.isdir(path):
                raise
            return made
        return [*made, path]

    def remove_folder(self, path: str) -> bool:
        with contextlib.suppress(OSError):
            os.rmdir(path)
            return True
        return False

    def lock(self, path: str) -> Lock:
        try:
            return file_lock.FileLock(path)
        except file_lock.NoLocksError:
            return Lease(self, path)

    def is_locked(self, path: str) -> bool:
        return file_lock.is_locked(path)

    def sync(self, paths: Iterable[str]) -> None:
        for path in set(paths) if self._durable else ():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

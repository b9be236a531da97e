"""A run's files, from their first byte until they are placed.

They are encoded on the local disk: in a hidden folder under a local root, and else in a temporary
folder. An upload cannot be closed and opened again, and each holds a part in memory. So a file goes
to a remote store only once it is complete, while the next ones are encoded.
"""

import contextlib
import itertools
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from parquetx.storage.cleanup import Cleanup
from parquetx.storage.file_lock import FileLock, NoLocksError
from parquetx.storage.pool import submit
from parquetx.storage.store import Staged, Store
from parquetx.storage.tree import OWN_PREFIX, join, key_material_of, parent_of

if TYPE_CHECKING:
    from concurrent.futures import Future

_ALIVE = "alive"  # a file whose lock the run holds
_MOST_UPLOADS = 8
_MOST_ATTEMPTS = 100  # at making the hidden folder


class NewFile(NamedTuple):
    name: str  # under the root
    rows: int
    size: int
    staged: Staged


class Staging:
    """What has not been handed over is removed by `discard`, by garbage collection, or at exit."""

    def __init__(
        self,
        store: Store,
        root: str,
        prefix: str,
        name_file: Callable[[str, int], str],
        check: Callable[[], None] | None = None,
    ) -> None:
        """The hidden paths start with `prefix`. `name_file` gets a partition and a number.

        A task of a job gives `check`, which raises once the job's folder must not be written to.
        """
        self._files = _Files(store, root, prefix, is_shared=check is not None)
        self._name_file, self._check = name_file, check
        self._cleanup = Cleanup(self._files.remove)
        self._needs_folder = False

    def open_folder(self, makes_root: bool) -> None:
        """For a run of its own, whose `prefix` is a folder."""
        self._files.open_folder(makes_root)

    def open_folder_later(self) -> None:
        """With the first file, so that a writer that idles between commits keeps nothing there."""
        self._needs_folder = True

    def new_path(self) -> str:
        """A local one. It does not end in ".parquet", as a glob may look into hidden folders."""
        if self._needs_folder:
            self._needs_folder = False
            self.open_folder(makes_root=True)
        if self._check and self._files.store.filesystem is None:
            self._check()
        return self._files.new_path()

    def add(
        self, path: str, partition: str, rows: int, size: int, key_material: bytes | None = None
    ) -> None:
        """Take a complete file. Its external key material is one more file of the run."""
        if self._check:
            self._check()
        name = self._name_file(partition, self._files.count)
        self._files.count += 1
        self._files.add(NewFile(name, rows, size, Staged(path, is_local=True)))
        if key_material is not None:
            with open(path := self.new_path(), "xb") as file:
                file.write(key_material)
            if self._files.store.filesystem is None:
                self._files.store.sync([path])
            staged = Staged(path, is_local=True)
            self._files.add(NewFile(key_material_of(name), 0, len(key_material), staged))

    @property
    def is_empty(self) -> bool:
        return not self._files.count

    def files(self) -> list[NewFile]:
        """Once all are staged."""
        self._files.wait_for_uploads(0)
        return list(self._files.staged)

    def hand_over(self) -> None:
        """The files have been placed, or are now another's to place or remove."""
        self._files.staged.clear()
        self._files.paths.clear()
        self._files.made.clear()

    def discard(self) -> None:
        """Never raises."""
        self._cleanup.run()


class _Files:
    """Apart from `Staging`, so that it can be cleaned up when that is garbage."""

    def __init__(self, store: Store, root: str, prefix: str, is_shared: bool) -> None:
        self.store, self._root, self._prefix, self._is_shared = store, root, prefix, is_shared
        self.count = 0
        self.staged: list[NewFile] = []
        self.paths: list[str] = []  # on the local disk
        self.made: list[str] = []  # the root and those above it, as far as they are new
        self._numbers = itertools.count()
        self._uploads: deque[Future[NewFile]] = deque()
        self._stop = threading.Event()
        self._alive: FileLock | None = None
        self._spool: str | None = None

    def open_folder(self, makes_root: bool) -> None:
        folder = self._prefix.rstrip("/")
        for attempts_left in reversed(range(_MOST_ATTEMPTS)):
            try:
                self.made += self.store.make_folder(folder, makes_root)
                if self.store.filesystem is None:
                    self._alive = FileLock(join(folder, _ALIVE))
                break
            except NoLocksError:  # then no other run can take it for dead either
                break
            except FileNotFoundError:  # another run has removed a folder that was still empty
                if self.store.filesystem or not attempts_left:
                    raise
        self.store.sync(map(parent_of, self.made))

    def new_path(self) -> str:
        name = f"{next(self._numbers)}.tmp"
        if self.store.filesystem is None:
            self.paths.append(path := self._prefix + name)
            return path
        import tempfile

        self._spool = self._spool or tempfile.mkdtemp(prefix="parquetx-")
        return join(self._spool, name)

    def add(self, file: NewFile) -> None:
        if self.store.filesystem is None:
            self.staged.append(file._replace(staged=Staged(file.staged.id)))
            return
        self.wait_for_uploads(_MOST_UPLOADS - 1)
        self._uploads.append(submit(self._upload, file))

    def wait_for_uploads(self, most_left: int) -> None:
        while len(self._uploads) > most_left:
            self.staged.append(self._uploads[0].result())
            self._uploads.popleft()

    def remove(self) -> None:
        """It takes no threads, as there are none at exit."""
        self._stop.set()
        self.staged += [each.result() for each in self._uploads if not each.exception()]
        for file in self.staged:
            with contextlib.suppress(OSError):
                self.store.unstage(file.staged.id, join(self._root, file.name))
        for path in self.paths:
            with contextlib.suppress(OSError):
                os.unlink(path)
        if self._spool:
            import shutil

            shutil.rmtree(self._spool, ignore_errors=True)
        if self.store.filesystem is None and not self._is_shared:
            with contextlib.suppress(OSError):
                os.unlink(self._prefix + _ALIVE)
        if self._alive:
            self._alive.close()
        # While a job is open, its marker keeps the folder.
        for folder in (self._prefix.rpartition("/")[0], *reversed(self.made)):
            self.store.remove_folder(folder)

    def _upload(self, file: NewFile) -> NewFile:
        local, target = file.staged.id, join(self._root, file.name)
        hidden = self._prefix + os.path.basename(local)
        staged = self.store.stage(local, hidden, target, self._is_shared, self._stop)
        if not staged.is_local:
            with contextlib.suppress(OSError):
                os.unlink(local)
        return file._replace(staged=staged)


def remove_dead_runs(store: Store, folders: Iterable[str]) -> None:
    """Among these local folders. That of a job has a longer name, as no process owns it."""
    for folder in folders:
        if re.fullmatch(f"{re.escape(OWN_PREFIX)}[0-9a-f]+", os.path.basename(folder)):
            with contextlib.suppress(OSError):
                _remove_if_dead(store, folder)


def _remove_if_dead(store: Store, folder: str) -> None:
    """A folder without that file may hold old files that an earlier version set aside."""
    if not store.remove_folder(folder):
        with contextlib.closing(FileLock(join(folder, _ALIVE), waits=False)):
            remove_folder(store, folder)


def remove_folder(store: Store, folder: str) -> None:
    """A hidden one, with its files."""
    if not store.is_link(folder):
        listing = store.tree().scan(folder)
        names = [*listing.files, *(n for n in listing.folders if store.is_link(join(folder, n)))]
        # The sign of life goes last, so that what a crash leaves of the folder is still known.
        for some in ([name for name in names if name != _ALIVE], {_ALIVE}.intersection(names)):
            store.map(store.delete, [join(folder, name) for name in some])
        store.remove_folder(folder)

"""Stages a dataset's files in a hidden folder, and moves them into place when all are complete."""

import contextlib
import errno
import os
from collections.abc import Iterator
from typing import NamedTuple

from parquetx.write.target import absolute, sync_path

MODES = ("error", "append", "overwrite", "overwrite_partitions")
SUCCESS = "_SUCCESS"

_SUMMARIES = ("_metadata", "_common_metadata")  # of other writers; they would list removed files


class WrittenFile(NamedTuple):
    path: str
    rows: int
    bytes: int


class _Staged(NamedTuple):
    path: str
    folder: str
    rows: int
    size: int


class Publisher:
    _staging: str | None = None

    def __init__(self, root: str, mode: str, durable: bool) -> None:
        self._given_root, self._root = root, absolute(root)
        self._mode, self._durable = mode, durable
        self._process = os.getpid()
        self._run = os.urandom(8).hex()
        self._staged: list[_Staged] = []
        self._created: list[str] = []  # folders, outermost first
        self._check_mode()
        self._staging = os.path.join(self._root, f".parquetx-{self._run}")
        try:
            self._make_folders(self._staging)
        except OSError:
            self.discard()
            raise

    @property
    def is_empty(self) -> bool:
        return not self._staged

    def staging_path(self, number: int) -> str:
        """It does not end in ".parquet", as a reader's glob may look into hidden folders."""
        return os.path.join(self._root, f".parquetx-{self._run}", f"{number}.tmp")

    def add(self, path: str, folder: str, rows: int, size: int) -> None:
        """Take a complete file, to be published in `folder` under the root."""
        self._staged.append(_Staged(path, folder, rows, size))

    def publish(self) -> list[WrittenFile]:
        self._check_mode()
        old_files = self._files_to_replace()
        marker = os.path.join(self._root, SUCCESS)
        was_complete = _remove(marker)
        self._sync({self._root})
        try:
            written = self._move_in()
        except BaseException:
            if was_complete:
                with contextlib.suppress(OSError):
                    _touch(marker)
            raise
        for path in old_files:
            _remove(path)
        self._sync({os.path.dirname(path) for path in old_files})
        for path in old_files:
            self._remove_empty_folders(os.path.dirname(path))
        self._created.clear()
        self.discard()
        _touch(marker)
        self._sync({self._root})
        return written

    def discard(self) -> None:
        """Remove what is not published. Never raises."""
        staging, self._staging = self._staging, None
        if staging is None or os.getpid() != self._process:  # a forked child does not own it
            return
        with contextlib.suppress(OSError):
            for name in os.listdir(staging):
                os.unlink(os.path.join(staging, name))
        for folder in (staging, *reversed(self._created)):
            with contextlib.suppress(OSError):
                os.rmdir(folder)

    __del__ = discard

    def _check_mode(self) -> None:
        if self._mode == "error" and any(_visible_files(self._root)):
            raise FileExistsError(
                errno.EEXIST,
                "the folder already holds files: choose mode 'append', 'overwrite' or"
                " 'overwrite_partitions'",
                self._given_root,
            )

    def _files_to_replace(self) -> list[str]:
        if self._mode == "overwrite":
            folders = {self._root}
        elif self._mode == "overwrite_partitions":
            folders = {os.path.join(self._root, file.folder) for file in self._staged}
        else:
            return []
        summaries = [os.path.join(self._root, name) for name in _SUMMARIES]
        return [path for folder in folders for path in _visible_files(folder)] + summaries

    def _move_in(self) -> list[WrittenFile]:
        """All files or none."""
        written: list[WrittenFile] = []
        moved: list[str] = []
        try:
            for number, file in enumerate(self._staged):
                name = os.path.join(file.folder, f"part-{self._run}-{number:05}.parquet")
                moved.append(os.path.join(self._root, name))
                self._make_folders(os.path.dirname(moved[-1]))
                os.rename(file.path, moved[-1])
                written.append(
                    WrittenFile(os.path.join(self._given_root, name), file.rows, file.size)
                )
            self._sync({os.path.dirname(path) for path in (*moved, *self._created)})
        except BaseException:
            for path in moved:
                with contextlib.suppress(OSError):
                    os.unlink(path)
            raise
        return written

    def _make_folders(self, folder: str) -> None:
        if not os.path.isdir(folder):
            self._make_folders(os.path.dirname(folder.rstrip("/")))
            os.makedirs(folder, exist_ok=True)  # another run may be creating it too
            self._created.append(folder)

    def _remove_empty_folders(self, folder: str) -> None:
        with contextlib.suppress(OSError):
            while not os.path.samefile(folder, self._root):
                os.rmdir(folder)
                folder = os.path.dirname(folder)

    def _sync(self, folders: set[str]) -> None:
        for folder in folders if self._durable else ():
            sync_path(folder)


def _visible_files(folder: str) -> Iterator[str]:
    """Those that a reader takes for data. Links are not followed."""
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            # Spark does not escape a partition column that starts with an underscore.
            if entry.name.startswith(".") or (entry.name.startswith("_") and "=" not in entry.name):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _visible_files(entry.path)
            else:
                yield entry.path


def _remove(path: str) -> bool:
    try:
        os.unlink(path)
    except FileNotFoundError:
        return False
    return True


def _touch(path: str) -> None:
    open(path, "wb").close()

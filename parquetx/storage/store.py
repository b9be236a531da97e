"""The operations that a dataset is published with, on any kind of storage.

A failure is an OSError that names the path. Deleting what is not there is no failure.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from threading import Event
from typing import NamedTuple, Protocol

from parquetx.storage.location import FileSystem
from parquetx.storage.tree import OWN_PREFIX, Result, Tree


class Staged(NamedTuple):
    """A complete file that no reader sees yet."""

    id: str  # its hidden path, or that of its pending upload
    parts: tuple[str, ...] = ()  # the ETags of a pending upload
    is_local: bool = False  # it has not been uploaded


class Lock(Protocol):
    """It holds a note, which outlives a holder that dies. A note is one line."""

    note: bytes

    def write(self, note: bytes) -> None: ...

    def check(self) -> None:
        """Raises LockLostError unless it is still ours."""

    def release(self, may_stay: bool) -> None:
        """Never raises. Without a note its file is removed, or if it `may_stay`, emptied."""


class LockLostError(OSError):
    """Its lease ran out, and another process has taken over."""


def note_in(content: bytes) -> bytes:
    """Of a lock's file, it is the last line that is complete."""
    return content.rpartition(b"\n")[0].rpartition(b"\n")[2]


class Store(ABC):
    filesystem: FileSystem | None = None  # None for the local disk
    renames = True  # whether a move copies nothing
    has_folders = True  # that must be made before they are written to
    keeps_lock_file = False  # empty, so that a run that succeeds needs no right to delete

    @abstractmethod
    def tree(self) -> Tree:
        """For listing folders as they are now."""

    @abstractmethod
    def read(self, path: str) -> tuple[bytes, str | None] | None:
        """A small file's content and version. None if there is no such file."""

    @abstractmethod
    def put(self, path: str, content: bytes) -> None: ...

    def replace(self, path: str, content: bytes) -> None:
        """As `put`, but a reader or a crash never finds only a part of the content."""
        self.put(path, content)

    @abstractmethod
    def move(self, source: str, target: str) -> None:
        """One file, which replaces any at `target`."""

    @abstractmethod
    def delete(self, path: str) -> None: ...

    @abstractmethod
    def size(self, path: str) -> int | None:
        """None if there is no file. Raises IsADirectoryError for a folder."""

    def exists(self, path: str) -> bool:
        return self.size(path) is not None

    def copy_or_move(self, source: str, target: str) -> None:
        """Whichever takes less, where it does not matter whether `source` stays."""
        self.move(source, target)

    @abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abstractmethod
    def make_folder(self, path: str, with_parents: bool = True) -> list[str]:
        """Gives those that it knows to be new, outermost first."""

    @abstractmethod
    def remove_folder(self, path: str) -> bool:
        """Only if it is empty. Gives whether it did, and never raises."""

    @abstractmethod
    def lock(self, path: str) -> Lock:
        """Waits for as long as another holder lives."""

    def is_locked(self, path: str) -> bool:
        """Whether a holder is known to live."""
        return False

    def is_link(self, path: str) -> bool:
        return False

    def identity(self, folder: str) -> object:
        """Equal for two spellings of one folder."""
        return folder

    def sync(self, paths: Iterable[str]) -> None:  # noqa: B027
        """Make these files or folders survive a power failure, if the store is asked to."""

    def map(self, function: Callable[[str], Result], paths: Iterable[str]) -> list[Result]:
        """At the same time, where calls have to wait."""
        return list(map(function, paths))

    def map_deletions(self, delete: Callable[[str], Result], paths: Iterable[str]) -> list[Result]:
        """As `map`."""
        return self.map(delete, paths)

    def stage(self, local: str, hidden: str, target: str, is_shared: bool, stop: Event) -> Staged:
        """Take a local file that is meant for `target`. Others may place it if it `is_shared`."""
        return Staged(local)

    def place(self, staged: Staged, target: str) -> None:
        """Make it appear, whole."""
        self.move(staged.id, target)

    def unstage(self, id: str, target: str) -> None:
        """From then on, it cannot be placed."""
        if f"/{OWN_PREFIX}" in id:
            self.delete(id)

    def unstage_all(self, root: str, mark: str) -> None:  # noqa: B027
        """What is staged outside hidden folders for a name under `root` that has `mark` in it."""

    def delete_if(self, path: str, version: str | None) -> None:
        """Only this version, as far as the store can tell."""
        if ((found := self.read(path)) and found[1]) == version:
            self.delete(path)

    def put_if(self, path: str, content: bytes, version: str | None) -> str | None:
        """Write only over this version, or for None only a new file. Gives the new version.

        Raises FileExistsError if the file is another one. Here a write may come between the check
        and ours, so stores that can do both at once override it.
        """
        if ((found := self.read(path)) and found[1]) != version:
            raise FileExistsError(path)
        self.put(path, content)
        if (found := self.read(path)) is None or found[0] != content:
            raise FileExistsError(path)
        return found[1]

"""A run that exchanges some files for others with the same rows.

To the journal it is an append whose old files are obsolete. So readers need not wait for it, as
they do for an overwrite: until the commit the new files are void, and from then on the old ones
are. Other libraries see both in between, and `_SUCCESS` is away for that time.
"""

import contextlib
import errno
from collections.abc import Iterable, Mapping, Sequence
from typing import NoReturn

from parquetx.dataset.commit.contents import Contents
from parquetx.dataset.commit.journal import Journal, read_journal
from parquetx.dataset.commit.staging import NewFile, remove_dead_runs
from parquetx.dataset.commit.transaction import Transaction, WrittenFile
from parquetx.dataset.layout import DatasetLayout
from parquetx.errors import StateError
from parquetx.metadata.file import FileMetaData
from parquetx.storage.location import display_name
from parquetx.storage.store import Store
from parquetx.storage.tree import (
    OWN_PREFIX,
    SUCCESS,
    FileState,
    ListedFile,
    Version,
    enclosing_roots,
    join,
    key_material_of,
)

_SUMMARY = "_metadata"  # It lists files. `_common_metadata` has only the schema, which stays true.


class _Layout(DatasetLayout):
    has_markers = False  # Only a writer knows whether a folder without `_SUCCESS` is complete.


class Replacement(Transaction):
    def __init__(self, store: Store, root: str, given_root: str) -> None:
        super().__init__(store, root, given_root, "append", _Layout(), ())
        self._old: Mapping[str, FileState] = {}

    def recover(self) -> None:
        """Finish or undo a run that has died, even if there is then nothing left to replace."""
        self._recover_roots([self.root])
        if self.store.filesystem is None:
            folders = self.store.tree().scan(self.root).folders
            remove_dead_runs(self.store, map(self._path, folders))

    def check_right_to_delete(self, folders: Iterable[str]) -> None:
        """Without it, other libraries would see each row twice for good."""
        if self.store.filesystem:  # Locally, who may add files to a folder may delete them too.
            absent = [self._path(join(folder, f"{OWN_PREFIX}absent")) for folder in folders]
            self.store.map(self.store.delete, absent)

    def replace(self, old: Mapping[str, FileState], new: Sequence[NewFile]) -> list[WrittenFile]:
        """Raises StateError, and changes nothing, unless the `old` files are still as given."""
        self._old = old
        with contextlib.ExitStack() as locks:
            # A run on the whole dataset must not replace these files once they have been checked.
            for root in reversed(enclosing_roots(self.store.tree().canonical(self.root))):
                outer = Transaction(self.store, root, root, "append", self._layout, ())
                with contextlib.suppress(PermissionError):  # A user may own one partition alone.
                    locks.enter_context(outer._locked())
            written = self.publish(new, ())
        for name in filter(old.__contains__, read_journal(self.store, self.root)[0].leftovers):
            error = PermissionError(
                errno.EACCES, "cannot delete a replaced file", self._shown(name)
            )
            error.add_note("The new files are in place. Other libraries see the old ones too.")
            raise error
        return written

    def _plan(
        self, contents: Contents, files: Sequence[NewFile], samples: Sequence[FileMetaData]
    ) -> tuple[Journal, list[str]]:
        self.check_root()
        obsolete, summaries = list(self._old), {_SUMMARY}
        for folder, names in _by_folder(self._old).items():
            listed = contents.tree.scan(self._path(folder)).files if folder else contents.top.files
            for name in names:
                size, version = listed.get(name) or self._refuse(join(folder, name))
                self._check_unchanged(contents, join(folder, name), size, version)
                # Hadoop keeps a checksum beside each local file.
                beside = key_material_of(name), f".{name}.crc"
                obsolete += [join(folder, each) for each in beside if each in listed]
            while folder:
                summaries.add(join(folder, _SUMMARY))
                folder = folder.rpartition("/")[0]
        for folder in enclosing_roots(contents.tree.canonical(self.root)):
            with contextlib.suppress(PermissionError, IsADirectoryError):
                self.store.delete(join(folder, _SUMMARY))
        journal = Journal(
            new=[file.name for file in files],
            staged=["" if file.staged.is_local else file.staged.id for file in files],
            obsolete=[*filter(contents.has, sorted(summaries)), *obsolete],
            deletes_marker=SUCCESS in contents.top.files,
        )
        return journal, []

    def _check_unchanged(
        self, contents: Contents, name: str, size: int | None, version: Version
    ) -> None:
        with contextlib.suppress(FileNotFoundError):
            state = contents.tree.state(ListedFile(self._path(name), size, (), version))
            if state == self._old[name] and not contents.is_void(name):
                return
        self._refuse(name)

    def _refuse(self, name: str) -> NoReturn:
        raise changed_meanwhile(self._shown(name))

    def _shown(self, name: str) -> str:
        return display_name(self._path(name), self.store.filesystem)


def changed_meanwhile(file: str | None) -> StateError:
    return StateError(
        "the file was replaced or removed during the compaction, which has changed nothing",
        hint="run it again",
        file=file,
    )


def _by_folder(names: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in names:
        folder, _, last = name.rpartition("/")
        found.setdefault(folder, []).append(last)
    return found

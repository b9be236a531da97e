"""One run on a root, which takes effect wholly or not at all, and as if no other ran beside it.

1. Take the lock, and finish or undo the run of a holder that died.
2. Check the root, and write the journal.
3. Take `_SUCCESS` away if old files will go. Place the new files, and move the old ones aside.
4. Commit, by taking the journal away. Where a move would be a copy, old files are deleted instead:
   the journal is marked as committed first, and taken away after them.
5. Write `_SUCCESS` if it is missing, and release the lock.

External key material is a file like any other, but it comes before its data file and goes after it.
"""

import contextlib
import itertools
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from parquetx.dataset.commit.contents import PLACEHOLDER, Contents
from parquetx.dataset.commit.journal import Journal, locked_in, read_journal
from parquetx.dataset.commit.staging import NewFile, remove_dead_runs
from parquetx.dataset.layout import DatasetLayout
from parquetx.dataset.spellings import find_spellings
from parquetx.dataset.table_formats import refuse_table_at_or_above
from parquetx.encryption.option import EncryptionLike
from parquetx.metadata.file import FileMetaData
from parquetx.storage.location import display_name
from parquetx.storage.store import Lock, LockLostError, Store
from parquetx.storage.tree import (
    LOCK,
    OWN_PREFIX,
    SUCCESS,
    enclosing_roots,
    is_key_material,
    join,
    key_material_of,
    parent_of,
)

Mode = Literal["error", "append", "overwrite", "overwrite_partitions"]
MODES = ("error", "append", "overwrite", "overwrite_partitions")

_ADDING = ("append", "overwrite_partitions")  # to a dataset that stays
_OVERWRITING = ("overwrite", "overwrite_partitions")
_SUMMARIES = ("_metadata", "_common_metadata")  # of other writers; they would list removed files


class WrittenFile(NamedTuple):
    """A file that a run has published."""

    path: str
    rows: int
    bytes: int


class Transaction:
    """`given_root` is the root as the user has spelled it, and `keys` are the partition columns."""

    written: list[WrittenFile] | None = (
        None  # once they are there to stay, even if an error follows
    )

    def __init__(
        self,
        store: Store,
        root: str,
        given_root: str,
        mode: Mode,
        layout: DatasetLayout,
        keys: Sequence[str],
        encryption: EncryptionLike | None = None,
    ) -> None:
        self._encryption = encryption
        self.store, self.root, self._given_root = store, root, given_root
        self._mode, self._layout, self._keys = mode, layout, keys

    def check_root(self) -> None:
        """Refuse before any row is encoded what `publish` would refuse of any rows."""
        if self._layout.guards_dataset:
            refuse_table_at_or_above(self.store, self.root)
        if self._mode == "error":
            self.contents().refuse_any()

    def check_rows(self, samples: Sequence[FileMetaData]) -> None:
        """The same for files with these footers."""
        if self._mode in _ADDING and self._layout.guards_dataset:
            self._check_fit(self.contents(), samples)

    def contents(self) -> Contents:
        """Without what a run has left unfinished."""
        contents = self._contents(())
        if contents.top.files.get(LOCK, (0,))[0] == 0:
            return contents
        with contextlib.suppress(FileNotFoundError), self._locked() as (_, journal):
            contents = self._contents(journal.leftovers)
            contents.top  # noqa: B018  # which on an object store is all of it
        return contents

    def publish(
        self, files: Sequence[NewFile], samples: Sequence[FileMetaData]
    ) -> list[WrittenFile]:
        """`samples` are the footers of the files, or of others with their schemas."""
        self._recover_roots(enclosing_roots(self.store.tree().canonical(self.root)))
        keeps_lock_file = self.store.keeps_lock_file and self._layout.has_markers
        with self._locked(keeps_lock_file) as (lock, before):
            contents = self._contents(before.leftovers)
            if self.store.filesystem is None:
                own = {parent_of(file.staged.id) for file in files}
                remove_dead_runs(self.store, {*map(self._path, contents.top.folders)} - own)
            is_placeholder = [file.name for file in _data(files)] == [PLACEHOLDER]
            if is_placeholder and self._mode in _ADDING and any(contents.below([""])):
                files = []  # beside partitions' folders, it would confuse readers
            journal, empty_folders = self._plan(contents, files, samples)
            if self._recover_roots(locked_in(contents.tree) - {self.root.rstrip("/") or "/"}):
                contents = self._contents(before.leftovers)
                journal, empty_folders = self._plan(contents, files, samples)
            has_marker = self._layout.has_markers and SUCCESS in contents.top.files
            journal = journal._replace(leftovers=before.leftovers)
            ended = self._carry_out(lock, journal, files, has_marker)
            with contextlib.suppress(OSError):  # the next writer tries again
                self._tidy(lock, ended, [*journal.moved, *journal.obsolete, *empty_folders])
        return self._as_written(files)

    def _as_written(self, files: Sequence[NewFile]) -> list[WrittenFile]:
        root = self._given_root
        return [WrittenFile(os.path.join(root, f.name), f.rows, f.size) for f in _data(files)]

    def _check_fit(self, contents: Contents, samples: Sequence[FileMetaData]) -> None:
        contents.check_fit(self._keys, samples, self._mode in _OVERWRITING, self._encryption)

    def _contents(self, void: Iterable[str]) -> Contents:
        return Contents(self.store, self.root, display_name(self._given_root), self._layout, void)

    @contextlib.contextmanager
    def _locked(self, keeps_file: bool = False) -> Iterator[tuple[Lock, Journal]]:
        lock, may_stay = self.store.lock(self._path(LOCK)), False
        try:
            journal = Journal.decode(lock.note, display_name(self._given_root))
            if lock.note:
                journal = self._recover(lock, journal)
            yield lock, journal
            may_stay = keeps_file
        finally:
            lock.release(may_stay)

    def _note(self, lock: Lock, journal: Journal) -> None:
        lock.write(journal.encode())
        self.store.sync([self._path(LOCK)])

    def _recover(self, lock: Lock, journal: Journal) -> Journal:
        journal = journal._replace(leftovers=self._delete(journal.leftovers))
        ended = self._finish(journal) if journal.is_committed else self._undo(journal)
        self._note(lock, ended)
        if journal.is_committed and journal.overwrites:
            self.store.put(self._path(SUCCESS), b"")
        self._tidy(lock, ended, journal.obsolete if journal.is_committed else journal.new)
        return ended

    def _recover_roots(self, roots: Iterable[str]) -> bool:
        """A partition may be the root of other runs. Gives whether any of them was unfinished."""
        journals = {root: read_journal(self.store, root)[0] for root in roots}
        unfinished = [root for root, journal in journals.items() if journal.is_unfinished]
        for root in unfinished:
            with Transaction(self.store, root, root, "append", self._layout, ())._locked():
                pass
        return bool(unfinished)

    def _plan(
        self, contents: Contents, files: Sequence[NewFile], samples: Sequence[FileMetaData]
    ) -> tuple[Journal, list[str]]:
        """Also gives the empty folders that the run replaces."""
        layout, store, new = self._layout, self.store, [file.name for file in files]
        if self._mode == "error":
            contents.refuse_any()
        elif self._mode in _ADDING and layout.guards_dataset:
            self._check_fit(contents, samples)
        old, empty_folders = self._old_files(contents, new, samples)
        taken = [] if layout.has_unique_names else self._existing(new)
        # Where letter case is ignored, one file may be found under two spellings of its folder.
        early = {self._identity(name): name for name in taken}
        late = sorted({name for name in old if not early or self._identity(name) not in early})
        overwrites = bool(early) or (self._mode in _OVERWRITING and bool(new or late))
        takes_marker = overwrites and layout.has_markers and SUCCESS in contents.top.files
        # Without `_SUCCESS`, nothing would show other readers that deleting has stopped halfway.
        moves_all = overwrites and (store.renames or not layout.has_markers)
        first = [SUCCESS] * (takes_marker and store.renames) + list(early.values())
        moved = first + late if moves_all else first
        journal = Journal(
            new=new,
            staged=["" if file.staged.is_local else file.staged.id for file in files],
            overwrites=overwrites,
            moved=moved,
            in_the_way=len(first),
            aside=f"{OWN_PREFIX}{os.urandom(8).hex()}-old" if moved else "",
            obsolete=() if moves_all else late,
            deletes_marker=takes_marker and not store.renames,
        )
        return journal, empty_folders

    def _old_files(
        self, contents: Contents, new: list[str], samples: Sequence[FileMetaData]
    ) -> tuple[list[str], list[str]]:
        """Those that the mode replaces, and the empty folders that it does."""
        folders = set(map(_folder_of, new))
        names = [PLACEHOLDER] if any(folders) else []
        old: list[str] = []
        if self._mode in _OVERWRITING:
            if self._mode == "overwrite_partitions" and self._layout.has_escaped_names:
                folders = find_spellings(
                    contents.tree, self.root, folders, contents.counts, samples
                )
            for folder in folders:
                contents.refuse_links(folder)
            folders = {""} if self._mode == "overwrite" else folders
            old += contents.below(folders)
            names += _SUMMARIES if folders else ()
        if self._layout.has_markers:
            old += [name for name in names if name in contents.top.files]
        old += [name for name in map(key_material_of, old) if contents.has(name)]
        return [n for n in old if not n.endswith("/")], [n for n in old if n.endswith("/")]

    def _carry_out(
        self, lock: Lock, journal: Journal, files: Sequence[NewFile], has_marker: bool
    ) -> Journal:
        puts_marker = self._layout.has_markers and (journal.overwrites or not has_marker)
        may_be_committed = is_committed = False
        try:
            self._note(lock, journal)
            self.store.sync([self.root])
            journal = self._clear_the_way(lock, journal)
            self._place(lock, journal, files)
            may_be_committed = True
            ended = journal._replace(is_committed=True) if journal.obsolete else journal.ended()
            self._note(lock, ended)
            is_committed = True
            if journal.obsolete:
                self._note(lock, ended := self._finish(journal))
            if puts_marker:
                self.store.put(self._path(SUCCESS), b"")
                self.store.sync([self.root])
            self.written = self._as_written(files)
        except BaseException as error:
            self.written = self._as_written(files) if is_committed else None
            may_be_committed &= is_committed or not isinstance(error, LockLostError)
            if is_committed and journal.obsolete:
                error.add_note("The new files are in place. The next writer removes the old ones.")
            elif not self._take_back(lock, journal, may_be_committed, is_committed and puts_marker):
                error.add_note(f"The new files {'are' if is_committed else 'may be'} in place.")
            else:
                self.written = None
            raise
        return ended

    def _clear_the_way(self, lock: Lock, journal: Journal) -> Journal:
        store = self.store
        may_have_marker = journal.overwrites and self._layout.has_markers and not store.renames
        if may_have_marker or journal.deletes_marker:
            store.delete(self._path(SUCCESS))  # even if absent, to learn of a missing right in time
        if journal.in_the_way:
            self._set_aside(lock, journal, range(journal.in_the_way), store.copy_or_move)
            self._note(lock, journal := journal._replace(is_way_clear=True))
        return journal

    def _place(self, lock: Lock, journal: Journal, files: Sequence[NewFile]) -> None:
        store, staged = self.store, {self._path(file.name): file.staged for file in files}
        folders = set(map(parent_of, staged))
        made = store.map(store.make_folder, folders if self._layout.makes_folders else ())
        for paths in reversed(_data_then_keys(staged)):
            self._while_held(lock, lambda path: store.place(staged[path], path), paths)
        store.sync(folders.union(*(map(parent_of, each) for each in made)))
        self._set_aside(lock, journal, range(journal.in_the_way, len(journal.moved)), store.move)

    def _set_aside(
        self, lock: Lock, journal: Journal, positions: range, move: Callable[[str, str], None]
    ) -> None:
        places = {self._path(journal.moved[n]): self._aside(journal, n) for n in positions}
        for paths in _data_then_keys(places):
            self._while_held(lock, lambda path: move(path, places[path]), paths)
        self.store.sync([self.root, *map(parent_of, places)] if places else ())

    def _while_held(self, lock: Lock, change: Callable[[str], None], paths: Iterable[str]) -> None:
        def checked(path: str) -> None:
            lock.check()
            change(path)

        self.store.map(checked, paths)

    def _take_back(
        self, lock: Lock, journal: Journal, may_be_committed: bool, may_have_marker: bool
    ) -> bool:
        """Whether the run is undone, or will be by the next writer."""
        try:
            self._note(lock, journal)
        except LockLostError:
            if not may_be_committed:  # its taker has undone the run, but we have gone on since
                new = journal.new if self._layout.has_unique_names else ()
                with contextlib.suppress(OSError):
                    self._undo(journal._replace(new=new, is_way_clear=False, deletes_marker=False))
            return not may_be_committed
        except OSError:
            if may_be_committed:
                return False
        with contextlib.suppress(OSError):  # which leaves what a crash would
            if may_have_marker:
                self.store.delete(self._path(SUCCESS))
            self._note(lock, ended := self._undo(journal))
            self._tidy(lock, ended, journal.new if self._layout.makes_folders else ())
        return True

    def _undo(self, journal: Journal) -> Journal:
        """It may be cut short at any point, and then be repeated."""
        store, ids = self.store, dict(zip(journal.new, journal.staged, strict=False))
        with contextlib.suppress(PermissionError):  # so that a run that only slept places no more
            store.map(lambda name: store.unstage(ids[name], self._path(name)), filter(ids.get, ids))
        leftovers = self._delete(sorted(set(journal.new) - set(journal.moved)))
        positions = {self._path(name): position for position, name in enumerate(journal.moved)}

        def restore(path: str) -> None:
            if (size := store.size(aside := self._aside(journal, positions[path]))) is None:
                return
            # A move may be a copy that was cut short, on the way there or back.
            may_be_new = journal.is_way_clear and positions[path] < journal.in_the_way
            if may_be_new or (own := store.size(path)) is None or own < size:
                store.make_folder(parent_of(path))
                store.copy_or_move(aside, path)

        data, keys = _data_then_keys(positions)
        for paths in (keys, data[1:], data[:1]):  # `_SUCCESS` comes last
            store.map(restore, paths)
        if journal.deletes_marker:
            store.put(self._path(SUCCESS), b"")
        changed = [*map(self._path, journal.new), *positions]
        store.sync(filter(store.is_folder, map(parent_of, changed)))
        return journal.ended(leftovers)

    def _finish(self, journal: Journal) -> Journal:
        if not journal.overwrites:
            leftovers = self._delete(journal.obsolete)
            if journal.deletes_marker and not leftovers:
                self.store.put(self._path(SUCCESS), b"")
            self.store.sync(filter(self.store.is_folder, self._folders_of(journal.obsolete)))
            return journal.ended(leftovers)
        for names in _data_then_keys(journal.obsolete):
            self.store.map(self.store.delete, map(self._path, names))
        return journal.ended()

    def _delete(self, names: Sequence[str]) -> list[str]:
        """Gives those that stay for want of the right, which an append does not need."""

        def stays(path: str) -> bool:
            try:
                self.store.delete(path)
            except PermissionError:
                return self.store.exists(path)
            return False

        kept: list[str] = []
        for some in _data_then_keys(names):
            kept += itertools.compress(some, self.store.map_deletions(stays, map(self._path, some)))
        return kept

    def _tidy(self, lock: Lock, ended: Journal, names: Iterable[str]) -> None:
        """Remove what a run has set aside, and the empty folders above these names."""
        if ended.aside:
            self._delete([f"{ended.aside}-{number}" for number in range(ended.garbage)])
            lock.write(Journal(leftovers=ended.leftovers).encode())
        for folder in sorted(set(map(_folder_of, names)), reverse=True):  # inner ones first
            while folder and self.store.remove_folder(self._path(folder)):
                folder = _folder_of(folder)

    def _folders_of(self, names: Iterable[str]) -> set[str]:
        return {parent_of(self._path(name)) for name in names}

    def _existing(self, names: Iterable[str]) -> list[str]:
        names = list(names)
        found = self.store.map(self.store.exists, map(self._path, names))
        return [name for name, exists in zip(names, found, strict=True) if exists]

    def _aside(self, journal: Journal, position: int) -> str:
        return self._path(f"{journal.aside}-{position}")

    def _identity(self, name: str) -> tuple[object, str]:
        folder, _, last = self._path(name).rpartition("/")
        return self.store.identity(folder), last

    def _path(self, name: str) -> str:
        return join(self.root, name)


def _folder_of(name: str) -> str:
    return name.rpartition("/")[0]


def _data(files: Iterable[NewFile]) -> list[NewFile]:
    return [file for file in files if not is_key_material(file.name)]


def _data_then_keys(names: Collection[str]) -> tuple[list[str], list[str]]:
    """The order in which files go, so that none is ever without its key material."""
    return list(itertools.filterfalse(is_key_material, names)), list(filter(is_key_material, names))

"""For readers: a dataset's files as they were at one moment between two runs.

A listing takes time, and a run may be published meanwhile. So it counts only if no folder can have
changed, or if the next one finds the same. The journals that are read between the two tell of runs
that are unfinished. Readers take no lock, and need no right to write.
"""

import re
import time
from collections.abc import Callable, Iterable, Sequence

from parquetx.dataset.commit.journal import locked_in, read_journal
from parquetx.errors import StateError
from parquetx.storage.location import FileSystem, display_name
from parquetx.storage.store import Store
from parquetx.storage.stores import store_of
from parquetx.storage.tree import (
    COMPACTED,
    LOCK,
    SUCCESS,
    ListedFile,
    Tree,
    Version,
    join,
    roots_above,
)

Lister = Callable[[], list[ListedFile]]

_EXACT_ATTEMPTS, _LEAST_ATTEMPTS = 2, 8
_PATIENCE = 5.0  # in seconds, with a dataset that keeps changing or is being overwritten
_PAUSE = 0.005


class _OverwritingError(StateError):
    is_running = False


def tree_of(filesystem: FileSystem | None) -> Tree:
    return Tree() if filesystem is None else store_of(filesystem).tree()


def committed_files(
    filesystem: FileSystem | None,
    list_files: Callable[[Tree], list[ListedFile]],
    is_by_tree: bool = True,
) -> list[ListedFile]:
    """`list_files` scans its first folder with the tree, and if `is_by_tree` all others too."""
    tree = tree_of(filesystem)
    files, roots = list_files(tree), set[str]()
    is_certain = is_by_tree or filesystem is None
    if not locked_in(tree) and not roots_above(tree) and is_certain and tree.is_unchanged():
        return files
    deadline, attempts, exact_left = time.monotonic() + _PATIENCE, 0, _EXACT_ATTEMPTS
    while True:
        attempts += 1
        is_last = attempts >= _LEAST_ATTEMPTS and time.monotonic() > deadline
        tops = tree.tops
        roots |= tops | roots_above(tree) | set(map(tree.canonical, locked_in(tree)))
        try:
            void = _void_files(store_of(filesystem), roots)
        except _OverwritingError as error:
            if is_last or not error.is_running:
                raise
            exact_left = _EXACT_ATTEMPTS  # if it is undone, its old files come back as if appended
            time.sleep(_PAUSE)
            continue
        tree, before, markers = tree_of(filesystem), files, _markers_in(tree)
        files = list_files(tree)
        kept, kept_before = (
            [file for file in each if tree.canonical(file.path) not in void] if void else each
            for each in (files, before)
        )
        if roots.issuperset(map(tree.canonical, locked_in(tree))):
            if kept == kept_before:
                return kept
            exact_left, markers = exact_left - 1, markers | _markers_in(tree)
            if exact_left <= 0 and (whole := _earlier_runs(kept_before, kept, tree, markers)):
                return whole
        if is_last:
            name = display_name(min(tops or roots), filesystem)
            raise StateError("the dataset changed each time that it was listed", file=name)


def _earlier_runs(
    first: list[ListedFile], second: list[ListedFile], tree: Tree, markers: set[str]
) -> list[ListedFile]:
    """Under a steady stream of appends, no two listings agree. Empty if more than that has changed.

    A run that shows in the first listing had ended when the second began, or its journal would have
    been read. So the second has all its files. Runs are told by the id in their files' names.
    Each commit of a writer is a run of its own here, as the time in those names tells.
    """
    known = set(first)
    added = [file for file in second if file not in known]
    if len(first) + len(added) != len(second) or not all(map(_run_of, added)):
        return []
    runs = set(map(_run_of, first))
    # The first listing may have missed one run and seen a later one, so that one has ended too.
    paths = {_run_of(file): file.path for file in second}
    placed = {run: tree.placed(path) for run, path in paths.items()}
    if newest := max(map(placed.__getitem__, runs), default=0):
        if any(time in (0, newest) for run, time in placed.items() if run not in runs):
            return []  # their order is not known
        if any(not 0 < tree.placed(marker) < newest for marker in markers):
            return []  # an overwrite has come between, and may have removed or restored files
        runs |= {run for run, time in placed.items() if time < newest}
    return [file for file in second if _run_of(file) in runs]


def _markers_in(tree: Tree) -> set[str]:
    return {join(path, SUCCESS) for path, each in tree.scanned.items() if SUCCESS in each.files}


def _run_of(file: ListedFile) -> str | None:
    if COMPACTED in (name := file.path.rpartition("/")[2]):  # It is named after another run's file.
        return None
    found = re.match(r"(part(?:-t?[0-9a-f]{16})+|[0-9a-f]{32})-", name)
    return found and found[1]


class Versions:
    """Sees to it that the files of one read belong together, where a run keeps their names.

    A dataset may have been listed long ago. Its files may then all be newer, if they are the same.
    """

    def __init__(
        self, filesystem: FileSystem | None, listed: Sequence[ListedFile], list_again: Lister
    ) -> None:
        self._filesystem, self._listed, self._list_again = filesystem, listed, list_again
        self._expected: dict[str, Version] | None = None  # once they are not those listed
        self._opened: dict[str, Version] = {}

    def check(self, opened: Iterable[tuple[ListedFile, Version]]) -> None:
        is_as_expected = True
        for file, version in opened:
            expected = file.version if self._expected is None else self._expected.get(file.path)
            self._opened[file.path] = version
            is_as_expected &= version == expected or None in (version, expected)
        if is_as_expected:
            return
        before = self._expected or {file.path: file.version for file in self._listed}
        now = {file.path: file.version for file in self._list_again()}
        if before.items() <= now.items():  # this file system's listings have other inodes
            self._expected = {}
        elif now.keys() == before.keys() and self._opened.items() <= now.items():
            self._expected = now
        else:
            path = next(path for path in before if before[path] != now.get(path))
            raise StateError(
                "the dataset has been overwritten since it was listed",
                file=display_name(path, self._filesystem),
            )


def _void_files(store: Store, roots: Iterable[str]) -> set[str]:
    """Raises StateError for an overwrite that is unfinished."""

    def void_in(root: str) -> list[str]:
        (journal, found), path = read_journal(store, root), join(root, LOCK)
        if journal.overwrites:
            error = _OverwritingError(
                "an overwrite of the dataset is unfinished: it is under way, or its process has"
                " died. The next writer finishes or undoes it",
                file=display_name(root, store.filesystem),
            )
            error.is_running = store.is_locked(path) or store.read(path) != found
            raise error
        return [join(root, file) for file in journal.void]

    return {path for paths in store.map(void_in, roots) for path in paths}

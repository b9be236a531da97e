"""The commits of one writer. The first is an ordinary transaction, and the others add to it.

A later commit must not take longer for all that came before it, so it does not list the dataset.
It only looks whether a file of the commit before is still there. If so, nobody has replaced the
dataset, and those who added to it have checked their own fit. If not, it checks all again.
"""

import itertools
import os
import time
from collections.abc import Iterable, Sequence
from functools import cached_property

from parquetx.dataset.commit.contents import PLACEHOLDER, Contents
from parquetx.dataset.commit.staging import NewFile
from parquetx.dataset.commit.transaction import Transaction, WrittenFile
from parquetx.dataset.layout import DatasetLayout
from parquetx.dataset.table_formats import refuse_table_at_or_above
from parquetx.metadata.file import FileMetaData
from parquetx.storage.location import display_name
from parquetx.storage.tree import SUCCESS, Folder, join, parent_of


class CommitNames:
    """A commit's files are named by its time, so that they sort after those of earlier commits.

    That holds for one writer whatever its clock does, and for several as far as their clocks agree.
    """

    def __init__(self, layout: DatasetLayout) -> None:
        self.run = os.urandom(8).hex()
        self._layout, self._microseconds = layout, 0

    def file_name(self, partition: str, number: int) -> str:
        """`number` counts from 0 in each commit."""
        if number == 0:
            self._microseconds = max(time.time_ns() // 1000, self._microseconds + 1)
        # The letter puts them after the names that start with a random hexadecimal number.
        return self._layout.file_name(partition, f"t{self._microseconds:016}-{self.run}", number)


class Series(Transaction):
    """`publish` may be called again and again."""

    has_new_schema = False  # since the commit before, so that its fit is checked again
    _last_file: str | None = None  # of the commit before
    _replaces_partitions = False  # after the first commit

    @cached_property
    def _replaced(self) -> dict[str, set[str]]:
        """The partitions that earlier commits have replaced, under their names in lower case.

        The names of their files would not tell, as a compaction may have joined those since.
        """
        return {}

    def publish(
        self, files: Sequence[NewFile], samples: Sequence[FileMetaData]
    ) -> list[WrittenFile]:
        folders = {parent_of(file.name) for file in files}
        if self._last_file is None:
            self._replaces_partitions = self._mode == "overwrite_partitions"
        else:
            refuse_table_at_or_above(self.store, self.root)
            replaces = self._replaces_partitions and not all(map(self._is_replaced, folders))
            self._mode = "overwrite_partitions" if replaces else "append"
        written = super().publish(files, samples)
        self._last_file, self.has_new_schema = files[-1].name if files else None, False
        for folder in folders if self._replaces_partitions else ():
            self._replaced.setdefault(folder.casefold(), set()).add(folder)
        return written

    def _contents(self, void: Iterable[str]) -> Contents:
        last = self._last_file
        if last is None or self.has_new_schema or not self.store.exists(self._path(last)):
            return super()._contents(void)
        return _Unlisted(self.store, self.root, display_name(self._given_root), self._layout, void)

    def _old_files(
        self, contents: Contents, new: list[str], samples: Sequence[FileMetaData]
    ) -> tuple[list[str], list[str]]:
        if self._mode == "overwrite_partitions":
            new = [name for name in new if not self._is_replaced(parent_of(name))]
        return super()._old_files(contents, new, samples)

    def _is_replaced(self, folder: str) -> bool:
        """Where letter case is ignored, a new partition may have the folder of an earlier one."""
        spellings = self._replaced.get(folder.casefold(), set())
        if folder in spellings or not spellings:
            return bool(spellings)
        identity, is_folder = self.store.identity, self.store.is_folder
        others = filter(is_folder, map(self._path, spellings))
        return is_folder(path := self._path(folder)) and identity(path) in map(identity, others)


class _Unlisted(Contents):
    """A dataset that is known to fit. Of its root, only our own markers are seen."""

    @cached_property
    def top(self) -> Folder:
        names = [SUCCESS, PLACEHOLDER]
        found = self._store.map(self._store.exists, [join(self._root, name) for name in names])
        return Folder(dict.fromkeys(itertools.compress(names, found), (None, None)), [])

    def check_fit(self, *_: object, **__: object) -> None:
        pass

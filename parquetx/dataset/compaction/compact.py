"""`compact`."""

import itertools
import math
import os
from collections.abc import Iterator
from typing import NamedTuple, Unpack

from parquetx.dataset.catalog import Opener
from parquetx.dataset.commit.replacement import Replacement, changed_meanwhile
from parquetx.dataset.commit.staging import Staging
from parquetx.dataset.commit.transaction import WrittenFile
from parquetx.dataset.compaction.foreign import refuse_foreign
from parquetx.dataset.compaction.groups import Group, in_groups
from parquetx.dataset.compaction.names import Names, names_for
from parquetx.dataset.compaction.options import Options
from parquetx.dataset.compaction.output import GroupWriter
from parquetx.dataset.compaction.plan import OldFile, chosen_files, small_neighbours
from parquetx.dataset.dataset import Dataset
from parquetx.dataset.rewriting.inputs import Int96RangeError
from parquetx.encryption.option import DecryptionLike
from parquetx.errors import warn
from parquetx.filter.parsing import parse_filters
from parquetx.filter.terms import Filters
from parquetx.keywords import typed_keywords
from parquetx.options import check_flag
from parquetx.progress import Advance, Progress, check_progress, reporting
from parquetx.read.properties import StoredIntervals
from parquetx.storage.location import (
    FileSystem,
    StorageOptions,
    absolute,
    display_name,
    path_text,
    resolve,
)
from parquetx.storage.stores import open_store
from parquetx.storage.tree import OWN_PREFIX, join
from parquetx.write.keywords import WriteOptions
from parquetx.write.properties import WriterProperties


class Compaction(NamedTuple):
    """What `compact` did, or would do. The numbers count all files of the chosen partitions."""

    files_before: int
    files_after: int
    bytes_before: int
    bytes_after: int
    groups: list[list[str]]
    """The paths of the files that are joined."""
    written: list[WrittenFile]

    def __repr__(self) -> str:
        return (
            f"<parquetx.Compaction: {self.files_before:,} files of {self.bytes_before:,} bytes to"
            f" {self.files_after:,} of {self.bytes_after:,}>"
        )


@typed_keywords
def compact(
    root: "str | os.PathLike[str]",
    target_size: int | str = "256MiB",
    filters: Filters = None,
    *,
    dry_run: bool = False,
    progress: Progress = None,
    decryption: DecryptionLike | None = None,
    allow_plaintext: bool = False,
    filesystem: FileSystem | None = None,
    storage_options: StorageOptions | None = None,
    properties: WriterProperties | None = None,
    **options: Unpack[WriteOptions],
) -> Compaction:
    """Join the files of each partition that have less than half of `target_size`.

    The dataset then has the same rows in the same order. `filters` chooses partitions. Options are
    `WriterProperties`, and by default the new files have the codecs and bloom filters of the old.

    Raises StateError, and changes nothing, if a file that it has read is replaced meanwhile.
    """
    check_progress(progress)
    check_flag("dry_run", dry_run)
    settings = Options(target_size, allow_plaintext, properties, options)
    if not (name := path_text(root)):
        raise ValueError("root is empty: give '.' for the working directory")
    run = _Run(name, filesystem, storage_options, settings, decryption)
    return run.carry_out(filters, dry_run, progress)


class _Run:
    def __init__(
        self,
        root: str,
        filesystem: FileSystem | None,
        storage_options: StorageOptions | None,
        options: Options,
        decryption: DecryptionLike | None,
    ) -> None:
        self._store, path = open_store(*resolve(root, filesystem, storage_options), options.durable)
        self._root = path if self._store.filesystem else absolute(path)
        self._given_root = path if root.startswith("~") else root
        self._options, self._id = options, os.urandom(8).hex()
        self._transaction = Replacement(self._store, self._root, self._given_root)
        self._reading = StoredIntervals(
            calendar="stored",
            decryption=decryption,
            use_threads=options.checked.use_threads,
            threads=options.checked.threads,
        )
        self._groups: list[list[OldFile]] = []

    def carry_out(self, filters: Filters, is_dry: bool, progress: Progress) -> Compaction:
        store, root, filter = self._store, self._root, parse_filters(filters)
        self._transaction.check_root()
        if not is_dry:
            self._transaction.recover()
        dataset = Dataset(root, filesystem=store.filesystem, properties=self._reading)
        files = chosen_files(store, root, dataset, filter)
        refuse_foreign(store, root, files)
        neighbours = list(small_neighbours(store, root, files, self._options.least_size))
        with reporting(progress, sum(map(_size, neighbours)), "Compacting") as advance:
            try:
                if is_dry or not neighbours:
                    return self._estimate(files, neighbours, advance)
                written = self._replace(neighbours, advance)
            except FileNotFoundError as error:
                names = {display_name(file.listed.path, store.filesystem) for file in files}
                if error.filename in names:
                    raise changed_meanwhile(error.filename) from None
                raise
        return self._result(files, len(written), sum(file.bytes for file in written), written)

    def _estimate(
        self, files: list[OldFile], neighbours: list[list[OldFile]], advance: Advance
    ) -> Compaction:
        for group, _, _ in self._writers(neighbours, advance):
            advance(_size(group.files))
        sizes = list(map(_size, self._groups))
        count = sum(math.ceil(size / self._options.target_size) for size in sizes)
        return self._result(files, count, sum(sizes), [])

    def _replace(self, neighbours: list[list[OldFile]], advance: Advance) -> list[WrittenFile]:
        self._transaction.check_right_to_delete({files[0].folder for files in neighbours})
        next_names: Iterator[str] = iter(())
        prefix = join(self._root, f"{OWN_PREFIX}{self._id}/")
        staging = Staging(
            self._store, self._root, prefix, lambda folder, _: join(folder, next(next_names))
        )
        try:
            staging.open_folder(makes_root=False)
            for group, writer, names in self._writers(neighbours, advance):
                next_names = map(names.of, itertools.count())
                shares = _Shares(_size(group.files), writer.row_count, advance)
                with writer:
                    writer.write_files(staging, group.files[0].folder, shares.add)
                shares.finish()
            old = {join(f.folder, f.name): f.state for group in self._groups for f in group}
            written = self._transaction.replace(old, staging.files()) if old else []
            staging.hand_over()
            return written
        finally:
            staging.discard()

    def _writers(
        self, neighbours: list[list[OldFile]], advance: Advance
    ) -> Iterator[tuple[Group, GroupWriter, Names]]:
        opener = Opener(self._store.filesystem, self._reading, 0)
        for group in in_groups(neighbours, opener, self._reading):
            first, *others = group.files
            if not others:
                advance(first.state.size)
                continue
            names = names_for(first.before, [file.name for file in group.files], self._id)
            shown = display_name(join(self._given_root, first.folder).rstrip("/"))
            try:
                writer = GroupWriter(group, self._options, shown)
            except Int96RangeError as error:
                warn(f"{len(group.files)} files in {shown!r} stay as they are: {error.reason}")
                advance(_size(group.files))
                continue
            self._groups.append(group.files)
            yield group, writer, names
            group.release()

    def _result(
        self, files: list[OldFile], new_count: int, new_size: int, written: list[WrittenFile]
    ) -> Compaction:
        root, groups, size = self._given_root, self._groups, _size(files)
        return Compaction(
            len(files),
            len(files) - sum(map(len, groups)) + new_count,
            size,
            size - sum(map(_size, groups)) + new_size,
            [[join(root, join(file.folder, file.name)) for file in group] for group in groups],
            written,
        )


class _Shares:
    """Reports the bytes of a group's files in proportion to the rows that are written."""

    def __init__(self, size: int, row_count: int, advance: Advance) -> None:
        self._size, self._row_count, self._advance = size, row_count, advance

    def add(self, rows: int) -> None:
        share = self._size * rows // self._row_count
        self._size, self._row_count = self._size - share, self._row_count - rows
        self._advance(share)

    def finish(self) -> None:
        if self._size:  # The files had no rows.
            self._advance(self._size)


def _size(files: list[OldFile]) -> int:
    return sum(file.state.size for file in files)

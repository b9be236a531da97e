"""Which files of a dataset are small, and follow each other in one folder."""

import errno
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from parquetx.dataset.catalog import DataFile
from parquetx.dataset.commit.contents import PLACEHOLDER
from parquetx.dataset.commit.replacement import changed_meanwhile
from parquetx.dataset.dataset import Dataset
from parquetx.dataset.partitioning import Undecided
from parquetx.errors import SchemaError
from parquetx.filter.terms import EVERY_ROW, Filter, Term, columns_of, leaves_of
from parquetx.read.query import Query
from parquetx.storage.location import display_name
from parquetx.storage.store import Store
from parquetx.storage.tree import FileState, ListedFile, join


class OldFile(NamedTuple):
    listed: ListedFile
    state: FileState  # from before it was read
    folder: str  # under the root
    name: str
    before: str  # the name of the file before it in the folder, or ""


def chosen_files(store: Store, root: str, dataset: Dataset, filter: Filter) -> list[OldFile]:
    """Those of the partitions that the filter chooses, in the order in which they are read."""
    tree, files = store.tree(), []
    for folders, members in groupby(_admitted(dataset, filter), lambda file: file.folders):
        folder, before = "/".join(folders), ""
        for file in members:
            name = file.path.rpartition("/")[2]
            if file.path != join(root, join(folder, name)):  # The root is a file or a pattern.
                shown = display_name(root, store.filesystem)
                raise NotADirectoryError(errno.ENOTDIR, "only a folder can be compacted", shown)
            try:
                state = tree.state(file)
            except FileNotFoundError:
                raise changed_meanwhile(file.path) from None
            files.append(OldFile(file, state, folder, name, before))
            before = name
    return files


def small_neighbours(
    store: Store, root: str, files: list[OldFile], least_size: int
) -> Iterator[list[OldFile]]:
    """Two or more at a time, with no other file between them."""

    def is_small(file: OldFile) -> bool:
        is_link = store.filesystem is None and file.listed.version is None
        return file.state.size < least_size and not is_link and file.name != PLACEHOLDER

    for folder, members in groupby(files, lambda file: file.folder):
        if not _is_behind_link(store, root, folder):
            for are_small, neighbours in groupby(members, is_small):
                if are_small and len(found := list(neighbours)) > 1:
                    yield found


def _is_behind_link(store: Store, root: str, folder: str) -> bool:
    """Then its files may be another dataset's, whose lock we do not take."""
    while folder and not store.is_link(join(root, folder)):
        folder = folder.rpartition("/")[0]
    return bool(folder)


def _admitted(dataset: Dataset, filter: Filter) -> list[ListedFile]:
    partitions = dataset._partitions
    if filter == EVERY_ROW:
        return [file.listed for file in partitions.files]
    keys = [field.name for field in partitions.fields]
    for name in columns_of(filter):
        if name not in keys:
            raise SchemaError(
                "the filters of a compaction choose whole partitions, and this column names none",
                hint=f"the dataset is partitioned by {keys or 'nothing'}",
                column=name,
            )
    if not all(isinstance(leaf, Term) for leaf in leaves_of(filter)):
        raise ValueError("the filters of a compaction can only compare columns with values")
    properties = dataset._properties
    partitions = dataset._probed(dataset._opener(Query(properties), True), properties)
    # It is folders that are chosen, whatever their files store under the same names.
    files = [
        DataFile(file.listed, tuple(None if type(v) is Undecided else v for v in file.constants))
        for file in partitions.files
    ]
    chosen = partitions._replace(files=files, unreliable=frozenset()).admitted(filter)
    return [file.listed for file in chosen]

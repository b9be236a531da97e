"""What a root holds, and whether a run may add to it or replace it."""

import errno
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from parquetx._core.arrow.field import ArrowField
from parquetx.dataset.hive_values import texts_in
from parquetx.dataset.layout import DatasetLayout
from parquetx.dataset.table_formats import format_of, refuse_writing
from parquetx.encryption.option import EncryptionLike, footer_decryption, keyed_columns
from parquetx.encryption.protection import left_plain
from parquetx.errors import (
    CorruptFileError,
    DecryptionError,
    LimitError,
    SchemaError,
    UnsupportedError,
)
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.keys.partitions import partition_schema
from parquetx.metadata.unify import unify
from parquetx.read.file import ParquetFile
from parquetx.read.projection import project
from parquetx.read.properties import DEFAULTS
from parquetx.storage.location import display_name
from parquetx.storage.store import Store
from parquetx.storage.tree import OWN_PREFIX, Folder, data_files, is_hidden, join

# Keeps the schema of a partitioned dataset that has no rows, until it gets some.
PLACEHOLDER = "parquetx-no-rows.parquet"


class OccupiedError(FileExistsError):
    """What the mode "error" raises."""


class Contents:
    """As of one moment. Each folder is listed when it is first needed. Names are under the root."""

    def __init__(
        self, store: Store, root: str, shown_root: str, layout: DatasetLayout, void: Iterable[str]
    ) -> None:
        self._store, self._root, self._shown_root, self._layout = store, root, shown_root, layout
        self._void = set(void)
        self.tree = store.tree()

    @cached_property
    def top(self) -> Folder:
        return self._find("")

    def counts(self, name: str) -> bool:
        return not (is_hidden(name) if self._layout.spares_hidden else name.startswith(OWN_PREFIX))

    def is_void(self, name: str) -> bool:
        return name in self._void

    def has(self, name: str) -> bool:
        """Whether there is this file, be it hidden or not."""
        folder, _, last = name.rpartition("/")
        return last in (self.tree.scan(self._path(folder)) if folder else self.top).files

    def below(self, folders: Iterable[str]) -> Iterator[str]:
        """The files that count, at any depth. Links count as files.

        Where empty folders count too, their names end in a slash.
        """
        folders = list(folders)
        for folder, listing in zip(folders, self.tree.map(self._find, folders), strict=True):
            yield from self._walk(folder, listing)

    def refuse_any(self) -> None:
        if any(self.below([""])):
            raise OccupiedError(
                errno.EEXIST,
                "the folder already holds files: choose mode 'append', 'overwrite' or"
                " 'overwrite_partitions'",
                self._shown_root,
            )

    def refuse_links(self, folder: str) -> None:
        """Files behind a link may be another dataset's, and removing the link would lose ours."""
        while folder:
            if self._store.is_link(path := self._path(folder)):
                raise OSError(errno.ELOOP, "cannot overwrite a partition through a link", path)
            folder = folder.rpartition("/")[0]

    def check_fit(
        self,
        keys: Sequence[str],
        samples: Sequence[FileMetaData],
        overwrites: bool,
        encryption: EncryptionLike | None,
    ) -> None:
        """That the dataset stays readable with files like `samples`, in folders of these keys."""
        files = {folder: names for folder, names in self._data_files("", self.top) if names}
        layouts = {tuple(texts_in(folder.split("/"))) for folder in files}
        if (known := layouts - {()} or layouts) and tuple(keys) not in known:
            ours, theirs = (list(each) or "nothing" for each in (keys, min(known)))
            raise SchemaError(
                f"the dataset is partitioned by {theirs}, and the new rows by {ours}",
                hint="give its partition_by, or replace it all with mode='overwrite'",
                file=self._shown_root,
            )
        if overwrites and not keys and any(files):
            raise SchemaError(
                f"the new rows have no partition, so they would replace the folder {max(files)!r}"
                " too",
                hint="give partition_by, or replace it all with mode='overwrite'",
                file=self._shown_root,
            )
        paths = [self._path(join(folder, name)) for folder in files for name in files[folder]]
        if paths:
            self._check_schema(max(paths, key=self.tree.modified), samples, encryption)

    def _check_schema(
        self, path: str, samples: Sequence[FileMetaData], encryption: EncryptionLike | None
    ) -> None:
        filesystem, keys = self._store.filesystem, footer_decryption(encryption)
        name, is_encrypted = display_name(path, filesystem), False
        try:
            with ParquetFile(path, filesystem=filesystem, decryption=keys) as file:
                is_encrypted = file.metadata.encryption is not None
                if is_encrypted and (names := keyed_columns(encryption)):
                    _check_column_keys(file.metadata, samples, names)
                new = (("the new rows", _root_with_keys(each)) for each in samples)
                unify([(name, _root_with_keys(file.metadata)), *new])
        except DecryptionError:
            is_encrypted = True
        except (CorruptFileError, UnsupportedError, LimitError, FileNotFoundError):
            pass
        if is_encrypted and encryption is None:
            raise SchemaError(
                "the dataset is encrypted, and the new rows would not be",
                hint="give encryption=, or replace it all with mode='overwrite'",
                file=name,
            )

    def _data_files(self, folder: str, listing: Folder) -> Iterator[tuple[str, list[str]]]:
        """Those that a reader takes, by folder."""
        self._refuse_table(folder, listing)
        names = [name for name in data_files(listing) if name != PLACEHOLDER]
        yield folder, [name for name in names if join(folder, name) not in self._void]
        for name in listing.folders:
            if not is_hidden(name):
                child = join(folder, name)
                yield from self._data_files(child, self.tree.scan(self._path(child)))

    def _walk(self, folder: str, listing: Folder) -> Iterator[str]:
        is_own = self._layout.spares_hidden
        if is_own:
            self._refuse_table(folder, listing)
        for name, (size, _) in listing.files.items():
            # Object stores mark folders with empty files.
            is_mark = is_own and size == 0 and not name.endswith(".parquet")
            if self.counts(name) and not is_mark and join(folder, name) not in self._void:
                yield join(folder, name)
        for child in (join(folder, name) for name in listing.folders if self.counts(name)):
            if self._store.is_link(self._path(child)):
                yield child
            elif any(inner := self.tree.scan(self._path(child))) or is_own:
                yield from self._walk(child, inner)
            else:
                yield f"{child}/"

    def _refuse_table(self, folder: str, listing: Folder) -> None:
        if kind := format_of(self.tree, self._path(folder), listing):
            refuse_writing(kind, display_name(self._path(folder), self._store.filesystem))

    def _find(self, folder: str) -> Folder:
        found = self.tree.find(path := self._path(folder))
        if isinstance(found, Folder):
            return found
        if found and found[0] != 0:  # an empty one marks a folder
            name = display_name(path, self._store.filesystem)
            raise NotADirectoryError(errno.ENOTDIR, "a file is in the place of a folder", name)
        return Folder({}, [])

    def _path(self, name: str) -> str:
        return join(self._root, name) if name else self._root


def _check_column_keys(
    old: FileMetaData, samples: Sequence[FileMetaData], names: Collection[str]
) -> None:
    for sample in samples:
        for path in left_plain(old, sample.schema, names):
            raise SchemaError(
                "the dataset encrypts this column, and the new rows would not",
                hint="name it in column_keys",
                column=path,
            )


def _root_with_keys(metadata: FileMetaData) -> ArrowField:
    root = project(metadata, None, DEFAULTS).root
    names = {field.name for field in root.children}
    keys = [key for key in partition_schema(metadata) if key.name not in names]
    return root.replace(children=(*root.children, *keys))

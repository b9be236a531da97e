"""`merge`, and the files that its sources stand for."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from parquetx.dataset.discovery import Listing, discover, total_size
from parquetx.dataset.hive_values import texts_in
from parquetx.dataset.overlap import Place, would_read
from parquetx.encryption.option import DecryptionLike, EncryptionLike, check_encryption, location_of
from parquetx.errors import NeedsRewriteError, naming
from parquetx.options import check_flag
from parquetx.progress import Progress, check_progress, reporting
from parquetx.read.source import SourceLike
from parquetx.storage.location import PATH_TYPES, FileSystem, StorageOptions, display_name
from parquetx.storage.target import TargetLike, open_target
from parquetx.write.file import encryptor_for
from parquetx.write.merge import Merger, OpenSource, open_source
from parquetx.write.merge_columns import ColumnChoice
from parquetx.write.properties import check_key_values


def merge(
    sources: "str | os.PathLike[str] | Iterable[SourceLike]",
    where: TargetLike,
    *,
    columns: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    key_value_metadata: Mapping[Any, Any] | None = None,
    progress: Progress = None,
    durable: bool = False,
    decryption: DecryptionLike | None = None,
    encryption: EncryptionLike | None = None,
    allow_plaintext: bool = False,
    filesystem: FileSystem | None = None,
    storage_options: StorageOptions | None = None,
) -> None:
    """Write the row groups of files, folders and globs to one file, without decoding them.

    The sources must agree in the `columns` that are kept. `rename` maps top-level names to new
    ones. Page indexes, bloom filters and the statistics that can be trusted are kept. The keys that
    give values their meaning are united, other key-value metadata is kept if no two sources
    disagree, and `key_value_metadata` is added. A file may be both a source and the target.
    `filesystem` and `storage_options` apply to all of them. `progress` counts the sources' bytes.

    A column that a source encrypts must be encrypted in the result too, and so must a footer,
    unless `allow_plaintext` is set.
    """
    if isinstance(sources, bytes) or hasattr(sources, "read"):
        raise TypeError("sources must be a path, or a list of paths or files")
    items: Iterable[SourceLike] = [sources] if isinstance(sources, str | os.PathLike) else sources
    choice = ColumnChoice(columns, rename)
    added = check_key_values("key_value_metadata", key_value_metadata or {})
    check_encryption("encryption", encryption)
    check_flag("allow_plaintext", allow_plaintext)
    check_progress(progress)
    finder = _Finder(where, choice, filesystem, storage_options, decryption)
    total = finder.size_of(items) if progress else None
    opened = chain.from_iterable(map(finder.open, items))  # one at a time
    if (first := next(opened, None)) is None:
        raise ValueError("there are no sources to merge")
    target = open_target(where, check_flag("durable", durable), filesystem, storage_options)
    try:
        location = location_of(where, filesystem, storage_options)
        encryptor = partial(encryptor_for, encryption, location)
        merger = Merger(first.file, target, choice, encryptor, allow_plaintext)
        publish = merger.publisher(target, location, durable)
        with reporting(progress, total, "Merging") as advance:
            for number, source in enumerate(chain([first], opened)):
                with source.file, naming(name := source.file._name or f"source {number}"):
                    merger.add(name, source, advance)
        merger.finish(added)
        publish()
    finally:
        target.discard()


class _Finder:
    def __init__(
        self,
        where: TargetLike,
        choice: ColumnChoice,
        filesystem: FileSystem | None,
        storage_options: StorageOptions | None,
        decryption: DecryptionLike | None,
    ) -> None:
        self._where, self._choice, self._decryption = where, choice, decryption
        self._place = filesystem, storage_options
        given = {"filesystem": filesystem, "storage_options": storage_options}
        self._storage = {name: value for name, value in given.items() if value is not None}
        self._partition: dict[str, str] | None = None  # that the first folder or glob spells out

    def size_of(self, items: Iterable[SourceLike]) -> int | None:
        """None if looking at them would use them up, or if some are no paths."""
        if not isinstance(items, Sequence) or not all(isinstance(i, PATH_TYPES) for i in items):
            return None
        listings = (discover(item, *self._place) for item in items)
        return sum(total_size(each.filesystem, each.files) for each in listings)

    def open(self, item: SourceLike) -> Iterator[OpenSource]:
        try:  # first, so that a file never pays for a listing
            source = open_source(item, self._storage, self._decryption)
        except (FileNotFoundError, IsADirectoryError):
            if not isinstance(item, str | os.PathLike):
                raise
        else:
            yield source
            return
        listing = discover([item], *self._place)
        self._check_target(item, listing)
        spelled = texts_in(listing.paths[0].split("/"))
        self._partition = spelled if self._partition is None else self._partition
        storage = {"filesystem": listing.filesystem} if listing.filesystem else {}
        for file in listing.files:
            source = open_source(file.path, storage, self._decryption)
            self._check_partition(source, texts_in(file.folders).items() ^ self._partition.items())
            yield source

    def _check_partition(self, source: OpenSource, differing: set[tuple[str, str]]) -> None:
        """A value that the user has spelled out for all files is not missed in the result."""
        for name, _ in sorted(differing):
            if self._choice.columns is None and not source.file.metadata.schema.get(name):
                raise NeedsRewriteError(
                    "this column is in the folders' names, so a copy of the files would lack it",
                    hint="use compact, write the dataset's batches to one file, or give columns=",
                    file=source.file._name,
                    column=name,
                )

    def _check_target(self, item: "str | os.PathLike[str]", listing: Listing) -> None:
        if isinstance(self._where, str | os.PathLike) and would_read(
            Place(item, *self._place),
            Place(self._where, *self._place),
            lambda: [file.path for file in listing.files],
        ):
            name = display_name(listing.paths[0], listing.filesystem)
            raise ValueError(
                f"the target lies in {name!r}, which would then hold each row twice: write it"
                " elsewhere, or use compact"
            )

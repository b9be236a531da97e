"""A dataset's files and partition values. pyarrow finds them, but opens none."""

import os
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any

import pyarrow as pa
from pyarrow import fs

from parquetx._core.read.row_selection import RowSelection
from parquetx.dataset.catalog import DataFile, Opener
from parquetx.dataset.commit.listing import Versions, committed_files
from parquetx.encryption.option import DecryptionLike
from parquetx.parquet.files import native_place, resolve
from parquetx.parquet.opening import open_file
from parquetx.read.fragment import Fragment
from parquetx.read.properties import ReaderProperties
from parquetx.storage import location
from parquetx.storage.tree import UNKNOWN, ListedFile, Tree, Version

_NO_FIELDS = pa.schema([])


class Files:
    """What a scan needs of its files, which it knows by their numbers."""

    paths: list[str]
    partition_schema = _NO_FIELDS
    partition_keys: Sequence[dict[str, object]]

    def open(
        self, numbers: Sequence[int], use_threads: bool, decryption: DecryptionLike | None
    ) -> Iterator[Fragment]:
        raise NotImplementedError

    def rows(self, number: int, file: Fragment) -> list[RowSelection]:
        """Those of an opened file that belong to the dataset."""
        return file.row_groups()

    def partition_values(self, field: pa.Field, numbers: Sequence[int]) -> pa.Array:
        """One for each of these files."""
        raise NotImplementedError


class SingleFile(Files):
    """A path, a file object or a buffer. It has no partitions, wherever it lies."""

    partition_keys: Sequence[dict[str, object]] = ({},)
    partitioning = base_dir = None

    def __init__(self, filesystem: fs.FileSystem | None, where: Any) -> None:
        self.filesystem, self._where = filesystem, where
        self.paths = [where if filesystem else "<Buffer>"]

    def open(
        self, numbers: Sequence[int], use_threads: bool, decryption: DecryptionLike | None
    ) -> Iterator[Fragment]:
        return (open_file(native_place(self._where, self.filesystem), decryption) for _ in numbers)

    def to_pyarrow(self, schema: pa.Schema, format: Any) -> Any:
        from pyarrow import dataset

        fragment = format.make_fragment(self._where, self.filesystem)
        return dataset.FileSystemDataset([fragment], schema, format, self.filesystem)


class ManyFiles(Files):
    """With a `schema`, partition values have its types. Otherwise these are inferred."""

    def __init__(
        self,
        filesystem: fs.FileSystem,
        where: str | list[str],
        partitioning: Any,
        ignore_prefixes: list[str] | None,
        schema: pa.Schema | None,
    ) -> None:
        self.filesystem = filesystem
        self.base_dir = where if isinstance(where, str) else None
        self._options = {"partitioning": _scheme(partitioning)}
        self._schema, self._ignored = schema, ignore_prefixes
        self._files: list[ListedFile] = []  # as parquetx names them
        if isinstance(where, str):
            self._files = self._list_folder(where)
        else:
            self._list(where)
        self.paths: list[str] = self._listed.files
        self.partitioning = self._listed.partitioning

    def _list(self, found: fs.FileSelector | list[str], base_dir: str | None = None) -> None:
        from pyarrow import dataset

        options = dataset.FileSystemFactoryOptions(
            base_dir, selector_ignore_prefixes=self._ignored, **self._options
        )
        factory = dataset.FileSystemDatasetFactory(
            self.filesystem, found, dataset.ParquetFileFormat(), options
        )
        schema = factory.inspect(fragments=0) if self._schema is None else self._schema
        self._listed = factory.finish(schema)

    def _list_folder(self, where: str) -> list[ListedFile]:
        """Without the files of a run that is unfinished."""
        filesystem, root = location.resolve(*native_place(where, self.filesystem))
        paths: dict[str, str] = {}  # pyarrow's, by ours

        def list_files(tree: Tree) -> list[ListedFile]:
            tree.find(root)
            self._list(fs.FileSelector(where, recursive=True))
            start = len(where.rstrip("/"))
            paths.clear()
            paths.update((root.rstrip("/") + path[start:], path) for path in self._listed.files)
            return [
                ListedFile(path, None, (), _version_in(tree, path, filesystem)) for path in paths
            ]

        if len(files := committed_files(filesystem, list_files, is_by_tree=False)) < len(paths):
            self._list([paths[file.path] for file in files], where)
        return files

    @cached_property
    def partition_schema(self) -> pa.Schema:
        return _NO_FIELDS if self.partitioning is None else self.partitioning.schema

    @cached_property
    def partition_keys(self) -> Sequence[dict[str, object]]:  # type: ignore[override]
        from pyarrow import dataset

        if not len(self.partition_schema):
            return [{}] * len(self.paths)
        fragments = self._listed.get_fragments()
        return [dataset.get_partition_keys(each.partition_expression) for each in fragments]

    def partition_values(self, field: pa.Field, numbers: Sequence[int]) -> pa.Array:
        """A given schema may ask for another type than is parsed."""
        from pyarrow import compute

        values = [self.partition_keys[number].get(field.name) for number in numbers]
        position = self.partition_schema.get_field_index(field.name)
        parsed = self.partition_schema[position].type
        entries = self.partitioning.dictionaries[position]
        if entries is None or not pa.types.is_dictionary(parsed):
            return pa.array(values, parsed).cast(field.type)
        indices = compute.index_in(pa.array(values, entries.type), entries)
        return pa.DictionaryArray.from_arrays(indices, entries).cast(field.type)

    def may_match(self, expression: Any, schema: pa.Schema) -> list[int]:
        """The numbers of the files that their partition values do not rule out."""
        dataset = self.to_pyarrow(schema, self._listed.format)
        kept = {fragment.path for fragment in dataset.get_fragments(expression)}
        return [number for number, path in enumerate(self.paths) if path in kept]

    def open(
        self, numbers: Sequence[int], use_threads: bool, decryption: DecryptionLike | None
    ) -> Iterator[Fragment]:
        where = self.base_dir
        if not (where and len(self._files) > 1):
            paths = [self.paths[number] for number in numbers]
            return open_paths(paths, self.filesystem, use_threads, decryption)
        filesystem, _ = location.resolve(*native_place(self.paths[0], self.filesystem))
        versions = Versions(filesystem, self._files, lambda: copy(self)._list_folder(where))
        files = [self._files[number] for number in numbers]
        return _open(files, filesystem, use_threads, decryption, versions)

    def to_pyarrow(self, schema: pa.Schema, format: Any) -> Any:
        from pyarrow import dataset

        if self.partitioning is None:
            return dataset.FileSystemDataset.from_paths(self.paths, schema, format, self.filesystem)
        options = dataset.FileSystemFactoryOptions(self.base_dir, self.partitioning)
        factory = dataset.FileSystemDatasetFactory(self.filesystem, self.paths, format, options)
        return factory.finish(schema)


def open_paths(
    paths: list[str], filesystem: Any, use_threads: bool, decryption: DecryptionLike | None
) -> Iterator[Fragment]:
    """Many at a time, from one of pyarrow's filesystems."""
    places = [native_place(path, filesystem) for path in paths]
    if not places:
        return iter(())
    filesystem, _ = location.resolve(*places[0])
    strip = str if filesystem is None else filesystem._strip_protocol
    files = [ListedFile(strip(place.where), None, ()) for place in places]
    return _open(files, filesystem, use_threads, decryption, None)


def _open(
    files: list[ListedFile],
    filesystem: location.FileSystem | None,
    use_threads: bool,
    decryption: DecryptionLike | None,
    versions: Versions | None,
) -> Iterator[Fragment]:
    properties = ReaderProperties(use_threads=bool(use_threads), decryption=decryption)
    opener = Opener(filesystem, properties, 0, versions)
    return (fragment for _, fragment in opener.fragments(list(map(DataFile, files))))


def _version_in(tree: Tree, path: str, filesystem: object) -> Version:
    """A remote one is known only if it came with the listing of the root."""
    folder, _, name = path.rpartition("/")
    listing = tree.scanned.get(folder) if filesystem else tree.scan(folder)
    return listing.files.get(name, UNKNOWN)[1] if listing else None


def list_files(
    source: Any,
    filesystem: Any,
    partitioning: Any,
    ignore_prefixes: list[str] | None,
    schema: pa.Schema | None,
) -> SingleFile | ManyFiles:
    if isinstance(source, list):
        filesystem, _ = resolve("", filesystem)
        where = [filesystem.normalize_path(os.path.expanduser(path)) for path in source]
    elif isinstance(source, str | os.PathLike):
        filesystem, where = resolve(source, filesystem)
        kind = filesystem.get_file_info(where).type
        if kind == fs.FileType.NotFound:
            raise FileNotFoundError(where)
        if kind != fs.FileType.Directory:
            return SingleFile(filesystem, where)
    else:
        return SingleFile(None, source)
    try:
        import pyarrow.dataset  # noqa: F401
    except ImportError as error:
        raise ValueError(
            f"the 'source' argument must be one file, as this pyarrow lacks datasets: {error}"
        ) from None
    return ManyFiles(filesystem, where, partitioning, ignore_prefixes, schema)


def _scheme(partitioning: Any) -> Any:
    from pyarrow import dataset

    if isinstance(partitioning, list):
        return dataset.partitioning(field_names=partitioning)
    if partitioning is None or isinstance(
        partitioning, dataset.Partitioning | dataset.PartitioningFactory
    ):
        return partitioning
    if not isinstance(partitioning, str):
        raise ValueError(
            "partitioning must be 'hive', a list of names, or what pyarrow.dataset.partitioning"
            f" gives, not {type(partitioning).__name__}"
        )
    if partitioning == "hive":
        return dataset.HivePartitioning.discover(infer_dictionary=True)
    return dataset.partitioning(flavor=partitioning)

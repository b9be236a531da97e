"""pyarrow's fragments, as the files of a dataset that parquetx reads."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import pyarrow as pa
from pyarrow import dataset, fs

from parquetx._core.read.row_selection import RowSelection
from parquetx.encryption.option import DecryptionLike
from parquetx.errors import StateError, UnsupportedError
from parquetx.filter.pyarrow_tree import Call, FieldRef, Literal, parse
from parquetx.parquet.files import FileAddress, native_place
from parquetx.parquet.listing import Files, open_paths
from parquetx.parquet.opening import open_file, prefetching
from parquetx.read.fragment import Fragment


class FragmentFiles(Files):
    """pyarrow reads each footer too. It tells which row groups a fragment has only after that, and
    so it checks the file against its limits and its settings of decryption, which it does not show.
    """

    def __init__(self, fragments: Sequence[Any]) -> None:
        self._fragments = fragments
        self.row_counts: list[int] = []  # of the row groups that a scan has been given
        self.paths = [each.path for each in fragments]
        self.partition_keys = [
            dataset.get_partition_keys(each.partition_expression) for each in fragments
        ]

    def open(
        self, numbers: Sequence[int], use_threads: bool, decryption: DecryptionLike | None
    ) -> Iterator[Fragment]:
        fragments = [self._fragments[number] for number in numbers]
        filesystems = [each.filesystem for each in fragments]
        if len(fragments) < 2 or not all(each and each == filesystems[0] for each in filesystems):
            return (open_file(_address(each), None) for each in fragments)
        read_footers(fragments, use_threads)
        return open_paths([each.path for each in fragments], filesystems[0], use_threads, None)

    def rows(self, number: int, file: Fragment) -> list[RowSelection]:
        fragment, count = self._fragments[number], file.footer.row_group_count
        if file.footer.names_algorithm:
            raise UnsupportedError("only pyarrow has the keys", file=file.name)
        if fragment.metadata.num_row_groups != count:
            raise StateError("the fragment has other metadata than its file", file=file.name)
        groups = file.row_groups()
        if fragment.num_row_groups != count:
            by_id = {rows.row_group: rows for rows in groups}
            groups = [by_id[group.id] for group in fragment.row_groups if group.id in by_id]
        self.row_counts += (rows.count for rows in groups)
        return groups

    def partition_values(self, field: pa.Field, numbers: Sequence[int]) -> pa.Array:
        from pyarrow import compute

        values = [self.partition_keys[number].get(field.name) for number in numbers]
        known = [number for number, value in zip(numbers, values, strict=True) if value is not None]
        if not known:
            return pa.nulls(len(values), field.type)
        # Python's values lack the type, and the dictionary that all partitions share.
        example = _literal(self._fragments[known[0]].partition_expression, field.name)
        if not isinstance(example, pa.DictionaryArray):
            return pa.array(values, example.type).cast(field.type)
        entries = example.dictionary
        indices = compute.index_in(pa.array(values, entries.type), entries)
        if len(indices) - indices.null_count < len(known):
            raise UnsupportedError("its partitions have different dictionaries", column=field.name)
        return pa.DictionaryArray.from_arrays(indices, entries).cast(field.type)


class OpenFragment(FragmentFiles):
    """One fragment that is opened once, and read in parts: each time, the rows in `chosen`."""

    def __init__(self, fragment: Any) -> None:
        super().__init__([fragment])
        self.chosen: list[RowSelection] = []

    @cached_property
    def _file(self) -> Fragment:
        return next(super().open([0], False, None))

    def row_groups(self) -> list[RowSelection]:
        return super().rows(0, self._file)

    def open(
        self, numbers: Sequence[int], use_threads: bool, decryption: DecryptionLike | None
    ) -> Iterator[Fragment]:
        return (self._file for _ in numbers)

    def rows(self, number: int, file: Fragment) -> list[RowSelection]:
        return self.chosen


def read_footers(fragments: Sequence[Any], use_threads: bool) -> None:
    """Have pyarrow fetch remote ones side by side. An error comes again when its footer is used."""
    remote = [each for each in fragments if not isinstance(each.filesystem, fs.LocalFileSystem)]
    if use_threads and len(remote) > 1:
        with ThreadPoolExecutor(pa.io_thread_count()) as pool:
            for fragment in remote:
                pool.submit(fragment.ensure_complete_metadata)


def _address(fragment: Any) -> FileAddress:
    if filesystem := fragment.filesystem:
        return native_place(fragment.path, filesystem)
    file = fragment.open()
    return FileAddress(file if isinstance(file, pa.BufferReader) else prefetching(file))


def _literal(guarantee: Any, name: str) -> pa.Array:
    """What a partition expression says that the column is equal to."""
    nodes = [parse(guarantee)]
    while nodes:
        match nodes.pop():
            case Call("and_kleene", operands):
                nodes += operands
            case Call("equal", [FieldRef(path), Literal(value)]) if path == (name,):
                return value
    raise UnsupportedError("its partition expression has an unknown form", column=name)

"""Copies the row groups of a file into another, which will not bear the old writer's name."""

from collections.abc import Iterable, Iterator
from itertools import takewhile

from parquetx._core.read.entries import ChunkReader
from parquetx._core.runtime.budget import MemoryBudget
from parquetx._core.thrift.fields import join_struct, split_struct
from parquetx._core.thrift.footer import Footer
from parquetx._core.write.chunk_copy import ChunkCopier
from parquetx._core.write.serializer import FileSerializer
from parquetx.errors import ParquetError, SchemaError, UnsupportedError
from parquetx.metadata import structs
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.trust import ORDERED_BOUNDS, TYPE_ORDER, Trust, trust_in
from parquetx.read.file import ParquetFile
from parquetx.schema.enums import PageType
from parquetx.schema.nodes import Node
from parquetx.write.file import SortingKeys

_SORTING_COLUMNS = 4  # of a RowGroup
_LIST = 9  # of Thrift's compact protocol
_MOST_INDEX_BYTES = 64 << 20  # fetched ahead


def copy_row_groups(
    file: ParquetFile,
    trusts: tuple[Trust, ...],
    serializer: FileSerializer,
    columns: list[Node] | None = None,
    paths: list[tuple[str, ...]] | None = None,
    row_groups: Iterable[int] | None = None,
) -> Iterator[SortingKeys]:
    """Gives the sorting columns of each as it is copied. Row groups without rows are left out.

    It copies the file's `columns` and `row_groups`, or all. `paths` are the columns' new ones.
    """
    metadata, writer = file.metadata, file.metadata.provenance.writer
    positions = columns and {column.index: position for position, column in enumerate(columns)}
    columns = metadata.schema.columns if columns is None else columns
    # Readers make up for these writers' faults only where they see their names.
    misstates_sizes = not writer.name or writer.is_before("parquet-mr", 1, 3)
    misstates_compression = writer.is_before("parquet-cpp", 2)
    if metadata.num_rows and not columns:
        raise SchemaError("Parquet cannot hold rows that have no columns")
    budget = MemoryBudget(file._properties)
    copier = ChunkCopier(file._open_source(), metadata.footer, trusts, serializer, budget)
    _indexes = _prefetch(file, None, columns if metadata.encryption else metadata.schema.columns)
    for index in range(file.num_row_groups) if row_groups is None else row_groups:
        if not metadata.row_counts[index]:
            continue
        try:
            _held = _prefetch(file, index, columns)
            if misstates_compression:
                for column in columns:
                    _check_compression(file, index, column)
            sizes = None
            if misstates_sizes:
                sizes = [_true_size(file, index, column) for column in columns]
            sorting = sorting_keys(copier.copy(index, columns, sizes, paths))
        except ParquetError as error:
            error.row_group = index
            raise
        yield _moved(sorting, positions) if positions else sorting


def trusts_in(metadata: FileMetaData, orders: Iterable[tuple[int, int]]) -> tuple[Trust, ...]:
    """For pairs of a column's index and its order in the copy.

    Bounds in another order would mean something else there.
    """
    provenance, columns = metadata.provenance, metadata.schema.columns
    theirs = provenance.column_orders.ljust(metadata.num_columns, bytes([TYPE_ORDER]))
    return tuple(
        trust_in(provenance, columns[index], ORDERED_BOUNDS * (theirs[index] != order))
        for index, order in orders
    )


def _moved(sorting: SortingKeys, positions: dict[int, int]) -> SortingKeys:
    """A key orders only the rows that are equal in those before it, so none counts after a gap."""
    kept = takewhile(lambda key: key[0] in positions, sorting)
    return [(positions[index], descending, nulls_first) for index, descending, nulls_first in kept]


def _prefetch(file: ParquetFile, row_group: int | None, columns: list[Node]) -> object:
    """A remote file's row group, or else the page indexes and bloom filters after the last one."""
    footer, prefetch = file.metadata.footer, getattr(file._open_source(), "prefetch", None)
    if prefetch is None or not file.metadata.num_rows:
        return None
    index = file.num_row_groups - 1 if row_group is None else row_group
    chunks = [footer.chunk_info(index, column.index) for column in columns]
    if row_group is not None:
        return prefetch((chunk["start"], chunk["size"]) for chunk in chunks)
    end = max(chunk["start"] + chunk["size"] for chunk in chunks)
    return prefetch([(end, min(footer.data_end - end, _MOST_INDEX_BYTES))])


def stored_sorting(footer: Footer, row_group: int) -> bytes | None:
    """Its encoded list of sorting columns, if it has one."""
    type, stored = split_struct(footer.row_group_bytes(row_group))[0].get(
        _SORTING_COLUMNS, (0, b"")
    )
    return stored if type == _LIST else None


def sorting_keys(stored: bytes | None) -> SortingKeys:
    if stored is None:
        return []
    group = structs.RowGroup.decode(join_struct({_SORTING_COLUMNS: (_LIST, stored)}))
    return [
        (key.column_idx or 0, bool(key.descending), bool(key.nulls_first))
        for key in group.sorting_columns or ()
    ]


def chunk_reader(file: ParquetFile, row_group: int, column: Node) -> ChunkReader:
    footer = file.metadata.footer
    return ChunkReader(
        file._open_source(),
        footer.chunk_info(row_group, column.index),
        file.metadata.row_counts[row_group],
        footer.data_end,
        column,
        MemoryBudget(file._properties),
        footer.decryptor(row_group, column.index),
    )


def _pages(file: ParquetFile, row_group: int, column: Node) -> Iterator[tuple[dict[str, int], int]]:
    """The header of each page, and the size of the chunk up to the page's end."""
    info = file.metadata.footer.chunk_info(row_group, column.index)
    reader = chunk_reader(file, row_group, column)
    entries = info["value_count"]
    while entries > 0 and (page := reader.next_page(False)):
        header, _, end, _, _ = page
        if header["type"] != PageType.DICTIONARY_PAGE:
            entries -= header["value_count"]
        yield header, end - info["start"]


def _true_size(file: ParquetFile, row_group: int, column: Node) -> int:
    """parquet-mr before 1.2.9 left the dictionary page's header out of a chunk's size."""
    return max((size for _, size in _pages(file, row_group, column)), default=0)


def _check_compression(file: ParquetFile, row_group: int, column: Node) -> None:
    """parquet-cpp before Arrow 2.0 marked its compressed version 2 pages as uncompressed."""
    for header, _ in _pages(file, row_group, column):
        if header["type"] == PageType.DATA_PAGE:
            return
        if not header["is_compressed"] and header["compressed_size"] != header["uncompressed_size"]:
            raise UnsupportedError(
                "the old writer marked compressed pages as uncompressed, so other readers would"
                " fail on a copy",
                hint="rewrite the file first",
                column=column.path,
            )

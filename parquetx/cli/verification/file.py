"""Walks a file: the footer, each column chunk, and each row group as a table."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from parquetx.cli.verification.bloom_filter import load_bitset
from parquetx.cli.verification.chunk import check_chunk
from parquetx.cli.verification.findings import FilePart, Severity
from parquetx.cli.verification.geospatial import check_geospatial_statistics
from parquetx.cli.verification.modules import ChunkModules
from parquetx.cli.verification.page_index import check_page_index
from parquetx.cli.verification.pages import SeenChunk, scan_chunk
from parquetx.cli.verification.summary import CheckedColumn, Summary
from parquetx.errors import MissingKeyError, ParquetError
from parquetx.lowlevel import FileReader
from parquetx.machine import thread_count
from parquetx.metadata import structs
from parquetx.metadata.footer import MAGIC
from parquetx.metadata.stored import stored_fields
from parquetx.read.file import ParquetFile
from parquetx.read.projection import project
from parquetx.read.properties import StoredIntervals
from parquetx.types.formats import WIDE_INTEGERS, leaves
from parquetx.types.variant import has_variants
from parquetx.variant.columns import check_variants

_TABLE_ROWS = 1 << 16
_TABLE_BYTES = 64 << 20
# With these, no valid value is beyond its Arrow type.
_WIDEST = StoredIntervals(binary_type="large", int96_unit="s", unshred_variants=False)


class FileCheck:
    """`file` and `reader` are open on the same file."""

    def __init__(self, file: ParquetFile, reader: FileReader, place: FilePart) -> None:
        self._file = file
        self._reader = reader
        self._place = place
        self._source = file._open_source()
        self._schema = file.metadata.schema
        self._stated = stored_fields(file.metadata, "num_rows", "column_orders")
        self._extents: list[tuple[int, int, FilePart]] = []

    def run(self, advance: Callable[[int], object]) -> None:
        """`advance` is told of each column chunk."""
        magic = self._source.read(self._source.size - len(MAGIC), len(MAGIC))
        if self._source.read(0, len(magic)) != magic:
            self._place.add(f"the file does not start with {magic!r}")
        rows = self._file.metadata.num_rows
        self._place.expect("the footer's num_rows", self._stated.num_rows, rows)
        columns = self._columns()
        for index in range(self._file.num_row_groups):
            place = replace(self._place, row_group=index)
            try:
                self._check_row_group(index, columns, place, advance)
            except ParquetError as error:
                place.add_error(error)
        self._check_overlaps()

    def _columns(self) -> list[CheckedColumn]:
        nodes, orders = self._schema.columns, self._stated.column_orders or []
        if orders and len(orders) != len(nodes):
            self._place.expect("the length of column_orders", len(orders), len(nodes))
            orders = []
        wide = self._wide_integers()
        return [
            CheckedColumn(
                self._schema,
                node,
                orders[node.index] if orders and node.index not in wide else None,
            )
            for node in nodes
        ]

    def _wide_integers(self) -> set[int]:
        """polars gives these columns bounds in an order of its own, which no reader here uses."""
        if not any(node.type_length == 16 for node in self._schema.columns):
            return set()
        with warnings.catch_warnings(action="ignore"):
            root, columns = project(self._file.metadata, None, _WIDEST)
        pairs = zip(columns, leaves(root), strict=True)
        return {column.index for column, field in pairs if field.format in WIDE_INTEGERS}

    def _check_row_group(
        self,
        index: int,
        columns: list[CheckedColumn],
        place: FilePart,
        advance: Callable[[int], object],
    ) -> None:
        group = self._reader.row_group(index)
        stated, stored_chunks = group.metadata.stored, group.metadata.stored_columns()
        if not group.num_rows:  # No reader looks at its chunks, and writers leave anything there.
            advance(len(columns))
            return
        if len(stored_chunks) != len(columns):
            place.expect("the number of column chunks", len(stored_chunks), len(columns))
            return
        chunks, footer = [], self._file.metadata.footer
        is_encrypted = self._file.metadata.encryption is not None
        for column, stored in zip(columns, stored_chunks, strict=True):
            here = replace(place, column=column.node.path)
            try:
                decryptor = footer.decryptor(index, column.node.index) if is_encrypted else None
            except MissingKeyError as error:
                here.add_error(error)
                chunks.append(SeenChunk(Summary(column), is_decoded=False))
                advance(1)
                continue
            modules = ChunkModules(self._source, decryptor)
            bitset = load_bitset(stored.meta_data, modules, here)
            chunk = scan_chunk(group.column(column.node.index), column, bitset, modules, here)
            if chunk.is_decoded and stored.meta_data:
                check_chunk(stored.meta_data, chunk, group.num_rows, here)
                if geospatial := stored.meta_data.geospatial_statistics:
                    reader = group.column(column.node.index)
                    check_geospatial_statistics(geospatial, column.node, reader, here)
            if chunk.is_decoded and chunk.data_pages:
                check_page_index(stored, chunk.data_pages, modules, here)
                last = chunk.pages[-1]
                self._extents.append((chunk.pages[0].offset, last.offset + last.size, here))
            chunks.append(chunk)
            advance(1)
        if chunks and all(chunk.is_decoded and chunk.pages for chunk in chunks):
            _check_totals(stated, chunks, place)
        self._read_as_table(index, group.num_rows, chunks, place)

    def _read_as_table(
        self, index: int, rows: int, chunks: list[SeenChunk], place: FilePart
    ) -> None:
        """The table reader checks UTF-8, and that the columns of a nested field agree."""
        fields = {chunk.data.column.node.path: chunk.data.column.node.parts[0] for chunk in chunks}
        names = dict.fromkeys(fields.values())
        for chunk in chunks:
            if not chunk.is_decoded or chunk.data.rows != rows:
                names.pop(chunk.data.column.node.parts[0], None)
        size = sum(
            chunk.data.byte_array_bytes
            + chunk.data.entries * max(8, chunk.data.column.node.type_length)
            for chunk in chunks
        )
        batch_size = max(1, min(_TABLE_ROWS, rows * _TABLE_BYTES // max(size, 1)))
        while names:
            try:
                with warnings.catch_warnings(action="ignore"):  # They are about Arrow's types.
                    batches = self._file.iter_batches(
                        batch_size, columns=list(names), row_groups=[index], properties=_WIDEST
                    )
                    for number, batch in enumerate(batches):
                        for column in batch._columns:
                            if has_variants(column.field):
                                check_variants(column, thread_count(), number * batch_size)
                return
            except ParquetError as error:
                place.add_error(error)
                culprit = fields.get(error.column or "", error.column)
                culprit = culprit if culprit in names else (culprit or "").partition(".")[0]
                if culprit not in names:
                    return
                del names[culprit]

    def _check_overlaps(self) -> None:
        extents = sorted(self._extents, key=lambda extent: extent[:2])
        for (_, end, other), (start, _, place) in pairwise(extents):
            if start < end:
                place.add(f"the chunk overlaps {other.column!r} of row group {other.row_group}")


def _check_totals(stated: structs.RowGroup, chunks: list[SeenChunk], place: FilePart) -> None:
    """These only guide estimates and the splitting of work, and many writers get them wrong."""
    pages = [page for chunk in chunks for page in chunk.pages]
    size = sum(page.size for page in pages)
    growth = sum(page.header.uncompressed_size - page.header.compressed_size for page in pages)
    place.expect("file_offset", stated.file_offset, pages[0].offset, Severity.QUIRK)
    place.expect("total_compressed_size", stated.total_compressed_size, size, Severity.QUIRK)
    if not any(chunk.is_encrypted for chunk in chunks):
        place.expect("total_byte_size", stated.total_byte_size, size + growth, Severity.QUIRK)

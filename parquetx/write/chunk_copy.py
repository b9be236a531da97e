"""Copies a row group from one file to another, and moves the offsets that point into it.

Metadata is changed field by field, so that fields which are unknown here stay as they are. Field
ids are those of parquet.thrift.
"""

import re
from typing import NamedTuple, TypeAlias

from parquetx._core.io import Source
from parquetx._core.read.entries import ChunkReader
from parquetx._core.thrift.fields import (
    decode_integer,
    encode_integer,
    join_struct,
    split_struct,
    split_struct_list,
)
from parquetx._core.write.ledger import Ledger
from parquetx.errors import CorruptFileError, ParquetError
from parquetx.format import structs
from parquetx.read.file import ParquetFile

Fields: TypeAlias = dict[int, tuple[int, bytes]]

_I32, _I64, _STRUCT = 5, 6, 12
_CHUNKS, _SORTING_COLUMNS = 1, 4  # of a RowGroup
_METADATA, _OFFSET_INDEX, _COLUMN_INDEX = 3, 4, 6  # of a ColumnChunk; a length follows each offset
_SIZE, _DATA_PAGE, _INDEX_PAGE, _DICTIONARY_PAGE = 7, 9, 10, 11  # of ColumnMetaData
_STATISTICS, _BLOOM_FILTER = 12, 14
_BOUNDS = (1, 2, 5, 6, 7, 8)  # of Statistics
_LONGEST_BLOOM_HEADER = 256


class _Chunk(NamedTuple):
    fields: Fields
    info: dict[str, int]


def copy_row_group(
    file: ParquetFile, index: int, keeps_bounds: list[bool], ledger: Ledger
) -> list[tuple[int, bool, bool]]:
    """Gives its sorting columns. Bounds are dropped for the columns that `keeps_bounds` excludes."""
    source, metadata = file._open_source(), file.metadata
    group, _ = split_struct(metadata._footer.row_group_bytes(index))
    try:
        chunks = [
            _Chunk(split_struct(stored)[0], _extent(file, index, column))
            for column, stored in enumerate(split_struct_list(group[_CHUNKS][1]))
        ]
        blooms_start = ledger.position + sum(chunk.info["size"] for chunk in chunks)
        blooms: list[tuple[int, int]] = []
        for chunk, with_bounds in zip(chunks, keeps_bounds, strict=True):
            start, size = chunk.info["start"], chunk.info["size"]
            shift = ledger.position - start
            fields = _moved_metadata(chunk, shift, with_bounds)
            if bloom := _bloom_filter(source, fields):
                fields[_BLOOM_FILTER] = _I64, encode_integer(blooms_start)
                fields[_BLOOM_FILTER + 1] = _I32, encode_integer(bloom[1])
                blooms.append(bloom)
                blooms_start += bloom[1]
            ledger.add_ready_chunk(
                metadata._row_counts[index],
                size,
                chunk.info["uncompressed_size"],
                join_struct(fields),
                _index(source, chunk.fields, _COLUMN_INDEX) if with_bounds else b"",
                _moved_offset_index(_index(source, chunk.fields, _OFFSET_INDEX), shift),
            )
            ledger.copy(source, start, size)
        for bloom in blooms:
            ledger.copy(source, *bloom)
    except ParquetError as error:
        error.row_group = index
        raise
    sorting = {id: group[id] for id in group.keys() & {_SORTING_COLUMNS}}
    return [
        (key.column_idx or 0, bool(key.descending), bool(key.nulls_first))
        for key in structs.RowGroup.decode(join_struct(sorting)).sorting_columns or ()
    ]


def _number(fields: Fields, id: int) -> int:
    """0 if it is absent, or of another type: Dremio once gave one of these ids to a list."""
    wire_type, value = fields.get(id, (0, b""))
    return decode_integer(value) if wire_type in (_I32, _I64) else 0


def _extent(file: ParquetFile, row_group: int, column: int) -> dict[str, int]:
    metadata = file.metadata
    info = metadata._footer.chunk_info(row_group, column)
    # parquet-mr before 1.2.9 left the dictionary page's header out of the size.
    if re.match(r"parquet-mr($| version (0\.|1\.[0-2]\.))", metadata.created_by or "parquet-mr"):
        pages = ChunkReader(
            file._open_source(),
            info,
            metadata._row_counts[row_group],
            metadata._footer.data_end,
            metadata._schema.columns[column],
            False,
        )
        while page := pages.next_page(False):
            info["size"] = page[2] + page[0]["compressed_size"] - info["start"]
    return info


def _moved_metadata(chunk: _Chunk, shift: int, with_bounds: bool) -> Fields:
    fields, _ = split_struct(chunk.fields[_METADATA][1])
    fields[_SIZE] = _I64, encode_integer(chunk.info["size"])
    for id in (_DATA_PAGE, _INDEX_PAGE, _DICTIONARY_PAGE):
        if _number(fields, id) >= chunk.info["start"]:
            fields[id] = _I64, encode_integer(_number(fields, id) + shift)
        else:
            fields.pop(id, None)
    if not with_bounds and fields.get(_STATISTICS, (0,))[0] == _STRUCT:
        statistics, _ = split_struct(fields[_STATISTICS][1])
        counts = {id: field for id, field in statistics.items() if id not in _BOUNDS}
        fields[_STATISTICS] = _STRUCT, join_struct(counts)
    return fields


def _bloom_filter(source: Source, metadata: Fields) -> tuple[int, int] | None:
    """Its offset and size. Writers before format 2.10 give only the offset."""
    offset, size = _number(metadata, _BLOOM_FILTER), _number(metadata, _BLOOM_FILTER + 1)
    if not 0 < offset < source.size:
        metadata.pop(_BLOOM_FILTER, None)
        metadata.pop(_BLOOM_FILTER + 1, None)
        return None
    if size <= 0:
        header, size = split_struct(
            source.read(offset, min(_LONGEST_BLOOM_HEADER, source.size - offset))
        )
        size += max(_number(header, 1), 0)
    return offset, size


def _index(source: Source, chunk: Fields, id: int) -> bytes:
    offset, size = _number(chunk, id), _number(chunk, id + 1)
    if not 0 <= size <= source.size:
        raise CorruptFileError(f"a page index claims {size} bytes")
    return source.read(offset, size) if offset else b""


def _moved_offset_index(stored: bytes, shift: int) -> bytes:
    if not stored:
        return stored
    index = structs.OffsetIndex.decode(stored)
    for page in index.page_locations or ():
        page.offset = (page.offset or 0) + shift
    return index.encode()

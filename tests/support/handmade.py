"""Parquet files put together by hand, with `thrift` for all metadata and no code of parquetx.

A struct is a dict from field id to value. An int is an i32, unless it is wrapped in I64 or I8.
"""

import struct
from dataclasses import dataclass, field

from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
PLAIN, RLE, BIT_PACKED, RLE_DICTIONARY = 0, 3, 4, 8
UNCOMPRESSED, SNAPPY, GZIP, LZO, BROTLI, LZ4, ZSTD, LZ4_RAW = range(8)
UTF8, MAP, MAP_KEY_VALUE, LIST, ENUM, DECIMAL = range(6)  # converted types


class I8(int):
    pass


class I64(int):
    pass


_SCALARS = {
    bool: (TType.BOOL, "writeBool"),
    I8: (TType.BYTE, "writeByte"),
    int: (TType.I32, "writeI32"),
    I64: (TType.I64, "writeI64"),
    float: (TType.DOUBLE, "writeDouble"),
    bytes: (TType.STRING, "writeBinary"),
    str: (TType.STRING, "writeString"),
}


def _wire_type(value):
    return {dict: TType.STRUCT, list: TType.LIST}.get(type(value)) or _SCALARS[type(value)][0]


def _write(protocol, value):
    if isinstance(value, dict):
        protocol.writeStructBegin("")
        for id, member in sorted(value.items()):
            if member is not None:
                protocol.writeFieldBegin("", _wire_type(member), id)
                _write(protocol, member)
                protocol.writeFieldEnd()
        protocol.writeFieldStop()
        protocol.writeStructEnd()
    elif isinstance(value, list):
        protocol.writeListBegin(_wire_type(value[0]) if value else TType.STRUCT, len(value))
        for element in value:
            _write(protocol, element)
        protocol.writeListEnd()
    else:
        getattr(protocol, _SCALARS[type(value)][1])(value)


def encode(fields):
    transport = TMemoryBuffer()
    _write(TCompactProtocol(transport), fields)
    return transport.getvalue()


def column(name, repetition=REQUIRED, type=INT32, converted=None, extra=None):
    return [{1: type, 3: repetition, 4: name, 6: converted} | (extra or {})]


def group(name, repetition, *children, converted=None, extra=None):
    element = {3: repetition, 4: name, 5: len(children), 6: converted} | (extra or {})
    return [element, *(element for child in children for element in child)]


def int32s(*values):
    return struct.pack(f"<{len(values)}i", *values)


def byte_arrays(*values):
    return b"".join(int32s(len(value)) + value for value in values)


def runs(values):
    """Each value of up to 8 bits as a repeated run of its own."""
    return b"".join(bytes([2, value]) for value in values)


def indices(*values):
    return bytes([8]) + runs(values)


@dataclass
class Page:
    header: dict
    body: bytes
    value_count: int = 0
    row_count: int = 0

    def __bytes__(self):
        return encode(self.header) + self.body


def _counts(count, definitions, repetitions):
    count = len(definitions) if count is None else count
    return count, list(repetitions).count(0) if repetitions else count


def page_v1(values, count=None, definitions=(), repetitions=(), encoding=PLAIN, compress=bytes):
    count, rows = _counts(count, definitions, repetitions)
    body = byte_arrays(*(runs(levels) for levels in (repetitions, definitions) if levels)) + values
    stored = bytes(compress(body))
    header = {1: 0, 2: len(body), 3: len(stored), 5: {1: count, 2: encoding, 3: RLE, 4: RLE}}
    return Page(header, stored, count, rows)


def page_v2(values, count=None, definitions=(), repetitions=(), encoding=PLAIN, compress=None):
    count, rows = _counts(count, definitions, repetitions)
    levels = runs(repetitions) + runs(definitions)
    stored = levels + bytes(compress(values) if compress else values)
    inner = {1: count, 2: 0, 3: rows, 4: encoding, 5: 2 * len(definitions)}
    inner |= {6: 2 * len(repetitions), 7: compress is not None}
    return Page({1: 3, 2: len(levels + values), 3: len(stored), 8: inner}, stored, count, rows)


def dictionary_page(values, count):
    return Page({1: 2, 2: len(values), 3: len(values), 7: {1: count, 2: PLAIN}}, values)


@dataclass
class Chunk:
    """`metadata` and `outer` replace fields of ColumnMetaData and of ColumnChunk."""

    pages: list
    codec: int = UNCOMPRESSED
    metadata: dict = field(default_factory=dict)
    outer: dict = field(default_factory=dict)


def parquet_file(fields, *row_groups, rows=None, footer=None):
    """A row group is a list with a Chunk, or just its pages, for each column."""
    schema = group("schema", None, *fields)
    leaves = [element for element in schema if 1 in element]
    data, groups = b"PAR1", []
    for given in row_groups:
        chunks = [chunk if isinstance(chunk, Chunk) else Chunk(chunk) for chunk in given]
        described = []
        for leaf, chunk in zip(leaves, chunks, strict=False):
            stored = b"".join(map(bytes, chunk.pages))
            count = sum(page.value_count for page in chunk.pages)
            metadata = {1: leaf[1], 2: [PLAIN], 3: [leaf[4]], 4: chunk.codec, 5: I64(count)}
            metadata |= {6: I64(len(stored)), 7: I64(len(stored)), 9: I64(len(data))}
            described.append({2: I64(0), 3: metadata | chunk.metadata} | chunk.outer)
            data += stored
        count = sum(page.row_count for page in chunks[0].pages) if rows is None else rows
        groups.append({1: described, 2: I64(0), 3: I64(count)})
    # The file's row count is 0, as some writers leave it.
    tail = encode({1: 1, 2: schema, 3: I64(0), 4: groups} | (footer or {}))
    return data + tail + int32s(len(tail)) + b"PAR1"


def one_column(schema, *pages, rows=None, footer=None, **chunk):
    return parquet_file([schema], [Chunk(list(pages), **chunk)], rows=rows, footer=footer)

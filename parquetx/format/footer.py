"""The end of a file: FileMetaData, its length, and the magic number."""

from collections.abc import Mapping

from parquetx._core.io import MemorySource, Source
from parquetx._core.thrift.fields import join_struct, split_struct
from parquetx._core.thrift.footer import Footer
from parquetx._version import __version__
from parquetx.errors import CorruptFileError, LimitError, UnsupportedError
from parquetx.format import structs

MAGIC = b"PAR1"
ENCRYPTED_MAGIC = b"PARE"
ARROW_SCHEMA = b"ARROW:schema"
TYPE_ORDER = structs.ColumnOrder.of(TYPE_ORDER=structs.Empty())

_TRAILER_SIZE = 8
_USUAL_FOOTER_SIZE = 64 << 10
_SCHEMA_ID, _ROW_GROUPS_ID = 2, 4
_LIST = 9  # of Thrift's compact protocol


def read_footer(source: Source) -> tuple[Footer, Source]:
    """The footer, and the source to go on with: memory, if one read took in the whole file."""
    size = source.size
    tail_size = min(size, _USUAL_FOOTER_SIZE)
    tail = source.read(size - tail_size, tail_size)
    if size < len(MAGIC) + _TRAILER_SIZE or not tail.endswith(MAGIC):
        raise _not_parquet(source, tail)
    length = int.from_bytes(tail[-_TRAILER_SIZE : -len(MAGIC)], "little")
    start = size - _TRAILER_SIZE - length
    if start < len(MAGIC):
        raise CorruptFileError(
            f"the file is damaged: its footer claims {length} bytes of the file's {size}"
        )
    if length + _TRAILER_SIZE <= tail_size:
        data = tail[-_TRAILER_SIZE - length : -_TRAILER_SIZE]
    else:
        data = source.read(start, length)
    return Footer(data, start), MemorySource(tail) if tail_size == size else source


def _not_parquet(source: Source, tail: bytes) -> Exception:
    if not tail:
        return CorruptFileError("the file is empty")
    if tail.endswith(ENCRYPTED_MAGIC):
        return UnsupportedError("the file is encrypted, which is not supported")
    head = source.read(0, min(source.size, len(MAGIC)))
    if MAGIC.startswith(head):
        return CorruptFileError("the file is truncated or still being written: it has no footer")
    return CorruptFileError(f"this is not a Parquet file: it starts with {head!r}, not {MAGIC!r}")


def decode_fields(footer: Footer, *ids: int) -> structs.FileMetaData:
    """Decode only some fields of FileMetaData."""
    fields = {id: footer.fields[id] for id in ids if id in footer.fields}
    return structs.FileMetaData.decode(join_struct(fields))


def encode_footer(
    schema: list[structs.SchemaElement] | bytes,
    row_count: int,
    row_groups: bytes,
    key_values: Mapping[bytes, bytes],
    column_orders: list[structs.ColumnOrder] | None,
) -> bytes:
    """`row_groups` is their list, already encoded, and so may `schema` be."""
    pairs = [structs.KeyValue.of(key=key, value=value) for key, value in key_values.items()]
    others = structs.FileMetaData.of(
        version=1,
        schema=None if isinstance(schema, bytes) else schema,
        num_rows=row_count,
        key_value_metadata=pairs or None,
        created_by=f"parquetx version {__version__}",
        column_orders=column_orders,
    )
    fields, _ = split_struct(others.encode())
    if isinstance(schema, bytes):
        fields[_SCHEMA_ID] = _LIST, schema
    footer = join_struct(fields | {_ROW_GROUPS_ID: (_LIST, row_groups)})
    if len(footer) >= 1 << 31:
        raise LimitError("the footer would be larger than 2 GiB: write fewer row groups")
    return footer + (len(footer).to_bytes(4, "little") + MAGIC)

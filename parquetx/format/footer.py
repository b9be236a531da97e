"""The end of a file: FileMetaData, its length, and the magic number."""

from collections.abc import Mapping

from parquetx._core.io import MemorySource, Source
from parquetx._core.thrift.fields import join_struct, split_struct
from parquetx._core.thrift.footer import Footer
from parquetx._core.thrift.trailer import load_footer
from parquetx._version import __version__
from parquetx.errors import LimitError
from parquetx.format import structs

MAGIC = b"PAR1"
ARROW_SCHEMA = b"ARROW:schema"
TYPE_ORDER = structs.ColumnOrder.of(TYPE_ORDER=structs.Empty())

_USUAL_FOOTER_SIZE = 64 << 10
_TRAILER_SIZE = 4 + len(MAGIC)
_SCHEMA_ID, _ROW_GROUPS_ID = 2, 4
_LIST = 9  # of Thrift's compact protocol


def read_footer(source: Source) -> tuple[Footer, Source]:
    """The footer, and the source to go on with: memory, if one read took in the whole file."""
    if source.size <= _USUAL_FOOTER_SIZE:
        source = MemorySource(source.read(0, source.size))
    return load_footer(source, _USUAL_FOOTER_SIZE), source


def footer_at_end(encoded: bytes, file_size: int) -> Footer:
    """From what `encode_footer` gave."""
    return Footer(encoded[:-_TRAILER_SIZE], file_size - len(encoded))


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
    version: int = 1,
) -> bytes:
    """`row_groups` is their list, already encoded, and so may `schema` be."""
    pairs = [structs.KeyValue.of(key=key, value=value) for key, value in key_values.items()]
    others = structs.FileMetaData.of(
        version=version,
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

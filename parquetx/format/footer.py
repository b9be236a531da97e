"""The end of a file: FileMetaData, its length, and the magic number."""

from parquetx._core.io import MemorySource, Source
from parquetx._core.thrift.footer import Footer
from parquetx.errors import CorruptFileError, LimitError, UnsupportedError
from parquetx.format import structs

MAGIC = b"PAR1"
ENCRYPTED_MAGIC = b"PARE"
ARROW_SCHEMA = b"ARROW:schema"

_TRAILER_SIZE = 8
_USUAL_FOOTER_SIZE = 64 << 10
_ROW_GROUPS_ID = 4
_LIST, _STOP = 9, b"\0"  # of Thrift's compact protocol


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
    """Decode only some fields of FileMetaData. The ids are in rising order."""
    parts = []
    previous = 0
    for id in ids:
        if id in footer.fields:
            wire_type, value = footer.fields[id]
            parts += [bytes([(id - previous) << 4 | wire_type]), value]
            previous = id
    return structs.FileMetaData.decode(b"".join([*parts, _STOP]))


def encode_footer(
    head: structs.FileMetaData, row_groups: bytes, tail: structs.FileMetaData
) -> bytes:
    """Join the fields before the row groups, their encoded list, and the fields after them."""
    after = tail.encode()
    # A field's header holds the step from the previous id, which is now that of the row groups.
    first_header = bytes([after[0] - (_ROW_GROUPS_ID << 4)])
    parts = [head.encode()[:-1], bytes([1 << 4 | _LIST]), row_groups, first_header, after[1:]]
    length = sum(map(len, parts))
    if length >= 1 << 31:
        raise LimitError("the footer would be larger than 2 GiB: write fewer row groups")
    return b"".join([*parts, length.to_bytes(4, "little"), MAGIC])

"""The start of a value as text. No more of it is converted than is shown, however large it is."""

from collections.abc import Iterable, Iterator

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.python.buffers import dictionary_entry, first_bytes, flatten_lists
from parquetx._core.python.to_python import to_values
from parquetx.errors import ParquetError
from parquetx.types.names import printable
from parquetx.types.variant import is_variant

NULL = "null"

_LONGEST_CHARACTER = 4  # in bytes
_LARGEST_VARIANT = 64 << 10  # Variants are converted whole.


def value_texts(column: ChunkedArray, count: int, width: int) -> list[str]:
    """The first `count` values, in at most `width` characters each."""
    return [_text(value, width) for value in _each(column.slice(0, count))]


def _text(value: ChunkedArray, width: int) -> str:
    text = ""
    try:
        for piece in _pieces(value, width):
            text += piece
            if len(text) > width:
                break
    except (ParquetError, ValueError, OverflowError, RecursionError):  # Python has no form for it.
        return "?"
    return printable(text, width)


def _each(column: ChunkedArray) -> Iterator[ChunkedArray]:
    return (column.slice(index, 1) for index in range(column.length))


def _pieces(value: ChunkedArray, width: int) -> Iterator[str]:
    """`value` is a column of one."""
    field, kind = value.field, value.field.type.kind
    if kind in ("union", "run_end_encoded", "unknown"):
        yield "?"
    elif kind == "null" or value.null_count:
        yield NULL
    elif field.dictionary is not None:
        yield from _pieces(dictionary_entry(value), width)
    elif kind == "string" or (kind == "binary" and not 0 < field.width <= width):
        start = first_bytes(value, _LONGEST_CHARACTER * (width + 1))
        yield repr((start.decode(errors="replace") if kind == "string" else start)[:width])
    elif kind == "list":
        items = _each(flatten_lists(value)[0])
        yield from _enclosed("[]", (_pieces(item, width) for item in items))
    elif kind == "map":
        entries = _each(flatten_lists(value)[0])
        yield from _enclosed("[]", (_entry(entry, width) for entry in entries))
    elif is_variant(field) and _is_large(value):
        yield "<a large variant>"
    elif kind == "struct" and not is_variant(field):
        members = map(value.child, range(len(field.children)))
        yield from _enclosed("{}", (_member(member, width) for member in members))
    else:
        yield _object_text(to_values(value)[0], width)


def _enclosed(brackets: str, parts: Iterable[Iterable[str]]) -> Iterator[str]:
    yield brackets[0]
    for position, pieces in enumerate(parts):
        yield ", " if position else ""
        yield from pieces
    yield brackets[1]


def _entry(entry: ChunkedArray, width: int) -> Iterator[str]:
    yield from _pieces(entry.child(0), width)
    yield ": "
    yield from _pieces(entry.child(1), width)


def _member(member: ChunkedArray, width: int) -> Iterator[str]:
    yield f"{member.field.name[:width]}: "
    yield from _pieces(member, width)


def _is_large(variant: ChunkedArray) -> bool:
    members = map(variant.child, range(len(variant.field.children)))
    return any(
        len(first_bytes(member, _LARGEST_VARIANT)) == _LARGEST_VARIANT
        for member in members
        if member.field.name == "value" and member.field.type.kind == "binary"
    )


def _object_text(value: object, width: int) -> str:
    if value is None:
        return NULL
    if isinstance(value, str | bytes):
        return repr(value[:width])
    if isinstance(value, dict):
        members = (f"{name}: {_object_text(member, width)}" for name, member in value.items())
        return f"{{{', '.join(members)}}}"
    if isinstance(value, list):
        return f"[{', '.join(_object_text(item, width) for item in value[:width])}]"
    return str(value)

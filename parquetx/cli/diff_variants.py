"""Variants that have the same JSON, but other types in it, such as a date and its text."""

from collections.abc import Iterator
from decimal import Decimal

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.python.to_python import to_values
from parquetx.cli.diff_schema import comparison_of

# As in the specification, integers and decimals are one kind, whatever their widths.
_KINDS: dict[type, str] = {
    int: "exact number",
    Decimal: "exact number",
    float: "float",
    str: "string",
    bytes: "binary",
}


def other_kinds(a: ChunkedArray, b: ChunkedArray) -> dict[int, tuple[str, str]]:
    """By row, the first two values' kinds that differ."""
    stored = comparison_of(a.field, b.field)
    if stored and 1 not in stored.unequal(a, b):  # the same bytes
        return {}
    rows = enumerate(zip(to_values(a), to_values(b), strict=True))
    return {row: kinds for row, pair in rows if (kinds := next(_differing(*pair), None))}


def _differing(a: object, b: object) -> Iterator[tuple[str, str]]:
    if isinstance(a, dict) and isinstance(b, dict):
        for key in filter(b.__contains__, a):
            yield from _differing(a[key], b[key])
    elif isinstance(a, list | tuple) and isinstance(b, list | tuple):
        for pair in zip(a, b, strict=False):
            yield from _differing(*pair)
    elif _kind(a) != _kind(b):
        yield _kind(a), _kind(b)


def _kind(value: object) -> str:
    return _KINDS.get(type(value)) or type(value).__name__.lower()

"""Builds the format strings of the C data interface, which `DataType` parses."""

from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from operator import is_

from parquetx._core.arrow.field import ArrowField

INTEGERS = ("c", "C", "s", "S", "i", "I", "l", "L")  # from the narrowest
WIDE_INTEGERS = ("_pli128", "_plu128")  # polars adds these to Arrow's
INTERVAL = "tin"  # months, days and nanoseconds
FLOATS = ("e", "f", "g")

# By the values of the options `binary_type` and `list_type`.
BINARY_FORMATS = {"binary": "z", "large": "Z", "view": "vz"}
TEXT_FORMATS = {"binary": "u", "large": "U", "view": "vu"}
LIST_FORMATS = {"list": "+l", "large": "+L"}


def decimal_format(precision: int, scale: int, width: int = 0) -> str:
    """By default it has 16 bytes, or 32 if the digits need them."""
    width = width or (16 if precision <= 38 else 32)
    return f"d:{precision},{scale}" + ("" if width == 16 else f",{8 * width}")


def timestamp_format(unit: str, zone: str = "") -> str:
    return f"ts{unit[0]}:{zone}"


def root_of(fields: Iterable[ArrowField], metadata: dict[bytes, bytes] | None = None) -> ArrowField:
    """A schema of these columns."""
    return ArrowField("", "+s", False, tuple(fields), metadata)


def leaves(field: ArrowField) -> Iterator[ArrowField]:
    """The fields under it that become columns, in their order."""
    for child in field.children:
        if child.children:
            yield from leaves(child)
        else:
            yield child


def with_leaves(field: ArrowField, change: Callable[[ArrowField], ArrowField]) -> ArrowField:
    """The very same field if `change` gives back each leaf under it."""
    if not field.children:
        return change(field)
    children = tuple(map(with_leaves, field.children, repeat(change)))
    return field if all(map(is_, children, field.children)) else field.replace(children=children)


def with_decimals(leaf: ArrowField) -> ArrowField:
    """For pyarrow, which has no integers of 128 bits."""
    return leaf.replace(format=decimal_format(39, 0)) if leaf.format in WIDE_INTEGERS else leaf

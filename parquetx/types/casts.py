"""Which types convert to which others, for reading, for writing and for unifying schemas."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from operator import attrgetter
from typing import Literal, NamedTuple

from parquetx._core.arrow.datatype import DECIMAL_DIGITS, DataType, data_type
from parquetx._core.arrow.field import ArrowField
from parquetx._core.compute.cast import Cast
from parquetx.types.formats import (
    BINARY_FORMATS,
    FLOATS,
    INTEGERS,
    TEXT_FORMATS,
    WIDE_INTEGERS,
    decimal_format,
    timestamp_format,
)
from parquetx.types.type_text import format_type


class _Sources(NamedTuple):
    """The kinds of type that convert to one kind."""

    lossless: tuple[str, ...] = ()  # No value changes, if the target has the room.
    checked: tuple[str, ...] = ()  # Each value is checked, and one that would change is an error.


# Parquet has no duration, and some writers leave other times unmarked, so integers count as ticks.
_CONVERSIONS = {
    "integer": _Sources(("integer",), ("decimal", "float")),
    "decimal": _Sources(("integer", "decimal")),
    "float": _Sources(("integer", "float")),
    "timestamp": _Sources(("timestamp",), ("integer", "date")),
    "date": _Sources(("date",), ("integer", "timestamp")),
    "duration": _Sources(("duration",), ("integer",)),
    "time": _Sources(("time",)),
    "string": _Sources(("string",), ("binary",)),
    "binary": _Sources(("string", "binary")),
}
_NO_SOURCES = _Sources()
_NAMES_OF_UTC = frozenset(("UTC", "Etc/UTC", "+00:00"))


def is_lossless(source: DataType, target: DataType) -> bool:
    """Whether every value of the one type is a value of the other."""
    if source.kind not in _CONVERSIONS.get(target.kind, _NO_SOURCES).lossless:
        return source == target
    if not target.has_range:
        return target.form != "fixed" or source == target
    if target.unit:
        zones = {source.zone, target.zone}
        return target.tick <= source.tick and (len(zones) == 1 or zones <= _NAMES_OF_UTC)
    if target.kind == "decimal":
        return source.scale <= target.scale and _whole_digits(source) <= _whole_digits(target)
    return target.lowest <= source.lowest and source.highest <= target.highest


def is_convertible(source: DataType, target: DataType) -> bool:
    """Whether values of the one type have a meaning in the other, though not all may fit."""
    if target.form == "fixed" or (target.format == "tdm" and source.kind != "date"):
        return is_lossless(source, target)  # A date64 holds only whole days.
    lossless, checked = _CONVERSIONS.get(target.kind, _NO_SOURCES)
    return source.kind in lossless + checked or source == target


def is_castable(source: DataType, target: DataType) -> bool:
    """Whether `cast=True` converts it. As in rows, a zone is never dropped, and only UTC added."""
    if source.kind in ("timestamp", "date") and bool(source.zone) != bool(target.zone):
        return target.zone in _NAMES_OF_UTC
    return is_convertible(source, target)


@lru_cache(maxsize=1024)
def plan_cast(source: DataType, target: DataType, source_name: str = "") -> Cast:
    """For numbers and times that are convertible."""
    multiplier = divisor = 1
    if source.kind != "integer":
        multiplier, divisor = max(source.tick // target.tick, 1), max(target.tick // source.tick, 1)
    multiplier *= 10 ** max(target.scale - source.scale, 0)
    divisor *= 10 ** max(source.scale - target.scale, 0)
    numbers = _number(source, source_name), _number(target)
    return Cast(*numbers, multiplier, divisor, target.lowest, target.highest)


def _number(
    type: DataType, name: str = ""
) -> tuple[Literal["signed", "unsigned", "floating"], int, str]:
    name = name or format_type(ArrowField("", type.format))
    if type.kind == "float":
        return "floating", type.width, name
    return "signed" if type.is_signed else "unsigned", type.width, name


def _whole_digits(type: DataType) -> int:
    return len(str(type.highest)) - type.scale


def common_format(types: Collection[DataType]) -> str | None:
    """Of the narrowest type that holds the values of all these, if there is one."""
    kinds, forms = {type.kind for type in types}, {type.form for type in types}
    if len(set(types)) == 1:
        return next(iter(types)).format
    if kinds <= {"string", "binary"}:
        form = next((form for form in ("large", "view") if form in forms), "binary")
        return (TEXT_FORMATS if kinds == {"string"} else BINARY_FORMATS)[form]
    if kinds == {"list"}:
        return "+L" if forms & {"large", "large_view"} else "+l"
    if kinds == {"integer"}:
        is_wide = any(type.format in WIDE_INTEGERS for type in types)
        return _narrowest(WIDE_INTEGERS if is_wide else INTEGERS, types)
    if kinds <= {"integer", "float"}:
        return _narrowest(FLOATS, types) or "g"  # Then each integer is checked.
    if kinds <= {"integer", "decimal"}:
        scale = max(type.scale for type in types)
        precision = scale + max(map(_whole_digits, types))
        least = max(type.width for type in types if type.kind == "decimal")
        widths = [width for width, most in DECIMAL_DIGITS.items() if precision <= most]
        return decimal_format(precision, scale, max(least, widths[0])) if widths else None
    finest, zones = min(types, key=attrgetter("tick")), {type.zone for type in types}
    if kinds in ({"time"}, {"duration"}, {"date"}):
        return finest.format
    if kinds <= {"timestamp", "date"} and (len(zones) == 1 or "" not in zones):
        return timestamp_format(finest.unit, zones.pop() if len(zones) == 1 else "UTC")
    return None  # A local time, for one, is no instant.


def _narrowest(formats: Iterable[str], types: Collection[DataType]) -> str | None:
    fitting = (each for each in formats if all(is_lossless(t, data_type(each)) for t in types))
    return next(fitting, None)


def with_room_for(field: ArrowField, entry_count: int) -> ArrowField:
    """A dictionary's field, with 32-bit indices if its own do not reach so many entries."""
    is_full = field.dictionary and entry_count > field.type.highest + 1
    return field.replace(format="i") if is_full else field

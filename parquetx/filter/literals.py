"""A filter's values in a form that compares exactly, whatever unit or width a file has.

Numbers become Python's exact numbers, times become nanoseconds, and text becomes bytes.
"""

import datetime as dt
import math
import re
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from parquetx._core.arrow.datatype import NANOSECONDS
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.from_text import parse_value
from parquetx.types.type_text import EXTENSION_NAME, extension_name, format_type

Exact: TypeAlias = Any  # int, float, Fraction or bytes; None for a null

_TIMES = ("timestamp", "date", "time", "duration")
_MICROSECOND = dt.timedelta(microseconds=1)
_EPOCH = dt.datetime(1970, 1, 1)
_BELOW_MICROSECONDS = re.compile(r"[.,]\d{6}(\d+)")
_FAR_YEAR = re.compile(r"(-\d{4,9}|\+?\d{5,9}|0000)(?=-\d\d-\d\d)", re.ASCII)
_DAYS_IN_400_YEARS = 146_097
NUMBER = re.compile(r"(?ai)[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?|nan|inf(inity)?)")
_NUMPY_TICKS: dict[str, int | Fraction] = {
    "W": 7 * NANOSECONDS["D"],
    "D": NANOSECONDS["D"],
    "h": 3600 * 10**9,
    "m": 60 * 10**9,
    **{f"{prefix}s": 1000**power for power, prefix in enumerate(["n", "u", "m", ""])},
    **{f"{prefix}s": Fraction(1, 1000**power) for power, prefix in enumerate("pfa", 1)},
}


def family_of(field: ArrowField) -> str:
    """The kind of its values, where all that compare alike have one name."""
    type = field.value_type
    if type.has_range or type.kind in ("boolean", "null", "interval"):
        return type.kind
    if (field.dictionary or field).children:
        return "nested"
    return "uuid" if extension_name(field) == "arrow.uuid" else "bytes"


def to_exact(values: tuple[Any, ...], field: ArrowField, name: str) -> list[Exact]:
    """`name` is the column's in errors."""
    family = family_of(field)
    if family in ("integer", "decimal", "float") and all(type(value) is int for value in values):
        return list(values)
    has_zone = bool(field.value_type.zone)
    exact = []
    for value in values:
        try:
            exact.append(_convert(unwrap(value), family, has_zone))
        except (TypeError, ValueError) as error:
            reason = f": {error}" if error.args else ""
            raise (TypeError if isinstance(error, TypeError) else ValueError)(
                f"cannot compare the column {name!r} of type {format_type(field)}"
                f" with {value!r}{reason}"
            ) from None
    return exact


def exact_of_text(text: str, field: ArrowField) -> Exact:
    """What the text means as a literal, or else as a folder's name. Else raises SchemaError."""
    with suppress(TypeError, ValueError):
        is_number = family_of(field) == "decimal" and NUMBER.fullmatch(text)
        return to_exact((Decimal(text) if is_number else text,), field, field.name)[0]
    return to_exact((parse_value(text, field),), field, field.name)[0]


def type_of_literals(name: str, literals: tuple[Any, ...]) -> ArrowField | None:
    """One in which text compares with them exactly. None if they are text themselves."""
    for value in map(unwrap, literals):
        kind = getattr(getattr(value, "dtype", None), "kind", None)
        if isinstance(value, bool):
            return ArrowField(name, "b")
        if isinstance(value, int | float | Decimal | Fraction):
            return ArrowField(name, "d:38,0")
        if isinstance(value, dt.date | _FarInstant) or kind == "M":
            has_zone = getattr(value, "tzinfo", None) or getattr(value, "has_zone", False)
            return ArrowField(name, "tsn:UTC" if has_zone else "tsn:")
        if isinstance(value, dt.time):
            return ArrowField(name, "ttn")
        if isinstance(value, dt.timedelta) or kind == "m":
            return ArrowField(name, "tDn")
        if type(value).__name__ == "UUID":
            return ArrowField(name, "w:16", metadata={EXTENSION_NAME: b"arrow.uuid"})
    return None


def unwrap(value: Any) -> Any:
    """Python's value for a scalar of NumPy, pandas or pyarrow, unless that would round it."""
    if hasattr(value, "as_py"):
        if value.is_valid and str(value.type) == "time64[ns]":
            import numpy

            return numpy.timedelta64(value.value, "ns")
        try:
            return value.as_py()
        except (OverflowError, ValueError):  # beyond the years that Python's types hold
            return _far_time(value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if getattr(value, "shape", None) == ():
        return value.item() if value.dtype.kind not in "mM" else value if value == value else None
    return value


class _FarInstant(NamedTuple):
    """Unlike NumPy's times, it says whether it has a zone."""

    nanoseconds: int
    has_zone: bool


def _far_time(scalar: Any) -> Any:
    """Of pyarrow."""
    import numpy

    kind = scalar.type
    if hasattr(kind, "value_type"):  # of a dictionary
        return unwrap(scalar.value)
    unit: Any = getattr(kind, "unit", "D" if kind.bit_width == 32 else "ms")
    if str(kind).startswith("duration"):
        return numpy.timedelta64(scalar.value, unit)
    return _FarInstant(scalar.value * NANOSECONDS[unit], bool(getattr(kind, "tz", None)))


def _far_text(text: str) -> _FarInstant | None:
    """ISO 8601 with a year outside 1 to 9999. The calendar repeats every 400 years."""
    if not (found := _FAR_YEAR.match(text)):
        return None
    cycles, year = divmod(int(found[0]), 400)
    near = f"{2000 + year}{text[found.end() :]}"
    has_zone = dt.datetime.fromisoformat(near).tzinfo is not None
    shift = (cycles - 5) * _DAYS_IN_400_YEARS * NANOSECONDS["D"]
    return _FarInstant(_nanoseconds(near, "timestamp", has_zone) + shift, has_zone)


def _convert(value: Any, family: str, has_zone: bool) -> Exact:
    if value is None:
        return None
    if family == "null":
        return 0  # it equals no row, whatever it is
    if family == "nested":
        raise TypeError("name a member of a struct, or use 'is null' or 'is not null'")
    if family == "interval":
        return _stored_interval(value)
    if family == "uuid" and isinstance(value, str):
        import uuid

        return uuid.UUID(value).bytes
    if family in ("bytes", "uuid"):
        if isinstance(value, str):
            return value.encode()
        if isinstance(value, bytes | bytearray | memoryview):
            return bytes(value)
        if type(value).__name__ == "UUID":
            return value.bytes
    elif family in _TIMES:
        return _nanoseconds(value, family, has_zone)
    elif family == "boolean":
        if isinstance(value, int) and value in (0, 1):
            return int(value)
    elif isinstance(value, int | float | Decimal | Fraction) and not isinstance(value, bool):
        return _number(value, family)
    raise TypeError


def _stored_interval(value: Any) -> bytes:
    """One that Parquet cannot hold equals no stored value."""
    from parquetx._core.python.wide_scalars import parts_of

    if (parts := parts_of(value)) is None:
        raise TypeError("give a tuple of months, days and nanoseconds, or a timedelta")
    milliseconds, rest = divmod(parts[2], NANOSECONDS["ms"])
    numbers = (*parts[:2], milliseconds)
    if rest or not all(0 <= number < 1 << 32 for number in numbers):
        return b"\0"
    return b"".join(number.to_bytes(4, "little") for number in numbers)


def _number(value: int | float | Decimal | Fraction, family: str) -> Exact:
    """Between floats and decimals, a literal means the digits that it is written with."""
    if isinstance(value, Decimal):
        return Fraction(value) if family != "float" and value.is_finite() else float(value)
    if isinstance(value, float) and family == "decimal" and math.isfinite(value):
        return Fraction(repr(value))
    return value


def _nanoseconds(value: Any, family: str, has_zone: bool) -> Exact:
    is_moment = family in ("timestamp", "date")
    if hasattr(value, "dtype"):  # NumPy has no zones, and `to_numpy` gives times in UTC
        if value.dtype.kind != ("M" if is_moment else "m"):
            raise TypeError
        return _numpy_nanoseconds(value)
    if is_moment and isinstance(value, str):
        value = _far_text(value) or value
    if is_moment and isinstance(value, _FarInstant):
        _check_zone(value.has_zone, has_zone)
        return value.nanoseconds
    if isinstance(value, str) and family != "duration":
        parsed = (dt.datetime if is_moment else dt.time).fromisoformat(value)
        dropped = _BELOW_MICROSECONDS.search(value)  # by Python, without a word
        rest = 1000 * Fraction(f"0.{dropped[1]}") if dropped else 0
        return _nanoseconds(parsed, family, has_zone) + rest
    if is_moment and isinstance(value, dt.date):
        return _since_epoch(value, has_zone)
    if family == "time" and isinstance(value, dt.time) and value.tzinfo is None:
        return _since_epoch(dt.datetime.combine(_EPOCH, value), False)
    if family == "duration" and isinstance(value, dt.timedelta):
        if hasattr(value, "asm8"):  # of pandas
            return _numpy_nanoseconds(value.asm8)
        return value // _MICROSECOND * 1000
    raise TypeError


def _check_zone(value_has_one: bool, column_has_one: bool) -> None:
    if column_has_one and not value_has_one:
        raise TypeError("the value needs a time zone")
    if value_has_one and not column_has_one:
        raise TypeError("the column has no time zone, so the value must have none")


def _since_epoch(value: dt.date, has_zone: bool) -> Exact:
    if not isinstance(value, dt.datetime):
        value = dt.datetime.combine(value, dt.time())
    offset = value.utcoffset()
    _check_zone(offset is not None, has_zone)
    if hasattr(value, "asm8"):  # of pandas
        return _numpy_nanoseconds(value.asm8)
    elapsed = value.replace(tzinfo=None) - _EPOCH - (offset or dt.timedelta())
    return elapsed // _MICROSECOND * 1000


def _numpy_nanoseconds(value: Any) -> Exact:
    import numpy

    unit, step = numpy.datetime_data(value.dtype)
    if unit in ("Y", "M") and value.dtype.kind == "M":
        return _numpy_nanoseconds(value.astype("datetime64[D]"))
    if unit not in _NUMPY_TICKS:
        raise TypeError("its unit has no fixed length")
    return int(value.astype("int64")) * step * _NUMPY_TICKS[unit]

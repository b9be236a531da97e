"""From the conditions of `--where` to a filter, with each value read as its column's type."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

from parquetx import ParquetFile, SchemaError
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.from_text import parse_value
from parquetx.cli.inputs import OpenTable
from parquetx.cli.values import is_bytes
from parquetx.cli.where import Condition, Token
from parquetx.filter.literals import NUMBER, family_of, to_exact
from parquetx.filter.paths import path_through_structs
from parquetx.filter.terms import EVERY_ROW, NO_ROW, NULL_TESTS, Filter, Term, all_of
from parquetx.read.query import Query
from parquetx.types.type_text import format_type
from parquetx.types.variant import is_variant

# Values as `cat` prints them.
_SECONDS = re.compile(r"(-?)PT(\d+(?:\.\d{1,9})?)S")
_INTERVAL = re.compile(r"P(\d+)M(\d+)DT(\d+(?:\.\d{1,9})?)S")
_BYTE_ESCAPE = re.compile(rb"\\x([0-9A-Fa-f]{2})")
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


def to_filter(conditions: Sequence[Condition], source: OpenTable) -> Filter:
    """Partition columns come first, so that no file which they rule out is asked for a type."""
    fields = () if isinstance(source, ParquetFile) else source._partitions.fields
    keys = {field.name for field in fields}
    on_keys = all_of(_term(c, source, NO_ROW) for c in conditions if c.column.text in keys)
    others = (_term(c, source, on_keys) for c in conditions if c.column.text not in keys)
    return all_of([on_keys, *others]) if conditions else EVERY_ROW


def _term(condition: Condition, source: OpenTable, files: Filter) -> Term:
    """The column has the type that it has in the files which the filter `files` leaves."""
    name, operator = condition.column.text, condition.operator
    try:
        root = source._scanner(Query(source._properties, (name,), files), True).root
    except KeyError as error:
        raise condition.column.error(str(error)) from None
    try:
        field = path_through_structs(root, name, True)[-1]
    except ValueError:
        reason = "this names several columns, or lies inside a list or a map"
        raise condition.column.error(reason) from None
    if operator in NULL_TESTS:
        return Term(name, operator)
    values = tuple(_value(token, field) for token in condition.values)
    if operator in ("==", "!=") and values[0] != values[0]:  # Only a list finds NaN.
        operator = "in" if operator == "==" else "not in"
    if operator == "not in":  # As in SQL, a null does not pass.
        return Term(name, operator, (*values, None))
    return Term(name, operator, values if operator == "in" else values[0])


def _value(token: Token, field: ArrowField) -> object:
    if is_variant(field):
        return _untyped(token)
    with suppress(TypeError, ValueError, KeyError, OverflowError, SchemaError):
        if (value := _typed(token.text, field)) is not None:
            to_exact((value,), field, field.name)
            return value
    raise token.error(f"this is no value of the column's type, {format_type(field)}")


def _typed(text: str, field: ArrowField) -> object:
    """A number or a time need not fit the column, as the filter compares exactly."""
    family = family_of(field)
    if family == "boolean":
        return _TRUTHS[text.lower()]
    if family in ("integer", "decimal", "float"):
        if not NUMBER.fullmatch(text):
            return None
        if family == "float":  # Then 0.1 finds the float32 that is printed so.
            with suppress(SchemaError):
                return parse_value(text, field)
        return Fraction(text) if Decimal(text).is_finite() else float(text)
    if family == "duration" and (seconds := _SECONDS.fullmatch(text)):
        return _duration(Fraction(seconds[1] + seconds[2]))
    if family == "interval" and (parts := _INTERVAL.fullmatch(text)):
        return int(parts[1]), int(parts[2]), int(Fraction(parts[3]) * 10**9)
    if is_bytes(field):
        return _BYTE_ESCAPE.sub(lambda byte: bytes([int(byte[1], 16)]), os.fsencode(text))
    with suppress(TypeError, ValueError):
        to_exact((text,), field, field.name)
        return text
    return parse_value(text, field)  # A time without a zone is on the clocks of the column's.


def _duration(seconds: Fraction) -> object:
    """In the coarsest unit that holds it, as that reaches farthest."""
    import numpy

    ticks = {unit: seconds * 1000**power for power, unit in enumerate(("s", "ms", "us", "ns"))}
    unit: Any = next(unit for unit, count in ticks.items() if count.denominator == 1)
    return numpy.timedelta64(int(ticks[unit]), unit)


def _untyped(token: Token) -> object:
    """A variant has no one type, so the spelling decides."""
    if token.is_quoted:
        return token.text
    if NUMBER.fullmatch(token.text):
        return Decimal(token.text) if math.isfinite(float(token.text)) else float(token.text)
    return _TRUTHS.get(token.text.lower(), token.text)

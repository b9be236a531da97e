"""What psycopg 3 tells of a result's types, so that they do not depend on the rows of the day.

A program may register loaders of its own. So a type counts only if the values are of its kind.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.rows.sample import Refinement
from parquetx.types.formats import decimal_format
from parquetx.types.type_parser import parse_field

_ADDRESSES = ("inet", "cidr")
_JSON = ("json", "jsonb")
_TYPES = {
    "bool": "bool",
    "int2": "int16",
    "int4": "int32",
    "int8": "int64",
    "oid": "int64",
    # psycopg gives the double nearest to a real's text, which a float32 would change.
    "float4": "double",
    "float8": "double",
    "bytea": "binary",
    "uuid": "uuid",
    "date": "date32",
    "time": "time64[us]",
    "timestamp": "timestamp[us]",
    "timestamptz": "timestamp[us, tz=UTC]",
    "interval": "duration[us]",
    **dict.fromkeys(_JSON, "json"),
}
_MOST_DIGITS = 76
_JSONB_VERSION = b"\1"  # starts a value in the binary format


def is_psycopg(cursor: object) -> bool:
    return isinstance(cursor, getattr(sys.modules.get("psycopg"), "Cursor", ()))


class Result:
    """The columns of a cursor's current result."""

    def __init__(self, cursor: Any) -> None:
        self._columns = [_Column(cursor, column) for column in cursor.description]
        # Such a row may be a list or a dict, and is a single value all the same.
        self.has_scalar_rows = cursor.row_factory is sys.modules["psycopg.rows"].scalar_row

    def refinements(self) -> list[Refinement | None]:
        return [
            partial(_refined, column.field) if column.field else None for column in self._columns
        ]

    def conversions(self, fields: list[ArrowField]) -> dict[int, Callable[[Any], object]]:
        """By position, for the values that must become text to fit their `fields`."""
        return {
            position: column.as_text
            for position, (column, field) in enumerate(zip(self._columns, fields, strict=True))
            if column.as_text and _innermost(field).value_type.kind == "string"
        }


class _Column:
    def __init__(self, cursor: Any, column: Any) -> None:
        info = cursor.adapters.types.get(column.type_code)
        name = info.name if info else None
        is_array = info is not None and column.type_code == info.array_oid
        # psycopg gives text for each type that it has no loader for, such as an enum.
        field: ArrowField | None = parse_field("item", _TYPES.get(name or "", "string"))
        if name == "numeric":
            field = _numeric(column.precision, column.scale)
        self.field = ArrowField("", "+l", children=(field,)) if field and is_array else field
        self.as_text: Callable[[Any], object] | None = None
        if name in _ADDRESSES:
            self.as_text = _address_text
        elif name in _JSON and _parses_json(cursor, info):
            self.as_text = partial(_each, _json_text) if is_array else _json_text


def _numeric(precision: int | None, scale: int | None) -> ArrowField | None:
    """PostgreSQL allows a scale that is negative or above the precision. Parquet does not."""
    if precision is None or scale is None:
        return None
    digits = max(precision - min(scale, 0), scale)
    return (
        ArrowField("item", decimal_format(digits, max(scale, 0)))
        if digits <= _MOST_DIGITS
        else None
    )


def _refined(declared: ArrowField, inferred: ArrowField) -> ArrowField:
    if declared.children and inferred.type.kind == "list":
        # An array's type does not say how many dimensions it has.
        item = inferred.children[0]
        item = _refined(declared if item.type.kind == "list" else declared.children[0], item)
        return inferred.replace(children=(item,))
    if inferred.type.kind in ("null", declared.type.kind):
        return declared.replace(name=inferred.name)
    return inferred


def _innermost(field: ArrowField) -> ArrowField:
    return _innermost(field.children[0]) if field.type.kind == "list" else field


def _parses_json(cursor: Any, info: Any) -> bool:
    """Otherwise a str is JSON text already, and not a JSON string."""
    loader = cursor.adapters.get_loader(info.oid, cursor.format)
    prefix = _JSONB_VERSION if cursor.format and info.name == "jsonb" else b""
    return loader is not None and not isinstance(
        loader(info.oid, cursor).load(prefix + b"[]"), str | bytes
    )


def _json_text(value: object) -> object:
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    except (TypeError, ValueError):  # The column takes it as it is, or refuses its row.
        return value


def _address_text(value: object) -> object:
    return _each(_address_text, value) if isinstance(value, list) else str(value)


def _each(convert: Callable[[Any], object], items: Any) -> list[object]:
    return [None if item is None else convert(item) for item in items]

"""The `filters=` argument: tuples that must all hold, lists of which one must, or an expression."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from parquetx.arrow.ingest import is_arrow
from parquetx.arrow.table import Table
from parquetx.filter.expression import Expression
from parquetx.filter.terms import (
    COMPARISONS,
    CONTAINS,
    EVERY_ROW,
    INTERSECTS,
    MEMBERSHIPS,
    NULL_TESTS,
    STARTS_WITH,
    Filter,
    Filters,
    Junction,
    Not,
    Term,
    all_of,
    any_of,
)
from parquetx.geospatial.box import parse_box

_OPERATORS = (*COMPARISONS, *MEMBERSHIPS, *NULL_TESTS, STARTS_WITH, CONTAINS, INTERSECTS)
_OTHER_SPELLINGS = {"=": "==", "<>": "!=", "startswith": STARTS_WITH, "starts_with": STARTS_WITH}


def parse_filters(filters: Filters) -> Filter:
    if filters is None:
        return EVERY_ROW
    if _is_condition(filters):
        return _parse_condition(filters)
    if isinstance(filters, list | tuple):
        if all(map(_is_condition, filters)):
            return all_of(map(_parse_condition, filters))
        if all(
            isinstance(each, list | tuple) and all(map(_is_condition, each)) for each in filters
        ):
            return any_of([all_of(map(_parse_condition, each)) for each in filters])
    raise TypeError(
        "filters must be a list of (column, operator, value) tuples, a list of such lists, or an"
        f" expression of pyarrow or polars, not {filters!r}"
    )


def _is_condition(item: object) -> bool:
    is_parsed = isinstance(item, Junction | Not | Expression)
    return _is_term(item) or is_parsed or _is_pyarrows(item) or _is_polars(item)


def _parse_condition(item: Any) -> Filter:
    if isinstance(item, Term | Junction | Not | Expression):
        return item
    if _is_pyarrows(item):
        from parquetx.filter.from_pyarrow import PyarrowExpression

        return PyarrowExpression(item)
    if _is_polars(item):
        from parquetx.filter.from_polars import PolarsExpression

        return PolarsExpression(item)
    return _parse_term(item)


def _is_pyarrows(item: object) -> bool:
    return isinstance(item, getattr(sys.modules.get("pyarrow._compute"), "Expression", ()))


def _is_polars(item: object) -> bool:
    return isinstance(item, getattr(sys.modules.get("polars"), "Expr", ()))


def _is_term(item: object) -> bool:
    return isinstance(item, list | tuple) and len(item) > 1 and isinstance(item[1], str)


def _parse_term(item: Sequence[Any]) -> Term:
    column, spelling, *values = item
    if isinstance(column, list | tuple) and all(isinstance(name, str) for name in column):
        column = ".".join(column)
    if not isinstance(column, str):
        raise TypeError(f"a filter starts with a column's name, not {column!r}")
    operator = " ".join(spelling.lower().split())
    operator = _OTHER_SPELLINGS.get(operator, operator)
    if operator in NULL_TESTS:
        if len(values) > 1 or any(value is not None for value in values):
            raise ValueError(f"{operator!r} takes no value, in the filter on {column!r}")
        return Term(column, operator)
    if operator not in _OPERATORS:
        known = ", ".join(map(repr, _OPERATORS))
        raise ValueError(f"{spelling!r} is not a filter's operator: those are {known}")
    if len(values) != 1:
        raise ValueError(f"{operator!r} takes one value, in the filter on {column!r}")
    (value,) = values
    if operator in (*COMPARISONS, STARTS_WITH, CONTAINS):
        return Term(column, operator, value)
    if operator == INTERSECTS:
        return Term(column, operator, parse_box(value, column))
    # A series of pandas gives exact values as it is, and Arrow would make nulls of its NaNs.
    if is_arrow(value) and not hasattr(value, "iloc"):
        value = _exact_values(value)
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise TypeError(
            f"{operator!r} takes a list of values, not {value!r}, in the filter on {column!r}"
        )
    return Term(column, operator, tuple(value))


def _exact_values(array: Any) -> list[Any]:
    """The conversions of polars and pyarrow drop nanoseconds."""
    return Table({"values": array})["values"].to_pylist()

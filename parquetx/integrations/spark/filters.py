"""Spark's filters as ours. They keep every row that Spark would, and Spark checks those again."""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from pyspark.sql import datasource as source

from parquetx._core.arrow.field import ArrowField
from parquetx.read.filter.binding import path_through_structs
from parquetx.read.filter.terms import EVERY_ROW, Alternatives, Term, both

_COMPARISONS: dict[type, str] = {
    source.LessThan: "<",
    source.LessThanOrEqual: "<=",
    source.GreaterThan: ">",
    source.GreaterThanOrEqual: ">=",
}
_MOST_ALTERNATIVES = 16
_DECIMAL_DIGITS = 28  # PySpark rounds a literal to the default context


def translate(
    filters: Iterable[source.Filter], wanted: ArrowField, decoded: ArrowField
) -> Alternatives:
    """`wanted` is Spark's schema, and `decoded` is that schema as it is read."""
    alternatives = EVERY_ROW
    for filter in filters:
        test: Any = filter.child if isinstance(filter, source.Not) else filter
        if column := _column(test.attribute, wanted, decoded):
            more = _translate(test, test is not filter, *column)
            if len(alternatives) * len(more) <= _MOST_ALTERNATIVES:
                alternatives = both(alternatives, more)
    return alternatives


def _column(
    attribute: tuple[str, ...], wanted: ArrowField, decoded: ArrowField
) -> tuple[str, ArrowField] | None:
    """Our name for a column, unless it is read as another type or the name could mean another."""
    root, path = decoded, []
    for name in attribute:
        names = [field.name for field in wanted.children]
        if wanted.format != "+s" or names.count(name) != 1:
            return None
        wanted, decoded = wanted.children[names.index(name)], decoded.children[names.index(name)]
        path.append(decoded)
    dotted = ".".join(field.name for field in path)
    try:
        is_certain = path_through_structs(root, dotted) == path
    except ValueError:
        return None
    return (dotted, decoded) if is_certain and wanted.format == decoded.format else None


def _translate(test: Any, is_negated: bool, column: str, field: ArrowField) -> Alternatives:
    def only(operator: str, value: object = None) -> Alternatives:
        return ((Term(column, operator, value),),)

    if isinstance(test, source.IsNull | source.IsNotNull):
        return only("is null" if isinstance(test, source.IsNull) != is_negated else "is not null")
    values = tuple(test.value) if isinstance(test, source.In) else (test.value,)
    if field.children or field.format.startswith("tD") or any(map(_may_be_rounded, values)):
        return EVERY_ROW
    # Our memberships take NaN to equal itself, as Spark does. They take null to do so too.
    if isinstance(test, source.EqualNullSafe):
        return only("not in" if is_negated else "in", values)
    if isinstance(test, source.EqualTo | source.In):
        known = tuple(value for value in values if value is not None)
        return only("not in", (*known, None)) if is_negated else only("in", known)
    value = test.value
    if is_negated or value is None or value != value:
        return EVERY_ROW
    if isinstance(test, source.StringStartsWith):
        prefix = value.encode()
        return both(only(">=", prefix), only("<", prefix + b"\xff"))  # no byte of UTF-8
    if operator := _COMPARISONS.get(type(test)):
        if operator.startswith(">") and field.format in ("f", "g"):  # NaN is Spark's largest float
            return only(operator, value) + only("in", (math.nan,))
        return only(operator, value)
    return EVERY_ROW


def _may_be_rounded(value: object) -> bool:
    return isinstance(value, Decimal) and len(value.as_tuple().digits) >= _DECIMAL_DIGITS

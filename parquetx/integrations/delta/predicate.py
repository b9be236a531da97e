"""A filter as DataFusion's SQL, for deltalake's own scan. It keeps the native filter's meaning."""

import math
from collections.abc import Container
from fractions import Fraction
from itertools import accumulate

from parquetx._core.arrow.datatype import DataType
from parquetx._core.arrow.field import ArrowField
from parquetx.errors import UnsupportedError
from parquetx.filter.binding import BoundAlternative, BoundPredicate, bind
from parquetx.filter.literals import family_of
from parquetx.filter.terms import Filter
from parquetx.filter.value_set import ABOVE, Cut
from parquetx.schema.select import chooser

_TIME_TYPES = {
    "tdD": "Date32",
    "tsu:": "Timestamp(Microsecond, None)",
    "tsu:UTC": 'Timestamp(Microsecond, Some("UTC"))',
}


def to_sql(filter: Filter, root: ArrowField, keys: Container[str]) -> str:
    return _any_of(bind(filter, chooser(root), keys))


def _any_of(alternatives: list[BoundAlternative]) -> str:
    """It is never null, so it can be negated."""
    return _joined("OR", list(map(_all_of, alternatives)))


def _all_of(alternative: BoundAlternative) -> str:
    if alternative.expressions:
        raise UnsupportedError(
            "deltalake's own scan takes only an expression that tuples could state too"
        )
    choices = [
        f"({'NOT ' * is_negated}{_any_of(inner)})" for inner, is_negated in alternative.choices
    ]
    return _joined("AND", [*map(_predicate, alternative.predicates), *choices])


def _joined(word: str, parts: list[str]) -> str:
    """As a balanced tree, since DataFusion limits an expression's depth."""
    if len(parts) < 2:
        return parts[0] if parts else "TRUE" if word == "AND" else "FALSE"
    half = len(parts) // 2
    return f"({_joined(word, parts[:half])} {word} {_joined(word, parts[half:])})"


def _predicate(predicate: BoundPredicate) -> str:
    if predicate.boxes:
        raise UnsupportedError("deltalake's own scan cannot test geometries", column=predicate.name)
    if predicate.is_on_elements:
        raise UnsupportedError(
            "deltalake's own scan cannot look into a list or a map", column=predicate.name
        )
    if predicate.keys is not None:
        raise UnsupportedError(
            "deltalake's own scan cannot filter a variant", column=predicate.name
        )
    (top, *members), field, values = predicate.path, predicate.path[-1], predicate.values
    steps = [_quoted(top.name, '"'), *(f"[{_quoted(member.name)}]" for member in members)]
    *parents, column = accumulate(steps)
    if family_of(field) == "float":
        # The sum makes -0.0 equal 0.0. It also hides the column's bounds from DataFusion, which
        # would take a NaN for the one other value in its file.
        column = f"(CAST({column} AS DOUBLE) + 0.0)"
    edges = [_above(column, field, cut) for cut in values.cuts]
    edges = ["TRUE"] * values.starts_inside + edges + ["FALSE"]
    intervals = [
        f"({low} AND NOT {high})" for low, high in zip(edges[::2], edges[1::2], strict=False)
    ]
    test = _joined("OR", intervals)
    if family_of(field) == "float":  # to DataFusion, NaN is the greatest value
        test = (
            f"(isnan({column}) OR {test})"
            if values.has_nan
            else f"(NOT isnan({column}) AND {test})"
        )
    # To DataFusion, a required member is never null, even in a struct that is.
    is_null = _joined("OR", [f"{name} IS NULL" for name in (*parents, column)])
    return f"({is_null} OR {test})" if values.has_null else f"(NOT ({is_null}) AND {test})"


def _above(column: str, field: ArrowField, cut: Cut) -> str:
    """Whether the column's value lies above the cut."""
    (value, side), family = cut, family_of(field)
    comparison = ">" if side == ABOVE else ">="
    if family == "boolean":
        return f"(CAST({column} AS INT) {comparison} {value})"
    if family == "float":
        return f"({column} {comparison} CAST('{value + 0.0}' AS DOUBLE))"
    if not (type := field.type).has_range:
        if type.kind == "string":
            try:
                return f"({column} {comparison} {_quoted(value.decode())})"
            except UnicodeDecodeError:  # The end of the strings with a prefix need not be text.
                column = f"arrow_cast({column}, 'Binary')"
        return f"({column} {comparison} X'{value.hex()}')"
    if math.isinf(value):
        return "TRUE" if value < 0 else "FALSE"
    units = Fraction(value) * 10**type.scale / type.tick
    least = math.floor(units) + 1 if side == ABOVE else math.ceil(units)
    if not type.lowest < least <= type.highest:
        return "TRUE" if least <= type.lowest else "FALSE"
    return f"({column} >= {_literal(least, type)})"


def _literal(units: int, type: DataType) -> str:
    if type.unit:
        return f"arrow_cast({units}, '{_TIME_TYPES[type.format]}')"
    if type.kind == "decimal":
        whole, fraction = divmod(abs(units), 10**type.scale)
        text = f"{'-' * (units < 0)}{whole}.{fraction:0{type.scale}}"
        return f"CAST('{text}' AS DECIMAL({type.precision}, {type.scale}))"
    return str(units)


def _quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, 2 * mark) + mark

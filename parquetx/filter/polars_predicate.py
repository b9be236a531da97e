"""The predicate that polars gives to a scan, as terms. What is not recognised is left to polars."""

import math
from typing import Any, NamedTuple

import polars as pl

from parquetx._core.arrow.datatype import DataType
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.polars_enum import is_enum
from parquetx.filter.expression import (
    DEEPEST,
    MIRRORED,
    FieldAt,
    Pushdown,
    joined,
    never_null,
    null_for_null,
)
from parquetx.filter.polars_json import (
    DOUBLE,
    INTEGERS,
    WORDS,
    Node,
    constant,
    is_constant,
    operands,
    plain_literal,
    tree_of,
    typed,
)
from parquetx.filter.terms import (
    CONTAINS,
    EVERY_ROW,
    NO_ROW,
    STARTS_WITH,
    Filter,
    Not,
    Term,
    any_of,
)

_COMPARISONS = {"Eq": "==", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_BOUNDS = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
_DIGITS_OF_DOUBLE = 15  # Decimals with no more become distinct doubles, in the same order.


def translate_predicate(predicate: pl.Expr, field_at: FieldAt) -> Pushdown:
    """Of what polars' optimizer has given to a scan."""
    return _Translator(field_at).rows_where(tree_of(predicate))


class _Operand(NamedTuple):
    name: str
    field: ArrowField
    cast: Node = None  # the type that it is compared in, if that is not its own

    @property
    def may_overflow(self) -> bool:
        """A date that is too far away for a timestamp becomes null."""
        return self.cast is not None and self.field.value_type.kind == "date"

    def compares_exactly(self, type: DataType, values: list[Any]) -> bool:
        """Whether polars orders its values against these literals as a term does."""
        own = self.field.value_type
        if own.kind == "null" or self.field.children:
            return False
        match self.cast:
            case None if own.kind in ("timestamp", "duration"):
                unit = "ms" if own.unit == "s" else own.unit
                return (type.kind, type.unit, bool(type.zone)) == (own.kind, unit, bool(own.zone))
            case None:
                return type.kind == own.kind and (own.kind != "float" or type == own)
            case "Float64" if type == DOUBLE and own.kind in ("integer", "decimal"):
                most = 10.0 ** (_DIGITS_OF_DOUBLE - own.scale)
                return 0 <= own.scale <= _DIGITS_OF_DOUBLE and all(abs(v) < most for v in values)
            case "Float64":
                return type == DOUBLE and own.kind == "float"
            case str(name) if name in INTEGERS and own.kind == type.kind == "integer":
                wide = INTEGERS[name]
                return wide.lowest <= own.lowest and own.highest <= wide.highest
            case {"Decimal": [int(precision), int(scale)]} if own.kind in ("integer", "decimal"):
                is_wider = scale >= own.scale and own.highest < 10 ** (
                    precision - scale + own.scale
                )
                return is_wider and type.kind == "decimal"
            case {"Datetime": ["Microseconds" | "Milliseconds" as unit, None]}:
                return own.unit == "D" and type.format == ("tsu:" if "Micro" in unit else "tsm:")
        return False


class _Translator:
    def __init__(self, field_at: FieldAt) -> None:
        self._field_at = field_at

    def rows_where(self, node: Node, outcome: bool = True, depth: int = 0) -> Pushdown:
        """A row for which the node is null has neither outcome."""
        if depth > DEEPEST:
            return Pushdown()
        match node:
            case {"Alias": [inner, _]}:
                return self.rows_where(inner, outcome, depth + 1)
            case {"Function": {"function": {"Boolean": "Not"}, "input": [inner]}}:
                return self.rows_where(inner, not outcome, depth + 1)
            case {"BinaryExpr": {"op": op}} if op in WORDS:
                parts = [self.rows_where(each, outcome, depth + 1) for each in operands(node)]
                return joined("and" if outcome == (WORDS[op] == "and") else "or", parts)
            case {"Ternary": {"predicate": condition, "truthy": truthy, "falsy": falsy}}:
                holds = self.rows_where(condition, True, depth + 1)
                fails = Pushdown(Not(holds.filter), True) if holds.is_exact else Pushdown()
                ways = [
                    joined("and", [rows, self.rows_where(branch, outcome, depth + 1)])
                    for rows, branch in ((holds, truthy), (fails, falsy))
                ]
                return joined("or", ways)
            case {"Literal": {"Scalar": {"Boolean": value} | {"Null": value}}}:
                return Pushdown(EVERY_ROW if value is outcome else NO_ROW, True)
            case {"BinaryExpr": {"op": "EqValidity" | "NotEqValidity" as op, **sides}}:
                equal = self.rows_where({"BinaryExpr": {"op": "Eq", **sides}})
                if equal.is_exact:
                    return never_null(equal.filter, outcome == (op == "EqValidity"))
            case {"BinaryExpr": {"left": left, "op": op, "right": right}} if op in _COMPARISONS:
                if plain_literal(left) or is_constant(left):
                    return self._compare(right, MIRRORED[_COMPARISONS[op]], left, outcome)
                return self._compare(left, _COMPARISONS[op], right, outcome)
            case {"Function": {"function": {"Boolean": {"IsBetween": how}}, "input": [x, *ends]}}:
                bounds = zip(_BOUNDS[how["closed"]], ends, strict=True)
                parts = [self._compare(x, operator, end, outcome) for operator, end in bounds]
                return joined("and" if outcome else "or", parts)
            case _ if (flag := self._operand(node)) and flag.field.type.kind == "boolean":
                if flag.cast is None:
                    return Pushdown(Term(flag.name, "==", outcome), True)
            case {"Function": {"function": function, "input": [subject, *arguments]}}:
                if operand := self._operand(subject):
                    return _test(function, operand, arguments, outcome)
        return Pushdown()

    def _compare(self, subject: Node, operator: str, literal: Node, outcome: bool) -> Pushdown:
        operand = self._operand(subject)
        if not operand or (value := _value_for(operand, literal)) is None:
            return Pushdown()
        if is_enum(operand.field) and operator not in ("==", "!="):  # It has an order of its own.
            return Pushdown()
        term = Term(operand.name, operator, value)
        passes: Filter = term
        if operand.field.value_type.kind == "float" and operator in (">", ">="):
            passes = any_of([term, Term(operand.name, "in", (math.nan,))])
        pushdown = null_for_null(passes, outcome)
        return pushdown._replace(is_exact=not operand.may_overflow)

    def _operand(self, node: Node) -> _Operand | None:
        cast, path = None, list[str]()
        match node:
            case {"Cast": {"expr": node, "dtype": {"Literal": cast}}}:
                pass
        while True:
            match node:
                case {"Function": {"function": {"StructExpr": step}, "input": [node]}}:
                    if "FieldByName" not in step:
                        return None
                    path.insert(0, step["FieldByName"])
                case {"Column": name} if field := self._field_at((name, *path)):
                    return _Operand(".".join([name, *path]), field, cast)
                case _:
                    return None


def _test(function: Node, operand: _Operand, arguments: list[Node], outcome: bool) -> Pushdown:
    """Of a function of one column."""
    name, field, cast = operand
    kind = None if cast else field.value_type.kind
    argument = arguments[0] if len(arguments) == 1 else None
    match function:
        case {"Boolean": "IsNull" | "IsNotNull" as test} if kind:
            return never_null(Term(name, "is null"), outcome == (test == "IsNull"))
        case {"Boolean": "IsNan" | "IsNotNan" as test} if kind == "float":
            return null_for_null(Term(name, "in", (math.nan,)), outcome == (test == "IsNan"))
        case {"Boolean": "IsInfinite"} if kind == "float":
            return null_for_null(Term(name, "in", (-math.inf, math.inf)), outcome)
        case {"Boolean": "IsFinite"} if kind == "float":
            others = Term(name, "in", (-math.inf, math.inf, math.nan))
            return null_for_null(others, not outcome)
        case {"Boolean": {"IsIn": {"nulls_equal": nulls_equal}}} if not operand.may_overflow:
            lists = constant(argument)
            if lists is None or lists.dtype != pl.List or lists.has_nulls():
                return Pushdown()
            type, values = typed(lists[0].drop_nulls())
            if not operand.compares_exactly(type, values):
                return Pushdown()
            if not nulls_equal:
                return null_for_null(Term(name, "in", tuple(values)), outcome)
            nulls = [None] * lists[0].has_nulls()
            return never_null(Term(name, "in", (*values, *nulls)), outcome)
        case {"StringExpr": "StartsWith"} | {"BinaryExpr": "StartsWith"}:
            if kind in ("string", "binary") and (prefix := _value_for(operand, argument)):
                return null_for_null(Term(name, STARTS_WITH, prefix), outcome)
        case {"ListExpr": {"Contains": _}} | {"ArrayExpr": {"Contains": _}} if kind == "list":
            if (element := _value_for(_Operand(name, field.children[0]), argument)) is not None:
                return null_for_null(Term(name, CONTAINS, element), outcome)
    return Pushdown()


def _value_for(operand: _Operand, node: Node) -> Any:
    """None for a null, and if polars might compare the constant in another way than a term."""
    type, values = plain_literal(node) or typed(constant(node))
    return values[0] if values and operand.compares_exactly(type, values) else None

"""polars' expressions as filters, with the meaning that they have in polars.

polars has rules of its own for the types of a comparison: it may cast the column, or round the
literal. So only what its optimizer gives is translated, in which those rules have been applied.
That is read in its JSON form, and whatever is not recognised there is left to polars.
"""

import datetime as dt
import json
import math
import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from io import StringIO
from typing import Any, NamedTuple

import polars as pl
from polars.io.plugins import register_io_source

from parquetx._core.arrow.datatype import DataType, data_type
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.polars_enum import is_enum
from parquetx.arrow.table import Table
from parquetx.filter.expression import (
    DEEPEST,
    MIRRORED,
    Expression,
    FieldAt,
    Pushdown,
    joined,
    never_null,
    null_for_null,
)
from parquetx.filter.terms import (
    CONTAINS,
    EVERY_ROW,
    NO_ROW,
    STARTS_WITH,
    Filter,
    Not,
    Term,
    Word,
    any_of,
)
from parquetx.types.formats import decimal_format, root_of

_Node = Any  # of the JSON form

_WORDS: dict[str, Word] = {"And": "and", "LogicalAnd": "and", "Or": "or", "LogicalOr": "or"}
_COMPARISONS = {"Eq": "==", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_BOUNDS = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
_INTEGERS = {
    **{f"Int{8 << power}": data_type(format) for power, format in enumerate("csil")},
    **{f"UInt{8 << power}": data_type(format) for power, format in enumerate("CSIL")},
    "Int128": data_type("_pli128"),
}
_CHAIN_START = '{"BinaryExpr":{"left":'
_CHAIN_LINK = re.compile(r',"op":"(\w+)","right":')
_DOUBLE = data_type("g")
_NEAR_DAYS = 700_000  # from 1970, which Python's dates hold
_DIGITS_OF_DOUBLE = 15  # Decimals with no more become distinct doubles, in the same order.


class PolarsExpression(Expression):
    def __init__(self, expression: pl.Expr) -> None:
        if expression.meta.has_multiple_outputs():
            raise ValueError(f"a filter needs its columns' names, and no selector: {expression}")
        self._expression = expression
        self.columns = _names(expression)

    def translate(self, field_at: FieldAt) -> Pushdown:
        return _optimize_and_translate(self._expression, field_at, 0)

    def evaluate(self, table: Table) -> object:
        frame = table.to_polars()
        if not self.columns:
            return pl.select(self._expression).to_series().new_from_index(0, table.num_rows)
        if not table.num_rows and not _is_for_each_row(self._expression, frame.schema):
            raise ValueError(f"a filter must test each row on its own, unlike {self._expression}")
        return frame.with_columns(self._expression.alias(""))[""]


def translate_predicate(predicate: pl.Expr, field_at: FieldAt) -> Pushdown:
    """Of what polars' optimizer has given to a scan."""
    return _Translator(field_at).rows_where(_tree_of(predicate))


def _names(expression: pl.Expr) -> list[str]:
    return list(dict.fromkeys(expression.meta.root_names()))


def _tree_of(expression: pl.Expr) -> _Node:
    try:
        return _parse(expression.meta.serialize(format="json"))
    except (pl.exceptions.PolarsError, RecursionError, ValueError):
        return None


def _parse(text: str) -> _Node:
    """A chain such as `a | b | c` is nested as deep as it is long, so a loop parses its links."""
    decoder, position, length = json.JSONDecoder(), 0, 0
    while text.startswith(_CHAIN_START, position):
        position, length = position + len(_CHAIN_START), length + 1
    node, position = decoder.raw_decode(text, position)
    for _ in range(length):
        if not (link := _CHAIN_LINK.match(text, position)):
            return json.loads(text)
        right, position = decoder.raw_decode(text, link.end())
        node = {"BinaryExpr": {"left": node, "op": link[1], "right": right}}
        position += len("}}")
    return node


def _optimize_and_translate(expression: pl.Expr, field_at: FieldAt, depth: int) -> Pushdown:
    """The optimizer needs the type of each column. Where some are unknown, it gets the parts."""
    if (tree := _tree_of(expression)) is None:
        return Pushdown()
    names = _names(expression)
    fields = [field for name in names if (field := field_at((name,)))]
    if len(fields) == len(names):
        predicate = _optimized(expression, Table._empty(root_of(fields)).to_polars().schema)
        return Pushdown() if predicate is None else translate_predicate(predicate, field_at)
    match tree:
        case {"BinaryExpr": {"op": word}} if word in _WORDS and fields and depth < DEEPEST:
            parts = expression.meta.pop()
            return joined(
                _WORDS[word], [_optimize_and_translate(part, field_at, depth + 1) for part in parts]
            )
    return Pushdown()


def _optimized(expression: pl.Expr, schema: pl.Schema) -> pl.Expr | None:
    """As a scan gets it. None unless it gets all of it."""
    predicates: list[pl.Expr | None] = [None]

    def source(columns: object, predicate: pl.Expr | None, *_: object) -> Iterator[pl.DataFrame]:
        predicates.append(predicate)
        yield pl.DataFrame(schema=schema)

    plan = register_io_source(source, schema=schema).filter(expression)
    if not _filters_after_scan(plan):
        plan.collect()
    return predicates[-1]


def _filters_after_scan(plan: pl.LazyFrame) -> bool:
    return plan.explain().startswith("FILTER")


def _is_for_each_row(expression: pl.Expr, schema: pl.Schema) -> bool:
    """Each of polars' two answers is no for some expressions that are."""
    with suppress(AttributeError, pl.exceptions.PolarsError):
        if expression.meta.is_row_separable():
            return True
    source = register_io_source(lambda *_: iter(()), schema=schema)
    return not _filters_after_scan(source.filter(expression))


class _Operand(NamedTuple):
    name: str
    field: ArrowField
    cast: _Node = None  # the type that it is compared in, if that is not its own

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
            case "Float64" if type == _DOUBLE and own.kind in ("integer", "decimal"):
                most = 10.0 ** (_DIGITS_OF_DOUBLE - own.scale)
                return 0 <= own.scale <= _DIGITS_OF_DOUBLE and all(abs(v) < most for v in values)
            case "Float64":
                return type == _DOUBLE and own.kind == "float"
            case str(name) if name in _INTEGERS and own.kind == type.kind == "integer":
                wide = _INTEGERS[name]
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

    def rows_where(self, node: _Node, outcome: bool = True, depth: int = 0) -> Pushdown:
        """A row for which the node is null has neither outcome."""
        if depth > DEEPEST:
            return Pushdown()
        match node:
            case {"Alias": [inner, _]}:
                return self.rows_where(inner, outcome, depth + 1)
            case {"Function": {"function": {"Boolean": "Not"}, "input": [inner]}}:
                return self.rows_where(inner, not outcome, depth + 1)
            case {"BinaryExpr": {"op": op}} if op in _WORDS:
                parts = [self.rows_where(each, outcome, depth + 1) for each in _operands(node)]
                return joined("and" if outcome == (_WORDS[op] == "and") else "or", parts)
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
                if _plain_literal(left) or _is_constant(left):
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

    def _compare(self, subject: _Node, operator: str, literal: _Node, outcome: bool) -> Pushdown:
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

    def _operand(self, node: _Node) -> _Operand | None:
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


def _test(function: _Node, operand: _Operand, arguments: list[_Node], outcome: bool) -> Pushdown:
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
            lists = _constant(argument)
            if lists is None or lists.dtype != pl.List or lists.has_nulls():
                return Pushdown()
            type, values = _typed(lists[0].drop_nulls())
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


def _operands(chain: _Node) -> Iterator[_Node]:
    """Of a chain of "and", or of "or"."""
    word, pending = _WORDS[chain["BinaryExpr"]["op"]], [chain]
    while pending:
        match node := pending.pop():
            case {"BinaryExpr": {"op": op, "left": left, "right": right}} if _WORDS.get(op) == word:
                pending += right, left
            case _:
                yield node


def _is_constant(node: _Node) -> bool:
    """Not of floats, which polars' parser of JSON need not give back to the last bit."""
    match node:
        case {"Literal": {"Scalar": scalar}}:
            return not any(kind.startswith("Float") for kind in scalar)
        case {"Literal": {"Series": _}}:
            return True
        case {"Cast": {"expr": inner}} | {"Alias": [inner, _]}:
            return _is_constant(inner)
        case {"Function": {"function": {"StringExpr": {"Strptime": _}}, "input": inputs}}:
            return all(map(_is_constant, inputs))
    return False


def _constant(node: _Node) -> pl.Series | None:
    """It has one element."""
    if not _is_constant(node):
        return None
    expression = pl.Expr.deserialize(StringIO(json.dumps(node)), format="json")
    series = pl.select(expression).to_series()
    return series if len(series) == 1 else None


def _value_for(operand: _Operand, node: _Node) -> Any:
    """None for a null, and if polars might compare the constant in another way than a term."""
    type, values = _plain_literal(node) or _typed(_constant(node))
    return values[0] if values and operand.compares_exactly(type, values) else None


def _plain_literal(node: _Node) -> tuple[DataType, list[Any]] | None:
    """The commonest need no query of polars'. JSON has null for NaN and for the infinities."""
    match node:
        case {"Literal": {"Scalar": {"Float64": float(value)}}}:
            return _DOUBLE, [value]
        case {"Literal": {"Scalar": {"Float32": float(value)}}}:
            return data_type("f"), array("f", [value]).tolist()
        case {"Literal": {"Scalar": {"String": str(text)}}}:
            return data_type("u"), [text]
        case {"Literal": {"Scalar": {"Decimal": [int(units), int(precision), int(scale)]}}}:
            return data_type(decimal_format(precision, scale)), [Decimal(f"{units}E{-scale}")]
        case {"Literal": {"Scalar": {"Date": int(days)}}} if abs(days) < _NEAR_DAYS:
            return data_type("tdD"), [dt.date(1970, 1, 1) + dt.timedelta(days)]
        case {"Literal": {"Scalar": dict(scalar)}} if names := scalar.keys() & _INTEGERS:
            return _INTEGERS[name := names.pop()], [scalar[name]]
    return None


def _typed(series: pl.Series | None) -> tuple[DataType, list[Any]]:
    """With the null type for what no term takes."""
    if series is None or series.dtype.is_nested() or series.dtype in (pl.Object, pl.Null):
        return data_type("n"), []
    column = Table({"": series})[0]
    return column._data.field.value_type, column.to_pylist()

"""pyarrow's expressions as filters, with the meaning that they have in pyarrow.

Where pyarrow would cast one side of a comparison, it may round. Such terms are left to it.
"""

import math
from collections.abc import Callable
from typing import Any

import pyarrow as pa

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
from parquetx.filter.pyarrow_tree import Call, FieldRef, Literal, Subtree, columns_in, parse
from parquetx.filter.terms import EVERY_ROW, NO_ROW, STARTS_WITH, Term
from parquetx.types.formats import WIDE_INTEGERS

_COMPARISONS = {
    "equal": "==",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_MAY_BE_NAN = ("float", None)  # of kinds
_NULLS_MATCH = 0  # of SetLookupOptions
_NOT_A_TIME = -(2**63)  # to NumPy, which carries the literals
_LARGEST_EXACT_INTEGERS = {"float": 2**24, "double": 2**53}


class PyarrowExpression(Expression):
    def __init__(self, expression: Any) -> None:
        if (tree := parse(expression)) is None:
            raise ValueError(f"a filter needs its columns' names, and not positions: {expression}")
        self._expression, self._tree = expression, tree
        self.columns = columns_in(tree)

    def __reduce__(self) -> tuple[object, ...]:
        return PyarrowExpression, (self._expression,)

    def translate(self, field_at: FieldAt) -> Pushdown:
        def type_at(path: tuple[str, ...]) -> pa.DataType | None:
            if (field := field_at(path)) is None or field.format in WIDE_INTEGERS:
                return None
            return pa.struct([]) if field.children else pa.field(field).type

        return Translator(type_at).rows_where(self._tree)

    def evaluate(self, table: Table) -> object:
        from pyarrow import acero

        source = acero.Declaration("table_source", acero.TableSourceNodeOptions(table.to_pyarrow()))
        project = acero.Declaration("project", acero.ProjectNodeOptions([self._expression]))
        return acero.Declaration.from_sequence([source, project]).to_table(use_threads=False)[0]


class Translator:
    """`type_at` gives a field's type, or None if the file does not hold it as it is compared."""

    def __init__(self, type_at: Callable[[tuple[str, ...]], pa.DataType | None]) -> None:
        self._type_at = type_at

    def rows_where(self, node: Subtree, outcome: bool = True, depth: int = 0) -> Pushdown:
        """A row for which the node is null has neither outcome."""
        if depth > DEEPEST:
            return Pushdown()
        match node:
            case Call("invert", [inner]):
                return self.rows_where(inner, not outcome, depth + 1)
            case Call("and_kleene" | "or_kleene" as function):
                parts = [self.rows_where(each, outcome, depth + 1) for each in _operands(node)]
                return joined("and" if outcome == (function == "and_kleene") else "or", parts)
            case Call("if_else", [condition, first, second]):  # as DuckDB spells IN
                ways = [
                    [
                        self.rows_where(*each, depth + 1)
                        for each in ((condition, way), (then, outcome))
                    ]
                    for way, then in ((True, first), (False, second))
                ]
                return joined("or", [joined("and", parts) for parts in ways])
            case Literal(value) if value.type == pa.bool_():
                return Pushdown(EVERY_ROW if value[0].as_py() is outcome else NO_ROW, True)
            case FieldRef(path) if self._type_at(path) == pa.bool_():
                return Pushdown(Term(".".join(path), "==", outcome), True)
            case Call(function, [FieldRef(path), Literal(value)]) if function in _COMPARISONS:
                return self._compare(path, _COMPARISONS[function], value, outcome)
            case Call(function, [Literal(value), FieldRef(path)]) if function in _COMPARISONS:
                return self._compare(path, MIRRORED[_COMPARISONS[function]], value, outcome)
            case Call(_, [FieldRef(path)]) if (column := self._type_at(path)) is not None:
                return _test(node, ".".join(path), column, outcome)
        return Pushdown()

    def _compare(
        self, path: tuple[str, ...], operator: str, value: pa.Array, outcome: bool
    ) -> Pushdown:
        column, value = self._type_at(path), _decoded(value)
        if column is None or value.null_count or not _compare_exactly(column, value):
            return Pushdown()
        return null_for_null(Term(".".join(path), operator, *_literals(value)), outcome)


def _test(call: Call, name: str, column: pa.DataType, outcome: bool) -> Pushdown:
    """Of a function of one column."""
    options, is_float = call.options or {}, pa.types.is_float32(column) or column == pa.float64()
    match call.function:
        case "is_valid":
            return never_null(Term(name, "is not null"), outcome)
        case "is_null" if not options["nan_is_null"].as_py() or _kind(column) not in _MAY_BE_NAN:
            return never_null(Term(name, "is null"), outcome)
        case "is_null" if is_float:
            return never_null(Term(name, "in", (None, math.nan)), outcome)
        case "is_nan" if is_float:
            return null_for_null(Term(name, "in", (math.nan,)), outcome)
        case "starts_with" if _kind(column) == "bytes" and not options["ignore_case"].as_py():
            prefix = options["pattern"].as_buffer().to_pybytes()
            return null_for_null(Term(name, STARTS_WITH, prefix), outcome)
        # pyarrow looks floats up by their bits, after it has rounded them to the column's type.
        case "is_in" if _kind(column) != "float":
            values = _decoded(options["value_set"].values)
            nulls_match = options["null_matching_behavior"].as_py() == _NULLS_MATCH
            if nulls_match and _compare_exactly(column, values):
                return never_null(Term(name, "in", _literals(values)), outcome)
    return Pushdown()


def _operands(call: Call) -> list[Subtree]:
    """Of a chain of calls to one function."""
    found: list[Subtree] = []
    pending = call.arguments[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, Call) and node.function == call.function:
            pending += node.arguments[::-1]
        else:
            found.append(node)
    return found


def _kind(type: pa.DataType) -> str | None:
    if pa.types.is_dictionary(type):
        return _kind(type.value_type)
    name = str(type).partition("[")[0].partition("(")[0].rstrip("0123456789")
    if name == "timestamp":
        return "local timestamp" if type.tz is None else "instant"
    if name.endswith(("string", "binary", "_view")) and not type.num_fields:
        return "bytes"
    kind = {"uint": "int", "double": "float"}.get(name, name)
    return kind if kind in ("int", "float", "decimal", "bool", "date", "time", "duration") else None


def _compare_exactly(column: pa.DataType, values: pa.Array) -> bool:
    kinds = _kind(column), _kind(values.type)
    is_long_time = pa.types.is_temporal(values.type) and values.type.bit_width == 64
    if is_long_time and _NOT_A_TIME in values.view(pa.int64()).to_pylist():
        return False
    if kinds == ("float", "int"):
        return bool(abs(values[0].as_py()) <= _LARGEST_EXACT_INTEGERS.get(str(column), 0))
    return kinds == ("decimal", "int") or (kinds[0] is not None and kinds[0] == kinds[1])


def _decoded(values: pa.Array) -> pa.Array:
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def _literals(values: pa.Array) -> tuple[Any, ...]:
    """Times as NumPy's scalars or pyarrow's, since Python's cannot hold them all."""
    if pa.types.is_time(values.type):
        return tuple(values)
    if pa.types.is_temporal(values.type):
        return tuple(values.to_numpy(zero_copy_only=False))
    return tuple(values.to_pylist())

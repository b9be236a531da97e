"""The JSON form of a polars expression: its nodes, and the constants among them."""

import datetime as dt
import json
import re
from array import array
from collections.abc import Iterator
from decimal import Decimal
from io import StringIO
from typing import Any

import polars as pl

from parquetx._core.arrow.datatype import DataType, data_type
from parquetx.arrow.table import Table
from parquetx.filter.terms import (
    Word,
)
from parquetx.types.formats import decimal_format

Node = Any  # of the JSON form

WORDS: dict[str, Word] = {"And": "and", "LogicalAnd": "and", "Or": "or", "LogicalOr": "or"}
INTEGERS = {
    **{f"Int{8 << power}": data_type(format) for power, format in enumerate("csil")},
    **{f"UInt{8 << power}": data_type(format) for power, format in enumerate("CSIL")},
    "Int128": data_type("_pli128"),
}
_CHAIN_START = '{"BinaryExpr":{"left":'
_CHAIN_LINK = re.compile(r',"op":"(\w+)","right":')
DOUBLE = data_type("g")
_NEAR_DAYS = 700_000  # from 1970, which Python's dates hold


def tree_of(expression: pl.Expr) -> Node:
    try:
        return _parse(expression.meta.serialize(format="json"))
    except (pl.exceptions.PolarsError, RecursionError, ValueError):
        return None


def _parse(text: str) -> Node:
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


def operands(chain: Node) -> Iterator[Node]:
    """Of a chain of "and", or of "or"."""
    word, pending = WORDS[chain["BinaryExpr"]["op"]], [chain]
    while pending:
        match node := pending.pop():
            case {"BinaryExpr": {"op": op, "left": left, "right": right}} if WORDS.get(op) == word:
                pending += right, left
            case _:
                yield node


def is_constant(node: Node) -> bool:
    """Not of floats, which polars' parser of JSON need not give back to the last bit."""
    match node:
        case {"Literal": {"Scalar": scalar}}:
            return not any(kind.startswith("Float") for kind in scalar)
        case {"Literal": {"Series": _}}:
            return True
        case {"Cast": {"expr": inner}} | {"Alias": [inner, _]}:
            return is_constant(inner)
        case {"Function": {"function": {"StringExpr": {"Strptime": _}}, "input": inputs}}:
            return all(map(is_constant, inputs))
    return False


def constant(node: Node) -> pl.Series | None:
    """It has one element."""
    if not is_constant(node):
        return None
    expression = pl.Expr.deserialize(StringIO(json.dumps(node)), format="json")
    series = pl.select(expression).to_series()
    return series if len(series) == 1 else None


def plain_literal(node: Node) -> tuple[DataType, list[Any]] | None:
    """The commonest need no query of polars'. JSON has null for NaN and for the infinities."""
    match node:
        case {"Literal": {"Scalar": {"Float64": float(value)}}}:
            return DOUBLE, [value]
        case {"Literal": {"Scalar": {"Float32": float(value)}}}:
            return data_type("f"), array("f", [value]).tolist()
        case {"Literal": {"Scalar": {"String": str(text)}}}:
            return data_type("u"), [text]
        case {"Literal": {"Scalar": {"Decimal": [int(units), int(precision), int(scale)]}}}:
            return data_type(decimal_format(precision, scale)), [Decimal(f"{units}E{-scale}")]
        case {"Literal": {"Scalar": {"Date": int(days)}}} if abs(days) < _NEAR_DAYS:
            return data_type("tdD"), [dt.date(1970, 1, 1) + dt.timedelta(days)]
        case {"Literal": {"Scalar": dict(scalar)}} if names := scalar.keys() & INTEGERS:
            return INTEGERS[name := names.pop()], [scalar[name]]
    return None


def typed(series: pl.Series | None) -> tuple[DataType, list[Any]]:
    """With the null type for what no term takes."""
    if series is None or series.dtype.is_nested() or series.dtype in (pl.Object, pl.Null):
        return data_type("n"), []
    column = Table({"": series})[0]
    return column._data.field.value_type, column.to_pylist()

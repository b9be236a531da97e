"""polars' expressions as filters, with the meaning that they have in polars.

polars has rules of its own for the types of a comparison: it may cast the column, or round the
literal. So only what its optimizer gives is translated, in which those rules have been applied.
"""

from collections.abc import Iterator
from contextlib import suppress

import polars as pl
from polars.io.plugins import register_io_source

from parquetx.arrow.table import Table
from parquetx.filter.expression import (
    DEEPEST,
    Expression,
    FieldAt,
    Pushdown,
    joined,
)
from parquetx.filter.polars_json import WORDS, tree_of
from parquetx.filter.polars_predicate import translate_predicate
from parquetx.types.formats import root_of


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


def _names(expression: pl.Expr) -> list[str]:
    return list(dict.fromkeys(expression.meta.root_names()))


def _optimize_and_translate(expression: pl.Expr, field_at: FieldAt, depth: int) -> Pushdown:
    """The optimizer needs the type of each column. Where some are unknown, it gets the parts."""
    if (tree := tree_of(expression)) is None:
        return Pushdown()
    names = _names(expression)
    fields = [field for name in names if (field := field_at((name,)))]
    if len(fields) == len(names):
        predicate = _optimized(expression, Table._empty(root_of(fields)).to_polars().schema)
        return Pushdown() if predicate is None else translate_predicate(predicate, field_at)
    match tree:
        case {"BinaryExpr": {"op": word}} if word in WORDS and fields and depth < DEEPEST:
            parts = expression.meta.pop()
            return joined(
                WORDS[word], [_optimize_and_translate(part, field_at, depth + 1) for part in parts]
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

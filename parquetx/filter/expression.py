"""An expression of another engine, which keeps the meaning that it has there."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.table import Table
from parquetx.filter.terms import EVERY_ROW, Filter, Not, Term, Word, all_of, any_of, columns_of

# Gives the field at a path through structs, or None if no term can name that field.
FieldAt: TypeAlias = Callable[[tuple[str, ...]], ArrowField | None]

# What is nested deeper is left to the engine, since a filter is walked by recursion.
DEEPEST = 32
# The comparison with its two sides swapped.
MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Pushdown(NamedTuple):
    """A filter that keeps every row that an expression keeps. If it `is_exact`, no other."""

    filter: Filter = EVERY_ROW
    is_exact: bool = False


def joined(word: Word, parts: Iterable[Pushdown]) -> Pushdown:
    parts = list(parts)
    filter = (all_of if word == "and" else any_of)([part.filter for part in parts])
    return Pushdown(filter, all(part.is_exact for part in parts))


def never_null(test: Filter, outcome: bool) -> Pushdown:
    """The rows with this outcome, for a test that is true or false in every row."""
    return Pushdown(test if outcome else Not(test), True)


def null_for_null(test: Filter, outcome: bool) -> Pushdown:
    """The same for a test that is null where its one column is."""
    if outcome:
        return Pushdown(test, True)
    (column,) = columns_of(test)
    return Pushdown(all_of([Not(test), Term(column, "is not null")]), True)


class Expression(ABC):
    """Unless its translation is exact, its engine tests the rows that the translation leaves."""

    columns: Sequence[str]  # the top-level ones that it names

    @abstractmethod
    def translate(self, field_at: FieldAt) -> Pushdown: ...

    @abstractmethod
    def evaluate(self, table: Table) -> object:
        """An Arrow array of a boolean for each row of its `columns`. A null counts as false."""

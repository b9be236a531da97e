"""A filter as a tree of and, or and not. A row passes a node or does not: there is no null."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

if TYPE_CHECKING:
    from parquetx.filter.expression import Expression

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
MEMBERSHIPS = ("in", "not in")
NULL_TESTS = ("is null", "is not null")
STARTS_WITH, CONTAINS, INTERSECTS = "starts with", "contains", "intersects"

Word: TypeAlias = Literal["and", "or"]


class Term(NamedTuple):
    column: str
    operator: str
    value: Any = None  # a tuple for a membership, and a Box for INTERSECTS

    def __reduce__(self) -> tuple[Any, ...]:
        """pyarrow pickles a scalar as its Python value, which may be rounded or out of range."""
        from parquetx.filter.literals import unwrap

        is_list = self.operator in MEMBERSHIPS
        value = tuple(map(unwrap, self.value)) if is_list else unwrap(self.value)
        return Term, (self.column, self.operator, value)


class Junction(NamedTuple):
    word: Word
    parts: "tuple[Filter, ...]"


class Not(NamedTuple):
    """The rows that `part` does not pass, those with a null among them."""

    part: "Filter"


class EngineExpression(Protocol):
    """One of pyarrow or of polars."""

    def is_null(self) -> Any: ...


Filter: TypeAlias = "Term | Junction | Not | Expression"
Filters: TypeAlias = "Sequence[Any] | EngineExpression | Expression | None"

EVERY_ROW = Junction("and", ())
NO_ROW = Junction("or", ())


def all_of(parts: Iterable[Filter]) -> Filter:
    return _joined("and", parts)


def any_of(parts: Iterable[Filter]) -> Filter:
    return _joined("or", parts)


def _joined(word: Word, parts: Iterable[Filter]) -> Filter:
    flat = tuple([each for part in parts for each in operands(part, word)])
    if (decisive := NO_ROW if word == "and" else EVERY_ROW) in flat:
        return decisive
    return flat[0] if len(flat) == 1 else Junction(word, flat)


def operands(filter: Filter, word: Word) -> Sequence[Filter]:
    """The parts that, joined by `word`, are the filter. Only terms and expressions are negated."""
    match filter:
        case Junction(own, parts) if own == word:
            return [each for part in parts for each in operands(part, word)]
        case Not(Junction(own, parts)):
            opposite: Word = "and" if own == "or" else "or"
            return operands(Junction(opposite, tuple(map(Not, parts))), word)
        case Not(Not(part)):
            return operands(part, word)
    return (filter,)


def leaves_of(filter: Filter) -> "Iterator[Term | Expression]":
    if isinstance(filter, Junction):
        for part in filter.parts:
            yield from leaves_of(part)
    elif isinstance(filter, Not):
        yield from leaves_of(filter.part)
    else:
        yield filter


def columns_of(filter: Filter) -> list[str]:
    """Each once."""
    names: dict[str, None] = {}
    for leaf in leaves_of(filter):
        names |= dict.fromkeys((leaf.column,) if isinstance(leaf, Term) else leaf.columns)
    return list(names)


def relaxed(filter: Filter, is_known: Callable[[str], bool]) -> Filter:
    """It passes all that the filter does, and has no term on a column that is not known."""
    filter = all_of([filter])
    if isinstance(filter, Junction):
        return _joined(filter.word, [relaxed(part, is_known) for part in filter.parts])
    return filter if any(map(is_known, columns_of(filter))) else EVERY_ROW

"""Ties a filter's terms to the columns of a schema, and joins those that are on one column."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from parquetx._core.arrow.field import ArrowField
from parquetx.errors import SchemaError
from parquetx.filter.expression import Expression
from parquetx.filter.literals import (
    Exact,
    exact_of_text,
    family_of,
    to_exact,
    type_of_literals,
    unwrap,
)
from parquetx.filter.paths import field_at, path_through_structs, path_to_elements
from parquetx.filter.terms import (
    COMPARISONS,
    CONTAINS,
    INTERSECTS,
    MEMBERSHIPS,
    NULL_TESTS,
    STARTS_WITH,
    Filter,
    Junction,
    Not,
    Term,
    operands,
)
from parquetx.filter.value_set import ValueSet, accepted_by, complement, intersection, union
from parquetx.filter.variant import accepted_in_variant
from parquetx.geospatial.box import Box
from parquetx.types.type_text import format_type
from parquetx.types.variant import is_variant
from parquetx.variant.paths import parse_path


class BoundPredicate(NamedTuple):
    """What one alternative asks of one column."""

    name: str
    path: list[ArrowField]  # from a top-level field down
    values: ValueSet
    origin: Filter  # the terms that it was made from
    is_on_text: bool = False  # the column's values are text, to be read as the type in `path`
    boxes: tuple[Box, ...] = ()  # if any, a value is also WKB whose box meets one of them
    keys: tuple[str, ...] | None = None  # if `path` ends at a variant, the way on into its values
    is_on_elements: bool = False  # `path` goes into a list or a map, and one element must pass

    @property
    def subject(self) -> tuple[object, ...]:
        """Predicates with the same one can be `united`."""
        return self.name, self.is_on_text and self.path[0], bool(self.boxes), self.is_on_elements

    @property
    def is_one_set(self) -> bool:
        """Whether a row passes just if its one value is among `values`."""
        return not (self.boxes or self.is_on_elements)

    def opposite(self) -> "BoundPredicate":
        """Of one that `is_one_set`."""
        return self._replace(values=complement(self.values), origin=Not(self.origin))

    def admits(self, value: object) -> bool:
        """Of a partition column's value."""
        if self.is_on_text and isinstance(value, str):
            return self.values.has(_folder_value(value, self.path[0]))
        return self.values.has(*to_exact((value,), self.path[0], self.name))


class BoundAlternative(NamedTuple):
    """A row must pass all of it."""

    predicates: Sequence[BoundPredicate]
    choices: "Sequence[Choice]" = ()
    expressions: Sequence[Expression] = ()  # for their engine to evaluate


class Choice(NamedTuple):
    """Alternatives of which a row must pass one, or none if it `is_negated`."""

    alternatives: list[BoundAlternative]
    is_negated: bool = False


def bind(
    filter: Filter,
    choose: Callable[[str], ArrowField],
    from_text: Container[str] = (),
    untyped: Container[str] = (),
    into_variants: bool = True,
) -> list[BoundAlternative]:
    """The alternatives of which a row must pass one. `choose` gives the schema with one column.

    The values of the columns `from_text` come from text, so literals may be such text too. Those
    that are `untyped` have stayed text, and are compared in the type of each term's literals.
    """
    return _Binder(choose, from_text, untyped, into_variants).alternatives(filter)


def expressions_in(alternatives: Iterable[BoundAlternative]) -> Iterator[Expression]:
    for alternative in alternatives:
        yield from alternative.expressions
        for choice in alternative.choices:
            yield from expressions_in(choice.alternatives)


def united(predicates: Sequence[BoundPredicate]) -> BoundPredicate:
    """It passes the rows that any of them passes."""
    if len(predicates) == 1:
        return predicates[0]
    return predicates[0]._replace(
        values=union([each.values for each in predicates]),
        origin=Junction("or", tuple([each.origin for each in predicates])),
        boxes=tuple([box for each in predicates for box in each.boxes]),
    )


class _Binder:
    def __init__(
        self,
        choose: Callable[[str], ArrowField],
        from_text: Container[str],
        untyped: Container[str],
        into_variants: bool,
    ) -> None:
        self._choose, self._into_variants = choose, into_variants
        self._from_text, self._untyped = from_text, untyped
        self._paths: dict[tuple[str, bool], list[ArrowField]] = {}

    def alternatives(self, filter: Filter) -> list[BoundAlternative]:
        bound: list[BoundAlternative] = []
        alone: dict[tuple[object, ...], list[BoundPredicate]] = {}
        for alternative in map(self._all_of, operands(filter, "or")):
            predicates, choices, expressions = alternative
            if len(predicates) == 1 and not (choices or expressions):
                alone.setdefault(predicates[0].subject, []).append(predicates[0])
            elif len(choices) == 1 and not (predicates or expressions or choices[0].is_negated):
                bound += choices[0].alternatives
            else:
                bound.append(alternative)
        return bound + [BoundAlternative([united(same)]) for same in alone.values()]

    def _all_of(self, filter: Filter) -> BoundAlternative:
        # Equalities first, as they tend to leave the fewest rows.
        parts = map(self._part, sorted(operands(filter, "and"), key=_is_no_equality))
        on_column: dict[tuple[object, ...], list[BoundPredicate]] = {}
        others: list[BoundPredicate] = []
        choices: list[Choice] = []
        expressions: list[Expression] = []
        for part in parts:
            choices += part.choices
            expressions += part.expressions
            for each in part.predicates:
                if each.is_one_set:
                    on_column.setdefault(each.subject, []).append(each)
                else:
                    others.append(each)
        predicates = [*map(_intersected, on_column.values()), *others]
        # Geometries are the dearest to test. Text that cannot be compared is an error only where
        # the other terms hold.
        predicates.sort(key=lambda each: (bool(each.boxes), each.is_on_text))
        return BoundAlternative(predicates, choices, expressions)

    def _part(self, filter: Filter) -> BoundAlternative:
        if isinstance(filter, Term):
            return BoundAlternative([self._predicate(filter)])
        if isinstance(filter, Expression):
            pushed = filter.translate(cache(partial(field_at, self._choose)))
            bound = self._all_of(pushed.filter)
            return bound if pushed.is_exact else bound._replace(expressions=[filter])
        if not isinstance(filter, Not):
            inner = self.alternatives(filter)
            return inner[0] if len(inner) == 1 else BoundAlternative((), [Choice(inner)])
        if not isinstance(filter.part, Term):
            assert isinstance(filter.part, Expression)
            opposite = BoundAlternative((), expressions=[filter.part])
        elif (predicate := self._predicate(filter.part)).is_one_set:
            return BoundAlternative([predicate.opposite()])
        else:
            opposite = BoundAlternative([predicate])
        return BoundAlternative((), [Choice([opposite], is_negated=True)])

    def _predicate(self, term: Term) -> BoundPredicate:
        name, literals = term.column, _literals(term)
        path, is_partition = self._path(name, term.operator == CONTAINS), name in self._from_text
        if term.operator == INTERSECTS:
            return _meeting(term, path, is_partition)
        if term.operator == CONTAINS:
            values = _accepted(term, literals, path[-1], False)
            has_elements = path[-1].type.kind != "null"
            return BoundPredicate(name, path, values, term, is_on_elements=has_elements)
        if term.operator == STARTS_WITH and not isinstance(unwrap(term.value), str | bytes):
            raise TypeError(
                f"{STARTS_WITH!r} takes a str or bytes, not {term.value!r},"
                f" in the filter on {name!r}"
            )
        if self._into_variants and is_variant(path[-1]):
            _check_not_null(term, map(unwrap, literals))
            values = accepted_in_variant(term.operator, literals, name)
            return BoundPredicate(name, path, values, term, keys=_keys(name, path))
        kind = type_of_literals(name, literals) if name in self._untyped else None
        values = _accepted(term, literals, kind or path[-1], is_partition)
        return BoundPredicate(name, [kind] if kind else path, values, term, bool(kind))

    def _path(self, name: str, to_elements: bool = False) -> list[ArrowField]:
        if (path := self._paths.get((name, to_elements))) is None:
            find = path_to_elements if to_elements else path_through_structs
            path = find(self._choose(name), name, self._into_variants)
            self._paths[name, to_elements] = path
        return path


def _is_no_equality(filter: Filter) -> bool:
    return not (isinstance(filter, Term) and filter.operator in ("==", "in"))


def _intersected(predicates: list[BoundPredicate]) -> BoundPredicate:
    if len(predicates) == 1:
        return predicates[0]
    return predicates[0]._replace(
        values=intersection([each.values for each in predicates]),
        origin=Junction("and", tuple([each.origin for each in predicates])),
    )


def _meeting(term: Term, path: list[ArrowField], is_partition: bool) -> BoundPredicate:
    name, type = term.column, path[-1].value_type
    if is_partition or type.kind not in ("binary", "null") or type.form == "fixed":
        found = "a partition column" if is_partition else format_type(path[-1])
        raise TypeError(f"{INTERSECTS!r} needs a column of WKB, but {name!r} is {found}")
    return BoundPredicate(name, path, accepted_by("is not null", []), term, boxes=(term.value,))


def _literals(term: Term) -> tuple[Any, ...]:
    if term.operator in (*NULL_TESTS, INTERSECTS):
        return ()
    return term.value if term.operator in MEMBERSHIPS else (term.value,)


def _folder_value(text: str, field: ArrowField) -> Exact:
    try:
        return exact_of_text(text, field)
    except SchemaError:
        raise TypeError(
            f"cannot compare the folder value {text!r} of the column {field.name!r} with a"
            f" {family_of(field).replace('decimal', 'number')}"
        ) from None


def _accepted(
    term: Term, literals: tuple[Any, ...], field: ArrowField, takes_text: bool
) -> ValueSet:
    if term.operator in ("<", "<=", ">", ">=") and family_of(field) == "interval":
        raise TypeError(f"cannot use {term.operator} on {term.column!r}: intervals have no order")
    if term.operator == STARTS_WITH and family_of(field) != "bytes":
        if family_of(field) == "null":
            return ValueSet()
        raise TypeError(
            f"{STARTS_WITH!r} needs strings or bytes, but {term.column!r} is {format_type(field)}"
        )
    if (
        takes_text
        and term.operator != STARTS_WITH
        and any(isinstance(literal, str) for literal in literals)
    ):
        values = [
            exact_of_text(each, field)
            if isinstance(each, str)
            else to_exact((each,), field, term.column)[0]
            for each in literals
        ]
    else:
        values = to_exact(literals, field, term.column)
    _check_not_null(term, values)
    return accepted_by("in" if term.operator == CONTAINS else term.operator, values)


def _check_not_null(term: Term, values: Iterable[object]) -> None:
    if term.operator == CONTAINS and None in values:
        raise ValueError(f"{CONTAINS!r} cannot look for a null, in the filter on {term.column!r}")
    if term.operator in COMPARISONS and any(value is None for value in values):
        raise ValueError(
            f"nothing is {term.operator} null: use ({term.column!r}, 'is null') or 'is not null'"
        )


def _keys(name: str, path: list[ArrowField]) -> tuple[str, ...]:
    column = ".".join(field.name for field in path)
    return () if name == column else parse_path(name[len(column) + 1 :])

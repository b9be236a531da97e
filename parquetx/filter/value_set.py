"""The values that one or more terms accept in a column, as a set of intervals."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from parquetx.filter.literals import Exact
from parquetx.filter.terms import STARTS_WITH

# A place between values: just below one or just above it.
Cut: TypeAlias = tuple[Exact, int]
BELOW, ABOVE = 0, 1

_SIDES = {"<": BELOW, ">=": BELOW, "<=": ABOVE, ">": ABOVE}


class ValueSet(NamedTuple):
    """Going up from the least value, each cut enters the set or leaves it."""

    cuts: Sequence[Cut] = ()
    starts_inside: bool = False
    has_nan: bool = False
    has_null: bool = False

    def has(self, value: Exact) -> bool:
        if value is None:
            return self.has_null
        return self.has_nan if value != value else self.is_inside(self.rank(value))

    def rank(self, value: Exact) -> int:
        """The number of cuts below it."""
        return bisect_right(self.cuts, (value, BELOW))

    def is_inside(self, rank: int) -> bool:
        return self.starts_inside != rank % 2


def complement(values: ValueSet) -> ValueSet:
    return ValueSet(values.cuts, not values.starts_inside, not values.has_nan, not values.has_null)


def union(sets: Sequence[ValueSet]) -> ValueSet:
    return _in_at_least(1, sets)


def intersection(sets: Sequence[ValueSet]) -> ValueSet:
    return _in_at_least(len(sets), sets)


def _in_at_least(least: int, sets: Sequence[ValueSet]) -> ValueSet:
    """One sweep over all cuts, which counts the sets that it is inside."""
    if len(sets) == 1:
        return sets[0]
    steps: dict[Cut, int] = {}
    for values in sets:
        step = -1 if values.starts_inside else 1
        for cut in values.cuts:
            steps[cut] = steps.get(cut, 0) + step
            step = -step
    _, *flags = zip(*sets, strict=True)
    inside, nans, nulls = map(sum, flags)
    starts_inside, cuts = inside >= least, []
    for cut in sorted(steps):
        if (inside >= least) != (inside + steps[cut] >= least):
            cuts.append(cut)
        inside += steps[cut]
    return ValueSet(cuts, starts_inside, nans >= least, nulls >= least)


def accepted_by(operator: str, values: list[Exact]) -> ValueSet:
    """Null fails every comparison and NaN all but "!=". In a list, each matches itself."""
    if operator in ("is null", "is not null"):
        is_null = operator == "is null"
        return ValueSet((), not is_null, not is_null, is_null)
    if operator == STARTS_WITH:
        return _starting_with(*values) if values else ValueSet()
    ordered = sorted({value for value in values if value is not None and value == value})
    if operator in _SIDES:
        cuts = [(value, _SIDES[operator]) for value in ordered]
        return ValueSet(cuts, bool(cuts) and operator.startswith("<"))
    cuts = [(value, side) for value in ordered for side in (BELOW, ABOVE)]
    is_negated = operator in ("!=", "not in")
    if operator in ("==", "!="):
        return ValueSet(cuts, is_negated, is_negated)
    has_nan, has_null = any(value != value for value in values), None in values
    return ValueSet(cuts, is_negated, has_nan != is_negated, has_null != is_negated)


def _starting_with(prefix: bytes) -> ValueSet:
    """They end at the least bytes that are greater and do not start so, if there are such."""
    cuts = [(prefix, BELOW)]
    if start := prefix.rstrip(b"\xff"):
        cuts.append((start[:-1] + bytes([start[-1] + 1]), BELOW))
    return ValueSet(cuts)

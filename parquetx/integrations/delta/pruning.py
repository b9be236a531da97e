"""Rules files out by the statistics in the log."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any

from parquetx._core.arrow.datatype import NANOSECONDS
from parquetx._core.arrow.field import ArrowField
from parquetx.filter.binding import BoundPredicate
from parquetx.filter.literals import Exact, family_of, to_exact
from parquetx.filter.value_set import ValueSet
from parquetx.integrations.delta.log import Log
from parquetx.integrations.delta.schema import TYPE_CHANGES
from parquetx.metadata.calendar import FIRST_COMMON_DATE
from parquetx.metadata.java_zones import FIRST_COMMON_INSTANT

_MILLISECOND, _MINUTE, _DAY = 10**6, 60 * 10**9, NANOSECONDS["D"]
_WHOLE_OFFSETS = 738 * _DAY  # 1972-01-09, by when the last zone had given up its odd seconds
_FIRST_COMMON_TIMES = {
    "date": FIRST_COMMON_DATE * _DAY,
    "timestamp": (FIRST_COMMON_INSTANT + 2) * _DAY,
}
_DIGITS_OF_A_DOUBLE = 15


class LogStatistics:
    """They are kept under the names that `name_of` gives."""

    def __init__(self, log: Log, name_of: Callable[[ArrowField], str]) -> None:
        self._log, self._name_of = log, name_of

    @cached_property
    def _by_file(self) -> list[tuple[Any, ...]]:
        parts = "num_records", "null_count", "min", "max"
        return list(zip(*map(self._log.for_each_file, parts), strict=True))

    def may_match(self, file: int, predicate: BoundPredicate) -> bool:
        field, values = predicate.path[-1], predicate.values
        # Bounds from before a type was widened are read as the new type, and may then be others.
        if predicate.is_on_elements or field.children or TYPE_CHANGES in (field.metadata or {}):
            return True
        rows, *by_column = self._by_file[file]
        nulls, least, greatest = (self._entry(tree, predicate.path) for tree in by_column)
        if nulls != 0 and values.has_null:
            return True
        if nulls is not None and nulls == rows:
            return False
        if values.has_nan and family_of(field) == "float":  # most writers leave it out of bounds
            return True
        return _overlaps(values, *_widened(field, least, greatest))

    def _entry(self, tree: Any, path: list[ArrowField]) -> Any:
        for field in path:
            tree = tree.get(self._name_of(field)) if isinstance(tree, dict) else None
        return tree


def _widened(field: ArrowField, least: Any, greatest: Any) -> tuple[Exact, Exact]:
    """Bounds that hold whatever the log's writer has cut off or rounded. None is no bound."""
    if isinstance(least, bytes) or isinstance(greatest, bytes):
        return None, None  # the protocol does not say how they are spelled
    if isinstance(greatest, str):
        # It may be a prefix, to which Spark adds U+FFFD, though there are greater characters.
        greatest = greatest.rstrip("\ufffd").encode() + b"\xff"
    low, high = (
        bound if bound == bound else None
        for bound in to_exact((least, greatest), field, field.name)
    )
    margin: int | Fraction = 0
    if (type := field.type).kind in _FIRST_COMMON_TIMES:
        # An old bound may be a number of the hybrid calendar, which the file's values leave.
        common = _FIRST_COMMON_TIMES[type.kind]
        low, high = None if low is None or low < common else low, high and max(high, common)
    if type.kind == "timestamp":
        # Some writers print a bound in a zone, and cut the zone's offset to whole minutes.
        low = None if low is None else low - _MILLISECOND - _MINUTE * (low < _WHOLE_OFFSETS)
        high = None if high is None else high + _MILLISECOND + _MINUTE * (high < _WHOLE_OFFSETS)
    elif type.kind == "decimal":  # some writers go through a double
        if type.precision > _DIGITS_OF_A_DOUBLE:
            return None, None
        margin = Fraction(1, 10**type.scale)
    if margin:
        return None if low is None else low - margin, None if high is None else high + margin
    return low, high


def _overlaps(values: ValueSet, low: Exact, high: Exact) -> bool:
    first = 0 if low is None else values.rank(low)
    last = len(values.cuts) if high is None else values.rank(high)
    return first != last or values.is_inside(first)

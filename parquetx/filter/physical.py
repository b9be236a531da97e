"""A set of values in the terms of one file's column: its stored numbers or bytes."""

import math
import struct
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import groupby
from typing import Any, NamedTuple

from parquetx._core.arrow.datatype import NANOSECONDS, DataType
from parquetx._core.arrow.field import ArrowField
from parquetx.filter.literals import Exact
from parquetx.filter.value_set import ABOVE, Cut, ValueSet
from parquetx.geospatial.box import Box
from parquetx.metadata.java_zones import FIRST_COMMON_INSTANT
from parquetx.metadata.trust import ALL_BOUNDS, Provenance, Trust, trust_in
from parquetx.schema.enums import BOOLEAN, BYTE_ARRAY, INT32, INT64, INT96
from parquetx.schema.nodes import Node
from parquetx.types.formats import WIDE_INTEGERS

_MOST_PROBES = 1024  # with more, a bloom filter has a false positive anyway
_FLOAT_CODES = {16: "<e", 32: "<f", 64: "<d"}
_INTEGER_WIDTHS = {INT32: 4, INT64: 8}
_WIDEST_DECIMAL = 32
_AFTER_ANY_REBASING = (FIRST_COMMON_INSTANT + 2) * NANOSECONDS["D"]


class PhysicalPredicate(NamedTuple):
    """What the native `Condition` is made from."""

    column: Node
    trust: Trust
    valid_level: int
    matches_null: bool
    matches_nan: bool
    starts_inside: bool
    boundaries: list[int] | list[bytes]  # each the least stored value above a cut
    order: str = "bytes"
    bits: int = 0
    probes: list[bytes] | None = None  # all values that match, if they are few, as PLAIN has them
    nanoseconds_per_tick: int = 0  # for INT96
    boxes: Sequence[Box] = ()  # for geometries, which have no boundaries
    edges: int = 0  # a member of the native Edges
    is_on_elements: bool = False  # a row matches if any of its values does


def to_physical(
    values: ValueSet,
    column: Node,
    path: list[ArrowField],
    wanted: ArrowField,
    provenance: Provenance,
    rounds_int96: bool,
) -> PhysicalPredicate:
    """`path` has the file's fields down to the one that is tested, which is read as `wanted`."""
    level = sum(field.nullable for field in path)
    predicate = PhysicalPredicate(
        column,
        trust_in(provenance, column),
        level,
        values.has_null,
        values.has_nan,
        values.starts_inside,
        [],
    )
    stored = path[-1].value_type
    if column.physical_type is BOOLEAN and not path[-1].children:
        predicate = _of_integers(predicate, values, "unsigned", 8, 1)._replace(probes=None)
    elif not stored.has_range:
        predicate = _of_bytes(predicate, values)
    elif stored.kind == "float":
        predicate = _of_floats(predicate, values, 8 * stored.width)
    elif stored.format in WIDE_INTEGERS:
        # Only polars knows the order of their bounds.
        predicate = predicate._replace(trust=trust_in(provenance, column, ALL_BOUNDS))
        predicate = _of_wide_integers(predicate, values, stored.is_signed, wanted.value_type.tick)
    elif column.physical_type is INT96:
        has_gap = not rounds_int96 and _has_gap_in(values, stored.tick)
        tick = 1 if has_gap else min(stored.tick, wanted.value_type.tick)
        predicate = _of_integers(predicate, values, "signed", 64, tick)
        predicate = predicate._replace(probes=None, nanoseconds_per_tick=tick)
    else:
        predicate = _of_scaled(predicate, values, stored, wanted.value_type)
    # A bloom filter holds the stored numbers.
    if column.rebase and not (values.cuts and values.cuts[0][0] >= _AFTER_ANY_REBASING):
        return predicate._replace(probes=None)
    return predicate


def reading(column: Node, provenance: Provenance) -> PhysicalPredicate:
    """One that statistics never decide. It stands for a column that a filter decodes."""
    return PhysicalPredicate(column, trust_in(provenance, column), -1, True, True, True, [])


def _has_gap_in(values: ValueSet, tick: int) -> bool:
    """Whether two cuts lie within one tick, where a column of such ticks would not be looked at."""
    ticks = [value // tick for value, _ in values.cuts if isinstance(value, int) and value % tick]
    return len(set(ticks)) < len(ticks)


def _without_pairs(boundaries: Iterable[Any]) -> list[Any]:
    """Two cuts with no stored value between them cancel out."""
    return [boundary for boundary, run in groupby(boundaries) if len(list(run)) % 2]


def _few_keys(starts_inside: bool, boundaries: list[int]) -> list[int] | None:
    if starts_inside or len(boundaries) % 2:
        return None
    intervals = list(zip(boundaries[::2], boundaries[1::2], strict=True))
    if sum(stop - start for start, stop in intervals) > _MOST_PROBES:
        return None
    return [key for interval in intervals for key in range(*interval)]


def _of_bytes(predicate: PhysicalPredicate, values: ValueSet) -> PhysicalPredicate:
    boundaries = _without_pairs(value + b"\0" * side for value, side in values.cuts)
    points = boundaries[::2]
    is_list = not values.starts_inside and boundaries[1::2] == [point + b"\0" for point in points]
    return predicate._replace(
        boundaries=boundaries, probes=points if is_list and len(points) <= _MOST_PROBES else None
    )


def _of_scaled(
    predicate: PhysicalPredicate, values: ValueSet, stored: DataType, wanted: DataType
) -> PhysicalPredicate:
    column = predicate.column
    # Plain integers that are read as times count in the wanted unit.
    tick = wanted.tick if stored.kind == "integer" else stored.tick
    step = Fraction(1, 10**stored.scale) if stored.scale else tick
    if column.physical_type in _INTEGER_WIDTHS:
        width = stored.width if stored.kind == "integer" else _INTEGER_WIDTHS[column.physical_type]
        order = "signed" if stored.is_signed else "unsigned"
        return _of_integers(predicate, values, order, 8 * width, step)
    width = column.type_length or _WIDEST_DECIMAL
    if width <= 8:
        return _of_integers(predicate, values, "short decimal", 8 * width, step)
    predicate = _of_integers(predicate, values, "long decimal", 8 * width, step)
    keys: list[Any] = predicate.boundaries
    return predicate._replace(
        boundaries=[key.to_bytes(width, signed=True) for key in keys],
        probes=None if column.physical_type is BYTE_ARRAY else predicate.probes,  # lengths vary
    )


def _of_wide_integers(
    predicate: PhysicalPredicate, values: ValueSet, is_signed: bool, tick: int
) -> PhysicalPredicate:
    order = "signed" if is_signed else "unsigned"
    predicate = _of_integers(predicate, values, order, 128, tick)
    keys: list[Any] = predicate.boundaries
    return predicate._replace(
        order=f"wide {order}",
        boundaries=[key.to_bytes(16, "little", signed=is_signed) for key in keys],
        probes=predicate.probes and [probe[::-1] for probe in predicate.probes],
    )


def _of_integers(
    predicate: PhysicalPredicate, values: ValueSet, order: str, bits: int, step: int | Fraction
) -> PhysicalPredicate:
    """A stored integer counts `step`s."""
    lowest = 0 if order == "unsigned" else -(1 << bits - 1)
    beyond = lowest + (1 << bits)

    def key_above(cut: Cut) -> int:
        value, side = cut
        if isinstance(value, float):
            if math.isinf(value):
                return lowest if value < 0 else beyond
            value = Fraction(value)
        key: int = value // step + 1 if side == ABOVE else -(-value // step)
        return min(max(key, lowest), beyond)

    keys = _without_pairs([lowest] * values.starts_inside + list(map(key_above, values.cuts)))
    few = _few_keys(False, keys)
    starts_inside = keys[:1] == [lowest]
    return predicate._replace(
        order=order,
        bits=bits,
        starts_inside=starts_inside,
        boundaries=[key for key in keys if lowest < key < beyond],
        probes=None if few is None else _plain_integers(few, predicate.column, bits),
    )


def _plain_integers(keys: list[int], column: Node, bits: int) -> list[bytes]:
    if column.physical_type not in _INTEGER_WIDTHS:
        return [(key % (1 << bits)).to_bytes(bits // 8) for key in keys]
    width, sign = _INTEGER_WIDTHS[column.physical_type], 1 << bits - 1
    # Writers disagree on how to extend a narrow integer to 32 bits.
    words = {word for key in keys for word in (key % (2 * sign), (key + sign) % (2 * sign) - sign)}
    return list({(word % (1 << 8 * width)).to_bytes(width, "little") for word in words})


def _of_floats(predicate: PhysicalPredicate, values: ValueSet, bits: int) -> PhysicalPredicate:
    """Keys rise with the floats' values: -0.0 has -1, 0.0 has 0, and NaNs lie at both ends."""
    infinity = _float_key(math.inf, bits)
    ends_inside = values.starts_inside != len(values.cuts) % 2
    keys = _without_pairs(
        [~infinity] * (values.starts_inside != values.has_nan)
        + [_float_key_above(cut, bits) for cut in values.cuts]
        + [infinity + 1] * (ends_inside != values.has_nan)
    )
    few = _few_keys(values.has_nan, keys)
    return predicate._replace(
        order="floating",
        bits=bits,
        starts_inside=values.has_nan,
        boundaries=keys,
        probes=None if few is None else [_float_bytes(key, bits) for key in few],
    )


def _float_key(value: Exact, bits: int) -> int:
    """Of the nearest float."""
    try:
        packed = struct.pack(_FLOAT_CODES[bits], float(abs(value)))
    except OverflowError:
        packed = struct.pack(_FLOAT_CODES[bits], math.inf)
    magnitude = int.from_bytes(packed, "little")
    return ~magnitude if value < 0 else magnitude


def _float_bytes(key: int, bits: int) -> bytes:
    return (~key | 1 << bits - 1 if key < 0 else key).to_bytes(bits // 8, "little")


def _float_key_above(cut: Cut, bits: int) -> int:
    value, side = cut
    key = _float_key(value, bits)
    (nearest,) = struct.unpack(_FLOAT_CODES[bits], _float_bytes(key, bits))
    is_above = nearest > value or (nearest == value and side != ABOVE)
    if nearest == 0:  # the two zeros stay together
        return -1 if is_above else 1
    return key if is_above else key + 1

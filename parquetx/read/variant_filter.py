"""A filter on a field of a variant, as conditions on the columns that may hold that field.

A row matches in one of three ways: by the field's `typed_value`, by a `value` that has the field in
the variant encoding, or by lacking the field. In most row groups of a shredded field, statistics
rule out all but the first, and the filter is then that of any other column.
"""

from collections.abc import Sequence
from itertools import pairwise

from parquetx._core.arrow.field import ArrowField
from parquetx._core.filter.condition import Condition
from parquetx._core.read.row_selection import RowSelection
from parquetx._core.read.scan import Scan
from parquetx._core.runtime.budget import MemoryBudget
from parquetx._core.variant.primitives import primitive_field
from parquetx._core.variant.row_filter import ValueTest
from parquetx.errors import ParquetError
from parquetx.filter.binding import BoundPredicate
from parquetx.filter.physical import to_physical
from parquetx.filter.value_set import ValueSet, accepted_by
from parquetx.filter.variant import CONTAINERS, variant_family, within
from parquetx.metadata.trust import Provenance
from parquetx.read.fetching import prefetch_pages
from parquetx.read.layout import ViewLayout
from parquetx.read.pruning import Pruner, Requirement
from parquetx.schema.from_arrow import to_parquet_schema
from parquetx.schema.nodes import Node
from parquetx.types.formats import leaves, root_of
from parquetx.variant.paths import member, shredded_fields

_NULL, _NOT_NULL = accepted_by("is null", []), accepted_by("is not null", [])


def filter_variant(
    predicate: BoundPredicate, whole: ViewLayout, threads: int, budget: MemoryBudget
) -> list[list[Requirement]]:
    """The ways in which a row matches. None are given if no row of such files has the field."""
    keys, values = predicate.keys or (), predicate.values
    if (layout := whole.of_variant(predicate.path, keys)) is None:
        return []
    path = [layout.fields[0]]
    for _ in predicate.path[1:]:
        path.append(path[-1].children[0])
    rest = list(keys)
    while rest and (
        field := next((f for f in shredded_fields(path[-1]) if f.name == rest[0]), None)
    ):
        path += [member(path[-1], "typed_value") or field, field]
        del rest[0]

    def condition(field: ArrowField, accepted: ValueSet) -> Condition:
        column = _first_column([*path, field], layout.columns)
        return _condition(accepted, column, [*path, field], layout.metadata.provenance)

    typed, value = None if rest else member(path[-1], "typed_value"), member(path[-1], "value")
    ways: list[list[Requirement]] = []
    if typed:
        ways.append([condition(typed, within(values, variant_family(typed)))])
    if value:
        ways.append([condition(value, _NOT_NULL), _Encoded(predicate, layout, threads, budget)])
    if ways and values.has_null:
        ways.append([condition(field, _NULL) for field in (typed, value) if field])
    return ways


def _condition(
    values: ValueSet, column: Node, path: list[ArrowField], provenance: Provenance
) -> Condition:
    return Condition(to_physical(values, column, path, path[-1], provenance, False))


def _first_column(path: list[ArrowField], columns: Sequence[Node]) -> Node:
    """Of the last field of `path`. `columns` are those of its first."""
    position = 0
    for parent, child in pairwise(path):
        before = parent.children[: parent.children.index(child)]
        position += len(list(leaves(root_of(before))))
    return columns[position]


class _Encoded:
    """Reads the field as `columns=` would, and tests each value in the terms of its own type."""

    def __init__(
        self, predicate: BoundPredicate, layout: ViewLayout, threads: int, budget: MemoryBudget
    ) -> None:
        self._predicate, self._layout = predicate, layout
        self._threads, self._budget = threads, budget
        values, provenance = predicate.values, layout.metadata.provenance
        self.conditions = [
            _condition(_NOT_NULL, column, [leaf], provenance)
            for column, leaf in zip(layout.columns, leaves(root_of(layout.fields)), strict=True)
        ]

        def condition_for(type: int, scale: int) -> Condition:
            field = primitive_field(type, scale)
            (column,) = to_parquet_schema(root_of([field]), False).columns
            return _condition(within(values, variant_family(field)), column, [field], provenance)

        containers = within(values, CONTAINERS).starts_inside
        self._test = ValueTest(condition_for, values.has_null, containers)

    def keep(self, groups: list[RowSelection], pruner: Pruner) -> list[RowSelection]:
        return [self._keep(rows, pruner) for rows in groups]

    def _keep(self, rows: RowSelection, pruner: Pruner) -> RowSelection:
        layout, budget, spent = self._layout, self._budget, self._budget.spent
        prefetch_pages([(rows, layout.columns)])
        pruner.note_decoded(rows, self.conditions)
        try:
            scan = Scan(
                layout.fields, layout.columns, threads=self._threads, budget=budget, resumable=False
            )
            (column,) = layout.finish(scan.read([rows]), rows.count)
            for conversion in layout.conversions.values():
                column = conversion.apply(column, self._threads, budget)
            for _ in self._predicate.path[1:]:
                column = column.child(0)
            return self._test.keep(rows, column, len(self._predicate.keys or ()))
        except ParquetError as error:
            error.row_group = rows.row_group
            raise error.locate(file=rows.file.name, column=self._predicate.name) from None
        finally:
            budget.spent = spent

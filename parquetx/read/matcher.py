"""A query's filter at work on the files of a table."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from parquetx._core.filter.condition import Condition
from parquetx._core.read.row_selection import RowSelection
from parquetx._core.runtime.budget import MemoryBudget
from parquetx.errors import naming
from parquetx.filter.binding import BoundPredicate, bind, expressions_in
from parquetx.filter.expression import Expression
from parquetx.filter.physical import to_physical
from parquetx.filter.terms import INTERSECTS, Term, leaves_of
from parquetx.filter.tree import Branch, FilterNode, to_tree, with_choices_joined
from parquetx.geospatial.geoparquet import GeoColumn
from parquetx.metadata.file import FileMetaData
from parquetx.read.fragment import fragment_of
from parquetx.read.layout import FileLayout, Layouts, TableView, ViewLayout
from parquetx.read.pruning import (
    AnyOf,
    Observer,
    Pruner,
    Requirement,
    conditions_in,
    may_hold,
    one_of,
)
from parquetx.read.query import Query
from parquetx.read.spatial import described_in, spatial_test

if TYPE_CHECKING:
    from parquetx.read.expression_filter import Evaluator

_Ways = list[list[Requirement]]  # of which one must hold


class _Compiled(NamedTuple):
    """One node, for the files of one layout."""

    ways: _Ways  # Only a covering column makes several.
    variants: list[_Ways]  # Which of these are left depends on the row group.


_Described = tuple[GeoColumn, ...]


class Matcher:
    """`layouts` are those of the query on `schema`."""

    def __init__(
        self,
        query: Query,
        schema: FileMetaData | TableView,
        layouts: Layouts,
        threads: int,
        budget: MemoryBudget,
    ) -> None:
        view, properties = layouts.view, query.properties
        keys, untyped = ([f.name for f in view.constants], view.untyped) if view else ([], ())
        bound = bind(query.filter, layouts.choose, keys, untyped, properties.unshred_variants)
        self._tree = to_tree(list(map(with_choices_joined, bound)))
        self._is_spatial = any(
            isinstance(leaf, Term) and leaf.operator == INTERSECTS
            for leaf in leaves_of(query.filter)
        )
        self._evaluators: dict[Expression, Evaluator] = {}
        for expression in expressions_in(bound):
            from parquetx.read import expression_filter

            evaluator = expression_filter.Evaluator(expression, schema, properties, threads, budget)
            self._evaluators[expression] = evaluator
        self._most_decoded = int(properties.max_decoded_size)
        self._rounds_int96 = properties.int96_unit is not None
        self._layouts, self._threads, self._budget = layouts, threads, budget
        self._compiled: WeakKeyDictionary[FileLayout, dict[_Described, dict[FilterNode, _Compiled]]]
        self._compiled = WeakKeyDictionary()

    def prune(
        self, groups: list[RowSelection], observe: Observer | None = None
    ) -> list[RowSelection]:
        if groups:
            with naming(groups[0].file.name):
                self._budget.expect(sum(rows.count for rows in groups) / 8)  # a bit for each row
        pruner = Pruner(self._threads, self._budget, self._most_decoded, observe)
        return pruner.prune((rows, self.alternatives(rows)) for rows in groups)

    def possible(self, rows: RowSelection) -> list[Branch]:
        """The alternatives that may hold for some of the rows, as far as the footer tells."""

        def among(nodes: list[FilterNode]) -> dict[FilterNode, None]:
            return {node: None for node, way in self._reached(nodes, rows) if may_hold(rows, way)}

        branches = list(map(Branch, among(self._tree)))
        for node, _ in branches:  # It grows by the alternatives that are nested in these.
            for position, (inner, _) in enumerate(node.choices):
                branches += [Branch(each, (node, position)) for each in among(inner)]
        return branches

    def alternatives(self, rows: RowSelection) -> Iterator[list[Requirement]]:
        """What is left of the filter once all that is constant in the file is decided.

        An inner node that statistics rule out stands for all the alternatives under it.
        """
        return (conditions for _, conditions in self._reached(self._tree, rows))

    def conditions(self, rows: RowSelection) -> Iterator[Condition]:
        """Those of all `alternatives`."""
        return chain.from_iterable(map(conditions_in, self.alternatives(rows)))

    def _reached(
        self, nodes: list[FilterNode], rows: RowSelection
    ) -> Iterator[tuple[FilterNode, list[Requirement]]]:
        layout = self._layouts.of(rows)
        # Files that share a layout may still differ in their edges and covering columns.
        described = described_in(rows, layout.metadata) if self._is_spatial else ()
        return self._search(nodes, rows, layout, described)

    def _search(
        self,
        nodes: Sequence[FilterNode],
        rows: RowSelection,
        layout: FileLayout,
        described: _Described,
    ) -> Iterator[tuple[FilterNode, list[Requirement]]]:
        compiled = self._compiled.setdefault(layout, {}).setdefault(described, {})
        positions, values = layout.constants, fragment_of(rows).constants

        def admits(predicate: BoundPredicate) -> bool:
            position = positions.get(predicate.name)
            return position is None or predicate.admits(values[position])

        for node in nodes:
            if node not in compiled:
                with naming(rows.file.name):
                    compiled[node] = self._compile(node, rows, layout, described)
            ways, variants = compiled[node]
            if not ways or (positions and not node.passes(admits)):
                continue
            if variants or node.choices:
                if (more := self._chosen(node, variants, rows, layout, described)) is None:
                    continue
                ways = [conditions + more for conditions in ways]
            if node.children and any(may_hold(rows, conditions) for conditions in ways):
                yield from self._search(node.children, rows, layout, described)
            else:
                for conditions in ways:
                    yield node, conditions

    def _chosen(
        self,
        node: FilterNode,
        variants: list[_Ways],
        rows: RowSelection,
        layout: FileLayout,
        described: _Described,
    ) -> list[Requirement] | None:
        """What the node's variants and choices ask of these rows. None if none can match."""
        requirements = [each for ways in variants for each in one_of(rows, ways)]
        for nodes, is_negated in node.choices:
            ways = [way for _, way in self._search(nodes, rows, layout, described)]
            if not (ways or is_negated):
                return None
            requirements += [AnyOf(ways, True)] if is_negated else one_of(rows, ways)
        return requirements

    def _compile(
        self, node: FilterNode, rows: RowSelection, layout: FileLayout, described: _Described
    ) -> _Compiled:
        """It has no way if no row of files like that of `rows` can match."""
        conditions: list[Requirement] = []
        variants, provenance = [], layout.metadata.provenance
        coverings: list[list[Condition]] = []
        may_match = True
        for each in (each for each in node.predicates if each.name not in layout.constants):
            if each.keys is not None:
                from parquetx.read.variant_filter import filter_variant

                assert isinstance(layout, ViewLayout)
                if variant := filter_variant(each, layout, self._threads, self._budget):
                    variants.append(variant)
                else:
                    may_match &= each.values.has_null
                continue
            find = layout.tested_elements if each.is_on_elements else layout.tested
            tested = find(each.name, each.path)
            if tested is None or tested[1][-1].type.kind == "null":
                may_match &= each.values.has_null
                continue
            physical = to_physical(
                each.values, *tested, each.path[-1], provenance, self._rounds_int96
            )
            if each.boxes:
                test = spatial_test(physical, each.boxes, tested[1][-1], layout.metadata, described)
                physical, coverings = test.exact, coverings or test.coverings
            elif each.is_on_elements:
                physical = physical._replace(is_on_elements=True)
            conditions.append(Condition(physical))
        conditions += [self._evaluators[each].test_for(rows) for each in node.expressions]
        ways = [[*covering, *conditions] for covering in coverings] or [conditions]
        return _Compiled(ways if may_match else [], variants)

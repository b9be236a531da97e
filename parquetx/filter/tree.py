"""A filter's alternatives as a search tree, so that no file or row group is tried against all.

An inner node accepts, in each column, the values that any alternative under it accepts. Whatever
rules out a node, such as a partition value or statistics, so rules out all of its alternatives.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from parquetx.filter.binding import BoundAlternative, BoundPredicate, Choice, united
from parquetx.filter.terms import Filter, Not, all_of, any_of

_FAN_OUT = 8
_MOST_SEPARATE_CHOICES = 32

Judge = Callable[[BoundPredicate], bool]


class FilterNode:
    """One alternative, or else several that test the same columns."""

    __slots__ = ("children", "choices", "expressions", "predicates")

    def __init__(
        self, alternative: BoundAlternative, children: Sequence["FilterNode"] = ()
    ) -> None:
        self.predicates, choices, self.expressions = alternative
        self.choices = [(to_tree(inner), is_negated) for inner, is_negated in choices]
        self.children = children

    def passes(self, judge: Judge) -> bool:
        try:
            return all(map(judge, self.predicates))
        except TypeError:
            # Text that cannot be compared is an error only where one alternative needs it.
            if self.children:
                return True
            raise


class Branch(NamedTuple):
    """An alternative, and the node and position of the choice that it is in, if it is in one."""

    node: FilterNode
    choice: tuple[FilterNode, int] | None = None


def to_tree(alternatives: list[BoundAlternative]) -> list[FilterNode]:
    """The nodes at the top. A few alternatives stay as they are."""
    if len(alternatives) <= _FAN_OUT:
        return list(map(FilterNode, alternatives))
    by_columns: dict[tuple[object, ...], list[FilterNode]] = {}
    for alternative in alternatives:
        columns = tuple([each.subject for each in alternative.predicates])
        by_columns.setdefault(columns, []).append(FilterNode(alternative))
    top = []
    for nodes in by_columns.values():
        nodes.sort(key=_first_values)
        while len(nodes) > _FAN_OUT:
            nodes = [_parent(nodes[at : at + _FAN_OUT]) for at in range(0, len(nodes), _FAN_OUT)]
        top += nodes
    return top


def with_choices_joined(alternative: BoundAlternative) -> BoundAlternative:
    """Each row group is tried against every choice, but only some alternatives of one choice.

    So many choices such as `a != 1 or b != 2` become a negated one, of `a == 1 and b == 2` and
    the like. A few stay as they are, since statistics can then rule row groups out.
    """
    excluded, others = [], []
    for choice in alternative.choices:
        if not choice.is_negated and all(map(_has_opposite, choice.alternatives)):
            opposites = [each.predicates[0].opposite() for each in choice.alternatives]
            excluded.append(BoundAlternative(opposites))
        else:
            others.append(choice)
    if len(excluded) <= _MOST_SEPARATE_CHOICES:
        return alternative
    return alternative._replace(choices=[*others, Choice(excluded, is_negated=True)])


def _has_opposite(alternative: BoundAlternative) -> bool:
    match alternative:
        case BoundAlternative([predicate], [], []):
            return predicate.is_one_set and not predicate.is_on_text
    return False


def any_passes(nodes: Iterable[FilterNode], judge: Judge) -> bool:
    """Whether a row may pass, if `judge` says that of one predicate.

    What passes a set must pass a larger one.
    """
    return any(
        node.passes(judge)
        and (not node.children or any_passes(node.children, judge))
        and all(is_negated or any_passes(inner, judge) for inner, is_negated in node.choices)
        for node in nodes
    )


def filter_of(branches: Iterable[Branch]) -> Filter:
    """The filter without its other alternatives, at any depth."""
    kept: dict[tuple[FilterNode, int] | None, list[FilterNode]] = {}
    for node, choice in dict.fromkeys(branches):
        kept.setdefault(choice, []).append(node)

    def any_node(nodes: Iterable[FilterNode]) -> Filter:
        return any_of(all_of(parts(node)) for node in nodes)

    def parts(node: FilterNode) -> Iterator[Filter]:
        yield from (predicate.origin for predicate in node.predicates)
        yield from node.expressions
        for position, (_, is_negated) in enumerate(node.choices):
            inner = any_node(kept.get((node, position), ()))
            yield Not(inner) if is_negated else inner

    return any_node(kept.get(None, ()))


def _first_values(node: FilterNode) -> list[tuple[Any, ...]]:
    return [each.boxes[:1] or tuple(each.values.cuts[:1]) for each in node.predicates]


def _parent(children: list[FilterNode]) -> FilterNode:
    columns = zip(*(child.predicates for child in children), strict=True)
    return FilterNode(BoundAlternative(list(map(united, columns))), children)

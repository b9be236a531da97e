"""How two fields differ, and which of their values can be compared all the same."""

from collections.abc import Iterator

from parquetx._core.arrow.field import ArrowField
from parquetx._core.compute.compare import Comparison
from parquetx.schema.matching import name_keys
from parquetx.types.casts import common_format, is_lossless, plan_cast
from parquetx.types.extensions import format_with_parameters, parameters_differ
from parquetx.types.type_text import extension_name, format_field, format_type
from parquetx.types.variant import is_variant

# What A has and what B has, where one of them may have nothing.
Change = tuple[str | None, str | None]


def shared_members(a: ArrowField, b: ArrowField) -> list[tuple[int, int]]:
    """The positions in each struct of the members that both have."""
    in_b = {key: position for position, key in enumerate(name_keys(b.children))}
    return [(n, in_b[key]) for n, key in enumerate(name_keys(a.children)) if key in in_b]


def schema_changes(a: ArrowField, b: ArrowField, prefix: str = "") -> Iterator[Change]:
    """Among the members of two structs."""
    shared = dict(shared_members(a, b))
    for position, field in enumerate(a.children):
        if position in shared:
            yield from _field_changes(field, b.children[shared[position]], prefix + field.name)
        else:
            yield _declaration(field, prefix + field.name), None
    for position in sorted(set(range(len(b.children))).difference(shared.values())):
        yield None, _declaration(b.children[position], prefix + b.children[position].name)
    if (order := sorted(shared.values())) != list(shared.values()):
        yield _order(a, list(shared), prefix), _order(b, order, prefix)


def _field_changes(a: ArrowField, b: ArrowField, path: str) -> Iterator[Change]:
    if a.nullable != b.nullable or not _is_same_type(a, b):
        yield _declaration(a, path), _declaration(b, path)
    if a.type.kind != b.type.kind or is_variant(a) or is_variant(b):
        return
    if a.type.kind == "struct":
        yield from schema_changes(a, b, f"{path}.")
    elif a.type.kind == "map":
        parts = zip(("key", "value"), a.children[0].children, b.children[0].children, strict=True)
        for name, one, other in parts:
            yield from _field_changes(one, other, f"{path}.{name}")
    elif a.children:
        yield from _field_changes(a.children[0], b.children[0], f"{path}[]")


def _is_same_type(a: ArrowField, b: ArrowField) -> bool:
    """Apart from their children, and from how Arrow lays out their values."""
    one, other = a.value_type, b.value_type
    if extension_name(a) != extension_name(b) or parameters_differ(a, b) or one.kind != other.kind:
        return False
    return bool(a.children) or (is_lossless(one, other) and is_lossless(other, one))


def _declaration(field: ArrowField, path: str) -> str:
    values = field.replace(name=path, format=field.value_type.format, dictionary=None)
    parameters = format_with_parameters(values).removeprefix(format_type(values))
    return format_field(values) + parameters


def _order(struct: ArrowField, positions: list[int], prefix: str) -> str:
    return "in the order " + ", ".join(prefix + struct.children[n].name for n in positions)


def comparison_of(a: ArrowField, b: ArrowField) -> Comparison | None:
    """None unless the types have values in common. Of structs, only such members are compared."""
    one, other = a.value_type, b.value_type
    if "null" in (one.kind, other.kind):
        return Comparison(a, b)
    are_exact_numbers = {one.kind, other.kind} <= {"integer", "decimal"}
    if not (are_exact_numbers or common_format([one, other])):
        return None
    if one.kind == "map":  # The names of a map's key and value are of no account.
        entries = a.children[0], b.children[0]
        return Comparison(
            a, b, [(0, 0, Comparison(*entries, _members(*entries, [(0, 0), (1, 1)])))]
        )
    if one.kind == "struct":
        return Comparison(a, b, _members(a, b, shared_members(a, b)))
    if one.kind == "list":
        element = _members(a, b, [(0, 0)])
        return Comparison(a, b, element) if element else None
    return Comparison(a, b, cast=plan_cast(one, other) if one.has_range and one != other else None)


def _members(
    a: ArrowField, b: ArrowField, positions: list[tuple[int, int]]
) -> list[tuple[int, int, Comparison]]:
    return [
        (in_a, in_b, member)
        for in_a, in_b in positions
        if (member := comparison_of(a.children[in_a], b.children[in_b]))
    ]

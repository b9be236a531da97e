"""The fields that lead to a column which a filter names."""

from collections.abc import Callable

from parquetx._core.arrow.field import ArrowField
from parquetx.filter.terms import CONTAINS
from parquetx.types.type_text import format_type
from parquetx.types.variant import is_variant


def path_through_structs(root: ArrowField, name: str, into_variants: bool) -> list[ArrowField]:
    """It starts at a top-level field. With `into_variants`, it ends at any variant on the way."""
    paths = _paths_to(root, name, into_variants)
    if not paths:
        raise ValueError(
            f"cannot filter on {name!r}, which lies inside a list or a map: {CONTAINS!r} looks for"
            " an element of a list, or a key of a map"
        )
    if len(paths) > 1:
        raise ValueError(f"cannot filter on {name!r}, as several columns have that name")
    return paths[0]


def path_to_elements(root: ArrowField, name: str, into_variants: bool) -> list[ArrowField]:
    """On to a list's elements or a map's keys. `root` has only what `name` selects."""
    if _paths_to(root, name, into_variants):
        path = path_through_structs(root, name, into_variants)
        named = path[-1]
        if named.type.kind == "null":
            return path
        if named.type.kind == "map":
            path += [named.children[0], named.children[0].children[0]]
        elif named.type.kind != "list":
            raise TypeError(
                f"{CONTAINS!r} needs a list or a map, but {name!r} is {format_type(named)}"
            )
        while path[-1].type.kind == "list":
            path.append(path[-1].children[0])
    else:  # It names a member of the structs in a list.
        path = [root.children[0]]
        while len(path[-1].children) == 1:
            path.append(path[-1].children[0])
    if path[-1].children:
        raise TypeError(
            f"{CONTAINS!r} cannot look for a {format_type(path[-1])} in {name!r}: it takes a list"
            " of plain values, a member of a list's structs, or a map for its keys"
        )
    return path


def field_at(choose: Callable[[str], ArrowField], names: tuple[str, ...]) -> ArrowField | None:
    """At a path through structs. None if no term can name it, as names may hold dots."""
    name = ".".join(names)
    try:
        path = path_through_structs(choose(name), name, True)
    except ValueError:
        return None
    is_that = tuple([field.name for field in path]) == names
    return path[-1] if is_that and not is_variant(path[-1]) else None


def _paths_to(parent: ArrowField, name: str, into_variants: bool) -> list[list[ArrowField]]:
    """Names may hold dots themselves."""
    if into_variants and is_variant(parent):
        return [[]]
    members = parent.children if parent.type.kind == "struct" else ()
    return [[member] for member in members if member.name == name] or [
        [member, *path]
        for member in members
        if name.startswith(f"{member.name}.")
        for path in _paths_to(member, name[len(member.name) + 1 :], into_variants)
    ]

"""Which of a file's fields a wanted field stands for."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from parquetx._core.arrow.field import ArrowField
from parquetx.errors import SchemaError
from parquetx.schema.to_arrow import FIELD_ID
from parquetx.types.casts import is_castable
from parquetx.types.schema import is_class
from parquetx.types.type_text import format_type

Finder = Callable[[Sequence[ArrowField], Sequence[ArrowField], str], list[int | None]]
MatchBy = (
    Literal["name", "field_id"] | Finder | None
)  # a table format brings its own `find_members`


def check_match(match: object) -> None:
    if match not in ("name", "field_id", None):
        raise ValueError(f"match_by must be 'name', 'field_id' or None, not {match!r}")


def match_for(schema: object, match: MatchBy) -> MatchBy:
    """An annotation `datetime` says nothing of zones, so a class as the schema drops none."""
    return partial(_find_keeping_zones, match) if is_class(schema) else match


def _find_keeping_zones(
    match: MatchBy, stored: Sequence[ArrowField], wanted: Sequence[ArrowField], prefix: str
) -> list[int | None]:
    positions = find_members(stored, wanted, match, prefix)
    for field, position in zip(wanted, positions, strict=True):
        if position is not None:
            _check_zones(stored[position], field, prefix + field.name)
    return positions


def _check_zones(stored: ArrowField, wanted: ArrowField, path: str) -> None:
    """The members of a struct are checked when they are found."""
    source, target = stored.value_type, wanted.value_type
    if source.kind == target.kind == "timestamp" and not is_castable(source, target):
        reason = f"the file has {format_type(stored)}, and the class has {format_type(wanted)}"
        hint = f"annotate it as Annotated[datetime, {format_type(stored)!r}]"
        raise SchemaError(reason, hint=hint, column=path)
    if source.kind == target.kind == "map":
        stored, wanted = stored.children[0], wanted.children[0]
    if source.kind == target.kind != "struct":
        for own, other in zip(stored.children, wanted.children, strict=True):
            _check_zones(own, other, path)


def name_keys(fields: Sequence[ArrowField]) -> list[tuple[str, int]]:
    """Siblings may share a name. They are then told apart by their order."""
    seen: dict[str, int] = {}
    keys = []
    for field in fields:
        seen[field.name] = seen.get(field.name, -1) + 1
        keys.append((field.name, seen[field.name]))
    return keys


def field_id(field: ArrowField) -> bytes | None:
    """Old versions of pyarrow give a field without an id the id -1."""
    found = field.metadata.get(FIELD_ID) if field.metadata else None
    return None if not found or found.startswith(b"-") else found


def find_members(
    stored: Sequence[ArrowField], wanted: Sequence[ArrowField], match: MatchBy, prefix: str
) -> list[int | None]:
    """The position in `stored` of each wanted field. `prefix` starts their paths in errors."""
    if callable(match):
        return match(stored, wanted, prefix)
    by_name = {key: position for position, key in enumerate(name_keys(stored))}
    by_id: dict[bytes, list[int]] = {}
    for position, field in enumerate(stored if match != "name" else ()):
        if number := field_id(field):
            by_id.setdefault(number, []).append(position)

    positions: list[int | None] = []
    for field, key in zip(wanted, name_keys(wanted), strict=True):
        if by_id and (number := field_id(field)):
            found = by_id.get(number, [])
            if len(found) > 1:
                raise SchemaError(
                    f"the file has {len(found)} fields with the id {number.decode('latin-1')}",
                    column=prefix + field.name,
                )
            positions.append(found[0] if found else None)
        elif match == "field_id":
            raise SchemaError(
                f"cannot match by field id: the {'schema' if by_id else 'file'} has none",
                column=prefix + field.name,
            )
        else:
            positions.append(by_name.get(key))
    return positions

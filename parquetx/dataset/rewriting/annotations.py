"""Carries into a rewritten file the annotations for which Arrow's types have no place."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from parquetx._core.thrift.footer import Footer
from parquetx._core.thrift.schema import StoredSchema
from parquetx.dataset.rewriting.selection import Path
from parquetx.schema import logical
from parquetx.schema.enums import INT96, REQUIRED, PhysicalType
from parquetx.schema.logical import Annotation, LogicalType
from parquetx.schema.nodes import Node, ParquetSchema
from parquetx.schema.to_arrow import TypeChoices, to_arrow_field

_COLLECTIONS = (logical.LIST, logical.MAP, logical.MAP_KEY_VALUE)


class _Group(NamedTuple):
    """What identifies a group, whatever the layout of the lists around it."""

    columns: frozenset[Path]
    members: tuple[str, ...]


class Annotations:
    """One is kept if all inputs that have the column or group agree on it."""

    def __init__(self, keeps_int96: bool) -> None:
        self._keeps_int96 = keeps_int96
        self._columns: dict[Path, Node | None] = {}
        self._groups: dict[_Group, Node] = {}
        self._disputed: set[_Group] = set()

    def add(self, footer: Footer, chosen: Mapping[Path, Node]) -> None:
        stored = StoredSchema(footer)
        schema = ParquetSchema(stored.nodes(range(stored.field_count), _keeping_newer))
        paths = {column.index: path for path, column in chosen.items()}
        for index, path in paths.items():
            column = schema.columns[index]
            if _storage(self._columns.setdefault(path, column)) != _storage(column):
                self._columns[path] = None
        for key, group in _groups_in(schema, paths):
            if self._groups.setdefault(key, group).logical_type != group.logical_type:
                self._disputed.add(key)
                if group.logical_type:
                    self._groups[key] = group

    def apply(self, schema: ParquetSchema, paths: list[Path]) -> list[Node]:
        """`paths` are those of its columns. Gives the inputs' groups that lose an annotation."""
        for path, new in zip(paths, schema.columns, strict=True):
            if (old := self._columns.get(path)) and _suits(old, new):
                new.logical_type = old.logical_type
            elif old and old.physical_type is INT96 and self._keeps_int96:
                new.physical_type, new.logical_type = INT96, None
        groups = dict(_groups_in(schema, dict(enumerate(paths))))
        lost = []
        for key, old in self._groups.items():
            if old.logical_type is None or old.logical_type in _COLLECTIONS:
                continue
            if old.logical_type.name == "VARIANT":  # Its type keeps it, whatever its new columns.
                continue
            if key in groups and key not in self._disputed and _is_valid(old.logical_type):
                groups[key].logical_type = groups[key].logical_type or old.logical_type
            if key not in groups or groups[key].logical_type is None:
                lost.append(old)
        return lost


def _keeping_newer(annotation: Annotation, type: PhysicalType | None, length: int) -> LogicalType:
    kind = logical.from_annotation(annotation, type, length)
    return kind._replace(verbatim=annotation) if logical.is_newer(annotation) else kind


def _is_valid(kind: LogicalType) -> bool:
    """One that is known, but unfit for its column, would make other readers refuse the file."""
    return kind != logical.UNRECOGNISED


def _storage(column: Node | None) -> object:
    return column and (column.physical_type, column.type_length, column.logical_type)


def _suits(old: Node, new: Node) -> bool:
    """Whether the new column's values mean under the old annotation what they do under its own."""
    kind, own = old.logical_type, new.logical_type
    is_stored_alike = (old.physical_type, old.type_length) == (new.physical_type, new.type_length)
    if kind is None or not _is_valid(kind) or not is_stored_alike:
        return False
    # Beside an unknown annotation, the new column's own can only have come from ARROW:schema.
    if own and own.name != "TIME" and kind.name != "UNRECOGNISED":
        return own == kind._replace(verbatim=None)
    choices = TypeChoices(with_intervals=False, with_extensions=False)
    before, after = (to_arrow_field(_alone(node), None, choices).type for node in (old, new))
    return before == after


def _alone(column: Node) -> Node:
    leaf = Node("", REQUIRED, column.logical_type, None, None, column.physical_type)
    leaf.type_length = column.type_length
    return leaf


def _groups_in(schema: ParquetSchema, paths: Mapping[int, Path]) -> Iterator[tuple[_Group, Node]]:
    """Those with any of these columns, the outer ones first."""
    pending = schema.fields[::-1]
    while pending:
        group = pending.pop()
        if group.children:
            columns = frozenset(paths.get(column.index, ()) for column in group.columns())
            if columns != {()}:
                yield _Group(columns, tuple(child.name for child in group.children)), group
                pending += group.children[::-1]

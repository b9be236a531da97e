"""The Parquet schema: a tree whose leaves are the columns."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import starmap
from operator import attrgetter
from typing import Any

from parquetx._core.thrift.schema import MAX_DEPTH, StoredSchema
from parquetx.arrow.names import UnknownColumnError, unknown_column
from parquetx.errors import LimitError
from parquetx.format.enums import BOOLEAN, REPEATED, REQUIRED, PhysicalType, Repetition
from parquetx.format.logical import (
    UNRECOGNISED,
    LogicalType,
    can_annotate,
    read_logical_type,
    write_logical_type,
)
from parquetx.format.structs import SchemaElement

_PHYSICAL_TYPES = tuple(PhysicalType)
_REPETITIONS = tuple(Repetition)


class Node:
    """A column if `children` is None, else a group."""

    __slots__ = (
        "children",
        "field_id",
        "index",
        "logical_type",
        "max_definition_level",
        "max_repetition_level",
        "name",
        "parts",
        "physical_type",
        "repetition",
        "type_length",
    )

    # Set by the schema that the node is part of.
    parts: tuple[str, ...]
    max_definition_level: int
    max_repetition_level: int
    index: int  # among the columns; for a group, that of its first column

    def __init__(
        self,
        name: str,
        repetition: Repetition,
        logical_type: LogicalType | None = None,
        field_id: int | None = None,
        children: "list[Node] | None" = None,
        physical_type: PhysicalType = BOOLEAN,
        type_length: int = 0,
    ) -> None:
        self.name = name
        self.repetition = repetition
        self.logical_type = logical_type
        self.field_id = field_id
        self.children = children
        self.physical_type = physical_type
        self.type_length = type_length

    @property
    def path(self) -> str:
        return ".".join(self.parts)

    def columns(self) -> "list[Node]":
        if self.children is None:
            return [self]
        return [column for child in self.children for column in child.columns()]


class ParquetSchema:
    def __init__(self, fields: list[Node], name: str = "schema") -> None:
        self.name = name
        self.fields = fields
        self.columns: list[Node] = []
        self._next_index = 0
        self._place(fields, (), 0, 0)

    def _place(
        self, nodes: list[Node], parts: tuple[str, ...], defined: int, repeated: int
    ) -> None:
        check_depth(len(parts))
        for node in nodes:
            node.parts = (*parts, node.name)
            node.index = self._next_index
            node.max_definition_level = defined + (node.repetition is not REQUIRED)
            node.max_repetition_level = repeated + (node.repetition is REPEATED)
            if node.children is None:
                self.columns.append(node)
                self._next_index += 1
            else:
                self._place(
                    node.children, node.parts, node.max_definition_level, node.max_repetition_level
                )

    @classmethod
    def from_stored(cls, stored: StoredSchema) -> "ParquetSchema":
        return cls(list(starmap(_node, map(stored.field, range(stored.field_count)))), stored.name)

    @classmethod
    def from_part(cls, stored: StoredSchema, positions: Iterable[int]) -> "ParquetSchema":
        """Only the top-level fields at these ascending positions. Nodes keep the file's `index`."""
        schema = cls([], stored.name)
        for position in positions:
            schema.fields.append(_node(*stored.field(position)))
            schema._next_index = stored.first_column(position)
            schema._place(schema.fields[-1:], (), 0, 0)
        return schema

    def to_elements(self) -> list[SchemaElement]:
        elements = [SchemaElement.of(name=self.name, num_children=len(self.fields))]
        _write_nodes(self.fields, elements)
        return elements

    def get(self, name: str) -> list[Node] | None:
        """The top-level fields of this name or, failing that, the nodes at this dotted path."""
        return self._fields_by_name.get(name) or self._nodes_by_path.get(name)

    def find(self, name: str) -> list[Node]:
        found = self.get(name)
        if not found:
            raise UnknownColumnError(
                unknown_column(name, [*self._fields_by_name, *self._nodes_by_path])
            )
        return found

    def find_columns(self, name: str) -> list[Node]:
        return [column for node in self.find(name) for column in node.columns()]

    def field_position(self, column: Node) -> int:
        """The position of the top-level field that holds `column`."""
        return bisect_right(self.fields, column.index, key=attrgetter("index")) - 1

    @cached_property
    def _fields_by_name(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for field in self.fields:
            found.setdefault(field.name, []).append(field)
        return found

    @cached_property
    def _nodes_by_path(self) -> dict[str, list[Node]]:
        """Paths as the file spells them, and without the inner groups of lists and maps."""
        exact: dict[str, list[Node]] = {}
        short: dict[str, list[Node]] = {}

        def visit(group: Node, prefix: str) -> None:
            kind = group.logical_type.name if group.logical_type else ""
            for child in group.children or ():
                exact.setdefault(child.path, []).append(child)
                element = list_element(group) if kind == "LIST" else child
                if kind in ("LIST", "MAP") and child.repetition is REPEATED and child.children:
                    if element is not child:
                        exact.setdefault(element.path, []).append(element)
                    visit(element, prefix)
                else:
                    short.setdefault(f"{prefix}.{child.name}", []).append(child)
                    visit(child, f"{prefix}.{child.name}")

        for field in self.fields:
            visit(field, field.name)
        return short | exact


def list_element(group: Node) -> Node:
    """The element of a LIST group, by the format's rules for the layouts of older writers."""
    (repeated, *_) = group.children or []
    if (
        repeated.children is None
        or len(repeated.children) != 1
        or repeated.children[0].repetition is REPEATED
        or repeated.name in ("array", f"{group.name}_tuple")
    ):
        return repeated
    return repeated.children[0]


def check_depth(depth: int) -> None:
    if depth >= MAX_DEPTH:
        raise LimitError(f"the schema is more than {MAX_DEPTH} levels deep")


def _node(
    name: str,
    repetition: int,
    field_id: int | None,
    annotation: bytes | None,
    children: list[Any] | None,
    physical: int,
    type_length: int,
) -> Node:
    """From what `StoredSchema.field` gives."""
    node = Node(name, _REPETITIONS[repetition], None, field_id)
    if children is None:
        node.physical_type, node.type_length = _PHYSICAL_TYPES[physical], type_length
    else:
        node.children = list(starmap(_node, children))
    if annotation:
        column_type = None if children else node.physical_type
        node.logical_type = _logical_type(annotation, column_type, type_length)
    return node


@lru_cache(256)  # most columns share a few annotations
def _logical_type(
    annotation: bytes, column_type: PhysicalType | None, type_length: int
) -> LogicalType | None:
    logical = read_logical_type(SchemaElement.decode(annotation))
    if logical is None or column_type is None or can_annotate(logical, column_type, type_length):
        return logical
    return UNRECOGNISED


def _write_nodes(nodes: list[Node], elements: list[SchemaElement]) -> None:
    for node in nodes:
        element = SchemaElement()
        element.name, element.repetition_type = node.name, node.repetition
        element.field_id = node.field_id
        if node.logical_type:
            write_logical_type(node.logical_type, element)
        elements.append(element)
        if node.children is None:
            element.type, element.type_length = node.physical_type, node.type_length or None
        else:
            element.num_children = len(node.children)
            _write_nodes(node.children, elements)

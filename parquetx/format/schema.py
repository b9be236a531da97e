"""The Parquet schema: a tree whose leaves are the columns."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter

from parquetx.arrow.names import UnknownColumnError, unknown_column
from parquetx.errors import CorruptFileError, LimitError
from parquetx.format.enums import (
    BOOLEAN,
    FIXED_LEN_BYTE_ARRAY,
    REPEATED,
    REQUIRED,
    PhysicalType,
    Repetition,
)
from parquetx.format.logical import (
    UNRECOGNISED,
    LogicalType,
    can_annotate,
    read_logical_type,
    write_logical_type,
)
from parquetx.format.structs import SchemaElement

MAX_DEPTH = 254  # levels are held in bytes

_PHYSICAL_TYPES: dict[int | None, PhysicalType] = {member: member for member in PhysicalType}
_REPETITIONS: dict[int | None, Repetition] = {member: member for member in Repetition}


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
        self._place(fields, (), 0, 0)

    def _place(
        self, nodes: list[Node], parts: tuple[str, ...], defined: int, repeated: int
    ) -> None:
        check_depth(len(parts))
        for node in nodes:
            node.parts = (*parts, node.name)
            node.index = len(self.columns)
            node.max_definition_level = defined + (node.repetition is not REQUIRED)
            node.max_repetition_level = repeated + (node.repetition is REPEATED)
            if node.children is None:
                self.columns.append(node)
            else:
                self._place(
                    node.children, node.parts, node.max_definition_level, node.max_repetition_level
                )

    @classmethod
    def from_elements(cls, elements: list[SchemaElement]) -> "ParquetSchema":
        if not elements:
            raise CorruptFileError("the footer is damaged: it has no schema")
        rest = iter(elements[1:])
        fields = _read_nodes(rest, elements[0].num_children or 0, 0)
        if next(rest, None) is not None:
            raise CorruptFileError("the footer is damaged: its schema has elements left over")
        return cls(fields, elements[0].name or "")

    def to_elements(self) -> list[SchemaElement]:
        elements = [SchemaElement.of(name=self.name, num_children=len(self.fields))]
        _write_nodes(self.fields, elements)
        return elements

    def find(self, name: str) -> list[Node]:
        """The top-level fields of this name or, failing that, the nodes at this dotted path."""
        found = self._fields_by_name.get(name) or self._nodes_by_path.get(name)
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


def _read_nodes(elements: Iterator[SchemaElement], count: int, depth: int) -> list[Node]:
    check_depth(depth)
    nodes = []
    for _ in range(count):
        element = next(elements, None)
        if element is None or element.name is None:
            raise CorruptFileError("the footer is damaged: its schema is incomplete")
        # Some writers leave the repetition out where it is REQUIRED.
        repetition = _REPETITIONS.get(element.repetition_type or 0)
        if repetition is None:
            raise CorruptFileError("the field's repetition is not valid", column=element.name)
        node = Node(element.name, repetition, read_logical_type(element), element.field_id)
        if element.num_children or element.type is None:
            node.children = _read_nodes(elements, element.num_children or 0, depth + 1)
        else:
            _read_column_type(element, node)
        # A group without columns holds no data, not even its nulls.
        if node.children != []:
            nodes.append(node)
    return nodes


def _read_column_type(element: SchemaElement, node: Node) -> None:
    physical = _PHYSICAL_TYPES.get(element.type)
    if physical is None:
        raise CorruptFileError(f"physical type {element.type} is not valid", column=node.name)
    node.physical_type = physical
    if physical is FIXED_LEN_BYTE_ARRAY:
        node.type_length = element.type_length or 0
        if node.type_length <= 0:
            raise CorruptFileError("the column's fixed length is not positive", column=node.name)
    if node.logical_type and not can_annotate(node.logical_type, physical, node.type_length):
        node.logical_type = UNRECOGNISED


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

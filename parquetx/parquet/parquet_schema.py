"""A file's Parquet schema and its columns, as pyarrow shows them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter
from typing import Any, Self

import pyarrow as pa

from parquetx.metadata import structs
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.stored import stored_fields
from parquetx.parquet.errors import translated
from parquetx.parquet.fallback import original
from parquetx.parquet.logical_type import ParquetLogicalType
from parquetx.parquet.metadata_base import (
    Comparable,
    attributes,
    check_index,
    check_type,
    listing,
    native_copy,
)
from parquetx.parquet.stand_in import is_really
from parquetx.read.projection import project
from parquetx.read.properties import PyarrowTypes
from parquetx.schema.enums import BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY, Repetition, name_of
from parquetx.schema.nodes import Node
from parquetx.types.schema import Schema

_PROPERTIES = PyarrowTypes(int96_unit="ns", arrow_extensions_enabled=False)
_identity = attrgetter(
    *("parts", "repetition", "max_definition_level", "max_repetition_level"),
    *("physical_type", "type_length", "logical_type", "field_id"),
)


class ParquetSchema(Comparable):
    """A sequence of the leaf columns."""

    def __init__(self, container: Any) -> None:
        """`container` is a FileMetaData. It is not held, as a cycle would keep it in memory."""
        if is_really(container, original.FileMetaData):
            container = native_copy(container)
        self._native: FileMetaData = getattr(container, "_parts", [container])[0]
        check_type("container", self._native, FileMetaData)

    @property
    def names(self) -> list[str]:
        """The last part of each column's path."""
        return [column.name for column in self._columns]

    def column(self, i: int) -> ColumnSchema:
        return ColumnSchema(self, i)

    @translated()
    def to_arrow_schema(self) -> pa.Schema:
        return Schema(project(self._native, None, _PROPERTIES).root).to_pyarrow()

    def __len__(self) -> int:
        return self._native.num_columns

    def __getitem__(self, i: int) -> ColumnSchema:
        return self.column(i)

    def __hash__(self) -> int:
        return hash(tuple(map(_identity, self._columns)))

    def __reduce__(self) -> tuple[object, ...]:
        return ParquetSchema, (self._native,)

    def __repr__(self) -> str:
        root, elements = self._elements
        repetition = name_of(Repetition, root.repetition_type or 0).lower()
        field_id = -1 if root.field_id is None else root.field_id
        lines = [
            object.__repr__(self),
            f"{repetition} group field_id={field_id} {root.name} {{",
            *_outline(self._native.schema.fields, elements, "  "),
            "}\n",
        ]
        return "\n".join(lines)

    def _equals(self, other: Self) -> bool:
        return self._difference(other) is None

    def _equals_theirs(self, other: Any) -> bool:
        return len(self) == len(other) and all(self[i] == other[i] for i in range(len(self)))

    def _difference(self, other: Self) -> str | None:
        if self._native.encoded_schema == other._native.encoded_schema:
            return None
        if len(self) != len(other):
            return f"This schema has {len(self)} columns, other has {len(other)}."
        for index in range(len(self)):
            if self[index] != other[index]:
                return f"The two columns with index {index} differ.\n{self[index]}\n{other[index]}"
        return None

    @cached_property
    @translated()
    def _columns(self) -> list[Node]:
        return self._native.schema.columns

    @cached_property
    @translated()
    def _elements(self) -> tuple[structs.SchemaElement, dict[Node, structs.SchemaElement]]:
        """The root and each node as they are stored, for the details that a node leaves out."""
        root, *others = stored_fields(self._native, "schema").schema or []
        return root, dict(zip(_depth_first(self._native.schema.fields), others, strict=False))


class ColumnSchema(Comparable):
    """One leaf column."""

    __slots__ = ("_node", "_schema")

    def __init__(self, schema: ParquetSchema, index: int) -> None:
        check_type("schema", schema, ParquetSchema)
        self._schema = schema
        self._node = schema._columns[check_index("column", index, len(schema))]

    @property
    def name(self) -> str:
        return self._node.name

    @property
    def path(self) -> str:
        return self._node.path

    @property
    def max_definition_level(self) -> int:
        return self._node.max_definition_level

    @property
    def max_repetition_level(self) -> int:
        return self._node.max_repetition_level

    @property
    def physical_type(self) -> str:
        return self._node.physical_type.name

    @property
    def logical_type(self) -> ParquetLogicalType:
        return ParquetLogicalType._of(self._node.logical_type, self._element)

    @property
    def converted_type(self) -> str:
        return self.logical_type._converted_name

    @property
    def length(self) -> int:
        """The bytes in each value of a FIXED_LEN_BYTE_ARRAY."""
        return self._element.type_length or 0

    @property
    def precision(self) -> int:
        """0 or -1 if the column is no decimal."""
        return self._decimal_parameter("precision")

    @property
    def scale(self) -> int:
        """0 or -1 if the column is no decimal."""
        return self._decimal_parameter("scale")

    def __reduce__(self) -> tuple[object, ...]:
        return ColumnSchema, (self._schema, self._node.index)

    def __repr__(self) -> str:
        legacy = self.converted_type
        if legacy == "DECIMAL":
            legacy += f"({self.precision}, {self.scale})"
        elif self._node.physical_type is FIXED_LEN_BYTE_ARRAY:
            legacy = f"{self.physical_type}(length={self.length})"
        values = attributes(self, "name", "path", "max_definition_level", "max_repetition_level")
        values |= attributes(self, "physical_type", "logical_type")
        return listing("<ParquetColumnSchema>", values | {"converted_type (legacy)": legacy})

    def _equals(self, other: Self) -> bool:
        return bool(_identity(self._node) == _identity(other._node))

    def _equals_theirs(self, other: Any) -> bool:
        names = "path", "max_definition_level", "max_repetition_level", "physical_type", "length"
        is_alike = attributes(self, *names) == attributes(other, *names)
        return is_alike and str(self.logical_type) == str(other.logical_type)

    @property
    def _element(self) -> structs.SchemaElement:
        return self._schema._elements[1][self._node]

    def _decimal_parameter(self, name: str) -> int:
        kind, element = self._node.logical_type, self._element
        if kind and kind.name == "DECIMAL":
            return int(getattr(kind, name))
        if element.logical_type is None and element.converted_type is not None:
            return getattr(element, name) or 0
        return -1


def _depth_first(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from _depth_first(node.children or [])


def _outline(
    nodes: list[Node], elements: dict[Node, structs.SchemaElement], indent: str
) -> Iterator[str]:
    for node in nodes:
        field_id = -1 if node.field_id is None else node.field_id
        line = f"{indent}{node.repetition.name.lower()} {_storage(node)} field_id={field_id}"
        line += f" {node.name}"
        if node.logical_type:
            kind = ParquetLogicalType._of(node.logical_type, elements[node])
            line += " (UNKNOWN)" if kind.type == "UNDEFINED" else f" ({kind})"
        if node.children is None:
            yield f"{line};"
        else:
            yield f"{line} {{"
            yield from _outline(node.children, elements, indent + "  ")
            yield f"{indent}}}"


def _storage(node: Node) -> str:
    if node.children is not None:
        return "group"
    if node.physical_type is FIXED_LEN_BYTE_ARRAY:
        return f"fixed_len_byte_array({node.type_length})"
    return "binary" if node.physical_type is BYTE_ARRAY else node.physical_type.name.lower()

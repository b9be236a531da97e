"""The columns of a source that `merge` copies, and the names that they get."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from parquetx._core.arrow.field import ArrowField
from parquetx.encryption.protection import Protection
from parquetx.errors import NeedsRewriteError
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.keys.renaming import new_names, renamed
from parquetx.options import check_names
from parquetx.read.file import ParquetFile
from parquetx.read.projection import project
from parquetx.schema.enums import INT64, REPEATED
from parquetx.schema.nodes import Node, ParquetSchema
from parquetx.types.formats import root_of


class Copied(NamedTuple):
    """What the merged file gets of one source."""

    schema: ParquetSchema
    # These are None if it gets all columns as they are.
    columns: list[Node] | None = None  # the source's own, for each column of `schema`
    names: dict[str, str] | None = None  # the new name of each top-level field, in their order

    @property
    def paths(self) -> list[tuple[str, ...]] | None:
        return None if self.columns is None else [each.parts for each in self.schema.columns]

    def indexes(self) -> Sequence[int]:
        """Of its columns, in the source."""
        return [column.index for column in self.columns or self.schema.columns]

    def root_in(self, file: ParquetFile) -> ArrowField:
        """As the merged file reads."""
        if self.names is None:
            return file.schema._root
        return renamed(project(file.metadata, self.indexes(), file._properties).root, self.names)

    def stored_root_in(self, metadata: FileMetaData) -> ArrowField | None:
        """The Arrow schema as stored, unless a field has lost members. Its keys are not fitted."""
        stored = metadata.arrow_schema()
        if self.names is None or stored is None:
            return stored
        if sum(len(metadata.schema.find_columns(name)) for name in self.names) > len(
            self.indexes()
        ):
            return None
        fields = {field.name: field for field in stored.children}
        return root_of(fields[old].replace(name=new) for old, new in self.names.items())

    def protection_in(self, metadata: FileMetaData) -> Protection:
        whole = Protection.of(metadata)
        if self.columns is None:
            return whole
        pairs = zip(self.columns, self.schema.columns, strict=True)
        return whole._replace(
            columns=frozenset(n.parts for o, n in pairs if o.parts in whole.columns)
        )


class ColumnChoice:
    """The options `columns` and `rename`, both of which have the sources' names."""

    def __init__(self, columns: Sequence[str] | None, rename: Mapping[str, str] | None) -> None:
        self.columns = None if columns is None else check_names("columns", columns)
        if self.columns == ():
            raise ValueError("columns is empty, but a file needs one")
        if not isinstance(rename, Mapping | None):
            raise TypeError(f"rename must map old names to new ones, not be {rename!r}")
        self._rename = dict(rename or {})
        check_names("rename", [*self._rename, *self._rename.values()])

    def of(self, metadata: FileMetaData) -> Copied:
        schema = _declared_schema(metadata)
        if self.columns is None and not self._rename:
            return Copied(schema)
        wanted = schema.columns
        if self.columns is not None:
            wanted = [column for name in self.columns for column in schema.find_columns(name)]
        indexes = {column.index for column in wanted}
        old = [schema.fields[at] for at in dict.fromkeys(map(schema.field_position, wanted))]
        names = new_names([field.name for field in old], self._rename)
        fields = [_pruned(field, indexes, self._rename.get(field.name)) for field in old]
        return Copied(
            ParquetSchema(fields, schema.name),
            [column for field in old for column in field.columns() if column.index in indexes],
            names,
        )


def _pruned(node: Node, indexes: set[int], name: str | None = None) -> Node:
    """A copy with only the columns at these indexes. Their levels stay the same."""
    children = None
    if node.children is not None:
        kept = [c for c in node.children if any(each.index in indexes for each in c.columns())]
        if _needs_all(node, kept, indexes):
            raise NeedsRewriteError(
                "this group would mean something else without some of its columns",
                hint="choose all of it, or read those columns and write the table",
                column=node.path,
            )
        children = [_pruned(child, indexes, _inner_name(node, child, name)) for child in kept]
    return Node(
        node.name if name is None else name,
        node.repetition,
        node.logical_type,
        node.field_id,
        children,
        node.physical_type,
        node.type_length,
    )


def _needs_all(group: Node, kept: list[Node], indexes: set[int]) -> bool:
    """Whether it lacks a column that gives the others their meaning, as in a map or a variant."""
    if group.logical_type and group.logical_type.name not in ("LIST", "MAP", "MAP_KEY_VALUE"):
        return not indexes.issuperset(column.index for column in group.columns())
    return group.repetition is REPEATED and len(kept) < len(group.children or ())


def _inner_name(group: Node, child: Node, name: str | None) -> str | None:
    """In an old writer's list, the inner group is the element if it is named after the list."""
    if name is None or group.logical_type is None or group.logical_type.name != "LIST":
        return None
    if child.name == f"{group.name}_tuple":
        return f"{name}_tuple"
    return "list" if child.name == f"{name}_tuple" else None


def _declared_schema(metadata: FileMetaData) -> ParquetSchema:
    """Such that it means the same under our name."""
    if not metadata.provenance.writer.stores_durations_as_times:
        return metadata.schema
    schema = FileMetaData(metadata.footer).schema  # A copy, as it is changed.
    for column in schema.columns:
        if (
            column.logical_type
            and column.logical_type.name == "TIME"
            and column.physical_type is INT64
        ):
            column.logical_type = None
    return schema

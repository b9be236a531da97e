"""Finds the schema of a dataset that was given none, from the files that a read needs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from parquetx._core.arrow.field import ArrowField
from parquetx.dataset.catalog import DataFile, Opener
from parquetx.dataset.partition_types import retyped, united_records
from parquetx.dataset.partitioning import Partitions
from parquetx.errors import SchemaError, naming
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.footer import PARTITION_SCHEMA
from parquetx.metadata.unify import unify
from parquetx.read.layout import TableView
from parquetx.read.projection import project
from parquetx.read.query import Query
from parquetx.schema.select import select
from parquetx.types.formats import BINARY_FORMATS, TEXT_FORMATS
from parquetx.types.names import UnknownColumnError, starts_of
from parquetx.types.variant import unshredded


class SchemaInference:
    def __init__(self, partitions: Partitions, opener: Opener, query: Query) -> None:
        self._partitions, self._opener, self._query = partitions, opener, query
        self._named = _named_fields(query)
        self._recorded: tuple[ArrowField, ...] = ()  # the partition types in the files last seen

    def view(self) -> tuple[TableView, Partitions, list[DataFile]]:
        """The schema, and the files that the filter on partition columns leaves."""
        partitions, filter = self._partitions, self._query.filter
        files: list[DataFile] = []
        # A literal that does not suit an inferred type may suit the type that the files tell.
        with suppress(TypeError, ValueError, SchemaError):
            files = partitions.admitted(filter)
        surveyed = files or partitions.files[:1]
        stored = self._unify(surveyed)
        if partitions.is_hive:
            partitions = retyped(partitions, stored.children, self._recorded)
        if partitions.files is not self._partitions.files or not files:
            files = partitions.admitted(filter)
            if files and [file.listed for file in files] != [file.listed for file in surveyed]:
                stored, surveyed = self._unify(files), files
        partitions = partitions._replace(fields=tuple(map(self._laid_out, partitions.fields)))
        try:
            return self._checked(partitions.view_of(stored, "name")), partitions, files
        except UnknownColumnError:
            if len(surveyed) == len(partitions.files):
                raise
        # Files that the filter rules out may have the column.
        stored = self._unify(partitions.files)
        return self._checked(partitions.view_of(stored, "name")), partitions, files

    def _checked(self, view: TableView) -> TableView:
        if names := [*self._query.named_columns, *self._query.properties.read_dictionary]:
            select(view.root, names, self._query.properties.unshred_variants)
        return view

    def _unify(self, files: list[DataFile]) -> ArrowField:
        records: dict[bytes, tuple[str, FileMetaData]] = {}

        def roots() -> Iterator[tuple[str, ArrowField]]:
            for name, metadata in self._opener.schemas(files):
                if record := metadata.metadata.get(PARTITION_SCHEMA):
                    records.setdefault(record, (name, metadata))
                with naming(name):
                    root = self._root_of(metadata)
                yield name, root

        unified = unify(roots(), self._is_needed)
        if records and self._partitions.is_hive and not self._partitions.are_all_given:
            self._recorded = united_records(records.values())
        return unified

    def _is_needed(self, name: str) -> bool:
        return name not in self._partitions.given and (self._named is None or name in self._named)

    def _root_of(self, metadata: FileMetaData) -> ArrowField:
        properties = self._query.properties
        if properties.read_dictionary:
            present = list(filter(metadata.schema.get, properties.read_dictionary))
            properties = replace(properties, read_dictionary=present)
        root = project(metadata, None, properties).root
        return (
            unshredded(root) if properties.unshred_variants and metadata.may_have_variants else root
        )

    def _laid_out(self, field: ArrowField) -> ArrowField:
        """The options for strings and bytes hold for partition columns too."""
        properties = self._query.properties
        for forms in (TEXT_FORMATS, BINARY_FORMATS):
            if field.format in forms.values() and field.name not in self._partitions.given:
                if field.name in properties.read_dictionary:
                    return field.replace(format="i", dictionary=ArrowField("", forms["binary"]))
                if properties.binary_type:
                    return field.replace(format=forms[properties.binary_type])
        return field


def _named_fields(query: Query) -> set[str] | None:
    """The names that a top-level field may have if the query needs it. None if it needs all."""
    if query.columns is None or query.wants_index:
        return None
    return {start for name in query.named_columns for start in starts_of(name)}

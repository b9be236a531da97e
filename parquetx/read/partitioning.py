"""A dataset's partition columns, and the files that a filter on them leaves."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.schema import Schema, SchemaLike
from parquetx.read.catalog import DataFile
from parquetx.read.discovery import ListedFile
from parquetx.read.filter.terms import Alternatives

Partitioning: TypeAlias = "Literal['hive'] | SchemaLike | None"


class Partitions(NamedTuple):
    fields: tuple[ArrowField, ...]
    files: list[DataFile]  # with their values of those fields

    def admitted(self, alternatives: Alternatives) -> list[DataFile]:
        """The files in which a row may match."""
        fields = {field.name: ArrowField("", "+s", False, (field,)) for field in self.fields}
        decided = tuple(
            tuple(term for term in terms if term.column in fields) for terms in alternatives
        )
        if not all(decided):
            return self.files
        from parquetx.read.filter.binding import bind
        from parquetx.read.filter.matcher import admits

        bound = bind(decided, fields.__getitem__, fields)
        positions = {name: position for position, name in enumerate(fields)}
        return [
            file
            for file in self.files
            if any(admits(demands, positions, file.constants) for demands in bound)
        ]


def given_types(partitioning: Partitioning) -> dict[str, ArrowField]:
    if isinstance(partitioning, str) and partitioning.lower() != "hive":
        raise ValueError(
            f"partitioning must be 'hive', None or the columns' types, not {partitioning!r}"
        )
    if partitioning is None or isinstance(partitioning, str):
        return {}
    return {field.name: field for field in Schema(partitioning)._root.children}


def hive_partitions(files: Sequence[ListedFile], types: Mapping[str, ArrowField]) -> Partitions:
    if not any("=" in name for folders in {file.folders for file in files} for name in folders):
        return no_partitions(files)
    from parquetx.read.hive import partition_values

    fields, values = partition_values(files, types)
    return Partitions(fields, list(map(DataFile, files, values)))


def no_partitions(files: Sequence[ListedFile]) -> Partitions:
    return Partitions((), list(map(DataFile, files)))

"""A dataset's partition columns, and the files that a filter on them leaves."""

from collections.abc import Container, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.schema import Schema, SchemaLike
from parquetx.errors import SchemaError
from parquetx.read.catalog import DataFile, Opener
from parquetx.read.discovery import ListedFile
from parquetx.read.filter.terms import Alternatives

Partitioning: TypeAlias = "Literal['hive'] | SchemaLike | None"


class Partitions(NamedTuple):
    fields: tuple[ArrowField, ...]
    files: list[DataFile]  # with their values of those fields
    strays: tuple[tuple[str, list[DataFile]], ...] = ()  # a name, and the files in no folder of it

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

    def check_strays(self, used: Container[str], opener: Opener) -> None:
        """A stray's value is null, which must not hide values that it stores itself."""
        for column, files in self.strays:
            for name, metadata in opener.schemas(files if column in used else ()):
                if any(field.name == column for field in metadata._schema.fields):
                    raise SchemaError(
                        "this file stores a column that others have in their folders' names, and"
                        " is in no such folder: read it apart, or give partitioning=None",
                        file=name,
                        column=column,
                    )


def given_types(partitioning: Partitioning) -> dict[str, ArrowField]:
    if partitioning is None or (isinstance(partitioning, str) and partitioning.lower() == "hive"):
        return {}
    if isinstance(partitioning, str | list | tuple | bool):
        raise (ValueError if isinstance(partitioning, str) else TypeError)(
            "partitioning must be 'hive', None or the columns' types, such as {'year': 'int16'},"
            f" not {partitioning!r}"
        )
    return {field.name: field for field in Schema(partitioning)._root.children}


def hive_partitions(files: Sequence[ListedFile], types: Mapping[str, ArrowField]) -> Partitions:
    places = {file.folders for file in files}
    if not any("=" in name for folders in places for name in folders):
        return no_partitions(files)
    from parquetx.read.hive import keys_in, partition_values

    fields, values = partition_values(files, types)
    placed = list(map(DataFile, files, values))
    keys = {folders: keys_in(folders) for folders in places}
    strays = [
        (field.name, [file for file in placed if field.name not in keys[file.listed.folders]])
        for field in fields
        if not all(field.name in names for names in keys.values())
    ]
    return Partitions(fields, placed, tuple(strays))


def no_partitions(files: Sequence[ListedFile]) -> Partitions:
    return Partitions((), list(map(DataFile, files)))

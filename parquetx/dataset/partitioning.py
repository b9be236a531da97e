"""A dataset's partition columns, and the files that a filter on them leaves.

A file's folders give the values of the columns that it does not store itself.
"""

from collections.abc import Container, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.from_text import parse_value, parse_values
from parquetx.dataset.catalog import DataFile
from parquetx.dataset.hive_values import NULL, infer_type, texts_in
from parquetx.errors import SchemaError
from parquetx.filter.binding import BoundPredicate, bind
from parquetx.filter.terms import EVERY_ROW, Filter, relaxed
from parquetx.filter.tree import any_passes, to_tree
from parquetx.metadata.keys.partitions import without_categories
from parquetx.read.layout import TableView
from parquetx.schema.matching import MatchBy
from parquetx.schema.select import chooser
from parquetx.storage.location import display_name
from parquetx.storage.tree import ListedFile
from parquetx.types.formats import root_of
from parquetx.types.schema import Schema, SchemaLike

Partitioning: TypeAlias = "Literal['hive'] | SchemaLike | None"


class Undecided(NamedTuple):
    """In place of a value that no folder gives. The file may store the column.

    If it does not, the value is null, or else there is an error.
    """

    error: SchemaError | None = None


class Partitions(NamedTuple):
    fields: tuple[ArrowField, ...]
    files: list[DataFile]  # with their values of those fields
    is_hive: bool = False  # otherwise the values come from a log, and overrule what files store
    given: frozenset[str] = frozenset()  # the columns whose types the user gave
    untyped: frozenset[str] = frozenset()  # those that are strings for want of a known type
    unreliable: frozenset[str] = frozenset()  # those that a file stores with other values

    @property
    def are_all_given(self) -> bool:
        return len(self.given) == len(self.fields)

    def view_of(self, root: ArrowField, match: MatchBy) -> TableView:
        """A partition column takes the place of the field of its name, or else comes last."""
        if self.fields:
            rest = {field.name: without_categories(field) for field in self.fields}
            children = [rest.pop(field.name, field) for field in root.children]
            root = root.replace(children=(*children, *rest.values()))
        return TableView(root, match, self.fields, self.untyped)

    def admitted(self, filter: Filter) -> list[DataFile]:
        """The files in which a row may match."""
        positions = {field.name: position for position, field in enumerate(self.fields)}
        usable = {field.name: field for field in self.fields if field.name not in self.unreliable}
        if not usable or (decided := relaxed(filter, usable.__contains__)) == EVERY_ROW:
            return self.files
        tree = to_tree(bind(decided, chooser(root_of(usable.values())), usable, self.untyped))

        def may_admit(file: DataFile, predicate: BoundPredicate) -> bool:
            value = file.constants[positions[predicate.name]]
            return type(value) is Undecided or predicate.admits(value)

        return [file for file in self.files if any_passes(tree, partial(may_admit, file))]

    def with_column(self, field: ArrowField, is_stored: bool = False) -> "Partitions":
        """With this type for one of its columns. Raises SchemaError for a folder that does not fit.

        If files store the column, that error waits until a file that does not is read.
        """
        position = [each.name for each in self.fields].index(field.name)
        field, values = _column(field, [file.listed for file in self.files], is_stored)
        files = [
            DataFile(
                file.listed, (*file.constants[:position], value, *file.constants[position + 1 :])
            )
            for file, value in zip(self.files, values, strict=True)
        ]
        fields = (*self.fields[:position], field, *self.fields[position + 1 :])
        return self._replace(fields=fields, files=files)


def given_types(partitioning: Partitioning) -> dict[str, ArrowField]:
    if partitioning is None or (isinstance(partitioning, str) and partitioning.lower() == "hive"):
        return {}
    if isinstance(partitioning, str | list | tuple | bool):
        raise (ValueError if isinstance(partitioning, str) else TypeError)(
            "partitioning must be 'hive', None or the columns' types, such as {'year': 'int16'},"
            f" not {partitioning!r}"
        )
    return {field.name: field for field in Schema(partitioning)._root.children}


def hive_partitions(
    files: Sequence[ListedFile], types: Mapping[str, ArrowField], maybe_stored: Container[str] = ()
) -> Partitions:
    """The columns come outermost first. One that `types` does not name gets an inferred type."""
    places = dict.fromkeys(file.folders for file in files)
    if not any("=" in name for folders in places for name in folders):
        return no_partitions(files)
    texts = list(map(texts_in, places))
    fields, columns = [], []
    for name in dict.fromkeys(name for pairs in texts for name in pairs):
        distinct = list({pairs.get(name, NULL) for pairs in texts} - {NULL})
        kind = types[name].replace(name=name) if name in types else infer_type(name, distinct)
        field, values = _column(kind, files, name in maybe_stored)
        fields.append(field)
        columns.append(values)
    if not fields:
        return no_partitions(files)
    return Partitions(
        tuple(fields),
        list(map(DataFile, files, zip(*columns, strict=True))),
        is_hive=True,
        given=frozenset(field.name for field in fields if field.name in types),
        untyped=frozenset(f.name for f in fields if f.value_type.kind == "string"),
    )


def _column(
    field: ArrowField, files: Sequence[ListedFile], is_stored: bool
) -> tuple[ArrowField, list[object]]:
    """The field, which allows nulls if it must, and each file's value."""
    paths = {file.folders: file.path for file in files}
    texts = {folders: texts_in(folders).get(field.name) for folders in paths}
    places = {text: folders for folders, text in texts.items() if text is not None and text != NULL}
    values: dict[str | None, object] = {None: Undecided(), NULL: None}
    try:
        values.update(zip(places, parse_values(list(places), field), strict=True))
    except SchemaError:
        for text, folders in places.items():
            try:
                values[text] = parse_value(text, field)
            except SchemaError as error:
                error.locate(file=display_name(paths[folders]).rpartition("/")[0])
                if not is_stored:
                    raise
                values[text] = Undecided(error.with_traceback(None))
    has_nulls = any(text is None or values[text] is None for text in texts.values())
    field = field.replace(nullable=field.nullable or has_nulls)
    return field, [values[texts[file.folders]] for file in files]


def no_partitions(files: Sequence[ListedFile]) -> Partitions:
    return Partitions((), list(map(DataFile, files)))

"""What files say of partition columns: their types, and whether they store them too."""

from collections.abc import Container, Iterable
from dataclasses import replace

from parquetx._core.arrow.field import ArrowField
from parquetx.dataset.catalog import DataFile, Opener
from parquetx.dataset.hive_values import texts_in, value_of
from parquetx.dataset.partitioning import Partitions, Undecided
from parquetx.errors import CorruptFileError, SchemaError, naming
from parquetx.filter.terms import Term
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.footer import PARTITION_SCHEMA
from parquetx.metadata.keys.partitions import categories_of, partition_schema, with_all_categories
from parquetx.metadata.unify import unify
from parquetx.read.fragment import Fragment
from parquetx.read.projection import project
from parquetx.read.properties import ReaderProperties
from parquetx.read.query import Query
from parquetx.read.scanner import FileScanner
from parquetx.schema import logical
from parquetx.types.casts import with_room_for
from parquetx.types.formats import root_of


def probed(partitions: Partitions, opener: Opener, properties: ReaderProperties) -> Partitions:
    """Before any file is ruled out, one footer shows whether and how folders can do that."""
    placed = [f for f in partitions.files if Undecided not in map(type, f.constants)]
    for file in placed or partitions.files[:1]:
        try:
            ((name, metadata),) = opener.schemas([file])
        except CorruptFileError:  # it is an error only if the filter leaves the file
            return partitions
        with naming(name):
            stored = _stored_keys(partitions, metadata, properties)
        if not stored:
            break
        ((_, fragment),) = opener.fragments([file])
        if fragment.row_count():  # a file without rows agrees with any folder
            break
    if stored:
        others = (
            key
            for key in stored
            if _names_a_day_of(file, key)
            or not _holds_only_its_folder(file, fragment, key, properties)
        )
        partitions = partitions._replace(unreliable=frozenset(key.name for key in others))
    recorded = partition_schema(metadata)
    typed = retyped(partitions, stored, recorded)
    if any(
        key.name not in partitions.given and not _is_among(key, typed, stored) for key in recorded
    ):
        # Other runs have written other types.
        typed = retyped(typed, stored, united_records(opener.schemas(partitions.files)))
    return typed


def _names_a_day_of(file: DataFile, key: ArrowField) -> bool:
    """Such folders group timestamps, even if this file has only those of midnight."""
    return key.type.kind == "timestamp" and ":" not in texts_in(file.listed.folders).get(
        key.name, ""
    )


def _is_among(key: ArrowField, partitions: Partitions, stored: list[ArrowField]) -> bool:
    """Whether the recorded type was taken, or is not wanted."""
    found = [field for field in partitions.fields if field.name == key.name]
    is_stored = any(field.name == key.name for field in stored)
    return not found or is_stored or found[0].value_type == key.value_type


def united_records(schemas: Iterable[tuple[str, FileMetaData]]) -> tuple[ArrowField, ...]:
    """The types that parquetx has recorded in these files. Raises SchemaError if they clash."""
    distinct = {each[1].metadata.get(PARTITION_SCHEMA): each for each in schemas}
    records = [(name, partition_schema(metadata)) for name, metadata in distinct.values()]
    united = unify((name, root_of(keys)) for name, keys in records if keys)
    versions = [key for _, keys in records for key in keys]
    return tuple(with_all_categories(key, versions) for key in united.children)


def retyped(
    partitions: Partitions, stored: Iterable[ArrowField], recorded: Iterable[ArrowField]
) -> Partitions:
    """With the types that files store, or else with those recorded, if all folders fit them."""
    in_files = {field.name: field for field in stored if field.type.kind != "null"}
    known = {field.name: field for field in recorded} | in_files
    for current in partitions.fields:
        if (field := known.get(current.name)) is None:
            continue
        if current.name not in partitions.given and field != current:
            try:
                partitions = _with_type(partitions, current, field, field.name in in_files)
            except SchemaError:
                continue
        partitions = partitions._replace(untyped=partitions.untyped - {field.name})
    return partitions


def _with_type(
    partitions: Partitions, current: ArrowField, field: ArrowField, is_stored: bool
) -> Partitions:
    position = partitions.fields.index(current)
    is_plain = field.nullable and not (field.metadata or field.dictionary)
    if is_plain and current.value_type == field.type:
        fields = (*partitions.fields[:position], field, *partitions.fields[position + 1 :])
        return partitions._replace(fields=fields)
    texts = {texts_in(file.listed.folders).get(field.name) for file in partitions.files}
    field = with_room_for(field, max(len(texts), len(categories_of(field))))
    if field.format in ("e", "f") and not is_stored:
        # We print a float exactly, so one that this type would round is of a wider one.
        wide = field.replace(format="g")
        if any(
            text and repr(value_of(text, field)) != repr(value_of(text, wide)) for text in texts
        ):
            raise SchemaError("a partition value would be rounded")
    if field.format == "g" and not is_stored:  # another run may have written integers
        for text in texts:
            if text and text.lstrip("-").isdecimal() and float(text) != int(text):
                raise SchemaError("a partition value would be rounded")
    return partitions.with_column(field, is_stored)


class StoredKeys:
    """Settles, as each file is opened, which partition columns are read from it."""

    def __init__(
        self, partitions: Partitions, used: Container[str], properties: ReaderProperties
    ) -> None:
        self._partitions, self._used, self._properties = partitions, used, properties
        self._metadata: FileMetaData | None = None
        self._stored: dict[str, ArrowField] = {}

    def settle(self, file: DataFile, fragment: Fragment) -> None:
        if fragment.metadata is not self._metadata:
            with naming(fragment.name):
                stored = _stored_keys(self._partitions, fragment.metadata, self._properties)
            self._metadata, self._stored = fragment.metadata, {key.name: key for key in stored}
        if not self._stored and Undecided not in map(type, file.constants):
            return
        fragment.stored_keys = frozenset(
            field.name for field in self._partitions.fields if self._reads(file, fragment, field)
        )
        for field, value in zip(self._partitions.fields, file.constants, strict=True):
            is_needed = field.name in self._used and field.name not in fragment.stored_keys
            if is_needed and isinstance(value, Undecided) and value.error:
                raise value.error
        fragment.constants = tuple(None if type(v) is Undecided else v for v in file.constants)

    def _reads(self, file: DataFile, fragment: Fragment, field: ArrowField) -> bool:
        """A type that the user gave may suit the folder's name, and not what the file stores."""
        if (stored := self._stored.get(field.name)) is None:
            return False
        if field.name not in self._partitions.given or field.value_type == stored.value_type:
            return True
        return field.name in self._used and not _holds_only_its_folder(
            file, fragment, stored, self._properties
        )


def _stored_keys(
    partitions: Partitions, metadata: FileMetaData, properties: ReaderProperties
) -> list[ArrowField]:
    keys = {field.name for field in partitions.fields}
    names = [
        node.name
        for node in metadata.schema.fields
        if node.name in keys and node.logical_type != logical.NULL
    ]
    if not names:
        return []
    dictionaries = [name for name in properties.read_dictionary if name in names]
    return list(
        project(metadata, names, replace(properties, read_dictionary=dictionaries)).root.children
    )


def _holds_only_its_folder(
    file: DataFile, fragment: Fragment, stored: ArrowField, properties: ReaderProperties
) -> bool:
    """Whether each of its rows has the value that the folder names. Statistics mostly tell."""
    if (text := texts_in(file.listed.folders).get(stored.name)) is None or stored.children:
        return False
    try:
        others = Term(stored.name, "not in", (value_of(text, stored),))
    except SchemaError:
        return False
    query = Query(replace(properties, read_dictionary=()), (), others, limit=1)
    alone = Fragment(fragment.source, fragment.name, fragment.metadata, fragment.footer)
    return not FileScanner(query, alone).read().num_rows

"""`Merger`: joins files by copying their column chunks, without decoding them."""

import copy
import itertools
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from parquetx._core.arrow.datatype import DataType
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.pandas_metadata import (
    NamedRange,
    amended,
    joined_ranges,
    may_have_named_range,
    named_range,
)
from parquetx.encryption.option import DecryptionLike
from parquetx.encryption.protection import Protection, check_kept
from parquetx.errors import NeedsRewriteError, SchemaError, UnsupportedError, naming
from parquetx.metadata.calendar import without_calendar
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.footer import ARROW_SCHEMA, FILE_KEYS, schema_as_text
from parquetx.metadata.keys.union import CommonKeys
from parquetx.metadata.trust import TOTAL_ORDER, TYPE_ORDER, Trust
from parquetx.metadata.unify import unify
from parquetx.progress import Advance
from parquetx.read.file import ParquetFile
from parquetx.read.layout import layout_key
from parquetx.read.source import SourceLike
from parquetx.schema import logical
from parquetx.schema.nodes import Node, ParquetSchema
from parquetx.schema.text import format_node
from parquetx.storage.location import PATH_TYPES, is_url
from parquetx.storage.target import Target
from parquetx.types.extensions import extensions_differ, format_with_parameters
from parquetx.types.schema import is_text
from parquetx.write.chunk_copy import copy_row_groups, trusts_in
from parquetx.write.columns import column_specs
from parquetx.write.file import FileDescription, FileWriter, SortingKeys
from parquetx.write.merge_calendars import Calendars, Reopen
from parquetx.write.merge_columns import ColumnChoice
from parquetx.write.properties import WriterProperties

if TYPE_CHECKING:
    from parquetx.encryption.writing import FileEncryptor


class OpenSource(NamedTuple):
    file: ParquetFile
    reopen: Reopen


def open_source(
    source: SourceLike, storage: dict[str, Any], decryption: DecryptionLike | None
) -> OpenSource:
    """No descriptor is held for later. A stream that cannot seek is in memory by now."""
    reopen = partial(
        ParquetFile,
        source,
        calendar="stored",
        unshred_variants=False,
        decryption=decryption,
        **storage,
    )
    file = reopen()
    if isinstance(source, PATH_TYPES) and (
        storage or is_url(str(source)) or os.path.isfile(source)
    ):
        return OpenSource(file, reopen)
    kept = copy.copy(file)
    return OpenSource(file, lambda: kept)


class Merger:
    """Each source is added in turn, the `first` too."""

    def __init__(
        self,
        first: ParquetFile,
        target: Target,
        choice: ColumnChoice,
        new_encryptor: Callable[[ParquetSchema], "FileEncryptor | None"],
        allow_plaintext: bool,
    ) -> None:
        self._first, self._choice, self._allow_plaintext = first.metadata, choice, allow_plaintext
        with naming(first._name):
            self._copied = self._first_copied = choice.of(first.metadata)
            self._schema = self._copied.schema
            _check_movable(self._schema.fields)
        self._first_name = repr(first._name) if first._name else "the first source"
        declared = self._first.provenance.column_orders.ljust(self._first.num_columns, b"\0")
        self._orders = [
            TOTAL_ORDER if declared[index] == TOTAL_ORDER else TYPE_ORDER
            for index in self._copied.indexes()
        ]
        self._parts: list[tuple[str, ArrowField]] = []  # the sources that differ from the last
        self._last: object = None  # what decides the schema of the last source
        self._is_uniform = True  # whether all have the first's stored schemas, and mean them
        self._common, self._calendars = CommonKeys(), Calendars()
        self._ranges: list[tuple[str, NamedRange | None]] = []
        self._has_arrow_schema = False
        self._trusts: dict[object, tuple[Trust, ...]] = {}
        self._sorting: list[SortingKeys] = []
        specs = column_specs(self._schema, None, WriterProperties())
        self._encryptor = encryptor = new_encryptor(self._schema)
        self._protection = encryptor.protection if encryptor else Protection()
        self._file = FileWriter(target.sink, specs, encryptor)
        self.publisher = self._file.publisher

    def add(self, name: str, source: OpenSource, advance: Advance) -> None:
        """`advance` is told of the source's bytes, as its row groups are copied."""
        file, metadata = source.file, source.file.metadata
        pairs, writer = metadata.metadata, metadata.provenance.writer
        described = _stored_schemas(metadata), pairs, writer.stores_durations_as_times
        if is_new := described != self._last:
            self._copied = self._choice.of(metadata)
        copied = self._copied
        if not self._allow_plaintext:
            check_kept(copied.protection_in(metadata), self._protection)
        if is_new:
            self._last, has_durations = described, writer.stores_durations_as_times
            self._is_uniform &= described[0] == _stored_schemas(self._first) and not has_durations
            self._has_arrow_schema |= ARROW_SCHEMA in pairs or has_durations
            self._common.add(pairs)
            self._add_schema(name, file)
            if self._encryptor:
                self._encryptor.check_pairs(self._parts[-1][1].metadata or {})
        if metadata.num_rows:
            self._calendars.add(name, metadata, source.reopen, copied.columns)
            is_named = may_have_named_range(pairs)
            self._ranges.append((name, named_range(pairs, metadata.num_rows) if is_named else None))
        trusts, serializer = self._trusts_in(metadata), self._file.serializer
        left = file._open_source().size
        share = left // (metadata.num_row_groups + 1)
        for sorting in copy_row_groups(file, trusts, serializer, copied.columns, copied.paths):
            self._sorting.append(sorting)
            left -= share
            advance(share)
        advance(left)

    def finish(self, added: Mapping[bytes, bytes]) -> None:
        """The `added` pairs overrule those of the sources."""
        root = unify(self._parts)
        pairs = self._common.beside(root.metadata) | dict(added)
        pairs = without_calendar(pairs) | self._calendars.keys()
        pairs.pop(ARROW_SCHEMA, None)
        if found := _one_range(self._ranges):
            pairs = amended(pairs, index_columns=[found.level()])
        # Thrift's strings are UTF-8, so only the Arrow schema can hold other pairs.
        binary = [key for key, value in added.items() if not is_text(key + b" " + value)]
        if self._has_arrow_schema or binary:
            pairs[ARROW_SCHEMA] = self._arrow_schema(root, pairs)
        pairs = {key: value for key, value in pairs.items() if key not in binary}
        # While all sources agree, the stored schema serves, and keeps types that are unknown here.
        is_as_stored = self._is_uniform and self._copied.names is None
        schema = self._first.encoded_schema if is_as_stored else self._schema.encode()
        self._file.finish(FileDescription(schema, bytes(self._orders), pairs), iter(self._sorting))

    def _arrow_schema(self, root: ArrowField, pairs: dict[bytes, bytes]) -> bytes:
        """As stored if that still holds, since reading forgets some types, such as seconds."""
        stored = self._first_copied.stored_root_in(self._first) if self._is_uniform else None
        table_pairs = {key: value for key, value in pairs.items() if key not in FILE_KEYS}
        if stored and self._copied.names is None and table_pairs == (stored.metadata or {}):
            return self._first.metadata[ARROW_SCHEMA]
        # Pairs that are not text are only in the stored schema.
        others = CommonKeys()
        for _, part in self._parts:
            others.add(part.metadata or {})
        return schema_as_text((stored or root).replace(metadata=others.beside(None) | table_pairs))

    def _add_schema(self, name: str, file: ParquetFile) -> None:
        root = self._copied.root_in(file)
        if self._parts and root.children == self._parts[-1][1].children:
            root = root.replace(children=self._parts[-1][1].children)  # held once
        if self._parts and not self._is_uniform:
            self._check_fields(self._schema.fields, self._copied.schema.fields)
            # Each is checked against the last too, as the first may lack an extension type.
            for _, earlier in (self._parts[0], self._parts[-1]):
                self._check_meaning(earlier, root, "")
        self._parts.append((name, root))

    def _trusts_in(self, metadata: FileMetaData) -> tuple[Trust, ...]:
        """One for each column. Most sources agree on what decides them."""
        if (key := layout_key(metadata)) not in self._trusts:
            orders = zip(self._copied.indexes(), self._orders, strict=True)
            self._trusts[key] = trusts_in(metadata, orders)
        return self._trusts[key]

    def _check_fields(self, ours: list[Node], theirs: list[Node]) -> None:
        for our, their in itertools.zip_longest(ours, theirs):
            if _declaration(our) != _declaration(their):
                raise self._difference(_declaration(our), _declaration(their), (our or their).path)
            self._check_fields(our.children or [], their.children or [])

    def _check_meaning(self, ours: ArrowField, theirs: ArrowField, path: str) -> None:
        """Only layouts may differ: a zone or a unit is meaning."""
        if ours.children != theirs.children:
            for our, their in zip(ours.children, theirs.children, strict=True):
                self._check_meaning(our, their, f"{path}.{our.name}" if path else our.name)
        if _meaning(ours.value_type) != _meaning(theirs.value_type) or extensions_differ(
            ours, theirs
        ):
            raise self._difference(
                format_with_parameters(ours), format_with_parameters(theirs), path
            )

    def _difference(self, ours: str, theirs: str, path: str) -> SchemaError:
        return SchemaError(
            f"the schemas differ: {self._first_name} has {ours}, and this file {theirs}",
            column=path,
        )


def _one_range(ranges: list[tuple[str, NamedRange | None]]) -> NamedRange | None:
    """The named pandas range that labels the rows of all sources, if any of them has one."""
    found = [each for _, each in ranges]
    if not any(found):
        return None
    if whole := joined_ranges(found):
        return whole
    name, first = next((name, each) for name, each in ranges if each)
    raise NeedsRewriteError(
        f"the pandas index {first.name!r} is stored as a range, which the other sources do not"
        " continue",
        hint="read them together and write that table, which gives the index a column",
        file=name,
    )


def _check_movable(nodes: list[Node]) -> None:
    for node in nodes:
        children = node.children or []
        if node.logical_type == logical.FILE and any(child.name == "offset" for child in children):
            raise UnsupportedError(
                "values of type FILE may point into their own file, which a merge would break",
                column=node.path,
            )
        _check_movable(children)


def _stored_schemas(metadata: FileMetaData) -> object:
    """The Parquet schema and the Arrow schema, as bytes."""
    return metadata.encoded_schema, metadata.metadata.get(ARROW_SCHEMA)


def _declaration(node: Node | None) -> str:
    if node is None:
        return "no such field"
    # INT32 and INT64 mean the same with and without this annotation, and writers differ on it.
    return repr(
        format_node(node).replace(" (INTEGER(32,true))", "").replace(" (INTEGER(64,true))", "")
    )


def _meaning(type: DataType) -> object:
    """All of a type but its layout."""
    if type.kind in ("list", "decimal") or (not type.width and type.form != "fixed"):
        return type.kind, type.precision, type.scale
    return type

"""What must be known of all inputs before the first row is written."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.pandas_metadata import (
    NamedRange,
    amended,
    joined_ranges,
    may_have_named_range,
    named_range,
)
from parquetx.arrow.range_index import with_index_column, without_range
from parquetx.arrow.table import Table
from parquetx.dataset.rewriting.annotations import Annotations
from parquetx.dataset.rewriting.chunks import ChunkSurvey
from parquetx.dataset.rewriting.selection import (
    EXACT_UNITS,
    ColumnChoice,
    Int96Unit,
    Path,
    leaf_paths,
)
from parquetx.dataset.rewriting.sorting import Sorting
from parquetx.encryption.keys import Encryption
from parquetx.encryption.protection import Protection, check_kept
from parquetx.errors import LimitError, SchemaError, naming
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.footer import ARROW_SCHEMA, FILE_KEYS
from parquetx.metadata.keys.renaming import renamed
from parquetx.metadata.keys.union import AVRO_SCHEMAS, CommonKeys
from parquetx.read.fragment import Fragment
from parquetx.schema.enums import INT32, INT64
from parquetx.schema.from_arrow import to_parquet_schema
from parquetx.schema.nodes import Node, ParquetSchema
from parquetx.types.formats import root_of
from parquetx.types.variant import has_variants
from parquetx.variant import places
from parquetx.variant.paths import member
from parquetx.variant.shredding import shredded, shredding_of

ROW_GROUP_BYTES = "128MiB"  # The open row group is held in memory.
ROW_GROUP_ROWS = 1 << 20
_BATCH_BYTES = 16 << 20


class Int96RangeError(LimitError):
    """No unit of Arrow's holds all INT96 timestamps of the inputs."""


class RewriteInputs:
    def __init__(
        self,
        selection: ColumnChoice,
        int96_unit: Int96Unit,
        keeps_int96: bool = False,
        partition_by: Sequence[str] = (),
        rename: Mapping[str, str] | None = None,
    ) -> None:
        self._selection, self.partition_by, self._rename = selection, partition_by, rename
        self.row_count = 0
        self.has_arrow_schema = False
        self._common = CommonKeys()
        self._schemas: set[ParquetSchema] = set()
        self._encrypted: set[Path] = set()
        self._has_encrypted_footer = False
        self._ranges: list[NamedRange | None] = []
        self.annotations, self.sorting = Annotations(keeps_int96), Sorting()
        self.chunks = ChunkSurvey()
        self._last_metadata: FileMetaData | None = None
        self._last_columns: dict[Path, Node] | None = None
        for file, columns in selection.files():
            with naming(file.name):
                self._add(file, columns)
        self.int96_unit = int96_unit or _exact_unit(selection)
        root = _shredded_as_stored(selection.root(self.int96_unit), selection)
        pairs = self._common.beside(root.metadata)
        if selection.is_partial:  # Avro's readers believe its schema over the file's
            pairs = {key: value for key, value in pairs.items() if key not in AVRO_SCHEMAS}
        self.file_keys = {key: pairs.pop(key) for key in FILE_KEYS if key in pairs}
        self._needs_index_column = False
        keeps_positions = not (partition_by or selection.scanner.query.has_filter)
        self.named_range = whole = joined_ranges(self._ranges) if keeps_positions else None
        if whole:
            pairs = amended(pairs, index_columns=[whole.level()])
        elif any(self._ranges):
            self._needs_index_column = selection.scanner.decoder.labeller is not None
        self.root = root.replace(metadata=pairs)
        if self._needs_index_column:
            self.root = with_index_column(_no_rows(self.root))._schema._root
        if not keeps_positions:
            self.root = without_range(self.root)
        # All paths here keep the inputs' names. Only the new file has the new ones.
        self.new_root = renamed(self.root, rename) if rename else self.root

    def batches(self) -> Iterator[Table]:
        """Their keys are those that have been united here."""
        for rows, batches in self._selection.row_groups(_BATCH_BYTES, self.int96_unit):
            keys = self.chunks.sorting_keys(rows)
            for number, batch in enumerate(batches):
                self.sorting.add(batch, keys, starts_group=number == 0)
                yield self._renamed(self.labelled(batch, self.root.metadata))

    def _renamed(self, batch: Table) -> Table:
        if not self._rename:
            return batch
        root = renamed(batch._schema._root, self._rename)
        pairs = zip(root.children, batch._columns, strict=True)
        return batch._with(root, [ChunkedArray(field, [column]) for field, column in pairs])

    def labelled(self, batch: Table, metadata: dict[bytes, bytes] | None) -> Table:
        """With the column of its pandas index if the new file needs one, and with these keys."""
        if self._needs_index_column:
            batch = with_index_column(batch)
        return batch._with(batch._schema._root.replace(metadata=metadata), batch._columns)

    def _add(self, file: Fragment, columns: dict[Path, Node]) -> None:
        metadata, row_counts = file.metadata, file.footer.row_counts(file.metadata.num_columns)
        if metadata is not self._last_metadata:  # Files with one schema and equal keys share it.
            self._last_metadata, pairs = metadata, metadata.metadata
            stored = metadata.arrow_schema(())
            self._common.add(((stored and stored.metadata) or {}) | pairs)
            self._schemas.add(metadata.schema)
            self.has_arrow_schema |= ARROW_SCHEMA in pairs
            self._named = pairs if may_have_named_range(pairs) else None
        if columns is not self._last_columns:  # Files of one schema share them.
            self.annotations.add(file.footer, columns)
            self._last_columns = columns
        if count := sum(row_counts):
            self.row_count += count
            self._ranges.append(named_range(self._named, count) if self._named else None)
        self.chunks.add(file, row_counts, columns)
        if file.footer.keys or file.footer.names_algorithm:
            protection = Protection.of(FileMetaData(file.footer))
            self._has_encrypted_footer |= protection.footer
            self._encrypted.update(
                path for path in columns if tuple(columns[path].parts) in protection.columns
            )

    @property
    def codec(self) -> str:
        """The one that most chunks have."""
        return self.chunks.codec(self.paths)

    @property
    def codecs(self) -> dict[str, str]:
        """The same for each column, by its new path."""
        usual = self.codec
        return {new.path: self.chunks.codec([path], usual) for path, new in self._written.items()}

    @property
    def has_integer_decimals(self) -> bool:
        return any(
            _kind(column) == "DECIMAL" and column.physical_type in (INT32, INT64)
            for column in self._selection.columns.values()
        )

    def for_kept_columns(self, encryption: Encryption | None) -> Encryption | None:
        """Without the keys of columns that are left out."""
        if not (encryption and encryption.column_keys):
            return encryption
        # The key of a column's old name is kept, to be refused: it was meant to protect something.
        written = self._annotated[0], to_parquet_schema(self.root, self.has_integer_decimals)
        kept = [
            name
            for name in encryption.column_keys
            if any(each.get(name) for each in written)
            or not any(each.get(name) for each in self._schemas)
        ]
        metadata = encryption.column_key_metadata or {}
        return dataclasses.replace(
            encryption,
            column_keys={name: encryption.column_keys[name] for name in kept} or None,
            column_key_metadata={name: metadata[name] for name in kept if name in metadata},
        )

    def check_protection(self, encryption: Encryption | None) -> None:
        """Raises SchemaError unless all that the inputs encrypt will be encrypted again."""
        for name in {str(path[0]) for path in self._encrypted}.intersection(self.partition_by):
            reason = "the column is encrypted, and folders' names would show its values"
            raise SchemaError(reason, column=name)
        # Where a leaf has no counterpart, any leaf of its field may get its values.
        fields = {path[0] for path in self._encrypted - self._written.keys()}
        # Shredding anew may move values among the leaves of a variant.
        variants = {field.name for field in self.root.children if has_variants(field)}
        fields.update(path[0] for path in self._encrypted if path[0] in variants)
        if self._needs_index_column and self._has_encrypted_footer:  # Its values were in there.
            fields.add(self.root.children[-1].name)
        needed = frozenset(
            tuple(column.parts)
            for path, column in self._written.items()
            if path in self._encrypted or path[0] in fields
        )
        check_kept(
            Protection(self._has_encrypted_footer, needed),
            Protection.planned(encryption, self._annotated[0]),
        )

    @cached_property
    def paths(self) -> list[Path]:
        """Of the new file's columns."""
        return [path for field in self.root.children for path in leaf_paths(field, (field.name,))]

    @cached_property
    def _annotated(self) -> tuple[ParquetSchema, list[Node]]:
        """The new file's schema, and the groups that lose their annotation."""
        schema = to_parquet_schema(self.new_root, self.has_integer_decimals)
        return schema, self.annotations.apply(schema, self.paths)

    @cached_property
    def _written(self) -> dict[Path, Node]:
        return dict(zip(self.paths, self._annotated[0].columns, strict=True))

    @property
    def bloom_filters(self) -> list[str]:
        """The new paths of the columns that have had one."""
        filtered = {p for p in self.chunks.with_bloom_filters() if p[0] not in self.partition_by}
        return [column.path for path, column in self._written.items() if path in filtered]

    def changed_columns(self) -> Iterator[tuple[Node, Node]]:
        """Those whose logical type changes, as they were and as they will be."""
        for path, old in self._selection.columns.items():
            new = self._written.get(path, old)
            kind = new.logical_type and new.logical_type._replace(verbatim=None)
            if old.logical_type != kind and _kind(old) not in ("INTEGER", "UNKNOWN"):
                yield old, new

    def changed_groups(self) -> Iterator[tuple[str, str | None]]:
        """The path of each that loses its annotation, and the name of that."""
        return ((group.path, _kind(group)) for group in self._annotated[1])


def _shredded_as_stored(root: ArrowField, selection: ColumnChoice) -> ArrowField:
    """Each variant is shredded as in the first file that shreds it."""
    stored: dict[places.Place, ArrowField] = {}
    for file, _ in selection.files() if has_variants(root) else ():
        decoded = root_of(selection.scanner.layouts.of_file(file).fields)
        for place, field, found, _ in places.pairs(root, decoded):
            if place not in stored and member(found, "typed_value"):
                stored[place] = shredded(field, shredding_of(found))
    return places.replaced(root, stored)


def _exact_unit(selection: ColumnChoice) -> Int96Unit:
    for unit in EXACT_UNITS:
        if selection.reads_in(unit):
            return unit
    if selection.reads_in("us"):
        raise Int96RangeError(
            "the INT96 timestamps have nanoseconds, and dates that nanoseconds cannot reach",
            hint="--int96-unit us drops the last digits",
        )
    raise Int96RangeError(
        "an INT96 timestamp is beyond the dates that microseconds reach",
        hint="-c chooses the other columns",
    )


def _no_rows(root: ArrowField) -> Table:
    return Table._from_columns(root, list(map(ChunkedArray, root.children)), 0)


def _kind(node: Node) -> str | None:
    return node.logical_type.name if node.logical_type else None

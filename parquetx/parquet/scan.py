"""Reads a dataset's files as its schema. pyarrow casts, and applies what is left of the filter."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby
from typing import Any, Generic, TypeVar

import pyarrow as pa

from parquetx._core.read.row_selection import RowSelection
from parquetx.arrow.table import Table
from parquetx.dataset.catalog import DataFile
from parquetx.dataset.partitioning import Partitions, Undecided
from parquetx.filter.expression import Pushdown
from parquetx.filter.from_pyarrow import Translator
from parquetx.filter.pyarrow_tree import columns_in, parse
from parquetx.filter.terms import leaves_of
from parquetx.metadata.calendar import without_calendar
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.footer import GEO
from parquetx.metadata.keys.parts import Part
from parquetx.metadata.keys.union import unite
from parquetx.parquet.casting import cast_exactly, shredded_as
from parquetx.parquet.listing import Files, ManyFiles
from parquetx.parquet.read_options import PyarrowOptions
from parquetx.read.fragment import Fragment
from parquetx.read.projection import project
from parquetx.read.scanner import Scanner
from parquetx.storage.tree import ListedFile
from parquetx.types.schema import Schema

# Columns that every dataset has, but only if they are named.
_FILE_NAME = pa.field("__filename", pa.string())
FILE_NUMBER = pa.field("__fragment_index", pa.int32())
_ADDED = {field.name: field for field in (_FILE_NAME, FILE_NUMBER)}

_ROWS_TO_FILTER_AT_ONCE = 1 << 21  # bounds the memory of those that pyarrow then drops
_MOST_ROWS_TO_SHARE_A_CHUNK = 1 << 15
_FEW_TERMS = 8


SomeFiles = TypeVar("SomeFiles", bound=Files, covariant=True)


class DatasetReader(Generic[SomeFiles]):
    """Without a `schema`, the first file and the partitions give it."""

    def __init__(self, files: SomeFiles, options: PyarrowOptions, schema: pa.Schema | None) -> None:
        if schema is not None and schema.metadata:  # the values are converted, whatever it says
            schema = schema.with_metadata(without_calendar(schema.metadata))
        self.files, self.options, self._given = files, options, schema
        self._first: Fragment | None = None
        self._metadata: FileMetaData | None = None
        if schema is None and files.paths:
            self._first = next(self._open([0], False))
            self._metadata = self._first.metadata

    def let_go(self) -> None:
        """Of the first file, which is otherwise kept open for a read that follows at once."""
        self._first = None

    @cached_property
    def schema(self) -> pa.Schema:
        return self.fields(None)

    def fields(self, names: Sequence[str] | None) -> pa.Schema:
        """The part of the schema with those of these top-level names that it has."""
        schema = self._given
        if schema is None:
            schema = self.stored_fields(self._metadata, names) if self._metadata else pa.schema([])
            if len(self.files.partition_schema):
                schema = pa.unify_schemas([schema, self.files.partition_schema])
        if names is None:
            return schema
        found = []
        for name in names:
            if positions := schema.get_all_field_indices(name):
                _refuse_repeats([name] * len(positions))
                found.append(schema.field(positions[0]))
            elif name in _ADDED:
                found.append(_ADDED[name])
        return pa.schema(found, schema.metadata)

    def stored_fields(self, metadata: FileMetaData, names: Sequence[str] | None) -> pa.Schema:
        present = None if names is None else metadata.fields_among(names)
        root = project(metadata, present, self.options.query(metadata).properties).root
        return Schema(root).to_pyarrow()

    def read(self, names: Sequence[str] | None, expression: Any, use_threads: bool) -> pa.Table:
        """The top-level fields of these `names`, or all. No names give one column to count by."""
        scan = _Scan(self, names, expression, use_threads)
        tables = list(scan.tables(self._open(scan.numbers, use_threads))) or [scan.empty()]
        table = pa.concat_tables(tables) if len(tables) > 1 else tables[0]
        _refuse_repeats(table.column_names)
        return _with_united_keys(table, scan.parts)

    def _open(self, numbers: Sequence[int], use_threads: bool) -> Iterator[Fragment]:
        first, self._first = self._first, None
        if first and list(numbers) == [0]:
            yield first
            return
        for file in self.files.open(numbers, use_threads, self.options.decryption):
            self.options.check_limits(file.metadata, file.name)
            yield file

    def is_as_stored(self, metadata: FileMetaData) -> bool:
        """Whether the file's own schema is the dataset's."""
        return metadata is self._metadata and not len(self.files.partition_schema)


class _Scan:
    """One read. `numbers` are those of the files that their partition values do not rule out."""

    def __init__(
        self,
        reader: DatasetReader[Files],
        names: Sequence[str] | None,
        expression: Any,
        use_threads: bool,
    ) -> None:
        self._reader, self._files, self._use_threads = reader, reader.files, use_threads
        self._names, self._expression = names, expression
        self.numbers: Sequence[int] = range(len(self._files.paths))
        self.parts: list[Part] = []  # the schemas of the files that have been read
        self._constants: dict[str, pa.Array] = {}
        self._is_filter_valid = expression is None  # as far as is known
        if expression is not None:
            self._tree = parse(expression)
            self._tested = reader.fields(None if self._tree is None else columns_in(self._tree))
            if isinstance(self._files, ManyFiles):
                self._prune(self._files)

    def _prune(self, files: ManyFiles) -> None:
        names = set(self._tested.names)
        if names.isdisjoint(files.partition_schema.names):
            return
        if not all(names <= keys.keys() for keys in files.partition_keys):
            self.numbers = self._may_match(files)
            return
        columns = [files.partition_values(field, self.numbers) for field in self._tested]
        columns.append(pa.array(self.numbers, FILE_NUMBER.type))
        by_file = pa.table(columns, schema=self._tested.append(FILE_NUMBER))
        self.numbers = by_file.filter(self._expression).columns[-1].to_pylist()
        self._expression, self._is_filter_valid = None, True

    def _may_match(self, files: ManyFiles) -> list[int]:
        """pyarrow would try each alternative on each file, so the native filter takes many."""
        keys = [field for field in self._tested if field.name in files.partition_schema.names]
        pushed = Pushdown()
        if self._tree is not None:
            types: dict[tuple[str, ...], pa.DataType] = {
                (field.name,): field.type for field in keys
            }
            pushed = Translator(types.get).rows_where(self._tree)
        if len(list(leaves_of(pushed.filter))) <= _FEW_TERMS:
            return files.may_match(self._expression, self._reader.schema)
        values = [files.partition_values(field, self.numbers) for field in keys]
        table = Table(pa.table(values, schema=pa.schema(keys)))
        listed = [
            DataFile(
                ListedFile(path, None, ()),
                tuple(value if name in known else Undecided() for name, value in row.items()),
            )
            for path, known, row in zip(
                files.paths, files.partition_keys, table.to_pylist(), strict=True
            )
        ]
        admitted = Partitions(table._schema._root.children, listed).admitted(pushed.filter)
        kept = {file.listed.path for file in admitted}
        return [number for number, path in enumerate(files.paths) if path in kept]

    @cached_property
    def _schema(self) -> pa.Schema:
        """Tables without columns lose their length, so there is always one."""
        schema = self._reader.fields(self._names)
        return schema if len(schema) or self._names is None else schema.append(FILE_NUMBER)

    @cached_property
    def _with_tested(self) -> pa.Schema:
        """The tested fields come first, as the filter may refer to them by their positions."""
        tested = set(self._tested.names)
        others = [field for field in self._schema if field.name not in tested]
        return pa.schema([*self._tested, *others], self._schema.metadata)

    def empty(self) -> pa.Table:
        if not self._is_filter_valid:
            self._tested.empty_table().filter(self._expression)  # raises if it does not fit
        table = self._schema.empty_table()
        keys = self._files.partition_keys[self.numbers[0]] if self.numbers else {}
        for position, field in enumerate(self._schema):
            if field.name in keys:  # As in pyarrow, its dictionary is there without rows too.
                table = table.set_column(position, field, self._constant(field)[:0])
        return table

    def tables(self, files: Iterator[Fragment]) -> Iterator[pa.Table]:
        for (metadata, keys), run in groupby(enumerate(files), self._kind):
            yield from self._read_run(metadata, keys, run)

    def _kind(self, placed: tuple[int, Fragment]) -> tuple[FileMetaData, frozenset[str]]:
        """Files of one kind share a schema, and the names of their partition values."""
        position, file = placed
        return file.metadata, frozenset(self._files.partition_keys[self.numbers[position]])

    def _read_run(
        self, metadata: FileMetaData, keys: frozenset[str], run: Iterator[tuple[int, Fragment]]
    ) -> Iterator[pa.Table]:
        positions: dict[int, int] = {}  # in `numbers`, by a file's serial

        def row_groups() -> Iterator[RowSelection]:
            for position, file in run:
                if not positions:
                    self.parts.append(Part(file.name or "", scanner.root))
                positions[file.serial] = position
                yield from self._files.rows(self.numbers[position], file)

        pushed = self._push_down(metadata, keys)
        self._is_filter_valid |= pushed.is_exact
        if pushed.is_exact and self._are_all_stored(metadata):
            schema, columns = None, self._names
        else:
            schema = self._schema if pushed.is_exact else self._with_tested
            columns = metadata.fields_among([name for name in schema.names if name not in keys])
        query = self._reader.options.query(metadata, self._use_threads)._replace(
            columns=None if columns is None else tuple(columns), filter=pushed.filter
        )
        scanner = Scanner(query, metadata)
        for batch in scanner.chosen_rows(row_groups()):
            for parts in self._portions(batch, pushed):
                decoded = scanner.decode(parts)
                if schema is not None and metadata.may_have_variants:
                    decoded = shredded_as(decoded, schema, self._use_threads)
                table = decoded.to_pyarrow()
                if schema is not None:
                    runs = [(positions[rows.file.serial], rows.count) for rows in parts]
                    table = self._conform(table, schema, keys, runs)
                if not pushed.is_exact:
                    _refuse_repeats(self._schema.names)
                    table = table.filter(self._expression).select(self._schema.names)
                yield table

    def _are_all_stored(self, metadata: FileMetaData) -> bool:
        """Whether the columns come out of the file as they are wanted."""
        names = self._names
        is_added = names is not None and (not names or not _ADDED.keys().isdisjoint(names))
        return self._reader.is_as_stored(metadata) and not is_added

    def _portions(
        self, batch: list[RowSelection], pushed: Pushdown
    ) -> Iterable[list[RowSelection]]:
        if self._reader.options.read_dictionary:  # as in pyarrow, each has its own dictionary
            return ([rows] for rows in batch)
        return [batch] if pushed.is_exact else _in_portions(batch)

    def _push_down(self, metadata: FileMetaData, keys: frozenset[str]) -> Pushdown:
        if self._expression is None or self._tree is None:
            return Pushdown(is_exact=self._expression is None)
        stored = self._tested
        if not self._reader.is_as_stored(metadata):
            stored = self._reader.stored_fields(metadata, self._tested.names)

        @cache
        def compared_type(path: tuple[str, ...]) -> pa.DataType | None:
            found = type_at(stored, path)
            fits = found is not None and found == type_at(self._tested, path)
            return found if fits and path[0] not in keys and _has_own_name(path, metadata) else None

        return Translator(compared_type).rows_where(self._tree)

    def _conform(
        self, table: pa.Table, schema: pa.Schema, keys: frozenset[str], runs: list[tuple[int, int]]
    ) -> pa.Table:
        """`runs` has a file's position in `numbers`, and how many of the rows it gave."""
        if table.schema.equals(schema, check_metadata=True):
            return table
        # Of a later file's columns with one name, the first counts.
        stored = dict(zip(table.column_names[::-1], table.columns[::-1], strict=True))
        columns = []
        for field in schema:
            if field.name in stored:
                column = stored[field.name]
                if column.type != field.type:
                    is_chosen = self._reader._given is not None
                    column = column.cast(field.type) if is_chosen else cast_exactly(column, field)
                columns.append(column)
            elif field.name in keys or field.name in _ADDED:
                values = self._constant(field)
                chunks = [_spread(values, some) for some in _in_chunks(runs)]
                columns.append(pa.chunked_array(chunks, field.type))
            else:
                columns.append(pa.nulls(table.num_rows, field.type))
        return pa.Table.from_arrays(columns, schema=schema)

    def _constant(self, field: pa.Field) -> pa.Array:
        """Its value for each of `numbers`."""
        if field.name not in self._constants:
            files, numbers = self._files, self.numbers
            if field.name == FILE_NUMBER.name:
                values = pa.array(range(len(numbers)), field.type)
            elif field.name == _FILE_NAME.name:
                values = pa.array([files.paths[number] for number in numbers], field.type)
            else:
                values = files.partition_values(field, numbers)
            self._constants[field.name] = values
        return self._constants[field.name]


def _with_united_keys(table: pa.Table, parts: list[Part]) -> pa.Table:
    """The types are the first file's, as in pyarrow, but boxes and Enums hold for all files."""
    if all(part.root == parts[0].root for part in parts):
        return table
    root = Schema(table.schema)._root
    united = unite(parts, root)
    pairs = dict(root.metadata or {})
    if geo := (united.metadata or {}).get(GEO):
        pairs[GEO] = geo
    if united.children != root.children:  # an Enum has gained members
        table = table.cast(Schema(united).to_pyarrow())
    return table.replace_schema_metadata(pairs or None)


def _refuse_repeats(names: list[str]) -> None:
    if len(set(names)) < len(names):
        [(name, count)] = Counter(names).most_common(1)
        raise pa.ArrowInvalid(
            f"Multiple matches for FieldRef.Name({name}): {count} columns have that name."
            " ParquetFile can read them"
        )


def _has_own_name(path: tuple[str, ...], metadata: FileMetaData) -> bool:
    """The native filter names a field by its dotted path, but names may hold dots too."""
    name = ".".join(path)
    schema, _ = metadata.schema_for([name])
    return [tuple(node.parts) for node in schema.get(name) or ()] == [path]


def type_at(fields: pa.Schema, path: Sequence[str]) -> pa.DataType | None:
    if not path or (position := fields.get_field_index(path[0])) < 0:
        return None
    found = fields.field(position).type
    for name in path[1:]:
        if not pa.types.is_struct(found) or found.get_field_index(name) < 0:
            return None
        found = found.field(name).type
    return found


def _in_portions(batch: list[RowSelection]) -> Iterator[list[RowSelection]]:
    portion: list[RowSelection] = []
    count = 0
    for rows in batch:
        portion.append(rows)
        count += rows.count
        if count >= _ROWS_TO_FILTER_AT_ONCE or rows is batch[-1]:
            yield portion
            portion, count = [], 0


def _in_chunks(runs: list[tuple[int, int]]) -> Iterator[list[tuple[int, int]]]:
    """Short runs share a chunk, as pyarrow plans a filter anew for each one."""
    some: list[tuple[int, int]] = []
    total = 0
    for position, count in runs:
        if some and total + count > _MOST_ROWS_TO_SHARE_A_CHUNK:
            yield some
            some, total = [], 0
        some.append((position, count))
        total += count
    if some:
        yield some


def _spread(values: pa.Array, runs: list[tuple[int, int]]) -> pa.Array:
    if len(runs) == 1:
        return _repeated(values, *runs[0])
    indices = [pa.repeat(pa.scalar(position, pa.int32()), count) for position, count in runs]
    return values.take(pa.concat_arrays(indices))


def _repeated(values: pa.Array, index: int, count: int) -> pa.Array:
    if isinstance(values, pa.DictionaryArray):
        indices = pa.repeat(values.indices[index], count)
        return pa.DictionaryArray.from_arrays(
            indices, values.dictionary, ordered=values.type.ordered, safe=False
        )
    return pa.repeat(values[index], count)

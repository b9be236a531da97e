"""Reads a dataset's files as its schema. pyarrow casts, and applies what is left of the filter."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import pyarrow as pa

from parquetx._core.read.rows import Rows
from parquetx.arrow.schema import Schema
from parquetx.format.metadata import FileMetaData
from parquetx.parquet.expressions import columns_in, parse
from parquetx.parquet.listing import ManyFiles, SingleFile
from parquetx.parquet.pushdown import Pushdown, Translator
from parquetx.parquet.read_options import ReadOptions
from parquetx.read.fragment import Fragment
from parquetx.read.projection import project
from parquetx.read.reading import Reading

# Columns that every dataset has, but only if they are named.
_FILE_NAME = pa.field("__filename", pa.string())
_FILE_NUMBER = pa.field("__fragment_index", pa.int32())
_ADDED = {field.name: field for field in (_FILE_NAME, _FILE_NUMBER)}

_ROWS_TO_FILTER_AT_ONCE = 1 << 21  # bounds the memory of those that pyarrow then drops


class Scanner:
    """Without a `schema`, the first file and the partitions give it."""

    def __init__(
        self, files: SingleFile | ManyFiles, options: ReadOptions, schema: pa.Schema | None
    ) -> None:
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
        known = _ADDED | {field.name: field for field in schema}
        return pa.schema([known[name] for name in names if name in known], schema.metadata)

    def stored_fields(self, metadata: FileMetaData, names: Sequence[str] | None) -> pa.Schema:
        present = None if names is None else _among_fields(names, metadata)
        root = project(metadata, present, self.options.query(metadata).properties).root
        return Schema(root).to_pyarrow()

    def read(self, names: Sequence[str] | None, expression: Any, use_threads: bool) -> pa.Table:
        """The top-level fields of these `names`, or all. No names give one column to count by."""
        scan = _Scan(self, names, expression, use_threads)
        tables = list(scan.tables(self._open(scan.numbers, use_threads)))
        return pa.concat_tables(tables) if len(tables) > 1 else (*tables, scan.empty())[0]

    def _open(self, numbers: Sequence[int], use_threads: bool) -> Iterator[Fragment]:
        first, self._first = self._first, None
        if first and list(numbers) == [0]:
            yield first
            return
        for file in self.files.open(numbers, use_threads):
            self.options.check_limits(file.metadata, file.name)
            yield file

    def is_as_stored(self, metadata: FileMetaData) -> bool:
        return metadata is self._metadata and not len(self.files.partition_schema)


class _Scan:
    def __init__(
        self, scanner: Scanner, names: Sequence[str] | None, expression: Any, use_threads: bool
    ) -> None:
        self._scanner, self._files, self._use_threads = scanner, scanner.files, use_threads
        self._names, self._expression = names, expression
        self.numbers: Sequence[int] = range(len(self._files.paths))
        self._constants: dict[str, pa.Array] = {}
        if expression is not None:
            self._tree = parse(expression)
            self._tested = scanner.fields(self._tree and columns_in(self._tree))
            self._tested.empty_table().filter(expression)  # raises if it does not fit the schema
            if isinstance(self._files, ManyFiles) and len(self._files.partition_schema):
                self._prune(self._files)

    def _prune(self, files: ManyFiles) -> None:
        names = set(self._tested.names)
        if not names.intersection(files.partition_schema.names):
            return
        if not all(names <= keys.keys() for keys in files.partition_keys):
            self.numbers = files.may_match(self._expression, self._scanner.schema)
            return
        fields = [*self._tested, _FILE_NUMBER]
        by_file = pa.table(list(map(self._constant, fields)), pa.schema(fields))
        self.numbers = by_file.filter(self._expression)[_FILE_NUMBER.name].to_pylist()
        self._expression = None

    @cached_property
    def _schema(self) -> pa.Schema:
        """Tables without columns lose their length, so there is always one."""
        schema = self._scanner.fields(self._names)
        return schema if len(schema) or self._names is None else schema.append(_FILE_NUMBER)

    def empty(self) -> pa.Table:
        return self._schema.empty_table()

    def tables(self, files: Iterator[Fragment]) -> Iterator[pa.Table]:
        for (metadata, constant), run in groupby(zip(self.numbers, files, strict=True), self._kind):
            yield from self._read_run(metadata, constant, run)

    def _kind(self, numbered: tuple[int, Fragment]) -> tuple[FileMetaData, frozenset[str]]:
        """Files of one kind share a schema, and the names of their partition values."""
        number, file = numbered
        return file.metadata, frozenset(self._files.partition_keys[number])

    def _read_run(
        self, metadata: FileMetaData, keys: frozenset[str], run: Iterator[tuple[int, Fragment]]
    ) -> Iterator[pa.Table]:
        numbers: dict[int, int] = {}

        def row_groups() -> Iterator[Rows]:
            for number, file in run:
                numbers[file.serial] = number
                yield from file.row_groups()

        pushed = self._push_down(metadata, keys)
        is_plain = pushed.is_exact and self._scanner.is_as_stored(metadata) and self._names is None
        query = self._scanner.options.query(metadata, self._use_threads)
        query = query._replace(alternatives=pushed.alternatives)
        if not is_plain:
            wide = self._schema if pushed.is_exact else self._with_tested
            stored = _among_fields([name for name in wide.names if name not in keys], metadata)
            query = query._replace(columns=tuple(stored))
        reading = Reading(query, metadata)
        for wave in reading.chosen_rows(row_groups()):
            for parts in self._portions(wave, pushed):
                table = reading.decode(parts).to_pyarrow()
                if not is_plain:
                    table = self._conform(table, wide, keys, parts, numbers)
                if not pushed.is_exact:
                    table = table.filter(self._expression).select(range(len(self._schema)))
                yield table

    def _portions(self, wave: list[Rows], pushed: Pushdown) -> Iterable[list[Rows]]:
        if self._scanner.options.read_dictionary:  # as in pyarrow, each has its own dictionary
            return ([rows] for rows in wave)
        return [wave] if pushed.is_exact else _in_portions(wave)

    @cached_property
    def _with_tested(self) -> pa.Schema:
        more = [field for field in self._tested if field.name not in self._schema.names]
        return pa.schema([*self._schema, *more], self._schema.metadata)

    def _push_down(self, metadata: FileMetaData, keys: frozenset[str]) -> Pushdown:
        if self._expression is None or self._tree is None:
            return Pushdown(is_exact=self._expression is None)
        stored = self._scanner.stored_fields(metadata, self._tested.names)

        def compared_type(path: tuple[str, ...]) -> pa.DataType | None:
            found = type_at(stored, path)
            is_ambiguous = len(path) > 1 and _among_fields([".".join(path)], metadata)
            fits = found is not None and found == type_at(self._tested, path)
            return found if fits and path[0] not in keys and not is_ambiguous else None

        return Translator(compared_type).rows_where(self._tree)

    def _conform(
        self,
        table: pa.Table,
        schema: pa.Schema,
        keys: frozenset[str],
        parts: list[Rows],
        numbers: dict[int, int],
    ) -> pa.Table:
        if table.schema.equals(schema, check_metadata=True):
            return table
        stored = dict(zip(table.column_names, table.columns, strict=True))
        columns = []
        for field in schema:
            if field.name in stored:
                column = stored[field.name]
                columns.append(column if column.type == field.type else column.cast(field.type))
            elif field.name in keys or field.name in _ADDED:
                values = self._constant(field)
                runs = [_repeated(values, numbers[rows.file.serial], rows.count) for rows in parts]
                columns.append(pa.chunked_array(runs, field.type))
            else:
                columns.append(pa.nulls(table.num_rows, field.type))
        return pa.Table.from_arrays(columns, schema=schema)

    def _constant(self, field: pa.Field) -> pa.Array:
        """Its value in each file."""
        if field.name not in self._constants:
            paths = self._files.paths
            if isinstance(self._files, ManyFiles) and field.name not in _ADDED:
                values = self._files.partition_values(field)
            else:
                values = pa.array(paths if field == _FILE_NAME else range(len(paths)), field.type)
            self._constants[field.name] = values
        return self._constants[field.name]


def _among_fields(names: Sequence[str], metadata: FileMetaData) -> list[str]:
    stored = metadata._stored_schema
    positions = stored.positions({name.encode() for name in names})
    known = {stored.field(position)[0] for position in positions}
    return [name for name in names if name in known]


def type_at(fields: pa.Schema, path: Sequence[str]) -> pa.DataType | None:
    found = pa.struct(fields)
    for name in path:
        if not pa.types.is_struct(found) or found.get_field_index(name) < 0:
            return None
        found = found.field(name).type
    return found


def _in_portions(wave: list[Rows]) -> Iterator[list[Rows]]:
    portion: list[Rows] = []
    count = 0
    for rows in wave:
        portion.append(rows)
        count += rows.count
        if count >= _ROWS_TO_FILTER_AT_ONCE or rows is wave[-1]:
            yield portion
            portion, count = [], 0


def _repeated(values: pa.Array, index: int, count: int) -> pa.Array:
    if isinstance(values, pa.DictionaryArray):
        indices = pa.repeat(values.indices[index], count)
        return pa.DictionaryArray.from_arrays(
            indices, values.dictionary, ordered=values.type.ordered, safe=False
        )
    return pa.repeat(values[index], count)

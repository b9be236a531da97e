"""`ParquetDataset`, and the functions that read one in a call."""

import posixpath
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import pyarrow as pa
from pyarrow import fs

from parquetx.arrow.pandas_metadata import index_columns
from parquetx.filter.pyarrow_tree import columns_in, parse
from parquetx.parquet.errors import EmptyFileError, translated
from parquetx.parquet.expressions import filters_to_expression
from parquetx.parquet.fallback import OrPyarrow, or_pyarrow
from parquetx.parquet.files import native_place
from parquetx.parquet.listing import ManyFiles, SingleFile, list_files
from parquetx.parquet.opening import open_file
from parquetx.parquet.read_options import PyarrowOptions, in_pool
from parquetx.parquet.scan import DatasetReader, type_at
from parquetx.parquet.stand_in import StandIn
from parquetx.types.names import unknown_column

Columns = Iterable[str] | dict[str, Any] | None
_Reader = DatasetReader[SingleFile | ManyFiles]


class ParquetDataset(StandIn, metaclass=OrPyarrow):
    """A file, a folder or a list of files. Unless it is given, the first file has the schema."""

    def __init__(
        self,
        path_or_paths: Any,
        filesystem: Any = None,
        schema: pa.Schema | None = None,
        *,
        filters: Any = None,
        read_dictionary: Iterable[str] | None = None,
        binary_type: pa.DataType | None = None,
        list_type: type | None = None,
        memory_map: bool = False,
        buffer_size: int | None = None,
        partitioning: Any = "hive",
        ignore_prefixes: list[str] | None = None,
        pre_buffer: bool = True,
        coerce_int96_timestamp_unit: str | None = None,
        decryption_properties: object = None,
        thrift_string_size_limit: int | None = None,
        thrift_container_size_limit: int | None = None,
        schema_depth_limit: int | None = None,
        page_checksum_verification: bool = False,
        arrow_extensions_enabled: bool = True,
    ) -> None:
        self._reader = _reader_of(path_or_paths, locals())
        self._reader.let_go()
        self._filter_expression = None if filters is None else filters_to_expression(filters)

    @property
    @translated()
    def schema(self) -> pa.Schema:
        return self._reader.schema

    @property
    def files(self) -> list[str]:
        return list(self._reader.files.paths)

    @property
    def filesystem(self) -> fs.FileSystem | None:
        return self._reader.files.filesystem

    @property
    def partitioning(self) -> Any:
        return self._reader.files.partitioning

    @property
    def fragments(self) -> list[Any]:
        """These are pyarrow's, so it reads what is read through them."""
        return list(self._dataset.get_fragments())

    @cached_property
    def _dataset(self) -> Any:
        return self._reader.files.to_pyarrow(self.schema, self._reader.options.to_pyarrow())

    def read(
        self,
        columns: Columns = None,
        use_threads: bool = True,
        use_pandas_metadata: bool = False,
        memory_pool: pa.MemoryPool | None = None,
    ) -> pa.Table:
        """The name "a.b" gives the member `b` of the struct `a` as a column of its own."""
        expression = self._filter_expression
        table = _read(self._reader, columns, expression, use_threads, use_pandas_metadata)
        return in_pool(table, memory_pool)

    def read_pandas(self, **kwargs: Any) -> pa.Table:
        return self.read(use_pandas_metadata=True, **kwargs)

    def equals(self, other: "ParquetDataset") -> bool:
        if not isinstance(other, ParquetDataset):
            raise TypeError(f"a ParquetDataset cannot be compared with {type(other).__name__}")
        if (self.schema, self.files, self.filesystem) != (
            (other.schema, other.files, other.filesystem)
        ):
            return False
        return bool(self._reader.options.to_pyarrow() == other._dataset.format)

    def __eq__(self, other: object) -> bool:
        return self.equals(other) if isinstance(other, ParquetDataset) else NotImplemented

    __hash__ = None  # type: ignore[assignment]


@or_pyarrow
def read_table(
    source: Any,
    *,
    columns: Columns = None,
    use_threads: bool = True,
    schema: pa.Schema | None = None,
    use_pandas_metadata: bool = False,
    read_dictionary: Iterable[str] | None = None,
    binary_type: pa.DataType | None = None,
    list_type: type | None = None,
    memory_map: bool = False,
    buffer_size: int = 0,
    partitioning: Any = "hive",
    filesystem: Any = None,
    filters: Any = None,
    ignore_prefixes: list[str] | None = None,
    pre_buffer: bool = True,
    coerce_int96_timestamp_unit: str | None = None,
    decryption_properties: object = None,
    thrift_string_size_limit: int | None = None,
    thrift_container_size_limit: int | None = None,
    schema_depth_limit: int | None = None,
    page_checksum_verification: bool = False,
    arrow_extensions_enabled: bool = True,
    memory_pool: pa.MemoryPool | None = None,
) -> pa.Table:
    """Read a `ParquetDataset` of these arguments."""
    expression = None if filters is None else filters_to_expression(filters)
    table = _read(
        _reader_of(source, locals()), columns, expression, use_threads, use_pandas_metadata
    )
    return in_pool(table, memory_pool)


def read_pandas(source: Any, columns: Columns = None, **kwargs: Any) -> pa.Table:
    """`read_table`, with the columns of the frame's index too."""
    return read_table(source, columns=columns, use_pandas_metadata=True, **kwargs)


@translated()
def _reader_of(source: Any, arguments: Mapping[str, Any]) -> _Reader:
    options = PyarrowOptions.among(arguments)
    names = "filesystem", "partitioning", "ignore_prefixes", "schema"
    files = list_files(source, *(arguments[name] for name in names))
    try:
        with translated():
            return DatasetReader(files, options, arguments["schema"])
    except EmptyFileError as error:
        raise error.in_dataset(files.paths[0], is_first=isinstance(files, ManyFiles)) from None


def _read(
    reader: _Reader, columns: Columns, expression: Any, use_threads: bool, with_index: bool
) -> pa.Table:
    try:
        return _table(reader, columns, expression, use_threads, with_index)
    except EmptyFileError as error:
        paths = reader.files.paths
        raise error.in_dataset(paths[0] if len(paths) == 1 else error.file) from None


@translated()
def _table(
    reader: _Reader, columns: Columns, expression: Any, use_threads: bool, with_index: bool
) -> pa.Table:
    if isinstance(columns, dict):
        return _computed(reader.read(_inputs(reader, columns), expression, use_threads), columns)
    if isinstance(columns, str):
        raise ValueError(f"columns must be a list or a dict, such as [{columns!r}]")
    described = (reader.fields([]).metadata or {}) if with_index else {}
    common = _common_metadata(reader) if with_index and b"pandas" not in described else {}
    if columns is None:
        table = reader.read(None, expression, use_threads)
    else:
        names = list(map(_name, columns))
        names += [name for name in index_columns(common or described) if name not in names]
        paths = _paths(reader, names)
        table = reader.read(list(dict.fromkeys(p[0] for p in paths)), expression, use_threads)
        table = _selected(table, paths)
    return table.replace_schema_metadata(described | common) if common else table


def _name(column: object) -> str:
    if not isinstance(column, str | bytes):
        raise TypeError(f"a column's name must be a str, not {column!r}")
    return column if isinstance(column, str) else column.decode()


def _paths(reader: _Reader, names: list[str]) -> list[list[str]]:
    known = set(reader.fields(names).names)
    paths = [[name] if name in known else name.removeprefix(".").split(".") for name in names]
    for name, path in zip(names, paths, strict=True):
        if name not in known and type_at(reader.fields(path[:1]), path) is None:
            unknown = unknown_column(name, reader.schema.names)
            raise pa.ArrowInvalid(f"No match for FieldRef.Name({name}): {unknown}")
    return paths


def _selected(table: pa.Table, paths: list[list[str]]) -> pa.Table:
    table = table.select([path[0] for path in paths])
    for position, (_, *members) in enumerate(paths):
        if members:
            from pyarrow import compute

            column = compute.struct_field(table[position], members)
            table = table.set_column(position, members[-1], column)
    return table


def _inputs(reader: _Reader, expressions: dict[str, Any]) -> list[str] | None:
    """The columns that these are computed from, or None for all."""
    from pyarrow import compute

    names: dict[str, None] = {}
    for expression in expressions.values():
        tree = parse(expression) if isinstance(expression, compute.Expression) else None
        if tree is None:
            return None
        names |= dict.fromkeys(columns_in(tree))
    return list(names) if names and set(names) <= set(reader.schema.names) else None


def _computed(table: pa.Table, expressions: dict[str, Any]) -> pa.Table:
    from pyarrow import dataset

    return dataset.dataset(table).to_table(columns=expressions)


def _common_metadata(reader: _Reader) -> dict[bytes, bytes]:
    """What pandas needs may be stored once for a folder, and not in its files."""
    folder, filesystem = reader.files.base_dir, reader.files.filesystem
    if folder is None or filesystem is None:
        return {}
    for name in ("_common_metadata", "_metadata"):
        path = posixpath.join(folder, name)
        if filesystem.get_file_info(path).is_file:
            pairs = open_file(native_place(path, filesystem), None).metadata.metadata
            if b"pandas" in pairs:
                return {b"pandas": pairs[b"pandas"]}
    return {}

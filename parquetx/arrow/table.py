"""Tables and columns: holders of Arrow buffers, with a way out to each library."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from operator import index
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, overload

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.arrow.stream import export_column, export_table, record_batches
from parquetx._core.python.to_python import to_rows, to_values
from parquetx.arrow.from_values import fit_columns
from parquetx.arrow.ingest import gather_columns
from parquetx.arrow.pandas_metadata import LabelRun, may_have_named_range
from parquetx.arrow.substitutes import substituted
from parquetx.arrow.to_duckdb import for_consumer
from parquetx.errors import SchemaError, UnsupportedError
from parquetx.machine import thread_count
from parquetx.types.formats import with_decimals, with_leaves
from parquetx.types.names import counted
from parquetx.types.schema import Schema, SchemaLike, pyarrow_refusals
from parquetx.types.type_text import format_type
from parquetx.types.variant import is_variant

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    from numpy.typing import DTypeLike, NDArray

# Handed over alone, a column keeps its chunks, and is freed apart from the others. That costs some
# microseconds more than in a record batch, which is nothing from this many rows on.
_ROWS_TO_IMPORT_BY_COLUMN = 16_384
_VALUES_AS_OBJECTS = 1024  # at a time, while a column is iterated over


class Column:
    """One column of a table, from `table[name]`. It keeps only its own memory alive."""

    __slots__ = ("_data",)

    def __init__(self, data: ChunkedArray) -> None:
        if not isinstance(data, ChunkedArray):
            raise TypeError("a Column comes from a table: Table({name: values})[name]")
        self._data = data

    @property
    def name(self) -> str:
        """The name that it has in its table."""
        return self._data.field.name

    @property
    def type(self) -> str:
        """The type as pyarrow prints it, such as "list<item: int64>"."""
        return format_type(self._data.field)

    @property
    def null_count(self) -> int:
        """How many of its values are null."""
        return len(self) if self._data.field.type.kind == "null" else self._data.null_count

    def to_numpy(self) -> NDArray[Any]:
        """The values as an array, which has one dimension unless they are of a fixed shape.

        Fixed-size lists and tensors without null rows add their dimensions after the first.
        One chunk of numbers, timestamps or durations without nulls gives a read-only view;
        anything else is copied. Nulls become NaN or NaT, and integers with nulls become float64,
        or objects if float64 could change one. Other types give objects, with None for null.
        Timestamps with a zone are in UTC.
        """
        from parquetx.arrow.to_numpy import to_numpy

        return to_numpy(self._data)

    def to_pylist(self) -> list[Any]:
        """The values as Python objects. A map is a list of (key, value) pairs.

        No time is rounded. A timestamp or duration with nanoseconds is a pandas Timestamp or
        Timedelta if pandas is installed. Whatever else `datetime` cannot hold is a NumPy
        datetime64 in UTC, or a timedelta64.
        """
        return to_values(self._data)

    def to_json(self) -> Column:
        """The values of a variant column as a column of JSON text. A null stays null.

        Times are strings in ISO 8601, and bytes are strings in Base64.
        """
        if not is_variant(self._data.field):
            raise TypeError(f"to_json is for variants, but {self.name!r} has the type {self.type}")
        from parquetx.variant.columns import as_json

        return Column(as_json(self._data, thread_count()))

    def to_pyarrow(self) -> pyarrow.ChunkedArray:
        """The same memory as a pyarrow chunked array. Integers of 128 bits become decimals."""
        import pyarrow

        with pyarrow_refusals():
            return pyarrow.chunked_array(Column(substituted(self._data, with_decimals)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.to_numpy()
        is_view = not array.flags.writeable
        if copy is False and not (is_view and (dtype is None or array.dtype == dtype)):
            raise ValueError(f"the column {self.name!r} cannot become this array without a copy")
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy) and is_view)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        check_request(requested_schema, self._data.field)
        return export_column(self._data)

    def __len__(self) -> int:
        return self._data.length

    @overload
    def __getitem__(self, key: SupportsIndex) -> Any: ...
    @overload
    def __getitem__(self, key: slice) -> Column: ...
    def __getitem__(self, key: SupportsIndex | slice) -> Any:
        """A value as `to_pylist` gives it, or a column for a slice. Only a step makes a copy."""
        if isinstance(key, slice):
            return Column(_sliced(self._data, range(len(self))[key]))
        position = index(key)
        if not -len(self) <= position < len(self):
            raise IndexError(f"no row {position}: there are {len(self)}")
        return to_values(self._data.slice(position % len(self), 1))[0]

    def __iter__(self) -> Iterator[Any]:
        for chunk in self._data.split():
            for start in range(0, chunk.length, _VALUES_AS_OBJECTS):
                yield from to_values(chunk.slice(start, _VALUES_AS_OBJECTS))

    def __reduce__(self) -> tuple[object, ...]:
        return Column, (self._data,)

    def __repr__(self) -> str:
        from parquetx.arrow.preview import preview

        return preview(f"parquetx.Column: {counted(len(self), 'value')}", [self._data])


class Table:
    """Named columns of equal length, in Arrow memory.

    `data` is anything that a writer takes: record batches with `__arrow_c_stream__` or
    `__arrow_c_array__`, a mapping of names to NumPy arrays, lists or Arrow arrays, an iterable of
    rows, or a DB-API cursor. Arrow and NumPy memory is shared where possible.

    With a `schema`, the table has exactly that schema. Columns are matched by name, and those of
    another type are converted value by value. A value that does not fit is a `SchemaError`.
    """

    __slots__ = ("_columns", "_is_excerpt", "_labels", "_num_rows", "_schema")
    __iter__ = None  # `len` counts rows and `[]` gives columns, so either order would surprise

    def __init__(self, data: object, schema: SchemaLike | None = None) -> None:
        wanted = None if schema is None else Schema(schema)._root
        root, self._columns, self._num_rows = gather_columns(data, wanted)
        if wanted is not None:
            root, self._columns = wanted, fit_columns(self._columns, wanted)
        self._schema = Schema(root)
        self._is_excerpt: bool = isinstance(data, Table) and data._is_excerpt
        self._labels: tuple[LabelRun, ...] = ()
        if isinstance(data, Table) and root.metadata == data._schema._root.metadata:
            self._labels = data._labels

    @classmethod
    def _from_columns(cls, root: ArrowField, columns: list[ChunkedArray], num_rows: int) -> Table:
        """Each column's field is the child of `root` at its position."""
        self = cls.__new__(cls)
        self._schema = Schema._wrap(root)
        self._columns = columns
        self._num_rows = num_rows
        self._is_excerpt, self._labels = False, ()
        return self

    @classmethod
    def _empty(cls, root: ArrowField) -> Table:
        return cls._from_columns(root, [ChunkedArray(field, []) for field in root.children], 0)

    def _with(self, root: ArrowField, columns: list[ChunkedArray]) -> Table:
        """As many rows, with other columns or another schema."""
        return self._from_columns(root, columns, self._num_rows)

    def _mark_excerpt(self, is_excerpt: bool = True) -> Table:
        """Note that these are not all rows of the source in order, which a range index labels."""
        self._is_excerpt = is_excerpt
        return self

    @property
    def schema(self) -> Schema:
        """The names and types of its columns, and its metadata."""
        return self._schema

    @property
    def num_rows(self) -> int:
        """The same as `len(table)`."""
        return self._num_rows

    @property
    def num_columns(self) -> int:
        """A nested column counts once."""
        return len(self._columns)

    @property
    def column_names(self) -> list[str]:
        """In their order. A name may come twice."""
        return self._schema.names

    def column(self, key: str | SupportsIndex) -> Column:
        """The column with this name or at this position."""
        return Column(self._columns[self._schema._position(key)])

    __getitem__ = column

    def select(self, columns: Iterable[str | SupportsIndex]) -> Table:
        """The columns with these names or positions, in this order, without a copy."""
        if isinstance(columns, str):
            raise TypeError(f"select takes a list of columns, such as [{columns!r}]")
        positions = [self._schema._position(key) for key in columns]
        root = self._schema._root
        fields = root.children
        table = self._with(
            root.replace(children=tuple(fields[position] for position in positions)),
            [self._columns[position] for position in positions],
        )
        table._labels = self._labels
        return table._mark_excerpt(self._is_excerpt)

    def slice(self, offset: int = 0, length: int | None = None) -> Table:
        """At most `length` rows from `offset` on, without a copy."""
        if offset < 0 or (length is not None and length < 0):
            raise ValueError("a slice's offset and length must not be negative")
        rows = range(self._num_rows)[offset:][:length]
        columns = [column.slice(rows.start, len(rows)) for column in self._columns]
        table = Table._from_columns(self._schema._root, columns, len(rows))
        if self._labels or may_have_named_range(self._schema._root.metadata):
            from parquetx.arrow.range_index import label_runs, sliced

            table._labels = sliced(label_runs(self), rows)
        return table._mark_excerpt(self._is_excerpt or len(rows) < self._num_rows)

    def head(self, n: int = 5) -> Table:
        """The first `n` rows, without a copy. A negative `n` leaves out so many at the end."""
        return self.slice(0, len(range(self._num_rows)[: index(n)]))

    def to_pyarrow(self) -> pyarrow.Table:
        """The same memory as a pyarrow table. Integers of 128 bits become decimals."""
        try:
            return self._to_pyarrow()
        except UnsupportedError:  # Looking for such columns first would slow every small table.
            root = with_leaves(self._schema._root, with_decimals)
            if root is self._schema._root:
                raise
        columns = [substituted(column, with_decimals) for column in self._columns]
        return self._with(root, columns)._to_pyarrow()

    def _to_pyarrow(self) -> pyarrow.Table:
        import pyarrow

        with pyarrow_refusals():
            if self._is_small():
                return pyarrow.RecordBatchReader.from_stream(self).read_all()
            columns = [pyarrow.chunked_array(Column(column)) for column in self._columns]
            return pyarrow.Table.from_arrays(columns, schema=self._schema.to_pyarrow())

    def to_pandas(
        self, *, dtype_backend: Literal["numpy_nullable", "pyarrow"] | None = None, **options: Any
    ) -> pandas.DataFrame:
        """The frame that `pandas.read_parquet` gives, with the stored index, dtypes and attrs.

        It needs pyarrow, whose `Table.to_pandas` gets `options`.
        """
        from parquetx.arrow.to_pandas import to_pandas

        return to_pandas(self, dtype_backend, options)

    def to_polars(self) -> polars.DataFrame:
        """A polars frame, which shares the memory of the types that polars uses itself.

        An interval becomes a struct of its months, days and nanoseconds.
        """
        from parquetx.arrow.to_polars import to_polars

        return to_polars(self)

    def to_pylist(self) -> list[dict[str, Any]]:
        """A dict for each row, with the values of `Column.to_pylist`."""
        return to_rows(self._distinct_names(), self._columns, self._num_rows)

    def to_pydict(self) -> dict[str, list[Any]]:
        """A list for each column, with the values of `Column.to_pylist`."""
        return dict(zip(self._distinct_names(), map(to_values, self._columns), strict=True))

    def _record_batches(self) -> tuple[ArrowField, Iterator[ChunkedArray]]:
        root = self._schema._root
        return root, iter(record_batches(root, self._columns, self._num_rows))

    def _is_small(self) -> bool:
        return self._num_rows < _ROWS_TO_IMPORT_BY_COLUMN or not self._columns

    def _distinct_names(self) -> list[str]:
        names = self.column_names
        if len(set(names)) < len(names):
            seen: set[str] = set()
            for name in names:
                if name in seen:
                    raise SchemaError("several columns have this name; select one", column=name)
                seen.add(name)
        return names

    def __arrow_c_schema__(self) -> object:
        return for_consumer(self._schema._root).__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        check_request(requested_schema, self._schema._root)
        return export_table(for_consumer(self._schema._root), self._columns, self._num_rows)

    def __len__(self) -> int:
        return self._num_rows

    def __reduce__(self) -> tuple[object, ...]:
        parts = self._schema._root, self._columns, self._num_rows
        return _unpickled, (*parts, self._is_excerpt, self._labels)

    def __repr__(self) -> str:
        from parquetx.arrow.preview import preview

        return preview(self._title(), self._columns)

    def _repr_html_(self) -> str:
        from parquetx.arrow.preview import html_preview

        return html_preview(self._title(), self._columns)

    def _title(self) -> str:
        shape = f"{counted(self._num_rows, 'row')}, {counted(self.num_columns, 'column')}"
        return f"parquetx.Table: {shape}"


def _unpickled(
    root: ArrowField,
    columns: list[ChunkedArray],
    num_rows: int,
    is_excerpt: bool,
    labels: tuple[LabelRun, ...],
) -> Table:
    found = [(column.field, column.length) for column in columns]
    if num_rows < 0 or found != [(field, num_rows) for field in root.children]:
        from pickle import UnpicklingError

        raise UnpicklingError("the table is damaged: its columns do not fit its schema or length")
    table = Table._from_columns(root, columns, num_rows)
    table._labels = labels
    return table._mark_excerpt(is_excerpt)


def _sliced(column: ChunkedArray, rows: range) -> ChunkedArray:
    if rows.step == 1 or len(rows) < 2:
        return column.slice(max(rows.start, 0), len(rows))
    import numpy as np

    from parquetx._core.compute.reorder import reorder

    first, last = sorted((rows[0], rows[-1]))
    positions = np.arange(len(rows), dtype=np.int64) * rows.step + (rows.start - first)
    return reorder(column.slice(first, last - first + 1), positions.data)


def check_request(capsule: object, field: ArrowField) -> None:
    """The PyCapsule interface lets us ignore a wish for other types, but not for other fields."""
    if capsule is not None and field.type.kind == "struct":
        count = len(ArrowField.from_capsule(capsule).children)
        if count != len(field.children):
            raise SchemaError(f"the requested schema has {count} fields, not {len(field.children)}")

"""Splits as pandas frames that all have the same dtypes and the same kind of index."""
# mypy: untyped-calls-exclude=dask

import json
import os
import re
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
from dask.dataframe.utils import clear_known_categories

from parquetx.arrow.pandas_metadata import DESCRIPTION, index_columns, load, masked_type
from parquetx.arrow.range_index import with_index_column
from parquetx.arrow.table import Table
from parquetx.dataset.dataset import Dataset, DatasetScanner
from parquetx.dataset.splits import Split
from parquetx.errors import MissingKeyError
from parquetx.filter.terms import Filters
from parquetx.read.query import make_query
from parquetx.read.scanner import Scanner
from parquetx.types.names import UnknownColumnError, unknown_column

UNNAMED_INDEX = "__null_dask_index__"

_UNNAMED = re.compile(rf"{UNNAMED_INDEX}|__index_level_\d+__")
_STRINGS = (pa.string(), pa.large_string(), pa.string_view())
_POSITION = "__parquetx_row_index__"


class FrameReader:
    """Decides once what pandas would decide by each split's values. Dask calls it for each."""

    def __init__(
        self,
        dataset: Dataset,
        filters: Filters,
        columns: Sequence[str] | None,
        index: Sequence[str] | None,
        dtype_backend: Literal["numpy_nullable", "pyarrow"] | None,
        converts_strings: bool,
    ) -> None:
        scanner = dataset._scanner(make_query(dataset._properties, None, filters))
        empty, labeller = scanner.read(()), scanner.decoder.labeller
        # A named range is made a column, which no split can be asked for.
        self._has_labels = bool(
            labeller and any(labeller.labels_of(f) for f in scanner.fragments())
        )
        self._stored_names = set(empty.column_names)
        self._empty = (with_index_column(empty) if self._has_labels else empty).to_pyarrow()
        schema = self._empty.schema
        for name in (*(columns or ()), *(index or ())):
            if name not in schema.names:
                raise UnknownColumnError(unknown_column(name, schema.names))
        stored_index = [name for name in index_columns(schema.metadata) if name in schema.names]
        self._index = stored_index if index is None else list(index)
        chosen = schema.names if columns is None else dict.fromkeys(columns)
        self._columns = [name for name in chosen if name not in self._index]
        self._dtype_backend = dtype_backend
        self._types_mapper = _dask_dtype if converts_strings and not dtype_backend else None
        self._token = os.urandom(16).hex()  # files may change, so no two reads share results

        description = load(schema.metadata, DESCRIPTION) or {}
        self._range = (
            _stored_range(description, dataset) if index is None and not self._has_labels else None
        )
        self._entries = _entries(description, {field.name for field in scanner.view.constants})
        if dtype_backend is None:
            plain = self._convert(self._empty.select([*self._columns, *self._index])).dtypes
            names = [name for name, dtype in plain.items() if _cannot_hold_null(dtype)]
            names = [name for name in names if name in self._stored_names]
            for name in _with_nulls(
                scanner, [name for name in names if schema.field(name).nullable]
            ):
                self._entries[name] = _masked_entry(name, str(plain[name]))

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, split: Split | None, columns: Sequence[str]) -> pd.DataFrame:
        """Dask's optimiser narrows `columns`. None stands for a split without rows."""
        names = [*columns, *self._index]
        if split is None:
            table = self._empty.select(names)
            if self._range:
                table = table.append_column(_POSITION, pa.array([], pa.int64()))
        else:
            stored = [name for name in names if name in self._stored_names]
            rows = split.read(stored, row_index=_POSITION if self._range else None)
            table = (
                with_index_column(rows).select(names) if self._has_labels else rows
            ).to_pyarrow()
        frame = self._convert(table) if table.num_columns else _no_columns(table.num_rows)
        if self._range:
            name, start, step = self._range
            frame.index = pd.Index(start + step * frame.pop(_POSITION).to_numpy(), name=name)
        elif self._index:
            frame = frame.set_index(self._index)
            frame.index.names = [None if _UNNAMED.fullmatch(name) else name for name in self._index]
        return frame

    def meta(self) -> pd.DataFrame:
        """Categories are unknown, as each file has its own."""
        return clear_known_categories(self(None, self._columns))

    def _convert(self, table: pa.Table) -> pd.DataFrame:
        entries = [self._entries[name] for name in table.schema.names if name in self._entries]
        description = {"index_columns": [], "column_indexes": [], "columns": entries}
        table = table.replace_schema_metadata({DESCRIPTION: json.dumps(description)})
        frame = Table(table).to_pandas(
            dtype_backend=self._dtype_backend, types_mapper=self._types_mapper
        )
        for field, dtype in zip(table.schema, frame.dtypes, strict=True):
            is_bare = isinstance(dtype, pd.CategoricalDtype) and dtype.categories.empty
            if is_bare and field.type.value_type in _STRINGS:
                # Without categories they are objects, which Dask cannot join with strings.
                frame[field.name] = frame[field.name].cat.set_categories(pd.Index([""])[:0])
        return frame


def _dask_dtype(type: pa.DataType) -> object:
    """What Dask's own reader gives in place of Python objects."""
    if type in _STRINGS:
        return pd.StringDtype("pyarrow")
    return pd.ArrowDtype(type) if pa.types.is_date(type) or pa.types.is_decimal(type) else None


def _no_columns(length: int) -> pd.DataFrame:
    return pd.DataFrame(index=pd.RangeIndex(length), columns=pd.Index([], dtype=str))


def _entries(description: dict[str, Any], keys: set[str]) -> dict[str, dict[str, Any]]:
    """What pandas stored of each column's dtype, with the index as ordinary columns.

    The partition columns `keys` have the types of their folders' names, whatever they had.
    """
    entries = {}
    for entry in description.get("columns") or ():
        name = entry.get("field_name", entry.get("name"))
        if name not in keys and is_restorable(entry):
            entries[name] = entry | {"name": name, "field_name": name}
    return entries


def is_restorable(entry: dict[str, Any]) -> bool:
    """pandas names a nested Arrow dtype in a way that it then fails to parse."""
    return not re.fullmatch(r".*<.*\[pyarrow]", str(entry.get("numpy_type")))


def _stored_range(description: dict[str, Any], dataset: Dataset) -> tuple[Any, int, int] | None:
    """The name, start and step of one file's range index, unless it merely counts the rows."""
    match description.get("index_columns"):
        case [{"name": name, "start": int(start), "stop": int(stop), "step": int(step)}]:
            if (name, start, step) == (None, 0, 1) or not step or len(dataset.files) != 1:
                return None
            scanner = dataset._scanner(make_query(dataset._properties, None, None))
            # Tools copy the metadata to files that have other rows.
            if sum(rows.count for rows in scanner.rows()) == len(range(start, stop, step)):
                return name, start, step
    return None


def _cannot_hold_null(dtype: Any) -> bool:
    return not isinstance(dtype, pd.api.extensions.ExtensionDtype) and dtype.kind in "iub"


def _with_nulls(scanner: DatasetScanner, names: list[str]) -> list[str]:
    """The columns in which the footers do not rule out a null."""
    properties = scanner.query.properties
    doubtful = {
        name: Scanner(make_query(properties, [name], [(name, "is null")]), scanner.view).matcher
        for name in names
    }
    for rows in scanner.rows() if names else ():
        for name, matcher in list(doubtful.items()):
            try:
                if rows.count and matcher and matcher.possible(rows):
                    del doubtful[name]
            except MissingKeyError:  # an error only if Dask's optimiser keeps the column
                del doubtful[name]
    return [name for name in names if name not in doubtful]


def _masked_entry(name: str, dtype: str) -> dict[str, Any]:
    return {
        "name": name,
        "field_name": name,
        "pandas_type": dtype,
        "numpy_type": masked_type(dtype),
        "metadata": None,
    }

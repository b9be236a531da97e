"""A Dask frame's partitions as Arrow tables that all have the same schema."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from dask.dataframe.utils import UNKNOWN_CATEGORIES

from parquetx.arrow.pandas_metadata import DESCRIPTION, amended, load
from parquetx.errors import SchemaError
from parquetx.integrations.dask.frames import UNNAMED_INDEX, is_restorable
from parquetx.types.names import UnknownColumnError, unknown_column
from parquetx.types.schema import Schema

_ADVICE = "give the column's type in schema="


class TableMaker:
    def __init__(
        self,
        sample: pd.DataFrame,
        types: pa.Schema | Mapping[str, Any] | None,
        write_index: bool,
        keys: Sequence[str],
    ) -> None:
        """`sample` has Dask's made-up rows, and `keys` names the partition columns."""
        for label in sample.columns:
            if not isinstance(label, str):
                raise TypeError(f"a column name must be a str, not {label!r}")
        self._write_index = write_index
        sample = self._named(sample)
        given = {} if types is None else {field.name: field for field in Schema(types).to_pyarrow()}
        dtypes = {name: values.dtype for name, values in self._arrays(sample).items()}
        for name in given.keys() - dtypes.keys():
            raise UnknownColumnError(unknown_column(name, dtypes))
        # A dtype does not tell what these hold. Like Dask, take it for text.
        self._guessed = [name for name in dtypes if name not in given and _is_vague(dtypes[name])]
        objects = [name for name in sample.columns if dtypes[name] == "object"]
        inferred = pa.Schema.from_pandas(sample.assign(**dict.fromkeys(objects, "")), write_index)

        # Readers would force a stored dtype on a column that has another type by then.
        retyped = {*given, *keys}.intersection(sample.columns)
        entries = (load(inferred.metadata, DESCRIPTION) or {})["columns"]
        kept = [
            entry for entry in filter(is_restorable, entries) if entry["field_name"] not in retyped
        ]
        self.schema = pa.schema(
            [given.get(field.name, _widened(field)) for field in inferred],
            amended(inferred.metadata, columns=kept),
        )

    def table(self, part: pd.DataFrame) -> pa.Table:
        arrays = self._arrays(self._named(part))
        if arrays.keys() != set(self.schema.names):
            raise SchemaError(
                f"a partition has the columns {list(arrays)}, and the frame's meta has"
                f" {self.schema.names}"
            )
        columns = [self._column(arrays[field.name], field) for field in self.schema]
        return pa.Table.from_arrays(columns, schema=self.schema)

    def _column(self, values: "pd.Series | pd.Index", field: pa.Field) -> pa.Array:
        if field.name in self._guessed and (kind := _kind(values)) not in ("string", "empty"):
            raise SchemaError(f"it holds {kind} values, not text", hint=_ADVICE, column=field.name)
        try:
            if not isinstance(values.dtype, pd.CategoricalDtype):
                column = pa.array(values, field.type, from_pandas=True)
            elif values.isna().all():  # its categories may have any type
                column = pa.nulls(len(values), field.type)
            else:
                column = pa.array(values)
            return column.cast(field.type)
        except (pa.ArrowException, TypeError, OverflowError) as error:
            raise SchemaError(
                f"a partition does not fit the type {field.type} ({error})",
                hint=_ADVICE,
                column=field.name,
            ) from error

    def _named(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Under Dask's own name for it, so that each can append to the other's datasets."""
        if not self._write_index:
            return frame
        if frame.index.names == [None]:
            frame = frame.rename_axis(UNNAMED_INDEX)
        for name in frame.index.names:
            if not isinstance(name, str) or name in frame.columns:
                raise ValueError(
                    f"the index needs a name that no column has, not {name!r}: rename it, or give"
                    " write_index=False"
                )
        return frame

    def _arrays(self, frame: pd.DataFrame) -> "dict[str, pd.Series | pd.Index]":
        levels = frame.index.names if self._write_index else ()
        return dict(frame.items()) | {name: frame.index.get_level_values(name) for name in levels}


def _is_vague(dtype: Any) -> bool:
    if isinstance(dtype, pd.CategoricalDtype):
        return UNKNOWN_CATEGORIES in dtype.categories
    return bool(dtype == "object")


def _kind(values: "pd.Series | pd.Index") -> str:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.dtype.categories
    present = values.dropna()
    return str(pd.api.types.infer_dtype(present)) if len(present) else "empty"


def _widened(field: pa.Field) -> pa.Field:
    """A partition may have more categories than the sample."""
    if not pa.types.is_dictionary(field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))

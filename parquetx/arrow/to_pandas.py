"""Tables as pandas frames, the way `pandas.read_parquet` makes them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd
import pandas.core.arrays.arrow.extension_types
import pyarrow as pa

from parquetx.arrow.pandas_blocks import make_frame
from parquetx.arrow.pandas_metadata import ATTRS, amended, index_columns, load
from parquetx.options import check_choice

if TYPE_CHECKING:
    from parquetx.arrow.table import Table

_NULLABLE_DTYPES = {
    **{pa.type_for_alias(f"int{bits}"): f"Int{bits}" for bits in (8, 16, 32, 64)},
    **{pa.type_for_alias(f"uint{bits}"): f"UInt{bits}" for bits in (8, 16, 32, 64)},
    pa.float32(): "Float32",
    pa.float64(): "Float64",
    pa.bool_(): "boolean",
    pa.string(): "string",
    pa.large_string(): "string",
}


def _nullable_dtype(type: pa.DataType) -> object:
    name = _NULLABLE_DTYPES.get(type)
    return name and pd.api.types.pandas_dtype(name)


_BACKENDS: dict[str, Callable[[pa.DataType], object]] = {
    "numpy_nullable": _nullable_dtype,
    "pyarrow": pd.ArrowDtype,
}


def to_pandas(table: Table, dtype_backend: str | None, options: dict[str, Any]) -> pd.DataFrame:
    if dtype_backend is not None:
        if options.get("types_mapper") is not None:
            raise ValueError("give dtype_backend or types_mapper, not both")
        backend = check_choice("dtype_backend", dtype_backend, tuple(_BACKENDS))
        options["types_mapper"] = _BACKENDS[backend]

    arrow = table.to_pyarrow()
    metadata = None if options.get("ignore_metadata") else arrow.schema.metadata
    columns, attrs = index_columns(metadata), load(metadata, ATTRS)
    if metadata and table._is_excerpt and table.num_columns:
        # pyarrow would put a stored range on any rows that happen to be as many.
        arrow = arrow.replace_schema_metadata(amended(metadata, index_columns=columns))
    frame = make_frame(arrow, lambda part: part.to_pandas(**options), options)
    if attrs is not None:
        frame.attrs = attrs
    return frame

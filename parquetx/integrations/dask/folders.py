"""A Dask partition's rows, divided among the Hive folders of `partition_on`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from parquetx.arrow.ingest import open_batches
from parquetx.arrow.pandas_metadata import DESCRIPTION, amended, load
from parquetx.dataset.hive_names import split_by_folder


def split_table(table: pa.Table, keys: pd.DataFrame) -> Iterator[tuple[str, pa.Table]]:
    """Each folder, such as "year=2024/", with its rows of the columns that are not `keys`."""
    stored = table.drop_columns(list(keys))
    if not stored.num_columns:
        raise ValueError("No data left to save outside partition columns")
    if not table.num_rows:
        return
    metadata = table.schema.metadata
    entries = (load(metadata, DESCRIPTION) or {})["columns"]
    kept = [entry for entry in entries if entry["field_name"] not in keys]
    stored = stored.replace_schema_metadata(amended(metadata, columns=kept))

    texts = pa.record_batch({name: _as_text(values) for name, values in keys.items()})
    root, batches = open_batches(texts)
    for folder, rows in split_by_folder(next(batches), root.children, str):
        yield folder, stored.take(np.asarray(rows))


def _as_text(values: pd.Series) -> pa.Array:
    """Spelled as Dask does, such as "True", so that each engine can append to the other's data."""
    codes, distinct = values.factorize()
    texts = pa.array([f"{value}" for value in distinct], pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), texts)

"""Reads what Dask's planner calls a piece: some or all row groups of one file."""
# mypy: untyped-calls-exclude=dask

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import pyarrow as pa
from dask.dataframe.io.parquet.arrow import (
    PartitionObj,
    _filters_to_expression,
    _need_filtering,
    _process_kwargs,
    _wrapped_fs,
)
from pyarrow import dataset

from parquetx.parquet import ParquetFile
from parquetx.parquet.fragment_scan import FragmentScan

Keys = Sequence[tuple[str, object]]  # a file's partition values

_UNNAMED_INDEX = "__index_level_0__"  # pandas' column for the index that Dask asks for as None


def read_piece(
    path: str,
    fs: Any,
    row_groups: list[Any],
    columns: list[str | None],
    schema: pa.Schema,
    filters: Any,
    partitions: Sequence[PartitionObj],
    keys: Keys | None,
    **options: Any,
) -> pa.Table:
    """The arguments are those of Dask's `_read_table`. `row_groups` is [None] for all."""
    chosen = None if row_groups == [None] else row_groups
    names = [name for name in columns if name is not None]
    if None in columns and _UNNAMED_INDEX in schema.names:
        names.append(_UNNAMED_INDEX)
    discovery = options.get("dataset", {})
    has_own_scheme = not isinstance(discovery.get("partitioning"), str | list | None)
    # Dask's engine gives a file the dataset's schema in these cases, and otherwise leaves its own.
    if (partitions and keys is None) or has_own_scheme or _need_filtering(filters, keys):
        found = dataset.dataset(
            [path], filesystem=_wrapped_fs(fs), **_process_kwargs(**discovery | {"schema": schema})
        )
        (fragment,) = found.get_fragments()
        keys = list(dataset.get_partition_keys(fragment.partition_expression).items())
        if chosen is not None:
            fragment = fragment.subset(row_group_ids=chosen)
        expression = _filters_to_expression(filters) if filters else None
        scanning = {"columns": names, "filter": expression, "use_threads": False}
        table = FragmentScan([fragment], schema, scanning).to_table()
    else:
        table = _read_as_stored(path, fs, chosen, names, options.get("read", {}))
    values = dict(keys or ())
    for partition in partitions:
        if partition.name not in table.schema.names:
            column = _constant(partition, values.get(partition.name), table.num_rows)
            table = table.append_column(partition.name, column)
    return table


def _read_as_stored(
    path: str, fs: Any, row_groups: list[int] | None, names: list[str], options: Mapping[str, Any]
) -> pa.Table:
    """Of Dask's options for opening files, those for caching have no use: parquetx joins ranges."""
    opening = dict(options.get("open_file_options") or {})
    opening.pop("precache_options", None)
    with ExitStack() as stack:
        if open_file := opening.pop("open_file_func", None):
            file = ParquetFile(stack.enter_context(open_file(path, **opening)))
        else:
            file = stack.enter_context(ParquetFile(path, filesystem=_wrapped_fs(fs)))
        if row_groups is None:
            return file.read(names, use_threads=False, use_pandas_metadata=True)
        return file.read_row_groups(row_groups, names, use_threads=False, use_pandas_metadata=True)


def _constant(partition: PartitionObj, value: object, count: int) -> pa.Array:
    """The categories are the values of all folders, if the planner knows them."""
    if not len(partition.keys):
        return pa.repeat(value, count)
    code = None if value is None else partition.keys.get_loc(value)
    codes = pa.repeat(pa.scalar(code, pa.int32()), count)
    return pa.DictionaryArray.from_arrays(codes, pa.array(partition.keys))

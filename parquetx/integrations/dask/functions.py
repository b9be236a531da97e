"""`read_parquet` and `to_parquet` for Dask DataFrames."""
# mypy: untyped-calls-exclude=dask

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.base import compute as compute_all
from dask.delayed import Delayed, delayed

from parquetx.dataset.commit.transaction import Mode, WrittenFile
from parquetx.dataset.dataset import Dataset, DatasetSource, as_dataset
from parquetx.dataset.job import Job, Receipt
from parquetx.dataset.splits import plan_splits
from parquetx.filter.terms import Filters
from parquetx.integrations.dask.frames import FrameReader
from parquetx.integrations.dask.tables import TableMaker
from parquetx.keywords import typed_keywords
from parquetx.options import check_choice, check_flag, check_names
from parquetx.read.keywords import DatasetOptions
from parquetx.types.names import UnknownColumnError, unknown_column
from parquetx.write.keywords import DatasetWriteOptions

_CONVERT_STRING = "dataframe.convert-string"
_RENAMED = {
    "append": "mode='append'",
    "blocksize": "split_size",
    "custom_metadata": "key_value_metadata",
    "overwrite": "mode='overwrite'",
    "partition_on": "partition_by",
}


@typed_keywords
def read_parquet(
    source: "DatasetSource | Dataset",
    columns: str | Sequence[str] | None = None,
    *,
    filters: Filters = None,
    index: str | Sequence[str] | Literal[False] | None = None,
    split_size: int | str = "256MiB",
    dtype_backend: Literal["numpy_nullable", "pyarrow"] | None = None,
    **arguments: Unpack[DatasetOptions],
) -> Any:
    """A DataFrame with a partition for each split, or a Series if `columns` is one name.

    `index` is the stored one unless it names columns, or is False for none. The other arguments are
    those of `Dataset`.
    """
    _refuse_renamed(arguments)
    if dtype_backend is not None:
        check_choice("dtype_backend", dtype_backend, ("numpy_nullable", "pyarrow"))
    dataset = as_dataset(source, arguments)
    names = None if columns is None else _names("columns", columns)
    levels = None if index is None else () if index is False else _names("index", index)
    converts_strings = dask.config.get(_CONVERT_STRING) is not False
    reader = FrameReader(dataset, filters, names, levels, dtype_backend, converts_strings)
    meta = reader.meta()
    if isinstance(columns, str) and columns not in meta.columns:
        raise ValueError(f"the column {columns!r} is the index: give index=False to get a Series")
    splits = plan_splits(dataset, split_size, filters=filters)
    # Dask would turn every object column into text, also those of lists, bytes or times.
    with dask.config.set({_CONVERT_STRING: False}):
        frame = dd.from_map(reader, splits or [None], meta=meta, label="read-parquetx")
    return frame[columns] if isinstance(columns, str) else frame


@typed_keywords
def to_parquet(
    frame: dd.DataFrame,
    root: "str | os.PathLike[str]",
    *,
    partition_by: str | Sequence[str] | None = None,
    mode: Mode = "error",
    write_index: bool = True,
    schema: pa.Schema | Mapping[str, Any] | None = None,
    compute: bool = True,
    compute_kwargs: Mapping[str, Any] | None = None,
    **options: Unpack[DatasetWriteOptions],
) -> list[WrittenFile] | Delayed:
    """Write each partition in a task, and publish the files once all tasks have succeeded.

    `schema` gives types to some or all columns. Other options are those of `PartitionedWriter`.
    """
    if not isinstance(frame, dd.DataFrame):
        raise TypeError(f"frame must be a Dask DataFrame, not {type(frame).__name__}")
    _refuse_renamed(options)
    check_flag("write_index", write_index)
    check_flag("compute", compute)
    keys = _names("partition_by", partition_by or ())
    for name in keys:
        if name not in frame.columns:
            raise UnknownColumnError(unknown_column(name, map(str, frame.columns)))
    maker = TableMaker(frame._meta_nonempty, schema, write_index, keys)
    job = Job(root, maker.schema, partition_by=keys, mode=mode, **options)
    parts = frame.to_delayed()

    if not compute:
        begun = delayed(_begin)(job)
        tasks = [delayed(_write_parquetx)(begun, maker, *each) for each in enumerate(parts)]
        commit: Delayed = delayed(job.commit)(tasks)
        return commit

    tasks = [delayed(_write_parquetx)(job, maker, *each) for each in enumerate(parts)]
    try:
        job.begin()
        receipts = compute_all(*tasks, **(compute_kwargs or {}))
    except BaseException:
        job.abort()
        raise
    return job.commit(receipts)


def _begin(job: Job) -> Job:
    job.begin()
    return job


def _write_parquetx(job: Job, maker: TableMaker, task: int, part: pd.DataFrame) -> Receipt:
    """Dask's dashboard shows this name."""
    return job.write(maker.table(part), task)


def _names(option: str, names: str | Sequence[str]) -> tuple[str, ...]:
    return check_names(option, [names] if isinstance(names, str) else names)


def _refuse_renamed(options: Mapping[str, Any]) -> None:
    for name in sorted(options.keys() & _RENAMED):
        raise TypeError(f"{name} is an option of Dask's own function: give {_RENAMED[name]}")

"""A faster way to the frame that pyarrow would make of a table.

pyarrow still decides everything: converting no rows shows the labels and each column's dtype. The
columns that it would copy or turn into decimals or dates are then made here, and it does the rest.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.stream import ImportedStream
from parquetx._core.python.blocks import BlockMemory, Copies, fill_objects
from parquetx.arrow.pandas_metadata import amended, index_columns
from parquetx.machine import thread_count

try:
    from pandas.api.internals import create_dataframe_from_blocks
except ImportError:  # before pandas 3
    create_dataframe_from_blocks = None

FrameBlock = tuple[Any, NDArray[np.intp]]  # values, with a row for each column, and their positions

_FEWEST_ROWS = 16_384  # below this, the trial conversion costs more than is saved
_NEUTRAL_OPTIONS = {"types_mapper", "use_threads"}  # whose whole effect shows in the dtypes


def make_frame(
    table: pa.Table, convert: Callable[[pa.Table], pd.DataFrame], options: dict[str, Any]
) -> pd.DataFrame:
    """What `convert` gives, which calls pyarrow's `to_pandas` with `options`."""
    names = table.schema.names
    if (
        create_dataframe_from_blocks is None
        or table.num_rows < _FEWEST_ROWS
        or not options.keys() <= _NEUTRAL_OPTIONS
        or len(set(names)) < len(names)
    ):
        return _with_writable_codes(convert(table), options)

    model = convert(table.slice(0, 0))
    index = set(index_columns(table.schema.metadata))
    names = [name for name in names if name not in index]
    ours: dict[np.dtype[Any], list[int]] = defaultdict(list)
    theirs: list[int] = []
    for position, (name, dtype) in enumerate(zip(names, model.dtypes, strict=True)):
        block_dtype = _block_dtype(table[name], dtype)
        (theirs if block_dtype is None else ours[block_dtype]).append(position)

    # Labels are the model's business: some kinds cannot be rebuilt for a part of the columns.
    unlabelled = table.replace_schema_metadata(amended(table.schema.metadata, column_indexes=[]))
    kept = index.union(names[position] for position in theirs)
    rest = convert(unlabelled.select([name for name in table.schema.names if name in kept]))
    threads = thread_count(options.get("use_threads", True))
    blocks = [
        *_fill_blocks([table[name] for name in names], ours, threads),
        *_blocks_of(_with_writable_codes(rest, options), np.array(theirs, np.intp)),
    ]
    frame = create_dataframe_from_blocks(blocks, index=rest.index, columns=model.columns)
    frame.attrs = model.attrs
    return frame


def _block_dtype(column: pa.ChunkedArray, dtype: object) -> np.dtype[Any] | None:
    """None if the column is left to pyarrow. Without rows, it gave `dtype`."""
    type = column.type
    if not isinstance(dtype, np.dtype):
        return None
    if pa.types.is_integer(type):
        return np.dtype(np.float64) if column.null_count else dtype
    is_float = pa.types.is_float32(type) or pa.types.is_float64(type)
    is_time = pa.types.is_timestamp(type) or pa.types.is_duration(type)
    is_object = pa.types.is_decimal(type) or pa.types.is_date32(type)
    return dtype if is_float or is_time or is_object else None


def _fill_blocks(
    columns: list[pa.ChunkedArray], positions: dict[np.dtype[Any], list[int]], threads: int
) -> list[FrameBlock]:
    blocks, copies = [], Copies()
    for dtype, members in positions.items():
        values = _empty(len(members), len(columns[0]), dtype)
        for row, position in zip(values, members, strict=True):
            stream = ImportedStream(columns[position].__arrow_c_stream__())
            column = ChunkedArray(stream.field, stream)
            if dtype.hasobject:
                fill_objects(column, row)
            else:
                copies.add(column, row.view(np.uint8))
        blocks.append((values, np.array(members, np.intp)))
    copies.run(threads)
    return blocks


def _empty(columns: int, rows: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.hasobject:
        return np.empty((columns, rows), dtype)
    memory = memoryview(BlockMemory(columns * rows * dtype.itemsize))
    return np.ndarray((columns, rows), dtype, memory)


def _blocks_of(frame: pd.DataFrame, positions: NDArray[np.intp]) -> Iterator[FrameBlock]:
    for block in frame._mgr.blocks:  # the public accessors give read-only views
        yield block.values, positions[block.mgr_locs.as_array]


def _with_writable_codes(frame: pd.DataFrame, options: dict[str, Any]) -> pd.DataFrame:
    """pyarrow lends the codes of a categorical of one chunk, and our chunks are not its own."""
    if not options.get("zero_copy_only"):
        for position, dtype in enumerate(frame.dtypes):
            if isinstance(dtype, pd.CategoricalDtype):
                frame.isetitem(position, frame.iloc[:, position].array.copy())
    return frame

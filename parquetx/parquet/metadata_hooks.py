"""Lets the methods of pyarrow that take metadata take the drop-in's too.

Under `patch`, `pyarrow.dataset` still gives pyarrow's metadata, so the two kinds meet. These hooks
change only calls that would raise a TypeError. They stay after `undo`, as our objects do.
"""

import functools
from collections.abc import Callable
from typing import Any

from parquetx.parquet.compiled_types import set_attribute
from parquetx.parquet.fallback import original
from parquetx.parquet.metadata import FileMetaData
from parquetx.parquet.metadata_base import Comparable
from parquetx.parquet.stand_in import is_really

_COMPARABLE = (
    *("FileMetaData", "RowGroupMetaData", "ColumnChunkMetaData", "Statistics"),
    *("ParquetSchema", "ColumnSchema"),
)


@functools.cache
def let_pyarrow_take_ours() -> None:
    hooks = [(getattr(original, name), "equals", _comparing) for name in _COMPARABLE]
    hooks.append((original.FileMetaData, "append_row_groups", _converting))
    hooks.append((original.ParquetReader, "open", _converting))
    for owner, name, hook in hooks:
        set_attribute(owner, name, hook(vars(owner)[name]))


def _comparing(method: Callable[..., bool]) -> Callable[..., bool]:
    @functools.wraps(method)
    def equals(self: Any, other: Any) -> bool:
        return bool(other.equals(self)) if is_really(other, Comparable) else method(self, other)

    return equals


def _converting(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        return method(*map(_theirs, args), **{key: _theirs(value) for key, value in kwargs.items()})

    return call


def _theirs(value: Any) -> Any:
    return value._to_pyarrow() if is_really(value, FileMetaData) else value

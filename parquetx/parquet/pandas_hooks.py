"""What `patch` replaces inside pandas. `test_patch_contract.py` pins our assumptions."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import pandas.io.parquet
import pyarrow as pa
from pandas.io.common import check_parent_directory, is_url

from parquetx.arrow.pandas_blocks import make_frame
from parquetx.errors import warn

Opened = tuple[Any, Any, Any]  # a path or a file, something to close or None, and a filesystem


def replacements() -> Iterator[tuple[object, str, object]]:
    module = pandas.io.parquet
    if opener := getattr(module, "_get_path_or_handle", None):
        yield module, "_get_path_or_handle", _hooked(opener, _open_late)
    else:
        warn("with this version of pandas, a failed to_parquet may destroy the old file")
    if converter := getattr(module, "arrow_table_to_pandas", None):  # It is private too.
        yield module, "arrow_table_to_pandas", _hooked(converter, _convert_faster)


def _hooked(original: Callable[..., Any], hook: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        if os.environ.get("PARQUETX_FALLBACK") == "always":
            return original(*args, **kwargs)
        return hook(original, *args, **kwargs)

    return call


class _Unopened(ExitStack):
    """A local path that pandas would have opened, and so emptied, before `write_table`."""

    def __init__(self, path: str, open_as_pandas: Callable[[], Opened]) -> None:
        super().__init__()
        self._path, self._open = path, open_as_pandas

    def __fspath__(self) -> str:
        # To pyarrow, what comes before a colon may be a URI's scheme.
        return os.path.join(os.curdir, self._path) if ":" in self._path else self._path

    def _to_pyarrow(self) -> Any:
        """Given a path, pyarrow would delete even a file that it failed to open."""
        file, handles, _ = self._open()
        self.callback(handles.close)
        return file


def _open_late(original: Callable[..., Opened], path: Any, fs: Any, **arguments: Any) -> Opened:
    open_as_pandas = functools.partial(original, path, fs, **arguments)
    if arguments.get("mode") != "wb" or arguments.get("is_dir"):
        return open_as_pandas()
    where, _, filesystem = open_as_pandas(is_dir=True)  # checks and resolves, but opens nothing
    if filesystem or not isinstance(where, str) or os.path.isdir(where):
        return where, None, filesystem
    if is_url(where):
        return open_as_pandas()
    check_parent_directory(where := os.path.expanduser(where))
    target = _Unopened(where, open_as_pandas)
    return target, target, None


def _convert_faster(
    original: Callable[..., pandas.DataFrame], table: pa.Table, **arguments: Any
) -> pandas.DataFrame:
    options = arguments.get("to_pandas_kwargs") or {}
    return make_frame(table, functools.partial(original, **arguments), options)

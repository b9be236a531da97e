"""The `engine=` of Dask's own `read_parquet` and `to_parquet`.

Dask's planner needs its pyarrow engine's private methods, and a `pyarrow.dataset` of the files.
So this is a subclass of that engine, which replaces every method that decodes or encodes data.
"""
# mypy: untyped-calls-exclude=dask

import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from dask.dataframe.io.parquet.arrow import (
    ArrowDatasetEngine,
    _append_row_groups,
    _index_in_schema,
    _wrapped_fs,
)
from dask.utils import natural_sort_key
from pyarrow import dataset

from parquetx.integrations.dask.folders import split_table
from parquetx.integrations.dask.pieces import read_piece
from parquetx.parquet import FileMetaData, read_metadata, write_metadata, write_table
from parquetx.parquet.files import locate
from parquetx.write.writer import write_bytes

_PASSED_BY_NAN = ("!=", "not in", "is")
_PART = re.compile(r"part\.(\d+)\.parquet")


class ParquetxEngine(ArrowDatasetEngine):
    """Give the class itself as `engine=`. Workers import it, so they need no `patch()`."""

    @classmethod
    def multi_support(cls) -> bool:
        """Whether `read_partition` takes several pieces at once."""
        return True

    @classmethod
    def _construct_collection_plan(cls, dataset_info: dict[str, Any]) -> tuple[Any, ...]:
        """Dask's plan, without its two ways to skip a row group that has matching rows."""
        filters = dataset_info["filters"]
        safe = _without_nan_matches(
            filters, dataset_info["schema"], dataset_info["partition_names"]
        )
        parts, statistics, common = super()._construct_collection_plan(  # type: ignore[no-untyped-call]
            dataset_info | {"filters": safe}
        )
        # Dask tests the bounds a second time, and then overlooks nulls. Divisions need the index's.
        needed = dataset_info["index_cols"] if dataset_info["gather_statistics"] else ()
        for part in statistics if filters and statistics else ():
            found = {column.get("name"): column for column in part["columns"]}
            part["columns"] = [found.get(name, {"name": name}) for name in needed]
        return parts, statistics, common | {"filters": filters}

    @classmethod
    def _read_table(cls, *arguments: Any, **options: Any) -> pa.Table:
        return read_piece(*arguments, **options)

    @classmethod
    def initialize_write(  # type: ignore[override]
        cls, df: Any, fs: Any, path: str, append: bool = False, **options: Any
    ) -> tuple[Any, ...]:
        """Dask numbers new files from the count of old ones, and replaces those after a gap."""
        first, *others = super().initialize_write(df, fs, path, append=append, **options)  # type: ignore[no-untyped-call]
        for file in fs.find(path) if append else ():
            if name := _PART.fullmatch(file.rpartition(fs.sep)[2]):
                first = max(first, int(name[1]) + 1)
        return first, *others

    @classmethod
    def write_partition(  # type: ignore[override]
        cls,
        df: pd.DataFrame,
        path: str,
        fs: Any,
        filename: str,
        partition_on: Sequence[str],
        return_metadata: bool,
        fmd: object = None,
        index_cols: list[str] | None = None,
        schema: pa.Schema | None = None,
        head: bool = False,
        custom_metadata: Mapping[Any, Any] | None = None,
        **options: Any,
    ) -> list[dict[str, Any]]:
        """One file, or one in each Hive folder. `options` are those of the drop-in's writer."""
        has_index = _index_in_schema(index_cols, schema)
        frame = df.set_index(index_cols) if has_index else df
        table = cls._pandas_to_arrow_table(frame, preserve_index=has_index, schema=schema)
        if custom_metadata:
            table = table.replace_schema_metadata({**table.schema.metadata, **custom_metadata})

        footers: list[FileMetaData] = []
        if return_metadata:
            options["metadata_collector"] = footers
        for folder, rows in split_table(table, df[partition_on]) if partition_on else [("", table)]:
            if folder:
                fs.mkdirs(f"{path}/{folder}", exist_ok=True)
            write_table(rows, f"{path}/{folder}{filename}", filesystem=_wrapped_fs(fs), **options)
            if return_metadata:
                footers[-1].set_file_path(folder + filename)
        if not return_metadata:
            return []
        return [{"meta": _joined(footers), "schema": table.schema if head else None}]

    @classmethod
    def write_metadata(
        cls,
        parts: Sequence[list[dict[str, Any]]],
        meta: Any,
        fs: Any,
        path: str,
        append: bool = False,
        **options: Any,
    ) -> None:
        """`parts` came from `write_partition`, and `meta` is the old `_metadata`, if any."""
        footers = [part["meta"] for (part,) in parts if part["meta"] is not None]
        if not footers:
            return
        if not append:
            schema = parts[0][0]["schema"]
            write_metadata(schema, f"{path}/_common_metadata", filesystem=_wrapped_fs(fs))
        elif meta is not None:
            footers.insert(0, FileMetaData._of(meta))
        else:  # Readers take a `_metadata` for complete, so a new one must have the old files too.
            found = dataset.dataset(path, pa.schema([]), "parquet", _wrapped_fs(fs)).files
            footers = [
                cls.collect_file_metadata(file, fs, file.removeprefix(path).lstrip("/"))
                for file in sorted(found, key=natural_sort_key)
            ]
        cls.aggregate_metadata(footers, fs, path)

    @classmethod
    def collect_file_metadata(cls, path: str, fs: Any, file_path: str | None) -> FileMetaData:
        footer = read_metadata(path, filesystem=_wrapped_fs(fs))
        if file_path:
            footer.set_file_path(file_path)
        return footer

    @classmethod
    def aggregate_metadata(
        cls, meta_list: Sequence[FileMetaData], fs: Any, out_path: str | None
    ) -> FileMetaData | None:
        """Write the `_metadata` of the folder `out_path`. Without one, give the footer."""
        footer = _joined(meta_list)
        if not out_path:
            return footer
        if footer is None:
            raise ValueError("Cannot write empty metadata: there are no files")
        footer.write_metadata_file(encoded := io.BytesIO())
        write_bytes(encoded.getvalue(), *locate(f"{out_path}/_metadata", _wrapped_fs(fs)))
        return None


def _without_nan_matches(filters: Any, schema: pa.Schema, keys: Sequence[str]) -> Any:
    """A wider filter, less the terms that a stored NaN passes. Statistics do not tell of those."""
    if not filters or not all(filters):  # Dask reports an empty alternative
        return filters
    floats = {field.name for field in schema if pa.types.is_floating(field.type)}.difference(keys)
    alternatives = [
        [term for term in terms if term[0] not in floats or term[1] not in _PASSED_BY_NAN]
        for terms in ([filters] if isinstance(filters[0][0], str) else filters)
    ]
    return alternatives if all(alternatives) else None


def _joined(footers: Sequence[FileMetaData]) -> FileMetaData | None:
    """A new object, as Dask may run a task again with the same arguments."""
    if not footers:
        return None
    joined = FileMetaData(footers[0]._native)
    for footer in footers[1:]:
        _append_row_groups(joined, footer)
    return joined

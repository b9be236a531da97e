"""The functions that read a Delta table in one call, by parquetx or else by deltalake."""

from collections.abc import Mapping, Sequence
from typing import Literal, Unpack

from parquetx.arrow.batches import Batches
from parquetx.arrow.table import Table
from parquetx.errors import UnsupportedError, warn
from parquetx.filter.terms import Filters
from parquetx.integrations.delta.log import DeltaSource, Log, PointInTime
from parquetx.integrations.delta.own_scan import OwnScan
from parquetx.integrations.delta.snapshot import DeltaSnapshot
from parquetx.keywords import typed_keywords
from parquetx.options import check_choice
from parquetx.read.keywords import WindowBatchOptions, WindowOptions
from parquetx.storage.location import FileSystem

Engine = Literal["parquetx", "deltalake"]


@typed_keywords
def read_delta(
    path: DeltaSource,
    columns: Sequence[str] | None = None,
    *,
    filters: Filters = None,
    version: int | None = None,
    timestamp: PointInTime | None = None,
    engine: Engine = "parquetx",
    storage_options: Mapping[str, str] | None = None,
    filesystem: FileSystem | None = None,
    **arguments: Unpack[WindowBatchOptions],
) -> Table:
    """Read the latest version of a table, or that of a `version` or a `timestamp`.

    The other arguments are those of `Dataset.read`. deltalake's own scan reads a table with a
    feature that parquetx lacks, with a warning, and any table with `engine="deltalake"`.
    """
    reader = _reader(Log(path, version, timestamp, storage_options), engine, filesystem)
    return reader.read(columns, filters=filters, **arguments)


@typed_keywords
def iter_delta(
    path: DeltaSource,
    batch_size: int | None = None,
    *,
    columns: Sequence[str] | None = None,
    filters: Filters = None,
    version: int | None = None,
    timestamp: PointInTime | None = None,
    engine: Engine = "parquetx",
    storage_options: Mapping[str, str] | None = None,
    filesystem: FileSystem | None = None,
    **arguments: Unpack[WindowOptions],
) -> Batches:
    """The rows of `read_delta` as tables of `batch_size` rows, in bounded memory."""
    reader = _reader(Log(path, version, timestamp, storage_options), engine, filesystem)
    return reader.iter_batches(batch_size, columns=columns, filters=filters, **arguments)


def _reader(log: Log, engine: Engine, filesystem: FileSystem | None) -> DeltaSnapshot | OwnScan:
    if check_choice("engine", engine, ("parquetx", "deltalake")) == "parquetx":
        try:
            return DeltaSnapshot._of(log, filesystem)
        except UnsupportedError as error:
            warn(f"deltalake's own scan is tried, as {error}")
    return OwnScan(log)

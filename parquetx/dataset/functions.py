"""The functions that read a file or a dataset in one call."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from parquetx.arrow.batches import Batches
from parquetx.arrow.table import Table
from parquetx.filter.terms import Filters
from parquetx.keywords import typed_keywords
from parquetx.metadata.file import FileMetaData
from parquetx.read.explain import Explanation
from parquetx.read.file import ParquetFile
from parquetx.read.keywords import DatasetOptions, FileOptions, SourceOptions, TableOptions
from parquetx.read.scannable import Scannable
from parquetx.read.source import SourceLike, is_collection
from parquetx.storage.location import PATH_TYPES
from parquetx.types.schema import Schema

if TYPE_CHECKING:
    from parquetx.dataset.dataset import Dataset, DatasetSource

AnySource: TypeAlias = "SourceLike | DatasetSource | Dataset | ParquetFile"

_DATASETS = "parquetx.dataset.dataset"
_MOST_LISTINGS = 3
_ROW_CHOICES = ("offset", "limit", "row_index", "byte_range", "row_groups")


@typed_keywords
def read_table(
    source: AnySource,
    columns: Sequence[str] | None = None,
    *,
    filters: Filters = None,
    **arguments: Unpack[TableOptions],
) -> Table:
    """Read a file (a path, URL, bytes or binary file object), a folder, a glob or a list of files.

    The other arguments are those of `ParquetFile` or `Dataset`, and of their `read`.
    """
    attempts_left = _MOST_LISTINGS
    while True:
        opened, choices = _prepare(source, dict(arguments))
        try:
            return opened.read(columns, filters=filters, **choices)
        except FileNotFoundError:  # A compaction may have replaced the files that were listed.
            attempts_left -= 1
            if not (attempts_left and isinstance(source, PATH_TYPES)):
                raise


@typed_keywords
def iter_batches(
    source: AnySource,
    batch_size: int | None = None,
    *,
    columns: Sequence[str] | None = None,
    filters: Filters = None,
    **arguments: Unpack[SourceOptions],
) -> Batches:
    """The rows of `read_table` as tables of `batch_size` rows, in bounded memory."""
    opened, choices = _prepare(source, dict(arguments))
    return opened.iter_batches(batch_size, columns=columns, filters=filters, **choices)


@typed_keywords
def explain(
    source: AnySource,
    columns: Sequence[str] | None = None,
    *,
    filters: Filters = None,
    **arguments: Unpack[TableOptions],
) -> Explanation:
    """How many files, row groups, pages and bytes `read_table` would skip, and why."""
    opened, choices = _prepare(source, dict(arguments))
    return opened.explain(columns, filters=filters, **choices)


@typed_keywords
def read_metadata(source: SourceLike, **arguments: Unpack[FileOptions]) -> FileMetaData:
    """Read only the footer. The other arguments are those of `ParquetFile`."""
    return ParquetFile(source, **arguments).metadata


@typed_keywords
def read_schema(source: AnySource, **arguments: Unpack[DatasetOptions]) -> Schema:
    """The schema of all columns. The other arguments are those of `ParquetFile` or `Dataset`."""
    return open_any(source, dict(arguments)).schema


def _prepare(source: AnySource, arguments: dict[str, Any]) -> tuple[Scannable, dict[str, Any]]:
    """The file or dataset, and the arguments that are for reading it."""
    choices = {name: arguments.pop(name) for name in _ROW_CHOICES if name in arguments}
    return open_any(source, arguments), choices


def open_any(source: Any, arguments: dict[str, Any]) -> "ParquetFile | Dataset":
    if isinstance(source, ParquetFile):
        if arguments:
            raise TypeError(f"the source is open already: give {next(iter(arguments))}= to that")
        return source
    # Nothing is a dataset before its module is imported.
    is_dataset = isinstance(source, getattr(sys.modules.get(_DATASETS), "Dataset", ()))
    if not (is_dataset or is_collection(source) or _has_partition_types(arguments)):
        for_file = arguments.copy()
        for_file.pop("partitioning", None)
        try:  # first, so that one file never pays for a listing
            return ParquetFile(source, **for_file)
        except (FileNotFoundError, IsADirectoryError):
            if not isinstance(source, PATH_TYPES):
                raise
    from parquetx.dataset.dataset import as_dataset

    return as_dataset(source, arguments)


def _has_partition_types(arguments: dict[str, Any]) -> bool:
    if "partitioning" not in arguments:
        return False
    from parquetx.dataset.partitioning import given_types

    return bool(given_types(arguments["partitioning"]))

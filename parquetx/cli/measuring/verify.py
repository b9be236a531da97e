"""Compares a result with its source value by value, allowing another layout of the same values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from parquetx.errors import ParquetError
from parquetx.read.file import ParquetFile

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
_STRINGS = (pa.string(), pa.large_string(), pa.string_view())
_BINARIES = (pa.binary(), pa.large_binary(), pa.binary_view())


class MismatchError(Exception):
    """A result differs from its source."""


class IncomparableError(MismatchError):
    """No value was found to differ, but some could not be compared."""


def check_file(path: Path, expected: pa.Table) -> None:
    """Raise `MismatchError` unless pyarrow reads the expected values from a file."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        _check_names(file.schema_arrow.names, expected)
        batches = (pa.Table.from_batches([batch]) for batch in file.iter_batches())
        _check_batches(batches, file.metadata.num_rows, expected)


def check_repeated(path: Path, expected: pa.Table, repeats: int) -> None:
    """As `check_file`, for a table written several times over."""
    check_file(path, pa.concat_tables([expected] * repeats))


def check_peer_file(path: Path, expected: pa.Table) -> None:
    """As `check_file`, but parquetx reads first, which is quicker. Only pyarrow can reject."""
    try:
        with ParquetFile(path) as file:
            _check_names(file.schema.names, expected)
            batches = (batch.to_pyarrow() for batch in file.iter_batches())
            _check_batches(batches, file.metadata.num_rows, expected)
    except (MismatchError, ParquetError):
        check_file(path, expected)


def _check_batches(batches: Iterable[pa.Table], stated_rows: int, expected: pa.Table) -> None:
    """Batches reuse their memory, while a whole table takes longer to fault in than to compare."""
    _check_rows(stated_rows, expected)
    start = 0
    with _differences_first() as check:
        for batch in batches:
            check(check_table, batch, expected.slice(start, len(batch)))
            start += len(batch)
        _check_rows(start, expected)


@contextmanager
def _differences_first() -> Iterator[Callable[..., None]]:
    """Gives a function that runs a check. One that cannot compare does not stop the others."""
    obstacles: list[IncomparableError] = []

    def check(function: Callable[..., None], *arguments: object) -> None:
        try:
            function(*arguments)
        except IncomparableError as error:
            obstacles[:] = obstacles or [error]

    yield check
    if obstacles:
        raise obstacles[0]


def _check_names(names: Sequence[str], expected: pa.Table) -> None:
    if list(names) != expected.column_names:
        raise MismatchError("the column names differ")


def _check_rows(rows: int, expected: pa.Table) -> None:
    if rows != expected.num_rows:
        raise MismatchError(f"{rows:,} rows instead of {expected.num_rows:,}")


def check_table(actual: pa.Table, expected: pa.Table) -> None:
    """Raise `MismatchError` unless the tables hold the same values in the same order."""
    _check_names(actual.column_names, expected)
    _check_rows(actual.num_rows, expected)
    _check_columns(expected.column_names, actual.columns, expected.columns)


def _check_columns(
    paths: Iterable[str], actual: Iterable[pa.ChunkedArray], expected: Iterable[pa.ChunkedArray]
) -> None:
    with _differences_first() as check:
        for column in zip(paths, actual, expected, strict=True):
            check(_check_column, *column)


def _check_column(path: str, actual: pa.ChunkedArray, expected: pa.ChunkedArray) -> None:
    try:
        _compare(path, actual, expected)
    except (pa.ArrowException, TypeError) as error:
        raise IncomparableError(f"pyarrow cannot compare column {path!r}: {error}") from error


def _compare(path: str, actual: pa.ChunkedArray, expected: pa.ChunkedArray) -> None:
    actual, expected = _unwrap(actual), _unwrap(expected)
    if _kind(actual.type) != _kind(expected.type):
        raise IncomparableError(f"column {path!r} is {actual.type} instead of {expected.type}")

    if isinstance(expected.type, _LISTS):
        # The length of a null list is null, so this tells it from an empty one.
        _check_column(f"{path} (lengths)", *map(pc.list_value_length, (actual, expected)))
        _check_column(f"{path}[]", *map(pc.list_flatten, (actual, expected)))
    elif pa.types.is_struct(expected.type):
        _check_column(f"{path} (nulls)", actual.is_null(), expected.is_null())
        paths = (f"{path}.{name}" for name in expected.type.names)
        _check_columns(paths, actual.flatten(), expected.flatten())
    elif not _same_values(actual, expected):
        raise MismatchError(f"column {path!r} has other values")


def _unwrap(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Decode a dictionary, and present a map as its entries and an extension as its storage."""
    type_ = column.type
    if isinstance(type_, pa.BaseExtensionType):
        chunks = [chunk.storage for chunk in column.chunks]
        return _unwrap(pa.chunked_array(chunks, type_.storage_type))
    if pa.types.is_dictionary(type_):
        return column.cast(type_.value_type)
    if pa.types.is_map(type_):
        return column.cast(pa.list_(pa.struct({"key": type_.key_type, "value": type_.item_type})))
    return column


def _kind(type_: pa.DataType) -> object:
    """Return something equal for any two types that may stand in for each other."""
    if isinstance(type_, _LISTS):
        return "list"
    if pa.types.is_struct(type_):
        return ("struct", type_.names)
    if pa.types.is_timestamp(type_):
        return "local time" if type_.tz is None else "instant"
    if pa.types.is_integer(type_):
        return "integer"
    if pa.types.is_decimal(type_):
        return "decimal"
    if type_ in _STRINGS:
        return "string"
    return "binary" if type_ in _BINARIES or pa.types.is_fixed_size_binary(type_) else str(type_)


def _same_values(actual: pa.ChunkedArray, expected: pa.ChunkedArray) -> bool:
    if pa.types.is_floating(expected.type):
        return bool(_bits(actual).equals(_bits(expected)))
    try:
        return bool(actual.cast(expected.type).equals(expected))
    except pa.ArrowInvalid:  # The cast would lose something.
        return False


def _bits(floats: pa.ChunkedArray) -> pa.ChunkedArray:
    """View floats as integers, so that NaN equals itself and -0.0 differs from 0.0."""
    integer = pa.type_for_alias(f"uint{floats.type.bit_width}")
    return pa.chunked_array([chunk.view(integer) for chunk in floats.chunks], integer)

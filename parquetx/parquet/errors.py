"""The errors of parquetx, as the exception types that pyarrow raises for the same faults."""

from collections.abc import Callable
from functools import wraps
from typing import NoReturn, ParamSpec, TypeVar

import pyarrow as pa

from parquetx import errors

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


# pyarrow chooses between two types by the layer that meets the fault, so these are both.
class CorruptFileError(errors.CorruptFileError, pa.ArrowInvalid, OSError):  # type: ignore[misc]
    pass


class EmptyFileError(CorruptFileError):
    """It has pyarrow's message and no more, since awswrangler compares all of it."""

    def describe(self, hint: str | None) -> str:
        return self.reason

    def in_dataset(self, name: str | None, is_first: bool = False) -> "EmptyFileError":
        """`is_first` says that the file should have given a folder's or a list's schema."""
        reason = f"Could not open Parquet input source '{name}': {self.reason}"
        if is_first:
            reason = (
                f"Error creating dataset. Could not read schema from '{name}'."
                f" Is this a 'parquet' file?: {reason}"
            )
        return EmptyFileError(reason, file=self.file).with_traceback(self.__traceback__)


class UnsupportedError(errors.UnsupportedError, pa.ArrowNotImplementedError, OSError):  # type: ignore[misc]
    pass


class DecryptionError(errors.DecryptionError, OSError):
    pass


class MissingKeyError(errors.MissingKeyError, DecryptionError, UnsupportedError):
    pass


class MissingKeyMaterialError(MissingKeyError, FileNotFoundError):
    pass


class ConfigurationError(OSError, ValueError):
    """pyarrow raises the first for settings of encryption that cannot work."""


class LimitError(errors.LimitError, pa.ArrowInvalid, OSError):  # type: ignore[misc]
    pass


class SchemaError(errors.SchemaError, pa.ArrowInvalid):  # type: ignore[misc]
    pass


class StateError(errors.StateError, pa.ArrowInvalid, OSError):  # type: ignore[misc]
    pass


class OutOfMemoryError(errors.OutOfMemoryError, pa.ArrowMemoryError):  # type: ignore[misc]
    pass


class RefusedSchemaError(UnsupportedError, pa.ArrowInvalid, pa.ArrowTypeError):  # type: ignore[misc]
    """pyarrow would not import a file's schema, and its own reader raises the same."""


class BoundOverflowError(LimitError, OverflowError):
    """A bound is a date that Python's types cannot hold."""


_COUNTERPARTS: dict[type, type[errors.ParquetError]] = {
    errors.CorruptFileError: CorruptFileError,
    errors.UnsupportedError: UnsupportedError,
    errors.DecryptionError: DecryptionError,
    errors.MissingKeyError: MissingKeyError,
    errors.MissingKeyMaterialError: MissingKeyMaterialError,
    errors.LimitError: LimitError,
    errors.OutOfMemoryError: OutOfMemoryError,
    errors.SchemaError: SchemaError,
    errors.StateError: StateError,
}
_EMPTY = "the file is empty: its size is 0 bytes"
INT96_HINT = "choose a coarser coerce_int96_timestamp_unit"
# The hints about native options, as they apply here.
_HINTS = {
    "decryption": "no decryption_properties have the key for its encrypted metadata",
    "int96_unit": INT96_HINT,
    "max_decoded_size": "read fewer rows at a time",
}


class translated:
    """A context manager and a decorator, which turns errors into their counterparts."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, errors.ParquetError) and type(error) in _COUNTERPARTS:
            raise_translated(error)

    def __call__(self, function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @wraps(function)
        def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            try:
                return function(*args, **kwargs)
            except errors.ParquetError as error:
                raise_translated(error)

        return call


def raise_translated(error: errors.ParquetError) -> NoReturn:
    """It stays a `ParquetError`, with its place and its traceback."""
    if (kind := _COUNTERPARTS.get(type(error))) is None:
        raise error
    if kind is UnsupportedError and isinstance(error.__cause__, pa.ArrowException):
        kind = RefusedSchemaError
    reason = error.reason
    if kind is CorruptFileError and reason == _EMPTY:
        kind, reason = EmptyFileError, "Parquet file size is 0 bytes"
    hint = _HINTS.get(error.option) if error.option else error.hint
    place = {part: getattr(error, part) for part in ("file", "row_group", "column", "page")}
    counterpart = kind(reason, hint=hint, **place)
    raise counterpart.with_traceback(error.__traceback__) from error.__cause__

"""The exceptions that parquetx raises about files and data."""

import sys
import warnings
from types import FrameType
from typing import Self

__all__ = [
    "CorruptFileError",
    "DecryptionError",
    "LimitError",
    "MissingKeyError",
    "OutOfMemoryError",
    "ParquetError",
    "SchemaError",
    "StateError",
    "UnsupportedError",
]


class ParquetError(Exception):
    """A fault in a file or in data, with its place as far as that is known.

    `reason` says what is wrong, and `hint` what may help. If that is to set a keyword of the
    reading functions, `option` names it.
    """

    def __init__(
        self,
        reason: str,
        *,
        hint: str | None = None,
        option: str | None = None,
        file: str | None = None,
        row_group: int | None = None,
        column: str | None = None,
        page: int | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason, self.hint, self.option = reason, hint, option
        self.file = file
        self.row_group = row_group
        self.column = column
        self.page = page

    def locate(self, *, file: str | None = None, column: str | None = None) -> Self:
        """Add the parts of the place that only an outer layer knows."""
        self.file = self.file or file
        self.column = self.column or column
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """Without this, tblib, which Dask uses, cannot restore those that are also an `OSError`."""
        return type(self), self.args, vars(self)

    def __str__(self) -> str:
        return self.describe(self.hint)

    def describe(self, hint: str | None) -> str:
        """Its message with another hint or none, for a caller that has other options to offer."""
        text = f"{self.reason}: {hint}" if hint else self.reason
        parts = {
            "file": self.file,
            "row group": self.row_group,
            "column": self.column,
            "page": self.page,
        }
        place = ", ".join(f"{name} {part!r}" for name, part in parts.items() if part is not None)
        return f"{text} ({place})" if place else text


class CorruptFileError(ParquetError):
    """The bytes are not valid Parquet."""


class UnsupportedError(ParquetError):
    """The file or the data is valid, but uses a feature that parquetx lacks."""


class DecryptionError(ParquetError):
    """A key or the AAD prefix is wrong, or an encrypted file was changed."""


class MissingKeyError(DecryptionError, UnsupportedError):
    """The footer or a column is encrypted, and the reader does not have its key."""


class MissingKeyMaterialError(MissingKeyError):
    """The file with the wrapped keys is not beside the file that they are for."""


class LimitError(ParquetError):
    """Something is larger than the format, Arrow or parquetx allows."""


class OutOfMemoryError(LimitError, MemoryError):
    """The system refused an allocation."""


class SchemaError(ParquetError):
    """The data does not fit the schema."""


class NeedsRewriteError(SchemaError):
    """Files can be joined, but not by copying their column chunks."""


class StateError(ParquetError):
    """A call came out of order, such as a write after `close()`."""


class naming:
    """Puts the file's name into errors from parts, such as its metadata, that do not know it."""

    __slots__ = ("_file",)

    def __init__(self, file: str | None) -> None:
        self._file = file

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, ParquetError):
            error.locate(file=self._file)


def warn(message: str) -> None:
    """Warn at the line that called into parquetx."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("parquetx."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)

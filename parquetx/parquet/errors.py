"""The errors of parquetx, as the exception types that pyarrow raises for the same faults."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from parquetx import errors


# pyarrow chooses between two types by the layer that meets the fault, so these are both.
class CorruptFileError(errors.CorruptFileError, pa.ArrowInvalid, OSError):  # type: ignore[misc]
    pass


class UnsupportedError(errors.UnsupportedError, pa.ArrowNotImplementedError, OSError):  # type: ignore[misc]
    pass


class LimitError(errors.LimitError, pa.ArrowInvalid, OSError):  # type: ignore[misc]
    pass


class SchemaError(errors.SchemaError, pa.ArrowInvalid):  # type: ignore[misc]
    pass


class StateError(errors.StateError, pa.ArrowInvalid, OSError):  # type: ignore[misc]
    pass


_COUNTERPARTS: dict[type, type[errors.ParquetError]] = {
    kind.__mro__[1]: kind
    for kind in (CorruptFileError, UnsupportedError, LimitError, SchemaError, StateError)
}
_OPTION_NAMES = {"int96_unit": "coerce_int96_timestamp_unit"}


@contextmanager
def translated() -> Iterator[None]:
    """Also a decorator. An error stays a `ParquetError`, with its place and its traceback."""
    try:
        yield
    except errors.ParquetError as error:
        if (kind := _COUNTERPARTS.get(type(error))) is None:
            raise
        reason = error.reason
        for native, name in _OPTION_NAMES.items():
            reason = reason.replace(native, name)
        place = {part: getattr(error, part) for part in ("file", "row_group", "column", "page")}
        raise kind(reason, **place).with_traceback(error.__traceback__) from error.__cause__

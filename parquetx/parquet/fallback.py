"""Sends a call to pyarrow if it has keys that only pyarrow can use, or if the user says so."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import pyarrow.parquet.core

from parquetx.errors import warn
from parquetx.options import check_choice
from parquetx.parquet.counts import counted, is_counting
from parquetx.parquet.errors import UnsupportedError
from parquetx.parquet.stand_in import TakesPyarrows, is_ours

original = pyarrow.parquet.core  # `patch` leaves this module alone

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_KEYS = ("encryption_properties", "decryption_properties", "encryption_config")
_FEWEST_BEFORE_KEYS = 2  # parameters that come before the first of those, in any signature
_MODES = ("warn", "never", "always")


def or_pyarrow(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a function that `pyarrow.parquet` has under the same name."""

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if _falls_through(function, args, kwargs):
            result: Result = _call_original(function.__name__, args, kwargs)
            return result
        if not is_counting():
            return function(*args, **kwargs)
        with counted(function.__name__, is_served=True):
            return function(*args, **kwargs)

    return call


class OrPyarrow(TakesPyarrows):
    """For such a class. It may then give pyarrow's object, which counts as its instance."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        # A subclass's own methods would be lost.
        if is_ours(cls) and _falls_through(vars(cls)["__init__"], (None, *args), kwargs):
            return _call_original(cls.__name__, args, kwargs)
        if not is_counting():
            return super().__call__(*args, **kwargs)
        with counted(next(filter(is_ours, cls.__mro__)).__name__, is_served=True):
            return super().__call__(*args, **kwargs)

    @property
    def __signature__(cls) -> inspect.Signature:
        """That of `__init__`, which `__call__` would hide."""
        return inspect.signature(functools.partial(cls.__init__, None))  # type: ignore[misc]


def is_opaque(keys: object) -> bool:
    """Whether it is one of pyarrow's own key objects, which show their keys to nobody else."""
    kind = type(keys)
    return kind.__module__.startswith("pyarrow.") and "cryption" in kind.__name__


def why_opaque(argument: str) -> str:
    return f"{argument} is pyarrow's own object, not one from parquetx.parquet.encryption"


def always_falls_through() -> bool:
    return _mode() == "always"


def _mode() -> str:
    setting = os.environ.get("PARQUETX_FALLBACK")
    return check_choice("PARQUETX_FALLBACK", setting, _MODES) if setting else "warn"


def _falls_through(
    function: Callable[..., object], args: tuple[object, ...], kwargs: dict[str, object]
) -> bool:
    if (mode := _mode()) == "always":
        return True
    if len(args) <= _FEWEST_BEFORE_KEYS and kwargs.keys().isdisjoint(_KEYS):
        return False
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    given = dict(zip(positional, args, strict=False)) | kwargs
    for name in _KEYS:
        if is_opaque(given.get(name)):
            reason = why_opaque(name)
            if mode == "never":
                raise UnsupportedError(f"{reason}, and PARQUETX_FALLBACK is 'never'")
            warn(f"{reason}, so pyarrow handles this call")
            return True
    return False


def _call_original(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if kwargs.pop("max_row_group_size", None) is not None:
        warn("max_row_group_size has no effect, as pyarrow handles this call")
    with counted(name, is_served=False):
        return getattr(original, name)(
            *map(_for_pyarrow, args), **{key: _for_pyarrow(value) for key, value in kwargs.items()}
        )


def _for_pyarrow(value: Any) -> Any:
    """Metadata, keys and sorting columns as pyarrow's. Other lists may be filled, and so stay."""
    if isinstance(value, list | tuple) and value and hasattr(value[0], "_to_pyarrow"):
        return [_for_pyarrow(item) for item in value]
    return value._to_pyarrow() if hasattr(value, "_to_pyarrow") else value

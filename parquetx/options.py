"""What the two property classes share: their base, checks, and merging with keywords."""

import operator
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import Any, ClassVar, NoReturn, Self, TypeVar, dataclass_transform

_UNITS = {
    "": 1,
    "b": 1,
    **{f"{prefix}b": 1000**power for power, prefix in enumerate("kmgt", 1)},
    **{f"{prefix}ib": 1024**power for power, prefix in enumerate("kmgt", 1)},
}


class _OfDataclass:
    """An attribute that a class would have if `dataclass` had made it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        return getattr(_dataclass_like(owner), self._name)


@cache
def _dataclass_like(kind: type) -> type:
    import dataclasses
    import inspect

    fields = [(name, hint, getattr(kind, name)) for name, hint in vars(kind)["_hints"].items()]
    twin = dataclasses.make_dataclass(kind.__name__, fields, frozen=True, kw_only=True)
    twin.__signature__ = inspect.signature(twin)  # type: ignore[attr-defined]
    return twin


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Properties:
    """A subclass is a frozen dataclass whose fields are keywords with defaults.

    The decorator is not used, as importing it takes longer than reading a small file a hundred
    times. An instance holds only the options that were given, so only those need checks.
    """

    _hints: ClassVar[dict[str, Any]] = {}

    __dataclass_fields__: ClassVar[Any] = _OfDataclass()
    __dataclass_params__: ClassVar[Any] = _OfDataclass()
    __signature__: ClassVar[Any] = _OfDataclass()

    def __init_subclass__(cls) -> None:
        cls._hints = cls._hints | cls.__annotations__

    def __init__(self, **options: Any) -> None:
        for name in options:
            if name not in self._hints:
                raise _unknown_option(name, self._hints)
        vars(self).update(options)
        self.__post_init__()

    def __post_init__(self) -> None:
        """Check the options in `vars(self)`, and put them in their usual form."""

    def _apply(self, checks: Mapping[str, Callable[[str, Any], object]]) -> None:
        """Defaults are valid, so only the other values are checked."""
        fields = vars(self)
        for name, value in fields.items():
            if name in checks and value is not getattr(type(self), name):
                fields[name] = checks[name](name, value)

    def _values(self) -> tuple[object, ...]:
        return tuple([getattr(self, name) for name in self._hints])

    def __replace__(self, **options: Any) -> Self:
        return type(self)(**vars(self) | options)

    def __eq__(self, other: object) -> bool:
        return self._values() == other._values() if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._values())

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._hints)
        return f"{type(self).__qualname__}({options})"

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        from dataclasses import FrozenInstanceError

        raise FrozenInstanceError(f"cannot change the field {name!r}")

    __delattr__ = __setattr__


_Kind = TypeVar("_Kind", bound=Properties)


def merged(default: _Kind, given: _Kind | None, options: dict[str, Any]) -> _Kind:
    """The `given` properties, or else the default ones, with the keyword options on top."""
    if given is not None and not isinstance(given, type(default)):
        raise TypeError(f"properties must be {type(default).__name__}, not {type(given).__name__}")
    properties = default if given is None else given
    return type(properties)(**vars(properties) | options) if options else properties


def _unknown_option(name: str, known: Collection[str]) -> TypeError:
    from difflib import get_close_matches

    close = get_close_matches(name, known)
    hint = f"did you mean {' or '.join(map(repr, close))}?" if close else None
    return TypeError(f"unknown option {name!r}: {hint or 'the options are ' + ', '.join(known)}")


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return value


def check_integer(name: str, value: Any, lowest: int = 1, highest: int = 2**63 - 1) -> int:
    if type(value) is int and lowest <= value <= highest:
        return value
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < lowest:
        raise ValueError(f"{name} must be at least {lowest}, not {value}")
    if value > highest:
        raise ValueError(f"{name} must be at most {highest}, not {value}")
    return operator.index(value)


def check_bytes(name: str, value: object, lowest: int = 1) -> int:
    """A number of bytes, or text such as "128MiB" or "1.5 GB"."""
    if isinstance(value, str):
        text = value.strip().lower()
        number = text.rstrip("bikmgt")
        unit, (whole, _, fraction) = text[len(number) :], number.strip().partition(".")
        if unit not in _UNITS or not (whole + fraction).isdecimal():
            raise ValueError(
                f"{name} must be a number and one of the units B, kB, MB, GB, TB (powers of 1000)"
                f" or KiB, MiB, GiB, TiB (powers of 1024), not {value!r}"
            )
        value = int(whole + fraction) * _UNITS[unit] // 10 ** len(fraction)
    return check_integer(name, value, lowest, 1 << 60)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """The choice that `value` spells, in any letter case."""
    if type(value) is str and value in choices:
        return value
    for choice in choices:
        if isinstance(value, str) and value.lower() == choice.lower():
            return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_names(name: str, value: object) -> tuple[str, ...]:
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        names = tuple(value)
        if all(isinstance(column, str) for column in names):
            return names
    raise TypeError(f"{name} must be a list of column names, not {value!r}")

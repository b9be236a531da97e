"""Makes `isinstance` hold both ways between a class of the drop-in and pyarrow's of that name.

With `patch`, a program has objects of both. It may also have imported pyarrow's class before the
patch, or keep our objects after it. Ours are no subclasses, as pyarrow's C++ would then take one
and find nothing in it.
"""

from abc import ABCMeta
from typing import Any

import pyarrow._parquet
import pyarrow.parquet.core


def is_ours(cls: type) -> bool:
    """A user's subclass is not."""
    return cls.__module__.startswith("parquetx.")


def is_really(value: object, kind: type) -> bool:
    """As `isinstance`, but it tells our objects from pyarrow's."""
    return kind in type(value).__mro__


def _counterpart(cls: type) -> type | None:
    name = cls.__name__
    found = getattr(pyarrow.parquet.core, name, None) or getattr(pyarrow._parquet, name, None)
    return found if is_ours(cls) else None


class TakesPyarrows(ABCMeta):
    """pyarrow's objects count as instances of a class with this metaclass.

    With this base, a user's subclass may have an abstract base too, as one of pyarrow's may.
    """

    def __instancecheck__(cls, instance: object) -> bool:
        return is_really(instance, cls) or isinstance(instance, _counterpart(cls) or ())


class StandIn(metaclass=TakesPyarrows):
    """Its objects count as instances of pyarrow's class too, except to compiled code."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        kinds = type(self).__mro__ if is_ours(type(self)) else ()
        return next(filter(None, map(_counterpart, kinds)), type(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        """pickle would refuse its usual form, in which the class must be `__class__`."""
        reduced: Any = super().__reduce_ex__(max(protocol, 2))
        function, *rest = reduced
        is_usual = getattr(function, "__name__", "") == "__newobj__"
        return (_blank, *rest) if is_usual else reduced


def _blank(cls: Any) -> Any:
    return cls.__new__(cls)

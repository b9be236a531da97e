"""What the metadata classes have in common."""

import operator
from typing import Any, Self

import pyarrow as pa

from parquetx.metadata.file import FileMetaData
from parquetx.metadata.footer import unframed
from parquetx.parquet.errors import translated
from parquetx.parquet.stand_in import StandIn, is_really


class Obtained(StandIn):
    """An object that users get from another one, and do not make."""

    __slots__ = ("__weakref__",)

    def __init__(self) -> None:
        raise constructor_error(self)

    @classmethod
    def _blank(cls) -> Self:
        return cls.__new__(cls)


class Comparable(Obtained):
    __slots__ = ()

    def equals(self, other: Self) -> bool:
        """`other` may be pyarrow's."""
        if not isinstance(other, self.__class__):
            check_type("other", other, type(self))
        return self._equals(other) if is_really(other, Comparable) else self._equals_theirs(other)

    def __eq__(self, other: Any) -> bool:
        return self.equals(other) if isinstance(other, self.__class__) else NotImplemented

    __hash__: Any = None

    def _equals(self, other: Self) -> bool:
        raise NotImplementedError

    def _equals_theirs(self: Any, other: Any) -> bool:
        return bool(self.to_dict() == other.to_dict())


def constructor_error(subject: object) -> TypeError:
    return TypeError(
        f"Do not call {type(subject).__name__}'s constructor directly: start from read_metadata"
    )


def check_type(name: str, value: object, kind: type) -> None:
    if not is_really(value, kind):
        raise TypeError(
            f"Argument {name!r} has incorrect type: give a {kind.__name__},"
            f" not {type(value).__name__}"
        )


def check_index(noun: str, index: int, count: int) -> int:
    index = operator.index(index)
    if not 0 <= index < count:
        raise IndexError(f"{noun} {index} out of bounds: there are {count}")
    return index


def attributes(subject: object, *names: str) -> dict[str, Any]:
    return {name: getattr(subject, name) for name in names}


def listing(heading: str, values: dict[str, Any]) -> str:
    return "\n".join([heading, *(f"  {name}: {value}" for name, value in values.items())])


@translated()
def native_copy(metadata: Any) -> FileMetaData:
    """Of pyarrow's own FileMetaData."""
    sink = pa.BufferOutputStream()
    metadata.write_metadata_file(sink)
    return FileMetaData.from_bytes(unframed(sink.getvalue().to_pybytes()))

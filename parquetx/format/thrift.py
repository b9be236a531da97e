"""Declares Thrift structs as field tables, for the accelerated compact protocol of `thrift`."""

from typing import Any, ClassVar, NamedTuple, Self

from thrift.protocol.TCompactProtocol import TCompactProtocolAccelerated
from thrift.Thrift import TException, TType
from thrift.transport.TTransport import TMemoryBuffer

from parquetx.errors import CorruptFileError


class Kind(NamedTuple):
    type: int
    arguments: Any = None


BOOL = Kind(TType.BOOL)
I8 = Kind(TType.BYTE)
I16 = Kind(TType.I16)
I32 = Kind(TType.I32)
I64 = Kind(TType.I64)
BINARY = Kind(TType.STRING, "BINARY")
TEXT = Kind(TType.STRING, "UTF8")


class _Field(NamedTuple):
    id: int
    kind: Kind


def _kind_of(kind: "Kind | type[Struct]") -> Kind:
    return kind if isinstance(kind, Kind) else Kind(TType.STRUCT, [kind, kind.thrift_spec])


def list_of(element: "Kind | type[Struct]") -> Kind:
    return Kind(TType.LIST, (*_kind_of(element), False))


def field(id: int, kind: "Kind | type[Struct]") -> Any:
    return _Field(id, _kind_of(kind))


class Struct:
    """A field that is absent is None. Fields that are not declared are skipped."""

    thrift_spec: ClassVar[tuple[Any, ...]] = ()

    def __init_subclass__(cls) -> None:
        rows = {
            declared.id: (declared.id, declared.kind.type, name, declared.kind.arguments, None)
            for name, declared in vars(cls).items()
            if isinstance(declared, _Field)
        }
        cls.thrift_spec = tuple(rows.get(id) for id in range(max(rows, default=-1) + 1))
        for row in rows.values():
            setattr(cls, row[2], None)

    @classmethod
    def of(cls, **fields: object) -> Self:
        # There is no __init__, so that decoding creates structs without running Python code.
        struct = cls()
        struct.__dict__ = fields
        return struct

    @classmethod
    def decode(cls, data: bytes) -> Self:
        struct = cls()
        protocol = TCompactProtocolAccelerated(
            TMemoryBuffer(data), len(data), len(data), fallback=False
        )
        try:
            protocol._fast_decode(struct, protocol, [cls, cls.thrift_spec])
        except (TException, EOFError, OverflowError, TypeError, ValueError) as error:
            raise CorruptFileError(f"the footer is damaged: {error}") from None
        return struct

    def encode(self) -> bytes:
        protocol = TCompactProtocolAccelerated(None, fallback=False)
        encoded: bytes = protocol._fast_encode(self, [type(self), self.thrift_spec])
        return encoded

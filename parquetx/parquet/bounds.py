"""Which of a column's statistics can be trusted, and the values that its bounds stand for."""

import decimal
import re
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa

from parquetx.format import logical, structs
from parquetx.format.enums import BOOLEAN, DOUBLE, FLOAT, INT32, INT64, INT96, PhysicalType
from parquetx.format.schema import Node

_NUMBERS = {BOOLEAN: "<?", INT32: "<i", INT64: "<q", FLOAT: "<f", DOUBLE: "<d"}
_UNITS = {"MILLIS": "ms", "MICROS": "us", "NANOS": "ns"}
_WRITER = re.compile(r"(parquet-mr|parquet-cpp)(?: version (\d+)\.(\d+)|$| )")
_ORDER_FIXED = {"parquet-mr": (1, 10), "parquet-cpp": (1, 3)}
_BUFFER_REUSE_FIXED = (1, 8)  # in parquet-mr: PARQUET-251


class Faults(NamedTuple):
    """What a file's writer is known to get wrong."""

    compares_signed: bool = False
    garbles_bytes: bool = False

    @classmethod
    def of(cls, created_by: str) -> "Faults":
        if not (match := _WRITER.match(created_by)):
            return cls()
        name, version = match[1], (int(match[2] or 0), int(match[3] or 0))
        return cls(
            version < _ORDER_FIXED[name], name == "parquet-mr" and version < _BUFFER_REUSE_FIXED
        )


class Bounds:
    """The rules for one kind of column in one kind of file."""

    def __init__(
        self,
        physical: PhysicalType,
        length: int,
        kind: logical.LogicalType | None,
        has_order: bool,
        faults: Faults,
    ) -> None:
        self._number = struct.Struct(_NUMBERS[physical]) if physical in _NUMBERS else None
        self._size = self._number.size if self._number else length
        self._has_order = has_order
        is_unsigned = kind is not None and kind.name == "INTEGER" and not kind.is_signed
        self._is_misordered = faults.compares_signed and (is_unsigned or not self._number)
        self._is_useless = (
            physical is INT96
            or (kind is not None and kind.name in logical.UNORDERED_TYPES)
            or (faults.garbles_bytes and not self._number)
        )
        self.convert = _converter(kind)

    @staticmethod
    def of(column: Node, has_order: bool, faults: Faults) -> "Bounds":
        return _shared(
            column.physical_type, column.type_length, column.logical_type, has_order, faults
        )

    def trusts(self, stored: structs.Statistics) -> bool:
        if self._is_misordered and not self._is_useless:
            least, greatest = self._encoded(stored)
            return least is not None and least == greatest
        return not self._is_useless

    def raw(self, stored: structs.Statistics) -> tuple[Any, Any] | None:
        """Both bounds as values of the physical type, if there are both."""
        least, greatest = self._encoded(stored)
        if least is None or greatest is None:
            return None
        if self._size and not len(least) == len(greatest) == self._size:
            return None
        if self._number is None:
            return least, greatest
        return self._number.unpack(least) + self._number.unpack(greatest)

    def _encoded(self, stored: structs.Statistics) -> tuple[bytes | None, bytes | None]:
        return (stored.min_value, stored.max_value) if self._has_order else (stored.min, stored.max)


_shared = lru_cache(256)(Bounds)  # most columns are of a few kinds


def _converter(kind: logical.LogicalType | None) -> Callable[[Any], Any]:
    match kind:
        case logical.LogicalType("STRING"):
            return bytes.decode
        case logical.LogicalType("INTEGER", is_signed=False, bit_width=bits):
            return lambda raw: raw % (1 << bits)
        case logical.LogicalType("DECIMAL", scale=scale):
            return lambda raw: _decimal(raw, scale)
        case logical.LogicalType("DATE" | "TIME" | "TIMESTAMP"):
            # pyarrow decides on the classes for zones and nanoseconds by what is installed.
            arrow_type = _temporal_type(kind)
            return lambda raw: pa.scalar(raw, arrow_type).as_py()
    return lambda raw: raw


def _decimal(raw: int | bytes, scale: int) -> decimal.Decimal:
    digits = raw if isinstance(raw, int) else int.from_bytes(raw, signed=True)
    return decimal.Decimal(f"{digits}e-{scale}")


def _temporal_type(kind: logical.LogicalType) -> pa.DataType:
    if kind.name == "DATE":
        return pa.date32()
    unit = _UNITS[kind.unit]
    if kind.name == "TIME":
        return pa.time32(unit) if unit == "ms" else pa.time64(unit)
    return pa.timestamp(unit, "UTC" if kind.is_adjusted_to_utc else None)

"""A column chunk's statistics, as pyarrow shows them."""

from __future__ import annotations

import datetime
import struct
from collections.abc import Callable
from typing import Any, Self

import pyarrow as pa

from parquetx._core.thrift.column_chunk import ColumnChunk
from parquetx.metadata import structs
from parquetx.metadata.geospatial import AXES, stated_range
from parquetx.metadata.statistics import NUMBER_CODES, decimal_value
from parquetx.metadata.trust import DEPRECATED_BOUNDS, ORDERED_BOUNDS, TYPE_ORDER, trust_in
from parquetx.parquet.errors import BoundOverflowError, CorruptFileError, translated
from parquetx.parquet.logical_type import ParquetLogicalType
from parquetx.parquet.metadata_base import Comparable, Obtained, attributes, listing
from parquetx.parquet.parquet_schema import ColumnSchema, ParquetSchema
from parquetx.schema import logical
from parquetx.schema.enums import BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY, INT96, PhysicalType
from parquetx.schema.nodes import Node

_BYTES = (BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY)
TYPE_NAMES: dict[int | None, str] = {kind: kind.name for kind in PhysicalType}
_PAIRS = {kind: struct.Struct(f"<2{code}").unpack for kind, code in NUMBER_CODES.items()}
_EPOCH = datetime.datetime(1970, 1, 1)
_EPOCH_DATE = _EPOCH.date()
_DAY = datetime.timedelta(days=1)
_TICKS = {
    "MILLIS": datetime.timedelta(milliseconds=1),
    "MICROS": datetime.timedelta(microseconds=1),
}


class StatisticsDecoder:
    """What the statistics of one column share in all row groups."""

    def __init__(self, schema: ParquetSchema, index: int) -> None:
        self.schema, self.index = schema, index
        self.column = column = schema._native.schema.columns[index]
        provenance = schema._native.provenance
        doubts = _unseen_by_pyarrow(provenance.column_orders, column)
        self._trust = trust_in(provenance, provenance.calendar.rebased(column), doubts)
        self._unpack = _PAIRS.get(column.physical_type)
        # pyarrow takes a bound of fixed length for a whole value.
        self._least_size = column.type_length if column.physical_type is FIXED_LEN_BYTE_ARRAY else 0
        self._may_hide = provenance.writer.name in ("parquet-mr", "parquet-cpp")
        self.convert = _converter(column.logical_type)

    def decode(self, chunk: ColumnChunk) -> Statistics | None:
        low, high, nulls, _, distinct, _ = self._trust.statistics_of(chunk.encoded)
        found, size = object.__new__(Statistics), self._least_size
        if low is None or high is None or len(low) < size or len(high) < size:
            found._raw = None
        else:
            found._raw = self._unpack(low + high) if self._unpack else (low, high)
        if self._may_hide and self._is_hidden(found._raw is not None and low == high):
            return None
        found._decoder, found._chunk = self, chunk
        found._nulls, found._distinct = nulls, distinct
        return found

    def logical_value(self, raw: Any) -> Any:
        try:
            return self.convert(raw) if self.convert else raw
        except (UnicodeDecodeError, OverflowError) as error:
            kind = BoundOverflowError if isinstance(error, OverflowError) else CorruptFileError
            raise kind(
                f"a bound has no Python value ({error}): min_raw and max_raw give it as stored",
                column=self.column.path,
            ) from error

    def _is_hidden(self, is_single_value: bool) -> bool:
        """Of some old writers, pyarrow shows not even the counts if it doubts the bounds."""
        file, column = self.schema._native, self.column
        writer = file.provenance.writer
        if not (writer.is_before("parquet-mr", 1, 10) or writer.is_before("parquet-cpp", 1, 3)):
            return False
        if (file.created_by or "").startswith("parquet-mr ("):  # a spelling that it does not know
            return False
        if writer.is_before("parquet-mr", 1, 8) and column.physical_type in _BYTES:
            return True
        return not (_is_signed(column) or is_single_value)


class StatisticsDecoders(dict[int, StatisticsDecoder]):
    """By the index of the column, each made when it is first asked for."""

    def __init__(self, schema: ParquetSchema) -> None:
        self._schema = schema

    @translated()
    def __missing__(self, index: int) -> StatisticsDecoder:
        decoder = self[index] = StatisticsDecoder(self._schema, index)
        return decoder


class Statistics(Comparable):
    """The bounds and counts that the writer recorded. One that is absent or in doubt is None."""

    __slots__ = ("_chunk", "_decoder", "_distinct", "_nulls", "_raw")
    _decoder: StatisticsDecoder
    _chunk: ColumnChunk
    _raw: tuple[Any, Any] | None
    _nulls: int | None
    _distinct: int | None

    @property
    def has_min_max(self) -> bool:
        return self._raw is not None

    @property
    def has_null_count(self) -> bool:
        return self._nulls is not None

    @property
    def has_distinct_count(self) -> bool:
        return self._distinct is not None

    @property
    def min_raw(self) -> Any:
        """As a value of the physical type."""
        return self._raw and self._raw[0]

    @property
    def max_raw(self) -> Any:
        """As a value of the physical type."""
        return self._raw and self._raw[1]

    @property
    def min(self) -> Any:
        raw, decoder = self._raw, self._decoder
        return raw and (decoder.logical_value(raw[0]) if decoder.convert else raw[0])

    @property
    def max(self) -> Any:
        raw, decoder = self._raw, self._decoder
        return raw and (decoder.logical_value(raw[1]) if decoder.convert else raw[1])

    @property
    def null_count(self) -> int | None:
        return self._nulls

    @property
    def distinct_count(self) -> int | None:
        return self._distinct

    @property
    def num_values(self) -> int:
        """Without the nulls."""
        return (self._chunk.num_values or 0) - (self._nulls or 0)

    @property
    def physical_type(self) -> str:
        return TYPE_NAMES[self._decoder.column.physical_type]

    @property
    def logical_type(self) -> ParquetLogicalType:
        return ColumnSchema(self._decoder.schema, self._decoder.index).logical_type

    @property
    def converted_type(self) -> str:
        return self.logical_type._converted_name

    def to_dict(self) -> dict[str, Any]:
        return {
            "has_min_max": self.has_min_max,
            "min": self.min,
            "max": self.max,
            "null_count": self._nulls,
            "distinct_count": self._distinct,
            "num_values": self.num_values,
            "physical_type": self.physical_type,
        }

    def __repr__(self) -> str:
        types = {"logical_type": self.logical_type, "converted_type (legacy)": self.converted_type}
        return listing(object.__repr__(self), self.to_dict() | types)

    def _equals(self, other: Self) -> bool:
        names = "physical_type", "min_raw", "max_raw", "null_count", "distinct_count", "num_values"
        return attributes(self, *names) == attributes(other, *names)


def _unseen_by_pyarrow(orders: bytes, column: Node) -> int:
    """It takes the bounds of the type's own order, and the deprecated ones only without any."""
    if not orders:
        return ORDERED_BOUNDS | (0 if _is_signed(column) else DEPRECATED_BOUNDS)
    has_type_order = column.index < len(orders) and orders[column.index] == TYPE_ORDER
    return DEPRECATED_BOUNDS | (0 if has_type_order else ORDERED_BOUNDS)


def _is_signed(column: Node) -> bool:
    kind = column.logical_type
    if kind and (kind.name in logical.UNORDERED_TYPES or kind.name == "INTEGER"):
        return kind.is_signed
    is_number = kind is not None and kind.name in ("DECIMAL", "FLOAT16")
    return is_number or column.physical_type not in (*_BYTES, INT96)


def _converter(kind: logical.LogicalType | None) -> Callable[[Any], Any] | None:
    if kind is None:
        return None
    if kind.name == "STRING":
        return bytes.decode
    if kind.name == "INTEGER" and not kind.is_signed:
        return lambda raw: raw % (1 << kind.bit_width)
    if kind.name == "DECIMAL":
        return lambda raw: decimal_value(raw, kind.scale)
    if kind.name == "DATE":
        return lambda raw: _EPOCH_DATE + raw * _DAY
    if kind.name == "TIMESTAMP" and kind.unit in _TICKS and not kind.is_adjusted_to_utc:
        tick = _TICKS[kind.unit]
        return lambda raw: _EPOCH + raw * tick
    if kind.name in ("TIME", "TIMESTAMP"):
        # pyarrow decides on the classes for zones and nanoseconds by what is installed.
        arrow_type = _temporal_type(kind)
        return lambda raw: pa.scalar(raw, arrow_type).as_py()
    return None


def _temporal_type(kind: logical.LogicalType) -> pa.DataType:
    unit = logical.ARROW_UNITS[kind.unit]
    if kind.name == "TIME":
        return pa.time32(unit) if unit == "ms" else pa.time64(unit)
    return pa.timestamp(unit, "UTC" if kind.is_adjusted_to_utc else None)


class _Limit:
    """One end of a bounding box's range on an axis, by the attribute's name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, statistics: GeoStatistics | None, owner: type) -> Any:
        if statistics is None:
            return self
        ends = stated_range(statistics._stored, self._name[0])
        return ends and ends[self._name.endswith("max")]


class GeoStatistics(Obtained):
    """The bounding box and the kinds of a chunk's geometries. What is unknown is None."""

    __slots__ = ("_stored",)
    _stored: structs.GeospatialStatistics

    xmin, xmax, ymin, ymax, zmin, zmax, mmin, mmax = (_Limit() for _ in range(8))

    @classmethod
    def _of(cls, stored: structs.GeospatialStatistics) -> Self:
        self = cls._blank()
        self._stored = stored
        return self

    @property
    def geospatial_types(self) -> list[int] | None:
        """Their WKB codes."""
        return list(self._stored.geospatial_types or ()) or None

    def to_dict(self) -> dict[str, Any]:
        limits = (axis + end for axis in AXES for end in ("min", "max"))
        return attributes(self, "geospatial_types", *limits)

    def __repr__(self) -> str:
        values = self.to_dict()
        ranges = {
            f"{axis}min": f"{values[f'{axis}min']}, {axis}max: {values[f'{axis}max']}"
            for axis in AXES
        }
        return listing(object.__repr__(self), attributes(self, "geospatial_types") | ranges)

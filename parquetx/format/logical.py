"""Logical types, and their two spellings in a schema element: the union and the converted type."""

from typing import Literal, NamedTuple

from parquetx.format import structs
from parquetx.format.enums import BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY, INT32, INT64, PhysicalType
from parquetx.format.thrift import Struct

MAX_DECIMAL_PRECISION = 76  # what 256 bits hold


class LogicalType(NamedTuple):
    """`name` is that of the member of the LogicalType union, or of the converted type."""

    name: str
    precision: int = 0
    scale: int = 0
    unit: Literal["MILLIS", "MICROS", "NANOS", ""] = ""
    is_adjusted_to_utc: bool = False
    bit_width: int = 0
    is_signed: bool = False
    crs: str | None = None  # GEOMETRY and GEOGRAPHY
    variety: int | None = None  # GEOGRAPHY's edge algorithm, or VARIANT's version


STRING = LogicalType("STRING")
MAP = LogicalType("MAP")
LIST = LogicalType("LIST")
DATE = LogicalType("DATE")
JSON = LogicalType("JSON")
UUID = LogicalType("UUID")
FLOAT16 = LogicalType("FLOAT16")
NULL = LogicalType("UNKNOWN")
MAP_KEY_VALUE = LogicalType("MAP_KEY_VALUE")
UNRECOGNISED = LogicalType("UNRECOGNISED")  # newer than this reader, or unfit for its column

UNORDERED_TYPES = ("INTERVAL", "GEOMETRY", "GEOGRAPHY", "UNKNOWN", "UNRECOGNISED")

_CONVERTED_DECIMAL = 5
_CONVERTED = {
    0: STRING,
    1: MAP,
    2: MAP_KEY_VALUE,
    3: LIST,
    4: LogicalType("ENUM"),
    6: DATE,
    7: LogicalType("TIME", unit="MILLIS", is_adjusted_to_utc=True),
    8: LogicalType("TIME", unit="MICROS", is_adjusted_to_utc=True),
    9: LogicalType("TIMESTAMP", unit="MILLIS", is_adjusted_to_utc=True),
    10: LogicalType("TIMESTAMP", unit="MICROS", is_adjusted_to_utc=True),
    **{11 + step: LogicalType("INTEGER", bit_width=8 << step) for step in range(4)},
    **{15 + step: LogicalType("INTEGER", bit_width=8 << step, is_signed=True) for step in range(4)},
    19: JSON,
    20: LogicalType("BSON"),
    21: LogicalType("INTERVAL"),
}
_CONVERTED_NAMES = (
    *("UTF8", "MAP", "MAP_KEY_VALUE", "LIST", "ENUM", "DECIMAL", "DATE"),
    *(f"{kind}_{unit}" for kind in ("TIME", "TIMESTAMP") for unit in ("MILLIS", "MICROS")),
    *(f"{kind}_{bits}" for kind in ("UINT", "INT") for bits in (8, 16, 32, 64)),
    *("JSON", "BSON", "INTERVAL"),
)
_CONVERTED_IDS = {logical: id for id, logical in _CONVERTED.items()}
_FIXED_LENGTHS = {"UUID": 16, "FLOAT16": 2, "INTERVAL": 12}
_EMPTY = structs.Empty()


def read_logical_type(element: structs.SchemaElement) -> LogicalType | None:
    logical = None if element.logical_type is None else _from_union(element.logical_type)
    # Beside a member that is newer than this reader, the converted type still holds.
    if element.converted_type is None or (logical is not None and logical is not UNRECOGNISED):
        return logical
    if element.converted_type == _CONVERTED_DECIMAL:
        return LogicalType("DECIMAL", element.precision or 0, element.scale or 0)
    return _CONVERTED.get(element.converted_type, UNRECOGNISED)


def _from_union(union: structs.LogicalType) -> LogicalType:
    if union.STRING:
        return STRING
    if decimal := union.DECIMAL:
        return LogicalType("DECIMAL", decimal.precision or 0, decimal.scale or 0)
    if integer := union.INTEGER:
        return LogicalType(
            "INTEGER", bit_width=integer.bit_width or 0, is_signed=bool(integer.is_signed)
        )
    for name, member in vars(union).items():
        if isinstance(member, structs.SpatialType):
            return LogicalType(name, crs=member.crs, variety=member.algorithm)
        if isinstance(member, structs.VariantType):
            return LogicalType(name, variety=member.specification_version)
        if not isinstance(member, structs.TimeType):
            return LogicalType(name)
        for unit in ("MILLIS", "MICROS", "NANOS"):
            if getattr(member.unit, unit, None):
                return LogicalType(name, 0, 0, unit, bool(member.is_adjusted_to_utc))
    return UNRECOGNISED


def write_logical_type(logical: LogicalType, element: structs.SchemaElement) -> None:
    member: Struct = _EMPTY
    converted = _CONVERTED_IDS.get(logical)
    if logical.name == "DECIMAL":
        member = structs.DecimalType.of(precision=logical.precision, scale=logical.scale)
        converted = _CONVERTED_DECIMAL
        element.precision, element.scale = logical.precision, logical.scale
    elif logical.name == "INTEGER":
        member = structs.IntType.of(bit_width=logical.bit_width, is_signed=logical.is_signed)
    elif logical.name in ("GEOMETRY", "GEOGRAPHY"):
        member = structs.SpatialType.of(crs=logical.crs, algorithm=logical.variety)
    elif logical.name == "VARIANT":
        member = structs.VariantType.of(specification_version=logical.variety)
    elif logical.unit:
        member = structs.TimeType.of(
            is_adjusted_to_utc=logical.is_adjusted_to_utc,
            unit=structs.TimeUnit.of(**{logical.unit: _EMPTY}),
        )
        # The format asks for the converted type on local times too, for the sake of old readers.
        converted = _CONVERTED_IDS.get(logical._replace(is_adjusted_to_utc=True))
    element.converted_type = converted
    if hasattr(structs.LogicalType, logical.name):
        element.logical_type = structs.LogicalType.of(**{logical.name: member})


def from_converted_name(name: str) -> LogicalType | None:
    return _CONVERTED.get(_CONVERTED_NAMES.index(name)) if name in _CONVERTED_NAMES else None


def can_annotate(logical: LogicalType, physical: PhysicalType, type_length: int) -> bool:
    match logical.name:
        case "STRING" | "ENUM" | "JSON" | "BSON" | "GEOMETRY" | "GEOGRAPHY":
            return physical is BYTE_ARRAY
        case "DECIMAL":
            return (
                physical in (INT32, INT64, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY)
                and 1 <= logical.precision <= MAX_DECIMAL_PRECISION
                and 0 <= logical.scale <= logical.precision
            )
        case "INTEGER":
            return logical.bit_width in {INT32: (8, 16, 32), INT64: (64,)}.get(physical, ())
        case "DATE":
            return physical is INT32
        case "TIME":
            return physical is (INT32 if logical.unit == "MILLIS" else INT64)
        case "TIMESTAMP":
            return physical is INT64
        case "UUID" | "FLOAT16" | "INTERVAL":
            return physical is FIXED_LEN_BYTE_ARRAY and type_length == _FIXED_LENGTHS[logical.name]
    return logical == NULL

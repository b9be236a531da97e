"""From an Arrow schema to the Parquet schema that stores it."""

from collections.abc import Container
from typing import NamedTuple

from parquetx._core.arrow.datatype import DataType
from parquetx._core.arrow.field import ArrowField
from parquetx.errors import SchemaError, UnsupportedError
from parquetx.schema import logical
from parquetx.schema.enums import (
    BOOLEAN,
    BYTE_ARRAY,
    DOUBLE,
    FIXED_LEN_BYTE_ARRAY,
    FLOAT,
    INT32,
    INT64,
    INT96,
    OPTIONAL,
    REPEATED,
    REQUIRED,
    PhysicalType,
)
from parquetx.schema.geospatial import annotation_of, unannotated_fields
from parquetx.schema.logical import LogicalType, Unit
from parquetx.schema.nodes import Node, ParquetSchema, check_depth
from parquetx.schema.to_arrow import FIELD_ID
from parquetx.types.extensions import is_wkb
from parquetx.types.formats import INTERVAL, WIDE_INTEGERS
from parquetx.types.type_text import EXTENSION_NAME, format_type
from parquetx.types.variant import is_variant

ANNOTATION = b"PARQUET:logical_type"

_Storage = tuple[PhysicalType, int, LogicalType | None]  # physical type, length, annotation


def _integer(bits: int, is_signed: bool) -> _Storage:
    annotation = LogicalType("INTEGER", bit_width=bits, is_signed=is_signed)
    return INT64 if bits == 64 else INT32, 0, annotation


_STORAGE: dict[str, _Storage] = {
    "n": (INT32, 0, logical.NULL),
    "b": (BOOLEAN, 0, None),
    "c": _integer(8, True),
    "s": _integer(16, True),
    "i": (INT32, 0, None),
    "l": (INT64, 0, None),
    "C": _integer(8, False),
    "S": _integer(16, False),
    "L": _integer(64, False),
    "e": (FIXED_LEN_BYTE_ARRAY, 2, logical.FLOAT16),
    "f": (FLOAT, 0, None),
    "g": (DOUBLE, 0, None),
    **dict.fromkeys(("z", "Z", "vz"), (BYTE_ARRAY, 0, None)),
    **dict.fromkeys(("u", "U", "vu"), (BYTE_ARRAY, 0, logical.STRING)),
    **dict.fromkeys(("tdD", "tdm"), (INT32, 0, logical.DATE)),
    **dict.fromkeys(("tDs", "tDm", "tDu", "tDn"), (INT64, 0, None)),
    INTERVAL: (FIXED_LEN_BYTE_ARRAY, 12, logical.INTERVAL),
    **dict.fromkeys(WIDE_INTEGERS, (FIXED_LEN_BYTE_ARRAY, 16, None)),  # little-endian, as in polars
}
# Parquet has no unit of seconds, so those are stored as milliseconds.
_UNITS: dict[str, Unit] = {"s": "MILLIS", "ms": "MILLIS", "us": "MICROS", "ns": "NANOS"}


class _Choices(NamedTuple):
    decimal_as_integer: bool
    version: str | None
    timestamp_unit: str | None
    time_is_utc: bool
    keeps_element_names: bool
    checks_field_ids: bool
    annotates_geometries: bool
    unannotated: Container[str]  # top-level fields of geometries that are an exception to that


def to_parquet_schema(
    root: ArrowField,
    decimal_as_integer: bool,
    *,
    version: str | None = None,
    timestamp_unit: str | None = None,
    time_is_utc: bool = False,
    keeps_element_names: bool = False,
    checks_field_ids: bool = True,
    annotates_geometries: bool | None = None,
) -> ParquetSchema:
    """`timestamp_unit` is "ms", "us" or "int96". Without it, each timestamp keeps its own.

    By default, geometries are annotated unless the schema's metadata says GeoParquet 1.
    """
    choices = _Choices(
        decimal_as_integer,
        version,
        timestamp_unit,
        time_is_utc,
        keeps_element_names,
        checks_field_ids,
        annotates_geometries is not False,
        unannotated_fields(root) if annotates_geometries is None else (),
    )
    return ParquetSchema(
        [_node(field, (field.name,), field.nullable, choices) for field in root.children]
    )


def has_dictionaries(field: ArrowField) -> bool:
    for child in field.children:
        if child.dictionary or (child.children and has_dictionaries(child)):
            return True
    return False


def _node(field: ArrowField, path: tuple[str, ...], nullable: bool, choices: _Choices) -> Node:
    values = field.dictionary or field
    repetition = OPTIONAL if nullable or values.type.kind == "null" else REQUIRED
    if field.children:
        check_depth(len(path))
        annotation, children = _group(field, path, choices)
        node = Node(path[-1], repetition, annotation, None, children)
    else:
        storage = _STORAGE.get(values.format) or _chosen_storage(values.type, choices)
        if storage is None or values.dictionary:
            raise _unsupported(field, path)
        physical, length, annotation = storage
        node = Node(path[-1], repetition, annotation, None, None, physical, length)
    if (field.metadata or values.metadata) and choices.annotates_geometries:
        _annotate_geometries(node, field, path, choices)
    if field.metadata:
        _apply_metadata(node, field.metadata, path, choices)
    return node


def _group(
    field: ArrowField, path: tuple[str, ...], choices: _Choices
) -> tuple[LogicalType | None, list[Node]]:
    if field.type.kind == "struct":
        annotation = logical.VARIANT if is_variant(field) else None
        if annotation:  # The format fixes the types of shredded values.
            choices = choices._replace(
                decimal_as_integer=True,
                version=None,
                timestamp_unit=None,
                time_is_utc=False,
                keeps_element_names=False,
            )
        return annotation, [
            _node(child, (*path, child.name), child.nullable, choices) for child in field.children
        ]
    element = field.children[0]
    if field.type.kind == "list":
        name = element.name if choices.keeps_element_names else "element"
        inner = [_node(element, (*path, "list", name), element.nullable, choices)]
        return logical.LIST, [Node("list", REPEATED, children=inner)]
    if field.type.kind != "map":
        raise _unsupported(field, path)
    key, value = element.children
    if key.value_type.kind == "null":
        raise _unsupported(field, path)
    inner = [
        _node(key, (*path, "key_value", "key"), False, choices),
        _node(value, (*path, "key_value", "value"), value.nullable, choices),
    ]
    return logical.MAP, [Node("key_value", REPEATED, children=inner)]


def _chosen_storage(type: DataType, choices: _Choices) -> _Storage | None:
    """For the types that have parameters, or whose storage depends on the options."""
    match type.kind:
        case "timestamp":
            return _timestamp_storage(type, choices)
        case "integer":  # Readers of version 1.0 would take UINT_32 as signed.
            return _STORAGE["l"] if choices.version == "1.0" else _integer(32, False)
        case "time":
            annotation = LogicalType("TIME", 0, 0, _UNITS[type.unit], choices.time_is_utc)
            return INT32 if type.width == 4 else INT64, 0, annotation
        case "binary" if type.width:
            return FIXED_LEN_BYTE_ARRAY, type.width, None
        case "decimal":
            return _decimal_storage(type.precision, type.scale, choices.decimal_as_integer)
    return None


def _timestamp_storage(type: DataType, choices: _Choices) -> _Storage:
    if choices.timestamp_unit == "int96":
        return INT96, 0, None
    unit = choices.timestamp_unit or type.unit
    if unit == "ns" and choices.version in ("1.0", "2.4"):
        unit = "us"
    return INT64, 0, LogicalType("TIMESTAMP", 0, 0, _UNITS[unit], bool(type.zone))


def _decimal_storage(precision: int, scale: int, as_integer: bool) -> _Storage | None:
    annotation = LogicalType("DECIMAL", precision, scale)
    if not logical.can_annotate(annotation, FIXED_LEN_BYTE_ARRAY, 0):
        return None
    if as_integer and precision <= 18:
        return INT32 if precision <= 9 else INT64, 0, annotation
    return FIXED_LEN_BYTE_ARRAY, (10**precision - 1).bit_length() // 8 + 1, annotation


def _annotate_geometries(
    node: Node, field: ArrowField, path: tuple[str, ...], choices: _Choices
) -> None:
    marked = field.dictionary if field.dictionary and field.dictionary.metadata else field
    if is_wkb(marked) and not (len(path) == 1 and field.name in choices.unannotated):
        node.logical_type = annotation_of(marked, ".".join(path))


def _apply_metadata(
    node: Node, metadata: dict[bytes, bytes], path: tuple[str, ...], choices: _Choices
) -> None:
    extension = metadata.get(EXTENSION_NAME)
    if extension == b"arrow.json" and node.logical_type == logical.STRING:
        node.logical_type = logical.JSON
    elif extension == b"arrow.uuid" and node.type_length == 16:
        node.logical_type = logical.UUID
    if (annotation := metadata.get(ANNOTATION)) is not None:
        if annotation not in (b"ENUM", b"BSON") or node.physical_type is not BYTE_ARRAY:
            raise SchemaError(
                f"{ANNOTATION.decode()} may be ENUM or BSON, on strings or bytes",
                column=".".join(path),
            )
        node.logical_type = LogicalType(annotation.decode())
    field_id = metadata.get(FIELD_ID, b"-1")
    if field_id.isdigit() and int(field_id) < 2**31:
        node.field_id = int(field_id)
    elif field_id != b"-1" and choices.checks_field_ids:
        raise SchemaError(
            f"the field id {field_id!r} is not a number from 0 to 2**31 - 1", column=".".join(path)
        )


def _unsupported(field: ArrowField, path: tuple[str, ...]) -> UnsupportedError:
    return UnsupportedError(f"Parquet cannot hold {format_type(field)}", column=".".join(path))

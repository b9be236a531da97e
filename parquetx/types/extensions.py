"""Extension types whose stored values mean different things, such as periods of days and months."""

import json

from parquetx._core.arrow.field import ArrowField
from parquetx.geospatial.geoarrow import WKB, parameters_agree
from parquetx.types.type_text import EXTENSION_METADATA, extension_name, format_type


def extensions_differ(field: ArrowField, other: ArrowField) -> bool:
    """Whether both are extension types, and not the same one."""
    name, other_name = extension_name(field), extension_name(other)
    return bool(name and other_name) and (name != other_name or parameters_differ(field, other))


def parameters_differ(field: ArrowField, other: ArrowField) -> bool:
    """Whether both have one extension's name, but not its parameters."""
    name = extension_name(field)
    if name is None or name != extension_name(other) or _serialized(field) == _serialized(other):
        return False
    if name == WKB and parameters_agree(_serialized(field), _serialized(other)):
        return False
    return _parameters(field) != _parameters(other)


def is_wkb(field: ArrowField) -> bool:
    """Whether it is `geoarrow.wkb`, which any layout of variable-length bytes can hold."""
    is_marked = extension_name(field) == WKB
    return is_marked and field.value_type.kind == "binary" and field.value_type.form != "fixed"


def is_json(field: ArrowField) -> bool:
    return extension_name(field) == "arrow.json"


def format_with_parameters(field: ArrowField) -> str:
    """For messages, in which two such types would otherwise read the same."""
    text = _serialized(field).decode(errors="replace") if extension_name(field) else ""
    return f"{format_type(field)} {text}" if text else format_type(field)


def _serialized(field: ArrowField) -> bytes:
    return (field.metadata or {}).get(EXTENSION_METADATA, b"")


def _parameters(field: ArrowField) -> object:
    """Libraries space and order their JSON differently, and only some spell out the defaults."""
    try:
        value = json.loads(_serialized(field) or b"{}")
    except (ValueError, RecursionError):
        return _serialized(field)
    if not isinstance(value, dict):
        return value
    order = value.get("permutation")  # of a tensor's axes
    if isinstance(order, list) and order == list(range(len(order))):
        del value["permutation"]
    return {name: given for name, given in value.items() if given is not None}

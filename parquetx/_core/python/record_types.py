"""The classes whose objects are rows or structs, known by the attributes that their libraries set.

None of those libraries is imported.
"""

from typing import Any


def field_names(record_type: Any) -> tuple[str, ...] | None:
    """Of a named tuple, a dataclass, or a class of pydantic, attrs or msgspec. Otherwise None."""
    if issubclass(record_type, tuple):
        return tuple(getattr(record_type, "_fields", ())) or None
    if hasattr(record_type, "__dataclass_fields__"):
        from dataclasses import fields

        return tuple(field.name for field in fields(record_type))
    if is_root_model(record_type):
        return None
    if is_model(record_type):  # It has the fields that `model_dump` gives.
        stored = (name for name, field in record_type.model_fields.items() if not field.exclude)
        return (*stored, *record_type.model_computed_fields)
    if hasattr(record_type, "__attrs_attrs__"):
        return tuple(field.name for field in record_type.__attrs_attrs__)
    return getattr(record_type, "__struct_fields__", None)


def is_model(record_type: type) -> bool:
    """Whether it derives from pydantic's `BaseModel`."""
    return hasattr(record_type, "__pydantic_validator__") and hasattr(record_type, "model_fields")


def is_root_model(kind: type) -> bool:
    """Whether it is pydantic's `RootModel`, which only wraps one value."""
    return bool(getattr(kind, "__pydantic_root_model__", False))


def is_url(kind: type) -> bool:
    """Whether it is one of pydantic's URLs, which share no public base class."""
    return hasattr(kind, "unicode_string")


def allows_extras(record_type: Any) -> bool:
    """Whether its objects may have further fields, which are in their `model_extra`."""
    return is_model(record_type) and record_type.model_config.get("extra") == "allow"

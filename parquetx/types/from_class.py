"""A schema from the annotations of a class whose objects are rows.

Each annotation gets a type that holds its values unchanged, or refuses a value when it is written.
"""

import dataclasses
import datetime
import enum
import re
import types
import typing
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin
from uuid import UUID

from parquetx._core.arrow.field import ArrowField
from parquetx._core.python.record_types import field_names, is_model, is_root_model, is_url
from parquetx.errors import SchemaError
from parquetx.types.formats import decimal_format, root_of
from parquetx.types.type_parser import parse_field
from parquetx.types.type_text import format_type

_INSTANT = "timestamp[us, tz=UTC]"
# A class comes before those that it derives from.
_PLAIN_TYPES: dict[type, str] = {
    bool: "bool",
    int: "int64",
    float: "double",
    str: "string",
    bytes: "binary",
    bytearray: "binary",
    memoryview: "binary",
    Decimal: "decimal128(38, 9)",
    datetime.datetime: "timestamp[us]",
    datetime.date: "date32",
    datetime.time: "time64[us]",
    datetime.timedelta: "duration[us]",
    UUID: "uuid",
}
# These classes only stand for a check. The values are Python's own.
_PYDANTIC_TYPES = {
    "AwareDatetime": _INSTANT,
    "NaiveDatetime": "timestamp[us]",
    "PastDatetime": "timestamp[us]",
    "FutureDatetime": "timestamp[us]",
    "PastDate": "date32",
    "FutureDate": "date32",
    "EmailStr": "string",
}
# Text in `Annotated` is often a description. If it starts so, it is a type with a mistake.
_LIKE_A_TYPE = re.compile(r"(u?int|float|decimal|date|time)\d|(timestamp|decimal)$|\w+[<\[(]")
_HINT = 'name its type, as in Annotated[..., "string"], "json" or "variant"'


class _Place(NamedTuple):
    """Where an annotation stands."""

    name: str = ""
    path: str = ""
    outer: tuple[object, ...] = ()  # the classes and aliases that hold it
    variables: Mapping[object, tuple[object, "_Place"]] = {}  # each with where it was given

    def child(self, name: str) -> "_Place":
        return self._replace(name=name, path=f"{self.path}.{name}" if self.path else name)

    def inside(self, holder: Any) -> "_Place":
        origin = get_origin(holder) or holder
        # A generic class may hold itself only through an argument, whose place is further out.
        if origin in self.outer:
            reason = f"{origin.__name__} holds itself, and a Parquet schema has a fixed depth"
            hint = 'store it as Annotated[..., "json"] or "variant"'
            raise SchemaError(reason, hint=hint, column=self.path)
        return self._replace(outer=(*self.outer, origin), variables=self._arguments(holder))

    def _arguments(self, holder: Any) -> dict[object, tuple[object, "_Place"]]:
        """What its type variables stand for, and those of its base classes."""
        origin = get_origin(holder) or holder
        given = zip(getattr(origin, "__parameters__", ()), get_args(holder), strict=False)
        own = {variable: (argument, self) for variable, argument in given}
        within, inherited = self._replace(variables=own), {}
        for base in getattr(origin, "__dict__", {}).get(
            "__orig_bases__", getattr(origin, "__bases__", ())
        ):
            inherited.update(within._arguments(base))
        # Classes often share a variable. If they disagree on it, a field's meaning is not known.
        shared = {
            each
            for each in own.keys() & inherited
            if inherited[each][0] not in (each, own[each][0])
        }
        return {each: found for each, found in (inherited | own).items() if each not in shared}

    def no_type_for(self, what: object) -> SchemaError:
        name = what.__name__ if isinstance(what, type) else what
        return SchemaError(f"Parquet has no type for {name}", hint=_HINT, column=self.path)

    def field(self, type: str) -> ArrowField:
        return parse_field(self.name, type).replace(nullable=False)


def root_of_class(source: Any) -> ArrowField:
    if not _is_record(get_origin(source) or source):
        raise TypeError(
            "a class that is a schema must be a dataclass, a NamedTuple, a TypedDict, or one of"
            f" pydantic, attrs or msgspec, and {source.__name__} is none of these"
        )
    return root_of(_members(source, _Place()))


def _is_record(annotation: object) -> bool:
    return isinstance(annotation, type) and (
        hasattr(annotation, "__required_keys__") or field_names(annotation) is not None
    )


def _members(source: Any, place: _Place) -> Iterator[ArrowField]:
    record, place = get_origin(source) or source, place.inside(source)
    annotations = _model_annotations(record) if is_model(record) else _annotations(record, place)
    names = field_names(record)
    optional = set(_may_be_absent(record))
    for name in annotations if names is None else names:
        member = place.child(name)
        if name not in annotations:
            raise SchemaError(f"{record.__name__} does not annotate a field", column=member.path)
        field = _field(annotations[name], member)
        yield field.replace(nullable=True) if name in optional else field


def _model_annotations(model: Any) -> dict[str, object]:
    """pydantic has resolved them, with the names that were local where the class was defined."""
    model.model_rebuild(raise_errors=False)  # for a class that was defined after it
    annotations: dict[str, object] = {
        name: Annotated[info.annotation, info] for name, info in model.model_fields.items()
    }
    for name, info in model.model_computed_fields.items():
        wrapped = info.wrapped_property
        getter = wrapped.fget if isinstance(wrapped, property) else wrapped.func
        hints = typing.get_type_hints(getter, include_extras=True)
        annotations[name] = hints.get("return", info.return_type)
    return annotations


def _annotations(record: Any, place: _Place) -> dict[str, object]:
    scope = {name: inner for name, inner in vars(record).items() if isinstance(inner, type)}
    try:
        hints = typing.get_type_hints(record, None, scope | {record.__name__: record}, True)
    except NameError as error:
        reason = f"an annotation of {record.__name__} cannot be resolved: {error}"
        hint = "define or import that name at the top level of the class's module"
        raise SchemaError(reason, hint=hint, column=place.path or None) from None
    for name, info in getattr(record, "__pydantic_fields__", {}).items():  # pydantic's dataclass
        hints[name] = Annotated[hints[name], info]
    typed = {field.name: field.type for field in getattr(record, "__attrs_attrs__", ())}
    return {name: given for name, given in typed.items() if given} | hints


def _may_be_absent(record: Any) -> Iterator[str]:
    """The keys that a TypedDict may lack, and the fields whose default is None."""
    yield from getattr(record, "__optional_keys__", ())
    defaults = dict(getattr(record, "_field_defaults", {}))
    if dataclasses.is_dataclass(record):
        defaults = {field.name: field.default for field in dataclasses.fields(record)}
    elif is_model(record):
        defaults = {name: info.default for name, info in record.model_fields.items()}
    elif hasattr(record, "__attrs_attrs__"):
        defaults = {field.name: field.default for field in record.__attrs_attrs__}
    elif hasattr(record, "__struct_defaults__"):  # of its last fields
        defaults = dict(
            zip(record.__struct_fields__[::-1], record.__struct_defaults__[::-1], strict=False)
        )
    yield from (name for name, default in defaults.items() if default is None)


def _field(annotation: Any, place: _Place, notes: tuple[object, ...] = ()) -> ArrowField:
    """`notes` are those of the `Annotated` around it, the outermost last."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _field(arguments[0], place, (*_flattened(arguments[1:]), *notes))
    if origin in (typing.Final, typing.Required, typing.NotRequired) or (
        getattr(origin, "_name", None) == "ReadOnly"
    ):
        field = _field(arguments[0], place, notes)
        return field.replace(nullable=True) if origin is typing.NotRequired else field
    if named := _named_type(notes, place):
        return named.replace(nullable=named.nullable and _allows_none(annotation))
    if isinstance(annotation, TypeVar) and annotation in place.variables:
        argument, given_at = place.variables[annotation]
        return _field(argument, given_at._replace(name=place.name, path=place.path), notes)
    if isinstance(annotation, typing.NewType):
        return _field(annotation.__supertype__, place, notes)
    if _is_anything(annotation):
        raise place.no_type_for(annotation)
    if _is_alias(annotation):
        return _field((origin or annotation).__value__, place.inside(annotation), notes)
    if origin in (Union, types.UnionType):
        return _common([_field(each, place, notes) for each in arguments], annotation, place)
    if origin is Literal:
        return _of_values(arguments, annotation, place)
    if _is_none(annotation):
        return ArrowField(place.name, "n")
    if not isinstance(kind := origin or annotation, type):
        raise place.no_type_for(annotation)
    if issubclass(kind, enum.Enum):
        return _of_values(kind.__members__.values(), kind, place)
    if is_root_model(kind):
        return _field(_model_annotations(kind)["root"], place.inside(kind), notes)
    if _is_record(kind):
        return ArrowField(place.name, "+s", False, tuple(_members(annotation, place)))
    return _plain_field(kind, place, notes) or _collection(annotation, place)


def _flattened(notes: Collection[object]) -> Iterator[object]:
    """pydantic's `Field` keeps its constraints in a list."""
    for note in notes:
        inner = getattr(note, "metadata", None)
        yield from _flattened(inner) if isinstance(inner, list) else (note,)


def _named_type(notes: tuple[object, ...], place: _Place) -> ArrowField | None:
    for note in reversed(notes):
        if hasattr(note, "__arrow_c_schema__"):
            return ArrowField.from_capsule(note.__arrow_c_schema__()).replace(name=place.name)
        if isinstance(note, str):
            try:
                return parse_field(place.name, note)
            except ValueError:
                if _LIKE_A_TYPE.match(note):
                    raise
    return None


def _is_alias(annotation: object) -> bool:
    return type(get_origin(annotation) or annotation).__name__ == "TypeAliasType"


def _is_none(annotation: object) -> bool:
    """msgspec's UNSET is written as null."""
    return annotation is None or getattr(annotation, "__name__", "") in ("NoneType", "UnsetType")


def _allows_none(annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, types.UnionType, Literal):
        return any(map(_allows_none, arguments))
    if origin is Annotated:
        return _allows_none(arguments[0])
    if _is_alias(annotation):
        return _allows_none((origin or annotation).__value__)
    return _is_none(annotation) or annotation in (Any, object) or isinstance(annotation, TypeVar)


def _of_values(values: Collection[object], annotation: object, place: _Place) -> ArrowField:
    plain = [value.value if isinstance(value, enum.Enum) else value for value in values]
    kinds = dict.fromkeys(map(type, plain))
    return _common([_field(kind, place) for kind in kinds], annotation, place)


def _common(fields: list[ArrowField], annotation: object, place: _Place) -> ArrowField:
    """The one type of some alternatives. A float column refuses an integer that it would round."""
    typed = {format_type(field): field for field in fields if field.format != "n"}
    if typed.keys() == {"int64", "double"}:
        del typed["int64"]
    if len(typed) > 1 or not fields:
        raise place.no_type_for(annotation)
    field = next(iter(typed.values()), fields[0])
    return field.replace(nullable=any(each.nullable for each in fields))


def _plain_field(kind: type, place: _Place, notes: tuple[object, ...]) -> ArrowField | None:
    def noted(name: str) -> Any:
        values = (getattr(note, name, None) for note in reversed(notes))
        return next((value for value in values if value is not None), None)

    if issubclass(kind, datetime.datetime) and noted("tz") is True:  # in msgspec's `Meta`
        return place.field(_INSTANT)
    if issubclass(kind, Decimal) and (scale := noted("decimal_places")) is not None:
        precision = noted("max_digits") or max(38, scale)
        if precision > 76:
            raise place.no_type_for(f"a Decimal of {precision} digits")
        return ArrowField(place.name, decimal_format(precision, scale), False)
    if is_url(kind):
        return place.field("string")
    if kind.__module__.startswith("pydantic.") and kind.__name__ in _PYDANTIC_TYPES:
        return place.field(_PYDANTIC_TYPES[kind.__name__])
    text = next((text for base, text in _PLAIN_TYPES.items() if issubclass(kind, base)), None)
    return place.field(text) if text else None


def _collection(annotation: Any, place: _Place) -> ArrowField:
    """One whose contents may be anything is JSON."""
    kind, arguments = get_origin(annotation) or annotation, get_args(annotation)
    is_mapping = issubclass(kind, Mapping)
    # Only what an appender takes, or an abstract class that such a value belongs to.
    is_list = issubclass(kind, list | tuple | set | frozenset) or (
        kind.__module__ == "collections.abc" and (issubclass(list, kind) or issubclass(set, kind))
    )
    if not (is_mapping or is_list):
        raise place.no_type_for(annotation)
    arguments = tuple(each for each in arguments if each is not Ellipsis)
    if not arguments or _is_anything(arguments[-1]):
        return place.field("json")
    if is_list:
        item = place.child("item")
        items = _common([_field(each, item) for each in arguments], annotation, place)
        return ArrowField(place.name, "+l", False, (items,))
    key, value = arguments if len(arguments) == 2 else (arguments[0], int)  # a `Counter`
    pair = (
        _field(key, place.child("key")).replace(nullable=False),
        _field(value, place.child("value")),
    )
    return ArrowField(place.name, "+m", False, (ArrowField("entries", "+s", False, pair),))


def _is_anything(annotation: object) -> bool:
    return annotation in (Any, object) or (
        _is_alias(annotation) and getattr(annotation, "__name__", "") == "JsonValue"
    )

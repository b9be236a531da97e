"""Schemas and their fields."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from operator import index
from typing import TYPE_CHECKING, Protocol, SupportsIndex, get_origin

from parquetx._core.arrow.field import ArrowField
from parquetx.errors import UnsupportedError
from parquetx.types.formats import root_of, with_decimals, with_leaves
from parquetx.types.names import UnknownColumnError, counted, printable, unknown_column
from parquetx.types.type_parser import parse_field
from parquetx.types.type_text import EXTENSION_METADATA, extension_name, format_field, format_type

if TYPE_CHECKING:
    import pyarrow

_MOST_FIELDS_SHOWN = 100
_LONGEST_LINE = 500
_AMBIGUOUS = -1


class HasArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


SchemaLike = HasArrowSchema | Mapping[str, str | HasArrowSchema] | type


class Field:
    """A column of a schema, or a part of a nested type.

    `type` is the type's text or anything with `__arrow_c_schema__`. Fields are equal when their
    names, types and nullability are; metadata and the names of list items do not count.
    """

    __slots__ = ("_field",)

    def __init__(self, name: str, type: str | HasArrowSchema) -> None:
        self._field = _make_field(name, type)

    @classmethod
    def _wrap(cls, field: ArrowField) -> Field:
        self = cls.__new__(cls)
        self._field = field
        return self

    @property
    def name(self) -> str:
        """Its own name, without those of the fields above it."""
        return self._field.name

    @property
    def type(self) -> str:
        """The type as pyarrow prints it, such as "timestamp[us, tz=UTC]"."""
        return format_type(self._field)

    @property
    def nullable(self) -> bool:
        """Whether it may hold nulls."""
        return self._field.nullable

    @property
    def metadata(self) -> dict[bytes, bytes]:
        """A copy of its key-value pairs."""
        return dict(self._field.metadata or {})

    @property
    def children(self) -> tuple[Field, ...]:
        """A struct's members, a list's item, or a map's struct of key and value."""
        return tuple(map(Field._wrap, self._field.children))

    def __arrow_c_schema__(self) -> object:
        return self._field.__arrow_c_schema__()

    def __reduce__(self) -> tuple[object, ...]:
        return Field, (self.name, self._field)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Field):
            return NotImplemented
        return self.name == other.name and _identity(self._field) == _identity(other._field)

    def __hash__(self) -> int:
        return hash((self.name, _identity(self._field)))

    def __repr__(self) -> str:
        return f"<parquetx.Field {printable(format_field(self._field), _LONGEST_LINE)}>"


class Schema:
    """The names and types of a table's columns.

    `source` is anything with `__arrow_c_schema__`, a class with annotated fields such as a
    dataclass, or a mapping of names to types:

        Schema({"id": "int64 not null", "tags": "list<string>", "at": pyarrow.timestamp("us")})

    Schemas are equal when their fields are; metadata does not count.
    """

    __slots__ = ("_positions", "_root")

    def __init__(self, source: SchemaLike) -> None:
        self._root = _make_root(source)
        self._positions: dict[str, int] | None = None

    @classmethod
    def _wrap(cls, root: ArrowField) -> Schema:
        self = cls.__new__(cls)
        self._root, self._positions = as_root(root), None
        return self

    @property
    def names(self) -> list[str]:
        """Those of its columns, in their order."""
        return [field.name for field in self._root.children]

    @property
    def metadata(self) -> dict[bytes, bytes]:
        """A copy of its key-value pairs."""
        return dict(self._root.metadata or {})

    def to_pyarrow(self) -> pyarrow.Schema:
        """The same schema as a pyarrow one. Integers of 128 bits become decimals."""
        import pyarrow

        try:
            with pyarrow_refusals():
                return pyarrow.schema(self)
        except UnsupportedError:
            if (root := with_leaves(self._root, with_decimals)) is self._root:
                raise
        return Schema._wrap(root).to_pyarrow()

    def _position(self, key: str | SupportsIndex) -> int:
        if not isinstance(key, str):
            position, count = index(key), len(self)
            if not -count <= position < count:
                raise IndexError(f"there is no column {position} among {count}")
            return position % count
        positions = self._named_positions()
        if key not in positions:
            raise UnknownColumnError(unknown_column(key, positions))
        if positions[key] == _AMBIGUOUS:
            raise KeyError(f"several columns are named {key!r}; choose one by its position")
        return positions[key]

    def _named_positions(self) -> dict[str, int]:
        if self._positions is None:
            positions: dict[str, int] = {}
            for position, name in enumerate(self.names):
                positions[name] = _AMBIGUOUS if name in positions else position
            self._positions = positions
        return self._positions

    def __arrow_c_schema__(self) -> object:
        return self._root.__arrow_c_schema__()

    def __len__(self) -> int:
        return len(self._root.children)

    def __iter__(self) -> Iterator[Field]:
        return map(Field._wrap, self._root.children)

    def __contains__(self, item: object) -> bool:
        """Whether there is a column of this name, or this field."""
        return item in (self._named_positions() if isinstance(item, str) else iter(self))

    def __getitem__(self, key: str | SupportsIndex) -> Field:
        return Field._wrap(self._root.children[self._position(key)])

    def __reduce__(self) -> tuple[object, ...]:
        return Schema, (self._root,)

    def __eq__(self, other: object) -> bool:
        return tuple(self) == tuple(other) if isinstance(other, Schema) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        lines = [format_field(field) for field in self._root.children[:_MOST_FIELDS_SHOWN]]
        if len(self) > len(lines):
            lines.append(f"... and {len(self) - len(lines):,} more")
        if self._root.metadata:
            lines.append(f"-- metadata: {self._metadata_keys()}")
        return "\n  ".join(["parquetx.Schema", *(printable(line, _LONGEST_LINE) for line in lines)])

    def _repr_html_(self) -> str:
        from parquetx.types.markup import cell, grid

        rows = [
            [cell(field.name), cell(format_type(field)), cell("yes" if field.nullable else "no")]
            for field in self._root.children[:_MOST_FIELDS_SHOWN]
        ]
        notes = [f"... and {len(self) - len(rows):,} more"] if len(self) > len(rows) else []
        if self._root.metadata:
            notes.append(f"Metadata: {self._metadata_keys()}")
        head = [cell(text, heading=True) for text in ("column", "type", "nullable")]
        return grid(f"parquetx.Schema: {counted(len(self), 'column')}", [head], rows, notes)

    def _metadata_keys(self) -> str:
        return b", ".join(self._root.metadata or ()).decode(errors="replace")


def as_root(field: ArrowField) -> ArrowField:
    """A struct field as the root of a schema, which has neither a name nor nulls."""
    return field.replace(name="", nullable=False) if field.name or field.nullable else field


def is_class(source: object) -> bool:
    """A generic one may have its arguments."""
    return isinstance(get_origin(source) or source, type)


def _import_field(source: HasArrowSchema) -> ArrowField:
    if isinstance(source, ArrowField):
        return source
    if isinstance(source, Schema):
        return source._root
    return ArrowField.from_capsule(source.__arrow_c_schema__())


def _make_root(source: SchemaLike) -> ArrowField:
    if is_class(source):
        from parquetx.types.from_class import root_of_class

        return root_of_class(source)
    if hasattr(source, "__arrow_c_schema__"):
        root = _import_field(source)
        if root.type.kind != "struct":
            raise TypeError(f"a schema must be a struct of columns, not {format_type(root)}")
        return as_root(root)
    if isinstance(source, Mapping):
        return root_of(map(_make_field, source, source.values()))
    raise TypeError(
        "a schema must have __arrow_c_schema__, map names to types or be a class of rows,"
        f" and {type(source).__name__} does none of these"
    )


def _make_field(name: str, source: str | HasArrowSchema) -> ArrowField:
    if not isinstance(name, str):
        raise TypeError(f"a column name must be a str, not {name!r}")
    if isinstance(source, str):
        return parse_field(str(name), str(source))
    if hasattr(source, "__arrow_c_schema__"):
        return _import_field(source).replace(name=str(name))
    raise TypeError(
        f"the type of {name!r} must be text such as 'int64' or have __arrow_c_schema__,"
        f" not {source!r}"
    )


def _identity(field: ArrowField, *, named_children: bool = True) -> Hashable:
    """What equality compares of a field, apart from its own name."""
    is_struct = field.type.kind in ("struct", "union")
    children = tuple(
        (
            child.name if is_struct and named_children else None,
            _identity(child, named_children=field.type.kind != "map"),
        )
        for child in field.children
    )
    extension = extension_name(field)
    return (
        field.format.removesuffix(",128") if field.width == 16 else field.format,
        field.nullable,
        field.ordered,
        children,
        field.dictionary and _identity(field.dictionary.replace(nullable=True)),
        extension and (extension, (field.metadata or {}).get(EXTENSION_METADATA, b"")),
    )


class pyarrow_refusals:
    """A file's schema may be too deep for pyarrow, or describe an extension type wrongly."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            from pyarrow import ArrowInvalid, ArrowNotImplementedError, ArrowTypeError

            if isinstance(error, ArrowInvalid | ArrowTypeError | ArrowNotImplementedError):
                raise UnsupportedError(f"pyarrow refuses this schema: {error}") from error


def is_text(data: bytes) -> bool:
    """Whether a piece of metadata is UTF-8, which some libraries insist on."""
    return data.isascii() or data.decode(errors="ignore").encode() == data

"""The first rows of data that has no schema, held while their types are inferred."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from parquetx._core.arrow.datatype import DECIMAL_DIGITS
from parquetx._core.arrow.field import ArrowField
from parquetx._core.python.builder import Builder
from parquetx._core.python.inference import RowEvidence
from parquetx._core.python.nested_appenders import row_as_dict
from parquetx._core.python.snapshot import snapshot
from parquetx.arrow.from_values import ValueCast, from_values
from parquetx.errors import SchemaError
from parquetx.types.formats import decimal_format, root_of
from parquetx.types.type_text import format_type
from parquetx.types.variant import unshredded

# What the source of rows knows of a column. It makes the final type of the inferred one.
Refinement = Callable[[ArrowField], ArrowField]

_BYTES_CONVERTED_AGAIN = 64 << 10  # Up to here, a new type is applied to the held rows at once.
_ROWS_UNMEASURED = 16


class Sample:
    """Holds copies of rows, and a schema that all of them fit with no value changed.

    Each row is converted when it comes, so one that does not fit is refused then, and leaves no
    trace in the schema. If the schema changes later, the copies are converted again in the end.
    """

    def __init__(self, overrides: Mapping[str, ArrowField], cast: ValueCast | None) -> None:
        self._overrides, self._cast = overrides, cast
        self._evidence = RowEvidence()
        self._refinements: dict[str, Refinement] = {}
        self._fields: dict[str, ArrowField] = {}  # of the columns that have appeared
        self._rows: list[dict[str, object]] = []
        self._builder = self._new_builder(self._fields)  # has the rows since the last change
        self._copied_bytes = self._converted_bytes = 0

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def nbytes(self) -> int:
        """About the memory that it needs, with all rows converted."""
        return self._copied_bytes + self._converted_bytes

    @property
    def has_columns(self) -> bool:
        return bool(self._fields)

    @property
    def root(self) -> ArrowField:
        return self._root_of(self._fields)

    @property
    def known_root(self) -> ArrowField:
        """`root` without the columns that have a null type in them."""
        return root_of(field for field in self.root.children if not _has_null_type(field))

    def add_columns(self, columns: Mapping[str, Refinement | None]) -> None:
        """Those that the source of the next rows announces."""
        for name, refinement in columns.items():
            if name not in self._fields:
                if refinement:
                    self._refinements[name] = refinement
                self._fields[name] = self._conclude(name)
        self._builder = self._new_builder(self._fields)

    def fill_null_types(self, other: ArrowField) -> None:
        """Where the rows have only nulls, take the types of the data that follows them."""
        filled = _with_types_of(root_of(self._fields.values()), other)
        self._fields = {field.name: field for field in filled.children}
        self._builder = self._new_builder(self._fields)

    def add(self, row: object, number: int) -> None:
        """Raises SchemaError, which calls the row by its `number`, if it does not fit."""
        try:
            try:
                copy, nbytes = snapshot(row)
                values = self._named(copy)
                changed = self._evidence.observe(values, self._overrides)
            except SchemaError as error:
                raise SchemaError(
                    f"row {number}: {error.reason}", hint=error.hint, column=error.column
                ) from None
            if changed or not values.keys() <= self._fields.keys():
                self._add_with_new_types(values, number, changed)
            else:
                self._builder.offered = number
                self._builder.append(values)
        except BaseException:
            self._evidence.undo()
            raise
        self._rows.append(values)
        self._copied_bytes += nbytes
        if self._builder.length % _ROWS_UNMEASURED == 1 or nbytes > _BYTES_CONVERTED_AGAIN:
            self._converted_bytes = self._builder.nbytes * len(self) // self._builder.length

    def builder(self) -> Builder:
        """It has all the rows, with the types of `root`."""
        if self._builder.length != len(self):
            self._builder = self._new_builder(self._fields, self._rows)
        return self._builder

    def _named(self, row: object) -> dict[str, object]:
        values = row if type(row) is dict else row_as_dict(row)
        if values is None:
            is_sequence = isinstance(row, Sequence) and not isinstance(row, str | bytes | bytearray)
            if not (is_sequence and self._fields):
                raise SchemaError(
                    f"a value of type {type(row).__name__} names no columns",
                    hint="give a schema, or rows that are dicts",
                )
            assert isinstance(row, Sequence)
            if len(row) != len(self._fields):
                raise SchemaError(f"there are {len(row)} values, not {len(self._fields)}")
            return dict(zip(self._fields, row, strict=True))
        if values.keys() <= self._fields.keys():
            return values
        for key in values:
            if not isinstance(key, str):
                raise SchemaError(f"the key {key!r} is no str, so it cannot name a column")
        return {str.__str__(key): value for key, value in values.items()}

    def _add_with_new_types(
        self, values: dict[str, object], number: int, changed: Mapping[str, bool]
    ) -> None:
        fields = {
            name: field
            for name in values
            if name in changed or name not in self._fields
            if (field := self._conclude(name)) != self._fields.get(name)
        }
        for name, field in fields.items():
            if changed.get(name) and self._fields.get(name, field).type.kind != "null":
                self._check_held_values(field, number)
        builder = self._builder
        if fields:
            is_short = self._copied_bytes <= _BYTES_CONVERTED_AGAIN
            builder = self._new_builder(self._fields | fields, self._rows if is_short else ())
        builder.offered = number
        builder.append(values)
        self._builder = builder
        self._fields |= fields

    def _check_held_values(self, field: ArrowField, number: int) -> None:
        """A wider type need not hold them: a float has no room for all digits of an int64."""
        try:
            from_values(field.name, [row.get(field.name) for row in self._rows], field, self._cast)
        except SchemaError as error:
            raise SchemaError(
                f"row {number}: its value needs the type {format_type(field)},"
                f" but in an earlier row, {error.reason.partition(': ')[2]}",
                column=error.column,
            ) from None

    def _conclude(self, name: str) -> ArrowField:
        if name in self._overrides:
            return self._overrides[name]
        field = _for_later_rows(self._evidence.field(name))
        return self._refinements[name](field) if name in self._refinements else field

    def _root_of(self, fields: Mapping[str, ArrowField]) -> ArrowField:
        """A column with a given type exists even if no row has it yet."""
        return root_of({**fields, **self._overrides}.values())

    def _new_builder(
        self, fields: Mapping[str, ArrowField], rows: Iterable[object] = ()
    ) -> Builder:
        root = self._root_of(fields)
        builder = Builder(unshredded(root) if self._overrides else root)
        builder.cast_with(self._cast)
        builder.extend(rows)
        return builder


def _for_later_rows(field: ArrowField) -> ArrowField:
    """Decimals get all the digits that their width has room for."""
    if field.type.kind == "decimal":
        return field.replace(format=decimal_format(DECIMAL_DIGITS[field.width], field.type.scale))
    if field.type.kind == "struct" and not field.children:
        # Parquet has no struct without fields, so dicts that are always empty become maps.
        pair = ArrowField("key", "u", False), ArrowField("value", "n")
        return field.replace(format="+m", children=(ArrowField("entries", "+s", False, pair),))
    if not field.children:
        return field
    return field.replace(children=tuple(map(_for_later_rows, field.children)))


def _has_null_type(field: ArrowField) -> bool:
    return field.type.kind == "null" or any(map(_has_null_type, field.children))


def _with_types_of(field: ArrowField, other: ArrowField | None) -> ArrowField:
    """`field`, with the type that `other` has in the same place for each null type."""
    if other is None:
        return field
    if field.type.kind == "null":
        return other.replace(name=field.name, nullable=True)
    if field.type.kind != other.type.kind or not field.children:
        return field
    if field.type.kind != "struct":
        return field.replace(children=(_with_types_of(field.children[0], other.children[0]),))
    members = {child.name: child for child in other.children}
    return field.replace(
        children=tuple(_with_types_of(child, members.get(child.name)) for child in field.children)
    )

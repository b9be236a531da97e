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
from parquetx.types.names import CAST_HINT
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

    def __init__(
        self,
        overrides: Mapping[str, ArrowField],
        cast: ValueCast | None,
        suggested_cast: ValueCast | None = None,
    ) -> None:
        self._overrides, self._cast, self._suggested_cast = overrides, cast, suggested_cast
        self._evidence = RowEvidence(overrides)
        self._refinements: dict[str, Refinement] = {}
        self._fields: dict[str, ArrowField] = {}  # of the columns that have appeared
        self._rows: list[dict[str, object]] = []
        self._builder = self._new_builder(self._fields)  # has the rows since the last change
        self._copied_bytes = 0
        self.nbytes = 0  # about the memory that it needs, with all rows converted

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def has_columns(self) -> bool:
        return bool(self._fields)

    @property
    def root(self) -> ArrowField:
        return self._root_of(self._fields)

    @property
    def known_root(self) -> ArrowField:
        """`root` without the columns that have a null type in them."""
        return root_of(field for field in self.root.children if not has_null_type(field))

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
        filled = with_types_of(root_of(self._fields.values()), other)
        self._fields = {field.name: field for field in filled.children}
        self._builder = self._new_builder(self._fields)

    def add(self, row: object, number: int) -> int:
        """Gives the number of rows that it has now.

        Raises SchemaError, which calls the row by its `number`, if it does not fit.
        """
        try:
            try:
                values, nbytes = snapshot(row)
                if type(values) is not dict:
                    values = self._named(values)
                changed = self._evidence.observe(values)
            except SchemaError as error:
                raise SchemaError(
                    f"row {number}: {error.reason}", hint=error.hint, column=error.column
                ) from None
            if changed:
                self._add_with_new_types(values, number, changed)
            else:
                self._builder.offered = number
                self._builder.append(values)
        except BaseException:
            self._evidence.undo()
            raise
        self._evidence.keep()
        self._rows.append(values)
        self._copied_bytes += nbytes
        self.nbytes += nbytes
        length = len(self._rows)
        if length % _ROWS_UNMEASURED == 0 or nbytes > _BYTES_CONVERTED_AGAIN:
            converted_bytes = self._builder.nbytes * length // self._builder.length
            self.nbytes = self._copied_bytes + converted_bytes
        return length

    def builder(self) -> Builder:
        """It has all the rows, with the types of `root`."""
        if self._builder.length != len(self):
            self._builder = self._new_builder(self._fields, self._rows)
        return self._builder

    def _named(self, row: object) -> dict[object, object]:
        if (values := row_as_dict(row)) is not None:
            return values
        if not self._fields or not isinstance(row, Sequence) or isinstance(row, str | bytes):
            raise SchemaError(
                f"a value of type {type(row).__name__} names no columns",
                hint="give a schema, or rows that are dicts",
            )
        if len(row) != len(self._fields):
            raise SchemaError(f"there are {len(row)} values, not {len(self._fields)}")
        return dict(zip(self._fields, row, strict=True))

    def _add_with_new_types(
        self, values: dict[str, object], number: int, changed: Mapping[str, bool]
    ) -> None:
        fields = {
            name: field
            for name in changed
            if (field := self._conclude(name)) != self._fields.get(name)
        }
        for name, field in fields.items():
            if changed[name] and self._fields.get(name, field).type.kind != "null":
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
        values = [row.get(field.name) for row in self._rows]
        try:
            from_values(field.name, values, field, self._cast)
        except SchemaError as error:
            raise SchemaError(
                f"row {number}: its value needs the type {format_type(field)},"
                f" but in an earlier row, {error.reason.partition(': ')[2]}",
                hint=CAST_HINT if _fit_with(self._suggested_cast, values, field) else None,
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
        builder.mark_inferred(except_for=self._overrides)
        builder.extend(rows)
        return builder


def _fit_with(cast: ValueCast | None, values: list[object], field: ArrowField) -> bool:
    if cast is None:
        return False
    try:
        from_values(field.name, values, field, cast)
    except SchemaError:
        return False
    return True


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


def has_null_type(field: ArrowField) -> bool:
    return field.type.kind == "null" or any(map(has_null_type, field.children))


def with_types_of(
    field: ArrowField, other: ArrowField | None, adds_fields: bool = False
) -> ArrowField:
    """`field`, with the type that `other` has in the same place for each null type."""
    if other is None:
        return field
    if field.type.kind == "null":
        return other.replace(name=field.name, nullable=True)
    if field.type.kind == "map" and other.type.kind == "struct":  # Its dicts were empty at first.
        (pair,) = field.children
        key, value = pair.children
        for member in other.children:
            value = with_types_of(value, member, adds_fields)
        return field.replace(children=(pair.replace(children=(key, value)),))
    if field.type.kind != other.type.kind or not field.children:
        return field
    if field.type.kind != "struct":
        item = with_types_of(field.children[0], other.children[0], adds_fields)
        return field.replace(children=(item,))
    members = {child.name: child for child in other.children}
    known = [
        with_types_of(child, members.pop(child.name, None), adds_fields) for child in field.children
    ]
    return field.replace(children=(*known, *(members.values() if adds_fields else ())))

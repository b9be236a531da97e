"""What is done to a batch's values before it is matched to the file's schema.

Text for a JSON column is checked. With `cast=True`, types are converted as `types.casts` allows.
Whatever still differs is left as it is, for `input_match` to refuse.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.datatype import DataType
from parquetx._core.arrow.field import ArrowField
from parquetx._core.arrow.stream import record_batches
from parquetx._core.compute.collector import collected_field
from parquetx._core.compute.conversion import Conversion
from parquetx._core.python.to_python import to_values
from parquetx.arrow.from_values import from_values
from parquetx.arrow.ingest import open_batches
from parquetx.arrow.pandas_metadata import with_dtypes
from parquetx.errors import SchemaError
from parquetx.schema.matching import name_keys
from parquetx.types.casts import is_castable, is_lossless, plan_cast
from parquetx.types.extensions import extensions_differ, is_json
from parquetx.types.names import CAST_HINT
from parquetx.types.variant import is_variant


class InputCast:
    """Opens the data of one writer."""

    def __init__(self, cast: bool) -> None:
        self._cast = cast
        self._last: _BatchCast | None = None

    def open(self, data: object, wanted: ArrowField) -> tuple[ArrowField, Iterator[ChunkedArray]]:
        """As `open_batches`, which converts the columns of Python values."""
        try:
            return open_batches(data, wanted, cast_value if self._cast else None)
        except SchemaError as error:
            if not self._cast and isinstance(data, Mapping) and _opens_with_cast(data, wanted):
                error.hint = CAST_HINT
            raise

    def convert(
        self, given: ArrowField, batches: Iterator[ChunkedArray], wanted: ArrowField, first_row: int
    ) -> tuple[ArrowField, Iterator[ChunkedArray]]:
        """The new schema and batches. Errors number the rows from `first_row`."""
        last = self._last
        if last is None or last.given != given or last.wanted != wanted:
            last = self._last = _BatchCast(given, wanted, self._cast)
        return last.field, last.apply(batches, first_row)

    def metadata_of(self, rows: ChunkedArray) -> dict[bytes, bytes] | None:
        """Of rows from the last `convert`. pandas' dtypes in it become those that are written."""
        if not (self._last and self._last.retyped and rows.field.metadata):
            return rows.field.metadata
        retyped, fields = self._last.retyped, rows.field.children
        with_nulls = {
            field.name
            for position, field in enumerate(fields)
            if field.name in retyped and rows.child(position).null_count
        }
        return with_dtypes(rows.field.metadata, retyped, with_nulls)


def _opens_with_cast(columns: object, wanted: ArrowField) -> bool:
    try:
        open_batches(columns, wanted, cast_value)
    except (SchemaError, TypeError):
        return False
    return True


class _BatchCast:
    """For batches of the schema `given`, which become batches of `field`."""

    def __init__(self, given: ArrowField, wanted: ArrowField, cast: bool) -> None:
        self.given, self.wanted = given, wanted
        self._steps: dict[int, Conversion] = {}
        self.retyped: dict[str, ArrowField] = {}  # the wanted field of each converted column
        fields = list(given.children)
        for position, member in enumerate(_members(given, wanted)):
            if member is None or (field := fields[position]) == member:
                continue
            if step := _plan(collected_field(field), member, field.name, cast):
                self._steps[position] = step
                fields[position] = field if step.field == step.source else step.field
                if fields[position] is not field:
                    self.retyped[field.name] = member
        self._changes = tuple(fields) != given.children
        self.field = given.replace(children=tuple(fields)) if self._changes else given

    def apply(self, batches: Iterator[ChunkedArray], first_row: int) -> Iterator[ChunkedArray]:
        return self._converted(batches, first_row) if self._steps else batches

    def _converted(self, batches: Iterable[ChunkedArray], row: int) -> Iterator[ChunkedArray]:
        for batch in batches:
            columns = list(map(batch.child, range(len(self.given.children))))
            for position, step in self._steps.items():
                converted = step.apply(columns[position], row)
                if step.field != step.source:
                    columns[position] = converted
            row += batch.length
            if self._changes:
                batch = ChunkedArray(self.field, record_batches(self.field, columns, batch.length))
            yield batch


def cast_would_help(given: ArrowField, wanted: ArrowField) -> bool:
    """For two fields that do not match as they are."""
    step = _plan(collected_field(given), wanted, "", True)
    return step is not None and step.field != step.source and step.field.value_type.kind != "null"


def cast_value(value: object, field: ArrowField) -> object:
    """A Python value as a column of it would be converted, or else the very same value."""
    wanted = field.value_type
    if isinstance(value, float) and wanted.kind == "integer":  # the usual case, without an array
        return int(value) if value.is_integer() else None if value != value else value
    if isinstance(value, float) and value != value:
        return None  # pandas leaves NaN for a missing value of any type.
    try:
        column = from_values("", [value], None)
    except SchemaError:
        return value
    step = None if column.field.children else _plan_value(column.field.type, wanted)
    if step is None:
        return value
    try:
        return to_values(step.apply(column))[0]
    except SchemaError as error:
        raise SchemaError(error.reason.removeprefix("row 0: ")) from None


@lru_cache(maxsize=256)
def _plan_value(given: DataType, wanted: DataType) -> Conversion | None:
    if given.kind == wanted.kind or not is_castable(given, wanted):  # The appenders judge these.
        return None
    source = collected_field(ArrowField("", given.format))
    return _plan_leaf(source, ArrowField("", wanted.format), "", True)


def _members(given: ArrowField, wanted: ArrowField) -> list[ArrowField | None]:
    """For each member of a struct, the wanted one of its name."""
    by_name = dict(zip(name_keys(wanted.children), wanted.children, strict=True))
    return [by_name.get(key) for key in name_keys(given.children)]


def _plan(given: ArrowField, wanted: ArrowField, path: str, cast: bool) -> Conversion | None:
    """`given` is a `collected_field`. None if there is nothing to do."""
    if is_variant(wanted) or extensions_differ(given, wanted):
        return None
    if given.dictionary:
        if is_json(given) or not (entries := _plan(given.dictionary, wanted, path, cast)):
            return None
        return Conversion(given, given.replace(dictionary=entries.field), path, [entries])
    if not (given.children and wanted.children):
        return _plan_leaf(given, wanted, path, cast)

    kinds, format = (given.type.kind, wanted.type.kind), given.format
    if kinds == ("struct", "struct"):
        parts = _plan_members(given, _members(given, wanted), path, cast)
    elif kinds == ("map", "map"):  # The key and the value are known by their position.
        (pair,), (wanted_pair,) = given.children, wanted.children
        parts = [
            _plan_parent(pair, "+s", path, _plan_members(pair, wanted_pair.children, path, cast))
        ]
    elif kinds == ("list", "list") or (cast and kinds == ("map", "list")):
        parts = [_plan(given.children[0], wanted.children[0], path, cast)]
        if cast and wanted.type.form == "fixed":
            format = wanted.format
        elif given.type.kind == "map":
            format = "+l"
    else:
        return None
    return _plan_parent(given, format, path, parts)


def _plan_members(
    given: ArrowField, wanted: Iterable[ArrowField | None], path: str, cast: bool
) -> list[Conversion | None]:
    return [
        member and _plan(field, member, f"{path}.{field.name}", cast)
        for field, member in zip(given.children, wanted, strict=True)
    ]


def _plan_parent(
    given: ArrowField, format: str, path: str, parts: list[Conversion | None]
) -> Conversion | None:
    if format == given.format and not any(parts):
        return None
    pairs = zip(given.children, parts, strict=True)
    children = tuple(part.field if part else child for child, part in pairs)
    return Conversion(given, given.replace(format=format, children=children), path, parts)


def _plan_leaf(given: ArrowField, wanted: ArrowField, path: str, cast: bool) -> Conversion | None:
    source, target = given.type, wanted.value_type
    checks_json = is_json(wanted.dictionary or wanted) and not is_json(given)
    if source.kind == "string":
        return Conversion(given, given, path, is_json=True) if checks_json else None
    if cast and source.kind == "float" and wanted.nullable and not is_castable(source, target):
        # pandas makes floats of a column that has only missing values, whatever its type.
        return Conversion(given, ArrowField(given.name, "n"), path)
    if not cast or source == target or not is_castable(source, target):
        return None
    if target.kind == "string":
        return Conversion(
            given, ArrowField(given.name, "U", given.nullable), path, is_json=checks_json
        )
    # The encoder widens values itself, but makes no half floats, and a finer unit may overflow.
    is_widened = is_lossless(source, target) and source.tick == target.tick and target.format != "e"
    if is_widened or not target.has_range:
        return None
    drops_nan = source.kind == "float" and target.kind != "float" and wanted.nullable
    field = ArrowField(given.name, target.format, given.nullable or drops_nan)
    return Conversion(given, field, path, cast=plan_cast(source, target), drops_nan=drops_nan)

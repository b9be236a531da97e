"""Columns from Python values."""

from collections.abc import Callable, Collection

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.python.builder import Builder
from parquetx._core.python.inference import infer_field
from parquetx._core.python.to_python import to_values
from parquetx.errors import SchemaError
from parquetx.machine import thread_count
from parquetx.types.names import unknown_column
from parquetx.types.schema import Field
from parquetx.types.variant import has_variants, unshredded

ValueCast = Callable[[object, ArrowField], object]


def from_values(
    name: str, values: Collection[object], field: ArrowField | None, cast: ValueCast | None = None
) -> ChunkedArray:
    """Convert `values` to the type of `field`, or else to the type that they suggest."""
    builder = Builder(unshredded(field) if field else infer_field(name, values))
    if cast:
        builder.cast_with(cast)
    builder.extend(values)
    return _with_variants(builder.finish(), field) if field else builder.finish()


def _with_variants(column: ChunkedArray, field: ArrowField) -> ChunkedArray:
    if not has_variants(field):
        return column
    from parquetx.variant.columns import with_variants_of

    return with_variants_of(column, field, thread_count())


def fit_columns(columns: list[ChunkedArray], root: ArrowField) -> list[ChunkedArray]:
    """The columns in the order and with the types of `root`, which must name each once."""
    unused: dict[str, list[ChunkedArray]] = {}
    for column in columns:
        unused.setdefault(column.field.name, []).append(column)
    fitted = []
    for field in root.children:
        if not unused.get(field.name):
            known = (name for name, left in unused.items() if left)
            raise SchemaError(f"in the data, {unknown_column(field.name, known)}")
        fitted.append(_fit(unused[field.name].pop(0), field))
    for name, left in unused.items():
        if left:
            raise SchemaError("the schema lacks a column of the data", column=name)
    return fitted


def _fit(column: ChunkedArray, field: ArrowField) -> ChunkedArray:
    column = _with_variants(column, field)
    has_type = Field._wrap(column.field.replace(nullable=field.nullable)) == Field._wrap(field)
    if has_type and (field.nullable or not column.null_count):
        return ChunkedArray(field, [column])
    return from_values(field.name, to_values(column), field)

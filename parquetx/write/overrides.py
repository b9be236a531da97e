"""The option `schema_overrides`, on a schema that is complete."""

from parquetx._core.arrow.field import ArrowField
from parquetx.errors import SchemaError
from parquetx.types.names import unknown_column
from parquetx.types.schema import Schema, SchemaLike


def overridden(root: ArrowField, overrides: SchemaLike | None) -> ArrowField:
    if not overrides:
        return root
    fields = {field.name: field for field in Schema(overrides)._root.children}
    names = [field.name for field in root.children]
    for name in fields:
        if name not in names:
            raise SchemaError(
                f"schema_overrides does not fit the schema: {unknown_column(name, names)}"
            )
    return root.replace(children=tuple(fields.get(field.name, field) for field in root.children))

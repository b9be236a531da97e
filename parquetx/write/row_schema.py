"""A schema from the first row, for a writer that was given none."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.ingest import open_batches
from parquetx.errors import SchemaError
from parquetx.format.from_arrow import precision_and_scale

_WIDEST_DECIMAL128 = 38


def schema_of_row(row: Any) -> ArrowField:
    if isinstance(row, Mapping):
        values = dict(row)
    elif dataclasses.is_dataclass(row):
        values = {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    elif hasattr(row, "_fields"):
        values = dict(zip(row._fields, row, strict=True))
    elif hasattr(row, "keys"):  # the row classes of database drivers
        values = dict(zip(row.keys(), row, strict=True))
    else:
        raise SchemaError(f"a {type(row).__name__} names no columns: give the writer a schema")
    root, _ = open_batches({name: [value] for name, value in values.items()})
    return root.replace(children=tuple(_for_all_rows(field, field.name) for field in root.children))


def _for_all_rows(field: ArrowField, path: str) -> ArrowField:
    if field.format == "n":
        raise SchemaError(
            "the first row does not show this column's type: give the writer a schema", column=path
        )
    if field.format.startswith("d:") and field.width == 16:
        return field.replace(
            format=f"d:{_WIDEST_DECIMAL128},{precision_and_scale(field.format)[1]}"
        )
    children = tuple(_for_all_rows(child, f"{path}.{child.name}") for child in field.children)
    return field.replace(children=children)

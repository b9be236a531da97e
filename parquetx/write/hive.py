"""Hive-style folder names, `column=value/`, for the rows of a batch."""

from collections.abc import Sequence
from typing import Any

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.collector import Collector, collected_field
from parquetx._core.arrow.field import ArrowField
from parquetx.errors import SchemaError

NULL = "__HIVE_DEFAULT_PARTITION__"


def split_by_folder(
    batch: ChunkedArray, members: list[int], keys: Sequence[ArrowField]
) -> list[tuple[str, bytes | None]]:
    """Each folder with its rows, as ranges for a Collector.

    `members` are the positions in the batch of the partition columns, whose fields are `keys`.
    """
    from parquetx._core.arrow.grouping import group_rows

    if not keys:
        return [("", None)]
    first_rows, groups = group_rows(batch, members)
    given = tuple(batch.field.children[member] for member in members)
    collector = Collector(collected_field(batch.field.replace(children=given)))
    collector.append(batch, members, first_rows)
    distinct = collector.finish()
    names = [_names(distinct.child(position), key) for position, key in enumerate(keys)]
    return list(zip(map("/".join, zip(*names, strict=True)), groups, strict=True))


def _names(values: ChunkedArray, key: ArrowField) -> list[str]:
    from urllib.parse import quote

    from parquetx._core.arrow.to_python import to_values
    from parquetx.arrow.from_values import from_values

    wanted = key.dictionary or key
    if wanted.format[0] in "fgd" and values.field.format != wanted.format:
        # Widened first, so that 1 and 1.0 name the same folder.
        values = from_values(key.name, to_values(values), wanted)
    # All but letters, digits and "_.-~" is escaped, and no name can be "." or "..".
    prefix = quote(key.name, safe="")
    if prefix.startswith(("_", ".")):  # readers would take the folder for a hidden one
        prefix = f"%{ord(prefix[0]):02X}{prefix[1:]}"
    names = []
    for value in to_values(values):
        text = NULL if value is None else quote(_text(value), safe="")
        if text == NULL and value is not None:
            raise SchemaError(f"the value {NULL} would read back as null", column=key.name)
        names.append(f"{prefix}={text}")
    return names


def _text(value: Any) -> str | bytes:
    if isinstance(value, str | bytes):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    return format(value, "f") if hasattr(value, "as_tuple") else str(value)  # no exponent

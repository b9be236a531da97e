"""The claim that a row group is sorted by a column."""

import operator
from collections.abc import Iterable
from typing import Self

import pyarrow as pa

from parquetx.parquet.errors import translated
from parquetx.parquet.fallback import original
from parquetx.parquet.metadata_base import check_type
from parquetx.parquet.stand_in import TakesPyarrows
from parquetx.schema.from_arrow import to_parquet_schema
from parquetx.types.schema import Schema

__all__ = ["SortingColumn"]

_DIRECTIONS = "ascending", "descending"  # by `descending`
_PLACEMENTS = "at_end", "at_start"  # by `nulls_first`


class SortingColumn(original.SortingColumn, metaclass=TakesPyarrows):  # type: ignore[misc]
    """`column_index` counts leaf columns, of which a nested field may have several.

    pyarrow's class only holds the three values, and with it as a base, its writers take ours.
    """

    __slots__ = ()

    def __init__(
        self, column_index: int, descending: bool = False, nulls_first: bool = False
    ) -> None:
        super().__init__(operator.index(column_index), bool(descending), bool(nulls_first))

    @classmethod
    def from_ordering(
        cls,
        schema: pa.Schema,
        sort_keys: Iterable[str | tuple[str, str]],
        null_placement: str = "at_end",
    ) -> tuple[Self, ...]:
        """From the arguments of `pyarrow.compute.SortOptions`. A name is a leaf column's path."""
        indexes = {path: index for index, path in enumerate(_paths(schema))}
        if null_placement not in _PLACEMENTS:
            raise ValueError(
                f'null_placement must be "at_start" or "at_end", not {null_placement!r}'
            )
        columns = []
        for name, direction in map(_name_and_direction, sort_keys):
            if name not in indexes:
                raise ValueError(f"Sort key name {name!r} not found in schema: {list(indexes)}")
            flags = direction == "descending", null_placement == "at_start"
            columns.append(cls(indexes[name], *flags))
        return tuple(columns)

    @staticmethod
    def to_ordering(
        schema: pa.Schema, sorting_columns: Iterable["SortingColumn"]
    ) -> tuple[tuple[tuple[str, str], ...], str]:
        """The sort keys and the null placement."""
        paths, columns = dict(enumerate(_paths(schema))), list(sorting_columns)
        placements = {_PLACEMENTS[column.nulls_first] for column in columns} or {"at_end"}
        if len(placements) > 1:
            raise ValueError(
                "the columns have inconsistent null placement, and an ordering has one"
            )
        for column in columns:
            if column.column_index not in paths:
                raise KeyError(f"no column {column.column_index}: the schema has {len(paths)}")
        keys = ((paths[column.column_index], _DIRECTIONS[column.descending]) for column in columns)
        return tuple(keys), placements.pop()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SortingColumn):
            return NotImplemented
        return bool(self.to_dict() == other.to_dict())

    __hash__ = original.SortingColumn.__hash__

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.column_index, self.descending, self.nulls_first)


@translated()
def _paths(schema: pa.Schema) -> list[str]:
    check_type("schema", schema, pa.Schema)
    return [column.path for column in to_parquet_schema(Schema(schema)._root, False).columns]


def _name_and_direction(key: object) -> tuple[str, str]:
    match key:
        case str():
            return key, "ascending"
        case tuple((str(name), str(direction))):
            if direction not in _DIRECTIONS:
                raise ValueError(
                    f"Invalid sort key direction: {direction!r} is neither of {_DIRECTIONS}"
                )
            return name, direction
    raise ValueError(f"Invalid sort key: {key!r} is neither a name nor a (name, direction) tuple")

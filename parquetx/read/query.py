"""What a read asks for, apart from its source."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.pandas_metadata import index_columns
from parquetx.filter.parsing import parse_filters
from parquetx.filter.terms import EVERY_ROW, Filter, Filters, columns_of
from parquetx.options import check_integer, check_names, merged
from parquetx.read.fragment import ByteRange, check_byte_range
from parquetx.read.properties import ReaderProperties


class Query(NamedTuple):
    properties: ReaderProperties
    columns: tuple[str, ...] | None = None
    filter: Filter = EVERY_ROW
    offset: int = 0
    limit: int | None = None
    row_index: str | None = None
    row_index_position: int | None = None  # by default, the last
    # These three are for one file.
    row_groups: Iterable[int] | None = None
    byte_range: ByteRange | None = None
    leaves: tuple[int, ...] | None = None  # in place of `columns`

    @property
    def has_filter(self) -> bool:
        return self.filter != EVERY_ROW

    @property
    def named_columns(self) -> list[str]:
        """Those in `columns` and in the filter."""
        return [*(self.columns or ()), *columns_of(self.filter)]

    @property
    def wants_index(self) -> bool:
        return self.properties.use_pandas_metadata and self.columns is not None

    def check_for_many_files(self) -> None:
        if self.row_groups is not None or self.byte_range:
            name = "byte_range" if self.byte_range else "row_groups"
            raise ValueError(f"{name} is for a single file: cut a dataset with plan_splits")

    def with_index(self, root: ArrowField) -> "Query":
        """Its columns, and then those of `root` that hold a pandas index."""
        named = self.columns or ()
        others = {field.name for field in root.children}.difference(named)
        index = [name for name in index_columns(root.metadata) if name in others]
        return self._replace(columns=(*named, *index))


def make_query(
    defaults: ReaderProperties,
    columns: Sequence[str] | None = None,
    filters: Filters = None,
    *,
    offset: int = 0,
    limit: int | None = None,
    row_index: str | None = None,
    row_groups: Iterable[int] | None = None,
    byte_range: ByteRange | None = None,
    properties: ReaderProperties | None = None,
    **options: Any,
) -> Query:
    """From the arguments of a reading method. `properties` and `options` override `defaults`."""
    if row_index is not None and not isinstance(row_index, str):
        raise TypeError(f"row_index must be a name for the new column, not {row_index!r}")
    if isinstance(properties, ReaderProperties) and defaults.decryption:
        options.setdefault("decryption", properties.decryption or defaults.decryption)
    return Query(
        merged(defaults, properties, options),
        None if columns is None else check_names("columns", columns),
        parse_filters(filters),
        check_integer("offset", offset, 0),
        None if limit is None else check_integer("limit", limit, 0),
        row_index,
        row_groups=row_groups,
        byte_range=None if byte_range is None else check_byte_range(byte_range),
    )

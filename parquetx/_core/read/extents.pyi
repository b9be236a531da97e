from typing import NamedTuple

from parquetx._core.column_descriptor import ColumnDescriptor
from parquetx._core.read.rows import Rows

class Extent(NamedTuple):
    offset: int
    size: int
    data_pages: int
    start: int
    stop: int

def row_group_extent(rows: Rows) -> tuple[int, int]: ...
def index_extents(
    rows: Rows, column: ColumnDescriptor, with_column_index: bool
) -> list[tuple[int, int]]: ...
def dictionary_extent(rows: Rows, column: ColumnDescriptor) -> tuple[int, int]: ...
def chunk_extent(rows: Rows, column: ColumnDescriptor) -> Extent: ...
def indexed_extents(rows: Rows, column: ColumnDescriptor) -> list[Extent]: ...
def walked_extents(rows: Rows, column: ColumnDescriptor) -> list[Extent]: ...

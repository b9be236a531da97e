from typing import TypeVar

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.column_descriptor import ColumnDescriptor
from parquetx._core.io import Source
from parquetx._core.thrift.footer import Footer

_Column = TypeVar("_Column", bound=ColumnDescriptor)

class Scan:
    def __init__(
        self,
        source: Source,
        footer: Footer,
        fields: tuple[ArrowField, ...],
        columns: list[_Column],
        *,
        threads: int,
        verify_checksums: bool,
        resumable: bool,
    ) -> None: ...
    def read(self, ranges: list[tuple[int, int, int]]) -> list[ChunkedArray]: ...
    def rounded_columns(self) -> list[str]: ...

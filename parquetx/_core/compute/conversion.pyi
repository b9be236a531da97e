from collections.abc import Iterable
from typing import final

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.compute.cast import Cast

@final
class Conversion:
    def __init__(
        self,
        source: ArrowField,
        field: ArrowField,
        path: str,
        parts: Iterable[Conversion | None] = (),
        cast: Cast | None = None,
        drops_nan: bool = False,
        is_json: bool = False,
    ) -> None: ...
    @property
    def source(self) -> ArrowField: ...
    @property
    def field(self) -> ArrowField: ...
    def apply(self, column: ChunkedArray, first_row: int = 0) -> ChunkedArray: ...

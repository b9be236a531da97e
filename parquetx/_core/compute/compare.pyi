from collections.abc import Iterable
from typing import final

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.compute.cast import Cast

@final
class Comparison:
    def __init__(
        self,
        a: ArrowField,
        b: ArrowField,
        members: Iterable[tuple[int, int, Comparison]] = (),
        cast: Cast | None = None,
    ) -> None: ...
    def unequal(self, a: ChunkedArray, b: ChunkedArray) -> bytes: ...

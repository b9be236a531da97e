from collections.abc import Callable, Iterable, Iterator
from typing import final

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx.errors import SchemaError

@final
class Builder:
    offered: int
    def __init__(self, field: ArrowField, offered: int = 0) -> None: ...
    @property
    def length(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    def append(self, value: object) -> None: ...
    def extend(self, values: Iterable[object]) -> None: ...
    def fill(
        self,
        values: Iterator[object],
        nbytes: int,
        refuse: Callable[[object, SchemaError], None] | None = None,
    ) -> bool: ...
    def finish(self) -> ChunkedArray: ...

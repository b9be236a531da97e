from collections.abc import Iterable

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField

def export_batches(schema: ArrowField, batches: Iterable[ChunkedArray]) -> object: ...

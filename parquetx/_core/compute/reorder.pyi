from typing_extensions import Buffer

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField

def reorder(column: ChunkedArray, positions: Buffer) -> ChunkedArray: ...
def copy_chunks(column: ChunkedArray, field: ArrowField | None = None) -> ChunkedArray: ...

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField

def put_together(field: ArrowField, nodes: list[object]) -> ChunkedArray: ...

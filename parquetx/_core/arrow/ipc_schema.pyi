from collections.abc import Iterable

from parquetx._core.arrow.field import ArrowField

def encode_schema(schema: ArrowField) -> bytes: ...
def decode_schema(
    message: bytes, names: bytes | None = None, positions: Iterable[int] | None = None
) -> ArrowField | None: ...

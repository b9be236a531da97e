"""Columns from Python values."""

from collections.abc import Collection

from parquetx._core.arrow.builder import Builder
from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.arrow.inference import infer_field


def from_values(name: str, values: Collection[object], field: ArrowField | None) -> ChunkedArray:
    """Convert `values` to the type of `field`, or else to the type that they suggest."""
    builder = Builder(field or infer_field(name, values))
    builder.extend(values)
    return builder.finish()

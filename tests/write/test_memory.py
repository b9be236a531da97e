"""What a writer holds, by its own count of its buffers."""

import io

import numpy as np
import pyarrow as pa
import pytest

import parquetx as px
from tests.write.sized import MIB, flat, wide


def held(writer):
    return writer._gatherer.nbytes + writer._encoder.nbytes


def few_values(rng, size):
    """Tiny on disk, but an open page holds five bytes for each value."""
    column = pa.array(rng.integers(0, 4, size // 400))
    return pa.table({f"c{i}": column for i in range(1000)})


@pytest.mark.parametrize("shape", [flat, wide, few_values])
def test_memory_follows_the_limit(shape):
    table, limit = shape(np.random.default_rng(0), 10 * MIB), 4 * MIB
    with px.ParquetWriter(io.BytesIO(), max_row_group_size=limit) as writer:
        for batch in table.to_batches(len(table) // 40):
            writer.write(batch)
            assert held(writer) <= 2 * limit + 40 * MIB


def test_one_row_batches_hold_little():
    table = flat(np.random.default_rng(0), MIB)[:2000]
    with px.ParquetWriter(io.BytesIO(), max_row_group_size="32MiB") as writer:
        for batch in table.to_batches(1):
            writer.write(batch)
        assert held(writer) <= 3 * table.nbytes

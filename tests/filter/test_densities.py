"""Filters that keep from a few of the rows to nearly all, for which different kernels gather."""

import io

import numpy as np
import pyarrow as pa
import pytest

import parquetx as px


@pytest.mark.parametrize("share", [0.05, 0.3, 0.6, 0.93, 0.97, 0.999])
def test_the_kept_rows_have_their_own_values(share):
    rng, count = np.random.default_rng(3), 10_000
    table = pa.table(
        {
            "keep": rng.random(count) < share,
            "code": rng.integers(0, 50, count),
            "gappy": pa.array(rng.integers(0, 50, count), mask=rng.random(count) < 0.1),
            "plain": rng.random(count),
        }
    )
    px.write_table(table, file := io.BytesIO(), max_rows_per_page=3001)
    kept = px.read_table(file, filters=[("keep", "==", True)])
    assert kept.to_pyarrow() == table.filter(table["keep"])

"""A few rows of a list column, whose other rows are passed run by run."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px


def lists(rng, lengths, null_share):
    offsets = np.cumsum([0, *lengths]).astype("i4")
    items = pa.array(rng.random(offsets[-1], "f4"), mask=rng.random(offsets[-1]) < null_share)
    nulls = (np.array(lengths) == 0) & (rng.random(len(lengths)) < 0.5)
    return pa.ListArray.from_arrays(offsets, items, mask=pa.array(nulls))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("has_index", [False, True])
@pytest.mark.parametrize(
    ("lengths", "rows", "null_share"),
    [([768], 200, 0), ([1], 30_000, 0), ([0, 1, 2, 3], 30_000, 0.1), ([0, 1, 5000], 90, 0.001)],
)
def test_chosen_rows(version, has_index, lengths, rows, null_share):
    rng = np.random.default_rng(rows)
    table = pa.table({"x": lists(rng, rng.choice(lengths, rows), null_share)})
    pq.write_table(
        table,
        stored := io.BytesIO(),
        data_page_version=version,
        write_page_index=has_index,
        data_page_size=100_000,
        dictionary_pagesize_limit=300_000,
    )
    file = px.ParquetFile(stored.getvalue())
    expected = pq.read_table(stored)
    assert file.read().to_pyarrow() == expected
    for count in (1, 2, 9, 70):
        chosen = [*rng.integers(rows, size=count), *[rows - 1] * (count == 9)]
        assert file.take(chosen).to_pyarrow() == expected.take(chosen)
        assert file.read(offset=chosen[0], limit=3).to_pyarrow() == expected.slice(chosen[0], 3)

"""Tables of several shapes, ways to feed them to a writer, and the promise about sizes."""

import io
import itertools

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import parquetx as px
from tests.write.helpers import by_pyarrow

KIB, MIB = 1 << 10, 1 << 20


def offsets_of(lengths):
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)


def blobs(rng, lengths, alphabet=256):
    offsets = offsets_of(lengths)
    data = rng.integers(0, alphabet, offsets[-1], np.uint8)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(lengths), buffers)


# Each of these gives a table that takes about `size` bytes on disk.


def flat(rng, size):
    count = size // 30
    return pa.table(
        {
            "id": np.arange(count),
            "price": pa.array(rng.random(count), mask=rng.random(count) < 0.1),
            "kind": rng.integers(0, 50, count, np.int32),
            "flag": rng.random(count) < 0.5,
            "text": blobs(rng, rng.integers(0, 40, count), 64),
        }
    )


def nested(rng, size):
    offsets = offsets_of(rng.geometric(0.2, size // 70) - 1)
    count = offsets[-1]
    inner = pa.ListArray.from_arrays(np.arange(count + 1), rng.random(count))
    items = pa.StructArray.from_arrays(
        [inner, blobs(rng, rng.integers(0, 12, count))],
        ["numbers", "name"],
        mask=pa.array(rng.random(count) < 0.1),
    )
    pairs = pa.MapArray.from_arrays(offsets, rng.integers(0, 9, count), rng.random(count) < 0.3)
    return pa.table({"items": pa.ListArray.from_arrays(offsets, items), "pairs": pairs})


def categorical(rng, size):
    count = size // 10
    names = [f"name {number}" for number in range(100)]
    indices = rng.integers(0, len(names), count, np.int32)
    return pa.table({"x": rng.random(count), "c": pa.DictionaryArray.from_arrays(indices, names)})


def wide(rng, size):
    count = max(size // 7000, 1)
    kinds = itertools.cycle([1 << 62, 1 << 62, 1 << 62, 100])
    return pa.table({f"c{i}": rng.integers(0, next(kinds), count) for i in range(1000)})


def shifting(rng, size):
    """Row size and compressibility change abruptly, in both directions."""
    regimes = [(8, 256), (3000, 256), (200, 1), (200, 256), (0, 1), (30, 2), (3000, 1), (20, 256)]
    parts = [
        blobs(rng, np.full(size // 4 // (length + 8), length), alphabet)
        for length, alphabet in rng.permutation(regimes)
    ]
    return pa.table({"x": pa.concat_arrays(parts)})


SHAPES = [flat, nested, categorical, wide, shifting]


def streamed(table, batch_length, **options):
    sink = io.BytesIO()
    with px.ParquetWriter(sink, table.schema, **options) as writer:
        for batch in table.to_batches(batch_length):
            writer.write(batch)
    return sink.getvalue()


def row_groups(data):
    """The rows, the offset and the size of each."""
    metadata = pq.read_metadata(pa.BufferReader(data))
    found = []
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        first = group.column(0)
        size = sum(group.column(i).total_compressed_size for i in range(group.num_columns))
        found.append((group.num_rows, first.dictionary_page_offset or first.data_page_offset, size))
    return found


def decoded(table):
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in table.columns
    ]
    return pa.table(columns, table.column_names)


def assert_sized(data, table, limit, largest_row=0):
    groups = row_groups(data)
    assert all(size <= limit or rows == 1 for rows, _, size in groups), groups
    if limit >= 4 * MIB:
        least = min(0.97 * limit, limit - largest_row)
        assert all(size >= least for _, _, size in groups[:-1]), groups
    assert decoded(by_pyarrow(data)).equals(decoded(table))
    return groups

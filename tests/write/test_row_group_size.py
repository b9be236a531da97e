"""Row groups in bytes and in blocks. Sizes are read back with pyarrow."""

import io
import random

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import parquetx as px
from parquetx.write.sizing import RowGroupSizer
from tests.support.random_data import random_table
from tests.write.helpers import (
    CODECS,
    VERSIONS,
    assert_same_values,
    by_duckdb,
    by_pyarrow,
    random_options,
    written,
)
from tests.write.sized import (
    KIB,
    MIB,
    SHAPES,
    assert_sized,
    blobs,
    flat,
    row_groups,
    shifting,
    streamed,
)

LIMIT = 4 * MIB


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def table():
    return flat(np.random.default_rng(0), 10 * MIB)


@pytest.fixture
def attempts(monkeypatch):
    """The length of each slice that is encoded."""
    lengths, original = [], RowGroupSizer._try

    def counted(self, rows, *arguments):
        lengths.append(rows.length)
        return original(self, rows, *arguments)

    monkeypatch.setattr(RowGroupSizer, "_try", counted)
    return lengths


def row_counts(data):
    return [rows for rows, _, _ in row_groups(data)]


@pytest.mark.parametrize("shape", SHAPES)
def test_one_table_and_a_stream_of_batches(shape, rng):
    table = shape(rng, 11 * MIB)
    for data in (
        written(table, max_row_group_size=LIMIT),
        streamed(table, len(table) // 50, max_row_group_size=LIMIT),
    ):
        assert len(assert_sized(data, table, LIMIT)) >= 3


def test_single_rows(rng):
    table = pa.table({"id": np.arange(5000), "blob": blobs(rng, rng.integers(0, 4000, 5000))})
    sink = io.BytesIO()
    with px.ParquetWriter(sink, table.schema, max_row_group_size=LIMIT) as writer:
        for row in table.to_pylist():
            writer.write_row(row)
    for data in (sink.getvalue(), streamed(table, 1, max_row_group_size=LIMIT)):
        assert len(assert_sized(data, table, LIMIT)) == 3


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("codec", CODECS)
def test_codecs_and_page_versions(table, codec, version):
    level = 1 if codec in ("gzip", "brotli") else None
    options = {"compression": codec, "compression_level": level, "data_page_version": version}
    assert len(assert_sized(written(table, max_row_group_size=LIMIT, **options), table, LIMIT)) > 1


@pytest.mark.parametrize(
    "encodings",
    [
        "PLAIN",
        {"id": "DELTA_BINARY_PACKED", "flag": "RLE", "text": "DELTA_BYTE_ARRAY"},
        {"price": "BYTE_STREAM_SPLIT", "text": "DELTA_LENGTH_BYTE_ARRAY"},
    ],
)
def test_encodings(table, encodings):
    data = written(table, max_row_group_size=LIMIT, column_encoding=encodings)
    assert len(assert_sized(data, table, LIMIT)) > 1


@pytest.mark.parametrize("seed", range(40))
def test_random_schemas_with_limits_below_the_page_size(seed):
    rng = random.Random(seed)
    table, limit = random_table(rng, 150, depth=2), rng.choice([1, 300, 1000, 5000])
    options = {**random_options(rng), "max_row_group_length": None}
    data = streamed(table, rng.choice([1, 17, 150]), max_row_group_size=limit, **options)
    assert all(size <= limit or rows == 1 for rows, _, size in row_groups(data))
    assert_same_values(by_pyarrow(data), by_pyarrow(written(table, **options)))


@pytest.mark.parametrize("seed", range(5))
def test_abrupt_changes_take_few_attempts(seed, attempts):
    table = shifting(np.random.default_rng(seed), 16 * MIB)
    groups = assert_sized(written(table, max_row_group_size=LIMIT), table, LIMIT)
    assert len(attempts) <= 20 * len(groups)


def test_even_rows_are_encoded_about_once(table, attempts):
    table = pa.concat_tables([table] * 4)
    groups = row_groups(written(table, max_row_group_size=LIMIT))
    assert len(attempts) <= 3 * len(groups)
    assert sum(attempts) <= 1.15 * len(table)


def test_giant_rows(rng):
    lengths = [5 * MIB, *[100] * 999, 3 * MIB, 3 * MIB, *[100] * 999, 9 * MIB, 5 * MIB]
    table = pa.table({"x": blobs(rng, lengths)})
    data = written(table, max_row_group_size=LIMIT)
    assert_sized(data, table, LIMIT, largest_row=9 * MIB)
    assert row_counts(data) == [1, 1000, 1000, 1, 1]


def with_categories(rng, count, categories):
    indices = rng.integers(0, len(categories), count, np.int32)
    column = pa.DictionaryArray.from_arrays(indices, categories, ordered=True)
    return pa.table({"c": column, "x": blobs(rng, np.full(count, 100))})


def test_every_row_group_has_all_categories_in_their_order(rng):
    categories = blobs(rng, np.full(50_000, 20))
    table = with_categories(rng, 70_000, categories)
    data = written(table, max_row_group_size=LIMIT)
    assert len(assert_sized(data, table, LIMIT)) == 3
    assert all(chunk.dictionary == categories for chunk in by_pyarrow(data)["c"].chunks)


@pytest.mark.parametrize("count", [190_000, 300_000])
def test_categories_that_would_fill_a_row_group_are_left_out_where_unused(rng, count):
    table = with_categories(rng, 80_000, blobs(rng, np.full(count, 20)))
    for data in (
        written(table, max_row_group_size=LIMIT),
        streamed(table, 9000, max_row_group_size=LIMIT),
    ):
        assert len(assert_sized(data, table, LIMIT)) == 3


def test_a_batch_that_brings_many_categories_does_not_end_the_row_group(rng):
    parts = [with_categories(rng, 25_000, blobs(rng, np.full(n, 20))) for n in (5, 80_000, 5)]
    table = pa.concat_tables(parts)
    assert_sized(written(table, max_row_group_size=LIMIT), table, LIMIT)


def test_constant_data_ends_at_64_mi_rows():
    batch = pa.table({"x": np.zeros(MIB, np.int8)})
    data = written(pa.concat_tables([batch] * 65), max_row_group_size=LIMIT)
    assert row_counts(data) == [64 * MIB, MIB]


def test_the_first_limit_reached_wins(rng):
    table = pa.table({"x": blobs(rng, [10] * 2500 + [10_000] * 1000)})
    data = written(table, max_row_group_size=LIMIT, max_row_group_length=1000)
    groups = row_groups(data)
    assert [rows for rows, _, _ in groups[:2]] == [1000, 1000]
    assert [0.97 * LIMIT <= size <= LIMIT for _, _, size in groups[2:]] == [True, True, False]
    assert by_pyarrow(data) == table


def test_flush_ends_a_row_group_early(table):
    sink = io.BytesIO()
    with px.ParquetWriter(sink, max_row_group_size=LIMIT) as writer:
        writer.write(table[:10])
        writer.flush()
        writer.flush()
        flushed = sink.tell()
        writer.write(table[10:])
    (rows, _, _), (_, offset, size), *_ = row_groups(sink.getvalue())
    assert (rows, offset) == (10, flushed)
    assert 0.97 * LIMIT <= size <= LIMIT
    assert by_pyarrow(sink.getvalue()) == table


def test_nothing_is_measured_without_a_byte_limit(table, monkeypatch):
    monkeypatch.delattr("parquetx.write.sizing.RowGroupSizer")
    assert row_counts(streamed(table[:2500], 7, max_row_group_length=1000)) == [1000, 1000, 500]


@pytest.mark.parametrize("limit", [None, MIB])
@pytest.mark.parametrize("length", [10, 100_000])
def test_buffers_may_be_reused(rng, limit, length):
    numbers, letters = np.empty(length, np.int64), np.empty(length * 3, np.uint8)
    offsets = pa.py_buffer(np.arange(length + 1, dtype=np.int32) * 3)
    text = pa.Array.from_buffers(pa.binary(), length, [None, offsets, pa.py_buffer(letters)])
    sink, copies = io.BytesIO(), []
    with px.ParquetWriter(sink, max_row_group_size=limit) as writer:
        for _ in range(4):
            numbers[:], letters[:] = rng.integers(0, 999, length), rng.integers(0, 9, length * 3)
            writer.write({"n": numbers, "t": text})
            copies.append(pa.table({"n": numbers.copy(), "t": text.to_pylist()}))
        numbers[:] = letters[:] = 0
    assert by_pyarrow(sink.getvalue()).to_pydict() == pa.concat_tables(copies).to_pydict()


@pytest.mark.parametrize(
    ("text", "size"),
    [("128MiB", 128 * MIB), (" 1.5 gb ", 1_500_000_000), ("4096", 4096), (".5KiB", 512), ("7B", 7)],
)
def test_sizes_as_text(text, size):
    assert px.WriterProperties(max_row_group_size=text).max_row_group_size == size


@pytest.mark.parametrize(
    "size", ["", "MiB", "128M", "-1MiB", "1e3", "1.2.3kB", "1,5MB", "0.1B", 0, 1 << 61, 1.5, True]
)
def test_unfit_sizes(size):
    with pytest.raises(TypeError if size in (1.5, True) else ValueError, match="row_group_size"):
        px.WriterProperties(max_row_group_size=size)


@pytest.mark.parametrize("max_padding", [0, 20 * KIB, 8 * MIB])
@pytest.mark.parametrize("limit", [None, 100 * KIB, MIB])
def test_each_row_group_lies_in_one_block(table, limit, max_padding, tmp_path):
    table, block, path = table[:60_000], 256 * KIB, tmp_path / "file"
    data = streamed(
        table, 7000, max_row_group_size=limit, block_size=block, max_padding=max_padding
    )
    end = len(b"PAR1")
    for _, offset, size in assert_sized(data, table, limit or block):
        assert offset // block == (offset + size - 1) // block
        assert offset - end <= max(max_padding, KIB)  # or else not even one row had room
        assert not any(data[end:offset])
        end = offset + size
    path.write_bytes(data)
    assert pl.read_parquet(path).equals(pl.from_arrow(table))
    assert by_duckdb(path).cast(table.schema) == table
    assert px.read_table(path).to_pyarrow() == table


def test_rows_that_are_large_for_a_block(rng):
    table = pa.table({"x": blobs(rng, [6000, 6000, 25_000, 10, 9000, 10])})
    data = written(table, block_size=10_000, max_padding=0)
    for rows, offset, size in assert_sized(data, table, 10_000):
        assert offset // 10_000 == (offset + size - 1) // 10_000 or (rows, size > 10_000) == (1, 1)

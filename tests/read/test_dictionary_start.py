"""A read that ends early takes only the start of a dictionary."""

import datetime
import decimal
import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx import lowlevel

ROWS = 6000


def written(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, max_rows_per_page=500, **options)
    return sink.getvalue()


@pytest.fixture(scope="module")
def table():
    rng = random.Random(1)
    keys = [rng.choice([row, rng.randrange(row + 1), None]) for row in range(ROWS)]
    keys[500:1000] = [None] * 500

    def column(convert, type):
        return pa.array([None if key is None else convert(key) for key in keys], type)

    return pa.table(
        {
            "int": column(int, pa.int64()),
            "short": column(int, pa.int16()),
            "noise": column(lambda key: random.Random(key).random(), pa.float64()),
            "decimal": column(decimal.Decimal, pa.decimal128(15, 2)),
            "time": column(datetime.datetime.fromtimestamp, pa.timestamp("us")),
            "text": column(str, pa.string()),
            "list": column(lambda key: [key, -key], pa.list_(pa.int32())),
        }
    )


@pytest.mark.parametrize("with_index", [False, True])
@pytest.mark.parametrize("codec", ["none", "snappy", "zstd"])
def test_rows_of_every_page(table, codec, with_index):
    options = {"compression": codec, "write_page_index": with_index, "write_page_checksum": True}
    data = written(table, use_deprecated_int96_timestamps=True, **options)
    file = px.ParquetFile(data, page_checksum_verification=True)
    for offset in range(0, ROWS, 250):
        for limit in (1, 250, 700):
            expected = table.slice(offset, limit).to_pylist()
            assert file.read(offset=offset, limit=limit).to_pylist() == expected
        batches = file.iter_batches(100, offset=offset, limit=700)
        assert [row for batch in batches for row in batch.to_pylist()] == expected


def test_damage_counts_only_where_entries_are_needed():
    table = pa.table({"id": range(ROWS)})
    data = bytearray(written(table, write_page_index=True))
    page = next(lowlevel.FileReader(bytes(data)).row_group(0).column(0).pages())
    middle = page.offset + page.size // 2
    data[middle : middle + 64] = b"\xff" * 64
    if px.build_info()["kernels"] != "reference":
        assert px.read_table(data, limit=3).to_pydict() == {"id": [0, 1, 2]}
    with pytest.raises(px.CorruptFileError, match="SNAPPY"):
        px.read_table(data, offset=5000, limit=3)

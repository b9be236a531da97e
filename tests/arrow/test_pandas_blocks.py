"""The columns that parquetx converts itself equal pyarrow's."""

import datetime as dt
import gc
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import parquetx as px
from parquetx._core.runtime.memory import live_allocations
from parquetx.arrow import pandas_blocks
from tests.support.frames import assert_same_frame

ROWS = 20_000
TYPES = [
    *(pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    pa.float32(),
    pa.float64(),
    *(kind(unit) for kind in (pa.timestamp, pa.duration) for unit in ("s", "ms", "us", "ns")),
]


def random_column(rng, type, null_share, rows=ROWS):
    """Any bits, in chunks that start inside a byte of the bitmap. The first has no nulls."""
    values = pa.py_buffer(rng.bytes((rows + 3) * type.byte_width))
    is_valid = rng.random(rows + 3) >= null_share
    is_valid[:70] = True
    validity = pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    array = pa.Array.from_buffers(type, rows + 3, [validity, values])[3:]
    return pa.chunked_array([array[:65], array[65:66], array[66:1001], array[1001:]])


@pytest.mark.parametrize("null_share", [0, 0.3, 1])
def test_numbers_and_times(null_share):
    rng = np.random.default_rng(0)
    table = pa.table({str(type): random_column(rng, type, null_share) for type in TYPES})
    actual, expected = px.Table(table).to_pandas(), table.to_pandas()
    if null_share:  # floats would round these
        for name, dtype in ("int64", pd.Int64Dtype()), ("uint64", pd.UInt64Dtype()):
            expected[name] = dtype.__from_arrow__(table[name])
    assert_same_frame(actual, expected)
    assert len(actual._mgr.blocks) <= len(expected._mgr.blocks)


@pytest.mark.parametrize("use_threads", [True, False])
def test_a_chunk_of_several_jobs(use_threads):
    rng = np.random.default_rng(1)
    columns = {str(share): random_column(rng, pa.int16(), share, 1_100_000) for share in (0, 0.1)}
    table = pa.table(columns)
    assert_same_frame(px.Table(table).to_pandas(use_threads=use_threads), table.to_pandas())


@pytest.mark.parametrize(
    "type", [pa.decimal32(9, 2), pa.decimal64(18, 0), pa.decimal128(38, 9), pa.decimal256(76, 3)]
)
def test_decimals_keep_their_digits(type):
    rng = np.random.default_rng(2)
    # The wide ones have the low word of a narrow one.
    numbers = [0, -1, 2**64 - 1, 2**64, 2**63, -(2**63), *rng.integers(-9999, 9999, ROWS).tolist()]
    values = [
        Decimal(f"{n}E-{type.scale}") if abs(n) < 10**type.precision else None for n in numbers
    ]
    table = pa.table({"d": pa.array([*values, None], type)})
    actual, expected = px.Table(table).to_pandas(), table.to_pandas()
    assert list(map(repr, actual["d"])) == list(map(repr, expected["d"]))


def test_equal_values_share_an_object():
    days = pa.array(np.arange(ROWS, dtype="i4") % 1000 - 500).cast(pa.date32())
    table = pa.table({"day": days, "price": days.cast(pa.int32()).cast(pa.decimal128(15, 2))})
    frame = px.Table(table).to_pandas()
    assert_same_frame(frame, table.to_pandas())
    assert all(len(set(map(id, frame[name]))) < 1500 for name in frame)


@pytest.mark.parametrize("rows", [1, ROWS])
def test_a_date_out_of_range(rows):
    table = px.Table({"day": pa.array([3_000_000] * rows, pa.date32())})
    with pytest.raises(ValueError, match=r"year\b.* 10183"):
        table.to_pandas()
    assert table.to_pandas(date_as_object=False)["day"][0].year == 10183


def test_the_frame_owns_its_memory():
    gc.collect()
    before = live_allocations()
    table = px.Table({"a": np.arange(ROWS), "day": [dt.date(2024, 1, 1)] * ROWS})
    frame = table.to_pandas()
    frame.iloc[0, 0] = -1
    assert table["a"].to_numpy()[0] == 0
    del table, frame
    gc.collect()
    assert live_allocations() == before


@pytest.mark.parametrize(
    "options",
    [
        {"integer_object_nulls": True},
        {"categories": ["a"]},
        {"types_mapper": {pa.int64(): pd.Int64Dtype()}.get},
    ],
)
def test_options_of_pyarrow(options):
    table = pa.table({"a": [1, None] * ROWS, "b": [0.5, None] * ROWS})
    assert_same_frame(px.Table(table).to_pandas(**options), table.to_pandas(**options))


def test_columns_that_share_a_name():
    table = pa.table([np.arange(ROWS), np.arange(ROWS) / 2], names=["a", "a"])
    assert_same_frame(px.Table(table).to_pandas(), table.to_pandas())


def test_pandas_lets_us_make_blocks():
    assert pandas_blocks.create_dataframe_from_blocks is not None
    (block,) = pd.DataFrame({"a": [1], "b": [2]})._mgr.blocks
    assert (block.values.tolist(), block.mgr_locs.as_array.tolist()) == ([[1], [2]], [0, 1])

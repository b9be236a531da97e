"""polars needs no pyarrow on the way in or out."""

import io
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import parquetx

WITHOUT_PYARROW = """
import datetime as dt, decimal, io, sys
sys.modules.update(pyarrow=None, pandas=None)
import polars as pl, polars.testing
import parquetx as px

frame = pl.DataFrame(
    {
        "int": [1, None],
        "text": ["a string too long to lie inline", None],
        "bytes": [b"x", None],
        "decimal": [decimal.Decimal("1.50"), None],
        "date": [dt.date(2024, 1, 1), None],
        "time": [dt.time(1, 2), None],
        "delta": [dt.timedelta(1), None],
        "zoned": pl.Series([0, None], dtype=pl.Datetime("us", "Europe/Oslo")),
        "category": pl.Series(["a", None], dtype=pl.Categorical),
        "enum": pl.Series(["a", None], dtype=pl.Enum(["b", "a"])),
        "array": pl.Series([[1, 2], None], dtype=pl.Array(pl.Int8, 2)),
        "nested": [[{"a": "x"}], None],
        "null": [None, None],
    }
)
frame = frame[[0, 1] * int(sys.argv[1])]
ours, theirs = io.BytesIO(), io.BytesIO()
px.write_table(frame, ours)
frame.write_parquet(theirs)
for data in (ours.getvalue(), theirs.getvalue()):
    pl.testing.assert_frame_equal(px.read_table(data).to_polars(), frame)
    pl.testing.assert_frame_equal(pl.read_parquet(data), frame)
"""


@pytest.mark.parametrize("repeats", [1, 10_000], ids=["as a batch", "by column"])
def test_round_trip_without_pyarrow(repeats):
    command = [sys.executable, "-c", WITHOUT_PYARROW, str(repeats)]
    result = subprocess.run(command, cwd=Path(parquetx.__file__).parents[1], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


@pytest.mark.parametrize("start", [0, 3, 8, 70_001])
def test_polars_gets_the_strings_of_any_slice(start):
    texts = pa.array([None if n % 7 == 0 else "é" * (n % 11) for n in range(200_000)])
    table = pa.table({"text": texts, "bytes": texts.cast(pa.binary())})
    for part in (table.slice(start), table.slice(start, 5), table.slice(start, 0)):
        assert parquetx.Table(part).to_polars().equals(pl.from_arrow(part))


@pytest.mark.parametrize("null_share", [0, 0.3, 1])
def test_batches_with_a_large_dictionary_become_categoricals(null_share):
    rng = np.random.default_rng(0)
    numbers = pl.Series(rng.integers(0, 10**6, 30_000)).cast(pl.String)
    nulls = pl.Series(rng.random(len(numbers)) < null_share)
    frame = pl.DataFrame({"c": numbers.set(nulls, None).cast(pl.Categorical), "n": numbers})
    sink = io.BytesIO()
    parquetx.write_table(frame, sink, max_row_group_length=20_000)
    parts = [batch.to_polars() for batch in parquetx.iter_batches(sink.getvalue(), 1_500)]
    assert all(part.schema == frame.schema for part in parts)
    assert pl.concat(parts).equals(frame)


def test_rows_that_use_no_entry_of_a_large_dictionary():
    names = pa.array([*map(str, range(5_000)), None])
    chunks = [
        pa.DictionaryArray.from_arrays(pa.array(indices, pa.int16()), names)
        for indices in ([None, None], [None, 5_000, 7])
    ]
    frame = parquetx.Table(pa.table({"c": pa.chunked_array(chunks)})).to_polars()
    assert frame.dtypes == [pl.Categorical()]
    assert frame["c"].to_list() == [None, None, None, None, "7"]


def nestings(array):
    offsets = list(range(len(array) + 1))
    lists = pa.ListArray.from_arrays(offsets, array)
    return pa.table(
        {"flat": array, "lists": lists, "structs": pa.StructArray.from_arrays([array], ["x"])}
    )


def check_frames(given, expected):
    for rows in (slice(None), slice(1, None), slice(0, 0)):
        frame = parquetx.Table(nestings(given)[rows]).to_polars()
        assert_frame_equal(frame, pl.from_arrow(nestings(expected)[rows]))
    sink = io.BytesIO()
    parquetx.write_table(nestings(given), sink)
    query = parquetx.scan_polars(sink.getvalue())
    assert_frame_equal(query.collect(), pl.from_arrow(nestings(expected)))


@pytest.mark.parametrize("views", [pa.ListViewArray, pa.LargeListViewArray])
def test_list_views_become_lists(views):
    nulls = pa.array([False, False, True, False])
    given = views.from_arrays([1, 0, 0, 2], [2, 2, 0, 0], pa.array(["a", None, "c"]), mask=nulls)
    check_frames(given, pa.array([[None, "c"], ["a", None], None, []]))


@pytest.mark.parametrize(
    ("zone", "expected"),
    [("-03:30", "UTC"), ("-13:00", "UTC"), ("Mars/Gale", "UTC"), ("+01:00", "Etc/GMT-1")],
)
def test_a_zone_that_polars_lacks_becomes_utc(zone, expected):
    check_frames(*(pa.array([1, None, -7], pa.timestamp("ms", each)) for each in (zone, expected)))


@pytest.mark.parametrize("precision", [20, 38, 76])
def test_decimals_of_256_bits_that_polars_can_hold(precision):
    values = [Decimal("-1.25"), None, Decimal(10**17)]
    expected = pa.array(values, pa.decimal128(min(precision, 38), 2))
    check_frames(pa.array(values, pa.decimal256(precision, 2)), expected)


@pytest.mark.parametrize(("value", "scale"), [("1E38", 0), ("1E-39", 40)])
def test_a_decimal_that_polars_cannot_hold_is_refused(value, scale):
    table = pa.table({"price": pa.array([Decimal(value)], pa.decimal256(50, scale))})
    with pytest.raises(parquetx.SchemaError, match="price"):
        parquetx.Table(table).to_polars()

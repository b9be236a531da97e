"""Types that some writers store in their own way."""

import datetime as dt
from decimal import Decimal

import fastparquet
import pandas as pd
import pyarrow as pa
import pytest

import parquetx as px
from tests.support import handmade as hm
from tests.support.corpus import read
from tests.support.handmade import column, one_column, page_v1


def test_fastparquets_durations(tmp_path):
    frame = pd.DataFrame({"x": pd.to_timedelta([3, -1, None], unit="D").as_unit("us")})
    fastparquet.write(path := str(tmp_path / "f"), frame, stats=True)
    assert read(path)["x"].to_pylist() == [dt.timedelta(3), dt.timedelta(-1), None]
    assert read(path, filters=[("x", "<", dt.timedelta(0))]).num_rows == 1


def test_the_null_type_of_the_earliest_arrow_writers():
    data = one_column(column("x", hm.OPTIONAL, converted=24), page_v1(b"", 2, [0, 0]))
    assert read(data) == pa.table({"x": pa.nulls(2)})


def wide_decimal(digits):
    leaf = column("x", type=hm.BYTE_ARRAY, converted=hm.DECIMAL, extra={7: 2, 8: 100})
    return one_column(leaf, page_v1(hm.byte_arrays(digits.to_bytes(45, signed=True)), 1))


def test_a_decimal_that_is_declared_wider_than_arrows():
    assert read(wide_decimal(1 - 10**76))["x"].to_pylist() == [Decimal(f"-{'9' * 74}.99")]
    with pytest.raises(px.LimitError, match="'x'"):
        read(wide_decimal(10**76))


def test_integers_that_pandas_made_doubles_in_one_file(tmp_path):
    pd.DataFrame({"x": [3, None]}).to_parquet(tmp_path / "1")
    pd.DataFrame({"x": [1, 2**53]}).to_parquet(tmp_path / "2")
    assert read(tmp_path)["x"].to_pylist() == [3, None, 1, 2**53]
    pd.DataFrame({"x": [2**53 + 1]}).to_parquet(path := tmp_path / "3")
    with pytest.raises(px.SchemaError, match="does not fit double") as caught:
        read(tmp_path)
    assert caught.value.file == str(path)

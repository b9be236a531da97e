"""`cast=True` converts data to the writer's schema where no value changes."""

import io
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px

NAN = float("nan")
MIDNIGHT = datetime(2020, 1, 2)
INSTANT = MIDNIGHT.replace(tzinfo=UTC)


def written(data, type, **options):
    px.write_table(data, file := io.BytesIO(), schema={"x": type}, **options)
    return pq.read_table(file)["x"].to_pylist()


@pytest.mark.parametrize(
    ("values", "type", "expected"),
    [
        (pa.array([1.0, NAN, None, -(2.0**63)]), "int64", [1, None, None, -(2**63)]),
        (pa.array(np.array([NAN, 3], "f2")), "uint8", [None, 3]),
        (pa.array([0.5, None]), "float32", [0.5, None]),
        (pa.array([3], pa.int8()), "float16", [3.0]),
        (pa.array([2**53]), "double", [2.0**53]),
        (pa.array([Decimal("1.50")]), "decimal32(2, 1)", [Decimal("1.5")]),
        (pa.array([MIDNIGHT], pa.timestamp("ns")), "timestamp[ms]", [MIDNIGHT]),
        (pa.array([MIDNIGHT]), "date32", [date(2020, 1, 2)]),
        (pa.array([INSTANT]), "timestamp[us, tz=Asia/Tokyo]", [INSTANT]),
        (pa.array([b"\xc3\xa9", None], pa.binary_view()), "string", ["é", None]),
        (pa.array([b"ab", None, b"cd"], pa.binary(2)), "string", ["ab", None, "cd"]),
        (pa.array([b"[]"]), "json", ["[]"]),
        (pa.array([2.0, NAN, 2.0, None]).dictionary_encode(), "int8", [2, None, 2, None]),
        (pa.array([[1.0, NAN], None, []]), "list<int8>", [[1, None], None, []]),
        (pa.array([[1, 2], [3, 4]]), "fixed_size_list<int8>[2]", [[1, 2], [3, 4]]),
        (pa.array([None, ["a", "b"]]), "fixed_size_list<string>[2]", [None, ["a", "b"]]),
        (pa.array([None], pa.list_(pa.int8())), "fixed_size_list<int8>[2]", [None]),
        (pa.array([{"b": 1.0, "a": "x"}]), "struct<a: string, b: int8>", [{"a": "x", "b": 1}]),
        (pa.array([{1: 2.0}], pa.map_(pa.int64(), pa.float64())), "map<int8, int8>", [[(1, 2)]]),
        (
            pa.array([{1: 2}], pa.map_(pa.int8(), pa.int8())),
            "list<struct<key: int8, value: int8>>",
            [[{"key": 1, "value": 2}]],
        ),
        ([1.0, NAN, None, 2, Decimal(3), np.float32(4)], "int8", [1, None, None, 2, 3, 4]),
        (np.array([MIDNIGHT, NAN], object), "date32", [date(2020, 1, 2), None]),
        ([{"a": [1.0]}], "struct<a: list<int8>>", [{"a": [1]}]),
    ],
)
def test_a_conversion_that_changes_no_value(values, type, expected):
    assert written({"x": values}, type, cast=True) == expected
    with pytest.raises(px.SchemaError, match="cast=True"):
        written({"x": values}, type)


@pytest.mark.parametrize(
    ("values", "type", "message"),
    [
        (np.r_[np.zeros(9000), 1.5], "int64", "row 9000: 1.5 would change as int64"),
        (pa.chunked_array([[1], [2, 300]]), "int8", "row 2: 300 "),
        (np.array([1, np.inf]), "int64", "row 1: inf "),
        (np.array([1, NAN]), "int64 not null", "row 1: nan "),
        (np.array([0.1]), "float32", "row 0: 0.1 "),
        (np.array([2**53 + 1]), "double", "row 0: 9007199254740993 "),
        (np.array(["9999-01-01"], "M8[s]"), "timestamp[ns]", "row 0: .*9999"),
        (pa.array([b"a", b"\xff"]), "string", "row 1: .* is not UTF-8"),
        (pa.array([1, 1, 300]).dictionary_encode(), "int8", "row 2: 300 "),
        (pa.array([[], [{"a": 1}, {"a": -1}], []]), "list<struct<a: uint8>>", "row 1: -1 .*'x.a'"),
        (pa.array([[1, 2], [3]]), "fixed_size_list<int64>[2]", "row 1: a list has 1 items, not 2"),
        ([1.0, 1.5], "int64", "row 1: 1.5 "),
        ([Decimal("1.5")], "int64", "row 0: Decimal.'1.5'. would change"),
    ],
)
def test_a_value_that_would_change_is_named(values, type, message):
    with pytest.raises(px.SchemaError, match=message) as caught:
        written({"x": values}, type, cast=True)
    assert caught.value.column.startswith("x")


@pytest.mark.parametrize("cast", [False, True])
@pytest.mark.parametrize(
    ("value", "type"),
    [("1", "int64"), (INSTANT, "timestamp[us]"), (MIDNIGHT, "timestamp[us, tz=Asia/Tokyo]")],
)
def test_what_has_no_conversion_gets_no_hint(value, type, cast):
    for values in ([value], pa.array([value])):
        with pytest.raises(px.SchemaError) as caught:
            written({"x": values}, type, cast=cast)
        assert caught.value.hint is None


@pytest.mark.parametrize("type", ["string", "bool", "timestamp[us]", "list<int8>"])
def test_a_column_of_only_nan_fits_any_type(type):
    assert written(pd.DataFrame({"x": [NAN, NAN]}), type, cast=True) == [None, None]
    with pytest.raises(px.SchemaError, match=r"row 1: 1\.5 "):
        written(pd.DataFrame({"x": [NAN, 1.5]}), type, cast=True)
    with pytest.raises(px.SchemaError, match="the data has double") as caught:
        written(pd.DataFrame({"x": [1.5]}), type)
    assert caught.value.hint is None


def test_hidden_values_do_not_count():
    numbers, mask = np.array([0.5, 1.0, 0.5]), np.array([True, False, True])
    assert written({"x": pa.array(numbers, mask=mask)}, "int8", cast=True) == [None, 1, None]
    lists = pa.ListArray.from_arrays([0, 1, 2, 3], numbers)
    structs = pa.StructArray.from_arrays([lists], ["a"], mask=pa.array(mask))
    assert written({"x": structs[1:]}, "struct<a: list<int8>>", cast=True) == [{"a": [1]}, None]
    codes = pa.DictionaryArray.from_arrays([1], numbers)
    assert written({"x": codes}, "int8", cast=True) == [1]


def test_the_writer_goes_on_with_the_types_of_its_first_frame(tmp_path):
    with px.ParquetWriter(tmp_path / "t", cast=True) as writer:
        writer.write(pd.DataFrame({"x": [1, 2]}))
        with pytest.raises(px.SchemaError, match="row 1"):
            writer.write(pd.DataFrame({"x": [3, 3.5]}))
        writer.write(pd.DataFrame({"x": [4, NAN]}))
        writer.write(pl.DataFrame({"x": [5.0]}))
        writer.write_rows([{"x": 6.0}, {"x": NAN}])
    assert pq.read_table(tmp_path / "t")["x"].to_pylist() == [1, 2, 4, None, 5, 6, None]


def test_a_frame_is_restored_with_the_types_of_the_file(tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2.0], "at": pd.to_datetime([INSTANT] * 2)}).rename_axis("n")
    schema = {"x": "int8", "at": "timestamp[ms, tz=Asia/Tokyo]"}
    for data in (frame, px.Table(frame)):
        px.write_table(data, tmp_path / "t", schema=schema, cast=True)
        back = pd.read_parquet(tmp_path / "t")
        assert (back["x"].dtype, back["at"].tolist()) == ("int8", [INSTANT] * 2)


def test_the_rows_of_a_stream_are_numbered_throughout(tmp_path):
    table = pa.table({"x": [1, 2, 3, 300]})
    pq.write_table(table, tmp_path / "t")
    with px.ParquetFile(tmp_path / "t") as file:
        for stream in (table.to_reader(max_chunksize=1), file.iter_batches(batch_size=1)):
            with pytest.raises(px.SchemaError, match="row 3: 300"):
                written(stream, "int8", cast=True)


def test_partition_columns_are_cast_too(tmp_path):
    frame = pd.DataFrame({"k": [1.0, NAN], "x": [2.0, 3.0]})
    schema = {"k": "int8", "x": "int8"}
    px.write_dataset(frame, tmp_path / "d", schema=schema, partition_by="k", cast=True)
    assert pq.read_table(next(tmp_path.glob("d/k=1/*"))).to_pylist() == [{"x": 2}]
    assert px.read_table(tmp_path / "d").num_rows == 2


@pytest.mark.parametrize("data", [[{"x": 1.0}, {"x": NAN}], pd.DataFrame({"x": [1.0, NAN]})])
def test_data_is_cast_to_overrides(data, tmp_path):
    px.write_table(data, tmp_path / "t", schema_overrides={"x": "int8"}, cast=True)
    assert pq.read_table(tmp_path / "t")["x"].to_pylist() == [1, None]


def test_a_batch_is_cast_to_the_types_of_the_rows_before_it(tmp_path):
    with px.ParquetWriter(tmp_path / "t", cast=True) as writer:
        writer.write_row({"x": 1})
        writer.write(pa.table({"x": [2.0]}))
    assert pq.read_table(tmp_path / "t")["x"].to_pylist() == [1, 2]


@pytest.mark.parametrize("option", ["schema", "schema_overrides"])
def test_pandas_reads_the_types_that_were_written(option):
    frame = pd.DataFrame({"whole": [1.0, 2.0], "gap": [1.0, NAN], "masked": pd.array([1.0, None])})
    types = {"whole": "int64", "gap": "int64", "masked": "int32"}
    px.write_table(frame, file := io.BytesIO(), cast=True, **{option: types})
    expected = frame.astype({"whole": "int64", "gap": "Int64", "masked": "Int32"})
    pd.testing.assert_frame_equal(pd.read_parquet(file), expected)
    pd.testing.assert_frame_equal(px.read_table(file).to_pandas(), expected)


def test_a_gap_in_any_frame_makes_the_dtype_masked():
    with px.ParquetWriter(file := io.BytesIO(), {"x": "int64"}, cast=True) as writer:
        for value in (1.0, NAN, 2.0):
            writer.write(pd.DataFrame({"x": [value]}))
    assert pd.read_parquet(file)["x"].equals(pd.Series([1, None, 2], dtype="Int64"))


@pytest.mark.parametrize(
    ("values", "options", "would_help"),
    [
        ([1.0], {"schema": {"x": "int64"}}, True),
        ([1.5], {"schema": {"x": "int64"}}, False),
        ([1.0], {"schema_overrides": {"x": "int64"}}, True),
        (["a", NAN], {}, True),
        ([NAN, "a"], {}, True),
        ([0.5, "a"], {}, False),
    ],
)
def test_a_bad_row_names_the_cast_if_that_would_help(values, options, would_help):
    with pytest.raises(px.SchemaError) as caught:
        px.write_table([{"x": value} for value in values], io.BytesIO(), **options)
    assert ("cast=True" in str(caught.value)) == would_help

"""An extension type's parameters give its values their meaning, so they are never mixed."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px


def periods(unit):
    return pa.table(pd.DataFrame({"x": pd.period_range("2020", periods=2, freq=unit)}))


def intervals(closed):
    return pa.table(pd.DataFrame({"x": pd.interval_range(0, 2, closed=closed)}))


def tensors(shape, **parameters):
    type = pa.fixed_shape_tensor(pa.int32(), shape, **parameters)
    values = pa.array([range(type.storage_type.list_size)], type.storage_type)
    return pa.table({"x": pa.ExtensionArray.from_storage(type, values)})


def stored(tables, folder):
    paths = [folder / f"{number}.parquet" for number in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        pq.write_table(table, path)
    return paths


def by_writer(tables, folder):
    with px.ParquetWriter(file := io.BytesIO()) as writer:
        for table in tables:
            writer.write(table)
    return pq.read_table(file)


def by_merge(tables, folder):
    px.merge(stored(tables, folder), file := io.BytesIO())
    return pq.read_table(file)


def by_dataset(tables, folder):
    return px.read_table(stored(tables, folder)).to_pyarrow()


@pytest.mark.parametrize("join", [by_writer, by_merge, by_dataset])
@pytest.mark.parametrize(
    ("make", "first", "second"),
    [(periods, "D", "M"), (intervals, "left", "right"), (tensors, [2, 3], [3, 2])],
)
def test_only_equal_parameters_are_joined(join, make, first, second, tmp_path):
    same = [make(first)] * 2
    assert join(same, tmp_path)["x"] == pa.concat_tables(same)["x"]
    with pytest.raises(px.SchemaError, match=r"extension<.*{.*extension<.*{") as caught:
        join([make(first), make(second)], tmp_path)
    assert caught.value.column == "x"


@pytest.mark.parametrize("join", [by_writer, by_merge, by_dataset])
def test_a_default_may_be_spelled_out(join, tmp_path):
    tables = [tensors([2, 3]), tensors([2, 3], permutation=[0, 1])]
    assert join(tables, tmp_path).to_pylist() == pa.concat_tables(tables).to_pylist()


def test_a_merge_drops_an_extension_whose_storage_it_changes(tmp_path):
    tables = [tensors([2, 3]), pa.table({"x": pa.array([[7]], pa.list_(pa.int32()))})]
    assert by_merge(tables, tmp_path).to_pylist() == [*tables[0].to_pylist(), {"x": [7]}]

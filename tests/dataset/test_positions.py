"""`num_rows` and `take` of a dataset, also when they are called again."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.dataset import catalog

SIZES = [0, 7, 1, 0, 30, 12, 0]


@pytest.fixture
def root(tmp_path):
    for number, size in enumerate(SIZES):
        (folder := tmp_path / f"k={number}").mkdir()
        table = pa.table({"x": np.arange(size) + 100 * number})
        pq.write_table(table, folder / "f.parquet", row_group_size=5)
    return tmp_path


def test_the_rows_are_those_of_pyarrow(root):
    ours, theirs = px.Dataset(root), ds.dataset(root, partitioning="hive")
    samples = [np.random.default_rng(size).integers(50, size=size) for size in range(0, 60, 3)]
    with ThreadPoolExecutor(3) as threads:
        for rows, table in zip(samples, threads.map(ours.take, samples), strict=True):
            assert table.to_pydict() == theirs.to_table().take(rows).to_pydict()
    assert ours.num_rows == theirs.count_rows() == 50
    assert ours.take([9, 0], ["k"], row_index="n").to_pydict() == {"k": [4, 1], "n": [1, 0]}
    with pytest.raises(IndexError, match="no row 50: there are 50"):
        ours.take([3, 50])


def test_later_calls_open_only_the_files_with_their_rows(root, monkeypatch):
    dataset, opened, open_local = px.Dataset(root), [], catalog.open_local
    dataset.take([0])
    monkeypatch.setattr(
        catalog, "open_local", lambda paths, *rest: opened.extend(paths) or open_local(paths, *rest)
    )
    for each in (dataset, pickle.loads(pickle.dumps(dataset))):
        assert (each.num_rows, list(each.take([49, 7, 48])["x"])) == (50, [511, 200, 510])
    assert opened == [dataset.files[2], dataset.files[5]] * 2


def test_the_schema_is_that_of_all_files(root):
    pq.write_table(pa.table({"x": [0.5], "late": ["a"]}), root / "k=6" / "f.parquet")
    dataset = px.Dataset(root)
    for _ in range(2):
        assert dataset.take([0]).schema == dataset.schema
        assert dataset.take([0], ["late"], binary_type="large")["late"].type == "large_string"


def test_a_change_to_a_file_that_is_not_needed_moves_the_positions(root):
    dataset = px.Dataset(root)
    assert dataset.take([8])["x"][0] == 400
    pq.write_table(pa.table({"x": [1, 2]}), root / "k=1" / "f.parquet")
    assert (dataset.take([8])["x"][0], dataset.num_rows) == (405, 45)
    (root / "k=1" / "f.parquet").unlink()
    with pytest.raises(FileNotFoundError):
        dataset.take([8])


def test_a_remote_file_that_has_changed(tmp_path):
    url = f"memory://{tmp_path.name}"
    px.write_table({"x": [1, 2]}, f"{url}/a.parquet")
    px.write_table({"x": [3, 4]}, f"{url}/b.parquet")
    dataset = px.Dataset([f"{url}/a.parquet", f"{url}/b.parquet"])
    assert list(dataset.take([0, 2])["x"]) == [1, 3]
    px.write_table({"x": [5, 6, 7]}, f"{url}/a.parquet")
    assert (list(dataset.take([0, 2])["x"]), dataset.num_rows) == ([5, 7], 5)
    fsspec.filesystem("memory").rm(url, recursive=True)


def test_a_split_takes_among_the_rows_that_pass_its_filter(root):
    (split,) = px.plan_splits(root, filters=[("x", ">", 508)])
    assert (split.num_rows, list(split.take([2, 0])["x"])) == (7, [511, 509])


@pytest.mark.parametrize("has_footer_key", [False, True])
def test_the_keys_of_one_call_stay_out_of_a_pickle(tmp_path, has_footer_key):
    footer_key, column_key = b"footer key 16 b.", b"column key 16 b."
    encryption = px.Encryption(footer_key, {"x": column_key})
    px.write_table({"x": [1, 2]}, tmp_path / "f.parquet", encryption=encryption)
    dataset = px.Dataset(tmp_path, decryption=px.Decryption(footer_key) if has_footer_key else None)
    keys = px.Decryption(footer_key, {"x": column_key})
    assert list(dataset.take([1], decryption=keys)["x"]) == [2]
    pickled = pickle.dumps(dataset)
    assert (footer_key in pickled, column_key in pickled) == (has_footer_key, False)
    assert list(pickle.loads(pickled).take([0], decryption=keys)["x"]) == [1]

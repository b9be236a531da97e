"""Files and datasets that released versions wrote stay readable."""

import json
import os
import random
import shutil

import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.filter.oracle import check_random_filters
from tests.support.corpus import CHECKOUT, assert_same, read

ROOT = CHECKOUT / os.environ.get("PARQUETX_RELEASED", "../shared/released")


def samples(pattern):
    """Never empty, so that a missing folder shows as a skip or a failure."""
    names = sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob(f"*/{pattern}"))
    return pytest.mark.parametrize("path", names or ["missing"], indirect=True)


@pytest.fixture
def path(request):
    if not ROOT.is_dir():
        problem = f"there are no released files at {ROOT}: set PARQUETX_RELEASED"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(problem)
    return ROOT / request.param


def rows_of(root, **options):
    return sorted(px.read_table(root, **options).to_pylist(), key=lambda row: row["amount"])


@samples("*.parquet")
def test_files(path):
    assert_same(read(path), pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read())
    check_random_filters(random.Random(path.name), path, 4)


@samples("sales")
def test_a_dataset(path):
    rows = json.loads(path.with_suffix(".json").read_text())
    assert rows_of(path) == rows
    for row in rows:
        filters = [("city", "in", [row["city"]]), ("year", "==", row["year"])]
        assert rows_of(path, filters=filters) == [row]


@samples("sales")
@pytest.mark.parametrize(("mode", "kept"), [("append", 0), ("overwrite_partitions", 1)])
def test_a_dataset_takes_more_rows(path, mode, kept, tmp_path):
    rows = json.loads(path.with_suffix(".json").read_text())
    root, new = shutil.copytree(path, tmp_path / "sales"), rows[0] | {"amount": 99}
    data = {name: [value] for name, value in new.items()}
    px.write_dataset(data, root, partition_by=["city", "year"], mode=mode)
    assert rows_of(root) == [*rows[kept:], new]


@samples("sales")
def test_appended_rows_are_read_after_the_old_ones(path, tmp_path):
    root = shutil.copytree(path, tmp_path / "sales")
    old = px.Dataset(root)
    keys = [name for name in old.schema.names if f"{name}=" in old.files[0]]
    new = px.write_dataset(old.read(), root, partition_by=keys, mode="append")
    files = px.Dataset(root).files
    for file in new:
        beside = [each for each in files if os.path.dirname(each) == os.path.dirname(file.path)]
        assert beside[-1] == file.path

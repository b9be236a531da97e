"""`ParquetxEngine` against Dask's own engine, on a cluster of two worker processes."""

import random
import re
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import parquetx as px
from parquetx.integrations.dask import ParquetxEngine
from parquetx.parquet.errors import _COUNTERPARTS
from tests.dataset.folders import snapshot
from tests.scale.test_dask import sample
from tests.storage.conftest import s3, s3_server  # noqa: F401
from tests.support.corpus import CHECKOUT
from tests.support.upstream import run_upstream

# The server comes first, so that the workers inherit its environment.
pytestmark = pytest.mark.usefixtures("s3_server", "client")

OURS = {"engine": ParquetxEngine}


def frame_of(rows=60, start=0, partitions=3):
    frame = sample(start + rows)[start:].set_index("id").drop(columns=["day", "price"])
    return dd.from_pandas(frame, npartitions=partitions)


def assert_reads_alike(where, **options):
    ours, theirs = dd.read_parquet(where, **options, **OURS), dd.read_parquet(where, **options)
    assert ours.divisions == theirs.divisions
    assert_frame_equal(ours._meta, theirs._meta)
    for our_part, their_part in zip(
        *dask.compute(ours.to_delayed(), theirs.to_delayed()), strict=True
    ):
        # Without a row, no dictionary is decoded, and so there are no categories.
        assert_frame_equal(our_part, their_part, check_categorical=not their_part.empty)
    return ours


def spoil(path, column, row_groups):
    """Overwrite the first page header of these chunks."""
    content, metadata = bytearray(path.read_bytes()), pq.read_metadata(path)
    for index in row_groups:
        chunk = metadata.row_group(index).column(metadata.schema.names.index(column))
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        content[start : start + 8] = b"\xff" * 8
    path.write_bytes(content)


@pytest.fixture(scope="module", params=["flat", "hive", "hive with _metadata"])
def written_by_dask(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("dask")
    frame_of().to_parquet(
        root,
        partition_on=["k"] if "hive" in request.param else None,
        write_metadata_file="_metadata" in request.param,
        row_group_size=4,
    )
    return root


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"columns": ["text", "k"], "index": False},
        {"columns": []},
        {"index": "at", "calculate_divisions": True},
        {"calculate_divisions": True, "split_row_groups": 2},
        {"blocksize": "5kB", "split_row_groups": "adaptive", "aggregate_files": True},
        {"filters": [("k", "==", 1)], "columns": ["real"]},
        {"filters": [[("k", "==", 1), ("id", ">", 30)], [("text", "in", ["é3", "é8"])]]},
        {"filters": [("masked", "!=", 12), ("id", "<", 30)], "split_row_groups": 3},
        {"filters": [("id", ">", 1000)]},
        {"categories": ["kind"], "dtype_backend": "numpy_nullable"},
        {"dataset": {"partitioning": {"flavor": "hive", "schema": pa.schema({"k": pa.int64()})}}},
    ],
    ids=lambda options: "-".join(options),
)
def test_reading_gives_the_partitions_of_dasks_engine(written_by_dask, options):
    assert_reads_alike(written_by_dask, **options)


@pytest.mark.parametrize("missing", ["null", "NaN"])
def test_filters_keep_the_rows_that_pandas_does(tmp_path, missing):
    rng, numbers = random.Random(0), np.arange(120)
    columns = {
        "id": numbers,
        "k": numbers % 3,
        "runs": np.where(numbers % 7, numbers // 30, np.nan),
        "sparse": np.where(numbers < 60, np.nan, numbers % 4),
    }
    frame = pd.DataFrame(columns)
    table = pa.table(frame if missing == "null" else columns).replace_schema_metadata()
    pq.write_to_dataset(table, tmp_path, ["k"], row_group_size=5)
    meanings = {
        "==": lambda values, n: values == n,
        "!=": lambda values, n: values != n,
        "<": lambda values, n: values < n,
        ">=": lambda values, n: values >= n,
        "in": lambda values, some: values.isin(some),
        "not in": lambda values, some: ~values.isin(some),
        "is": lambda values, _: values.isna(),
        "is not": lambda values, _: values.notna(),
    }

    def term():
        operator, n = rng.choice(list(meanings)), rng.randrange(4)
        value = None if operator.startswith("is") else [n] if operator.endswith("in") else n
        return rng.choice(["k", "runs", "sparse"]), operator, value

    for _ in range(60):
        filters = [[term() for _ in range(rng.randint(1, 2))] for _ in range(rng.randint(1, 2))]
        masks = [[meanings[op](frame[name], value) for name, op, value in each] for each in filters]
        expected = frame.id[np.any([np.all(each, axis=0) for each in masks], axis=0)]
        split = rng.choice([False, True, 3])
        found = dd.read_parquet(tmp_path, filters=filters, split_row_groups=split, **OURS)
        assert sorted(found.id.compute(scheduler="sync")) == list(expected), (filters, split)


@pytest.mark.parametrize("partition_on", [None, ["k"]])
@pytest.mark.parametrize("filters", [None, [("real", ">", 1)]])
def test_workers_decode_with_parquetx_and_no_patch(tmp_path, client, partition_on, filters):
    frame_of().to_parquet(tmp_path, partition_on=partition_on)
    spoil(next(tmp_path.rglob("part.1.parquet")), "text", [0])
    frame = dd.read_parquet(tmp_path, filters=filters, **OURS)
    with pytest.raises(px.CorruptFileError, match=r"part\.1\.parquet"):
        frame.compute()
    assert frame.real.max().compute() == 59 / 4
    modules = client.run(lambda: pq.ParquetFile.__module__)
    assert set(modules.values()) == {"pyarrow.parquet.core"}


def test_a_filter_skips_pages(tmp_path):
    table = pa.table({"id": range(10_000), "value": range(10_000)})
    path = tmp_path / "a.parquet"
    pq.write_table(table, path, use_dictionary=False, max_rows_per_page=100, write_page_index=True)
    spoil(path, "value", [0])
    frame = dd.read_parquet(path, filters=[("id", ">=", 9998), ("id", "!=", 9999)], **OURS)
    assert frame.value.compute().tolist() == [9998]


@pytest.mark.parametrize(
    "kind", [px.SchemaError, *_COUNTERPARTS.values()], ids=lambda k: k.__name__
)
def test_errors_come_from_workers_with_their_type_and_place(client, kind):
    def fail():
        raise kind("it is bad", file="a.parquet", row_group=1)

    with pytest.raises(kind, match=r"it is bad \(file 'a.parquet', row group 1\)"):
        client.submit(fail, pure=False).result()


@pytest.mark.parametrize("filters", [None, [("a", ">", 1)]])
def test_an_index_without_a_name(tmp_path, filters):
    pd.DataFrame({"a": [1, 2]}, [5, 9]).to_parquet(tmp_path / "a.parquet")
    assert assert_reads_alike(tmp_path, filters=filters).compute().index[-1] == 9


def test_files_keep_their_own_types_and_ranges(tmp_path):
    pd.DataFrame({"a": [1, 2]}).to_parquet(tmp_path / "0.parquet")
    pd.DataFrame({"a": [0.5, None]}, pd.RangeIndex(2, 4)).to_parquet(tmp_path / "1.parquet")
    assert assert_reads_alike(tmp_path).compute().index.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"write_index": False, "compression": None, "custom_metadata": {b"by": b"me"}},
        {"partition_on": ["k", "flag"], "write_metadata_file": True, "row_group_size": 2},
        {"partition_on": "kind", "name_function": "{}.parquet".format, "schema": None},
        {"compression": {"real": "zstd"}, "schema": {"k": pa.int8()}, "write_metadata_file": True},
    ],
    ids=lambda options: "-".join(options),
)
def test_writing_gives_the_files_of_dasks_engine(tmp_path, options):
    frame_of().to_parquet(ours := tmp_path / "ours", **options, **OURS)
    frame_of().to_parquet(theirs := tmp_path / "theirs", **options)
    assert snapshot(ours).keys() == snapshot(theirs).keys()
    for name in (name for name, content in snapshot(ours).items() if content):
        footer, expected = pq.read_metadata(ours / name), pq.read_metadata(theirs / name)
        assert footer.created_by.startswith("parquetx")
        assert (footer.num_rows, footer.num_row_groups) == (
            expected.num_rows,
            expected.num_row_groups,
        )
        assert footer.metadata.get(b"by") == expected.metadata.get(b"by")
        if name.endswith(".parquet"):
            assert_frame_equal(
                *(pq.ParquetFile(root / name).read().to_pandas() for root in (ours, theirs))
            )
    assert_frame_equal(dd.read_parquet(ours).compute(), dd.read_parquet(theirs).compute())


@pytest.mark.parametrize("engines", [(ParquetxEngine, "pyarrow"), ("pyarrow", ParquetxEngine)])
@pytest.mark.parametrize("has_metadata", [False, True])
def test_each_engine_appends_to_the_others_dataset(tmp_path, engines, has_metadata):
    columns = ["flag", "real"]
    old, new = frame_of()[columns], frame_of(start=60)[columns]
    old.to_parquet(
        tmp_path, partition_on="flag", write_metadata_file=has_metadata, engine=engines[0]
    )
    new.to_parquet(tmp_path, partition_on="flag", append=True, engine=engines[1])
    found = assert_reads_alike(tmp_path).compute()
    assert sorted(found.index) == list(range(120))
    assert set(found.flag) == {"False", "True"}


def test_appending_replaces_no_file_after_a_gap(tmp_path):
    frame = frame_of()[["real"]].assign(k=1)
    frame.query("id >= 40").to_parquet(tmp_path, partition_on="k", **OURS)
    frame_of(start=60)[["real"]].assign(k=1).to_parquet(
        tmp_path, partition_on="k", append=True, **OURS
    )
    assert sorted(dd.read_parquet(tmp_path).index.compute()) == list(range(40, 120))


@pytest.mark.parametrize("partition_on", [None, "k"])
def test_a_first_metadata_file_from_an_append_has_the_old_files(tmp_path, partition_on):
    options = {"partition_on": partition_on, **OURS}
    frame_of()[["k"]].to_parquet(tmp_path, **options)
    frame_of(start=60)[["k"]].to_parquet(tmp_path, append=True, write_metadata_file=True, **options)
    assert pq.read_metadata(tmp_path / "_metadata").num_rows == 120
    assert sorted(dd.read_parquet(str(tmp_path)).compute().index) == list(range(120))


def test_overwriting_and_making_metadata_afterwards(tmp_path):
    frame_of(partitions=5).to_parquet(tmp_path, **OURS)
    frame_of(start=60).to_parquet(tmp_path, overwrite=True, max_row_group_size="1MiB", **OURS)
    files = list(map(str, tmp_path.iterdir()))
    dd.io.parquet.create_metadata_file(files, split_every=2, **OURS)
    assert pq.read_metadata(tmp_path / "_metadata").num_rows == 60
    assert assert_reads_alike(str(tmp_path), calculate_divisions=True).divisions == (
        60,
        80,
        100,
        119,
    )


def test_partition_values_stay_text(tmp_path):
    values = ["a/../../b", "100%41", "x=y", "São Paulo", "", None]
    frame = pd.DataFrame({"id": range(6), "k": values})
    dd.from_pandas(frame, npartitions=2).to_parquet(
        root := tmp_path / "a", partition_on="k", **OURS
    )
    assert {path.parent.parent for path in tmp_path.rglob("*.parquet")} == {root}
    assert px.read_table(root).to_pyarrow().sort_by("id")["k"].to_pylist() == values
    for filters in (None, [("id", ">=", 0)], [("k", "!=", "other")]):
        found = dd.read_parquet(root, filters=filters, **OURS).compute().sort_index()
        assert [None if pd.isna(value) else value for value in found.k] == values


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    frame = frame_of()[["at"]]
    frame.to_parquet(tmp_path, **OURS)
    before = snapshot(tmp_path)
    finer = frame.assign(at=frame["at"] + pd.Timedelta(1, "us"))
    with pytest.raises(ValueError, match="lose data"):
        finer.to_parquet(
            tmp_path, coerce_timestamps="ms", compute_kwargs={"scheduler": "sync"}, **OURS
        )
    assert snapshot(tmp_path) == before


def test_storage_options_reach_the_workers(s3):  # noqa: F811
    url, options = s3.url("data"), {"storage_options": s3.options}
    frame_of().to_parquet(url, partition_on="k", write_metadata_file=True, **options, **OURS)
    assert len(s3.keys()) == 3 * 3 + 2
    assert not s3.uploads()
    assert len(assert_reads_alike(url, **options).compute()) == 60
    assert len(assert_reads_alike(url, filters=[("id", "<", 7)], **options).compute()) == 7


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = "".join(page.read_text() for page in (CHECKOUT / "docs").glob("*.md"))
    blocks = re.findall(r"^```py\w*\n(.*?)^```", pages, re.DOTALL | re.MULTILINE)
    (example,) = [block for block in blocks if "ParquetxEngine" in block]
    exec(example, names := {})
    assert names["minutes"].tolist() == [75]


def test_dasks_own_tests_pass_with_the_engine(tmp_path):
    files, plugin = ["dataframe/io/tests/test_parquet.py"], "tests.scale.dask_engine_plugin"
    cases = run_upstream(Path(dask.__file__).parent, files, plugin, tmp_path, "-n2")
    assert sum(bool(case.served) for case in cases) >= 0.85 * len(cases) > 150
    assert not any(case.left_to_pyarrow for case in cases)

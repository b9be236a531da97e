"""However a dataset or a file is cut, each row is read once."""

import pickle
import random
import subprocess
import sys
from itertools import pairwise

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.dataset.folders import put, read


@pytest.fixture
def root(tmp_path):
    """Files of many, no and one row group. Only the last has the column "later"."""
    for key, numbers in {"007": range(100), "a": range(0), "b": range(100, 105)}.items():
        columns = {
            "id": pa.array(numbers, pa.int32()),
            "odd": pa.array(numbers, "int8").cast("bool"),
        }
        put(tmp_path / f"k={key}/f.parquet", columns, row_group_size=10)
    columns = {"id": range(105, 150), "later": ["x" * n for n in range(45)]}
    put(tmp_path / "k=c/f.parquet", columns, row_group_size=20)
    return tmp_path


def joined(splits, **arguments):
    copies = pickle.loads(pickle.dumps(splits))
    return pa.concat_tables([read(split, **arguments) for split in copies])


@pytest.mark.parametrize("size", [1, 200, 450, 1000, 3000, "1GiB"])
def test_every_row_once_with_the_schema_of_the_whole(root, size):
    splits = px.plan_splits(root, size)
    table = joined(splits, row_index="i")
    assert table["id"].to_pylist() == [*range(150)]
    assert table == read(root, row_index="i")
    assert [split.num_rows for split in splits] == [len(split.read()) for split in splits]
    assert all(split.schema == px.read_schema(root) for split in splits)
    if size == "1GiB":
        assert [len(split.files) for split in splits] == [3]
    else:
        assert all(s.size <= size or s.explain().total.row_groups == 1 for s in splits)


@pytest.mark.parametrize("size", [1, 700, "1GiB"])
@pytest.mark.parametrize(
    "filters",
    [
        [("id", "in", [3, 35, 36, 99, 149])],
        [("k", "!=", "b"), ("id", ">", 94)],
        [[("k", "==", "b")], [("later", ">", "xxx")]],
        [("later", "is null"), ("odd", "==", False)],
    ],
)
def test_filters_go_with_the_splits(root, size, filters):
    splits = px.plan_splits(root, size, filters=filters)
    expected = read(root, filters=filters)
    assert len(expected) > 0
    assert joined(splits) == expected
    narrowed = joined(splits, filters=[("id", "<", 110)])
    assert narrowed == expected.filter(pq.filters_to_expression([("id", "<", 110)]))
    assert joined([part for split in splits for part in px.plan_splits(split, 1)]) == expected


def test_row_groups_that_cannot_match_are_in_no_split(root):
    (split,) = px.plan_splits(root, filters=[("id", "in", [3, 35, 45])])
    assert (split.num_rows, len(split.byte_ranges)) == (30, 2)
    assert px.plan_splits(root, filters=[("id", "<", 0)]) == []
    assert px.plan_splits(root, filters=[("k", "==", "z")]) == []


def test_byte_ranges_read_as_the_split_does(root):
    for split in px.plan_splits(root, 700):
        places = zip(split.files, split.byte_ranges, strict=True)
        parts = [px.read_table(file, byte_range=span)["id"].to_pylist() for file, span in places]
        assert [number for part in parts for number in part] == split.read()["id"].to_pylist()


def test_options_go_with_the_splits(root):
    for arguments in (
        {"schema": {"later": "large_string", "id": "int16"}},
        {"read_dictionary": ["later", "k"], "binary_type": "large"},
        {"partitioning": None},
    ):
        table, expected = joined(px.plan_splits(root, 500, **arguments)), read(root, **arguments)
        assert (table.schema, table.to_pylist()) == (expected.schema, expected.to_pylist())


def test_a_file_listed_twice_is_read_twice(root):
    splits = px.plan_splits([root / "k=007/f.parquet"] * 2)
    assert joined(splits)["id"].to_pylist() == [*range(100)] * 2


def test_a_pickle_does_not_grow_with_files_or_row_groups(tmp_path):
    for number in range(30):
        put(tmp_path / f"k={number}/f.parquet", {"id": range(100)}, row_group_size=1)
    splits = px.plan_splits(tmp_path, 10_000)
    assert max(len(pickle.dumps(split)) for split in splits) < 1500


WORKER = """
import pickle, sys
rows = [row for split in pickle.load(sys.stdin.buffer) for row in split.iter_rows()]
pickle.dump(rows, sys.stdout.buffer)
"""


def test_splits_read_in_another_process_and_folder(root, monkeypatch):
    with monkeypatch.context() as patch:
        patch.chdir(root)
        splits = px.plan_splits(".", 500, filters=[("id", ">=", 5)])
    command = [sys.executable, "-c", WORKER]
    rows = pickle.loads(subprocess.check_output(command, input=pickle.dumps(splits)))
    assert rows == read(root).to_pylist()[5:]


@pytest.mark.parametrize("rows", [range(100, 200), range(50), range(200)])
def test_a_file_that_changed_since_is_refused(tmp_path, rows):
    options = {"row_group_size": 10, "compression": "none", "use_dictionary": False}
    path = put(tmp_path / "f.parquet", {"id": range(100)}, **options)
    splits = px.plan_splits(path, 500)
    put(path, {"id": range(100)}, **options)
    assert len(joined(splits)) == 100
    put(path, {"id": rows}, **options)
    for split in splits:
        with pytest.raises(px.StateError, match="changed since it was split") as caught:
            split.read()
        assert caught.value.file == str(path)


def with_duckdb(table, path):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.from_arrow(table).write_parquet(str(path), row_group_size=2048)


WRITERS = {
    "pyarrow": lambda table, path: pq.write_table(table, path, row_group_size=1500),
    "polars": lambda table, path: pl.from_arrow(table).write_parquet(path, row_group_size=1500),
    "duckdb": with_duckdb,
    "parquetx": lambda table, path: px.write_table(table, path, max_row_group_length=1500),
}


def midpoints(path):
    metadata = pq.read_metadata(path)
    for index in range(metadata.num_row_groups):
        chunks = [metadata.row_group(index).column(n) for n in range(metadata.num_columns)]
        start = chunks[0].dictionary_page_offset or chunks[0].data_page_offset
        yield start + sum(chunk.total_compressed_size for chunk in chunks) // 2


@pytest.mark.parametrize("writer", WRITERS)
def test_any_cut_by_bytes_gives_every_row_once(tmp_path, writer):
    path, rng = tmp_path / "f.parquet", random.Random(0)
    WRITERS[writer](pa.table({"k": ["a", "b"] * 4000, "id": range(8000)}), path)
    size, middles = path.stat().st_size, list(midpoints(path))
    assert len(middles) > 3
    with px.ParquetFile(path) as file:
        for index, middle in enumerate(middles):
            expected = pq.ParquetFile(path).read_row_group(index)
            assert file.read(byte_range=(middle, middle + 1)).to_pyarrow() == expected
            assert len(file.read(byte_range=(middle - 9, middle))) == 0
        for count in range(8):
            cuts = sorted([0, size, *rng.choices([*middles, *rng.sample(range(size), 9)], k=count)])
            parts = [
                batch.to_pyarrow()
                for span in pairwise(cuts)
                for batch in file.iter_batches(
                    byte_range=span, filters=[("k", "==", "b")], row_index="i"
                )
            ]
            table = pa.concat_tables(parts)
            assert table["id"].to_pylist() == table["i"].to_pylist() == [*range(1, 8000, 2)]


@pytest.mark.parametrize(
    ("span", "error"), [((5, 4), ValueError), ((-1, 4), ValueError), (4, TypeError)]
)
def test_bad_byte_ranges(root, span, error):
    with pytest.raises(error, match="byte_range"):
        px.read_table(root / "k=b/f.parquet", byte_range=span)


@pytest.mark.parametrize("size", [0, "lots"])
def test_bad_split_sizes(root, size):
    with pytest.raises(ValueError, match="split_size"):
        px.plan_splits(root, size)

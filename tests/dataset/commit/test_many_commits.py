"""`PartitionedWriter.commit()`."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.dataset import published
from parquetx.dataset.commit import listing, series
from parquetx.storage.local_store import LocalStore
from parquetx.storage.tree import ListedFile, Tree
from tests.support.counting import calls_in
from tests.support.kms import decryption, encryption

MODES = ["error", "append", "overwrite", "overwrite_partitions"]
SCHEMA = {"n": "int64", "k": "string"}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def numbers():
    """As pyarrow reads them, which must be as we do."""
    found = pq.read_table("d")["n"].to_pylist()
    assert px.read_table("d")["n"].to_pylist() == found
    return found


def commit(writer, *rows):
    writer.write_rows(rows)
    return writer.commit()


@pytest.mark.parametrize("keys", [None, "k"])
@pytest.mark.parametrize("mode", MODES)
def test_the_mode_applies_once_and_commits_keep_their_order(mode, keys):
    if mode != "error":
        px.write_dataset({"n": [-1], "k": ["a"]}, "d", partition_by=keys)
    with px.PartitionedWriter("d", SCHEMA, partition_by=keys, mode=mode) as writer:
        files = []
        for n in range(3):
            files += commit(writer, (n, "a"))
            assert writer.files == files
        assert [name for name in os.listdir("d") if name.startswith(".")] == []
        writer.write_row((3, "a"))
        assert (writer.rows_written, writer.rows_committed) == (4, 3)
        assert max(numbers()) == 2
    assert numbers() == list(range(-1 if mode == "append" else 0, 4))
    assert writer.close() == writer.files
    assert writer.bytes_written == sum(os.path.getsize(file.path) for file in writer.files)


def test_commits_keep_their_order_if_the_clock_goes_back(monkeypatch):
    times = iter([5000, 5000, 1000])
    monkeypatch.setattr(series, "time", SimpleNamespace(time_ns=lambda: next(times)))
    with px.PartitionedWriter("d", SCHEMA) as writer:
        for n in range(3):
            commit(writer, (n, "a"))
    assert numbers() == [0, 1, 2]


def test_a_partition_is_replaced_by_the_first_commit_that_has_rows_for_it():
    px.write_dataset({"n": [-1, -2, -3], "k": ["a", "b", "c"]}, "d", partition_by="k")
    with px.PartitionedWriter("d", SCHEMA, partition_by="k", mode="overwrite_partitions") as writer:
        (first,) = commit(writer, (1, "a"))
        assert numbers() == [1, -2, -3]
        os.rename(first.path, "d/k=a/compacted.parquet")
        commit(writer, (2, "a"), (3, "b"))
        commit(writer, (4, "a"), (5, "b"), (6, "d"))
    assert numbers() == [1, 2, 4, 3, 5, -3, 6]
    assert os.path.exists("d/_SUCCESS")


def test_two_spellings_of_one_folder_do_not_replace_each_other(monkeypatch):
    with px.PartitionedWriter("d", SCHEMA, partition_by="k", mode="overwrite_partitions") as writer:
        commit(writer, (1, "a"))
        os.symlink("k=a", "d/k=A")  # as where letter case is ignored
        monkeypatch.setattr(LocalStore, "is_link", lambda *_: False)
        commit(writer, (2, "A"))
    os.unlink("d/k=A")
    assert numbers() == [1, 2]


@pytest.mark.parametrize("schema", [None, SCHEMA])
def test_a_commit_without_rows_does_nothing(schema):
    px.write_dataset({"n": [-1]}, "d")
    with px.PartitionedWriter("d", schema, mode="overwrite") as writer:
        assert writer.commit() == []
        assert numbers() == [-1]
        with pytest.raises(px.StateError, match="published nothing"):
            writer.files  # noqa: B018
        files = commit(writer, {"n": 1})
        writer.write({"n": pa.array([], pa.int64()), **({"k": []} if schema else {})})
        assert writer.commit() == []
    assert writer.files == files
    assert sorted(os.listdir("d")) == ["_SUCCESS", os.path.basename(files[0].path)]


def test_an_abort_loses_only_the_rows_since_the_last_commit():
    writer = px.PartitionedWriter("d", SCHEMA, mode="overwrite")
    files = commit(writer, (1, "a"))
    writer.write_row((2, "a"))
    writer.flush()
    with pytest.raises(KeyError), writer:
        raise KeyError
    assert (numbers(), writer.files, writer.close()) == ([1], files, files)
    assert (writer.rows_written, writer.rows_committed, len(os.listdir("d"))) == (2, 1, 2)


def test_a_failed_commit_is_undone_and_the_error_tells_of_the_earlier_ones():
    writer = px.PartitionedWriter("d", SCHEMA, partition_by="k")
    files = commit(writer, (1, "a"), (2, "a"))
    Path("d/k=b").touch()
    with pytest.raises(FileExistsError):
        commit(writer, (3, "a"), (4, "b"))
    os.unlink("d/k=b")
    with pytest.raises(px.StateError, match="failed, and has published only its first 2 rows"):
        writer.close()
    assert (numbers(), writer.files) == ([1, 2], files)
    assert sorted(os.listdir("d")) == ["_SUCCESS", "k=a"]


def test_others_may_append_or_remove_the_dataset_between_commits():
    with px.PartitionedWriter("d", SCHEMA, partition_by="k") as writer:
        commit(writer, (1, "a"))
        px.write_dataset({"n": [2], "k": ["b"]}, "d", partition_by="k", mode="append")
        commit(writer, (3, "c"))
        assert numbers() == [1, 2, 3]
        shutil.rmtree("d")
        commit(writer, (4, "a"))
    assert numbers() == [4]


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda: px.write_dataset({"n": ["x"]}, "d", mode="overwrite"), px.SchemaError),
        (lambda: os.mkdir("d/_delta_log"), px.UnsupportedError),
    ],
)
def test_a_commit_is_refused_if_the_dataset_has_become_another(change, error):
    writer = px.PartitionedWriter("d", SCHEMA)
    commit(writer, (1, "a"))
    change()
    with pytest.raises(error):
        commit(writer, (2, "a"))


@pytest.mark.parametrize("keys", [None, "k"])
@pytest.mark.parametrize("mode", ["append", "overwrite_partitions"])
def test_a_commit_takes_no_more_work_after_many(mode, keys):
    with px.PartitionedWriter("d", SCHEMA, partition_by=keys, mode=mode) as writer:
        calls = [calls_in(lambda: commit(writer, (1, "a"))) for _ in range(12)]
    assert min(calls[-3:]) <= min(calls[1:4])


def test_the_list_of_files_moves_out_of_memory(monkeypatch):
    monkeypatch.setattr(published, "_MOST_IN_MEMORY", 2)
    with px.PartitionedWriter("d", SCHEMA, partition_by="k") as writer:
        files = [file for n in range(7) for file in commit(writer, (n, "ö"))]
    assert writer.files == files
    assert len(writer._published._state[1]) <= 2


def test_a_reader_tells_the_commits_of_one_writer_apart():
    with px.PartitionedWriter("d", SCHEMA, partition_by="k") as writer:
        for n in range(3):
            commit(writer, (n, "a"), (n, "b"))
    files = [ListedFile(file.path, None, ()) for file in writer.files]
    tree = Tree()
    tree.placed = lambda path: 0
    # The second listing has met only half of the third commit.
    assert listing._earlier_runs(files[:3], files[:5], tree, set()) == files[:4]


def test_each_commit_has_its_key_material():
    keys = encryption({"n": "numbers"}, internal_key_material=False)
    options = {"partition_by": "k", "mode": "overwrite_partitions", "encryption": keys}
    with px.PartitionedWriter("d", SCHEMA, **options) as writer:
        for n in range(3):
            assert len(commit(writer, (n, "a"), (n, f"b{n}"))) == 2
    assert px.read_table("d", decryption=decryption())["n"].to_pylist() == [0, 1, 2] * 2


def test_categories_grow_from_commit_to_commit():
    def ordered(*entries):
        return pa.DictionaryArray.from_arrays([len(entries) - 1], entries, ordered=True)

    with px.PartitionedWriter("d", partition_by="k") as writer:
        for entries in (["low"], ["low", "mid"], ["low", "mid", "high"]):
            writer.write(pa.table({"c": ordered(*entries), "k": ordered(*entries)}))
            writer.commit()
    table = px.read_table("d").to_pyarrow()
    assert table["c"].to_pylist() == table["k"].to_pylist() == ["high", "low", "mid"]
    assert table["k"].chunk(0).dictionary.to_pylist() == ["low", "mid", "high"]


@pytest.mark.parametrize("every", [None, 2])
def test_variants_are_shredded_as_the_first_commit_has_decided(every):
    values = [{"a": 1}, {"a": 2}, {"a": "x", "b": 3}, {"b": 4}, 5]
    options = {"mode": "append", "commit_every": every, "variant_shredding": "auto"}
    with px.PartitionedWriter("d", {"v": "variant"}, **options) as writer:
        writer.write({"v": values[:3]})
        writer.commit()
        writer.write_rows({"v": value} for value in values[3:])
    assert px.read_table("d")["v"].to_pylist() == values
    assert (
        len({str(pq.read_metadata(file.path).schema.to_arrow_schema()) for file in writer.files})
        == 1
    )

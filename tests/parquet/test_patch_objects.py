"""The drop-in's objects and pyarrow's meet under `patch`, and after it."""

import abc
import copy
import io
import pickle
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import parquetx as px
import parquetx.parquet as ours

TABLE = pa.table({"x": [1, 2, 3]})
PARTS = {
    "FileMetaData": lambda metadata: metadata,
    "ParquetSchema": lambda metadata: metadata.schema,
    "ColumnSchema": lambda metadata: metadata.schema.column(0),
    "RowGroupMetaData": lambda metadata: metadata.row_group(0),
    "ColumnChunkMetaData": lambda metadata: metadata.row_group(0).column(0),
    "Statistics": lambda metadata: metadata.row_group(0).column(0).statistics,
}


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(TABLE, "file")


def test_pyarrows_writers_take_our_sorting_columns():
    with ours.patch():
        keys = [pq.SortingColumn(0, True)]
        options = ds.ParquetFileFormat().make_write_options(sorting_columns=keys)
        ds.write_dataset(TABLE, "folder", format="parquet", file_options=options)
    pq.write_table(TABLE, "file", sorting_columns=keys)
    for path in ("folder/part-0.parquet", "file"):
        (stored,) = pq.read_metadata(path).row_group(0).sorting_columns
        assert isinstance(stored, ours.SortingColumn)
        assert {stored} == set(keys)


@pytest.mark.parametrize("name", PARTS)
def test_metadata_of_both_kinds_is_comparable(name):
    pq.write_table(pa.table({"y": ["a"]}), "other")
    with ours.patch():
        mine, other = (PARTS[name](pq.read_metadata(path)) for path in ("file", "other"))
        theirs = PARTS[name](pq.ParquetDataset("file").fragments[0].metadata)
        assert isinstance(theirs, getattr(pq, name))
    assert isinstance(mine, getattr(pq, name))
    assert type(theirs) is not type(mine)
    assert [mine == theirs, theirs == mine, mine.equals(theirs), theirs.equals(mine)] == [True] * 4
    assert [other == theirs, theirs == other, theirs.equals(other)] == [False] * 3
    with pytest.raises(TypeError):
        theirs.equals("text")


def test_pyarrow_takes_our_metadata_also_after_the_patch():
    with ours.patch():
        mine, collected = pq.read_metadata("file"), []
        pq.write_table(TABLE, "other", metadata_collector=collected)
        theirs = next(ds.dataset("file").get_fragments()).metadata
        theirs.append_row_groups(mine)
    assert theirs.num_rows == 6
    assert pq.ParquetFile("file", metadata=mine).read() == TABLE
    pq.write_metadata(TABLE.schema, "summary", collected * 3)
    assert pq.read_metadata("summary").num_rows == 9


def test_readers_and_writers_pass_for_pyarrows():
    class Mine(ours.ParquetFile, abc.ABC):
        pass

    dataset = ours.ParquetDataset("file")
    with ours.ParquetWriter("other", TABLE.schema) as writer:
        assert isinstance(writer, pq.ParquetWriter)
    assert isinstance(ours.ParquetFile("file"), pq.ParquetFile)
    assert not isinstance(pq.ParquetFile("file"), Mine)
    assert Mine("file").__class__ is Mine
    assert pq.ParquetDataset("file").equals(dataset)
    for duplicate in (copy.copy(dataset), pickle.loads(pickle.dumps(dataset))):
        assert type(duplicate) is ours.ParquetDataset
        assert duplicate.read() == TABLE


@pytest.mark.parametrize(
    "name", ["ParquetFile", "read_metadata", "read_schema", "read_table", "ParquetDataset"]
)
def test_an_empty_file_has_pyarrows_message(name):
    Path("folder").mkdir()
    Path("folder/empty").touch()
    with Path("folder/empty").open("rb") as file:
        sources = ["folder/empty", file, io.BytesIO(), pa.BufferReader(b"")]
        if name in ("read_table", "ParquetDataset"):
            sources += ["folder", ["folder/empty"]]
        if name == "read_table":
            sources.append(["file", "folder/empty"])
        for source in sources:
            with pytest.raises(pa.ArrowInvalid) as expected:
                getattr(pq, name)(source)
            with pytest.raises(px.CorruptFileError) as caught:
                getattr(ours, name)(source)
            assert (str(caught.value), caught.value.args) == (
                (str(expected.value), expected.value.args)
            )

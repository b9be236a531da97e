"""`rewrite` with `--exclude`, `--where` and `--partition-by`."""

import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.lowlevel import FileWriter
from tests.cli.running import failure, run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_exclude_takes_columns_and_nested_fields():
    pair = {"x": 1, "y": 2}
    by_name = pa.array([[("k", pair)]], pa.map_(pa.string(), pa.scalar(pair).type))
    px.write_table({"a": [1], "s": [pair], "l": [[pair]], "m": by_name, "s.z": [3]}, "in")
    excluded = ["a", "s.x", "l.list.element.y", "m.value.x", "s.z"]
    run("rewrite", "in", "out", *(f"--exclude={name}" for name in excluded))
    kept = {"s": {"y": 2}, "l": [{"x": 1}], "m": [("k", {"y": 2})]}
    assert pq.read_table("out").to_pylist() == [kept]
    assert "no column 'b'" in failure("rewrite", "in", "no", "--exclude", "b")
    assert "its keys" in failure("rewrite", "in", "no", "--exclude", "m.key")
    assert "leaves no column" in failure("rewrite", "out", "no", *(f"--exclude={n}" for n in kept))


def test_exclude_drops_a_column_whose_types_clash():
    os.mkdir("d")
    px.write_table({"n": [1], "bad": [1]}, "d/1")
    px.write_table({"n": [2], "bad": ["x"], "late": [3]}, "d/2")
    run("rewrite", "d", "out", "--exclude", "bad")
    assert pq.read_table("out").to_pydict() == {"n": [1, 2], "late": [None, 3]}


@pytest.mark.parametrize("option", ["--where=k = 1", "--partition-by=k"])
def test_rows_keep_their_pandas_labels(option):
    frame = pd.DataFrame({"k": [1, 0, 1], "n": [5, 6, 7]}, pd.RangeIndex(10, 13, name="i"))
    frame.to_parquet("in")
    run("rewrite", "in", "out", option)
    found = pd.read_parquet("out")
    assert found["n"][found["k"] == 1].to_dict() == {10: 5, 12: 7}


def test_a_filter_keeps_the_sorting():
    keys = [px.SortingColumn("n")]
    px.write_table({"n": list(range(9))}, "in", sorting_columns=keys, max_row_group_length=2)
    run("rewrite", "in", "out", "--where", "n in (1, 7, 8)")
    assert pq.read_metadata("out").row_group(0).sorting_columns == (pq.SortingColumn(0),)


def test_partitions_keep_annotations_keys_and_bloom_filters():
    columns = "required int32 k; required int32 t (TIME(MILLIS,true)); required binary e (ENUM);"
    with FileWriter("raw", f"message m {{ {columns} }}", key_value_metadata={"a": "b"}) as writer:
        group = writer.next_row_group()
        for column in ([1, 2], [5, 6], [b"x", b"y"]):
            group.next_column().write_batch(column)
    run("rewrite", "raw", "in", "--bloom-filter", "k", "--bloom-filter", "t", "--codec", "zstd")
    run("rewrite", "in", "out", "--partition-by", "k", "--encoding", "plain")
    (path,) = Path("out/k=2").iterdir()
    written, given = pq.read_metadata(path), pq.read_metadata("raw")
    assert list(written.schema) == list(given.schema)[1:]
    assert written.metadata[b"a"] == b"b"
    chunk = px.read_metadata(path).row_group(0).column(0)
    assert (chunk.compression, bool(chunk.bloom_filter_offset)) == ("ZSTD", True)
    run("rewrite", "out", "back", "-c", "k", "-c", "t", "-c", "e")
    assert pq.read_table("back").to_pydict() == pq.read_table("raw").to_pydict()


def test_partitions_appear_whole_or_not_at_all():
    os.mkdir("d")
    for n in (1, 2):
        px.write_table({"a": [n], "b": [f"../{n}"], "n": [n]}, f"d/{n}", compression="none")
    run("rewrite", "d", "out", "--partition-by", "a")
    assert "--force" in failure("rewrite", "d", "out", "--partition-by", "b")
    run("rewrite", "out", "other", "--partition-by", "b")
    run("rewrite", "other", "out", "--partition-by", "b", "--partition-by", "a", "-f")
    expected = {"n": [1, 2], "b": ["../1", "../2"], "a": [1, 2]}
    assert pq.read_table("out").to_pydict() == expected
    data = Path("d/2").read_bytes()
    Path("d/2").write_bytes(data[:4] + bytes(20) + data[24:])
    for out in ("out", "new"):
        failure("rewrite", "d", out, "--partition-by", "a", "-f")
    assert pq.read_table("out").to_pydict() == expected
    assert not os.path.exists("new")


def test_an_encrypted_column_names_no_folder():
    Path("keys").write_text('{"footer_key": "%s"}' % ("00" * 16))
    px.write_table({"k": [1], "n": [2]}, "in", encryption=px.Encryption(footer_key=bytes(16)))
    command = ("rewrite", "in", "out", "--keys=keys", "--encrypt=keys", "--partition-by=k")
    assert "would show its values" in failure(*command)
    run(*command, "--allow-plaintext")
    assert run("cat", "out", "--keys=keys") == "n\tk\n2\t1\n"

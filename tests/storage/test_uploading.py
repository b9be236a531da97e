import gc
import io
import os
import random
import subprocess
import sys
import tempfile
import threading

import fsspec
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx import lowlevel
from parquetx.storage.upload import PART_SIZE
from tests.dataset.folders import RemoteHandler

SMALL = pa.table({"a": [1, 2, 3]})
PART = pa.table({"a": [random.Random(0).randbytes(PART_SIZE + 100)]})


def read(data):
    return pq.ParquetFile(io.BytesIO(data)).read()


def writer_with_a_part_sent(s3):
    s3.put("a", b"old")
    sent = threading.Event()
    s3.server.intercept = lambda method, key, query: "partNumber" in query and sent.set()
    writer = px.ParquetWriter(s3.url("a"), storage_options=s3.options)
    writer.write(PART)
    writer.flush()
    assert sent.wait(20)
    return writer


def test_a_small_file_is_one_request(s3):
    px.write_table(SMALL, s3.url("a"), storage_options=s3.options)
    assert [request[:2] for request in s3.take_requests()] == [("PUT", "a")]
    assert read(s3.get("a")) == SMALL


def test_a_part_is_sent_while_the_writer_goes_on(s3):
    s3.put("a", b"old")
    release = threading.Event()
    s3.server.intercept = lambda *_: not release.wait(20) and 403
    with px.ParquetWriter(f"{s3.name}/a", filesystem=s3.filesystem) as writer:
        writer.write(PART)
        writer.flush()
        writer.write({"a": [b"more"]})
        release.set()
    assert [request.method for request in s3.take_requests()] == ["POST", "PUT", "PUT", "POST"]
    assert read(s3.get("a"))["a"].to_pylist() == [PART["a"][0].as_py(), b"more"]


@pytest.mark.parametrize("end", ["abort", "drop", "cycle", "part fails", "completion fails"])
def test_an_unfinished_upload_leaves_nothing(s3, end):
    writer = writer_with_a_part_sent(s3)
    if end == "abort":
        writer.abort()
    elif end.endswith("fails"):
        failing = "PUT" if end == "part fails" else "POST"
        s3.server.intercept = lambda method, *_: method == failing and 403
        with pytest.raises(PermissionError, match=s3.url("a")):
            writer.close()
    else:
        writer.cycle = writer if end == "cycle" else None
        with pytest.warns(UserWarning, match="never closed"):  # noqa: PT031
            del writer
            gc.collect()
        for thread in threading.enumerate():  # if the collector ran in another
            if thread.name == "parquetx-cleanup":
                thread.join()
    assert (s3.keys(), s3.uploads(), s3.get("a")) == (["a"], [], b"old")


def test_an_upload_left_open_at_exit_is_aborted(s3):
    code = f"""if True:
        import os, parquetx as px
        options = {s3.options}
        writer = px.ParquetWriter({s3.url("a")!r}, storage_options=options)
        dataset = px.PartitionedWriter({s3.url("d")!r}, storage_options=options, max_file_size=9999)
        writer.write({{"a": [os.urandom({PART_SIZE})]}})
        writer.flush()
        dataset.write({{"a": [os.urandom(100) for _ in range(200)]}})
        dataset.flush()
    """
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert any("partNumber" in request.query for request in s3.take_requests())
    assert [b"never closed" in line for line in result.stderr.splitlines()] == [True, True]
    assert s3.keys() == s3.uploads() == []


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_leaves_the_upload_alone(s3):
    with writer_with_a_part_sent(s3) as writer:
        if not (child := os.fork()):
            writer.abort()
            os._exit(0)
        os.waitpid(child, 0)
    assert read(s3.get("a")) == PART


@pytest.fixture(params=["s3", "s3 below a folder", "memory", "pyarrow"])
def store(request, tmp_path, monkeypatch):
    """A filesystem, a folder in it, and a function that gives all files there with their bytes."""
    (spool := tmp_path / "spool").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spool))
    if request.param == "memory":
        filesystem, root = request.getfixturevalue("memory"), "/d"
        plain, prefix = filesystem, "/d"
    elif request.param == "pyarrow":
        (tmp_path / "d").mkdir()
        filesystem, root = (
            pa.fs.PyFileSystem(RemoteHandler(fsspec.filesystem("file"))),
            f"{tmp_path}/d",
        )
        plain, prefix = fsspec.filesystem("file"), f"{tmp_path}/d"
    else:
        s3 = request.getfixturevalue("s3")
        filesystem, root = plain, prefix = s3.filesystem, f"{s3.name}/d"
        if request.param != "s3":
            filesystem, root = fsspec.filesystem("dir", path=s3.name, fs=filesystem), "d"

    def contents():
        plain.invalidate_cache()
        return {
            path[len(prefix) + 1 :]: plain.cat_file(path)
            for path in plain.find(prefix)
            if not path.endswith("-lock")
        }

    yield filesystem, root, contents
    assert not any(spool.iterdir())


def test_a_file_shows_under_its_name_only_when_complete(store):
    filesystem, root, contents = store
    px.write_table(SMALL, f"{root}/a[1]", filesystem=filesystem)
    before = contents()
    writer = px.ParquetWriter(f"{root}/a[1]", filesystem=filesystem)
    writer.write(PART)
    writer.flush()
    assert contents()["a[1]"] == before["a[1]"]
    writer.abort()
    assert contents() == before
    px.write_table(SMALL[1:], f"{root}/a[1]", filesystem=filesystem)
    assert {name: read(data) for name, data in contents().items()} == {"a[1]": SMALL[1:]}


def test_the_low_level_writer_takes_a_url(s3):
    schema = "message m { required int32 a; }"
    lowlevel.FileWriter(s3.url("a"), schema, storage_options=s3.options).close()
    assert read(s3.get("a")).column_names == ["a"]


def test_merge_reads_and_writes_urls_at_a_request_a_row_group(s3):
    table = pa.table({f"c{n}": range(60_000) for n in range(5)})
    px.write_table(table, s3.url("a"), storage_options=s3.options, max_row_group_length=20_000)
    s3.take_requests()
    px.merge([s3.url("a")] * 2, s3.url("a"))  # the endpoint is in the environment
    assert [request.method for request in s3.take_requests()] == ["GET"] * 8 + ["PUT"]
    assert read(s3.get("a")) == pa.concat_tables([table] * 2)


def ids(contents):
    """By folder."""
    found = {}
    for name, data in sorted(contents.items()):
        if not name.endswith("_SUCCESS"):
            found.setdefault(name.rpartition("/")[0], []).extend(read(data)["id"].to_pylist())
    return {folder: sorted(numbers) for folder, numbers in found.items()}


def test_overwriting_finds_a_partition_in_any_spelling(store):
    filesystem, root, contents = store
    others = ["a=x y/b=1%25202", "a=z/b=1 2"]
    for folder in ("a=x y/b=1 2", "a=x%20y/b=1 2", *others):
        px.write_dataset({"id": [0]}, f"{root}/{folder}", filesystem=filesystem)
    new = {"id": [1], "a": ["x y"], "b": ["1 2"]}
    options = {"partition_by": ["a", "b"], "mode": "overwrite_partitions", "filesystem": filesystem}
    px.write_dataset(new, f"{root}/", **options)
    assert ids(contents()) == {"a=x%20y/b=1%202": [1]} | {folder: [0] for folder in others}


def test_max_open_files_adds_no_files_and_an_abort_leaves_none(store):
    filesystem, root, contents = store
    options = {"partition_by": "k", "mode": "overwrite", "filesystem": filesystem}
    with px.PartitionedWriter(root, max_open_files=1, **options) as writer:
        for number in range(3):
            writer.write({"id": [number] * 2, "k": [0, 1]})
            writer.flush()
        assert contents() == {}
    before = contents()
    assert (len(before), ids(before)) == (3, {"k=0": [0, 1, 2], "k=1": [0, 1, 2]})
    writer = px.PartitionedWriter(root, max_file_size=2000, **options)
    writer.write({"id": list(range(3000)), "k": [0] * 3000})
    writer.flush()
    writer.abort()
    assert contents() == before

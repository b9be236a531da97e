"""One suite for every store. Each server is on loopback, with dummy credentials."""

import io
import multiprocessing
import os
import pickle
import random
import socket
import socketserver
import tempfile
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import fsspec
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import parquetx as px
import parquetx.parquet as drop_in
from parquetx.dataset.job import Job
from parquetx.storage.upload import PART_SIZE
from tests.stores.azure_server import ACCOUNT, KEY, AzureServer

STORES = ["s3fs", "gcsfs", "adlfs", "pyarrow-s3", "pyarrow-azure", "memory"]
SMALL = pa.table({"id": [1, 2, 3]})


def on(*names):
    return pytest.mark.parametrize("place", names, indirect=True)


class Place(NamedTuple):
    """`plain` is an fsspec filesystem on the same objects, and `put` goes past any filesystem."""

    filesystem: object
    top: str
    plain: object
    put: Callable[[str, bytes], object]
    server: object = None

    def write(self, ids, keys, mode="error", root="d", **options):
        options |= {"partition_by": "k", "mode": mode, "filesystem": self.filesystem}
        return px.write_dataset({"id": ids, "k": keys}, f"{self.top}/{root}", **options)

    def ids(self, source="d"):
        table = px.read_table(f"{self.top}/{source}", filesystem=self.filesystem)
        return sorted(table["id"].to_pylist())

    def objects(self):
        """Those that hold anything."""
        self.plain.invalidate_cache()
        found = self.plain.find(self.top, detail=True).items()
        return {
            path[len(self.top) + 1 :]: self.plain.cat_file(path) for path, d in found if d["size"]
        }

    def stored_ids(self):
        """As pyarrow reads them. There must be no other object."""
        tables = (pq.ParquetFile(io.BytesIO(data)).read() for data in self.objects().values())
        return sorted(number for table in tables for number in table["id"].to_pylist())


@pytest.fixture(scope="module")
def azure():
    server = AzureServer()
    yield server
    server.http.shutdown()


@pytest.fixture(scope="module")
def google():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    endpoint = f"http://127.0.0.1:{port}"
    # `mock.patch.dict` would restore the whole environment, and so take away S3's dummy keys.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STORAGE_EMULATOR_HOST", endpoint)
        patch.setenv("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")
        # gcsfs cancels requests that it no longer needs, which the emulator would print.
        patch.setattr(socketserver.BaseServer, "handle_error", lambda *_: None)
        from gcp_storage_emulator.server import create_server

        server = create_server("127.0.0.1", port, in_memory=True, default_bucket="bucket")
        server.start()
        yield fsspec.filesystem("gs", token="anon", endpoint_url=endpoint, project="dummy")
        server.stop()


@pytest.fixture(params=STORES)
def place(request, tmp_path, monkeypatch):
    (spool := tmp_path / "spool").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spool))
    kind, name = request.param, uuid.uuid4().hex
    if "s3" in kind:
        s3 = request.getfixturevalue("s3")
        filesystem = s3.filesystem if kind == "s3fs" else s3.of_pyarrow()
        yield Place(filesystem, s3.name, s3.filesystem, s3.put, s3.server)
    elif kind in ("adlfs", "pyarrow-azure"):
        server = request.getfixturevalue("azure")
        address = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint=http://{server.authority}/{ACCOUNT}"
        filesystem = plain = fsspec.filesystem("az", connection_string=address)
        if kind != "adlfs":
            ends = {f"{end}_storage_authority": server.authority for end in ("blob", "dfs")}
            ends |= {f"{end}_storage_scheme": "http" for end in ("blob", "dfs")}
            filesystem = pa.fs.AzureFileSystem(ACCOUNT, account_key=KEY, **ends)
        yield Place(
            filesystem, name, plain, lambda key, data: server.put(f"{name}/{key}", data), server
        )
        server.intercept, server.pending_looks = None, 0
    else:
        plain = request.getfixturevalue("google" if kind == "gcsfs" else "memory")
        if kind == "gcsfs":  # the emulator answers the abort of an upload with a server error
            monkeypatch.setattr("gcsfs.retry.is_retriable", lambda error: False)
        top = f"bucket/{name}" if kind == "gcsfs" else f"/{name}"
        yield Place(plain, top, plain, lambda key, data: plain.pipe_file(f"{top}/{key}", data))
    assert not any(spool.iterdir())


@pytest.mark.parametrize("name", ["a.parquet", "000000_0", "k=São Paulo%2F/a[1]"])
def test_one_file(place, name):
    path = f"{place.top}/{name}"
    for table in (SMALL, SMALL[1:]):
        px.write_table(table, path, filesystem=place.filesystem)
        for source in (path, [path]):
            found = px.read_table(source, ["id"], filesystem=place.filesystem)
            assert found.to_pyarrow() == table
    assert (list(place.objects()), place.stored_ids()) == ([name], [2, 3])


def test_an_unfinished_file_leaves_the_old_one(place):
    place.put("a", b"old")
    writer = px.ParquetWriter(f"{place.top}/a", filesystem=place.filesystem)
    writer.write({"a": [random.Random(0).randbytes(PART_SIZE + 100)]})
    writer.flush()
    writer.abort()
    assert place.objects() == {"a": b"old"}


@on("s3fs", "adlfs", "pyarrow-s3")  # pyarrow's Azure filesystem looks for a folder of that name
def test_one_file_takes_no_copy_delete_or_listing(place):
    requests = []
    place.server.intercept = lambda *request: requests.append(request)
    px.write_table(SMALL, f"{place.top}/a", filesystem=place.filesystem)
    assert {key for _, key, _ in requests} <= {"a", ""}
    assert not [method for method, _, query in requests if method == "DELETE" or "prefix" in query]


@pytest.mark.parametrize("ending", ["", "/"])
@pytest.mark.parametrize("has_placeholders", [False, True])
def test_modes(place, ending, has_placeholders):
    if has_placeholders and place.top.startswith("/"):
        pytest.skip("it has real folders")
    for key in ("d/", "d/k=a/", "d/k=none/") if has_placeholders else ():
        place.put(key, b"")
    root = f"d{ending}"
    place.write([0], ["a"], root="d2")
    place.write([1, 2], ["a", "ü/"], root=root)
    with pytest.raises(FileExistsError):
        place.write([3], ["c"], root=root)
    for mode, number, expected in [
        ("append", 3, [1, 2, 3]),
        ("overwrite_partitions", 4, [2, 4]),
        ("overwrite", 5, [5]),
    ]:
        place.write([number], ["a"], mode, root)
        assert place.ids(root) == place.ids("d/*/*.parquet") == expected
        assert place.stored_ids() == [0, *expected]
    assert place.plain.exists(f"{place.top}/d/_SUCCESS")


def test_an_abort_leaves_nothing(place):
    root = f"{place.top}/d"
    writer = px.PartitionedWriter(root, max_file_size=4000, filesystem=place.filesystem)
    writer.write({"id": range(1500)})
    writer.flush()
    writer.abort()
    assert place.objects() == {}


def test_threads_take_turns(place):
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda n: place.write([n, n], ["a", "b"], "overwrite"), range(3)))
    assert place.stored_ids() in ([0, 0], [1, 1], [2, 2])


def test_a_job(place):
    place.write([9], [0])
    options = {"partition_by": "k", "mode": "overwrite", "filesystem": place.filesystem}
    job = Job(f"{place.top}/d", {"id": "int64", "k": "int64"}, **options)
    job.begin()
    receipts = [job.write({"id": [n, n + 2], "k": [0, 1]}, n) for n in (0, 0, 1)]
    job.commit(pickle.loads(pickle.dumps(receipts[1:])))
    assert place.ids() == place.stored_ids() == [0, 1, 2, 3]


def test_the_drop_in_leaves_no_file_of_its_own(place):
    root, options = f"{place.top}/d", {"filesystem": place.filesystem, "basename_template": "p{i}"}
    for behavior, number in ("error", 1), ("overwrite_or_ignore", 2), ("delete_matching", 3):
        table = pa.table({"id": [number], "k": ["a"]})
        drop_in.write_to_dataset(table, root, ["k"], existing_data_behavior=behavior, **options)
        assert drop_in.read_table(root, filesystem=place.filesystem)["id"].to_pylist() == [number]
    place.plain.invalidate_cache()
    assert not [path for path in place.plain.find(place.top) if ".parquetx" in path]
    assert list(place.objects()) == ["d/k=a/p0"]


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/00001-1a2b.metadata.json", "Iceberg"),
    ],
)
def test_a_table_is_no_plain_folder(place, log, name):
    place.write([1], ["a"], root="t")
    place.put(f"t/{log}", b"{}")
    before = place.objects()
    for root, mode in ("t", "append"), ("t/data/deep", "error"), ("", "overwrite"):
        with pytest.raises(px.UnsupportedError, match=f"{name} table"):
            place.write([2], ["a"], mode, root)
    for source in ("t", "t/k=a"):
        with pytest.raises(px.UnsupportedError, match=f"{name} table"):
            place.ids(source)
    assert place.objects() == before


@on("s3fs", "adlfs", "pyarrow-s3", "pyarrow-azure")
@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_is_a_permission_error(place, status):
    place.write([1], ["a"])
    (name,) = place.objects()
    place.server.intercept = lambda *_: status
    for action in (
        place.ids,
        lambda: place.ids(name),
        lambda: place.write([2], ["a"], "append"),
        lambda: px.write_table(SMALL, f"{place.top}/a", filesystem=place.filesystem),
    ):
        with pytest.raises(PermissionError):
            action()


@on("s3fs", "pyarrow-s3")
def test_a_parent_that_cannot_be_listed_is_no_table(place):
    def outside(method, key, query):
        return "lake/d" not in key and "lake%2Fd" not in query and "lake/d" not in query and 403

    place.server.intercept = outside
    place.write([1], ["a"], "append", "lake/d")
    assert place.ids("lake/d") == [1]


@on("adlfs", "pyarrow-azure")
def test_a_copy_that_is_pending_keeps_its_source(place):
    place.server.pending_looks = 1
    job = Job(f"{place.top}/d", SMALL.schema, filesystem=place.filesystem)
    job.begin()
    job.commit([job.write(SMALL, 0)])
    assert place.stored_ids() == [1, 2, 3]


@on("adlfs")
def test_too_many_requests_are_repeated(place):
    place.write([1], ["a"])
    answers = iter([429, 429])
    place.server.intercept = lambda *_: next(answers, None)
    assert place.ids() == [1]


@on("s3fs", "gcsfs", "adlfs")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker(place):
    place.write([1, 2], ["a", "b"])
    dataset = px.Dataset(f"{place.top}/d", filesystem=place.filesystem)
    (split,) = px.plan_splits(dataset)

    def work():
        os._exit(0 if len(dataset.read()) == len(split.read()) == 2 else 1)

    worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0


@on("s3fs", "adlfs")
def test_a_write_on_a_condition(place):
    """Of the other servers, none honours conditions."""
    from parquetx.storage.stores import store_of

    store, path = store_of(place.filesystem), f"{place.top}/lock"
    first = store.put_if(path, b"1", None)
    second = store.put_if(path, b"2", first)
    for version in (None, first):
        with pytest.raises(FileExistsError):
            store.put_if(path, b"3", version)
    assert store.read(path) == (b"2", second)


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (403, PermissionError),
        (401, PermissionError),
        (404, FileNotFoundError),
        (503, OSError),
    ],
)
def test_http_errors_keep_their_cause(status, error, monkeypatch):
    from werkzeug.serving import make_server
    from werkzeug.wrappers import Response

    monkeypatch.setattr("parquetx.storage.pool._PAUSES", (0,))
    server = make_server("127.0.0.1", 0, Response("", status))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with pytest.raises(error) as caught:
        px.read_table(f"http://127.0.0.1:{server.server_port}/a")
    server.shutdown()
    assert type(caught.value) is error


def rewrite(place, number):
    table, root = pa.table({"id": [number]}), f"{place.top}/d"
    drop_in.write_to_dataset(table, root, filesystem=place.filesystem, basename_template="p{i}")


@on("adlfs")
def test_a_copy_that_was_cut_short_does_not_replace_its_source(place):
    rewrite(place, 1)
    place.server.pending_looks, answers = 100, iter([400])
    place.server.intercept = lambda method, key, _: (
        method == "HEAD" and "-old" in key and next(answers, None)
    )
    with pytest.raises(OSError, match="400"):
        rewrite(place, 2)
    assert place.stored_ids() == [1]


@on("s3fs", "pyarrow-s3")
def test_the_drop_in_replaces_a_file_without_the_right_to_delete(place):
    rewrite(place, 1)
    place.server.intercept = lambda method, _, query: (
        method == "DELETE" and "uploadId" not in query and 403
    )
    rewrite(place, 2)
    assert place.ids() == [2]


@on("pyarrow-s3")
def test_a_file_too_large_for_one_copy_is_replaced(place, monkeypatch):
    monkeypatch.setattr("parquetx.storage.object_stores._LARGEST_COPY", 10)
    for number in (1, 2):
        rewrite(place, number)
    assert place.stored_ids() == [2]


@on("s3fs", "adlfs")
def test_a_release_deletes_no_other_holders_lock(place):
    from parquetx.storage.stores import store_of

    lock = store_of(place.filesystem).lock(f"{place.top}/lock")
    place.put("lock", b"another's")
    lock.release(False)
    assert place.objects() == {"lock": b"another's"}


@pytest.mark.parametrize("cache", ["simplecache", "filecache"])
def test_a_caching_filesystem(cache, memory, tmp_path):
    options = {"storage_options": {cache: {"cache_storage": str(tmp_path)}}}
    for _ in range(2):
        px.write_dataset(SMALL, f"{cache}::memory://d", mode="append", **options)
    assert len(px.read_table(f"{cache}::memory://d", **options)) == 6

"""A `ParquetFile` in another process."""

import copy
import io
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import fsspec
import numpy as np
import pytest

import parquetx as px

DATA = {"x": np.arange(20_000)}


@pytest.fixture
def path(tmp_path):
    px.write_table(DATA, tmp_path / "f", compression="none")
    return tmp_path / "f"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_worker_reads_and_sends_a_table_back(path, method):
    file = px.ParquetFile(path, schema={"x": "double"})
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as workers:
        table = workers.submit(file.take, [7, 3]).result()
    assert (table["x"].type, list(table["x"])) == ("double", [7, 3])


def test_a_relative_path_stays_the_same_file(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    file = px.ParquetFile("f")
    monkeypatch.chdir("..")
    assert pickle.loads(pickle.dumps(file)).read().num_rows == file.num_rows == 20_000


def test_a_replaced_file_is_an_error_when_it_is_used(path):
    file = px.ParquetFile(path)
    px.write_table({"x": DATA["x"] + 1}, path, compression="none")
    twice_copied = copy.deepcopy(copy.deepcopy(file))
    with pytest.raises(px.StateError, match="has changed"):
        twice_copied.read()
    assert file.take([0])["x"][0] == 0


def test_copies_close_apart(path):
    with px.ParquetFile(path) as file:
        early = copy.deepcopy(file)
    assert early.take([5])["x"][0] == 5
    late = copy.deepcopy(file)
    assert (late.closed, late.num_rows) == (True, 20_000)
    with pytest.raises(px.StateError, match="closed"):
        late.read()


def test_a_url_and_a_filesystem(path):
    memory, name = fsspec.filesystem("memory"), f"/{path.parent.name}"
    memory.pipe(name, path.read_bytes())
    for file in (px.ParquetFile(f"memory://{name}"), px.ParquetFile(name, filesystem=memory)):
        assert pickle.loads(pickle.dumps(file)).take([9])["x"][0] == 9
    memory.rm(name)


def test_keys_go_along(path):
    px.write_table(DATA, path, encryption=px.Encryption(bytes(16)))
    file = px.ParquetFile(path, decryption=px.Decryption(bytes(16)))
    assert pickle.loads(pickle.dumps(file)).take([9])["x"][0] == 9


@pytest.mark.parametrize("wrap", [bytes, io.BytesIO])
def test_other_sources_are_refused(path, wrap):
    with pytest.raises(TypeError, match="open it by its path"):
        pickle.dumps(px.ParquetFile(wrap(path.read_bytes())))


def test_a_shallow_copy_shares_any_source(path):
    with px.ParquetFile(path.read_bytes()) as file:
        shared = copy.copy(file)
    assert shared.take([5])["x"][0] == 5

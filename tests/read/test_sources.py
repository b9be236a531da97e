"""What a file can be read from, and the life of an open file."""

import io
import mmap
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import parquetx as px
from tests.read.pyarrow_files import written
from tests.support.corpus import read, validated

ROWS = 60_000
TABLE = pa.table({"n": np.arange(ROWS), "s": pa.array(np.arange(ROWS)).cast(pa.string())})
DATA = written(TABLE, row_group_size=20_000, use_dictionary=False)


class Stream:
    def __init__(self, data):
        self.file = io.BytesIO(data)

    def read(self, size=-1):
        return self.file.read(size)


class Seekable(Stream):
    """Counts the bytes that it gives, at most `most` at a time."""

    def __init__(self, data, most=2**31):
        super().__init__(data)
        self.seek, self.tell, self.most, self.given = self.file.seek, self.file.tell, most, 0

    def read(self, size):
        data = self.file.read(min(size, self.most))
        self.given += len(data)
        return data


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data.parquet").write_bytes(DATA)
    return tmp_path / "data.parquet"


@pytest.mark.parametrize(
    "wrap",
    [
        *(bytes, bytearray, memoryview, io.BytesIO, pa.py_buffer, pa.BufferReader, Stream),
        lambda data: Seekable(data, 1000),
    ],
)
def test_memory_and_file_objects(wrap):
    assert read(wrap(DATA)).equals(TABLE)


def test_paths_and_open_files(path):
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        for source in (path, str(path), file, mapped):
            assert read(source).equals(TABLE)
        assert not file.closed


@pytest.mark.parametrize("opened", [False, True])
def test_pipe(tmp_path, opened):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    feeder = threading.Thread(target=pipe.write_bytes, args=[DATA], daemon=True)
    feeder.start()
    if opened:
        with pipe.open("rb") as file:
            assert read(file).equals(TABLE)
    else:
        assert read(pipe).equals(TABLE)
    feeder.join()


def test_what_is_no_source(path):
    with pytest.raises(FileNotFoundError):
        px.read_table(path.with_name("absent"))
    with pytest.raises(IsADirectoryError):
        px.ParquetFile(path.parent)
    with pytest.raises(TypeError, match="cannot read from int"):
        px.read_table(3)
    with path.open() as file, pytest.raises(TypeError, match="'rb'"):
        px.read_table(file)


def test_a_file_objects_error_passes_through():
    source = Seekable(DATA)
    file = px.ParquetFile(source)
    source.file.close()
    with pytest.raises(ValueError, match="closed file"):
        file.read()


def test_closed_file(path):
    with px.ParquetFile(path) as file:
        batches = file.iter_batches(10)
        table = next(batches)
    assert file.closed
    assert repr(file).endswith("data.parquet': 60000 rows, 3 row groups, closed>")
    assert validated(table).equals(TABLE.slice(0, 10))
    for use in (file.read, file.iter_batches, batches.__next__):
        with pytest.raises(px.StateError, match="closed"):
            use()


def test_threads_share_a_file(path):
    for source in (path, Seekable(DATA)):
        with px.ParquetFile(source) as file, ThreadPoolExecutor(4) as pool:
            tables = pool.map(file.read_row_group, [0, 1, 2] * 8)
            assert pa.concat_tables(map(validated, tables)).equals(pa.concat_tables([TABLE] * 8))


def test_threads_share_an_iterator(path):
    batches = px.ParquetFile(path).iter_batches(500)
    with ThreadPoolExecutor(4) as pool:
        shares = pool.map(lambda _: list(map(validated, batches)), range(4))
        tables = [table for share in shares for table in share]
    assert pa.concat_tables(tables).sort_by("n").equals(TABLE)


def test_reads_follow_the_batch_and_the_columns():
    numbers = np.arange(2_000_000)
    data = written(pa.table({"a": numbers, "b": numbers}), row_group_size=len(numbers),
                   compression="none", use_dictionary=False, data_page_size=50_000)  # fmt: skip
    source = Seekable(data)
    batches = px.ParquetFile(source).iter_batches(10_000, columns=["b"])
    assert len(next(batches)) == 10_000
    assert source.given < len(data) / 16
    assert sum(map(len, batches)) == len(numbers) - 10_000
    assert source.given < 0.51 * len(data)

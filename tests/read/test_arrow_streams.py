"""Files, datasets and batches as streams of the Arrow PyCapsule interface."""

import io
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import parquetx as px
from tests.support.engine_rows import CountedFile
from tests.support.process import run_after

TABLE = pa.table({"id": range(1000), "name": [f"n{n}" for n in range(1000)]})


@pytest.fixture
def path(tmp_path):
    px.write_table(TABLE, tmp_path / "a.parquet", max_row_group_length=300)
    return tmp_path / "a.parquet"


@pytest.fixture
def damaged(path):
    """In its last row group."""
    start = pq.read_metadata(path).row_group(3).column(0).data_page_offset
    content = path.read_bytes()
    path.write_bytes(content[:start] + bytes(20) + content[start + 20 :])
    return path


def through_duckdb(stream):
    with duckdb.connect() as db:
        db.register("rows", stream)
        return pa.table(db.sql("from rows"))


def through_writer(stream):
    px.write_table(stream, sink := io.BytesIO())
    return pq.read_table(sink)


CONSUMERS = {
    "pyarrow": pa.table,
    "polars": lambda stream: pl.DataFrame(stream).to_arrow(),
    "duckdb": through_duckdb,
    "table": lambda stream: px.Table(stream).to_pyarrow(),
    "writer": through_writer,
}


@pytest.mark.parametrize("consumer", CONSUMERS)
def test_every_source_is_a_stream(path, consumer):
    write_deltalake(delta := path.with_name("delta"), TABLE)
    for stream in (
        *(px.ParquetFile(path), px.Dataset(path), px.plan_splits(path)[0], px.DeltaSnapshot(delta)),
        *(px.iter_batches(path, 400), px.iter_delta(delta, 400)),
        px.iter_delta(delta, 400, engine="deltalake"),
    ):
        assert stream.schema.names == ["id", "name"]
        assert CONSUMERS[consumer](stream).to_pydict() == TABLE.to_pydict()


@pytest.mark.parametrize("consumer", CONSUMERS)
def test_a_stream_without_rows_has_its_columns(path, consumer):
    stream = px.iter_batches(path, columns=["name"], filters=[("id", "<", 0)])
    assert CONSUMERS[consumer](stream).to_pydict() == {"name": []}


@pytest.mark.parametrize("consumer", CONSUMERS)
def test_an_error_reaches_the_consumer(damaged, consumer):
    kind = px.CorruptFileError if consumer in ("table", "writer") else Exception
    with pytest.raises(kind, match=r"a\.parquet', row group 3, column 'id'"):
        CONSUMERS[consumer](px.iter_batches(damaged, 100))


def test_a_failed_stream_is_not_published(damaged):
    writer = px.ParquetWriter(copy := damaged.with_name("copy"))
    with pytest.raises(px.CorruptFileError):
        writer.write(px.iter_batches(damaged, 100))
    with pytest.raises(px.StateError):
        writer.close()
    assert not copy.exists()


def test_it_is_read_as_it_is_asked_for_and_from_any_thread():
    counted = CountedFile()
    batches = px.iter_batches(counted, 1000)
    reader, share = counted.share_read_by(lambda: pa.RecordBatchReader.from_stream(batches))
    assert share == 0
    with ThreadPoolExecutor(1) as pool:
        batch, share = counted.share_read_by(pool.submit(reader.read_next_batch).result)
    assert batch["id"].to_pylist() == list(range(1000))
    assert share < 0.1


def test_a_dataset_starts_anew_and_batches_go_on(path):
    dataset = px.Dataset(path)
    assert pa.table(dataset) == pa.table(dataset) == TABLE
    batches = dataset.iter_batches(400)
    next(batches)
    batches.__arrow_c_stream__()  # One that is never read takes nothing.
    assert pa.table(batches) == TABLE.slice(400)
    for consumer in CONSUMERS.values():
        with pytest.raises(Exception, match="already read as a stream"):
            consumer(batches)


def test_a_requested_schema_must_have_as_many_fields(path):
    wanted = pa.schema({"id": pa.int64(), "name": pa.large_string()})
    assert pa.table(px.Dataset(path), schema=wanted) == TABLE.cast(wanted)
    with pytest.raises(px.SchemaError, match="1 fields, not 2"):
        px.iter_batches(path).__arrow_c_stream__(wanted.remove(0).__arrow_c_schema__())


@pytest.mark.parametrize("write", [px.write_table, px.write_dataset])
def test_a_writer_keeps_the_labels_of_filtered_rows(tmp_path, write):
    frame = pd.DataFrame({"x": range(9)}, pd.RangeIndex(10, 19, name="n"))
    frame.to_parquet(tmp_path / "a")
    write(px.iter_batches(tmp_path / "a", 2, filters=[("x", ">", 3)]), tmp_path / "b")
    assert pd.read_parquet(tmp_path / "b").equals(frame[4:])


def test_python_exits_while_other_threads_read(path):
    result = run_after(
        f"path = {str(path)!r}\n",
        """
        import atexit, threading
        import pyarrow as pa, pyarrow.dataset as ds, parquetx as px

        atexit.register(lambda: print(len(pa.table(px.Dataset(path)))))
        abandoned = pa.RecordBatchReader.from_stream(px.iter_batches(path, 1))
        abandoned.read_next_batch()
        ahead = ds.Scanner.from_batches(px.iter_batches([path] * 20, 1)).to_reader()
        ahead.read_next_batch()
        endless = pa.RecordBatchReader.from_stream(px.iter_batches([path] * 100, 1))
        threading.Thread(target=endless.read_all, daemon=True).start()
        """,
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "1000\n", "")

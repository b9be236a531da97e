"""`iter_batches` decodes spans of batches, and the next span ahead of the caller."""

import io
import os
import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx._core.runtime.memory import live_allocations, live_bytes
from parquetx.read import stream
from parquetx.read.decoder import TableDecoder
from tests.support.process import run_after

ROWS = 120_000
RNG = np.random.default_rng(0)
TABLE = pa.table(
    {
        "id": np.arange(ROWS),
        "text": [
            f"{number:x} née {'x' * (number % 150)}" for number in RNG.integers(0, 2**40, ROWS)
        ],
        "kind": pa.array(RNG.choice(["a", "b", "c"], ROWS)).dictionary_encode(),
        "items": [None if number % 9 == 0 else [number] * (number % 4) for number in range(ROWS)],
    }
)


def written(table=TABLE, **options):
    pq.write_table(table, sink := io.BytesIO(), data_page_size=20_000, **options)
    return sink.getvalue()


DATA = written(row_group_size=50_000)


@pytest.fixture
def decodes(monkeypatch):
    """Each call of the decoder: its rows, and whether it was ahead of the caller."""
    calls, decode, caller = [], TableDecoder.decode, threading.get_ident()

    def counted(self, parts):
        calls.append((sum(rows.count for rows in parts), threading.get_ident() != caller))
        return decode(self, parts)

    monkeypatch.setattr(TableDecoder, "decode", counted)
    monkeypatch.setattr(stream, "SPAN_BYTES_PER_THREAD", 1 << 20)
    monkeypatch.setattr("parquetx.read.scanner.thread_count", lambda *_: 4)
    return calls


def plain(table):
    return table.set_column(2, "kind", table["kind"].cast(pa.string()))


@pytest.mark.parametrize("size", [999, 30_000, 50_000])
@pytest.mark.parametrize("filters", [None, [("kind", "!=", "b")]])
@pytest.mark.parametrize("has_index", [False, True])
def test_batches_have_their_size_and_all_rows(decodes, size, filters, has_index):
    data = written(row_group_size=50_000, write_page_index=True) if has_index else DATA
    batches = [each.to_pyarrow() for each in px.iter_batches(data, size, filters=filters)]
    assert {len(batch) for batch in batches[:-1]} == {size}
    expected = pq.read_table(io.BytesIO(data), filters=filters)
    assert plain(pa.concat_tables(batches)) == plain(expected)


def test_small_batches_are_decoded_many_at_a_time_and_ahead(decodes):
    batches = px.iter_batches(DATA, 100)
    next(batches)
    assert decodes == [(100, False)]
    assert sum(1 for _ in batches) == ROWS // 100 - 1
    assert len(decodes) < 12
    assert decodes[-2][1]


def test_a_file_object_is_left_alone_between_batches(decodes):
    class Own(io.BytesIO):
        pass

    assert sum(map(len, px.iter_batches(Own(DATA), 1000))) == ROWS
    assert not any(is_ahead for _, is_ahead in decodes)


def test_every_batch_before_a_damaged_page_arrives(decodes):
    data = bytearray(written(row_group_size=50_000, write_page_checksum=True))
    chunk = pq.read_metadata(io.BytesIO(data)).row_group(2).column(0)
    data[chunk.dictionary_page_offset + 100] ^= 1
    count = 0
    with pytest.raises(px.CorruptFileError, match="row group 2"):  # noqa: PT012
        for batch in px.iter_batches(data, 1000):
            count += len(batch)
    assert count == 100_000


def test_rows_that_grow_suddenly_keep_memory_bounded(decodes):
    data = written(pa.table({"text": pa.array([""] * 40_000 + ["x" * 20_000] * 4_000)}))
    before = live_bytes()
    peak = max(live_bytes() for _ in px.iter_batches(data, 100)) - before
    assert peak < 40 << 20  # The table has 80 MB.


def test_the_limit_of_a_batch_is_not_applied_to_a_span():
    assert sum(map(len, px.iter_batches(DATA, 1000, max_decoded_size="256KiB"))) == ROWS


def test_a_stream_that_is_dropped_lets_go_of_everything(decodes):
    before, batches = live_allocations(), px.iter_batches(DATA, 5_000)
    for _ in range(3):
        next(batches)
    del batches
    assert decodes[-1][1]
    assert live_allocations() <= before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_goes_on_and_python_exits_with_a_span_in_flight(tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    script = f"""
        import os, parquetx as px
        from parquetx.read import stream
        stream.SPAN_BYTES_PER_THREAD = 2 << 20
        batches, other = (px.iter_batches({str(tmp_path / "data")!r}, 10_000) for _ in "ab")
        ids = [next(batches)["id"].to_numpy().sum() for _ in range(2)]
        child = os.fork()
        print(sum(ids) + sum(batch["id"].to_numpy().sum() for batch in batches), flush=True)
        if child:
            os.wait()
        next(other), next(other)
    """
    result = run_after("", script, PYTHONWARNINGS="ignore:This process:DeprecationWarning")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.split() == [str(sum(range(ROWS)))] * 2


@pytest.mark.parametrize("filters", [None, [("n", "!=", 3)]])
def test_batches_of_one_chunk_share_its_dictionary(filters):
    names = pa.array([f"name-{index}" for index in range(500)])
    numbers = np.random.default_rng(0).integers(0, 500, 20_000, "i4")
    table = pa.table({"c": pa.DictionaryArray.from_arrays(numbers, names), "n": numbers % 7})
    sink = io.BytesIO()
    pq.write_table(table, sink)
    batches = [b.to_pyarrow() for b in px.iter_batches(sink.getvalue(), 100, filters=filters)]
    assert pa.concat_tables(batches) == pq.read_table(sink, filters=filters)
    dictionaries = [chunk.dictionary for batch in batches for chunk in batch["c"].chunks]
    assert len({dictionary.buffers()[2].address for dictionary in dictionaries}) == 1


@pytest.mark.parametrize("group_rows", [700, 9_000])
@pytest.mark.parametrize("dictionary_bytes", [500, 8_000, 1 << 20])
@pytest.mark.parametrize("batch_size", [7, 256])
def test_a_streamed_dictionary_grows_after_a_fallback(group_rows, dictionary_bytes, batch_size):
    texts = pa.array([None if row % 11 == 0 else f"t{row // 3}" for row in range(9_000)])
    table = pa.table({"c": texts, "l": pa.ListArray.from_arrays(range(9_001), texts)})
    sink = io.BytesIO()
    pq.write_table(
        table,
        sink,
        row_group_size=group_rows,
        dictionary_pagesize_limit=dictionary_bytes,
        data_page_size=100,
        write_batch_size=50,
    )
    batches = px.iter_batches(sink.getvalue(), batch_size, read_dictionary=["c", "l.list.element"])
    read = pa.concat_tables(batch.to_pyarrow() for batch in batches)
    read.validate(full=True)
    assert pa.types.is_dictionary(read["l"].type.value_type)
    assert read.to_pylist() == table.to_pylist()


@pytest.mark.parametrize("index_type", [pa.int8(), pa.int32()])
def test_a_batch_has_the_categories_of_its_own_row_group(index_type):
    indices = pa.array(np.arange(1_000) % 100, index_type)
    groups = [
        pa.DictionaryArray.from_arrays(indices, [f"{group}-{n}" for n in range(100)])
        for group in range(20)
    ]
    sink = io.BytesIO()
    pq.write_table(pa.table({"c": pa.chunked_array(groups)}), sink, row_group_size=1_000)
    batches = px.iter_batches(sink.getvalue(), 1_000)
    assert [batch.to_pyarrow()["c"].chunks for batch in batches] == [[group] for group in groups]


def test_a_stream_may_be_collected_on_a_thread_that_its_span_waits_for(decodes, monkeypatch):
    decode, is_dropped, is_collected = TableDecoder.decode, threading.Event(), threading.Event()

    def collect():
        is_dropped.wait()
        held.clear()

    def waiting(self, parts):
        if len(decodes) == 2:
            (helper := threading.Thread(target=collect, daemon=True)).start()
            helper.join()
            is_collected.set()
        return decode(self, parts)

    monkeypatch.setattr(TableDecoder, "decode", waiting)
    held = [px.iter_batches(DATA, 5_000)]
    next(held[0]), next(held[0])
    is_dropped.set()
    assert is_collected.wait(60)

"""Column readers on files that pyarrow wrote."""

import functools
import io
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.lowlevel import FileReader
from tests.support.inspect_file import InspectedFile

ROWS = 4000
COLUMNS = ["required", "double", "flag", "bytes", "fixed", "lists", "nulls"]


@functools.cache
def sample(version):
    """Small pages, and dictionaries that fill up."""
    rng = random.Random(0)

    def column(make):
        return [make(row) if rng.random() < 0.8 else None for row in range(ROWS)]

    def items(row):
        return [rng.choice([None, row, item]) for item in range(rng.choice([0, 1, 5]))]

    table = pa.table(
        {
            "required": pa.array(range(ROWS), pa.int32()),
            "double": column(lambda row: row // 4 / 3),
            "flag": column(lambda row: row % 3 == 0),
            "bytes": column(lambda row: b"%d\0" % (row // 3) * (row % 3)),
            "fixed": pa.array(column(lambda row: row.to_bytes(3)), pa.binary(3)),
            "lists": column(lambda row: list(range(5000)) if row % 900 == 899 else items(row)),
            "nulls": pa.nulls(ROWS, pa.binary()),
        }
    )
    table = table.cast(table.schema.set(0, pa.field("required", pa.int32(), False)))
    file = io.BytesIO()
    pq.write_table(
        table,
        file,
        data_page_version=version,
        data_page_size=500,
        write_batch_size=100,
        dictionary_pagesize_limit=4000,
        write_page_index=True,
    )
    return table, file.getvalue()


def entries(batch, column):
    """(repetition, definition, value) for each."""
    zeros, values = np.zeros(batch.num_entries, int), iter(batch.values.tolist())
    levels = [zeros if found is None else found for found in (batch.rep_levels, batch.def_levels)]
    result = [
        (repeated, defined, next(values) if defined == column.max_definition_level else None)
        for repeated, defined in zip(*(found.tolist() for found in levels), strict=True)
    ]
    assert list(values) == []
    return result


def shredded(values, name):
    if name != "lists":
        return [(0, int(value is not None and name != "required"), value) for value in values]
    return [
        entry
        for items in values
        for entry in [(min(at, 1), 2 + (v is not None), v) for at, v in enumerate(items or ())]
        or [(0, int(items is not None), None)]
    ]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("name", COLUMNS)
def test_calls_in_random_order(name, version):
    table, data = sample(version)
    expected = shredded(table[name].to_pylist(), name)
    starts = np.array([at for at, entry in enumerate(expected) if entry[0] == 0] + [len(expected)])
    for rng in map(random.Random, range(12)):
        reader, at = FileReader(data).row_group(0).column(name), 0
        column = reader.descriptor
        while reader.has_next:
            call = rng.choice(["batch", "out", "indices", "records", "skip"])
            n = rng.choice([0, 1, 7, 64, 300, 1100])
            end, row = min(at + n, len(expected)), np.searchsorted(starts, at)
            if call in ("records", "skip"):
                end = starts[min(row + n, ROWS)]
            if call == "skip":
                assert reader.skip(n) == min(n, ROWS - row)
                at = end
                continue
            if call == "records":
                batch = reader.read_records(n)
            elif call == "indices" and reader.has_indices:
                batch = reader.read_indices(n)
                batch = batch._replace(values=reader.dictionary()[batch.values])
                assert batch.num_entries == end - at or not reader.has_indices
                end = at + batch.num_entries
            elif call == "out":
                batch = reader.read_batch(out=np.empty(n, column.dtype))
            else:
                batch = reader.read_batch(n)
            assert entries(batch, column) == expected[at:end]
            at = end
        assert at == len(expected)
        assert reader.read_batch().num_entries == reader.read_records(1).num_entries == 0


@pytest.mark.parametrize("name", ["required", "double", "flag", "fixed", "lists"])
def test_nothing_is_written_beyond_the_values(name):
    reader = FileReader(sample("1.0")[1]).row_group(0).column(name)
    width = reader.descriptor.dtype.itemsize
    while reader.has_next:
        memory = np.full(200 * width, 0xA5, np.uint8)
        batch = reader.read_batch(out=memory.view(reader.descriptor.dtype)[:67])
        assert (memory[batch.values.nbytes :] == 0xA5).all()
        assert np.shares_memory(memory, batch.values) or not len(batch.values)


def test_unfit_arrays_are_refused():
    reader = FileReader(sample("1.0")[1], batch_size=5).row_group(0).column("required")
    read_only, strided = np.frombuffer(bytes(16), "i4"), np.zeros(8, "i4")[::2]
    for out in (np.zeros(4), np.zeros(4, ">i4"), np.zeros((2, 2), "i4"), read_only, strided, [0]):
        with pytest.raises(TypeError, match="out must be"):
            reader.read_batch(out=out)
    with pytest.raises(ValueError, match="at most 4"):
        reader.read_batch(5, out=np.zeros(4, "i4"))
    assert reader.read_batch().values.tolist() == [0, 1, 2, 3, 4]


def test_indices_stop_where_the_dictionary_was_given_up():
    group = FileReader(sample("1.0")[1]).row_group(0)
    reader = group.column("required")
    count = reader.read_indices(ROWS).num_entries
    assert reader.dictionary().tolist() == list(range(count))
    with pytest.raises(px.StateError, match="not dictionary-encoded"):
        reader.read_indices()
    assert reader.read_batch().values.tolist() == list(range(count, ROWS))
    assert group.column("flag").dictionary() is None


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("name", ["double", "lists"])
def test_pages(name, version):
    data, index = sample(version)[1], COLUMNS.index(name)
    file, inspected = FileReader(data), InspectedFile(data)
    chunk, column = inspected.chunk(index), file.row_group(0).column(name)
    rows = {at.offset: at.first_row_index for at in inspected.offset_index(chunk).page_locations}
    for raw, loaded, stored in zip(
        column.pages(), column.pages(decompress=True), inspected.pages(chunk), strict=True
    ):
        assert (raw.offset, raw.data) == (stored.offset, stored.body)
        assert raw.size == stored.header_size + len(stored.body)
        assert raw.first_row_index == rows.get(raw.offset)
        assert raw.header.num_values == stored.details.num_values
        levels = raw.header.definition_levels_size + raw.header.repetition_levels_size
        body, size = raw.data[levels:], raw.header.uncompressed_size - levels
        if raw.header.is_compressed:
            body = pa.decompress(body, size, "snappy", asbytes=True)
        assert loaded.data == raw.data[:levels] + body
        assert file.read_page(0, name, raw.offset) == raw
        assert file.read_page(0, index, raw.offset, decompress=True) == loaded
    with pytest.raises(ValueError, match="an offset in this column chunk"):
        file.read_page(0, name, 4)


def test_a_failed_reader_does_not_look_finished():
    data = bytearray(sample("1.0")[1])
    *_, last = FileReader(data).row_group(0).column(0).pages()
    data[last.offset + last.size - len(last.data)] ^= 0x55
    with FileReader(data) as file:
        reader = file.row_group(0).column(0)
        with pytest.raises(px.CorruptFileError, match="row group 0, column 'required', page"):
            reader.read_batch()
        with pytest.raises(px.StateError, match="has failed"):
            reader.read_batch()
    with pytest.raises(px.StateError, match="file is closed"):
        reader.read_batch()

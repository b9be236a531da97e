"""Tables and columns through pickle, judged by pyarrow."""

import copy
import pickle
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import parquetx as px
from tests.support.process import run_after
from tests.support.random_data import random_table

WORDS = [f"{number:04} is longer than a view, é" for number in range(2000)]
LISTS = [[number] * 4 for number in range(2000)]
IDS = pa.array([3, 7] * 1000, pa.int8())
ARRAYS = {
    "bool": pa.array([True, None, False, False] * 500),
    "string": pa.array(WORDS),
    "view": pa.array(WORDS, pa.string_view()),
    "list": pa.array(LISTS),
    "fixed list": pa.array(LISTS, pa.list_(pa.int64(), 4)),
    "list view": pa.array(LISTS, pa.list_view(pa.int64())),
    "nested views": pa.array([[word] for word in WORDS], pa.list_(pa.string_view())),
    "struct": pa.array([{"a": word} for word in WORDS]),
    "map": pa.array([[(word, 1)] for word in WORDS], pa.map_(pa.string(), pa.int8())),
    "dictionary": pa.array(["a", None, "b", "c"] * 500).dictionary_encode(),
    "sparse": pa.UnionArray.from_sparse(IDS, [pa.array(WORDS), pa.array(LISTS)], None, [3, 7]),
    "dense": pa.UnionArray.from_dense(
        IDS, pa.array(range(2000), pa.int32()), [pa.array(WORDS), pa.array(LISTS)], None, [3, 7]
    ),
    "runs": pc.run_end_encode(pa.array([word for word in WORDS[:500] for _ in range(4)])),
}


def apart(value):
    buffers = []
    return pickle.dumps(value, 5, buffer_callback=buffers.append), buffers


def validated(table):
    result = table.to_pyarrow()
    result.validate(full=True)
    return result


@pytest.mark.parametrize("seed", range(20))
def test_slices_of_random_tables(seed):
    rng = random.Random(seed)
    whole = random_table(rng, 70, columns=4).replace_schema_metadata({"key": b"\xff"})
    source = pa.concat_tables([whole.slice(rng.randrange(20)), whole])
    start, length = rng.randrange(60), rng.choice([0, 1, 9, 200])
    table, expected = px.Table(source).slice(start, length), source.slice(start, length)
    message, buffers = apart(table)
    copies = [pickle.loads(pickle.dumps(table, protocol)) for protocol in (0, 4, 5)]
    for result in map(validated, [*copies, pickle.loads(message, buffers=buffers)]):
        assert result.schema.equals(expected.schema, check_metadata=True)
        assert result.equals(expected)


@pytest.mark.parametrize("name", ARRAYS)
def test_a_slice_carries_only_its_rows(name):
    table = px.Table({"x": ARRAYS[name]})
    for part in (table.slice(1001, 6), px.Table({"x": ARRAYS[name].slice(1001, 6)})):
        message = pickle.dumps(part)
        assert validated(pickle.loads(message))["x"].to_pylist() == ARRAYS[name][1001:1007].tolist()
        assert len(message) < 1200
        assert b"0999" not in message
        assert b"1007" not in message


@pytest.mark.parametrize("name", ["string", "view", "fixed list", "list view", "struct"])
def test_buffers_out_of_band_are_not_copied(name):
    message, buffers = apart(px.Table({"x": ARRAYS[name]}))
    result = validated(pickle.loads(message, buffers=buffers))["x"].chunk(0)
    assert len(message) < 800
    assert result.buffers()[-1].address == ARRAYS[name].buffers()[-1].address


def test_chunks_that_share_a_dictionary_store_it_once():
    encoded = pa.array(WORDS).dictionary_encode()
    chunks = pa.chunked_array([encoded.slice(start, 100) for start in range(0, 2000, 100)])
    message, buffers = apart(px.Table({"x": chunks}))
    assert sum(len(buffer.raw()) for buffer in buffers) < 1.01 * encoded.nbytes
    assert validated(pickle.loads(message, buffers=buffers))["x"].equals(chunks)


def test_misaligned_buffers():
    message, buffers = apart(px.Table({"x": np.arange(9.0)})["x"])
    shifted = [memoryview(b"." + buffer.raw())[1:] for buffer in buffers]
    values = pickle.loads(message, buffers=shifted).to_numpy()
    assert values.flags.aligned
    assert values.tolist() == list(range(9))


@pytest.mark.parametrize("name", ARRAYS)
def test_damaged_buffers_are_refused_or_still_valid(name):
    rng = random.Random(name)
    message, buffers = apart(px.Table({"x": ARRAYS[name]}))
    for position, buffer in enumerate(buffers):

        def loaded(data, position=position):
            return pickle.loads(
                message, buffers=[*buffers[:position], data, *buffers[position + 1 :]]
            )

        for data in (b"", buffer.raw()[:-1]):
            with pytest.raises(pickle.UnpicklingError, match="the column 'x' is damaged"):
                loaded(data)
        for _ in range(20):
            data = bytearray(buffer.raw())
            data[rng.randrange(len(data))] ^= 0x80
            try:
                table = loaded(data)
            except pickle.UnpicklingError:
                continue
            assert len(table.to_pyarrow()["x"].to_pylist()) == 2000


def test_columns_must_have_the_length_of_their_table():
    restore, (root, columns, _, *rest) = px.Table({"x": [1, 2]}).__reduce__()
    with pytest.raises(pickle.UnpicklingError, match="do not fit"):
        restore(root, columns, 3, *rest)


def test_rows_keep_their_pandas_labels(tmp_path):
    frame = pd.DataFrame({"x": range(9)}, pd.RangeIndex(10, 19, name="n"))
    px.write_table(frame, tmp_path / "f")
    table = pickle.loads(pickle.dumps(px.ParquetFile(tmp_path / "f").take([7, 2])))
    pd.testing.assert_frame_equal(table.to_pandas(), frame.iloc[[7, 2]])


def test_only_a_deep_copy_has_its_own_memory():
    values = np.arange(5)
    table = px.Table({"x": values})
    assert np.shares_memory(copy.copy(table)["x"].to_numpy(), values)
    assert not np.shares_memory(copy.deepcopy(table)["x"].to_numpy(), values)
    assert copy.deepcopy(table["x"]).to_pylist() == [0, 1, 2, 3, 4]
    assert copy.deepcopy(table.select([])).num_rows == 5


def test_it_needs_no_pyarrow():
    script = """
import pickle, parquetx as px
table = px.Table({"v": [{"a": 1}], "n": [2**100]}, {"v": "variant", "n": "int128"})
assert pickle.loads(pickle.dumps(table, 5)).to_pylist() == [{"v": {"a": 1}, "n": 2**100}]
"""
    result = run_after("import sys; sys.modules['pyarrow'] = None", script)
    assert (result.returncode, result.stderr) == (0, "")

"""What a notebook shows, `head`, indexing a column, and matrices."""

import io
import itertools
import random
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.support.random_data import random_table

MARKUP = '</td><script>alert("&")</script>'


def parsed(value):
    """The texts of its cells by row, and all of its text."""
    root = ElementTree.fromstring(value._repr_html_())
    tags = {"div", "b", "table", "thead", "tbody", "tr", "th", "td"}
    assert {element.tag for element in root.iter()} <= tags
    return [[cell.text or "" for cell in row] for row in root.iter("tr")], "".join(root.itertext())


def metadata_of(table, decryption=None, **options):
    px.write_table(table, file := io.BytesIO(), **options)
    return px.read_metadata(file.getvalue(), decryption=decryption)


def test_a_table_as_html():
    rows, text = parsed(px.Table({"n": [1, None], "s": ["null", "a\n"], "l": [[{"a": 1.5}], []]}))
    assert rows[0] == ["n", "s", "l"]
    assert rows[1][:2] == ["int64", "string"]
    assert rows[2:] == [["1", "'null'", "[{a: 1.5}]"], ["null", r"'a\n'", "[]"]]
    assert text.startswith("parquetx.Table: 2 rows, 3 columns")


def test_text_stays_text():
    table = pa.table({MARKUP: [{MARKUP: MARKUP}], "\x01\u202e": [MARKUP]}, metadata={MARKUP: ""})
    for value in (px.Table(table), px.Table(table).schema, metadata_of(table)):
        assert MARKUP in parsed(value)[1]
        assert r"\x01\u202e" in parsed(value)[1]


def test_wide_and_long_tables_are_cut():
    table = px.Table(dict.fromkeys(map(str, range(1000)), np.arange(30)))
    assert "10 more rows and 950 more columns" in parsed(table)[1]
    assert "900 more" in parsed(table.schema)[1]
    assert "950 more columns is 95.0%" in parsed(metadata_of(table))[1]
    assert len(table._repr_html_()) < 100_000


def test_large_values_are_not_converted():
    long = pa.ListArray.from_arrays([0, 2**20], np.arange(2**20))
    text = pa.array(["é" * 2**21])
    table = px.Table({"l": long, "s": text, "d": text.dictionary_encode()})
    table._repr_html_()  # The first call imports modules.
    tracemalloc.start()
    try:
        rows, peak = parsed(table)[0], tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [cell[:5] for cell in rows[2]] == ["[0, 1", "'éééé", "'éééé"]
    assert peak < 500_000


def test_odd_values():
    twins = pa.StructArray.from_arrays([[1], [2]], ["a", "a"])
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    bad_text = pa.array([b"\xff"]).view(pa.string())
    zone = pa.array([0], pa.timestamp("s", "No/Where"))
    rows, _ = parsed(px.Table({"t": twins, "u": union, "b": bad_text, "z": zone}))
    assert rows[2][:3] == ["{a: 1, a: 2}", "?", "'\ufffd'"]
    variants = px.Table({"v": [{"a": [1]}, "x" * 100_000]}, {"v": "variant"})
    assert parsed(variants)[0][2:] == [["{a: [1]}"], ["<a large variant>"]]
    assert parsed(px.Table({}))[0] == []
    assert "0 rows" in parsed(metadata_of(px.Table({"x": [1]}).head(0)))[1]


@pytest.mark.parametrize("seed", range(5))
def test_every_type_is_shown(seed):
    rows, _ = parsed(px.Table(random_table(random.Random(seed), 8, columns=10)))
    assert len(rows) == 10
    assert "?" not in itertools.chain(*rows)


def test_shares_of_the_file():
    rng = np.random.default_rng(0)
    table = pa.table({"wide": rng.random(4000), "narrow": rng.integers(9, size=4000)})
    pq.write_table(table, file := io.BytesIO(), row_group_size=1000)
    groups = list(map(pq.read_metadata(file).row_group, range(4)))
    sizes = [sum(group.column(n).total_compressed_size for group in groups) for n in (0, 1)]
    rows, _ = parsed(px.read_metadata(file.getvalue()))
    assert rows[1][:3] == ["wide", "DOUBLE", "SNAPPY"]
    assert [row[5] for row in rows[1:]] == [f"{size / sum(sizes):.1%}" for size in sizes]


def test_a_column_without_its_key():
    key, table = bytes(16), {"secret": np.arange(999.0), "open": np.arange(999.0)}
    encryption = px.Encryption(key, {"secret": b"s" * 16})

    def refuse(metadata):
        raise RuntimeError("no access")

    for decryption in (px.Decryption(key), px.Decryption(key, key_retriever=refuse)):
        rows, _ = parsed(metadata_of(table, decryption, encryption=encryption))
        assert rows[1][2] == "encrypted"
        assert 45 < float(rows[2][5].removesuffix("%")) < 50


def test_head():
    table = px.Table({"x": list(range(9))})
    assert table.head()["x"].to_pylist() == [0, 1, 2, 3, 4]
    assert [len(table.head(n)) for n in (0, 2, 99, -2, -99)] == [0, 2, 9, 7, 0]


def test_a_column_is_indexed_like_a_list():
    values = ["a", None, "c", "d", "e"]
    column = px.Table({"x": pa.chunked_array([values[:2], values[2:]])})["x"]
    assert [column[np.int8(index)] for index in range(-5, 5)] == values * 2
    assert (list(column), list(reversed(column)), "c" in column) == (values, values[::-1], True)
    ends = [None, -9, -2, 0, 1, 4, 9]
    for key in itertools.starmap(slice, itertools.product(ends, ends, [None, 2, -1, -3, 2**70])):
        assert column[key].to_pylist() == values[key]
    for index in (5, -6, 2**70):
        with pytest.raises(IndexError, match=f"no row {index}: there are 5"):
            column[index]
    with pytest.raises(TypeError):
        column["a"]
    assert list(px.Table({"x": np.arange(3000)})["x"]) == list(range(3000))


@pytest.mark.parametrize("shape", [(6, 4), (6, 2, 3), (0, 3), (0, 2, 3), (6, 1)])
@pytest.mark.parametrize("dtype", ["f2", "i8", "M8[us]", "?"])
def test_a_matrix_keeps_its_shape(shape, dtype):
    matrix = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    px.write_table({"x": matrix}, file := io.BytesIO())
    np.testing.assert_array_equal(
        px.read_table(file.getvalue())["x"].to_numpy(), matrix, strict=True
    )
    part = px.Table({"x": matrix})["x"][2:5].to_numpy()
    np.testing.assert_array_equal(part, matrix[2:5], strict=True)
    assert np.shares_memory(part, matrix) == (dtype != "?" and len(matrix) > 0)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_tensor_has_its_logical_shape(order):
    stored = np.arange(5 * 24).reshape(5, 2, 3, 4)
    type = pa.fixed_shape_tensor(pa.int64(), (2, 3, 4), permutation=order)
    array = type.wrap_array(pa.FixedSizeListArray.from_arrays(stored.ravel(), 24))
    expected = stored.transpose(0, *(axis + 1 for axis in order))
    assert expected.shape == array.to_numpy_ndarray().shape
    result = np.asarray(px.Table({"x": array[1:]})["x"], copy=False)
    np.testing.assert_array_equal(result, expected[1:], strict=True)
    assert np.shares_memory(result, stored)
    twice = px.Table({"x": pa.chunked_array([array, array])})["x"].to_numpy()
    np.testing.assert_array_equal(twice, np.concatenate([expected, expected]), strict=True)


@pytest.mark.parametrize("parameters", ["", "[]", '{"shape": [3]}', '{"shape": [-1, -2]}'])
def test_a_tensor_that_is_described_wrongly_is_a_list(parameters):
    marks = {"ARROW:extension:name": "arrow.fixed_shape_tensor"}
    field = pa.field(
        "x", pa.list_(pa.int8(), 2), True, marks | {"ARROW:extension:metadata": parameters}
    )
    assert px.Table({"x": [[1, 2]]}, pa.schema([field]))["x"].to_numpy().tolist() == [[1, 2]]


def test_fixed_lists_with_nulls():
    column = px.Table({"x": pa.array([None, [1, None], [3, 4]], pa.list_(pa.int8(), 2))})["x"]
    np.testing.assert_array_equal(column[1:].to_numpy(), [[1, np.nan], [3, 4]], strict=True)
    rows = column.to_numpy()
    assert (rows.shape, rows[0], rows[2].tolist()) == ((3,), None, [3, 4])
    empty = px.Table({"x": pa.array([[], []], pa.list_(pa.int8(), 0))})["x"]
    assert empty.to_numpy().shape == (2, 0)

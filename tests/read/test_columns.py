"""Choosing columns, and the form in which they are read."""

import dataclasses
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import parquetx as px
from tests.read.pyarrow_files import written
from tests.support import handmade as hm
from tests.support.corpus import read, read_in_batches

PAIR = pa.struct({"x": pa.int8(), "y": pa.string()})
NESTED = written(
    pa.table(
        {
            "point": pa.array([{"x": 1, "y": "a"}, None], PAIR),
            "point.x": [10, 20],
            "route": pa.array([[{"x": 2, "y": "b"}, None], []], pa.list_(PAIR)),
            "places": pa.array([[("k", {"x": 3, "y": "c"})], None], pa.map_(pa.string(), PAIR)),
        }
    )
)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["point.x"], {"point.x": [10, 20]}),
        (["point.y"], {"point": [{"y": "a"}, None]}),
        (["point.y", "point"], {"point": [{"x": 1, "y": "a"}, None]}),
        (["route.y", "point.x"], {"route": [[{"y": "b"}, None], []], "point.x": [10, 20]}),
        (["route.list.element.x"], {"route": [[{"x": 2}, None], []]}),
        (["places.value.y"], {"places": [[("k", {"y": "c"})], None]}),
        (["places.key"], {"places": [[{"key": "k"}], None]}),
        ([], {}),
    ],
)
def test_selection(names, expected):
    table = px.read_table(NESTED, names)
    assert list(table.to_pydict().items()) == list(expected.items())
    assert table.num_rows == 2


@pytest.mark.parametrize(("name", "match"), [("Rout", "route"), ("point.yy", "point.y")])
@pytest.mark.parametrize("option", ["columns", "read_dictionary"])
def test_mistyped_name_lists_near_matches(option, name, match):
    with pytest.raises(KeyError, match=f"did you mean '{match}'"):
        px.read_table(NESTED, **{option: [name]})


def test_row_group_selection():
    file = px.ParquetFile(written(pa.table({"x": range(6)}), row_group_size=2))
    assert file.read(row_groups=[2, 0, 0]).to_pydict() == {"x": [4, 5, 0, 1, 0, 1]}
    assert [b["x"].to_pylist() for b in file.iter_batches(3, row_groups=[2, 1])] == [[4, 5, 2], [3]]
    assert len(file.read(row_groups=[])) == 0
    with pytest.raises(IndexError, match="the file has 3"):
        file.read_row_group(3)


@pytest.mark.parametrize(
    ("choice", "type"),
    [("binary", pa.string()), ("large", pa.large_string()), ("view", pa.string_view())],
)
def test_binary_type(choice, type):
    table = read(NESTED, binary_type=choice)
    assert table["point"].type["y"].type == type
    assert px.read_schema(NESTED, binary_type=choice).to_pyarrow() == table.schema


@pytest.mark.parametrize(
    "options", [{}, {"dictionary_pagesize_limit": 100}, {"use_dictionary": False}], ids=str
)
def test_read_dictionary_with_fallback_and_differing_dictionaries(options):
    words = [f"word {n // 3}" if n % 7 else None for n in range(900)]
    data = written(pa.table({"x": words}), row_group_size=300, write_batch_size=20, **options)
    for table in (
        read(data, read_dictionary=["x"]),
        read_in_batches(data, 170, read_dictionary=["x"]),
    ):
        assert table["x"].type == pa.dictionary(pa.int32(), pa.string())
        assert table["x"].to_pylist() == words


def test_categories_keep_their_order_and_unused_entries():
    array = pa.DictionaryArray.from_arrays([2, None, 0], ["low", "mid", "high"], ordered=True)
    assert read(written(pa.table({"x": array})))["x"].chunk(0).equals(array)


def test_categories_keep_their_order_after_a_fallback():
    data = hm.one_column(
        hm.column("x", type=hm.BYTE_ARRAY),
        hm.dictionary_page(hm.byte_arrays(b"low", b"high"), 2),
        hm.page_v1(hm.byte_arrays(b"new", b"high"), 2),
    )
    array = read(data, read_dictionary=["x"])["x"].chunk(0)
    assert array.dictionary.to_pylist() == [b"low", b"high", b"new"]
    assert array.indices.to_pylist() == [2, 1]


@pytest.mark.parametrize("row_group_size", [128, 1000])
def test_more_values_than_the_index_type_can_number(row_group_size):
    """In one row group, the first dictionary fills the index type and the others fall back."""
    indices = pa.array(range(128), pa.int8())
    chunks = [
        pa.DictionaryArray.from_arrays(indices, [f"{letter}{n}" for n in range(128)])
        for letter in "abc"
    ]
    table = pa.table({"x": pa.chunked_array(chunks)})
    result = read(written(table, row_group_size=row_group_size))
    assert result.schema == table.schema
    assert result.to_pylist() == table.to_pylist()


@pytest.mark.parametrize("repetition", [hm.REQUIRED, hm.REPEATED])
def test_over_2_gib_of_strings(repetition):
    size, count = 1 << 20, 2100
    levels = ([1] * count, [0, 1] * (count // 2)) if repetition == hm.REPEATED else ()
    data = hm.one_column(
        hm.column("x", repetition, hm.BYTE_ARRAY),
        hm.dictionary_page(hm.byte_arrays(b"a" * size, b"b" * (size + 1)), 2),
        hm.page_v1(hm.indices(0, 1) + hm.runs([1] * count), count, *levels, encoding=8),
    )
    column = read(data)["x"]
    strings = pc.list_flatten(column) if levels else column
    assert strings.type == pa.binary()
    assert pc.binary_length(strings).to_pylist() == [size] + [size + 1] * (count - 1)
    assert strings[-1].as_py() == b"b" * (size + 1)


def test_properties_are_frozen_and_picklable():
    properties = px.ReaderProperties(batch_size=np.int64(1), read_dictionary=["point.y"])
    assert pickle.loads(pickle.dumps(properties)) == properties
    assert hash(properties) == hash(dataclasses.replace(properties))
    with pytest.raises(dataclasses.FrozenInstanceError):
        properties.batch_size = 2
    file = px.ParquetFile(NESTED, properties=properties)
    assert [len(batch) for batch in file.iter_batches()] == [1, 1]
    assert [len(batch) for batch in file.iter_batches(batch_size=2)] == [2]


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("batch_size", 0, ValueError),
        ("batch_size", 1.5, TypeError),
        ("binary_type", "huge", ValueError),
        ("binary_type", "", ValueError),
        ("int96_unit", "day", ValueError),
        ("read_dictionary", "x", TypeError),
        ("read_dictionary", False, TypeError),
        ("use_threads", 4, TypeError),
        ("use_thread", True, TypeError),
        ("columns", "point", TypeError),
        ("properties", {}, TypeError),
    ],
)
def test_bad_options(name, value, error):
    with pytest.raises(error, match=name):
        px.read_table(NESTED, **{name: value})

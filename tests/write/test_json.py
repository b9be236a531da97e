"""What a `json` column takes."""

import enum
import json
import random
from dataclasses import make_dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px

VALUES = [
    {"k": [1, -(2**63), 2**70, 0.1, 1e300, None, True, {}, []], 'é"\n': "\\\0😀"},
    [],
    0,
    2.5,
    False,
]


def stored(value):
    return px.Table({"x": [value]}, schema={"x": "json"})["x"].to_pylist()[0]


def test_values_are_printed_as_the_standard_library_does(tmp_path):
    texts = [json.dumps(value, separators=(",", ":"), ensure_ascii=False) for value in VALUES]
    with px.ParquetWriter(tmp_path / "t", {"x": "json"}) as writer:
        writer.write_rows({"x": value} for value in VALUES)
        writer.write({"x": VALUES})
        writer.write(pd.DataFrame({"x": [*VALUES, np.nan]}))
        writer.write({"x": pd.Series(VALUES)})
    assert pq.read_table(tmp_path / "t")["x"].to_pylist() == [*texts * 3, None, *texts]


def test_other_values_that_json_holds():
    red, point = enum.Enum("Color", {"RED": "red"}).RED, make_dataclass("Point", "x")(1)
    value = {red: (red, point, Decimal("0.10"), np.float32(0.5), np.arange(2), pd.NA)}
    assert stored(value) == '{"red":["red",{"x":1},0.10,0.5,[0,1],null]}'
    assert stored(b' {"a": 1} ') == ' {"a": 1} '


def test_a_refused_row_leaves_nothing(tmp_path):
    endless = []
    endless.append(endless)
    refused = [
        "hello",
        "",
        "NaN",
        b'"\xff"',
        [1, np.nan],
        np.inf,
        {1: 2},
        [b"a"],
        ["\ud800"],
        endless,
    ]
    with px.ParquetWriter(tmp_path / "t", {"n": "int8", "x": "map<string, list<json>>"}) as writer:
        for row, value in enumerate(refused):
            with pytest.raises(px.SchemaError, match=rf"row {row}: .*column 'x\."):
                writer.write_row((1, {"k": ["1", value]}))
        writer.write_row((2, {"k": [{"a": 1}, None]}))
    assert pq.read_table(tmp_path / "t").to_pylist() == [{"n": 2, "x": [("k", ['{"a":1}', None])]}]


def test_text_is_judged_as_the_standard_library_does():
    generator = random.Random(0)
    pieces = [*'{}[],:" -.e01\\\n', '"a"', '"a":', "true", "null", "1e999", r'"\ud800"', r"\u00"]
    texts = ["".join(generator.choices(pieces, k=generator.randint(1, 6))) for _ in range(4000)]
    for text in [*texts, '{"a":1,"a":[{"b":{}},2]}', '{"a":1,}', "[1}", '{"a":[1]]']:
        try:
            json.loads(text)
        except ValueError:
            with pytest.raises(px.SchemaError, match="does not fit json"):
                stored(text)
        else:
            assert stored(text) == text
    assert len(stored("[" * 100_000 + "]" * 100_000)) == 200_000


@pytest.mark.parametrize(
    "type", [pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())], ids=str
)
def test_arrow_strings_are_checked(type, tmp_path):
    table = pa.table({"x": pa.array([["bad"], ["1", None], ["[]", "worse"]], pa.list_(type))})
    with px.ParquetWriter(tmp_path / "t", {"x": "list<json>"}) as writer:
        with pytest.raises(px.SchemaError, match=r"row 1: 'worse' does not fit json.*'x'"):
            writer.write(table.slice(1))
        writer.write(table.slice(1, 1))
    assert pq.read_table(tmp_path / "t")["x"].to_pylist() == [["1", None]]


def test_a_column_that_is_json_already_is_copied_as_it_is(tmp_path):
    px.write_table({"x": pa.array(["NaN"], pa.json_())}, tmp_path / "t", schema={"x": "json"})
    assert pq.read_table(tmp_path / "t")["x"].to_pylist() == ["NaN"]

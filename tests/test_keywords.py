"""The options as an editor, a type checker and `help()` see them."""

import dataclasses
import io
import pickle
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest

import parquetx as px
from parquetx.read.keywords import BatchOptions
from parquetx.write.keywords import WriteOptions

ACCEPTED = [
    'px.write_table({}, "a", compression="zstd", column_encoding={"a": "auto"}, threads=2)',
    'px.write_dataset({}, "a", max_file_size="1GiB", compression={"a": "ZSTD", "b": None})',
    'px.read_table("a", limit=5, schema={"a": "int8"}, partitioning=None, int96_unit="ms")',
    'px.ParquetFile("a").iter_rows(batch_size=5, filters=[], row_groups=[0])',
]
REFUSED = [
    'px.write_table({}, "a", compresion="zstd")',
    'px.write_table({}, "a", compression="zsdt")',
    'px.write_dataset({}, "a", partition_cols=["k"])',
    'px.read_table("a", limit="5")',
    'px.Dataset("a", binary_type="huge")',
]


@pytest.mark.unchecked
def test_mypy_refuses_wrong_names_and_values(tmp_path):
    (script := tmp_path / "use.py").write_text(
        "\n".join(["import parquetx as px", *ACCEPTED, *REFUSED])
    )
    command = ["-m", "mypy", "--no-site-packages", script]  # the peers' types take long to read
    result = subprocess.run(
        [sys.executable, *command, "--cache-dir", tmp_path / "cache"],
        cwd=Path(__file__).parent.parent,
        capture_output=True,
        text=True,
    )
    lines = set(map(int, re.findall(r"use\.py:(\d+): error:", result.stdout)))
    first = 2 + len(ACCEPTED)
    assert lines == set(range(first, first + len(REFUSED))), result.stdout + result.stderr


@pytest.mark.parametrize(
    ("keywords", "properties"),
    [(BatchOptions, px.ReaderProperties), (WriteOptions, px.WriterProperties)],
)
def test_the_keywords_are_the_fields_of_the_properties(keywords, properties):
    fields = {field.name: field.type for field in dataclasses.fields(properties)}
    assert keywords.__annotations__ == fields


def test_help_shows_the_keywords():
    text = pydoc.render_doc(px.read_table)
    assert all(name in text for name in ("limit", "schema", "filters", "read_dictionary"))
    assert "max_file_size" in pydoc.render_doc(px.write_dataset)
    for function in px.read_table, px.ParquetFile.read:
        assert "\n\nOther keywords:\n    arrow_extensions_enabled" in pydoc.getdoc(function)


@pytest.mark.parametrize(
    ("call", "meant"),
    [
        (lambda path: px.read_table(path, colums=["a"]), "'columns'"),
        (lambda path: px.iter_batches(path, n_rows=1), "'limit'"),
        (lambda path: px.ParquetFile(path).read(ofset=1), "'offset'"),
        (lambda path: px.write_dataset({}, path.parent, partition_cols=["k"]), "'partition_by'"),
        (lambda path: px.write_table({}, path, statistics=True), "'write_statistics'"),
    ],
)
def test_an_unknown_name_suggests_from_all_of_the_functions_own(tmp_path, call, meant):
    px.write_table({"a": [1]}, path := tmp_path / "a.parquet")
    with pytest.raises(TypeError, match=f"did you mean {meant}") as caught:
        call(path)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_an_option_of_another_call_points_to_that_call():
    with pytest.raises(TypeError, match="write_dataset takes partition_by"):
        px.write_table({"a": [1]}, io.BytesIO(), partition_cols=["a"])
    with pytest.raises(TypeError, match="give it to a method that reads"):
        px.ParquetFile(b"", columns=["a"])

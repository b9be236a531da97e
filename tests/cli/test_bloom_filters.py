"""Bloom filters in `meta`, `rewrite` and `verify`."""

import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.cli.running import failure, invoke, run
from tests.support.corpus import corpus_file
from tests.support.inspect_file import InspectedFile

TABLE = pa.table(
    {"id": range(100), "name": [f"n{n}" for n in range(100)], "tags": [[n] for n in range(100)]}
)


@pytest.fixture
def path(tmp_path):
    px.write_table(TABLE, tmp_path / "f.parquet", bloom_filter_options=["id", "name"])
    return tmp_path / "f.parquet"


def filtered(path):
    query = "select path_in_schema from parquet_metadata(?) where bloom_filter_length > 0"
    return [row[0] for row in duckdb.execute(query, [str(path)]).fetchall()]


def test_meta(path):
    lines = [line.split("\t") for line in run("meta", path).splitlines()]
    assert lines[-3:] == [["column", "bloom filter"], ["id", "144"], ["name", "144"]]
    (group,) = json.loads(run("meta", "--json", path))["row_groups"]
    assert [chunk["bloom_filter_length"] for chunk in group["columns"]] == [144, 144, None]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ["id", "name"]),
        (["-c", "tags", "-c", "name"], ["name"]),
        (["--bloom-filter", "tags"], ["id", "name", "tags, list, element"]),
        (["--drop-bloom-filters"], []),
        (["--drop-bloom-filters", "--bloom-filter", "name"], ["name"]),
    ],
)
def test_rewrite(path, options, expected):
    run("rewrite", path, path, *options)
    assert filtered(path) == expected
    assert run("verify", "--quirks", path) == f"{path}: ok\n"


def test_rewrite_names_an_unknown_column(path):
    assert "nmae" in failure("rewrite", path, path, "--bloom-filter", "nmae")


def test_rewrite_keeps_the_filters_of_a_later_input_with_other_paths(tmp_path):
    paths = [tmp_path / name for name in ("a.parquet", "b.parquet", "out.parquet")]
    pq.write_table(TABLE, paths[0])
    options = {"use_compliant_nested_type": False, "bloom_filter_options": {"tags.list.item": True}}
    pq.write_table(TABLE.select(["tags", "id", "name"]), paths[1], **options)
    run("rewrite", *paths)
    assert filtered(paths[2]) == ["tags, list, element"]


@pytest.mark.parametrize(
    ("column", "position", "damage", "finding"),
    [
        (0, 16, bytes(32), "fault: row group 0, column 'id', page 1: the bloom filter lacks a"),
        (1, 112, bytes(32), "fault: row group 0, column 'name', page 1: the bloom filter lacks a"),
        (0, 0, b"\xff", "fault: row group 0, column 'id': the bloom filter at offset"),
        (0, 1, b"\xfe\x7f", "is damaged"),
        (0, 1, b"\x82", "129 bytes are not whole blocks"),
        (0, 1, b"\xc0", "bloom_filter_length is 144, but should be 176"),
        (0, 4, b"\x2c", "unchecked: row group 0, column 'id': the bloom filter is of an unknown"),
    ],
)
def test_verify_finds_damage(path, column, position, damage, finding):
    data = bytearray(path.read_bytes())
    start = InspectedFile(bytes(data)).chunk(column).meta_data.bloom_filter_offset + position
    data[start : start + len(damage)] = damage
    path.write_bytes(data)
    result = invoke("verify", path)
    assert result.exit_code == (3 if "unchecked" in finding else 1)
    assert finding in result.stdout


@pytest.mark.parametrize("name", ["stats", "with_length"])
def test_verify_reads_the_filters_of_other_writers(name, tmp_path):
    source = corpus_file(f"apache/data_index_bloom_encoding_{name}.parquet")
    assert run("verify", source).endswith(": ok\n")
    data = bytearray(source.read_bytes())
    start = InspectedFile(bytes(data)).chunk().meta_data.bloom_filter_offset + 16
    data[start : start + 1024] = bytes(1024)
    (tmp_path / "f.parquet").write_bytes(data)
    assert "the bloom filter lacks a value" in invoke("verify", tmp_path / "f.parquet").stdout

"""A commit does not end what a logger's rows can tell of its schema."""

import sqlite3

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px

ROWS = [
    {"id": 0, "error": None, "at": {"file": None}, "tags": []},
    {"id": 1, "error": None, "at": None, "tags": None},
    {"id": 2, "error": None, "at": {"file": "a.py"}, "tags": []},
    {"id": 3, "error": "full", "at": {"line": 7}, "tags": ["x"]},
    {"id": 4, "late": 1.5},
    {"id": 5},
]


@pytest.mark.parametrize("commit_every", [1, 2, "1B"])
@pytest.mark.parametrize("partition_by", [None, "error"])
def test_null_columns_get_types_and_late_keys_columns(tmp_path, commit_every, partition_by):
    options = {"commit_every": commit_every, "partition_by": partition_by}
    with px.PartitionedWriter(tmp_path, mode="append", **options) as writer:
        writer.write_rows(ROWS)
    read = px.read_table(tmp_path).to_pyarrow().sort_by("id")
    expected = pa.Table.from_struct_array(pa.array(ROWS))
    assert read.to_pydict() == expected.to_pydict()
    assert writer.rows_written == writer.rows_committed == len(ROWS)
    assert writer.bytes_written == sum(path.stat().st_size for path in tmp_path.rglob("*.parquet"))


def test_a_bad_row_changes_no_type_and_rows_keep_their_numbers(tmp_path):
    rows = [{"id": 0, "x": None}, {"id": "one", "x": 1}, {"id": 2, "x": "a"}, {"id": 3, "x": 3}]
    errors = []
    px.write_dataset(
        [*rows, {"id": 4, "late": 1}],
        tmp_path,
        mode="append",
        commit_every=1,
        infer_schema_length=4,
        on_bad_row=lambda _, error: errors.append(error.reason[:5]),
    )
    assert px.read_table(tmp_path).to_pylist() == [rows[0], rows[2]]
    assert errors == ["row 1", "row 3", "row 4"]


def test_a_cursor_goes_on_in_the_new_files(tmp_path):
    database = sqlite3.connect(":memory:")
    cursor = database.execute("values (0, null), (1, null), (2, null), (3, 'a'), (4, 'b')")
    px.write_dataset(cursor, tmp_path, mode="append", commit_every=2)
    database.close()
    files = sorted(tmp_path.glob("*.parquet"))
    values = [value for file in files for value in pq.read_table(file)[1].to_pylist()]
    assert values == [None, None, None, "a", "b"]


def test_an_overwrite_applies_once(tmp_path):
    with px.PartitionedWriter(tmp_path, mode="overwrite") as writer:
        writer.write_row({"id": 0, "x": None})
        writer.commit()
        writer.write_row({"id": 1, "x": "a"})
    assert px.read_table(tmp_path).to_pydict() == {"id": [0, 1], "x": [None, "a"]}


def test_a_new_type_must_fit_the_files_of_others(tmp_path):
    writer = px.PartitionedWriter(tmp_path, mode="append", commit_every=1)
    writer.write_row({"id": 0, "x": None})
    px.write_dataset({"id": [1], "x": ["a"]}, tmp_path, mode="append")
    with pytest.raises(px.SchemaError, match="'x'"):
        writer.write_row({"id": 2, "x": 2})
    assert px.read_table(tmp_path).to_pydict() == {"id": [0, 1], "x": [None, "a"]}


def test_it_grows_beside_keys_variants_and_casts(tmp_path):
    key = bytes(16)
    rows = [{"id": 0.0, "v": {"a": 1}, "x": None}, {"id": 1.0, "v": {"a": 2}, "x": "a"}]
    px.write_dataset(
        rows,
        tmp_path,
        mode="append",
        commit_every=1,
        cast=True,
        schema_overrides={"id": "int8", "v": "variant"},
        variant_shredding="auto",
        encryption=px.Encryption(key, {"x": key}),
    )
    assert px.read_table(tmp_path, decryption=px.Decryption(key, {"x": key})).to_pylist() == rows


def test_a_map_of_empty_dicts_takes_the_type_of_its_first_value(tmp_path):
    rows = [{"tags": {}}, {"tags": {"a": None, "b": 1}}, {"tags": {"c": 2}}]
    px.write_dataset(rows, tmp_path, mode="append", commit_every=1)
    maps = px.read_table(tmp_path).to_pyarrow()["tags"].to_pylist()
    assert [{"tags": dict(pairs)} for pairs in maps] == rows

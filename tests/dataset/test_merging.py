"""`merge` of folders and globs, and of some columns under new names."""

import datetime as dt
import json
import random

import duckdb
import fsspec
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.lowlevel import FileWriter
from tests.cli.running import run
from tests.filter.oracle import check_random_filters
from tests.support.corpus import assert_same, read
from tests.support.random_data import random_table


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d").mkdir()


def values(path="out", column="x"):
    return pq.read_table(path)[column].to_pylist()


def write_parts(root="d"):
    for number in (10, 2, 1):
        px.write_table({"x": [number]}, f"{root}/part-{number}.parquet")


def test_folders_and_globs(tmp_path):
    write_parts()
    (tmp_path / "d/README.md").write_text("notes")
    px.merge(tmp_path / "d", "out")
    assert values() == [1, 2, 10]
    px.merge(["out", "d/part-1*", "d/part-2.parquet"], "out")
    assert values() == [1, 2, 10, 1, 10, 2]
    with pytest.raises(FileNotFoundError, match="no file matches"):
        px.merge("d/*.csv", "out")


def test_a_folder_on_a_store(tmp_path):
    root = f"memory://{tmp_path.name}"
    write_parts(f"{root}/d")
    px.merge(f"{root}/d", f"{root}/out")
    assert px.read_table(f"{root}/out")["x"].to_pylist() == [1, 2, 10]
    with pytest.raises(ValueError, match="each row twice"):
        px.merge(f"{root}/d/", f"{root}/d/all.parquet")
    fsspec.filesystem("memory").rm(root, recursive=True)


def test_rows_are_never_doubled(tmp_path):
    write_parts()
    (tmp_path / "link").symlink_to("d")
    for target in ("d/all.parquet", "link/all.parquet", "d/part-1.parquet"):
        with pytest.raises(ValueError, match="each row twice"):
            px.merge("d", target)
    with pytest.raises(ValueError, match="each row twice"):
        px.merge("d/p*", "d/parts.parquet")
    px.merge("d/p*", "d/all.parquet")
    assert values("d/all.parquet") == [1, 2, 10]


def test_partition_values_are_never_lost_unasked():
    px.write_dataset({"k": [1, 2], "x": [3, 4]}, "d", partition_by="k")
    for sources in ("d", "d/*/*.parquet", ["d/k=1", "d/k=2"]):
        with pytest.raises(px.SchemaError, match="in the folders' names"):
            px.merge(sources, "out")
    px.merge("d/k=2", "out")
    assert values() == [4]
    px.merge("d", "out", columns=["x"])
    assert values() == [3, 4]


@pytest.mark.parametrize("seed", range(12))
def test_random_columns_under_new_names(seed):
    rng = random.Random(seed)
    table = random_table(rng, 150, depth=2)
    for name in ("d/a", "d/b"):
        px.write_table(table, name, max_row_group_length=70, bloom_filter_options=True)
    columns = rng.sample(table.column_names, rng.randint(1, table.num_columns))
    rename = {name: f"né {name}" for name in columns if rng.random() < 0.5}
    px.merge("d", "out", columns=columns, rename=rename)
    names = [rename.get(name, name) for name in columns]
    assert_same(read("out"), read("d", columns).rename_columns(names))
    theirs = pq.read_table("d/a", columns=columns).rename_columns(names)
    assert pq.read_schema("out").equals(theirs.schema)
    group = pq.read_metadata("out").row_group(0)
    paths = [group.column(index).path_in_schema for index in range(group.num_columns)]
    assert paths == [column.path for column in pq.ParquetFile("out").schema]
    check_random_filters(rng, "out", 2)
    run("verify", "out")  # It raises if it finds a fault.


def test_sources_need_agree_only_in_the_kept_columns():
    user = {"name": "Ada", "age": 36}
    pq.write_table(pa.table({"a": [1], "b": ["x"], "users": [[user]], "old": [0.5]}), "d/1")
    pq.write_table(pa.table({"users": [[user | {"age": "?"}]], "b": ["y"], "a": [2]}), "d/2")
    px.merge("d", "out", columns=["b", "users.name", "a"], rename={"a": "b", "b": "a"})
    expected = [("x", [{"name": "Ada"}], 1), ("y", [{"name": "Ada"}], 2)]
    assert duckdb.sql("select a, users, b from read_parquet('out')").fetchall() == expected
    assert pl.read_parquet("out").rows() == expected


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"columns": ["xx"]}, KeyError, "did you mean 'x'"),
        ({"columns": []}, ValueError, "needs one"),
        ({"columns": "x"}, TypeError, "columns"),
        ({"columns": ["map.value"]}, px.SchemaError, "would mean something else"),
        ({"columns": ["x"], "rename": {"map": "m"}}, KeyError, "in rename, there is no column"),
        ({"rename": {"x": "map"}}, px.SchemaError, "2 columns have this name"),
        ({"rename": ["x"]}, TypeError, "old names to new ones"),
        ({"key_value_metadata": {"a": 1}}, TypeError, "only str and bytes"),
        ({"progress": "yes"}, TypeError, "True or a function"),
    ],
)
def test_mistakes_leave_the_target(options, error, message, tmp_path):
    px.write_table({"x": [1], "map": pa.array([[(1, 2)]], pa.map_("int8", "int8"))}, "d/a")
    with pytest.raises(error, match=message):
        px.merge("d", "out", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["d"]


@pytest.mark.parametrize(("inner", "value"), [("a_tuple", [{"n": 7}]), ("b_tuple", [7])])
def test_a_new_name_keeps_the_meaning_of_an_old_writers_list(inner, value):
    lists = f"required group a (LIST) {{ repeated group {inner} {{ required int32 n; }} }}"
    with FileWriter("d/a", f"message m {{ {lists} }}") as writer:
        writer.next_row_group().next_column().write_batch([7], def_levels=[1], rep_levels=[0])
    px.merge("d", "out", rename={"a": "b"})
    assert values("d/a", "a") == values("out", "b") == [value]


def test_a_variant_is_kept_whole():
    px.write_table({"v": [{"a": 1}]}, "d/a", schema={"v": "variant"}, variant_shredding="auto")
    columns = ["v.metadata", "v.value", "v.typed_value.a.value"]
    with pytest.raises(px.SchemaError, match="would mean something else"):
        px.merge("d", "out", columns=columns)


def test_sorting_holds_up_to_the_first_column_that_is_left_out():
    keys = [px.SortingColumn(name) for name in "abc"]
    px.write_table({"a": [1], "b": [1], "c": [1]}, "d/a", sorting_columns=keys)
    px.merge("d", "out", columns=["c", "a"])
    assert pq.read_metadata("out").row_group(0).sorting_columns == (pq.SortingColumn(1),)


def test_pandas_follows_the_new_names():
    index = pd.MultiIndex.from_tuples([(1, "a")], names=["i", None])
    frame = pd.DataFrame({"n": pd.array([None], "Int8"), "x": [1.5]}, index)
    frame.to_parquet("d/a")
    px.merge("d", "out", rename={"n": "m", "i": "j"})
    expected = frame.rename(columns={"n": "m"}).rename_axis(["j", None])
    pd.testing.assert_frame_equal(pd.read_parquet("out"), expected)
    px.merge("d", "out", columns=["i", "n"])
    pd.testing.assert_frame_equal(pd.read_parquet("out"), frame.reset_index()[["i", "n"]])


def test_the_keys_of_spark_and_geoparquet_follow_the_new_names():
    members = [{"name": name, "type": "binary", "metadata": {"was": name}} for name in "ghb"]
    about = {"encoding": "WKB", "geometry_types": [], "covering": {"bbox": {"xmin": ["b", "x"]}}}
    pairs = {
        "org.apache.spark.sql.parquet.row.metadata": json.dumps(
            {"type": "struct", "fields": members}
        ),
        "geo": json.dumps({"primary_column": "g", "columns": {"g": about, "h": about}}),
    }
    pq.write_table(pa.table({name: [b""] for name in "ghb"}, metadata=pairs), "d/a")
    px.merge("d", "out", columns=["b", "h"], rename={"h": "g", "b": "box"})
    spark, geo = (json.loads(pq.read_metadata("out").metadata[key.encode()]) for key in pairs)
    assert [(m["name"], m["metadata"]["was"]) for m in spark["fields"]] == [
        ("box", "b"),
        ("g", "h"),
    ]
    assert geo["primary_column"] == "g"
    assert geo["columns"] == {"g": about | {"covering": {"bbox": {"xmin": ["box", "x"]}}}}


def test_added_pairs_reach_every_reader():
    table = pa.table({"x": pa.array([dt.datetime(2020, 1, 1)], pa.timestamp("s", "Asia/Tokyo"))})
    pq.write_table(table.replace_schema_metadata({"a": "old", "b": "kept"}), "d/a")
    px.merge("d", "out", rename={"x": "y"}, key_value_metadata={"a": "new", "raw": b"\xff"})
    assert pq.read_schema("out").metadata == {b"a": b"new", b"b": b"kept", b"raw": b"\xff"}
    assert pq.read_schema("out").field("y").type == pq.read_schema("d/a").field("x").type
    keys = duckdb.sql("select key from parquet_kv_metadata('out')").fetchall()
    assert sorted(keys) == [(b"ARROW:schema",), (b"a",), (b"b",)]


def test_a_secret_column_is_left_out_or_stays_secret():
    footer, secret = b"f" * 16, b"s" * 16
    keys = px.Encryption(footer, column_keys={"secret": secret}, plaintext_footer=True)
    px.write_table({"secret": [1], "x": [2]}, "d/a", encryption=keys)
    px.merge("d", "out", columns=["x"])
    assert values() == [2]
    swap = {"secret": "x", "x": "secret"}
    reading = px.Decryption(footer, column_keys={"secret": secret})
    with pytest.raises(px.SchemaError, match="would have it decrypted"):
        px.merge("d", "out", rename=swap, decryption=reading, encryption=keys)
    keys = px.Encryption(footer, column_keys={"x": secret})
    px.merge("d", "out", rename=swap, decryption=reading, encryption=keys)
    reading = px.Decryption(footer, column_keys={"x": secret})
    assert px.read_table("out", decryption=reading).to_pydict() == {"x": [1], "secret": [2]}


def test_progress(tmp_path, capsys):
    px.write_table({"x": range(30)}, "d/a", max_row_group_length=10)
    size, calls = (tmp_path / "d/a").stat().st_size, []
    px.merge(["d", "d/a"], "out", progress=lambda *call: calls.append(call))
    assert calls == sorted(set(calls))
    assert (len(calls), calls[0], calls[-1]) == (9, (0, 2 * size), (2 * size, 2 * size))
    px.merge(iter(["d"]), "out", progress=lambda *call: calls.append(call))
    assert calls[-1] == (size, None)
    px.merge("d", "out", progress=True)
    assert "100%" in capsys.readouterr().err

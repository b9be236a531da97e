"""What the old files said, other readers find in the new ones."""

import datetime as dt
import json
import random
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.schema.from_arrow import ANNOTATION

KEY = bytes(range(16))


def lake(root, tables, write=pq.write_table, **options):
    root.mkdir(exist_ok=True)
    for number, table in enumerate(tables):
        write(table, root / f"{number}.parquet", **options)
    return root


def joined(root, **options):
    """The one file that is left."""
    assert px.compact(root, **options).files_after == 1
    return px.Dataset(root).files[0]


def stored_schema(path):
    return str(pq.read_metadata(path).schema).splitlines()[2:]


def test_drifted_schemas_are_unified(tmp_path):
    old = pa.table({"a": pa.array([1], pa.int32()), "s": [{"x": 1}]})
    new = pa.table({"b": ["b"], "s": [{"y": 2}], "a": [1 << 40]})
    assert pq.read_table(joined(lake(tmp_path, [old, new]))).to_pylist() == [
        {"a": 1, "s": {"x": 1, "y": None}, "b": None},
        {"a": 1 << 40, "s": {"x": None, "y": 2}, "b": "b"},
    ]


@pytest.mark.parametrize(
    ("options", "codecs", "filtered"),
    [
        ({}, ["ZSTD", "GZIP"], [True, False]),
        ({"compression": "snappy", "bloom_filter_options": False}, ["SNAPPY"] * 2, [False] * 2),
        ({"compression": {"b": "brotli"}}, ["ZSTD", "BROTLI"], [True, False]),
        ({"compression_level": 5}, ["ZSTD", "GZIP"], [True, False]),
    ],
)
def test_codecs_and_bloom_filters(tmp_path, options, codecs, filtered):
    stored = {"compression": {"a": "zstd", "b": "gzip"}, "bloom_filter_options": ["a"]}
    path = joined(lake(tmp_path, [{"a": [1], "b": [2]}] * 2, px.write_table, **stored), **options)
    query = "select compression, bloom_filter_offset is not null from parquet_metadata(?)"
    assert duckdb.execute(query, [path]).fetchall() == list(zip(codecs, filtered, strict=True))


def test_logical_types_and_field_ids(tmp_path):
    values = "uuid() u, '{}'::json j, interval 3 day i, 1.5::decimal(4,1) d, '1:02:03'::timetz t"
    for name in "01":
        duckdb.sql(f"copy (select {values}) to '{tmp_path}/{name}.parquet' (field_ids 'auto')")
    query = f"from '{tmp_path}/*.parquet' select columns(*)::text, typeof(columns(*))"
    before, schema = duckdb.sql(query).fetchall(), stored_schema(tmp_path / "0.parquet")
    assert stored_schema(joined(tmp_path)) == schema
    assert duckdb.sql(query).fetchall() == before


def test_files_whose_field_ids_disagree_stay_apart(tmp_path):
    def table(name, id):
        return pa.table([[1]], pa.schema([pa.field(name, "int8", True, {"PARQUET:field_id": id})]))

    lake(tmp_path, [table("a", "1")] * 2 + [table("renamed", "1")] * 2 + [table("renamed", "2")])
    assert list(map(len, px.compact(tmp_path).groups)) == [2, 2]
    assert px.compact(tmp_path).groups == []


@pytest.mark.parametrize("ticks", [pa.array([1], "timestamp[ns]"), pa.array([dt.datetime.min])])
def test_int96(tmp_path, ticks):
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    lake(tmp_path, [pa.table({"t": ticks, "d": [Decimal(1)]})] * 2, **options)
    schema = stored_schema(tmp_path / "0.parquet")
    path = joined(tmp_path)
    assert stored_schema(path) == schema
    found = pq.read_table(path, coerce_int96_timestamp_unit=ticks.type.unit)
    assert found["t"].equals(pa.chunked_array([ticks] * 2))
    assert pq.read_metadata(path).metadata is None


def test_int96_that_no_unit_holds_stays(tmp_path):
    ticks = pa.array([1], "timestamp[ns]"), pa.array([dt.datetime.max])
    lake(tmp_path, [pa.table({"t": each}) for each in ticks], flavor="spark", store_schema=False)
    with pytest.warns(UserWarning, match="2 files .* stay as they are: the INT96"):
        assert px.compact(tmp_path)[:2] == (2, 2)


def test_calendars_stay_with_their_numbers(tmp_path):
    new = pa.table({"day": [dt.date(1000, 1, 1)]})
    old = new.replace_schema_metadata({"org.apache.spark.version": "2.4.8"})
    before = px.read_table(lake(tmp_path, [old, old, new, new])).to_pylist()
    first, second = (pq.read_table(file.path) for file in px.compact(tmp_path).written)
    assert first.equals(second)
    assert first.schema.metadata == old.schema.metadata
    assert px.read_table(tmp_path).to_pylist() == before


def test_key_value_metadata(tmp_path):
    def table(number):
        column = {"encoding": "WKB", "geometry_types": [], "bbox": [number] * 4}
        geo = {"version": "1.1.0", "primary_column": "g", "columns": {"g": column}}
        pairs = {"same": "1", "own": str(number), "geo": json.dumps(geo)}
        return pa.table({"g": pa.array([None], pa.binary())}, metadata=pairs)

    path = joined(lake(tmp_path, map(table, (1, 2))), key_value_metadata={"new": "2"})
    pairs = pq.read_metadata(path).metadata
    assert pairs.keys() == {b"same", b"new", b"geo", b"ARROW:schema"}
    assert json.loads(pairs[b"geo"])["columns"]["g"]["bbox"] == [1, 1, 2, 2]


@pytest.mark.parametrize("step", [40, 100])
def test_pandas_index_and_dtypes_across_several_new_files(tmp_path, step):
    rng = random.Random(0)
    frames = [
        pd.DataFrame(
            {
                "data": [rng.randbytes(500) for _ in range(40)],
                "n": pd.array([number] * 40, "Int8"),
                "c": pd.Categorical(["a"] * 40, ["z", "a"], ordered=True),
            },
            pd.RangeIndex(number * step, number * step + 40, name="row"),
        )
        for number in range(6)
    ]
    written = px.compact(lake(tmp_path, frames, pd.DataFrame.to_parquet), 70_000).written
    assert 1 < len(written) < 4
    found = pd.concat(pd.read_parquet(file.path) for file in written)
    pd.testing.assert_frame_equal(found, pd.concat(frames))


def test_partition_types_of_different_runs(tmp_path):
    for kind in "int8", "int16":
        rows = {"a": [1], "k": pa.array([1], kind)}
        px.write_dataset(rows, tmp_path, partition_by="k", mode="append")
    before = px.read_schema(tmp_path)
    assert pq.read_schema(joined(tmp_path)).names == ["a"]
    assert px.read_schema(tmp_path) == before


def test_a_partition_column_that_only_some_files_store(tmp_path):
    lake(tmp_path / "k=1", [pa.table({"a": [1]})] * 2 + [pa.table({"a": [1], "k": [1]})] * 2)
    assert px.compact(tmp_path).files_after == 2
    assert px.read_table(tmp_path).to_pylist() == [{"a": 1, "k": 1}] * 4


def test_variants_stay_shredded(tmp_path):
    rows = [{"v": {"id": 1, "more": [2]}}, {"v": "text"}]
    tables = [px.Table({"v": [row["v"]]}, {"v": "variant"}) for row in rows]
    lake(tmp_path, tables, px.write_table, variant_shredding={"v": {"id": "int64"}})
    schema = stored_schema(tmp_path / "0.parquet")
    assert stored_schema(joined(tmp_path)) == schema
    assert px.read_table(tmp_path).to_pylist() == rows


def test_sorting_columns_only_where_they_hold(tmp_path):
    starts = [0, 2, 4, 6, 1, 3, 9, 11]
    tables = [pa.table({"a": [start, start + 1]}) for start in starts]
    lake(tmp_path, tables, sorting_columns=[pq.SortingColumn(0)])
    found = pq.read_metadata(joined(tmp_path, max_row_group_length=5))
    claims = [bool(found.row_group(index).sorting_columns) for index in range(4)]
    assert claims == [True, False, True, True]


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_nothing_is_decrypted_unasked(tmp_path, plaintext_footer):
    keys = px.Encryption(KEY, {"a": KEY[::-1]}, plaintext_footer=plaintext_footer)
    decryption = px.Decryption(KEY, {"a": KEY[::-1]})
    secrets = [random.Random(0).randbytes(length) for length in (100_000, 16)]  # One is copied.
    tables = [{"a": [secret], "b": [1]} for secret in secrets]
    lake(tmp_path, tables, px.write_table, encryption=keys)
    with pytest.raises(px.MissingKeyError):
        px.compact(tmp_path)
    for weaker in None, px.Encryption(KEY, {"b": KEY}):
        with pytest.raises(px.SchemaError, match="decrypted"):
            px.compact(tmp_path, decryption=decryption, encryption=weaker)
    joined(tmp_path, target_size="1MiB", decryption=decryption, encryption=keys)
    (path,) = tmp_path.iterdir()
    assert not any(secret[:16] in path.read_bytes() for secret in secrets)
    assert px.read_table(path, decryption=decryption)["a"].to_pylist() == secrets
    px.write_table(tables[1], tmp_path / "2.parquet", encryption=keys)
    path = joined(tmp_path, decryption=decryption, allow_plaintext=True)
    assert pq.read_table(path)["a"].to_pylist() == [*secrets, secrets[1]]


def test_keys_that_only_the_footer_has(tmp_path):
    avro = {"parquet.avro.schema": '{"fields": [{"name": "a"}]}'}
    for name in "01":
        with pq.ParquetWriter(tmp_path / f"{name}.parquet", pa.schema({"a": "int64"})) as writer:
            writer.write(pa.table({"a": [1]}))
            writer.add_key_value_metadata(avro)
    assert b"parquet.avro.schema" in pq.read_metadata(joined(tmp_path)).metadata


def test_an_enum_and_its_avro_schema(tmp_path):
    avro = {"parquet.avro.schema": '{"fields": [{"name": "a"}]}'}
    schema = pa.schema([pa.field("a", "binary", metadata={ANNOTATION: "ENUM"})], avro)
    lake(tmp_path, [pa.table([[b"RED"]], schema)] * 2, px.write_table, store_schema=False)
    found = pq.read_metadata(joined(tmp_path))
    assert found.schema.column(0).logical_type.type == "ENUM"
    assert b"parquet.avro.schema" in found.metadata

"""`contains` and `starts with`: the rows that they pass, and the data that they skip."""

import io
import math
import random
from functools import partial

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.filter.terms import Not, Term


def rows(source, *terms, **options):
    return px.read_table(source, [], filters=[*terms], row_index="row", **options)[
        "row"
    ].to_pylist()


def by_pyarrow(table, **options):
    pq.write_table(table, file := io.BytesIO(), data_page_size=500, **options)
    return file.getvalue()


def by_parquetx(table, **options):
    px.write_table(table, file := io.BytesIO(), data_page_size=500, **options)
    return file.getvalue()


def by_polars(table):
    pl.DataFrame(table).write_parquet(file := io.BytesIO(), data_page_size=500)
    return file.getvalue()


WRITERS = {
    "pyarrow": lambda table: by_pyarrow(table, write_page_index=False, write_batch_size=7),
    "indexed": lambda table: by_pyarrow(table, write_page_index=True, use_dictionary=False),
    "parquetx": lambda table: by_parquetx(table, bloom_filter_options=True),
    "polars": by_polars,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_lists_longer_than_a_page(writer):
    rng = random.Random(writer)
    lists = [
        rng.choice([None, [], [None], [rng.randrange(9000) for _ in range(rng.randrange(5000))]])
        for _ in range(60)
    ]
    file = WRITERS[writer](pa.table({"odd": [n % 2 for n in range(60)], "x": lists}))
    for value in [-1, *(each[end] for each in lists if each and each[0] for end in (0, -1))]:
        expected = [row for row, each in enumerate(lists) if value in (each or ())]
        assert rows(file, ("x", "contains", value)) == expected
        assert rows(file, ("odd", "==", 1), ("x", "contains", value)) == [
            row for row in expected if row % 2
        ]
        assert rows(file, Not(Term("x", "contains", value))) == sorted({*range(60)} - {*expected})


def test_threads_share_a_row_group():
    count = 400_000
    lists = pa.ListArray.from_arrays(
        range(0, 2 * count + 1, 2), [n % 1001 for n in range(2 * count)]
    )
    file = by_pyarrow(pa.table({"x": lists}), write_page_index=False)
    assert rows(file, ("x", "contains", 7), threads=3) == [
        n // 2 for n in range(7, 2 * count, 1001)
    ]


def test_each_contains_has_its_own_element():
    file = by_parquetx({"x": [[1], [2], [2, 1], [3]]})
    assert rows(file, ("x", "contains", 1), ("x", "contains", 2)) == [2]
    assert rows(file, [("x", "contains", 1)], [("x", "contains", 3)]) == [0, 2, 3]


def test_maps_members_and_lists_of_lists():
    columns = {
        "map": pa.array([[("a", "b")], None, [("b", "a")]], pa.map_(pa.string(), pa.string())),
        "items": [[{"n": 1, "sku": "a"}], [None, {"n": 2, "sku": "b"}], []],
        "outer": [{"grid": [[1.0], [math.nan]]}, None, {"grid": [[-0.0], None]}],
    }
    file = by_pyarrow(pa.table(columns))
    for schema in (None, px.read_schema(file)):
        found = partial(rows, file, schema=schema)
        assert found(("map", "contains", "b")) == [2]
        assert found(("items.sku", "contains", "b")) == [1]
        assert found(("outer.grid", "contains", math.nan)) == [0]
        assert found(("outer.grid", "contains", 0), ("outer.grid", "is not null")) == [2]
        with pytest.raises(TypeError, match="a map for its keys"):
            found(("map.value", "contains", "b"))


def test_files_that_differ(tmp_path):
    tables = [
        {"x": pa.array([[{"n": 1}]], pa.list_(pa.struct({"n": pa.int8()})))},
        {"x": [[{"other": 1}]]},
        {"x": pa.array([[{"other": 1, "n": 300}], [{"other": 300, "n": 1}]])},
        {"y": [1]},
    ]
    for number, table in enumerate(tables):
        pq.write_table(pa.table(table), tmp_path / f"{number}.parquet")
    for value, others in [(1, [None, 300]), (300, [1])]:
        found = px.read_table(tmp_path, filters=("x.n", "contains", value))["x"].to_pylist()
        assert [each[0]["other"] for each in found] == others


@pytest.mark.parametrize("term", [("tags", "contains", "15000"), ("name", "starts with", "1500")])
def test_bounds_skip_row_groups_and_pages(term):
    names = [f"{n:05}" for n in range(20_000)]
    table = {"name": names, "tags": [[name] for name in names]}
    plan = px.explain(
        by_parquetx(table, max_row_group_length=5000, use_dictionary=False), [], filters=term
    )
    assert plan.skipped["statistics"].row_groups == 3
    assert (plan.read.pages, plan.rows) == (1, 1 if term[0] == "tags" else 10)


@pytest.mark.parametrize("prefix", [b"", b"\xff", b"a\xff", b"\x7f", b"a", b"\xff\xff\xff"])
def test_prefixes_at_the_ends_of_the_order(prefix):
    values = [b"", b"a", b"a\xff", b"a\xff\0", b"b", b"\x7f", b"\x80", b"\xff", b"\xff\xff", None]
    expected = [
        n for n, value in enumerate(values) if value is not None and value.startswith(prefix)
    ]
    file = by_pyarrow(pa.table({"x": values}), row_group_size=1)
    assert rows(file, ("x", "starts with", prefix)) == expected


def test_a_prefix_of_partitions_and_of_variants(tmp_path):
    table = {"key": ["ab", "ac", "b", "b"], "v": [{"s": "ab"}, {"s": 1}, {"s": "ax"}, {"s": "b"}]}
    px.write_dataset(
        px.Table(table, {"key": "string", "v": "variant"}), tmp_path, partition_by="key"
    )
    assert px.explain(tmp_path, filters=("key", "starts with", "a")).read.files == 2
    found = px.read_table(tmp_path, filters=("v.s", "starts with", "a"))
    assert found["key"].to_pylist() == ["ab", "b"]


def test_splits_keep_a_negated_contains(tmp_path):
    table = {"n": range(6), "x": [[1], [2], None, [2, 1], [], [3]]}
    px.write_table(table, tmp_path / "t", max_row_group_length=2)
    terms = [Not(Term("x", "contains", 1)), Not(Term("n", "==", 4))]
    splits = px.plan_splits(tmp_path / "t", 1, filters=terms)
    assert [split.read()["n"].to_pylist() for split in splits] == [[1], [2], [5]]

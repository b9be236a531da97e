"""Filters of many terms or alternatives: their rows are right, and the work grows as they do."""

import operator
import random
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import parquetx as px
import parquetx.parquet as dropin
from parquetx.filter import tree
from parquetx.read import pruning
from tests.filter import oracle
from tests.filter.files import ORDERS, ROWS, by_parquetx
from tests.support.counting import assert_linear


def alternatives(count, key="k", other="v"):
    return [[(key, "==", number), (other, ">=", 0)] for number in range(0, count, 2)]


def numbers(count):
    return pa.table({"k": range(count), "v": range(count)})


def sorted_values(table):
    return sorted(pa.table(table)["v"].to_pylist())


@pytest.mark.parametrize("read", [px.read_table, dropin.read_table])
def test_many_terms_on_one_column(read, tmp_path):
    px.write_table(numbers(9), tmp_path / "t")

    def work(count):
        filters = [("k", "!=", 2 * number) for number in range(count)]
        assert sorted_values(read(tmp_path / "t", filters=filters)) == [1, 3, 5, 7]
        return lambda: read(tmp_path / "t", filters=filters)

    assert_linear(work, 30)


@pytest.mark.parametrize("read", [px.read_table, dropin.read_table])
def test_a_term_for_each_column(read, tmp_path):
    def work(count):
        px.write_table({f"c{number}": [1] for number in range(count)}, tmp_path / "t")
        filters = [(f"c{number}", "==", 1) for number in range(count)]
        return lambda: read([str(tmp_path / "t")], filters=filters)

    assert_linear(work, 20)


def read_splits(source, filters):
    splits = px.plan_splits(source, 1, filters=filters)
    return pa.concat_tables(split.read().to_pyarrow() for split in splits)


@pytest.mark.parametrize("read", [px.read_table, dropin.read_table, read_splits])
def test_an_alternative_for_each_partition(read, tmp_path):
    def work(count):
        px.write_dataset(numbers(count), root := tmp_path / str(count), partition_by="k")
        assert sorted_values(read(root, filters=alternatives(count))) == list(range(0, count, 2))
        return lambda: read(root, filters=alternatives(count))

    assert_linear(work, 24)


@pytest.mark.parametrize("read", [px.read_table, read_splits])
def test_alternatives_nested_in_an_expression(read, tmp_path):
    k, v = pc.field("k"), pc.field("v")

    def work(count):
        px.write_dataset(numbers(count), root := tmp_path / str(count), partition_by="k")
        chosen = [(k == number) & (v >= 0) for number in range(0, count, 2)]
        expression = (v > 0) & reduce(operator.or_, chosen)
        assert sorted_values(read(root, filters=expression)) == list(range(2, count, 2))
        return lambda: read(root, filters=expression)

    assert_linear(work, 24)


@pytest.mark.parametrize("read", [px.read_table, read_splits])
def test_many_excluded_pairs(read, tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "_MOST_SEPARATE_CHOICES", 2)
    k, v = pc.field("k"), pc.field("v")

    def work(count):
        keys = [None, None, *range(2, count)]
        table = pa.table({"k": keys, "v": range(count)})
        px.write_table(table, path := tmp_path / str(count), max_row_group_length=5)
        expression = ~reduce(operator.or_, [(k == n) & (v == n) for n in range(0, count, 2)])
        assert sorted_values(read(path, filters=expression)) == list(range(1, count, 2))
        return lambda: read(path, filters=expression)

    assert_linear(work, 24)


@pytest.mark.parametrize("columns", ["kv", "vk"])
def test_an_alternative_for_each_file_of_a_delta_table(columns, tmp_path):
    def work(count):
        write_deltalake(root := tmp_path / str(count), numbers(count), partition_by=["k"])
        table, filters = px.DeltaSnapshot(root), alternatives(count, *columns)
        assert sorted_values(table.read(filters=filters)) == list(range(0, count, 2))
        return lambda: table.read(filters=filters)

    assert_linear(work, 20)


@pytest.mark.parametrize("call", [px.read_table, px.explain, px.plan_splits])
def test_an_alternative_for_each_row_group(call, tmp_path):
    def work(count):
        px.write_table(numbers(count), tmp_path / "t", max_row_group_length=1)
        return lambda: call(tmp_path / "t", filters=alternatives(count))

    assert_linear(work, 40)


def test_the_drop_in_filters_small_files_together(tmp_path):
    px.write_dataset(numbers(40), tmp_path, partition_by="k")
    table = dropin.read_table(tmp_path, filters=alternatives(40))
    assert table == pq.read_table(tmp_path, filters=alternatives(40))
    assert table["k"].num_chunks == 1


def test_the_drop_in_takes_many_alternatives_to_missing_and_null_keys(tmp_path):
    folders = ["k=1/s=a", "k=2/s=b", "k=3", "k=4/s=__HIVE_DEFAULT_PARTITION__", "k=30/s=a"]
    for number, folder in enumerate(folders):
        (tmp_path / folder).mkdir(parents=True)
        pq.write_table(pa.table({"v": [number, -1]}), tmp_path / folder / "0.parquet")
    schema = pa.schema({"v": pa.int64(), "k": pa.int64(), "s": pa.string()})
    for term in [("s", "==", "a"), ("s", "not in", ["a"]), ("s", "in", [None, "b"])]:
        filters = [[("k", "==", number), term, ("v", ">=", 0)] for number in range(12)]
        options = {"filters": filters, "schema": schema}
        assert dropin.read_table(tmp_path, **options) == pq.read_table(tmp_path, **options)


@pytest.mark.parametrize("seed", range(12))
def test_many_alternatives_keep_the_rows_of_the_oracle(seed, tmp_path):
    rng = random.Random(seed)
    columns = {
        "row": list(range(120)),
        "day": [rng.choice([None, 1, 2, 3]) for _ in range(120)],
        "city": [rng.choice(["a", "b", None]) for _ in range(120)],
        "x": [rng.choice([None, float("nan"), *[row / 2] * 8]) for row in range(120)],
    }
    px.write_dataset(columns, tmp_path, partition_by=["day", "city"], max_row_group_length=4)
    tested = {name: (values, True) for name, values in columns.items()}
    filters = [
        [("row", "==", rng.randrange(120)), oracle.random_term(rng, {name: tested[name]})]
        for name in rng.choices(["day", "city", "x"], k=100)
    ]
    filters += [[("day", "==", 1), ("city", "is null")], [("x", "<", 3)], [("x", ">", 55)]]
    expected = list(oracle.matching_rows(tested, filters, 120))
    tables = (
        px.read_table(tmp_path, filters=filters),
        px.read_table(tmp_path, filters=filters, max_decoded_size=8000),
        read_splits(tmp_path, filters),
    )
    for table in tables:
        assert sorted(table["row"].to_pylist()) == expected


def test_text_that_cannot_be_compared_is_an_error_only_where_an_alternative_needs_it(tmp_path):
    table = {"a": [1, 2], "b": [2, 2], "text": ["none", "5"], "v": [0, 1]}
    for a, b, text, v in zip(*table.values(), strict=True):
        (folder := tmp_path / f"d/a={a}/b={b}/text={text}").mkdir(parents=True)
        pq.write_table(pa.table({"v": [v]}), folder / "0.parquet")
    filters = [[("a", "==", n), ("b", "==", n), ("text", ">", 0)] for n in range(20)]
    assert sorted_values(px.read_table(tmp_path / "d", filters=filters)) == [1]
    with pytest.raises(TypeError, match="folder value 'none'"):
        px.read_table(tmp_path / "d", filters=[*filters, [("a", "==", 1), ("text", ">", 0)]])


@pytest.mark.parametrize("call", [px.read_table, px.explain])
def test_only_some_alternatives_have_a_bitmap_at_once(call, monkeypatch):
    most, rows_at_once, prune = 40_000, [], pruning.prune

    def counting(pairs, *arguments):
        rows_at_once.append(sum(rows.group_rows for rows, _ in pairs))
        return prune(pairs, *arguments)

    data, keys = by_parquetx(), range(0, 2 * ROWS, 400)
    filters = [[("key", "==", key), ("price", "<", 0.5)] for key in keys]
    unlimited = call(data, ["id"], filters=filters)
    monkeypatch.setattr(pruning, "prune", counting)
    limited = call(data, ["id"], filters=filters, max_decoded_size=most)
    assert 2 * max(rows_at_once) / 8 <= most / 2
    if call is px.explain:
        assert limited == unlimited
    else:
        matches = np.isin(ORDERS["key"], keys) & (ORDERS["price"].to_numpy() < 0.5)
        assert limited["id"].to_pylist() == np.flatnonzero(matches).tolist()

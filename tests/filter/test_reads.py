"""Which pages a read takes from the file."""

import numpy as np
import pyarrow as pa
import pytest

from tests.filter.files import (
    GROUP_ROWS,
    GROUPS,
    ORDERS,
    PAGE_ROWS,
    ROWS,
    Recorder,
    by_duckdb,
    by_parquetx,
    by_pyarrow,
    places,
)
from tests.support.corpus import validated

NUMBERS = ["id", "key", "price"]
KEY = ORDERS["key"][12_345].as_py()


@pytest.fixture(params=[by_pyarrow, by_parquetx], scope="module")
def write(request):
    return request.param


@pytest.fixture(params=["1.0", "2.0"])
def indexed(request, write):
    return Recorder(write(write_page_index=True, data_page_version=request.param))


@pytest.fixture
def unindexed(write):
    return Recorder(write(write_page_index=False))


@pytest.mark.parametrize(
    "term", [("id", "<", 0), ("id", "==", ROWS), ("id", "is null"), ("id", "in", [])], ids=str
)
def test_statistics_alone_rule_out_a_file(indexed, term):
    assert indexed.file.read(filters=[term]).num_rows == 0
    assert indexed.ranges == []


def test_a_column_is_not_read_where_statistics_accept_all_rows(indexed):
    table = indexed.file.read(["price"], filters=[("id", ">=", 3 * GROUP_ROWS)])
    assert validated(table) == ORDERS.select(["price"])[3 * GROUP_ROWS :]
    assert indexed.pages_touched() == places("price", 3)


def test_page_index_leads_to_one_page_of_each_column(indexed):
    assert validated(indexed.file.read(filters=[("id", "==", 7500)])) == ORDERS[7500:7501]
    expected = places("id key kind price", 1, [2]) | places("kind", 1, ["dictionary"])
    assert indexed.pages_touched() == expected


def test_alternatives_read_the_pages_of_each(indexed):
    filters = [[("id", "==", 10), ("key", ">=", 0)], [("id", ">", ROWS - 3)], [("id", "==", 3000)]]
    table = indexed.file.read(["key"], filters=filters)
    assert validated(table) == ORDERS.select(["key"]).take([10, 3000, ROWS - 2, ROWS - 1])
    assert indexed.pages_touched() == places("id key", 0, [0, 3]) | places("id key", 3, [4])


def test_other_columns_are_read_only_where_values_match(indexed):
    table = indexed.file.read(["price"], filters=[("key", "==", KEY)])
    assert validated(table) == ORDERS.select(["price"])[12_345:12_346]
    touched = {place for place in indexed.pages_touched() if place.column != "key"}
    assert touched == places("price", 2, [2])


def test_a_second_condition_reads_only_what_the_first_leaves(indexed):
    table = indexed.file.read([], filters=[("price", "!=", 0.5), ("key", "==", KEY)])
    assert table.num_rows == 1
    touched = {place for place in indexed.pages_touched() if place.column != "key"}
    assert touched == places("price", 2, [2])


def test_pages_of_nulls_are_known_from_the_index(write):
    values = pa.array(range(ROWS), mask=np.arange(ROWS) // PAGE_ROWS != 6)
    recorder = Recorder(write(ORDERS.append_column("x", values), write_page_index=True))
    assert recorder.file.read(["x"], filters=[("x", "is not null")]).num_rows == PAGE_ROWS
    assert recorder.pages_touched() == places("x", 1, [1])


def test_without_an_index_pages_are_skipped_by_their_headers(unindexed):
    table = unindexed.file.read(NUMBERS, filters=[("id", "==", 7500)])
    assert validated(table) == ORDERS.select(NUMBERS)[7500:7501]
    assert unindexed.pages_read() == places("id", 1) | places("key price", 1, [2])
    assert {place.group for place in unindexed.pages_touched()} == {1}


def test_without_statistics_only_the_filter_column_is_read_whole(write):
    recorder = Recorder(write(write_statistics=False, write_page_index=False))
    assert recorder.file.read(["price"], filters=[("id", "==", 7500)]).num_rows == 1
    expected = places("price", 1, [2]).union(*(places("id", group) for group in range(GROUPS)))
    assert recorder.pages_read() == expected


def test_dictionaries_rule_out_row_groups(write):
    recorder = Recorder(write(write_page_index=False))
    table = recorder.file.read(["id"], filters=[("kind", ">=", "k5"), ("kind", "<", "k6")])
    assert table["id"].to_pylist() == list(range(10_003, 15_000, 7))
    dictionaries = set().union(*(places("kind", group, ["dictionary"]) for group in range(GROUPS)))
    assert recorder.pages_touched() == dictionaries | places("id kind", 2)


@pytest.fixture(params=["parquetx", "pyarrow", "duckdb"])
def with_bloom_filters(request, tmp_path):
    if request.param == "duckdb":
        options = "ROW_GROUP_SIZE 4096, BLOOM_FILTER_FALSE_POSITIVE_RATIO 0.0001"
        return Recorder(by_duckdb(ORDERS.to_reader(2048), tmp_path, options))
    write = by_parquetx if request.param == "parquetx" else by_pyarrow
    return Recorder(write(bloom_filter_options={"key": {"ndv": GROUP_ROWS, "fpp": 0.0001}}))


@pytest.mark.parametrize("term", [("key", "==", KEY + 1), ("key", "in", [7001, 9001.0])], ids=str)
def test_bloom_filters_rule_out_a_file(with_bloom_filters, term):
    assert with_bloom_filters.file.read(filters=[term]).num_rows == 0
    assert with_bloom_filters.ranges
    assert with_bloom_filters.pages_touched() == set()


def test_bloom_filters_leave_the_row_group_with_the_value(with_bloom_filters):
    assert with_bloom_filters.file.num_row_groups > 1
    table = with_bloom_filters.file.read(["id"], filters=[("key", "==", KEY)])
    assert table["id"].to_pylist() == [12_345]
    assert len({place.group for place in with_bloom_filters.pages_touched()}) == 1


def test_a_large_bloom_filter_is_read_by_the_block():
    recorder = Recorder(by_pyarrow(bloom_filter_options={"key": {"ndv": 100_000, "fpp": 1e-6}}))
    assert recorder.file.metadata.row_group(0).column(1).bloom_filter_length > 16 << 10
    assert recorder.file.read(filters=[("key", "==", KEY + 1)]).num_rows == 0
    assert sum(stop - start for start, stop in recorder.ranges) <= GROUPS * (4096 + 32)


def test_offset_and_limit_touch_only_their_pages(indexed):
    table = indexed.file.read(NUMBERS, offset=8999, limit=1002)
    assert validated(table) == ORDERS.select(NUMBERS)[8999:10_001]
    expected = places("id key price", 1, [3, 4]) | places("id key price", 2, [0])
    assert indexed.pages_touched() == expected


def test_batches_touch_only_their_pages(indexed):
    batches = indexed.file.iter_batches(
        300, columns=["id"], filters=[("id", ">", 6500)], limit=1000
    )
    assert [row for batch in batches for row in batch["id"].to_pylist()] == list(range(6501, 7501))
    assert {place.group for place in indexed.pages_touched()} == {1}
    assert places("id", 1, [0]).isdisjoint(indexed.pages_touched())


def test_a_limit_ends_the_filter_early(indexed):
    table = indexed.file.read(["id"], filters=[("price", ">", 0.5)], offset=2, limit=3)
    assert table["id"].to_pylist() == np.flatnonzero(ORDERS["price"].to_numpy() > 0.5)[2:5].tolist()
    assert indexed.pages_touched() == places("price", 0) | places("id", 0, [0])


def test_take_touches_only_its_pages(indexed):
    rows = [ROWS - 1, 0, 2999, 0]
    assert validated(indexed.file.take(rows, NUMBERS)) == ORDERS.select(NUMBERS).take(rows)
    expected = places("id key price", 0, [0, 2]) | places("id key price", 3, [4])
    assert indexed.pages_touched() == expected


def test_take_without_an_index_reads_only_its_pages(unindexed):
    rows = [5000, 8500]
    assert validated(unindexed.file.take(rows, NUMBERS)) == ORDERS.select(NUMBERS).take(rows)
    assert unindexed.pages_read() == places("id key price", 1, [0, 3])


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_take_jumps_to_the_page_of_a_list(write, version):
    lists = pa.table({"x": [[row] * (row % 4) for row in range(ROWS)]})
    recorder = Recorder(write(lists, write_page_index=True, data_page_version=version))
    assert validated(recorder.file.take([3503])) == lists[3503:3504]
    assert len(recorder.pages_touched()) == 1 < len(recorder.spans)


def test_row_index_alone_reads_nothing(indexed):
    table = indexed.file.read([], offset=4999, limit=2, row_index="row", row_groups=[3, 1])
    assert table["row"].to_pylist() == [ROWS - 1, GROUP_ROWS]
    assert indexed.file.take([7, 3], [], row_index="row")["row"].to_pylist() == [7, 3]
    assert indexed.file.read(limit=0).num_rows == 0
    assert indexed.ranges == []

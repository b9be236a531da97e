"""pyarrow's expressions in the native API, and filters that nest."""

import operator
import pickle
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import write_deltalake

import parquetx as px
from tests.support.counting import assert_linear

ID, KEY, NAME = pc.field("id"), pc.field("key"), pc.field("name")
IS_ODD = pc.bit_wise_and(ID, 1) == 1
TABLE = pa.table(
    {
        "id": range(4000),
        "name": [None if n % 7 == 0 else f"{'aÿ'[n % 2]}{n}" for n in range(4000)],
        "key": [n // 1000 for n in range(4000)],
    }
)
TRANSLATED = [
    (KEY == 1) & ((ID < 1010) | ~(NAME > "a")),
    ~((KEY < 3) | (ID > 3005)),
    ((KEY == 0) | (ID > 3990)) & ((KEY == 3) | (ID < 5)),
    ~pc.starts_with(NAME, "ÿ") & ID.isin([0, 2, 3, 2004]),
]
OTHERS = [IS_ODD & (KEY == 2), (ID == KEY) | (ID == 77), pc.utf8_length(NAME) == KEY + 2]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("folder")
    px.write_dataset(TABLE, root, partition_by="key", max_row_group_length=500, data_page_size=256)
    return root


def ids(table):
    return table["id"].to_pylist()


@pytest.mark.parametrize("expression", TRANSLATED + OTHERS, ids=str)
def test_every_way_of_reading(folder, expression):
    expected, dataset = ids(TABLE.filter(expression)), px.Dataset(folder)
    assert ids(dataset.read(["id"], filters=expression)) == expected != []
    assert ids(dataset.read(filters=expression, offset=1, limit=3)) == expected[1:4]
    assert [
        n for each in dataset.iter_batches(9, filters=expression) for n in ids(each)
    ] == expected
    assert dataset.explain(filters=expression).rows == len(expected)
    splits = pickle.loads(pickle.dumps(px.plan_splits(dataset, 1, filters=expression)))
    assert [n for split in splits for n in ids(split.read(["id"]))] == expected
    assert ids(dataset.read(filters=[expression, ("id", ">", 3)])) == [n for n in expected if n > 3]


def test_delta(tmp_path):
    write_deltalake(tmp_path, TABLE, partition_by="key")
    for expression in TRANSLATED + OTHERS:
        for engine in ["parquetx", "deltalake"][: 1 + any(expression is e for e in TRANSLATED)]:
            found = px.read_delta(tmp_path, filters=expression, engine=engine)
            assert sorted(ids(found)) == ids(TABLE.filter(expression))
    found = px.read_delta(tmp_path, filters=("name", "starts with", "ÿ"), engine="deltalake")
    assert found.num_rows == TABLE.filter(pc.starts_with(NAME, "ÿ")).num_rows
    with pytest.raises(px.UnsupportedError, match="own scan takes only an expression"):
        px.read_delta(tmp_path, filters=IS_ODD, engine="deltalake")


def test_the_translated_part_skips_data(folder):
    plan = px.explain(folder, filters=IS_ODD & (KEY == 2) & ((ID == 2001) | (NAME == "none")))
    assert plan.skipped["partition"].files == 3
    assert plan.rows == 1
    narrow = px.explain(folder, ["id"], filters=NAME.is_valid() & ((ID == 1) | (KEY == 9)))
    assert narrow.read.row_groups == 1
    assert narrow.skipped["page index"].pages > narrow.read.pages


def test_a_mistake_is_an_error_though_no_row_is_left(folder):
    with pytest.raises(pa.ArrowNotImplementedError, match="utf8_length"):
        px.read_table(folder, filters=(ID < 0) & (pc.utf8_length(ID) == 1))


def test_choices_are_not_multiplied_out(folder):
    def work(count):
        expression = reduce(operator.and_, [(n != ID) | (f"a{n}" == NAME) for n in range(count)])
        assert ids(px.read_table(folder, filters=expression)) == ids(TABLE.filter(expression))
        return lambda: px.read_table(folder, filters=expression)

    assert_linear(work, 10)


def test_any_depth(folder):
    expression = ID == 0
    for n in range(1, 400):
        expression = (expression | (n == ID)) & (f"a{n - 3}" != NAME)
    assert ids(px.read_table(folder, filters=expression)) == ids(TABLE.filter(expression))


@pytest.mark.parametrize(
    ("type", "value"), [(pa.time64("ns"), 1), (pa.timestamp("ms"), 2**60), (pa.date32(), 2**30)]
)
def test_a_pickled_split_keeps_times_that_python_cannot_hold(tmp_path, type, value):
    times = pa.array([0, value], type)
    px.write_table({"id": [0, 1], "t": times}, tmp_path / "t")
    for filters in pc.field("t") == times[1], ("t", "==", times[1]), ("t", "in", [times[1]]):
        (split,) = pickle.loads(pickle.dumps(px.plan_splits(tmp_path / "t", filters=filters)))
        assert ids(split.read(["id"])) == [1]

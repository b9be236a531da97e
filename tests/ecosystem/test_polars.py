"""`scan_polars`, and polars' expressions as filters, against polars' own scan."""

import datetime as dt
import operator
import pickle
import random
from functools import reduce

import polars as pl
import pyarrow as pa
import pytest
from deltalake import write_deltalake
from polars.testing import assert_frame_equal

import parquetx as px
from tests.support.engine_rows import COLUMNS, MOMENTS, NUMBERS, CountedFile, write_rows

c = pl.col
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge", "eq_missing", "ne_missing"]


def random_test(rng):
    name = rng.choice(list(COLUMNS))
    column, (type, values) = c(name), COLUMNS[name]
    if name == "list":
        return rng.choice([column.list.contains(rng.choice([0, 1, 2, None])), column.is_null()])
    if name == "point":
        column, type, values = column.struct.field("x"), *COLUMNS["f64"]
    if name in ("day", "ms", "ns"):
        values = rng.choice([MOMENTS[:-1], MOMENTS[-1:]])
    elif name in ("i8", "i64", "u64", "f32", "f64", "money", "point") and rng.random() < 0.5:
        values = NUMBERS
    first, second = (pl.lit(rng.choice(values)) for _ in range(2))
    tests = [
        *(getattr(column, each)(first) for each in COMPARISONS),
        first < column,
        column.is_between(first, second, rng.choice(["both", "left", "right", "none"])),
        column.is_null(),
        column.is_not_null(),
    ]
    if values is not NUMBERS:
        members = rng.sample([None, *values], 2)
        tests += [column.is_in(members, nulls_equal=flag) for flag in (False, True)] * 2
    if pa.types.is_floating(type):
        tests += [column.is_nan(), column.is_not_nan(), column.is_finite(), column.is_infinite()]
    if type == pa.string():
        tests += [column.str.starts_with(first), column.str.contains("b")] * 3
    if type == pa.binary():
        tests += [column.bin.starts_with(first)] * 5
    return rng.choice([column] * 9 + tests if name == "flag" else tests)


def random_filter(rng, depth):
    if not depth:
        return random_test(rng)
    a, b = random_filter(rng, depth - 1), random_filter(rng, rng.randrange(depth))
    chosen = pl.when(a).then(b).otherwise(random_test(rng))
    return rng.choice([a & b, a | b, ~a, ~(a & b), ~(a | b), a ^ b, chosen, ~chosen])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("polars") / "rows.parquet")


@pytest.fixture(scope="module")
def counted():
    return CountedFile()


@pytest.mark.parametrize("seed", range(8))
def test_a_filter_keeps_the_rows_that_it_does_in_polars(path, seed):
    rng, compared = random.Random(seed), 0
    theirs, ours = pl.scan_parquet(path, use_statistics=False), px.scan_polars(path)
    for _ in range(40):
        filter = random_filter(rng, rng.randrange(3))
        try:
            expected = theirs.filter(filter).select("id").collect()["id"].to_list()
        except pl.exceptions.PolarsError:
            continue
        compared += 1
        assert ours.filter(filter).select("id").collect()["id"].to_list() == expected, str(filter)
        assert px.read_table(path, ["id"], filters=filter)[0].to_pylist() == expected, str(filter)
    assert compared > 30


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "query",
    [
        lambda rows: rows,
        lambda rows: rows.select(pl.len()),
        lambda rows: rows.select("text", "a.b", "id"),
        lambda rows: rows.head(150).filter(c("i8") > 0),
        lambda rows: rows.filter(c("i8") > 0).head(5),
        lambda rows: rows.filter(c("id") < 0),
        lambda rows: rows.filter(c("id") > c("id").mean()),
        lambda rows: rows.sort("i8", "id").head(3),
        lambda rows: rows.with_row_index().filter(c("flag")).tail(7),
        lambda rows: rows.join(rows.select(id=c("id") * 2), on="id").sort("id"),
    ],
)
def test_a_query_gives_what_it_does_with_polars_reader(path, query, engine):
    expected = query(pl.scan_parquet(path)).collect()
    assert_frame_equal(query(px.scan_polars(path)).collect(engine=engine), expected)


@pytest.mark.parametrize(
    ("query", "count"),
    [
        (lambda rows: rows.filter(c("id") == 5), 1),
        (lambda rows: rows.filter(c("id").is_in([5, 90_000])), 2),
        (lambda rows: rows.filter(~c("id").is_between(3, 99_998)), 4),
        (lambda rows: rows.filter(c("id") < 10.5, c("name").str.ends_with("7")), 1),
        (lambda rows: rows.filter(c("name").str.starts_with("05000") | (c("id") == 1)), 11),
        (lambda rows: rows.head(3), 3),
    ],
)
def test_little_of_the_file_is_read(counted, query, count):
    frame, share = counted.share_read_by(query(px.scan_polars(counted)).collect)
    assert frame.height == count
    assert 0 < share < 0.1


def test_only_the_columns_of_the_query_are_read(counted):
    frame, share = counted.share_read_by(px.scan_polars(counted).select(c("id").sum()).collect)
    assert frame.item() == sum(range(100_000))
    assert share < 0.5


def test_the_types_do_not_depend_on_the_files_that_a_filter_leaves(tmp_path):
    for key, columns in enumerate([{"x": pa.array([1], "int8")}, {"x": [300], "y": ["b"]}]):
        (folder := tmp_path / f"key={key}").mkdir()
        px.write_table(columns, folder / "part.parquet")
    rows = px.scan_polars(tmp_path)
    (folder / "part.parquet").write_bytes(b"It is not opened.")
    frame = rows.filter(c("key") == 0, c("x") > 0).collect()
    assert frame.schema == rows.collect_schema()
    assert frame.rows() == [(1, None, 0)]
    assert len(px.read_table(tmp_path, filters=(c("key") == 0) & (c("x") > 0))) == 1


def test_every_kind_of_source(tmp_path):
    table = pa.table({"key": ["a", "b", "b"], "x": [1, 2, 3]})
    write_deltalake(tmp_path / "delta", table, partition_by="key")
    px.write_dataset(table, folder := tmp_path / "folder", partition_by="key")
    px.write_table(table, file := tmp_path / "a.parquet")
    for source in (
        *(file, file.read_bytes(), px.ParquetFile(file), [file], folder, px.Dataset(folder)),
        *(f"{tmp_path}/*.parquet", px.plan_splits(folder)[0], px.DeltaSnapshot(tmp_path / "delta")),
    ):
        rows = px.scan_polars(source).filter(c("key") == "b", c("x") < 3)
        assert rows.select("x", "key").collect().rows() == [(2, "b")]


def test_each_type_is_that_of_to_polars(sample, tmp_path):
    if str(sample.type).startswith(("decimal256", "decimal128(5, -2)", "timestamp[us, tz=-")):
        pytest.skip("polars has no such type")
    px.write_table({"x": sample}, path := tmp_path / "a.parquet")
    expected = px.read_table(path, list_type="large").to_polars().drop_nulls()
    assert_frame_equal(px.scan_polars(path).filter(c("x").is_not_null()).collect(), expected)


def test_an_extension_type_stays(tmp_path):
    field = pa.field("x", pa.string(), metadata={"ARROW:extension:name": "my.label"})
    px.write_table(pa.table([["a"]], pa.schema([field])), path := tmp_path / "a.parquet")
    assert px.scan_polars(path).collect().schema == px.read_table(path).to_polars().schema


def test_an_enum_keeps_its_order(tmp_path):
    sizes = pl.Series(["small", "large", None], dtype=pl.Enum(["small", "medium", "large"]))
    pl.DataFrame({"size": sizes}).write_parquet(path := tmp_path / "a.parquet")
    for filter in (c("size") > "medium", c("size") == "large", c("size").is_in(["large"])):
        assert px.scan_polars(path).filter(filter).collect().rows() == [("large",)]
        assert px.read_table(path, filters=filter).to_pylist() == [{"size": "large"}]


def test_a_long_chain_of_alternatives_skips_pages(counted):
    filter = reduce(operator.or_, [c("id") == 2 * n for n in range(600)])
    frame, share = counted.share_read_by(px.scan_polars(counted).filter(filter).collect)
    assert frame["id"].to_list() == list(range(0, 1200, 2))
    assert share < 0.1


def test_a_limit_counts_the_rows_that_pass_an_untranslated_filter(path):
    table = px.read_table(path, ["id"], filters=c("id") % 100 == 7, offset=1, limit=2)
    assert table[0].to_pylist() == [107, 207]


def test_a_split_with_an_expression_is_pickled(path):
    filter = (c("day") > dt.date(1970, 1, 1)) & (c("id") % 2 == 0)
    (split,) = pickle.loads(pickle.dumps(px.plan_splits(path, filters=filter)))
    assert_frame_equal(split.read().to_polars(), pl.read_parquet(path).filter(filter))


@pytest.mark.parametrize(
    ("filter", "reason"),
    [(c("id") > c("id").mean(), "each row on its own"), (pl.all().is_null(), "no selector")],
)
def test_a_filter_that_a_scan_cannot_apply_is_refused(path, filter, reason):
    with pytest.raises(ValueError, match=reason):
        px.read_table(path, filters=filter)


def test_an_error_reaches_polars_with_its_message(tmp_path):
    px.write_table({"x": range(1000)}, path := tmp_path / "a.parquet")
    path.write_bytes(b"PAR1" + bytes(20) + path.read_bytes()[24:])
    with pytest.raises(Exception, match=r"a\.parquet.*column 'x'"):
        px.scan_polars(path).collect()

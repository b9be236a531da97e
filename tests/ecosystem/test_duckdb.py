"""`to_pyarrow_dataset`, against DuckDB's own reader and pyarrow's own dataset."""

import pickle
import random

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from deltalake import write_deltalake

import parquetx as px
from tests.support.engine_rows import COLUMNS, MOMENTS, CountedFile, write_rows

f = ds.field


def literal(value):
    if isinstance(value, bytes):
        return f"from_hex('{value.hex()}')"
    return "null" if value is None else f"'{value}'"


def random_test(rng):
    name = rng.choice([name for name in COLUMNS if name != "list"])
    column, values = f'"{name}"', MOMENTS if name == "ns" else COLUMNS[name][1]
    if name == "point":
        column, values = "point.x", COLUMNS["f64"][1]
    first, second = (literal(rng.choice(values)) for _ in range(2))
    third, maybe = literal(rng.choice([None, *values])), rng.choice(["", "not"])
    return rng.choice(
        [
            *(f"{column} {operator} {first}" for operator in ("=", "!=", "<", "<=", ">", ">=")),
            f"{column} {maybe} between {first} and {second}",
            f"{column} {maybe} in ({first}, {second}, {third})",
            f"{column} is {maybe} null",
            f"{column} is {maybe} distinct from {first}",
        ]
    )


def random_filter(rng, depth):
    if not depth:
        return random_test(rng)
    a, b = random_filter(rng, depth - 1), random_filter(rng, rng.randrange(depth))
    return f"{rng.choice(['', 'not'])} (({a}) {rng.choice(['and', 'or'])} ({b}))"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("duckdb") / "rows.parquet")


@pytest.fixture
def db():
    with duckdb.connect() as connection:
        yield connection


@pytest.mark.parametrize("seed", range(8))
def test_a_filter_keeps_the_rows_that_it_does_in_duckdb(db, path, seed):
    rng = random.Random(seed)
    db.register("ours", px.Dataset(path).to_pyarrow_dataset())
    db.execute("create table theirs as from read_parquet(?)", [str(path)])
    for _ in range(40):
        query = f"select id from {{}} where {random_filter(rng, rng.randrange(3))} order by id"
        ours, theirs = (db.execute(query.format(name)).fetchall() for name in ("ours", "theirs"))
        assert ours == theirs, query


@pytest.mark.parametrize("text_type", [pa.string(), pa.string_view()])
def test_little_of_the_file_is_read(db, text_type):
    counted = CountedFile(text_type)
    db.register("rows", px.ParquetFile(counted).to_pyarrow_dataset())
    for condition in ("id = 70000", "name = '070000'", "id in (-1, 70000, 1000000)"):
        query = f"select id, name from rows where {condition}"
        found, share = counted.share_read_by(lambda query=query: db.execute(query).fetchall())
        assert found == [(70_000, "070000")]
        assert 0 < share < 0.1


def test_it_is_scanned_many_times_and_twice_in_one_query(db, tmp_path):
    write_deltalake(tmp_path, pa.table({"key": [0, 1] * 50, "x": range(100)}), partition_by="key")
    db.register("rows", px.DeltaSnapshot(tmp_path).to_pyarrow_dataset())
    for _ in range(2):
        query = "select count(*) from rows a join rows b on a.x = b.x + 1 where a.key = 1"
        assert db.execute(query).fetchall() == [(50,)]


def test_the_types_do_not_depend_on_the_files_that_a_filter_leaves(db, tmp_path):
    for key, columns in enumerate([{"x": pa.array([1], "int8")}, {"x": [300], "y": ["b"]}]):
        (folder := tmp_path / f"key={key}").mkdir()
        px.write_table(columns, folder / "part.parquet")
    db.register("rows", px.Dataset(tmp_path).to_pyarrow_dataset())
    assert db.execute("from rows where key = 0").fetchall() == [(1, None, 0)]


def test_integers_of_128_bits(db, tmp_path):
    frame = pl.DataFrame({"id": [1, 2], "x": pl.Series([2**100, None], dtype=pl.Int128)})
    frame.write_parquet(path := tmp_path / "a.parquet")
    dataset = px.Dataset(path)
    for source in (dataset, dataset.iter_batches(), dataset.to_pyarrow_dataset()):
        db.register("rows", source)
        assert db.execute("from rows where x is not null").fetchall() == [(1, 2**100)]
    reader = dataset.to_pyarrow_dataset().scanner().to_reader()
    assert reader.read_all().equals(dataset.read().to_pyarrow())


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: rows.schema,
        lambda rows: rows.to_table(["text", "id"], f("i8") > 0),
        lambda rows: rows.to_table(["id", "point", "id"]).schema,
        lambda rows: rows.to_table(["point.x"], f("point", "x") < 1),
        lambda rows: rows.to_table({"twice": f("id") * 2, "one": ds.scalar(1)}, f("flag")),
        lambda rows: rows.to_table([]).num_rows,
        lambda rows: pa.Table.from_batches(rows.to_batches(["id"], f("id") * 2 > 9, batch_size=7)),
        lambda rows: rows.head(3, ["id"], f("text") == "b"),
        lambda rows: (rows.count_rows(), rows.count_rows(f("f64").is_nan())),
        lambda rows: rows.take(pa.array([9, 2, 2]), ["id"], f("flag")),
        lambda rows: rows.filter(f("id") > 5).filter(f("id") < 9).to_table(["id"], f("id") != 7),
        lambda rows: rows.sort_by([("id", "descending")]).head(2, ["id"]),
        lambda rows: rows.scanner({"n": f("id") + 1}).projected_schema,
        lambda rows: rows.scanner({"n": f("id") + 1}).to_reader().read_all(),
        lambda rows: pickle.loads(pickle.dumps(rows.filter(f("id") < 9))).count_rows(),
    ],
)
def test_its_methods_are_those_of_pyarrow(path, call):
    assert call(px.Dataset(path).to_pyarrow_dataset()) == call(ds.dataset(path))


def test_two_are_joined(tmp_path):
    px.write_table({"x": [1, 2]}, path := tmp_path / "a.parquet")
    rows = px.Dataset(path).to_pyarrow_dataset()
    assert rows.join(rows.filter(f("x") > 1), "x", join_type="inner").count_rows() == 1


@pytest.mark.parametrize(
    "call",
    [
        ds.Scanner.from_dataset,
        lambda rows: rows.get_fragments(),
        lambda rows: rows.replace_schema(rows.schema),
        lambda rows: ds.dataset([rows, rows]),
        lambda rows: ds.UnionDataset(rows.schema, [rows]),
        lambda rows: ds.dataset(pa.table({"id": [1]})).join(rows, "id"),
    ],
)
def test_pyarrows_own_scanner_is_refused(path, call):
    with pytest.raises(NotImplementedError, match="use its scanner"):
        call(px.Dataset(path).to_pyarrow_dataset())


@pytest.mark.parametrize(
    "condition",
    [
        "true",
        "id > 2",
        "half = 1.5",
        "half < 0.1",
        "half <= 0.09997",
        "half != 1.5",
        "half > 1",
        "half in (1.5, 0.1, 7)",
        "half is null",
        "half in (select 1.5::float)",
        "wide > 1.5",
        "wide in (1, 3, 7)",
    ],
)
def test_numbers_that_duckdb_takes_only_from_its_own_reader(db, tmp_path, condition):
    half = pa.array([1.5, None, 0.1, float("nan")], pa.float32()).cast(pa.float16())
    wide = pa.array([1, 2, None, 3], pa.decimal256(20, 2))
    nested = pa.StructArray.from_arrays([half, wide], ["half", "wide"])
    rows = pa.table({"id": [1, 2, 3, 4], "half": half, "wide": wide, "nested": nested})
    px.write_table(rows, path := tmp_path / "a.parquet")
    db.register("ours", px.Dataset(path).to_pyarrow_dataset())
    ours = db.execute(f"from ours where {condition}").fetchall()
    theirs = db.execute(f"from read_parquet(?) where {condition}", [str(path)]).fetchall()
    assert repr(ours) == repr(theirs)

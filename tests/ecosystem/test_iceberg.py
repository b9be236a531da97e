"""pyiceberg, with a SQLite catalog, reads and writes through parquetx."""

import datetime as dt
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions import AlwaysTrue, GreaterThan
from pyiceberg.io.pyarrow import ArrowScan
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.table import FileScanTask
from pyiceberg.transforms import BucketTransform, MonthTransform
from pyiceberg.types import LongType, StringType

from tests.support.patched import served

SCHEMA = pa.schema(
    {
        "id": pa.int32(),
        "city": pa.string(),
        "day": pa.date32(),
        "at": pa.timestamp("us", "UTC"),
        "fare": pa.decimal128(9, 2),
        "ratio": pa.float64(),
        "stops": pa.list_(pa.string()),
        "car": pa.struct({"make": pa.string(), "seats": pa.int64()}),
        "tags": pa.map_(pa.string(), pa.int64()),
    }
)
ROWS = [
    {
        "id": n,
        "city": ("Oslo", "Lima", None)[n % 3],
        "day": dt.date(2024, 1, 1) + dt.timedelta(n // 5),
        "at": dt.datetime(2024, 1, 1, tzinfo=dt.UTC) + dt.timedelta(hours=n),
        "fare": Decimal(n - 100) / 4,
        "ratio": n / 8 if n % 9 else None,
        "stops": ["a", None, "b"][: n % 4],
        "car": {"make": f"make {n % 2}", "seats": n % 5} if n % 11 else None,
        "tags": [("n", n)],
    }
    for n in range(300)
]
DATA = pa.Table.from_pylist(ROWS, SCHEMA)
SCAN = "Scanner.to_batches"


@pytest.fixture
def table(tmp_path):
    catalog = SqlCatalog("local", uri=f"sqlite:///{tmp_path}/catalog", warehouse=tmp_path.as_uri())
    with closing(catalog):
        catalog.create_namespace("taxi")
        settings = {"write.parquet.row-group-limit": "64"}
        yield catalog.create_table("taxi.trips", SCHEMA, properties=settings)


def rows_of(scan):
    return scan.to_arrow().sort_by("id").to_pylist()


def same_under_patch(scan):
    expected = scan.to_arrow()
    with served(SCAN):
        actual = scan.to_arrow()
    assert actual.equals(expected, check_metadata=True)
    return actual.sort_by("id").to_pylist()


def test_filters_columns_and_limits(table):
    table.append(DATA)
    assert same_under_patch(table.scan()) == ROWS
    assert same_under_patch(table.scan(limit=70)) == ROWS[:70]
    for condition in (
        "id >= 100 and id < 140",
        "city is null or fare < -20.00",
        "city not in ('Oslo', 'Rome')",
        "not (ratio < 20)",
        "ratio is not nan",
        "city like 'Li%'",
        "day = '2024-02-03' or at < '2024-01-02T00:00:00+00:00'",
        "car.seats = 3",
    ):
        assert 0 < len(same_under_patch(table.scan(condition, ("id", "car.make")))) < len(ROWS)
    with served(SCAN):
        assert table.scan().to_arrow_batch_reader().read_all().to_pylist() == ROWS


def test_files_that_parquetx_writes_have_field_ids_and_metrics(table):
    table.append(DATA)
    with served("ParquetWriter"):
        table.append(DATA)
    ours, theirs = (task.file for task in table.scan().plan_files())
    for metric in ("record_count", "null_value_counts", "lower_bounds", "upper_bounds"):
        assert getattr(ours, metric) == getattr(theirs, metric)
    assert pq.read_metadata(ours.file_path).created_by.startswith("parquetx")
    assert pq.read_schema(ours.file_path).equals(pq.read_schema(theirs.file_path), True)
    assert rows_of(table.scan())[::2] == ROWS


def test_columns_are_found_by_field_id_after_the_schema_has_changed(table):
    table.append(DATA[:200])
    with table.update_schema() as update:
        update.rename_column("city", "town").rename_column("car.make", "brand")
        update.update_column("id", LongType()).delete_column("ratio")
    with table.update_schema() as update:
        update.add_column("city", StringType())
    table.append(pa.table({"id": [1000], "town": ["Oslo"], "city": ["new"]}))
    rows = same_under_patch(table.scan("town = 'Oslo' and id > 190"))
    assert [(row["id"], row["city"]) for row in rows] == [
        *((n, None) for n in (192, 195, 198)),
        (1000, "new"),
    ]
    assert rows[0]["car"] == {"brand": "make 0", "seats": 2}


def test_partitions(table):
    with table.update_spec() as update:
        update.add_identity("city").add_field("day", MonthTransform())
        update.add_field("id", BucketTransform(2))
    with served("ParquetWriter"):
        table.append(DATA)
    assert same_under_patch(table.scan()) == ROWS
    scan = table.scan("city = 'Lima' and day >= '2024-02-01'")
    with served(SCAN) as patched:
        assert rows_of(scan) == ROWS[157::3]
    assert patched.served[SCAN] == len(scan.plan_files()) == 2


def test_a_delete_rewrites_the_file(table):
    table.append(DATA)
    with served(SCAN, "ParquetWriter"):
        table.delete(GreaterThan("id", 9))  # The parser of a text would keep the old rows alive.
    assert rows_of(table.scan()) == ROWS[:10]


@pytest.mark.parametrize(("condition", "first"), [(AlwaysTrue(), 0), (GreaterThan("id", 99), 100)])
def test_position_deletes(table, tmp_path, condition, first):
    """pyiceberg reads such files, but only other engines write them."""
    table.append(DATA)
    (task,) = table.scan().plan_files()
    gone = [0, 63, 64, 130, 299]
    positions = pa.table({"file_path": [task.file.file_path] * len(gone), "pos": gone})
    pq.write_table(positions, path := tmp_path / "deletes.parquet", row_group_size=2)
    deletes = DataFile.from_args(
        content=DataFileContent.POSITION_DELETES,
        file_path=str(path),
        file_format=FileFormat.PARQUET,
    )
    scan = ArrowScan(table.metadata, table.io, table.schema(), condition)
    with served(SCAN, "Scanner.to_table"):
        rows = scan.to_table([FileScanTask(task.file, {deletes})]).to_pylist()
    assert rows == [row for row in ROWS[first:] if row["id"] not in gone]


def test_an_added_file_without_field_ids(table, tmp_path):
    pq.write_table(DATA, path := tmp_path / "added.parquet")
    with served("read_metadata"):
        table.add_files([str(path)])
    assert same_under_patch(table.scan("id < 5")) == ROWS[:5]

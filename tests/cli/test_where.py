"""`--where` and `tail`. DuckDB is the oracle for what a condition means."""

import datetime as dt
import io
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.cli.running import invoke, json_lines, run

DAYS = [dt.datetime(2024, 1, day, 12) for day in (1, 2, 3)]
COLUMNS = {
    "i": pa.array([-1, 2**53 + 1, 2**53, None]),
    "f": pa.array([0.1, float("nan"), 2.5, None], pa.float32()),
    "d": pa.array([*map(Decimal, ["0.10", "12345678901234567.89", "12345678901234567.88"]), None]),
    "s": ["it's", "a and b", "007", None],
    'my "col"': [True, False, True, None],
    "day": [*(day.date() for day in DAYS), None],
    "at": pa.array([*DAYS, None], pa.timestamp("us", "Europe/Oslo")),
    "t": [dt.time(1), dt.time(2, 30), dt.time(3), None],
    "u": pa.array([*(uuid.UUID(int=n).bytes for n in range(3)), None], pa.uuid()),
    "p": [{"x y": 1}, {"x y": 2}, {"x y": None}, None],
    "n": range(4),
}


def numbers(*arguments):
    return [row["n"] for row in json_lines(run(*arguments, "-j", "-c", "n"))]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("where") / "in.parquet"
    pq.write_table(pa.table(COLUMNS), path, row_group_size=3)
    return path


def test_conditions_mean_what_they_do_in_sql(path):
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    for condition in [
        "i = 9007199254740993",
        "i>-1.5 AND i<>9007199254740992",
        "i not in (-1, 5)",
        "f = 0.1",
        "f < 1e40 and n != 1",
        "d = 12345678901234567.89",
        "d in ('0.1', 7)",
        "s = 'it''s'",
        "s IN ('a and b','007') and n >= 2",
        's is null and "my ""col""" IS NULL',
        '"my ""col""" = true',
        "day >= '2024-01-02'",
        "\"at\" < '2024-01-02 12:00:01+00:00'",
        "t = '02:30:00'",
        f"u = '{uuid.UUID(int=1)}'",
        'p."x y" = 2',
        "p is not null",
    ]:
        found = database.read_parquet(str(path)).filter(condition).select("n").fetchall()
        assert numbers("cat", path, "--where", condition) == [n for (n,) in found] != [], condition


def test_what_sql_leaves_open(path, saved):
    assert numbers("cat", path, "--where", "s = 007", "--where", "day > 2024-01-01") == [2]
    assert numbers("cat", path, "--where", "at = '2024-01-02 13:00'") == [1]  # in Oslo
    assert numbers("cat", path, "--where", "f = nan") == [1]
    assert numbers("cat", path, "--where", "f != nan") == [0, 2]
    rows = {"n": [0, 1], "v": [{"a": 1.5}, {"a": "1.5"}], "w": [dt.timedelta(0, 1.5), None]}
    other = saved(rows, schema={"n": "int8", "v": "variant", "w": "duration[ms]"})
    assert numbers("cat", other, "--where", "v.a = 1.5 and w = 'PT1.500S'") == [0]
    assert numbers("cat", other, "--where", "v.a = '1.5'") == [1]


@pytest.mark.parametrize(
    ("condition", "place", "reason"),
    [
        ("n > 1 or n < 0", "or", "only `and`"),
        ("n = i", "i", "single quotes"),
        ("n = null", "null", "is null"),
        ("s = 'a", "'", "not closed"),
        ("n in (1 2)", "2", "expected `)`"),
        ("n like 'a'", "like", "expected ="),
        ("n = 1 and", "", "column's name"),
        ("n = 1 and dai = 2", "dai", "did you mean 'day'"),
        ("day in ('2024-01-01', '2024-13-01')", "'2024-13-01'", "date32"),
        ("i = '1_0'", "'1_0'", "int64"),
        ("day = ''", "''", "date32"),
        ("p = 1", "1", "struct"),
    ],
)
def test_an_error_points_to_its_place(path, condition, place, reason):
    result = invoke("cat", path, "--where", condition)
    *_, message, shown, mark = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    assert reason in message
    assert shown[mark.index("^") : len(mark)] == place


def test_each_command_filters_a_dataset_without_opening_other_partitions(tmp_path):
    root, n = tmp_path / "d", np.arange(90)
    days = [DAYS[each // 30].date() for each in n]
    px.write_dataset({"n": n, "m": n % 4, "day": days}, root, partition_by="day")
    next((root / "day=2024-01-03").iterdir()).write_bytes(b"damaged")
    where, expected = ("--where", "m = 1 and day < '2024-01-03'"), list(range(1, 60, 4))
    assert numbers("cat", root, *where) == expected
    assert numbers("head", root, "-n", 9, *where) == expected[:9]
    assert numbers("tail", root, "-n", 9, *where) == expected[-9:]
    assert run("rowcount", root, *where) == "Total RowCount: 15\n"
    run("rewrite", root, tmp_path / "out", *where)
    assert pq.read_table(tmp_path / "out")["n"].to_pylist() == expected
    run("rewrite", root, tmp_path / "none", "--where", "day = '1999-01-01'")
    assert pq.read_table(tmp_path / "none").shape == (0, 3)


@pytest.mark.parametrize("count", [0, 1, 4, 12, 21, 10**30])
def test_tail_of_several_inputs(saved, count):
    first, last = (
        saved({"n": np.arange(n, n + 10)}, str(n), max_row_group_length=3) for n in (0, 10)
    )
    assert numbers("tail", "-n", count, first, last) == list(range(20))[max(20 - count, 0) :]
    result = invoke("tail", "-n", count, "-", last, input=first.read_bytes())
    assert result.stdout.split() == ["n", *map(str, range(max(20 - count, 0), 20))]


def test_tail_and_where_leave_earlier_pages_unread():
    buffer = io.BytesIO()
    px.write_table({"n": np.arange(200_000)}, buffer, use_dictionary=False, compression="none")
    damaged = bytearray(buffer.getvalue())
    damaged[1000:1008] = b"damaged!"
    assert invoke("cat", "-", input=bytes(damaged)).exit_code == 1
    for command in (["tail", "-n", 1], ["cat", "--where", "n > 199998"]):
        assert invoke(*command, "-", input=bytes(damaged)).stdout == "n\n199999\n"


def test_int96_is_tested_with_its_nanoseconds(tmp_path):
    path, out = tmp_path / "in", tmp_path / "out"
    table = pa.table({"n": [0, 1], "ts": pa.array([1, 2001], pa.timestamp("ns"))})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    where = "--where", "ts = '1970-01-01T00:00:00.000000001'"
    assert numbers("cat", path, *where) == numbers("tail", path, *where) == [0]
    assert run("rowcount", path, *where) == "Total RowCount: 1\n"
    run("rewrite", path, out, *where)
    assert pq.read_table(out) == table.slice(0, 1)


@pytest.mark.parametrize(
    "column",
    [
        pa.array([b"a", b"\xff", b"\\xFF", b"\\", "é".encode()]),
        pa.array([b"\0\1", b"ab"], pa.binary(2)),
        pa.array([-1500, 10**15, 10**15 + 1], pa.duration("ms")),
        pa.array([(1, 2, 3_000_000), (0, 0, 0)], pa.month_day_nano_interval()),
    ],
    ids=lambda column: str(column.type),
)
def test_a_printed_value_finds_its_row(saved, column):
    path = saved(pa.table({"x": column, "n": range(len(column))}))
    for row, text in enumerate(run("cat", "--csv", "--verbatim", "-c", "x", path).split()[1:]):
        assert numbers("cat", path, "--where", f"x = '{text}'") == [row]


def test_a_duration_beyond_every_unit_is_refused(saved):
    path = saved(pa.table({"x": pa.array([1], pa.duration("s"))}))
    assert invoke("cat", path, "--where", f"x = 'PT{10**30}S'").exit_code == 2

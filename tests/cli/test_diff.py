"""`diff`. Python's own comparison of the values is the oracle."""

import datetime as dt
import random
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from tests.cli.running import invoke

NAN = float("nan")
TEXTS = ["", "a", "a text that no view holds inline"]
LISTS = [[], [None], [1], [1, 2], [2, 1]]
MOMENTS = [dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 2)]
STRUCT = [("x", pa.list_(pa.string())), ("y", pa.bool_())]
# Values, and the types that A and B hold them in.
CASES = {
    "bool": ([True, False], pa.bool_(), pa.bool_()),
    "float": ([0.0, -0.0, NAN, 1.5], pa.float64(), pa.float64()),
    "narrower": ([0.0, NAN, 1.5, float("inf")], pa.float64(), pa.float16()),
    "integer": ([0, 1, 127], pa.int8(), pa.uint64()),
    "decimal": ([Decimal("1.5"), Decimal(-2)], pa.decimal128(5, 1), pa.decimal256(50, 3)),
    "time": (MOMENTS, pa.timestamp("ns"), pa.timestamp("ms")),
    "large": (TEXTS, pa.string(), pa.large_string()),
    "view": (TEXTS, pa.dictionary(pa.int8(), pa.string()), pa.string_view()),
    "fixed": ([b"ab", b"ba"], pa.binary(2), pa.binary()),
    "list": (LISTS, pa.list_(pa.int32()), pa.large_list(pa.int32())),
    "pairs": ([[1, 2], [1, None]], pa.list_(pa.int32(), 2), pa.list_(pa.int64())),
    "map": ([[], [("a", 1)], [("a", None)]], *[pa.map_(pa.string(), pa.int8())] * 2),
    "struct": (
        [{"x": x, "y": y} for x in (None, [], ["ab"], ["a", "b"]) for y in (None, True)],
        pa.struct(STRUCT),
        pa.struct(STRUCT[::-1]),
    ),
}


@pytest.fixture
def diff(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def compare(a, b, *options):
        pq.write_table(pa.table(a), "a", row_group_size=1100)
        px.write_table(pa.table(b), "b", max_row_group_length=701, column_encoding="auto")
        result = invoke("diff", "a", "b", *options)
        assert result.exit_code == int(bool(result.stdout))
        assert not result.stderr or "by position" in result.stderr
        return result.stdout.splitlines()[2:]

    return compare


@pytest.mark.parametrize("case", CASES)
def test_exactly_the_differing_rows_are_found(diff, case):
    values, one, other = CASES[case]
    choose = random.Random(case)
    a = choose.choices([*values, None], k=2500)
    b = list(a)
    for row in [*choose.sample(range(1500), 20), 2499]:
        b[row] = choose.choice([*values, None])
    lines = diff({"c": pa.array(a, one)}, {"c": pa.array(b, other)}, "-n", 99)
    found = re.findall(r"^-row (\d+)", "\n".join(lines), re.MULTILINE)
    assert found == [str(row) for row in range(2500) if repr(a[row]) != repr(b[row])] != []


@pytest.mark.parametrize("case", ["float", "large", "view", "list", "map"])
def test_layouts_do_not_matter(diff, case):
    values, one, other = CASES[case]
    assert diff({"c": pa.array(values, one)}, {"c": pa.array(values, other)}) == []


def test_values_are_compared_exactly(diff):
    nans = np.array([0x7FF8 << 48, (0xFFF8 << 48) + 1], np.uint64).view(np.float64)
    assert diff({"c": nans}, {"c": nans[::-1].copy()}) == []
    for a, b in [
        ([2**53 + 1, 1], [2.0**53, 1.0]),
        ([0.1, 0.5], np.array([0.1, 0.5], np.float32)),
        ([-1, 1], np.array([2**64 - 1, 1], np.uint64)),
        ([Decimal("1.5"), Decimal(2)], [1, 2]),
        ([dt.datetime(9999, 1, 1), MOMENTS[0]], pa.array(MOMENTS[::-1], pa.timestamp("ns"))),
        ([MOMENTS[0].replace(hour=1), MOMENTS[1]], [moment.date() for moment in MOMENTS]),
        (pa.nulls(2), ["", None]),
    ]:
        for one, other in ((a, b), (b, a)):
            assert "@@ column c: differs in 1 of 2 rows" in diff({"c": one}, {"c": other})


def test_the_report(diff):
    long = "x" * 500
    a = {"old": [1, 2], "k\n": ["\x1b", long + "a"], "s": [{"x": 1}] * 2, "t": [1, 2]}
    b = {"s": [{"x": 1, "y": 2}] * 3, "k\n": [None, long + "b", ""], "t": ["1", "2", "3"]}
    assert diff(a, b) == [
        "@@ schema",
        "-old: int64",
        "+s.y: int64",
        "-t: int64",
        "+t: string",
        r"-in the order k\n, s, t",
        r"+in the order s, k\n, t",
        "@@ rows",
        "-2",
        "+3",
        r"@@ column k\n: differs in 2 of 2 rows",
        r'-row 0: "\u001b"',
        "+row 0: null",
        f'-row 1: ...{"x" * 40}a"',
        f'+row 1: ...{"x" * 40}b"',
        "@@ column t: not compared, as the types have no values in common",
    ]


def test_a_dataset_against_a_file_with_other_shredding(tmp_path, saved):
    rows = {"v": [{"a": 1, "b": "x"}, {"a": 2}], "k": [1, 2]}
    schema = {"v": "variant", "k": "int64"}
    px.write_dataset(rows, tmp_path / "d", schema=schema, partition_by="k")
    same = saved(rows, schema=schema, variant_shredding="auto")
    assert invoke("diff", tmp_path / "d", "-", input=same.read_bytes()).exit_code == 0
    other = saved(rows | {"v": [rows["v"][0], {"a": 3}]}, schema=schema)
    assert invoke("diff", tmp_path / "d", other).stdout.endswith('+row 1: {"a":3}\n')
    for option in (["-c", "k"], ["--where", "k = 1"]):
        assert invoke("diff", tmp_path / "d", other, *option).exit_code == 0


def test_trouble_has_the_status_2(saved, tmp_path):
    good = saved({"a": [1]})
    (tmp_path / "bad").write_text("a,b\n1,2\n" * 5)
    for arguments in ([tmp_path / "missing"], [tmp_path / "bad"], [good, "-c", "b"], []):
        result = invoke("diff", good, *arguments)
        assert (result.exit_code, result.stdout) == (2, "")


def test_rows_in_another_order_get_a_note(saved):
    rows = saved({"a": [1, 2, 3]}, "first")
    assert "by position" in invoke("diff", rows, saved({"a": [2, 1, 3]})).stderr
    assert not invoke("diff", rows, saved({"a": [1, 2, 4]})).stderr


@pytest.mark.parametrize(
    ("one", "other", "kinds"),
    [
        (dt.date(2024, 1, 1), "2024-01-01", ("date", "string")),
        (b"a", "YQ==", ("binary", "string")),
        (NAN, "NaN", ("float", "string")),
        (1.5, Decimal("1.5"), ("float", "exact number")),
        (1, Decimal(1), ()),
    ],
)
def test_variants_with_the_same_json_may_differ(saved, one, other, kinds):
    schema = {"v": "variant"}
    a = saved({"v": [7, {"x": [one]}]}, "a", schema=schema)
    b = saved({"v": [7, {"x": [other]}]}, "b", schema=schema)
    result = invoke("diff", a, b)
    assert result.exit_code == bool(kinds)
    assert tuple(re.findall(r"row 1: .* \((.*)\)", result.stdout)) == kinds


def test_a_named_range_index_is_compared(tmp_path):
    a, b, c, kept = (tmp_path / name for name in "abcd")
    for path, index in ((a, range(5, 8)), (b, range(6, 9)), (c, np.array([5, 6, 7]))):
        pd.DataFrame({"x": [1, 2, 3]}, pd.Index(index, name="id")).to_parquet(path)
    assert "-row 0: 5\n+row 0: 6\n" in invoke("diff", a, b).stdout
    invoke("rewrite", a, kept, "--where", "x > 1")
    for arguments in ([c], [b, "-c", "x"], [kept, "--where", "x > 1"]):
        assert invoke("diff", a, *arguments).exit_code == 0

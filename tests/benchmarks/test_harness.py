"""The benchmark harness runs at a tiny scale, and never reports the time of a wrong result."""

import json
import os
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from benchmarks import delta, demo, dropin, etl, etl_trials, selective, selective_trials, streams
from benchmarks.__main__ import main
from benchmarks.datasets import lineitem
from benchmarks.workloads import WORKLOADS
from parquetx.cli.measuring.libraries import DEFAULT_LIBRARIES, LIBRARIES, PyArrow, WriteSettings
from parquetx.cli.measuring.measure import Rounds, measure
from parquetx.cli.measuring.verify import (
    MismatchError,
    check_file,
    check_peer_file,
    check_repeated,
    check_table,
)

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="pins cores and reads /proc")

SCALE = 0.001


class ReversesRows(PyArrow):
    name = "reverses-rows"
    is_peer = False

    def read(self, path):
        return super().read(path)[::-1]

    def write(self, data, path, options):
        super().write(data[::-1], path, options)


class Crashes(PyArrow):
    name = "crashes"

    def read(self, path):
        os._exit(9)


class NeedsOneCore(PyArrow):
    name = "needs-one-core"

    def __init__(self, threads):
        assert threads == len(os.sched_getaffinity(0)) == 1
        super().__init__(threads)


def run(cache, arguments):
    status = main([*f"-s {SCALE} -w small -c all -r 1 {arguments}".split(), "--cache", str(cache)])
    return status, json.loads((cache / "results.json").read_text())["results"]


@linux_only
def test_every_library_is_measured_and_verified(tmp_path, capsys):
    status, results = run(tmp_path, "")
    assert [result["error"] for result in results] == [None] * 10
    assert status == 0
    assert all(result["speedup"] > 0 and result["file_bytes"] > 0 for result in results)
    assert all(result["over_floor"] > 0 for result in results)
    output = capsys.readouterr().out
    assert "| workload | parquetx | polars | pyarrow | duckdb | arrow-rs |" in output
    assert "### Read in a real job" in output

    chart = tmp_path / "again.svg"
    assert main(["--redraw", str(tmp_path / "results.json"), "--chart", str(chart)]) == 0
    assert capsys.readouterr().out == output
    assert chart.read_text() == (tmp_path / "results.svg").read_text()


@linux_only
def test_a_wrong_result_of_ours_fails_the_run(tmp_path, monkeypatch):
    monkeypatch.setitem(LIBRARIES, ReversesRows.name, ReversesRows)
    status, results = run(tmp_path, "-l reverses-rows")
    assert status == 1
    assert [result["operation"] for result in results] == ["read", "write"]
    for result in results:
        assert result["error"] == "MismatchError: column 'id' has other values"
        assert "median_seconds" not in result


@linux_only
def test_a_crashed_peer_is_only_reported(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(LIBRARIES, Crashes.name, Crashes)
    status, (_, survivor) = run(tmp_path, "-o read -l crashes pyarrow")
    assert status == 0
    assert survivor["speedup"] == 1
    assert "crashes failed: 'crashed with exit code 9'" in capsys.readouterr().out


@linux_only
def test_a_library_starts_pinned_and_stops_at_its_budget(tmp_path):
    task = WORKLOADS["small"].task("read", SCALE, tmp_path)
    schedule = Rounds(rounds=5, budget_seconds=1e-9)
    results = measure([NeedsOneCore], task, 1, schedule, tmp_path)
    assert [(result.error, len(result.warm_seconds)) for result in results] == [(None, 3)]


@pytest.mark.parametrize(
    "name",
    {
        each.dataset: name for name, each in WORKLOADS.items() if each.dataset is not lineitem
    }.values(),
)
def test_generated_inputs_are_reproducible(name, tmp_path):
    check_file(WORKLOADS[name].file(SCALE, tmp_path), WORKLOADS[name].dataset(SCALE))


def test_demo(capsys):
    demo.main(["--scale", str(SCALE)])
    output = capsys.readouterr().out
    assert all(f"| {name}" in output for name in ("parquetx", "polars", "pyarrow"))


@linux_only
def test_etl(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(etl, "MEMORY_LIMITS", etl.MEMORY_LIMITS[:1])
    monkeypatch.setattr(etl, "PARTITION_LIMITS", etl.PARTITION_LIMITS[:1])
    monkeypatch.setattr(os, "sync", lambda: None)
    etl.main(["--scale", "0.002", "--rounds", "1", "--cache", str(tmp_path)])
    document = json.loads((tmp_path / "etl.json").read_text())
    once, ten_times = document["stream_memory"]
    assert ten_times["rows"] == 10 * once["rows"]
    assert [record["rows"] for record in document["rows"]] == [600, 600]
    assert document["partition_memory"][0]["partitions"] == 2
    assert "| one-row batches" in capsys.readouterr().out


@linux_only
def test_selective(tmp_path, capsys):
    selective.main(["--scale", "0.002", "--rounds", "1", "--cache", str(tmp_path)])
    document = json.loads((tmp_path / "selective.json").read_text())
    assert len(document["times"]) == 6
    assert all(record["speedup"] > 0 for record in document["times"])
    once, ten_times = document["memory"]
    assert ten_times["rows"] == 10 * once["rows"]
    assert "| 3 of 10 columns" in capsys.readouterr().out


@linux_only
def test_selective_reports_no_time_for_a_wrong_result(tmp_path, monkeypatch):
    monkeypatch.setattr(selective_trials, "_parquetx", lambda query: pq.read_table(query.path))
    query = selective_trials.Query(WORKLOADS["small"].file(SCALE, tmp_path), None, ("id", "<", 7))
    with pytest.raises(MismatchError, match="parquetx differs from pyarrow: 1,000 rows instead"):
        selective_trials.medians([[query]] * 2)


def test_dropin(tmp_path, capsys):
    dropin.main(["--scale", "0.002", "--rounds", "1", "--cache", str(tmp_path)])
    assert capsys.readouterr().out.count("| write ") == len(dropin.LARGE)


@linux_only
def test_delta(tmp_path, capsys):
    delta.main(["--scales", "0.002", "--cores", "1", "--rounds", "1", "--cache", str(tmp_path)])
    assert "| 11,957 |" in capsys.readouterr().out


def test_etl_reports_the_fill_of_row_groups(tmp_path):
    source = WORKLOADS["lineitem-snappy"].source(SCALE, tmp_path)
    (record,) = etl_trials.byte_limits(source, tmp_path, [50_000], as_stream=True, rounds=1)
    assert record["row_groups"] > 2
    assert 0.5 < record["smallest_fill"] <= record["largest_fill"] <= 1


@pytest.mark.parametrize("values", [[1, 2], [1, 2, 2, 1], [1, 2] * 3])
def test_verification_catches_a_wrong_repetition(values, tmp_path):
    pq.write_table(pa.table({"x": values}), tmp_path / "file")
    with pytest.raises(MismatchError):
        check_repeated(tmp_path / "file", pa.table({"x": [1, 2]}), 2)


@pytest.mark.parametrize("check", [check_file, check_peer_file])
def test_verification_of_a_file_reaches_its_last_batch(check, tmp_path):
    values = list(range(100_000))
    pq.write_table(pa.table({"x": values}), tmp_path / "file", row_group_size=30_000)
    check(tmp_path / "file", pa.table({"x": values}))
    for wrong in ({"x": [*values[:-1], 0]}, {"x": values[:-1]}, {"x": [*values, 0]}, {"y": values}):
        with pytest.raises(MismatchError):
            check(tmp_path / "file", pa.table(wrong))


def test_a_fault_of_our_reader_is_not_put_down_to_a_peer(tmp_path, monkeypatch):
    pq.write_table(pa.table({"x": [1, 2]}), tmp_path / "file")
    monkeypatch.setattr(px.ParquetFile, "iter_batches", lambda self: [px.Table({"x": [2, 1]})])
    check_peer_file(tmp_path / "file", pa.table({"x": [1, 2]}))
    with pytest.raises(MismatchError):
        check_peer_file(tmp_path / "file", pa.table({"x": [1, 3]}))


MAP = pa.map_(pa.string(), pa.int64())


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (pa.array(["a", None], pa.string_view()), pa.array(["a", None])),
        (pa.array(["a", "a"]).dictionary_encode(), pa.array(["a", "a"])),
        (pa.array([[1]], pa.large_list(pa.int64())), pa.array([[1]], pa.list_(pa.int64(), 1))),
        (pa.array([[{"key": "a", "value": 1}], None]), pa.array([{"a": 1}, None], MAP)),
        (pa.chunked_array([[float("nan")], [None]], pa.float64()), pa.array([float("nan"), None])),
    ],
)
def test_verification_allows_other_layouts(actual, expected):
    check_table(pa.table({"x": actual}), pa.table({"x": expected}))


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([1], [1, 2]),
        ([0], pa.array([None], pa.int64())),
        (["1"], [1]),
        ([2**32], pa.array([0], pa.int32())),
        ([0.0], [-0.0]),
        ([Decimal("1.01")], [Decimal("1.0")]),
        ([[1], []], [[1], None]),
        ([[1], [2, 3]], [[1, 2], [3]]),
        ([{"a": 1}, {"a": None}], [{"a": 1}, None]),
        (pa.array([{"a": 1}], MAP), pa.array([{"a": 2}], MAP)),
        (pa.array([0], pa.timestamp("us")), pa.array([0], pa.timestamp("us", "UTC"))),
    ],
)
def test_verification_catches_differences(actual, expected):
    with pytest.raises(MismatchError):
        check_table(pa.table({"x": actual}), pa.table({"x": expected}))


@linux_only
def test_streams(tmp_path, capsys):
    assert streams.main([*f"-s {SCALE} -r 1 -w small".split(), "--cache", str(tmp_path)]) == 0
    results = json.loads((tmp_path / "streams.json").read_text())["results"]
    assert [result["job"] for result in results if result["speedup"]] == list(streams.JOBS)
    assert capsys.readouterr().out.count("| geometric mean of 1 ") == 3


@pytest.mark.parametrize("library", DEFAULT_LIBRARIES)
@pytest.mark.parametrize(
    ("options", "codec"),
    [(WriteSettings("lz4"), "LZ4_RAW"), (WriteSettings("gzip", 6), "GZIP")],
    ids=["lz4", "gzip"],
)
def test_every_library_writes_the_same_codec(library, options, codec, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))  # The libraries set their threads there.
    table, writer = pa.table({"x": range(100)}), library(pa.cpu_count())
    writer.write(writer.from_arrow(table), str(tmp_path / "file"), options)
    check_file(tmp_path / "file", table)
    assert px.read_metadata(tmp_path / "file").row_group(0).column(0).compression == codec
    assert bool(library.caveat(options)) == ((library.name, codec) == ("duckdb", "GZIP"))

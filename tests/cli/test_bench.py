"""`parquetx bench` times a user's file, with or without peers, and leaves no trace."""

import io
import os
import subprocess
import sys
import tempfile

import pyarrow as pa
import pytest
from click.testing import CliRunner

import parquetx as px
from parquetx.cli.main import main
from parquetx.cli.measuring.libraries import LIBRARIES, PyArrow
from parquetx.cli.measuring.verify import IncomparableError, MismatchError, check_table


class DropsARow(PyArrow):
    def read(self, path):
        return super().read(path)[1:]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "year=2020" / "data[1].pq"
    path.parent.mkdir()
    px.write_table({"n": list(range(100)), "text": ["a", None] * 50}, path)
    return path


def bench(*arguments):
    return CliRunner().invoke(main, ["bench", "--rounds", "1", *map(str, arguments)])


def rows(output):
    return [line.split("\t") for line in output.splitlines()[1:]]


def test_times_every_peer_and_leaves_no_trace(file, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    before = file.read_bytes(), file.stat().st_mtime_ns, sorted(tmp_path.rglob("*"))
    result = bench(file.relative_to(tmp_path))
    assert result.exit_code == 0
    assert "failed" not in result.output
    assert "not checked" not in result.stderr
    assert [row[:2] for row in rows(result.stdout)] == [
        [operation, library]
        for operation in ("read", "write")
        for library in ("parquetx", "polars", "pyarrow", "duckdb", "arrow-rs")
    ]
    assert (file.read_bytes(), file.stat().st_mtime_ns, sorted(tmp_path.rglob("*"))) == before


def test_a_wrong_result_gets_no_time(file, monkeypatch):
    monkeypatch.setitem(LIBRARIES, "pyarrow", DropsARow)
    result = bench(file, "--peer", "pyarrow", "--only", "read")
    assert result.exit_code == 0
    assert rows(result.stdout)[1][:3] == ["read", "pyarrow", "failed"]
    assert "pyarrow failed to read: MismatchError: 99 rows instead of 100" in result.stderr


class CannotExport(PyArrow):
    def to_arrow(self, data):
        raise NotImplementedError("no such type")


def test_a_failed_comparison_blames_no_library(monkeypatch):
    monkeypatch.setitem(LIBRARIES, "pyarrow", CannotExport)
    px.write_table({"x": ['{"k":1}']}, piped := io.BytesIO(), schema={"x": "json"})
    command = ["bench", "-", "--rounds=1", "--only=read", "--peer=pyarrow"]
    result = CliRunner().invoke(main, command, piped.getvalue())
    assert "failed" not in result.output
    assert [row[-1] for row in rows(result.stdout)] == [f"{piped.tell():,}"] * 2
    assert result.stderr.count("not fully checked") == 1
    assert "the read of pyarrow is not fully checked: NotImplementedError" in result.stderr


def test_a_column_that_cannot_be_compared_hides_no_wrong_value():
    expected = pa.table({"a": [1], "x": pa.array(["1"], pa.json_())})
    with pytest.raises(IncomparableError):
        check_table(pa.table({"a": ["1"], "x": ["1"]}), expected)
    with pytest.raises(MismatchError, match="'x' has other values"):
        check_table(pa.table({"a": ["1"], "x": ["2"]}), expected)


# Each worker process runs this script's top level too.
BARE_SYSTEM = """
import os, pathlib, sys

sys.modules.update(dict.fromkeys(["pyarrow", "polars", "duckdb", "arro3"]))
vars(os).pop("sched_setaffinity", None)
vars(os).pop("sched_getaffinity", None)

from parquetx.cli.main import main
from parquetx.cli.measuring import worker

worker._CLEAR_REFS = pathlib.Path(__file__, "missing")
if __name__ == "__main__":
    main()
"""


def test_without_peers_affinity_or_proc(file, tmp_path):
    (tmp_path / "bare.py").write_text(BARE_SYSTEM)

    def run(*options):
        command = [sys.executable, tmp_path / "bare.py", "bench", file, "--rounds", "1", *options]
        environment = os.environ | {"PYTHONPATH": os.path.dirname(px.__path__[0])}
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    result = run("--cores", "1")
    assert result.returncode == 0, result.stderr
    assert [(row[0], row[3], row[5]) for row in rows(result.stdout)] == [
        ("read", "1.00x", "-"),
        ("write", "1.00x", "-"),
    ]
    for note in ("no peer", "not checked: pyarrow is not installed", "affinity", "/proc"):
        assert note in result.stderr
    assert run("--peer", "polars").stderr == "Error: polars is not installed\n"


def test_a_bad_file_is_one_error(file):
    file.write_text("a,b\n1,2\n")
    result = bench(file)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "not a Parquet file" in result.stderr

"""The benchmark of compaction, in miniature."""

import json

import pytest

from benchmarks import compaction

ARGUMENTS = ["--scale", "0.002", "--rounds", "1", "--cache"]


def test_report(tmp_path, capsys):
    compaction.main([*ARGUMENTS, str(tmp_path)])
    lakes = json.loads((tmp_path / "compaction.json").read_text())["lakes"]
    assert [(lake["files"], lake["rows_per_file"]) for lake in lakes] == [(6, 100), (6, 1000)]
    assert all(lake["seconds"].keys() > compaction.PEERS.keys() for lake in lakes)
    assert "6 files of 100 rows" in capsys.readouterr().out


def test_a_wrong_result_ends_the_run(tmp_path, monkeypatch):
    def first_file(lake, out):
        out.write_bytes(min(lake.iterdir()).read_bytes())

    monkeypatch.setitem(compaction.PEERS, "polars", first_file)
    with pytest.raises(RuntimeError, match="polars has changed the rows"):
        compaction.main([*ARGUMENTS, str(tmp_path)])

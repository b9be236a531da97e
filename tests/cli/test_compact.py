import pyarrow.parquet as pq
from click.testing import CliRunner

from parquetx.cli.main import main


def compact(*arguments):
    return CliRunner().invoke(main, ["compact", *map(str, arguments)])


def test_plan_run_and_second_run(saved, tmp_path):
    for number in range(3):
        saved({"id": [number]}, f"{number}.parquet", bloom_filter_options=True)
    plan = compact(tmp_path, "--dry-run").stdout.splitlines()
    assert plan[0] == f"Would join 3 files, from {tmp_path}/0.parquet to 2.parquet"
    assert plan[2].startswith("After: about 1 file of")
    before, after = compact(tmp_path, "--codec", "zstd", "--drop-bloom-filters").stdout.splitlines()
    assert (before, after[:16]) == (plan[1], "After: 1 file of")
    (path,) = tmp_path.iterdir()
    chunk = pq.read_metadata(path).row_group(0).column(0)
    assert (chunk.compression, chunk.bloom_filter_offset) == ("ZSTD", None)
    assert pq.read_table(path)["id"].to_pylist() == [0, 1, 2]
    assert compact(tmp_path).stdout.startswith("Nothing to join among 1 file")


def test_errors_take_one_line(saved, tmp_path):
    result = compact(saved({"id": [1]}))
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "only a folder" in result.stderr
    assert "--target-size" in compact(tmp_path, "--target-size", "big").stderr

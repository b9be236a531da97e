"""The floor, the variants' files, and the benchmarks of kernels, jobs and sizes, in miniature."""

import json
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import snappy

from benchmarks import (
    checksums,
    chunking,
    engines,
    job_trials,
    jobs,
    kernel_cases,
    kernels,
    sizes,
    sweep,
)
from benchmarks.floor import FloorMeter, pages_of
from benchmarks.workloads import WORKLOADS
from parquetx import CorruptFileError
from parquetx._core.codecs.drills import Pages
from parquetx.cli.measuring.verify import MismatchError, check_file
from parquetx.cli.measuring.worker import map_source
from parquetx.schema.enums import Codec

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

SCALE = 0.001
NUMBERS = np.arange(50_000) // 7


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def run(command, cache):
    command.main(["--scale", str(SCALE), "--rounds", "1", "--cache", str(cache)])


def write_numbers(path, **options):
    schema = pa.schema([pa.field("x", pa.int64(), nullable=options["data_page_version"] == "2.0")])
    table = pa.table([NUMBERS], schema)
    pq.write_table(table, path, 20_000, use_dictionary=False, data_page_size=20_000, **options)
    return path


@pytest.mark.parametrize("codec", ["snappy", "zstd"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_the_floor_takes_every_page_once(codec, version, tmp_path):
    pages = pages_of(write_numbers(tmp_path / "file", compression=codec, data_page_version=version))
    assert pages.count > 12
    assert b"".join(plain for _, plain in pages.contents()) == NUMBERS.tobytes()
    assert sum(pages.decompress(share, 3) for share in range(3)) == NUMBERS.nbytes
    assert sum(pages.compress(share, 3) for share in range(3)) == pages.compress()
    assert 0 < pages.compress() < NUMBERS.nbytes / 4


def test_an_uncompressed_file_has_no_work_for_the_codec(tmp_path):
    pages = pages_of(write_numbers(tmp_path / "file", compression="none", data_page_version="1.0"))
    assert (pages.count, pages.decompress(), pages.compress(), pages.contents()) == (0, 0, 0, [])


@pytest.mark.parametrize("chunk", [(-1, 2), (4, 7), (0, 10)])
def test_pages_stay_inside_the_file(chunk):
    with pytest.raises(CorruptFileError):
        Pages(b"\xff" * 10, [chunk], Codec.SNAPPY, 0)


@pytest.mark.parametrize("operation", ["read", "write"])
def test_the_floor_on_two_threads_leaves_no_files(operation, cache, tmp_path):
    meter = FloorMeter(WORKLOADS["logs"].task(operation, 0.01, cache), tmp_path)
    assert meter.table_bytes > meter.pages.plain_size > meter.file_bytes
    floor = meter.measure(2)
    assert 0 < floor.codec_seconds < floor.seconds
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "writer"),
    [("polars", "Polars"), ("duckdb", "DuckDB"), ("arrow-rs", "parquet-rs")],
)
def test_other_writers_files(name, writer, cache):
    workload = WORKLOADS[f"lineitem-by-{name}"]
    file = workload.file(SCALE, cache)
    assert pq.read_metadata(file).created_by.startswith(writer)
    check_file(file, map_source(workload.source(SCALE, cache)))
    stored, plain = pages_of(file).contents()[-1]
    assert snappy.uncompress(stored) == plain


def test_one_chunk(cache):
    file = WORKLOADS["one-chunk-strings"].file(SCALE, cache)
    whole = map_source(WORKLOADS["lineitem-snappy"].source(SCALE, cache))
    check_file(file, whole.select(["l_comment"]))


def test_kernels(cache, monkeypatch, capsys):
    monkeypatch.setattr(kernels, "VALUES_PER_TURN", 1)
    run(kernels, cache)
    output = capsys.readouterr().out
    assert all(f"### {name.capitalize()}" in output for name in kernel_cases.FAMILIES)
    assert "| l_comment " in output
    assert ("| bloom: build " in output) == ("avx2" in kernels.LEVELS)


def test_a_wrong_kernel_gets_no_speed():
    case = next(kernel_cases.byte_stream_split(np.random.default_rng(0)))
    with pytest.raises(SystemExit, match=r"decode \(2 B\) gives a wrong result"):
        kernels.measure([replace(case, call=lambda: case.drill.split_streams(2))], 1)


def test_jobs(cache, monkeypatch, capsys):
    monkeypatch.setattr(jobs, "BESIDE_THREAD", ["small"])
    monkeypatch.setattr(jobs, "in_new_process", lambda trial, *arguments: trial(*arguments))
    run(jobs, cache)
    output = capsys.readouterr().out
    for case in ("import parquetx", "write small beside", "read wide at 10 times the columns"):
        assert f"| {case}" in output


def test_jobs_reports_no_time_for_a_wrong_result(cache, tmp_path):
    small = WORKLOADS["small"]
    source, other_file = small.source(SCALE, cache), WORKLOADS["taxi"].file(SCALE, cache)
    with pytest.raises(MismatchError):
        job_trials.beside_busy_thread(source, other_file, small.options, tmp_path, 1)


def test_checksums(cache, capsys):
    run(checksums, cache)
    lines = [line for line in capsys.readouterr().out.splitlines() if line.count("%") == 2]
    assert len(lines) == sum(not workload.is_variant for workload in WORKLOADS.values())


def test_chunking(cache, capsys):
    chunking.main(["-w", "taxi", "--scale", str(SCALE), "--rounds", "1", "--cache", str(cache)])
    assert sum(line.count("%") == 4 for line in capsys.readouterr().out.splitlines()) == 3


def test_engines(cache, capsys):
    run(engines, cache)
    assert capsys.readouterr().out.count("| Q6 ") == 4


def test_sizes(cache, monkeypatch, capsys):
    monkeypatch.setattr(sizes, "AUTO", {"use_dictionary": False})
    run(sizes, cache)
    lines = [line.split("|") for line in capsys.readouterr().out.splitlines() if ", auto" in line]
    assert [line[1].strip() for line in lines] == ["snappy", "zstd"]
    assert all(line[column].strip().endswith("%") for line in lines for column in (4, 6))


def test_sweep(cache, capsys):
    options = "--scale 0.001 --rounds 1 --codecs zstd --nulls 10 --pages 8K"
    sweep.main([*options.split(), "--cache", str(cache)])
    cells = json.loads((cache / "sweep.json").read_text())["cells"]
    assert len(cells) == sum(len(type_.encodings) for type_ in sweep.TYPES.values())
    assert all(cell["speedup"] > 0 for cell in cells)
    assert "### The slowest cells" in capsys.readouterr().out


def test_a_cell_is_stored_as_it_is_named(tmp_path):
    for cell in sweep.all_cells():
        if (cell.nulls, cell.codec, cell.page) == ("90", "snappy", "1M"):
            cell.write(cell.table(0.01), tmp_path / "file", "1.0")
            chunk = pq.read_metadata(tmp_path / "file").row_group(0).column(0)
            assert chunk.has_dictionary_page == (cell.encoding == "dictionary")
            assert chunk.has_dictionary_page or sweep.ENCODINGS[cell.encoding] in chunk.encodings

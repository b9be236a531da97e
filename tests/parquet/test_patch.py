"""`patch` routes pyarrow.parquet and pandas through parquetx, and takes that back."""

import io
import os
import subprocess
import sys
from pathlib import Path

import fsspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.parquet.encryption import create_encryption_properties

import parquetx as px
import parquetx.parquet as ours
from parquetx.arrow import pandas_blocks
from parquetx.parquet import patch
from tests.support.frames import FRAMES, assert_same_frame, plain

UNWRITABLE = pd.DataFrame({"empty_struct": [{}]})


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PARQUETX_FALLBACK", raising=False)


def attributes():
    return [dict(vars(module)) for module in (pq, pq.core, pd.io.parquet)]


def is_by_parquetx(source):
    return px.read_metadata(source).created_by.startswith("parquetx")


def run(script):
    root = Path(px.__file__).parents[1]
    result = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()


def test_it_is_undone_even_after_an_error():
    before = attributes()

    def fail():
        with patch():
            for name in ("read_table", "write_table", "ParquetFile", "write_to_dataset"):
                assert getattr(pq, name) is getattr(ours, name)
            assert vars(pq.core) == before[1]
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert attributes() == before


@pytest.mark.parametrize("first", [0, 1])
def test_patches_nest_and_end_in_any_order(first):
    before, patches = attributes(), [patch(), patch()]
    patches[first].undo()
    patches[first].undo()
    assert pq.read_table is ours.read_table
    patches[1 - first].undo()
    assert attributes() == before


def test_each_patch_counts_the_calls_of_its_own_time(monkeypatch):
    with patch() as outer:
        plain().to_parquet("file")
        with patch() as inner:
            pd.read_parquet("file")
            pq.write_metadata(pq.ParquetFile("file").schema_arrow, "schema")
        monkeypatch.setenv("PARQUETX_FALLBACK", "always")
        pq.read_metadata("file")
    ours.read_table("file")
    assert inner.served == {"read_table": 1, "ParquetFile": 1, "write_metadata": 1}
    assert not inner.left_to_pyarrow
    assert outer.served - inner.served == {"write_table": 1}
    assert outer.left_to_pyarrow == {"read_metadata": 1}
    assert "left_to_pyarrow={'read_metadata': 1}" in repr(outer)


@pytest.mark.parametrize("name", ["everything", "labels_multi", "index_range", "attrs", "no_rows"])
@pytest.mark.parametrize("fewest_rows", [1, 100])
def test_pandas_gives_the_same_frames(name, fewest_rows, monkeypatch):
    monkeypatch.setattr(pandas_blocks, "_FEWEST_ROWS", fewest_rows)
    FRAMES[name].to_parquet("theirs")
    expected = pd.read_parquet("theirs")
    with patch(), monkeypatch.context() as inner:
        inner.setenv("PARQUETX_FALLBACK", "never")
        FRAMES[name].to_parquet("ours")
        assert_same_frame(pd.read_parquet("theirs"), expected)
        assert_same_frame(pd.read_parquet("ours"), expected)
    assert is_by_parquetx("ours")
    assert_same_frame(pd.read_parquet("ours"), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"columns": ["date", "zone", "int8"]},
        {"filters": [("int8", ">", 2)]},
        {"dtype_backend": "pyarrow"},
        {"dtype_backend": "numpy_nullable"},
        {"to_pandas_kwargs": {"date_as_object": False}},
    ],
    ids=str,
)
@pytest.mark.parametrize("infer_string", [True, False])
@pytest.mark.filterwarnings("ignore:.*future.infer_string")
def test_options_of_read_parquet(options, infer_string, monkeypatch):
    monkeypatch.setattr(pandas_blocks, "_FEWEST_ROWS", 1)
    FRAMES["everything"].to_parquet("file")
    with pd.option_context("future.infer_string", infer_string):
        expected = pd.read_parquet("file", **options)
        with patch():
            assert_same_frame(pd.read_parquet("file", **options), expected)


def test_parquetx_decodes_and_converts():
    pd.DataFrame({"a": FRAMES["decimal"]["decimal"][:1].repeat(20_000)}).to_parquet("file")
    with patch():
        assert len(set(map(id, pd.read_parquet("file")["a"]))) == 1
        with pytest.raises(px.CorruptFileError):
            pd.read_parquet(io.BytesIO(b"this is not a Parquet file"))


def test_every_kind_of_target(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    frame, buffer, memory = plain(), io.BytesIO(), fsspec.filesystem("memory")
    with patch():
        for target in (Path("path"), "12:30", "~/home", (tmp_path / "uri").as_uri(), buffer):
            frame.to_parquet(target)
        frame.to_parquet("local", filesystem=pa.fs.LocalFileSystem())
        frame.to_parquet(f"memory://{tmp_path.name}")
        frame.to_parquet("parts", partition_cols=["b"])
        data = [frame.to_parquet(), buffer.getvalue(), memory.cat(tmp_path.name)]
        assert pd.read_parquet("parts")["a"].tolist() == frame["a"].tolist()
    memory.rm(tmp_path.name)
    data += [Path(name).read_bytes() for name in ("path", "12:30", "home", "uri", "local")]
    assert all(map(is_by_parquetx, [*data, *Path("parts").glob("*/*")]))
    for file in data:
        assert_same_frame(pd.read_parquet(io.BytesIO(file)), frame)


def test_pandas_still_checks_the_target():
    with patch():
        with pytest.raises(OSError, match="non-existent directory"):
            plain().to_parquet("absent/file")
        with pytest.raises(ValueError, match="storage_options"):
            plain().to_parquet("file", storage_options={"a": 1})
    assert os.listdir() == []


@pytest.mark.parametrize(("frame", "options"), [(UNWRITABLE, {}), (plain(), {"compression": "no"})])
def test_a_failed_write_keeps_the_old_file(frame, options):
    Path("file").write_bytes(b"old")
    with patch(), pytest.raises((ValueError, pa.ArrowException)):
        frame.to_parquet("file", **options)
    assert os.listdir() == ["file"]
    assert Path("file").read_bytes() == b"old"


def test_a_write_that_falls_through_gets_the_file_that_pandas_opens(monkeypatch):
    targets, write_table = [], pq.core.write_table

    def spy(table, where, **options):
        targets.append(where)
        write_table(table, where, **options | {"encryption_properties": None})

    monkeypatch.setattr(pq.core, "write_table", spy)
    with patch(), pytest.warns(UserWarning, match="pyarrow handles"):
        plain().to_parquet("file", encryption_properties=create_encryption_properties(bytes(16)))
    assert [target.closed for target in targets] == [True]
    assert_same_frame(pd.read_parquet("file"), plain())


def test_the_kill_switch_leaves_pandas_as_it_was(monkeypatch):
    def outcome():
        FRAMES["everything"].to_parquet("file")
        written, frame = Path("file").read_bytes(), pd.read_parquet("file")
        with pytest.raises(pa.ArrowException) as raised:
            UNWRITABLE.to_parquet("file")
        return frame, written, repr(raised.value), [f.read_bytes() for f in Path().glob("file")]

    expected = outcome()
    with patch():
        monkeypatch.setenv("PARQUETX_FALLBACK", "always")
        monkeypatch.delattr(pandas_blocks, "_with_writable_codes")  # every conversion needs it
        actual = outcome()
    assert actual[1:] == expected[1:]
    assert_same_frame(actual[0], expected[0])


def test_importing_patches_nothing_and_pandas_may_come_later(tmp_path):
    run(f"""
import sys, pathlib, pyarrow.parquet as pq
before = dict(vars(pq))
import parquetx.parquet
assert vars(pq) == before and "pandas" not in sys.modules
parquetx.parquet.patch()
import pandas as pd
path = pathlib.Path({str(tmp_path / "file")!r})
pd.DataFrame({{"a": [1]}}).to_parquet(path)
try:
    pd.DataFrame({{"a": [{{}}]}}).to_parquet(path)
except parquetx.ParquetError:
    assert pq.core.read_metadata(path).created_by.startswith("parquetx")
else:
    raise AssertionError
""")


def test_without_pandas():
    run("""
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "pandas" else find(name, *rest)
import pyarrow.parquet as pq, parquetx.parquet as ours
with ours.patch():
    assert pq.read_table is ours.read_table
assert "pandas" not in sys.modules
""")

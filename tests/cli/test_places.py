"""Pipes, URLs and folders, as inputs and as outputs."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import click
import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import parquetx as px
from parquetx.cli.main import main
from tests.cli.running import COMMAND, ENVIRONMENT, failure, invoke, run

READING = ["cat", "head", "tail", "schema", "meta", "dump", "rowcount -d", "size -d", "verify"]
VAULT = "vault://me:hunter2@host"


class Vault(MemoryFileSystem):
    """As with FTP, the password is in the URL and in none of the paths."""

    protocol = "vault"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.partition("@host")[2] if "@" in path else path)

    @staticmethod
    def _get_kwargs_from_urls(path):
        return {"is_known": "hunter2" in path}

    def __init__(self, is_known=False):
        super().__init__()
        if not is_known:
            raise PermissionError("no password")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fsspec.register_implementation("vault", Vault, clobber=True)
    monkeypatch.setattr(MemoryFileSystem, "store", {})
    monkeypatch.setattr(MemoryFileSystem, "pseudo_dirs", [""])
    os.mkdir("d")
    for n in (1, 2):
        px.write_table({"n": [n]}, f"d/{n}.parquet")
        px.write_table({"n": [n]}, f"{VAULT}/d/{n}.parquet")


def values(data):
    return pq.read_table(io.BytesIO(data)).to_pydict()


@pytest.mark.parametrize("command", READING)
def test_every_command_reads_pipes_urls_and_folders(command):
    piped = invoke(*command.split(), "-", input=Path("d/1.parquet").read_bytes())
    assert piped.stdout == run(*command.split(), "d/1.parquet").replace("d/1.parquet", "-")
    for name in ("d", "d/1.parquet", "d/*.parquet"):
        remote = run(*command.split(), f"{VAULT}/{name}")
        local = remote.replace("vault://host/", "").replace("vault:///", "")
        assert local == run(*command.split(), name)


@pytest.mark.parametrize("command", [*READING, "diff d", "diff d d", "merge d", "rewrite d"])
def test_no_error_shows_a_password(command):
    path = "d" if command in ("merge d", "rewrite d") else "missing"
    result = invoke(*command.split(), f"{VAULT}/{path}")
    assert result.exit_code
    assert "vault://" in result.output
    assert "hunter2" not in result.output


@pytest.mark.parametrize("command", ["merge", "rewrite"])
def test_writing_to_pipes_and_urls(command):
    piped = invoke(command, "-", "-", input=Path("d/1.parquet").read_bytes())
    assert values(piped.stdout_bytes) == {"n": [1]}
    run(command, f"{VAULT}/d/2.parquet", f"{VAULT}/d", "memory://out")
    assert "--force" in failure(command, "d", "memory://out")
    run(command, "memory://out", "memory://out")
    assert values(invoke(command, "memory://out", "-").stdout_bytes) == {"n": [2, 1, 2]}
    assert os.listdir() == ["d"]


@pytest.mark.parametrize("command", ["merge", "rewrite"])
def test_a_failure_leaves_no_footer_in_the_pipe(command):
    px.write_table({"n": np.arange(50_000)}, "d/3.parquet", compression="none")
    data = Path("d/3.parquet").read_bytes()
    Path("d/3.parquet").write_bytes(
        data[:4] + bytes(100) + data[104:] if command == "rewrite" else data[:-1]
    )
    result = invoke(command, "d", "-")
    assert result.exit_code == 1
    with pytest.raises(pa.ArrowInvalid):
        values(result.stdout_bytes)
    assert invoke("cat", "-", input=result.stdout_bytes).exit_code == 1


def test_a_merge_that_gives_way_to_a_rewrite_pipes_one_file():
    for name, start in (("a", 0), ("b", 7)):
        frame = pd.DataFrame({"n": range(50_000)}, pd.RangeIndex(start, start + 50_000, name="i"))
        frame.to_parquet(name, compression=None)
    result = invoke("merge", "a", "b", "-")
    assert "rewritten" in result.stderr
    assert values(result.stdout_bytes)["n"] == [*range(50_000)] * 2


@pytest.mark.parametrize(("stream", "command"), [("stdout", "rewrite d -"), ("stdin", "cat -")])
def test_a_terminal_neither_gets_nor_gives_parquet(stream, command, monkeypatch):
    ours, theirs = os.openpty()
    with open(ours), open(theirs, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, stream, terminal)
        with pytest.raises(click.UsageError, match="standard"):
            main(command.split(), standalone_mode=False)


@pytest.mark.parametrize("command", ["merge d -", "rewrite d -", "diff d d/1.parquet"])
def test_a_closed_pipe_is_quiet(command, monkeypatch, capsys):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert main(command.split(), standalone_mode=False) == 141
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("source", "out"),
    [
        ("d", "d/all"),
        ("d", "d/1.parquet"),
        ("d/", "other/../d/new/all"),
        ("link", "d/all"),
        ("d", "link/all"),
        ("d", "other/all"),
        ("d", "d/away"),
        ("d", "file://{}/d/all"),
        ("d/*.parquet", "link/all.parquet"),
        ("**/*.parquet", "all.parquet"),
        ("memory://d", "memory:///x/../d/all"),
        ("memory://d/*", "simplecache::memory://d/all"),
    ],
)
def test_an_output_inside_an_input_is_refused(source, out):
    os.mkdir("other")
    px.write_table({"n": [3]}, "other/3.parquet")
    for link, to in (("link", "d"), ("d/more", "../other"), ("d/away", "../nowhere")):
        os.symlink(to, link)
    for command in ("merge", "rewrite", "rewrite --partition-by n"):
        assert "is inside the input" in failure(
            *command.split(), "-f", source, out.format(Path.cwd())
        )


def test_an_output_beside_an_input_is_not():
    for source, out in (("d", "d2"), ("d", "d/../all"), ("d/*.parquet", "d/all.pq")):
        run("rewrite", source, out)
        assert pq.read_table(out).num_rows == 2


def test_verify_goes_on_after_a_bad_file_or_argument():
    Path("d/1.parquet").write_bytes(b"PAR1 and no footer")
    result = invoke("verify", "missing", "d")
    assert result.exit_code == 1
    assert "missing: not fully checked\n" in result.stdout
    assert result.stdout.endswith("d/1.parquet: 1 fault\nd/2.parquet: ok\n")


def test_merge_chooses_and_renames_columns():
    px.write_dataset({"a": [1], "b": [2], "k": [3]}, "p", partition_by="k")
    run("merge", "p", "out", "-c", "b", "--rename", "b=c", "--metadata", "x=y=z")
    assert pq.read_table("out").to_pydict() == {"c": [2]}
    assert pq.read_metadata("out").metadata[b"x"] == b"y=z"
    run("merge", "p", "both", "-c", "b", "-c", "k")
    assert pq.read_table("both").to_pydict() == {"b": [2], "k": [3]}


def test_merge_renames_while_it_rewrites():
    frame = pd.DataFrame({"a": [1], "b": ["x"], "k": [3]}, pd.Index([9], name="id"))
    px.write_dataset(frame, "p", partition_by="k", bloom_filter_options=["a"])
    renames = [f"--rename={pair}" for pair in ("a=b", "b=a", "k=key", "id=number")]
    run("merge", "p", "out", *renames, "--metadata", "x=y")
    found = pq.read_table("out").to_pandas()
    assert found.reset_index().to_dict("list") == {"number": [9], "b": [1], "a": ["x"], "key": [3]}
    metadata = pq.read_metadata("out")
    assert metadata.metadata[b"x"] == b"y"
    assert metadata.row_group(0).column(0).bloom_filter_offset
    assert "twice" in invoke("merge", "p", "lost", "--rename=a=x", "--rename=a=y").stderr
    assert "2 columns" in invoke("merge", "p", "lost", "--rename", "a=k").stderr
    assert "no column 'z'" in invoke("merge", "p", "lost", "--rename", "z=y").stderr


def test_a_renamed_column_stays_encrypted_in_a_rewrite():
    key = bytes(range(16))
    encryption = px.Encryption(footer_key=key, column_keys={"a": key})
    px.write_dataset({"a": [1], "b": [2], "k": [3]}, "p", partition_by="k", encryption=encryption)
    for name in "ab":
        keys = {"footer_key": key.hex(), "column_keys": {name: key.hex()}}
        Path(name).write_text(json.dumps(keys))
    swap = ["merge", "p", "out", "--rename", "a=b", "--rename", "b=a", "--keys", "a", "--encrypt"]
    assert "--allow-plaintext" in invoke(*swap, "a").stderr
    assert invoke("merge", "p", "out", "--rename=a=c", "--keys=a", "--encrypt=a").exit_code == 1
    run(*swap, "b")
    assert run("cat", "out", "--keys", "b", "--json") == '{"b":1,"a":2,"k":3}\n'


@pytest.mark.parametrize("command", ["verify {}", "merge {} out -c m.key_value.key"])
def test_a_named_pipe_can_be_read_twice(command):
    pq.write_table(pa.table({"m": pa.array([[(1, 2)]], pa.map_(pa.int8(), pa.int8()))}), "in")
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as pipe:
            pipe.write(Path("in").read_bytes())
        run(*command.format(f"/dev/fd/{reading}").split())


def test_no_parquet_goes_to_a_terminal_by_its_name():
    px.write_table({"a": [1]}, "in")
    ours, theirs = os.openpty()
    with open(ours, "rb"), open(theirs, "wb"):
        for command in ("merge", "rewrite"):
            assert "is a terminal" in invoke(command, "in", os.ttyname(theirs)).stderr


@pytest.mark.parametrize(("arguments", "status"), [("rewrite d out", 0), ("cat d", 1)])
def test_closed_streams_fail_only_a_command_that_prints(arguments, status):
    shell = ["sh", "-c", f'"$@" {arguments} >&- 2>&-', "sh", *COMMAND]
    assert subprocess.call(shell, env=ENVIRONMENT) == status

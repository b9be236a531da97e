"""Paths of every kind, and syncing."""

import errno
import io
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import parquetx as px
from tests.write.helpers import written

DATA = {"x": range(1000)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def test_durable_syncs_the_file_before_the_rename_and_the_folder_after(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists())))
    px.write_table(DATA, path.with_name("other"))
    px.write_table(DATA, path, durable=True)
    assert synced == [(path.stat().st_ino, False), (path.parent.stat().st_ino, True)]
    with path.open("wb") as file:
        px.write_table(DATA, file, durable=True)
    assert synced[2:] == [(path.stat().st_ino, True)]
    for diskless in (io.BytesIO(), pa.BufferOutputStream(), os.devnull):
        px.write_table(DATA, diskless, durable=True)
    assert len(synced) == 3


def test_a_file_that_cannot_be_synced_is_not_published(path, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.EIO, "the disk broke")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="the disk broke"):
        px.write_table(DATA, path, durable=True)
    assert os.listdir(path.parent) == []


def test_a_dangling_link_gets_its_file(path):
    folder = path.with_name("folder")
    folder.mkdir()
    path.symlink_to("folder/target")
    with px.ParquetWriter(path) as writer:
        writer.write(DATA)
        assert [name[:8] for name in os.listdir(folder)] == [".target."]
    assert path.is_symlink()
    assert (folder / "target").read_bytes() == written(DATA)


def test_a_loop_of_links(path):
    path.symlink_to(path)
    with pytest.raises(OSError, match="symbolic links"):
        px.write_table(DATA, path)


def test_the_umask_applies_only_to_a_new_file(path):
    before = os.umask(0o027)
    try:
        px.write_table(DATA, path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        path.chmod(0o666)
        px.write_table(DATA, path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o666
    finally:
        os.umask(before)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_replacing_keeps_the_owner(path):
    path.touch()
    os.chown(path, 1234, 5678)
    px.write_table(DATA, path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_not_replaced(path):
    path.touch(0o444)
    with pytest.raises(PermissionError):
        px.write_table(DATA, path)


def test_a_fifo_stays_one(path):
    os.mkfifo(path)
    with ThreadPoolExecutor() as threads:
        read = threads.submit(path.read_bytes)
        px.write_table(DATA, path, durable=True)
        assert read.result() == written(DATA)
    assert path.is_fifo()


def test_standard_output(path):
    job = "import parquetx as px; px.write_table({'x': range(1000)}, '/dev/stdout')"
    assert subprocess.check_output([sys.executable, "-c", job]) == written(DATA)
    with path.open("w+b") as file:
        subprocess.run([sys.executable, "-c", job], stdout=file, check=True)
        assert file.read() == written(DATA)


@pytest.mark.parametrize("name", ["n" * 255, "\N{PARROT}" * 63], ids=["ascii", "wide"])
def test_the_longest_names(tmp_path, name):
    px.write_table(DATA, tmp_path / name)
    with pytest.raises(OSError, match="too long"):
        px.ParquetWriter(tmp_path / f"{name}more")
    assert os.listdir(tmp_path) == [name]


def test_a_name_that_ends_in_a_slash(path):
    with pytest.raises(FileNotFoundError):
        px.write_table(DATA, f"{path}/")
    assert os.listdir(path.parent) == []


def test_the_working_directory_may_change(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    with px.ParquetWriter(path.name) as writer:
        os.chdir(path.parent.parent)
        writer.write(DATA)
    assert path.read_bytes() == written(DATA)

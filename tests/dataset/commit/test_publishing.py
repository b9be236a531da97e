import errno
import gc
import itertools
import os
import shutil
import signal
import stat
import subprocess
import sys

import pyarrow as pa
import pytest

import parquetx as px
import parquetx.parquet as drop_in
from parquetx._core.runtime.memory import live_allocations
from parquetx.dataset.commit.transaction import Transaction
from parquetx.read.query import Query
from parquetx.storage.tree import Tree
from tests.dataset.folders import ids, numbered, open_descriptors, snapshot

OLD, NEW = numbered(6, 3), numbered(4, 2, 100)
NEW_IDS = [100, 101, 102, 103]
AFTER = {
    "append": [*range(6), *NEW_IDS],
    "overwrite": NEW_IDS,
    "overwrite_partitions": [2, 5, *NEW_IDS],
}


@pytest.fixture
def root(tmp_path):
    px.write_dataset(OLD, tmp_path / "root", partition_by="k")
    return tmp_path / "root"


def write_new(root, mode, **options):
    return px.write_dataset(NEW, root, partition_by="k", mode=mode, **options)


def before_calls(monkeypatch, names, action):
    def wrapped(name, real):
        return lambda *arguments: (action(name, *arguments), real(*arguments))[1]

    for name in names:
        monkeypatch.setattr(os, name, wrapped(name, getattr(os, name)))


@pytest.mark.parametrize("mode", AFTER)
def test_modes_leave_hidden_files_alone(root, mode):
    hidden = [root / name for name in (".note", "_log/1.json", "k=0/.crc", "k=0/_index")]
    for path in hidden:
        path.parent.mkdir(exist_ok=True)
        path.write_text("kept")
    write_new(root, mode)
    assert ids(root) == AFTER[mode]
    assert [path.read_text() for path in hidden] == ["kept"] * 4
    kept = [] if mode == "overwrite" else ["k=2"]
    assert sorted(os.listdir(root)) == [".note", "_SUCCESS", "_log", "k=0", "k=1", *kept]


def test_the_default_mode_refuses_data_that_is_there_or_arrives_meanwhile(root):
    with pytest.raises(FileExistsError, match="mode"):
        px.PartitionedWriter(root)
    late = px.PartitionedWriter(root / ".fresh")
    late.write(NEW)
    px.write_dataset(OLD, root / ".fresh")
    with pytest.raises(FileExistsError):
        late.close()
    assert ids(root / ".fresh") == list(range(6))


def test_overwrite_partitions_spares_siblings_and_longer_names(tmp_path):
    old = {"id": [0, 1, 2], "a": [1, 1, 11], "b": [1, 12, 1]}
    px.write_dataset(old, tmp_path, partition_by=["a", "b"])
    new = {"id": [9], "a": [1], "b": [1]}
    px.write_dataset(new, tmp_path, partition_by=["a", "b"], mode="overwrite_partitions")
    assert ids(tmp_path) == [1, 2, 9]


def test_overwriting_no_partitions_changes_nothing(root):
    (root / "_metadata").write_text("still true")
    before = snapshot(root)
    assert px.write_dataset(NEW[:0], root, partition_by="k", mode="overwrite_partitions") == []
    assert snapshot(root) == before


def test_runs_side_by_side_have_their_own_names(tmp_path):
    writers = [px.PartitionedWriter(tmp_path, partition_by="k", mode="append") for _ in range(3)]
    for writer in writers:
        writer.write(NEW)
        writer.flush()
    writers[0].abort()
    assert len({file.path for writer in writers[1:] for file in writer.close()}) == 4
    assert ids(tmp_path) == sorted(NEW_IDS * 2)


def test_a_dataset_can_be_rewritten_from_its_own_files(root):
    batches = (px.read_table(path) for path in sorted(root.rglob("*.parquet")))
    px.write_dataset(batches, root, mode="overwrite")
    assert ids(root) == list(range(6))


@pytest.mark.parametrize("mode", ["overwrite", "overwrite_partitions"])
def test_nothing_is_deleted_through_a_link(root, tmp_path, mode):
    outside = tmp_path / "outside"
    (file,) = px.write_dataset(OLD.drop_columns("k"), outside)
    before = snapshot(outside)
    (root / "k=0" / "folder").symlink_to(outside)
    (root / "k=0" / "file.parquet").symlink_to(file.path)
    (tmp_path / "alias").symlink_to(root)
    write_new(tmp_path / "alias", mode)
    assert ids(root) == AFTER[mode]

    shutil.rmtree(root / "k=1")
    (root / "k=1").symlink_to(outside)
    with pytest.raises(OSError, match="through a link"):
        write_new(root, mode)
    assert (root / "k=1").is_symlink()
    assert snapshot(outside) == before


def test_the_root_is_fixed_when_the_writer_is_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with px.PartitionedWriter("a/b/", partition_by="k") as writer:
        monkeypatch.chdir("a")
        writer.write(NEW)
    assert ids(tmp_path / "a/b") == NEW_IDS
    assert all((tmp_path / file.path).is_file() for file in writer.files)


def test_what_a_crash_at_each_step_would_leave(root, monkeypatch):
    old, states = set(root.rglob("*.parquet")), []

    def look(*_):
        states.append((set(root.rglob("*.parquet")), (root / "_SUCCESS").exists()))

    before_calls(monkeypatch, ["rename", "unlink", "rmdir"], look)
    write_new(root, "overwrite")
    new = set(root.rglob("*.parquet"))
    assert (old | new, False) in states
    for files, is_marked in states:
        assert files in (old, new) if is_marked else files >= old or files >= new


@pytest.mark.parametrize("mode", AFTER)
@pytest.mark.parametrize("error", [OSError(errno.EIO, "injected"), KeyboardInterrupt()], ids=repr)
def test_a_failure_at_each_step_keeps_the_old_data(root, monkeypatch, mode, error):
    shutil.rmtree(root / "k=1")  # so that a folder has to be made
    before, descriptors = snapshot(root), open_descriptors()
    failed = set()
    for step in itertools.count():
        calls = itertools.count()

        def fail(name, *_, calls=calls, step=step):
            if next(calls) == step:
                failed.add(name)
                raise error.with_traceback(None)

        with monkeypatch.context() as patch:
            before_calls(patch, ["open", "mkdir", "rename", "fsync", "scandir"], fail)
            try:
                write_new(root, mode, durable=True)
                break
            except type(error):
                pass
        assert snapshot(root) == before, step
        assert open_descriptors() == descriptors
    assert next(calls) == step  # no failure was swallowed
    assert failed >= {"open", "mkdir", "rename", "fsync"}


def test_nothing_is_deleted_if_undoing_fails_too(root, monkeypatch):
    old, calls = {path.read_bytes() for path in root.rglob("*.parquet")}, itertools.count()

    def fail(*_):
        if next(calls) >= 5:
            raise OSError(errno.EIO, "injected")

    before_calls(monkeypatch, ["rename"], fail)
    with pytest.raises(OSError, match="injected"):
        write_new(root, "overwrite")
    assert old <= set(snapshot(root).values())
    assert not (root / "_SUCCESS").exists()
    with pytest.raises(px.StateError, match="overwrite of the dataset is unfinished"):
        px.read_table(root)
    monkeypatch.undo()
    write_new(root, "append")
    assert ids(root) == AFTER["append"]


def test_a_failure_to_clean_up_does_not_fail_the_run(root, monkeypatch):
    def fail(*_):
        raise OSError(errno.EIO, "injected")

    before_calls(monkeypatch, ["unlink", "rmdir"], fail)
    write_new(root, "overwrite")
    assert ids(root) == NEW_IDS


@pytest.mark.parametrize("victim", range(1, 10))
def test_one_unwritable_file_releases_all_the_others(root, monkeypatch, victim):
    before, descriptors, allocations = snapshot(root), open_descriptors(), live_allocations()
    calls, real_open = itertools.count(), os.open

    def open_one_read_only(path, flags, mode):
        return real_open(path, flags & ~os.O_WRONLY if next(calls) == victim else flags, mode)

    def write_all():
        for start in (0, 30):
            writer.write(numbered(30, 5, start))
            writer.flush()
        writer.close()

    monkeypatch.setattr(os, "open", open_one_read_only)
    writer = px.PartitionedWriter(root, partition_by="k", mode="overwrite", max_open_files=3)
    with pytest.raises(OSError, match="Bad file descriptor") as caught:
        write_all()
    assert (open_descriptors(), snapshot(root)) == (descriptors, before)
    assert live_allocations() <= allocations
    with pytest.raises(px.StateError) as later:
        writer.close()
    assert later.value.__cause__ is caught.value


def test_a_staged_file_that_vanishes_fails_the_run(root):
    writer = px.PartitionedWriter(root, partition_by="k", mode="overwrite", max_open_files=1)
    writer.write(NEW)
    writer.flush()
    next(root.glob(".parquetx-*/0.tmp")).unlink()
    with pytest.raises(FileNotFoundError):
        writer.close()
    assert ids(root) == list(range(6))


@pytest.mark.parametrize("ending", ["abort", "exception", "garbage"])
@pytest.mark.parametrize("folder", ["root", "new/deep"])
def test_an_unfinished_writer_leaves_no_trace(root, tmp_path, ending, folder):
    before, descriptors = snapshot(tmp_path), open_descriptors()
    writer = px.PartitionedWriter(tmp_path / folder, partition_by="k", mode="overwrite")
    writer.write(NEW)
    writer.flush()
    if ending == "abort":
        writer.abort()
    elif ending == "exception":
        with pytest.raises(ZeroDivisionError), writer:
            writer.write_rows({"id": 1 // n, "k": 0} for n in (1, 0))
    else:
        with pytest.warns(UserWarning, match="never closed"):  # noqa: PT031
            del writer
            gc.collect()
    assert (snapshot(tmp_path), open_descriptors()) == (before, descriptors)


def test_a_killed_writer_leaves_only_a_hidden_folder(root):
    script = """
import os, sys, parquetx as px
writer = px.PartitionedWriter(sys.argv[1], partition_by="k", mode="overwrite")
writer.write({"id": [7, 8], "k": [0, 9]})
writer.flush()
os.kill(os.getpid(), 9)
"""
    before = snapshot(root)
    assert subprocess.run([sys.executable, "-c", script, root]).returncode == -signal.SIGKILL
    after = snapshot(root)
    assert {name: after[name] for name in after if not name.startswith(".parquetx-")} == before
    assert not [name for name in after.keys() - before.keys() if name.endswith(".parquet")]
    write_new(root, "overwrite")
    assert (ids(root), sorted(os.listdir(root))) == (NEW_IDS, ["_SUCCESS", "k=0", "k=1"])


def test_an_append_leaves_the_marker_in_place(root):
    before = (root / "_SUCCESS").stat()
    write_new(root, "append")
    assert (root / "_SUCCESS").stat() == before


def test_a_journal_cannot_lead_out_of_the_root(root):
    (outside := root.parent / "outside").touch()
    (root / ".parquetx-lock").write_text('{"new": ["../outside"]}\n')
    with pytest.raises(px.CorruptFileError, match=r"\.parquetx-lock is damaged"):
        write_new(root, "append")
    assert outside.exists()


def test_a_file_system_without_locks(root, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "none")

    monkeypatch.setattr("fcntl.flock", refuse)
    with px.PartitionedWriter(root, partition_by="k", mode="append") as other:
        write_new(root, "overwrite")
        other.write(OLD)
    assert (ids(root), list(root.glob(".*"))) == (AFTER["append"], [])


def test_a_reader_beside_a_steady_stream_of_appends(tmp_path, monkeypatch):
    """Each folder that is listed gives time for one more run."""
    for number in range(3):
        px.write_dataset(numbered(4, 4, 4 * number), tmp_path, partition_by="k", mode="append")
    starts, scan = itertools.count(12, 4), Tree.scan

    def scan_after_a_run(tree, path):
        with monkeypatch.context() as patch:
            patch.setattr(Tree, "scan", scan)
            px.write_dataset(
                numbered(4, 4, next(starts)), tmp_path, partition_by="k", mode="append"
            )
        return scan(tree, path)

    monkeypatch.setattr(Tree, "scan", scan_after_a_run)
    found = sorted(px.read_table(tmp_path)["id"].to_pylist())
    assert found == list(range(max(len(found) // 4 * 4, 12)))


def test_a_list_of_files_that_a_run_has_outgrown(tmp_path):
    def write(count):
        drop_in.write_to_dataset(numbered(count, count), tmp_path, ["k"], basename_template="p{i}")

    write(2)
    datasets = px.Dataset(tmp_path), drop_in.ParquetDataset(tmp_path)
    write(3)
    for dataset in datasets:
        with pytest.raises(px.StateError, match="overwritten since it was listed"):
            dataset.read()


def test_files_that_are_replaced_under_their_names_are_not_mixed(tmp_path):
    def write(number):
        table = pa.table({"id": [number] * 200, "k": range(200)})
        drop_in.write_to_dataset(table, tmp_path, ["k"], basename_template="p{i}")

    write(0)
    dataset = px.Dataset(tmp_path, schema={"id": "int64"})
    opened = dataset._scanner(Query(px.ReaderProperties())).fragments()
    next(opened)
    write(1)
    with pytest.raises(px.StateError, match="overwritten since it was listed"):
        list(opened)
    assert set(dataset.read()["id"].to_pylist()) == {1}


@pytest.mark.parametrize("durable", [False, True])
def test_durable_syncs_files_and_folders_before_the_marker(tmp_path, monkeypatch, durable):
    root, synced = tmp_path / "a" / "b", {}

    def record(_, descriptor):
        status = os.fstat(descriptor)
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        synced.setdefault((status.st_ino, size), (root / "_SUCCESS").exists())

    before_calls(monkeypatch, ["fsync"], record)
    files = write_new(root, "error", durable=durable)
    folders = [tmp_path, root.parent, root, root / "k=0", root / "k=1"]
    wanted = [(os.stat(file.path).st_ino, file.bytes) for file in files]
    wanted += [(folder.stat().st_ino, None) for folder in folders]
    assert synced.items() >= dict.fromkeys(wanted, False).items() if durable else not synced


def cut_short(monkeypatch, write, renames):
    """Leaves what a crash after so many renames would."""
    left = itertools.count(renames, -1)

    def fail(*_):
        if next(left) <= 0:
            raise OSError(errno.EIO, "gone")

    with monkeypatch.context() as patch:
        before_calls(patch, ["rename"], fail)
        patch.setattr(Transaction, "_take_back", lambda *_: True)
        with pytest.raises(OSError, match="gone"):
            write()


@pytest.mark.parametrize("renames", range(1, 6))
def test_a_partition_as_the_root_after_a_crash_of_the_whole(root, monkeypatch, renames):
    cut_short(monkeypatch, lambda: write_new(root, "overwrite"), renames)
    px.write_dataset({"id": [50]}, root / "k=0", mode="overwrite")
    write_new(root, "append")
    assert ids(root) == [1, 2, 4, 5, 50, *NEW_IDS]


@pytest.mark.parametrize("mode", AFTER)
def test_the_whole_after_a_crash_of_a_partition(root, monkeypatch, mode):
    part = root / "k=0"
    cut_short(monkeypatch, lambda: px.write_dataset({"id": [50]}, part, mode="overwrite"), 1)
    write_new(root, mode)
    assert ids(root) == sorted(px.read_table(root)["id"].to_pylist()) == AFTER[mode]


@pytest.mark.parametrize("read_table", [px.read_table, drop_in.read_table])
def test_no_spelling_of_a_path_gets_past_the_journal(root, monkeypatch, read_table):
    cut_short(monkeypatch, lambda: write_new(root, "append"), 1)
    for key in (0, 1):
        monkeypatch.chdir(root / f"k={key}")
        for path in (f"{root}//k={key}", f"{root}/k={key}/.", ".", f"../k={key}/"):
            assert read_table(path)["id"].to_pylist() == [key, key + 3]
    for path in (f"{root}//", "..", f"{root}/./"):
        assert sorted(read_table(path)["id"].to_pylist()) == list(range(6))


def test_a_forgotten_partition_by_spares_folders_without_names(tmp_path):
    px.write_dataset(OLD, tmp_path / "2024")
    with pytest.raises(px.SchemaError, match="'2024'"):
        px.write_dataset(NEW, tmp_path, mode="overwrite_partitions")
    assert ids(tmp_path) == list(range(6))


def test_the_top_of_a_volume_counts_as_empty(tmp_path):
    (tmp_path / "lost+found").mkdir()
    (tmp_path / "lost+found" / "#12").write_text("kept")
    for mode in ("error", "overwrite"):
        write_new(tmp_path, mode)
    assert sorted(px.read_table(tmp_path)["id"].to_pylist()) == NEW_IDS
    assert (tmp_path / "lost+found" / "#12").exists()


@pytest.mark.parametrize(
    ("mark", "folder"),
    [
        ("metadata/v1.metadata.json", "data"),
        ("metadata/v1.metadata.json", "data/a=1"),
        ("data/a=1/k=0/.hoodie_partition_metadata", "data"),
    ],
)
def test_the_folder_of_a_tables_partitions_is_refused(tmp_path, mark, folder):
    px.write_dataset(OLD, tmp_path / "data/a=1", partition_by="k")
    (tmp_path / mark).parent.mkdir(exist_ok=True)
    (tmp_path / mark).write_text("{}")
    with pytest.raises(px.UnsupportedError, match="deleted rows"):
        px.read_table(tmp_path / folder)


def test_a_writer_stays_within_the_limit_of_descriptors(tmp_path, monkeypatch):
    monkeypatch.setattr("parquetx.dataset.writer.descriptor_budget", lambda: 4)
    before = open_descriptors()
    with px.PartitionedWriter(tmp_path, partition_by="k") as writer:
        writer.write(numbered(60, 30))
        writer.flush()
        assert open_descriptors() - before <= 4 + 1  # and the sign of life
    assert ids(tmp_path) == list(range(60))

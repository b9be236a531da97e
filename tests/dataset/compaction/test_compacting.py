"""Which files are joined, under which names, and what the caller is told."""

import os
import random
import uuid
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.dataset.commit.replacement import Replacement
from parquetx.dataset.compaction import groups
from parquetx.dataset.compaction.names import names_for
from parquetx.dataset.discovery import in_natural_order
from parquetx.storage.file_lock import is_locked
from parquetx.storage.tree import LOCK

TARGET = 200_000


def write(path, first, count, width=1, **options):
    """Each row takes `width` bytes that do not compress."""
    rng = random.Random(first)
    rows = {"id": range(first, first + count), "data": [rng.randbytes(width) for _ in range(count)]}
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(rows), path, **options)


def lake(root, count=3):
    for number in range(count):
        write(root / f"{number}.parquet", number, 1)
    return root


def ids(root):
    return px.read_table(root)["id"].to_pylist()


def snapshot(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_each_partition_is_joined_and_the_result_counts(tmp_path):
    for run in range(4):
        rows = {"id": [run] * 3, "k": pa.array([1, 2, None], pa.int8())}
        px.write_dataset(rows, tmp_path, partition_by="k", mode="append")
    before, old = px.read_table(tmp_path), px.Dataset(tmp_path).files
    size = sum(map(os.path.getsize, old))
    result = px.compact(tmp_path)
    new = px.Dataset(tmp_path).files
    assert result[:4] == (12, 3, size, sum(map(os.path.getsize, new)))
    assert [path for group in result.groups for path in group] == old
    assert [(file.path, file.rows) for file in result.written] == [(path, 4) for path in new]
    assert pa.table(px.read_table(tmp_path)).equals(pa.table(before))
    assert pq.read_table(tmp_path)["id"].to_pylist() == before["id"].to_pylist()
    assert [path.name for path in tmp_path.iterdir() if "=" not in path.name] == ["_SUCCESS"]


@pytest.mark.parametrize(
    "pattern", ["{}.parquet", "part-{:05}-c000.snappy.parquet", "0_0_copy_{}", "2024.{}.pq"]
)
def test_order_holds_around_large_files_and_later_ones(tmp_path, pattern):
    rng, count, number, large = random.Random(1), 0, 0, {}
    for _ in range(3):
        for _ in range(12):
            length = rng.choice([0, 1, 10, 30, 60, 60, 90, 150])
            write(path := tmp_path / pattern.format(number), count, length, 1000)
            count, number = count + length, number + 1
            if length == 150:
                large[path] = path.read_bytes()
        result = px.compact(tmp_path, TARGET)
        assert result.files_after < result.files_before
        assert ids(tmp_path) == list(range(count))
        assert all(file.bytes <= TARGET * 1.01 for file in result.written)
        files = snapshot(tmp_path)
        assert large.items() <= files.items()
        assert px.compact(tmp_path, TARGET).groups == []
        assert snapshot(tmp_path) == files
    assert all(path.name.count("compacted") <= 1 for path in files)


def test_a_writer_that_commits_goes_on_in_order(tmp_path):
    with px.PartitionedWriter(tmp_path, partition_by="k", mode="append") as writer:
        for number in range(9):
            writer.write({"id": [number], "k": [0]})
            writer.commit()
            if number % 3 == 1:
                assert px.compact(tmp_path).files_after == 1
    assert ids(tmp_path) == list(range(9))


def test_names_sort_between_any_neighbours():
    rng = random.Random(0)
    parts = ["a", "0", "1", "10", ".", "-", "_", ".parquet", "-compacted-00001-ab", " ", "z"]
    for _ in range(300):
        names = {"p" + "".join(rng.choices(parts, k=rng.randrange(4))) + ".parquet" for _ in "1234"}
        before, *old = in_natural_order(list(names))
        if len(old) > 1:
            new = names_for(before, old, "f0")
            wanted = [before, new.of(0), new.of(123_456), old[-1]]
            assert in_natural_order(wanted.copy()) == wanted


def test_files_beyond_the_memory_are_opened_again(tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "_FILE_MEMORY", 5000)
    monkeypatch.setattr(groups, "_FOOTER_MEMORY", 3000)
    assert px.compact(lake(tmp_path, 150)).files_after == 1
    assert ids(tmp_path) == list(range(150))
    assert len(os.listdir(tmp_path)) == 1


def test_filters_choose_partitions_and_drop_no_rows(tmp_path):
    for day in ("2024-01-01", "2024-01-02"):
        lake(tmp_path / f"day={day}")
    with pytest.raises(px.SchemaError, match="whole partitions") as caught:
        px.compact(tmp_path, filters=[("day", "=", "2024-01-01"), ("id", ">", 0)])
    assert caught.value.column == "id"
    with pytest.raises(ValueError, match="only compare"):
        px.compact(tmp_path, filters=pc.year(pc.field("day")) == 2020)
    lake(tmp_path / "other")
    assert px.compact(tmp_path, filters=[("day", "<", "2020-01-01")])[:4] == (0, 0, 0, 0)
    assert px.compact(tmp_path, filters=[("day", "<", "2024-01-02")])[:2] == (3, 1)
    assert [len(os.listdir(folder)) for folder in sorted(tmp_path.iterdir())] == [1, 3, 3]
    assert ids(tmp_path) == [0, 1, 2] * 3


def test_a_dry_run_gives_the_plan_and_changes_nothing(tmp_path):
    files = snapshot(lake(tmp_path))
    plan = px.compact(tmp_path, dry_run=True)
    assert snapshot(tmp_path) == files
    assert (plan.files_before, plan.files_after, plan.written) == (3, 1, [])
    assert plan.groups == px.compact(tmp_path).groups == [sorted(map(str, files))]


def test_progress_counts_the_bytes_that_are_joined(tmp_path):
    lake(tmp_path / "a")
    for name in "12":
        write(tmp_path / "b" / f"{name}.parquet", 0, 0)
    calls, total = [], sum(map(len, snapshot(tmp_path).values()))
    assert px.compact(tmp_path, progress=lambda *call: calls.append(call)).files_after == 2
    assert calls == sorted(calls)
    assert (calls[0], calls[-1]) == ((0, total), (total, total))


def test_summaries_and_checksums_of_old_files_go(tmp_path):
    lake(tmp_path / "k=1")
    stale = ["_metadata", "k=1/_metadata", "k=1/.0.parquet.crc"]
    kept = ["_common_metadata", "k=1/notes.txt"]
    for root in tmp_path, tmp_path / "k=1":
        for name in stale + kept:
            (tmp_path / name).write_text("x")
        px.compact(root)
        assert [name for name in stale + kept if (tmp_path / name).exists()] == kept
        lake(tmp_path / "k=1")


def test_private_files_stay_private(tmp_path):
    lake(tmp_path, 4)
    for number, mode in enumerate([0o644, 0o664, 0o600, 0o600]):
        (tmp_path / f"{number}.parquet").chmod(mode)
    written = px.compact(tmp_path).written
    assert [os.stat(file.path).st_mode & 0o777 for file in written] == [0o644, 0o600]


def test_links_stay(tmp_path):
    other = snapshot(lake(tmp_path / "other"))
    root = lake(tmp_path / "d")
    (root / "3.parquet").symlink_to(tmp_path / "other/0.parquet")
    (root / "more").symlink_to(tmp_path / "other")
    assert px.compact(root)[:2] == (7, 5)
    assert snapshot(tmp_path / "other") == other


@pytest.mark.parametrize("log", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/a"])
@pytest.mark.parametrize("inner", ["", "data"])
def test_tables_with_a_log_are_refused(tmp_path, log, inner):
    lake(tmp_path / "data")
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).write_text("{}")
    with pytest.raises(px.UnsupportedError, match="table"):
        px.compact(tmp_path / inner)


def test_a_bad_file_stops_it_and_nothing_changes(tmp_path):
    lake(tmp_path / "a")
    bad = lake(tmp_path / "b") / "1.parquet"
    for spoil, error in [
        (lambda: pq.write_table(pa.table({"id": ["text"]}), bad), px.SchemaError),
        (lambda: bad.write_bytes(b"PAR1 unfinished"), px.CorruptFileError),
    ]:
        spoil()
        files = snapshot(tmp_path)
        with pytest.raises(error, match=r"b/1\.parquet"):
            px.compact(tmp_path)
        assert snapshot(tmp_path) == files
        assert sorted(os.listdir(tmp_path)) == ["a", "b"]


def test_bad_arguments(tmp_path):
    lake(tmp_path)
    for path in "0.parquet", "*.parquet":
        with pytest.raises(NotADirectoryError, match="only a folder"):
            px.compact(tmp_path / path)
    with pytest.raises(FileNotFoundError):
        px.compact(tmp_path / "missing")
    with pytest.raises(ValueError, match="target_size"):
        px.compact(tmp_path, 256)
    with pytest.raises(ValueError, match="sorting_columns"):
        px.compact(tmp_path, sorting_columns=["id"])
    with pytest.raises(TypeError, match="did you mean 'compression'"):
        px.compact(tmp_path, compresion="zstd")
    assert len(os.listdir(tmp_path)) == 3


def chunk_bytes(path, row_group):
    chunk = pq.read_metadata(path).row_group(row_group).column(1)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    return Path(path).read_bytes()[start : start + chunk.total_compressed_size]


@pytest.mark.parametrize(
    ("options", "is_copied"),
    [({}, True), ({"compression": "gzip"}, True), ({"compression": "zstd"}, False)],
)
def test_large_row_groups_are_copied(tmp_path, options, is_copied):
    sort = {"compression": "gzip", "sorting_columns": [pq.SortingColumn(0)]}
    write(tmp_path / "0.parquet", 0, 2, **sort)
    write(tmp_path / "1.parquet", 2, 103, 1000, row_group_size=100, **sort)
    write(tmp_path / "2.parquet", 105, 5, **sort)
    large = chunk_bytes(tmp_path / "1.parquet", 0)
    (file,) = px.compact(tmp_path, "1MiB", **options).written
    found = pq.read_metadata(file.path)
    row_groups = [found.row_group(index) for index in range(found.num_row_groups)]
    assert [each.num_rows for each in row_groups] == ([2, 100, 8] if is_copied else [110])
    assert {each.sorting_columns for each in row_groups} == {(pq.SortingColumn(0),)}
    assert (large in Path(file.path).read_bytes()) == is_copied
    assert pq.read_table(tmp_path)["id"].to_pylist() == list(range(110))


def test_a_large_row_group_of_another_type_is_decoded(tmp_path):
    numbers = random.Random(0).sample(range(1 << 40), 12_000)
    for name, unit in ("0.parquet", "s"), ("1.parquet", "ms"):  # Both are stored as plain INT64.
        pq.write_table(pa.table({"d": pa.array(numbers, pa.duration(unit))}), tmp_path / name)
    assert px.compact(tmp_path, "1MiB").files_after == 1
    assert pq.read_table(tmp_path)["d"].cast("int64").to_pylist() == [
        *(1000 * number for number in numbers),
        *numbers,
    ]


def test_a_read_that_a_compaction_overtakes_starts_again(tmp_path, monkeypatch):
    def compact_first(*arguments, **options):
        monkeypatch.undo()
        px.compact(tmp_path)
        return px.Dataset.read(*arguments, **options)

    monkeypatch.setattr(px.Dataset, "read", compact_first)
    assert ids(lake(tmp_path)) == [0, 1, 2]
    assert len(os.listdir(tmp_path)) == 1


@pytest.mark.parametrize("replace", [pq.write_table, px.write_table])
def test_a_file_that_is_replaced_meanwhile_stops_it(tmp_path, replace):
    """pyarrow writes over the old file, and parquetx renames a new one."""

    def interfere(done, total):
        if done == total:
            replace(pa.table({"id": [7, 8]}), tmp_path / "1.parquet")

    with pytest.raises(
        px.StateError, match=r"replaced or removed.*1\.parquet|1\.parquet.*replaced"
    ):
        px.compact(lake(tmp_path), progress=interfere)
    assert ids(tmp_path) == [0, 7, 8, 2]
    assert len(os.listdir(tmp_path)) == 3


@pytest.mark.parametrize("ending", [".snappy.parquet", ".parquet.gzip", ".PARQUET", ".pqt", ""])
def test_a_glob_of_the_old_ending_finds_the_rows(tmp_path, ending):
    for number in range(4):
        write(tmp_path / f"day_{number}{ending}", number, 1)
        px.compact(tmp_path)
    (path,) = tmp_path.iterdir()
    assert "".join(path.suffixes) == ending
    assert pq.read_table(path)["id"].to_pylist() == [0, 1, 2, 3]


def test_long_names_are_shortened(tmp_path):
    for number in range(2):
        write(tmp_path / f"{'é' * 120}{number}.parquet", number, 1)
    assert px.compact(tmp_path).files_after == 1
    assert pq.read_table(tmp_path)["id"].to_pylist() == [0, 1]


def test_names_do_not_grow_when_the_files_of_one_compaction_are_joined():
    files = ["part.0.parquet", "part.1.parquet"]
    for run in range(2, 30):
        names = names_for("", files, f"{run:016x}")
        files = [names.of(0), names.of(1), f"part.{run}.parquet"]
    assert files[0] == f"part.0-compacted-00000-{29:016x}.parquet"


@pytest.mark.parametrize("rows", [[{"ID": 1}, {"id": 2}], [{"s": {"X": 1}}, {"s": {"x": 2}}]])
def test_columns_that_differ_in_letter_case_stay_one_to_duckdb(tmp_path, rows):
    for number in range(4):
        pq.write_table(pa.Table.from_pylist([rows[number // 2]]), tmp_path / f"{number}.parquet")
    query = f"from read_parquet('{tmp_path}/*.parquet', union_by_name = true)"
    before = duckdb.sql(query).fetchall()
    assert px.compact(tmp_path).files_after == 2
    assert duckdb.sql(query).fetchall() == before


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("ducklake-{0}.parquet", "DuckLake"), ("part-00000-{0}_{1:05}.c000.snappy.parquet", "bucket")],
)
def test_tables_that_rely_on_file_names_are_refused(tmp_path, pattern, message):
    for number in range(2):
        write(tmp_path / "k=1" / pattern.format(uuid.UUID(int=number), number), number, 1)
    before = snapshot(tmp_path)
    with pytest.raises(px.UnsupportedError, match=message):
        px.compact(tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("root", ["", "stream", "stream/k=1"])
def test_the_output_of_a_spark_stream_is_refused(tmp_path, root):
    lake(tmp_path / "stream" / "k=1")
    (tmp_path / "stream" / "_spark_metadata").mkdir()
    with pytest.raises(px.UnsupportedError, match="_spark_metadata"):
        px.compact(tmp_path / root)


def test_compacting_a_partition_locks_its_dataset_too(tmp_path, monkeypatch):
    """Otherwise a compaction of the whole could replace the same files, and double their rows."""
    plan, held = Replacement._plan, []

    def noting_locks(*arguments):
        held.extend(is_locked(str(root / LOCK)) for root in (tmp_path, tmp_path / "a=1"))
        return plan(*arguments)

    monkeypatch.setattr(Replacement, "_plan", noting_locks)
    px.compact(lake(tmp_path / "a=1" / "b=1"))
    assert held == [True, True]
    assert len(snapshot(tmp_path)) == 1

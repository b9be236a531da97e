"""Compaction on every store, beside other writers, and under failures and kills."""

import itertools
import os
import signal
import threading
from contextlib import suppress

import pytest

import parquetx as px
from parquetx.dataset.compaction import copying
from tests.stores.test_commit_model import FORK, Run, at_call, fail, kill, site  # noqa: F401
from tests.stores.test_every_store import azure, on, place  # noqa: F401
from tests.stores.test_key_material import KEYS, numbers
from tests.support.kms import decryption

# ruff: noqa: F811

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

CHANGES = ["overwrite", "overwrite_partitions", "compaction", "file"]


def fill(place):
    for number in range(2):
        place.write([number, 10 + number], ["a", "ü/"], "append")
    return [0, 1, 10, 11]


def compact(place, meanwhile=None, **options):
    def interfere(done, total):
        if meanwhile and done == total:
            meanwhile()

    return px.compact(f"{place.top}/d/", filesystem=place.filesystem, progress=interfere, **options)


@on("s3fs", "adlfs", "pyarrow-s3", "memory")  # Google's emulator takes seconds for it.
def test_an_append_meanwhile_stays(place):
    ids = [*fill(place), 20]
    place.put("d/_metadata", b"stale")
    assert compact(place, lambda: place.write([20], ["a"], "append"))[:2] == (4, 2)
    assert place.ids() == place.stored_ids() == ids
    assert len(place.objects()) == 3
    assert place.plain.exists(f"{place.top}/d/_SUCCESS")


@pytest.mark.parametrize(
    ("place", "other", "is_early"),
    [
        *itertools.product(["memory"], CHANGES, [False, True]),
        ("s3fs", "overwrite", True),
        ("s3fs", "file", False),
    ],
    indirect=["place"],
)
def test_a_change_of_its_files_stops_it(place, other, is_early):
    fill(place)
    left = {}

    def interfere(done, total):
        if done != (0 if is_early else total):
            return
        if other == "compaction":
            compact(place)
        elif other == "file":
            path = f"{place.top}/{min(key for key in place.objects() if '/.' not in key)}"
            px.write_table({"id": [7, 8]}, path, filesystem=place.filesystem)
        else:
            place.write([7], ["a"], other)
        left.update({key: data for key, data in place.objects().items() if "/." not in key})

    with pytest.raises(px.StateError):
        px.compact(f"{place.top}/d", filesystem=place.filesystem, progress=interfere)
    assert place.objects() == left


@on("s3fs")
def test_row_groups_are_copied_from_a_store(place, monkeypatch):
    monkeypatch.setattr(copying, "_LARGE_ROWS", 1000)
    for number in range(2):
        ids = range(number * 40_000, (number + 1) * 40_000)
        place.write(list(ids), ["a"] * len(ids), "append", compression="none")
    (file,) = compact(place).written
    assert px.read_metadata(file.path, filesystem=place.filesystem).row_counts == [40_000] * 2
    assert place.stored_ids() == list(range(80_000))


@on("s3fs", "memory")
def test_external_key_material(place):
    root, options = f"{place.top}/d", {"filesystem": place.filesystem}
    for number in range(3):
        px.write_dataset({"n": [number]}, root, mode="append", encryption=KEYS, **options)
    (file,) = compact(place, decryption=decryption(), encryption=KEYS).written
    name = os.path.basename(file.path)
    assert set(place.objects()) == {f"d/{name}", f"d/_KEY_MATERIAL_FOR_{name}.json"}
    assert numbers(root, **options) == [0, 1, 2]


@on("s3fs")
def test_a_role_that_may_not_delete_adds_nothing(place):
    fill(place)
    before = place.objects()
    place.server.intercept = lambda method, key, query: method == "DELETE" and not query and 403
    with pytest.raises(PermissionError):
        compact(place)
    place.server.intercept = None
    assert place.objects() == before


def is_cut_short(site, step, how):
    def work():
        with at_call(step, how) as reached, suppress(OSError):
            px.compact(site.root, storage_options=site.options, durable=False)
        return bool(reached)

    if how is fail:
        return work()
    (process := FORK.Process(target=lambda: os._exit(work()))).start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


def stored_names(site):
    if site.s3:
        return [key[2:] for key in site.s3.keys()]  # noqa: SIM118
    paths = (f"{top}/{name}" for top, _, names in os.walk(site.root) for name in names)
    return [os.path.relpath(path, site.root) for path in paths]


@pytest.mark.parametrize("how", [fail, kill])
def test_a_failure_or_a_kill_at_every_call(site, how):
    site.write(first := Run(0, "error", (0, 1)))
    state = first.applied_to(frozenset())
    # A request takes long, so on S3 only some of the steps are tried.
    for step in itertools.count(9 + 8 * (how is kill), 16) if site.s3 else itertools.count():
        site.write(run := Run(step + 1, "append", (0, 1)))
        state = run.applied_to(state)
        is_cut = is_cut_short(site, step, how)
        assert {site.read(way) for way in range(1 if site.s3 else 3)} == {state}, step
        names = stored_names(site)
        if "_SUCCESS" in names:  # Other libraries may trust it.
            paths = [f"{site.root}/{name}" for name in names if name.endswith(".parquet")]
            counts = (px.read_metadata(p, storage_options=site.options).num_rows for p in paths)
            assert sum(counts) == len(state), step
        px.compact(site.root, storage_options=site.options, durable=False)
        assert site.read() == state
        names = set(stored_names(site)) - {".parquetx-lock"}
        assert sorted(name[:3] for name in names) == ["_SU", "k=0", "k=1"], step
        if not is_cut:
            break
    assert step > 10


def test_readers_beside_a_logger_and_two_compactions(tmp_path):
    px.write_dataset({"id": [0]}, tmp_path)
    is_done = threading.Event()

    def log():
        for number in range(1, 60):
            px.write_dataset({"id": [number]}, tmp_path, mode="append")

    def tidy():
        while not is_done.is_set():
            with suppress(px.StateError):
                px.compact(tmp_path, durable=False)

    logger, *_ = threads = [threading.Thread(target=work) for work in (log, tidy, tidy)]
    for thread in threads:
        thread.start()
    try:
        while logger.is_alive():
            with suppress(FileNotFoundError, px.StateError):  # It may be overtaken each time.
                ids = sorted(px.read_table(tmp_path)["id"].to_pylist())
                assert ids == list(range(len(ids)))
    finally:
        is_done.set()
        for thread in threads:
            thread.join()
    assert sorted(px.read_table(tmp_path)["id"].to_pylist()) == list(range(60))

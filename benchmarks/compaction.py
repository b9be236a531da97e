"""Measure the compaction of many small files, against a rewrite by polars, DuckDB and pyarrow.

Each library streams the rows of the folder into one Snappy file, in their order. `compact` also
checks the old files, exchanges them for the new one and deletes them. So a rewrite is timed both
without and with a plain deletion of the folder. Only the durable compaction syncs to the disk.

The report goes to standard output. A wrong result ends the run with an error.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import parquetx as px
from benchmarks import report
from benchmarks.arguments import add_data_arguments, add_rounds_argument
from benchmarks.report import Record, mebibytes, milliseconds
from benchmarks.timing import warm_medians
from benchmarks.workloads import WORKLOADS

FILES = 3_000  # at scale 1
ROWS_PER_FILE = (100, 1_000)
ROW_GROUP_ROWS = 1 << 20


def with_polars(lake: Path, out: Path) -> None:
    pl.scan_parquet(lake / "*.parquet").sink_parquet(out, compression="snappy")


def with_duckdb(lake: Path, out: Path) -> None:
    with duckdb.connect() as connection:
        connection.read_parquet(str(lake / "*.parquet")).to_parquet(str(out), compression="snappy")


def with_pyarrow(lake: Path, out: Path) -> None:
    """`write_dataset` gathers the small batches into row groups."""
    ds.write_dataset(
        ds.dataset(lake),
        out,
        format="parquet",
        preserve_order=True,
        min_rows_per_group=ROW_GROUP_ROWS // 8,
        max_rows_per_group=ROW_GROUP_ROWS,
    )


def with_parquetx(lake: Path, out: Path) -> None:
    px.write_table(px.iter_batches(lake), out)


PEERS = {"polars": with_polars, "duckdb": with_duckdb, "pyarrow": with_pyarrow}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compaction", description=__doc__)
    add_rounds_argument(parser, 5)
    add_data_arguments(parser, "compaction.json")
    args = parser.parse_args(argv)

    source = WORKLOADS["lineitem-snappy"].source(args.scale, args.cache)
    count = max(round(FILES * args.scale), 2)
    records = []
    for length in ROWS_PER_FILE:
        with tempfile.TemporaryDirectory(dir=args.cache) as scratch:
            rows = pa.ipc.open_file(pa.memory_map(str(source))).read_all().slice(0, count * length)
            records.append(measure(rows, count, Path(scratch), args.rounds))
    document = {
        "environment": report.environment(list(PEERS), with_parquetx=True),
        "settings": {"scale": args.scale, "rounds": args.rounds},
        "lakes": records,
    }
    print(markdown(document))
    (args.json or args.cache / "compaction.json").write_text(json.dumps(document, indent=2) + "\n")


def measure(rows: pa.Table, count: int, scratch: Path, rounds: int) -> Record:
    lake, out, length = scratch / "lake", scratch / "out", rows.num_rows // count
    rows, files = rows.slice(0, count * length), []
    for start in range(0, rows.num_rows, length):
        pq.write_table(rows.slice(start, length), sink := pa.BufferOutputStream())
        files.append(sink.getvalue())
    rewrites = PEERS | {"parquetx": with_parquetx}
    deletions: list[float] = []
    checked: set[str] = set()

    def prepare(_: str) -> None:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        if not lake.exists():
            lake.mkdir()
            for number, content in enumerate(files):
                (lake / f"part-{number:05}.parquet").write_bytes(content)
        os.sync()

    def check(name: str, _: object) -> None:
        if name not in checked:
            checked.add(name)
            result = pq.read_table(out if name in rewrites else lake)
            if not result.cast(rows.schema).equals(rows):
                raise RuntimeError(f"{name} has changed the rows")
        if name not in rewrites:
            shutil.rmtree(lake)

    calls: dict[str, Callable[[], object]] = {
        name: partial(rewrite, lake, out / "rows.parquet") for name, rewrite in rewrites.items()
    }
    calls["compact"] = partial(px.compact, lake, durable=False)
    calls["compact, durable"] = partial(px.compact, lake)
    seconds = warm_medians(calls, rounds, before=prepare, after=check)
    for _ in range(rounds):
        prepare("")
        start = time.perf_counter()
        shutil.rmtree(lake)
        deletions.append(time.perf_counter() - start)
    return {
        "files": count,
        "rows_per_file": length,
        "bytes": sum(map(len, files)),
        "seconds": seconds,
        "deletion_seconds": median(deletions),
    }


def markdown(document: Record) -> str:
    blocks = [report.heading(document)]
    for lake in document["lakes"]:
        seconds, deletion = lake["seconds"], lake["deletion_seconds"]
        fastest = min(seconds[name] for name in PEERS)
        lines = [["call", "ms", "speed-up", "ms with deletion", "speed-up with deletion"]]
        for name, own in seconds.items():
            whole = own if name.startswith("compact") else own + deletion
            lines.append(
                [
                    name,
                    *(milliseconds(own), f"{fastest / own:.2f}"),
                    *(milliseconds(whole), f"{(fastest + deletion) / whole:.2f}"),
                ]
            )
        blocks += [
            f"### {lake['files']:,} files of {lake['rows_per_file']:,} rows of lineitem,"
            f" {mebibytes(lake['bytes'])} MiB",
            f"Deleting them one by one takes {milliseconds(deletion)} ms. A speed-up is over the"
            " fastest peer.",
            report.table(lines, text_columns=1),
        ]
    return "\n\n".join(blocks)


if __name__ == "__main__":
    main()

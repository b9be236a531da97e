"""Measure reads of part of the data: by filter, by column, across small files, and in batches.

The report goes to standard output and progress to standard error. A wrong result ends the run
with an error.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import parquetx as px
from benchmarks import report, selective_trials
from benchmarks.arguments import add_data_arguments, add_rounds_argument
from benchmarks.report import Record, mebibytes, milliseconds
from benchmarks.selective_trials import Query
from benchmarks.timing import in_new_process
from benchmarks.workloads import WORKLOADS, creating
from parquetx.cli.measuring.worker import map_source

PEERS = ("polars", "duckdb", "pyarrow")
KEYS_PER_ROUND = 5
# At scale 1.
SUPPLIERS_ASKED = 100  # of 10,000
SMALL_FILES = 1_000


class Case(NamedTuple):
    name: str
    writer: str
    rounds: list[list[Query]]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.selective", description=__doc__)
    add_rounds_argument(parser, 7)
    add_data_arguments(parser, "selective.json")
    args = parser.parse_args(argv)

    document = {
        "environment": report.environment(PEERS, with_parquetx=True),
        "settings": {"scale": args.scale, "rounds": args.rounds},
        "times": [_time(case) for case in _cases(args.scale, 1 + args.rounds, args.cache)],
        "memory": [_memory(args.scale, repeats, args.cache) for repeats in (1, 10)],
    }
    print(markdown(document))
    (args.json or args.cache / "selective.json").write_text(json.dumps(document, indent=2) + "\n")


def _cases(scale: float, rounds: int, cache: Path) -> Iterator[Case]:
    source, files = lineitem_files(scale, cache)
    keys = np.random.default_rng(7).choice(
        map_source(source)["l_orderkey"].to_numpy(), (rounds, KEYS_PER_ROUND)
    )
    bound = max(round(SUPPLIERS_ASKED * scale), 2)
    for writer, file in files.items():
        lookups = [
            [Query(file, condition=("l_orderkey", "==", key)) for key in some]
            for some in keys.tolist()
        ]
        yield Case("one order key", writer, lookups)
        scans = [[Query(file, condition=("l_suppkey", "<", bound))]] * rounds
        yield Case(f"l_suppkey < {bound}", writer, scans)

    wide = WORKLOADS["wide"].file(scale, cache)
    names = pq.read_schema(wide).names
    query = Query(wide, [names[len(names) * quarter // 4] for quarter in (1, 2, 3)])
    yield Case(f"3 of {len(names):,} columns", "pyarrow", [[query]] * rounds)

    count = max(round(SMALL_FILES * scale), 2)
    small = WORKLOADS["small"].source(scale, cache)
    query = Query(_derived(small, "small-files", partial(_write_copies, count)))
    yield Case(f"{count:,} small files", "pyarrow", [[query]] * rounds)


def lineitem_files(scale: float, cache: Path) -> tuple[Path, dict[str, Path]]:
    """The table as an Arrow IPC file, and each writer's file of it, with a page index."""
    source = WORKLOADS["lineitem-snappy"].source(scale, cache)
    write_indexed = partial(pq.write_table, write_page_index=True)
    return source, {
        "pyarrow": _derived(source, "lineitem-indexed.parquet", write_indexed),
        "parquetx": _derived(source, "lineitem-parquetx.parquet", px.write_table),
    }


def _derived(source: Path, name: str, write: Callable[[pa.Table, str], object]) -> Path:
    path = source.with_name(name)
    if not path.exists():
        with creating(path) as draft:
            write(map_source(source), draft)
    return path


def _write_copies(count: int, table: pa.Table, folder: str) -> None:
    Path(folder).mkdir(exist_ok=True)
    for index in range(count):
        pq.write_table(table, f"{folder}/part-{index:04}.parquet")


def _time(case: Case) -> Record:
    print(case.name, "from", case.writer, file=sys.stderr)
    seconds = selective_trials.medians(case.rounds)
    return {
        "case": case.name,
        "writer": case.writer,
        "seconds": seconds,
        "speedup": min(seconds[peer] for peer in PEERS) / seconds["parquetx"],
    }


def _memory(scale: float, repeats: int, cache: Path) -> Record:
    print("batches of lineitem x", repeats, file=sys.stderr)
    source, files = lineitem_files(scale, cache)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        path = files["pyarrow"]
        if repeats > 1:
            path = Path(scratch, "repeated.parquet")
            px.merge([files["pyarrow"]] * repeats, path)
        return in_new_process(selective_trials.batch_memory, path, source, repeats)


def markdown(document: Record) -> str:
    blocks = [
        report.heading(document),
        "### Time",
        "Warm medians in milliseconds, from the path to the decoded result. The speed-up is over"
        " the fastest peer. Filters read all columns of lineitem, which has a page index.",
        report.table(list(_time_lines(document["times"])), text_columns=2),
        "### Memory",
        "Peak resident memory above the import, in a fresh process.",
        report.table(list(_memory_lines(document["memory"])), text_columns=1),
    ]
    return "\n\n".join(blocks)


def _time_lines(records: Sequence[Record]) -> Iterator[list[str]]:
    libraries = ("parquetx", *PEERS)
    yield ["case", "written by", *libraries, "speed-up"]
    for record in records:
        yield [
            record["case"],
            record["writer"],
            *(milliseconds(record["seconds"][library]) for library in libraries),
            f"{record['speedup']:.2f}",
        ]


def _memory_lines(records: Sequence[Record]) -> Iterator[list[str]]:
    yield ["case", "rows", "peak MiB"]
    for record in records:
        yield ["iter_batches over lineitem", f"{record['rows']:,}", mebibytes(record["peak_bytes"])]


if __name__ == "__main__":
    main()

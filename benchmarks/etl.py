"""Measure what an ETL job relies on: byte limits, row appends and the writer's memory.

The report goes to standard output and progress to standard error. A wrong result ends the run
with an error.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks import etl_trials, report
from benchmarks.arguments import add_data_arguments, add_rounds_argument
from benchmarks.report import Record, mebibytes, milliseconds
from benchmarks.timing import in_new_process
from benchmarks.workloads import WORKLOADS

MIB = 1 << 20

TIMED_LIMITS = [4 * MIB, 32 * MIB, 128 * MIB]
MEMORY_LIMITS = [32 * MIB, 128 * MIB]
PARTITION_LIMITS = [64 * MIB, 256 * MIB]
SMALL_BATCHES = 2_000
# At scale 1.
DICT_ROWS = 300_000
PARTITIONED_ROWS = 2_000_000
PARTITIONS = 1_000


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.etl", description=__doc__)
    add_rounds_argument(parser, 5)
    add_data_arguments(parser, "etl.json")
    args = parser.parse_args(argv)

    document = {
        "environment": report.environment(["pyarrow"], with_parquetx=True),
        "settings": {"scale": args.scale, "rounds": args.rounds},
        **_measure(args.scale, args.rounds, args.cache),
    }
    print(markdown(document))
    (args.json or args.cache / "etl.json").write_text(json.dumps(document, indent=2) + "\n")


def _measure(scale: float, rounds: int, cache: Path) -> Record:
    source = WORKLOADS["lineitem-snappy"].source(scale, cache)

    def run(trial: Callable[..., Any], *arguments: object) -> Any:
        print(trial.__name__, *arguments, file=sys.stderr)
        os.sync()  # so that no trial competes with the flushing of earlier files
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            return in_new_process(trial, source, Path(scratch), *arguments)

    dict_rows, partitioned_rows, partitions = (
        max(round(count * scale), 1) for count in (DICT_ROWS, PARTITIONED_ROWS, PARTITIONS)
    )
    return {
        "byte_limits": [
            record
            for as_stream in (False, True)
            for record in run(etl_trials.byte_limits, TIMED_LIMITS, as_stream, rounds)
        ],
        "rows": [run(etl_trials.rows, dict_rows, infers, rounds) for infers in (False, True)],
        "stream_memory": [
            run(etl_trials.stream_memory, limit, repeats)
            for limit in MEMORY_LIMITS
            for repeats in (1, 10)
        ],
        "small_batch_memory": run(etl_trials.small_batch_memory, SMALL_BATCHES),
        "partition_memory": [
            run(etl_trials.partition_memory, partitioned_rows, partitions, limit)
            for limit in PARTITION_LIMITS
        ],
    }


def markdown(document: Record) -> str:
    blocks = [
        report.heading(document),
        "### Byte limits",
        f"lineitem as one table, and as a stream of {etl_trials.BATCH_ROWS:,}-row batches. The cost"
        " is the share of write speed lost. The fill is a row group's size over the limit.",
        report.table(list(_limit_lines(document["byte_limits"])), text_columns=1),
        "### Rows",
        "`write_rows` of lineitem dicts, against `Table.from_pylist` and `write_table`.",
        report.table(list(_row_lines(document["rows"])), text_columns=1),
        "### Memory",
        "Peak resident memory above the start, in a fresh process, without the input.",
        report.table(list(_memory_lines(document)), text_columns=1),
    ]
    return "\n\n".join(blocks)


def _limit_lines(records: Sequence[Record]) -> Iterator[list[str]]:
    yield [
        *("input", "limit MiB", "ms", "no limit ms", "cost"),
        *("groups", "smallest fill", "largest fill"),
    ]
    for record in records:
        smallest = record["smallest_fill"]
        yield [
            record["input"],
            str(record["limit_bytes"] // MIB),
            milliseconds(record["seconds"]),
            milliseconds(record["unlimited_seconds"]),
            f"{record['cost']:.1%}",
            str(record["row_groups"]),
            "" if smallest is None else f"{smallest:.2%}",
            f"{record['largest_fill']:.2%}",
        ]


def _row_lines(records: Sequence[Record]) -> Iterator[list[str]]:
    yield ["schema", "rows", "parquetx ms", "pyarrow ms", "speed-up"]
    for record in records:
        yield [
            record["schema"],
            f"{record['rows']:,}",
            milliseconds(record["seconds"]),
            milliseconds(record["pyarrow_seconds"]),
            f"{record['speedup']:.2f}",
        ]


def _memory_lines(document: Record) -> Iterator[list[str]]:
    def line(case: str, record: Record) -> list[str]:
        return [case, f"{record['rows']:,}", mebibytes(record["peak_bytes"])]

    yield ["case", "rows", "peak MiB"]
    for record in document["stream_memory"]:
        yield line(f"row groups of {record['limit_bytes'] // MIB} MiB", record)
    yield line("one-row batches", document["small_batch_memory"])
    for record in document["partition_memory"]:
        limit = record["limit_bytes"]
        yield line(f"{record['partitions']:,} partitions in {limit // MIB} MiB", record)


if __name__ == "__main__":
    main()

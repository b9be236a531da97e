"""The measurements of `benchmarks.etl`. Each runs in a fresh process, and verifies its output.

`source` is lineitem as an Arrow IPC file, and `scratch` an empty directory.
"""

import gc
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import parquetx as px
from benchmarks.memory import fresh_peak_bytes
from benchmarks.report import Record
from benchmarks.timing import warm_medians
from parquetx.cli.measuring.verify import MismatchError, check_file, check_repeated, check_table
from parquetx.cli.measuring.worker import load_source, map_source

BATCH_ROWS = 65_536


def byte_limits(
    source: Path, scratch: Path, limits: list[int], as_stream: bool, rounds: int
) -> list[Record]:
    """The time with each limit, beside the time without one."""
    table = load_source(source)
    batches = table.to_batches(BATCH_ROWS)

    def write(limit: int | None, path: Path) -> None:
        if as_stream:
            _write_batches(batches, path, max_row_group_size=limit)
        else:
            px.write_table(table, path, max_row_group_size=limit)

    writers = {str(limit): partial(write, limit) for limit in (None, *limits)}
    seconds = _medians(writers, table, scratch, rounds)
    return [
        {
            "input": "stream" if as_stream else "table",
            "limit_bytes": limit,
            "seconds": seconds[str(limit)],
            "unlimited_seconds": seconds["None"],
            "cost": 1 - seconds["None"] / seconds[str(limit)],
            **_fills(scratch / str(limit), limit),
        }
        for limit in limits
    ]


def rows(source: Path, scratch: Path, count: int, infers: bool, rounds: int) -> Record:
    """The time from a list of dicts to a file. If `infers`, neither library gets the schema."""
    table = map_source(source).slice(0, count)
    dicts = table.to_pylist()
    schema = None if infers else table.schema
    gc.freeze()  # Neither library should pay for the collector's walks over the input.

    def ours(path: Path) -> None:
        with px.ParquetWriter(path, schema) as writer:
            writer.write_rows(dicts)

    def theirs(path: Path) -> None:
        pq.write_table(pa.Table.from_pylist(dicts, schema), path)

    seconds = _medians({"parquetx": ours, "pyarrow": theirs}, table, scratch, rounds)
    return {
        "schema": "inferred" if infers else "given",
        "rows": len(dicts),
        "seconds": seconds["parquetx"],
        "pyarrow_seconds": seconds["pyarrow"],
        "speedup": seconds["pyarrow"] / seconds["parquetx"],
    }


def stream_memory(source: Path, scratch: Path, limit: int, repeats: int) -> Record:
    """The peak while the same batches are written `repeats` times over."""
    table, path = load_source(source), scratch / "stream.parquet"
    batches = table.to_batches(BATCH_ROWS) * repeats
    peak = fresh_peak_bytes(lambda: _write_batches(batches, path, max_row_group_size=limit))
    check_repeated(path, table, repeats)
    return {"rows": len(table) * repeats, "limit_bytes": limit, "peak_bytes": peak}


def small_batch_memory(source: Path, scratch: Path, count: int) -> Record:
    """What an open writer holds after one-row batches that nothing else refers to."""
    table, path = map_source(source).slice(0, count), scratch / "small.parquet"
    messages = [batch.serialize().to_pybytes() for batch in table.to_batches(1)]

    def write(writer: px.ParquetWriter, count: int) -> None:
        for message in messages[:count]:
            writer.write(pa.ipc.read_record_batch(pa.py_buffer(bytearray(message)), table.schema))

    with (
        px.ParquetWriter(scratch / "warm.parquet", table.schema) as warm,
        px.ParquetWriter(path, table.schema) as writer,
    ):
        write(warm, 2)  # Loads the code, whose pages are resident memory too.
        peak = fresh_peak_bytes(lambda: write(writer, count))
    check_file(path, table)
    return {"rows": len(table), "peak_bytes": peak}


def partition_memory(
    source: Path, scratch: Path, count: int, partitions: int, limit: int
) -> Record:
    """The peak while every batch has rows for every partition."""
    table = load_source(source).slice(0, count)
    numbers = np.arange(len(table))
    table = table.append_column("row", [numbers]).append_column("part", [numbers % partitions])
    batches, root = table.to_batches(BATCH_ROWS), scratch / "dataset"

    def write() -> None:
        with px.PartitionedWriter(root, partition_by="part", memory_limit=limit) as writer:
            for batch in batches:
                writer.write(batch)

    peak = fresh_peak_bytes(write)
    check_table(pq.read_table(root, partitioning="hive").combine_chunks().sort_by("row"), table)
    return {
        "rows": len(table),
        "partitions": len(list(root.glob("part=*"))),
        "limit_bytes": limit,
        "peak_bytes": peak,
    }


def _write_batches(batches: list[pa.RecordBatch], path: Path, **options: Any) -> None:
    with px.ParquetWriter(path, batches[0].schema, **options) as writer:
        for batch in batches:
            writer.write(batch)


def _medians(
    writers: Mapping[str, Callable[[Path], None]], expected: pa.Table, scratch: Path, rounds: int
) -> dict[str, float]:
    """Time writers in turns, after a cold round. Each leaves a file of its name in `scratch`."""
    calls = {name: partial(write, scratch / name) for name, write in writers.items()}
    seconds = warm_medians(
        calls, rounds, before=lambda name: (scratch / name).unlink(missing_ok=True)
    )
    for name in writers:
        check_file(scratch / name, expected)
    return seconds


def _fills(path: Path, limit: int) -> Record:
    """The last row group counts for the largest fill only."""
    metadata = pq.read_metadata(path)
    fills = [
        sum(group.column(index).total_compressed_size for index in range(group.num_columns)) / limit
        for group in map(metadata.row_group, range(metadata.num_row_groups))
    ]
    if max(fills) > 1:
        raise MismatchError(f"a row group has {max(fills):.2%} of the limit of {limit:,} bytes")
    return {
        "row_groups": len(fills),
        "smallest_fill": min(fills[:-1], default=None),
        "largest_fill": max(fills),
    }

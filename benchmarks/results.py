"""Turns the measurements of `python -m benchmarks` into its JSON document."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from benchmarks.floor import Floor
from benchmarks.report import Record, environment, grouped
from benchmarks.workloads import Operation, Workload
from parquetx.cli.measuring.measure import Measurement, fastest_peer


@dataclass(frozen=True)
class Comparison:
    """All libraries' measurements of one operation on one workload."""

    workload: Workload
    operation: Operation
    cores: int
    results: Sequence[Measurement]
    pyarrow_bytes: int
    table_bytes: int
    floor: Floor


def document(comparisons: Sequence[Comparison], settings: Mapping[str, Any]) -> Record:
    results = [record for comparison in comparisons for record in _records(comparison)]
    ran = [result for each in comparisons for result in each.results if not result.error]
    peers = [result.library for result in ran if result.is_peer]
    return {
        "environment": environment(peers, with_parquetx=len(peers) < len(ran)),
        "settings": dict(settings),
        "results": results,
        "means": list(_means(results)),
    }


def _records(comparison: Comparison) -> Iterator[Record]:
    rival = fastest_peer(comparison.results)
    pyarrow_bytes = comparison.pyarrow_bytes if comparison.operation == "write" else None
    for result in comparison.results:
        record: Record = {
            "workload": comparison.workload.name,
            "in_means": not comparison.workload.is_variant,
            "operation": comparison.operation,
            "cores": comparison.cores,
            "table_bytes": comparison.table_bytes,
            "floor": asdict(comparison.floor) | {"seconds": comparison.floor.seconds},
        }
        if result.error:  # The time of a wrong answer is not reported.
            failure = {"library": result.library, "is_peer": result.is_peer, "error": result.error}
            yield record | failure
            continue
        yield {
            **record,
            **asdict(result),
            "median_seconds": result.median_seconds,
            "fastest_peer": rival and rival.library,
            "speedup": rival and rival.median_seconds / result.median_seconds,
            "over_floor": result.median_seconds / comparison.floor.seconds,
            "size_ratio": pyarrow_bytes and result.file_bytes / pyarrow_bytes,
        }


def _means(results: Sequence[Record]) -> Iterator[Record]:
    keys = ("operation", "cores", "library")
    counted = [record for record in results if record["in_means"] and record.get("speedup")]
    for key, records in grouped(counted, *keys).items():
        sizes = [record["size_ratio"] for record in records]
        yield {
            **dict(zip(keys, key, strict=True)),
            "workloads": len(records),
            "speedup": statistics.geometric_mean(record["speedup"] for record in records),
            "over_floor": statistics.geometric_mean(record["over_floor"] for record in records),
            "size_ratio": statistics.geometric_mean(sizes) if all(sizes) else None,
        }

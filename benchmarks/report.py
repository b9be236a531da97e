"""Presents measurements as a JSON document, and that document as Markdown."""

import os
import platform
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmarks.workloads import Operation, Workload
from parquetx.cli.measuring.measure import Measurement, fastest_peer

Record = dict[str, Any]

_PEER_PACKAGES = {"arrow-rs": "arro3-io"}
_MAX_NOTE_LENGTH = 200


@dataclass(frozen=True)
class Comparison:
    """All libraries' measurements of one operation on one workload."""

    workload: Workload
    operation: Operation
    cores: int
    results: Sequence[Measurement]
    pyarrow_bytes: int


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
        }
        if result.error:  # The time of a wrong answer is not reported.
            yield record | {"library": result.library, "error": result.error}
            continue
        yield {
            **record,
            **asdict(result),
            "median_seconds": result.median_seconds,
            "fastest_peer": rival and rival.library,
            "speedup": rival and rival.median_seconds / result.median_seconds,
            "size_ratio": pyarrow_bytes and result.file_bytes / pyarrow_bytes,
        }


def _means(results: Sequence[Record]) -> Iterator[Record]:
    keys = ("operation", "cores", "library")
    counted = [record for record in results if record["in_means"] and record.get("speedup")]
    for key, records in _group(counted, *keys).items():
        sizes = [record["size_ratio"] for record in records]
        yield {
            **dict(zip(keys, key, strict=True)),
            "workloads": len(records),
            "speedup": statistics.geometric_mean(record["speedup"] for record in records),
            "size_ratio": statistics.geometric_mean(sizes) if all(sizes) else None,
        }


def environment(peers: Sequence[str], with_parquetx: bool) -> Record:
    packages = [_PEER_PACKAGES.get(peer, peer) for peer in peers]
    cpus = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    record: Record = {
        "date": date.today().isoformat(),
        "cpu": cpus[0] if cpus else platform.machine(),  # Arm kernels name no model.
        "cores": len(os.sched_getaffinity(0)),
        "system": platform.platform(),
        "versions": {"Python": platform.python_version()}
        | {package: metadata.version(package) for package in dict.fromkeys(packages)},
    }
    if with_parquetx:
        from parquetx import build_info
        from parquetx._version import __version__

        record["versions"]["parquetx"] = __version__
        record["parquetx_build"] = build_info()
    return record


def heading(report: Record) -> str:
    machine, scale = report["environment"], report["settings"]["scale"]
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    return f"{machine['cpu']}, {_cores(machine['cores'])}; {versions}; scale {scale:g}."


def markdown(report: Record) -> str:
    blocks = [
        heading(report),
        "A speed-up is the fastest peer's warm median over the library's: above 1 is faster. "
        "Means are geometric.",
    ]
    means = _group(report["means"], "operation", "cores")
    for (operation, cores), records in _group(report["results"], "operation", "cores").items():
        blocks.append(f"### {operation.capitalize()}, {_cores(cores)}")
        blocks.append(_results_table(records, means[operation, cores]))
        if notes := "\n".join(_notes(records)):
            blocks.append(notes)
    return "\n\n".join(blocks)


def milliseconds(seconds: float) -> str:
    """Format with at least three significant digits."""
    value = seconds * 1e3
    return f"{value:,.{sum(value < limit for limit in (1, 10, 100))}f}"


def mebibytes(size: int) -> str:
    return f"{size / 2**20:,.{1 if size >= 2**20 else 3}f}"


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "no"


def table(rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """Lay out a Markdown table whose first row is its header, with numbers to the right."""
    columns = []
    for index, cells in enumerate(zip(*rows, strict=True)):
        width = max(3, *map(len, cells))
        is_text = index < text_columns
        header, *body = (cell.ljust(width) if is_text else cell.rjust(width) for cell in cells)
        columns.append([header, "-" * (width - 1) + ("-" if is_text else ":"), *body])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True))


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "median_seconds": ("warm ms", milliseconds),
    "speedup": ("speed-up", "{:.2f}".format),
    "warm_seconds": ("rounds", lambda seconds: str(len(seconds))),
    "first_seconds": ("first ms", milliseconds),
    "peak_bytes": ("peak MiB", mebibytes),
    "file_bytes": ("file MiB", mebibytes),
    "size_ratio": ("size / pyarrow", "{:.3f}".format),
}


def _results_table(results: Sequence[Record], means: Sequence[Record]) -> str:
    keys = [key for key in _COLUMNS if any(record.get(key) is not None for record in results)]

    def row(label: str, record: Record) -> list[str]:
        library = record["library"] + (" (failed)" if record.get("error") else "")
        cells = ["" if record.get(key) is None else _COLUMNS[key][1](record[key]) for key in keys]
        return [label, library, *cells]

    rows = [["workload", "library", *(_COLUMNS[key][0] for key in keys)]]
    rows += [row(record["workload"], record) for record in results]
    rows += [row(f"mean of {mean['workloads']}", mean) for mean in means if mean["workloads"] > 1]
    return table(rows, text_columns=2)


def _notes(results: Sequence[Record]) -> Iterator[str]:
    for record in results:
        place = f"- {record['workload']}: {record['library']}"
        if record["error"]:
            yield f"{place} failed: {record['error'][:_MAX_NOTE_LENGTH]!r}"
        elif record["caveat"]:
            yield f"{place} {record['caveat']}."
    for name in dict.fromkeys(record["workload"] for record in results if not record["in_means"]):
        yield f"- {name} is not part of the means."


def _group(records: Sequence[Record], *keys: str) -> dict[tuple[Any, ...], list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[tuple(record[key] for key in keys)].append(record)
    return groups


def _cores(count: int) -> str:
    return "1 core" if count == 1 else f"{count} cores"

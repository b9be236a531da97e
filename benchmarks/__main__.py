"""Time parquetx and its peers on the standard workloads, and verify every result.

The report goes to standard output and progress to standard error. The exit status is 1 if
parquetx fails or gives a wrong result; a peer's failure is only reported.
"""

import argparse
import itertools
import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from benchmarks import report
from benchmarks.arguments import add_data_arguments, positive
from benchmarks.workloads import OPERATIONS, WORKLOADS
from parquetx.cli.measuring.libraries import DEFAULT_LIBRARIES, LIBRARIES
from parquetx.cli.measuring.measure import Schedule, measure


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    libraries = [LIBRARIES[name] for name in dict.fromkeys(args.libraries)]
    schedule = Schedule(args.rounds, args.budget)
    available = len(os.sched_getaffinity(0))
    core_counts = dict.fromkeys(available if cores == "all" else 1 for cores in args.cores)

    # Generate all inputs first, and flush them, so that no measurement competes with that.
    tasks = {
        (operation, workload): workload.task(operation, args.scale, args.cache)
        for operation in args.operations
        for workload in map(WORKLOADS.__getitem__, args.workloads)
        if operation == "read" or not workload.is_variant
    }
    os.sync()

    comparisons = []
    for cores, ((operation, workload), task) in itertools.product(core_counts, tasks.items()):
        results = measure(libraries, task, cores, schedule, scratch=args.cache)
        pyarrow_bytes = workload.file(args.scale, args.cache).stat().st_size
        comparisons.append(report.Comparison(workload, operation, cores, results, pyarrow_bytes))
        print(_progress(comparisons[-1]), file=sys.stderr)

    document = report.document(comparisons, {"scale": args.scale, **asdict(schedule)})
    print(report.markdown(document))
    (args.json or args.cache / "results.json").write_text(json.dumps(document, indent=2) + "\n")
    return int(any(r.error and not r.is_peer for each in comparisons for r in each.results))


def _progress(comparison: report.Comparison) -> str:
    times = ", ".join(
        f"{each.library} {'failed' if each.error else report.milliseconds(each.median_seconds)}"
        for each in comparison.results
    )
    return f"{comparison.operation} {comparison.workload.name} on {comparison.cores}, ms: {times}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)

    def add_selection(name: str, choices: Iterable[str], default: Sequence[str] = ()) -> None:
        parser.add_argument(
            f"-{name[0]}",
            f"--{name}",
            nargs="+",
            choices=list(choices),
            default=default or list(choices),
            metavar="NAME",
            help=f"any of %(choices)s (default: {', '.join(default) or 'each of them'})",
        )

    add_selection("workloads", WORKLOADS)
    add_selection("libraries", LIBRARIES, [library.name for library in DEFAULT_LIBRARIES])
    add_selection("operations", OPERATIONS)
    add_selection("cores", ["all", "1"])
    parser.add_argument(
        "-r",
        "--rounds",
        type=positive(int),
        default=Schedule.rounds,
        help="the most warm turns that a library takes (default: %(default)s)",
    )
    parser.add_argument(
        "-b",
        "--budget",
        type=positive(float),
        default=Schedule.budget_seconds,
        metavar="SECONDS",
        help="the warm time after which a library sits out further rounds (default: %(default)s)",
    )
    add_data_arguments(parser, "results.json")
    return parser


if __name__ == "__main__":
    sys.exit(main())

"""Time taking 256 random rows of embeddings from 100 files, beside `pyarrow.dataset`.

Times are medians, in milliseconds. Every call gets other rows, and both sides get the same ones.

A fresh dataset is made for its call, which then includes listing the folder and reading footers.
An open one has served earlier calls. parquetx then keeps the paths, the schema and each file's
number of rows. pyarrow keeps the paths, the schema and the parsed footers. Neither keeps a page,
and the files are in the system's cache.

A row costs the page that it is in, so the gain grows with the files. In the smaller ones, the rows
are in most of the pages that pyarrow writes.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import parquetx as px
from benchmarks import datasets, report
from benchmarks.arguments import add_data_arguments, add_rounds_argument, positive
from benchmarks.report import milliseconds
from benchmarks.timing import warm_medians

_ROWS = 256
_SIZES = (1, 4)  # times the rows of the workload
_WRITERS: dict[str, Callable[[pa.Table, Path], object]] = {
    "pyarrow": pq.write_table,
    "parquetx": px.write_table,
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sampling", description=__doc__)
    add_data_arguments(parser)
    add_rounds_argument(parser, 7)
    parser.add_argument("--files", type=positive(int), default=100, help="(default: 100)")
    args = parser.parse_args(argv)
    args.cache.mkdir(parents=True, exist_ok=True)
    lines = [["rows in a file", "written by", "dataset", "parquetx", "pyarrow", "times as fast"]]
    for size in _SIZES:
        table = datasets.embeddings(size * args.scale)
        ends = np.linspace(0, len(table), args.files + 1).astype(int)
        for writer, write in _WRITERS.items():
            with tempfile.TemporaryDirectory(dir=args.cache) as folder:
                for number, (start, stop) in enumerate(pairwise(ends)):
                    write(table[start:stop], Path(folder, f"{number:08}.parquet"))
                measured = _measure(table, folder, args.rounds)
            lines += [[f"{len(table) // args.files:,}", writer, *cells] for cells in measured]
    print(report.table(lines, text_columns=3))


def _measure(table: pa.Table, folder: str, rounds: int) -> list[list[str]]:
    ours, theirs = px.Dataset(folder), ds.dataset(folder)
    for fragment in theirs.get_fragments():
        fragment.ensure_complete_metadata()
    takers = {
        ("fresh", "parquetx"): lambda rows: px.Dataset(folder).take(rows),
        ("fresh", "pyarrow"): lambda rows: ds.dataset(folder).take(rows),
        ("open", "parquetx"): ours.take,
        ("open", "pyarrow"): theirs.take,
    }
    generators, drawn = {key: np.random.default_rng(0) for key in takers}, {}

    def draw(key: tuple[str, str]) -> None:
        drawn[key] = generators[key].integers(len(table), size=_ROWS)

    def check(key: tuple[str, str], result: object) -> None:
        if not pa.table(result).cast(table.schema).equals(table.take(drawn[key])):
            raise AssertionError(f"{key[1]} has given other rows")

    calls = {key: lambda key=key: takers[key](drawn[key]) for key in takers}
    seconds = warm_medians(calls, rounds, before=draw, after=check)
    pairs = {
        state: (seconds[state, "parquetx"], seconds[state, "pyarrow"])
        for state in ("fresh", "open")
    }
    return [
        [state, *map(milliseconds, pair), f"{pair[1] / pair[0]:.1f}"]
        for state, pair in pairs.items()
    ]


if __name__ == "__main__":
    main()

"""Times parquetx's Snappy against python-snappy, on pages that pyarrow wrote."""

import time
from collections.abc import Iterator
from pathlib import Path

import snappy

from benchmarks.floor import pages_of
from benchmarks.report import mebibytes
from benchmarks.timing import best_times
from benchmarks.workloads import WORKLOADS
from parquetx._core.codecs import snappy as our_snappy
from parquetx._core.codecs.drills import Pages

TITLE = (
    "Snappy on the pages of each file's first row group, in MiB of uncompressed data a second."
    " python-snappy is called from Python for each page. Size is that of our output over theirs"
)
# A workload, and the only column to take.
SAMPLES = [
    ("lineitem-snappy", None),
    ("lineitem-snappy", "l_comment"),
    ("lineitem-snappy", "l_orderkey"),
    ("lineitem-snappy", "l_extendedprice"),
    ("taxi", None),
    ("nested", None),
    ("embeddings", None),
    ("wide", None),
    ("small", None),
]


def lines(scale: float, cache: Path, rounds: int) -> Iterator[list[str]]:
    yield [
        *("pages of", "pages", "MiB"),
        *("decompress", "python-snappy", "speed-up"),
        *("compress", "python-snappy", "speed-up", "size"),
    ]
    for workload, column in SAMPLES:
        pages = pages_of(WORKLOADS[workload].file(scale, cache), groups=1, column=column)
        if pages.count:  # A writer may leave all pages of a column uncompressed.
            yield [column or workload, *_figures(pages, rounds)]


def _figures(pages: Pages, rounds: int) -> list[str]:
    stored, plain = zip(*pages.contents(), strict=True)
    for theirs, page in zip(stored, plain, strict=True):
        (ours,) = our_snappy.compress([page])
        if not snappy.uncompress(theirs) == page == snappy.uncompress(ours):
            raise SystemExit("parquetx's Snappy and python-snappy disagree")

    calls = {
        "decompress": pages.decompress,
        "their decompress": lambda: sum(map(len, map(snappy.uncompress, stored))),
        "compress": pages.compress,
        "their compress": lambda: sum(map(len, map(snappy.compress, plain))),
    }
    made: dict[str, int] = {}
    seconds = best_times(calls, rounds, after=made.__setitem__, clock=time.thread_time)
    cells = [f"{pages.count:,}", mebibytes(pages.plain_size)]
    for work in ("decompress", "compress"):
        ours, theirs = (pages.plain_size / 2**20 / seconds[key] for key in (work, f"their {work}"))
        cells += [f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}"]
    return [*cells, f"{made['compress'] / made['their compress']:.3f}"]

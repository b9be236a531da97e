"""What a read would skip, and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from parquetx._core.read.extents import Extent, chunk_extent, indexed_extents, walked_extents
from parquetx._core.read.rows import Rows
from parquetx.format.schema import Node
from parquetx.read.fetching import is_remote
from parquetx.read.reading import Reading
from parquetx.read.waves import Window

_REASONS = (
    *("partition", "statistics", "bloom filter", "page index", "dictionary", "values"),
    "offset and limit",
)


class Amount(NamedTuple):
    """Data pages and bytes are those of the columns that are selected or filtered on."""

    files: int = 0
    row_groups: int = 0
    pages: int = 0
    bytes: int = 0


@dataclass(frozen=True)
class Explanation:
    """`read` and the amounts `skipped` for each reason add up to `total`."""

    total: Amount
    skipped: dict[str, Amount]
    read: Amount
    rows: int

    def __str__(self) -> str:
        amounts = {f"skipped by {reason}": amount for reason, amount in self.skipped.items()}
        lines = [f"{'':27}{'files':>8}{'row groups':>12}{'pages':>12}{'bytes':>18}"]
        lines += [
            "{:27}{:8,}{:12,}{:12,}{:18,}".format(label, *amount)
            for label, amount in {"total": self.total, **amounts, "read": self.read}.items()
        ]
        return "\n".join([*lines, f"{self.rows:,} rows match"])


def explain(
    reading: Reading, groups: Iterable[Rows], unopened: Amount | None = None
) -> Explanation:
    """Runs the filter, but decodes no other column. `unopened` is what partitions ruled out."""
    tally, window = _Tally(reading), Window(reading.query.offset, reading.query.limit)
    row_count = 0
    for wave in reading.waves(groups):
        stages = {"partition": wave}
        if reading.matcher and not window.is_full:
            reading.matcher.sift(wave, stages.__setitem__)
        for reason in _REASONS:
            wave = stages.setdefault(reason, wave)
        stages["offset and limit"] = window.cut(wave)
        row_count += sum(rows.count for rows in stages["offset and limit"])
        tally.add([stages[reason] for reason in _REASONS])
    left = tally.amounts()
    left.insert(0, Amount(*map(sum, zip(left[0], unopened or Amount(), strict=True))))
    skipped = {
        reason: Amount(*(a - b for a, b in zip(before, after, strict=True)))
        for reason, before, after in zip(_REASONS, left, left[1:], strict=False)
        if before != after
    }
    return Explanation(left[0], skipped, left[-1], row_count)


class _Tally:
    """What is left to read after each reason."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._files: list[set[int]] = [set() for _ in _REASONS]
        self._counts = [[0, 0, 0] for _ in _REASONS]

    def amounts(self) -> list[Amount]:
        return [
            Amount(len(files), *rest) for files, rest in zip(self._files, self._counts, strict=True)
        ]

    def add(self, stages: list[list[Rows]]) -> None:
        found = [{(rows.file.serial, rows.row_group): rows for rows in wave} for wave in stages]
        for key, whole in found[0].items():
            history = [stage.get(key) for stage in found]
            for rows, files, counts in zip(history, self._files, self._counts, strict=True):
                if rows:
                    files.add(key[0])
                    counts[0] += 1
            self._add_chunks(whole, history)

    def _add_chunks(self, whole: Rows, history: list[Rows | None]) -> None:
        matcher, decoded_at = self._reading.matcher, _REASONS.index("values")
        alternatives = matcher.alternatives(whole) if matcher else ()
        tested = {test.column.index: test.column for tests in alternatives for test in tests}
        chosen = {column.index: column for column in self._reading.layout_of(whole).columns}
        is_cut = any(rows and not rows.is_whole for rows in history)
        for index, column in (tested | chosen).items():
            extents = _extents(whole, column, is_cut)
            for stage, counts in enumerate(self._counts):
                # Values cannot spare the pages that they are taken from.
                is_tested = index in tested and stage >= decoded_at
                rows = history[decoded_at - 1 if is_tested else stage]
                for extent in extents if rows else ():
                    if rows and rows.any_between(extent.start, extent.stop):
                        counts[1] += extent.data_pages
                        counts[2] += extent.size


def _extents(rows: Rows, column: Node, is_cut: bool) -> list[Extent]:
    chunk = chunk_extent(rows, column)
    if chunk.data_pages >= 0 and not is_cut:
        return [chunk]
    if pages := indexed_extents(rows, column):
        return pages
    if is_remote(rows):  # such a chunk is fetched whole
        return [chunk._replace(data_pages=max(chunk.data_pages, 1))]
    return walked_extents(rows, column)

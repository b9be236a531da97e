"""Groups a read's row groups into waves, each few enough to have open and in memory at once."""

from collections.abc import Iterable, Iterator

from parquetx._core.io import DescriptorSource
from parquetx._core.read.rows import OpenFile, Rows
from parquetx.read.fragment import is_remote

Wave = list[Rows]

_MOST_DESCRIPTORS = 32


def in_waves(groups: Iterable[Rows], most_bytes: int, first_rows: float) -> Iterator[Wave]:
    """A read that may end early starts with `first_rows`, and takes more each time."""
    wave: Wave = []
    file: OpenFile | None = None
    size = row_count = 0.0
    for rows in groups:
        if not rows.count:
            continue
        if rows.file is not file:
            file, remote = rows.file, is_remote(rows)
            if wave and isinstance(file.source, DescriptorSource):
                size += most_bytes / _MOST_DESCRIPTORS
            elif wave:
                size += file.footer.size if remote else file.source.size
        if remote:
            size += file.source.size / file.footer.row_group_count
        wave.append(rows)
        row_count += rows.count
        if size >= most_bytes or row_count >= first_rows:
            yield wave
            wave, size, row_count, first_rows = [], 0, 0, 4 * first_rows
    if wave:
        yield wave


class Window:
    """Cuts rows as they come to those from `offset` on, `limit` at most."""

    def __init__(self, offset: int, limit: int | None) -> None:
        self._offset, self._left = offset, limit

    @property
    def is_full(self) -> bool:
        return self._left == 0

    def cut(self, wave: Wave) -> Wave:
        if not self._offset and self._left is None:
            return wave
        kept = []
        for rows in wave:
            part = rows.slice(self._offset, rows.count if self._left is None else self._left)
            self._offset -= min(self._offset, rows.count)
            if self._left is not None:
                self._left -= part.count
            if part.count:
                kept.append(part)
        return kept


def one_ahead(waves: Iterator[Wave]) -> Iterator[Wave]:
    """While a remote wave is decoded, the next is on its way."""
    waiting: Wave = []
    for wave in waves:
        if waiting:
            yield waiting
        waiting = wave
        if not is_remote(wave[0]):
            waiting = []
            yield wave
    if waiting:
        yield waiting

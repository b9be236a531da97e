"""The files of many partitions, written side by side within limits on memory and open files."""

import itertools
from collections.abc import Sequence

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx.write.encoder import FileEncoder, room_in_file
from parquetx.write.gather import GATHERED_BYTES, Gatherer
from parquetx.write.plan import FilePlan
from parquetx.write.publish import Publisher
from parquetx.write.target import open_target


class _OpenFile:
    def __init__(self, path: str, plan: FilePlan, room: int) -> None:
        self.path = path
        self.target = open_target(path, plan.properties.durable)
        self.encoder = FileEncoder(plan, self.target.sink, room)


class Partitions:
    """A partition's rows are gathered first. Its file is opened when there are enough of them."""

    def __init__(
        self,
        plan: FilePlan,
        publisher: Publisher,
        max_file_size: int | None,
        max_open_files: int,
        memory: int,
    ) -> None:
        self.plan = plan
        self._publisher = publisher
        self._room = room_in_file(plan, max_file_size)
        self._max_open_files = max_open_files
        self._memory = memory
        self._numbers = itertools.count()
        self._gathered: dict[str, Gatherer] = {}
        self._files: dict[str, _OpenFile] = {}  # the one used longest ago comes first
        self._held: dict[str, int] = {}  # bytes of memory
        self._total_held = 0

    def collect(
        self,
        folder: str,
        field: ArrowField,
        batch: ChunkedArray,
        members: Sequence[int],
        ranges: bytes | None,
    ) -> None:
        if folder in self._gathered and not self._gathered[folder].takes(field):
            self._drain(folder)
        gatherer = self._gathered.get(folder) or self._gathered.setdefault(folder, Gatherer())
        gatherer.collect(field, batch, members, ranges)
        if gatherer.nbytes >= GATHERED_BYTES:
            self._drain(folder)
        self._account(folder)

    def write(self, folder: str, rows: ChunkedArray, are_last: bool = False) -> None:
        """Encode rows at once. The partition has none gathered."""
        while True:
            taken = self._file(folder).encoder.write(rows, are_last)
            if taken == rows.length:
                return
            self._close(folder)
            rows = rows.slice(taken, rows.length)

    def flush(self) -> None:
        for folder in [*self._files, *self._gathered]:
            self._flush(folder)

    def close(self) -> None:
        # Open files first, so that none is closed early to make way for another.
        for folder in [*self._files, *self._gathered]:
            self._drain(folder, are_last=True)
            self._close(folder)

    def discard(self) -> None:
        for file in self._files.values():
            file.target.discard()
        self._files.clear()
        self._gathered.clear()

    def _account(self, folder: str) -> None:
        self._update(folder)
        if self._total_held <= self._memory:
            return
        for largest in sorted(self._held, key=self._held.__getitem__, reverse=True):
            if largest in self._gathered or self._has_open_rows(largest):
                self._flush(largest)
            else:
                self._close(largest)  # only its footer is left to give up
            if self._total_held <= self._memory * 7 // 8:
                break

    def _update(self, folder: str) -> None:
        gatherer, file = self._gathered.get(folder), self._files.get(folder)
        size = (gatherer.nbytes if gatherer else 0) + (file.encoder.nbytes if file else 0)
        self._total_held += size - self._held.pop(folder, 0)
        if size:
            self._held[folder] = size

    def _has_open_rows(self, folder: str) -> bool:
        return folder in self._files and self._files[folder].encoder.open_rows > 0

    def _drain(self, folder: str, are_last: bool = False) -> None:
        gatherer = self._gathered.pop(folder, None)
        if gatherer and (rows := gatherer.take()) is not None:
            self.write(folder, rows, are_last)

    def _flush(self, folder: str) -> None:
        self._drain(folder, are_last=True)
        if file := self._files.get(folder):
            file.encoder.end_row_group()
        self._update(folder)

    def _file(self, folder: str) -> _OpenFile:
        file = self._files.pop(folder, None)
        if file is None:
            if len(self._files) == self._max_open_files:
                self._close(next(iter(self._files)))
            path = self._publisher.staging_path(next(self._numbers))
            file = _OpenFile(path, self.plan, self._room)
        self._files[folder] = file
        return file

    def _close(self, folder: str) -> None:
        if file := self._files.get(folder):
            file.encoder.finish({})
            file.target.publish()
            self._publisher.add(file.path, folder, file.encoder.row_count, file.encoder.size)
            del self._files[folder]
        self._update(folder)

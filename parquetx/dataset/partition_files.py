"""The files of many partitions, written side by side within limits on memory and open files."""

import contextlib
import copy
import os
from collections.abc import Iterable, Iterator

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.compute.collector import Collector, distribute
from parquetx._core.io.files import DescriptorSink
from parquetx._core.write.estimate import plain_bytes
from parquetx.dataset.commit.staging import Staging
from parquetx.dataset.hive_names import Group
from parquetx.dataset.layout import DatasetLayout
from parquetx.machine import thread_count
from parquetx.progress import Advance
from parquetx.write.encoder import FileEncoder, room_in_file
from parquetx.write.file import WrittenFooter
from parquetx.write.gather import GATHERED_BYTES
from parquetx.write.plan import FilePlan

_CLOSED = -1
_ROWS_BETWEEN_REPORTS = 1 << 20  # of progress; a row group by default

# A partition, the numbers of some rows that belong in it, and whether it gets no more after them.
_Share = tuple[str, memoryview, bool]


class StagedFile:
    """Its encoder may be used only while it is open. It can be closed and opened again."""

    def __init__(self, path: str, plan: FilePlan, room: int) -> None:
        self._sink = DescriptorSink(_CLOSED)
        self._flags = os.O_CREAT | os.O_EXCL
        self._durable = plan.properties.durable
        self._counted = 0
        self.path = path
        self.encoder = FileEncoder(plan, self._sink, room)

    def open(self) -> None:
        self._sink.descriptor = os.open(self.path, os.O_WRONLY | self._flags, 0o666)
        self._flags = os.O_APPEND  # a file that has vanished must not start again in the middle

    def close(self) -> None:
        descriptor, self._sink.descriptor = self._sink.descriptor, _CLOSED
        if descriptor != _CLOSED:
            os.close(descriptor)

    def new_bytes(self) -> int:
        """Those written since the last call."""
        before, self._counted = self._counted, self._sink.position
        return self._counted - before

    def finish(self) -> WrittenFooter:
        footer = self.encoder.finish({})
        if self._durable:
            os.fsync(self._sink.descriptor)
        self.close()
        return footer

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self.close()

    __del__ = discard


class PartitionFiles:
    """A partition's rows are gathered first. Its file is begun when there are enough of them."""

    def __init__(
        self,
        plan: FilePlan,
        staging: Staging,
        layout: DatasetLayout,
        max_file_size: int | None,
        max_open_files: int,
        memory: int,
    ) -> None:
        self.plan = plan
        self.staging = staging  # which may be replaced after `close`, for more rows
        self.bytes_written = 0
        self.advance: Advance | None = None  # is told of rows as they reach their partitions
        self._layout = layout
        self._file_length = layout.max_file_length
        self._max_file_size = max_file_size
        self._room = room_in_file(plan, max_file_size)
        self._max_open_files = max_open_files
        self._memory = memory
        self._step_bytes = min(GATHERED_BYTES, memory // 8)  # taken between looks at the memory
        self._threads = thread_count(plan.properties.use_threads, plan.properties.threads)
        self._gathered: dict[str, Collector] = {}
        self._files: dict[str, StagedFile] = {}
        self._open: dict[str, StagedFile] = {}  # the one used longest ago comes first
        self._held: dict[str, int] = {}  # bytes of memory
        self._total_held = 0

    def describe(self, root: ArrowField, file_keys: dict[bytes, bytes]) -> None:
        """Give the files' footers this schema and these keys from now on."""
        plan = copy.copy(self.plan)
        plan.described, plan.file_keys = root, file_keys
        if (room := room_in_file(plan, self._max_file_size)) < self._room:
            # Files that are begun may have no room for a longer footer.
            for partition in {**self._open, **self._files}:
                self._finish(partition)
            self._room = room
        self.plan.described, self.plan.file_keys = root, file_keys

    def write(self, partition: str, rows: ChunkedArray, are_last: bool) -> None:
        """Encode rows of one partition from where they lie."""
        self._drain(partition)
        while self.advance and rows.length > _ROWS_BETWEEN_REPORTS:
            self._encode(partition, rows.slice(0, _ROWS_BETWEEN_REPORTS), False)
            self.advance(_ROWS_BETWEEN_REPORTS)
            rows = rows.slice(_ROWS_BETWEEN_REPORTS, rows.length)
        self._encode(partition, rows, are_last)
        if self.advance:
            self.advance(rows.length)
        self._update(partition)
        self._free_memory()

    def write_groups(self, rows: ChunkedArray, groups: Iterable[Group], are_last: bool) -> None:
        """Partition by partition, so that the last rows of each can end its file at once."""
        match = self.plan.match(rows.field)
        step = max(1, self._step_bytes * rows.length // max(plain_bytes(match.inputs, rows), 1))
        scattered = []
        for partition, numbers in groups:
            count = len(numbers)
            if count >= step // 2 and numbers[-1] - numbers[0] + 1 == count:
                self.write(partition, rows.slice(numbers[0], count), are_last)
            else:
                scattered.append((partition, numbers))
        for shares in self._in_steps(scattered, step):
            for partition, _, _ in shares:
                held = self._gathered.get(partition)
                if not held or (
                    held.field is not match.collected and held.field != match.collected
                ):
                    self._drain(partition)
                    self._gathered[partition] = Collector(match.collected)
            copies = [(self._gathered[partition], numbers) for partition, numbers, _ in shares]
            distribute(rows, copies, self._threads)
            for partition, _, is_end in shares:
                if are_last and is_end:
                    self._finish(partition)
                elif (
                    held := self._gathered.get(partition)
                ) and held.nbytes >= self._step_bytes // 2:
                    self._drain(partition)
                self._update(partition)
            if self.advance and shares:
                self.advance(sum(len(numbers) for _, numbers, _ in shares))
            self._free_memory()

    def flush(self) -> None:
        for partition in [*self._held]:
            self._flush(partition)

    def close(self) -> None:
        # Open files first, so that none is closed to make way for another.
        for partition in {**self._open, **self._files, **self._gathered}:
            self._finish(partition)

    def discard(self) -> None:
        for file in self._files.values():
            file.discard()
        self._files.clear()
        self._open.clear()
        self._gathered.clear()

    def _in_steps(self, groups: list[Group], step: int) -> Iterator[list[_Share]]:
        """At most `step` rows at a time. Only a group that is longer than that is cut.

        Partitions of like size double their buffers together, so a step reaches only some.
        """
        shares: list[_Share] = []
        count = held = 0
        for partition, numbers in groups:
            for start in range(0, len(numbers), step):
                part = numbers[start : start + step]
                if count + len(part) > step or held > self._memory // 8:
                    yield shares
                    shares, count, held = [], 0, 0
                shares.append((partition, part, start + step >= len(numbers)))
                count += len(part)
                held += self._held.get(partition, 0)
        yield shares

    def _free_memory(self) -> None:
        if self._total_held <= self._memory:
            return
        for largest in sorted(self._held, key=self._held.__getitem__, reverse=True):
            before = self._held[largest]
            self._flush(largest)
            # What is left is the footer. It would crowd out rows, and so grow ever faster.
            if self._held[largest] > before // 3:
                self._finish(largest)
            if self._total_held <= self._memory * 15 // 16:
                break

    def _update(self, partition: str) -> None:
        held, file = self._gathered.get(partition), self._files.get(partition)
        self.bytes_written += file.new_bytes() if file else 0
        size = (held.nbytes if held else 0) + (file.encoder.nbytes if file else 0)
        self._total_held += size - self._held.pop(partition, 0)
        if size:
            self._held[partition] = size

    def _drain(self, partition: str, are_last: bool = False) -> None:
        if held := self._gathered.pop(partition, None):
            self._encode(partition, held.finish(), are_last)

    def _encode(self, partition: str, rows: ChunkedArray, are_last: bool) -> None:
        while True:
            encoder = self._opened(partition).encoder
            room = self._file_length - encoder.row_count
            taken = room and encoder.write(rows.slice(0, room), are_last or rows.length >= room)
            if taken == rows.length:
                return
            self._end_file(partition)
            rows = rows.slice(taken, rows.length)

    def _flush(self, partition: str) -> None:
        self._drain(partition, are_last=True)
        self._opened(partition).encoder.end_row_group()
        self._update(partition)

    def _finish(self, partition: str) -> None:
        self._drain(partition, are_last=True)
        if partition in self._files:
            self._end_file(partition)
        self._update(partition)

    def _opened(self, partition: str) -> StagedFile:
        if partition not in self._files:
            self._files[partition] = StagedFile(self.staging.new_path(), self.plan, self._room)
        file = self._files[partition]
        if not self._open.pop(partition, None):
            if len(self._open) == self._max_open_files:
                self._open.pop(next(iter(self._open))).close()
            file.open()
        self._open[partition] = file
        return file

    def _end_file(self, partition: str) -> None:
        file = self._opened(partition)
        self._layout.on_complete(footer := file.finish())
        self.bytes_written += file.new_bytes()
        rows, size = file.encoder.row_count, file.encoder.size
        self.staging.add(file.path, partition, rows, size, footer.key_material)
        del self._files[partition], self._open[partition]

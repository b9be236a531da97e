"""Writes the rows of a group to files of the target size."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.read.extents import row_group_extent
from parquetx._core.read.row_selection import RowSelection
from parquetx.arrow.pandas_metadata import amended
from parquetx.arrow.table import Table
from parquetx.dataset.commit.staging import Staging
from parquetx.dataset.compaction.copying import Copier
from parquetx.dataset.compaction.groups import AllColumns, Group
from parquetx.dataset.compaction.options import Options
from parquetx.dataset.partition_files import StagedFile
from parquetx.dataset.rewriting.inputs import RewriteInputs
from parquetx.dataset.rewriting.sorting import Keys
from parquetx.dataset.rewriting.writer import RewritePlan
from parquetx.errors import naming
from parquetx.write.base import BaseWriter
from parquetx.write.encoder import room_in_file
from parquetx.write.plan import FilePlan

_BATCH_BYTES = 16 << 20


class GroupWriter(BaseWriter):
    """It raises at once if the group cannot be joined."""

    _writes_one_file = False

    def __init__(self, group: Group, options: Options, name: str) -> None:
        self._selection, self._options = AllColumns(group), options
        self._inputs = inputs = RewriteInputs(self._selection, None, keeps_int96=True)
        self._properties = options.for_writing(group, inputs)
        self._access = group.files[0].state.access
        self._file: StagedFile | None = None
        self._rows_in_files = 0  # that are complete
        # Each file gets its own part of a range when it ends.
        self._metadata = inputs.root.metadata
        if inputs.named_range:
            self._metadata = amended(self._metadata, index_columns=[])
        super().__init__(name, inputs.root.replace(metadata=self._metadata))

    @property
    def row_count(self) -> int:
        return self._inputs.row_count

    def write_files(self, staging: Staging, folder: str, on_rows: Callable[[int], None]) -> None:
        """`on_rows` is told how many more have been written."""
        self._staging, self._folder = staging, folder
        options, scanner = self._options, self._selection._scanner(self._inputs.int96_unit)
        copier = Copier(
            self._file_plan, scanner.query.properties, options.target_size, options.wanted_codec
        )
        batch_size = max(_BATCH_BYTES // self._inputs.chunks.row_size, 1)
        row_groups = (rows for rows in scanner.rows() if rows.count)
        for are_copied, some in groupby(row_groups, lambda r: options.may_copy and copier.takes(r)):
            if are_copied:
                for rows in some:
                    self._copy(copier, rows)
                    on_rows(rows.count)
                continue
            order = _Order(self._inputs)
            for batch in scanner.batches(order.noting(some), batch_size):
                order.add(batch)
                self.write(self._inputs.labelled(batch, self._metadata))
                on_rows(batch.num_rows)

    def _copy(self, copier: Copier, rows: RowSelection) -> None:
        self.flush()
        size, target = self._opened().encoder.size, self._options.target_size
        if size >= self._options.least_size and size + row_group_extent(rows)[1] > target:
            self._end_file()
        self._inputs.sorting.add_unseen(rows.count, self._inputs.chunks.sorting_keys(rows))
        entry = rows.file.footer.row_group_bytes(rows.row_group)
        with naming(rows.file.name):
            self._opened().encoder.copy(partial(copier.copy, rows), len(entry))

    def _start(self, root: ArrowField) -> FilePlan:
        self._file_plan = RewritePlan(self._inputs, root, self._properties)
        self._described_root = root
        return self._file_plan

    def _describe(self, root: ArrowField) -> None:
        self._file_plan.described = self._described_root = root

    def _encode(self, rows: ChunkedArray, are_last: bool) -> None:
        while (taken := self._opened().encoder.write(rows, are_last)) < rows.length:
            self._end_file()
            rows = rows.slice(taken, rows.length)

    def _end_row_groups(self) -> None:
        if self._file:
            self._file.encoder.end_open_group()

    def _publish(self) -> None:
        self._end_file()

    def _discard(self) -> None:
        if self._file:
            self._file.discard()
            self._file = None

    def _opened(self) -> StagedFile:
        if self._file is None:
            room = room_in_file(self._file_plan, self._options.target_size)
            self._file = StagedFile(self._staging.new_path(), self._file_plan, room)
            self._file.open()
            if self._access:
                self._access.give_to(self._file.path)
        return self._file

    def _end_file(self) -> None:
        file, start, root = self._opened(), self._rows_in_files, self._described_root
        self._rows_in_files += (count := file.encoder.row_count)
        if whole := self._inputs.named_range:
            own = whole._replace(labels=whole.labels[start : start + count])
            pairs = amended(root.metadata, index_columns=[own.level()])
            self._file_plan.described = root.replace(metadata=pairs)
        footer = file.finish()
        self._staging.add(file.path, self._folder, count, file.encoder.size, footer.key_material)
        self._file = None


class _Order:
    """Tells the inputs' `Sorting` where in the batches their row groups begin."""

    def __init__(self, inputs: RewriteInputs) -> None:
        self._chunks, self._sorting = inputs.chunks, inputs.sorting
        self._waiting: deque[tuple[int, Keys]] = deque()  # row groups that are being read
        self._done = 0  # rows of the first of them

    def noting(self, row_groups: Iterator[RowSelection]) -> Iterator[RowSelection]:
        for rows in row_groups:
            if self._chunks.has_sorting_keys:
                self._waiting.append((rows.count, self._chunks.sorting_keys(rows)))
            yield rows

    def add(self, batch: Table) -> None:
        if not self._waiting:
            self._sorting.add_unseen(batch.num_rows)
            return
        start = 0
        while start < batch.num_rows:
            count, keys = self._waiting[0]
            part = batch.slice(start, count - self._done)
            self._sorting.add(part, keys, starts_group=not self._done)
            start, self._done = start + part.num_rows, self._done + part.num_rows
            if self._done == count:
                self._waiting.popleft()
                self._done = 0

"""Cuts rows into row groups, and has them encoded into one file."""

import itertools
from collections.abc import Callable, Mapping

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.io.files import Sink
from parquetx._core.write.input import Inputs
from parquetx._core.write.open_group import OpenRowGroup
from parquetx._core.write.row_groups import write_row_groups
from parquetx._core.write.serializer import FileSerializer
from parquetx.encryption.option import FileLocation
from parquetx.write.file import FileWriter, WrittenFooter, encryptor_for
from parquetx.write.plan import FilePlan
from parquetx.write.sizing import UNLIMITED, RowGroupSizer, SizeLimits

_DEFAULT_LENGTH = 1 << 20
LONGEST_ROW_GROUP = 64 << 20  # so that constant data makes no group too large to read

# The most that these take in the footer.
_ROW_GROUP_ENTRY = 56
_SORTING_COLUMN_ENTRY = 9


class FileEncoder:
    """Nothing reaches the sink before the first row group is complete."""

    def __init__(
        self,
        plan: FilePlan,
        sink: Sink,
        file_room: int = UNLIMITED,
        writes_behind: bool = False,
        location: FileLocation | None = None,
    ) -> None:
        """`file_room` limits the file, less the part of the footer that no row changes.

        If it `writes_behind`, a row group may go out during the calls after the one that ended it.
        Until then `row_count`, `size` and `nbytes` leave it out.
        """
        self._plan = plan
        self._writes_behind = writes_behind
        options = plan.properties
        encryptor = encryptor_for(options.encryption, location, plan.schema)
        if encryptor:
            encryptor.check_pairs(
                {**(plan.root.metadata or {}), **(options.key_value_metadata or {})}
            )
        self._file = FileWriter(sink, plan.specs, encryptor)
        self._serializer, self.publisher = self._file.serializer, self._file.publisher
        self._length = self._usual_length = options.max_row_group_length or (
            LONGEST_ROW_GROUP if options.max_row_group_size else _DEFAULT_LENGTH
        )
        self._sizer = None
        self._open_group: OpenRowGroup | None = None
        if options.max_row_group_size or options.block_size or file_room != UNLIMITED:
            entry = _ROW_GROUP_ENTRY + _SORTING_COLUMN_ENTRY * len(plan.sorting)
            if encryptor:
                entry += encryptor.row_group_growth(options.write_page_index)
                file_room -= encryptor.footer_growth
            limits = SizeLimits(
                self._length,
                int(options.max_row_group_size or UNLIMITED),
                int(options.block_size or UNLIMITED),
                int(options.max_padding),
                file_room,
                entry,
            )
            self._sizer = RowGroupSizer(self._open, limits, self._serializer.position)

    @property
    def _open(self) -> OpenRowGroup:
        if self._open_group is None:
            self._open_group = OpenRowGroup(self._plan.encoders, self._serializer)
        return self._open_group

    @property
    def open_rows(self) -> int:
        return 0 if self._open_group is None else self._open_group.row_count

    @property
    def row_count(self) -> int:
        return self._serializer.row_count + self.open_rows + self._file.rows_without_columns

    @property
    def size(self) -> int:
        return self._serializer.position

    @property
    def nbytes(self) -> int:
        """The memory held."""
        return self._serializer.nbytes + (
            0 if self._open_group is None else self._open_group.nbytes
        )

    def write(self, rows: ChunkedArray, are_last: bool) -> int:
        """Gives the number of rows taken, which is all of them unless the file is full.

        Rows that do not fill a row group wait, encoded, for more, unless they are the last.
        """
        if not rows.field.children:
            self._file.rows_without_columns += rows.length
            return rows.length
        inputs = self._plan.match(rows.field).inputs
        if self._sizer:
            taken = self._sizer.write(rows, inputs, are_last)
        else:
            taken = rows.length
            self._write_by_length(rows, inputs, are_last)
        if not self._writes_behind:
            self._write_pending()
        return taken

    def _write_pending(self) -> None:
        if self._open_group is not None:
            self._open_group.write_pending()

    def _write_by_length(self, rows: ChunkedArray, inputs: Inputs, are_last: bool) -> None:
        if self.open_rows and rows.length:
            room = self._length - self.open_rows
            ends = are_last or rows.length >= room
            self._open.append(rows.slice(0, room), inputs, ends)
            if ends:
                self._open.finish(0)
            rows = rows.slice(room, rows.length)
        rest = 0 if are_last else rows.length % self._length
        if rows.length > rest:
            whole = rows.slice(0, rows.length - rest) if rest else rows
            self._write_pending()
            write_row_groups(self._plan.encoders, self._serializer, whole, inputs, self._length)
        if rest:
            self._open.append(rows.slice(rows.length - rest, rest), inputs, False)

    def end_open_group(self) -> None:
        """Unlike `end_row_group`, this may leave bytes in the output buffer."""
        if self._sizer:
            self._sizer.end_group()
        elif self.open_rows:
            self._open.finish(0)
        self._write_pending()

    def end_row_group(self) -> None:
        self.end_open_group()
        self._serializer.write(b"", flush=True)

    def copy(self, copy: Callable[[FileSerializer], object], footer_growth: int) -> None:
        """Let `copy` add whole row groups, which take about so many bytes in the footer."""
        self.end_open_group()
        copy(self._serializer)
        if self._sizer:
            self._sizer.skip_to(self._serializer.position, footer_growth)

    def limit_length(self, length: int | None) -> None:
        """Between row groups: give those that follow this many rows, or the usual number."""
        self._length = length or self._usual_length
        if self._sizer:
            self._sizer.limit_length(self._length)

    def add_empty_row_group(self) -> None:
        self.end_row_group()
        self._serializer.add_empty_row_group()

    def finish(self, added_metadata: Mapping[bytes, bytes]) -> WrittenFooter:
        self.end_open_group()
        lengths = map(self._serializer.longest_dictionary, itertools.count())
        description = self._plan.description(added_metadata, lengths)
        sorting = self._plan.sorting_by_group(self._serializer.group_lengths())
        return self._file.finish(description, sorting)


def room_in_file(plan: FilePlan, max_file_size: int | None) -> int:
    """The `file_room` that keeps a file within `max_file_size`."""
    if max_file_size is None:
        return UNLIMITED
    longest_list_header = bytes(6)
    return max_file_size - max(
        len(plan.description({}, itertools.repeat(length)).footer(UNLIMITED, longest_list_header))
        for length in (0, UNLIMITED)  # of the dictionaries
    )

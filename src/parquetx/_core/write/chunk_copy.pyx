"""Copies a row group's chunks from one file to another, and moves the offsets that point into them.

Metadata is changed field by field, so that fields which are unknown here stay as they are. An index
or a bloom filter that is not where the metadata says is left out. Field ids are those of
parquet.thrift.
"""

from libc.stdint cimport INT32_MAX, int64_t, uint8_t, uint32_t

from parquetx._core.cursor cimport Cursor, abandon, cursor_over, remaining
from parquetx._core.io cimport Source
from parquetx._core.memory cimport Buffer, allocate_or_raise, deallocate, extend, release
from parquetx._core.status cimport CORRUPT, Error, fail, reset_error, to_exception
from parquetx._core.thrift.compact cimport (
    I32,
    I64,
    LIST,
    STOP,
    STRUCT,
    Field,
    Writer,
    enter_struct,
    enter_struct_list,
    next_field,
    put_byte,
    put_integer,
    put_list_header,
    put_raw,
    read_integer,
    skip_value,
    thrift_writer,
)
from parquetx._core.thrift.footer cimport ChunkInfo, Footer, RowGroupInfo
from parquetx._core.write.ledger cimport ChunkEntry, Ledger

cdef enum:
    # Of a ColumnChunk.
    METADATA = 3
    OFFSET_INDEX = 4
    OFFSET_INDEX_SIZE = 5
    COLUMN_INDEX = 6
    COLUMN_INDEX_SIZE = 7
    # Of ColumnMetaData.
    SIZE = 7
    DATA_PAGE = 9
    DICTIONARY_PAGE = 11
    STATISTICS = 12
    BLOOM_FILTER = 14
    BLOOM_FILTER_SIZE = 15
    # Of a RowGroup.
    SORTING_COLUMNS = 4
    LONGEST_BLOOM_HEADER = 256


cdef inline void put_header(Writer* writer, int* previous, int id, int type) noexcept:
    """Unlike `put_field`, this takes ids in any order."""
    if 0 < id - previous[0] < 16:
        put_byte(writer, (id - previous[0]) << 4 | type)
    else:
        put_byte(writer, type)
        put_integer(writer, id)
    previous[0] = id


cdef inline void put_number(Writer* writer, int* previous, Field field, int64_t value) noexcept:
    put_header(writer, previous, field.id, field.type)
    put_integer(writer, value)


cdef inline void copy_field(Cursor* input, Field field, Writer* writer, int* previous) noexcept:
    cdef const uint8_t* start = input.position
    skip_value(input, field.type)
    put_header(writer, previous, field.id, field.type)
    put_raw(writer, start, input.position - start)


cdef void copy_counts(Cursor* input, Writer* writer) noexcept:
    """Statistics without their bounds: the counts of nulls, distinct values and NaNs."""
    cdef Field field = Field(0, STOP)
    cdef int previous = 0
    while next_field(input, &field):
        if field.id in (3, 4, 9):
            copy_field(input, field, writer, &previous)
        else:
            skip_value(input, field.type)
    put_byte(writer, STOP)


cdef inline bint lies_in(const ChunkInfo* chunk, int64_t offset) noexcept:
    return chunk.start <= offset < chunk.start + chunk.size


cdef void move_page_location(
    Cursor* input, const ChunkInfo* chunk, int64_t shift, Writer* writer
) noexcept:
    cdef Field field = Field(0, STOP)
    cdef int previous = 0
    cdef int64_t offset = -1
    while next_field(input, &field):
        if field.id == 1:
            offset = read_integer(input, field)
            put_number(writer, &previous, field, offset + shift)
        else:
            copy_field(input, field, writer, &previous)
    put_byte(writer, STOP)
    if not lies_in(chunk, offset):
        abandon(input)


cdef bint move_offset_index(
    Cursor input, const ChunkInfo* chunk, int64_t shift, Writer* writer
) noexcept:
    """False if it is not an index of this chunk."""
    cdef Field field = Field(0, STOP)
    cdef int previous = 0
    cdef int64_t pages = 0
    while next_field(&input, &field):
        if field.id != 1:
            copy_field(&input, field, writer, &previous)
            continue
        pages = enter_struct_list(&input, field)
        put_header(writer, &previous, field.id, LIST)
        put_list_header(writer, STRUCT, pages)
        for _ in range(pages):
            move_page_location(&input, chunk, shift, writer)
    put_byte(writer, STOP)
    return pages > 0 and not input.failed


cdef class ChunkCopier:
    """From one source. `keeps_bounds` tells for each column whether its bounds are copied."""

    cdef Source source
    cdef Footer footer
    cdef bytes keeps_bounds
    cdef Ledger ledger
    cdef ChunkInfo* chunks
    cdef Buffer scratch
    cdef Error error
    # A row group's bloom filters follow its last chunk.
    cdef list filters
    cdef int64_t next_filter

    def __cinit__(
        self, Source source not None, Footer footer not None, bytes keeps_bounds not None,
        Ledger ledger not None,
    ):
        self.source, self.footer, self.ledger = source, footer, ledger
        self.keeps_bounds = keeps_bounds
        self.chunks = <ChunkInfo*>allocate_or_raise(len(keeps_bounds), sizeof(ChunkInfo))
        reset_error(&self.error)

    def __dealloc__(self):
        deallocate(self.chunks)
        release(&self.scratch)

    def copy(self, int64_t index, list sizes):
        """Copy a row group, and give its list of sorting columns as stored, or None.

        `sizes` are those of the chunks, where the metadata cannot be trusted for them.
        """
        cdef const RowGroupInfo* group = self.footer.checked_row_group(index)
        cdef const uint32_t* starts = <uint32_t*>self.footer.chunk_starts.data + group.first_chunk
        cdef int64_t column, count = len(self.keeps_bounds), position = self.ledger.position
        cdef Cursor input = cursor_over(self.footer.start, 0)
        self.filters, self.next_filter = [], position
        for column in range(count):
            if self.footer.read_chunk(index, column, &self.chunks[column], &self.error):
                raise to_exception(&self.error)
            if sizes is not None:
                self.chunks[column].size = sizes[column]
            self.next_filter += self.chunks[column].size
        for column in range(count):
            input = cursor_over(self.footer.start + starts[column], group.end - starts[column])
            self.note_chunk(&input, column, group.row_count, position)
            position += self.chunks[column].size
        self.copy_pages(count)
        for offset, size in self.filters:
            self.ledger.copy(self.source, offset, size)
        return sorting_columns(input)

    cdef int copy_pages(self, int64_t count) except -1:
        """Chunks that follow each other are copied as one."""
        cdef int64_t column, start = 0, end = 0
        for column in range(count):
            if self.chunks[column].start != end:
                self.ledger.copy(self.source, start, end - start)
                start = self.chunks[column].start
            end = self.chunks[column].start + self.chunks[column].size
        self.ledger.copy(self.source, start, end - start)
        return 0

    cdef int note_chunk(
        self, Cursor* input, int64_t column, int64_t rows, int64_t position
    ) except -1:
        cdef Ledger ledger = self.ledger
        cdef const ChunkInfo* chunk = &self.chunks[column]
        cdef ChunkEntry before = ChunkEntry(
            ledger.metadata.size, ledger.column_indexes.size, ledger.offset_indexes.size
        )
        cdef bint with_bounds = self.keeps_bounds[column]
        cdef int64_t shift = position - chunk.start
        cdef int64_t numbers[COLUMN_INDEX_SIZE + 1]
        cdef Field field = Field(0, STOP)
        numbers[:] = [0, 0, 0, 0, 0, 0, 0, 0]
        while next_field(input, &field):
            if field.id == METADATA and ledger.metadata.size == before.metadata:
                self.move_metadata(input, chunk, shift, with_bounds)
            elif OFFSET_INDEX <= field.id <= COLUMN_INDEX_SIZE and field.type in (I32, I64):
                numbers[field.id] = read_integer(input, field)
            else:
                skip_value(input, field.type)
        if input.failed:
            fail(&self.error, CORRUPT, "the footer is damaged: a chunk's metadata is not valid")
            raise to_exception(&self.error)
        # A column index is of no use without the offset index.
        if self.add_offset_index(numbers[OFFSET_INDEX], numbers[OFFSET_INDEX_SIZE], chunk, shift):
            if with_bounds:
                self.add_column_index(numbers[COLUMN_INDEX], numbers[COLUMN_INDEX_SIZE])
        if ledger.note_chunk(before, rows, chunk.size, chunk.uncompressed_size, &self.error):
            raise to_exception(&self.error)
        return 0

    cdef int move_metadata(
        self, Cursor* input, const ChunkInfo* chunk, int64_t shift, bint with_bounds
    ) except -1:
        cdef Writer writer = thrift_writer(&self.ledger.metadata, &self.error)
        cdef Field field = Field(0, STOP)
        cdef int previous = 0
        cdef int64_t offset, size
        while next_field(input, &field):
            if field.id == SIZE:
                skip_value(input, field.type)
                put_number(&writer, &previous, field, chunk.size)
            elif DATA_PAGE <= field.id <= DICTIONARY_PAGE:
                offset = read_integer(input, field)
                if field.id == DATA_PAGE or lies_in(chunk, offset):
                    put_number(&writer, &previous, field, offset + shift)
            elif field.id == STATISTICS and not with_bounds:
                enter_struct(input, field)
                put_header(&writer, &previous, STATISTICS, STRUCT)
                copy_counts(input, &writer)
            elif field.id == BLOOM_FILTER and field.type == I64:
                size = self.add_filter(read_integer(input, field))
                if size:
                    put_number(&writer, &previous, field, self.next_filter - size)
                    put_number(&writer, &previous, Field(BLOOM_FILTER_SIZE, I32), size)
            elif field.id in (BLOOM_FILTER, BLOOM_FILTER_SIZE):  # Dremio once had a list here
                skip_value(input, field.type)
            else:
                copy_field(input, field, &writer, &previous)
        put_byte(&writer, STOP)
        if writer.status:
            raise to_exception(&self.error)
        return 0

    cdef int64_t add_filter(self, int64_t offset) except -1:
        """Gives its size, or 0. That comes from its header: older writers give only the offset."""
        cdef Cursor input = self.fetch(
            offset, min(<int64_t>LONGEST_BLOOM_HEADER, self.footer.data_end - offset)
        )
        cdef int64_t size = 0, fetched = remaining(&input)
        cdef int choices = 0  # its algorithm, hash and compression
        cdef Field field = Field(0, STOP)
        while next_field(&input, &field):
            if field.id == 1:
                size = read_integer(&input, field)
            else:
                choices += field.id <= 4 and field.type == STRUCT
                skip_value(&input, field.type)
        if input.failed or choices != 3 or not 0 < size <= INT32_MAX - LONGEST_BLOOM_HEADER:
            return 0
        size += fetched - remaining(&input)
        if size > self.footer.data_end - offset:
            return 0
        self.filters.append((offset, size))
        self.next_filter += size
        return size

    cdef bint add_offset_index(
        self, int64_t offset, int64_t size, const ChunkInfo* chunk, int64_t shift
    ) except -1:
        if offset == 0:
            return False
        cdef Writer writer = thrift_writer(&self.ledger.offset_indexes, &self.error)
        cdef int64_t before = writer.output.size
        cdef bint is_valid = move_offset_index(self.fetch(offset, size), chunk, shift, &writer)
        if writer.status:
            raise to_exception(&self.error)
        if not is_valid:
            writer.output.size = before
        return is_valid

    cdef int add_column_index(self, int64_t offset, int64_t size) except -1:
        cdef Writer writer = thrift_writer(&self.ledger.column_indexes, &self.error)
        cdef Cursor input = self.fetch(offset, size)
        cdef const uint8_t* start = input.position
        skip_value(&input, STRUCT)
        if not input.failed and remaining(&input) == 0:
            put_raw(&writer, start, size)
        if writer.status:
            raise to_exception(&self.error)
        return 0

    cdef Cursor fetch(self, int64_t offset, int64_t size) except *:
        """Bytes of the source, until the next call. Empty if they lie outside its data."""
        if offset <= 0 or not 0 <= size <= self.footer.data_end - offset:
            size = 0
        self.scratch.size = 0
        if extend(&self.scratch, size, &self.error) == NULL or (
            size and self.source.read_into(self.scratch.data, offset, size, &self.error)
        ):
            raise to_exception(&self.error)
        return cursor_over(self.scratch.data, size)


cdef bytes sorting_columns(Cursor input):
    """`input` stands after a row group's last chunk."""
    cdef Field field = Field(1, LIST)
    cdef const uint8_t* start
    while next_field(&input, &field):
        start = input.position
        skip_value(&input, field.type)
        if field.id == SORTING_COLUMNS and field.type == LIST and not input.failed:
            return start[:input.position - start]
    return None

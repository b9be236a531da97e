"""Copies a row group's chunks from one file to another, and moves the offsets that point into them.

Metadata is changed field by field, so that fields which are unknown here stay as they are. An index
or a bloom filter that is not where the metadata says is left out. So are statistics that cannot be
believed, as the copy bears our name. If either file is encrypted, `page_copy` moves the pages.
Field ids are those of parquet.thrift.
"""

from libc.stdint cimport INT32_MAX, int64_t, uint8_t

from parquetx._core.arrow.abi cimport Range, Span
from parquetx._core.cursor cimport Cursor, abandon, cursor_over, remaining
from parquetx._core.encryption.chunk cimport ChunkDecryptor, read_index
from parquetx._core.encryption.cipher cimport COLUMN_INDEX, GCM_OVERHEAD, OFFSET_INDEX, ModuleType
from parquetx._core.filter.trust cimport DEPRECATED_BOUNDS, NULL_COUNTS, PAGE_BOUNDS, Trust, Trusted
from parquetx._core.io.files cimport Source
from parquetx._core.runtime.budget cimport MemoryBudget
from parquetx._core.runtime.memory cimport Buffer, extend, release
from parquetx._core.runtime.status cimport CORRUPT, Error, Status, fail, reset_error, to_exception
from parquetx._core.thrift.chunk_indexes cimport ChunkIndexes, parse_indexes
from parquetx._core.thrift.compact cimport (
    BINARY,
    I32,
    I64,
    LIST,
    STOP,
    STRUCT,
    FieldHeader,
    Writer,
    enter_struct,
    enter_struct_list,
    next_field,
    put_binary,
    put_byte,
    put_integer,
    put_list_header,
    put_raw,
    read_integer,
    skip_value,
    thrift_writer,
)
from parquetx._core.thrift.footer cimport Footer, RowGroupInfo, StoredChunk
from parquetx._core.thrift.page_index cimport ColumnIndex, OffsetIndex, parse_locations
from parquetx._core.write.page_copy cimport ChunkMove, PageMove, copy_pages, moved_page
from parquetx._core.write.serializer cimport ChunkEntry, FileSerializer

from parquetx.errors import ParquetError

cdef enum:
    # Of a ColumnChunk.
    METADATA = 3
    # Of ColumnMetaData.
    PATH = 3
    UNCOMPRESSED_SIZE = 6
    SIZE = 7
    DATA_PAGE = 9
    DICTIONARY_PAGE = 11
    STATISTICS = 12
    BLOOM_FILTER = 14
    BLOOM_FILTER_SIZE = 15
    SIZE_STATISTICS = 16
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


cdef inline void put_number(
    Writer* writer, int* previous, FieldHeader field, int64_t value
) noexcept:
    put_header(writer, previous, field.id, field.type)
    put_integer(writer, value)


cdef inline void copy_field(
    Cursor* input, FieldHeader field, Writer* writer, int* previous
) noexcept:
    cdef const uint8_t* start = input.position
    skip_value(input, field.type)
    put_header(writer, previous, field.id, field.type)
    put_raw(writer, start, input.position - start)


cdef int put_path(Writer* writer, int* previous, tuple parts) except -1:
    cdef bytes name
    put_header(writer, previous, PATH, LIST)
    put_list_header(writer, BINARY, len(parts))
    for part in parts:
        name = part.encode()
        put_binary(writer, <const uint8_t*>name, len(name))
    return 0


cdef bint is_believed(const Trusted* known, int id) noexcept:
    """Of a field of Statistics."""
    if id == 3 or id == 4 or id == 9:
        return 0 <= (
            known.statistics.null_count if id == 3
            else known.statistics.distinct_count if id == 4 else known.statistics.nan_count
        )
    if known.statistics.least.data == NULL or known.statistics.greatest.data == NULL:
        return False
    if id == 1 or id == 2:
        return not known.doubts & DEPRECATED_BOUNDS
    return not known.has_deprecated_bounds


cdef void copy_statistics(Cursor* input, const Trusted* known, Writer* writer) noexcept:
    cdef FieldHeader field = FieldHeader(0, STOP)
    cdef int previous = 0
    while next_field(input, &field):
        if is_believed(known, field.id):
            copy_field(input, field, writer, &previous)
        else:
            skip_value(input, field.type)
    put_byte(writer, STOP)


cdef void move_page_location(Cursor* input, const ChunkMove* move, Writer* writer) noexcept:
    cdef FieldHeader field = FieldHeader(0, STOP)
    cdef int previous = 0
    cdef PageMove page = PageMove(-1, -1, 0)
    while next_field(input, &field):
        if field.id == 1:
            page = moved_page(move, read_integer(input, field))
            put_number(writer, &previous, field, page.start)
        elif field.id == 2 and page.size:
            skip_value(input, field.type)
            put_number(writer, &previous, field, page.size)
        else:
            copy_field(input, field, writer, &previous)
    put_byte(writer, STOP)
    if page.start < 0:
        abandon(input)


cdef bint move_offset_index(Cursor input, const ChunkMove* move, Writer* writer) noexcept:
    """False if it is not an index of this chunk."""
    cdef FieldHeader field = FieldHeader(0, STOP)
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
            move_page_location(&input, move, writer)
    put_byte(writer, STOP)
    return pages > 0 and not input.failed


cdef class ChunkCopier:
    """From one source. `trusts` has a Trust for each column that is copied."""

    cdef Source source
    cdef Footer footer
    cdef tuple trusts
    cdef FileSerializer serializer
    cdef MemoryBudget budget
    cdef ChunkMove move  # of the current chunk, as are the next two
    cdef void* decryptor
    cdef tuple new_path  # or None if it keeps its own
    cdef Range unwritten  # of the source. Chunks that follow each other are copied as one.
    cdef Buffer scratch
    cdef OffsetIndex pages
    cdef Error error

    def __cinit__(
        self, Source source not None, Footer footer not None, tuple trusts not None,
        FileSerializer serializer not None, MemoryBudget budget not None,
    ):
        self.source, self.footer, self.serializer = source, footer, serializer
        self.trusts, self.budget = trusts, budget
        reset_error(&self.error)

    def __dealloc__(self):
        release(&self.move.pages)
        release(&self.scratch)
        release(&self.pages.storage)

    def copy(self, int64_t index, list columns not None, list sizes, list paths):
        """Copy these columns of a row group, and give its sorting columns as stored, or None.

        `sizes` are those of the chunks, where the metadata cannot be trusted for them. `paths`
        are the columns' new ones, if they change.
        """
        cdef const RowGroupInfo* group = self.footer.checked_row_group(index)
        cdef int64_t column, source_column
        cdef StoredChunk stored
        for column in range(len(self.trusts)):
            source_column = columns[column].index
            self.new_path = None if paths is None else paths[column]
            try:
                self.check(
                    self.footer.read_chunk(index, source_column, &self.move.old, &self.error)
                )
                if sizes is not None:
                    self.move.old.size = sizes[column]
                stored = self.footer.found_chunk(index, source_column)
                self.decryptor = stored.decryptor
                self.move_pages()
                self.note_chunk(&stored.metadata, column, group.row_count)
            except ParquetError as error:
                raise error.locate(column=columns[column].path)
        self.write_unwritten()
        self.serializer.write_filters()
        return sorting_columns(
            cursor_over(self.footer.start + group.start, group.end - group.start)
        )

    cdef int check(self, Status status) except -1:
        if status:
            raise to_exception(&self.error)
        return 0

    cdef int move_pages(self) except -1:
        cdef ChunkMove* move = &self.move
        cdef Status status
        if self.decryptor or self.serializer.encrypts():
            self.write_unwritten()
            with nogil:
                status = copy_pages(
                    self.source, self.decryptor, &self.budget.limits, self.footer.data_end,
                    self.serializer, move, &self.error,
                )
            return self.check(status)
        if move.old.start != self.unwritten.start + self.unwritten.count:
            self.write_unwritten()
            self.unwritten.start = move.old.start
        move.start, move.pages.size = self.serializer.position + self.unwritten.count, 0
        move.size, move.uncompressed_size = move.old.size, move.old.uncompressed_size
        self.unwritten.count += move.size
        return 0

    cdef int write_unwritten(self) except -1:
        self.serializer.copy(self.source, self.unwritten.start, self.unwritten.count)
        self.unwritten = Range(0, 0)
        return 0

    cdef int note_chunk(self, Cursor* input, int64_t column, int64_t rows) except -1:
        cdef FileSerializer serializer = self.serializer
        cdef ChunkEntry before = serializer.sizes()
        cdef Trust trust = <Trust?>self.trusts[column]
        cdef ChunkIndexes indexes = parse_indexes(input[0], self.footer.data_end)
        cdef Trusted known
        trust.check_chunk(&indexes, &known)
        if known.statistics.nan_count > 0:  # as in our own chunks, or readers would skip its NaNs
            known.statistics.least.data = known.statistics.greatest.data = NULL
            known.doubts |= PAGE_BOUNDS
        cdef FieldHeader field = FieldHeader(0, STOP)
        while next_field(input, &field):
            if field.id == METADATA and serializer.metadata.size == before.metadata:
                self.move_metadata(input, &known)
            else:
                skip_value(input, field.type)
        if input.failed:
            fail(&self.error, CORRUPT, "the footer is damaged: a chunk's metadata is not valid")
            raise to_exception(&self.error)
        # A column index is of no use without the offset index.
        if self.add_offset_index(indexes.offset_index, rows):
            self.add_column_index(indexes.column_index, trust, &known)
        return self.check(serializer.note_chunk(
            self.move.start, before, rows, self.move.size, self.move.uncompressed_size, &self.error
        ))

    cdef int move_metadata(self, Cursor* input, const Trusted* known) except -1:
        cdef Writer writer = thrift_writer(&self.serializer.metadata, &self.error)
        cdef FieldHeader field = FieldHeader(0, STOP)
        cdef int previous = 0
        cdef int64_t offset, moved
        while next_field(input, &field):
            if field.id == PATH and self.new_path is not None:
                skip_value(input, field.type)
                put_path(&writer, &previous, self.new_path)
            elif field.id == SIZE:
                skip_value(input, field.type)
                put_number(&writer, &previous, field, self.move.size)
            elif field.id == UNCOMPRESSED_SIZE:
                skip_value(input, field.type)
                put_number(&writer, &previous, field, self.move.uncompressed_size)
            elif DATA_PAGE <= field.id <= DICTIONARY_PAGE and self.move.pages.size:
                # Older writers leave out the dictionary's offset, without which it cannot decrypt.
                skip_value(input, field.type)
                if field.id == DATA_PAGE:
                    put_number(&writer, &previous, field, self.move.first_data_page)
                    if self.move.first_data_page > self.move.start:
                        put_header(&writer, &previous, DICTIONARY_PAGE, I64)
                        put_integer(&writer, self.move.start)
            elif DATA_PAGE <= field.id <= DICTIONARY_PAGE:
                offset = read_integer(input, field)
                moved = moved_page(&self.move, offset).start
                if moved >= 0 or field.id == DATA_PAGE:
                    put_number(&writer, &previous, field, moved if moved >= 0 else self.move.start)
            elif field.id == STATISTICS:
                enter_struct(input, field)
                put_header(&writer, &previous, STATISTICS, STRUCT)
                copy_statistics(input, known, &writer)
            elif field.id == SIZE_STATISTICS and known.is_contradictory:
                skip_value(input, field.type)
            elif field.id == BLOOM_FILTER and field.type == I64:
                self.add_filter(read_integer(input, field), &writer, &previous)
            elif field.id in (BLOOM_FILTER, BLOOM_FILTER_SIZE):  # Dremio once had a list here
                skip_value(input, field.type)
            else:
                copy_field(input, field, &writer, &previous)
        put_byte(&writer, STOP)
        return self.check(writer.status)

    cdef int add_filter(self, int64_t offset, Writer* writer, int* previous) except -1:
        """Its size comes from its header, as older writers give only the offset."""
        cdef Range place = Range(offset, self.footer.data_end - offset)
        if offset <= 0 or place.count <= 0:
            return 0
        self.scratch.size = 0
        if self.decryptor:
            self.check((<ChunkDecryptor>self.decryptor).read_bloom_filter(
                self.source, place, &self.scratch, &self.error
            ))
            place.count = self.scratch.size
        else:
            self.fetch(offset, min(<int64_t>LONGEST_BLOOM_HEADER, place.count))
        cdef int64_t size = bloom_filter_size(cursor_over(self.scratch.data, self.scratch.size))
        if not 0 < size <= place.count:
            return 0
        if not self.decryptor:
            self.fetch(offset, size)
        put_header(writer, previous, BLOOM_FILTER, I64)
        self.check(writer.status or self.serializer.note_filter(
            Span(self.scratch.data, size), writer.output.size, &self.error
        ))
        size += 2 * GCM_OVERHEAD * self.serializer.encrypts()
        put_number(writer, previous, FieldHeader(BLOOM_FILTER_SIZE, I32), size)
        return 0

    cdef bint add_offset_index(self, Range place, int64_t rows) except -1:
        """It also leaves the index in `pages`."""
        if place.count == 0:
            return False
        cdef Writer writer = thrift_writer(&self.serializer.offset_indexes, &self.error)
        cdef int64_t before = writer.output.size
        cdef Cursor input = self.fetch_index(OFFSET_INDEX, place)
        cdef bint is_valid = move_offset_index(input, &self.move, &writer)
        self.pages.page_count = self.pages.storage.size = 0
        self.check(writer.status or parse_locations(
            input, Range(self.move.old.start, self.move.old.size), rows, &self.pages, &self.error
        ))
        if not is_valid:
            writer.output.size = before
        return is_valid

    cdef int add_column_index(self, Range place, Trust trust, const Trusted* chunk) except -1:
        """Only whole, as the format has no way to leave out the bounds of one page."""
        if place.count == 0:
            return 0
        cdef Writer writer = thrift_writer(&self.serializer.column_indexes, &self.error)
        cdef Cursor stored = self.fetch_index(COLUMN_INDEX, place), input = stored
        cdef const OffsetIndex* pages = &self.pages
        cdef int64_t number, rows
        cdef ColumnIndex index
        cdef Trusted page
        skip_value(&input, STRUCT)
        if input.failed or remaining(&input) or chunk.doubts & (PAGE_BOUNDS | NULL_COUNTS):
            return 0
        if not trust.open_index(stored, pages, chunk, &index):
            return 0
        for number in range(pages.page_count):
            rows = pages.pages[number + 1].first_row - pages.pages[number].first_row
            trust.check_next_page(&index, rows, chunk, &page)
            if page.is_contradictory:
                return 0
        put_raw(&writer, stored.position, remaining(&stored))
        return self.check(writer.status)

    cdef Cursor fetch_index(self, ModuleType type, Range place) except *:
        self.scratch.size = 0
        self.check(read_index(self.source, self.decryptor, type, place, &self.scratch, &self.error))
        return cursor_over(self.scratch.data, self.scratch.size)

    cdef int fetch(self, int64_t offset, int64_t size) except -1:
        """Bytes of the source, into `scratch`."""
        self.scratch.size = 0
        return self.check(
            extend(&self.scratch, size, &self.error) == NULL
            or self.source.read_into(self.scratch.data, offset, size, &self.error)
        )


cdef int64_t bloom_filter_size(Cursor input) noexcept:
    """Of the header at `input` and its bitset, or 0 if that is no header."""
    cdef const uint8_t* start = input.position
    cdef int64_t size = 0
    cdef int choices = 0  # its algorithm, hash and compression
    cdef FieldHeader field = FieldHeader(0, STOP)
    while next_field(&input, &field):
        if field.id == 1:
            size = read_integer(&input, field)
        else:
            choices += field.id <= 4 and field.type == STRUCT
            skip_value(&input, field.type)
    if input.failed or choices != 3 or not 0 < size <= INT32_MAX - 2 * LONGEST_BLOOM_HEADER:
        return 0
    return size + (input.position - start)


cdef bytes sorting_columns(Cursor input):
    """Of a RowGroup."""
    cdef FieldHeader field = FieldHeader(0, STOP)
    cdef const uint8_t* start
    while next_field(&input, &field):
        start = input.position
        skip_value(&input, field.type)
        if field.id == SORTING_COLUMNS and field.type == LIST and not input.failed:
            return start[:input.position - start]
    return None

"""Groups the rows of a record batch by the values of some of its columns."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.abi cimport ArrowArray, Range, Span, bytes_at, is_valid, unsigned_at
from parquetx._core.arrow.chunked cimport Chunk, ChunkedArray
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.arrow.ranges cimport add_range
from parquetx._core.bits cimport get_bit
from parquetx._core.encodings.interner cimport (
    Interner,
    intern_spans,
    release_interner,
)
from parquetx._core.memory cimport Buffer, allocate_or_raise, append, deallocate, release
from parquetx._core.parquet cimport BATCH
from parquetx._core.status cimport (
    FAILED,
    OK,
    SCHEMA,
    Error,
    Status,
    fail,
    reset_error,
    to_exception,
)

cdef struct KeyColumn:
    const ArrowArray* array
    int index_width  # 0 unless it is a dictionary array
    abi.Layout layout  # of its values
    int64_t width


cdef Status append_key(KeyColumn column, int64_t slot, Buffer* keys, Error* error) noexcept nogil:
    """A value as its size and its bytes, so that the values of a row can be joined."""
    cdef const ArrowArray* array = column.array
    cdef Span value = Span(NULL, -1)
    cdef uint8_t bit
    if column.index_width and is_valid(array, slot):
        slot = unsigned_at(array.buffers[1], column.index_width, array.offset + slot)
        array = array.dictionary
        if not 0 <= slot < array.length:
            return fail(error, SCHEMA, "an index of the dictionary array is out of range")
    if column.layout == abi.ALL_NULL or not is_valid(array, slot):
        return append(keys, &value.size, 4, error)
    if column.layout == abi.BITS:
        bit = get_bit(<const uint8_t*>array.buffers[1], array.offset + slot)
        value = Span(&bit, 1)
    elif column.layout == abi.FIXED:
        value.data = <const uint8_t*>array.buffers[1] + (array.offset + slot) * column.width
        value.size = column.width
    else:
        value = bytes_at(array, column.layout, slot)
    return append(keys, &value.size, 4, error) or append(keys, value.data, value.size, error)


cdef class Grouping:
    cdef KeyColumn* columns
    cdef int column_count
    cdef Interner interner
    cdef Buffer keys
    cdef Buffer groups  # a Buffer of ranges for each group

    def __dealloc__(self):
        cdef size_t index
        for index in range(self.groups.size // sizeof(Buffer)):
            release(<Buffer*>self.groups.data + index)
        release(&self.groups)
        release(&self.keys)
        release_interner(&self.interner)
        deallocate(self.columns)

    cdef Status add_rows(self, int64_t shift, Range rows, Error* error) noexcept nogil:
        cdef Span keys[BATCH]
        cdef uint32_t groups[BATCH]
        cdef Buffer empty = Buffer(NULL, 0, 0)
        cdef int64_t row, start = 0
        cdef int column
        self.keys.size = 0
        for row in range(rows.count):
            for column in range(self.column_count):
                if append_key(self.columns[column], shift + rows.start + row, &self.keys, error):
                    return FAILED
            keys[row].size, start = self.keys.size - start, self.keys.size
        keys[0].data = self.keys.data
        for row in range(1, rows.count):
            keys[row].data = keys[row - 1].data + keys[row - 1].size
        if intern_spans(&self.interner, keys, rows.count, groups, error):
            return FAILED
        while <size_t>self.groups.size < self.interner.count * sizeof(Buffer):
            if append(&self.groups, &empty, sizeof(Buffer), error):
                return FAILED
        for row in range(rows.count):
            if add_range(<Buffer*>self.groups.data + groups[row], Range(rows.start + row, 1), error):
                return FAILED
        return OK


def group_rows(ChunkedArray batch not None, list members not None):
    """The first row of each distinct key, and the rows of each, all as ranges for a Collector.

    `batch` is one record batch, and `members` are the positions of flat columns in it.
    """
    if batch.chunk_count != 1 or not members:
        raise ValueError("expected exactly one record batch, and at least one column")
    cdef Chunk chunk = batch.chunks[0]
    cdef Grouping grouping = Grouping()
    cdef ArrowField field, values
    cdef Status status = OK
    cdef int64_t index, done = 0
    cdef Error error
    reset_error(&error)
    grouping.columns = <KeyColumn*>allocate_or_raise(len(members), sizeof(KeyColumn))
    for member in members:
        field = batch.field.children[member]
        values = field.dictionary or field
        if values.layout >= abi.STRUCT:
            raise ValueError(f"cannot group by the nested column {field.name!r}")
        grouping.columns[grouping.column_count] = KeyColumn(
            chunk.array.children[<int64_t>member], 0 if values is field else field.width,
            values.layout, values.width,
        )
        grouping.column_count += 1
    with nogil:
        while done < chunk.length and status == OK:
            status = grouping.add_rows(
                chunk.start + chunk.array.offset, Range(done, min(chunk.length - done, BATCH)), &error
            )
            done += BATCH
    if status:
        raise to_exception(&error)
    cdef const Buffer* groups = <Buffer*>grouping.groups.data
    cdef list first_rows = [], rows = []
    cdef Range first
    for index in range(grouping.interner.count):
        first = Range((<Range*>groups[index].data).start, 1)
        first_rows.append((<char*>&first)[:sizeof(Range)])
        rows.append(groups[index].data[:groups[index].size])
    return b"".join(first_rows), rows

"""Arrays and streams across the Arrow PyCapsule interface, in both directions, without a copy."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.errno cimport ENOMEM
from libc.stdint cimport int64_t

from parquetx._core.arrow.abi cimport STRUCT, ArrowArray, ArrowArrayStream, ArrowSchema
from parquetx._core.arrow.array cimport export_array, init_array, release_array, seal_array
from parquetx._core.arrow.chunked cimport Chunk, ChunkedArray, count_nulls, new_chunked
from parquetx._core.arrow.field cimport ArrowField, copy_schema, export_schema, import_schema
from parquetx._core.runtime.memory cimport allocate_or_raise, deallocate
from parquetx._core.runtime.status cimport FAILED, OK, Error, Status, reset_error, to_exception


def import_array(schema_capsule, array_capsule):
    """Take over the result of `__arrow_c_array__`."""
    cdef ChunkedArray result = new_chunked(ArrowField.from_capsule(schema_capsule))
    cdef ArrowArray* array = <ArrowArray*>PyCapsule_GetPointer(array_capsule, "arrow_array")
    if array.release == NULL:
        raise ValueError("the Arrow array was already consumed")
    result.adopt(array)
    return result


cdef class ImportedStream:
    """Takes over the result of `__arrow_c_stream__`, and yields its arrays one at a time."""

    cdef ArrowArrayStream stream
    cdef readonly ArrowField field

    def __cinit__(self, capsule):
        cdef ArrowArrayStream* source = <ArrowArrayStream*>PyCapsule_GetPointer(
            capsule, "arrow_array_stream"
        )
        cdef ArrowSchema schema
        cdef int code
        if source.release == NULL:
            raise ValueError("the Arrow stream was already consumed")
        self.stream = source[0]
        source.release = NULL
        with nogil:
            code = self.stream.get_schema(&self.stream, &schema)
        self.check(code)
        try:
            self.field = import_schema(&schema)
        finally:
            schema.release(&schema)

    def __dealloc__(self):
        if self.stream.release != NULL:
            self.stream.release(&self.stream)

    cdef int check(self, int code) except -1:
        if code == 0:
            return 0
        cdef const char* message = self.stream.get_last_error(&self.stream)
        reason = message.decode("utf-8", "replace") if message else "no reason given"
        raise OSError(code, f"the Arrow stream failed: {reason}")

    def __iter__(self):
        return self

    def __next__(self):
        cdef ChunkedArray result = new_chunked(self.field)
        cdef ArrowArray array
        cdef int code
        with nogil:
            code = self.stream.get_next(&self.stream, &array)
        self.check(code)
        if array.release == NULL:
            raise StopIteration
        result.adopt(&array)
        return result


# An exported stream holds no Python object, so a consumer may use it on any thread.
cdef struct Export:
    ArrowSchema schema
    ArrowArray* arrays
    int64_t count
    int64_t delivered


cdef int get_schema(ArrowArrayStream* stream, ArrowSchema* schema) noexcept nogil:
    cdef Error error
    schema.release = NULL
    if copy_schema(&(<Export*>stream.private_data).schema, schema, &error) == OK:
        return 0
    if schema.release != NULL:
        schema.release(schema)
    return ENOMEM


cdef int get_next(ArrowArrayStream* stream, ArrowArray* array) noexcept nogil:
    cdef Export* export = <Export*>stream.private_data
    array.release = NULL
    if export.delivered < export.count:
        array[0] = export.arrays[export.delivered]
        export.delivered += 1
    return 0


cdef const char* get_last_error(ArrowArrayStream* stream) noexcept nogil:
    return NULL


cdef void release_stream(ArrowArrayStream* stream) noexcept nogil:
    cdef Export* export = <Export*>stream.private_data
    cdef int64_t index
    for index in range(export.delivered, export.count):
        release_array(&export.arrays[index])
    if export.schema.release != NULL:
        export.schema.release(&export.schema)
    deallocate(export.arrays)
    deallocate(export)
    stream.release = NULL


cdef void destroy_capsule(object capsule) noexcept:
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(
        capsule, "arrow_array_stream"
    )
    if stream.release != NULL:
        stream.release(stream)
    deallocate(stream)


cdef object new_capsule(ArrowArrayStream** stream):
    """It owns a released stream, which the caller fills."""
    stream[0] = <ArrowArrayStream*>allocate_or_raise(1, sizeof(ArrowArrayStream))
    return PyCapsule_New(stream[0], "arrow_array_stream", destroy_capsule)


cdef object new_stream(ArrowField field, int64_t count, ArrowArray** arrays):
    """A stream capsule with `count` empty arrays, which the caller fills."""
    cdef ArrowArrayStream* stream
    capsule = new_capsule(&stream)
    cdef Export* export = <Export*>allocate_or_raise(1, sizeof(Export))
    stream[0] = ArrowArrayStream(get_schema, get_next, get_last_error, release_stream, export)
    export_schema(field, &export.schema)
    export.arrays = <ArrowArray*>allocate_or_raise(count, sizeof(ArrowArray))
    export.count = count
    arrays[0] = export.arrays
    return capsule


cdef Status export_chunk(const Chunk* chunk, ArrowArray* array, Error* error) noexcept nogil:
    if export_array(chunk.owner, chunk.array, array, error):
        return FAILED
    array.offset += chunk.start
    array.length = chunk.length
    array.null_count = count_nulls(chunk)
    return OK


def export_column(ChunkedArray column not None):
    """A stream capsule of the column's chunks."""
    cdef ArrowArray* arrays
    cdef Error error
    cdef int64_t index
    reset_error(&error)
    capsule = new_stream(column.field, column.chunk_count, &arrays)
    for index in range(column.chunk_count):
        if export_chunk(&column.chunks[index], &arrays[index], &error):
            raise to_exception(&error)
    return capsule


cdef list batch_ends(list columns, int64_t row_count):
    """Every row at which some column's chunk ends."""
    cdef ChunkedArray column
    cdef set ends = {row_count}
    cdef int64_t index, end
    for column in columns:
        if column.length != row_count:
            raise ValueError(f"{column.field.name!r} has {column.length} rows, not {row_count}")
        end = 0
        for index in range(column.chunk_count - 1):
            end += column.chunks[index].length
            ends.add(end)
    return sorted(ends) if row_count else []


cdef Status fill_member(
    const Chunk* chunk, ArrowArray* batches, int64_t count, int64_t member, Error* error
) noexcept nogil:
    """Cut one column, from its first chunk on, along the lengths of the batches."""
    cdef Chunk piece
    cdef int64_t index, used = 0
    for index in range(count):
        if used == chunk.length:
            chunk += 1
            used = 0
        piece = Chunk(chunk.owner, chunk.array, chunk.start + used, batches[index].length)
        if export_chunk(&piece, batches[index].children[member], error):
            return FAILED
        used += piece.length
    return OK


cdef int fill_batches(ArrowArray* batches, list ends, list columns) except -1:
    """On failure the caller still releases those of the zeroed `batches` that were begun."""
    cdef ChunkedArray column
    cdef Error error
    cdef int64_t index, start = 0
    reset_error(&error)
    for index in range(len(ends)):
        if init_array(&batches[index], len(columns), False, &error):
            raise to_exception(&error)
        batches[index].length = ends[index] - start
        start = ends[index]
        if seal_array(&batches[index], STRUCT, &error):
            raise to_exception(&error)
    for index, column in enumerate(columns):
        if fill_member(column.chunks, batches, len(ends), index, &error):
            raise to_exception(&error)
    return 0


def export_table(ArrowField schema not None, list columns not None, int64_t row_count):
    """A stream capsule of record batches. The columns may be chunked differently."""
    cdef list ends = batch_ends(columns, row_count)
    cdef ArrowArray* batches
    capsule = new_stream(schema, len(ends), &batches)
    fill_batches(batches, ends, columns)
    return capsule


def record_batches(ArrowField schema not None, list columns not None, int64_t row_count):
    """The batches of `export_table` in a list, without a trip for the schema."""
    cdef list ends = batch_ends(columns, row_count)
    cdef list results = [new_chunked(schema) for _ in ends]
    cdef ArrowArray* batches = <ArrowArray*>allocate_or_raise(len(ends), sizeof(ArrowArray))
    cdef int64_t index
    try:
        fill_batches(batches, ends, columns)
        for index in range(len(ends)):
            (<ChunkedArray>results[index]).adopt(&batches[index])
        return results
    finally:
        for index in range(len(ends)):
            release_array(&batches[index])
        deallocate(batches)

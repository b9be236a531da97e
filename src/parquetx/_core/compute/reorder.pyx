"""Gathers rows by position. `take` copies them, and the copy then gets its field's layouts."""

from libc.stdint cimport INT32_MAX, UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.abi cimport Span, View
from parquetx._core.arrow.array cimport Storage, release_array, seal_array, storage_of
from parquetx._core.arrow.chunked cimport Chunk, ChunkedArray, new_chunked
from parquetx._core.arrow.elements cimport store_integer
from parquetx._core.arrow.views cimport make_view
from parquetx._core.bits cimport get_bit
from parquetx._core.compute.collector cimport collected_field, new_source_types, seal, start
from parquetx._core.compute.take cimport SourceType, take
from parquetx._core.encodings.interner cimport (
    Interner,
    intern_spans,
    interned_span,
    release_interner,
)
from parquetx._core.runtime.memory cimport Buffer, allocate_or_raise, deallocate, extend, release
from parquetx._core.runtime.status cimport ARRAY_FULL, FAILED, OK, fail, reset_error, to_exception

from parquetx.errors import LimitError


def reorder(ChunkedArray column not None, const int64_t[::1] positions not None):
    """The values at `positions`, in any order and any number of times, with the same field."""
    cdef ChunkedArray result = new_chunked(column.field)
    cdef int64_t index, count = len(positions)
    if count == 0:
        return result
    if column.length > UINT32_MAX:
        raise LimitError("only 2**32 rows can be put in another order", column=column.field.name)
    cdef uint32_t* rows = <uint32_t*>allocate_or_raise(count, sizeof(uint32_t))
    try:
        for index in range(count):
            if not 0 <= positions[index] < column.length:
                raise IndexError(f"no row {positions[index]}: there are {column.length}")
            rows[index] = positions[index]
        add_rows(result, column if column.chunk_count == 1 else joined(column), rows, count)
    finally:
        deallocate(rows)
    return result


def copy_chunks(ChunkedArray column not None, ArrowField field=None):
    """Each chunk becomes an array of its own, at no offset. `field` may have other layouts."""
    cdef ChunkedArray result = new_chunked(column.field if field is None else field)
    cdef ArrowArray array
    cdef Error error
    cdef Chunk chunk
    reset_error(&error)
    for chunk in column.chunks[:column.chunk_count]:
        array.release = NULL
        if copy_as(
            column.field, chunk.array, Slots(NULL, chunk.start, chunk.length), result.field, &array,
            &error,
        ):
            release_array(&array)
            raise to_exception(&error, column.field.name)
        result.adopt(&array)
    return result


cdef ChunkedArray joined(ChunkedArray column):
    """One more copy costs less than finding the chunk, and its dictionary, for each position."""
    cdef ChunkedArray result = new_chunked(collected_field(column.field))
    cdef SourceType* types = new_source_types(column.field)
    cdef ArrowArray array
    cdef Error error
    cdef Chunk chunk
    cdef int64_t index
    array.release = NULL
    reset_error(&error)
    cdef Status status = start(result.field, &array, &error)
    with nogil:
        for index in range(column.chunk_count):
            chunk = column.chunks[index]
            status = status or take(
                types, chunk.array, Slots(NULL, chunk.start, chunk.length), &array, &error
            )
    deallocate(types)
    if status or seal(result.field, &array, &error):
        release_array(&array)
        raise to_exception(&error, column.field.name)
    result.adopt(&array)
    return result


cdef int add_rows(
    ChunkedArray result, ChunkedArray source, const uint32_t* rows, int64_t count
) except -1:
    """Rows that outgrow 32-bit offsets, or their dictionary's index type, are taken in halves."""
    cdef Slots slots = Slots(rows, source.chunks.start, count)
    cdef ArrowArray array
    cdef Error error
    array.release = NULL
    reset_error(&error)
    if copy_as(source.field, source.chunks.array, slots, result.field, &array, &error) == OK:
        return result.adopt(&array)
    release_array(&array)
    if error.kind != ARRAY_FULL or count == 1:
        raise to_exception(&error, result.field.name)
    add_rows(result, source, rows, count // 2)
    return add_rows(result, source, rows + count // 2, count - count // 2)


cdef Status copy_as(
    ArrowField source_field, const ArrowArray* source, Slots slots, ArrowField field,
    ArrowArray* target, Error* error,
) except? -1:
    """The two fields differ at most in their layouts. On failure the caller releases `target`."""
    cdef SourceType* types = new_source_types(source_field)
    cdef Status status = start(collected_field(field), target, error)
    keep_dictionaries(types, source)
    with nogil:
        status = status or take(types, source, slots, target, error)
    deallocate(types)
    return status or settle(field, target, error)


cdef void keep_dictionaries(SourceType* type_, const ArrowArray* array) noexcept:
    """Unused entries may be a categorical's categories, so treat all dictionaries as ordered."""
    cdef int64_t index
    type_.is_ordered = True
    for index in range(array.n_children):
        keep_dictionaries(&type_.children[index], array.children[index])


cdef Status settle(ArrowField field, ArrowArray* array, Error* error) except? -1:
    """Seal an array that `take` has filled, in the layouts of `field`."""
    cdef Status status = OK
    cdef int64_t index
    if field.dictionary is not None:
        status = settle_indices(field, array, error) or settle(
            field.dictionary, array.dictionary, error
        )
    elif field.layout == abi.BINARY_VIEW:
        status = make_views(array, error)
    elif field.layout in (abi.LIST_VIEW, abi.LARGE_LIST_VIEW):
        status = add_sizes(array, abi.offset_width(field.layout), error)
    if field.layout in (abi.BINARY, abi.LIST, abi.LIST_VIEW) and field.type.kind != "map":
        status = status or narrow_offsets(array, error)
    for index, child in enumerate(field.children):
        status = status or settle(child, array.children[index], error)
    return status or seal_array(array, field.layout, error)


cdef Status check_offsets(const ArrowArray* array, Error* error) noexcept nogil:
    if (<int64_t*>storage_of(array).values.data)[array.length] > INT32_MAX:
        return fail(error, ARRAY_FULL, "one row holds more than 32-bit offsets can reach")
    return OK


cdef Status narrow_offsets(ArrowArray* array, Error* error) noexcept nogil:
    cdef Buffer* offsets = &storage_of(array).values
    cdef uint8_t* first = offsets.data
    cdef int64_t index
    if check_offsets(array, error):
        return FAILED
    for index in range(array.length + 1):
        (<int32_t*>first)[index] = (<int64_t*>first)[index]
    offsets.size //= 2
    return OK


cdef Status add_sizes(ArrowArray* array, int width, Error* error) noexcept nogil:
    cdef const int64_t* offsets = <int64_t*>storage_of(array).values.data
    cdef uint8_t* sizes = extend(&storage_of(array).data, array.length * width, error)
    cdef int64_t index
    if sizes == NULL:
        return FAILED
    for index in range(array.length):
        store_integer(sizes + index * width, width, offsets[index + 1] - offsets[index])
    return OK


cdef Status make_views(ArrowArray* array, Error* error) noexcept nogil:
    cdef Storage* storage = storage_of(array)
    cdef const int64_t* offsets = <int64_t*>storage.values.data
    cdef Buffer views = Buffer(NULL, 0, 0)
    cdef int64_t index
    if check_offsets(array, error) or extend(&views, array.length * sizeof(View), error) == NULL:
        return FAILED
    for index in range(array.length):
        make_view(
            storage.data.data, offsets[index], offsets[index + 1] - offsets[index],
            views.data + index * sizeof(View),
        )
    release(&storage.values)
    storage.values = views
    return OK


cdef Status settle_indices(ArrowField field, ArrowArray* array, Error* error) except? -1:
    cdef int64_t index, capacity = (
        INT32_MAX if field.width >= 4 else 1 << (8 * field.width - field.type.is_signed)
    )
    cdef Storage* storage = storage_of(array)
    cdef Buffer indices = Buffer(NULL, 0, 0)
    if abi.is_binary(field.dictionary.layout) and array.dictionary.null_count == 0 and (
        compact_dictionary(array, False, error)
        or (array.dictionary.length > capacity and compact_dictionary(array, True, error))
    ):
        return FAILED
    if array.dictionary.length > capacity:
        return fail(error, ARRAY_FULL, "one row has more values than its dictionary can number")
    if extend(&indices, array.length * field.width, error) == NULL:
        return FAILED
    for index in range(array.length):
        store_integer(
            indices.data + index * field.width, field.width, (<int32_t*>storage.values.data)[index]
        )
    release(&storage.values)
    storage.values = indices
    return OK


cdef Status compact_dictionary(ArrowArray* array, bint drops_unused, Error* error) noexcept nogil:
    """Keep each string of the chunks' dictionaries once, in their order."""
    cdef int32_t* indices = <int32_t*>storage_of(array).values.data
    cdef const uint8_t* validity = storage_of(array).validity.data
    cdef Buffer scratch = Buffer(NULL, 0, 0)
    cdef uint32_t* numbers = <uint32_t*>extend(&scratch, 4 * array.dictionary.length, error)
    cdef int64_t index
    if numbers == NULL:
        return FAILED
    memset(numbers, not drops_unused, scratch.size)
    for index in range(array.length if drops_unused else 0):
        if get_bit(validity, index):
            numbers[indices[index]] = True
    cdef Status status = intern_entries(array.dictionary, numbers, error)
    for index in range(array.length):
        if get_bit(validity, index):
            indices[index] = numbers[indices[index]]
    release(&scratch)
    return status


cdef Status intern_entries(ArrowArray* entries, uint32_t* numbers, Error* error) noexcept nogil:
    """Keep the entries whose number is not 0, and replace that by their new position."""
    cdef Storage* storage = storage_of(entries)
    cdef int64_t* offsets = <int64_t*>storage.values.data
    cdef Interner interner
    cdef Span entry
    cdef int64_t index
    memset(&interner, 0, sizeof(Interner))
    for index in range(entries.length):
        entry = Span(storage.data.data + offsets[index], offsets[index + 1] - offsets[index])
        if numbers[index] and intern_spans(&interner, &entry, 1, &numbers[index], error):
            release_interner(&interner)
            return FAILED
    for index in range(interner.count):
        offsets[index + 1] = offsets[index] + interned_span(&interner, index).size
    entries.length, storage.values.size = interner.count, 8 * (interner.count + 1)
    storage.data, interner.values = interner.values, storage.data
    release_interner(&interner)
    return OK

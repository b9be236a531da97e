"""The column decoder. It reads or skips whole rows, and can stop and resume anywhere in a page."""

from parquetx._core cimport parquet
from parquetx._core.arrow.abi cimport ALL_NULL, FIXED
from parquetx._core.arrow.array cimport storage_of
from parquetx._core.bits cimport bit_width
from parquetx._core.cursor cimport Cursor, cursor_over, read_uint32, take_cursor
from parquetx._core.encodings.levels cimport count_at_least, highest_level, span_of_rows
from parquetx._core.encodings.rle cimport (
    convert_bit_packed,
    decode_bits,
    decode_bytes,
    rle_decoder,
    take_repeats,
)
from parquetx._core.parquet cimport BATCH
from parquetx._core.memory cimport end_of, release, reserve
from parquetx._core.pool cimport check_in
from parquetx._core.read.nested cimport (
    SlotCount,
    append_container,
    append_validity,
    open_validity,
)
from parquetx._core.read.output cimport NOT_YET_MAPPED, append_values
from parquetx._core.read.page cimport (
    can_load_into,
    drop_page,
    load_levels,
    load_page,
    load_page_into,
    open_pages,
    peek_page,
    release_pages,
)
from parquetx._core.read.shape cimport SAME_BYTES
from parquetx._core.read.values cimport (
    detach_values,
    read_dictionary,
    release_values,
    skip_values,
    start_values,
)
from parquetx._core.status cimport CORRUPT, FAILED, OK, discard_error, fail


cdef void release_decoder(ColumnDecoder* decoder) noexcept nogil:
    release_pages(&decoder.pages)
    release_values(&decoder.values)
    release(&decoder.converted_repetitions)
    release(&decoder.converted_definitions)


cdef Status open_chunk(
    ColumnDecoder* decoder, const Leaf* leaf, const ChunkInfo* chunk, int64_t row_count,
    int64_t data_end, Error* error,
) noexcept nogil:
    decoder.leaf = NULL
    if chunk.physical != leaf.physical:
        return fail(error, CORRUPT, "the column chunk's type is not the schema's")
    if chunk.value_count < row_count or (chunk.value_count > row_count and not leaf.max_repetition):
        return fail(
            error, CORRUPT, "the column chunk has %lld values for %lld rows",
            <long long>chunk.value_count, <long long>row_count,
        )
    decoder.leaf = decoder.values.leaf = leaf
    decoder.row, decoder.row_count = 0, row_count
    decoder.value_count = decoder.values_ahead = chunk.value_count
    decoder.levels_left = decoder.held_start = decoder.held_end = 0
    decoder.in_place = decoder.values.dictionary.present = False
    decoder.ordinal = -1
    open_pages(&decoder.pages, chunk, data_end)
    return OK


cdef inline bint is_data_page(const Page* page) noexcept nogil:
    return page.header.type == parquet.DATA_PAGE or page.header.type == parquet.DATA_PAGE_V2


cdef Status wrong_value_count(
    const ColumnDecoder* decoder, const char* relation, Error* error
) noexcept nogil:
    return fail(
        error, CORRUPT, "the pages hold %s values than the %lld in the column chunk's metadata",
        relation, <long long>decoder.value_count,
    )


cdef Status second_dictionary(Error* error) noexcept nogil:
    return fail(error, CORRUPT, "the column chunk has a second dictionary page")


cdef Status damaged_levels(Error* error) noexcept nogil:
    return fail(error, CORRUPT, "the page's levels end early or are out of range")


cdef Status find_data_page(
    ColumnDecoder* decoder, int64_t values_wanted, const Target* target, Page** found, Error* error
) noexcept nogil:
    """Advance to the next page that has values, reading the dictionary on the way."""
    cdef Page* page
    while True:
        if peek_page(&decoder.pages, found, error):
            return FAILED
        page = found[0]
        if page == NULL:
            return wrong_value_count(decoder, "fewer", error)
        decoder.ordinal = page.ordinal
        if is_data_page(page) and page.header.value_count:
            if page.header.value_count > decoder.values_ahead:
                return wrong_value_count(decoder, "more", error)
            decoder.values_ahead -= page.header.value_count
            return OK
        if page.header.type == parquet.DICTIONARY_PAGE:
            if decoder.values.dictionary.present:
                return second_dictionary(error)
            if load_page(&decoder.pages, values_wanted, error):
                return FAILED
            if decoder.leaf.layout != ALL_NULL and read_dictionary(
                &decoder.values, &page.header, page.body, error
            ):
                return FAILED
            decoder.values.dictionary.present = True
            if target != NULL:
                target.output.mapping = NOT_YET_MAPPED
        drop_page(&decoder.pages)


cdef Status start_prefixed_levels(
    Cursor* body, int encoding, int64_t count, int max_level, Buffer* converted,
    RleDecoder* levels, Error* error,
) noexcept nogil:
    cdef int width = bit_width(max_level)
    if max_level == 0:
        return OK
    if encoding == parquet.RLE:
        levels[0] = rle_decoder(take_cursor(body, read_uint32(body)), width)
        return fail(error, CORRUPT, "the page ends inside its levels") if body.failed else OK
    if encoding != parquet.BIT_PACKED:
        return fail(error, CORRUPT, "encoding %d cannot hold levels", encoding)
    if convert_bit_packed(body, count, width, converted, error):
        return FAILED
    levels[0] = rle_decoder(cursor_over(converted.data, converted.size), width)
    return OK


cdef void start_separate_levels(ColumnDecoder* decoder, const Page* page) noexcept nogil:
    cdef Cursor levels = page.levels
    decoder.repetitions = rle_decoder(
        take_cursor(&levels, page.header.repetition_size), bit_width(decoder.leaf.max_repetition)
    )
    decoder.definitions = rle_decoder(levels, bit_width(decoder.leaf.max_definition))


cdef Status start_page(ColumnDecoder* decoder, const Page* page, Error* error) noexcept nogil:
    cdef Cursor body = page.body
    cdef int64_t count = page.header.value_count
    if page.header.type == parquet.DATA_PAGE_V2:
        start_separate_levels(decoder, page)
    elif start_prefixed_levels(
        &body, page.header.repetition_encoding, count, decoder.leaf.max_repetition,
        &decoder.converted_repetitions, &decoder.repetitions, error,
    ) or start_prefixed_levels(
        &body, page.header.definition_encoding, count, decoder.leaf.max_definition,
        &decoder.converted_definitions, &decoder.definitions, error,
    ):
        return FAILED
    decoder.levels_left = count
    if decoder.leaf.layout == ALL_NULL:
        return OK
    return start_values(&decoder.values, &page.header, body, error)


cdef Status count_page_rows(
    ColumnDecoder* decoder, const Page* page, int64_t* rows, Error* error
) noexcept nogil:
    """The rows that start in a page, if that is known without decompressing it; else -1."""
    rows[0] = page.header.value_count
    if decoder.leaf.max_repetition == 0:
        return OK
    if page.header.type != parquet.DATA_PAGE_V2:
        rows[0] = -1
        return OK
    # The header has a row count too, but old parquet-cpp got it wrong.
    if load_levels(&decoder.pages, error):
        return FAILED
    start_separate_levels(decoder, page)
    return count_row_starts(decoder, rows, error)


cdef Status count_rows(
    ColumnDecoder* decoder, const Page* page, int64_t* rows, Error* error
) noexcept nogil:
    """The rows that start in the next page, which is decompressed if need be."""
    rows[0] = 0
    if not is_data_page(page) or page.header.value_count == 0:
        return OK
    if count_page_rows(decoder, page, rows, error):
        return FAILED
    if rows[0] >= 0:
        return OK
    rows[0] = page.header.value_count
    if load_page(&decoder.pages, 0, error):
        return FAILED
    cdef Cursor body = page.body
    return start_prefixed_levels(
        &body, page.header.repetition_encoding, rows[0], decoder.leaf.max_repetition,
        &decoder.converted_repetitions, &decoder.repetitions, error,
    ) or count_row_starts(decoder, rows, error)


cdef Status count_row_starts(ColumnDecoder* decoder, int64_t* rows, Error* error) noexcept nogil:
    """Decode `rows` repetition levels, and leave in it the number of those that are 0."""
    cdef int64_t step, left = rows[0]
    while left:
        step = min(left, BATCH)
        if not decode_bytes(&decoder.repetitions, decoder.held, step):
            return damaged_levels(error)
        rows[0] -= count_at_least(decoder.held, step, 1)
        left -= step
    return OK


cdef bint fits_in_place(
    const ColumnDecoder* decoder, const Page* page, int64_t rows
) noexcept nogil:
    """Whether the page's body seems to be exactly the next slots of the output."""
    cdef const Leaf* leaf = decoder.leaf
    return (
        page.header.encoding == parquet.PLAIN
        and leaf.layout == FIXED and leaf.conversion == SAME_BYTES and leaf.plain_width
        and (page.header.type == parquet.DATA_PAGE_V2 or leaf.max_definition == 0)
        and rows >= (page.header.row_count if leaf.max_repetition else page.header.value_count)
        and can_load_into(&decoder.pages, page.header.value_count * leaf.width)
    )


cdef Status next_page(
    ColumnDecoder* decoder, int64_t* rows, const Target* target, Error* error
) noexcept nogil:
    """Start the next page. When skipping, pass over it instead if all of its rows are unwanted."""
    cdef double values_per_row = <double>decoder.value_count / decoder.row_count
    cdef int64_t page_rows, values_wanted = <int64_t>min(rows[0] * values_per_row, 1e12)
    cdef Buffer* slots
    cdef Page* page
    if find_data_page(decoder, values_wanted if target else 0, target, &page, error):
        return FAILED
    decoder.in_place = target != NULL and fits_in_place(decoder, page, rows[0])
    if target == NULL:
        if count_page_rows(decoder, page, &page_rows, error):
            return FAILED
        if 0 <= page_rows <= rows[0]:
            rows[0] -= page_rows
            drop_page(&decoder.pages)
            return OK
        if page_rows >= 0:
            values_wanted = 0
    if decoder.in_place:
        slots = &storage_of(target.output.array).values
        if reserve(slots, page.header.value_count * decoder.leaf.width, error) or load_page_into(
            &decoder.pages, end_of(slots), error
        ):
            return FAILED
    elif load_page(&decoder.pages, values_wanted, error):
        return FAILED
    drop_page(&decoder.pages)
    return start_page(decoder, page, error)


cdef inline Status decode_levels(
    RleDecoder* levels, uint8_t* target, int64_t count, int max_level, Error* error
) noexcept nogil:
    if not decode_bytes(levels, target, count) or highest_level(target, count) > max_level:
        return damaged_levels(error)
    return OK


cdef Status take_entries(
    ColumnDecoder* decoder, int64_t* rows, int64_t most, Levels* levels, Error* error
) noexcept nogil:
    """Choose the next batch of entries: up to `most` that belong to `rows` more rows."""
    levels[0] = Levels(NULL, NULL, min(decoder.levels_left, BATCH))
    if decoder.leaf.max_repetition == 0:
        levels.count = min(levels.count, rows[0], most)
        rows[0] -= levels.count
        return OK
    if decoder.held_start == decoder.held_end:
        decoder.held_start, decoder.held_end = 0, levels.count
        if decode_levels(
            &decoder.repetitions, decoder.held, levels.count, decoder.leaf.max_repetition, error
        ):
            return FAILED
        if decoder.held[0] and decoder.levels_left + decoder.values_ahead == decoder.value_count:
            return fail(error, CORRUPT, "the column chunk starts in the middle of a row")
    levels.repetitions = decoder.held + decoder.held_start
    most = min(most, decoder.held_end - decoder.held_start)
    levels.count = span_of_rows(levels.repetitions, most, rows)
    decoder.held_start += levels.count
    return OK


cdef Status leave_place(ColumnDecoder* decoder, Error* error) noexcept nogil:
    """Move the page out of the output, which it turned out not to line up with."""
    if not decoder.in_place:
        return OK
    decoder.in_place = False
    return detach_values(&decoder.values, error)


cdef Status decode_validity(
    ColumnDecoder* decoder, ArrowArray* array, int64_t count, SlotCount* slots, Error* error
) noexcept nogil:
    """The levels of a flat optional column are its validity bitmap already."""
    cdef uint8_t* bitmap = open_validity(array, count, error)
    if bitmap == NULL:
        return FAILED
    slots.total = count
    if not decode_bits(&decoder.definitions, bitmap, array.length, count, &slots.present):
        return damaged_levels(error)
    return OK


cdef Status consume_entries(
    ColumnDecoder* decoder, Levels levels, const Target* target, Error* error
) noexcept nogil:
    cdef int max_definition = decoder.leaf.max_definition
    cdef bint complete = max_definition == 0 or take_repeats(
        &decoder.definitions, max_definition, levels.count
    )
    cdef bint as_bitmap = target != NULL and target.leaf_node.parent < 0 and not complete
    cdef uint8_t definitions[BATCH_ROOM]
    cdef SlotCount slots = SlotCount(levels.count, levels.count)
    cdef int index
    decoder.levels_left -= levels.count
    if not complete and not as_bitmap:
        levels.definitions = definitions
        if decode_levels(&decoder.definitions, definitions, levels.count, max_definition, error):
            return FAILED

    if target == NULL:
        if decoder.leaf.layout == ALL_NULL:
            return OK
        if not complete:
            slots.present = count_at_least(definitions, levels.count, max_definition)
        return skip_values(&decoder.values, slots.present, error)

    for index in range(target.container_count):
        if append_container(
            target.containers[index], target.container_arrays[index], levels, error
        ):
            return FAILED
    if as_bitmap:
        if decode_validity(decoder, target.output.array, levels.count, &slots, error):
            return FAILED
    elif append_validity(target.leaf_node, target.output.array, levels, &slots, error):
        return FAILED
    if slots.present != levels.count and leave_place(decoder, error):
        return FAILED
    return append_values(target.output, &decoder.values, slots.total, slots.present, error)


cdef Status too_few_rows(const ColumnDecoder* decoder, Error* error) noexcept nogil:
    return fail(
        error, CORRUPT, "the column chunk has fewer rows than the row group's %lld",
        <long long>decoder.row_count,
    )


cdef Status check_chunk_end(ColumnDecoder* decoder, Error* error) noexcept nogil:
    cdef Page* page
    if decoder.levels_left or decoder.values_ahead:
        return fail(
            error, CORRUPT, "the column chunk has more rows than the row group's %lld",
            <long long>decoder.row_count,
        )
    while peek_page(&decoder.pages, &page, error) == OK:
        if page == NULL:
            return OK
        decoder.ordinal = page.ordinal
        if is_data_page(page) and page.header.value_count:
            return wrong_value_count(decoder, "more", error)
        if page.header.type == parquet.DICTIONARY_PAGE and decoder.values.dictionary.present:
            return second_dictionary(error)
        drop_page(&decoder.pages)
    if error.kind != CORRUPT:
        return FAILED
    discard_error(error)  # some writers count trailing metadata as part of the chunk
    return OK


cdef Status advance(
    ColumnDecoder* decoder, int64_t rows, const Target* target, Worker* worker
) noexcept nogil:
    cdef Error* error = &worker.error
    cdef Levels levels
    decoder.row += rows
    # With no row left to start, a repeated column goes on to the end of the last one.
    while rows or decoder.leaf.max_repetition:
        if decoder.levels_left:
            if take_entries(decoder, &rows, BATCH, &levels, error):
                return FAILED
            if levels.count == 0:
                break
            if consume_entries(decoder, levels, target, error):
                return FAILED
        elif decoder.values_ahead == 0:
            break
        elif check_in(worker) or next_page(decoder, &rows, target, error):
            return FAILED
    if rows:
        return too_few_rows(decoder, error)
    if leave_place(decoder, error):
        return FAILED
    return check_chunk_end(decoder, error) if decoder.row == decoder.row_count else OK


cdef Status read_rows(
    ColumnDecoder* decoder, int64_t count, const Target* target, Worker* worker
) noexcept nogil:
    """Append `count` rows to `target`, or skip them if it is NULL."""
    if count == 0 or advance(decoder, count, target, worker) == OK:
        return OK
    if worker.error.page < 0:
        worker.error.page = decoder.ordinal
    decoder.leaf = NULL
    return FAILED


cdef Status reach_entry(ColumnDecoder* decoder, Worker* worker) noexcept nogil:
    """Start the page of the next entry, if there is one."""
    cdef Error* error = &worker.error
    cdef int64_t values_wanted = decoder.values_ahead
    cdef Page* page
    if decoder.levels_left or decoder.values_ahead == 0:
        return OK
    if (
        check_in(worker)
        or find_data_page(decoder, values_wanted, NULL, &page, error)
        or load_page(&decoder.pages, values_wanted, error)
    ):
        return FAILED
    drop_page(&decoder.pages)
    return start_page(decoder, page, error)


cdef Status read_levels(
    ColumnDecoder* decoder, int64_t* rows, int64_t most, uint8_t* definitions, Levels* levels,
    Error* error,
) noexcept nogil:
    """After `reach_entry`, take a batch of entries. The caller then takes their values."""
    cdef int max_definition = decoder.leaf.max_definition
    cdef int64_t allowed = rows[0]
    levels.count = 0
    if decoder.levels_left and take_entries(decoder, rows, most, levels, error):
        return FAILED
    decoder.row += allowed - rows[0]
    decoder.levels_left -= levels.count
    if levels.count and max_definition and not take_repeats(
        &decoder.definitions, max_definition, levels.count
    ):
        levels.definitions = definitions
        if decode_levels(&decoder.definitions, definitions, levels.count, max_definition, error):
            return FAILED
    if decoder.levels_left or decoder.values_ahead:  # stopping here is right only before the end
        if levels.count == 0 and decoder.row == decoder.row_count:
            return check_chunk_end(decoder, error)
        return OK
    return too_few_rows(decoder, error) if decoder.row < decoder.row_count else OK

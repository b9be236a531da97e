"""A column decoder's way through its chunk's pages: finding, passing over and starting them."""

from libc.stdint cimport INT64_MAX
from libc.string cimport memset

from parquetx._core cimport parquet
from parquetx._core.arrow.abi cimport ALL_NULL, FIXED, is_binary
from parquetx._core.arrow.array cimport storage_of
from parquetx._core.bits cimport bit_width
from parquetx._core.cursor cimport Cursor, cursor_over, read_uint32, take_cursor
from parquetx._core.encodings.levels cimport count_at_least
from parquetx._core.encodings.rle cimport convert_bit_packed, decode_bytes, rle_decoder, skip_rows
from parquetx._core.parquet cimport BATCH
from parquetx._core.read.field_tree cimport SAME_BYTES
from parquetx._core.read.last_page cimport (
    dictionary_entries_needed,
    holds_needed_values,
    likely_bytes_needed,
)
from parquetx._core.read.output cimport NOT_YET_MAPPED
from parquetx._core.read.page cimport (
    can_load_into,
    drop_page,
    has_body_of_size,
    holds_indices,
    is_data_page,
    load_levels,
    load_page,
    load_page_into,
    load_page_start,
    open_pages,
    peek_page,
    release_pages,
)
from parquetx._core.read.values cimport read_dictionary, release_values, start_values
from parquetx._core.runtime.budget cimport check_page_size
from parquetx._core.runtime.memory cimport end_of, make_room, release, reserve
from parquetx._core.runtime.pool cimport check_in, check_in_anywhere
from parquetx._core.runtime.status cimport CORRUPT, FAILED, OK, discard_error, fail

cdef enum:
    LARGE_DICTIONARY = 256 << 10
    LONG_ENTRY = 64  # Shorter ones are gathered faster without the lengths between them.


cdef GroupRef refer_to(RowSelection rows) noexcept:
    cdef RowSet wanted = rows.set
    wanted.stop = rows.reach
    return GroupRef(
        <void*>rows.file.source, <void*>rows.file.footer, rows.file.serial, rows.row_group,
        rows.group_rows, wanted, rows.is_whole,
    )


cdef void release_decoder(ColumnDecoder* decoder) noexcept nogil:
    release_pages(&decoder.pages)
    release_values(&decoder.values)
    release(&decoder.index.storage)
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
    decoder.values.limits = decoder.pages.limits
    decoder.row, decoder.row_count = 0, row_count
    decoder.value_count = decoder.values_ahead = chunk.value_count
    decoder.levels_left = decoder.held_start = decoder.held_end = 0
    decoder.in_place = decoder.values.dictionary.present = False
    decoder.defers_dictionary = decoder.dictionary_is_behind = decoder.has_jumped = False
    decoder.index.page_count = decoder.page_values = decoder.dictionary_end = 0
    decoder.chunk, decoder.ordinal = chunk[0], -1
    open_pages(&decoder.pages, chunk, data_end)
    return OK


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


cdef Status take_dictionary(
    ColumnDecoder* decoder, const ChunkPage* page, Error* error
) noexcept nogil:
    if decoder.leaf.layout != ALL_NULL and read_dictionary(
        &decoder.values, &page.header, page.body, error
    ):
        return FAILED
    decoder.values.dictionary.present = True
    return OK


cdef inline bint is_stored_as_in_arrow(const Leaf* leaf) noexcept nogil:
    return (
        leaf.layout == FIXED and leaf.conversion == SAME_BYTES and leaf.plain_width
        and not leaf.largest_dictionary
    )


cdef Status load_dictionary(
    ColumnDecoder* decoder, PageReader* pages, const ChunkPage* page, int64_t values_wanted,
    Error* error,
) noexcept nogil:
    """A large one is loaded straight into the dictionary if it can stay as it is stored."""
    cdef const Leaf* leaf = decoder.leaf
    cdef Buffer* values = &decoder.values.dictionary.values
    cdef int64_t size = page.header.uncompressed_size, count = page.header.value_count
    cdef bint has_long_entries = (
        size >= LONG_ENTRY * count and leaf.physical == parquet.BYTE_ARRAY
        and (is_binary(leaf.layout) or leaf.largest_dictionary)
    )
    if size < LARGE_DICTIONARY or not (
        (has_long_entries and has_body_of_size(pages, size))
        or (
            is_stored_as_in_arrow(leaf) and not leaf.domain.width
            and can_load_into(pages, count * leaf.width)
        )
    ):
        return load_page(pages, values_wanted, error)
    if make_room(values, size, error) or load_page_into(pages, values.data, error):
        return FAILED
    values.size = size
    return OK


cdef Status fetch_dictionary(ColumnDecoder* decoder, int64_t entries, Error* error) noexcept nogil:
    """Read the chunk's first page if it is a dictionary, and leave the decoder where it is.

    Of fixed-width values, only the first `entries` are read. The dictionary then stays behind.
    """
    cdef int64_t size = INT64_MAX
    cdef PageReader pages
    cdef ChunkPage* page
    memset(&pages, 0, sizeof(PageReader))
    pages.source, pages.limits = decoder.pages.source, decoder.pages.limits
    pages.decryptor = decoder.pages.decryptor
    open_pages(&pages, &decoder.chunk, decoder.pages.data_end)
    pages.horizon = decoder.dictionary_end
    cdef Status status = peek_page(&pages, &page, error)
    if page != NULL and page.header.type == parquet.DICTIONARY_PAGE:
        if entries < page.header.value_count and decoder.leaf.plain_width:
            page.header.value_count, size = entries, entries * decoder.leaf.plain_width
            status = load_page_start(&pages, size, error)
        else:
            status = load_dictionary(decoder, &pages, page, 0, error)
        status = status or take_dictionary(decoder, page, error)
    if status:
        error.page = 0
    release_pages(&pages)
    decoder.dictionary_is_behind = size != INT64_MAX
    return status


cdef inline bint has_met_dictionary(const ColumnDecoder* decoder) noexcept nogil:
    return decoder.values.dictionary.present or decoder.dictionary_is_behind


cdef Status find_data_page(
    ColumnDecoder* decoder, int64_t values_wanted, Output* output, ChunkPage** found, Error* error
) noexcept nogil:
    """Advance to the next page that has values, reading the dictionary on the way."""
    cdef ChunkPage* page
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
            if check_page_size(decoder.pages.limits, page.header.value_count, error):
                return FAILED  # each entry takes time, even if a run holds them all
            decoder.page_values = page.header.value_count
            decoder.values_ahead -= page.header.value_count
            if decoder.has_jumped and decoder.leaf.max_repetition and (
                page.offset > decoder.index.pages[decoder.index.page_count - 1].offset
            ):
                decoder.values_ahead = 0
            return OK
        if page.header.type == parquet.DICTIONARY_PAGE:
            if has_met_dictionary(decoder):
                return second_dictionary(error)
            if decoder.defers_dictionary and page.ordinal == 0:
                decoder.dictionary_is_behind = True
            elif load_dictionary(decoder, &decoder.pages, page, values_wanted, error) or (
                take_dictionary(decoder, page, error)
            ):
                return FAILED
            elif output != NULL:
                output.mapping = NOT_YET_MAPPED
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


cdef void start_separate_levels(ColumnDecoder* decoder, const ChunkPage* page) noexcept nogil:
    cdef Cursor levels = page.levels
    decoder.repetitions = rle_decoder(
        take_cursor(&levels, page.header.repetition_size), bit_width(decoder.leaf.max_repetition)
    )
    decoder.definitions = rle_decoder(levels, bit_width(decoder.leaf.max_definition))


cdef Status start_page(ColumnDecoder* decoder, const ChunkPage* page, Error* error) noexcept nogil:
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
    if start_values(&decoder.values, &page.header, body, error):
        return FAILED
    # A dictionary array gets all entries, used or not.
    if decoder.dictionary_is_behind and (holds_indices(page) or decoder.leaf.largest_dictionary):
        return fetch_dictionary(decoder, dictionary_entries_needed(decoder), error)
    return OK


cdef Status enter_page(
    ColumnDecoder* decoder, const ChunkPage* page, int64_t values_wanted, Error* error
) noexcept nogil:
    """Load the page, or as much of it as has wanted rows, and start it."""
    cdef int64_t size = likely_bytes_needed(decoder, page)
    if size < page.header.uncompressed_size:
        if load_page_start(&decoder.pages, size, error):
            return FAILED
        if start_page(decoder, page, error):
            if error.kind != CORRUPT:
                return FAILED
            discard_error(error)  # its levels may be longer than the guess
        elif holds_needed_values(decoder):
            drop_page(&decoder.pages)
            return OK
    if load_page(&decoder.pages, values_wanted, error):
        return FAILED
    drop_page(&decoder.pages)
    return start_page(decoder, page, error)


cdef Status count_page_rows(
    ColumnDecoder* decoder, const ChunkPage* page, int64_t* rows, Error* error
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
    ColumnDecoder* decoder, const ChunkPage* page, int64_t* rows, Error* error
) noexcept nogil:
    """The rows that start in the next page, which is decompressed if need be."""
    rows[0] = 0
    if not is_data_page(page) or page.header.value_count == 0:
        return OK
    if check_page_size(decoder.pages.limits, page.header.value_count, error):
        return FAILED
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
    cdef int64_t step, left = rows[0], unseen = rows[0]
    if decoder.leaf.max_repetition == 1:
        if skip_rows(&decoder.repetitions, left, &unseen) < 0:
            return damaged_levels(error)
        rows[0] -= unseen
        return OK
    while left:
        step = min(left, BATCH)
        if not decode_bytes(&decoder.repetitions, decoder.held, step):
            return damaged_levels(error)
        rows[0] -= count_at_least(decoder.held, step, 1)
        left -= step
        if left // BATCH % BATCHES_PER_CHECK == 1 and check_in_anywhere(error):
            return FAILED
    return OK


cdef bint fits_in_place(
    const ColumnDecoder* decoder, const ChunkPage* page, int64_t rows
) noexcept nogil:
    """Whether the page's body seems to be exactly the next slots of the output."""
    cdef const Leaf* leaf = decoder.leaf
    return (
        page.header.encoding == parquet.PLAIN and is_stored_as_in_arrow(leaf)
        and (page.header.type == parquet.DATA_PAGE_V2 or leaf.max_definition == 0)
        and rows >= (page.header.row_count if leaf.max_repetition else page.header.value_count)
        and can_load_into(&decoder.pages, page.header.value_count * leaf.width)
    )


cdef Status next_page(
    ColumnDecoder* decoder, int64_t* rows, Output* output, bint all_rows, Error* error
) noexcept nogil:
    """Start the next page, for an output that takes `all_rows` or only some.

    Without an output `rows` are being skipped, and a page that has no others is passed over.
    """
    cdef double values_per_row = <double>decoder.value_count / decoder.row_count
    cdef int64_t page_rows, values_wanted = <int64_t>min(rows[0] * values_per_row, 1e12)
    cdef Buffer* slots
    cdef ChunkPage* page
    if find_data_page(decoder, values_wanted if output else 0, output, &page, error):
        return FAILED
    decoder.in_place = output != NULL and all_rows and fits_in_place(decoder, page, rows[0])
    if output == NULL:
        if count_page_rows(decoder, page, &page_rows, error):
            return FAILED
        if 0 <= page_rows <= rows[0]:
            rows[0] -= page_rows
            drop_page(&decoder.pages)
            return OK
        if page_rows >= 0:
            values_wanted = 0
    if not decoder.in_place:
        return enter_page(decoder, page, values_wanted, error)
    slots = &storage_of(output.array).values
    if reserve(slots, page.header.value_count * decoder.leaf.width, error) or load_page_into(
        &decoder.pages, end_of(slots), error
    ):
        return FAILED
    drop_page(&decoder.pages)
    return start_page(decoder, page, error)


cdef Status check_chunk_end(ColumnDecoder* decoder, Error* error) noexcept nogil:
    cdef ChunkPage* page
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
        if page.header.type == parquet.DICTIONARY_PAGE and has_met_dictionary(decoder):
            return second_dictionary(error)
        drop_page(&decoder.pages)
    if error.kind != CORRUPT:
        return FAILED
    discard_error(error)  # some writers count trailing metadata as part of the chunk
    return OK


cdef Status reach_entry(
    ColumnDecoder* decoder, int64_t values_wanted, Worker* worker
) noexcept nogil:
    """Start the page of the next entry, if there is one."""
    cdef Error* error = &worker.error
    cdef ChunkPage* page
    if decoder.levels_left or decoder.values_ahead == 0:
        return OK
    if check_in(worker) or find_data_page(decoder, values_wanted, NULL, &page, error):
        return FAILED
    return enter_page(decoder, page, values_wanted, error)

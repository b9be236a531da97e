"""The column decoder. It reads or skips whole rows, and can stop and resume anywhere in a page."""

from libc.stdint cimport uint16_t

from parquetx._core.arrow.abi cimport ALL_NULL
from parquetx._core.arrow.array cimport storage_of
from parquetx._core.encodings.levels cimport count_at_least, highest_level, span_of_rows
from parquetx._core.encodings.rle cimport (
    RleDecoder,
    decode_bits,
    decode_bytes,
    skip_rows,
    take_repeats,
)
from parquetx._core.parquet cimport BATCH, BATCH_ROOM
from parquetx._core.read.chunk cimport BATCHES_PER_CHECK, check_chunk_end, damaged_levels, next_page
from parquetx._core.read.gather cimport (
    Positions,
    ValueCursor,
    gather_entries,
    gather_levels,
    gather_values,
    narrow_to_values,
    resume_values,
)
from parquetx._core.read.nested cimport SlotCount, append_container, append_validity, open_validity
from parquetx._core.read.output cimport append_values
from parquetx._core.read.row_set cimport RowSet, has_rows, next_row
from parquetx._core.read.values cimport detach_values, skip_values
from parquetx._core.runtime.budget cimport spend
from parquetx._core.runtime.pool cimport check_in
from parquetx._core.runtime.status cimport CORRUPT, FAILED, OK, fail

cdef enum:
    CHARGE_STEP = 1 << 20  # threads share the count
    LONGEST_SKIP = 64 * BATCH  # in entries, so that Ctrl-C is seen


cdef inline Status decode_levels(
    RleDecoder* levels, uint8_t* target, int64_t count, int max_level, Error* error
) noexcept nogil:
    if not decode_bytes(levels, target, count) or highest_level(target, count) > max_level:
        return damaged_levels(error)
    return OK


cdef Status take_entries(
    ColumnDecoder* decoder, int64_t* rows, int64_t most, LevelBatch* levels, Error* error
) noexcept nogil:
    """Choose the next batch of entries: up to `most` that belong to `rows` more rows."""
    levels[0] = LevelBatch(NULL, NULL, min(decoder.levels_left, BATCH))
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
        if decoder.held[0] and decoder.index.page_count and (
            decoder.levels_left == decoder.page_values
        ):
            return fail(error, CORRUPT, "the page starts in the middle of a row, despite its index")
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


cdef inline Status read_definitions(
    ColumnDecoder* decoder, LevelBatch* levels, uint8_t* definitions, Error* error
) noexcept nogil:
    """Gives the levels their definitions, unless every entry has a value."""
    cdef int highest = decoder.leaf.max_definition
    if highest == 0 or take_repeats(&decoder.definitions, highest, levels.count):
        return OK
    levels.definitions = definitions
    return decode_levels(&decoder.definitions, definitions, levels.count, highest, error)


cdef inline int64_t count_values(const ColumnDecoder* decoder, LevelBatch levels) noexcept nogil:
    if levels.definitions == NULL:
        return levels.count
    return count_at_least(levels.definitions, levels.count, decoder.leaf.max_definition)


cdef Status skip_entries(ColumnDecoder* decoder, LevelBatch levels, Error* error) noexcept nogil:
    cdef uint8_t definitions[BATCH_ROOM]
    if read_definitions(decoder, &levels, definitions, error):
        return FAILED
    if decoder.leaf.layout == ALL_NULL:
        return OK
    return skip_values(&decoder.values, count_values(decoder, levels), error)


cdef int64_t skip_lists(
    ColumnDecoder* decoder, int64_t* rows, bint skips_all, Error* error
) noexcept nogil:
    """Pass the entries before the next wanted of `rows` rows, run by run. Gives their number.

    It leaves to `take_entries` lists in lists, and the start of a page, which has to be checked.
    """
    cdef const RowSet* wanted = &decoder.group.wanted
    cdef int64_t gap = rows[0], row = decoder.row - rows[0], done = 0
    if decoder.leaf.max_repetition != 1 or decoder.held_start != decoder.held_end or (
        decoder.levels_left == decoder.page_values
    ):
        return 0
    if not skips_all:
        if wanted.words == NULL or has_rows(wanted, row - 1, row):  # which may go on here
            return 0
        gap = next_row(wanted, row, decoder.row) - row
    rows[0] -= gap
    cdef int64_t count = skip_rows(
        &decoder.repetitions, min(decoder.levels_left, LONGEST_SKIP), &gap
    )
    if count < 0:
        return damaged_levels(error)
    rows[0] += gap
    decoder.levels_left -= count
    if count and decoder.leaf.layout != ALL_NULL and take_repeats(
        &decoder.definitions, decoder.leaf.max_definition, count
    ):
        return FAILED if skip_values(&decoder.values, count, error) else count
    while done < count:
        if skip_entries(decoder, LevelBatch(NULL, NULL, min(count - done, BATCH)), error):
            return FAILED
        done += BATCH
    return count


cdef Status append_slots(
    ColumnDecoder* decoder, SlotCount slots, int64_t entries, const Destination* target,
    Error* error
) noexcept nogil:
    if slots.present != entries and leave_place(decoder, error):
        return FAILED
    return append_values(target.output, &decoder.values, slots.total, slots.present, error)


cdef Status append_entries(
    ColumnDecoder* decoder, LevelBatch levels, const Destination* target, Error* error
) noexcept nogil:
    cdef SlotCount slots
    cdef int index
    for index in range(target.container_count):
        if append_container(
            target.containers[index], target.container_arrays[index], levels, error
        ):
            return FAILED
    if append_validity(target.leaf_node, target.output.array, levels, &slots, error):
        return FAILED
    return append_slots(decoder, slots, levels.count, target, error)


cdef Status read_entries(
    ColumnDecoder* decoder, LevelBatch levels, const Destination* target, Error* error
) noexcept nogil:
    cdef int highest = decoder.leaf.max_definition
    cdef uint8_t definitions[BATCH_ROOM]
    cdef SlotCount slots
    if target.leaf_node.parent >= 0:
        if read_definitions(decoder, &levels, definitions, error):
            return FAILED
    elif highest and not take_repeats(&decoder.definitions, highest, levels.count):
        if decode_validity(decoder, target.output.array, levels.count, &slots, error):
            return FAILED
        return append_slots(decoder, slots, levels.count, target, error)
    return append_entries(decoder, levels, target, error)


cdef Status read_wanted_entries(
    ColumnDecoder* decoder, LevelBatch levels, int64_t first_row, const Destination* target,
    Error* error
) noexcept nogil:
    """Positions the levels and values of the wanted rows, and append those as if they were all."""
    cdef uint8_t repetitions[BATCH_ROOM]
    cdef uint8_t definitions[BATCH_ROOM]
    cdef uint8_t gathered_definitions[BATCH_ROOM]
    cdef uint16_t positions[BATCH_ROOM]
    cdef Positions chosen = gather_entries(&decoder.group.wanted, first_row, levels, positions)
    cdef ValueCursor after
    if chosen.count == 0:
        return skip_entries(decoder, levels, error)
    if chosen.count == levels.count:
        return read_entries(decoder, levels, target, error)
    if read_definitions(decoder, &levels, definitions, error):
        return FAILED
    cdef LevelBatch gathered = LevelBatch(
        gather_levels(levels.repetitions, chosen, repetitions),
        gather_levels(levels.definitions, chosen, gathered_definitions),
        chosen.count,
    )
    if decoder.leaf.layout == ALL_NULL:
        return append_entries(decoder, gathered, target, error)
    if levels.definitions != NULL:
        narrow_to_values(&chosen, levels.definitions, decoder.leaf.max_definition)
    if gather_values(&decoder.values, chosen, &after, error):
        return FAILED
    cdef Status status = append_entries(decoder, gathered, target, error)
    resume_values(&decoder.values, &after)
    return status


cdef inline int64_t size_of(const ArrowArray* array) noexcept nogil:
    return storage_of(array).values.size + storage_of(array).data.size + (array.length >> 3)


cdef Status charge(const Destination* target, int64_t least, Worker* worker) noexcept nogil:
    """Spend what the target has grown by, once that is `least` bytes."""
    cdef Output* output = target.output
    cdef int64_t due = size_of(output.array) + output.interner.values.size - output.charged
    cdef int index
    for index in range(target.container_count):
        due += size_of(target.container_arrays[index])
    if due < least:
        return OK
    output.charged += due
    return spend(target.limits, due, &worker.error)


cdef Status too_few_rows(const ColumnDecoder* decoder, Error* error) noexcept nogil:
    return fail(
        error, CORRUPT, "the column chunk has fewer rows than the row group's %lld",
        <long long>decoder.row_count,
    )


cdef Status advance(
    ColumnDecoder* decoder, int64_t rows, const Destination* target, Worker* worker
) noexcept nogil:
    cdef Error* error = &worker.error
    cdef Output* output = target.output if target != NULL else NULL
    cdef bint all_rows = decoder.group.wanted.words == NULL
    cdef bint is_repeated = decoder.leaf.max_repetition
    cdef int64_t first_row, skipped, batches = 0
    cdef LevelBatch levels
    cdef Status status
    decoder.row += rows
    # With no row left to start, a repeated column goes on to the end of the last one.
    while rows or is_repeated:
        if decoder.levels_left:
            first_row, batches = decoder.row - rows, batches + 1
            if batches % BATCHES_PER_CHECK == 0 and check_in(worker):
                return FAILED
            skipped = skip_lists(decoder, &rows, target == NULL, error) if is_repeated else 0
            if skipped > 0:
                continue
            if skipped < 0 or take_entries(decoder, &rows, BATCH, &levels, error):
                return FAILED
            if levels.count == 0:
                break
            decoder.levels_left -= levels.count
            if target == NULL:
                status = skip_entries(decoder, levels, error)
            elif all_rows:
                status = read_entries(decoder, levels, target, error)
            else:
                status = read_wanted_entries(decoder, levels, first_row, target, error)
            if status or (target != NULL and charge(target, CHARGE_STEP, worker)):
                return FAILED
        elif decoder.values_ahead == 0:
            break
        elif rows == 0 and decoder.index.page_count and decoder.row < decoder.row_count:
            break  # with an offset index, rows end with their page
        elif check_in(worker) or next_page(decoder, &rows, output, all_rows, error):
            return FAILED
    if rows:
        return too_few_rows(decoder, error)
    if leave_place(decoder, error):
        return FAILED
    return check_chunk_end(decoder, error) if decoder.row == decoder.row_count else OK


cdef Status read_rows(
    ColumnDecoder* decoder, int64_t count, const Destination* target, Worker* worker
) noexcept nogil:
    """Append the wanted ones of the next `count` rows to `target`, or skip all if it is NULL."""
    if count == 0 or advance(decoder, count, target, worker) == OK:
        return OK
    if worker.error.page < 0:
        worker.error.page = decoder.ordinal
    decoder.leaf = NULL
    return FAILED


cdef Status read_levels(
    ColumnDecoder* decoder, int64_t* rows, int64_t most, uint8_t* definitions, LevelBatch* levels,
    Error* error,
) noexcept nogil:
    """After `reach_entry`, take a batch of entries. The caller then takes their values."""
    cdef int64_t allowed = rows[0]
    levels.count = 0
    if decoder.levels_left and take_entries(decoder, rows, most, levels, error):
        return FAILED
    decoder.row += allowed - rows[0]
    decoder.levels_left -= levels.count
    if levels.count and read_definitions(decoder, levels, definitions, error):
        return FAILED
    if decoder.levels_left or decoder.values_ahead:  # stopping here is right only before the end
        if levels.count == 0 and decoder.row == decoder.row_count:
            return check_chunk_end(decoder, error)
        return OK
    return too_few_rows(decoder, error) if decoder.row < decoder.row_count else OK

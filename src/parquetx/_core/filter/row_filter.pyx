"""Decodes the columns of filters and keeps the rows that match, on all threads."""

cimport cython
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t
from libc.string cimport memcmp, memset

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.abi cimport Span
from parquetx._core.bits cimport get_bit
from parquetx._core.encodings.dictionary cimport EntrySpan
from parquetx._core.encodings.levels cimport at_least, count_at_least
from parquetx._core.filter.condition cimport Condition, Test, is_inside, rank_of_bytes, test_fixed
from parquetx._core.geospatial.region cimport FIRST_FAULT, fail_for_verdict, judge_geometry
from parquetx._core.parquet cimport BATCH, BATCH_ROOM
from parquetx._core.read.chunk cimport (
    BATCHES_PER_CHECK,
    ColumnDecoder,
    GroupRef,
    fetch_dictionary,
    reach_entry,
    refer_to,
    release_decoder,
)
from parquetx._core.read.column cimport read_levels
from parquetx._core.read.nested cimport LevelBatch
from parquetx._core.read.row_selection cimport RowSelection
from parquetx._core.read.row_set cimport RowSet, add_bits, bits_from, has_rows, next_row
from parquetx._core.read.seek cimport open_group, seek_stretch
from parquetx._core.read.values cimport (
    INDICES,
    Dictionary,
    read_booleans,
    read_byte_arrays,
    read_fixed,
    read_indices,
    skip_values,
)
from parquetx._core.runtime.budget cimport Limits, MemoryBudget
from parquetx._core.runtime.memory cimport (
    Buffer,
    allocate_or_raise,
    append,
    deallocate,
    make_room,
    release,
)
from parquetx._core.runtime.pool cimport Worker, check_in, run_jobs
from parquetx._core.runtime.status cimport FAILED, OK, Error, Status, reset_error, to_exception
from parquetx._core.thrift.chunk_indexes cimport ChunkIndexes, read_indexes
from parquetx._core.thrift.footer cimport ChunkInfo, Footer

cdef enum:
    THREAD_COST = 256 << 10  # bytes of pages that repay waking a thread
    FEWEST_ROWS_TO_SHARE = 1 << 17

# One condition on rows [start, stop) of one row group.
cdef struct FilterTask:
    int64_t number  # of the rows and the condition, in the caller's list
    const Test* test
    GroupRef group
    ChunkInfo chunk
    int64_t start
    int64_t stop
    RowSet matches
    bint no_entry_matches

# What one thread works with.
cdef struct FilterState:
    ColumnDecoder decoder
    Buffer verdicts  # a flag for each entry of the dictionary
    Buffer values

cdef struct FilterWork:
    FilterTask* trials
    FilterState* states
    bint only_dictionaries
    const Limits* limits


cdef inline uint8_t test_bytes(const Test* test, Span value) noexcept nogil:
    if test.region.count:
        return judge_geometry(&test.region, value)
    return is_inside(test, rank_of_bytes(test, value))


cdef Status test_dictionary(const Test* test, FilterState* state, Error* error) noexcept nogil:
    cdef const Dictionary* dictionary = &state.decoder.values.dictionary
    cdef const EntrySpan* entries = <const EntrySpan*>dictionary.entries.data
    cdef const uint8_t* values = dictionary.values.data
    cdef int64_t index = 0
    if make_room(&state.verdicts, dictionary.count, error):
        return FAILED
    state.verdicts.size = dictionary.count
    while index < dictionary.count:
        if test.leaf.layout == abi.FIXED:
            test_fixed(
                test, values + index * test.leaf.width, min(dictionary.count - index, BATCH),
                state.verdicts.data + index,
            )
            index += BATCH
        else:
            state.verdicts.data[index] = test_bytes(
                test, Span(values + entries[index].start, entries[index].size)
            )
            index += 1
    return OK


cdef Status test_indices(
    const Test* test, FilterState* state, int64_t count, uint8_t* flags, Error* error
) noexcept nogil:
    cdef uint32_t indices[BATCH_ROOM]
    cdef int64_t index
    if read_indices(&state.decoder.values, count, indices, error) or (
        state.verdicts.size != state.decoder.values.dictionary.count
        and test_dictionary(test, state, error)
    ):
        return FAILED
    cdef const uint8_t* verdicts = state.verdicts.data
    for index in range(count):
        flags[index] = verdicts[indices[index]]
    return OK


cdef Status test_values(
    const Test* test, FilterState* state, int64_t count, uint8_t* flags, Error* error
) noexcept nogil:
    cdef int64_t offsets[BATCH_ROOM]
    cdef Buffer* values = &state.values
    cdef int64_t index
    if test.leaf.layout == abi.ALL_NULL or count == 0:
        memset(flags, test.starts_inside, count)
        return OK
    if state.decoder.values.form == INDICES and test.leaf.layout != abi.BITS:
        return test_indices(test, state, count, flags, error)
    if make_room(values, count * test.leaf.width, error):
        return FAILED
    if test.leaf.layout == abi.LARGE_BINARY:
        if read_byte_arrays(&state.decoder.values, count, values, offsets, error):
            return FAILED
        for index in range(count):
            flags[index] = test_bytes(
                test, Span(values.data + offsets[index], offsets[index + 1] - offsets[index])
            )
        return OK
    if test.leaf.layout == abi.BITS:
        flags[0] = 0
        if read_booleans(&state.decoder.values, count, flags, 0, error):
            return FAILED
        for index in range(count):
            values.data[index] = get_bit(flags, index)
    elif read_fixed(&state.decoder.values, count, values.data, error):
        return FAILED
    test_fixed(test, values.data, count, flags)
    return OK


cdef void flag_rows(
    const Test* test, LevelBatch levels, const uint8_t* value_flags, uint8_t* flags
) noexcept nogil:
    """A group is only ever asked whether it is null, so its values' flags are all alike."""
    cdef int highest = test.leaf.max_definition, level
    cdef int64_t entry, row = 0, value = 0
    cdef uint8_t without_value[2]
    without_value[0], without_value[1] = test.matches_null, test.starts_inside
    for entry in range(levels.count):
        level = levels.definitions[entry] if levels.definitions != NULL else highest
        flags[row] = (
            value_flags[value] if level == highest else without_value[level >= test.valid_level]
        )
        value += level == highest
        row += levels.repetitions == NULL or levels.repetitions[entry] == 0


cdef void add_lists(
    FilterTask* trial, LevelBatch levels, const uint8_t* value_flags, int64_t first_new_row
) noexcept nogil:
    """Those with an element that matches. The first entries may go on with the row before."""
    cdef int highest = trial.test.leaf.max_definition
    cdef int64_t entry, value = 0, row = first_new_row - 1
    for entry in range(levels.count):
        row += levels.repetitions == NULL or levels.repetitions[entry] == 0
        if levels.definitions == NULL or levels.definitions[entry] == highest:
            if value_flags[value] and trial.start <= row < trial.stop:
                add_bits(&trial.matches, row, bits_from(&trial.group.wanted, row, row + 1))
            value += 1


cdef Status check_geometries(
    const RowSet* wanted, const uint8_t* flags, int64_t start, int64_t stop, Error* error
) noexcept nogil:
    """Bad WKB is an error only in a row that other conditions have not ruled out."""
    cdef int64_t row
    for row in range(start, stop):
        if flags[row - start] >= FIRST_FAULT and has_rows(wanted, row, row + 1):
            return fail_for_verdict(flags[row - start], row, error)
    return OK


cdef Status filter_batch(
    FilterTask* trial, FilterState* state, int64_t* rows, Error* error
) noexcept nogil:
    cdef ColumnDecoder* decoder = &state.decoder
    cdef const RowSet* wanted = &trial.group.wanted
    cdef uint8_t definitions[BATCH_ROOM]
    cdef uint8_t value_flags[BATCH_ROOM]
    cdef uint8_t row_flags[BATCH_ROOM]
    cdef const uint8_t* flags = value_flags
    cdef int64_t row = decoder.row
    cdef LevelBatch levels
    if read_levels(decoder, rows, BATCH, definitions, &levels, error):
        return FAILED
    cdef int64_t count = levels.count
    if levels.definitions != NULL:
        count = count_at_least(definitions, levels.count, trial.test.leaf.max_definition)
    if not has_rows(wanted, row - trial.test.is_on_elements, decoder.row):
        if trial.test.leaf.layout == abi.ALL_NULL:
            return OK
        return skip_values(&decoder.values, count, error)
    if test_values(trial.test, state, count, value_flags, error):
        return FAILED
    if trial.test.is_on_elements:
        add_lists(trial, levels, value_flags, row)
        return OK
    if count < levels.count or levels.repetitions != NULL:
        flag_rows(trial.test, levels, value_flags, row_flags)
        flags = row_flags
    if trial.test.region.count and check_geometries(wanted, flags, row, decoder.row, error):
        return FAILED
    while row < decoder.row:
        add_bits(&trial.matches, row, at_least(flags, 1) & bits_from(wanted, row, decoder.row))
        flags += 64
        row += 64
    return OK


cdef inline bint may_go_on(const ColumnDecoder* decoder) noexcept nogil:
    """Whether the last row may have more entries. With an offset index, rows end with a page."""
    if decoder.leaf.max_repetition == 0:
        return False
    if decoder.held_start < decoder.held_end:
        return decoder.held[decoder.held_start] != 0
    return decoder.levels_left or (decoder.values_ahead and not decoder.index.page_count)


cdef Status filter_rows(FilterTask* trial, FilterState* state, Worker* worker) noexcept nogil:
    cdef ColumnDecoder* decoder = &state.decoder
    cdef int64_t rows, end, row = next_row(&trial.group.wanted, trial.start, trial.stop)
    cdef int64_t batches = 0
    while row < trial.stop:
        if seek_stretch(decoder, row, trial.stop, &end, worker):
            return FAILED
        rows = end - row
        while rows or (trial.test.is_on_elements and may_go_on(decoder)):
            batches += 1
            if batches % BATCHES_PER_CHECK == 0 and check_in(worker):
                return FAILED
            if (
                reach_entry(decoder, rows, worker)
                or filter_batch(trial, state, &rows, &worker.error)
            ):
                if worker.error.page < 0:
                    worker.error.page = decoder.ordinal
                return FAILED
        row = next_row(&trial.group.wanted, end, trial.stop)
    return OK


cdef inline bint are_all_zero(const uint8_t* flags, int64_t count) noexcept nogil:
    return count == 0 or (flags[0] == 0 and memcmp(flags, flags + 1, count - 1) == 0)


cdef Status filter_dictionary(FilterTask* trial, FilterState* state, Error* error) noexcept nogil:
    state.decoder.dictionary_end = read_indexes(  # reading beyond it would cost another request
        <Footer>trial.group.footer, trial.group.row_group, trial.test.leaf.column
    ).first_data_page
    if fetch_dictionary(&state.decoder, INT64_MAX, error):
        return FAILED
    if state.decoder.values.dictionary.present:
        if test_dictionary(trial.test, state, error):
            return FAILED
        trial.no_entry_matches = are_all_zero(state.verdicts.data, state.verdicts.size)
    return OK


cdef Status run_trial(void* context, int64_t index, Worker* worker) noexcept nogil:
    cdef const FilterWork* work = <const FilterWork*>context
    cdef FilterTask* trial = &work.trials[index]
    cdef FilterState* state = &work.states[worker.thread_number]
    cdef Error* error = &worker.error
    state.verdicts.size, state.decoder.pages.limits = 0, work.limits
    if open_group(&state.decoder, &trial.test.leaf, &trial.chunk, &trial.group, error) or (
        filter_dictionary(trial, state, error) if work.only_dictionaries
        else filter_rows(trial, state, worker)
    ):
        error.column = trial.number  # `Trials.run` looks up the place
        return FAILED
    return OK


@cython.final
cdef class Trials:
    cdef list pairs
    cdef Buffer storage
    cdef int64_t count
    cdef double cost

    def __cinit__(self, list pairs not None):
        self.pairs = pairs

    def __dealloc__(self):
        release(&self.storage)

    cdef int add(self, int64_t number, int64_t start, int64_t stop, RowSet matches) except -1:
        cdef RowSelection rows = self.pairs[number][0]
        cdef Condition condition = self.pairs[number][1]
        cdef Error error
        cdef FilterTask trial
        trial.number, trial.test, trial.group = number, &condition.test, refer_to(rows)
        trial.chunk, trial.matches = rows.chunk(condition.column), matches
        trial.start, trial.stop, trial.no_entry_matches = start, stop, False
        reset_error(&error)
        if append(&self.storage, &trial, sizeof(FilterTask), &error):
            raise to_exception(&error)
        self.count += 1
        self.cost += <double>trial.chunk.uncompressed_size * (stop - start) / rows.group_rows
        return 0

    cdef int run(self, int threads, bint only_dictionaries, MemoryBudget budget) except -1:
        cdef Error error
        cdef Status status
        cdef int thread_number
        threads = <int>max(1, min(threads, self.count, self.cost / THREAD_COST))
        cdef FilterState* states = <FilterState*>allocate_or_raise(threads, sizeof(FilterState))
        cdef FilterTask* trials = <FilterTask*>self.storage.data
        cdef FilterWork work = FilterWork(trials, states, only_dictionaries, &budget.limits)
        reset_error(&error)
        with nogil:
            status = run_jobs(run_trial, &work, self.count, threads, &error)
        for thread_number in range(threads):
            release_decoder(&states[thread_number].decoder)
            release(&states[thread_number].verdicts)
            release(&states[thread_number].values)
        deallocate(states)
        if status == OK:
            return 0
        if error.column < 0:
            raise to_exception(&error)
        rows, condition = self.pairs[error.column]
        raise (<RowSelection>rows).located(to_exception(&error, condition.column.path))


def dictionary_decides(RowSelection rows not None, Condition condition not None):
    """Whether no row can match unless an entry of the chunk's dictionary does."""
    cdef const Test* test = &condition.test
    rows.chunk(condition.column)
    cdef ChunkIndexes indexes = read_indexes(rows.file.footer, rows.row_group, test.leaf.column)
    return (
        indexes.only_indices and test.leaf.layout in (abi.FIXED, abi.LARGE_BINARY)
        and (not test.matches_null or condition.trust.rules_out_nulls(&indexes))
    )


def search_dictionaries(list pairs not None, int threads, MemoryBudget budget not None):
    """For each (rows, condition) where the dictionary decides: whether an entry matches."""
    cdef Trials trials = Trials(pairs)
    cdef int64_t number
    cdef RowSelection rows
    for number, (rows, _) in enumerate(pairs):
        trials.add(number, 0, rows.group_rows, rows.set)
        (<FilterTask*>trials.storage.data)[number].group.is_whole = True  # so no index is read
    trials.run(threads, True, budget)
    return [
        not (
            <FilterTask*>trials.storage.data
        )[number].no_entry_matches for number in range(trials.count)
    ]


def prune(list pairs not None, int threads, MemoryBudget budget not None):
    """For each (rows, condition): the rows that match."""
    cdef Trials trials = Trials(pairs)
    cdef int64_t number, start, stop, step, shares = max(threads // max(len(pairs), 1), 1)
    cdef RowSelection rows, matches
    cdef list results = []
    for number, (rows, _) in enumerate(pairs):
        matches = rows.blank(rows.set.start, rows.set.stop)
        results.append(matches)
        step = max((rows.set.stop - rows.set.start) // shares + 128, FEWEST_ROWS_TO_SHARE)
        start = rows.set.start
        while start < rows.set.stop:
            stop = min((start + step) & ~63, rows.set.stop)  # no two threads share a word
            trials.add(number, start, stop, matches.set)
            start = stop
    trials.run(threads, False, budget)
    return [matches.settled() for matches in results]

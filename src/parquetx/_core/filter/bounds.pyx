"""Rules rows out by the statistics of their chunk, and by those of their pages."""

from libc.stdint cimport int64_t
from libc.string cimport memcmp, memset

from parquetx._core.arrow.abi cimport Range, Span
from parquetx._core.cursor cimport cursor_over
from parquetx._core.encryption.chunk cimport read_index
from parquetx._core.encryption.cipher cimport COLUMN_INDEX
from parquetx._core.filter.condition cimport Condition, Test, is_inside, rank_of_bytes, rank_of_key
from parquetx._core.filter.order cimport BYTES, FLOATING, key_of_bound
from parquetx._core.filter.trust cimport Trusted
from parquetx._core.geospatial.region cimport may_meet_chunk
from parquetx._core.read.row_selection cimport RowSelection
from parquetx._core.read.row_set cimport add_rows, has_rows
from parquetx._core.runtime.memory cimport Buffer, release
from parquetx._core.runtime.status cimport Error, reset_error, to_exception
from parquetx._core.thrift.chunk_indexes cimport ChunkIndexes, StoredStatistics, read_indexes
from parquetx._core.thrift.footer cimport ChunkInfo
from parquetx._core.thrift.page_index cimport ColumnIndex, OffsetIndex, read_offset_index

from parquetx.errors import CorruptFileError

# What may be true of some rows.
cdef enum:
    SOME_FAIL = 1
    SOME_MATCH = 2
    EITHER = 3


cdef inline int outcome(bint matches) noexcept:
    return SOME_MATCH if matches else SOME_FAIL


cdef inline bint starts_with(Span value, Span prefix) noexcept:
    return value.size >= prefix.size and memcmp(value.data, prefix.data, prefix.size) == 0


cdef int judge_keys(const Test* test, const StoredStatistics* statistics) noexcept:
    cdef int64_t least, greatest
    if not (
        key_of_bound(test.order, test.bits, statistics.least, &least)
        and key_of_bound(test.order, test.bits, statistics.greatest, &greatest)
        and least <= greatest
    ):
        return EITHER
    # No boundary lies between the two zeros, so it does not matter which one a bound is.
    cdef int64_t rank = rank_of_key(test, least)
    return outcome(is_inside(test, rank)) if rank == rank_of_key(test, greatest) else EITHER


cdef int judge_bytes(const Test* test, const StoredStatistics* statistics) noexcept:
    cdef Span least = statistics.least, greatest = statistics.greatest
    cdef int64_t rank = rank_of_bytes(test, least)
    if rank != rank_of_bytes(test, greatest):
        return EITHER
    # A writer that cuts a bound short should round it up, but not all have.
    if test.order == BYTES and not statistics.greatest_is_exact and rank < test.boundary_count:
        if starts_with(test.spans[rank], greatest):
            return EITHER
    return outcome(is_inside(test, rank))


cdef int judge_elements(const Test* test, const StoredStatistics* statistics) noexcept:
    """A list may be empty, and writers disagree on what counts as a null in one."""
    if test.matches_nan or statistics.least.data == NULL or statistics.greatest.data == NULL:
        return EITHER
    return SOME_FAIL | (judge_bytes if test.order >= BYTES else judge_keys)(test, statistics)


cdef int judge(const Test* test, const StoredStatistics* statistics, int64_t row_count) noexcept:
    """`statistics` has passed the condition's `trust`."""
    if test.is_on_elements:
        return judge_elements(test, statistics)
    cdef int64_t nulls = statistics.null_count if test.leaf.max_definition else 0
    cdef int64_t nans = statistics.nan_count if test.order == FLOATING else 0
    cdef bint has_bounds = statistics.least.data != NULL and statistics.greatest.data != NULL
    cdef int outcomes = outcome(test.matches_null) if nulls else 0
    if nulls == row_count:
        return outcomes
    if nans:
        outcomes |= outcome(test.matches_nan)
    if nans == row_count - max(nulls, 0):
        return outcomes
    if test.region.count:
        return EITHER
    if test.boundary_count == 0:
        return outcomes | outcome(test.starts_inside)
    if not has_bounds:
        return EITHER
    return outcomes | (judge_bytes if test.order >= BYTES else judge_keys)(test, statistics)


cdef inline bint is_about_values(const Test* test) noexcept:
    """Statistics count a column's null values, and not the null groups above it."""
    return test.is_on_elements or (
        test.leaf.max_repetition == 0 and test.valid_level == test.leaf.max_definition
    )


def judge_row_group(RowSelection rows not None, Condition condition not None):
    """True if every row matches, False if none does, and None if statistics cannot tell."""
    cdef ChunkInfo chunk = rows.chunk(condition.column)
    if chunk.value_count < rows.group_rows:  # before anything allocates a bit for each row
        raise rows.located(CorruptFileError(
            f"the column chunk has {chunk.value_count} values for {rows.group_rows} rows",
            column=condition.column.path,
        ))
    if not is_about_values(&condition.test) or (
        chunk.value_count != rows.group_rows and not condition.test.is_on_elements
    ):
        return None
    cdef ChunkIndexes indexes = read_indexes(
        rows.file.footer, rows.row_group, condition.test.leaf.column
    )
    if condition.test.region.count and not may_meet_chunk(
        &condition.test.region, indexes.geospatial_statistics
    ):
        return False
    cdef Trusted known
    condition.trust.check_chunk(&indexes, &known)
    cdef int outcomes = judge(&condition.test, &known.statistics, rows.group_rows)
    return None if outcomes == EITHER else outcomes == SOME_MATCH


def prune_pages(RowSelection rows not None, Condition condition not None):
    """The rows that lie in pages where the column index allows a match."""
    cdef ChunkInfo chunk = rows.chunk(condition.column)
    cdef ChunkIndexes indexes = read_indexes(
        rows.file.footer, rows.row_group, condition.test.leaf.column
    )
    if not (indexes.column_index.count and is_about_values(&condition.test)):
        return rows
    cdef Buffer stored = Buffer(NULL, 0, 0)
    cdef OffsetIndex pages
    cdef ColumnIndex summaries
    cdef Trusted known
    cdef Error error
    reset_error(&error)
    condition.trust.check_chunk(&indexes, &known)
    memset(&pages, 0, sizeof(OffsetIndex))
    try:
        if read_index(
            rows.file.source, indexes.decryptor, COLUMN_INDEX, indexes.column_index, &stored, &error
        ) or read_offset_index(
            rows.file.source, &indexes, Range(chunk.start, chunk.size), rows.group_rows, &pages,
            &error,
        ):
            raise rows.located(to_exception(&error, condition.column.path))
        if pages.page_count > 1 and condition.trust.open_index(
            cursor_over(stored.data, stored.size), &pages, &known, &summaries
        ):
            return keep_pages(rows, condition, &known, &pages, &summaries)
        return rows
    finally:
        release(&stored)
        release(&pages.storage)


cdef RowSelection keep_pages(
    RowSelection rows, Condition condition, const Trusted* chunk, const OffsetIndex* index,
    ColumnIndex* summaries,
):
    cdef int64_t page, start, stop
    cdef Trusted known
    cdef list kept = []
    for page in range(index.page_count):
        start, stop = index.pages[page].first_row, index.pages[page + 1].first_row
        condition.trust.check_next_page(summaries, stop - start, chunk, &known)
        if has_rows(&rows.set, start, stop) and (
            judge(&condition.test, &known.statistics, stop - start) & SOME_MATCH
        ):
            kept.append((max(start, rows.set.start), min(stop, rows.set.stop)))
    cdef RowSelection result = (
        rows.blank(kept[0][0], kept[len(kept) - 1][1]) if kept else rows.blank(0, 0)
    )
    for start, stop in kept:
        add_rows(&result.set, &rows.set, start, stop)
    return result.settled()

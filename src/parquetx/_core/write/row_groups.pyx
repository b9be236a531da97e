"""Encodes whole row groups on all threads, a chunk to a job, while finished chunks go out."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from parquetx._core.arrow.chunked cimport ChunkedArray
from parquetx._core.bits cimport atomic_add, atomic_load, atomic_store
from parquetx._core.memory cimport allocate_or_raise, deallocate
from parquetx._core.pool cimport Worker
from parquetx._core.status cimport FAILED, OK, Error, Status
from parquetx._core.write.chunk cimport EncodedChunk, release_chunk
from parquetx._core.write.column cimport build_filter, finish_chunk, start_chunk
from parquetx._core.write.crew cimport Crew, Seat
from parquetx._core.write.feed cimport Rows, feed_encoder, from_first_batch
from parquetx._core.write.input cimport Input, Inputs
from parquetx._core.write.ledger cimport Ledger
from parquetx._core.write.spec cimport ColumnSpec

cdef struct Finished:
    EncodedChunk chunk
    int64_t is_ready  # atomic

# What the workers of one run share.
cdef struct Work:
    void* ledger
    const ColumnSpec* specs
    const Input* inputs
    int column_count
    const int* order
    Seat* seats
    Rows* groups
    int64_t first_group  # its position in the file
    Finished* finished  # in file order
    int64_t job_count
    int64_t written
    int64_t write_requests  # atomic


cdef Status write_ready_chunks(Work* work, Error* error) noexcept nogil:
    """Whoever asks first writes, and goes on until it has answered every request since."""
    cdef int64_t rows, requests = atomic_add(&work.write_requests, 1)
    cdef EncodedChunk* chunk
    if requests > 1:
        return OK
    while requests:
        while work.written < work.job_count and atomic_load(&work.finished[work.written].is_ready):
            chunk = &work.finished[work.written].chunk
            rows = work.groups[work.written // work.column_count].count
            if (<Ledger>work.ledger).add_chunk(chunk, rows, error) or (
                (<Ledger>work.ledger).next_column == 0 and (<Ledger>work.ledger).put_filters(error)
            ):
                return FAILED  # the requests stay unanswered, so that nobody writes on
            release_chunk(chunk)
            work.written += 1
        requests = atomic_add(&work.write_requests, -requests)
    return OK


cdef Status encode_chunk(void* context, int64_t job, Worker* worker) noexcept nogil:
    cdef Work* work = <Work*>context
    cdef int64_t group = job // work.column_count
    cdef int column = work.order[job % work.column_count]
    cdef Seat* seat = &work.seats[worker.seat]
    cdef Finished* finished = &work.finished[group * work.column_count + column]
    start_chunk(&seat.encoder, &work.specs[column])
    if (
        feed_encoder(
            &seat.encoder, &work.inputs[column], work.groups[group], True, &seat.workspace, worker
        )
        or finish_chunk(&seat.encoder, &seat.workspace, worker)
        or build_filter(&seat.encoder, &worker.error)
    ):
        worker.error.row_group, worker.error.column = work.first_group + group, column
        return FAILED
    finished.chunk = seat.encoder.chunk
    memset(&seat.encoder.chunk, 0, sizeof(EncodedChunk))
    atomic_store(&finished.is_ready, True)
    return write_ready_chunks(work, &worker.error)


cdef void cut_groups(ChunkedArray batches, int64_t length, Rows* groups, int64_t count) noexcept:
    cdef Rows rows = Rows(batches.chunks, 0, 0)
    cdef int64_t index
    for index in range(count):
        rows.start += rows.count
        rows.count = min(length, batches.length - index * length)
        rows = from_first_batch(rows)
        groups[index] = rows


def write_row_groups(
    Crew crew not None, Ledger ledger not None, ChunkedArray batches not None,
    Inputs inputs not None, int64_t length,
):
    """Write all rows, in row groups of `length` rows and a shorter last one."""
    if length <= 0:
        raise ValueError("a row group needs at least one row")
    cdef int64_t index, group_count = (batches.length - 1) // length + 1
    cdef int threads = crew.plan(batches, inputs, group_count)
    cdef Error error
    cdef Work work = Work(
        <void*>ledger, crew.columns.specs, inputs.inputs, inputs.count, crew.order, crew.seats,
        NULL, ledger.group_count, NULL, 0, 0, 0,
    )
    try:
        work.groups = <Rows*>allocate_or_raise(group_count, sizeof(Rows))
        work.finished = <Finished*>allocate_or_raise(group_count * inputs.count, sizeof(Finished))
        work.job_count = group_count * inputs.count
        cut_groups(batches, length, work.groups, group_count)
        if crew.run(encode_chunk, &work, work.job_count, threads, NULL, &error):
            raise crew.exception(&error)
    finally:
        for index in range(work.written, work.job_count):
            release_chunk(&work.finished[index].chunk)
        deallocate(work.groups)
        deallocate(work.finished)

"""Encodes row groups on all threads, a column chunk to a job, while finished chunks go out."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from parquetx._core.arrow.abi cimport Range
from parquetx._core.arrow.chunked cimport ChunkedArray
from parquetx._core.bits cimport atomic_add, atomic_load, atomic_store
from parquetx._core.memory cimport allocate_or_raise, deallocate
from parquetx._core.pool cimport Job, Worker, run_jobs
from parquetx._core.status cimport FAILED, OK, Error, Status, reset_error, to_exception
from parquetx._core.write.checkpoint cimport (
    Checkpoint,
    measure_encoder,
    release_checkpoint,
    restore_encoder,
    save_encoder,
)
from parquetx._core.write.chunk cimport EncodedChunk, release_chunk
from parquetx._core.write.column cimport (
    ColumnEncoder,
    Workspace,
    finish_chunk,
    flush_chunk,
    release_encoder,
    release_workspace,
    rows_so_far,
    start_chunk,
)
from parquetx._core.write.feed cimport Rows, feed_encoder, from_first_batch
from parquetx._core.write.input cimport Input, Inputs
from parquetx._core.write.ledger cimport Ledger
from parquetx._core.write.shred cimport Shredder, enter_batch, plain_size
from parquetx._core.write.spec cimport ColumnSpec, ColumnSpecs

cdef enum:
    SAMPLE_ROWS = 256
    THREAD_BYTES = 128 << 10  # less input than this does not repay waking a thread
    CHUNK_BYTES = 1 << 10  # the fixed cost of a chunk, in the same terms

# What one thread works with.
cdef struct Seat:
    Workspace workspace
    ColumnEncoder encoder  # for chunks that begin and end in one job

cdef struct Finished:
    EncodedChunk chunk
    int64_t row_count
    int64_t is_ready  # atomic

# What the workers of one run share.
cdef struct Work:
    void* ledger
    const ColumnSpec* specs
    const Input* inputs
    int column_count
    int* order  # of the columns within a row group's jobs
    Rows* groups
    int64_t first_group  # its position in the file
    ColumnEncoder* open_encoders  # NULL if the run's row groups begin and end in it
    Seat* seats
    int64_t* sizes
    Finished* finished  # in file order; NULL if the run leaves its row group open
    int64_t job_count
    int64_t written
    int64_t write_requests  # atomic


cdef Status write_ready_chunks(Work* work, Error* error) noexcept nogil:
    """Whoever asks first writes, and goes on until it has answered every request since."""
    cdef int64_t requests = atomic_add(&work.write_requests, 1)
    cdef Finished* next
    if requests > 1:
        return OK
    while requests:
        while work.written < work.job_count and atomic_load(&work.finished[work.written].is_ready):
            next = &work.finished[work.written]
            if (<Ledger>work.ledger).add_chunk(&next.chunk, next.row_count, error):
                return FAILED  # the requests stay unanswered, so that nobody writes on
            release_chunk(&next.chunk)
            work.written += 1
        requests = atomic_add(&work.write_requests, -requests)
    return OK


cdef Status encode_chunk(void* context, int64_t job, Worker* worker) noexcept nogil:
    cdef Work* work = <Work*>context
    cdef int64_t group = job // work.column_count
    cdef int column = work.order[job % work.column_count]
    cdef Seat* seat = &work.seats[worker.seat]
    cdef Workspace* workspace = &seat.workspace
    cdef ColumnEncoder* encoder = &seat.encoder
    cdef bint ends = work.finished != NULL
    cdef Rows rows = work.groups[group]
    if work.open_encoders == NULL:
        start_chunk(encoder, &work.specs[column])
    else:
        encoder = &work.open_encoders[column]
    if rows.count and feed_encoder(
        encoder, &work.inputs[column], rows, ends, workspace, worker
    ) or (
        finish_chunk(encoder, workspace, worker)
        if ends else flush_chunk(encoder, workspace, worker)
    ):
        worker.error.row_group, worker.error.column = work.first_group + group, column
        return FAILED
    if not ends:
        return OK
    cdef Finished* finished = &work.finished[group * work.column_count + column]
    finished.chunk, finished.row_count = encoder.chunk, rows_so_far(encoder)
    memset(&encoder.chunk, 0, sizeof(EncodedChunk))
    start_chunk(encoder, encoder.spec)
    atomic_store(&finished.is_ready, True)
    return write_ready_chunks(work, &worker.error)


cdef Status measure_chunk(void* context, int64_t job, Worker* worker) noexcept nogil:
    cdef Work* work = <Work*>context
    return measure_encoder(
        &work.open_encoders[job], &work.sizes[job], &work.seats[worker.seat].workspace, worker
    )


cdef list bytes_per_row(Inputs inputs, ChunkedArray batches):
    """For each column, judged by the first rows."""
    cdef Range sample = Range(batches.chunks.start, min(batches.chunks.length, SAMPLE_ROWS))
    cdef Shredder shredder
    cdef list sizes = []
    cdef int column
    for column in range(inputs.count):
        enter_batch(&shredder, &inputs.inputs[column], batches.chunks.array)
        sizes.append(<double>plain_size(&shredder, sample) / sample.count)
    return sizes


cdef class RowGroupEncoder:
    """For one thread at a time. After an error it must not be used again.

    Rows are either whole row groups, or go to the open row group, which is held encoded.
    """

    cdef Ledger ledger
    cdef ColumnSpecs columns
    cdef int threads
    cdef Seat* seats
    cdef ColumnEncoder* open_encoders
    cdef int open_count
    cdef Checkpoint* checkpoints
    cdef bint has_checkpoint

    def __cinit__(self, Ledger ledger not None, int threads):
        self.ledger, self.columns, self.threads = ledger, ledger.columns, max(threads, 1)
        self.seats = <Seat*>allocate_or_raise(self.threads, sizeof(Seat))

    def __dealloc__(self):
        cdef int index
        for index in range(self.threads if self.seats else 0):
            release_workspace(&self.seats[index].workspace)
            release_encoder(&self.seats[index].encoder)
        for index in range(self.open_count):
            release_encoder(&self.open_encoders[index])
            if self.checkpoints != NULL:
                release_checkpoint(&self.checkpoints[index])
        deallocate(self.seats)
        deallocate(self.open_encoders)
        deallocate(self.checkpoints)

    @property
    def open_rows(self):
        return rows_so_far(self.open_encoders) if self.open_count else 0

    def write_groups(self, ChunkedArray batches not None, Inputs inputs not None, int64_t length):
        """Write all rows, in row groups of `length` rows and a shorter last one."""
        if self.open_rows:
            raise ValueError("a row group is open")
        self.encode(batches, inputs, length, NULL, True)

    def append(self, ChunkedArray batches not None, Inputs inputs not None, bint then_finish):
        """Add all rows to the open row group."""
        self.encode(batches, inputs, batches.length, self.opened(), then_finish)

    def finish_group(self):
        if self.open_rows:
            self.encode(None, None, 0, self.open_encoders, True)

    def measure(self):
        """The exact bytes on disk of each chunk of the open row group, were it to end now."""
        cdef Work work = self.new_work(self.opened())
        cdef int column
        work.sizes = <int64_t*>allocate_or_raise(work.column_count, sizeof(int64_t))
        try:
            self.run(measure_chunk, &work, work.column_count, self.threads)
            return [work.sizes[column] for column in range(work.column_count)]
        finally:
            deallocate(work.sizes)

    def checkpoint(self):
        """Remember the open row group as it is, until it ends."""
        cdef ColumnEncoder* encoders = self.opened()
        cdef Error error
        cdef int column
        reset_error(&error)
        if self.checkpoints == NULL:
            self.checkpoints = <Checkpoint*>allocate_or_raise(self.open_count, sizeof(Checkpoint))
        for column in range(self.open_count):
            if save_encoder(&encoders[column], &self.checkpoints[column], &error):
                raise to_exception(&error)
        self.has_checkpoint = True

    def restore(self):
        """Take back the rows since the last checkpoint."""
        cdef Error error
        cdef int column
        reset_error(&error)
        if not self.has_checkpoint:
            raise ValueError("the open row group has no checkpoint")
        for column in range(self.open_count):
            if restore_encoder(&self.open_encoders[column], &self.checkpoints[column], &error):
                raise to_exception(&error)

    cdef ColumnEncoder* opened(self) except NULL:
        cdef int column
        if self.open_encoders == NULL:
            self.open_encoders = <ColumnEncoder*>allocate_or_raise(
                self.columns.count, sizeof(ColumnEncoder)
            )
            self.open_count = self.columns.count
            for column in range(self.open_count):
                start_chunk(&self.open_encoders[column], &self.columns.specs[column])
        return self.open_encoders

    cdef Work new_work(self, ColumnEncoder* open_encoders):
        cdef Work work
        memset(&work, 0, sizeof(Work))
        work.ledger, work.specs = <void*>self.ledger, self.columns.specs
        work.column_count, work.seats = self.columns.count, self.seats
        work.open_encoders, work.first_group = open_encoders, self.ledger.group_count
        return work

    cdef int run(self, Job job, Work* work, int64_t count, int threads) except -1:
        cdef Error error
        cdef Status status
        reset_error(&error)
        with nogil:
            status = run_jobs(job, work, count, threads, &error)
        if status:
            raise to_exception(
                &error, self.columns.columns[error.column].path if error.column >= 0 else None
            )
        return 0

    cdef int encode(
        self, ChunkedArray batches, Inputs inputs, int64_t length, ColumnEncoder* open_encoders,
        bint ends,
    ) except -1:
        """Without batches, there is one row group that gets no more rows."""
        cdef Work work = self.new_work(open_encoders)
        cdef int64_t index, group_count = 1
        cdef int threads = self.threads
        order = range(work.column_count)
        if batches is not None:
            if inputs.count != work.column_count or length <= 0 or batches.length == 0:
                raise ValueError("there are no rows, or the inputs are for another schema")
            work.inputs, group_count = inputs.inputs, (batches.length - 1) // length + 1
            sizes = bytes_per_row(inputs, batches)
            cost = sum(sizes) * batches.length + CHUNK_BYTES * work.column_count * group_count
            threads = max(1, min(threads, int(cost // THREAD_BYTES)))
            if threads > 1:  # largest first, so that the threads end together
                order = sorted(order, key=sizes.__getitem__, reverse=True)
        self.has_checkpoint &= not ends
        try:
            work.order = <int*>allocate_or_raise(work.column_count, sizeof(int))
            work.groups = <Rows*>allocate_or_raise(group_count, sizeof(Rows))
            if ends:
                work.finished = <Finished*>allocate_or_raise(
                    group_count * work.column_count, sizeof(Finished)
                )
                work.job_count = group_count * work.column_count
            for index, column in enumerate(order):
                work.order[index] = column
            if batches is not None:
                cut_groups(batches, length, work.groups, group_count)
            return self.run(encode_chunk, &work, group_count * work.column_count, threads)
        finally:
            for index in range(work.written, work.job_count):
                release_chunk(&work.finished[index].chunk)
            deallocate(work.order)
            deallocate(work.groups)
            deallocate(work.finished)


cdef void cut_groups(ChunkedArray batches, int64_t length, Rows* groups, int64_t count) noexcept:
    cdef Rows rows = Rows(batches.chunks, 0, 0)
    cdef int64_t index
    for index in range(count):
        rows.start += rows.count
        rows.count = min(length, batches.length - index * length)
        rows = from_first_batch(rows)
        groups[index] = rows

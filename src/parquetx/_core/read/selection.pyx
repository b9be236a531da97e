"""The rows to read, as runs, with the metadata of the column chunks that hold them."""

cimport cython

from parquetx._core.bits cimport add_overflows
from parquetx._core.memory cimport allocate_or_raise, deallocate
from parquetx._core.status cimport Error, reset_error, to_exception

from parquetx.errors import CorruptFileError


@cython.final
cdef class Selection:
    """A run of no rows follows the last run, so that a walk over them needs no count."""

    def __dealloc__(self):
        deallocate(self.runs)
        deallocate(self.chunks)


cdef int read_chunks(Footer footer, int64_t row_group, Shape shape, ChunkInfo* chunks) except -1:
    cdef Error error
    cdef int leaf
    reset_error(&error)
    for leaf in range(shape.leaf_count):
        if footer.read_chunk(row_group, shape.leaves[leaf].column, &chunks[leaf], &error):
            error.row_group = row_group
            raise to_exception(&error, shape.columns[leaf].path)
    return 0


cdef Selection select_rows(list ranges, Footer footer, Shape shape):
    """`ranges` has (row group, first row, row count) tuples, in the order of the result."""
    cdef Selection selection = Selection.__new__(Selection)
    cdef dict slots = {row_group: None for row_group, _, _ in ranges}
    cdef RowRun run
    cdef int64_t parsed = 0
    selection.runs = <RowRun*>allocate_or_raise(len(ranges) + 1, sizeof(RowRun))
    selection.chunks = <ChunkInfo*>allocate_or_raise(
        len(slots) * shape.leaf_count, sizeof(ChunkInfo)
    )
    for run.row_group, run.first_row, run.count in ranges:
        run.group_rows = footer.checked_row_group(run.row_group).row_count
        if not (0 <= run.first_row and 0 <= run.count <= run.group_rows - run.first_row):
            raise IndexError(f"row group {run.row_group} has only {run.group_rows} rows")
        if run.count == 0:
            continue
        if slots[run.row_group] is None:
            slots[run.row_group] = parsed
            read_chunks(footer, run.row_group, shape, selection.chunks + parsed)
            parsed += shape.leaf_count
        run.chunks = selection.chunks + <int64_t>slots[run.row_group]
        run.position = selection.row_count
        selection.runs[selection.run_count] = run
        selection.run_count += 1
        if add_overflows(selection.row_count, run.count, &selection.row_count):
            raise CorruptFileError(
                "the row groups claim more than 2**63 rows", row_group=run.row_group
            )
    return selection

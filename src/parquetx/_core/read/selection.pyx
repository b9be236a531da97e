"""The rows to read, as runs, with the metadata of the column chunks that hold them."""

cimport cython

from parquetx._core.bits cimport add_overflows
from parquetx._core.memory cimport allocate_or_raise, deallocate
from parquetx._core.read.chunk cimport refer_to
from parquetx._core.read.rows cimport Rows
from parquetx._core.status cimport Error, reset_error, to_exception

from parquetx.errors import CorruptFileError


@cython.final
cdef class Selection:
    """A run of no rows follows the last run, so that a walk over them needs no count."""

    def __dealloc__(self):
        deallocate(self.runs)
        deallocate(self.chunks)


cdef int read_chunks(Rows rows, Shape shape, ChunkInfo* chunks) except -1:
    cdef Error error
    cdef int leaf
    reset_error(&error)
    for leaf in range(shape.leaf_count):
        if rows.file.footer.read_chunk(
            rows.row_group, shape.leaves[leaf].column, &chunks[leaf], &error
        ):
            raise rows.located(to_exception(&error, shape.columns[leaf].path))
    return 0


cdef Selection select_rows(list parts, Shape shape):
    cdef Selection selection = Selection.__new__(Selection)
    cdef ChunkInfo* chunks
    cdef Rows rows
    selection.parts = [rows for rows in parts if rows.count]
    selection.runs = <RowRun*>allocate_or_raise(len(parts) + 1, sizeof(RowRun))
    selection.chunks = <ChunkInfo*>allocate_or_raise(
        len(parts) * shape.leaf_count, sizeof(ChunkInfo)
    )
    for rows in selection.parts:
        chunks = selection.chunks + selection.run_count * shape.leaf_count
        read_chunks(rows, shape, chunks)
        selection.runs[selection.run_count] = RowRun(
            refer_to(rows), rows.count, rows.set.stop - rows.set.start, selection.row_count, chunks
        )
        selection.run_count += 1
        if add_overflows(selection.row_count, rows.count, &selection.row_count):
            raise rows.located(CorruptFileError("the row groups claim more than 2**63 rows"))
    return selection

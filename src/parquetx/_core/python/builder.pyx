"""Builds a column from Python values. With a struct field, the values are rows."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t

from parquetx._core.arrow.abi cimport ArrowArray
from parquetx._core.arrow.array cimport release_array
from parquetx._core.arrow.chunked cimport ChunkedArray, new_chunked
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.python.appender cimport Appender, append_to
from parquetx._core.python.nested_appenders cimport new_appender

from parquetx._core.python.appender import ArrayFull
from parquetx.errors import LimitError, SchemaError

cdef enum:
    ROWS_BETWEEN_SIGNALS = 4096
    MOST_ROWS_UNMEASURED = 16


@cython.final
@cython.no_gc
cdef class Builder:
    """A value goes in whole or not at all, so the builder stays usable after any error.

    Errors number the rows from 0 in the order offered, those refused and those finished included.
    """

    cdef Appender root
    cdef ChunkedArray full_chunks
    cdef int64_t full_bytes
    cdef public int64_t offered  # the number that errors give to the next row
    cdef int64_t measure_at  # the value of `offered` from which `fill` looks at the size again
    cdef bint is_filled  # so that as much again is likely to follow
    cdef bint busy

    def __cinit__(self, ArrowField field not None):
        self.root = new_appender(field, field.name)
        self.full_chunks = new_chunked(field)

    @property
    def length(self):
        """The number of values since the last `finish`."""
        return self.full_chunks.length + self.root.length

    @property
    def nbytes(self):
        """The bytes that those values take, without spare capacity."""
        return self.full_bytes + self.root.nbytes()

    def cast_with(self, cast):
        """`cast(value, field)` may replace a value that its field does not take."""
        self.root.cast_with(cast)

    def mark_inferred(self, except_for):
        """Nobody has chosen these columns' types, nor the order of their structs' fields.

        So a narrow float takes only what it holds, and a struct takes no list.
        """
        cdef Appender column
        for column in self.root.children:
            if column.field.name not in except_for:
                column.mark_inferred()

    def append(self, value):
        self.add(value)

    def extend(self, values):
        for value in values:
            self.add(value)
            if self.offered % ROWS_BETWEEN_SIGNALS == 0:
                PyErr_CheckSignals()

    def fill(self, values, int64_t nbytes, refuse=None):
        """Take from an iterator until about `nbytes` are held. False if it ended first.

        `refuse` gets each value that does not fit and its error, in place of the caller.
        """
        for value in values:
            try:
                self.add(value)
            except SchemaError as error:
                if refuse is None:
                    raise
                refuse(value, error)
                continue
            if self.offered >= self.measure_at and self.has_reached(nbytes):
                return True
        return False

    def finish(self):
        """Hand over the values, in as few chunks as their type allows, and start anew."""
        self.check_idle()
        self.end_chunk()
        column, self.full_chunks = self.full_chunks, new_chunked(self.root.field)
        self.full_bytes = 0
        return column

    cdef bint has_reached(self, int64_t nbytes) except -1:
        """Measuring visits every field, so it is put off while rows of this size have room."""
        PyErr_CheckSignals()
        cdef int64_t held = self.full_bytes + self.root.nbytes()
        cdef int64_t row_bytes = held // (self.full_chunks.length + self.root.length) + 1
        self.measure_at = self.offered + min((nbytes - held) // row_bytes, MOST_ROWS_UNMEASURED)
        self.is_filled = held >= nbytes
        return self.is_filled

    cdef int check_idle(self) except -1:
        # A value's own methods run in mid-row, and can let another thread in.
        if self.busy:
            raise RuntimeError("a row is being appended already")
        return 0

    cdef int add(self, value) except -1:
        self.check_idle()
        self.busy = True
        try:
            while not self.try_add(value):
                self.end_chunk()
        finally:
            self.busy = False
            self.offered += 1
        return 0

    cdef bint try_add(self, value) except -1:
        """False if the value needs a new chunk."""
        cdef int64_t length = self.root.length
        try:
            append_to(self.root, value)
            return True
        except BaseException as error:
            self.root.truncate(length)
            column = self.root.path or None
            if isinstance(error, SchemaError):
                reason = f"row {self.offered}: {error.reason}"
                raise SchemaError(reason, hint=error.hint, column=error.column or column) from None
            if not isinstance(error, ArrayFull):
                raise
            if length == 0:
                reason = f"row {self.offered} is too large for the offsets or indices of its type"
                raise LimitError(reason, column=column) from None
            return False

    cdef int end_chunk(self) except -1:
        cdef ArrowArray array
        array.release = NULL
        self.full_bytes += self.root.nbytes()
        try:
            self.root.finish(&array)
            if self.is_filled:
                self.is_filled = False
                self.root.reserve_like(&array)
            return self.full_chunks.adopt(&array)
        finally:
            release_array(&array)
            self.root.truncate(0)

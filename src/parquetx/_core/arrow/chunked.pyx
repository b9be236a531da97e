"""A column in memory: slices of Arrow arrays, with no Python object for each."""

cimport cython

from parquetx._core.arrow.abi cimport STRUCT, validity_of
from parquetx._core.arrow.array cimport new_shared, release_array, release_shared, retain_shared
from parquetx._core.bits cimport count_ones
from parquetx._core.arrow.identity cimport is_same_array
from parquetx._core.runtime.memory cimport append, release
from parquetx._core.runtime.status cimport Error, reset_error, to_exception


@cython.final
@cython.no_gc
cdef class ChunkedArray:
    """Immutable once built. No chunk is empty. Record batches are a chunked array of structs."""

    def __init__(self, ArrowField field not None, parts=()):
        """Join `parts`, which the caller knows to have the type of `field`, without a copy."""
        cdef ChunkedArray part
        cdef int64_t index
        self.field = field
        for part in parts:
            for index in range(part.chunk_count):
                self.add(part.chunks[index])

    def __dealloc__(self):
        cdef int64_t index
        for index in range(self.chunk_count):
            release_shared(self.chunks[index].owner)
        release(&self.storage)

    cdef int add(self, Chunk chunk) except -1:
        """Append a chunk, with a new reference to its owner."""
        cdef Error error
        if chunk.length == 0:
            return 0
        reset_error(&error)
        if append(&self.storage, &chunk, sizeof(Chunk), &error):
            raise to_exception(&error)
        retain_shared(chunk.owner)
        self.chunks = <Chunk*>self.storage.data
        self.chunk_count += 1
        self.length += chunk.length
        return 0

    cdef int adopt(self, ArrowArray* array) except -1:
        """Append a whole array by moving it. It is consumed even on failure."""
        cdef Error error
        reset_error(&error)
        cdef SharedArray* owner = new_shared(&error)
        if owner == NULL:
            release_array(array)
            raise to_exception(&error)
        owner.array = array[0]
        array.release = NULL
        try:
            return self.add(Chunk(owner, &owner.array, 0, owner.array.length))
        finally:
            release_shared(owner)

    def __reduce_ex__(self, protocol):
        from parquetx._core.python.pickling import take_apart
        from parquetx._core.python.unpickling import put_together

        return put_together, (self.field, take_apart(self, protocol >= 5))

    @property
    def null_count(self):
        return sum([count_nulls(&self.chunks[index]) for index in range(self.chunk_count)])

    def slice(self, int64_t start, int64_t length):
        """At most `length` elements from `start`."""
        cdef ChunkedArray result = new_chunked(self.field)
        cdef Chunk chunk
        cdef int64_t index, skipped
        if start < 0 or length < 0:
            raise ValueError("a slice's start and length must not be negative")
        for index in range(self.chunk_count):
            chunk = self.chunks[index]
            skipped = min(start, chunk.length)
            start -= skipped
            chunk.start += skipped
            chunk.length = min(chunk.length - skipped, length - result.length)
            result.add(chunk)
        return result

    def split(self):
        """Each chunk by itself."""
        cdef list parts = [new_chunked(self.field) for _ in range(self.chunk_count)]
        cdef int64_t index
        for index in range(self.chunk_count):
            (<ChunkedArray>parts[index]).add(self.chunks[index])
        return parts

    def repeats(self):
        """For each chunk, whether it shows the same memory as the one before."""
        cdef Chunk* chunks = self.chunks
        cdef int64_t index
        return [
            index > 0 and chunks[index].start == chunks[index - 1].start
            and chunks[index].length == chunks[index - 1].length
            and is_same_array(chunks[index].array, chunks[index - 1].array)
            for index in range(self.chunk_count)
        ]

    def child(self, int64_t position):
        """One member of a struct. The struct's own nulls are not applied to it."""
        if self.field.layout != STRUCT or not 0 <= position < len(self.field.children):
            raise IndexError(f"{self.field.name!r} has no member {position}")
        cdef ChunkedArray result = new_chunked(self.field.children[position])
        cdef Chunk chunk
        cdef int64_t index
        for index in range(self.chunk_count):
            chunk = self.chunks[index]
            chunk.start += chunk.array.offset
            chunk.array = chunk.array.children[position]
            result.add(chunk)
        return result

    def inner(self, int64_t position=0):
        """The dictionaries of all chunks, or else their child arrays: whole, however sliced."""
        cdef bint is_encoded = self.field.dictionary is not None
        if not (is_encoded or 0 <= position < len(self.field.children)):
            raise IndexError(f"{self.field.name!r} has no child {position}")
        cdef ChunkedArray result = new_chunked(
            self.field.dictionary if is_encoded else self.field.children[position]
        )
        cdef Chunk chunk
        for chunk in self.chunks[:self.chunk_count]:
            chunk.array = chunk.array.dictionary if is_encoded else chunk.array.children[position]
            chunk.start, chunk.length = 0, chunk.array.length
            result.add(chunk)
        return result


cdef ChunkedArray new_chunked(ArrowField field):
    cdef ChunkedArray result = ChunkedArray.__new__(ChunkedArray)
    result.field = field
    return result


cdef int64_t count_nulls(const Chunk* chunk) noexcept nogil:
    cdef const ArrowArray* array = chunk.array
    if array.n_buffers == 0 or array.null_count == array.length:
        return chunk.length
    if chunk.length == array.length and array.null_count >= 0:
        return array.null_count
    if validity_of(array) == NULL:
        return 0
    return chunk.length - count_ones(validity_of(array), array.offset + chunk.start, chunk.length)

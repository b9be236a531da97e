"""Copies rows out of record batches into one set of growing buffers.

The copy has one layout for each kind of type: 64-bit offsets for strings and lists, and 32-bit
indices into the batches' dictionaries laid end to end.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.abi cimport (
    ArrowArray,
    Range,
    Span,
    bytes_at,
    extent_at,
    is_valid,
    unsigned_at,
    validity_of,
)
from parquetx._core.arrow.array cimport Storage, init_array, release_array, seal_array, storage_of
from parquetx._core.arrow.chunked cimport Chunk, ChunkedArray, new_chunked
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.arrow.ranges cimport add_range
from parquetx._core.bits cimport bytes_for_bits, copy_bits, get_bit, put_run
from parquetx._core.memory cimport Buffer, append, extend, footprint, release
from parquetx._core.status cimport Error, Status, reset_error, to_exception

from parquetx.errors import LimitError, SchemaError

cdef dict COLLECTED_FORMATS = {
    "u": "U", "vu": "U", "z": "Z", "vz": "Z", "+l": "+L", "+vl": "+L", "+vL": "+L"
}

# Slots of an array: `shift` is added to each range's start.
cdef struct Picks:
    const Range* ranges
    int64_t range_count
    int64_t shift
    int64_t total


cpdef ArrowField collected_field(ArrowField field):
    if field.dictionary is not None:
        return field.replace(format="i", dictionary=collected_field(field.dictionary))
    return field.replace(
        format=COLLECTED_FORMATS.get(field.format),
        children=tuple([collected_field(child) for child in field.children]),
    )


@cython.final
cdef class Collector:
    """After an error it must not be used again."""

    cdef readonly ArrowField field
    cdef ArrowArray array
    cdef Error error

    def __cinit__(self, ArrowField field not None):
        """`field` comes from `collected_field`."""
        self.field = field
        reset_error(&self.error)

    def __dealloc__(self):
        release_array(&self.array)

    @property
    def length(self):
        return self.array.length if self.array.release else 0

    @property
    def nbytes(self):
        """The memory held, spare capacity included."""
        return held_bytes(&self.array) if self.array.release else 0

    def append(self, ChunkedArray batch not None, members not None, bytes ranges=None):
        """Add rows of one record batch: all, or the `ranges` from `group_rows`.

        `members` has the position in the batch of each collected column.
        """
        if batch.chunk_count != 1:
            raise ValueError("expected exactly one record batch")
        cdef Chunk chunk = batch.chunks[0]
        cdef Range everything = Range(0, chunk.length)
        cdef Picks picks = Picks(&everything, 1, chunk.start + chunk.array.offset, chunk.length)
        cdef int64_t index
        if ranges is not None:
            picks.ranges, picks.range_count = <Range*><char*>ranges, len(ranges) // sizeof(Range)
            picks.total = sum([picks.ranges[index].count for index in range(picks.range_count)])
        if self.array.release == NULL:
            self.start(self.field, &self.array)
        for index, member in enumerate(members):
            self.copy(
                batch.field.children[member], chunk.array.children[<int64_t>member], picks,
                self.array.children[index],
            )
        self.array.length += picks.total

    def finish(self):
        """Hand over the rows, and start anew."""
        cdef ChunkedArray rows = new_chunked(self.field)
        if self.array.release != NULL:
            self.seal(self.field, &self.array)
            rows.adopt(&self.array)
        return rows

    cdef int check(self, Status status) except -1:
        if status:
            raise to_exception(&self.error)
        return 0

    cdef uint8_t* grown(self, Buffer* buffer, int64_t size) except NULL:
        cdef uint8_t* added = extend(buffer, size, &self.error)
        self.check(added == NULL)
        return added

    cdef int start(self, ArrowField field, ArrowArray* array) except -1:
        cdef int64_t index, zero = 0
        self.check(init_array(array, len(field.children), field.dictionary is not None, &self.error))
        if field.layout in (abi.LARGE_BINARY, abi.LIST, abi.LARGE_LIST):
            self.check(append(
                &storage_of(array).values, &zero, abi.offset_width(field.layout), &self.error
            ))
        for index, child in enumerate(field.children):
            self.start(child, array.children[index])
        return self.start(field.dictionary, array.dictionary) if array.dictionary else 0

    cdef int seal(self, ArrowField field, ArrowArray* array) except -1:
        cdef int64_t index
        for index, child in enumerate(field.children):
            self.seal(child, array.children[index])
        if array.dictionary != NULL:
            self.seal(field.dictionary, array.dictionary)
        return self.check(seal_array(array, field.layout, &self.error))

    cdef int copy(
        self, ArrowField field, const ArrowArray* source, Picks picks, ArrowArray* target
    ) except -1:
        """`field` is that of the source."""
        cdef Storage* storage = storage_of(target)
        cdef int64_t index
        if field.layout == abi.ALL_NULL:
            target.length += picks.total
            return 0
        target.null_count += picks.total - self.copy_bitmap(
            validity_of(source), source.offset, picks, &storage.validity, target.length
        )
        if field.dictionary is not None:
            self.copy_indices(field, source, picks, target)
        elif field.layout == abi.BITS:
            self.copy_bitmap(
                <const uint8_t*>source.buffers[1], source.offset, picks, &storage.values,
                target.length,
            )
        elif field.layout == abi.FIXED:
            copy_fixed(source, field.width, picks, self.grown(&storage.values, picks.total * field.width))
        elif abi.is_binary(field.layout):
            self.copy_binary(source, field.layout, picks, storage)
        elif abi.is_list(field.layout):
            self.copy_lists(field, source, picks, target)
        else:
            picks.shift += source.offset
            for index, child in enumerate(field.children):
                self.copy(child, source.children[index], picks, target.children[index])
        target.length += picks.total
        return 0

    cdef int64_t copy_bitmap(
        self, const uint8_t* source, int64_t offset, Picks picks, Buffer* bitmap, int64_t length
    ) except -1:
        """Gives the number of ones. A NULL source is all ones."""
        cdef int64_t index, ones = 0
        cdef Range slots
        self.grown(bitmap, bytes_for_bits(length + picks.total) - bitmap.size)
        if source == NULL:
            put_run(bitmap.data, length, picks.total, True)
            return picks.total
        for index in range(picks.range_count):
            slots = picked(picks, index)
            ones += copy_bits(bitmap.data, length, source, offset + slots.start, slots.count)
            length += slots.count
        return ones

    cdef int copy_binary(
        self, const ArrowArray* source, abi.Layout layout, Picks picks, Storage* storage
    ) except -1:
        cdef int64_t* ends = <int64_t*>self.grown(&storage.values, 8 * picks.total)
        cdef int64_t index, slot
        cdef Range slots
        cdef Span value
        for index in range(picks.range_count):
            slots = picked(picks, index)
            for slot in range(slots.start, slots.start + slots.count):
                if is_valid(source, slot):
                    value = bytes_at(source, layout, slot)
                    self.check(append(&storage.data, value.data, value.size, &self.error))
                ends[0] = storage.data.size
                ends += 1
        return 0

    cdef int copy_lists(
        self, ArrowField field, const ArrowArray* source, Picks picks, ArrowArray* target
    ) except -1:
        cdef bint is_fixed = field.layout == abi.FIXED_LIST
        cdef int width = 0 if is_fixed else 4 if field.format == "+m" else 8
        cdef uint8_t* ends = self.grown(&storage_of(target).values, width * picks.total)
        cdef int64_t index, slot, before = target.children[0].length, end = before
        cdef Buffer elements = Buffer(NULL, 0, 0)
        cdef Range slots, extent
        try:
            for index in range(picks.range_count):
                slots = picked(picks, index)
                for slot in range(slots.start, slots.start + slots.count):
                    if is_fixed or is_valid(source, slot):
                        extent = extent_at(source, field.layout, field.width, slot)
                        self.check(add_range(&elements, extent, &self.error))
                        end += extent.count
                    memcpy(ends, &end, width)
                    ends += width
            if width == 4 and end > INT32_MAX:
                raise LimitError("the maps of a batch have more than 2**31 entries")
            picks = Picks(<Range*>elements.data, elements.size // sizeof(Range), 0, end - before)
            return self.copy(field.children[0], source.children[0], picks, target.children[0])
        finally:
            release(&elements)

    cdef int copy_indices(
        self, ArrowField field, const ArrowArray* source, Picks picks, ArrowArray* target
    ) except -1:
        cdef Range entries = Range(0, source.dictionary.length)
        cdef int64_t index, slot, base = target.dictionary.length - entries.count
        cdef int32_t* indices = <int32_t*>self.grown(&storage_of(target).values, 4 * picks.total)
        cdef uint64_t number
        cdef Range slots
        if base < 0 or not ends_with(target.dictionary, source.dictionary, field.dictionary):
            base = target.dictionary.length
            self.copy(
                field.dictionary, source.dictionary, Picks(&entries, 1, 0, entries.count),
                target.dictionary,
            )
        for index in range(picks.range_count):
            slots = picked(picks, index)
            for slot in range(slots.start, slots.start + slots.count):
                number = unsigned_at(source.buffers[1], field.width, source.offset + slot)
                if is_valid(source, slot) and number >= <uint64_t>min(entries.count, INT32_MAX - base):
                    raise SchemaError(
                        "an index of the dictionary array is out of range", column=field.name
                    )
                indices[0] = <int32_t>(base + number)
                indices += 1
        return 0


cdef inline Range picked(Picks picks, int64_t index) noexcept:
    return Range(picks.ranges[index].start + picks.shift, picks.ranges[index].count)


cdef void copy_fixed(const ArrowArray* source, int64_t width, Picks picks, uint8_t* target) noexcept:
    cdef const uint8_t* values
    cdef int64_t index, size
    for index in range(picks.range_count):
        values = <const uint8_t*>source.buffers[1] + (source.offset + picked(picks, index).start) * width
        size = picks.ranges[index].count * width
        # Scattered rows come one at a time, and a copy of constant size needs no call.
        if size == 8:
            memcpy(target, values, 8)
        elif size == 4:
            memcpy(target, values, 4)
        elif size:
            memcpy(target, values, size)
        target += size


cdef bint ends_with(const ArrowArray* collected, const ArrowArray* entries, ArrowField field):
    """Whether the batch's dictionary, of strings or bytes, is the one that was collected last."""
    cdef Storage* storage = storage_of(collected)
    cdef int64_t index, base = collected.length - entries.length
    cdef const int64_t* offsets = <int64_t*>storage.values.data + base
    cdef Span entry
    if not abi.is_binary(field.layout) or validity_of(entries) != NULL:
        return False
    for index in range(entries.length):
        entry = bytes_at(entries, field.layout, index)
        if (
            not get_bit(storage.validity.data, base + index)
            or entry.size != offsets[index + 1] - offsets[index]
            or (entry.size and memcmp(entry.data, storage.data.data + offsets[index], entry.size))
        ):
            return False
    return True


cdef int64_t held_bytes(const ArrowArray* array) noexcept:
    cdef Storage* storage = storage_of(array)
    cdef int64_t index, size = sizeof(Storage) + sizeof(ArrowArray)
    size += footprint(&storage.validity) + footprint(&storage.values) + footprint(&storage.data)
    for index in range(array.n_children):
        size += held_bytes(array.children[index])
    return size + (held_bytes(array.dictionary) if array.dictionary else 0)

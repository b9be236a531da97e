"""Converts a caller's array to other types, and finds the first value that would change.

Unlike a decoded array, it may hold anything in the slots of nulls and under them. So it is copied,
and then converted in place from the root down, with a byte for each slot that says if it counts.
"""

cimport cython
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.abi cimport ArrowArray, Range, Span, bytes_at, extent_at, is_valid
from parquetx._core.arrow.array cimport Storage, release_array, seal_array, storage_of
from parquetx._core.arrow.chunked cimport Chunk, ChunkedArray, new_chunked
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.bits cimport bytes_for_bits, load16, load32, load64
from parquetx._core.compute.cast cimport Cast, cast_values
from parquetx._core.compute.constant cimport fill_nulls
from parquetx._core.compute.reorder cimport copy_as
from parquetx._core.compute.take cimport Slots
from parquetx._core.python.scalars cimport misfit, new_scalar
from parquetx._core.runtime.memory cimport Buffer, extend, release
from parquetx._core.runtime.status cimport SCHEMA, Error, reset_error, to_exception
from parquetx._core.variant.builder cimport is_text
from parquetx._core.variant.json_parser cimport check_json

from parquetx.errors import LimitError, SchemaError

cdef enum:
    BLOCK = 4096


class Refusal(Exception):
    """Carries an error up to the root, while each parent turns the slot into one of its own."""

    def __init__(self, error, slot):
        self.error, self.slot = error, slot


@cython.final
cdef class Conversion:
    """How an array of `source`, which is a `collected_field`, becomes one of `field`.

    `parts` has a conversion or None for each child, or for the dictionary. With `drops_nan`, NaN
    becomes null. With `is_json`, each text must be JSON. A `field` of the null type takes only NaN.
    """

    cdef readonly ArrowField source
    cdef readonly ArrowField field
    cdef str path
    cdef list parts
    cdef Cast cast
    cdef bint drops_nan
    cdef bint is_json

    def __init__(
        self, ArrowField source not None, ArrowField field not None, str path, parts=(),
        Cast cast=None, bint drops_nan=False, bint is_json=False,
    ):
        self.source, self.field, self.path, self.parts = source, field, path, list(parts)
        self.cast, self.drops_nan, self.is_json = cast, drops_nan, is_json

    def apply(self, ChunkedArray column not None, int64_t first_row=0):
        """Errors number the rows from `first_row`."""
        cdef ChunkedArray result = new_chunked(self.field)
        cdef ArrowArray array
        cdef Error error
        cdef Chunk chunk
        reset_error(&error)
        for chunk in column.chunks[:column.chunk_count]:
            array.release = NULL
            try:
                if copy_as(
                    column.field, chunk.array, Slots(NULL, chunk.start, chunk.length), self.source,
                    &array, &error,
                ):
                    raise to_exception(&error, self.path)
                self.convert(&array, bytearray(b"\1") * array.length)
                result.adopt(&array)
            except Refusal as refusal:
                reason = f"row {first_row + result.length + refusal.slot}: {refusal.error.reason}"
                raise SchemaError(reason, column=refusal.error.column) from None
            finally:
                release_array(&array)
        return result

    cdef int convert(self, ArrowArray* array, bytearray mask) except -1:
        """`mask` is 1 for the slots that no null hides, and may be changed."""
        cdef uint8_t* counts = mask
        cdef int64_t slot
        cdef Error error
        reset_error(&error)
        for slot in range(array.length if array.null_count else 0):
            counts[slot] &= is_valid(array, slot)
        if self.source.dictionary is not None:
            self.convert_entries(array, counts)
        elif self.source.layout == abi.STRUCT:
            for slot, part in enumerate(self.parts):
                if part is not None:
                    (<Conversion>part).convert(array.children[slot], mask.copy())
        elif abi.is_list(self.source.layout):
            if self.parts[0] is not None:
                self.convert_items(array, counts)
            if self.field.layout == abi.FIXED_LIST and self.field.format != self.source.format:
                self.fix_size(array, counts, &error)
        elif self.cast is not None:
            self.convert_numbers(array, counts, &error)
        elif self.field.layout == abi.ALL_NULL:
            self.check_missing(array, counts)
        elif self.field.type.kind == "string":
            if self.source.layout == abi.FIXED:
                self.add_offsets(array, &error)
            self.check_texts(array, counts, &error)
        if seal_array(array, self.field.layout, &error):
            raise to_exception(&error, self.path)
        return 0

    cdef object refusal(self, value, str problem, int64_t slot):
        return Refusal(misfit(value, problem).locate(column=self.path), slot)

    cdef int convert_entries(self, ArrowArray* array, const uint8_t* counts) except -1:
        cdef const int32_t* indices = <const int32_t*>array.buffers[1]
        cdef bytearray mask = bytearray(array.dictionary.length)
        cdef uint8_t* is_used = mask
        cdef int64_t slot
        for slot in range(array.length):
            if counts[slot]:
                is_used[indices[slot]] = True
        try:
            return (<Conversion>self.parts[0]).convert(array.dictionary, mask)
        except Refusal as refusal:
            slot = 0
            while not (counts[slot] and indices[slot] == refusal.slot):
                slot += 1
            refusal.slot = slot
            raise

    cdef inline Range items_of(self, const ArrowArray* array, int64_t slot) noexcept:
        return extent_at(array, self.source.layout, self.source.width, slot)

    cdef int convert_items(self, ArrowArray* array, const uint8_t* counts) except -1:
        cdef bytearray mask = bytearray(array.children[0].length)
        cdef uint8_t* items = mask
        cdef int64_t slot, item
        cdef Range extent
        for slot in range(array.length):
            extent = self.items_of(array, slot)
            memset(items + extent.start, counts[slot], extent.count)
        try:
            return (<Conversion>self.parts[0]).convert(array.children[0], mask)
        except Refusal as refusal:
            slot, item = array.length - 1, refusal.slot
            while self.items_of(array, slot).start > item:
                slot -= 1
            refusal.slot = slot
            raise

    cdef int fix_size(self, ArrowArray* array, const uint8_t* counts, Error* error) except -1:
        """A null list of a fixed size has items too. It gets copies of the very first."""
        cdef int64_t slot, item, size = self.field.width
        cdef ArrowArray* items = array.children[0]
        cdef ArrowField child = self.field.children[0]
        cdef bint is_regular = True
        cdef Range extent
        for slot in range(array.length):
            extent = self.items_of(array, slot)
            if extent.count != size and counts[slot]:
                reason = f"a list has {extent.count} items, not {size}"
                raise Refusal(SchemaError(reason, column=self.path), slot)
            is_regular &= extent.count == size
        if is_regular:
            return 0
        if items.length == 0:
            release_array(items)
            return fill_nulls(child, array.length * size, child.nullable, items)
        if items.length > UINT32_MAX:
            raise LimitError("the lists of a batch have more than 2**32 items", column=self.path)
        cdef bytearray positions = bytearray(array.length * size * sizeof(uint32_t))
        cdef uint32_t* rows = <uint32_t*><char*>positions
        for slot in range(array.length):
            extent = self.items_of(array, slot)
            for item in range(size if counts[slot] else 0):
                rows[slot * size + item] = extent.start + item
        cdef ArrowArray before = items[0]
        items.release = NULL
        try:
            if copy_as(child, &before, Slots(rows, 0, array.length * size), child, items, error):
                raise to_exception(error, self.path)
        finally:
            release_array(&before)
        return 0

    cdef int convert_numbers(self, ArrowArray* array, uint8_t* counts, Error* error) except -1:
        cdef Storage* storage = storage_of(array)
        cdef uint8_t* source = storage.values.data
        cdef int64_t slot, length = array.length
        cdef int64_t width = self.source.width, new_width = self.field.width
        cdef Buffer values = Buffer(NULL, 0, 0)
        if self.drops_nan and array.null_count == 0:
            if extend(&storage.validity, bytes_for_bits(length), error) == NULL:
                raise to_exception(error, self.path)
            memset(storage.validity.data, 0xFF, storage.validity.size)
        if extend(&values, length * new_width, error) == NULL:
            raise to_exception(error, self.path)
        with nogil:
            for slot in range(length):
                if self.drops_nan and counts[slot] and is_nan(source + slot * width, width):
                    storage.validity.data[slot >> 3] &= ~(1 << (slot & 7))
                    array.null_count += 1
                    counts[slot] = False
                if not counts[slot]:
                    memset(source + slot * width, 0, width)  # Every type holds zero.
            slot = self.first_misfit(source, length, values.data, error)
        if slot == length:
            release(&storage.values)
            storage.values = values
            return 0
        release(&values)
        value = new_scalar(self.source).decode(source + slot * width)
        raise self.refusal(value, f"would change as {self.cast.rule.target.name.decode()}", slot)

    cdef int64_t first_misfit(
        self, const uint8_t* source, int64_t length, uint8_t* target, Error* error
    ) noexcept nogil:
        """Converts up to it. `length` if there is none."""
        cdef int64_t count, slot = 0, step = BLOCK
        while slot < length:
            count = min(step, length - slot)
            if not cast_values(
                &self.cast.rule, source + slot * self.cast.rule.source.width, count,
                target + slot * self.cast.rule.target.width, error,
            ):
                slot += count
            elif count == 1:
                break
            else:
                step = 1
        return slot

    cdef int check_missing(self, ArrowArray* array, const uint8_t* counts) except -1:
        cdef int64_t slot, width = self.source.width
        cdef const uint8_t* source = <const uint8_t*>array.buffers[1]
        for slot in range(array.length):
            if counts[slot] and not is_nan(source + slot * width, width):
                value = new_scalar(self.source).decode(source + slot * width)
                raise self.refusal(value, "is a float, which this type does not take", slot)
        return 0

    cdef int add_offsets(self, ArrowArray* array, Error* error) except -1:
        """Give bytes of a fixed size the layout of large strings."""
        cdef Storage* storage = storage_of(array)
        cdef int64_t slot
        storage.data, storage.values = storage.values, storage.data
        cdef int64_t* offsets = <int64_t*>extend(&storage.values, 8 * (array.length + 1), error)
        if offsets == NULL:
            raise to_exception(error, self.path)
        for slot in range(array.length + 1):
            offsets[slot] = slot * self.source.width
        if seal_array(array, abi.LARGE_BINARY, error):
            raise to_exception(error, self.path)
        return 0

    cdef int check_texts(self, ArrowArray* array, const uint8_t* counts, Error* error) except -1:
        cdef Buffer scratch = Buffer(NULL, 0, 0)
        cdef int64_t slot, refused = -1
        cdef Span text
        with nogil:
            for slot in range(array.length):
                text = bytes_at(array, abi.LARGE_BINARY, slot)
                if counts[slot] and (
                    check_json(text, &scratch, error) != 0 if self.is_json else not is_text(text)
                ):
                    refused = slot
                    break
        release(&scratch)
        if refused < 0:
            return 0
        value = text.data[:text.size]
        if not self.is_json:
            raise self.refusal(value, "is not UTF-8", refused)
        if error.kind != SCHEMA:
            raise to_exception(error, self.path)
        problem = f"does not fit json: {to_exception(error).reason}"
        raise self.refusal(value.decode(errors="replace"), problem, refused)


cdef inline bint is_nan(const uint8_t* value, int64_t width) noexcept nogil:
    """Without its sign, a NaN has bits above those of infinity."""
    if width == 8:
        return load64(value) & 0x7FFF_FFFF_FFFF_FFFFULL > 0x7FF0_0000_0000_0000ULL
    if width == 4:
        return load32(value) & 0x7FFF_FFFF > 0x7F80_0000
    return load16(value) & 0x7FFF > 0x7C00

"""Finds the rows in which two columns differ, whatever their layouts.

Null equals null and NaN equals NaN, but -0.0 does not equal 0.0. Rows are first compared in runs,
by their bytes. Only a run that this does not prove equal is compared value by value.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memset

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.abi cimport (
    ArrowArray,
    Layout,
    Range,
    Span,
    bytes_at,
    extent_at,
    is_binary,
    is_list,
    is_valid,
    unsigned_at,
    validity_of,
)
from parquetx._core.arrow.chunked cimport Chunk, ChunkedArray
from parquetx._core.arrow.elements cimport fixed_at
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.bits cimport get_bit, get_bits, load16, load32, load64, low_bits
from parquetx._core.compute.cast cimport Cast, Rule, cast_values
from parquetx._core.runtime.memory cimport allocate_or_raise, deallocate
from parquetx._core.runtime.status cimport Error, reset_error

cdef enum:
    RUN = 512

cdef struct Side:
    Layout layout  # of its values
    int64_t width
    int index_width  # 0 unless it is a dictionary array
    int64_t position  # among its parent's children

cdef struct Pair:
    Side a
    Side b
    bint is_float  # whether b is
    const Rule* cast  # from a's numbers to b's, if their types differ
    Pair* members  # the element of lists, or the members that two structs share
    int64_t member_count

# An element of an array, or the first of several.
cdef struct Slot:
    const ArrowArray* array
    int64_t index


cdef inline bint is_same_memory(const uint8_t* a, const uint8_t* b, int64_t size) noexcept nogil:
    """An empty buffer may be NULL, which memcmp does not take."""
    return size == 0 or memcmp(a, b, size) == 0


cdef inline uint64_t bits_or_ones(const void* bitmap, Slot slot, int64_t count) noexcept nogil:
    if bitmap == NULL:
        return low_bits(count)
    return get_bits(<const uint8_t*>bitmap, slot.array.offset + slot.index, count)


cdef bint are_same_bits(
    const void* of_a, Slot a, const void* of_b, Slot b, int64_t count
) noexcept nogil:
    while count > 0 and (of_a or of_b):
        if bits_or_ones(of_a, a, min(count, 64)) != bits_or_ones(of_b, b, min(count, 64)):
            return False
        a.index += 64
        b.index += 64
        count -= 64
    return True


cdef inline Slot member_slot(Side member, Slot struct_) noexcept nogil:
    return Slot(struct_.array.children[member.position], struct_.array.offset + struct_.index)


cdef inline Range extent_of(Side side, Slot slot, int64_t step) noexcept nogil:
    return extent_at(slot.array, side.layout, side.width, slot.index + step)


cdef inline bint has_adjacent_extents(Layout layout) noexcept nogil:
    return layout in (abi.BINARY, abi.LARGE_BINARY, abi.LIST, abi.LARGE_LIST, abi.FIXED_LIST)


cdef bint is_same_run(const Pair* pair, Slot a, Slot b, int64_t count) noexcept nogil:
    """True only if the elements are equal, but not always then: a null may hide any bytes."""
    cdef const Pair* member
    cdef int64_t index, size = 0
    if pair.a.layout == abi.ALL_NULL or pair.b.layout == abi.ALL_NULL:
        return pair.a.layout == pair.b.layout
    if pair.cast or pair.a.index_width or pair.b.index_width:
        return False
    if not are_same_bits(validity_of(a.array), a, validity_of(b.array), b, count):
        return False
    if pair.a.layout == pair.b.layout == abi.BITS:
        return are_same_bits(a.array.buffers[1], a, b.array.buffers[1], b, count)
    if pair.a.layout == pair.b.layout == abi.FIXED:
        return pair.a.width == pair.b.width and is_same_memory(
            fixed_at(a.array, pair.a.width, a.index),
            fixed_at(b.array, pair.b.width, b.index),
            count * pair.a.width,
        )
    if pair.a.layout == abi.STRUCT:
        for index in range(pair.member_count):
            member = &pair.members[index]
            if not is_same_run(member, member_slot(member.a, a), member_slot(member.b, b), count):
                return False
        return True
    if not (has_adjacent_extents(pair.a.layout) and has_adjacent_extents(pair.b.layout)):
        return False
    for index in range(count):
        if extent_of(pair.a, a, index).count != extent_of(pair.b, b, index).count:
            return False
        size += extent_of(pair.a, a, index).count
    if size == 0:
        return True
    if is_binary(pair.a.layout):
        return is_same_memory(value_bytes(pair.a, a).data, value_bytes(pair.b, b).data, size)
    return is_same_run(pair.members, first_element(pair.a, a), first_element(pair.b, b), size)


cdef inline Slot first_element(Side side, Slot list_) noexcept nogil:
    return Slot(list_.array.children[0], extent_of(side, list_, 0).start)


cdef inline Span value_bytes(Side side, Slot slot) noexcept nogil:
    if side.layout == abi.FIXED:
        return Span(fixed_at(slot.array, side.width, slot.index), side.width)
    return bytes_at(slot.array, side.layout, slot.index)


cdef inline bint find_value(Side side, Slot* slot) noexcept nogil:
    """False for a null. An index is followed into its dictionary; the decoder has checked it."""
    if side.index_width:
        if not is_valid(slot.array, slot.index):
            return False
        slot.index = unsigned_at(
            slot.array.buffers[1], side.index_width, slot.array.offset + slot.index
        )
        slot.array = slot.array.dictionary
    return side.layout != abi.ALL_NULL and is_valid(slot.array, slot.index)


cdef inline bint is_nan(Span value) noexcept nogil:
    """Without its sign, a NaN's bits are a greater number than those of infinity."""
    if value.size == 8:
        return load64(value.data) & low_bits(63) > <uint64_t>0x7FF << 52
    if value.size == 4:
        return load32(value.data) & low_bits(31) > 0xFF << 23
    return load16(value.data) & low_bits(15) > 0x1F << 10


cdef bint is_equal(const Pair* pair, Slot a, Slot b, Error* ignored) noexcept nogil:
    cdef bint has_a = find_value(pair.a, &a), has_b = find_value(pair.b, &b)
    cdef const Pair* member
    cdef uint64_t words[4]  # as many as the widest decimal has
    cdef uint8_t* converted = <uint8_t*>words
    cdef int64_t index
    if not (has_a and has_b):
        return has_a == has_b
    if pair.a.layout == abi.STRUCT:
        for index in range(pair.member_count):
            member = &pair.members[index]
            if not is_equal(member, member_slot(member.a, a), member_slot(member.b, b), ignored):
                return False
        return True
    if is_list(pair.a.layout):
        return are_equal_lists(pair, a, b, ignored)
    if pair.a.layout == abi.BITS:
        return bit_at(a) == bit_at(b)
    cdef Span one = value_bytes(pair.a, a), other = value_bytes(pair.b, b)
    if pair.cast:
        # A number that the other type cannot hold exactly equals none of its values.
        if cast_values(pair.cast, one.data, 1, converted, ignored):
            return False
        one.data, one.size = converted, other.size
    if one.size == other.size and is_same_memory(one.data, other.data, one.size):
        return True
    return pair.is_float and is_nan(one) and is_nan(other)


cdef inline bint bit_at(Slot slot) noexcept nogil:
    return get_bit(<const uint8_t*>slot.array.buffers[1], slot.array.offset + slot.index)


cdef bint are_equal_lists(const Pair* pair, Slot a, Slot b, Error* ignored) noexcept nogil:
    cdef int64_t count = extent_of(pair.a, a, 0).count
    if count != extent_of(pair.b, b, 0).count:
        return False
    a, b = first_element(pair.a, a), first_element(pair.b, b)
    if count == 0 or is_same_run(pair.members, a, b, count):
        return True
    for _ in range(count):
        if not is_equal(pair.members, a, b, ignored):
            return False
        a.index += 1
        b.index += 1
    return True


cdef void mark_unequal(
    const Pair* pair, const Chunk* a, const Chunk* b, int64_t length, uint8_t* flags
) noexcept nogil:
    """`a` and `b` are the first chunks of two columns, which may be cut at different rows."""
    cdef int64_t count, row, used_a = 0, used_b = 0
    cdef Slot one, other
    cdef Error ignored
    reset_error(&ignored)
    while length:
        while used_a == a.length:
            a, used_a = a + 1, 0
        while used_b == b.length:
            b, used_b = b + 1, 0
        count = min(a.length - used_a, b.length - used_b, RUN)
        one, other = Slot(a.array, a.start + used_a), Slot(b.array, b.start + used_b)
        if is_same_run(pair, one, other, count):
            memset(flags, 0, count)
        else:
            for row in range(count):
                flags[row] = not is_equal(pair, one, other, &ignored)
                one.index += 1
                other.index += 1
        used_a += count
        used_b += count
        flags += count
        length -= count


cdef Side side_of(ArrowField field):
    cdef ArrowField values = field.dictionary or field
    return Side(values.layout, values.width, 0 if values is field else field.width, 0)


cdef bint is_comparable(const Pair* pair) noexcept:
    cdef Layout a = pair.a.layout, b = pair.b.layout
    if a == abi.ALL_NULL or b == abi.ALL_NULL:
        return True
    if pair.cast:
        return (
            a == b == abi.FIXED
            and pair.a.width == pair.cast.source.width and pair.b.width == pair.cast.target.width
        )
    if is_list(a):
        return is_list(b) and pair.member_count == 1
    if a == abi.FIXED or is_binary(a):
        is_same_width = a == b and pair.a.width == pair.b.width
        return (b == abi.FIXED or is_binary(b)) and (is_same_width or not pair.is_float)
    return a == b != abi.OTHER_LAYOUT


@cython.final
cdef class Comparison:
    """For columns of the fields `a` and `b`, as the decoder gives them.

    `members` has the positions in each field of the children to compare, with their comparison.
    `cast` makes numbers of `b` from those of `a`.
    """

    cdef Pair pair
    cdef ArrowField a, b
    cdef object parts  # which `pair` points into

    def __cinit__(self, ArrowField a not None, ArrowField b not None, members=(), Cast cast=None):
        cdef Comparison member
        cdef Pair* added
        self.a, self.b, self.parts = a, b, (members := tuple(members), cast)
        self.pair.a, self.pair.b = side_of(a), side_of(b)
        self.pair.is_float = b.value_type.kind == "float"
        self.pair.cast = NULL if cast is None else &cast.rule
        self.pair.members = <Pair*>allocate_or_raise(len(members) + 1, sizeof(Pair))
        for in_a, in_b, member in members:
            if min(in_a, in_b) < 0 or (a.children[in_a], b.children[in_b]) != (member.a, member.b):
                raise ValueError("a member's comparison is for other fields")
            added = &self.pair.members[self.pair.member_count]
            added[0] = member.pair
            added.a.position, added.b.position = in_a, in_b
            self.pair.member_count += 1
        if not is_comparable(&self.pair):
            raise ValueError(f"cannot compare the formats {a.format!r} and {b.format!r}")

    def __dealloc__(self):
        deallocate(self.pair.members)

    def unequal(self, ChunkedArray a not None, ChunkedArray b not None):
        """A byte for each row, which is 1 if the columns differ there, and otherwise 0."""
        if a.field != self.a or b.field != self.b or a.length != b.length:
            raise ValueError("expected columns of one length, and of the comparison's fields")
        cdef bytes flags = PyBytes_FromStringAndSize(NULL, a.length)
        cdef uint8_t* target = <uint8_t*>PyBytes_AS_STRING(flags)
        with nogil:
            mark_unequal(&self.pair, a.chunks, b.chunks, a.length, target)
        return flags

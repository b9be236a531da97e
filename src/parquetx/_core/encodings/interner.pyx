"""From values to dictionary indices: hash tables with open addressing.

A slot holds the key itself, so a hit on a number or a short string touches nothing else. Small
tables are kept sparse, since each collision is a mispredicted branch.
"""

from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memcmp, memcpy, memset

from parquetx._core.bits cimport expected, fold_multiply, load32, load64, rare
from parquetx._core.encodings.plain cimport copy_padded
from parquetx._core.memory cimport end_of, extend, make_room, release, reserve
from parquetx._core.status cimport ARRAY_FULL, FAILED, OK, fail

cdef enum:
    KEY_BYTES = 24
    WINDOW_SAMPLE = 256
    WINDOW_SLOTS_PER_VALUE = 16  # clearing more would cost more than hashing
    FIRST_CAPACITY = 32
    LARGEST_FORECAST = 512
    SPARSE_SLOT_BITS = 13  # up to here a table fits the L2 cache with room to spare

# Odd constants with well-mixed bits. The first is 2**64 divided by the golden ratio, which
# spreads neighbouring integers evenly.
cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL
cdef uint64_t SALT_A = 0xD1B54A32D192ED03ULL
cdef uint64_t SALT_B = 0x8CB92BA72F3D8DD7ULL

# In both kinds of slot, `number` is the index plus one, and 0 marks a free slot.
cdef struct NumberSlot:
    uint64_t key
    uint32_t number

# The first 24 bytes of a value, zero-filled. For a longer value, `c` is a hash of the rest.
cdef struct SpanSlot:
    uint64_t a
    uint64_t b
    uint64_t c
    uint32_t size
    uint32_t number

# Read from position KEY_BYTES - n, this masks all but the first n bytes.
cdef uint8_t KEY_MASKS[2 * KEY_BYTES]
memset(KEY_MASKS, 0xFF, KEY_BYTES)


cdef inline int64_t capacity_of(int slot_bits) noexcept nogil:
    return <int64_t>1 << slot_bits >> (3 if slot_bits <= SPARSE_SLOT_BITS else 1)


cdef Status clear_slots(
    Interner* interner, int64_t slot_size, int64_t coming, Error* error
) noexcept nogil:
    """Make an empty table with room to grow, for the caller to enter the values again.

    `coming` guesses at the new values in the rest of the batch.
    """
    cdef int bits = 6
    while capacity_of(bits) < 2 * interner.count + min(coming, LARGEST_FORECAST):
        bits += 1
    interner.slot_bits = 0
    if make_room(&interner.slots, slot_size << bits, error):
        return FAILED
    memset(interner.slots.data, 0, slot_size << bits)
    interner.slot_bits = bits
    return OK


cdef inline int64_t forecast(int64_t added, int64_t done, int64_t count) noexcept nogil:
    """The new values in the rest of a batch, at the rate so far."""
    return max((count - done) * added // done, 1) if done else min(count, FIRST_CAPACITY)


cdef inline uint64_t number_at(const uint8_t* values, int width, int64_t index) noexcept nogil:
    if width == 4:
        return <int64_t><int32_t>load32(values + 4 * index)  # so that -1 lies next to 0
    return load64(values + 8 * index)


cdef inline NumberSlot* find_number(NumberSlot* slots, int bits, uint64_t key) noexcept nogil:
    """The key's slot, or the free one where it belongs."""
    # Folding first lets doubles, whose low bits are often all zero, use the whole multiplier.
    cdef uint64_t position = ((key ^ (key >> 32)) * GOLDEN) >> (64 - bits)
    while rare(slots[position].key != key) and slots[position].number:
        position = (position + 1) & ((<uint64_t>1 << bits) - 1)
    return &slots[position]


cdef Status rehash_numbers(
    Interner* interner, int width, int64_t coming, Error* error
) noexcept nogil:
    cdef int64_t index
    cdef uint64_t key
    if clear_slots(interner, sizeof(NumberSlot), coming, error) or reserve(
        &interner.values, (capacity_of(interner.slot_bits) - interner.count) * width, error
    ):
        return FAILED
    for index in range(interner.count):
        key = number_at(interner.values.data, width, index)
        find_number(<NumberSlot*>interner.slots.data, interner.slot_bits, key)[0] = NumberSlot(
            key, index + 1
        )
    return OK


cdef Status place_window(
    Interner* interner, const uint8_t* values, int width, int64_t count, Error* error
) noexcept nogil:
    """Around the first values, if they lie close together."""
    cdef int64_t size, index = 0, value = number_at(values, width, 0)
    cdef int64_t least = value, greatest = value
    while index < count:
        value = number_at(values, width, index)
        least, greatest = min(least, value), max(greatest, value)
        index += 1 + count // WINDOW_SAMPLE
    interner.window.size = 0
    if <uint64_t>(greatest - least) > <uint64_t>(count * WINDOW_SLOTS_PER_VALUE // 2):
        return OK
    size = 2 * (greatest - least) + 64
    interner.window_start = least - size // 4
    if extend(&interner.window, 4 * size, error) == NULL:
        return FAILED
    memset(interner.window.data, 0, 4 * size)
    return OK


cdef inline int64_t intern_numbers_until_full(
    Interner* interner, const uint8_t* values, int width, bint has_window, int64_t start,
    int64_t count, uint32_t* indices,
) noexcept nogil:
    cdef uint32_t* window = <uint32_t*>interner.window.data
    cdef uint64_t window_start = interner.window_start, window_size = interner.window.size // 4
    cdef NumberSlot* slots = <NumberSlot*>interner.slots.data
    cdef NumberSlot* slot
    cdef int bits = interner.slot_bits
    cdef int64_t index
    cdef uint64_t key
    for index in range(start, count):
        key = number_at(values, width, index)
        if has_window and expected(key - window_start < window_size and window[key - window_start]):
            indices[index] = window[key - window_start] - 1
            continue
        slot = find_number(slots, bits, key)
        if rare(slot.number == 0):
            if interner.count == capacity_of(bits):
                return index
            memcpy(end_of(&interner.values), &key, width)
            interner.values.size += width
            interner.count += 1
            slot[0] = NumberSlot(key, interner.count)
        if has_window and key - window_start < window_size:
            window[key - window_start] = slot.number
        indices[index] = slot.number - 1
    return count


cdef Status intern_numbers(
    Interner* interner, const uint8_t* values, int width, int64_t count, uint32_t* indices,
    Error* error,
) noexcept nogil:
    """Numbers are 4 or 8 bytes wide, and equal if their bits are."""
    cdef int64_t done = 0, before = interner.count
    cdef bint stale = interner.slot_bits == 0
    if count and stale and place_window(interner, values, width, count, error):
        return FAILED
    while done < count:
        if stale and rehash_numbers(
            interner, width, forecast(interner.count - before, done, count), error
        ):
            return FAILED
        if interner.window.size and width == 4:
            done = intern_numbers_until_full(interner, values, 4, True, done, count, indices)
        elif interner.window.size:
            done = intern_numbers_until_full(interner, values, 8, True, done, count, indices)
        elif width == 4:
            done = intern_numbers_until_full(interner, values, 4, False, done, count, indices)
        else:
            done = intern_numbers_until_full(interner, values, 8, False, done, count, indices)
        stale = True
    return OK


cdef uint64_t hash_tail(Span value) noexcept nogil:
    """Covers everything after the first 16 bytes of a value longer than KEY_BYTES."""
    cdef const uint8_t* position = value.data + 16
    cdef const uint8_t* last = value.data + value.size - 16
    cdef uint64_t state = GOLDEN
    while position < last:
        state = fold_multiply(load64(position) ^ SALT_A, load64(position + 8) ^ state)
        position += 16
    return fold_multiply(load64(last) ^ SALT_B, load64(last + 8) ^ state)


cdef inline SpanSlot key_of(Span value) noexcept nogil:
    cdef const uint8_t* masks = KEY_MASKS + KEY_BYTES - min(value.size, KEY_BYTES)
    return SpanSlot(
        load64(value.data) & load64(masks),
        load64(value.data + 8) & load64(masks + 8),
        load64(value.data + 16) & load64(masks + 16)
        if expected(value.size <= KEY_BYTES) else hash_tail(value),
        value.size,
        0,
    )


cdef inline SpanSlot* find_span(
    const Interner* interner, SpanSlot* slots, int bits, SpanSlot key, Span value
) noexcept nogil:
    cdef uint64_t mixed = fold_multiply(key.a ^ SALT_A, key.b ^ SALT_B) + key.c + key.size
    cdef uint64_t position = ((mixed ^ (mixed >> 32)) * GOLDEN) >> (64 - bits)
    cdef SpanSlot* slot = &slots[position]
    while slot.number and (
        rare((slot.a ^ key.a) | (slot.b ^ key.b) | (slot.c ^ key.c) | (slot.size ^ key.size) != 0)
        or (
            value.size > KEY_BYTES
            and memcmp(interned_span(interner, slot.number - 1).data, value.data, value.size) != 0
        )
    ):
        position = (position + 1) & ((<uint64_t>1 << bits) - 1)
        slot = &slots[position]
    return slot


cdef Status rehash_spans(Interner* interner, int64_t coming, Error* error) noexcept nogil:
    cdef int64_t index
    cdef SpanSlot key
    cdef Span value
    if clear_slots(interner, sizeof(SpanSlot), coming, error) or reserve(
        &interner.entries, (capacity_of(interner.slot_bits) - interner.count) * sizeof(Entry), error
    ):
        return FAILED
    for index in range(interner.count):
        value = interned_span(interner, index)
        key = key_of(value)
        key.number = index + 1
        find_span(interner, <SpanSlot*>interner.slots.data, interner.slot_bits, key, value)[0] = key
    return OK


cdef Status add_span(Interner* interner, Span value, Error* error) noexcept nogil:
    if interner.values.size + value.size > INT32_MAX:
        return fail(error, ARRAY_FULL, "a dictionary holds more than 2 GiB")
    if reserve(&interner.values, value.size, error):
        return FAILED
    copy_padded(end_of(&interner.values), value.data, value.size)
    (<Entry*>end_of(&interner.entries))[0] = Entry(interner.values.size, value.size)
    interner.values.size += value.size
    interner.entries.size += sizeof(Entry)
    interner.count += 1
    return OK


cdef Status intern_spans(
    Interner* interner, const Span* values, int64_t count, uint32_t* indices, Error* error
) noexcept nogil:
    if interner.slot_bits == 0 and rehash_spans(interner, forecast(0, 0, count), error):
        return FAILED
    cdef SpanSlot* slots = <SpanSlot*>interner.slots.data
    cdef SpanSlot* slot
    cdef SpanSlot key
    cdef int bits = interner.slot_bits
    cdef int64_t index, before = interner.count
    for index in range(count):
        key = key_of(values[index])
        slot = find_span(interner, slots, bits, key, values[index])
        if expected(slot.number):
            indices[index] = slot.number - 1
            continue
        if add_span(interner, values[index], error):
            return FAILED
        indices[index] = interner.count - 1
        key.number = interner.count
        slot[0] = key
        if interner.count == capacity_of(bits):
            if rehash_spans(interner, forecast(interner.count - before, index + 1, count), error):
                return FAILED
            slots, bits = <SpanSlot*>interner.slots.data, interner.slot_bits
    return OK


cdef void truncate_interner(Interner* interner, int64_t count) noexcept nogil:
    """Forget all but the first `count` values. The table is rebuilt when it is next needed."""
    if count == interner.count:
        interner.slot_bits *= count > 0  # an empty table may be wanted for another kind of value
        return
    if interner.entries.size:
        interner.values.size = (<Entry*>interner.entries.data)[count].start
        interner.entries.size = count * sizeof(Entry)
    else:
        interner.values.size = interner.values.size // interner.count * count
    interner.count = count
    interner.slot_bits = 0


cdef void release_table(Interner* interner) noexcept nogil:
    """Keep only the values. The table is rebuilt when it is next needed."""
    release(&interner.slots)
    release(&interner.window)
    interner.slot_bits = 0


cdef void release_interner(Interner* interner) noexcept nogil:
    release(&interner.values)
    release(&interner.entries)
    release_table(interner)
    memset(interner, 0, sizeof(Interner))

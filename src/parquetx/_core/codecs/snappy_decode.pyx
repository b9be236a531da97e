"""Decodes raw Snappy, several blocks at a time.

Each element's tag says where the next one starts, so one stream keeps the processor waiting for
loads. Here up to four streams, the lanes, take turns, and a short element of any kind runs the
same instructions, so that no mispredicted branch stalls them all.

Safety: an element is started only while source and target are both before their ends. Unless it
is a long literal, which is checked in full, it then stays within PADDING of them. One that crosses
an end stops its lane beyond that end, and only a lane that stops exactly at both is accepted.
"""

from libc.stdint cimport UINT32_MAX, int64_t, intptr_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from parquetx._core.bits cimport load32, load64, low_bits, rare, store64
from parquetx._core.codecs.block cimport BLOCKS_AT_ONCE
from parquetx._core.codecs.snappy_format cimport (
    COPY_1,
    COPY_4,
    KIND_MASK,
    LITERAL,
    LONGEST_COPY,
    LONGEST_SHORT_LITERAL,
)
from parquetx._core.cursor cimport Cursor, cursor_over, read_varint

cdef enum:
    VECTOR = 16
    # Bytes that the common path moves for each element, whatever its length.
    NARROW = VECTOR
    WIDE = 2 * VECTOR

# What each tag means. For a literal, the offset comes out as zero.
cdef struct Tags:
    int64_t size[256]  # of the element, in the source
    int64_t length[256]  # in the target
    uint32_t offset_mask[256]  # for the four bytes after the tag
    uint32_t offset_high[256]
    # The least offset at which one NARROW or WIDE move does the element's work. A single
    # comparison so rules out long elements, overlapping copies and an offset of zero.
    uint32_t least_offset[2][256]

cdef struct Lane:
    const uint8_t* source
    const uint8_t* source_end
    uint8_t* target
    uint8_t* target_start
    uint8_t* target_end
    int block

cdef Tags tags
# For patterns of 1 to 8 bytes: the factor that repeats one across a word, and the number of bytes
# in the whole repeats that a word holds.
cdef uint64_t repeat_factors[9]
cdef uint8_t repeat_strides[9]


cdef void fill_tables() noexcept:
    cdef int tag, kind, length, size, at
    cdef uint32_t least
    for tag in range(256):
        kind = tag & KIND_MASK
        length = 4 + (tag >> 2 & 7) if kind == COPY_1 else 1 + (tag >> 2)
        size = length if kind == LITERAL else 1 << (kind - 1)
        least = 0 if kind == LITERAL else length
        tags.size[tag] = 1 + size
        tags.length[tag] = length
        tags.offset_mask[tag] = 0 if kind == LITERAL else low_bits(8 * size)
        tags.offset_high[tag] = tag >> 5 << 8 if kind == COPY_1 else 0
        tags.least_offset[0][tag] = least if length <= NARROW else UINT32_MAX
        tags.least_offset[1][tag] = least if length <= WIDE else UINT32_MAX
    for size in range(1, 9):
        repeat_strides[size] = 8 - 8 % size
        for at in range(8):
            repeat_factors[size] |= <uint64_t>(at % size == 0) << 8 * at


fill_tables()


cdef inline void move(uint8_t* target, const uint8_t* origin, int width) noexcept nogil:
    """Loads come before stores: a load of bytes that were just stored would have to wait."""
    cdef uint8_t low[VECTOR]
    cdef uint8_t high[VECTOR]
    memcpy(low, origin, VECTOR)
    if width == WIDE:
        memcpy(high, origin + VECTOR, VECTOR)
    memcpy(target, low, VECTOR)
    if width == WIDE:
        memcpy(target + VECTOR, high, VECTOR)


cdef inline void repeat(uint8_t* target, uint64_t offset) noexcept nogil:
    """Continue the last `offset` bytes for at least LONGEST_COPY, and less than PADDING, more."""
    cdef const uint8_t* origin = target - offset
    cdef uint8_t pattern[VECTOR]
    cdef uint64_t word, stride
    cdef int index
    if offset <= 8:
        word = (load64(origin) & (<uint64_t>-1 >> (64 - 8 * offset))) * repeat_factors[offset]
        stride = repeat_strides[offset]
        for index in range(8):
            store64(target + index * stride, word)
        if stride < 8:
            for index in range(8, 13):  # the shortest stride is 5
                store64(target + index * stride, word)
    elif offset < VECTOR:
        memcpy(pattern, origin, VECTOR)
        for index in range(8):
            memcpy(target + index * offset, pattern, VECTOR)
    else:
        for index in range(LONGEST_COPY // VECTOR):
            move(target + index * VECTOR, origin + index * VECTOR, VECTOR)


cdef inline bint step(
    const Lane* lane, const uint8_t** source, uint8_t** target, int width, bint alone
) noexcept nogil:
    """Decode one element. False at an end, at a long literal and at a bad offset."""
    if rare(source[0] >= lane.source_end) or rare(target[0] >= lane.target_end):
        return False
    cdef uint64_t tag = source[0][0], kind = tag & KIND_MASK
    cdef const uint8_t* body = source[0] + 1
    cdef uint32_t offset = load32(body) & tags.offset_mask[tag] | tags.offset_high[tag]
    # Signed, because a bad offset may reach below address zero.
    cdef intptr_t origin = <intptr_t>target[0] - offset
    if rare(origin < <intptr_t>lane.target_start):
        return False

    if not rare(offset < tags.least_offset[width == WIDE][tag]):
        move(target[0], body if kind == LITERAL else <uint8_t*>origin, width)
    elif offset:
        repeat(target[0], offset)
    elif kind == LITERAL and tags.length[tag] <= LONGEST_SHORT_LITERAL:
        memcpy(target[0], body, 4 * VECTOR)
    else:
        return False

    # With no other lane to fill the wait, arithmetic finds the next tag sooner than a load.
    if alone and not rare(kind == COPY_4):
        source[0] = body + ((tag >> 2) + 1 if kind == LITERAL else kind)
    else:
        source[0] += tags.size[tag]
    target[0] += tags.length[tag]
    return True


cdef inline Lane* take_turns(Lane* lanes, int count, int width) noexcept nogil:
    """Step until a lane stops, and give that lane. Spelled out so that positions get registers."""
    cdef const uint8_t* sources[BLOCKS_AT_ONCE]
    cdef uint8_t* targets[BLOCKS_AT_ONCE]
    cdef int index, stopped = -1
    for index in range(count):
        sources[index], targets[index] = lanes[index].source, lanes[index].target
    while stopped < 0:
        if not step(&lanes[0], &sources[0], &targets[0], width, count == 1):
            stopped = 0
        elif count > 1 and not step(&lanes[1], &sources[1], &targets[1], width, False):
            stopped = 1
        elif count > 2 and not step(&lanes[2], &sources[2], &targets[2], width, False):
            stopped = 2
        elif count > 3 and not step(&lanes[3], &sources[3], &targets[3], width, False):
            stopped = 3
    for index in range(count):
        lanes[index].source, lanes[index].target = sources[index], targets[index]
    return &lanes[stopped]


cdef bint copy_long_literal(Lane* lane) noexcept nogil:
    """False, with the lane unchanged, unless it stands at a long literal that fits."""
    if lane.source >= lane.source_end:
        return False
    cdef int tag = lane.source[0]
    cdef int64_t length_size = tags.length[tag] - LONGEST_SHORT_LITERAL
    if tag & KIND_MASK != LITERAL or length_size <= 0:
        return False
    cdef int64_t length = 1 + (load32(lane.source + 1) & low_bits(8 * length_size))
    cdef const uint8_t* body = lane.source + 1 + length_size
    if length > lane.source_end - body or length > lane.target_end - lane.target:
        return False
    memcpy(lane.target, body, length)
    lane.source = body + length
    lane.target += length
    return True


cdef inline Lane* run(Lane* lanes, int count, int width) noexcept nogil:
    """Decode until a lane is finished or corrupt, and give that lane."""
    cdef Lane* lane
    while True:
        if count == 4:
            lane = take_turns(lanes, 4, width)
        elif count == 3:
            lane = take_turns(lanes, 3, width)
        elif count == 2:
            lane = take_turns(lanes, 2, width)
        else:
            lane = take_turns(lanes, 1, width)
        if not copy_long_literal(lane):
            return lane


cdef bint has_long_elements(const Lane* lanes, int count) noexcept nogil:
    """A guess from the ratio. Short copies alone seldom shrink a block to 2/5 of its size."""
    cdef int index
    for index in range(count):
        if (
            2 * (lanes[index].target_end - lanes[index].target)
            > 5 * (lanes[index].source_end - lanes[index].source)
        ):
            return True
    return False


cdef int decode_blocks(Block* blocks, int count) noexcept nogil:
    cdef Lane lanes[BLOCKS_AT_ONCE]
    cdef Lane* lane
    cdef Cursor cursor
    cdef uint64_t size
    cdef uint8_t* target
    cdef int index
    for index in range(count):
        cursor = cursor_over(blocks[index].source, blocks[index].source_size)
        size = read_varint(&cursor)
        if cursor.failed or size > UINT32_MAX or size != <uint64_t>blocks[index].target_size:
            return index
        target = blocks[index].target
        lanes[index] = Lane(cursor.position, cursor.end, target, target, target + size, index)
    while count:
        if has_long_elements(lanes, count):
            lane = run(lanes, count, WIDE)
        else:
            lane = run(lanes, count, NARROW)
        if lane.source != lane.source_end or lane.target != lane.target_end:
            return lane.block
        count -= 1
        lane[0] = lanes[count]
    return -1

"""The RLE/bit-packing hybrid, for levels, dictionary indices and booleans.

    data     = run*
    run      = repeated | packed
    repeated = varint(count << 1)       value, in as many whole bytes as `width` needs
    packed   = varint(groups << 1 | 1)  groups * 8 values of `width` bits
"""

from libc.stdint cimport INT32_MAX, uint64_t
from libc.string cimport memcpy, memset

from parquetx._core.bits cimport (
    bytes_for_bits,
    copy_bits,
    load32,
    load64,
    low_bits,
    popcount,
    put_run,
    store32,
    trailing_zeros,
)
from parquetx._core.cursor cimport MAX_VARINT_SIZE, read_varint, remaining, take, write_varint
from parquetx._core.encodings.bitpack cimport (
    pack_bytes,
    pack_words,
    unpack_bytes,
    unpack_one,
    unpack_words,
)
from parquetx._core.parquet cimport BATCH, BATCH_ROOM
from parquetx._core.runtime.memory cimport end_of, make_room, reserve
from parquetx._core.runtime.status cimport CORRUPT, FAILED, OK, fail


cdef extern from "levels_simd.h" nogil:
    bint all_words_are "px_all_words_are"(const void* words, uint32_t value, int count)


ctypedef fused Value:
    uint8_t
    uint32_t

cdef enum:
    # Leaving a packed run costs two headers and a value. Repeats shorter than this many bits
    # save less than that, and slow every reader down.
    SHORTEST_REPEAT_BITS = 48
    RUN_BLOCK = 128


cdef inline bint next_run(RleDecoder* decoder) noexcept nogil:
    cdef uint64_t header = read_varint(&decoder.input)
    cdef int64_t count = min(header >> 1, <uint64_t>INT32_MAX), size
    cdef const uint8_t* value
    if header & 1:
        decoder.left = 8 * count
        size = count * decoder.width
        if size > remaining(&decoder.input):
            # Impala and others leave out the padding of the last group.
            size = remaining(&decoder.input)
            decoder.left = 8 * size // decoder.width
        decoder.packed = take(&decoder.input, size)
        decoder.position = 0
    else:
        value = take(&decoder.input, bytes_for_bits(decoder.width))
        if decoder.input.failed:
            return False
        decoder.packed = NULL
        decoder.left = count
        # Not cut to `width` bits: callers check values against their own limit.
        decoder.value = load32(value) & low_bits(8 * bytes_for_bits(decoder.width))
    return not decoder.input.failed


cdef inline void fill(Value* target, Value value, int64_t count) noexcept nogil:
    """Stores whole vectors, so that a short run costs no tail loop."""
    cdef Value* end = target + count
    cdef size_t lane
    while target < end:
        for lane in range(64 // sizeof(Value)):
            target[lane] = value
        target += 64 // sizeof(Value)


cdef inline void unpack_run(RleDecoder* decoder, Value* target, int64_t count) noexcept nogil:
    cdef int64_t index, head = min(-decoder.position & 7, count)
    for index in range(head):
        target[index] = unpack_one(decoder.packed, decoder.width, decoder.position + index)
    cdef const uint8_t* source = decoder.packed + (decoder.position + head) // 8 * decoder.width
    if Value is uint8_t:
        unpack_bytes(source, decoder.width, target + head, (count - head + 7) >> 3)
    else:
        unpack_words(source, decoder.width, target + head, (count - head + 7) >> 3)
    decoder.position += count


cdef inline bint decode(RleDecoder* shared, Value* target, int64_t count) noexcept nogil:
    cdef RleDecoder decoder = shared[0]  # a local copy, which stores to `target` cannot alias
    cdef int64_t step
    while count > 0:
        if decoder.left == 0 and not next_run(&decoder):
            return False
        step = min(count, decoder.left)
        if decoder.packed != NULL:
            unpack_run(&decoder, target, step)
        else:
            fill(target, <Value>decoder.value, step)
        decoder.left -= step
        target += step
        count -= step
    shared[0] = decoder
    return True


cdef bint decode_words(RleDecoder* decoder, uint32_t* target, int64_t count) noexcept nogil:
    return decode(decoder, target, count)


cdef bint decode_bytes(RleDecoder* decoder, uint8_t* target, int64_t count) noexcept nogil:
    return decode(decoder, target, count)


cdef bint decode_bits(
    RleDecoder* shared, uint8_t* bitmap, int64_t start, int64_t count, int64_t* ones
) noexcept nogil:
    """Append one-bit values to a bitmap. A repeated value above 1 is a failure too."""
    cdef RleDecoder decoder = shared[0]
    cdef int64_t step, found = 0
    while count > 0:
        if decoder.left == 0 and not next_run(&decoder):
            return False
        step = min(count, decoder.left)
        if decoder.packed != NULL:
            found += copy_bits(bitmap, start, decoder.packed, decoder.position, step)
            decoder.position += step
        elif decoder.value > 1:
            return False
        else:
            put_run(bitmap, start, step, decoder.value)
            found += step * decoder.value
        decoder.left -= step
        start += step
        count -= step
    shared[0] = decoder
    ones[0] = found
    return True


cdef bint gather_words(
    RleDecoder* shared, int64_t count, const uint16_t* positions, int64_t wanted_count,
    uint32_t* target
) noexcept nogil:
    """Of the next `count` values, decode only those at the rising positions `positions`."""
    cdef RleDecoder decoder = shared[0]
    cdef int64_t step, done = 0, taken = 0
    while done < count:
        if decoder.left == 0 and not next_run(&decoder):
            return False
        step = min(count - done, decoder.left)
        while taken < wanted_count and positions[taken] < done + step:
            target[taken] = decoder.value if decoder.packed == NULL else unpack_one(
                decoder.packed, decoder.width, decoder.position + positions[taken] - done
            )
            taken += 1
        decoder.position += step
        decoder.left -= step
        done += step
    shared[0] = decoder
    return True


cdef uint32_t highest_word(RleDecoder decoder, int64_t count) noexcept nogil:
    """Of the next `count` values, or of as many as there are."""
    cdef uint32_t words[BATCH_ROOM]
    cdef uint32_t highest = 0
    cdef int64_t index, step
    while count > 0 and (decoder.left or next_run(&decoder)):
        step = min(count, decoder.left, <int64_t>BATCH)
        decode(&decoder, &words[0], step)
        for index in range(step):
            highest = max(highest, words[index])
        count -= step
    return highest


cdef bint skip_runs(RleDecoder* decoder, int64_t count) noexcept nogil:
    cdef int64_t step
    while count > 0:
        if decoder.left == 0 and not next_run(decoder):
            return False
        step = min(count, decoder.left)
        decoder.position += step
        decoder.left -= step
        count -= step
    return True


cdef int64_t skip_rows(RleDecoder* shared, int64_t count, int64_t* rows) noexcept nogil:
    """As `span_of_rows`, for repetition levels of one bit, which are passed without decoding them.

    Gives the number of levels passed, or FAILED if they end early or are out of range.
    """
    cdef RleDecoder decoder = shared[0]
    cdef int64_t step, found, done = 0, allowed = rows[0]
    cdef uint64_t starts
    while done < count:
        if decoder.left == 0 and not next_run(&decoder):
            return FAILED
        step, found = min(count - done, decoder.left), 0
        if decoder.packed != NULL:
            step = min(step, 56)
            starts = ~load64(decoder.packed + (decoder.position >> 3)) >> (decoder.position & 7)
            starts &= low_bits(step)
            found = popcount(starts)
            if found > allowed:
                for _ in range(allowed):
                    starts &= starts - 1
                step = trailing_zeros(starts)
        elif decoder.value == 0:
            step, found = min(step, allowed), step
        elif decoder.value > 1:
            return FAILED
        decoder.position += step
        decoder.left -= step
        done += step
        if found > allowed:
            allowed = 0
            break
        allowed -= found
    shared[0], rows[0] = decoder, allowed
    return done


cdef bint take_repeats(RleDecoder* decoder, uint32_t value, int64_t count) noexcept nogil:
    """Consume `count` values if one run shows that they all equal `value`."""
    if decoder.left == 0 and not next_run(decoder):
        return False
    if decoder.packed != NULL or decoder.value != value or decoder.left < count:
        return False
    decoder.left -= count
    return True


cdef inline uint8_t* write_repeated(
    uint8_t* target, uint32_t value, int64_t count, int width
) noexcept nogil:
    target = write_varint(target, count << 1)
    store32(target, value)
    return target + bytes_for_bits(width)


cdef inline uint8_t* write_packed(
    uint8_t* target, const Value* values, int64_t count, int width
) noexcept nogil:
    cdef Value last_group[8]
    cdef int64_t whole = count >> 3, groups = (count + 7) >> 3
    if count == 0:
        return target
    target = write_varint(target, groups << 1 | 1)
    pack(values, width, target, whole)
    if groups > whole:
        memset(last_group, 0, sizeof(last_group))
        memcpy(last_group, values + 8 * whole, (count & 7) * sizeof(Value))
        pack(&last_group[0], width, target + whole * width, 1)
    return target + groups * width


cdef inline void pack(
    const Value* values, int width, uint8_t* target, int64_t groups
) noexcept nogil:
    if Value is uint8_t:
        pack_bytes(values, width, target, groups)
    else:
        pack_words(values, width, target, groups)


cdef inline bint is_group_of(const Value* values, Value value) noexcept nogil:
    """Whether eight values all equal `value`."""
    if Value is uint8_t:
        return load64(values) == value * 0x0101010101010101ULL
    else:
        return all_words_are(values, value, 8)


cdef inline bint is_run_of(const Value* values, Value value, int64_t count) noexcept nogil:
    """Of eight or more values. No branch depends on them, as near misses are common."""
    cdef bint is_run = is_group_of(values + count - 8, value)
    cdef int64_t start
    for start in range(0, count - 8, 8):
        is_run &= is_group_of(values + start, value)
    return is_run


cdef inline int64_t distance_to_run(const Value* values, int64_t count) noexcept nogil:
    """Any run of `count` that starts at a later group within these values covers the last eight."""
    cdef bint may_run = is_group_of(values + count - 8, values[count - 1])
    return (count & ~7) - ((count & ~7) - 8) * may_run


cdef inline bint is_block_of(const Value* values, Value value) noexcept nogil:
    """Whether RUN_BLOCK bytes of values all equal `value`."""
    return all_words_are(values, value * 0x01010101U if Value is uint8_t else value, RUN_BLOCK // 4)


cdef inline Status encode(
    const Value* values, int64_t count, int width, Buffer* output, Error* error
) noexcept nogil:
    # Each run but the last has at least eight values, and a header of one byte unless it is long.
    if reserve(output, (count // 8 + 1) * (width + 1) + MAX_VARINT_SIZE, error):
        return FAILED
    cdef uint8_t* target = end_of(output)
    cdef int64_t shortest = max(8, SHORTEST_REPEAT_BITS // max(width, 1))
    cdef int64_t written = 0, position = 0, block = RUN_BLOCK // sizeof(Value), end
    cdef Value value
    # A packed run holds whole groups, so a repeat can start only at every eighth value.
    while position + shortest <= count:
        value = values[position]
        if not is_run_of(values + position, value, shortest):
            position += 8 if shortest < 16 else distance_to_run(values + position, shortest)
            continue
        end = position + shortest
        while end + block <= count and is_block_of(values + end, value):
            end += block
        while end + 8 <= count and is_group_of(values + end, value):
            end += 8
        while end < count and values[end] == value:
            end += 1
        target = write_packed(target, values + written, position - written, width)
        target = write_repeated(target, value, end - position, width)
        written = position = end
    target = write_packed(target, values + written, count - written, width)
    output.size = target - output.data
    return OK


cdef Status encode_words(
    const uint32_t* values, int64_t count, int width, Buffer* output, Error* error
) noexcept nogil:
    return encode(values, count, width, output, error)


cdef Status encode_bytes(
    const uint8_t* values, int64_t count, int width, Buffer* output, Error* error
) noexcept nogil:
    return encode(values, count, width, output, error)


cdef Status convert_bit_packed(
    Cursor* input, int64_t count, int width, Buffer* output, Error* error
) noexcept nogil:
    """Rewrite deprecated BIT_PACKED levels, whose bits run from high to low, as one packed run."""
    cdef const uint8_t* source = take(input, bytes_for_bits(count * width))
    cdef int64_t bit, mirrored, groups = (count + 7) >> 3
    if source == NULL:
        return fail(error, CORRUPT, "the page ends inside its levels")
    if make_room(output, MAX_VARINT_SIZE + groups * width, error):
        return FAILED
    cdef uint8_t* target = write_varint(output.data, groups << 1 | 1)
    memset(target, 0, groups * width)
    for bit in range(count * width):
        mirrored = bit + width - 1 - 2 * (bit % width)
        target[mirrored >> 3] |= ((source[bit >> 3] >> (7 - (bit & 7))) & 1) << (mirrored & 7)
    output.size = target + groups * width - output.data
    return OK

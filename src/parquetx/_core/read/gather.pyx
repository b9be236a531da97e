"""Narrows a batch to its wanted rows, while its values are still encoded.

The gathered values become a small page of their own, so that nothing after this knows of gaps.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from parquetx._core.arrow.abi cimport Span
from parquetx._core.bits cimport get_bit, low_bits, popcount, trailing_zeros
from parquetx._core.cursor cimport cursor_over, take
from parquetx._core.encodings.bitpack cimport pack_words
from parquetx._core.encodings.dictionary cimport gather
from parquetx._core.encodings.levels cimport at_least
from parquetx._core.encodings.plain cimport encode_byte_array, pass_byte_arrays, read_byte_array
from parquetx._core.encodings.rle cimport decode_words, gather_words, rle_decoder
from parquetx._core.parquet cimport BATCH_ROOM
from parquetx._core.read.values cimport (
    BOOLEAN_RUNS,
    INDICES,
    LENGTHS_AND_BYTES,
    PLAIN_VALUES,
    ends_early,
)
from parquetx._core.runtime.memory cimport Buffer, extend, make_room
from parquetx._core.runtime.status cimport FAILED, OK


cdef enum:
    MANY_BITS = 20  # of 64. From here on, a step for each byte beats a step for each bit.

# For each value of a byte, the positions of its set bits.
cdef uint16_t SET_BITS[256][8]


cdef void list_bits_of_bytes() noexcept nogil:
    cdef int byte, bit
    for byte in range(256):
        for bit in range(8):
            if byte >> bit & 1:
                SET_BITS[byte][popcount(byte & low_bits(bit))] = bit


list_bits_of_bytes()


cdef inline void list_many_bits(uint64_t bits, int64_t first, uint16_t* positions) noexcept nogil:
    """It writes up to eight positions too many."""
    cdef uint16_t lanes[8]
    cdef int byte, lane
    for byte in range(8):
        for lane in range(8):
            lanes[lane] = SET_BITS[bits & 0xFF][lane] + <uint16_t>(first + 8 * byte)
        memcpy(positions, lanes, sizeof(lanes))
        positions += popcount(bits & 0xFF)
        bits >>= 8


cdef inline int list_bits(uint64_t bits, int64_t first, uint16_t* positions) noexcept nogil:
    """Lists three at a time, set or not, as the count in a word cannot be predicted."""
    cdef int lane, count = popcount(bits)
    if count >= MANY_BITS:
        list_many_bits(bits, first, positions)
        return count
    while True:
        for lane in range(3):
            positions[lane] = first + trailing_zeros(bits | <uint64_t>1 << 63)
            bits &= bits - 1
        if not bits:
            return count
        positions += 3


cdef Positions gather_entries(
    const RowSet* wanted, int64_t first_row, LevelBatch levels, uint16_t* positions
) noexcept nogil:
    """`first_row` is the next row to start. Entries before its first are of the row before it."""
    cdef int64_t entry = 0, count = 0, bit = first_row - wanted.origin - 1
    cdef uint64_t bits
    if levels.repetitions != NULL:
        for entry in range(levels.count):
            bit += levels.repetitions[entry] == 0
            positions[count] = entry
            count += get_bit(<uint8_t*>wanted.words, bit)
        return Positions(positions, count, levels.count)
    # Words are taken as they lie in the bitmap, so the first starts before the batch.
    cdef const uint64_t* word = wanted.words + ((first_row - wanted.origin) >> 6)
    entry = -(first_row & 63)
    bits = word[0] & ~low_bits(-entry)
    while entry + 64 < levels.count:
        count += list_bits(bits, entry, positions + count)
        word += 1
        entry += 64
        bits = word[0]
    count += list_bits(bits & low_bits(levels.count - entry), entry, positions + count)
    return Positions(positions, count, levels.count)


cdef void narrow_to_values(
    Positions* chosen, const uint8_t* definitions, int highest
) noexcept nogil:
    """From positions among entries to positions among the values of those that have one."""
    cdef int64_t entry = 0, values = 0, taken = 0, count = 0, lane
    cdef uint64_t present
    while entry < chosen.total:
        present = at_least(definitions + entry, highest) & low_bits(chosen.total - entry)
        while taken < chosen.count and chosen.positions[taken] < entry + 64:
            lane = chosen.positions[taken] - entry
            chosen.positions[count] = values + popcount(present & ((<uint64_t>1 << lane) - 1))
            count += present >> lane & 1
            taken += 1
        values += popcount(present)
        entry += 64
    chosen.count, chosen.total = count, values


cdef inline void close_gaps(uint32_t* words, Positions chosen) noexcept nogil:
    """Where few are left out, most eights of words are neighbours, and move at once."""
    cdef const uint16_t* positions = chosen.positions
    cdef uint32_t eight[8]
    cdef int64_t index, done = 0
    if chosen.total - chosen.count < chosen.total // 16:
        while done + 8 <= chosen.count:
            if positions[done + 7] - positions[done] == 7:
                memcpy(eight, words + positions[done], sizeof(eight))
                memcpy(words + done, eight, sizeof(eight))
            else:
                for index in range(8):
                    words[done + index] = words[positions[done + index]]
            done += 8
    for index in range(done, chosen.count):
        words[index] = words[positions[index]]


cdef Status gather_runs(ValueDecoder* decoder, Positions chosen, Error* error) noexcept nogil:
    cdef uint32_t booleans[BATCH_ROOM]
    cdef int64_t index
    cdef bint is_dense = chosen.count > chosen.total // 8  # then unpacking all at once is faster
    if make_room(&decoder.gathered, 4 * (BATCH_ROOM if is_dense else chosen.count), error):
        return FAILED
    cdef uint32_t* words = <uint32_t*>decoder.gathered.data if decoder.form == INDICES else booleans
    if is_dense:
        if not decode_words(&decoder.runs, words, chosen.total):
            return ends_early(error)
        close_gaps(words, chosen)
    elif not gather_words(&decoder.runs, chosen.total, chosen.positions, chosen.count, words):
        return ends_early(error)
    if decoder.form == BOOLEAN_RUNS:
        for index in range(chosen.count):
            if words[index] > 1:
                return ends_early(error)
        for index in range(8):
            words[chosen.count + index] = 0
        pack_words(words, 1, decoder.gathered.data, (chosen.count + 7) >> 3)
    return OK


cdef Status gather_fixed(ValueDecoder* decoder, Positions chosen, Error* error) noexcept nogil:
    cdef int64_t index, width = decoder.leaf.plain_width
    cdef uint32_t indices[BATCH_ROOM]
    cdef const uint8_t* values = take(&decoder.input, chosen.total * width)
    if decoder.input.failed:
        return ends_early(error)
    if extend(&decoder.gathered, chosen.count * width, error) == NULL:
        return FAILED
    for index in range(chosen.count):
        indices[index] = chosen.positions[index]
    gather(values, width, indices, chosen.count, decoder.gathered.data)
    return OK


cdef inline Status keep(Buffer* gathered, Span value, Error* error) noexcept nogil:
    cdef uint8_t* target = extend(gathered, 4 + value.size, error)
    if target == NULL:
        return FAILED
    encode_byte_array(target, value)
    return OK


cdef Status gather_byte_arrays(
    ValueDecoder* decoder, Positions chosen, Error* error
) noexcept nogil:
    cdef int64_t index, done = 0
    cdef Span value
    for index in range(chosen.count):
        pass_byte_arrays(&decoder.input, chosen.positions[index] - done)
        value = read_byte_array(&decoder.input)
        if decoder.input.failed:
            return ends_early(error)
        if keep(&decoder.gathered, value, error):
            return FAILED
        done = chosen.positions[index] + 1
    pass_byte_arrays(&decoder.input, chosen.total - done)
    return ends_early(error) if decoder.input.failed else OK


cdef Status gather_by_lengths(ValueDecoder* decoder, Positions chosen, Error* error) noexcept nogil:
    cdef const uint32_t* lengths = <const uint32_t*>take(&decoder.lengths, 4 * chosen.total)
    cdef int64_t starts[BATCH_ROOM]
    cdef int64_t index, position, size = 0
    if decoder.lengths.failed:
        return ends_early(error)
    for index in range(chosen.total):
        starts[index] = size
        size += lengths[index]
    cdef const uint8_t* data = take(&decoder.input, size)
    if decoder.input.failed:
        return ends_early(error)
    for index in range(chosen.count):
        position = chosen.positions[index]
        if keep(&decoder.gathered, Span(data + starts[position], lengths[position]), error):
            return FAILED
    return OK


cdef Status gather_values(
    ValueDecoder* decoder, Positions chosen, ValueCursor* after, Error* error
) noexcept nogil:
    """Leaves the decoder with only the gathered values, until `resume_values`."""
    cdef bint in_runs = decoder.form == INDICES or decoder.form == BOOLEAN_RUNS
    cdef Status status
    if make_room(&decoder.gathered, 0, error):
        return FAILED
    if in_runs:
        status = gather_runs(decoder, chosen, error)
    elif decoder.form == LENGTHS_AND_BYTES:
        status = gather_by_lengths(decoder, chosen, error)
    elif decoder.leaf.plain_width:
        status = gather_fixed(decoder, chosen, error)
    else:
        status = gather_byte_arrays(decoder, chosen, error)
    after.form, after.input, after.runs = decoder.form, decoder.input, decoder.runs
    decoder.input = cursor_over(decoder.gathered.data, decoder.gathered.size)
    if in_runs:
        decoder.runs = rle_decoder(cursor_over(NULL, 0), 32 if decoder.form == INDICES else 1)
        decoder.runs.packed, decoder.runs.left = decoder.gathered.data, chosen.count
    else:
        decoder.form = PLAIN_VALUES
    return status

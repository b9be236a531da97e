"""Narrows a batch to its wanted rows, while its values are still encoded.

The picked values become a small page of their own, so that nothing after this knows of gaps.
"""

from libc.stdint cimport uint32_t, uint64_t

from parquetx._core.arrow.abi cimport Span
from parquetx._core.bits cimport get_bit, low_bits, popcount, trailing_zeros
from parquetx._core.cursor cimport cursor_over, take
from parquetx._core.encodings.bitpack cimport pack_words
from parquetx._core.encodings.dictionary cimport gather
from parquetx._core.encodings.levels cimport at_least
from parquetx._core.encodings.plain cimport encode_byte_array, pass_byte_arrays, read_byte_array
from parquetx._core.encodings.rle cimport decode_words, pick_words, rle_decoder
from parquetx._core.memory cimport Buffer, extend, make_room
from parquetx._core.parquet cimport BATCH_ROOM
from parquetx._core.read.row_set cimport bits_from
from parquetx._core.read.values cimport (
    BOOLEAN_RUNS,
    INDICES,
    LENGTHS_AND_BYTES,
    PLAIN_VALUES,
    ends_early,
)
from parquetx._core.status cimport FAILED, OK


cdef Picks pick_entries(
    const RowSet* wanted, int64_t first_row, Levels levels, uint16_t* positions
) noexcept nogil:
    """`first_row` is the next row to start. Entries before its first are of the row before it."""
    cdef int64_t entry = 0, count = 0, bit = first_row - wanted.origin - 1
    cdef uint64_t bits
    cdef uint16_t* next
    cdef int lane
    if levels.repetitions != NULL:
        for entry in range(levels.count):
            bit += levels.repetitions[entry] == 0
            positions[count] = entry
            count += get_bit(<uint8_t*>wanted.words, bit)
        return Picks(positions, count, levels.count)
    while entry < levels.count:
        bits = bits_from(wanted, first_row + entry, first_row + levels.count)
        next = positions + count
        count += popcount(bits)
        while True:  # four at a time, wanted or not, as the count in a word cannot be predicted
            for lane in range(4):
                next[lane] = entry + trailing_zeros(bits | <uint64_t>1 << 63)
                bits &= bits - 1
            if not bits:
                break
            next += 4
        entry += 64
    return Picks(positions, count, levels.count)


cdef void to_value_picks(Picks* picks, const uint8_t* definitions, int highest) noexcept nogil:
    """From positions among entries to positions among the values of those that have one."""
    cdef int64_t entry = 0, values = 0, pick = 0, count = 0, lane
    cdef uint64_t present
    while entry < picks.total:
        present = at_least(definitions + entry, highest) & low_bits(picks.total - entry)
        while pick < picks.count and picks.positions[pick] < entry + 64:
            lane = picks.positions[pick] - entry
            picks.positions[count] = values + popcount(present & ((<uint64_t>1 << lane) - 1))
            count += present >> lane & 1
            pick += 1
        values += popcount(present)
        entry += 64
    picks.count, picks.total = count, values


cdef Status pick_runs(ValueDecoder* decoder, Picks picks, Error* error) noexcept nogil:
    cdef uint32_t booleans[BATCH_ROOM]
    cdef int64_t index
    cdef bint is_dense = picks.count > picks.total // 8  # then unpacking all at once is faster
    if make_room(&decoder.picked, 4 * (BATCH_ROOM if is_dense else picks.count), error):
        return FAILED
    cdef uint32_t* words = <uint32_t*>decoder.picked.data if decoder.form == INDICES else booleans
    if is_dense:
        if not decode_words(&decoder.runs, words, picks.total):
            return ends_early(error)
        for index in range(picks.count):
            words[index] = words[picks.positions[index]]
    elif not pick_words(&decoder.runs, picks.total, picks.positions, picks.count, words):
        return ends_early(error)
    if decoder.form == BOOLEAN_RUNS:
        for index in range(picks.count):
            if words[index] > 1:
                return ends_early(error)
        for index in range(8):
            words[picks.count + index] = 0
        pack_words(words, 1, decoder.picked.data, (picks.count + 7) >> 3)
    return OK


cdef Status pick_fixed(ValueDecoder* decoder, Picks picks, Error* error) noexcept nogil:
    cdef int64_t index, width = decoder.leaf.plain_width
    cdef uint32_t indices[BATCH_ROOM]
    cdef const uint8_t* values = take(&decoder.input, picks.total * width)
    if decoder.input.failed:
        return ends_early(error)
    if extend(&decoder.picked, picks.count * width, error) == NULL:
        return FAILED
    for index in range(picks.count):
        indices[index] = picks.positions[index]
    gather(values, width, indices, picks.count, decoder.picked.data)
    return OK


cdef inline Status keep(Buffer* picked, Span value, Error* error) noexcept nogil:
    cdef uint8_t* target = extend(picked, 4 + value.size, error)
    if target == NULL:
        return FAILED
    encode_byte_array(target, value)
    return OK


cdef Status pick_byte_arrays(ValueDecoder* decoder, Picks picks, Error* error) noexcept nogil:
    cdef int64_t index, done = 0
    cdef Span value
    for index in range(picks.count):
        pass_byte_arrays(&decoder.input, picks.positions[index] - done)
        value = read_byte_array(&decoder.input)
        if decoder.input.failed:
            return ends_early(error)
        if keep(&decoder.picked, value, error):
            return FAILED
        done = picks.positions[index] + 1
    pass_byte_arrays(&decoder.input, picks.total - done)
    return ends_early(error) if decoder.input.failed else OK


cdef Status pick_by_lengths(ValueDecoder* decoder, Picks picks, Error* error) noexcept nogil:
    cdef const uint32_t* lengths = <const uint32_t*>take(&decoder.lengths, 4 * picks.total)
    cdef int64_t starts[BATCH_ROOM]
    cdef int64_t index, position, size = 0
    if decoder.lengths.failed:
        return ends_early(error)
    for index in range(picks.total):
        starts[index] = size
        size += lengths[index]
    cdef const uint8_t* data = take(&decoder.input, size)
    if decoder.input.failed:
        return ends_early(error)
    for index in range(picks.count):
        position = picks.positions[index]
        if keep(&decoder.picked, Span(data + starts[position], lengths[position]), error):
            return FAILED
    return OK


cdef Status pick_values(
    ValueDecoder* decoder, Picks picks, Place* after, Error* error
) noexcept nogil:
    """Leaves the decoder with only the picked values, until `resume_values`."""
    cdef bint in_runs = decoder.form == INDICES or decoder.form == BOOLEAN_RUNS
    cdef Status status
    if make_room(&decoder.picked, 0, error):
        return FAILED
    if in_runs:
        status = pick_runs(decoder, picks, error)
    elif decoder.form == LENGTHS_AND_BYTES:
        status = pick_by_lengths(decoder, picks, error)
    elif decoder.leaf.plain_width:
        status = pick_fixed(decoder, picks, error)
    else:
        status = pick_byte_arrays(decoder, picks, error)
    after.form, after.input, after.runs = decoder.form, decoder.input, decoder.runs
    decoder.input = cursor_over(decoder.picked.data, decoder.picked.size)
    if in_runs:
        decoder.runs = rle_decoder(cursor_over(NULL, 0), 32 if decoder.form == INDICES else 1)
        decoder.runs.packed, decoder.runs.left = decoder.picked.data, picks.count
    else:
        decoder.form = PLAIN_VALUES
    return status

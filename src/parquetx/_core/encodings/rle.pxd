from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from parquetx._core.cursor cimport Cursor
from parquetx._core.runtime.memory cimport Buffer
from parquetx._core.runtime.status cimport Error, Status

cdef struct RleDecoder:
    Cursor input
    int width
    int64_t left  # values left in the current run
    const uint8_t* packed  # the current run's bits, or NULL if it repeats `value`
    int64_t position  # values already taken from `packed`
    uint32_t value


cdef inline RleDecoder rle_decoder(Cursor input, int width) noexcept nogil:
    """`input` lies in a padded Buffer, and `width` is at most that of the values to decode."""
    cdef RleDecoder decoder
    decoder.input, decoder.width = input, width
    decoder.left, decoder.packed, decoder.position, decoder.value = 0, NULL, 0, 0
    return decoder


# Each gives False if the input ends first. Targets need 64 bytes of room after `count` values.
cdef bint decode_words(RleDecoder* decoder, uint32_t* target, int64_t count) noexcept nogil
cdef bint decode_bytes(RleDecoder* decoder, uint8_t* target, int64_t count) noexcept nogil
cdef bint decode_bits(
    RleDecoder* decoder, uint8_t* bitmap, int64_t start, int64_t count, int64_t* ones
) noexcept nogil
cdef bint gather_words(
    RleDecoder* decoder, int64_t count, const uint16_t* positions, int64_t wanted_count,
    uint32_t* target
) noexcept nogil
cdef uint32_t highest_word(RleDecoder decoder, int64_t count) noexcept nogil
cdef bint skip_runs(RleDecoder* decoder, int64_t count) noexcept nogil
cdef int64_t skip_rows(RleDecoder* decoder, int64_t count, int64_t* rows) noexcept nogil

cdef bint take_repeats(RleDecoder* decoder, uint32_t value, int64_t count) noexcept nogil

cdef Status encode_words(
    const uint32_t* values, int64_t count, int width, Buffer* output, Error* error
) noexcept nogil
cdef Status encode_bytes(
    const uint8_t* values, int64_t count, int width, Buffer* output, Error* error
) noexcept nogil

cdef Status convert_bit_packed(
    Cursor* input, int64_t count, int width, Buffer* output, Error* error
) noexcept nogil

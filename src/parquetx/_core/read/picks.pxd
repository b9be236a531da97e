from libc.stdint cimport int64_t, uint8_t, uint16_t

from parquetx._core.cursor cimport Cursor
from parquetx._core.encodings.rle cimport RleDecoder
from parquetx._core.read.nested cimport Levels
from parquetx._core.read.row_set cimport RowSet
from parquetx._core.read.values cimport Form, ValueDecoder
from parquetx._core.status cimport Error, Status

# Rising positions among the `total` entries or values of a batch.
cdef struct Picks:
    uint16_t* positions
    int64_t count
    int64_t total

# Where a value decoder stands in its page.
cdef struct Place:
    Form form
    Cursor input
    RleDecoder runs


cdef Picks pick_entries(
    const RowSet* wanted, int64_t first_row, Levels levels, uint16_t* positions
) noexcept nogil
cdef void to_value_picks(Picks* picks, const uint8_t* definitions, int highest) noexcept nogil
cdef Status pick_values(
    ValueDecoder* decoder, Picks picks, Place* after, Error* error
) noexcept nogil


cdef inline const uint8_t* pick_levels(
    const uint8_t* levels, Picks picks, uint8_t* picked
) noexcept nogil:
    cdef int64_t index
    if levels == NULL:
        return NULL
    for index in range(picks.count):
        picked[index] = levels[picks.positions[index]]
    return picked


cdef inline void resume_values(ValueDecoder* decoder, const Place* place) noexcept nogil:
    decoder.form, decoder.input, decoder.runs = place.form, place.input, place.runs

# Single elements of fixed-width and dictionary arrays. An index counts from the first element.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t

from parquetx._core.arrow.abi cimport ArrowArray
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.bits cimport load16, load32, load64, low_bits


cdef inline const uint8_t* fixed_at(
    const ArrowArray* array, int64_t width, int64_t index
) noexcept nogil:
    return <const uint8_t*>array.buffers[1] + (array.offset + index) * width


cdef inline int64_t signed_at(const ArrowArray* array, int64_t width, int64_t index) noexcept nogil:
    cdef const uint8_t* value = fixed_at(array, width, index)
    if width == 8:
        return load64(value)
    if width == 4:
        return <int32_t>load32(value)
    return <int16_t>load16(value) if width == 2 else <int8_t>value[0]


cdef inline int64_t dictionary_index(
    ArrowField field, const ArrowArray* array, int64_t index
) except -1:
    """Where in its dictionary a valid element lies."""
    cdef int64_t position = signed_at(array, field.width, index)
    if position < 0 and field.format.isupper():  # an unsigned index type
        position &= low_bits(8 * field.width)
    if not 0 <= position < array.dictionary.length:
        raise ValueError(f"{field.name!r} has the index {position}, outside its dictionary")
    return position

# Skips a long run of similar structs, such as the column chunks of a wide file.
#
# Where a struct ends depends only on its headers, the sizes of its binaries and lists, and the top
# bit of each byte of its integers. Those bits are its shape. Bytes that have the shape of a valid
# struct are a valid struct of the same size, and comparing takes a tenth of the time of parsing.

from libc.stdint cimport int64_t, uint8_t

from parquetx._core.cursor cimport Cursor

cdef enum:
    LARGEST_SHAPE = 256
    SHAPE_SLOTS = 8

cdef struct Shape:
    int64_t size
    uint8_t mask[LARGEST_SHAPE]
    uint8_t sample[LARGEST_SHAPE]

cdef struct Shapes:
    int64_t learned
    int64_t misses
    Shape slots[SHAPE_SLOTS]


cdef inline void forget_shapes(Shapes* shapes) noexcept nogil:
    shapes.learned = shapes.misses = 0


cdef void skip_similar_struct(Cursor* input, Shapes* shapes) noexcept nogil

from libc.stdint cimport int64_t, uint32_t

from parquetx._core.arrow.abi cimport ArrowArray, Layout
from parquetx._core.status cimport Error, Status

# The type of a source array, in a form that needs no GIL. It serves one thread at a time.
cdef struct Shape:
    Layout layout
    int64_t width  # as in ArrowField
    bint is_map
    bint is_ordered
    bint keeps_entries  # whether the target holds the whole of the source's dictionary
    Shape* children
    Shape* dictionary

# `count` slots of an array: `shift` plus each of `rows`, or a run from `shift` if that is NULL.
cdef struct Picks:
    const uint32_t* rows
    int64_t shift
    int64_t count


cdef Status take(
    Shape* shape, const ArrowArray* source, Picks picks, ArrowArray* target, Error* error
) noexcept nogil

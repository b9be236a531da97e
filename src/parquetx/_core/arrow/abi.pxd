# The structs of Arrow's C data and C stream interfaces, and access to their buffers.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from parquetx._core.bits cimport get_bit, load16, load32, load64

cdef enum:
    FLAG_DICTIONARY_ORDERED = 1
    FLAG_NULLABLE = 2
    FLAG_MAP_KEYS_SORTED = 4
    LONGEST_INLINE_VIEW = 12

cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags
    int64_t n_children
    ArrowSchema** children
    ArrowSchema* dictionary
    void (*release)(ArrowSchema*) noexcept nogil
    void* private_data

cdef struct ArrowArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept nogil
    void* private_data

cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept nogil
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept nogil
    const char* (*get_last_error)(ArrowArrayStream*) noexcept nogil
    void (*release)(ArrowArrayStream*) noexcept nogil
    void* private_data

# One element of a view array. A value of up to 12 bytes lies inline, from `prefix` on.
cdef struct View:
    int32_t length
    uint8_t prefix[4]
    int32_t buffer
    int32_t offset

# How a type's values lie in buffers. A dictionary array has the layout of its indices.
cdef enum Layout:
    ALL_NULL
    BITS
    FIXED
    BINARY
    LARGE_BINARY
    BINARY_VIEW
    STRUCT
    LIST  # maps too
    LARGE_LIST
    LIST_VIEW
    LARGE_LIST_VIEW
    FIXED_LIST
    OTHER_LAYOUT  # unions and run-end encoding, which Parquet cannot hold

cdef struct Span:
    const uint8_t* data
    int64_t size

cdef struct Range:
    int64_t start
    int64_t count


cdef inline bint is_binary(Layout layout) noexcept nogil:
    return BINARY <= layout <= BINARY_VIEW


cdef inline bint is_list(Layout layout) noexcept nogil:
    return LIST <= layout <= FIXED_LIST


cdef inline int offset_width(Layout layout) noexcept nogil:
    return 8 if layout == LARGE_BINARY or layout == LARGE_LIST or layout == LARGE_LIST_VIEW else 4


# Below, an `index` counts from the array's first element: the array's offset is added here.
# None of these takes an array of layout ALL_NULL, which has no buffers.

cdef inline const uint8_t* validity_of(const ArrowArray* array) noexcept nogil:
    """The validity bitmap, or NULL if no element is null."""
    return <const uint8_t*>array.buffers[0] if array.null_count else NULL


cdef inline bint is_valid(const ArrowArray* array, int64_t index) noexcept nogil:
    cdef const uint8_t* validity = validity_of(array)
    return validity == NULL or get_bit(validity, array.offset + index)


cdef inline int64_t number_at(const void* buffer, int width, int64_t position) noexcept nogil:
    if width == 4:
        return (<const int32_t*>buffer)[position]
    return (<const int64_t*>buffer)[position]


cdef inline uint64_t unsigned_at(const void* buffer, int width, int64_t position) noexcept nogil:
    cdef const uint8_t* value = <const uint8_t*>buffer + position * width
    if width == 4:
        return load32(value)
    return value[0] if width == 1 else load16(value) if width == 2 else load64(value)


cdef inline Range extent_at(
    const ArrowArray* array, Layout layout, int64_t list_size, int64_t index
) noexcept nogil:
    """The child elements of a list, or the bytes of a binary value that has offsets."""
    cdef int64_t position = array.offset + index
    if layout == FIXED_LIST:
        return Range(position * list_size, list_size)
    cdef int width = offset_width(layout)
    cdef int64_t start = number_at(array.buffers[1], width, position)
    if layout == LIST_VIEW or layout == LARGE_LIST_VIEW:
        return Range(start, number_at(array.buffers[2], width, position))
    return Range(start, number_at(array.buffers[1], width, position + 1) - start)


cdef inline Span bytes_at(const ArrowArray* array, Layout layout, int64_t index) noexcept nogil:
    cdef const View* view
    cdef Range extent
    if layout != BINARY_VIEW:
        extent = extent_at(array, layout, 0, index)
        return Span(<const uint8_t*>array.buffers[2] + extent.start, extent.count)
    view = <const View*>array.buffers[1] + array.offset + index
    if view.length <= LONGEST_INLINE_VIEW:
        return Span(<const uint8_t*>view + sizeof(int32_t), view.length)
    return Span(<const uint8_t*>array.buffers[2 + view.buffer] + view.offset, view.length)

"""Skipping over Thrift values of any type."""

from parquetx._core.cursor cimport take

cdef enum:
    DEEPEST_NESTING = 32


cdef inline void skip_at_depth(Cursor* input, int type, int depth) noexcept nogil:
    if I16 <= type <= I64:
        read_varint(input)
    elif type == BINARY:
        take(input, read_varint(input))
    elif type != TRUE and type != FALSE:
        skip_other(input, type, depth)


cdef inline void skip_element(Cursor* input, int type, int depth) noexcept nogil:
    """Outside a field header, a boolean takes a byte. So every element takes at least one."""
    skip_at_depth(input, BYTE if type == TRUE or type == FALSE else type, depth)


cdef void skip_other(Cursor* input, int type, int depth) noexcept nogil:
    cdef Field field = Field(0, STOP)
    cdef uint64_t size
    cdef int types
    if depth > DEEPEST_NESTING:
        abandon(input)
    elif type == STRUCT:
        while next_field(input, &field):
            skip_at_depth(input, field.type, depth + 1)
    elif type == LIST or type == SET:
        size = read_list_header(input, &types)
        while size and not input.failed:
            skip_element(input, types, depth + 1)
            size -= 1
    elif type == MAP:
        size = read_varint(input)
        types = read_byte(input) if size else 0
        while size and not input.failed:
            skip_element(input, types >> 4, depth + 1)
            skip_element(input, types & 15, depth + 1)
            size -= 1
    elif type == BYTE or type == DOUBLE or type == UUID:
        take(input, 1 if type == BYTE else 8 if type == DOUBLE else 16)
    else:
        abandon(input)


cdef void skip_value(Cursor* input, int type) noexcept nogil:
    skip_at_depth(input, type, 0)

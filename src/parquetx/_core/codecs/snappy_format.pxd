# The raw Snappy format: the uncompressed size as a varint, then elements. An element starts with
# a tag byte, whose low two bits give its kind:
#
#     LLLLLL00             a literal of L + 1 bytes follows. If L >= 60, the next L - 59 bytes
#                          hold the length less one instead.
#     OOOLLL01 + 1 byte    copy L + 4 bytes; OOO are the high bits of the offset
#     LLLLLL10 + 2 bytes   copy L + 1 bytes
#     LLLLLL11 + 4 bytes   the same
#
# An offset counts back from the end of the output. A copy may be longer than its offset.

cdef enum:
    LITERAL = 0
    COPY_1 = 1
    COPY_2 = 2
    COPY_4 = 3
    KIND_MASK = 3

    LONGEST_SHORT_LITERAL = 60
    LONGEST_COPY = 64

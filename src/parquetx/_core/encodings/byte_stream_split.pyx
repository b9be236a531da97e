"""BYTE_STREAM_SPLIT: byte k of every value goes to stream k, and the streams follow each other."""

from libc.string cimport memcpy

cdef enum:
    # Transposing a tile in a local array, which aliases nothing, lets the compiler vectorise.
    TILE = 64


cdef inline int64_t split_tiles(
    const uint8_t* values, int width, int64_t count, uint8_t* streams
) noexcept nogil:
    cdef uint8_t tile[8][TILE]
    cdef int64_t index, start = 0
    cdef int stream
    while start + TILE <= count:
        for index in range(TILE):
            for stream in range(width):
                tile[stream][index] = values[(start + index) * width + stream]
        for stream in range(width):
            memcpy(streams + stream * count + start, tile[stream], TILE)
        start += TILE
    return start


cdef inline int64_t join_tiles(
    const uint8_t* streams, int width, int64_t count, uint8_t* values
) noexcept nogil:
    cdef uint8_t tile[8][TILE]
    cdef int64_t index, start = 0
    cdef int stream
    while start + TILE <= count:
        for stream in range(width):
            memcpy(tile[stream], streams + stream * count + start, TILE)
        for index in range(TILE):
            for stream in range(width):
                values[(start + index) * width + stream] = tile[stream][index]
        start += TILE
    return start


cdef void split_streams(
    const uint8_t* values, int width, int64_t count, uint8_t* streams
) noexcept nogil:
    cdef int64_t index, done = 0
    cdef int stream
    if width == 4:
        done = split_tiles(values, 4, count, streams)
    elif width == 8:
        done = split_tiles(values, 8, count, streams)
    for stream in range(width):
        for index in range(done, count):
            streams[stream * count + index] = values[index * width + stream]


cdef void join_streams(
    const uint8_t* streams, int width, int64_t count, uint8_t* values
) noexcept nogil:
    cdef int64_t index, done = 0
    cdef int stream
    if width == 4:
        done = join_tiles(streams, 4, count, values)
    elif width == 8:
        done = join_tiles(streams, 8, count, values)
    for stream in range(width):
        for index in range(done, count):
            values[index * width + stream] = streams[stream * count + index]

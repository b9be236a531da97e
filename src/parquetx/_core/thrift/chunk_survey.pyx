"""How a row group is stored, without a Python object for each chunk: there may be millions."""

from libc.stdint cimport int64_t, uint8_t

from parquetx._core.runtime.status cimport Error, reset_error, to_exception
from parquetx._core.thrift.chunk_indexes cimport read_indexes
from parquetx._core.thrift.footer cimport ChunkInfo, Footer

cdef enum:
    VALUE_BYTES = 8
    UNKNOWN_CODEC = 255


def survey_chunks(Footer footer not None, int64_t row_group, list columns not None):
    """The codec of each column, whether each has a bloom filter, and two sizes of them all.

    The first is on disk. The second, decoded, is an estimate: few footers say how large
    dictionary-encoded strings are.
    """
    cdef bytearray codecs = bytearray(len(columns)), filters = bytearray(len(columns))
    cdef int64_t position, index, width
    cdef double stored = 0, decoded = 0  # A footer's numbers could overflow an integer.
    cdef ChunkInfo chunk
    cdef Error error
    footer.checked_row_group(row_group)
    reset_error(&error)
    for position, column in enumerate(columns):
        index, width = column.index, column.type_length
        if footer.read_chunk(row_group, index, &chunk, &error):
            error.row_group = row_group
            raise to_exception(&error).locate(column=column.path)
        codecs[position] = <uint8_t>(chunk.codec if 0 <= chunk.codec < 256 else UNKNOWN_CODEC)
        if read_indexes(footer, row_group, index).bloom_filter.count > 0:
            filters[position] = 1
        stored += chunk.size
        decoded += max(
            <double>chunk.value_count * max(width, VALUE_BYTES),
            <double>max(chunk.uncompressed_size, chunk.byte_array_size, 0),
        )
    return bytes(codecs), bytes(filters), int(stored), int(decoded)

from libc.stdint cimport int64_t, uint8_t

from parquetx._core.arrow.abi cimport ArrowArray
from parquetx._core.encodings.rle cimport RleDecoder
from parquetx._core.parquet cimport BATCH_ROOM
from parquetx._core.memory cimport Buffer
from parquetx._core.pool cimport Worker
from parquetx._core.read.nested cimport Levels
from parquetx._core.read.output cimport Output
from parquetx._core.read.page cimport Page, PageReader
from parquetx._core.read.shape cimport MAX_DEPTH, Leaf, Node
from parquetx._core.read.values cimport ValueDecoder
from parquetx._core.status cimport Error, Status
from parquetx._core.thrift.footer cimport ChunkInfo

# Where decoded rows go: the leaf array, and the arrays above it that this column fills.
cdef struct Target:
    Output* output
    const Node* leaf_node
    int container_count
    const Node* containers[MAX_DEPTH]
    ArrowArray* container_arrays[MAX_DEPTH]

# A position in a column chunk. A zeroed struct with `pages.source` set is ready for `open_chunk`.
cdef struct ColumnDecoder:
    const Leaf* leaf  # NULL until a chunk is open, and after a failure
    int64_t row  # the next one
    int64_t row_count
    int64_t value_count
    int64_t values_ahead  # in the pages after the current one
    PageReader pages
    # The current page.
    int ordinal
    int64_t levels_left
    bint in_place  # its values were loaded straight into the output
    RleDecoder repetitions
    RleDecoder definitions
    Buffer converted_repetitions
    Buffer converted_definitions
    ValueDecoder values
    # A row ends only where the next one starts, so repetition levels are decoded ahead.
    uint8_t held[BATCH_ROOM]
    int held_start
    int held_end


cdef Status open_chunk(
    ColumnDecoder* decoder, const Leaf* leaf, const ChunkInfo* chunk, int64_t row_count,
    int64_t data_end, Error* error,
) noexcept nogil
cdef Status read_rows(
    ColumnDecoder* decoder, int64_t count, const Target* target, Worker* worker
) noexcept nogil

# For those who want levels and values, and not arrays.
cdef Status reach_entry(ColumnDecoder* decoder, Worker* worker) noexcept nogil
cdef Status read_levels(
    ColumnDecoder* decoder, int64_t* rows, int64_t most, uint8_t* definitions, Levels* levels,
    Error* error,
) noexcept nogil
cdef Status count_rows(
    ColumnDecoder* decoder, const Page* page, int64_t* rows, Error* error
) noexcept nogil
cdef void release_decoder(ColumnDecoder* decoder) noexcept nogil

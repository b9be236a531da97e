# The enums of parquet.thrift that kernels need.

cdef enum PhysicalType:
    BOOLEAN = 0
    INT32 = 1
    INT64 = 2
    INT96 = 3
    FLOAT = 4
    DOUBLE = 5
    BYTE_ARRAY = 6
    FIXED_LEN_BYTE_ARRAY = 7

cdef enum Encoding:
    PLAIN = 0
    PLAIN_DICTIONARY = 2
    RLE = 3
    BIT_PACKED = 4
    DELTA_BINARY_PACKED = 5
    DELTA_LENGTH_BYTE_ARRAY = 6
    DELTA_BYTE_ARRAY = 7
    RLE_DICTIONARY = 8
    BYTE_STREAM_SPLIT = 9
    ALP = 10

cdef enum Codec:
    UNCOMPRESSED = 0
    SNAPPY = 1
    GZIP = 2
    LZO = 3
    BROTLI = 4
    LZ4 = 5
    ZSTD = 6
    LZ4_RAW = 7

cdef enum PageType:
    DATA_PAGE = 0
    INDEX_PAGE = 1
    DICTIONARY_PAGE = 2
    DATA_PAGE_V2 = 3

cdef enum:
    MAGIC_SIZE = 4
    # Kernels hand each other at most this many values at a time, so that they stay in L1 cache.
    BATCH = 2048
    # Scratch arrays have this many spare elements, for kernels that store whole words or vectors.
    BATCH_ROOM = BATCH + 64


cdef inline int plain_width(int physical, int type_length) noexcept nogil:
    """Bytes of one PLAIN value; 0 for booleans and byte arrays."""
    if physical == INT32 or physical == FLOAT:
        return 4
    if physical == INT64 or physical == DOUBLE:
        return 8
    if physical == INT96:
        return 12
    return type_length if physical == FIXED_LEN_BYTE_ARRAY else 0

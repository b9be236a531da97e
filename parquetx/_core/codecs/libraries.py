"""The codecs that are called through Python. Each function fills `target` and gives the size."""

import struct
from collections.abc import Callable

import cramjam

from parquetx.errors import CorruptFileError

_HADOOP_SIZE = struct.Struct(">I")


def _copy(data: bytes, target: memoryview) -> int:
    if len(data) <= len(target):
        target[: len(data)] = data
    return len(data)


def _compress_snappy(source: memoryview, target: memoryview, level: int) -> int:
    import snappy

    return _copy(snappy.compress(source), target)


def _decompress_snappy(source: memoryview, target: memoryview) -> int:
    import snappy

    try:
        # Checked first, as the library allocates whatever the data claims.
        if cramjam.snappy.decompress_raw_len(source) != len(target):
            return -1
        return _copy(snappy.uncompress(source), target)
    except snappy.UncompressError:
        return -1


def _compress_lz4_raw(source: memoryview, target: memoryview, level: int) -> int:
    if level < 3:  # the lowest level of LZ4's high-compression mode
        return cramjam.lz4.compress_block_into(source, target, store_size=False)
    return cramjam.lz4.compress_block_into(
        source, target, mode="high_compression", compression=level, store_size=False
    )


def _decompress_lz4_raw(source: memoryview, target: memoryview) -> int:
    return cramjam.lz4.decompress_block_into(source, target, output_len=len(target))


def _decompress_hadoop_frames(source: memoryview, target: memoryview) -> bool:
    """A frame is its uncompressed size, then blocks, each after its own compressed size."""
    frame_left = 0
    while len(source) >= _HADOOP_SIZE.size:
        (size,) = _HADOOP_SIZE.unpack_from(source)
        source = source[_HADOOP_SIZE.size :]
        if size > len(source if frame_left else target):
            return False
        if not frame_left:
            frame_left = size
            continue
        try:
            filled = _decompress_lz4_raw(source[:size], target[:frame_left])
        except cramjam.DecompressionError:
            return False
        source, target, frame_left = source[size:], target[filled:], frame_left - filled
    return not source and not target


def _decompress_old_lz4(source: memoryview, target: memoryview) -> int:
    """parquet-java wraps blocks in Hadoop's frames; early parquet-cpp wrote one bare block."""
    if _decompress_hadoop_frames(source, target):
        return len(target)
    return _decompress_lz4_raw(source, target)


COMPRESSORS: dict[str, Callable[[memoryview, memoryview, int], int]] = {
    "SNAPPY": _compress_snappy,
    "GZIP": cramjam.gzip.compress_into,
    "BROTLI": cramjam.brotli.compress_into,
    "LZ4_RAW": _compress_lz4_raw,
}

_DECOMPRESSORS: dict[str, Callable[[memoryview, memoryview], int]] = {
    "SNAPPY": _decompress_snappy,
    "GZIP": cramjam.gzip.decompress_into,
    "BROTLI": cramjam.brotli.decompress_into,
    "LZ4": _decompress_old_lz4,
    "LZ4_RAW": _decompress_lz4_raw,
}


def decompress(codec: str, source: memoryview, target: memoryview) -> None:
    try:
        size = _DECOMPRESSORS[codec](source, target)
    except cramjam.DecompressionError as error:
        raise CorruptFileError(f"the page's {codec} data is damaged: {error}") from None
    if size != len(target):
        raise CorruptFileError(f"the page's {codec} data is damaged or not of the stated size")

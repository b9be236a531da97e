"""Opens what pyarrow takes as a file to read."""

import io
import os
from typing import Any

import pyarrow as pa

from parquetx._core.io.files import CallbackSource, DescriptorSource, MemorySource, Source
from parquetx._core.runtime.budget import MemoryBudget
from parquetx.encryption.option import DecryptionLike, location_of
from parquetx.errors import naming
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.footer import read_footer
from parquetx.metadata.stored import with_keys_of
from parquetx.parquet.files import FileAddress
from parquetx.read.fragment import Fragment
from parquetx.read.properties import DEFAULTS
from parquetx.read.source import decrypted, open_source, open_with_footer, source_name


def open_file(
    place: FileAddress, decryption: DecryptionLike | None, metadata: FileMetaData | None = None
) -> Fragment:
    """With `metadata`, the file's own footer is read only if `decryption` must check it."""
    name = source_name(place.where)
    if decryption is not None:
        metadata = None
    with naming(name):
        footer = None
        try:
            if metadata is None and isinstance(place.where, str):
                footer, source = open_with_footer(*place, None, MemoryBudget(DEFAULTS))
            else:
                source = _source_of(place.where) or open_source(*place)
        except IsADirectoryError:
            raise IsADirectoryError(
                f"Cannot open for reading: path {name!r} is a directory"
            ) from None
        if metadata is not None:  # It is checked against this file.
            return Fragment(source, name, with_keys_of(metadata, metadata.to_bytes(), source.size))
        if footer is None:
            footer, source = read_footer(source, MemoryBudget(DEFAULTS))
        location = None if decryption is None else location_of(*place, None)
        return Fragment(source, name, FileMetaData(decrypted(footer, decryption, location)))


def _source_of(file: Any) -> Source | None:
    """For the files that workers can read side by side, and mostly without the GIL."""
    if isinstance(file, Source):
        return file
    if isinstance(file, pa.BufferReader | pa.MemoryMappedFile):
        position = file.tell()
        file.seek(0)
        memory = memoryview(file.read_buffer())
        file.seek(position)
        return MemorySource(memory.cast("B") if memory.nbytes else b"")
    if isinstance(file, pa.OSFile) or _is_plain_file(file):
        size = os.fstat(file.fileno()).st_size
        return DescriptorSource(os.dup(file.fileno()), size) if size else None
    if isinstance(file, pa.NativeFile) and file.seekable():
        return CallbackSource(lambda offset, size: file.read_at(size, offset), file.size())
    return None


def prefetching(file: pa.NativeFile) -> Source:
    """For a file that may be remote. Its reads are joined, and several are made at once."""
    from parquetx.read.remote import TAIL_SIZE, PrefetchingSource

    def fetch(start: int, stop: int) -> Any:
        stream, parts, missing = file.get_stream(start, stop - start), [], stop - start
        while missing:
            # Unlike `read_at`, this reuses the memory of pyarrow's pool.
            if not (part := stream.read_buffer(missing)).size:
                raise OSError(f"the file has been cut short, to less than {stop} bytes")
            parts.append(part)
            missing -= part.size
        return memoryview(parts[0]).cast("B") if len(parts) == 1 else b"".join(parts)

    size = file.size()
    return PrefetchingSource(fetch, size, fetch(max(size - TAIL_SIZE, 0), size))


def _is_plain_file(file: object) -> bool:
    """As `open(path, "rb")` gives it. A subclass may change the bytes."""
    return type(file) is io.BufferedReader and type(file.raw) is io.FileIO

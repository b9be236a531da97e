"""A column chunk's pages: fetched through a small window, decrypted, checked and decompressed."""

from libc.stdint cimport INT64_MAX, uint32_t
from libc.string cimport memcpy, memmove

from parquetx._core.arrow.abi cimport Span
from parquetx._core.bits cimport load32
from parquetx._core.codecs.block cimport BLOCKS_AT_ONCE, Block
from parquetx._core.codecs.codec cimport decompress, decompress_start, highest_ratio
from parquetx._core.codecs.crc32 cimport crc32
from parquetx._core.codecs.snappy_literal cimport only_literal
from parquetx._core.codecs.zstd_decode cimport is_mostly_literals, is_mostly_runs
from parquetx._core.cursor cimport cursor_over
from parquetx._core.encryption.chunk cimport ChunkDecryptor
from parquetx._core.encryption.cipher cimport LENGTH_SIZE
from parquetx._core.io.files cimport Source
from parquetx._core.parquet cimport DICTIONARY_PAGE, SNAPPY, UNCOMPRESSED, ZSTD
from parquetx._core.runtime.budget cimport check_page_size
from parquetx._core.runtime.cpu cimport use_avx2
from parquetx._core.runtime.memory cimport PADDING, end_of, make_room, release, reserve
from parquetx._core.runtime.status cimport CORRUPT, FAILED, LIMIT, OK, discard_error, fail
from parquetx._core.thrift.page_header cimport read_page_header

cdef enum:
    USUAL_HEADER = 1 << 10  # statistics can make a header much longer
    SMALL_READ = 64 << 10  # takes about as long as two system calls
    LARGEST_BATCH = 4 << 20
    FULL_ZSTD_BATCH = 1 << 20  # has a block for each of the decoder's lanes


cdef void open_pages(PageReader* reader, const ChunkInfo* chunk, int64_t data_end) noexcept nogil:
    reader.codec = chunk.codec
    reader.next_offset = reader.window_start = chunk.start
    reader.end = reader.limit = chunk.start + chunk.size
    reader.horizon, reader.data_end = INT64_MAX, data_end
    reader.window.size = reader.next_ordinal = reader.head = reader.tail = 0


cdef void seek_page(PageReader* reader, int64_t offset, int ordinal) noexcept nogil:
    """Go on at a page that lies ahead in the chunk."""
    if offset < reader.window_start:
        reader.window_start, reader.window.size = offset, 0
    reader.next_offset, reader.next_ordinal = offset, ordinal
    reader.head = reader.tail = 0


cdef void release_pages(PageReader* reader) noexcept nogil:
    release(&reader.window)
    release(&reader.decrypted)
    release(&reader.bodies)


cdef inline int64_t window_end(const PageReader* reader) noexcept nogil:
    return reader.window_start + reader.window.size


cdef inline const uint8_t* in_window(const PageReader* reader, int64_t offset) noexcept nogil:
    return reader.window.data + (offset - reader.window_start)


cdef Status fetch(
    PageReader* reader, int64_t start, int64_t end, int64_t ahead, Error* error
) noexcept nogil:
    """Make the window cover [start, end). It only moves forward; pointers into it go stale."""
    if end <= window_end(reader):
        return OK
    cdef int64_t kept = max(window_end(reader) - start, 0)
    if kept and start != reader.window_start:
        memmove(reader.window.data, in_window(reader, start), kept)
    reader.window_start, reader.window.size = start, kept
    # No guess goes past the chunk's stated end: in a remote file, that takes another request.
    cdef int64_t furthest = min(max(end, reader.end), reader.limit)
    if end > reader.horizon:
        end += USUAL_HEADER
    elif reader.limit - start < SMALL_READ:
        end = reader.horizon
    else:
        end = min(end + max(ahead, (<Source>reader.source).read_ahead), reader.horizon)
    end = min(end, furthest)
    cdef int64_t missing = end - start - kept
    if reserve(&reader.window, missing, error) or (<Source>reader.source).read_into(
        end_of(&reader.window), start + kept, missing, error
    ):
        return FAILED
    reader.window.size += missing
    return OK


cdef Status read_plain_header(
    PageReader* reader, int64_t keep, ChunkPage* page, Error* error
) noexcept nogil:
    cdef int64_t start = reader.next_offset, guess = USUAL_HEADER // 8
    cdef Cursor input
    if start < reader.end:
        guess = min(guess, reader.end - start)
    if start < reader.horizon:
        guess = min(guess, reader.horizon - start)
    while True:
        if fetch(reader, keep, min(start + guess, reader.limit), USUAL_HEADER, error):
            return FAILED
        input = cursor_over(in_window(reader, start), window_end(reader) - start)
        if read_page_header(&input, &page.header):
            break
        if not input.failed or window_end(reader) == reader.limit:
            return fail(
                error, CORRUPT, "the page header at offset %lld is damaged", <long long>start
            )
        guess = 8 * (window_end(reader) - start)
    page.offset = start + (input.position - in_window(reader, start))
    page.end = page.offset + page.header.compressed_size
    return OK


cdef Status read_encrypted_header(
    PageReader* reader, int64_t keep, ChunkPage* page, Error* error
) noexcept nogil:
    cdef int64_t start = reader.next_offset, size = 0
    if reader.limit - start >= LENGTH_SIZE:
        if fetch(reader, keep, start + LENGTH_SIZE, USUAL_HEADER, error):
            return FAILED
        size = LENGTH_SIZE + <int64_t>load32(in_window(reader, start))
    size = size if size <= reader.limit - start else 0  # which does not decrypt
    if fetch(reader, keep, start + size, 0, error) or (
        <ChunkDecryptor>reader.decryptor
    ).decrypt_header(Span(in_window(reader, start), size), page.ordinal, &page.header, error):
        return FAILED
    page.offset = start + size
    page.end = page.offset + page.header.compressed_size
    page.end += (<ChunkDecryptor>reader.decryptor).cipher.page_overhead
    if reader.codec == UNCOMPRESSED and (
        page.header.compressed_size != page.header.uncompressed_size
    ):
        return fail(error, CORRUPT, "the page's size does not fit the encryption algorithm")
    return OK


cdef Status read_header(
    PageReader* reader, int64_t keep, ChunkPage* page, Error* error
) noexcept nogil:
    """Parse the next header, keeping the window's bytes from `keep`."""
    cdef int64_t start = reader.next_offset
    page.ordinal, page.loaded = reader.next_ordinal, False
    if (read_encrypted_header if reader.decryptor else read_plain_header)(
        reader, keep, page, error
    ):
        error.page = page.ordinal
        return FAILED
    if page.header.type == DICTIONARY_PAGE and page.ordinal == 0:
        # parquet-mr before 1.2.9 left this header out of the chunk's size.
        reader.limit = min(reader.end + page.offset - start, reader.data_end)
    if page.end > reader.limit:
        return fail(error, CORRUPT, "the page runs past the end of its column chunk")
    if level_size(page) > min(page.header.compressed_size, page.header.uncompressed_size):
        return fail(error, CORRUPT, "the page's levels are longer than the page")
    return OK


cdef Status check_size(
    const PageReader* reader, const ChunkPage* page, Error* error
) noexcept nogil:
    """Before any memory is taken for the page."""
    cdef int64_t size = body_size(reader, page)
    if size > stored_size(page) * highest_ratio(reader.codec):
        fail(
            error, CORRUPT, "the page claims %lld bytes, which %lld compressed bytes cannot hold",
            <long long>size, <long long>stored_size(page),
        )
    elif check_page_size(reader.limits, size + level_size(page), error) == OK:
        return OK
    error.page = page.ordinal
    return FAILED


cdef inline void enqueue(PageReader* reader) noexcept nogil:
    reader.next_offset = reader.queue[reader.tail].end
    reader.next_ordinal += 1
    reader.tail += 1


cdef Status peek_page(PageReader* reader, ChunkPage** page, Error* error) noexcept nogil:
    """Give the next page with its header, or NULL at the end of the chunk."""
    page[0] = NULL
    if reader.head == reader.tail:
        reader.head = reader.tail = 0
        if reader.next_offset >= reader.end:
            return OK
        if read_header(reader, reader.next_offset, &reader.queue[0], error):
            error.page = reader.next_ordinal
            return FAILED
        enqueue(reader)
    page[0] = &reader.queue[reader.head]
    return OK


cdef inline int64_t level_size(const ChunkPage* page) noexcept nogil:
    """Of the levels that a version 2 page keeps outside its compressed part."""
    return page.header.repetition_size + page.header.definition_size


cdef inline bint is_compressed(const PageReader* reader, const ChunkPage* page) noexcept nogil:
    # parquet-cpp before 2.0 marked its compressed version 2 pages as uncompressed.
    return reader.codec != UNCOMPRESSED and (
        page.header.is_compressed or page.header.compressed_size != page.header.uncompressed_size
    )


cdef inline int64_t stored_size(const ChunkPage* page) noexcept nogil:
    return page.header.compressed_size - level_size(page)


cdef inline int64_t body_size(const PageReader* reader, const ChunkPage* page) noexcept nogil:
    if is_compressed(reader, page):
        return page.header.uncompressed_size - level_size(page)
    return stored_size(page)


cdef inline const uint8_t* stored_levels(
    const PageReader* reader, const ChunkPage* page
) noexcept nogil:
    if reader.decryptor:
        return reader.decrypted.data + page.decrypted_start
    return in_window(reader, page.offset)


cdef inline const uint8_t* stored_values(
    const PageReader* reader, const ChunkPage* page
) noexcept nogil:
    return stored_levels(reader, page) + level_size(page)


cdef inline Block block_of(
    const PageReader* reader, const ChunkPage* page, uint8_t* target
) noexcept nogil:
    return Block(stored_values(reader, page), stored_size(page), target, body_size(reader, page))


cdef Status decrypt_pages(PageReader* reader, int count, Error* error) noexcept nogil:
    """So many from the head of the queue, which the window has whole."""
    cdef ChunkPage* page
    cdef Span stored
    cdef int index
    reader.decrypted.size = 0
    for index in range(reader.head, reader.head + count if reader.decryptor else 0):
        page = &reader.queue[index]
        page.decrypted_start = reader.decrypted.size
        stored = Span(in_window(reader, page.offset), page.end - page.offset)
        if (<ChunkDecryptor>reader.decryptor).decrypt_body(
            stored, page.ordinal, &page.header, &reader.decrypted, error
        ):
            error.page = page.ordinal
            return FAILED
        # The checksum is that of the ciphertext, and says nothing of the page from here on.
        if wants_checksum(reader, page) and crc32(0, stored.data, stored.size) != (
            page.header.checksum
        ):
            return wrong_checksum(page, error)
        page.header.has_checksum = False
    return OK


cdef Status fetch_page(PageReader* reader, int64_t ahead, Error* error) noexcept nogil:
    cdef ChunkPage* page = &reader.queue[reader.head]
    if fetch(reader, page.offset, page.end, ahead, error) or decrypt_pages(reader, 1, error):
        return FAILED
    page.levels = cursor_over(stored_levels(reader, page), level_size(page))
    return OK


cdef Status load_stored(PageReader* reader, Cursor* stored, Error* error) noexcept nogil:
    """Give the page's bytes after its header, decrypted and checked but not decompressed."""
    cdef ChunkPage* page = &reader.queue[reader.head]
    if not page.loaded and (
        fetch_page(reader, USUAL_HEADER, error)
        or verify_checksum(reader, page, stored_values(reader, page), error)
    ):
        return FAILED
    stored[0] = cursor_over(stored_levels(reader, page), page.header.compressed_size)
    return OK


cdef Status load_levels(PageReader* reader, Error* error) noexcept nogil:
    """Fetch a version 2 page's levels, without its values unless they are encrypted together."""
    cdef ChunkPage* page = &reader.queue[reader.head]
    if page.loaded:
        return OK
    if reader.decryptor:
        return fetch_page(reader, 0, error)
    if fetch(reader, page.offset, page.offset + level_size(page), 0, error):
        return FAILED
    page.levels = cursor_over(in_window(reader, page.offset), level_size(page))
    return OK


cdef inline bint wants_checksum(const PageReader* reader, const ChunkPage* page) noexcept nogil:
    return page.header.has_checksum and reader.limits.verify_checksums


cdef Status wrong_checksum(const ChunkPage* page, Error* error) noexcept nogil:
    error.page = page.ordinal
    return fail(error, CORRUPT, "the page fails its CRC checksum verification")


cdef Status verify_checksum(
    const PageReader* reader, const ChunkPage* page, const uint8_t* values, Error* error
) noexcept nogil:
    """The page's levels are fetched. The rest is at `values`, as it is stored."""
    if not wants_checksum(reader, page):
        return OK
    cdef uint32_t of_levels = crc32(0, stored_levels(reader, page), level_size(page))
    if crc32(of_levels, values, stored_size(page)) == page.header.checksum:
        return OK
    return wrong_checksum(page, error)


cdef inline bint gains_from_batches(int codec) noexcept nogil:
    """Our own decoders interleave pages. The libraries take one at a time."""
    return codec == SNAPPY or (codec == ZSTD and use_avx2())


cdef inline bint is_batch_full(const PageReader* reader, int64_t size) noexcept nogil:
    if not gains_from_batches(reader.codec):
        return True
    if reader.codec == ZSTD and size < FULL_ZSTD_BATCH:
        return reader.tail == ZSTD_BLOCKS_AT_ONCE
    return reader.tail >= BLOCKS_AT_ONCE


cdef Status fetch_batch(PageReader* reader, int64_t values_wanted, Error* error) noexcept nogil:
    """Fetch the first page, and queue those after it that are worth decompressing with it."""
    cdef int64_t start = reader.queue[0].offset, size = 0
    cdef ChunkPage* page = &reader.queue[0]
    cdef int64_t ahead = SMALL_READ if page.header.compressed_size < SMALL_READ else USUAL_HEADER
    if check_size(reader, page, error):
        return FAILED
    while True:
        if fetch(reader, start, page.end, ahead, error):
            return FAILED
        size += page.header.uncompressed_size
        if page.header.type != DICTIONARY_PAGE:
            values_wanted -= page.header.value_count
        if (
            is_batch_full(reader, size) or not is_compressed(reader, page) or values_wanted <= 0
            or reader.next_offset >= reader.end or reader.next_offset == reader.horizon
        ):
            return OK
        page = &reader.queue[reader.tail]
        if read_header(reader, start, page, error) or check_size(reader, page, error):
            if error.kind != CORRUPT and error.kind != LIMIT:
                return FAILED
            discard_error(error)  # it is met again if the page turns out to be needed
            return OK
        # A page without values is never loaded, and may not even be in the chunk's codec.
        if page.header.value_count == 0 or size + page.header.uncompressed_size > LARGEST_BATCH:
            return OK
        enqueue(reader)


cdef Status load_page(PageReader* reader, int64_t values_wanted, Error* error) noexcept nogil:
    """`values_wanted` estimates how many values the caller will take from this page on."""
    cdef Block blocks[ZSTD_BLOCKS_AT_ONCE]
    cdef int ordinals[ZSTD_BLOCKS_AT_ONCE]
    cdef int index, failed_block, count = 0
    cdef int64_t size = 0
    cdef const uint8_t* literal
    cdef ChunkPage* page
    if reader.queue[reader.head].loaded:
        return OK
    if fetch_batch(reader, values_wanted, error) or decrypt_pages(reader, reader.tail, error):
        return FAILED
    for index in range(reader.tail):
        if is_compressed(reader, &reader.queue[index]):
            size += body_size(reader, &reader.queue[index]) + PADDING
    if size and make_room(&reader.bodies, size, error):
        return FAILED
    for index in range(reader.tail):
        page = &reader.queue[index]
        if verify_checksum(reader, page, stored_values(reader, page), error):
            return FAILED
        page.loaded = True
        page.levels = cursor_over(stored_levels(reader, page), level_size(page))
        page.body = cursor_over(page.levels.end, body_size(reader, page))
        if is_compressed(reader, page) and body_size(reader, page):
            blocks[count] = block_of(reader, page, end_of(&reader.bodies))
            literal = only_literal(&blocks[count]) if reader.codec == SNAPPY else NULL
            if literal != NULL:
                page.body = cursor_over(literal, blocks[count].target_size)
                continue
            ordinals[count] = page.ordinal
            page.body = cursor_over(blocks[count].target, blocks[count].target_size)
            reader.bodies.size += blocks[count].target_size + PADDING
            count += 1
    if count and decompress(reader.codec, blocks, count, &failed_block, error):
        error.page = ordinals[failed_block]
        return FAILED
    return OK


cdef Status load_page_start(PageReader* reader, int64_t size, Error* error) noexcept nogil:
    """Load at least the first `size` bytes of the body. `load_page` can follow, for the rest."""
    cdef ChunkPage* page = &reader.queue[reader.head]
    if page.loaded or not is_compressed(reader, page) or size >= body_size(reader, page):
        return load_page(reader, 0, error)
    if (
        check_size(reader, page, error)
        or fetch_page(reader, 0, error)
        or verify_checksum(reader, page, stored_values(reader, page), error)
        or make_room(&reader.bodies, body_size(reader, page), error)
    ):
        return FAILED
    cdef Block block = block_of(reader, page, reader.bodies.data)
    if decompress_start(reader.codec, &block, size, error):
        return FAILED
    page.loaded = block.target_size == body_size(reader, page)
    page.body = cursor_over(block.target, block.target_size)
    return OK


cdef bint has_body_of_size(const PageReader* reader, int64_t size) noexcept nogil:
    """Whether a body of so many bytes, which the limits allow, is yet to be loaded."""
    cdef const ChunkPage* page = &reader.queue[reader.head]
    cdef Error ignored  # `load_page` reports it
    return not (
        page.loaded or size != body_size(reader, page) or check_size(reader, page, &ignored)
    )


cdef bint can_load_into(const PageReader* reader, int64_t size) noexcept nogil:
    """Whether the body has `size` bytes and is best loaded alone, straight to its place."""
    cdef const ChunkPage* page = &reader.queue[reader.head]
    if size < SMALL_READ // 4 or not has_body_of_size(reader, size):
        return False
    # Interleaving gains more than saving a copy does, unless the codec has little to do.
    cdef int64_t stored = stored_size(page)
    if not gains_from_batches(reader.codec):
        return True
    if reader.codec == ZSTD:
        return is_mostly_literals(stored, size) or is_mostly_runs(stored, size)
    return stored > size - size // 16


cdef Status load_page_into(PageReader* reader, uint8_t* target, Error* error) noexcept nogil:
    """`target` lies in a Buffer, with room for the size that `can_load_into` accepted."""
    cdef ChunkPage* page = &reader.queue[reader.head]
    cdef int64_t held, start = page.offset + level_size(page), size = body_size(reader, page)
    cdef int failed_block
    cdef Block block
    page.body = cursor_over(target, size)
    if is_compressed(reader, page):
        if fetch_page(reader, USUAL_HEADER, error):
            return FAILED
        block = block_of(reader, page, target)
        return verify_checksum(reader, page, block.source, error) or decompress(
            reader.codec, &block, 1, &failed_block, error
        )
    if load_levels(reader, error):
        return FAILED
    held = size if reader.decryptor else min(window_end(reader) - start, size)
    memcpy(target, stored_values(reader, page), held)
    if (<Source>reader.source).read_into(target + held, start + held, size - held, error):
        return FAILED
    return verify_checksum(reader, page, target, error)

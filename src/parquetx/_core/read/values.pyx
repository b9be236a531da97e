"""The values of a page, in any encoding, a batch at a time."""

from libc.stdint cimport INT32_MAX, INT64_MAX

from parquetx._core cimport parquet
from parquetx._core.arrow.abi cimport LARGE_BINARY, Span, is_binary
from parquetx._core.arrow.domain cimport all_within, violation
from parquetx._core.bits cimport bytes_for_bits, get_bit, put_bits, store32
from parquetx._core.cursor cimport cursor_over, read_byte, read_uint32, remaining, take, take_cursor
from parquetx._core.encodings.byte_stream_split cimport join_streams
from parquetx._core.encodings.delta cimport decode_integers, decode_prefixed
from parquetx._core.encodings.dictionary cimport (
    EntrySpan,
    check_indices,
    gather,
    gather_byte_arrays,
    gathered_size,
)
from parquetx._core.encodings.plain cimport decode_byte_arrays, pass_byte_arrays, read_byte_array
from parquetx._core.encodings.rle cimport decode_bits, decode_words, rle_decoder, skip_runs
from parquetx._core.encodings.utf8 cimport is_utf8
from parquetx._core.parquet cimport BATCH, BATCH_ROOM
from parquetx._core.read.convert cimport convert_big_endian, convert_plain, too_many_digits
from parquetx._core.runtime.budget cimport afford, room_left
from parquetx._core.runtime.memory cimport append, extend, make_room, release, reserve
from parquetx._core.runtime.status cimport CORRUPT, FAILED, OK, SCHEMA, UNSUPPORTED, advise, fail

cdef enum:
    FIRST_TEXTS = 32
    CACHED_BYTES = 64 << 10


cdef Status invalid_text(const Leaf* leaf, Error* error) noexcept nogil:
    return fail(error, SCHEMA if leaf.is_converted else CORRUPT, "a string is not valid UTF-8")


cdef Status ends_early(Error* error) noexcept nogil:
    return fail(error, CORRUPT, "the page ends before its last value")


cdef void release_values(ValueDecoder* decoder) noexcept nogil:
    release(&decoder.dictionary.values)
    release(&decoder.dictionary.entries)
    release(&decoder.decoded)
    release(&decoder.decoded_lengths)
    release(&decoder.gathered)
    release(&decoder.scratch)


cdef inline Cursor contents(const Buffer* buffer) noexcept nogil:
    return cursor_over(buffer.data, buffer.size)


cdef Status start_indices(ValueDecoder* decoder, Cursor body, Error* error) noexcept nogil:
    cdef int width = read_byte(&body)  # a page of nulls may lack even this
    if width > 32:
        return fail(error, CORRUPT, "dictionary indices are %d bits wide", width)
    decoder.form = INDICES
    decoder.runs = rle_decoder(body, width)
    return OK


cdef Status start_split_streams(ValueDecoder* decoder, Cursor body, Error* error) noexcept nogil:
    cdef int width = decoder.leaf.plain_width
    if remaining(&body) % width:
        return fail(error, CORRUPT, "the page's byte streams differ in length")
    if make_room(&decoder.decoded, remaining(&body), error):
        return FAILED
    join_streams(body.position, width, remaining(&body) // width, decoder.decoded.data)
    decoder.input = cursor_over(decoder.decoded.data, remaining(&body))
    return OK


cdef Status start_delta_byte_arrays(
    ValueDecoder* decoder, const PageHeader* header, Error* error
) noexcept nogil:
    cdef Buffer* lengths = &decoder.decoded_lengths
    cdef int64_t most = header.value_count
    if header.encoding == parquet.DELTA_LENGTH_BYTE_ARRAY:
        if decode_integers(&decoder.input, 4, most, decoder.limits, lengths, error):
            return FAILED
    elif decode_prefixed(&decoder.input, most, decoder.limits, lengths, &decoder.decoded, error):
        return FAILED
    else:
        decoder.input = contents(&decoder.decoded)
    decoder.lengths = contents(lengths)
    if decoder.leaf.physical == parquet.BYTE_ARRAY:
        decoder.form = LENGTHS_AND_BYTES
        return OK
    while remaining(&decoder.lengths):
        if read_uint32(&decoder.lengths) != <uint32_t>decoder.leaf.plain_width:
            return fail(error, CORRUPT, "a value's length is not the column's fixed length")
    return OK


cdef Status start_values(
    ValueDecoder* decoder, const PageHeader* header, Cursor body, Error* error
) noexcept nogil:
    cdef int encoding = header.encoding, physical = decoder.leaf.physical
    cdef int width = decoder.leaf.plain_width
    decoder.form, decoder.input = PLAIN_VALUES, body
    if physical == parquet.BOOLEAN and encoding == parquet.PLAIN:
        # PLAIN booleans are one packed run without its header.
        decoder.form, decoder.runs = BOOLEAN_RUNS, rle_decoder(cursor_over(body.end, 0), 1)
        decoder.runs.packed, decoder.runs.left = body.position, 8 * remaining(&body)
    elif physical == parquet.BOOLEAN and encoding == parquet.RLE:
        decoder.form = BOOLEAN_RUNS
        decoder.runs = rle_decoder(take_cursor(&body, read_uint32(&body)), 1)
    elif encoding == parquet.PLAIN:
        pass
    elif encoding == parquet.RLE_DICTIONARY or encoding == parquet.PLAIN_DICTIONARY:
        return start_indices(decoder, body, error)
    elif encoding == parquet.DELTA_BINARY_PACKED and physical in (parquet.INT32, parquet.INT64):
        if decode_integers(
            &body, width, header.value_count, decoder.limits, &decoder.decoded, error
        ):
            return FAILED
        decoder.input = contents(&decoder.decoded)
    elif encoding in (parquet.DELTA_LENGTH_BYTE_ARRAY, parquet.DELTA_BYTE_ARRAY) and (
        physical in (parquet.BYTE_ARRAY, parquet.FIXED_LEN_BYTE_ARRAY)
    ):
        return start_delta_byte_arrays(decoder, header, error)
    elif encoding == parquet.BYTE_STREAM_SPLIT and width:
        return start_split_streams(decoder, body, error)
    elif encoding == parquet.ALP:
        return fail(error, UNSUPPORTED, "the ALP encoding is not supported")
    elif encoding > parquet.ALP:
        return fail(error, UNSUPPORTED, "encoding %d is unknown", encoding)
    else:
        return fail(error, CORRUPT, "encoding %d cannot hold values of this type", encoding)
    return OK


cdef Status detach_values(ValueDecoder* decoder, Error* error) noexcept nogil:
    """Copy what is left of a PLAIN page, so that its memory may change."""
    decoder.decoded.size = 0
    if append(&decoder.decoded, decoder.input.position, remaining(&decoder.input), error):
        return FAILED
    decoder.input = contents(&decoder.decoded)
    return OK


cdef inline bint gives_byte_arrays(const Leaf* leaf) noexcept nogil:
    """A column of fixed size can be read as those too."""
    return is_binary(leaf.layout) or leaf.largest_dictionary


cdef Status read_dictionary_batch(
    ValueDecoder* decoder, int64_t count, Error* error
) noexcept nogil:
    cdef Dictionary* dictionary = &decoder.dictionary
    cdef const Leaf* leaf = decoder.leaf
    cdef int64_t offsets[BATCH_ROOM]
    cdef int64_t index
    cdef uint8_t* target
    if not gives_byte_arrays(leaf):
        target = extend(&dictionary.values, count * leaf.width, error)
        return FAILED if target == NULL else read_fixed(decoder, count, target, error)
    cdef EntrySpan* entries = <EntrySpan*>extend(
        &dictionary.entries, count * sizeof(EntrySpan), error
    )
    if entries == NULL or read_byte_arrays(decoder, count, &dictionary.values, offsets, error):
        return FAILED
    for index in range(count):
        entries[index] = EntrySpan(offsets[index], offsets[index + 1] - offsets[index])
        dictionary.longest = max(dictionary.longest, entries[index].size)
    return OK


cdef Status read_boolean_dictionary(
    Dictionary* dictionary, int64_t count, Cursor body, Error* error
) noexcept nogil:
    if bytes_for_bits(count) > remaining(&body):
        return ends_early(error)
    dictionary.count, dictionary.values.size = count, 0
    return append(&dictionary.values, body.position, bytes_for_bits(count), error)


cdef Status index_in_place(ValueDecoder* decoder, int64_t count, Error* error) noexcept nogil:
    """For a dictionary page of byte arrays that was loaded straight into the dictionary."""
    cdef Dictionary* dictionary = &decoder.dictionary
    cdef uint8_t* values = dictionary.values.data
    cdef Cursor input = contents(&dictionary.values)
    cdef int64_t[2] whole = [0, 0]
    cdef int64_t index
    cdef Span value
    cdef EntrySpan* entries = <EntrySpan*>extend(
        &dictionary.entries, count * sizeof(EntrySpan), error
    )
    if entries == NULL:
        return FAILED
    for index in range(count):
        value = read_byte_array(&input)
        if input.failed:
            return ends_early(error)
        entries[index] = EntrySpan(value.data - values, value.size)
        dictionary.longest = max(dictionary.longest, value.size)
        # With zeros in place of the lengths, the whole is valid text only if each entry is.
        store32(values + entries[index].start - 4, 0)
    whole[1] = dictionary.values.size = input.position - values
    if decoder.leaf.is_text and not is_utf8(values, whole, 1):
        return invalid_text(decoder.leaf, error)
    return OK


cdef Status read_dictionary(
    ValueDecoder* decoder, const PageHeader* header, Cursor body, Error* error
) noexcept nogil:
    """Converts and validates the entries once, so that data pages only have to gather."""
    cdef Form form = decoder.form  # a data page may have started
    cdef Cursor input = decoder.input
    cdef Dictionary* dictionary = &decoder.dictionary
    cdef const Leaf* leaf = decoder.leaf
    cdef int64_t done = 0, count = header.value_count
    if header.encoding != parquet.PLAIN and header.encoding != parquet.PLAIN_DICTIONARY:
        return fail(error, UNSUPPORTED, "the dictionary has encoding %d", header.encoding)
    if leaf.physical == parquet.BOOLEAN:
        return read_boolean_dictionary(dictionary, count, body, error)
    if count * (leaf.plain_width or 4) > remaining(&body):
        return ends_early(error)
    dictionary.count, dictionary.longest, dictionary.entries.size = count, 0, 0
    if body.position == dictionary.values.data:
        return OK if leaf.plain_width else index_in_place(decoder, count, error)
    decoder.form, decoder.input = PLAIN_VALUES, body
    cdef int64_t size = remaining(&body) if gives_byte_arrays(leaf) else count * leaf.width
    if make_room(&dictionary.values, size, error):
        return FAILED
    while done < count:
        if read_dictionary_batch(decoder, min(count - done, BATCH), error):
            return FAILED
        done += BATCH
    decoder.form, decoder.input = form, input
    return OK


cdef Status skip_values(ValueDecoder* decoder, int64_t count, Error* error) noexcept nogil:
    if decoder.form == INDICES or decoder.form == BOOLEAN_RUNS:
        return OK if skip_runs(&decoder.runs, count) else ends_early(error)
    if decoder.form == LENGTHS_AND_BYTES:
        for _ in range(count):
            take(&decoder.input, read_uint32(&decoder.lengths))
        decoder.input.failed |= decoder.lengths.failed
    elif decoder.leaf.plain_width:
        take(&decoder.input, count * decoder.leaf.plain_width)
    else:
        pass_byte_arrays(&decoder.input, count)
    return ends_early(error) if count and decoder.input.failed else OK


cdef Status read_indices(
    ValueDecoder* decoder, int64_t count, uint32_t* indices, Error* error
) noexcept nogil:
    """Only in the form INDICES. `indices` has BATCH_ROOM elements."""
    if count and not decoder.dictionary.present:
        return fail(error, CORRUPT, "the page is dictionary-encoded, but there is no dictionary")
    if not decode_words(&decoder.runs, indices, count):
        return ends_early(error)
    return check_indices(indices, count, decoder.dictionary.count, error)


cdef Status read_variable_decimals(
    ValueDecoder* decoder, int64_t count, uint8_t* target, Error* error
) noexcept nogil:
    cdef int64_t offsets[BATCH_ROOM]
    cdef int64_t index, width = decoder.leaf.width
    decoder.scratch.size = 0
    if read_byte_arrays(decoder, count, &decoder.scratch, offsets, error):
        return FAILED
    for index in range(count):
        if convert_big_endian(
            decoder.leaf, decoder.scratch.data + offsets[index],
            offsets[index + 1] - offsets[index], target + index * width, width, error,
        ):
            return FAILED
    return OK


cdef Status read_fixed(
    ValueDecoder* decoder, int64_t count, uint8_t* target, Error* error
) noexcept nogil:
    """Values that have a fixed width in Arrow. `target` lies in a Buffer."""
    cdef const Leaf* leaf = decoder.leaf
    cdef uint32_t indices[BATCH_ROOM]
    cdef const uint8_t* source
    cdef Status status
    if decoder.form == INDICES:
        if read_indices(decoder, count, indices, error):
            return FAILED
        gather(decoder.dictionary.values.data, leaf.width, indices, count, target)
        return OK
    if leaf.plain_width == 0:
        status = read_variable_decimals(decoder, count, target, error)
    else:
        source = take(&decoder.input, count * leaf.plain_width)
        if decoder.input.failed:
            return ends_early(error)
        status = convert_plain(leaf, source, count, target, decoder.limits.rounds_int96, error)
    if status or not (leaf.domain.width and (decoder.limits.check_ranges or leaf.is_too_precise)):
        return status
    if all_within(&leaf.domain, target, count):
        return OK
    if leaf.is_too_precise:
        return too_many_digits(leaf, error)
    fail(
        error, SCHEMA if leaf.is_converted else CORRUPT, "%s, which Arrow forbids",
        violation(&leaf.domain),
    )
    return advise(error, "check_value_ranges", "check_value_ranges=False reads it all the same")


cdef Status read_booleans(
    ValueDecoder* decoder, int64_t count, uint8_t* bitmap, int64_t start, Error* error
) noexcept nogil:
    cdef uint32_t indices[BATCH_ROOM]
    cdef int64_t index, ones
    if decoder.form == BOOLEAN_RUNS:
        return OK if decode_bits(&decoder.runs, bitmap, start, count, &ones) else ends_early(error)
    if read_indices(decoder, count, indices, error):
        return FAILED
    for index in range(count):
        put_bits(bitmap, start + index, get_bit(decoder.dictionary.values.data, indices[index]))
    return OK


cdef Status read_by_indices(
    ValueDecoder* decoder, int64_t count, Buffer* data, int64_t* offsets, Error* error
) noexcept nogil:
    cdef const Dictionary* dictionary = &decoder.dictionary
    cdef const EntrySpan* entries = <const EntrySpan*>dictionary.entries.data
    cdef uint32_t indices[BATCH_ROOM]
    if read_indices(decoder, count, indices, error) or (
        count * dictionary.longest > room_left(decoder.limits)
        and afford(decoder.limits, gathered_size(entries, indices, count), error)
    ):
        return FAILED
    return gather_byte_arrays(
        dictionary.values.data, entries, dictionary.longest, indices, count, data,
        INT64_MAX if decoder.leaf.layout == LARGE_BINARY else INT32_MAX, offsets + 1, error,
    )


cdef Status read_by_lengths(
    ValueDecoder* decoder, int64_t count, Buffer* data, int64_t* offsets, Error* error
) noexcept nogil:
    cdef const uint32_t* lengths = <const uint32_t*>take(&decoder.lengths, 4 * count)
    cdef int64_t index, end = offsets[0]
    if decoder.lengths.failed:
        return ends_early(error)
    for index in range(count):
        end += lengths[index]
        offsets[index + 1] = end
    cdef const uint8_t* source = take(&decoder.input, end - offsets[0])
    if decoder.input.failed:
        return ends_early(error)
    return append(data, source, end - offsets[0], error)


cdef Status read_by_width(
    ValueDecoder* decoder, int64_t count, Buffer* data, int64_t* offsets, Error* error
) noexcept nogil:
    cdef int64_t index, width = decoder.leaf.plain_width
    cdef const uint8_t* source = take(&decoder.input, count * width)
    if decoder.input.failed:
        return ends_early(error)
    for index in range(count):
        offsets[index + 1] = offsets[index] + width
    return append(data, source, count * width, error)


cdef inline Status read_in_a_row(
    ValueDecoder* decoder, int64_t count, Buffer* data, int64_t* offsets, Error* error
) noexcept nogil:
    if decoder.form == LENGTHS_AND_BYTES:
        return read_by_lengths(decoder, count, data, offsets, error)
    if decoder.leaf.plain_width:
        return read_by_width(decoder, count, data, offsets, error)
    return decode_byte_arrays(&decoder.input, count, data, offsets + 1, error)


cdef Status read_byte_arrays(
    ValueDecoder* decoder, int64_t count, Buffer* data, int64_t* offsets, Error* error
) noexcept nogil:
    """Append the values to `data`, and give their count + 1 offsets in it."""
    offsets[0] = data.size
    if reserve(data, 0, error):
        return FAILED
    if decoder.form == INDICES:
        return read_by_indices(decoder, count, data, offsets, error)
    cdef int64_t done = 0, step = FIRST_TEXTS if decoder.leaf.is_text else count
    # Text is validated in steps, each while its bytes are still in the cache.
    while done < count:
        step = min(step, count - done)
        if read_in_a_row(decoder, step, data, offsets + done, error):
            return FAILED
        if decoder.leaf.is_text and not is_utf8(data.data, offsets + done, step):
            return invalid_text(decoder.leaf, error)
        done += step
        step = 1 + CACHED_BYTES * done // (1 + offsets[done] - offsets[0])
    return OK

"""JSON text, as RFC 8259 defines it, into a variant, or only checked.

A number without a fraction or an exponent becomes an integer, or a decimal if it has too many
digits for one. Any other number becomes the nearest double.
"""

from libc.math cimport isinf
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod
from libc.string cimport memcmp

from parquetx._core.bits cimport load64, rare
from parquetx._core.runtime.memory cimport append, end_of, make_room, reserve
from parquetx._core.runtime.status cimport CORRUPT, FAILED, OK, SCHEMA, fail
from parquetx._core.variant.builder cimport (
    Frame,
    add_member,
    begin_container,
    check_depth,
    end_container,
    intern,
    is_text,
    power_of_ten,
    put_bytes,
    put_decimal,
    put_integer,
    put_number,
    start_variant,
)
from parquetx._core.variant.encoding cimport (
    DECIMAL16,
    DOUBLE,
    FALSE,
    MAX_DIGITS,
    NULL_TYPE,
    STRING,
    TRUE,
    Type,
    int128,
)

cdef enum:
    END = -1
    EXACT_DIGITS = 15  # Up to so many digits, and powers of ten up to the next, are exact doubles.
    EXACT_POWER = 22
    EXPONENT_ROOM = 24

cdef int64_t HUGE_EXPONENT = 1LL << 40  # more than any text's digits can make up for

cdef struct Parser:
    const uint8_t* start
    const uint8_t* position
    const uint8_t* end
    Builder* builder
    Buffer* scratch
    Error* error


cdef Status parse_json(Builder* builder, Span text, Buffer* scratch, Error* error) noexcept nogil:
    if check_encoding(text, error):
        return FAILED
    cdef Parser parser = Parser(
        text.data, text.data, text.data + text.size, builder, scratch, error
    )
    start_variant(builder)
    if parse_value(&parser, 0):
        if error.kind == CORRUPT:  # The builder has met a repeated key, but no file is at fault.
            error.kind = SCHEMA
        return FAILED
    return OK if next_token(&parser) == END else expected(&parser, "the end")


cdef Status check_encoding(Span text, Error* error) noexcept nogil:
    if text.size == 0:
        return fail(error, SCHEMA, "the JSON text is empty")
    return OK if is_text(text) else fail(error, SCHEMA, "the JSON text is not valid UTF-8")


cdef Status expected(const Parser* parser, const char* what) noexcept nogil:
    return fail(
        parser.error, SCHEMA, "the text is not JSON: expected %s at byte %ld", what,
        <long>(parser.position - parser.start),
    )


cdef inline int peek(const Parser* parser) noexcept nogil:
    return <int>parser.position[0] if parser.position < parser.end else <int>END


cdef inline bint accept(Parser* parser, int byte) noexcept nogil:
    cdef bint is_next = peek(parser) == byte
    parser.position += is_next
    return is_next


cdef inline int next_token(Parser* parser) noexcept nogil:
    """Its first byte, which is not consumed."""
    cdef int byte = peek(parser)
    while byte == c" " or byte == c"\n" or byte == c"\r" or byte == c"\t":
        parser.position += 1
        byte = peek(parser)
    return byte


cdef inline bint accept_token(Parser* parser, int byte) noexcept nogil:
    next_token(parser)
    return accept(parser, byte)


cdef Status parse_value(Parser* parser, int depth) noexcept nogil:
    cdef int byte = next_token(parser)
    cdef Span text
    if byte == c'"':
        return parse_string(parser, &text) or put_bytes(
            &parser.builder.value, STRING, text, parser.error
        )
    if byte == c"{" or byte == c"[":
        return parse_container(parser, byte == c"{", depth)
    if byte == c"-" or c"0" <= byte <= c"9":
        return parse_number(parser)
    if byte == c"t":
        return parse_word(parser, "true", 4, TRUE)
    if byte == c"f":
        return parse_word(parser, "false", 5, FALSE)
    return parse_word(parser, "null", 4, NULL_TYPE)


cdef inline Status parse_word(
    Parser* parser, const char* word, int size, Type type
) noexcept nogil:
    return skip_word(parser, word, size) or put_number(&parser.builder.value, type, 0, parser.error)


cdef inline Status skip_word(Parser* parser, const char* word, int size) noexcept nogil:
    if parser.end - parser.position < size or memcmp(parser.position, word, size):
        return expected(parser, "a value")
    parser.position += size
    return OK


cdef Status parse_container(Parser* parser, bint is_object, int depth) noexcept nogil:
    cdef Builder* builder = parser.builder
    cdef Frame frame = begin_container(builder, &builder.value)
    cdef int closing = c"}" if is_object else c"]"
    cdef int64_t id = 0
    cdef Span name
    if check_depth(depth, parser.error):
        return FAILED
    parser.position += 1
    cdef bint has_more = not accept_token(parser, closing)
    while has_more:
        if is_object:
            if next_token(parser) != c'"':
                return expected(parser, "a key")
            if parse_string(parser, &name):
                return FAILED
            if not accept_token(parser, c":"):
                return expected(parser, "':'")
            id = intern(builder, name, parser.error)
        if add_member(builder, id, builder.value.size, parser.error) or parse_value(
            parser, depth + 1
        ):
            return FAILED
        has_more = accept_token(parser, c",")
        if not (has_more or accept(parser, closing)):
            return expected(parser, "',' or '}'") if is_object else expected(parser, "',' or ']'")
    return end_container(builder, &builder.value, frame, is_object, parser.error)


cdef inline Span plain_characters(Parser* parser) noexcept nogil:
    cdef const uint8_t* start = parser.position
    cdef const uint8_t* stop = start
    while stop < parser.end and stop[0] >= 0x20 and stop[0] != c'"' and stop[0] != c"\\":
        stop += 1
    parser.position = stop
    return Span(start, stop - start)


cdef Status parse_string(Parser* parser, Span* text) noexcept nogil:
    """With escapes, the text lies in the scratch buffer."""
    parser.position += 1
    text[0] = plain_characters(parser)
    if accept(parser, c'"'):
        return OK
    parser.scratch.size = 0
    while True:
        if append(parser.scratch, text.data, text.size, parser.error):
            return FAILED
        if accept(parser, c'"'):
            text[0] = Span(parser.scratch.data, parser.scratch.size)
            return OK
        if not accept(parser, c"\\"):
            return expected(parser, "'\"'")
        if parse_escape(parser):
            return FAILED
        text[0] = plain_characters(parser)


cdef Status parse_escape(Parser* parser) noexcept nogil:
    cdef const char* letters = b'"\\/bfnrt'
    cdef const char* meanings = b'"\\/\b\f\n\r\t'
    cdef int index, point, low = -1
    for index in range(8):
        if accept(parser, letters[index]):
            return append(parser.scratch, &meanings[index], 1, parser.error)
    point = parse_code_unit(parser)
    if point < 0:
        return expected(parser, "an escape")
    if 0xD800 <= point < 0xE000:
        if point < 0xDC00 and accept(parser, c"\\"):
            low = parse_code_unit(parser)
        if not 0xDC00 <= low < 0xE000:
            return expected(parser, "a pair of surrogates")
        point = 0x10000 + ((point - 0xD800) << 10) + low - 0xDC00
    return append_utf8(parser.scratch, point, parser.error)


cdef int parse_code_unit(Parser* parser) noexcept nogil:
    """A "u" and four hexadecimal digits, or else -1."""
    cdef int byte, unit = 0
    if not accept(parser, c"u"):
        return -1
    for _ in range(4):
        byte = peek(parser)
        if not (c"0" <= byte <= c"9" or c"a" <= byte | 0x20 <= c"f"):
            return -1
        unit = unit << 4 | (byte & 15) + (9 if byte > c"9" else 0)
        parser.position += 1
    return unit


cdef Status append_utf8(Buffer* buffer, int point, Error* error) noexcept nogil:
    cdef uint8_t encoded[4]
    cdef int index, size = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    for index in range(size - 1, 0, -1):
        encoded[index] = 0x80 | point & 0x3F
        point >>= 6
    encoded[0] = point | (0xF00 >> size if size > 1 else 0)
    return append(buffer, encoded, size, error)


cdef inline Span digits(Parser* parser) noexcept nogil:
    cdef const uint8_t* start = parser.position
    while c"0" <= peek(parser) <= c"9":
        parser.position += 1
    return Span(start, parser.position - start)


cdef inline int128 with_digits(int128 number, Span more) noexcept nogil:
    cdef int64_t index
    for index in range(more.size):
        number = 10 * number + (more.data[index] - c"0")
    return number


cdef Status parse_number(Parser* parser) noexcept nogil:
    cdef bint is_negative = accept(parser, c"-")
    cdef Span whole = Span(parser.position, 1)
    cdef Span fraction = Span(NULL, 0)
    cdef int64_t exponent = 0
    cdef int128 number
    if not accept(parser, c"0"):
        whole = digits(parser)
    if whole.size == 0:
        return expected(parser, "a digit")
    if accept(parser, c"."):
        fraction = digits(parser)
        if fraction.size == 0:
            return expected(parser, "a digit")
    if accept(parser, c"e") or accept(parser, c"E"):
        if parse_exponent(parser, &exponent):
            return FAILED
    elif fraction.size == 0 and whole.size <= MAX_DIGITS:
        number = -with_digits(0, whole) if is_negative else with_digits(0, whole)
        if -INT64_MAX - 1 <= number <= INT64_MAX:
            return put_integer(&parser.builder.value, <int64_t>number, parser.error)
        return put_decimal(&parser.builder.value, number, 0, DECIMAL16, parser.error)
    return put_double(parser, is_negative, whole, fraction, exponent - fraction.size)


cdef Status parse_exponent(Parser* parser, int64_t* exponent) noexcept nogil:
    cdef bint is_negative = not accept(parser, c"+") and accept(parser, c"-")
    cdef Span text = digits(parser)
    cdef int64_t index, number = 0
    if text.size == 0:
        return expected(parser, "a digit")
    for index in range(text.size):
        number = min(10 * number + text.data[index] - c"0", HUGE_EXPONENT)
    exponent[0] = -number if is_negative else number
    return OK


cdef Status put_double(
    Parser* parser, bint is_negative, Span whole, Span fraction, int64_t exponent
) noexcept nogil:
    """The digits of both spans, times ten to the `exponent`."""
    cdef Buffer* text = parser.scratch
    cdef double number, power
    if whole.size + fraction.size <= EXACT_DIGITS and -EXACT_POWER <= exponent <= EXACT_POWER:
        number = <int64_t>with_digits(with_digits(0, whole), fraction)
        power = <double>power_of_ten(-exponent if exponent < 0 else exponent)
        number = number / power if exponent < 0 else number * power
    else:
        # Without a decimal point, the locale has no say.
        if (
            make_room(text, 0, parser.error)
            or append(text, whole.data, whole.size, parser.error)
            or append(text, fraction.data, fraction.size, parser.error)
            or reserve(text, EXPONENT_ROOM, parser.error)
        ):
            return FAILED
        snprintf(<char*>end_of(text), EXPONENT_ROOM, "e%ld", <long>exponent)
        number = strtod(<const char*>text.data, NULL)
        if rare(isinf(number)):
            return expected(parser, "a number that a double can hold")
    number = -number if is_negative else number
    return put_number(&parser.builder.value, DOUBLE, <uint64_t>load64(&number), parser.error)


cdef Status check_json(Span text, Buffer* scratch, Error* error) noexcept nogil:
    """The scratch buffer holds the closing bracket of each open container, so any depth will do."""
    cdef Parser parser = Parser(text.data, text.data, text.data + text.size, NULL, scratch, error)
    cdef uint8_t closing
    cdef int byte
    if check_encoding(text, error):
        return FAILED
    scratch.size = 0
    while True:
        byte = next_token(&parser)
        if byte == c"{" or byte == c"[":
            closing = c"}" if byte == c"{" else c"]"
            parser.position += 1
            if not accept_token(&parser, closing):
                if append(scratch, &closing, 1, error) or (closing == c"}" and skip_key(&parser)):
                    return FAILED
                continue
        elif skip_primitive(&parser, byte):
            return FAILED
        while scratch.size and accept_token(&parser, scratch.data[scratch.size - 1]):
            scratch.size -= 1
        if scratch.size == 0:
            return OK if next_token(&parser) == END else expected(&parser, "the end")
        if not accept(&parser, c","):
            return expected(&parser, "',' or a closing bracket")
        if scratch.data[scratch.size - 1] == c"}" and skip_key(&parser):
            return FAILED


cdef Status skip_key(Parser* parser) noexcept nogil:
    if next_token(parser) != c'"':
        return expected(parser, "a key")
    return skip_string(parser) or (OK if accept_token(parser, c":") else expected(parser, "':'"))


cdef Status skip_primitive(Parser* parser, int byte) noexcept nogil:
    if byte == c'"':
        return skip_string(parser)
    if byte == c"-" or c"0" <= byte <= c"9":
        return skip_number(parser)
    if byte == c"f":
        return skip_word(parser, "false", 5)
    return skip_word(parser, "true", 4) if byte == c"t" else skip_word(parser, "null", 4)


cdef Status skip_string(Parser* parser) noexcept nogil:
    parser.position += 1
    while True:
        plain_characters(parser)
        if accept(parser, c'"'):
            return OK
        if not accept(parser, c"\\"):
            return expected(parser, "'\"'")
        if peek(parser) in b'"\\/bfnrt':
            parser.position += 1
        elif parse_code_unit(parser) < 0:
            return expected(parser, "an escape")


cdef Status skip_number(Parser* parser) noexcept nogil:
    cdef int64_t exponent
    accept(parser, c"-")
    if not (accept(parser, c"0") or digits(parser).size) or (
        accept(parser, c".") and digits(parser).size == 0
    ):
        return expected(parser, "a digit")
    return parse_exponent(parser, &exponent) if accept(parser, c"e") or accept(parser, c"E") else OK

"""Checks the schema in a footer and notes where its top-level fields lie, to decode only some.

The schema is a list of SchemaElement structs: the root, then the tree depth first. Field ids are
those of parquet.thrift.
"""

cimport cython
from libc.stdint cimport INT32_MAX, INT32_MIN, int64_t, uint8_t, uint32_t
from libc.string cimport memcmp, memset

from parquetx._core.cursor cimport (
    Cursor,
    abandon,
    cursor_over,
    read_varint,
    read_zigzag,
    remaining,
    take_cursor,
)
from parquetx._core.memory cimport Buffer, append, release
from parquetx._core.parquet cimport FIXED_LEN_BYTE_ARRAY
from parquetx._core.status cimport Error, reset_error, to_exception
from parquetx._core.thrift.compact cimport BINARY, I32, STOP, Field, next_field, skip_value
from parquetx._core.thrift.footer cimport Footer

from parquetx.errors import CorruptFileError, LimitError

cdef enum:
    SCHEMA_ID = 2
    DEEPEST = 254  # levels are held in bytes
    REPEATED = 2

cdef enum:  # of SchemaElement
    TYPE = 1
    TYPE_LENGTH
    REPETITION
    NAME
    CHILD_COUNT
    CONVERTED_TYPE
    SCALE
    PRECISION
    FIELD_ID
    LOGICAL_TYPE

MAX_DEPTH = DEEPEST

# An absent number is 0. That suits the repetition, which some writers leave out if REQUIRED.
cdef struct Element:
    int present  # a bit for each id
    int numbers[LOGICAL_TYPE]  # by id
    const uint8_t* name
    int64_t name_size

cdef struct TopField:
    const uint8_t* start  # of its element
    const uint8_t* name
    int64_t name_size
    int64_t first_column


@cython.final
@cython.no_gc
cdef class StoredSchema:
    """A group without columns holds no data, not even its nulls, and is left out everywhere."""

    cdef readonly str name
    cdef readonly int64_t field_count
    cdef readonly int64_t column_count
    cdef Footer footer
    cdef Buffer fields  # TopField
    cdef int64_t elements_left

    def __cinit__(self, Footer footer not None):
        cdef Cursor input = footer.struct_list(SCHEMA_ID, &self.elements_left)
        cdef Element element
        cdef TopField field
        cdef int _
        self.footer = footer
        if not self.elements_left:
            raise CorruptFileError("the footer is damaged: it has no schema")
        self.next_element(&input, &element)
        self.name = name_of(&element)
        for _ in range(element.numbers[CHILD_COUNT]):
            field.start, field.first_column = input.position, self.column_count
            self.check_node(&input, &element, 0)
            field.name, field.name_size = element.name, element.name_size
            if self.column_count > field.first_column:
                append_or_raise(&self.fields, &field, sizeof(field))
                self.field_count += 1
        if self.elements_left:
            raise CorruptFileError("the footer is damaged: its schema has elements left over")

    def __dealloc__(self):
        release(&self.fields)

    @property
    def names(self):
        """Those of the top-level fields, each after its size as a uint32."""
        cdef Buffer names = Buffer(NULL, 0, 0)
        cdef TopField field
        cdef uint32_t size
        try:
            for field in (<TopField*>self.fields.data)[:self.field_count]:
                size = field.name_size
                append_or_raise(&names, &size, sizeof(size))
                append_or_raise(&names, field.name, size)
            return names.data[:names.size]
        finally:
            release(&names)

    def positions(self, names):
        """Of the top-level fields that have one of these encoded names."""
        cdef list wanted = sorted(names)
        cdef int64_t position
        return [
            position
            for position in range(self.field_count)
            if is_among(self.checked_field(position), wanted)
        ]

    def first_column(self, int64_t position):
        return self.checked_field(position).first_column

    def field(self, int64_t position):
        """(name, repetition, field id, annotation, children, physical type, type length).

        The annotation is a SchemaElement with only the fields about the logical type, or None.
        The children are a list of such tuples, or None for a column.
        """
        cdef const uint8_t* start = self.checked_field(position).start
        cdef Cursor input = cursor_over(start, self.footer.start + self.footer.size - start)
        return read_node(&input)

    cdef const TopField* checked_field(self, int64_t position) except NULL:
        if not 0 <= position < self.field_count:
            raise IndexError(f"no field {position}: the schema has {self.field_count}")
        return <TopField*>self.fields.data + position

    cdef int next_element(self, Cursor* input, Element* element) except -1:
        if not self.elements_left:
            raise incomplete()
        self.elements_left -= 1
        read_element(input, element)
        if input.failed:
            raise CorruptFileError("the footer is damaged: a number in its schema is too large")
        return 0

    cdef int check_node(self, Cursor* input, Element* element, int depth) except -1:
        """Check a field with all below it, and count its columns."""
        cdef Element child
        cdef int _
        self.next_element(input, element)
        if not has(element, NAME):
            raise incomplete()
        if not 0 <= element.numbers[REPETITION] <= REPEATED:
            raise CorruptFileError("the field's repetition is not valid", column=name_of(element))
        if is_column(element):
            self.column_count += 1
            return check_column_type(element)
        if depth + 1 >= DEEPEST:
            raise LimitError(f"the schema is more than {MAX_DEPTH} levels deep")
        for _ in range(element.numbers[CHILD_COUNT]):
            self.check_node(input, &child, depth + 1)
        return 0


cdef object incomplete():
    return CorruptFileError("the footer is damaged: its schema is incomplete")


cdef int check_column_type(const Element* element) except -1:
    cdef int physical = element.numbers[TYPE]
    if not 0 <= physical <= FIXED_LEN_BYTE_ARRAY:
        raise CorruptFileError(f"physical type {physical} is not valid", column=name_of(element))
    if physical == FIXED_LEN_BYTE_ARRAY and element.numbers[TYPE_LENGTH] <= 0:
        raise CorruptFileError("the column's fixed length is not positive", column=name_of(element))
    return 0


cdef void read_element(Cursor* input, Element* element) noexcept nogil:
    """A field of the wrong wire type is skipped, as Thrift does."""
    cdef Field field = Field(0, STOP)
    cdef Cursor name
    cdef int64_t number
    memset(element, 0, sizeof(Element))
    while next_field(input, &field):
        if field.id == NAME and field.type == BINARY:
            name = take_cursor(input, read_varint(input))
            element.name, element.name_size = name.position, remaining(&name)
        elif field.id != NAME and 0 < field.id < LOGICAL_TYPE and field.type == I32:
            number = read_zigzag(input)
            if not INT32_MIN <= number <= INT32_MAX:
                abandon(input)
            element.numbers[field.id] = number
        else:
            skip_value(input, field.type)
            if field.id != LOGICAL_TYPE:
                continue
        element.present |= 1 << field.id


cdef tuple read_node(Cursor* input):
    """Of a field that has passed `check_node`. None for a group without columns."""
    cdef Cursor start = input[0]
    cdef Element element
    cdef list children = None
    cdef int _
    read_element(input, &element)
    if not is_column(&element):
        children = [read_node(input) for _ in range(element.numbers[CHILD_COUNT])]
        children = list(filter(None, children))
        if not children:
            return None
    is_annotated = has(&element, CONVERTED_TYPE) or has(&element, LOGICAL_TYPE)
    return (
        name_of(&element),
        element.numbers[REPETITION],
        <object>element.numbers[FIELD_ID] if has(&element, FIELD_ID) else None,
        read_annotation(start) if is_annotated else None,
        children,
        element.numbers[TYPE],
        element.numbers[TYPE_LENGTH] if element.numbers[TYPE] == FIXED_LEN_BYTE_ARRAY else 0,
    )


cdef bytes read_annotation(Cursor input):
    cdef Field field = Field(0, STOP)
    cdef const uint8_t* value
    cdef uint8_t header[2]
    cdef list parts = []
    while next_field(&input, &field):
        value = input.position
        skip_value(&input, field.type)
        if CONVERTED_TYPE <= field.id <= PRECISION or field.id == LOGICAL_TYPE:
            header = [field.type, 2 * field.id]  # the long form, with the id in zigzag
            parts += (header[:2], value[:input.position - value])
    return b"".join(parts) + b"\0"


cdef inline bint has(const Element* element, int id) noexcept nogil:
    return element.present >> id & 1


cdef inline bint is_column(const Element* element) noexcept nogil:
    return has(element, TYPE) and not element.numbers[CHILD_COUNT]


cdef str name_of(const Element* element):
    return element.name[:element.name_size].decode("utf-8", "replace") if element.name else ""


cdef bint is_among(const TopField* field, list sorted_names) except -1:
    cdef int64_t low = 0, high = len(sorted_names), middle, order
    cdef bytes name
    while low < high:
        middle = (low + high) // 2
        name = sorted_names[middle]
        order = memcmp(<const char*>name, field.name, min(len(name), field.name_size))
        order = order or len(name) - field.name_size
        if order == 0:
            return True
        if order < 0:
            low = middle + 1
        else:
            high = middle
    return False


cdef inline int append_or_raise(Buffer* buffer, const void* source, int64_t size) except -1:
    cdef Error error
    reset_error(&error)
    if append(buffer, source, size, &error):
        raise to_exception(&error)
    return 0

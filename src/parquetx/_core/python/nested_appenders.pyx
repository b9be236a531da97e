"""The appenders of lists, maps, structs and dictionaries."""

cimport cython
from cpython.dict cimport PyDict_GetItemWithError, PyDict_Next
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.abi cimport number_at, offset_width
from parquetx._core.arrow.elements cimport store_integer
from parquetx._core.bits cimport low_bits, prefetch, rare
from parquetx._core.python.appender cimport append_to, new_leaf
from parquetx._core.python.scalars cimport is_numpy, misfit
from parquetx._core.variant.extension cimport is_variant

from collections.abc import Mapping, Sequence
from sys import intern

from parquetx._core.python.appender import ArrayFull
from parquetx._core.python.record_types import allows_extras, field_names
from parquetx.errors import SchemaError

cdef enum:
    PREFETCH_BYTES = 512
    CACHE_LINE = 64
    BYTES_PER_ENTRY = 200  # of the Python objects that find a dictionary's entry again
    MOST_SHAPES = 256

cdef dict shapes = {}


cdef Appender new_appender(ArrowField field, str path):
    if field.dictionary is not None:
        return DictionaryAppender(field, path)
    if is_variant(field):
        from parquetx._core.variant.from_python import VariantAppender
        return VariantAppender(field, path)
    if field.layout == abi.STRUCT:
        return StructAppender(field, path)
    if abi.is_list(field.layout):
        return ListAppender(field, path)
    if field.type.kind == "string" and field.metadata and (
        field.metadata.get(b"ARROW:extension:name") == b"arrow.json"
    ):
        from parquetx._core.python.json_appender import JsonAppender
        return JsonAppender(field, path)
    return new_leaf(field, path)


cdef list member_appenders(ArrowField field, str path):
    return [
        new_appender(child, f"{path}.{child.name}" if path else child.name)
        for child in field.children
    ]


cdef inline void prefetch_successors(const void* value) noexcept:
    """Objects that were made one after another mostly lie so, and later rows will bring them."""
    prefetch(<const char*>value + PREFETCH_BYTES)
    prefetch(<const char*>value + PREFETCH_BYTES + CACHE_LINE)


def row_as_dict(row):
    """The values of a row that names them, or None for any other object."""
    names, has_extras = record_shape(type(row))
    if names is not None:
        values = {name: getattr(row, name) for name in <tuple>names}
        return values | (row.model_extra or {}) if has_extras else values
    if not isinstance(row, Sequence):
        return dict(row) if isinstance(row, Mapping) or hasattr(type(row), "keys") else None
    names = column_names(row)
    if names is None:
        return None
    values = dict(zip(names, row, strict=True))
    if len(values) < len(names):
        raise misfit(names, "names a column twice")
    return values


cdef tuple column_names(sequence):
    """Of a database driver's row, such as sqlite3's or SQLAlchemy's. None if it has none."""
    if hasattr(type(sequence), "_fields"):
        return tuple(sequence._fields)
    return tuple(sequence.keys()) if hasattr(type(sequence), "keys") else None


cdef tuple attribute_names(record_type):
    """The fields of a class whose objects are rows, or None for another class."""
    return record_shape(record_type)[0]


cdef tuple record_shape(record_type):
    """Its field names, and whether an object may have more. Finding them costs more than a row."""
    shape = shapes.get(record_type)
    if shape is None:
        if len(shapes) == MOST_SHAPES:  # A driver may make a class for each query.
            shapes.clear()
        shape = shapes[record_type] = field_names(record_type), allows_extras(record_type)
    return <tuple>shape


@cython.final
@cython.no_gc
cdef class ListAppender(Appender):
    """A map is a list of pairs, and takes mappings too. List views are offsets until the end."""

    cdef Appender items

    def __cinit__(self):
        self.children = member_appenders(self.field, self.path)
        self.items = self.children[0]
        self.expected = "a dict or a list of pairs" if self.field.type.kind == "map" else "a list"

    cdef bint put(self, value) except -1:
        cdef int64_t start = self.items.length
        if isinstance(value, (list, tuple, set, frozenset, range)):
            self.put_items(value)
        elif self.field.type.kind == "map" and isinstance(value, (dict, Mapping)):
            self.put_items(value.items())
        elif not is_numpy(value, "ndarray") or value.ndim == 0:
            return False
        elif not self.items.append_array(value):
            self.put_items(value if value.dtype.kind in "mM" else value.tolist())

        if self.field.layout != abi.FIXED_LIST:
            self.put_end(self.items.length)
        elif self.items.length - start != self.field.width:
            raise misfit(value, f"has {self.items.length - start} items, not {self.field.width}")
        return True

    cdef int put_items(self, items) except -1:
        try:
            for item in items:
                append_to(self.items, item)
        except SchemaError as error:
            error.locate(column=self.items.path)
            raise
        return 0

    cdef int put_empty(self) except -1:
        if self.field.layout != abi.FIXED_LIST:
            return self.put_end(self.items.length)
        for _ in range(self.field.width):
            self.items.append_filler()
        return 0

    cdef int drop_values(self, int64_t length) except -1:
        if self.field.layout == abi.FIXED_LIST:
            return self.items.truncate(length * self.field.width)
        return self.items.truncate(self.drop_ends(length))

    cdef int arrange(self) except -1:
        if self.field.layout not in (abi.LIST_VIEW, abi.LARGE_LIST_VIEW):
            return 0
        cdef int width = offset_width(self.field.layout)
        cdef uint8_t* sizes = self.claim(&self.data, self.length * width)
        cdef int64_t index, end, start = 0
        for index in range(self.length):
            end = number_at(self.values.data, width, index + 1)
            store_integer(sizes + index * width, width, end - start)
            start = end
        return 0


@cython.final
@cython.no_gc
cdef class StructAppender(Appender):
    """Takes whatever names its values by name, and other sequences by position.

    A member that is not named is null.
    """

    cdef tuple names  # interned, or else Python looks up each attribute the slow way
    cdef bint has_namesakes
    cdef bint refuses_lists
    cdef list last_keys  # equal to `names`, and most likely the very objects in the next dict
    cdef object record_type  # the last class whose `attributes` were looked up
    cdef tuple attributes

    def __cinit__(self):
        self.children = member_appenders(self.field, self.path)
        self.names = tuple([intern(str(child.name)) for child in self.field.children])
        self.has_namesakes = len(set(self.names)) < len(self.names)
        self.last_keys = list(self.names)
        self.expected = "a dict, a tuple or an object with fields, such as a dataclass"

    cdef int mark_inferred(self) except -1:
        self.refuses_lists = True
        return Appender.mark_inferred(self)

    cdef bint put(self, value) except -1:
        prefetch_successors(<PyObject*>value)
        if type(value) is dict:
            return self.put_named(<dict>value)
        if type(value) is tuple:
            return self.put_ordered(<tuple>value)
        if type(value) is not self.record_type:
            attributes, has_extras = record_shape(type(value))
            self.attributes = None if has_extras else attributes
            self.record_type = type(value)
            if self.attributes == self.names:
                self.attributes = self.names

        if self.attributes is self.names:
            if isinstance(value, tuple):
                return self.put_ordered(<tuple>value)
            return self.put_attributes(value)
        if self.attributes is not None:
            return self.put_named({name: getattr(value, name) for name in self.attributes})
        if isinstance(value, Sequence) and not isinstance(value, (str, bytes, bytearray)):
            names = column_names(value)
            if names is None and self.refuses_lists and not isinstance(value, tuple):
                return False
            if names is None or names == self.names:
                return self.put_ordered(tuple(value))
        named = row_as_dict(value)
        return named is not None and self.put_named(named)

    cdef bint put_ordered(self, tuple values) except -1:
        cdef Py_ssize_t position = 0
        if len(values) != len(self.names):
            raise misfit(values, f"has {len(values)} values, not {len(self.names)}")
        try:
            for position in range(len(self.names)):
                prefetch_successors(<PyObject*>values[position])
                append_to(<Appender><PyObject*>self.children[position], values[position])
        except SchemaError as error:
            error.locate(column=(<Appender>self.children[position]).path)
            raise
        return True

    cdef bint put_attributes(self, record) except -1:
        cdef Py_ssize_t position = 0
        try:
            for position in range(len(self.names)):
                value = getattr(record, self.names[position])
                prefetch_successors(<PyObject*>value)
                append_to(<Appender><PyObject*>self.children[position], value)
        except SchemaError as error:
            error.locate(column=(<Appender>self.children[position]).path)
            raise
        return True

    cdef bint put_named(self, dict values) except -1:
        cdef Py_ssize_t position = 0, absent = 0, cursor = 0
        cdef PyObject* key
        cdef PyObject* item
        cdef bint in_order = True  # walking a dict is faster than looking up each key
        try:
            for position in range(len(self.names)):
                in_order = in_order and PyDict_Next(values, &cursor, &key, &item)
                if rare(not in_order or key != <PyObject*>self.last_keys[position]):
                    in_order = in_order and self.learn_key(position, <object>key)
                    item = PyDict_GetItemWithError(values, self.names[position])
                    if item == NULL:
                        item, absent = <PyObject*>None, absent + 1
                prefetch_successors(item)
                value = <object>item  # owned, as its own methods might change the dict
                append_to(<Appender><PyObject*>self.children[position], value)
        except SchemaError as error:
            if self.names[position] not in values:
                self.check_keys(values)  # a misspelt key is the likelier cause
            error.locate(column=(<Appender>self.children[position]).path)
            raise
        if len(self.names) - absent != len(values) or self.has_namesakes:
            self.check_keys(values)
        return True

    cdef bint learn_key(self, Py_ssize_t position, key) except -1:
        if key != self.names[position]:
            return False
        self.last_keys[position] = key
        return True

    cdef int check_keys(self, dict values) except -1:
        for key in values:
            if key not in self.names:
                raise misfit(key, "is not the name of a field") from None
        return 0

    cdef int put_empty(self) except -1:
        for member in self.children:
            (<Appender>member).append_filler()
        return 0

    cdef int drop_values(self, int64_t length) except -1:
        for member in self.children:
            (<Appender>member).truncate(length)
        return 0


@cython.final
@cython.no_gc
cdef class DictionaryAppender(Appender):
    """Appends each value to the dictionary, and takes it back if it was there already."""

    cdef Appender entries
    cdef dict indices  # by the bytes of a value
    cdef list origins  # of each entry: the slot that brought it, and its bytes
    cdef int64_t highest_index

    def __cinit__(self):
        self.entries = new_appender(self.field.dictionary, self.path)
        self.children = [self.entries]
        self.expected = self.entries.expected
        self.indices = {}
        self.origins = []
        self.highest_index = low_bits(min(8 * self.field.width - self.field.type.is_signed, 63))

    cdef bint put(self, value) except -1:
        if not self.entries.put(value):
            return False
        self.put_index_of_last()
        return True

    cdef int append_filler(self) except -1:
        if self.field.nullable:
            return self.append_null()
        self.entries.put_empty()
        self.put_index_of_last()
        self.length += 1
        return 0

    cdef int64_t nbytes(self) except -1:
        return Appender.nbytes(self) + BYTES_PER_ENTRY * len(self.origins)

    cdef int put_index_of_last(self) except -1:
        self.entries.length += 1
        key = self.entries.last_value()
        index = self.indices.get(key)
        if index is not None:
            self.entries.truncate(len(self.origins))
        elif len(self.origins) > self.highest_index:
            raise ArrayFull
        else:
            index = len(self.origins)
            self.origins.append((self.length, key))
            if key is not None:
                self.indices[key] = index
        return self.put_index(index)

    cdef int put_index(self, int64_t index) except -1:
        store_integer(self.claim(&self.values, self.field.width), self.field.width, index)
        return 0

    cdef int put_empty(self) except -1:
        return self.put_index(0)

    cdef int drop_values(self, int64_t length) except -1:
        self.values.size = length * self.field.width
        while self.origins and self.origins[len(self.origins) - 1][0] >= length:
            self.indices.pop(self.origins.pop()[1], None)
        return self.entries.truncate(len(self.origins))

"""Makes a column of the nodes from `pickling`, over their memory.

Buffers may have travelled apart from their pickle. So whatever tells a reader where to look is
checked: sizes, offsets, views, indices and UTF-8.
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.string cimport memcmp

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.abi cimport (
    ArrowArray,
    Layout,
    Range,
    Span,
    View,
    bytes_at,
    extent_at,
    is_valid,
    number_at,
    unsigned_at,
)
from parquetx._core.arrow.chunked cimport ChunkedArray, new_chunked
from parquetx._core.arrow.elements cimport fixed_at, load_signed
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.bits cimport count_ones
from parquetx._core.encodings.utf8 cimport is_utf8
from parquetx._core.runtime.memory cimport allocate_or_raise, deallocate

from pickle import UnpicklingError


cdef extern from "Python.h" nogil:
    bint Py_IsInitialized()


cdef enum:
    TEXT_BLOCK = 1024


def put_together(ArrowField field not None, list nodes not None):
    cdef ChunkedArray column = new_chunked(field)
    cdef dict known = {}
    cdef ArrowArray array
    cdef Node root
    for parts in nodes:
        try:
            root = shared_node(field, parts, known)
        except (TypeError, ValueError, OverflowError, BufferError) as error:
            raise UnpicklingError(f"the column {field.name!r} is damaged: {error}") from None
        array = root.array
        array.private_data = <void*>root
        Py_INCREF(root)
        column.adopt(&array)
    return column


cdef Node shared_node(ArrowField field, parts, dict known):
    key = id(field), id(parts)
    if key not in known:
        known[key] = Node(field, parts, known)
    return known[key]


cdef void release_root(ArrowArray* array) noexcept nogil:
    """Only a root has private data. It keeps the nodes under it alive."""
    array.release = NULL
    if array.private_data != NULL and Py_IsInitialized():
        with gil:
            Py_DECREF(<object>array.private_data)


cdef int require(bint holds, str fault) except -1:
    if not holds:
        raise ValueError(fault)
    return 0


@cython.final
@cython.no_gc
cdef class Node:
    """A checked array, and the Python objects that own its memory."""

    cdef ArrowArray array
    cdef Py_buffer* held
    cdef int64_t* sizes
    cdef int64_t count
    cdef list children
    cdef Node dictionary

    def __cinit__(self, ArrowField field not None, parts, dict known not None):
        cdef ArrowArray* array = &self.array
        cdef int64_t index
        length, buffers, children, dictionary = parts
        array.length, array.release = length, release_root
        require(array.length >= 0, "its length is negative")
        require(len(children) == len(field.children), "it has the children of another type")
        self.hold(field, tuple(buffers))
        self.children = [Node(*pair, known) for pair in zip(field.children, children)]
        array.n_children = len(self.children)
        array.children = <ArrowArray**>allocate_or_raise(array.n_children + 1, sizeof(void*))
        for index in range(array.n_children):
            array.children[index] = &(<Node>self.children[index]).array
        if field.dictionary is not None:
            self.dictionary = shared_node(field.dictionary, dictionary, known)
            array.dictionary = &self.dictionary.array
        self.check(field)

    def __dealloc__(self):
        cdef int64_t index
        for index in range(self.count):
            PyBuffer_Release(&self.held[index])
        deallocate(self.held)
        deallocate(self.sizes)
        deallocate(self.array.buffers)
        deallocate(self.array.children)

    cdef int hold(self, ArrowField field, tuple buffers) except -1:
        cdef int64_t index, count = len(buffers)
        cdef bint has_views = field.layout == abi.BINARY_VIEW
        cdef uintptr_t alignment = 16 if has_views else abi.offset_width(field.layout)
        cdef Py_buffer* view
        if field.layout == abi.FIXED:
            alignment = 1 if field.type.kind == "binary" else max(min(field.width, 16), 1)
        require(
            count >= 2 if has_views else count == buffer_count(field),
            "it has the buffers of another type",
        )
        self.held = <Py_buffer*>allocate_or_raise(count + 1, sizeof(Py_buffer))
        self.sizes = <int64_t*>allocate_or_raise(count + 1, sizeof(int64_t))
        self.array.buffers = <const void**>allocate_or_raise(count + 1, sizeof(void*))
        self.count, self.array.n_buffers = count, count + has_views
        for index in range(count):
            view = &self.held[index]
            if index == 0 and buffers[0] is None:
                continue
            PyObject_GetBuffer(buffers[index], view, PyBUF_SIMPLE)
            if <uintptr_t>view.buf % alignment and holds_numbers(field.layout, index):
                aligned = PyBytes_FromStringAndSize(<const char*>view.buf, view.len)
                PyBuffer_Release(view)
                PyObject_GetBuffer(aligned, view, PyBUF_SIMPLE)
            self.array.buffers[index], self.sizes[index] = view.buf, view.len
        if has_views:
            self.array.buffers[count] = self.sizes + 2
        return 0

    cdef int expect(self, int64_t index, size) except -1:
        if self.sizes[index] != size:
            raise ValueError(f"a buffer has {self.sizes[index]:,} bytes, not {size:,}")
        return 0

    cdef int expect_children(self, length) except -1:
        cdef Node child
        for child in self.children:
            require(child.array.length == length, "a child's length does not fit its parent")
        return 0

    cdef int check(self, ArrowField field) except -1:
        cdef ArrowArray* array = &self.array
        cdef Layout layout = field.layout
        cdef int width = abi.offset_width(layout)
        cdef object length = array.length  # Products of Python's integers do not overflow.
        if layout == abi.ALL_NULL:
            array.null_count = array.length
            return 0
        if layout == abi.OTHER_LAYOUT:
            return self.check_union(field) if field.type.kind == "union" else self.check_runs(field)
        if array.buffers[0] != NULL:
            self.expect(0, (length + 7) // 8)
            array.null_count = length - count_ones(<uint8_t*>array.buffers[0], 0, array.length)

        if layout == abi.BITS:
            self.expect(1, (length + 7) // 8)
        elif layout == abi.FIXED:
            self.expect(1, length * field.width)
        elif layout == abi.STRUCT or layout == abi.FIXED_LIST:
            self.expect_children(length if layout == abi.STRUCT else length * field.width)
        elif layout == abi.BINARY_VIEW:
            self.expect(1, length * sizeof(View))
            require(views_fit(array), "a view does not fit its buffer")
        elif layout == abi.LIST_VIEW or layout == abi.LARGE_LIST_VIEW:
            self.expect(1, length * width)
            self.expect(2, length * width)
            require(list_views_fit(array, layout), "a list lies outside its items")
        else:
            self.expect(1, (length + 1) * width)
            require(offsets_rise(array, width), "its offsets do not rise from 0")
            if abi.is_binary(layout):
                self.expect(2, number_at(array.buffers[1], width, array.length))
            else:
                self.expect_children(number_at(array.buffers[1], width, array.length))

        if field.type.kind == "string":
            require(is_text(array, layout), "a string is not UTF-8")
        if field.dictionary is not None:
            require(field.type.kind == "integer" and field.width <= 8, "it has no indices")
            require(
                indices_fit(array, field.width, field.type.is_signed),
                "an index lies outside its dictionary",
            )
        return 0

    cdef int check_union(self, ArrowField field) except -1:
        cdef const ArrowArray* array = &self.array
        cdef int64_t lengths[256]  # of the children, by type id
        cdef int64_t index, offset
        cdef bint is_dense = self.count == 2
        cdef Node child
        self.expect(0, array.length)
        if is_dense:
            self.expect(1, <object>array.length * 4)
        else:
            self.expect_children(array.length)
        for index in range(256):
            lengths[index] = 0
        for code, child in zip(field.format.partition(":")[2].split(","), self.children):
            lengths[<uint8_t>int(code)] = child.array.length
        for index in range(array.length):
            offset = (<const int32_t*>array.buffers[1])[index] if is_dense else index
            require(
                0 <= offset < lengths[(<const uint8_t*>array.buffers[0])[index]],
                "a union's value lies outside its children",
            )
        return 0

    cdef int check_runs(self, ArrowField field) except -1:
        require(field.type.kind == "run_end_encoded", "its type is unknown")
        require(
            len(field.children) == 2 and field.children[0].format in ("s", "i", "l"),
            "it has no run ends",
        )
        cdef const ArrowArray* ends = self.array.children[0]
        cdef int64_t index, end, before = 0, width = field.children[0].width
        self.expect_children(ends.length)
        for index in range(ends.length):
            end = load_signed(fixed_at(ends, width, index), width)
            require(end > before, "its run ends do not rise")
            before = end
        return require(before == self.array.length, "its runs do not end with it")


cdef int buffer_count(ArrowField field) except -1:
    if field.layout == abi.ALL_NULL or field.layout == abi.OTHER_LAYOUT:
        return (field.type.kind == "union") + field.format.startswith("+ud")
    if field.layout in (abi.STRUCT, abi.FIXED_LIST):
        return 1
    return 2 if field.layout in (abi.BITS, abi.FIXED, abi.LIST, abi.LARGE_LIST) else 3


cdef inline bint holds_numbers(Layout layout, int64_t index) noexcept:
    """Such a buffer must be aligned. Bits and bytes need not be."""
    return layout != abi.BITS if index == 1 else index == 2 and abi.is_list(layout)


cdef bint offsets_rise(const ArrowArray* array, int width) noexcept nogil:
    cdef const void* offsets = array.buffers[1]
    cdef bint falls = number_at(offsets, width, 0) != 0
    cdef int64_t index
    for index in range(array.length):
        falls |= number_at(offsets, width, index + 1) < number_at(offsets, width, index)
    return not falls


cdef bint views_fit(const ArrowArray* array) noexcept nogil:
    cdef const int64_t* sizes = <const int64_t*>array.buffers[array.n_buffers - 1]
    cdef const View* view
    cdef int64_t index
    for index in range(array.length):
        view = <const View*>array.buffers[1] + index
        if 0 <= view.length <= abi.LONGEST_INLINE_VIEW or not is_valid(array, index):
            continue
        if (
            view.length < 0 or view.offset < 0 or not 0 <= view.buffer < array.n_buffers - 3
            or <int64_t>view.offset + view.length > sizes[view.buffer]
            or memcmp(view.prefix, bytes_at(array, abi.BINARY_VIEW, index).data, 4)
        ):
            return False
    return True


cdef bint list_views_fit(const ArrowArray* array, Layout layout) noexcept nogil:
    cdef int64_t index, length = array.children[0].length
    cdef Range extent
    for index in range(array.length):
        extent = extent_at(array, layout, 0, index)
        if not (0 <= extent.start <= length and 0 <= extent.count <= length - extent.start):
            return False
    return True


cdef bint indices_fit(const ArrowArray* array, int width, bint is_signed) noexcept nogil:
    cdef uint64_t number, stop = array.dictionary.length
    cdef int64_t index
    if is_signed:
        stop = min(stop, <uint64_t>1 << (8 * width - 1))
    for index in range(array.length):
        number = unsigned_at(array.buffers[1], width, index)
        if number >= stop and is_valid(array, index):
            return False
    return True


cdef bint is_text(const ArrowArray* array, Layout layout) noexcept nogil:
    """A block is checked at once. If that fails, its nulls, which may hold anything, are passed."""
    cdef int64_t offsets[TEXT_BLOCK + 1]
    cdef int64_t index, count, start = 0
    cdef int width = abi.offset_width(layout)
    cdef Span value
    while start < array.length:
        count = min(array.length - start, TEXT_BLOCK)
        if layout != abi.BINARY_VIEW:
            for index in range(count + 1):
                offsets[index] = number_at(array.buffers[1], width, start + index)
        if layout == abi.BINARY_VIEW or not is_utf8(<uint8_t*>array.buffers[2], offsets, count):
            for index in range(start, start + count):
                if is_valid(array, index):
                    value = bytes_at(array, layout, index)
                    offsets[0], offsets[1] = 0, value.size
                    if not is_utf8(value.data, offsets, 1):
                        return False
        start += count
    return True

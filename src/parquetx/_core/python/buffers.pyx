"""Arrays from and to Python's buffer protocol, which is how NumPy reaches them."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.abi cimport ArrowArray, Range, Span, bytes_at, extent_at, is_valid
from parquetx._core.arrow.array cimport export_array, release_array
from parquetx._core.arrow.chunked cimport Chunk, ChunkedArray, new_chunked
from parquetx._core.arrow.elements cimport dictionary_index, fixed_at
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.bits cimport bytes_for_bits, count_ones, get_bit
from parquetx._core.runtime.status cimport Error, reset_error, to_exception


cdef extern from "Python.h" nogil:
    bint Py_IsInitialized()


@cython.final
@cython.no_gc
cdef class Loan:
    """What an array over Python's memory points to."""

    cdef const uint8_t[::1] validity
    cdef const uint8_t[::1] values
    cdef const void* buffers[2]
    cdef ArrowArray items
    cdef ArrowArray* children[1]

    def __dealloc__(self):
        release_array(&self.items)


cdef void release_loan(ArrowArray* array) noexcept nogil:
    array.release = NULL
    if Py_IsInitialized():  # a consumer may outlive the interpreter
        with gil:
            Py_DECREF(<object>array.private_data)


cdef ChunkedArray lend(ArrowField field, int64_t length, Loan loan):
    cdef ChunkedArray result = new_chunked(field)
    cdef ArrowArray array
    memset(&array, 0, sizeof(ArrowArray))
    if loan.validity is not None:
        if len(loan.validity) < bytes_for_bits(length):
            raise ValueError(f"the validity bitmap is too short for {length} values")
        loan.buffers[0] = &loan.validity[0]
        array.null_count = length - count_ones(&loan.validity[0], 0, length)
    if field.layout == abi.FIXED_LIST:
        loan.children[0] = &loan.items
        array.children = loan.children
        array.n_children = 1
    array.length = length
    array.n_buffers = 2 - array.n_children
    array.buffers = loan.buffers
    array.release = release_loan
    array.private_data = <void*>loan
    Py_INCREF(loan)
    result.adopt(&array)
    return result


def wrap_values(
    ArrowField field not None, int64_t length, const uint8_t[::1] values not None,
    const uint8_t[::1] validity,
):
    """An array of bits or fixed-width values over the given bytes. `validity` may be None."""
    cdef Loan loan = Loan()
    if field.layout not in (abi.BITS, abi.FIXED) or field.dictionary is not None:
        raise TypeError(f"{field.format!r} is not a fixed-width type")
    if len(values) < (bytes_for_bits(length) if field.layout == abi.BITS else length * field.width):
        raise ValueError(f"the buffer is too short for {length} values")
    loan.validity = validity
    loan.values = values
    loan.buffers[1] = &values[0]
    return lend(field, length, loan)


def group_items(str name not None, ChunkedArray items not None, int64_t size):
    """Fixed-size lists of `size` items each. No list may span two chunks."""
    field = ArrowField(name, f"+w:{size}", children=(items.field,))
    cdef list parts = []
    cdef Chunk chunk
    cdef Loan loan
    cdef Error error
    cdef int64_t index
    reset_error(&error)
    for index in range(items.chunk_count):
        chunk = items.chunks[index]
        if size == 0 or chunk.length % size or chunk.length != chunk.array.length:
            raise ValueError(f"the items do not divide into lists of {size}")
        loan = Loan()
        loan.validity = None
        if export_array(chunk.owner, chunk.array, &loan.items, &error):
            raise to_exception(&error)
        parts.append(lend(field, chunk.length // size, loan))
    return ChunkedArray(field, parts)


@cython.final
@cython.no_gc
cdef class ValueBytes:
    """The values of a fixed-width column of one chunk, as a read-only buffer."""

    cdef ChunkedArray column

    def __cinit__(self, ChunkedArray column not None):
        if column.field.layout != abi.FIXED or column.chunk_count != 1:
            raise ValueError("the values do not lie in one buffer")
        self.column = column

    def __getbuffer__(self, Py_buffer* view, int flags):
        cdef Chunk chunk = self.column.chunks[0]
        cdef int64_t width = self.column.field.width
        cdef const uint8_t* start = fixed_at(chunk.array, width, chunk.start)
        PyBuffer_FillInfo(view, self, <void*>start, chunk.length * width, True, flags)


def copy_values(
    ChunkedArray column not None, uint8_t[::1] values not None, uint8_t[::1] nulls not None
):
    """Copy fixed-width values, or bits as bytes, and decode a dictionary on the way.

    `nulls` comes zeroed and gets a 1 for each null, whose value is left undefined.
    """
    cdef ArrowField field = column.field.dictionary or column.field
    cdef bint is_bits = field.layout == abi.BITS
    cdef int64_t width = 1 if is_bits else field.width
    if not is_bits and field.layout != abi.FIXED:
        raise TypeError(f"{field.format!r} is not a fixed-width type")
    if len(values) != column.length * width or len(nulls) != column.length:
        raise ValueError(f"the buffers do not hold {column.length} values")
    cdef bint in_bulk = not is_bits and field is column.field
    cdef const ArrowArray* array
    cdef Chunk chunk
    cdef int64_t number, index, source, row = 0
    for number in range(column.chunk_count):
        chunk = column.chunks[number]
        if in_bulk:
            memcpy(
                &values[row * width], fixed_at(chunk.array, width, chunk.start),
                chunk.length * width,
            )
        if abi.validity_of(chunk.array) != NULL:
            for index in range(chunk.length):
                nulls[row + index] = not is_valid(chunk.array, chunk.start + index)
        for index in range(0 if in_bulk else chunk.length):
            array, source = chunk.array, chunk.start + index
            if field is not column.field and not nulls[row + index]:
                array, source = array.dictionary, dictionary_index(column.field, array, source)
                nulls[row + index] = not is_valid(array, source)
            if nulls[row + index]:
                continue
            if is_bits:
                values[row + index] = get_bit(<uint8_t*>array.buffers[1], array.offset + source)
            else:
                memcpy(&values[(row + index) * width], fixed_at(array, width, source), width)
        row += chunk.length


def flatten_lists(ChunkedArray column not None):
    """The items of all lists in order, and each list's size, or None for a null."""
    cdef ArrowField field = column.field
    if not abi.is_list(field.layout):
        raise TypeError(f"{field.format!r} is not a list type")
    cdef ChunkedArray items = new_chunked(field.children[0])
    cdef list sizes = []
    cdef Chunk chunk, run
    cdef Range extent
    cdef int64_t number, index
    for number in range(column.chunk_count):
        chunk = column.chunks[number]
        run = Chunk(chunk.owner, chunk.array.children[0], 0, 0)
        for index in range(chunk.start, chunk.start + chunk.length):
            if not is_valid(chunk.array, index):
                sizes.append(None)
                continue
            extent = extent_at(chunk.array, field.layout, field.width, index)
            sizes.append(extent.count)
            if extent.start != run.start + run.length:
                items.add(run)
                run.start, run.length = extent.start, 0
            run.length += extent.count
        items.add(run)
    return items, sizes


def fixed_items(ChunkedArray column not None):
    """The items of all fixed-size lists, also of those that are null. No list is looked at."""
    if column.field.layout != abi.FIXED_LIST:
        raise TypeError(f"{column.field.format!r} is not a fixed-size list type")
    cdef ChunkedArray items = new_chunked(column.field.children[0])
    cdef int64_t start, size = column.field.width
    cdef Chunk chunk
    for chunk in column.chunks[:column.chunk_count]:
        start = (chunk.array.offset + chunk.start) * size
        items.add(Chunk(chunk.owner, chunk.array.children[0], start, chunk.length * size))
    return items


def first_bytes(ChunkedArray column not None, int64_t most):
    """The start of a column's first string or bytes. A null has none."""
    cdef ArrowField field = column.field
    if field.type.kind not in ("string", "binary") or column.length == 0 or most < 0:
        raise ValueError("the column has no string and no bytes")
    cdef Chunk chunk = column.chunks[0]
    cdef Span value
    if not is_valid(chunk.array, chunk.start):
        return b""
    if field.layout == abi.FIXED:
        value = Span(fixed_at(chunk.array, field.width, chunk.start), field.width)
    else:
        value = bytes_at(chunk.array, field.layout, chunk.start)
    return value.data[:min(value.size, most)]


def dictionary_entry(ChunkedArray column not None):
    """The entry that a dictionary column's first value stands for, as a column of one."""
    if column.field.dictionary is None or column.length == 0:
        raise ValueError("the column has no index into a dictionary")
    cdef ChunkedArray entry = new_chunked(column.field.dictionary)
    cdef Chunk chunk = column.chunks[0]
    cdef int64_t position = dictionary_index(column.field, chunk.array, chunk.start)
    entry.add(Chunk(chunk.owner, chunk.array.dictionary, position, 1))
    return entry

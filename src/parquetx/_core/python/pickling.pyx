"""Takes a column apart for pickle, which `unpickling` undoes.

Each chunk becomes a tree of nodes: (length, buffers, children, dictionary). The buffers are those
of the C data interface, at offset 0 and with no more than the chunk's own elements. They are the
column's memory, except where a slice needs its bits shifted or its offsets counted from 0.
"""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport INT32_MAX, int8_t, int32_t, int64_t, uint8_t, uintptr_t

from parquetx._core.arrow cimport abi
from parquetx._core.arrow.abi cimport ArrowArray, Range, View, extent_at, is_valid, number_at
from parquetx._core.arrow.chunked cimport Chunk, ChunkedArray, count_nulls, new_chunked
from parquetx._core.arrow.elements cimport fixed_at, load_signed, store_integer
from parquetx._core.arrow.field cimport ArrowField
from parquetx._core.bits cimport bytes_for_bits, get_bits

from pickle import PickleBuffer

from parquetx._core.compute.reorder import copy_chunks
from parquetx.errors import UnsupportedError


def take_apart(ChunkedArray column not None, bint shares):
    """A node for each chunk. Its buffers are for protocol 5 if it `shares`, and else bytes."""
    cdef Pickler pickler = Pickler(shares)
    cdef int64_t index
    return [
        pickler.shared(column, column.field, column.chunks[index])
        for index in range(column.chunk_count)
    ]


@cython.final
@cython.no_gc
cdef class Memory:
    """Some bytes of a column, which it keeps alive."""

    cdef ChunkedArray column
    cdef const void* data
    cdef int64_t size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, <void*>self.data, self.size, True, flags)


@cython.final
cdef class Pickler:
    """Its methods take a `chunk` of the type `field`, which lies somewhere in `column`."""

    cdef bint shares
    cdef dict known

    def __cinit__(self, bint shares):
        self.shares, self.known = shares, {}

    cdef tuple shared(self, ChunkedArray column, ArrowField field, Chunk chunk):
        """Many chunks may have one dictionary, or be one constant. Pickle stores a node once."""
        key = id(field), chunk.start, chunk.length, addresses(field, chunk.array)
        if key not in self.known:  # The column is kept, so that no address is used again.
            self.known[key] = self.node(column, field, chunk), column
        return self.known[key][0]

    cdef tuple node(self, ChunkedArray column, ArrowField field, Chunk chunk):
        cdef const ArrowArray* array = chunk.array
        cdef Range extent = Range(array.offset + chunk.start, chunk.length)
        cdef int width = abi.offset_width(field.layout)
        cdef int64_t index
        if field.layout == abi.ALL_NULL:
            return chunk.length, (), (), None
        if field.layout == abi.OTHER_LAYOUT:
            return self.union(column, field, chunk) if field.type.kind == "union" else (
                self.runs(column, field, chunk)
            )
        if views_a_part(field, &chunk):
            column = new_chunked(field)
            column.add(chunk)
            column = copy_chunks(column)
            return self.node(column, field, column.chunks[0])

        cdef list buffers = [
            self.bits(column, array.buffers[0], extent) if count_nulls(&chunk) else None
        ]
        if field.layout == abi.BITS:
            buffers.append(self.bits(column, array.buffers[1], extent))
        elif field.layout == abi.FIXED:
            buffers.append(self.items(column, array.buffers[1], field.width, extent))
        elif field.layout == abi.FIXED_LIST:
            extent = Range(extent.start * field.width, extent.count * field.width)
        elif field.layout == abi.BINARY_VIEW:
            buffers.append(self.items(column, array.buffers[1], sizeof(View), extent))
            for index in range(array.n_buffers - 3 if chunk.length else 0):
                extent = Range(0, data_size(array, index))
                buffers.append(self.items(column, array.buffers[2 + index], 1, extent))
        elif field.layout in (abi.LIST_VIEW, abi.LARGE_LIST_VIEW):
            buffers.append(self.items(column, array.buffers[1], width, extent))
            buffers.append(self.items(column, array.buffers[2], width, extent))
            extent = Range(0, array.children[0].length if chunk.length else 0)
        elif field.layout != abi.STRUCT:
            buffers.append(self.offsets(column, array.buffers[1], width, &extent))
            if abi.is_binary(field.layout):
                buffers.append(self.items(column, array.buffers[2], 1, extent))

        children = [
            self.child(column, field, chunk, index, extent) for index in range(len(field.children))
        ]
        dictionary = None
        if field.dictionary is not None:  # Its unused entries may be a categorical's categories.
            entries = Chunk(chunk.owner, array.dictionary, 0, array.dictionary.length)
            dictionary = self.shared(column, field.dictionary, entries)
        return chunk.length, tuple(buffers), tuple(children), dictionary

    cdef tuple child(
        self, ChunkedArray column, ArrowField field, Chunk chunk, int64_t index, Range extent
    ):
        chunk = Chunk(chunk.owner, chunk.array.children[index], extent.start, extent.count)
        return self.node(column, field.children[index], chunk)

    cdef tuple union(self, ChunkedArray column, ArrowField field, Chunk chunk):
        cdef Range extent = Range(chunk.array.offset + chunk.start, chunk.length)
        cdef const int8_t* types = <const int8_t*>chunk.array.buffers[0] + extent.start
        cdef const int32_t* offsets
        cdef Range extents[256]  # by type id
        cdef Range* used
        cdef int64_t index
        cdef list buffers = [self.items(column, chunk.array.buffers[0], 1, extent)]
        cdef bint is_dense = field.format.startswith("+ud")
        for index in range(256):
            extents[index] = Range(0, 0) if is_dense else extent
        if is_dense:  # The offsets into each child rise.
            offsets = <const int32_t*>chunk.array.buffers[1] + extent.start
            buffers.append(blank(4 * chunk.length))
            for index in range(chunk.length):
                used = &extents[<uint8_t>types[index]]
                used.start = used.start if used.count else offsets[index]
                used.count = max(used.count, offsets[index] - used.start + 1)
                (<int32_t*>start_of(buffers[1]))[index] = offsets[index] - used.start
        ids = field.format.partition(":")[2].split(",")
        children = [
            self.child(column, field, chunk, index, extents[<uint8_t>int(ids[index])])
            for index in range(len(field.children))
        ]
        return chunk.length, tuple(buffers), tuple(children), None

    cdef tuple runs(self, ChunkedArray column, ArrowField field, Chunk chunk):
        if field.type.kind != "run_end_encoded":
            raise UnsupportedError(f"the type {field.format!r} is unknown", column=field.name)
        cdef const ArrowArray* ends = chunk.array.children[0]
        cdef int64_t width = (<ArrowField>field.children[0]).width
        cdef int64_t index, end, start = chunk.array.offset + chunk.start
        cdef Range used = Range(0, 0)
        for index in range(ends.length if chunk.length else 0):
            end = load_signed(fixed_at(ends, width, index), width) - start
            used.start += end <= 0
            used.count += end > 0
            if end >= chunk.length:
                break
        cdef bytes moved = blank(used.count * width)
        for index in range(used.count):
            end = load_signed(fixed_at(ends, width, used.start + index), width) - start
            store_integer(start_of(moved) + index * width, width, min(end, chunk.length))
        values = self.child(column, field, chunk, 1, used)
        return chunk.length, (), ((used.count, (None, moved), (), None), values), None

    cdef object items(self, ChunkedArray column, const void* data, int64_t width, Range extent):
        if extent.count * width == 0:
            return b""
        cdef const char* first = <const char*>data + extent.start * width
        if not self.shares:
            return PyBytes_FromStringAndSize(first, extent.count * width)
        cdef Memory memory = Memory.__new__(Memory)
        memory.column, memory.data, memory.size = column, first, extent.count * width
        return PickleBuffer(memory)

    cdef object bits(self, ChunkedArray column, const void* data, Range extent):
        cdef int64_t index, size = bytes_for_bits(extent.count)
        if extent.start % 8 == 0:
            return self.items(column, data, 1, Range(extent.start // 8, size))
        cdef bytes shifted = blank(size)
        for index in range(size):
            start_of(shifted)[index] = get_bits(
                <const uint8_t*>data, extent.start + 8 * index, min(extent.count - 8 * index, 8)
            )
        return shifted

    cdef object offsets(self, ChunkedArray column, const void* data, int width, Range* extent):
        """Turns `extent` into what the offsets span."""
        cdef Range own = Range(extent.start, extent.count + 1)
        if extent.count == 0:  # An empty array may lack its one offset.
            extent.start = 0
            return bytes(width)
        cdef int64_t index, first = number_at(data, width, own.start)
        extent[0] = Range(first, number_at(data, width, own.start + own.count - 1) - first)
        if first == 0:
            return self.items(column, data, width, own)
        cdef bytes moved = blank(own.count * width)
        cdef uint8_t* target = start_of(moved)
        for index in range(own.count):
            store_integer(
                target + index * width, width, number_at(data, width, own.start + index) - first
            )
        return moved


cdef bytes blank(int64_t size):
    return PyBytes_FromStringAndSize(NULL, size)


cdef inline uint8_t* start_of(bytes data) noexcept:
    return <uint8_t*>PyBytes_AS_STRING(data)


cdef inline int64_t data_size(const ArrowArray* views, int64_t index) noexcept:
    return (<const int64_t*>views.buffers[views.n_buffers - 1])[index]


cdef tuple addresses(ArrowField field, const ArrowArray* array):
    """Equal for two live arrays of one type if they show the same memory."""
    # The sizes of a view array's data buffers come last, and each export lists them anew.
    cdef int64_t index, count = array.n_buffers - (field.layout == abi.BINARY_VIEW)
    return (
        array.offset,
        array.null_count != 0,
        tuple([<uintptr_t>array.buffers[index] for index in range(count)]),
        tuple([
            addresses(field.children[index], array.children[index])
            for index in range(len(field.children))
        ]),
        None if field.dictionary is None else (
            array.dictionary.length, addresses(field.dictionary, array.dictionary)
        ),
    )


cdef bint views_a_part(ArrowField field, const Chunk* chunk) noexcept:
    """Whether a copy of its views' values is smaller than all that they could point into."""
    cdef const ArrowArray* array = chunk.array
    cdef int64_t index, held = 0, used = 0
    if field.layout == abi.BINARY_VIEW:
        for index in range(array.n_buffers - 3):
            held += data_size(array, index)
    elif field.layout in (abi.LIST_VIEW, abi.LARGE_LIST_VIEW):
        held = array.children[0].length
    for index in range(chunk.start, chunk.start + (chunk.length if held else 0)):
        if not is_valid(array, index):
            continue
        if field.layout == abi.BINARY_VIEW:
            used += (<const View*>array.buffers[1])[array.offset + index].length
        else:
            used += extent_at(array, field.layout, 0, index).count
    return chunk.length and used < held and used <= INT32_MAX

"""An Arrow stream whose batches come from a Python iterator, as its consumer asks for them.

The consumer may call from any thread, so each call takes the GIL. Python ends a thread that does
so once it is shutting down, and a thread of C++ or Rust that ends like that aborts the process.
Every call therefore passes a gate, which closes after the last `atexit` handler.
"""

cimport cython
from cpython.exc cimport PyErr_SetInterrupt
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.errno cimport EINVAL, EIO, ENOMEM
from libc.stdint cimport int64_t
from posix.unistd cimport usleep

from parquetx._core.arrow.abi cimport ArrowArray, ArrowArrayStream, ArrowSchema
from parquetx._core.arrow.array cimport release_array
from parquetx._core.arrow.chunked cimport ChunkedArray
from parquetx._core.arrow.field cimport ArrowField, export_schema
from parquetx._core.arrow.stream cimport export_chunk, new_capsule
from parquetx._core.bits cimport atomic_add, atomic_load, atomic_store
from parquetx._core.runtime.status cimport Error, reset_error, to_exception

import atexit
import os


cdef extern from "Python.h":
    bint Py_IsInitialized() nogil

cdef enum:
    MOST_MILLISECONDS_AT_EXIT = 5000  # A call that takes longer may be waiting for ever.

cdef int64_t is_closed = False
cdef int64_t calls_inside = 0


cdef bint enter() noexcept nogil:
    atomic_add(&calls_inside, 1)
    if atomic_load(&is_closed):
        leave()
        return False
    return True


cdef void leave() noexcept nogil:
    atomic_add(&calls_inside, -1)


cdef void await_shutdown() noexcept nogil:
    """Until then, a daemon thread of Python's would print the error that it is about to get."""
    for _ in range(MOST_MILLISECONDS_AT_EXIT):
        if not Py_IsInitialized():
            return
        usleep(1000)


@cython.final
cdef class Gate:
    """`atexit` lets go of its handlers once all have run, so each of them can still read."""

    cdef bint is_exiting

    def note_exit(self):
        self.is_exiting = True

    def __dealloc__(self):
        if not self.is_exiting:
            return
        atomic_store(&is_closed, True)
        with nogil:
            for _ in range(MOST_MILLISECONDS_AT_EXIT):
                if atomic_load(&calls_inside) <= 0:
                    break
                usleep(1000)


def _forget_other_threads():
    atomic_store(&calls_inside, 0)


atexit.register(Gate().note_exit)
os.register_at_fork(after_in_child=_forget_other_threads)


@cython.final
cdef class Producer:
    cdef ArrowField field
    cdef object batches
    cdef bytes message

    cdef int fail(self, error) noexcept:
        if isinstance(error, KeyboardInterrupt):
            PyErr_SetInterrupt()  # The consumer would make an ordinary error of it.
        self.message = f"{type(error).__name__}: {error}".encode("utf-8", "backslashreplace")
        if isinstance(error, MemoryError):
            return ENOMEM
        return EIO if isinstance(error, OSError) else EINVAL


cdef int produce_schema(void* state, ArrowSchema* schema) noexcept with gil:
    cdef Producer producer = <Producer>state
    schema.release = NULL
    try:
        export_schema(producer.field, schema)
    except BaseException as failure:
        if schema.release != NULL:
            schema.release(schema)
        return producer.fail(failure)
    return 0


cdef int produce_batch(void* state, ArrowArray* array) noexcept with gil:
    cdef Producer producer = <Producer>state
    cdef ChunkedArray batch
    cdef Error error
    reset_error(&error)
    array.release = NULL
    try:
        batch = next(producer.batches, None)
        if batch is None:
            return 0
        if batch.chunk_count != 1:
            raise ValueError(f"a record batch has one chunk, not {batch.chunk_count}")
        if export_chunk(batch.chunks, array, &error):
            raise to_exception(&error)
    except BaseException as failure:
        release_array(array)
        return producer.fail(failure)
    return 0


cdef const char* last_message(void* state) noexcept with gil:
    cdef bytes message = (<Producer>state).message
    return NULL if message is None else <const char*>message


cdef void drop(void* state) noexcept with gil:
    Py_DECREF(<object>state)


cdef int get_schema(ArrowArrayStream* stream, ArrowSchema* schema) noexcept nogil:
    if not enter():
        return EIO
    cdef int code = produce_schema(stream.private_data, schema)
    leave()
    return code


cdef int get_next(ArrowArrayStream* stream, ArrowArray* array) noexcept nogil:
    if not enter():
        await_shutdown()
        return EIO
    cdef int code = produce_batch(stream.private_data, array)
    leave()
    return code


cdef const char* get_last_error(ArrowArrayStream* stream) noexcept nogil:
    if not enter():
        return "Python is exiting"
    cdef const char* message = last_message(stream.private_data)
    leave()
    return message


cdef void release_stream(ArrowArrayStream* stream) noexcept nogil:
    if enter():
        drop(stream.private_data)
        leave()
    stream.release = NULL


def export_batches(ArrowField schema not None, batches):
    """A stream capsule of an iterable of record batches. A consumer gets its error as a message."""
    cdef ArrowArrayStream* stream
    cdef Producer producer = Producer()
    producer.field, producer.batches = schema, iter(batches)
    capsule = new_capsule(&stream)
    Py_INCREF(producer)
    stream[0] = ArrowArrayStream(
        get_schema, get_next, get_last_error, release_stream, <void*>producer
    )
    return capsule

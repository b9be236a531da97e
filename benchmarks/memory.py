"""Peak memory in a process that has already done other work."""

import ctypes
from collections.abc import Callable

import pyarrow as pa

import parquetx as px
from parquetx.cli.measuring.worker import peak_bytes


def fresh_peak_bytes(call: Callable[[], object]) -> int:
    """Freed memory goes back to the system first, or the call could reuse it unseen."""
    px.release_memory()
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    return peak_bytes(call)

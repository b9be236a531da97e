"""Parquet on standard input and output, for which the command line says `-`."""

import mmap
import os
import stat
import sys
from contextlib import suppress

import click

from parquetx.read.source import SourceLike
from parquetx.storage.target import Writable

DASH = "-"

_STANDARD_INPUT = "parquetx.standard_input"


def standard_input() -> SourceLike:
    """It can be opened many times during one command."""
    state = click.get_current_context().meta
    if _STANDARD_INPUT not in state:
        state[_STANDARD_INPUT] = _seekable_input()
    source: SourceLike = state[_STANDARD_INPUT]
    return source


def _seekable_input() -> SourceLike:
    """The footer comes last, so a pipe's bytes go to a temporary file, which has no name."""
    import shutil
    import tempfile

    if sys.stdin is None or sys.stdin.isatty():
        raise click.UsageError("'-' stands for standard input, but nothing is piped into it")
    stream = sys.stdin.buffer
    with suppress(OSError):  # Not every stream has a descriptor.
        if stat.S_ISREG(os.fstat(stream.fileno()).st_mode) and not stream.tell():
            return f"/dev/fd/{stream.fileno()}"
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        if not copy.tell():
            raise ValueError("standard input is empty")
        return memoryview(mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ))


def standard_output() -> Writable:
    if sys.stdout.isatty():
        raise click.UsageError("Parquet is binary, and standard output is a terminal: redirect it")
    return sys.stdout.buffer

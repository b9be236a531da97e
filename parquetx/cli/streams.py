"""Parquet in pipes. The command line says `-` for standard input and output."""

import mmap
import os
import stat
import sys
from contextlib import suppress
from typing import BinaryIO

import click

from parquetx.read.source import SourceLike
from parquetx.storage.target import Writable

DASH = "-"

_COPIES = "parquetx.piped_inputs"


def is_piped(path: str) -> bool:
    """Standard input, or a named pipe, as which a shell passes `<(command)`."""
    return path == DASH or (os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode))


def piped_input(path: str) -> SourceLike:
    """It can be opened many times during one command."""
    copies: dict[str, SourceLike] = click.get_current_context().meta.setdefault(_COPIES, {})
    if path not in copies and path == DASH:
        copies[path] = _standard_input()
    elif path not in copies:
        with open(path, "rb") as pipe:
            copies[path] = _seekable_copy(pipe, repr(path))
    return copies[path]


def _standard_input() -> SourceLike:
    if sys.stdin is None or sys.stdin.isatty():
        raise click.UsageError("'-' stands for standard input, but nothing is piped into it")
    stream = sys.stdin.buffer
    with suppress(OSError):  # Not every stream has a descriptor.
        if stat.S_ISREG(os.fstat(stream.fileno()).st_mode) and not stream.tell():
            return f"/dev/fd/{stream.fileno()}"
    return _seekable_copy(stream, "standard input")


def _seekable_copy(pipe: BinaryIO, name: str) -> SourceLike:
    """The footer comes last, so a pipe's bytes go to a temporary file, which has no name."""
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        if not copy.tell():
            raise ValueError(f"{name} is empty")
        return memoryview(mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ))


def standard_output() -> Writable:
    if sys.stdout.isatty():
        raise click.UsageError("Parquet is binary, and standard output is a terminal: redirect it")
    return sys.stdout.buffer


def refuse_terminal(path: str) -> None:
    """Such as /dev/stdout may be."""
    if os.path.exists(path) and stat.S_ISCHR(os.stat(path).st_mode):
        with open(os.open(path, os.O_WRONLY | os.O_NOCTTY), "wb") as device:
            if device.isatty():
                raise click.UsageError(f"Parquet is binary, and {path!r} is a terminal")

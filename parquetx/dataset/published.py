"""The list of the files that a writer has published, which may go on for months."""

import contextlib
import marshal
import os
import weakref
from functools import cached_property
from io import BytesIO

from parquetx.dataset.commit.transaction import WrittenFile

_MOST_IN_MEMORY = 1000


class PublishedFiles:
    """All but the latest are kept in a temporary file. Any thread may read while one adds."""

    def __init__(self) -> None:
        self._state: tuple[int, list[WrittenFile]] = (0, [])  # that file's size, and the latest

    def add(self, files: list[WrittenFile]) -> None:
        size, latest = self._state
        if len(latest) >= _MOST_IN_MEMORY:
            record = marshal.dumps(list(map(tuple, latest)))
            with contextlib.suppress(OSError):  # then they stay in memory
                if os.pwrite(self._descriptor, record, size) == len(record):
                    size, latest = size + len(record), []
        self._state = size, latest + files

    def all(self) -> list[WrittenFile]:
        size, latest = self._state
        records = BytesIO(os.pread(self._descriptor, size, 0) if size else b"")
        earlier: list[WrittenFile] = []
        while records.tell() < size:
            earlier += map(WrittenFile._make, marshal.load(records))
        return earlier + latest

    @cached_property
    def _descriptor(self) -> int:
        import tempfile

        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file.fileno()

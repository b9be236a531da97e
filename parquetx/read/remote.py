"""A remote file as a source whose bytes are fetched ahead of the workers that decode them."""

import os
import threading
import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter

from parquetx._core.io.files import CallbackSource, Source
from parquetx._core.runtime.budget import MemoryBudget
from parquetx._core.thrift.footer import Footer
from parquetx.errors import naming
from parquetx.metadata.footer import read_footer
from parquetx.storage.location import FileSystem, display_name
from parquetx.storage.pool import map_concurrently, submit
from parquetx.storage.tree import ListedFile

# An object store takes some 20 ms to answer, in which one connection could carry over 1 MiB.
TAIL_SIZE = 256 << 10
LARGEST_GAP = 128 << 10
LARGEST_REQUEST = 8 << 20

_Span = tuple[int, int]  # start and stop
_Fetch = Callable[[int, int], bytes]


class PrefetchingSource(CallbackSource):
    """`fetch(start, stop)` gives all those bytes, to any thread. The file's `tail` is kept."""

    def __init__(self, fetch: _Fetch, size: int, tail: bytes) -> None:
        self._cache = _Cache(fetch, size, tail)
        super().__init__(self._cache.read, size, read_ahead=0)

    def prefetch(self, ranges: Iterable[tuple[int, int]]) -> object:
        """Start to fetch these offsets and sizes, and keep them while the result is referenced.

        A failed request raises in the read that needs its bytes.
        """
        spans = ((max(start, 0), min(start + size, self.size)) for start, size in ranges)
        held, new = self._cache.cover(_joined(sorted(spans)))
        _start(new)
        return held + new


class RemoteSource(PrefetchingSource):
    """Opening it fetches the file's tail. `size` and `version` are a listing's."""

    def __init__(
        self, filesystem: FileSystem, path: str, size: int | None = None, version: str | None = None
    ) -> None:
        from parquetx.storage.download import open_download

        download, tail = open_download(filesystem, path, size, version, TAIL_SIZE)
        super().__init__(download.read, download.size, tail)
        self.version = download.version


def open_remote(
    filesystem: FileSystem, files: Sequence[ListedFile], budget: MemoryBudget
) -> list[tuple[Footer, Source]]:
    """Read the footers concurrently. A small file's source is its bytes in memory."""

    def open_file(file: ListedFile) -> tuple[Footer, Source]:
        with naming(display_name(file.path, filesystem)):
            version = file.version if isinstance(file.version, str) else None
            remote = RemoteSource(filesystem, file.path, file.size, version)
            footer, source = read_footer(remote, budget)
            source.version = remote.version
            return footer, source

    return map_concurrently(open_file, files)


class _Request:
    """The bytes of one request, made by the first thread to want them."""

    def __init__(self, fetch: _Fetch, start: int, stop: int, data: bytes | None = None) -> None:
        self.start, self.stop, self.data = start, stop, data
        self._fetch = fetch
        self._lock = threading.Lock()

    def load(self) -> bytes:
        if self.data is None:
            with self._lock:
                if self.data is None:
                    self.data = self._fetch(self.start, self.stop)
        return self.data


class _Cache:
    """Finds the pieces that someone still holds. No two of them overlap."""

    def __init__(self, fetch: _Fetch, size: int, tail: bytes) -> None:
        self._fetch = fetch
        self._tail = _Request(fetch, size - len(tail), size, tail)
        self._index = [(self._tail.start, size, weakref.ref(self._tail))]  # sorted
        self._lock = threading.Lock()
        self._process = os.getpid()

    def read(self, offset: int, size: int) -> bytes | memoryview:
        stop = offset + size
        held, new = self.cover([(offset, stop)])
        pieces = sorted(held + new, key=lambda piece: piece.start)
        _start(piece for piece in new if piece is not pieces[0])
        parts = [
            memoryview(piece.load())[max(offset - piece.start, 0) : stop - piece.start]
            for piece in pieces
        ]
        return parts[0] if len(parts) == 1 else b"".join(parts)

    def cover(self, spans: Iterable[_Span]) -> tuple[list[_Request], list[_Request]]:
        """The pieces that hold parts of sorted, disjoint spans, and new ones for the rest."""
        if self._process != os.getpid():
            self._forget_requests()
        held: list[_Request] = []
        missing: list[_Span] = []
        with self._lock:
            for start, stop in spans:
                for piece in self._within(start, stop):
                    self._add_missing(missing, start, piece.start)
                    held.append(piece)
                    start = piece.stop
                self._add_missing(missing, start, stop)
            return held, [self._add_piece(*part) for span in missing for part in _cut(*span)]

    def _positions(self, start: int, stop: int) -> slice:
        first = bisect_right(self._index, start, key=itemgetter(1))
        return slice(first, bisect_left(self._index, stop, first, key=itemgetter(0)))

    def _within(self, start: int, stop: int) -> list[_Request]:
        entries = self._index[self._positions(start, stop)]
        return [piece for _, _, reference in entries if (piece := reference())]

    def _add_missing(self, missing: list[_Span], start: int, stop: int) -> None:
        if start >= stop:
            return
        end = missing[-1][1] if missing else None
        if end is not None and start - end <= LARGEST_GAP and not self._within(end, start):
            start = missing.pop()[0]
        missing.append((start, stop))

    def _add_piece(self, start: int, stop: int) -> _Request:
        piece = _Request(self._fetch, start, stop)
        # The entries that this replaces are those of dropped pieces.
        self._index[self._positions(start, stop)] = [(start, stop, weakref.ref(piece))]
        return piece

    def _forget_requests(self) -> None:
        """After a fork, as the threads that were making them are gone."""
        pieces = self._within(0, self._tail.stop)
        self._index = [(p.start, p.stop, weakref.ref(p)) for p in pieces if p.data is not None]
        self._lock, self._process = threading.Lock(), os.getpid()


def _start(pieces: Iterable[_Request]) -> None:
    for piece in pieces:
        submit(_load_if_held, weakref.ref(piece))


def _load_if_held(reference: "weakref.ref[_Request]") -> None:
    if piece := reference():
        piece.load()


def _joined(spans: list[_Span]) -> list[_Span]:
    """Sorted spans, without empty ones and overlaps."""
    joined: list[_Span] = []
    for start, stop in spans:
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], stop)
        elif start < stop:
            joined.append((start, stop))
    return joined


def _cut(start: int, stop: int) -> Iterator[_Span]:
    """Into equal parts, each small enough for one request."""
    count = -((start - stop) // LARGEST_REQUEST)
    return pairwise(start + (stop - start) * part // count for part in range(count + 1))

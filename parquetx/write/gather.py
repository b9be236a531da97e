"""Gathers rows and small batches, so that the encoder always gets enough to work on."""

from collections.abc import Callable

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.compute.collector import Collector
from parquetx._core.python.builder import Builder

GATHERED_BYTES = 8 << 20


class Gatherer:
    """Holds copies, as the caller may reuse its memory.

    It holds one form at a time, rows or batches of one schema: `take` them before adding another.
    """

    __slots__ = ("_builder", "_collector")

    def __init__(self) -> None:
        self._collector: Collector | None = None  # while the form is batches
        self._builder: Builder | None = None  # kept, as it numbers the rows

    @property
    def nbytes(self) -> int:
        held = self._collector or self._builder
        return held.nbytes if held else 0

    @property
    def takes_rows(self) -> bool:
        return self._collector is None

    @property
    def length(self) -> int:
        held = self._collector or self._builder
        return held.length if held else 0

    def adopt(self, builder: Builder) -> None:
        """Begin with the rows that it has."""
        self._builder = builder

    def takes(self, field: ArrowField) -> bool:
        held = self._collector
        return held is not None and (held.field is field or held.field == field)

    def builder(self, root: ArrowField, make: Callable[[ArrowField], Builder]) -> Builder:
        """Where rows of Python values go."""
        if self._builder is None:
            self._builder = make(root)
        self._collector = None
        return self._builder

    def collect(self, field: ArrowField, batches: ChunkedArray) -> None:
        """`field` is the `collected_field` of the batches."""
        if self._collector is None or not self.takes(field):
            self._collector = Collector(field)
        self._collector.append(batches)

    def take(self) -> ChunkedArray | None:
        held = self._collector or self._builder
        return held.finish() if held and held.length else None

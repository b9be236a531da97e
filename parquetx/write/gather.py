"""Gathers rows and small batches, so that the encoder always gets enough to work on."""

from parquetx._core.arrow.builder import Builder
from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.collector import Collector
from parquetx._core.arrow.field import ArrowField

GATHERED_BYTES = 8 << 20


class Gatherer:
    """Holds copies, as the caller may reuse its memory.

    It holds one form at a time, rows or batches of one schema: `take` them before adding another.
    """

    __slots__ = ("_builder", "_held")

    def __init__(self) -> None:
        self._held: Builder | Collector | None = None
        self._builder: Builder | None = None  # kept, as it numbers the rows

    @property
    def nbytes(self) -> int:
        return self._held.nbytes if self._held else 0

    @property
    def takes_rows(self) -> bool:
        return not isinstance(self._held, Collector)

    def takes(self, field: ArrowField) -> bool:
        held = self._held
        return isinstance(held, Collector) and (held.field is field or held.field == field)

    def builder(self, root: ArrowField) -> Builder:
        """Where rows of Python values go."""
        self._held = self._builder = self._builder or Builder(root)
        return self._builder

    def collect(self, field: ArrowField, batches: ChunkedArray) -> None:
        """`field` is the `collected_field` of the batches."""
        if not (isinstance(self._held, Collector) and self.takes(field)):
            self._held = Collector(field)
        self._held.append(batches)

    def take(self) -> ChunkedArray | None:
        return self._held.finish() if self._held and self._held.length else None

"""The calendar of a merged file, whose values keep their stored numbers."""

from collections.abc import Callable

from parquetx._core.arrow.datatype import NANOSECONDS
from parquetx.errors import NeedsRewriteError, naming
from parquetx.metadata.calendar import FIRST_COMMON_DATE, Calendar
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.java_zones import FIRST_COMMON_INSTANT
from parquetx.read.file import ParquetFile
from parquetx.schema.enums import INT96
from parquetx.schema.nodes import Node
from parquetx.write.chunk_copy import chunk_reader

Reopen = Callable[[], ParquetFile]
_Source = tuple[str, Reopen, list[Node] | None]

_JULIAN_DAY_OF_EPOCH = 2_440_588
_VALUES_AT_ONCE = 1 << 16


class Calendars:
    """Sources in different calendars can be merged if only one of those matters to any value."""

    def __init__(self) -> None:
        self._keys: dict[Calendar, dict[bytes, bytes]] = {}
        self._sources: dict[Calendar, list[_Source]] = {}

    def add(
        self, name: str, metadata: FileMetaData, reopen: Reopen, columns: list[Node] | None = None
    ) -> None:
        """`columns` are those that are copied, unless all are."""
        calendar = metadata.provenance.calendar
        self._keys.setdefault(calendar, metadata.calendar_keys)
        self._sources.setdefault(calendar, []).append((name, reopen, columns))

    def keys(self) -> dict[bytes, bytes]:
        """For the merged footer."""
        if len(self._keys) < 2:
            return next(iter(self._keys.values()), {})
        needed = {
            calendar: name
            for calendar, sources in self._sources.items()
            if (name := self._first_with_old_values(sources))
        }
        if len(needed) > 1:
            (first, first_name), (second, second_name), *_ = needed.items()
            raise NeedsRewriteError(
                f"{first_name!r} has old dates or timestamps in {first}, and {second_name!r} in"
                f" {second}",
                hint="read the files together and write that table, which converts them",
            )
        return self._keys[next(iter(needed))] if needed else {}

    def _first_with_old_values(self, sources: list[_Source]) -> str | None:
        for name, reopen, columns in sources:
            with reopen() as file, naming(name):
                for column in columns or file.metadata.schema.columns:
                    is_concerned = any(calendar.is_hybrid_in(column) for calendar in self._keys)
                    if is_concerned and _has_old_values(file, column):
                        return name
        return None


def _has_old_values(file: ParquetFile, column: Node) -> bool:
    """They are decoded, as INT96 has no bounds."""
    import numpy as np

    kind = column.logical_type
    if column.physical_type is INT96 or kind is None:
        layout, limit = (
            [("time", "<i8"), ("at", "<i4")],
            FIRST_COMMON_INSTANT + _JULIAN_DAY_OF_EPOCH,
        )
    elif kind.name == "DATE":
        layout, limit = [("at", "<i4")], FIRST_COMMON_DATE
    else:
        ticks = NANOSECONDS["D"] // kind.tick
        layout, limit = [("at", "<i8")], FIRST_COMMON_INSTANT * ticks
    values = np.empty(_VALUES_AT_ONCE, layout)
    for index, rows in enumerate(file.metadata.row_counts):
        if not rows:
            continue
        reader = chunk_reader(file, index, column)
        while reader.entries_left:
            *_, count = reader.read(len(values), rows, False, values.view(np.uint8), None, None)
            if isinstance(count, int) and (values["at"][:count] < limit).any():
                return True
    return False

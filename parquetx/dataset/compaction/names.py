"""Names for the new files, such that a dataset's rows stay in their order.

Files are read in the natural order of their names. So the new ones are named after the first file
that they replace, and a name that a writer later gives in sequence still sorts after them.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parquetx.dataset.discovery import in_natural_order
from parquetx.errors import UnsupportedError
from parquetx.storage.tree import COMPACTED

_MOST_FILES = 10**19
_MOST_BYTES = 220  # of a name, so that those of its key material and checksum have at most 255
_CODEC = r"(?:\.(?:snappy|gz|gzip|zst|zstd|lz4|lz4raw|lz4hadoop|lzo|br|brotli))?"
# The ending stays, so that a glob such as "*.snappy.parquet" still finds the rows.
_PARTS = re.compile(
    rf"(?P<stem>.+?)(?:{COMPACTED}(?P<number>\d+)-[0-9a-f]+)?"
    rf"(?P<ending>{_CODEC}(?:\.[A-Za-z]+)?{_CODEC})",
    re.DOTALL,
)


class Names(NamedTuple):
    stem: str
    first_number: int
    ending: str  # with the id of the run, so that no name is ever used twice

    def of(self, count: int) -> str:
        """Of the file that has so many new ones before it."""
        return f"{self.stem}{COMPACTED}{self.first_number + count:05}-{self.ending}"


def names_for(before: str, replaced: Sequence[str], run: str) -> Names:
    """They sort after the name `before`, and before the last of the `replaced` ones."""
    for names in _candidates(replaced[:-1], run):
        wanted = [before, names.of(0), names.of(_MOST_FILES), replaced[-1]]
        if _length(names.of(0)) <= _MOST_BYTES and in_natural_order(wanted.copy()) == wanted:
            return names
    raise UnsupportedError(
        "no name for the joined file would sort between its neighbours", file=replaced[0]
    )


def _candidates(names: Sequence[str], run: str) -> Iterator[Names]:
    """The shortest first, so that names do not grow with each compaction."""
    for name in names:
        stem, number, ending = _parts(name)
        if stem.find(COMPACTED) > 0:
            yield Names(_parts(stem.partition(COMPACTED)[0])[0], 0, run + ending)
        while stem[1:] and _length(Names(stem, number, run + ending).of(0)) > _MOST_BYTES:
            stem = stem[:-1]
        yield Names(stem, number, run + ending)
    for name in names:
        yield Names(name, 0, run + _parts(name)[2])


def _parts(name: str) -> tuple[str, int, str]:
    parts = _PARTS.fullmatch(name)
    assert parts is not None
    return parts["stem"], int(parts["number"] or 0), parts["ending"]


def _length(name: str) -> int:
    return len(os.fsencode(name))

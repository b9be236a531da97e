"""Names for the new files, such that a dataset's rows stay in their order.

Files are read in the natural order of their names. So the new ones are named after the first file
that they replace, and a name that a writer later gives in sequence still sorts after them.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from parquetx.dataset.discovery import in_natural_order
from parquetx.errors import UnsupportedError
from parquetx.storage.tree import COMPACTED

_MOST_FILES = 10**19
# Spark names the codec too, which may change.
_PARTS = re.compile(
    rf"(?P<stem>.+?)(?:{COMPACTED}(?P<number>\d+)-[0-9a-f]+)?"
    r"(?:\.(?:snappy|gz|zstd|lz4|lz4raw|br))?(?P<ending>\.(?:parquet|parq|pq))?",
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
    for name, following in pairwise(replaced):
        for names in _candidates(name, run):
            wanted = [before, names.of(0), names.of(_MOST_FILES), following]
            if in_natural_order(wanted.copy()) == wanted:
                return names
    raise UnsupportedError(
        "no name for the joined file would sort between its neighbours", file=replaced[0]
    )


def _candidates(name: str, run: str) -> Iterator[Names]:
    """The shortest first, so that names do not grow with each compaction."""
    parts = _PARTS.fullmatch(name)
    assert parts is not None
    ending = run + (parts["ending"] or ".parquet")
    yield Names(parts["stem"], int(parts["number"] or 0), ending)
    yield Names(name, 0, ending)

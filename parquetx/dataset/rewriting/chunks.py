"""How the inputs' row groups are stored: their codecs, bloom filters, order and size."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from parquetx._core.read.row_selection import RowSelection
from parquetx._core.thrift.chunk_survey import survey_chunks
from parquetx.dataset.rewriting.selection import Path
from parquetx.dataset.rewriting.sorting import Keys, stated_keys
from parquetx.read.fragment import Fragment
from parquetx.schema.enums import Codec, name_of
from parquetx.schema.nodes import Node
from parquetx.write.chunk_copy import sorting_keys, stored_sorting
from parquetx.write.properties import CODECS


class ChunkSurvey:
    def __init__(self) -> None:
        self.row_size = 1  # decoded, in the row group with the longest rows
        self._codecs: defaultdict[Path, Counter[str]] = defaultdict(Counter)
        self._filtered: set[Path] = set()
        self._keys: dict[tuple[str | None, int], Keys] = {}  # by file and row group
        # Of the files since the columns last changed. Most of their row groups are alike.
        self._columns: dict[Path, Node] = {}
        self._nodes: list[Node] = []
        self._kinds: Counter[tuple[bytes, bytes]] = Counter()
        self._known_keys: dict[bytes, Keys] = {}

    def add(self, file: Fragment, row_counts: list[int], columns: dict[Path, Node]) -> None:
        if columns is not self._columns:
            self._count_kinds()
            self._columns, self._nodes, self._known_keys = columns, list(columns.values()), {}
        for index, rows in enumerate(row_counts):
            if not rows:
                continue
            codecs, filters, _, size = survey_chunks(file.footer, index, self._nodes)
            self._kinds[codecs, filters] += 1
            self.row_size = max(self.row_size, size // rows)
            if stored := stored_sorting(file.footer, index):
                if stored not in self._known_keys:
                    self._known_keys[stored] = stated_keys(sorting_keys(stored), columns)
                self._keys[file.name, index] = self._known_keys[stored]

    @property
    def has_sorting_keys(self) -> bool:
        return bool(self._keys)

    def sorting_keys(self, rows: RowSelection) -> Keys:
        return self._keys.get((rows.file.name, rows.row_group), ())

    def codec(self, paths: Iterable[Path], default: str = "snappy") -> str:
        """The one that most chunks of these columns have, among those that we write."""
        self._count_kinds()
        counts: Counter[str] = Counter()
        for path in paths:
            counts.update(self._codecs[path])
        return next((name for name, _ in counts.most_common() if name in CODECS), default)

    def with_bloom_filters(self) -> set[Path]:
        """Writers leave out single filters, such as those of chunks that have a dictionary."""
        self._count_kinds()
        return self._filtered

    def _count_kinds(self) -> None:
        for (codecs, filters), count in self._kinds.items():
            for path, codec, has_filter in zip(self._columns, codecs, filters, strict=True):
                self._codecs[path][name_of(Codec, codec).lower()] += count
                if has_filter:
                    self._filtered.add(path)
        self._kinds.clear()

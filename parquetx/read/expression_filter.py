"""Has an engine evaluate the expression that could not be translated, on the rows that are left."""

from collections.abc import Iterator

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.filter.condition import Condition
from parquetx._core.read.row_selection import RowSelection
from parquetx._core.runtime.budget import MemoryBudget
from parquetx.arrow.table import Table
from parquetx.filter.expression import Expression
from parquetx.filter.physical import reading
from parquetx.metadata.file import FileMetaData
from parquetx.read.decoder import TableDecoder
from parquetx.read.fetching import prefetch_pages
from parquetx.read.layout import FileLayout, Layouts, TableView
from parquetx.read.properties import ReaderProperties
from parquetx.read.pruning import Pruner, RowTest
from parquetx.read.query import Query
from parquetx.types.type_text import format_type

_ROWS_AT_ONCE = 1 << 17  # bounds the memory of those that are then dropped


class Evaluator:
    """Decodes the expression's columns as a read of them would."""

    def __init__(
        self,
        expression: Expression,
        schema: FileMetaData | TableView,
        properties: ReaderProperties,
        threads: int,
        budget: MemoryBudget,
    ) -> None:
        query = Query(properties, tuple(expression.columns))
        self._expression, self._budget = expression, budget
        self._layouts = Layouts(query, schema)
        self._decoder = TableDecoder(query, self._layouts, threads, budget, True)
        self._rows_at_once = min(_ROWS_AT_ONCE, 2 * properties.batch_size)
        self._evaluate([])  # A mistake in it is an error even if no row is left for it.

    def test_for(self, rows: RowSelection) -> RowTest:
        """For the files that are laid out like that of these rows."""
        return _Test(self, self._layouts.of(rows))

    def keep(self, groups: list[RowSelection]) -> list[RowSelection]:
        masks = map(self._evaluate, _portions(groups, self._rows_at_once))
        mask, start, kept = ChunkedArray(ArrowField("", "b"), masks), 0, []
        for rows in groups:
            kept.append(rows.where(mask.slice(start, rows.count)))
            start += rows.count
        return kept

    def _evaluate(self, parts: list[RowSelection]) -> ChunkedArray:
        spent = self._budget.spent
        try:
            table = self._decoder.decode(parts)
        finally:
            self._budget.spent = spent
        (mask,) = Table({"": self._expression.evaluate(table)})._columns
        if mask.field.type.kind != "boolean":
            raise TypeError(f"a filter must give booleans, not {format_type(mask.field)}")
        return mask


class _Test:
    def __init__(self, evaluator: Evaluator, layout: FileLayout) -> None:
        self._evaluator, self._columns = evaluator, layout.columns
        provenance = layout.metadata.provenance
        self.conditions = [Condition(reading(column, provenance)) for column in layout.columns]

    def keep(self, groups: list[RowSelection], pruner: Pruner) -> list[RowSelection]:
        prefetch_pages([(rows, self._columns) for rows in groups])
        for rows in groups:
            pruner.note_decoded(rows, self.conditions)
        return self._evaluator.keep(groups)


def _portions(groups: list[RowSelection], size: int) -> Iterator[list[RowSelection]]:
    portion: list[RowSelection] = []
    room = size
    for rows in groups:
        while rows.count:
            head, rows = rows.split(room)
            portion.append(head)
            room -= head.count
            if not room:
                yield portion
                portion, room = [], size
    if portion:
        yield portion

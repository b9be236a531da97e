"""A file or a dataset as the source of another engine's queries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.batches import Batches
from parquetx.arrow.table import Table
from parquetx.filter.paths import field_at
from parquetx.filter.terms import Filters
from parquetx.options import merged
from parquetx.read.properties import DEFAULTS
from parquetx.read.query import make_query

if TYPE_CHECKING:
    from parquetx.read.scannable import Scannable


class EngineSource:
    """An engine plans with `root`, so each scan has those types, whichever files it leaves out."""

    def __init__(self, source: Scannable, **options: Any) -> None:
        given = options.pop("properties", None)
        options["use_pandas_metadata"] = False  # A scan has no columns but those that it names.
        self._properties = merged(source._properties, given, options)
        self.has_default_batches = self._properties.batch_size == DEFAULTS.batch_size
        self._source, self.root = source._with_fixed_schema(self._properties)

    def field_at(self, names: tuple[str, ...]) -> ArrowField | None:
        return field_at(lambda _: self.root, names)

    def fields(self) -> Iterator[ArrowField]:
        """At every depth."""
        pending = list(self.root.children)
        while pending:
            yield (field := pending.pop())
            pending += field.children

    def kinds_of_views(self) -> set[str]:
        return {field.type.kind for field in self.fields() if field.type.form.endswith("view")}

    def batches(self, columns: list[str] | None, filters: Filters, **options: Any) -> Batches:
        return self._source.iter_batches(
            columns=columns, filters=filters, properties=self._properties, **options
        )

    def read(self, columns: list[str] | None, filters: Filters, **options: Any) -> Table:
        return self._source.read(columns, filters=filters, properties=self._properties, **options)

    def take(self, indices: Iterable[int], columns: list[str] | None, filters: Filters) -> Table:
        """The positions count the rows that pass the filter."""
        return self._source._scanner(make_query(self._properties, columns, filters)).take(indices)

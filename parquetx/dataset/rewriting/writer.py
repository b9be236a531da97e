"""A writer whose footer says what it can of what the inputs' footers said."""

from collections.abc import Iterator

from parquetx._core.arrow.field import ArrowField
from parquetx.dataset.rewriting.inputs import RewriteInputs
from parquetx.schema.nodes import ParquetSchema
from parquetx.storage.target import TargetLike
from parquetx.types.schema import Schema
from parquetx.write.file import SortingKeys
from parquetx.write.plan import FilePlan
from parquetx.write.properties import WriterProperties
from parquetx.write.writer import ParquetWriter


class RewriteWriter(ParquetWriter):
    def __init__(
        self, out: TargetLike, inputs: RewriteInputs, properties: WriterProperties
    ) -> None:
        self._inputs = inputs
        super().__init__(out, Schema(inputs.root), properties=properties)

    def _make_plan(self, root: ArrowField) -> FilePlan:
        return RewritePlan(self._inputs, root, self._properties)


class RewritePlan(FilePlan):
    def __init__(
        self, inputs: RewriteInputs, root: ArrowField, properties: WriterProperties
    ) -> None:
        self._inputs = inputs
        super().__init__(root, properties)

    def _stored_schema(self) -> ParquetSchema:
        schema = super()._stored_schema()
        self._inputs.annotations.apply(schema, self._inputs.paths)
        return schema

    def sorting_by_group(self, lengths: list[int]) -> Iterator[SortingKeys]:
        return self._inputs.sorting.by_group(lengths, self._inputs.paths)

"""A writer whose footer says what it can of what the inputs' footers said."""

from collections.abc import Iterator, Mapping

from parquetx._core.arrow.field import ArrowField
from parquetx.dataset.rewriting.inputs import RewriteInputs
from parquetx.metadata.keys.union import AVRO_SCHEMAS
from parquetx.schema.nodes import ParquetSchema
from parquetx.storage.target import TargetLike
from parquetx.types.schema import Schema
from parquetx.write.file import FileDescription, SortingKeys
from parquetx.write.plan import FilePlan
from parquetx.write.properties import WriterProperties
from parquetx.write.writer import ParquetWriter


class RewriteWriter(ParquetWriter):
    def __init__(
        self, out: TargetLike, inputs: RewriteInputs, properties: WriterProperties
    ) -> None:
        self._inputs = inputs
        super().__init__(out, Schema(inputs.new_root), properties=properties)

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

    def description(
        self, added: Mapping[bytes, bytes], dictionary_lengths: Iterator[int]
    ) -> FileDescription:
        """The writer takes the marks on ENUM columns for a change of schema, and drops Avro's."""
        pairs = self._inputs.root.metadata or {}
        avro = {key: pairs[key] for key in AVRO_SCHEMAS if key in pairs}
        self.described = self.described.replace(metadata=avro | (self.described.metadata or {}))
        return super().description(added, dictionary_lengths)

    def sorting_by_group(self, lengths: list[int]) -> Iterator[SortingKeys]:
        return self._inputs.sorting.by_group(lengths, self._inputs.paths)

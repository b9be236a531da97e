"""A writer of partitions whose files keep the inputs' annotations."""

from parquetx._core.arrow.field import ArrowField
from parquetx.dataset.commit.transaction import Mode
from parquetx.dataset.rewriting.inputs import RewriteInputs
from parquetx.dataset.writer import PartitionedWriter
from parquetx.schema.nodes import ParquetSchema
from parquetx.types.schema import Schema
from parquetx.write.plan import FilePlan
from parquetx.write.properties import WriterProperties


class PartitionedRewriteWriter(PartitionedWriter):
    """Its files state no sorting columns, as it is not known which rows meet in a row group."""

    def __init__(
        self, root: str, inputs: RewriteInputs, properties: WriterProperties, mode: Mode
    ) -> None:
        self._inputs = inputs
        schema, keys = Schema(inputs.root), inputs.partition_by
        super().__init__(root, schema, partition_by=keys, mode=mode, properties=properties)

    def _make_plan(self, root: ArrowField) -> FilePlan:
        return _PartitionPlan(self._inputs, root, self._properties)


class _PartitionPlan(FilePlan):
    def __init__(
        self, inputs: RewriteInputs, root: ArrowField, properties: WriterProperties
    ) -> None:
        self._inputs = inputs
        super().__init__(root, properties, is_partition=True)

    def _stored_schema(self) -> ParquetSchema:
        schema, inputs = super()._stored_schema(), self._inputs
        paths = [path for path in inputs.paths if path[0] not in inputs.partition_by]
        inputs.annotations.apply(schema, paths)
        return schema

"""Tasks stage files, and the driver publishes those of the attempts that Spark accepts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pyarrow
from pyspark.sql.datasource import DataSourceArrowWriter, WriterCommitMessage
from pyspark.sql.types import StructType

from parquetx.arrow.schema import Schema
from parquetx.integrations.spark.matching import spelled
from parquetx.integrations.spark.options import WRITING, parse_options
from parquetx.integrations.spark.types import to_arrow_root
from parquetx.options import check_choice, check_names
from parquetx.write.dataset import Mode
from parquetx.write.job import Job, Receipt

_OVERWRITE_MODES: dict[str, Mode] = {"static": "overwrite", "dynamic": "overwrite_partitions"}


@dataclass
class Staged(WriterCommitMessage):
    receipt: Receipt


class Writer(DataSourceArrowWriter):
    def __init__(
        self, options: Mapping[str, str], schema: StructType, overwrite_mode: str | None
    ) -> None:
        """`overwrite_mode` is the session's `partitionOverwriteMode`, or None to append."""
        arguments, root = parse_options(options, WRITING), to_arrow_root(schema.toNullable())
        keys = spelled(check_names("partition_by", arguments.pop("partition_by", ())), root)
        scope = arguments.pop("partitionOverwriteMode", overwrite_mode or "static")
        scope = check_choice("partitionOverwriteMode", scope, _OVERWRITE_MODES)
        mode = _OVERWRITE_MODES[scope if keys else "static"] if overwrite_mode else "append"
        path = arguments.pop("path")
        self._schema = Schema(root)
        self._job = Job(path, self._schema, partition_by=keys, mode=mode, **arguments)
        self._job.begin()

    def write(self, iterator: Iterator[pyarrow.RecordBatch]) -> Staged:
        # Instants come labelled with the session's time zone.
        schema = self._schema.to_pyarrow()
        return Staged(self._job.write(batch.cast(schema) for batch in iterator))

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:
        self._job.commit(message.receipt for message in messages if isinstance(message, Staged))

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:
        self._job.abort()

"""`ParquetWriter`, `write_table` and `write_metadata`, with pyarrow's signatures."""

import io
import weakref
from collections.abc import Mapping
from typing import Any, Literal, Self

import pyarrow as pa

from parquetx.parquet.fallback import OrPyarrow, or_pyarrow
from parquetx.parquet.file_writer import TableWriter, write_at_once
from parquetx.parquet.files import locate
from parquetx.parquet.stand_in import StandIn
from parquetx.parquet.write_options import (
    spark_name,
    suit_any_schema,
    translate,
    with_flavor,
    without_defaults,
)
from parquetx.write.writer import write_bytes

__all__ = ["ParquetWriter", "write_metadata", "write_table"]


class ParquetWriter(StandIn, metaclass=OrPyarrow):
    """Writes one file, table by table. The options are those of `pyarrow.parquet.ParquetWriter`.

    Each call ends a row group. With the extra option `max_row_group_size`, such as "128MiB", calls
    fill row groups up to that size instead. A path gets its file only when the writer is closed,
    and not if the writer has failed or an exception leaves its `with` block.
    """

    def __init__(
        self,
        where: Any,
        schema: pa.Schema,
        filesystem: Any = None,
        flavor: str | None = None,
        version: str = "2.6",
        use_dictionary: bool | list[str] = True,
        compression: str | dict[str, str] | None = "snappy",
        write_statistics: bool | list[str] = True,
        use_deprecated_int96_timestamps: bool | None = None,
        compression_level: int | dict[str, int] | None = None,
        use_byte_stream_split: bool | list[str] = False,
        column_encoding: str | dict[str, str] | None = None,
        writer_engine_version: str | None = None,
        data_page_version: str = "2.0",
        use_compliant_nested_type: bool = True,
        encryption_properties: Any = None,
        write_batch_size: int | None = None,
        dictionary_pagesize_limit: int | None = None,
        store_schema: bool = True,
        write_page_index: bool = False,
        write_page_checksum: bool = False,
        sorting_columns: Any = None,
        store_decimal_as_integer: bool = False,
        write_time_adjusted_to_utc: bool = False,
        max_rows_per_page: int | None = None,
        bloom_filter_options: dict[str, Any] | None = None,
        use_content_defined_chunking: bool | dict[str, int] = False,
        min_compression_savings: float = 0.01,
        **options: Any,
    ) -> None:
        options = _named(locals(), "self", "where", "schema", "filesystem", "options") | options
        collector = options.pop("metadata_collector", None)
        written, properties = translate(schema, options)
        self.where, self.flavor = where, flavor
        self.schema = with_flavor(schema, flavor)
        self.schema_changed = self.schema.names != schema.names
        self.writer = TableWriter(locate(where, filesystem), written, properties, collector)
        # Unlike __del__, this runs before the collector or the interpreter takes the parts apart.
        self._finalizer = weakref.finalize(self, self.writer.close_if_forgotten)

    @property
    def is_open(self) -> bool:
        return not self.writer.closed

    @property
    def file_handle(self) -> TableWriter | None:
        """For a path, something whose `tell()` gives the bytes written so far."""
        return None if hasattr(self.where, "write") else self.writer

    def write(
        self, table_or_batch: pa.Table | pa.RecordBatch, row_group_size: int | None = None
    ) -> None:
        """Add a table or a record batch, in row groups of at most `row_group_size` rows."""
        if isinstance(table_or_batch, pa.RecordBatch):
            self.write_batch(table_or_batch, row_group_size)
        else:
            self.write_table(table_or_batch, row_group_size)

    def write_batch(self, batch: pa.RecordBatch, row_group_size: int | None = None) -> None:
        """Add a record batch, as `write_table` adds a table."""
        self.write_table(pa.Table.from_batches([batch]), row_group_size)

    def write_table(self, table: pa.Table, row_group_size: int | None = None) -> None:
        """Add a table, in row groups of at most `row_group_size` rows: by default 1,048,576."""
        self.writer.write_table(self._fitted(table), row_group_size)

    def add_key_value_metadata(self, key_value_metadata: Mapping[Any, Any]) -> None:
        """Add pairs of str or bytes to the footer. They replace those with the same keys."""
        self.writer.add_key_value_metadata(dict(pa.KeyValueMetadata(key_value_metadata).items()))

    def close(self) -> None:
        """Write the footer and publish the file."""
        self._finalizer.detach()
        self.writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *args: Any, **kwargs: Any) -> Literal[False]:
        if args and args[0] is not None:
            self.writer.abort()
        else:
            self.close()
        return False

    def _fitted(self, table: pa.Table) -> pa.Table:
        _check_table(table)
        if self.schema_changed:
            table = table.rename_columns([spark_name(name) for name in table.column_names])
        if not table.schema.equals(self.schema):
            raise ValueError(
                "Table schema does not match schema used to create file."
                f" The table has\n{table.schema}\nand the file has\n{self.schema}"
            )
        return table


@or_pyarrow
def write_table(
    table: pa.Table,
    where: Any,
    row_group_size: int | None = None,
    version: str = "2.6",
    use_dictionary: bool | list[str] = True,
    compression: str | dict[str, str] | None = "snappy",
    write_statistics: bool | list[str] = True,
    use_deprecated_int96_timestamps: bool | None = None,
    coerce_timestamps: str | None = None,
    allow_truncated_timestamps: bool = False,
    data_page_size: int | None = None,
    flavor: str | None = None,
    filesystem: Any = None,
    compression_level: int | dict[str, int] | None = None,
    use_byte_stream_split: bool | list[str] = False,
    column_encoding: str | dict[str, str] | None = None,
    data_page_version: str = "2.0",
    use_compliant_nested_type: bool = True,
    encryption_properties: Any = None,
    write_batch_size: int | None = None,
    dictionary_pagesize_limit: int | None = None,
    store_schema: bool = True,
    write_page_index: bool = False,
    write_page_checksum: bool = False,
    sorting_columns: Any = None,
    store_decimal_as_integer: bool = False,
    write_time_adjusted_to_utc: bool = False,
    max_rows_per_page: int | None = None,
    bloom_filter_options: dict[str, Any] | None = None,
    use_content_defined_chunking: bool | dict[str, int] = False,
    min_compression_savings: float = 0.01,
    **kwargs: Any,
) -> None:
    """Write a table as one file. The options are those of `pyarrow.parquet.write_table`.

    The extra option `max_row_group_size` limits a row group's bytes on disk. A write that fails
    leaves what was at the path.
    """
    options = _named(locals(), "table", "where", "row_group_size", "filesystem", "kwargs") | kwargs
    row_group_size = options.pop("chunk_size", row_group_size)  # its older name
    _check_table(table)
    given = without_defaults(options)
    if table.num_rows and table.num_columns and suit_any_schema(given):
        write_at_once(table, locate(where, filesystem), row_group_size, given)
        return
    with ParquetWriter(where, table.schema, filesystem, **given) as writer:
        writer.writer.write_table(writer._fitted(table), row_group_size, is_last=True)


@or_pyarrow
def write_metadata(
    schema: pa.Schema,
    where: Any,
    metadata_collector: list[Any] | None = None,
    filesystem: Any = None,
    **kwargs: Any,
) -> None:
    """Write a file without data: the schema, and the row groups of `metadata_collector`'s files.

    Datasets call these `_common_metadata` and `_metadata`. `kwargs` are those of `ParquetWriter`.
    """
    if metadata_collector is None:
        ParquetWriter(where, schema, filesystem, **kwargs).close()
        return
    writer = ParquetWriter(io.BytesIO(), schema, **kwargs)
    writer.close()
    summary = writer.writer.metadata
    for metadata in metadata_collector:
        summary.append_row_groups(metadata)
    encoded = io.BytesIO()
    summary.write_metadata_file(encoded)
    place = locate(where, filesystem)
    write_bytes(encoded.getvalue(), place.where, place.filesystem)


def _named(arguments: dict[str, Any], *others: str) -> dict[str, Any]:
    named = arguments.copy()
    for name in others:
        del named[name]
    return named


def _check_table(table: object) -> None:
    if not isinstance(table, pa.Table):
        raise TypeError(f"expected a pyarrow.Table, not {type(table).__name__}")

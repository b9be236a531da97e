"""The keywords of the writing functions, for editors and type checkers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from parquetx.encryption.option import EncryptionLike
from parquetx.errors import SchemaError
from parquetx.metadata.footer import SortingColumn
from parquetx.storage.location import FileSystem, StorageOptions
from parquetx.types.schema import SchemaLike
from parquetx.write.properties import ColumnEncoding, Compression, WriterProperties


class WriteOptions(TypedDict, total=False):
    """The fields of `WriterProperties`, which describes them."""

    compression: Compression | Mapping[str, Compression | None] | None
    compression_level: int | Mapping[str, int] | None
    min_compression_savings: float
    use_dictionary: bool | Sequence[str] | None
    column_encoding: ColumnEncoding | Mapping[str, ColumnEncoding] | None
    write_statistics: bool | Sequence[str]
    statistics_truncate_length: int
    max_row_group_size: int | str | None
    max_row_group_length: int | None
    block_size: int | str | None
    max_padding: int | str
    data_page_version: Literal["1.0", "2.0"]
    data_page_size: int | str | None
    max_rows_per_page: int
    dictionary_pagesize_limit: int | str
    use_content_defined_chunking: bool | Mapping[str, int | str]
    write_page_index: bool
    write_page_checksum: bool
    bloom_filter_options: bool | Sequence[str] | Mapping[str, bool | Mapping[str, float]] | None
    store_schema: bool
    store_decimal_as_integer: bool | None
    version: Literal["1.0", "2.4", "2.6"] | None
    coerce_timestamps: Literal["ms", "us"] | None
    allow_truncated_timestamps: bool
    use_deprecated_int96_timestamps: bool
    write_time_adjusted_to_utc: bool
    use_compliant_nested_type: bool
    variant_shredding: Literal["auto"] | Mapping[str, Any] | None
    schema_overrides: SchemaLike | None
    infer_schema_length: int | None
    on_bad_row: Callable[[Any, SchemaError], object] | None
    sorting_columns: Sequence[SortingColumn | str]
    key_value_metadata: Mapping[Any, Any] | None
    encryption: EncryptionLike | None
    cast: bool
    durable: bool
    use_threads: bool
    threads: int | None


class DatasetWriteOptions(WriteOptions, total=False):
    """With those of `PartitionedWriter`."""

    max_file_size: int | str | None
    max_open_files: int
    memory_limit: int | str
    filesystem: FileSystem | None
    storage_options: StorageOptions | None
    properties: WriterProperties | None

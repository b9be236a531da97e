"""The options of writing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args

from parquetx import options
from parquetx.encryption.option import EncryptionLike, check_encryption
from parquetx.errors import SchemaError, UnsupportedError
from parquetx.metadata.footer import SortingColumn
from parquetx.options import (
    FrozenMapping,
    check_bytes,
    check_choice,
    check_flag,
    check_integer,
    check_names,
)
from parquetx.schema.enums import Codec
from parquetx.types.schema import Schema, SchemaLike
from parquetx.write.auto import AUTO
from parquetx.write.chunking import check_chunking

Compression = (
    Literal["none", "uncompressed", "snappy", "zstd", "gzip", "brotli", "lz4", "lz4_raw"]
    | Literal["NONE", "UNCOMPRESSED", "SNAPPY", "ZSTD", "GZIP", "BROTLI", "LZ4", "LZ4_RAW"]
)
_Encoding = Literal[
    "PLAIN",
    "RLE",
    "DELTA_BINARY_PACKED",
    "DELTA_LENGTH_BYTE_ARRAY",
    "DELTA_BYTE_ARRAY",
    "BYTE_STREAM_SPLIT",
]
ColumnEncoding = _Encoding | Literal["auto"]

# As in pyarrow, "lz4" means LZ4_RAW: the old LZ4 codec is only read.
CODECS = {
    "none": Codec.UNCOMPRESSED,
    "uncompressed": Codec.UNCOMPRESSED,
    "snappy": Codec.SNAPPY,
    "zstd": Codec.ZSTD,
    "gzip": Codec.GZIP,
    "brotli": Codec.BROTLI,
    "lz4": Codec.LZ4_RAW,
    "lz4_raw": Codec.LZ4_RAW,
}
# Lowest, default and highest level.
LEVELS = {
    Codec.ZSTD: (-131_072, 1, 22),
    Codec.GZIP: (0, 6, 9),
    Codec.BROTLI: (0, 8, 11),
    Codec.LZ4_RAW: (1, 1, 12),
}
ENCODINGS = get_args(_Encoding)
MODERN_VERSIONS = ("2.4", "2.6")  # version 2 in the footer
LARGEST_PAGE = 1 << 30
_SMALLEST_BLOCK = 1 << 10


@dataclass(frozen=True, kw_only=True)
class WriterProperties(options.Properties):
    """How to write. Every writing function takes these as `properties=` and as keywords.

    A mapping or a list gives an option column by column. A name covers all columns under it, and
    the most specific name wins.
    """

    compression: Compression | Mapping[str, Compression | None] | None = "snappy"
    compression_level: int | Mapping[str, int] | None = None
    min_compression_savings: float = 0.0
    """The share of a version 2 page's values that compression must save, or else it is left out."""
    use_dictionary: bool | Sequence[str] | None = None
    """By default, for every column that has no `column_encoding`."""
    column_encoding: ColumnEncoding | Mapping[str, ColumnEncoding] | None = None
    """With `use_dictionary` too, the encoding that follows once the dictionary is given up.
    "auto" chooses by compressed size, and also whether to have a dictionary."""
    write_statistics: bool | Sequence[str] = True
    statistics_truncate_length: int = 64
    max_row_group_size: int | str | None = None
    """Bytes on disk in a row group, such as "128MiB". Only a single row can exceed it."""
    max_row_group_length: int | None = None
    """Rows in a row group: by default 1,048,576, or 67,108,864 with `max_row_group_size`."""
    block_size: int | str | None = None
    """Keep each row group inside one block of this many bytes."""
    max_padding: int | str = 8 << 20
    """With no more than this left in a block, pad it rather than shrink a row group."""
    data_page_version: Literal["1.0", "2.0"] = "1.0"
    data_page_size: int | str | None = None
    """By default 256 KiB, 512 KiB with zstd, and 1 MiB with brotli or zstd above level 1."""
    max_rows_per_page: int = 20_000
    dictionary_pagesize_limit: int | str = 1 << 20
    use_content_defined_chunking: bool | Mapping[str, int | str] = False
    """End pages where the data says, so that most stay the same when rows are inserted, deleted or
    changed. A dict has "min_chunk_size" (256 KiB), "max_chunk_size" (1 MiB) and "norm_level"."""
    write_page_index: bool = True
    write_page_checksum: bool = True
    bloom_filter_options: bool | Sequence[str] | Mapping[str, bool | Mapping[str, float]] | None = (
        None
    )
    """For a column, True or a dict with "fpp", the rate of false positives (0.05), and "ndv", the
    most distinct values to make room for."""
    store_schema: bool = True
    store_decimal_as_integer: bool | None = None
    """By default, only in columns whose `column_encoding` is "auto"."""
    version: Literal["1.0", "2.4", "2.6"] | None = None
    """Use only the types of this version of the format. By default all, as 2.6 does, but under the
    footer's version number 1, which every reader takes."""
    coerce_timestamps: Literal["ms", "us"] | None = None
    allow_truncated_timestamps: bool = False
    """Cut off the digits that the stored unit lacks, rather than raise SchemaError."""
    use_deprecated_int96_timestamps: bool = False
    """It wins over `coerce_timestamps` and `version`."""
    write_time_adjusted_to_utc: bool = False
    use_compliant_nested_type: bool = True
    """If False, a list's element keeps the name that it has in Arrow."""
    variant_shredding: Literal["auto"] | Mapping[str, Any] | None = None
    """For a variant column, the type that its values mostly have, such as {"id": "int64"}. Those
    parts are stored as typed columns. "auto" takes the frequent fields of the first rows."""
    schema_overrides: SchemaLike | None = None
    """The types of some columns. They win over those that are inferred or given."""
    infer_schema_length: int | None = 10_000
    """Without a schema, types come from this many rows. None is as many as memory allows."""
    on_bad_row: Callable[[Any, SchemaError], object] | None = None
    """Gets each row that does not fit and its error, which is then not raised."""
    sorting_columns: Sequence[SortingColumn | str] = ()
    key_value_metadata: Mapping[Any, Any] | None = None
    """Of str or bytes. Written together with the schema's own metadata."""
    encryption: EncryptionLike | None = None
    cast: bool = False
    """Convert data to the writer's schema. A value that would change is a SchemaError."""
    durable: bool = False
    """Sync files and their folders to disk before `close()` returns."""
    use_threads: bool = True
    threads: int | None = None
    """At most this many. By default, `PARQUETX_THREADS`, or else one for each core."""

    # Conventions that are no options. A subclass can give another library's.
    _amends_keys = True  # so that they fit the rows. Otherwise they are written as they are given
    _checks_field_ids = True
    _counts_nulls_without_bounds = True  # in a column whose type has no order
    _has_bounds_beside_nan = False
    _annotates_geometries: ClassVar[bool | None] = None  # None is all but those of GeoParquet 1

    def __post_init__(self) -> None:
        self._apply(_CHECKS)
        if isinstance(self.compression_level, int) and not isinstance(self.compression, Mapping):
            check_level(CODECS[self.compression or "none"], self.compression_level)
        if self.min_compression_savings and self.data_page_version == "1.0":
            raise ValueError(
                "min_compression_savings requires V2 data pages: set data_page_version to '2.0'"
            )


def footer_version(properties: WriterProperties) -> int:
    return 2 if properties.version in MODERN_VERSIONS else 1


def check_level(codec: Codec, level: int) -> int:
    if codec not in LEVELS:
        raise ValueError(f"compression_level is {level}, but {codec.name} has no levels")
    lowest, _, highest = LEVELS[codec]
    return check_integer(f"compression_level for {codec.name}", level, lowest, highest)


def check_key_values(name: str, pairs: object) -> Mapping[bytes, bytes]:
    if not isinstance(pairs, Mapping):
        raise TypeError(f"{name} must be a mapping, not {type(pairs).__name__}")

    def encoded(text: object) -> bytes:
        if not isinstance(text, str | bytes):
            raise TypeError(f"{name} holds only str and bytes, not {text!r}")
        return text.encode() if isinstance(text, str) else text

    return FrozenMapping({encoded(key): encoded(value) for key, value in pairs.items()})


def _per_column(check: Callable[[str, Any], object]) -> Callable[[str, Any], object]:
    def check_each(name: str, value: Any) -> object:
        if isinstance(value, (str, int)) or not isinstance(value, Mapping):
            return check(name, value)
        columns = check_names(name, value.keys())
        return FrozenMapping({column: check(name, value[column]) for column in columns})

    return check_each


def _check_codec(name: str, value: object) -> str:
    if isinstance(value, str) and value.lower() == "lzo":
        raise UnsupportedError("LZO compression is not supported")
    return check_choice(name, "none" if value is None else value, CODECS)


def _check_flag_or_names(name: str, value: object) -> object:
    return value if isinstance(value, bool) else check_names(name, value)


def _check_bloom_filters(name: str, value: object) -> object:
    check = _per_column(_check_bloom_filter) if isinstance(value, Mapping) else _check_flag_or_names
    return check(name, value)


def _check_bloom_filter(name: str, value: object) -> object:
    if isinstance(value, bool):
        return value
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} maps each column to True, False or a dict, not to {value!r}")
    checks = {"ndv": check_integer, "fpp": _check_probability}
    if unknown := [key for key in value if key not in checks]:
        raise ValueError(f"{name} takes 'ndv' and 'fpp' for a column, not {unknown[0]!r}")
    return FrozenMapping({key: checks[key](f"{key} in {name}", value[key]) for key in value})


def _check_probability(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not 0 < value < 1:
        raise ValueError(f"{name} must be above 0 and below 1, not {value}")
    return float(value)


def _check_schema(name: str, value: Any) -> Schema:
    return Schema(value)


def _check_function(name: str, value: object) -> object:
    if not callable(value):
        raise TypeError(f"{name} must be a function, not {value!r}")
    return value


def _check_share(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be in range [0, 1], not {value}")
    return float(value)


def _check_sorting(name: str, keys: Any) -> tuple[SortingColumn, ...]:
    if not isinstance(keys, str | SortingColumn) and isinstance(keys, Sequence):
        checked = tuple(SortingColumn(key) if isinstance(key, str) else key for key in keys)
        if all(isinstance(key, SortingColumn) and isinstance(key.column, str) for key in checked):
            for key in checked:
                check_flag("descending", key.descending)
                check_flag("nulls_first", key.nulls_first)
            return checked
    raise TypeError(f"{name} must be a list of column names or of SortingColumn, not {keys!r}")


def _check_shredding(name: str, value: Any) -> object:
    from parquetx.variant.shredding import parse_shredding

    def check(column: str, spec: Any) -> object:
        is_auto = isinstance(spec, str) and spec == AUTO
        return AUTO if is_auto else parse_shredding(column, "variant" if spec is None else spec)

    if isinstance(value, Mapping):
        return {column: check(column, value[column]) for column in check_names(name, [*value])}
    if not isinstance(value, str) or value != AUTO:
        raise ValueError(f"{name} must be 'auto' or a dict of columns' types, not {value!r}")
    return value


def _check_page_size(name: str, value: object) -> int:
    return _check_size(name, check_bytes(name, value) if isinstance(value, str) else value)


def _check_size(name: str, value: object) -> int:
    return check_integer(name, value, 1, LARGEST_PAGE)


_CHECKS: dict[str, Callable[[str, Any], object]] = {
    "compression": _per_column(_check_codec),
    "compression_level": _per_column(lambda name, level: check_integer(name, level, -(2**31))),
    "min_compression_savings": _check_share,
    "use_dictionary": _check_flag_or_names,
    "column_encoding": _per_column(
        lambda name, value: check_choice(name, value, (*ENCODINGS, AUTO))
    ),
    "write_statistics": _check_flag_or_names,
    "statistics_truncate_length": _check_size,
    "max_row_group_size": check_bytes,
    "max_row_group_length": check_integer,
    "block_size": lambda name, value: check_bytes(name, value, _SMALLEST_BLOCK),
    "max_padding": lambda name, value: check_bytes(name, value, 0),
    "data_page_version": lambda name, value: check_choice(name, value, ("1.0", "2.0")),
    "data_page_size": _check_page_size,
    "max_rows_per_page": check_integer,
    "dictionary_pagesize_limit": _check_page_size,
    "use_content_defined_chunking": check_chunking,
    "write_page_index": check_flag,
    "write_page_checksum": check_flag,
    "bloom_filter_options": _check_bloom_filters,
    "store_schema": check_flag,
    "store_decimal_as_integer": check_flag,
    "version": lambda name, value: check_choice(name, value, ("1.0", "2.4", "2.6")),
    "coerce_timestamps": lambda name, value: check_choice(name, value, ("ms", "us")),
    "allow_truncated_timestamps": check_flag,
    "use_deprecated_int96_timestamps": check_flag,
    "write_time_adjusted_to_utc": check_flag,
    "use_compliant_nested_type": check_flag,
    "variant_shredding": _check_shredding,
    "schema_overrides": _check_schema,
    "infer_schema_length": lambda name, value: (
        None if value is None else check_integer(name, value)
    ),
    "on_bad_row": _check_function,
    "sorting_columns": _check_sorting,
    "key_value_metadata": check_key_values,
    "encryption": check_encryption,
    "cast": check_flag,
    "durable": check_flag,
    "use_threads": check_flag,
    "threads": check_integer,
}

"""Settles, for each column, the codec, the encoding, the dictionary, statistics and filter."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import repeat
from typing import Any

from parquetx._core.arrow.field import ArrowField
from parquetx._core.write.spec import ColumnSpecs, SortOrder
from parquetx.arrow.polars_enum import is_enum
from parquetx.metadata.footer import SortingColumn
from parquetx.schema.enums import (
    BOOLEAN,
    BYTE_ARRAY,
    DOUBLE,
    FIXED_LEN_BYTE_ARRAY,
    FLOAT,
    INT32,
    INT64,
    INT96,
    Codec,
    Encoding,
    PhysicalType,
)
from parquetx.schema.from_arrow import has_dictionaries
from parquetx.schema.logical import UNORDERED_TYPES
from parquetx.schema.nodes import Node, ParquetSchema
from parquetx.types.formats import WIDE_INTEGERS, leaves
from parquetx.write.auto import AUTO, candidates
from parquetx.write.chunking import chunk_options
from parquetx.write.file import SortingKeys
from parquetx.write.properties import CODECS, LEVELS, MODERN_VERSIONS, WriterProperties, check_level

_BLOCK_SIZE = 32
_WORDS = 8
_BIT_STAYS_CLEAR = 31 / 32  # as one value is inserted

_FALSE_POSITIVE_RATE = 0.05  # as in pyarrow
_RAW_BYTES = 2 << 20
_SMALLEST_SHARE = 4 << 10
_LARGEST_SHARE = (1 << 31) - 1
_DEFAULT_LEVELS = {codec: LEVELS[codec][1] if codec in LEVELS else 0 for codec in Codec}
TYPES_OF_ENCODINGS = {
    "PLAIN": tuple(PhysicalType),
    "RLE": (BOOLEAN,),
    "DELTA_BINARY_PACKED": (INT32, INT64),
    "DELTA_LENGTH_BYTE_ARRAY": (BYTE_ARRAY,),
    "DELTA_BYTE_ARRAY": (BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY),
    "BYTE_STREAM_SPLIT": (FLOAT, DOUBLE, INT32, INT64, FIXED_LEN_BYTE_ARRAY),
}
_PHYSICAL_ORDERS = {
    BOOLEAN: SortOrder.UNSIGNED,
    INT32: SortOrder.SIGNED,
    INT64: SortOrder.SIGNED,
    INT96: SortOrder.UNORDERED,
    FLOAT: SortOrder.FLOATING,
    DOUBLE: SortOrder.FLOATING,
    BYTE_ARRAY: SortOrder.BYTES,
    FIXED_LEN_BYTE_ARRAY: SortOrder.WHOLE_BYTES,
}
_LOGICAL_ORDERS = {
    "STRING": SortOrder.TEXT,
    "ENUM": SortOrder.TEXT,
    "JSON": SortOrder.WHOLE_BYTES,
    "BSON": SortOrder.WHOLE_BYTES,
    "FLOAT16": SortOrder.HALF_FLOATING,
    **dict.fromkeys(UNORDERED_TYPES, SortOrder.UNORDERED),
}


def column_specs(
    schema: ParquetSchema,
    root: ArrowField | None,
    properties: WriterProperties,
    is_partition: bool = False,
) -> ColumnSpecs:
    """Without the Arrow schema `root`, values come in their physical form.

    The file of a partition omits unused categories, which may be the text of other partitions.
    """
    columns = schema.columns
    names = _by_column(schema, properties.column_encoding, None)
    if properties.use_dictionary is None:
        dictionaries = [name is None or name == AUTO for name in names]
    else:
        dictionaries = _by_column(schema, properties.use_dictionary, False)
    codecs = [CODECS[name] for name in _by_column(schema, properties.compression, "snappy")]
    levels = _levels(schema, codecs, properties.compression_level)
    orders = [
        _order(column) if column.logical_type else _PHYSICAL_ORDERS[column.physical_type]
        for column in columns
    ]
    if root and SortOrder.WHOLE_BYTES in orders:
        # polars would take the bounds of these bytes for those of the numbers.
        orders = [
            SortOrder.UNORDERED if field.value_type.format in WIDE_INTEGERS else order
            for field, order in zip(leaves(root), orders, strict=True)
        ]
    statistics = _by_column(schema, properties.write_statistics, False)
    # As in pyarrow, GEOGRAPHY gets none: the box of its vertices need not hold its edges.
    geospatial_statistics = [
        is_wanted and (kind := column.logical_type) is not None and kind.name == "GEOMETRY"
        for is_wanted, column in zip(statistics, columns, strict=True)
    ]
    if not properties._counts_nulls_without_bounds:
        statistics = [
            is_wanted and order != SortOrder.UNORDERED
            for is_wanted, order in zip(statistics, orders, strict=True)
        ]
    categoricals = omissions = [False] * len(columns)
    if root and has_dictionaries(root):
        fields = list(leaves(root))
        categoricals = list(map(_is_categorical, fields))
        omissions = [is_partition and not _has_fixed_categories(field) for field in fields]
    choices = zip(
        orders,
        codecs,
        levels,
        map(_encoding, columns, names, repeat(properties)),
        dictionaries,
        categoricals,
        omissions,
        statistics,
        geospatial_statistics,
        [
            candidates(column, is_categorical, properties.use_dictionary is None)
            if name == AUTO
            else 0
            for column, is_categorical, name in zip(columns, categoricals, names, strict=True)
        ],
        map(_bloom_filter, columns, _by_column(schema, properties.bloom_filter_options, None)),
        strict=True,
    )
    share = _memory_share(properties, len(columns))
    pages = {
        "version": int(properties.data_page_version[0]),
        "size": min(_page_size(properties, codecs, levels), share),
        "held_size": share,
        "rows": properties.max_rows_per_page,
        "dictionary_size": min(int(properties.dictionary_pagesize_limit), share),
        "longest_bound": properties.statistics_truncate_length,
        "with_index": properties.write_page_index,
        "with_checksum": properties.write_page_checksum,
        "with_bounds_beside_nan": properties._has_bounds_beside_nan,
        "least_savings": properties.min_compression_savings,
        "with_old_dictionary": properties.version == "1.0",
        **chunk_options(properties.use_content_defined_chunking),
    }
    truncates = properties.allow_truncated_timestamps
    return ColumnSpecs(columns, list(choices), pages, root is not None, truncates)


def auto_columns(schema: ParquetSchema, properties: WriterProperties) -> list[Node]:
    names = _by_column(schema, properties.column_encoding, None)
    return [column for column, name in zip(schema.columns, names, strict=True) if name == AUTO]


def _page_size(properties: WriterProperties, codecs: list[Codec], levels: list[int]) -> int:
    # A small page stays in the L2 cache. Only codecs that look far back gain from a larger one.
    if properties.data_page_size:
        return int(properties.data_page_size)
    if Codec.BROTLI in codecs or (Codec.ZSTD in codecs and max(levels) > 1):
        return 1 << 20
    # Over 256 KiB, libzstd passes over short matches, which is faster and loses nothing.
    return 512 << 10 if Codec.ZSTD in codecs else 256 << 10


def _memory_share(properties: WriterProperties, column_count: int) -> int:
    """Open pages and dictionaries are held raw, so a byte limit must bound all of them together."""
    if not isinstance(properties.max_row_group_size, int):
        return _LARGEST_SHARE
    share = (_RAW_BYTES + properties.max_row_group_size // 10) // max(column_count, 1)
    return min(max(share, _SMALLEST_SHARE), _LARGEST_SHARE)


def sorting_keys(schema: ParquetSchema, keys: Sequence[SortingColumn | str]) -> SortingKeys:
    found = []
    for key in keys:
        name, descending, nulls_first = SortingColumn(key) if isinstance(key, str) else key
        column, *others = schema.find_columns(name)
        if others:
            raise ValueError(f"the sorting column {name!r} is not one column, but several")
        found.append((column.index, descending, nulls_first))
    return found


def _by_column(schema: ParquetSchema, option: Any, default: object) -> list[Any]:
    """An option's value for each column. `default` is for those that it does not name."""
    if option is None or isinstance(option, (str, int)):
        return [option] * len(schema.columns)
    if isinstance(option, tuple):
        option = dict.fromkeys(option, True)
    values = [default] * len(schema.columns)
    named = [(node, value) for name, value in option.items() for node in schema.find(name)]
    for node, value in sorted(named, key=lambda pair: len(pair[0].parts)):
        for column in node.columns():
            values[column.index] = value
    return values


def _levels(schema: ParquetSchema, codecs: list[Codec], option: object) -> list[int]:
    """One level for all columns applies to those whose codec has levels."""
    if option is None:
        return list(map(_DEFAULT_LEVELS.__getitem__, codecs))
    is_named = not isinstance(option, int)
    return [
        check_level(codec, level)
        if level is not None and (is_named or codec in LEVELS)
        else _DEFAULT_LEVELS[codec]
        for codec, level in zip(codecs, _by_column(schema, option, None), strict=True)
    ]


def _encoding(column: Node, name: str | None, properties: WriterProperties) -> int:
    if name is None or name == AUTO:
        is_modern = properties.version in MODERN_VERSIONS and properties.data_page_version == "2.0"
        return Encoding.RLE if is_modern and column.physical_type is BOOLEAN else Encoding.PLAIN
    if column.physical_type not in TYPES_OF_ENCODINGS[name]:
        raise ValueError(
            f"{name} cannot encode the {column.physical_type.name} column {column.path!r}"
        )
    return Encoding[name]


def _bloom_filter(
    column: Node, option: bool | Mapping[str, float] | None
) -> tuple[float, float] | None:
    if option is None or option is False or column.physical_type is BOOLEAN:
        return None
    given = {} if option is True else option
    return bytes_per_value(given.get("fpp", _FALSE_POSITIVE_RATE)), given.get("ndv", float("inf"))


def _false_positive_rate(values_per_block: float) -> float:
    """The mean of (1 - (31/32)^k)^8 over the Poisson-distributed number k of values in a block.

    The usual formula for bloom filters ignores that some blocks get more values than others.
    """
    return math.fsum(
        (-1) ** clear
        * math.comb(_WORDS, clear)
        * math.exp(values_per_block * (_BIT_STAYS_CLEAR**clear - 1))
        for clear in range(_WORDS + 1)
    )


@cache
def bytes_per_value(rate: float) -> float:
    """The least for which at most this share of other values is taken for present."""
    sparse, dense = 1 / 1024, 1024.0
    while dense > 1.001 * sparse:
        middle = math.sqrt(sparse * dense)
        sparse, dense = (sparse, middle) if _false_positive_rate(middle) > rate else (middle, dense)
    return _BLOCK_SIZE / sparse


def _order(column: Node) -> SortOrder:
    if kind := column.logical_type:
        if kind.name in _LOGICAL_ORDERS:
            return _LOGICAL_ORDERS[kind.name]
        if kind.name == "INTEGER" and not kind.is_signed:
            return SortOrder.UNSIGNED
        if kind.name == "DECIMAL" and column.physical_type not in (INT32, INT64):
            return SortOrder.BIG_ENDIAN_SIGNED
    return _PHYSICAL_ORDERS[column.physical_type]


def _is_categorical(field: ArrowField) -> bool:
    """Only dictionaries of strings and bytes read back as dictionaries."""
    values = field.value_type
    return bool(field.dictionary) and values.kind in ("string", "binary") and values.form != "fixed"


def _has_fixed_categories(field: ArrowField) -> bool:
    """Whether they are part of the type."""
    return field.ordered or is_enum(field)

"""Files that pyarrow writes, in any encoding, codec and page layout."""

import contextlib
import io

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.random_data import random_table

CODECS = ["none", "snappy", "zstd", "gzip", "brotli", "lz4"]
ENCODINGS = {
    "BOOLEAN": ["RLE"],
    "INT32": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "FLOAT": ["BYTE_STREAM_SPLIT"],
    "DOUBLE": ["BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}


def written(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


def leaves_of(data):
    return list(pq.ParquetFile(io.BytesIO(data)).schema)


def random_file(rng, rows, **options):
    """A table and its file. pyarrow cannot write every legal table, so this tries until it can."""
    while True:
        table = random_table(rng, rows)
        with contextlib.suppress(pa.ArrowException):
            return table, written(table, **random_options(rng, table) | options)


def random_options(rng, table):
    options = {
        "compression": rng.choice(CODECS),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "data_page_size": rng.choice([1, 200, 1 << 20]),
        "write_batch_size": rng.choice([3, 70, 10_000]),
        "row_group_size": max(1, len(table) // rng.choice([1, 1, 2, 9])),
        "dictionary_pagesize_limit": rng.choice([40, 1 << 20]),
        "store_decimal_as_integer": rng.random() < 0.5,
        "write_page_checksum": True,
    }
    encodings = {
        leaf.path: rng.choice(["PLAIN", "DICTIONARY", *ENCODINGS[leaf.physical_type]])
        for leaf in leaves_of(written(table.slice(0, 0), **options))
    }
    return options | {
        "use_dictionary": [path for path, name in encodings.items() if name == "DICTIONARY"],
        "column_encoding": {path: name for path, name in encodings.items() if name != "DICTIONARY"},
    }

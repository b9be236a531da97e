"""The rule that fuzzing tests: any bytes end in a ParquetError or in valid arrays."""

import io
import pickle

import parquetx as px
from parquetx.lowlevel import FileReader
from tests.support.corpus import validated

# A few bytes can hold billions of equal values, which would only waste the fuzzer's time.
LIMITS = px.ReaderProperties(max_decoded_size="4MiB", max_page_size="1MiB", use_threads=False)


def survives(way, data, *arguments):
    """Whether the file can be used that way. A ParquetError is the only way to fail."""
    try:
        with px.ParquetFile(data, properties=LIMITS) as file:
            way(file, data, *arguments)
    except px.ParquetError:
        return False
    return True


def whole(file, data):
    validated(file.read())


def as_views(file, data):
    validated(file.read(binary_type="view", list_type="large", page_checksum_verification=True))


def as_dictionaries(file, data):
    validated(file.read(read_dictionary=[name for name in file.schema.names if "." not in name]))


def in_batches(file, data):
    for batch in file.iter_batches(7, limit=100):
        validated(batch)


def some_rows(file, data):
    if 0 < (rows := file.metadata.num_rows) < 1 << 24:
        validated(file.take([rows - 1, 0, rows // 2, rows // 3]))


def filtered(file, data, filters=None):
    names = file.schema.names
    if filters or (names and names.count(names[0]) == 1):
        validated(file.read(filters=filters or [(names[0], "is not null")]))


def described(file, data):
    metadata = pickle.loads(pickle.dumps(file.metadata))
    repr([metadata, metadata.metadata, file.schema])
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        repr([group, group.sorting_columns, *map(group.column, range(group.num_columns))])


def as_stored(file, data):
    with FileReader(data, properties=LIMITS) as reader:
        str(reader.schema)
        for index in range(min(file.metadata.num_columns, 4) if file.num_row_groups else 0):
            reader.row_group(0).column(index).read_batch(100)
            list(reader.row_group(0).column(index).pages(decompress=True))


def merged(file, data):
    px.merge([data, data], io.BytesIO())


READS = (whole, as_views, as_dictionaries, in_batches, some_rows, filtered)
WAYS = (*READS, described, as_stored, merged)

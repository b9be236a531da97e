"""Whatever bytes change, the outcome is a ParquetError or valid arrays."""

import contextlib
import random

import pyarrow as pa
import pytest

import parquetx as px
from tests.read.pyarrow_files import random_file
from tests.support.corpus import range_reader, read, read_in_batches

# Like other readers, parquetx does not hold numbers against their annotation's range.
OUT_OF_RANGE = ("does not fit in precision", "is not within the acceptable range")


def sample_file(rng):
    options = {"write_statistics": rng.random() < 0.2, "store_schema": rng.random() < 0.5}
    if rng.random() < 0.6:
        options["compression"] = "none"  # a codec would catch most changes first
    return random_file(rng, rng.choice([5, 40, 150]), **options)[1]


def mutated(rng, original):
    data = bytearray(original)
    footer_start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    end = rng.choice([footer_start, len(data)])
    for _ in range(rng.choice([1, 1, 2, 5])):
        place = rng.randrange(end)
        old = data[place]
        choices = [0, 0x7F, 0xFF, old + 1, old - 2, old ^ 1 << rng.randrange(8), rng.randrange(256)]
        data[place] = rng.choice(choices) % 256
    return bytes(data)


def describe(data):
    metadata = px.read_metadata(data)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        repr([group, group.sorting_columns, *map(group.column, range(group.num_columns))])


def read_last_row(data):
    metadata = px.read_metadata(data)
    if metadata.num_row_groups and (rows := metadata.row_group(0).num_rows):
        range_reader(data)([(0, rows - 1, 1)])


WAYS = [
    read,
    read_last_row,
    describe,
    lambda data: read_in_batches(data, 17, binary_type="view"),
    lambda data: read(data, read_dictionary=px.read_schema(data).names),
]


def survives(way, data):
    with contextlib.suppress(px.ParquetError):
        try:
            way(data)
        except pa.ArrowInvalid as error:
            if not any(reason in str(error) for reason in OUT_OF_RANGE):
                raise
        return True
    return False


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(25))
def test_mutated_bytes(seed):
    rng = random.Random(seed)
    original = sample_file(rng)
    outcomes = {survives(rng.choice(WAYS), mutated(rng, original)) for _ in range(150)}
    assert outcomes == {True, False}

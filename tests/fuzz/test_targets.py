"""The fuzz targets without the fuzzer: on their seeds, and on blind changes to those."""

import random

import pytest

import parquetx as px
from tests.fuzz import seeds
from tests.fuzz.targets import TARGETS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def mutated(rng, original):
    data = bytearray(original)
    for _ in range(rng.choice([1, 1, 2, 5])):
        place = rng.randrange(len(data))
        old = data[place]
        choices = [0, 0x7F, 0xFF, old + 1, old - 2, old ^ 1 << rng.randrange(8), rng.randrange(256)]
        data[place] = rng.choice(choices) % 256
    return bytes(data[: rng.choice([len(data), rng.randrange(10 * len(data))])])


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_seeds(name):
    target, rng = TARGETS[name], random.Random(name)
    inputs = list(target.seeds())
    assert sum(map(target.run, inputs)) >= len(inputs) / 3
    for _ in range(300):
        target.run(mutated(rng, rng.choice(inputs)))


@pytest.mark.parametrize("number", [0, 1, -1])
def test_truncation_at_every_length(number):
    file = seeds.files()[number]
    for length in range(len(file)):
        with pytest.raises(px.CorruptFileError):
            px.read_table(file[:length])

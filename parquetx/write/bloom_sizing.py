"""How much room a value needs in a split-block bloom filter."""

import math
from functools import cache

_BLOCK_SIZE = 32
_WORDS = 8
_BIT_STAYS_CLEAR = 31 / 32  # as one value is inserted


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

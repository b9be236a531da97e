"""A table for the filters of other engines, and a file that tells how much of it was read."""

import datetime as dt
import io
import math
import random
from decimal import Decimal

import pyarrow as pa

import parquetx as px

_EPOCH = dt.datetime(1970, 1, 1)
_MOMENTS = [_EPOCH + dt.timedelta(microseconds=n) for n in (-1000, 0, 1, 1000, 1001, 86_400e6)]
_FLOATS = [-math.inf, -1.5, -0.0, 0.0, 0.1, 2.0, math.inf, math.nan]
_TEXTS = ["", "a", "ab", "abc", "b", "größer als zwölf Bytes"]

# Each column's type, and the values that it is drawn from.
COLUMNS = {
    "i8": (pa.int8(), [-128, -1, 0, 2, 127]),
    "i64": (pa.int64(), [-(2**63), -1, 0, 2, 2**53, 2**53 + 1]),
    "u64": (pa.uint64(), [0, 2, 2**63, 2**64 - 1]),
    "f32": (pa.float32(), _FLOATS),
    "f64": (pa.float64(), _FLOATS),
    "money": (pa.decimal128(15, 2), [Decimal(n) / 100 for n in (-150, 0, 5, 7, 10, 29, 200)]),
    "flag": (pa.bool_(), [False, True]),
    "text": (pa.string(), _TEXTS),
    "a.b": (pa.string(), _TEXTS),
    "bytes": (pa.binary(), [b"", b"a", b"ab", b"\xff", b"\xff\xff"]),
    "category": (pa.dictionary(pa.int32(), pa.string()), _TEXTS),
    "day": (pa.date32(), [dt.date(1969, 12, 31), dt.date(1970, 1, 1), dt.date(1970, 1, 2)]),
    "ms": (pa.timestamp("ms"), [each for each in _MOMENTS if each.microsecond % 1000 == 0]),
    "ns": (pa.timestamp("ns"), [-1, 0, 1000, 1500, 1_000_000, 1_000_999]),
    "zoned": (pa.timestamp("us", "UTC"), [each.replace(tzinfo=dt.UTC) for each in _MOMENTS]),
    "clock": (pa.time64("us"), [dt.time(0), dt.time(1, 2, 3), dt.time.max]),
    "list": (pa.list_(pa.int64()), [[], [None], [0], [0, 2], [2, None]]),
    "point": (pa.struct({"x": pa.float64()}), [{"x": x} for x in [None, *_FLOATS]]),
}
NUMBERS = [-1.5, -1, 0, 0.0, 0.05, 0.07, 0.1, 0.29, 2, 2.0, 1000, 2**53, float(2**53), math.nan]
NUMBERS += [Decimal("0.05"), Decimal("0.055"), Decimal(2)]
MOMENTS = [*_MOMENTS, dt.date(1970, 1, 1)]


def write_rows(path, seed=0):
    """Values come in runs, so that the statistics of pages and row groups rule many out."""
    rng, count = random.Random(seed), 600

    def runs(values):
        drawn = []
        while len(drawn) < count:
            drawn += rng.choices(rng.sample([None, *values], 2), k=rng.randrange(1, 60))
        return drawn[:count]

    columns = {name: pa.array(runs(values), type) for name, (type, values) in COLUMNS.items()}
    table = pa.table({"id": range(count), **columns})
    px.write_table(table, path, max_row_group_length=100, max_rows_per_page=20)
    return path


class CountedFile(io.BytesIO):
    """It has a hundred row groups, in the order of `id`."""

    def __init__(self, text_type=None):
        super().__init__()
        ids = range(100_000)
        names = pa.array([f"{id:06}" for id in ids], text_type)
        table = pa.table({"id": ids, "name": names, "noise": [hash((id,)) for id in ids]})
        px.write_table(table, self, max_row_group_length=1000, compression=None)
        self.count = 0

    def read(self, size=-1):
        self.count += len(data := super().read(size))
        return data

    def readinto(self, buffer):
        self.count += (size := super().readinto(buffer))
        return size

    def share_read_by(self, work):
        self.count = 0
        return work(), self.count / len(self.getvalue())

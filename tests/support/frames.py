"""pandas frames of every kind, and a strict comparison."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

TIMES = pd.date_range("2024-03-30", periods=6, freq="13h")
NUMBERS = [3, None, -1, 0, 7, 7]
WORDS = ["b", None, "é", "", "b", "a"]
COLUMNS = {
    "int8": np.arange(6, dtype="i1"),
    "uint64": np.arange(6, dtype="u8") + 2**63,
    "float16": np.arange(6, dtype="f2"),
    "float32": np.array(NUMBERS, "f4"),
    "float64": np.array(NUMBERS, "f8"),
    "bool": np.arange(6) % 2 == 0,
    "str": pd.array(WORDS, "str"),
    "object_str": pd.Series(WORDS, dtype=object),
    "object_int": pd.Series(NUMBERS, dtype=object),
    "object_bool": [True, None, False] * 2,
    "nothing": [None] * 6,
    "bytes": [b"\xff", None, b""] * 2,
    "decimal": [Decimal("1.50"), None, Decimal("-12345678901234567890123.00")] * 2,
    "date": [dt.date(1, 1, 1), None, dt.date(9999, 12, 31)] * 2,
    "time": [dt.time(1, 2, 3, 4), None] * 3,
    "list": [[1, None], None, []] * 2,
    "struct": [{"a": 1, "b": "x"}, None] * 3,
    "Int64": pd.array(NUMBERS, "Int64"),
    "UInt8": pd.array(range(6), "UInt8"),
    "Float32": pd.array(NUMBERS, "Float32"),
    "boolean": pd.array([True, None, False] * 2, "boolean"),
    "string": pd.array(WORDS, "string"),
    "arrow_int": pd.array(NUMBERS, "int16[pyarrow]"),
    "arrow_string": pd.array(WORDS, pd.ArrowDtype(pa.string())),
    "arrow_date": pd.array([dt.date(2024, 1, 1), None] * 3, "date32[pyarrow]"),
    "arrow_time": pd.array(TIMES, "timestamp[us][pyarrow]"),
    "category": pd.Categorical(WORDS, ["unused", "é", "b", "a", ""]),
    "ordered": pd.Categorical(WORDS, ["é", "b", "unused", "a", ""], ordered=True),
    "null_category": pd.Categorical([None] * 6, ["a", "b"]),
    "int_category": pd.Categorical([5, 1, 5, 2, None, 1], [5, 2, 1]),
    "time_category": pd.Categorical(TIMES),
    **{f"time_{unit}": TIMES.as_unit(unit).where(TIMES.day < 31) for unit in ("s", "ms", "ns")},
    **{f"delta_{unit}": pd.to_timedelta(NUMBERS, "s").as_unit(unit) for unit in ("s", "us")},
    "utc": TIMES.tz_localize("UTC"),
    "zone": TIMES.tz_localize("UTC").tz_convert("Europe/Oslo"),
    "zone_s": TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo").as_unit("s"),
    "offset": TIMES.tz_localize(dt.timezone(dt.timedelta(hours=-3, minutes=-30))),
    "period": pd.period_range("2024-01", periods=6, freq="M"),
    "interval": pd.interval_range(0, 6),
    "time_interval": pd.interval_range(TIMES[0], periods=6, closed="left"),
}
INDEXES = {
    "range": pd.RangeIndex(20, 8, -2, name="n"),
    "unnamed": pd.Index([5, 3, 1, 1, 0, 9]),
    "named": pd.Index(list("uvwxyz"), name="key"),
    "named_as_column": pd.Index(np.arange(6.0), name="a"),
    "multi": pd.MultiIndex.from_arrays([list("aabbcc"), TIMES, NUMBERS], names=["k", None, "n"]),
    "multi_with_range": pd.MultiIndex.from_arrays([list("aabbcc"), range(6)]),
    **{
        name: pd.Index(COLUMNS[name], name="key")
        for name in ("zone", "period", "interval", "ordered", "Int64", "date", "decimal")
    },
}
LABELS = {
    "integers": pd.Index([7, 2, 4]),
    "range": pd.RangeIndex(3),
    "floats": pd.Index([0.5, 1.0, 2.0], name="level"),
    "bytes": pd.Index([b"a", b"b", b"c"]),
    "times": TIMES[:3],
    "zoned": TIMES[:3].tz_localize("Asia/Tokyo"),
    "multi": pd.MultiIndex.from_tuples([("x", 1), ("x", 2), ("y", 1)], names=["p", None]),
}


def plain(rows=6, **arguments):
    numbers = np.arange(rows)
    return pd.DataFrame({"a": numbers, "b": list(map(str, numbers)), "c": numbers / 2}, **arguments)


def with_attrs():
    frame = plain()
    frame.attrs = {"unit": "µs", "runs": [1, {"a": None}]}
    return frame


FRAMES = {
    **{name: pd.DataFrame({name: values}) for name, values in COLUMNS.items()},
    **{f"index_{name}": plain(index=index) for name, index in INDEXES.items()},
    **{f"labels_{name}": plain().set_axis(labels, axis=1) for name, labels in LABELS.items()},
    "everything": pd.DataFrame(COLUMNS).set_axis(INDEXES["multi"]),
    "no_rows": pd.DataFrame(COLUMNS).iloc[:0],
    "only_index": pd.DataFrame(index=INDEXES["named"]),
    "nothing_at_all": pd.DataFrame(),
    "attrs": with_attrs(),
}


def assert_same_frame(actual, expected):
    """Also the kinds of index, the attrs, and that assignment works wherever it does there."""
    pd.testing.assert_frame_equal(
        actual, expected, check_exact=True, check_index_type=True, check_column_type=True
    )
    assert actual.attrs == expected.attrs
    assert _read_only(actual) <= _read_only(expected)


def _read_only(frame):
    found = set()
    for position in range(frame.shape[1] if len(frame) else 0):
        try:
            frame.iloc[0, position] = frame.iloc[0, position]
        except (ValueError, TypeError, NotImplementedError):
            found.add(position)
    return found

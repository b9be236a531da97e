"""The option `commit_every`: a number of rows, a size or a time."""

import datetime as dt
import math
import re
from threading import TIMEOUT_MAX
from typing import NamedTuple, TypeAlias

from parquetx.options import check_bytes, check_integer

CommitEvery: TypeAlias = int | str | dt.timedelta | None

# There is no "m", which could mean minutes, megabytes or a million rows.
_SECONDS_IN = {"ms": 0.001, "s": 1, "min": 60, "h": 3600}
_FORMS = (
    "commit_every must be a number of rows such as 100_000, a size such as '64MiB', or a time: a"
    " timedelta, or text such as '500ms', '30s', '5min' or '1h'"
)


class Interval(NamedTuple):
    """What makes a commit due. Only one of the three is finite."""

    rows: float = math.inf
    bytes: float = math.inf
    seconds: float = math.inf


def parse_interval(value: object) -> Interval:
    if isinstance(value, dt.timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, str):
        found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-zA-Z]+)\s*", value)
        if found and found[2].endswith(("b", "B")):
            return Interval(bytes=check_bytes("commit_every", value))
        if not found or found[2] not in _SECONDS_IN:
            raise ValueError(f"{_FORMS}, not {value!r}")
        seconds = float(found[1]) * _SECONDS_IN[found[2]]
    elif hasattr(value, "__index__") and not isinstance(value, bool):
        return Interval(rows=check_integer("commit_every", value))
    else:
        raise TypeError(f"{_FORMS}, not {value!r}")
    if not seconds > 0:
        raise ValueError(f"commit_every must be a positive time, not {value!r}")
    return Interval(seconds=min(seconds, TIMEOUT_MAX))

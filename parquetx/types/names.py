"""Names and amounts in messages."""

from collections.abc import Iterable
from itertools import accumulate

CAST_HINT = "cast=True converts it if no value changes"
NO_COLUMNS = "Parquet cannot hold rows that have no columns"

_MOST_MATCHES = 3
_MOST_LISTED = 10


class UnknownColumnError(KeyError, ValueError):
    """A failed look-up, and a bad argument too."""

    __str__ = ValueError.__str__


def unknown_column(name: str, known: Iterable[str]) -> str:
    """Say that there is no column `name`, and which ones may have been meant."""
    from difflib import get_close_matches

    names = list(dict.fromkeys(known))
    spellings: dict[str, list[str]] = {}
    for other in names:
        spellings.setdefault(other.casefold(), []).append(other)
    close = get_close_matches(name.casefold(), spellings, _MOST_MATCHES)
    matches = [other for folded in close for other in spellings[folded]][:_MOST_MATCHES]

    problem = f"there is no column {name!r}"
    if matches:
        return f"{problem}; did you mean {' or '.join(map(repr, matches))}?"
    if not names:
        return f"{problem}, nor any other"
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return f"{problem}; the columns are {', '.join(map(repr, names[:_MOST_LISTED]))}{more}"


def starts_of(path: str) -> list[str]:
    """The names that the top-level field of a dotted path may have."""
    return list(accumulate(path.split("."), "{}.{}".format))


def printable(text: str, limit: int) -> str:
    """At most `limit` characters of `text`, with control characters escaped."""
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[: limit + 1])
    return shown if len(shown) <= limit else shown[: limit - 3] + "..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def pretty_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if abs(size) < 1024 or unit == "TiB":
            break
        size /= 1024
    return f"{size:.{0 if unit == 'B' else 1}f} {unit}"


def attribute_lines(subject: object, *names: str) -> str:
    """A `repr` with a line for each of these attributes."""
    lines = [f"  {name}: {getattr(subject, name)!r}" for name in names]
    return "\n".join([f"parquetx.{type(subject).__name__}", *lines])

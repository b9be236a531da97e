"""Lays cells out in aligned columns that fit a terminal."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from unicodedata import combining, east_asian_width

import click

COLUMN_GAP = 2

_NARROWEST_FOLD = 8
_NUMBER = re.compile(r"(-?[0-9][0-9,.]*(e[+-][0-9]+)? ?(%|[KMGT]?i?B)?)?")


def grid(titles: Sequence[str], rows: Sequence[Sequence[str | None]], room: int) -> Iterator[str]:
    """The lines of a table, whose widest columns are folded until it takes `room` or less."""
    columns = list(zip(titles, *rows, strict=True))
    are_numeric = [all(_NUMBER.fullmatch(cell or "") for cell in cells[1:]) for cells in columns]
    widths = [max(_width("null" if cell is None else cell) for cell in cells) for cells in columns]
    gaps = COLUMN_GAP * (len(widths) - 1)
    widest = room
    while widest > _NARROWEST_FOLD and gaps + sum(min(width, widest) for width in widths) > room:
        widest -= 1
    widths = [min(width, widest) for width in widths]

    def lines(row: Sequence[str | None]) -> Iterator[str]:
        for parts in zip_longest(*map(_folded, row, widths), fillvalue=""):
            yield (" " * COLUMN_GAP).join(map(_padded, parts, widths, are_numeric)).rstrip(" ")

    yield from (click.style(line, bold=True) for line in lines(titles))
    yield "─" * (gaps + sum(widths))
    for row in rows:
        yield from lines(row)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(char) else 1 + (east_asian_width(char) in "WF") for char in text)


def _folded(cell: str | None, width: int) -> Sequence[str | None]:
    if cell is None or _width(cell) <= width:
        return [cell]
    has_wide_characters = _width(cell) > len(cell)
    return textwrap.wrap(cell, width // 2 if has_wide_characters else width, drop_whitespace=False)


def _padded(part: str | None, width: int, to_the_right: bool) -> str:
    text = click.style("null", dim=True) if part is None else part
    padding = " " * (width - _width("null" if part is None else part))
    return padding + text if to_the_right else text + padding

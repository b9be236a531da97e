"""Lays cells out in aligned columns that fit a terminal."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from unicodedata import category, east_asian_width

import click

COLUMN_GAP = 2

_NARROWEST_FOLD = 8
_NUMBER = re.compile(r"(-?[0-9][0-9,.]*(e[+-][0-9]+)? ?(%|[KMGT]?i?B)?|NaN|-?Infinity)?")
_TAKING_NO_PLACE = ("Mn", "Me", "Cf")  # marks that sit on another character, and joiners


def grid(titles: Sequence[str], rows: Sequence[Sequence[str | None]], room: int) -> Iterator[str]:
    """The lines of a table, whose widest columns are folded until it takes `room` or less."""
    columns = list(zip(titles, *rows, strict=True))
    are_numeric = [all(_NUMBER.fullmatch(cell or "") for cell in cells[1:]) for cells in columns]
    widths = [
        max(display_width("null" if cell is None else cell) for cell in cells) for cells in columns
    ]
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


def _is_wide(char: str) -> bool:
    return east_asian_width(char) in "WF"


def display_width(text: str) -> int:
    """The places that a terminal gives the text."""
    if text.isascii():
        return len(text)
    return sum(0 if category(char) in _TAKING_NO_PLACE else 1 + _is_wide(char) for char in text)


def shortened(text: str, width: int) -> str:
    if 2 * len(text) <= width or display_width(text) <= width:
        return text
    return next(_pieces(text, width - 3)) + "..."


def _pieces(text: str, width: int) -> Iterator[str]:
    start = used = 0
    for position, size in enumerate(map(display_width, text)):
        if used + size > width:
            yield text[start:position]
            start, used = position, 0
        used += size
    yield text[start:]


def _folded(cell: str | None, width: int) -> Sequence[str | None]:
    if cell is None or display_width(cell) <= width:
        return [cell]
    if any(map(_is_wide, cell)):  # textwrap counts characters
        return list(_pieces(cell, width))
    return textwrap.wrap(cell, width, drop_whitespace=False)


def _padded(part: str | None, width: int, to_the_right: bool) -> str:
    text = click.style("null", dim=True) if part is None else part
    padding = " " * (width - display_width("null" if part is None else part))
    return padding + text if to_the_right else text + padding

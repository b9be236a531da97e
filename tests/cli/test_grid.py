"""Tables for a terminal."""

from parquetx.cli.grid import grid
from tests.cli.running import without_styles


def drawn(titles, rows, room):
    return [without_styles(line) for line in grid(titles, rows, room)]


def test_numbers_go_right_and_wide_characters_take_two_places():
    assert drawn(["city", "size"], [["東京都", "1.5 KiB"], [None, None], ["Oslo", "7"]], 80) == [
        "city       size",
        "───────────────",
        "東京都  1.5 KiB",
        "null       null",
        "Oslo          7",
    ]


def test_the_widest_column_is_folded_and_loses_nothing():
    assert drawn(["text", "n"], [["abcdefghijklmnopqrstuvwxyz", "12"]], 14) == [
        "text         n",
        "──────────────",
        "abcdefghij  12",
        "klmnopqrst",
        "uvwxyz",
    ]

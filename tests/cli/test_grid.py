"""Tables for a terminal."""

import sys

from parquetx.cli.grid import grid
from tests.cli.running import COMMAND, on_terminal, without_styles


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


def test_marks_take_no_place_and_nan_is_a_number():
    assert drawn(["word", "n"], [["สวัสดี", "NaN"], ["hi", "1"]], 80)[2:] == [
        "สวัสดี  NaN",
        "hi      1",
    ]


def test_text_of_mixed_widths_fills_its_column():
    assert drawn(["text"], [["abcdefghi東京都abcdef"]], 10)[2:] == ["abcdefghi", "東京都abcd", "ef"]


def test_rows_are_measured_in_places_to_choose_their_layout(saved):
    path = saved({name: ["東" * 15] for name in ("名前", "n", "説明文")})
    lines = without_styles(on_terminal(*COMMAND, "cat", path)).splitlines()
    assert lines[:3] == [f"{name} = {'東' * 15}" for name in ("名前  ", "n     ", "説明文")]


def test_dump_crops_wide_characters_to_the_terminal(saved):
    shown = on_terminal(*COMMAND, "dump", "-m", saved({"a": ["東" * 50]}))
    assert shown.splitlines()[1] == f"value 1: R:0 D:1 V:{'東' * 29}..."


def test_a_note_replaces_the_progress_bar_on_its_line():
    script = """
from parquetx.cli import output
output._SECONDS_BEFORE_BAR = 0
with output.progress(2, "Working") as advance:
    advance(1)
    output.note("during")
output.note("after")
"""
    shown = on_terminal(sys.executable, "-c", script)
    assert "50%\r\x1b[Kduring\n" in shown
    assert shown.endswith("\nafter\n")

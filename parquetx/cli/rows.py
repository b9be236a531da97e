"""The layouts in which `cat`, `head` and `tail` print rows."""

import re
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import click

from parquetx import SchemaError
from parquetx._core.arrow.field import ArrowField
from parquetx.cli import values
from parquetx.cli.grid import COLUMN_GAP, display_width
from parquetx.cli.output import (
    escape,
    escape_controls,
    note,
    print_json,
    print_lines,
    print_table,
)
from parquetx.cli.values import Formatter

_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|\A\s|\s\Z|\A\Z')
# What a spreadsheet would run. A signed number is only a number there.
_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[+-](?![0-9.]*\Z)")
_TAB_SPECIALS = re.compile(r"[\\\t\n\r]")
_ROWS_PER_TABLE = 100
_FOLDED_WIDTH = 32  # a longer cell may be folded to make a table fit


class RowFormat(ABC):
    @abstractmethod
    def start(self, fields: tuple[ArrowField, ...]) -> None:
        """Prepare for the rows of the next file."""

    @abstractmethod
    def write(self, columns: list[list[Any]], count: int) -> None:
        """Print `count` rows, given as columns of plain values."""

    def close(self) -> None:  # noqa: B027
        """Print what was held back."""


def _rows(columns: list[Iterable[Any]], count: int) -> Iterable[tuple[Any, ...]]:
    return zip(*columns, strict=True) if columns else [()] * count


class JsonLines(RowFormat):
    def start(self, fields: tuple[ArrowField, ...]) -> None:
        self._template = values.object_template(field.name for field in fields)
        self._formatters = [values.json_formatter(field) for field in fields]

    def write(self, columns: list[list[Any]], count: int) -> None:
        cells: list[Iterable[str]] = [
            map(formatter, column)
            for formatter, column in zip(self._formatters, columns, strict=True)
        ]
        print_json("\n".join([self._template % row for row in _rows(cells, count)]))


class _Grid(RowFormat):
    """Rows of cells under one header."""

    _null: str | None
    _names: list[str] | None = None

    def start(self, fields: tuple[ArrowField, ...]) -> None:
        names = [field.name for field in fields]
        if self._names is None:
            self._names = names
            self._write_header(names)
        elif names != self._names:
            raise SchemaError("the columns differ from the first file's", hint="use --json, or -c")
        self._formatters = [self._formatter(field) for field in fields]

    def _cells(self, columns: list[list[Any]], count: int) -> Iterable[tuple[Any, ...]]:
        null = self._null
        cells: list[Iterable[str | None]] = [
            [null if value is None else formatter(value) for value in column]
            for formatter, column in zip(self._formatters, columns, strict=True)
        ]
        return _rows(cells, count)

    def _formatter(self, field: ArrowField) -> Formatter:
        return values.text_formatter(field)

    @abstractmethod
    def _write_header(self, names: list[str]) -> None: ...


class _Separated(_Grid):
    _separator: str

    def write(self, columns: list[list[Any]], count: int) -> None:
        print_lines(map(self._separator.join, self._cells(columns, count)))

    def _write_header(self, names: list[str]) -> None:
        print_lines([self._separator.join(map(self._cell, names))])

    def _formatter(self, field: ArrowField) -> Formatter:
        text = values.text_formatter(field)
        if field.children or values.is_text(field) or values.is_bytes(field):
            return lambda value: self._cell(text(value))
        return text

    @abstractmethod
    def _cell(self, text: str) -> str:
        """A text that may hold any character."""


class TabSeparated(_Separated):
    """The conventions of PostgreSQL's text format, which keep each row on one line."""

    _null, _separator = r"\N", "\t"

    def _cell(self, text: str) -> str:
        return _TAB_SPECIALS.sub(lambda found: repr(found[0])[1:-1], text)


class Csv(_Separated):
    """A null is an empty cell, and an empty text is a pair of quotes."""

    _null, _separator = "", ","

    def __init__(self, verbatim: bool) -> None:
        self._verbatim = verbatim
        self._is_terminal = sys.stdout.isatty()
        self._formulas = 0

    def close(self) -> None:
        if self._formulas:
            note(
                f"Warning: put ' before {self._formulas:,} of the texts, which a spreadsheet would"
                " run as formulas: --verbatim leaves them as they are"
            )

    def _cell(self, text: str) -> str:
        if not self._verbatim and _FORMULA.match(text):
            self._formulas += 1
            text = "'" + text
        if _NEEDS_QUOTES.search(text):
            text = '"' + text.replace('"', '""') + '"'
        return escape_controls(text) if self._is_terminal else text


class Screen(_Grid):
    """Tables, or a line for each value if the first rows are too wide for the terminal."""

    _null = None

    def _write_header(self, names: list[str]) -> None:
        self._headers = [escape(name) for name in names]
        self._held: list[tuple[str | None, ...]] = []
        self._fits: bool | None = None

    def write(self, columns: list[list[Any]], count: int) -> None:
        for row in self._cells(columns, count):
            self._held.append(row)
            if len(self._held) == _ROWS_PER_TABLE:
                self._flush()

    def close(self) -> None:
        if self._names and (self._held or self._fits is None):
            self._flush()

    def _flush(self) -> None:
        rows, self._held = self._held, []
        if self._fits is None:
            width = sum(
                min(max(display_width(cell or "null") for cell in column), _FOLDED_WIDTH)
                + COLUMN_GAP
                for column in zip(self._headers, *rows, strict=True)
            )
            self._fits = not rows or width - COLUMN_GAP <= shutil.get_terminal_size().columns
        if self._fits:
            print_table(self._headers, rows)
        else:
            print_lines(line for row in rows for line in self._record(row))

    def _record(self, row: tuple[str | None, ...]) -> Iterator[str]:
        width = max(map(display_width, self._headers))
        for header, cell in zip(self._headers, row, strict=True):
            text = click.style("null", dim=True) if cell is None else escape(cell)
            yield f"{header}{' ' * (width - display_width(header))} = {text}"
        yield ""

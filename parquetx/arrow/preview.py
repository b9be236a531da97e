"""The first rows of a table, as text or as HTML of a bounded size."""

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx.arrow.value_text import NULL, value_texts
from parquetx.types.markup import cell, grid
from parquetx.types.names import counted, printable
from parquetx.types.type_text import format_type

_ROWS = 10
_LINE_WIDTH = 100
_CELL_WIDTH = 32
_GAP = "  "
# A page has more room, and `head(20)` should show them all.
_HTML_ROWS = 20
_HTML_COLUMNS = 50
_HTML_CELL_WIDTH = 48


def preview(title: str, columns: list[ChunkedArray]) -> str:
    """A grid of as many columns as fit a line, each under its name and type."""
    shown: list[list[str]] = []
    room = _LINE_WIDTH
    for column in columns:
        cells = _cells(column, _ROWS, _CELL_WIDTH)
        width = max(map(len, cells))
        room -= width + len(_GAP)
        if room < 0:
            break
        cells.insert(2, "-" * width)
        shown.append([text.ljust(width) for text in cells])
    lines = [title, *(_GAP.join(row).rstrip() for row in zip(*shown, strict=True))]
    return "\n".join([*lines, *_left_out(columns, _ROWS, len(shown))])


def html_preview(title: str, columns: list[ChunkedArray]) -> str:
    shown = []
    for column in columns[:_HTML_COLUMNS]:
        name, type, *values = _cells(column, _HTML_ROWS, _HTML_CELL_WIDTH)
        right = column.field.value_type.kind in ("integer", "float", "decimal")
        shown.append(
            [
                cell(name, right=right, heading=True),
                cell(type, right=right, heading=True, faint=True),
                *(cell(text, right=right, faint=text == NULL) for text in values),
            ]
        )
    rows = list(zip(*shown, strict=True))
    return grid(title, rows[:2], rows[2:], _left_out(columns, _HTML_ROWS, len(shown)))


def _cells(column: ChunkedArray, rows: int, width: int) -> list[str]:
    headings = column.field.name, format_type(column.field)
    return [*(printable(text, width) for text in headings), *value_texts(column, rows, width)]


def _left_out(columns: list[ChunkedArray], rows: int, shown: int) -> list[str]:
    """A line, unless all is shown."""
    hidden = []
    if columns and columns[0].length > rows:
        hidden.append(counted(columns[0].length - rows, "more row"))
    if len(columns) > shown:
        names = ", ".join(column.field.name for column in columns[shown : shown + _LINE_WIDTH])
        hidden.append(f"{counted(len(columns) - shown, 'more column')}: {names}")
    return [printable(f"... {' and '.join(hidden)}", _LINE_WIDTH)] if hidden else []

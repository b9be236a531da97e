"""Output that suits where it goes: tables and bars on a terminal, plain text in a pipe."""

import re
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import click

from parquetx.cli.grid import grid, shortened
from parquetx.progress import bar

# C0 and C1 controls, line separators, the marks that reorder text, and lone surrogates.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BEFORE_BAR = 0.5
_CLEAR_LINE = "\r\x1b[K"

_is_bar_shown = False


def escape_controls(text: str) -> str:
    """The text on one line, with control characters spelled as in a Python string."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def escape(text: str) -> str:
    """The text, with control characters escaped if stdout is a terminal."""
    return escape_controls(text) if sys.stdout.isatty() else text


def note(message: str) -> None:
    """Print one line on stderr."""
    clear_bar()
    click.echo(escape_controls(message), err=True)


def clear_bar() -> None:
    """Make room for a line. The progress bar comes back below it."""
    if _is_bar_shown:
        click.echo(_CLEAR_LINE, nl=False, err=True)


def cropped(text: str, width: int) -> str:
    """As `escape`, and on a terminal cut to `width` places."""
    return shortened(escape_controls(text), width) if sys.stdout.isatty() else text


def print_lines(lines: Iterable[str]) -> None:
    """Unlike `click.echo`, this neither flushes nor removes escape sequences from data."""
    sys.stdout.write("\n".join([*lines, ""]))


def print_json(text: str) -> None:
    """On a terminal, the controls that JSON allows in a string are escaped too."""
    lines = [text]
    if sys.stdout.isatty():
        lines = [
            _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
            for line in text.split("\n")
        ]
    print_lines(lines)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table on a terminal, and tab-separated lines in a pipe. None stands for null.

    Control characters are escaped in both, so that a row is always one line.
    """
    titles = [escape_controls(header) for header in headers]
    cells = [[None if cell is None else escape_controls(str(cell)) for cell in row] for row in rows]
    if sys.stdout.isatty():
        print_lines(grid(titles, cells, shutil.get_terminal_size().columns))
    else:
        lines = ("\t".join(r"\N" if cell is None else cell for cell in row) for row in cells)
        print_lines(["\t".join(titles), *lines])


@contextmanager
def progress(total: float, label: str, enabled: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield `advance(n)`. A bar appears on stderr, if it is a terminal, once the work is long."""
    is_seen = enabled and sys.stderr.isatty()
    due = time.monotonic() + _SECONDS_BEFORE_BAR if is_seen else float("inf")
    done = 0.0
    show: Callable[[float], None] | None = None
    with ExitStack() as stack:

        def advance(amount: float) -> None:
            nonlocal done, show
            done += amount
            if show is None and time.monotonic() >= due:
                show = stack.enter_context(_bar(total, label))
            if show is not None:
                show(done)

        yield advance


@contextmanager
def _bar(total: float, label: str) -> Iterator[Callable[[float], None]]:
    global _is_bar_shown
    with bar(total, escape_controls(label)) as show:
        _is_bar_shown = True
        try:
            yield show
        finally:
            _is_bar_shown = False

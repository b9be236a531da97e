"""Output that suits where it goes: tables and bars on a terminal, plain text in a pipe."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import click

# C0 and C1 controls, line separators, the marks that reorder text, and lone surrogates.
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BEFORE_BAR = 0.5


def escape_controls(text: str) -> str:
    """The text on one line, with control characters spelled as in a Python string."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def escape(text: str) -> str:
    """The text, with control characters escaped if stdout is a terminal."""
    return escape_controls(text) if sys.stdout.isatty() else text


def note(message: str) -> None:
    """Print one line on stderr."""
    click.echo(escape_controls(message), err=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table on a terminal, and tab-separated lines in a pipe.

    Control characters are escaped in both, so that a row is always one line.
    """
    titles = [escape_controls(header) for header in headers]
    cells = [[escape_controls(str(cell)) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        sys.stdout.writelines("\t".join(row) + "\n" for row in [titles, *cells])
        return

    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in titles:
        table.add_column(Text(title), overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    Console().print(table)


@contextmanager
def progress(total: float, label: str) -> Iterator[Callable[[float], None]]:
    """Yield `advance(n)`. A bar appears on stderr, if it is a terminal, once the work is long."""
    due = time.monotonic() + _SECONDS_BEFORE_BAR if sys.stderr.isatty() else float("inf")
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
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(escape_controls(label), total=total)
        yield lambda done: bar.update(task, completed=done)

"""The option `progress=` of long calls."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any, TypeAlias

# A function is called with the amount that is done, and the total if that is known.
Progress: TypeAlias = Callable[[int, int | None], object] | bool | None
Advance: TypeAlias = Callable[[int], None]

_BAR_STEPS = 1000


def check_progress(progress: object) -> None:
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise TypeError(f"progress must be True or a function of done and total, not {progress!r}")


@contextmanager
def reporting(progress: Progress, total: int | None, label: str) -> Iterator[Advance]:
    """Gives a function that adds to the amount done. It is for one thread at a time."""
    check_progress(progress)
    with bar(total, label) if progress is True else nullcontext(progress) as report:
        done = 0

        def add(amount: int) -> None:
            nonlocal done
            done += amount
            if report:
                report(done, total)

        add(0)
        yield add


@contextmanager
def bar(total: float | None, label: str) -> Iterator[Callable[..., None]]:
    """On stderr. Gives a function that shows an amount done. Without a total, it shows that."""
    import click

    # click draws only on a terminal, but a notebook can show a bar too.
    file: Any = SimpleNamespace(write=sys.stderr.write, flush=sys.stderr.flush, isatty=lambda: True)
    if total is None:
        endless = iter(int, 1)
        with click.progressbar(endless, label=label, show_pos=True, file=file) as counter:
            yield lambda done, *_: counter.update(done - counter.pos)
        return
    with click.progressbar(length=_BAR_STEPS, label=label, file=file) as steps:
        yield lambda done, *_: steps.update(round(_BAR_STEPS * done / (total or 1)) - steps.pos)

"""The HTML that notebooks show. Every text passes through `cell` or `grid`, which escape it.

Styles are inline, as some notebooks drop style sheets. They name no colour, so any theme fits.
"""

from collections.abc import Iterable, Sequence
from html import escape

from parquetx.types.names import printable

_LONGEST_TEXT = 200
_CELL = "padding:.2em .6em;white-space:pre;text-align:"
_FAINT = "opacity:.65;font-weight:normal"
# Jupyter would take the text between two dollar signs for a formula.
_NO_FORMULAS = "tex2jax_ignore mathjax_ignore"


def cell(text: str, *, right: bool = False, faint: bool = False, heading: bool = False) -> str:
    tag = "th" if heading else "td"
    style = f"{_CELL}{'right' if right else 'left'}{f';{_FAINT}' if faint else ''}"
    return f'<{tag} style="{style}">{_escaped(text)}</{tag}>'


def bar(share: float) -> str:
    """A cell that is filled to `share`, from 0 to 1."""
    style = f"width:{share:.1%};height:.8em;background:currentColor;opacity:.45"
    return f'<td style="width:10em;min-width:10em"><div style="{style}"></div></td>'


def grid(
    title: str,
    head: Iterable[Iterable[str]],
    body: Iterable[Iterable[str]],
    notes: Sequence[str] = (),
) -> str:
    """`head` and `body` are rows of cells."""
    return (
        f'<div class="{_NO_FORMULAS}"><div><b>{_escaped(title)}</b></div>'
        '<div style="overflow-x:auto"><table style="border-collapse:collapse;margin:.3em 0">'
        f'<thead style="border-bottom:1px solid">{_rows(head)}</thead>'
        f"<tbody>{_rows(body)}</tbody></table></div>"
        + "".join(f'<div style="{_FAINT}">{_escaped(note)}</div>' for note in notes)
        + "</div>"
    )


def _rows(rows: Iterable[Iterable[str]]) -> str:
    return "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)


def _escaped(text: str) -> str:
    return escape(printable(text, _LONGEST_TEXT))

"""A footer as HTML: which columns the file's bytes go to."""

from dataclasses import dataclass, field
from heapq import nlargest

from parquetx._core.thrift.column_chunk import ColumnChunk
from parquetx._core.thrift.footer import Footer
from parquetx.errors import ParquetError
from parquetx.metadata.row_group import stored_row_group
from parquetx.schema.enums import Codec, name_of
from parquetx.schema.nodes import Node
from parquetx.types.markup import bar, cell, grid
from parquetx.types.names import counted, pretty_size

_MOST_COLUMNS = 50
_MOST_CHUNKS = 200_000  # Beyond that, sizes are estimated from some row groups.
_HEADINGS = ("column", "type", "compression")
_SIZE_HEADINGS = ("uncompressed", "stored", "share")


@dataclass(slots=True)
class _Total:
    """Of one column's chunks. `unknown` says why it lacks the sizes of some."""

    column: Node
    stored: float = 0
    uncompressed: float = 0
    codecs: set[int] = field(default_factory=set)
    unknown: str = ""


def html_preview(footer: Footer, row_counts: list[int], columns: list[Node]) -> str:
    step = max(-(-len(row_counts) * len(columns) // _MOST_CHUNKS), 1)
    groups = [index for index, count in enumerate(row_counts) if count][::step]
    scale = sum(row_counts) / sum(row_counts[index] for index in groups) if groups else 1
    totals = [_total(footer, groups, column, scale) for column in columns]
    whole = sum(total.stored for total in totals)
    notes = []
    if any(total.unknown for total in totals):
        whole = max(whole, _row_group_sizes(footer))
    if len(totals) > _MOST_COLUMNS:
        others = counted(len(totals) - _MOST_COLUMNS, "more column")
        totals = nlargest(_MOST_COLUMNS, totals, lambda total: total.stored)
        rest = 1 - sum(total.stored for total in totals) / whole if whole else 0
        notes.append(f"These are the largest. The share of {others} is {max(rest, 0):.1%}.")
    if step > 1:
        notes.append(f"Sizes are estimated from {counted(len(groups), 'row group')}.")
    notes.append(f"{pretty_size(whole)} in columns, and {pretty_size(footer.size)} in the footer")
    if writer := footer.created_by():
        notes.append(f"Written by {writer.decode(errors='replace')}")

    counts = {"row": sum(row_counts), "row group": len(row_counts), "column": len(columns)}
    title = ", ".join(counted(count, noun) for noun, count in counts.items())
    head = [cell(text, heading=True) for text in _HEADINGS]
    head += [cell(text, heading=True, right=True) for text in (*_SIZE_HEADINGS, "")]
    body = [_row(total, whole) for total in totals]
    return grid(f"parquetx.FileMetaData: {title}", [head], body, notes)


def _total(footer: Footer, groups: list[int], column: Node, scale: float) -> _Total:
    total = _Total(column)
    for index in groups:
        try:
            chunk = ColumnChunk(footer, index, column.index)
        except Exception as error:  # A key retriever may raise anything.
            is_damaged = isinstance(error, ParquetError) and not footer.keys
            return _Total(column, unknown="damaged" if is_damaged else "encrypted")
        if not chunk.has_metadata:
            return _Total(column, unknown="encrypted" if chunk.is_encrypted else "damaged")
        total.stored += scale * max(chunk.total_compressed_size or 0, 0)
        total.uncompressed += scale * max(chunk.total_uncompressed_size or 0, 0)
        total.codecs.add(chunk.codec or 0)
    return total


def _row_group_sizes(footer: Footer) -> int:
    """A row group may state its size, which then needs no column's key."""
    sizes = (
        stored_row_group(footer, index).total_compressed_size or 0
        for index in range(footer.row_group_count)
    )
    try:
        return sum(sizes)
    except ParquetError:
        return 0


def _row(total: _Total, whole: float) -> list[str]:
    column = total.column
    type = column.logical_type.name if column.logical_type else column.physical_type.name
    cells = [cell(column.path), cell(type, faint=True)]
    if total.unknown:
        return [*cells, cell(total.unknown, faint=True), *[cell("")] * 4]
    share = total.stored / whole if whole else 0
    sizes = pretty_size(total.uncompressed), pretty_size(total.stored), f"{share:.1%}"
    cells.append(cell(", ".join(name_of(Codec, codec) for codec in sorted(total.codecs))))
    return [*cells, *(cell(text, right=True) for text in sizes), bar(share)]

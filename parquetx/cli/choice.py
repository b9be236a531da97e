"""The rows of `tail`, the columns that `--exclude` leaves, and the unit of printed INT96."""

from collections.abc import Iterator, Sequence
from itertools import chain

from parquetx._core.arrow.field import ArrowField
from parquetx._core.read.row_selection import RowSelection
from parquetx.cli.inputs import OpenTable
from parquetx.cli.output import note
from parquetx.dataset.dataset import DatasetScanner
from parquetx.dataset.rewriting.selection import (
    ALL_ROWS,
    EXACT_UNITS,
    ColumnChoice,
    Int96Unit,
    Path,
    leaf_paths,
)
from parquetx.read.query import Query
from parquetx.read.scanner import Scanner
from parquetx.schema.select import select
from parquetx.types.names import starts_of


class LastRows(ColumnChoice):
    """A limit counts from the end, and no row group before those rows is read."""

    def _limited(self, scanner: Scanner, limit: int) -> Iterator[RowSelection]:
        if isinstance(scanner, DatasetScanner):
            scanner.files = scanner.files[::-1]
        groups = (rows for file in scanner.fragments() for rows in reversed(file.rows()))
        kept = []
        for rows in chain.from_iterable(map(scanner.matching, groups if limit else ())):
            if count := min(rows.count, limit):
                kept.append(rows.slice(rows.count - count, count))
            if not (limit := limit - count):
                break
        return reversed(kept)

    def _narrowed(self, names: Sequence[str]) -> ColumnChoice:
        return LastRows(self.source, names, self.filter)


def printed_unit(selection: ColumnChoice, limit: int = ALL_ROWS) -> Int96Unit:
    for unit in EXACT_UNITS:
        if selection.reads_in(unit, limit):
            return unit
    # Milliseconds reach every date.
    unit = "us" if selection.reads_in("us", limit) else "ms"
    note(f"Warning: no unit holds all INT96 timestamps, so digits below {unit!r} are dropped")
    return unit


def columns_without(source: OpenTable, excluded: Sequence[str]) -> list[str]:
    """Names that choose all else. A column that goes whole need not have one type in all files."""
    nested = [name for name in excluded if "." in name]
    root = _root_of(source, nested)
    gone = {path for name in excluded for path in _leaves(select(root, [name], False))}
    names = [name for field in root.children for name in _kept(field, (field.name,), gone)]
    left = _leaves(select(root, names, False))
    for name in nested:
        if _leaves(select(root, [name], False)) <= left:
            raise ValueError(f"{name!r} cannot be left out, as a map needs its keys")
    if not names:
        raise ValueError("--exclude leaves no column")
    return list(dict.fromkeys(names))


def _root_of(source: OpenTable, nested: list[str]) -> ArrowField:
    """Of all columns. In a dataset, only those that hold these fields are unified."""
    scanner = source._scanner(Query(source._properties, ()), True)
    if not isinstance(scanner, DatasetScanner):
        return source.schema._root
    starts = {start for name in nested for start in starts_of(name)[:-1]}
    if names := tuple(field.name for field in scanner.view.root.children if field.name in starts):
        scanner = source._scanner(Query(source._properties, names), True)
    assert isinstance(scanner, DatasetScanner)
    return scanner.view.root


def _leaves(root: ArrowField) -> set[Path]:
    return set(leaf_paths(root, ()))


def _kept(field: ArrowField, path: Path, gone: set[Path]) -> Iterator[str]:
    if gone.isdisjoint(leaf_paths(field, path)):
        yield ".".join(part for part in path if isinstance(part, str))
        return
    for position, child in enumerate(field.children):
        yield from _kept(
            child, (*path, child.name if field.type.kind == "struct" else position), gone
        )

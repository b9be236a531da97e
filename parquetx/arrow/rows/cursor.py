"""The rows of a DB-API cursor (PEP 249), matched to a schema by the names in its description."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from operator import itemgetter, length_hint
from typing import Any

from parquetx._core.arrow.field import ArrowField
from parquetx._core.python.nested_appenders import row_as_dict
from parquetx._core.python.snapshot import snapshot
from parquetx.arrow.rows import postgres
from parquetx.arrow.rows.sample import Refinement
from parquetx.errors import SchemaError
from parquetx.types.formats import decimal_format
from parquetx.types.names import counted, unknown_column

_FIRST_FETCH = 16  # rows, which tell how large the others are
_LONGEST_FETCH = 4096
_FETCH_BYTES = 4 << 20
_ROWS_MEASURED = 8  # of each fetch
_LARGEST_SCALE = 20  # that leaves a decimal128 the 18 digits before the point that an int64 has
_UNNAMED = (None, "", "?column?")  # The last is PostgreSQL's.
_USE_AS = "name the query's columns with AS"


def is_cursor(data: object) -> bool:
    return hasattr(data, "fetchmany") and hasattr(data, "description")


class CursorRows:
    """It keeps the rows that it has fetched until they are taken, so an error loses none."""

    def __init__(self, cursor: Any) -> None:
        if hasattr(cursor, "__aiter__"):
            raise TypeError("an asynchronous cursor cannot be read here: write what it fetches")
        self.cursor = cursor
        self.last_row: object = None  # as the cursor gave it
        self.has_lost_rows = False
        self._fetched: Iterator[Any] = iter(())
        self._fetch_length = _FIRST_FETCH
        self._has_ended = False
        self._position: int | None = None  # the cursor's, after the last fetch
        if cursor.description is None:  # A named cursor of psycopg2 has one after its first fetch.
            self._fetch()
        self._description = cursor.description
        if self._description is None:
            raise ValueError("the cursor has no result: execute a query first")
        self._keeps_description = cursor.description is self._description
        self._given_names = [column[0] for column in self._description]
        self._names = [
            f"column_{position}" if name in _UNNAMED else str(name)
            for position, name in enumerate(self._given_names, 1)
        ]
        self._postgres = postgres.Result(cursor) if postgres.is_psycopg(cursor) else None

    @property
    def has_fetched_rows(self) -> bool:
        return length_hint(self._fetched) > 0

    def has_same_result(self) -> bool:
        """False if the cursor has executed another query since the last fetch."""
        description = self.cursor.description
        if self._keeps_description and description is not self._description:
            return False
        if [column[0] for column in description or ()] != self._given_names:
            return False
        position = getattr(self.cursor, "rownumber", None)
        return position is None or self._position is None or position >= self._position

    def columns(self, required: Collection[str], known: ArrowField) -> dict[str, Refinement | None]:
        """For a schema that is being inferred. They are spelled as in `known`, if it has them."""
        spelled = [field.name for field in known.children]
        names = [
            name if position is None else spelled[position]
            for name, position in zip(self._names, _find(self._names, spelled), strict=True)
        ]
        _refuse_namesakes(names)
        for name in required:
            if name not in names:
                raise SchemaError(
                    f"schema_overrides does not fit the query: {unknown_column(name, names)}"
                )
        if self._postgres:
            return dict(zip(names, self._postgres.refinements(), strict=True))
        return dict(zip(names, map(_refinement, self._description), strict=True))

    def for_schema(self, root: ArrowField, as_dicts: bool = False) -> Iterator[object]:
        """The rows that are left. Raises SchemaError at once if the columns do not match."""
        positions = _match(self._names, [field.name for field in root.children])
        fields = [root.children[position] for position in positions]
        arrange: Callable[[Sequence[object]], object] | None = None
        if as_dicts or len(fields) < len(root.children):
            arrange = partial(_as_dict, [field.name for field in fields])
        elif positions != sorted(positions):
            arrange = itemgetter(*sorted(range(len(fields)), key=positions.__getitem__))
        return self._rows(self._postgres.conversions(fields) if self._postgres else {}, arrange)

    def _rows(
        self,
        conversions: Mapping[int, Callable[[Any], object]],
        arrange: Callable[[Sequence[object]], object] | None,
    ) -> Iterator[object]:
        width = len(self._names)
        are_values = self._postgres is not None and self._postgres.has_scalar_rows
        while self.has_fetched_rows or self._fetch():
            for row in self._fetched:
                self.last_row = row
                if are_values:
                    row = (row,)
                if type(row) is not tuple or len(row) != width:
                    row = self._values_of(row)
                if conversions:
                    row = list(row)
                    for position, convert in conversions.items():
                        if row[position] is not None:
                            row[position] = convert(row[position])
                    row = tuple(row)
                yield arrange(row) if arrange else row

    def _fetch(self) -> bool:
        try:
            rows = [] if self._has_ended else list(self.cursor.fetchmany(self._fetch_length) or ())
        except BaseException:
            self.has_lost_rows = True  # Drivers drop those that they had read for this fetch.
            raise
        self._fetched, self._has_ended = iter(rows), not rows
        if rows:
            self._position = getattr(self.cursor, "rownumber", None)
            some = rows[:: -(-len(rows) // _ROWS_MEASURED)]
            fitting = _FETCH_BYTES * len(some) // _nbytes(some)
            self._fetch_length = max(min(fitting, 4 * self._fetch_length, _LONGEST_FETCH), 1)
        return bool(rows)

    def _values_of(self, row: Any) -> tuple[object, ...]:
        """Of what a row factory has made, in the order of the description."""
        names = self._given_names
        if isinstance(row, tuple) and sorted(getattr(row, "_fields", ())) == sorted(self._names):
            return tuple(getattr(row, name) for name in self._names)
        if _is_sequence(row):
            values = tuple(row)
        elif (named := row_as_dict(row)) is None:
            values = tuple(getattr(row, name) for name in self._names if hasattr(row, name))
        else:
            _refuse_namesakes(names)
            is_named_so = all(name in named for name in names)
            values = tuple(named[name] for name in names) if is_named_so else ()
        if len(values) != len(names):
            raise SchemaError(
                f"the cursor's rows, of type {type(row).__name__}, do not have the"
                f" {counted(len(names), 'column')} of its description",
                hint="use a row factory that keeps the columns and their names",
            )
        return values


def _is_sequence(row: object) -> bool:
    """Some drivers' rows, such as pyodbc's, are not registered as a `Sequence`."""
    has_items = hasattr(row, "__getitem__") and hasattr(row, "__len__")
    return has_items and not isinstance(row, Mapping | str | bytes)


def _nbytes(rows: list[Any]) -> int:
    try:
        return snapshot([tuple(row) if _is_sequence(row) else row for row in rows])[1]
    except SchemaError:  # It is raised again in that row's turn.
        return _FETCH_BYTES


def _as_dict(names: list[str], values: Sequence[object]) -> dict[str, object]:
    return dict(zip(names, values, strict=True))


def _find(names: list[str], columns: list[str]) -> list[int | None]:
    """Each name's position among `columns`. Letter case counts only where it tells some apart."""
    exact = {column: position for position, column in enumerate(columns)}
    folded: dict[str, list[int]] = {}
    for column, position in exact.items():
        folded.setdefault(column.casefold(), []).append(position)
    found = [[exact[name]] if name in exact else folded.get(name.casefold(), []) for name in names]
    return [positions[0] if len(positions) == 1 else None for positions in found]


def _match(names: list[str], columns: list[str]) -> list[int]:
    """The position among `columns` of each of the cursor's."""
    found = _find(names, columns)
    positions = [position for position in found if position is not None]
    if len(set(positions)) == len(names):
        return positions
    folded = {column.casefold() for column in columns}
    if len(names) == len(columns) and all(
        position == own
        or columns[own] == name
        or (position is None and name.casefold() not in folded)
        for own, (name, position) in enumerate(zip(names, found, strict=True))
    ):
        return list(range(len(names)))
    if None not in found:
        _refuse_namesakes([columns[position] for position in positions])
    raise SchemaError(
        "the cursor's columns match the schema neither by name nor by position:"
        f" in the schema, {unknown_column(names[found.index(None)], columns)}",
        hint=_USE_AS,
    )


def _refuse_namesakes(names: list[str]) -> None:
    if len(set(names)) < len(names):
        name = next(name for name in names if names.count(name) > 1)
        raise SchemaError(f"the cursor has the column {name!r} twice", hint=_USE_AS)


def _refinement(column: Sequence[Any]) -> Refinement | None:
    """Drivers agree on little but the scale, and on that only for a column of decimals."""
    scale = column[5] if len(column) > 5 else None
    return partial(_with_scale, scale) if isinstance(scale, int) else None


def _with_scale(scale: int, field: ArrowField) -> ArrowField:
    if field.type.kind == "decimal" and field.type.scale < scale <= _LARGEST_SCALE:
        return field.replace(format=decimal_format(field.type.precision, scale))
    return field

"""Matches the schema of a batch to that of the file: by name, and only where nothing is lost."""

from collections.abc import Iterator
from functools import cached_property

from parquetx._core.arrow.datatype import DataType
from parquetx._core.arrow.field import ArrowField
from parquetx._core.compute.collector import collected_field
from parquetx._core.write.input import Inputs, Meaning
from parquetx.errors import SchemaError
from parquetx.schema.enums import INT64, INT96, OPTIONAL
from parquetx.schema.nodes import Node, ParquetSchema, list_element
from parquetx.types.casts import is_lossless
from parquetx.types.extensions import extensions_differ, format_with_parameters
from parquetx.types.names import CAST_HINT, unknown_column

_Steps = tuple[tuple[int, ArrowField, bool], ...]  # position in the parent, field, may be null
_Conversion = tuple[Meaning, int, int]  # meaning, multiplier, extra decimal digits
_Route = tuple[_Steps, Meaning, int, int]

_AS_STORED: _Conversion = (Meaning.AS_STORED, 1, -1)
_STORED_AS_IS = frozenset(("b", "i", "l", "L", "e", "f", "g", "tdD", "u", "U", "z", "Z"))


class InputMatch:
    """Where the file's columns lie in batches of the schema `given`."""

    def __init__(self, given: ArrowField, inputs: Inputs) -> None:
        self.given = given
        self.inputs = inputs

    @cached_property
    def collected(self) -> ArrowField:
        """The schema of a copy of such batches."""
        return collected_field(self.given)


def match_schema(schema: ParquetSchema, wanted: ArrowField, given: ArrowField) -> InputMatch:
    """`wanted` is the Arrow schema from which `schema` was made."""
    routes: list[_Route] = []
    _match_members(schema.fields, wanted, given, (), routes)
    return InputMatch(given, Inputs(routes))


def _match_members(
    nodes: list[Node], wanted: ArrowField, given: ArrowField, steps: _Steps, routes: list[_Route]
) -> None:
    in_order = wanted is given or [f.name for f in wanted.children] == [
        f.name for f in given.children
    ]
    positions = range(len(nodes)) if in_order else _positions_by_name(nodes, given)
    for node, member, position in zip(nodes, wanted.children, positions, strict=True):
        field = given.children[position]
        if field is member and field.format in _STORED_AS_IS and not field.dictionary:
            # Most columns, which are spared the questions of `_match`.
            routes.append(((*steps, (position, field, node.repetition is OPTIONAL)), *_AS_STORED))
        else:
            _match(node, member, field, position, steps, routes)


def _positions_by_name(nodes: list[Node], given: ArrowField) -> Iterator[int]:
    prefix = "".join(f"{part}." for part in nodes[0].parts[:-1]) if nodes else ""
    names = dict.fromkeys(node.name for node in nodes)
    positions = {field.name: position for position, field in enumerate(given.children)}
    for name in positions:
        if name not in names:
            unknown = unknown_column(prefix + name, [node.path for node in nodes])
            raise SchemaError(f"the data does not fit the file's schema: {unknown}")
    for node in nodes:
        if node.name not in positions:
            raise SchemaError("the data lacks a column of the file's schema", column=node.path)
    if len(positions) < max(len(nodes), len(given.children)):
        raise SchemaError("columns of the same name must come in the order of the file's schema")
    return (positions[node.name] for node in nodes)


def _match(
    node: Node,
    wanted: ArrowField,
    given: ArrowField,
    position: int,
    steps: _Steps,
    routes: list[_Route],
) -> None:
    steps = (*steps, (position, given, node.repetition is OPTIONAL))
    values = given.dictionary or given
    if values.type.kind == "null":
        routes += [(steps, *_AS_STORED)] * len(node.columns())
    elif values.dictionary or (wanted is not given and extensions_differ(wanted, given)):
        raise _mismatch(node, wanted, given)
    elif node.children is None:
        conversion = _conversion(node, wanted.value_type, values.type)
        if conversion is None:
            raise _mismatch(node, wanted, given)
        routes.append((steps, *conversion))
    elif wanted.type.kind == given.type.kind == "struct":
        _match_members(node.children, wanted, given, steps, routes)
    elif wanted.type.kind == given.type.kind == "map":
        (entries,), (given_entries,) = wanted.children, given.children
        steps = (*steps, (0, given_entries, False))
        for index, part in enumerate(node.children[0].children or ()):
            _match(
                part, entries.children[index], given_entries.children[index], index, steps, routes
            )
    elif wanted.type.kind == given.type.kind == "list" and (
        wanted.type.form != "fixed" or wanted.type == given.type
    ):
        element = list_element(node)
        _match(element, wanted.children[0], given.children[0], 0, steps, routes)
    else:
        raise _mismatch(node, wanted, given)


def _mismatch(node: Node, wanted: ArrowField, given: ArrowField) -> SchemaError:
    from parquetx.schema.input_cast import cast_would_help

    theirs, ours = format_with_parameters(given), format_with_parameters(wanted)
    hint = CAST_HINT if cast_would_help(given, wanted) else None
    if wanted.type.kind == "null":
        hint = "give the writer a schema with the right type"
    reason = f"the data has {theirs} where the file has {ours}"
    return SchemaError(reason, hint=hint, column=node.path)


def _conversion(column: Node, wanted: DataType, given: DataType) -> _Conversion | None:
    """How values of one type are stored in a column that was made for another."""
    if not is_lossless(given, wanted):
        return None
    if wanted.unit:
        return _time_conversion(column, wanted, given)
    if wanted.kind == "interval":
        return Meaning.MONTH_DAY_NANO, 1, -1
    meaning = Meaning.SIGNED_INTEGER if given.is_signed else Meaning.UNSIGNED_INTEGER
    if wanted.kind == "decimal":
        return meaning, 1, wanted.scale - given.scale
    if given.kind == "float":
        return _AS_STORED if wanted == given else (Meaning.FLOATING_POINT, 1, -1)
    stored_width = column.type_length or (8 if column.physical_type is INT64 else 4)
    if given.kind != "integer" or (wanted == given and given.width == stored_width):
        return _AS_STORED
    return None if wanted.format == "e" else (meaning, 1, -1)  # No kernel makes half floats.


def _time_conversion(column: Node, wanted: DataType, given: DataType) -> _Conversion:
    """A negative multiplier is a divisor."""
    if column.physical_type is INT96:
        return Meaning.SIGNED_INTEGER, given.tick, -1
    tick = column.logical_type.tick if column.logical_type else wanted.tick
    if tick == given.tick:
        return _AS_STORED
    if tick < given.tick:
        return Meaning.SIGNED_INTEGER, given.tick // tick, -1
    meaning = Meaning.SIGNED_INTEGER if wanted.kind == "date" else Meaning.FINER_TIMESTAMP
    return meaning, -(tick // given.tick), -1

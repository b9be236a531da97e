"""Filters evaluated on Python values, and random filters for a table."""

import math
import operator

import pyarrow as pa

import parquetx as px
from parquetx.filter.parsing import parse_filters
from parquetx.filter.terms import Junction, Not
from tests.support.corpus import assert_same, validated

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def holds(value, name, literal=None):
    if name in ("is null", "is not null"):
        return (value is None) == (name == "is null")
    if name in ("in", "not in"):
        found = any(value == item or (value != value and item != item) for item in literal)
        return found == (name == "in")
    if name == "starts with":
        return value is not None and value.startswith(literal)
    if name == "contains":
        return any(holds(element, "in", [literal]) for element in value or ())
    return value is not None and COMPARISONS[name](value, literal)


def filterable(table):
    """The values at each path through structs, and whether they, or their elements, compare."""
    found = {}

    def visit(path, type, values):
        is_mixed = len({value.__class__ for value in values} - {None.__class__}) > 1  # far dates
        found[path] = values, not (type.num_fields or is_mixed)
        if is_map := pa.types.is_map(type):
            values = [value and [key for key, _ in value] for value in values]
        if is_map or (type.num_fields and not pa.types.is_struct(type)):
            kinds = {element.__class__ for value in values for element in value or ()}
            element_type = type.key_type if is_map else type.value_type
            if not element_type.num_fields and len(kinds - {None.__class__}) == 1:
                found[path] = values, "elements"
        if pa.types.is_struct(type):
            for member in type:
                inner = [value and value[member.name] for value in values]
                visit(f"{path}.{member.name}", member.type, inner)

    for field in table.schema.to_pyarrow():
        visit(field.name, field.type, table[field.name].to_pylist())
    return found


def random_literal(rng, values):
    """Mostly one of the values, and else a close one."""
    value = rng.choice(values)
    if rng.random() < 0.7 or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return rng.choice([value + 1, value - 1, value + 0.5, -value, 2**70, -(2**70)])
    if isinstance(value, float):
        return rng.choice([-value, math.nextafter(value, 0), math.nan, 0, -math.inf, 1e300])
    if isinstance(value, str | bytes):
        return rng.choice([value[:-1], value[:1], value * 2])
    return value / 3 if hasattr(value, "as_tuple") else value


def random_term(rng, columns):
    path = rng.choice(list(columns))
    values, is_comparable = columns[path]
    present = [value for value in values if value is not None]
    if not (is_comparable and present) or rng.random() < 0.1:
        return path, rng.choice(["is null", "is not null"])
    if is_comparable == "elements":
        elements = [element for value in present for element in value if element is not None]
        return path, "contains", random_literal(rng, elements)
    if type(present[0]) in (str, bytes) and rng.random() < 0.2:
        return path, "starts with", random_literal(rng, present)[: rng.randrange(4)]
    if rng.random() < 0.3:
        literals = [random_literal(rng, present) for _ in range(rng.choice([0, 1, 3, 20]))]
        return path, rng.choice(["in", "in", "not in"]), literals + [None] * (rng.random() < 0.2)
    return path, rng.choice(["==", *COMPARISONS]), random_literal(rng, present)


def random_tree(rng, columns, depth):
    if depth == 0:
        return parse_filters(random_term(rng, columns))
    parts = [random_tree(rng, columns, rng.randrange(depth)) for _ in range(rng.randint(2, 3))]
    joined = Junction(rng.choice(["and", "or"]), tuple(parts))
    return rng.choice([joined, joined, Not(joined), Not(parts[0])])


def passes(node, columns, row):
    match node:
        case Junction(word, parts):
            return (all if word == "and" else any)(passes(part, columns, row) for part in parts)
        case Not(part):
            return not passes(part, columns, row)
    return holds(columns[node.column][0][row], node.operator, node.value)


def random_filter(rng, columns):
    if rng.random() < 0.4:
        return random_tree(rng, columns, 3)
    return [
        [random_term(rng, columns) for _ in range(rng.choice([1, 1, 2, 3]))]
        for _ in range(rng.choice([1, 1, 2, 3]))
    ]


def matching_rows(columns, filters, row_count):
    if not isinstance(filters, list):
        return [row for row in range(row_count) if passes(filters, columns, row)]
    return [
        row
        for row in range(row_count)
        if any(all(holds(columns[path][0][row], *rest) for path, *rest in t) for t in filters)
    ]


def rows_of(table, rows):
    """By slices, as pyarrow's `take` lacks some types."""
    runs = []
    for row in rows:
        if runs and sum(runs[-1]) == row:
            runs[-1][1] += 1
        else:
            runs.append([row, 1])
    return pa.concat_tables([table.slice(0, 0), *(table.slice(*run) for run in runs)])


def assert_has_rows(table, whole, rows):
    """`table` was read with row_index="row"."""
    assert table["row"].to_pylist() == rows
    assert_same(validated(table).drop_columns("row"), rows_of(whole, rows))


def check_random_filters(rng, source, rounds):
    file = px.ParquetFile(source)
    whole = file.read()
    columns, expected = filterable(whole), validated(whole)
    for _ in range(rounds):
        filters = random_filter(rng, columns)
        rows = matching_rows(columns, filters, whole.num_rows)
        assert file.read([], filters=filters, row_index="row")["row"].to_pylist() == rows, filters
        assert_has_rows(file.read(filters=filters, row_index="row"), expected, rows)
    assert file.explain(filters=filters).rows == len(rows)
    done, size = 0, rng.randint(1, len(rows) // 3 + 1) + len(rows) // 20
    for batch in file.iter_batches(size, filters=filters, row_index="row"):
        assert_has_rows(batch, expected, rows[done : done + size])
        done += size
    assert done >= len(rows)

"""Seeded random Arrow types and tables, with nulls and empties at every level."""

import decimal
import itertools
import math

import pyarrow as pa

LEAF_TYPES = [
    pa.bool_(),
    *(pa.type_for_alias(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    pa.float16(),
    pa.float32(),
    pa.float64(),
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
    pa.binary(5),
    pa.decimal32(7, 2),
    pa.decimal64(18, 0),
    pa.decimal128(15, 2),
    pa.decimal128(30, 10),
    pa.decimal256(70, 5),
    pa.date32(),
    pa.time32("ms"),
    pa.time64("ns"),
    pa.timestamp("us"),
    pa.timestamp("ns", "Asia/Tokyo"),
    pa.duration("s"),
    pa.dictionary(pa.int32(), pa.string()),
    pa.null(),
]
LIST_TYPES = [pa.list_, pa.large_list, pa.list_view, pa.large_list_view]


def random_field(rng, name, depth, leaves=LEAF_TYPES):
    kind = rng.choice(["leaf", "struct", "list", "list", "fixed", "map"]) if depth else "leaf"
    if kind == "leaf":
        type = rng.choice(leaves)
    elif kind == "struct":
        count = rng.randint(1, 3)
        type = pa.struct([random_field(rng, f"m{i}", depth - 1, leaves) for i in range(count)])
    elif kind == "map":
        key = rng.choice([pa.string(), pa.int32()])
        type = pa.map_(key, random_field(rng, "value", depth - 1, leaves))
    else:
        element = random_field(rng, "element", depth - 1, leaves)
        fixed = kind == "fixed"
        type = pa.list_(element, rng.randint(1, 3)) if fixed else rng.choice(LIST_TYPES)(element)
    return pa.field(name, type, nullable=type == pa.null() or rng.random() < 0.7)


def random_table(rng, rows, columns=3, depth=3, leaves=LEAF_TYPES):
    schema = pa.schema(
        random_field(rng, f"c{i}", rng.randint(0, depth), leaves) for i in range(columns)
    )
    return pa.table([random_array(rng, field, rows) for field in schema], schema=schema)


def random_array(rng, field, length):
    """Values hide under nulls, and arrays start at an offset, as they may in real data."""
    type, skipped = field.type, rng.choice([0, 0, 3, 67])
    total = skipped + length
    share = rng.choice([0, 0.02, 0.5, 1]) if field.nullable else 0
    nulls = [rng.random() < share for _ in range(total)]
    if not type.num_fields:
        pool = [random_value(rng, type) for _ in range(rng.choice([1, 7, total + 1]))]
        return pa.array([None if null else rng.choice(pool) for null in nulls], type)[skipped:]

    buffers = [pa.array([not null for null in nulls], pa.bool_()).buffers()[1] if share else None]
    if pa.types.is_struct(type):
        children = [random_array(rng, member, total) for member in type]
    elif pa.types.is_fixed_size_list(type):
        children = [random_array(rng, type.value_field, total * type.list_size)]
    else:
        longest = rng.choice([0, 1, 4, 4])
        sizes = [0 if null else rng.randint(0, longest) for null in nulls]
        offsets = list(itertools.accumulate(sizes, initial=0))
        width = pa.int64() if str(type).startswith("large") else pa.int32()
        buffers.append(pa.array(offsets, width).buffers()[1])
        if pa.types.is_list_view(type) or pa.types.is_large_list_view(type):
            buffers.append(pa.array(sizes, width).buffers()[1])
        if pa.types.is_map(type):
            members = [random_array(rng, member, offsets[-1]) for member in type.field(0).type]
            children = [pa.StructArray.from_arrays(members, fields=list(type.field(0).type))]
        else:
            children = [random_array(rng, type.value_field, offsets[-1])]
    return pa.Array.from_buffers(type, total, buffers, children=children)[skipped:]


def random_value(rng, type):
    if pa.types.is_null(type):
        return None
    if pa.types.is_boolean(type):
        return rng.random() < 0.5
    if pa.types.is_floating(type):
        return rng.choice([0.0, -0.0, math.inf, rng.uniform(-1e4, 1e4), rng.uniform(-1, 1)])
    if pa.types.is_decimal(type):
        largest = 10 ** rng.randint(1, type.precision) - 1
        return decimal.Decimal(f"{rng.randint(-largest, largest)}e-{type.scale}")
    if pa.types.is_time(type):
        return rng.randrange(86_400) * 1000
    if pa.types.is_temporal(type):
        return rng.randint(-700_000, 700_000) * (1000 if pa.types.is_timestamp(type) else 1)
    if pa.types.is_integer(type):
        lowest = -(1 << type.bit_width - 1) if pa.types.is_signed_integer(type) else 0
        highest = lowest + (1 << type.bit_width) - 1
        return rng.choice([lowest, highest, rng.randint(0, 100), rng.randint(lowest, highest)])
    if pa.types.is_fixed_size_binary(type):
        return rng.randbytes(type.byte_width)
    length = rng.choice([0, 3, 12, 13, 24, 25, rng.randint(0, 90)])
    if "binary" in str(type):
        return rng.randbytes(length)
    return "".join(rng.choices("aab é\N{SNOWMAN}\N{GRINNING FACE}", k=length))

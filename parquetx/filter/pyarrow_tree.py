"""Takes pyarrow's expressions apart."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from parquetx._core.arrow.field import metadata_pairs


class FieldRef(NamedTuple):
    path: tuple[str, ...]


class Literal(NamedTuple):
    value: pa.Array  # of one element


class Call(NamedTuple):
    function: str
    arguments: list["Subtree"]
    options: pa.StructScalar | None


Subtree: TypeAlias = FieldRef | Literal | Call


def parse(expression: Any) -> Subtree | None:
    """None if pyarrow does not tell what is in it, as for a field that is given by position.

    Only its pickled form shows an expression's parts: an IPC file whose schema's metadata has the
    tree in prefix order, and whose columns have the literals and the functions' options.
    """
    try:
        _, (stored,) = expression.__reduce__()
        file = pa.ipc.open_file(stored)
        tokens = metadata_pairs(file.schema.__arrow_c_schema__())
        return _tree(iter(tokens), file.get_batch(0))
    except (ValueError, NotImplementedError):
        return None


def _tree(tokens: Iterator[tuple[bytes, bytes]], values: pa.RecordBatch) -> Subtree:
    """Without recursion, since a thousand alternatives nest a thousand deep."""
    calls = [Call("", [], None)]
    for key, text in tokens:
        match key:
            case b"call":
                calls.append(Call(text.decode(), [], None))
            case b"options":
                calls[-1] = calls[-1]._replace(options=values.column(int(text))[0])
            case b"end":
                calls[-2].arguments.append(calls.pop())
            case b"literal":
                calls[-1].arguments.append(Literal(values.column(int(text))))
            case b"field_ref":
                calls[-1].arguments.append(FieldRef((text.decode(),)))
            case b"nested_field_ref":
                names = [next(tokens)[1].decode() for _ in range(int(text))]
                calls[-1].arguments.append(FieldRef(tuple(names)))
            case _:
                raise ValueError(key)
    (root,) = calls[0].arguments
    return root


def columns_in(root: Subtree) -> list[str]:
    """The top-level ones, each once."""
    names: dict[str, None] = {}
    nodes = [root]
    while nodes:
        node = nodes.pop()
        if isinstance(node, FieldRef):
            names[node.path[0]] = None
        elif isinstance(node, Call):
            nodes += node.arguments
    return list(names)

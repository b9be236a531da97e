"""One file's bytes, from the magic number to the footer."""

import binascii
import operator
from collections.abc import Iterator, Mapping

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.arrow.ipc_schema import encode_schema
from parquetx._core.io import Sink
from parquetx._core.write.input import Inputs
from parquetx._core.write.ledger import Ledger
from parquetx._core.write.row_groups import RowGroupEncoder
from parquetx._version import __version__
from parquetx.errors import SchemaError
from parquetx.format import structs
from parquetx.format.footer import ARROW_SCHEMA, MAGIC, encode_footer
from parquetx.format.from_arrow import to_parquet_schema
from parquetx.threads import thread_count
from parquetx.write.columns import column_specs, sorting_keys
from parquetx.write.matching import match_schema
from parquetx.write.properties import WriterProperties

DEFAULT_ROW_GROUP_LENGTH = 1 << 20

_NARROW_INDICES = {"c": 1 << 7, "C": 1 << 8, "s": 1 << 15, "S": 1 << 16}  # the entries they reach
_TYPE_ORDER = structs.ColumnOrder.of(TYPE_ORDER=structs.Empty())


class FileEncoder:
    """Nothing reaches the sink before the first row group is complete."""

    def __init__(self, sink: Sink, root: ArrowField, properties: WriterProperties) -> None:
        self.root = root
        self._properties = properties
        self._schema = to_parquet_schema(root, properties.store_decimal_as_integer)
        self._sorting = sorting_keys(self._schema, properties.sorting_columns)
        self._ledger = Ledger(sink, column_specs(self._schema, root, properties))
        self._groups = RowGroupEncoder(
            self._ledger, thread_count() if properties.use_threads else 1
        )
        self._group_length = properties.max_row_group_length or DEFAULT_ROW_GROUP_LENGTH
        self._last_match: tuple[ArrowField, Inputs] | None = None
        self._ledger.write(MAGIC)

    def match(self, given: ArrowField) -> Inputs:
        """Raises SchemaError, and changes nothing, if batches of this schema do not fit."""
        if self._last_match is None or self._last_match[0] != given:
            self._last_match = given, match_schema(self._schema, self.root, given)
        return self._last_match[1]

    def write(self, rows: ChunkedArray, inputs: Inputs, are_last: bool) -> None:
        """Rows that do not fill a row group wait, encoded, for more, unless they are the last."""
        groups, length = self._groups, self._group_length
        if rows.length and not self._schema.columns:
            raise SchemaError("Parquet cannot hold rows that have no columns")
        if groups.open_rows and rows.length:
            room = length - groups.open_rows
            groups.append(rows.slice(0, room), inputs, are_last or rows.length >= room)
            rows = rows.slice(room, rows.length)
        rest = 0 if are_last else rows.length % length
        if rows.length > rest:
            groups.write_groups(rows.slice(0, rows.length - rest), inputs, length)
        if rest:
            groups.append(rows.slice(rows.length - rest, rest), inputs, False)

    def end_row_group(self) -> None:
        self._groups.finish_group()
        self._ledger.write(b"", flush=True)

    def finish(self, added_metadata: Mapping[bytes, bytes]) -> None:
        self._groups.finish_group()
        row_groups = self._ledger.finish(self._sorting)
        head = structs.FileMetaData.of(
            version=1, schema=self._schema.to_elements(), num_rows=self._ledger.row_count
        )
        tail = structs.FileMetaData.of(
            key_value_metadata=self._key_values(added_metadata) or None,
            created_by=f"parquetx version {__version__}",
            column_orders=[_TYPE_ORDER] * len(self._schema.columns),
        )
        self._ledger.write(encode_footer(head, row_groups, tail), flush=True)

    def _key_values(self, added: Mapping[bytes, bytes]) -> list[structs.KeyValue]:
        pairs = {
            **(self.root.metadata or {}),
            **(self._properties.key_value_metadata or {}),
            **added,
        }
        pairs.pop(ARROW_SCHEMA, None)
        if self._properties.store_schema:
            # Readers take a table's metadata from the stored schema, so it gets all pairs too.
            lengths = map(self._ledger.longest_dictionary, range(len(self._schema.columns)))
            message = encode_schema(
                _widen_indices(self.root, lengths).replace(metadata=dict(pairs))
            )
            pairs[ARROW_SCHEMA] = binascii.b2a_base64(message, newline=False)
        # Thrift strings are UTF-8, and arrow-rs and DuckDB refuse a file in which one is not.
        return [
            structs.KeyValue.of(key=key, value=value)
            for key, value in pairs.items()
            if not self._properties.store_schema or _is_text(key + b" " + value)
        ]


def _widen_indices(field: ArrowField, dictionary_lengths: Iterator[int]) -> ArrowField:
    """Batches' dictionaries merge into one, and readers fail if its indices' type is too narrow."""
    if field.format.startswith("+"):
        children = tuple(_widen_indices(child, dictionary_lengths) for child in field.children)
        is_same = all(map(operator.is_, children, field.children))
        return field if is_same else field.replace(children=children)
    length = next(dictionary_lengths)
    if field.dictionary and length > _NARROW_INDICES.get(field.format, length):
        return field.replace(format="i")
    return field


def _is_text(data: bytes) -> bool:
    return data.isascii() or data.decode(errors="ignore").encode() == data

"""What a footer says, for users. Each part is decoded when it is first asked for."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Self

from parquetx._core.arrow.field import ArrowField
from parquetx._core.arrow.ipc_schema import decode_schema
from parquetx._core.base64 import decode_base64
from parquetx._core.thrift.footer import Footer
from parquetx._core.thrift.schema import StoredSchema
from parquetx.errors import CorruptFileError, warn
from parquetx.metadata.calendar import GREGORIAN, Calendar, calendar_keys
from parquetx.metadata.encryption import EncryptionMetaData, crypto_metadata_in
from parquetx.metadata.footer import ARROW_SCHEMA
from parquetx.metadata.trust import Provenance
from parquetx.metadata.writers import WriterVersion
from parquetx.options import check_integer
from parquetx.schema.nodes import ParquetSchema
from parquetx.types.names import attribute_lines

if TYPE_CHECKING:
    from parquetx.metadata.row_group import RowGroupMetaData, RowGroups

_UNKNOWN_SIZE = 1 << 62
_SCHEMA_ID = 2
# Finding a few fields takes a pass over all. After so many passes, all fields are decoded and kept.
_MOST_PARTS = 16


class FileMetaData:
    """A file's footer. It holds no file open, and can be pickled."""

    def __init__(self, footer: Footer, converts_calendar: bool = True) -> None:
        """`converts_calendar` is for the bounds in its statistics."""
        self.footer, self._converts_calendar = footer, converts_calendar
        self._stored_schema = StoredSchema(footer)
        self._key_values = footer.key_values()
        self._whole_schema: ParquetSchema | None = None  # Reads share it, so users get another.
        self._whole_arrow_schema: ArrowField | None = None
        self._schema_parts = self._arrow_parts = 0
        self.row_counts = footer.row_counts(self._stored_schema.column_count)
        self._row_count = sum(self.row_counts)

    @classmethod
    def from_bytes(cls, data: bytes, file_size: int = _UNKNOWN_SIZE) -> Self:
        """The reverse of `to_bytes`. No column chunk may lie beyond `file_size`."""
        return cls(Footer(bytes(data), file_size))

    def to_bytes(self) -> bytes:
        """The FileMetaData struct of parquet.thrift, as it is stored."""
        return bytes(self.footer)

    def __reduce__(self) -> tuple[type, tuple[Footer, bool]]:
        return FileMetaData, (self.footer, self._converts_calendar)

    @property
    def num_rows(self) -> int:
        """The sum over the row groups. Some writers leave the file's own total at 0."""
        return self._row_count

    @cached_property
    def row_starts(self) -> list[int]:
        """The position of each row group's first row, and then the number of rows."""
        return list(accumulate(self.row_counts, initial=0))

    @property
    def num_row_groups(self) -> int:
        """With those that have no rows."""
        return len(self.row_counts)

    @property
    def num_columns(self) -> int:
        """Leaf columns: a nested field may have several."""
        return self._stored_schema.column_count

    @property
    def created_by(self) -> str | None:
        """The name and version of the writer, in its own words."""
        text = self.footer.created_by()
        return None if text is None else text.decode(errors="replace")

    @property
    def serialized_size(self) -> int:
        """The bytes of the footer."""
        return self.footer.size

    @property
    def metadata(self) -> dict[bytes, bytes]:
        """The key-value metadata."""
        return dict(self._key_values)

    @property
    def encryption(self) -> EncryptionMetaData | None:
        """How the file is encrypted, or None if it is not."""
        if self.footer.keys:
            return self.footer.keys.description
        if not self.footer.names_algorithm:
            return None
        return EncryptionMetaData.of(crypto_metadata_in(self.footer), plaintext_footer=True)

    @cached_property
    def provenance(self) -> Provenance:
        """Who wrote the file, in which calendar, and with which orders for its statistics."""
        writer = WriterVersion.of(self.created_by)
        calendar = Calendar.of(calendar_keys(self._key_values, writer))
        return Provenance(writer, self.footer.column_orders(), calendar)

    @property
    def calendar_keys(self) -> dict[bytes, bytes]:
        """The pairs that say its calendar, such that they hold in a copy by another writer."""
        return calendar_keys(self._key_values, self.provenance.writer)

    def row_group(self, index: int) -> "RowGroupMetaData":
        """The row group at this position, counted from 0."""
        return self._row_groups[self.check_row_group(index)]

    @cached_property
    def _row_groups(self) -> "RowGroups":
        from parquetx.metadata.row_group import RowGroups

        provenance = self.provenance
        if not self._converts_calendar:
            provenance = provenance._replace(calendar=GREGORIAN)
        return RowGroups(self.footer, self.row_counts, self.schema.columns, provenance)

    def check_row_group(self, index: int) -> int:
        """The index as an int. Raises IndexError if there is no such row group."""
        index = check_integer("a row group's index", index, -(2**63))
        if not 0 <= index < self.num_row_groups:
            raise IndexError(f"no row group {index}: the file has {self.num_row_groups}")
        return index

    @cached_property
    def schema(self) -> ParquetSchema:
        """The Parquet schema: a tree of `fields`, whose leaves are the `columns`."""
        return ParquetSchema.from_stored(self._stored_schema)

    def schema_for(self, names: Sequence[str] | None) -> tuple[ParquetSchema, Sequence[int]]:
        """Enough of the schema to `find` these names or paths, and the positions of its fields.

        A node's `index` is the file's, and so no index into the result's `columns`.
        """
        if self._whole_schema is None and names is not None and self._schema_parts < _MOST_PARTS:
            part, positions = self._part(_prefixes(names))
            # For a name that is unknown, the whole schema suggests what was meant.
            if all(map(part.get, names)):
                return part, positions
        self._whole_schema = self._whole_schema or ParquetSchema.from_stored(self._stored_schema)
        return self._whole_schema, range(self._stored_schema.field_count)

    @cached_property
    def may_have_variants(self) -> bool:
        """Told by the names of a variant's members, without decoding the schema."""
        schema = self.encoded_schema
        return b"\x08metadata" in schema and (b"\x05value" in schema or b"typed_value" in schema)

    def fields_among(self, names: Sequence[str]) -> list[str]:
        """Those of the names that top-level fields have. No other field is decoded."""
        known = {field.name for field in self._part({name.encode() for name in names})[0].fields}
        return [name for name in names if name in known]

    def _part(self, names: set[bytes]) -> tuple[ParquetSchema, Sequence[int]]:
        self._schema_parts += 1
        positions = self._stored_schema.positions(names)
        return ParquetSchema.from_part(self._stored_schema, positions), positions

    @property
    def encoded_schema(self) -> bytes:
        """The list of schema elements as it is stored, with the types that are unknown here."""
        return self.footer.fields[_SCHEMA_ID][1]

    def arrow_schema(self, positions: Iterable[int] | None = None) -> ArrowField | None:
        """The schema that an Arrow writer stored, with the fields at `positions` or with all."""
        if ARROW_SCHEMA not in self._key_values:
            return None
        if self._arrow_parts == _MOST_PARTS and self._whole_arrow_schema is None:
            with suppress(CorruptFileError):  # the damage may be in another field
                self._whole_arrow_schema = self._decode_arrow_schema(None)
        self._arrow_parts += 1
        if whole := self._whole_arrow_schema:
            if positions is None:
                return whole
            return whole.replace(children=tuple([whole.children[each] for each in positions]))
        try:
            stored = self._decode_arrow_schema(positions)
        except CorruptFileError as error:
            warn(f"the file's ARROW:schema is ignored: {error}")
            return None
        if positions is None:
            self._whole_arrow_schema = stored
        return stored

    def _decode_arrow_schema(self, positions: Iterable[int] | None) -> ArrowField | None:
        # Tools that rewrite a file may copy the entry along while they change the columns.
        encoded = decode_base64(self._key_values[ARROW_SCHEMA])
        return decode_schema(encoded, self._stored_schema.names, positions)

    def __repr__(self) -> str:
        return attribute_lines(
            self, "num_rows", "num_row_groups", "num_columns", "created_by", "serialized_size"
        )

    def _repr_html_(self) -> str:
        from parquetx.metadata.preview import html_preview

        return html_preview(self.footer, self.row_counts, self.schema.columns)


def _prefixes(paths: Iterable[str]) -> set[bytes]:
    """Every name that a path's top-level field could have, since names may hold dots too."""
    prefixes: set[bytes] = set()
    for path in paths:
        parts = path.encode(errors="surrogatepass").split(b".")
        prefixes.update(accumulate(parts, lambda prefix, part: prefix + b"." + part))
    return prefixes

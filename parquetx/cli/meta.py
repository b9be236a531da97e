"""`meta`."""

import base64
import dataclasses
import json
import math
import shutil
import sys
from collections.abc import Sequence
from typing import Any

import click

from parquetx import ColumnChunkMetaData, ParquetFile, RowGroupMetaData
from parquetx.cli.inputs import files_argument, find_files
from parquetx.cli.output import cropped, escape, print_json, print_lines, print_table
from parquetx.cli.schema import original_option
from parquetx.cli.stored import StoredValues, type_text
from parquetx.errors import MissingKeyError, naming
from parquetx.metadata.encryption import EncryptionMetaData
from parquetx.metadata.footer import ARROW_SCHEMA
from parquetx.metadata.geospatial import AXES, GeospatialStatistics
from parquetx.schema.nodes import Node
from parquetx.schema.text import format_schema
from parquetx.schema.to_arrow import TypeChoices, to_arrow_field
from parquetx.types.formats import root_of
from parquetx.types.names import pretty_size
from parquetx.types.type_text import format_type
from parquetx.variant.paths import member
from parquetx.variant.places import names_to, variants_in
from parquetx.variant.shredding import shredding_of

_Chunk = ColumnChunkMetaData | None  # None if it is encrypted with a key that was not given

_STORAGE = ("codec", "encodings", "values", "compressed", "uncompressed")
_STATISTICS = ("nulls", "min", "max")
_GEOMETRY_TYPES = (
    *("Geometry", "Point", "LineString", "Polygon"),
    *("MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"),
)
_GEOMETRY_NAMES = {
    1000 * number + code: name + dimensions
    for number, dimensions in enumerate(("", " Z", " M", " ZM"))
    for code, name in enumerate(_GEOMETRY_TYPES)
}
_WIDTH_FOR_ONE_TABLE = 160
_LONGEST_BOUND = 40
_LONGEST_TYPE = 60
_BAR_WIDTH = 20


@click.command()
@files_argument
@click.option("-j", "--json", "as_json", is_flag=True, help="One JSON object for each file.")
@original_option
def meta(files: Sequence[str], as_json: bool, as_original: bool) -> None:
    """Print row groups, codecs, encodings, sizes, statistics and bloom filters."""
    for number, given in enumerate(find_files(files)):
        with naming(given.name), given.open() as file:
            footer = _Footer(given.name, file, as_original)
            if as_json:
                indent = 2 if sys.stdout.isatty() else None
                print_json(json.dumps(footer.as_json(), ensure_ascii=False, indent=indent))
            else:
                print_lines([""] if number else [])
                footer.print()


class _Footer:
    def __init__(self, path: str, file: ParquetFile, as_original: bool) -> None:
        self._path = path
        self._size = file._open_source().size
        self._metadata = metadata = file.metadata
        self._columns = metadata.schema.columns
        self._types = [type_text(column, as_original) for column in self._columns]
        self._values = [StoredValues(column) for column in self._columns]
        self._groups: list[tuple[RowGroupMetaData, list[_Chunk]]] = []
        self._sizes = [0] * len(self._columns)
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            chunks = [_chunk(group, index) for index in range(group.num_columns)]
            self._groups.append((group, chunks))
            for index, chunk in enumerate(chunks):
                self._sizes[index] += chunk.total_compressed_size if chunk else 0

    def as_json(self) -> dict[str, Any]:
        metadata = self._metadata
        return {
            "file": self._path,
            "size": self._size,
            "footer_size": metadata.serialized_size,
            "created_by": metadata.created_by,
            "encryption": _json_encryption(metadata.encryption),
            "num_rows": metadata.num_rows,
            "schema": format_schema(metadata.schema),
            "metadata": {_text(key): _json_bytes(data) for key, data in metadata.metadata.items()},
            "variants": [{"path": p, "shredding": type} for p, type in self._variants().items()],
            "columns": [
                {"path": column.path, "type": kind, "total_compressed_size": size}
                for column, kind, size in zip(self._columns, self._types, self._sizes, strict=True)
            ],
            "row_groups": [
                {
                    "num_rows": group.num_rows,
                    "total_compressed_size": group.total_compressed_size,
                    "total_byte_size": group.total_byte_size,
                    "sorting_columns": [key._asdict() for key in group.sorting_columns],
                    "columns": list(map(_json_chunk, chunks, self._values)),
                }
                for group, chunks in self._groups
            ],
        }

    def print(self) -> None:
        metadata, width = self._metadata, shutil.get_terminal_size().columns
        facts = [
            f"file:       {self._path}",
            f"created by: {metadata.created_by or ''}",
            f"size:       {_size(self._size)}",
            f"footer:     {_size(metadata.serialized_size)}",
            f"rows:       {_count(metadata.num_rows)}",
            f"row groups: {_count(metadata.num_row_groups)}",
        ]
        if encryption := metadata.encryption:
            facts.append(f"encryption: {_describe_encryption(encryption)}")
        facts += [
            f"variant:    {path}, {f'shredded as {type}' if type else 'not shredded'}"
            for path, type in self._variants().items()
        ]
        print_lines(map(escape, facts))
        print_lines(
            cropped(f"metadata:   {_text(key)} = {_metadata_text(key, value)}", width)
            for key, value in metadata.metadata.items()
        )
        print_lines([""])
        print_table(("column", "type", "compressed", "share", ""), self._shares())
        for index, (group, chunks) in enumerate(self._groups):
            print_lines(["", escape(describe_row_group(index, group))])
            rows = list(map(_chunk_row, chunks, self._columns, self._values))
            if sys.stdout.isatty() and width < _WIDTH_FOR_ONE_TABLE:
                split = 1 + len(_STORAGE)
                print_table(("column", *_STORAGE), (row[:split] for row in rows))
                print_lines([""])
                print_table(("column", *_STATISTICS), ((row[0], *row[split:]) for row in rows))
            else:
                print_table(("column", *_STORAGE, *_STATISTICS), rows)
            if filters := [
                _filter_row(each) for each in chunks if each and each.bloom_filter_offset
            ]:
                print_lines([""])
                print_table(("column", "bloom filter"), filters)
            if boxes := [
                (chunk.path_in_schema, *_geospatial_cells(chunk.geospatial_statistics))
                for chunk in chunks
                if chunk and chunk.geospatial_statistics
            ]:
                print_lines([""])
                print_table(("column", *AXES, "geometry types"), boxes)

    def _variants(self) -> dict[str, str | None]:
        """The type that each is shredded as, in the words of `variant_shredding`."""
        if not self._metadata.may_have_variants:
            return {}
        fields = (
            to_arrow_field(node, None, TypeChoices()) for node in self._metadata.schema.fields
        )
        root = root_of(fields)
        return {
            ".".join(names_to(root, place)): (
                format_type(shredding_of(field)) if member(field, "typed_value") else None
            )
            for place, field in variants_in(root)
        }

    def _shares(self) -> list[tuple[str, ...]]:
        kinds = (cropped(kind, _LONGEST_TYPE) for kind in self._types)  # A CRS can fill pages.
        return [
            (column.path, kind, _size(size), f"{size / self._size:.1%}", _bar(size / self._size))
            for column, kind, size in zip(self._columns, kinds, self._sizes, strict=True)
        ]


def describe_row_group(index: int, group: RowGroupMetaData) -> str:
    keys = [key.column + " descending" * key.descending for key in group.sorting_columns]
    return (
        f"row group {index}: rows {_count(group.num_rows)},"
        f" compressed {_size(group.total_compressed_size)},"
        f" uncompressed {_size(group.total_byte_size)}"
        + (f", sorted by {', '.join(keys)}" if keys else "")
    )


def _chunk(group: RowGroupMetaData, index: int) -> _Chunk:
    try:
        return group.column(index)
    except MissingKeyError:
        return None


def _describe_encryption(encryption: EncryptionMetaData) -> str:
    footer = "signed plaintext" if encryption.plaintext_footer else "encrypted"
    prefix = f", AAD prefix {_text(encryption.aad_prefix)}" if encryption.aad_prefix else ""
    return f"{encryption.algorithm}, {footer} footer{prefix}"


def _json_encryption(encryption: EncryptionMetaData | None) -> dict[str, object] | None:
    fields = encryption._asdict().items() if encryption else ()
    return {name: _json_bytes(v) if isinstance(v, bytes) else v for name, v in fields} or None


def _chunk_row(chunk: _Chunk, column: Node, values: StoredValues) -> tuple[str, ...]:
    if chunk is None:
        return (column.path, "encrypted, no key", *[""] * (len(_STORAGE) + len(_STATISTICS) - 1))
    known = chunk.statistics
    bounds = (known.min, known.max) if known else (None, None)
    return (
        chunk.path_in_schema,
        chunk.compression + ", encrypted" * chunk.is_encrypted,
        " ".join(chunk.encodings),
        _count(chunk.num_values),
        _size(chunk.total_compressed_size),
        _size(chunk.total_uncompressed_size),
        "" if known is None or known.null_count is None else _count(known.null_count),
        *("" if bound is None else _bound(values.text(bound)) for bound in bounds),
    )


def _filter_row(chunk: ColumnChunkMetaData) -> tuple[str, str]:
    length = chunk.bloom_filter_length
    return chunk.path_in_schema, _size(length) if length else "size not stated"


def _geospatial_cells(known: GeospatialStatistics) -> list[str]:
    ends = [(getattr(known, f"{axis}min"), getattr(known, f"{axis}max")) for axis in AXES]
    names = (_GEOMETRY_NAMES.get(code, str(code)) for code in known.geospatial_types or ())
    return [*("" if low is None else f"{low} to {high}" for low, high in ends), ", ".join(names)]


def _json_chunk(chunk: _Chunk, values: StoredValues) -> dict[str, Any] | None:
    if chunk is None:
        return None
    fields = dataclasses.asdict(chunk)
    if known := fields["statistics"]:
        known |= {name: json.loads(values.json(known[name])) for name in ("min", "max")}
    if known := fields["geospatial_statistics"]:  # JSON has no infinity, which bounds nothing.
        known |= {name: None for name, end in known.items() if end in (math.inf, -math.inf)}
    return fields


def _json_bytes(data: bytes) -> object:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def _metadata_text(key: bytes, value: bytes) -> str:
    """Arrow's schema is Base64 that nobody reads, and fills pages for a wide file."""
    return f"<{_count(len(value))} bytes>" if key == ARROW_SCHEMA else _text(value)


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _bound(text: str) -> str:
    return cropped(text, _LONGEST_BOUND) if text else '""'


def _size(size: int) -> str:
    return pretty_size(size) if sys.stdout.isatty() else str(size)


def _count(count: int) -> str:
    return f"{count:,}" if sys.stdout.isatty() else str(count)


def _bar(share: float) -> str:
    cells = min(max(share, 0), 1) * _BAR_WIDTH  # a damaged footer may claim any size
    if not (sys.stdout.isatty() and sys.stdout.encoding.lower() == "utf-8"):
        return "#" * round(cells)
    whole, eighths = divmod(round(cells * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()

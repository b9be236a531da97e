"""`rewrite`."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, Literal, cast

import click

import parquetx as px
from parquetx.cli.inputs import (
    OpenTable,
    check_target,
    columns_option,
    find_files,
    open_sources,
    sources_and_target,
)
from parquetx.cli.output import note, progress
from parquetx.cli.stored import type_text
from parquetx.dataset.hive_values import texts_in
from parquetx.dataset.rewriting.inputs import ROW_GROUP_BYTES, ROW_GROUP_ROWS, RewriteInputs
from parquetx.dataset.rewriting.selection import ColumnChoice
from parquetx.dataset.rewriting.writer import RewriteWriter
from parquetx.options import check_bytes
from parquetx.read.properties import StoredIntervals
from parquetx.read.query import Query
from parquetx.write.properties import CODECS, ENCODINGS


def _parse_encodings(_: click.Context, __: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    """By column, with "" for all columns."""
    return {column: name for column, _, name in (choice.rpartition("=") for choice in given)}


@click.command()
@sources_and_target
@columns_option
@click.option(
    "--compression",
    "--codec",
    type=click.Choice(list(CODECS), case_sensitive=False),
    metavar="CODEC",
    help=f"One of {', '.join(CODECS)}. By default, the one that the inputs use most.",
)
@click.option("--compression-level", type=int, metavar="N", help="The codec's level.")
@click.option(
    "--encoding",
    "encodings",
    multiple=True,
    metavar="[COLUMN=]NAME",
    callback=_parse_encodings,
    help=f"In place of a dictionary: {', '.join(ENCODINGS)}; or auto, for whichever is smallest."
    " May be repeated.",
)
@click.option("--no-dictionary", is_flag=True, help="Write no dictionary pages.")
@click.option(
    "--row-group-size",
    metavar="BYTES",
    help=f"The most bytes on disk in a row group, such as 64MiB. By default {ROW_GROUP_BYTES}.",
)
@click.option(
    "--row-group-rows",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"The most rows in a row group. With neither limit given, {ROW_GROUP_ROWS:,}.",
)
@click.option("--page-version", type=click.Choice(["1.0", "2.0"]), default="1.0")
@click.option("--checksums/--no-checksums", default=True, help="By default, each page gets one.")
@click.option(
    "--content-defined-chunking",
    "chunking",
    is_flag=True,
    help="End pages where the data says, so that versions of a table share most of them.",
)
@click.option(
    "--bloom-filter",
    "bloom_filters",
    multiple=True,
    metavar="COLUMN",
    help="Give this column bloom filters. May be repeated.",
)
@click.option(
    "--drop-bloom-filters",
    is_flag=True,
    help="By default, a column that has a bloom filter in any input gets new ones.",
)
@click.option(
    "--int96-unit",
    type=click.Choice(["us", "ns"]),
    help="The unit for INT96 timestamps. By default, the first that changes no value.",
)
def rewrite(
    files: Sequence[str],
    out: str,
    force: bool,
    columns: Sequence[str],
    int96_unit: Literal["us", "ns"] | None,
    allow_plaintext: bool,
    **choices: Any,
) -> None:
    """Write files anew as one, with another codec, encodings, columns or row-group size.

    OUT may be one of the inputs. It is left as it was if anything fails.
    """
    check_target(find_files(files), out, force)
    source, *others = open_sources(files, StoredIntervals())
    if others:
        raise click.ClickException("a Delta table, a URL or a pipe must be the only input")
    inputs = RewriteInputs(ColumnChoice(source, columns or _columns_for(source, out)), int96_unit)
    encryption = inputs.for_kept_columns(choices.pop("encryption"))
    if not allow_plaintext:
        inputs.check_protection(encryption)
    properties = _properties(inputs, encryption=encryption, **choices)
    with (
        progress(inputs.row_count, "Rewriting") as advance,
        RewriteWriter(out, inputs, properties) as writer,
    ):
        for type_change in _type_changes(inputs):
            note(f"Warning: {type_change}")
        for batch in inputs.batches():
            writer.write(batch)
            advance(batch.num_rows)


def _type_changes(inputs: RewriteInputs) -> Iterator[str]:
    for old, new in inputs.changed_columns():
        yield f"the column {old.path!r} changes from {type_text(old)} to {type_text(new)}"
    for path, annotation in inputs.changed_groups():
        yield f"the group {path!r} loses its {annotation} annotation"


def folder_columns(source: OpenTable, out: str) -> list[str]:
    """The partition columns that some file lacks, and that the folders of `out` do not give."""
    if isinstance(source, px.ParquetFile):
        return []
    scanner, implied = source._scanner(Query(source._properties, ()), True), _implied(source, out)
    lacking = {field.name for field in scanner.view.constants} - implied
    stored = lacking.intersection(*(file.stored_keys for file in scanner.fragments()))
    return sorted(lacking - stored)


def _implied(source: px.Dataset, out: str) -> set[str]:
    """The columns for which `out` is in the same folder as all inputs, as when it replaces them."""
    pairs = set(texts_in(out.split(os.sep)[:-1]).items())
    for folders in {file.listed.folders for file in source._partitions.files}:
        pairs &= texts_in(folders).items()
    return {name for name, _ in pairs}


def _columns_for(source: OpenTable, out: str) -> list[str]:
    """All but those that the folders of `out` give. An empty list stands for all."""
    if isinstance(source, px.ParquetFile) or not (implied := _implied(source, out)):
        return []
    scanner = source._scanner(Query(source._properties), True)
    implied = implied.difference(*(file.stored_keys for file in scanner.fragments()))
    return [field.name for field in scanner.root.children if field.name not in implied]


def _properties(
    inputs: RewriteInputs,
    compression: str | None,
    compression_level: int | None,
    encodings: dict[str, str],
    no_dictionary: bool,
    row_group_size: str | None,
    row_group_rows: int | None,
    page_version: Literal["1.0", "2.0"],
    checksums: bool,
    chunking: bool,
    bloom_filters: Sequence[str],
    drop_bloom_filters: bool,
    encryption: px.Encryption | None,
) -> px.WriterProperties:
    if "" in encodings:
        names = (field.name for field in inputs.root.children)
        encodings = dict.fromkeys(names, encodings.pop("")) | encodings
    return px.WriterProperties(
        compression=cast("Any", compression or inputs.codec),
        compression_level=compression_level,
        column_encoding=cast("Any", encodings or None),
        use_dictionary=False if no_dictionary else None,
        max_row_group_size=check_bytes("--row-group-size", row_group_size or ROW_GROUP_BYTES),
        max_row_group_length=row_group_rows or (None if row_group_size else ROW_GROUP_ROWS),
        data_page_version=page_version,
        write_page_checksum=checksums,
        use_content_defined_chunking=chunking,
        bloom_filter_options=[
            *bloom_filters,
            *([] if drop_bloom_filters else inputs.bloom_filters),
        ],
        store_decimal_as_integer=inputs.has_integer_decimals or None,
        key_value_metadata=inputs.file_keys,
        encryption=encryption,
    )

"""`rewrite`."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any, Literal, cast

import click

import parquetx as px
from parquetx.cli.choice import columns_without
from parquetx.cli.compression import compression_options
from parquetx.cli.inputs import OpenTable, columns_option, open_sources
from parquetx.cli.output import note, progress
from parquetx.cli.stored import type_text
from parquetx.cli.streams import DASH
from parquetx.cli.target import checked_target, refuse_inside_inputs, sources_and_target
from parquetx.cli.where import Condition, where_option
from parquetx.cli.where_filter import to_filter
from parquetx.dataset.commit.contents import OccupiedError
from parquetx.dataset.hive_values import texts_in
from parquetx.dataset.rewriting.inputs import ROW_GROUP_BYTES, ROW_GROUP_ROWS, RewriteInputs
from parquetx.dataset.rewriting.partitioned import PartitionedRewriteWriter
from parquetx.dataset.rewriting.selection import ColumnChoice
from parquetx.dataset.rewriting.writer import RewriteWriter
from parquetx.options import check_bytes
from parquetx.read.properties import StoredIntervals
from parquetx.read.query import Query
from parquetx.storage.location import display_name
from parquetx.write.properties import ENCODINGS


def _parse_encodings(_: click.Context, __: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    """By column, with "" for all columns."""
    return {column: name for column, _, name in (choice.rpartition("=") for choice in given)}


@click.command()
@sources_and_target
@columns_option
@click.option(
    "--exclude",
    multiple=True,
    metavar="NAME",
    help="All but this column or nested field. May be repeated.",
)
@where_option
@click.option(
    "--partition-by",
    multiple=True,
    metavar="COLUMN",
    help="Make OUT a folder, with a subfolder for each value of this column. May be repeated.",
)
@compression_options("the one that the inputs use most")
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
    exclude: Sequence[str],
    where: Sequence[Condition],
    partition_by: Sequence[str],
    int96_unit: Literal["us", "ns"] | None,
    allow_plaintext: bool,
    rename: dict[str, str] | None = None,  # This and `metadata` are options of `merge`.
    metadata: dict[str, str] | None = None,
    **choices: Any,
) -> None:
    """Write files anew, with another codec, encodings, columns, rows or partitions.

    OUT may be one of the input files, or - for standard output. It is left as it was if anything
    fails.
    """
    if columns and exclude:
        raise click.UsageError("--column and --exclude exclude each other")
    if partition_by and out == DASH:
        raise click.UsageError("--partition-by writes a folder, which cannot go to standard output")
    if partition_by:
        refuse_inside_inputs(files, out)
    target = out if partition_by else checked_target(files, out, force)
    source, *others = open_sources(files, StoredIntervals())
    if others:
        raise click.ClickException(
            "the inputs must be on one filesystem, and a Delta table or a pipe must be the only"
            " input"
        )
    names = columns or _columns_for(source, out, exclude, partition_by)
    selection = ColumnChoice(source, names, to_filter(where, source))
    inputs = RewriteInputs(selection, int96_unit, partition_by=partition_by, rename=rename)
    encryption = inputs.for_kept_columns(choices.pop("encryption"))
    if not allow_plaintext:
        inputs.check_protection(encryption)
    properties = _properties(inputs, metadata or {}, encryption=encryption, **choices)
    row_count = selection.row_count() if where and sys.stderr.isatty() else inputs.row_count
    with (
        progress(row_count, "Rewriting") as advance,
        (
            _folder_writer(out, inputs, properties, force)
            if partition_by
            else RewriteWriter(target, inputs, properties)
        ) as writer,
    ):
        for type_change in _type_changes(inputs):
            note(f"Warning: {type_change}")
        for batch in inputs.batches():
            writer.write(batch)
            advance(batch.num_rows)


def _folder_writer(
    out: str, inputs: RewriteInputs, properties: px.WriterProperties, force: bool
) -> px.PartitionedWriter:
    try:
        return PartitionedRewriteWriter(out, inputs, properties, "overwrite" if force else "error")
    except OccupiedError:
        name = display_name(out)
        raise click.ClickException(f"{name!r} holds files: --force replaces them") from None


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


def _columns_for(
    source: OpenTable, out: str, exclude: Sequence[str], partition_by: Sequence[str]
) -> list[str]:
    """Without those that are excluded, or that the folders of `out` give. No names mean all."""
    implied, folder = set[str](), f"{out}/" if partition_by else out
    if isinstance(source, px.Dataset) and (implied := _implied(source, folder)):
        implied &= {field.name for field in source._partitions.fields}.difference(partition_by)
        scanner = source._scanner(Query(source._properties, tuple(implied)), True)
        implied = implied.difference(*(file.stored_keys for file in scanner.fragments()))
    return columns_without(source, [*exclude, *implied]) if exclude or implied else []


def _properties(
    inputs: RewriteInputs,
    metadata: dict[str, str],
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
        names = (
            field.name for field in inputs.root.children if field.name not in inputs.partition_by
        )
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
        key_value_metadata={**inputs.file_keys, **metadata},
        encryption=encryption,
    )

"""`scan_polars`: a polars query whose rows parquetx reads."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Unpack

import polars as pl
from polars.io.plugins import register_io_source

from parquetx.arrow.table import Table
from parquetx.dataset.functions import AnySource, open_any
from parquetx.filter.expression import Pushdown
from parquetx.filter.polars_predicate import translate_predicate
from parquetx.keywords import typed_keywords
from parquetx.read.engine_source import EngineSource
from parquetx.read.file import ParquetFile
from parquetx.read.keywords import DatasetOptions
from parquetx.read.scannable import Scannable
from parquetx.types.type_text import extension_name


@typed_keywords
def scan_polars(
    source: "AnySource | Scannable", **arguments: Unpack[DatasetOptions]
) -> pl.LazyFrame:
    """A lazy frame that reads only the columns, pages and rows that its query needs.

    `source` is anything that `read_table` takes. The other arguments are those of
    `ParquetFile` or `Dataset`.
    """
    options: dict[str, Any] = dict(arguments)
    if not isinstance(source, Scannable):
        source, options = open_any(source, options), {}
    rows = EngineSource(source, **options)
    layouts = {"list_type": "large"} if "list" in rows.kinds_of_views() else {}
    # polars holds strings as views, and they are best decoded as such. But an extension type needs
    # its own layout, and a dataset would read its footers again.
    if isinstance(source, ParquetFile) and not any(map(extension_name, rows.fields())):
        layouts["binary_type"] = "view"
    if layouts:
        rows = EngineSource(source, **(options | layouts))
    schema = Table._empty(rows.root).to_polars().schema
    return register_io_source(partial(_frames, rows, schema), schema=schema, is_pure=True)


def _frames(
    source: EngineSource,
    schema: pl.Schema,
    columns: list[str] | None,
    predicate: pl.Expr | None,
    limit: int | None,
    batch_size: int | None,
) -> Iterator[pl.DataFrame]:
    """polars' `limit` counts the rows before the predicate, and parquetx's those that pass it."""
    wanted = list(schema) if columns is None else columns
    pushdown = Pushdown()
    if predicate is not None and limit is None:
        pushdown = translate_predicate(predicate, source.field_at)
    rest = None if pushdown.is_exact else predicate
    needed = list(dict.fromkeys([*wanted, *(() if rest is None else rest.meta.root_names())]))
    types = pl.Schema({name: schema[name] for name in needed})
    is_empty = True
    size = batch_size if source.has_default_batches else None
    for table in source.batches(needed, pushdown.filter, limit=limit, batch_size=size):
        frame, is_empty = table.to_polars(), False
        if frame.dtypes != types.dtypes():  # as for an Enum with other values than its members
            frame = frame.cast(types)
        if rest is not None:
            frame = frame.filter(rest)
        yield frame if needed == wanted else frame[wanted]
    if is_empty:
        yield pl.DataFrame(schema=types)[wanted]

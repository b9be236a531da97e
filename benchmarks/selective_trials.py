"""The measurements of `benchmarks.selective`: each library's way to ask for part of the data.

Every call opens its files anew and decodes all of its result.
"""

import itertools
import operator
import os
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import parquetx as px
from benchmarks.report import Record
from benchmarks.timing import take_turns
from parquetx.cli.measuring.libraries import DuckDB
from parquetx.cli.measuring.verify import MismatchError, check_table
from parquetx.cli.measuring.worker import map_source, peak_bytes

_OPERATORS = {"==": operator.eq, "<": operator.lt}


@dataclass(frozen=True)
class Query:
    path: Path  # a file or a folder
    columns: list[str] | None = None
    condition: tuple[str, str, int] | None = None

    @property
    def filters(self) -> list[tuple[str, str, int]] | None:
        return [self.condition] if self.condition else None


def _parquetx(query: Query) -> px.Table:
    return px.read_table(query.path, columns=query.columns, filters=query.filters)


def _polars(query: Query) -> pl.DataFrame:
    frame = pl.scan_parquet(query.path, cache=False)
    if query.condition:
        column, comparison, value = query.condition
        frame = frame.filter(_OPERATORS[comparison](pl.col(column), value))
    return (frame.select(query.columns) if query.columns else frame).collect()


def _pyarrow(query: Query) -> pa.Table:
    if query.condition or query.path.is_dir():
        return pq.read_table(query.path, columns=query.columns, filters=query.filters)
    with pq.ParquetFile(query.path) as file:  # without the fixed cost of the dataset layer
        return file.read(query.columns)


def _duckdb() -> Callable[[Query], Any]:
    connection = DuckDB(len(os.sched_getaffinity(0))).connection  # with its caches off

    def read(query: Query) -> Any:
        path = query.path / "*.parquet" if query.path.is_dir() else query.path
        literal = str(path).replace("'", "''")
        where = "WHERE {} {} {}".format(*query.condition) if query.condition else ""
        columns = ", ".join(query.columns or ["*"])
        statement = f"SELECT {columns} FROM read_parquet('{literal}') {where}"
        return connection.sql(statement).materialize()  # in its own vectors, with no export

    return read


def medians(rounds: Sequence[Sequence[Query]]) -> dict[str, float]:
    """The seconds that a query takes in each library. They take turns, and the first is cold."""
    readers: dict[str, Callable[[Query], Any]] = {
        "pyarrow": _pyarrow,
        "parquetx": _parquetx,
        "polars": _polars,
        "duckdb": _duckdb(),
    }
    queries = {name: itertools.chain(*rounds) for name in readers}
    results: dict[str, list[Any]] = {name: [] for name in readers}
    size = len(rounds[0])

    def keep(turn: tuple[str, int], result: Any) -> None:
        results[turn[0]].append(result)
        if all(len(tables) == size for tables in results.values()):
            _check_agreement(results)
            for tables in results.values():
                tables.clear()

    # A library answers all the queries of a round before the next has its turn.
    calls = {
        (name, index): lambda name=name: readers[name](next(queries[name]))
        for name in readers
        for index in range(size)
    }
    seconds = take_turns(calls, len(rounds), after=keep)
    return {
        name: statistics.median(each for index in range(size) for each in seconds[name, index][1:])
        for name in readers
    }


def _check_agreement(results: dict[str, list[Any]]) -> None:
    for name, tables in results.items():
        for actual, expected in zip(tables, results["pyarrow"], strict=True):
            if not expected.num_rows:
                raise MismatchError("a query matches no rows")
            try:
                check_table(pa.table(actual), expected)
            except MismatchError as error:
                raise MismatchError(f"{name} differs from pyarrow: {error}") from None


def batch_memory(path: Path, source: Path, repeats: int) -> Record:
    """The peak while a file is streamed, which holds the table in `source` `repeats` times."""

    def stream(use: Callable[[px.Table], object]) -> None:
        with px.ParquetFile(path) as file:
            for batch in file.iter_batches():
                use(batch)

    peak = peak_bytes(lambda: stream(len))

    expected, rows = pa.concat_tables([map_source(source)] * repeats), 0

    def check(batch: px.Table) -> None:
        nonlocal rows
        check_table(batch.to_pyarrow(), expected.slice(rows, batch.num_rows))
        rows += batch.num_rows

    stream(check)
    if rows != len(expected):
        raise MismatchError(f"{rows:,} rows instead of {len(expected):,}")
    return {"rows": rows, "peak_bytes": peak}

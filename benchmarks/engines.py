"""Time queries on lineitem in polars and DuckDB, through parquetx and with their own readers.

Each query starts from the file's path, and each engine runs in a process of its own. Times are warm
medians. A wrong result ends the run with an error.
"""

import argparse
import datetime as dt
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.timing import in_new_process, warm_medians

ENGINES = ("polars", "duckdb")
QUERIES = ("lookup", "Q6", "Q1")
KEYS_PER_ROUND = 5

SQL = {
    "lookup": "select * from lineitem where l_orderkey = {key}",
    "Q6": """
        select sum(l_extendedprice * l_discount) from lineitem
        where l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01'
            and l_discount between 0.05 and 0.07 and l_quantity < 24""",
    "Q1": """
        select l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
            sum(l_extendedprice * (1 - l_discount)),
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
            avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        from lineitem where l_shipdate <= date '1998-09-02' group by all order by all""",
}

Rows = list[tuple[Any, ...]]
Run = Callable[[str, str, int, bool], Rows]  # of a query, a file, a key and whether parquetx reads


def main(argv: Sequence[str] | None = None) -> None:
    import numpy as np

    from benchmarks import report
    from benchmarks.arguments import add_data_arguments, add_rounds_argument, add_selection
    from benchmarks.selective import lineitem_files
    from parquetx.cli.measuring.worker import map_source

    parser = argparse.ArgumentParser(prog="python -m benchmarks.engines", description=__doc__)
    add_selection(parser, "engines", ENGINES)
    add_selection(parser, "queries", QUERIES)
    add_rounds_argument(parser, 7)
    add_data_arguments(parser)
    args = parser.parse_args(argv)

    source, files = lineitem_files(args.scale, args.cache)
    shape = 1 + args.rounds, KEYS_PER_ROUND
    keys = np.random.default_rng(7).choice(map_source(source)["l_orderkey"].to_numpy(), shape)
    lines = [["engine", "query", "file by", "parquetx", "its own reader", "ratio"]]
    for engine in args.engines:
        print(engine, file=sys.stderr)
        seconds = in_new_process(_measure_all, engine, args.queries, files, keys.tolist())
        for case, (ours, own) in seconds.items():
            times = map(report.milliseconds, (ours, own))
            lines.append([engine, *case, *times, f"{own / ours:.2f}"])
    print(report.table(lines, text_columns=3))


def _measure_all(
    engine: str, queries: Sequence[str], files: dict[str, Path], keys: list[list[int]]
) -> dict[tuple[str, str], tuple[float, float]]:
    run = _polars() if engine == "polars" else _duckdb()
    return {
        (query, writer): _measure(run, query, file, keys)
        for query in queries
        for writer, file in files.items()
    }


def _measure(run: Run, query: str, file: Path, keys: list[list[int]]) -> tuple[float, float]:
    """The seconds of one query through parquetx, and with the engine's own reader."""
    keys = keys if query == "lookup" else [some[:1] for some in keys]
    results: dict[bool, list[list[Rows]]] = defaultdict(list)

    def one_round(is_ours: bool, numbers: count) -> list[Rows]:
        return [run(query, str(file), key, is_ours) for key in keys[next(numbers)]]

    seconds = warm_medians(
        {is_ours: partial(one_round, is_ours, count()) for is_ours in (True, False)},
        len(keys) - 1,
        after=lambda is_ours, rows: results[is_ours].append(rows),
    )
    if _rounded(results[True]) != _rounded(results[False]):
        raise SystemExit(f"{query} differs: {results[True][0]}, {results[False][0]}")
    return seconds[True] / len(keys[0]), seconds[False] / len(keys[0])


def _rounded(value: Any) -> Any:
    """A sum of floats depends on their order."""
    if isinstance(value, list | tuple):
        return list(map(_rounded, value))
    return f"{value:.8g}" if isinstance(value, float) else value


def _duckdb() -> Run:
    import duckdb

    import parquetx as px

    db = duckdb.connect()

    def run(query: str, file: str, key: int, is_ours: bool) -> Rows:
        sql = SQL[query].format(key=key)
        if not is_ours:
            return db.execute(sql.replace("lineitem", "read_parquet(?)"), [file]).fetchall()
        db.register("lineitem", px.ParquetFile(file).to_pyarrow_dataset())
        return db.execute(sql).fetchall()

    return run


def _polars() -> Run:
    import polars as pl

    import parquetx as px

    shipped, quantity = pl.col("l_shipdate"), pl.col("l_quantity")
    price, discount = pl.col("l_extendedprice"), pl.col("l_discount")

    def plan(query: str, lineitem: pl.LazyFrame, key: int) -> pl.LazyFrame:
        if query == "lookup":
            return lineitem.filter(pl.col("l_orderkey") == key)
        if query == "Q6":
            return lineitem.filter(
                shipped.is_between(dt.date(1994, 1, 1), dt.date(1995, 1, 1), closed="left"),
                discount.is_between(Decimal("0.05"), Decimal("0.07")),
                quantity < 24,
            ).select((price * discount).sum())
        return (
            lineitem.filter(shipped <= dt.date(1998, 9, 2))
            .group_by("l_returnflag", "l_linestatus")
            .agg(
                sum_qty=quantity.sum(),
                sum_base_price=price.sum(),
                sum_disc_price=(price * (1 - discount)).sum(),
                sum_charge=(price * (1 - discount) * (1 + pl.col("l_tax"))).sum(),
                avg_qty=quantity.mean(),
                avg_price=price.mean(),
                avg_disc=discount.mean(),
                count_order=pl.len(),
            )
            .sort("l_returnflag", "l_linestatus")
        )

    def run(query: str, file: str, key: int, is_ours: bool) -> Rows:
        scan = px.scan_polars if is_ours else pl.scan_parquet
        return plan(query, scan(file), key).collect().rows()

    return run


if __name__ == "__main__":
    main()

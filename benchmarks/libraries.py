"""Time pyiceberg and Hugging Face's `datasets` with and without `patch()`.

pyarrow writes the files. Times are the medians of the warm rounds, in milliseconds. It needs the
packages of `make test-ecosystem`.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import pyarrow as pa

from benchmarks import report
from benchmarks.arguments import add_data_arguments, add_rounds_argument, add_selection
from benchmarks.report import milliseconds
from benchmarks.timing import warm_medians
from benchmarks.workloads import WORKLOADS
from parquetx.cli.measuring.verify import check_table
from parquetx.cli.measuring.worker import map_source
from parquetx.parquet import patch

Read = Callable[[], pa.Table]
Cases = Iterator[tuple[str, Read]]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.libraries", description=__doc__)
    add_rounds_argument(parser, 5)
    add_data_arguments(parser)
    add_selection(parser, "libraries", _CASES)
    args = parser.parse_args(argv)
    args.cache.mkdir(parents=True, exist_ok=True)
    lines = [["case", "alone", "under patch()", "times as fast"]]
    for library in args.libraries:
        with tempfile.TemporaryDirectory(dir=args.cache) as scratch:
            for name, read in _CASES[library](args.scale, args.cache, Path(scratch).absolute()):
                lines.append([f"{library}: {name}", *_cells(read, Path(scratch), args.rounds)])
    print(report.table(lines, text_columns=1))


def _iceberg(scale: float, cache: Path, scratch: Path) -> Cases:
    """The table has pyiceberg's default settings, among them zstd."""
    from pyiceberg.catalog.sql import SqlCatalog

    rows = map_source(WORKLOADS["lineitem-snappy"].source(scale, cache))
    catalog = SqlCatalog("local", uri=f"sqlite:///{scratch}/catalog", warehouse=scratch.as_uri())
    with closing(catalog):
        catalog.create_namespace("tpch")
        table = catalog.create_table("tpch.lineitem", rows.schema)
        table.append(rows)
        yield "scan lineitem", lambda: table.scan().to_arrow()
        year = "l_shipdate >= '1994-01-01' and l_shipdate < '1995-01-01'"
        prices = "l_extendedprice", "l_discount"
        yield "two columns of one year", lambda: table.scan(year, prices).to_arrow()


def _datasets(scale: float, cache: Path, scratch: Path) -> Cases:
    """Loading also writes the rows to an Arrow file, which is removed after each round."""
    import datasets

    datasets.disable_progress_bars()

    def load(path: Path) -> pa.Table:
        return datasets.Dataset.from_parquet(str(path), cache_dir=str(scratch / _LOADED)).data.table

    for name in ("documents-snappy", "documents-zstd"):
        yield f"load {name}", partial(load, WORKLOADS[name].file(scale, cache))


_CASES = {"pyiceberg": _iceberg, "datasets": _datasets}
_LOADED = "loaded"


def _under_patch(read: Read) -> pa.Table:
    with patch() as patched:
        table = read()
    if patched.left_to_pyarrow or not patched.served["Scanner.to_batches"]:
        raise SystemExit(f"parquetx did not do the work: {patched}")
    return table


def _cells(read: Read, scratch: Path, rounds: int) -> list[str]:
    def clear(key: object = None) -> None:
        shutil.rmtree(scratch / _LOADED, ignore_errors=True)

    clear()
    expected = read()
    clear()
    check_table(_under_patch(read), expected)
    del expected
    calls = {"alone": read, "patched": partial(_under_patch, read)}
    alone, patched = warm_medians(calls, rounds, before=clear).values()
    return [milliseconds(alone), milliseconds(patched), f"{alone / patched:.2f}"]


if __name__ == "__main__":
    main()

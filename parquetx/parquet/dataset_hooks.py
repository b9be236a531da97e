"""What `patch` replaces in `pyarrow.dataset`.

Datasets, fragments and scanners all stay pyarrow's own objects. Each of their reads goes through a
`Scanner`, so we note what a scanner of Parquet files is made from, and answer in its place when it
is asked for rows. The scanner is whole all the while, and does whatever we leave to it.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

import pyarrow as pa
from pyarrow import dataset as ds

from parquetx.parquet.counts import count, counted
from parquetx.parquet.fallback import always_falls_through
from parquetx.parquet.fragment_scan import FragmentScan, is_left_to_pyarrow

_LEFT_TO_PYARROW = ("count_rows", "head", "scan_batches", "take", "to_reader")

_theirs = dict(vars(ds.Scanner))
_their_write = ds._filesystemdataset_write
# For each scanner of Parquet files, what it is made from: a source and the other arguments.
_origins: WeakKeyDictionary[Any, tuple[Any, dict[str, Any]]] = WeakKeyDictionary()


def _noting(name: str, parameter: str) -> Any:
    make = _theirs[name].__func__

    @functools.wraps(make)
    def call(*args: Any, **options: Any) -> Any:
        scanner = make(*args, **options)
        source = args[0] if args else options.pop(parameter)
        if _has_parquet(source):
            options.pop("schema", None)  # The scanner knows it.
            if isinstance(columns := options.get("columns"), list | dict):
                options["columns"] = columns.copy()
            _origins[scanner] = source, options
        return scanner

    return staticmethod(call)


def _has_parquet(source: Any) -> bool:
    if isinstance(source, ds.UnionDataset):
        return any(map(_has_parquet, source.children))
    if isinstance(source, ds.FileSystemDataset):
        return isinstance(source.format, ds.ParquetFileFormat)
    return isinstance(source, ds.ParquetFileFragment)


def _leaving(name: str) -> Callable[..., Any]:
    method = _theirs[name]

    @functools.wraps(method)
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        if self not in _origins:
            return method(self, *args, **kwargs)
        with counted(f"Scanner.{name}", is_served=False):
            return method(self, *args, **kwargs)

    return call


def _scan_of(scanner: Any) -> FragmentScan | None:
    if scanner not in _origins or always_falls_through():
        return None
    return FragmentScan.of(scanner, *_origins[scanner])


_their_table, _their_batches = _leaving("to_table"), _leaving("to_batches")


@functools.wraps(_their_table)
def _to_table(self: Any) -> pa.Table:
    if scan := _scan_of(self):
        try:
            table = scan.to_table()
        except Exception as error:
            if not is_left_to_pyarrow(error):
                raise
        else:
            count("Scanner.to_table", is_served=True)
            return table
    return _their_table(self)


@functools.wraps(_their_batches)
def _to_batches(self: Any) -> Iterator[pa.RecordBatch]:
    scan = _scan_of(self)
    return _batches(scan) if scan else _their_batches(self)


def _batches(scan: FragmentScan) -> Iterator[pa.RecordBatch]:
    """Where each library decodes some of the row groups, the call counts for both."""
    outcomes: set[bool] = set()
    for fragments, row_groups, batches in scan.parts():
        is_served = True
        try:
            first = next(batches, None)
        except Exception as error:
            if not is_left_to_pyarrow(error):
                raise
            is_served, first = False, None
        if is_served not in outcomes:
            outcomes.add(is_served)
            count("Scanner.to_batches", is_served=is_served)
        if not is_served:
            for fragment in fragments:
                part = fragment if row_groups is None else fragment.subset(row_group_ids=row_groups)
                scanner = _theirs["from_fragment"](part, schema=scan.schema, **scan.options)
                yield from _theirs["to_batches"](scanner)
        elif first is not None:
            yield first
            del first
            yield from batches


@functools.wraps(_their_write)
def _write(scanner: Any, *args: Any, **kwargs: Any) -> None:
    if scanner in _origins or any(isinstance(arg, ds.ParquetFileWriteOptions) for arg in args):
        count("write_dataset", is_served=False)
    _their_write(scanner, *args, **kwargs)


REPLACEMENTS: list[tuple[object, str, object]] = [
    (ds.Scanner, "from_dataset", _noting("from_dataset", "dataset")),
    (ds.Scanner, "from_fragment", _noting("from_fragment", "fragment")),
    (ds.Scanner, "to_table", _to_table),
    (ds.Scanner, "to_batches", _to_batches),
    *((ds.Scanner, name, _leaving(name)) for name in _LEFT_TO_PYARROW),
    (ds, "_filesystemdataset_write", _write),
]

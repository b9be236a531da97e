"""A partition for each split, read as Arrow batches."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow
from pyspark.sql.datasource import DataSourceReader, InputPartition
from pyspark.sql.types import StructType

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx.dataset.catalog import Opener
from parquetx.dataset.dataset import Dataset
from parquetx.dataset.partitioning import Undecided
from parquetx.dataset.splits import plan_splits
from parquetx.errors import UnsupportedError, naming
from parquetx.filter.parsing import parse_filters
from parquetx.integrations.spark.matching import decoded_as, named_as, spelled
from parquetx.integrations.spark.options import READING, NamedKeys, one_of, parse_options
from parquetx.integrations.spark.types import stored_root, to_arrow_root, to_spark_schema
from parquetx.metadata.unify import unify
from parquetx.options import check_bytes, check_names
from parquetx.schema.select import select
from parquetx.types.schema import Schema

_SPLIT_SIZE = "128MiB"  # that of Spark's own file sources


class LoadOptions:
    """The options of one `load`."""

    def __init__(self, options: Mapping[str, str], keys: NamedKeys) -> None:
        rest = parse_options(options, READING | {"decryption": one_of(keys)})
        path, paths = rest.pop("path", None), rest.pop("paths", [])
        self.source = [*filter(None, [path]), *paths] if paths else path
        self.columns = check_names("columns", rest.pop("columns", ()))
        self.filters = parse_filters(rest.pop("filters", None))
        self.split_size = check_bytes("split_size", rest.pop("split_size", _SPLIT_SIZE))
        self.arguments = rest

    def dataset(self, **arguments: Any) -> Dataset:
        """Spark's timestamps have microseconds, whatever an INT96 column holds."""
        return Dataset(self.source, int96_unit="us", **self.arguments, **arguments)

    def selects(self, field: str) -> bool:
        start = f"{field.lower()}."
        return not self.columns or any(f"{c.lower()}.".startswith(start) for c in self.columns)

    def narrowed(self, root: ArrowField) -> ArrowField:
        return select(root, spelled(self.columns, root)) if self.columns else root


def infer_schema(options: Mapping[str, str], keys: NamedKeys = None) -> StructType:
    request = LoadOptions(options, keys)
    root = unify(_stored_roots(request.dataset()), request.selects)
    return to_spark_schema(request.narrowed(root))


def make_reader(
    options: Mapping[str, str], schema: StructType, keys: NamedKeys = None
) -> DataSourceReader:
    return SparkReader(LoadOptions(options, keys), schema)


class SparkReader(DataSourceReader):
    """It takes no filters from Spark, which gives one reader to every scan of a loaded DataFrame.

    The conditions of one query would then apply to the next, and rows would go missing.
    """

    def __init__(self, request: LoadOptions, schema: StructType) -> None:
        self._request = request
        wanted, dataset = to_arrow_root(schema), request.dataset()
        if len(request.narrowed(wanted).children) < len(wanted.children):
            raise ValueError("the option 'columns' cannot narrow a given schema: leave one out")
        decoded = decoded_as(wanted, [root for _, root in _stored_roots(dataset)])
        _check_partition_instants(dataset, decoded)
        self._wanted, self._decoded = Schema(wanted), Schema(decoded)

    def partitions(self) -> list[InputPartition]:
        dataset = self._request.dataset(schema=self._decoded, match_by="name")
        splits = plan_splits(dataset, self._request.split_size, filters=self._request.filters)
        return list(map(InputPartition, splits))

    def read(self, partition: InputPartition) -> Iterator[pyarrow.RecordBatch]:
        if partition.value is None:  # Spark's stand-in when there are no splits
            return
        root = named_as(self._decoded._root, self._wanted._root)
        wanted = self._wanted.to_pyarrow()
        for table in partition.value.iter_batches():
            columns = list(map(ChunkedArray, root.children, zip(table._columns, strict=True)))
            renamed = table._with(root, columns).to_pyarrow()
            yield from (renamed if renamed.schema == wanted else renamed.cast(wanted)).to_batches()


def _stored_roots(dataset: Dataset) -> Iterator[tuple[str, ArrowField]]:
    """Each schema among the files, with the partition columns, and the name of a file with it."""
    opener, previous = Opener(dataset._filesystem, dataset._properties, 0), None
    partitions = dataset._probed(opener, dataset._properties)
    for name, metadata in opener.schemas(partitions.files):
        with naming(name):
            root = partitions.view_of(stored_root(metadata), "name").root
        if root.children != previous:
            previous = root.children
            yield name, root


def _check_partition_instants(dataset: Dataset, decoded: ArrowField) -> None:
    """Spark names such folders in the session's time zone, which a source is not told."""
    instants = {field.name for field in decoded.children if field.format == "tsu:UTC"}
    for position, field in enumerate(dataset._partitions.fields):
        for file in dataset._partitions.files if field.name in instants else ():
            value = file.constants[position]
            is_given = value is not None and not isinstance(value, Undecided)
            if is_given and not re.search(r"(Z|[+-]\d\d:\d\d(:\d\d)?)$", str(value)):
                raise UnsupportedError(
                    f"the partition value {str(value)!r} has no time zone",
                    hint="read it as timestamp_ntz, and cast that to timestamp",
                    column=field.name,
                )

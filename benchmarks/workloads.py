"""The standard workloads, and the cache of their input files.

Inputs are keyed by name and scale alone: delete the cache after changing a workload.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import datasets
from parquetx.cli.measuring.libraries import ROW_GROUP_ROWS, WriteOptions
from parquetx.cli.measuring.worker import ReadTask, Task, WriteTask, map_source

CACHE = Path(__file__).parent.parent / "build" / "benchmarks"

Operation = Literal["read", "write"]
OPERATIONS: tuple[Operation, ...] = ("read", "write")


@dataclass(frozen=True)
class Workload:
    """A table, and the options both of the file to read and of the files to write."""

    name: str
    dataset: Callable[[float], pa.Table]
    options: WriteOptions
    page_version: Literal["1.0", "2.0"] = "2.0"
    # Another file of a table that is already covered: it is only read, and is not in the means.
    is_variant: bool = False

    def task(self, operation: Operation, scale: float, cache: Path) -> Task:
        """Return the task, after generating the inputs that the cache lacks."""
        source, file = self.source(scale, cache), self.file(scale, cache)
        return ReadTask(source, file) if operation == "read" else WriteTask(source, self.options)

    def source(self, scale: float, cache: Path) -> Path:
        """Return the table as an Arrow IPC file."""
        path = cache / f"scale-{scale:g}" / f"{self.dataset.__name__}.arrow"
        if not path.exists():
            table = self.dataset(scale).combine_chunks()
            with creating(path) as draft, pa.ipc.new_file(draft, table.schema) as writer:
                # A chunk a row group, like a table that was read from a file.
                writer.write_table(table, self.options.row_group_rows or ROW_GROUP_ROWS)
        return path

    def file(self, scale: float, cache: Path) -> Path:
        """Return the table's file as pyarrow writes it."""
        source = self.source(scale, cache)
        path = source.with_name(f"{self.name}.parquet")
        if not path.exists():
            with creating(path) as draft:
                pq.write_table(
                    map_source(source),
                    draft,
                    compression=self.options.codec,
                    compression_level=self.options.level,
                    use_dictionary=self.options.dictionary,
                    row_group_size=self.options.row_group_rows,
                    data_page_version=self.page_version,
                )
        return path


@contextmanager
def creating(path: Path) -> Iterator[str]:
    """Yield a name to write to, so that an interrupted run leaves no partial file at `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.partial")
    yield str(draft)
    draft.replace(path)


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("lineitem-snappy", datasets.lineitem, WriteOptions()),
        Workload("lineitem-v1", datasets.lineitem, WriteOptions(), "1.0", is_variant=True),
        Workload("lineitem-none", datasets.lineitem, WriteOptions("none")),
        Workload("lineitem-zstd", datasets.lineitem, WriteOptions("zstd", 1, dictionary=False)),
        Workload("taxi", datasets.taxi, WriteOptions()),
        Workload("logs", datasets.logs, WriteOptions("zstd", 1)),
        Workload("nested", datasets.nested, WriteOptions()),
        Workload("embeddings", datasets.embeddings, WriteOptions()),
        Workload("wide", datasets.wide, WriteOptions(row_group_rows=datasets.WIDE_ROWS // 10)),
        Workload("small", datasets.small, WriteOptions()),
    )
}

"""One dataset, written by tasks in many processes and published by their driver.

    job = Job(root, schema, mode="overwrite")  # the driver
    job.begin()
    receipt = job.write(batches, task)         # each attempt at a task, on a copy of the job
    job.commit(receipts)                       # the driver, with one receipt for each task

Each attempt stages files of its own. The scheduler picks the receipts, and whatever they do not
list is removed. No process owns a job, so only `commit` or `abort` ends it.

A marker in the job's hidden folder says that it is open. The driver deletes the marker, and then
all that is staged. A task looks for the marker after its last file, and removes its own files if
the marker is gone. So one of the two removes each file of a task that outlives the job.
"""

import contextlib
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Unpack

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx.dataset.commit.contents import PLACEHOLDER
from parquetx.dataset.commit.staging import NewFile, Staging, remove_folder
from parquetx.dataset.commit.transaction import Mode, Transaction, WrittenFile
from parquetx.dataset.layout import DatasetLayout
from parquetx.dataset.writer import PartitionedWriter, metadata_of, write_all
from parquetx.errors import StateError
from parquetx.keywords import typed_keywords
from parquetx.storage.location import absolute, display_name, path_text, resolve
from parquetx.storage.store import Store
from parquetx.storage.stores import open_store
from parquetx.storage.tree import OWN_PREFIX, join
from parquetx.types.schema import Schema, SchemaLike
from parquetx.write.keywords import DatasetWriteOptions

_MOST_SWEEPS = 8  # a running task may begin one more file; NFS keeps open ones for longer


class Receipt(NamedTuple):
    """What one attempt at a task has staged."""

    run: str
    files: tuple[NewFile, ...]
    sample: bytes | None  # a footer like theirs
    schema: Schema | None  # only if it had no rows, and the job has no schema


class _JobLayout(DatasetLayout):
    # A scheduler that loses the result runs the whole job again, which must not append twice.
    has_unique_names = False


class Job:
    """Takes the arguments of `PartitionedWriter`, and checks them. It writes nothing until `begin`.

    Without `schema`, each task takes that of its first data.
    """

    _layout = DatasetLayout()  # for the names of partitions' folders

    @typed_keywords
    def __init__(
        self,
        root: "str | os.PathLike[str]",
        schema: SchemaLike | None = None,
        *,
        partition_by: str | Sequence[str] | None = None,
        mode: Mode = "error",
        **options: Unpack[DatasetWriteOptions],
    ) -> None:
        if "commit_every" in options:
            raise TypeError("a job commits once, at its end, so it takes no commit_every")
        self._root = path_text(root)
        self._schema = None if schema is None else Schema(schema)
        self._filesystem = options.pop("filesystem", None)
        self._storage_options = options.pop("storage_options", None)
        self._mode, self._options = mode, options
        self._run, self._durable = os.urandom(8).hex(), False
        self._new_folders: list[str] = []
        store, path = self._store()
        if store.filesystem is None and path:  # tasks have working directories of their own
            self._root, self._filesystem = absolute(path), None
            self._new_folders = _missing_folders(self._root)
        trial = _TaskWriter(self, 0, self._schema, partition_by)
        self._samples = [trial._sample()] if self._schema else []
        trial.abort()
        self._partition_by, self._durable = trial._key_names, trial._properties.durable
        self._encryption = trial._properties.encryption

    def begin(self) -> None:
        """Check the root, and let tasks write. It may be repeated while they do."""
        transaction = self._transaction()
        transaction.check_root()
        transaction.check_rows(list(map(metadata_of, self._samples)))
        transaction.store.make_folder(folder := self._folder(transaction.root))
        transaction.store.put(join(folder, "open"), b"")

    def write(self, data: object, task: int) -> Receipt:
        """One attempt at a task. `data` is as for `write_dataset`, and may be an empty iterable.

        If it fails, its files are closed and removed. It raises StateError if the job has ended.
        """
        try:
            with _TaskWriter(self, task, self._schema, self._partition_by) as writer:
                write_all(writer, data)
                if writer.schema is None:
                    writer.abort()
        except OSError:
            self._check_open()  # the likelier cause
            raise
        schema = writer.schema if self._schema is None and not writer.staged else None
        return Receipt(self._run, writer.staged, writer.sample, schema)

    def commit(self, receipts: Iterable[Receipt], mode: Mode | None = None) -> list[WrittenFile]:
        """Publish these receipts' files. The job ends even if that fails.

        `mode` replaces the job's, for a driver that learns it from the tasks.
        """
        self._mode = mode or self._mode
        try:
            self._check_open()
            return self._publish(list(receipts))
        finally:
            self.abort()

    def abort(self) -> None:
        """Remove what is staged, and never what is published. It may be repeated."""
        store, root = self._store()
        with contextlib.suppress(OSError):
            store.delete(join(folder := self._folder(root), "open"))
        with contextlib.suppress(OSError):
            store.unstage_all(root, f"part-{self._run}-")
        for _ in range(_MOST_SWEEPS if store.has_folders else 1):
            with contextlib.suppress(OSError):
                remove_folder(store, self._folder(root))
                if not (store.has_folders and store.is_folder(folder)):
                    break
        for new in self._new_folders:
            store.remove_folder(new)

    def _publish(self, receipts: list[Receipt]) -> list[WrittenFile]:
        if any(receipt.run != self._run for receipt in receipts):
            raise ValueError("a receipt is of another job")
        transaction = self._transaction()
        if not any(receipt.files for receipt in receipts) and self._needs_empty_file(transaction):
            receipts = [self._empty_file(receipts)]
        files = [file for receipt in receipts for file in receipt.files]
        if len({file.name for file in files}) < len(files):
            raise ValueError("two receipts are of one task")
        footers = dict.fromkeys(receipt.sample for receipt in receipts if receipt.sample)
        samples = {each.encoded_schema: each for each in map(metadata_of, footers)}
        return transaction.publish(files, list(samples.values()))

    def _needs_empty_file(self, transaction: Transaction) -> bool:
        """Readers find the schema in it. Beside partitions' folders, it would confuse them."""
        is_alone = not self._partition_by or self._mode == "overwrite"
        return is_alone or not any(transaction.contents().below([""]))

    def _empty_file(self, receipts: list[Receipt]) -> Receipt:
        """It holds the partition columns too, as no folder names them."""
        schemas = [self._schema, *(receipt.schema for receipt in receipts)]
        schema = next((schema for schema in schemas if schema is not None), None)
        if schema is None:
            raise StateError(
                "nothing was written, and there is no schema for an empty file",
                file=display_name(self._root),
            )
        with _TaskWriter(self, 0, schema, None) as writer:
            writer._keeps_schema = True
        return Receipt(self._run, writer.staged, writer.sample, None)

    def _file_name(self, partition: str, task: int, number: int) -> str:
        if self._partition_by and not partition:
            return PLACEHOLDER
        return self._layout.file_name(partition, f"{self._run}-{task:05}", number)

    def _check_open(self) -> None:
        store, root = self._store()
        if store.read(join(self._folder(root), "open")) is None:  # NFS may `stat` from its cache
            raise StateError(
                "the job has ended or has not begun, or this machine does not share its folder",
                file=display_name(self._root),
            )

    def _store(self) -> tuple[Store, str]:
        place = resolve(self._root, self._filesystem, self._storage_options)
        return open_store(*place, self._durable)

    def _folder(self, root: str) -> str:
        return join(root, f"{OWN_PREFIX}{self._run}-tasks")

    def _transaction(self) -> Transaction:
        return Transaction(
            *self._store(),
            self._root,
            self._mode,
            _JobLayout(),
            self._partition_by,
            self._encryption,
        )


class _TaskWriter(PartitionedWriter):
    """It stages its files, and leaves them to the driver."""

    _keeps_schema = _checks_early = False
    staged: tuple[NewFile, ...] = ()
    sample: bytes | None = None

    def __init__(
        self, job: Job, task: int, schema: Schema | None, keys: str | Sequence[str] | None
    ) -> None:
        self._job, self._task, self._layout = job, task, job._layout
        super().__init__(job._root, schema, partition_by=keys, mode=job._mode, **job._options)

    def _begin(self, *_: object) -> Staging:
        job, task = self._job, self._task
        store, root = job._store()
        prefix = join(job._folder(root), f"{os.urandom(8).hex()}-")
        return Staging(
            store, root, prefix, lambda part, n: job._file_name(part, task, n), job._check_open
        )

    def _encode(self, rows: ChunkedArray, are_last: bool) -> None:
        if rows.length:  # otherwise it would begin a file
            super()._encode(rows, are_last)

    def _commit(self, files: list[NewFile]) -> list[WrittenFile]:
        self._job._check_open()
        self.staged, self.sample = tuple(files), self._sample() if files else None
        return []


def _missing_folders(folder: str) -> list[str]:
    """This one and those above it, as far as they do not exist."""
    if os.path.lexists(folder):
        return []
    return [folder, *_missing_folders(os.path.dirname(folder.rstrip("/")))]

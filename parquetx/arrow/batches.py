"""`Batches`: tables that are read one after another, by a loop or as an Arrow stream."""

from _thread import allocate_lock
from collections.abc import Callable, Iterator

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.table import Table, check_request
from parquetx.arrow.to_duckdb import for_consumer
from parquetx.errors import StateError
from parquetx.types.schema import Schema


class Batches(Iterator[Table]):
    """What `iter_batches` gives: an iterator of tables, and an Arrow stream of those that are left.

    Threads may share it. After an error it raises that again, and never seems to have ended.
    """

    def __init__(
        self, root: ArrowField, tables: Iterator[Table], check: Callable[[], object] = lambda: None
    ) -> None:
        self._root, self._tables, self._check = root, tables, check
        self._lock = allocate_lock()
        self._failure: BaseException | None = None
        self._is_taken = False

    @property
    def schema(self) -> Schema:
        """That of each table. It is known before any is read."""
        return Schema(self._root)

    def __next__(self) -> Table:
        with self._lock:
            if self._failure:
                raise self._failure
            try:
                table = next(self._tables)
                self._check()
            except StopIteration:
                raise
            except BaseException as error:
                self._failure = error
                raise
            return table

    def _rest(self) -> Iterator[Table]:
        """For one consumer. A second would take the rows that it finds for all that there are."""
        with self._lock:
            was_taken, self._is_taken = self._is_taken, True
        if was_taken:
            raise StateError(
                "these batches were already read as a stream",
                hint="call iter_batches again, or pass on the file or the dataset itself",
            )
        yield from self

    def _record_batches(self) -> tuple[ArrowField, Iterator[ChunkedArray]]:
        return self._root, (batch for table in self._rest() for batch in table._record_batches()[1])

    def _export(self, root: ArrowField, requested_schema: object) -> object:
        """`root` is the schema as the consumer takes it."""
        from parquetx._core.arrow.lazy_stream import export_batches

        check_request(requested_schema, root)
        return export_batches(root, self._record_batches()[1])

    def __arrow_c_schema__(self) -> object:
        return for_consumer(self._root).__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._export(for_consumer(self._root), requested_schema)

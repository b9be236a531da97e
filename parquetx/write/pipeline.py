"""The way from a writer's gathered rows to its encoder, whichever way they came in."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx.arrow.polars_enum import has_enums, without_false_enums
from parquetx.metadata.keys.batches import with_batch
from parquetx.schema.from_arrow import has_dictionaries
from parquetx.types.variant import has_variants
from parquetx.write.category_order import CategoryOrders
from parquetx.write.gather import GATHERED_BYTES, Gatherer
from parquetx.write.lifecycle import Lifecycle
from parquetx.write.overrides import overridden
from parquetx.write.plan import FilePlan
from parquetx.write.properties import WriterProperties

if TYPE_CHECKING:
    from parquetx.write.variants import VariantShredder


class Pipeline(Lifecycle):
    """Holds the schema and its keys, and passes rows on with their variants shredded."""

    _properties: WriterProperties
    _file_plan: FilePlan  # for the columns that files store, from the start on
    _gathered_bytes = GATHERED_BYTES
    _shredder: "VariantShredder | None" = None
    _rows_passed = 0  # on to the encoder

    def __init__(self, name: str | None, root: ArrowField | None) -> None:
        super().__init__(name)
        self._root = self._declared = root
        self._described: ArrowField | None = None  # with the keys of all data so far
        self._last_described: ArrowField | None = None  # the schema of the last data
        self._plan: FilePlan | None = None  # for the whole of `_root`
        self._gatherer = Gatherer()
        if root is not None:
            self._call(self._start_declared, root)

    @abstractmethod
    def _start(self, root: ArrowField) -> FilePlan: ...

    @abstractmethod
    def _describe(self, root: ArrowField) -> None:
        """The footers that follow must say this of the rows."""

    @abstractmethod
    def _encode(self, rows: ChunkedArray, are_last: bool) -> None: ...

    @abstractmethod
    def _end_row_groups(self) -> None: ...

    @abstractmethod
    def _publish(self) -> None: ...

    def _started(self, root: ArrowField) -> FilePlan:
        if self._plan is None:
            if has_variants(root) or self._properties.variant_shredding:
                from parquetx.write import variants

                self._shredder = variants.VariantShredder(root, self._properties)
                root = self._shredder.stored(root)
            self._plan, self._root = self._start(root), root
            self._has_enums = has_dictionaries(root) and has_enums(root)
            self._orders = CategoryOrders() if has_dictionaries(root) else None
        return self._plan

    def _restart(self, root: ArrowField) -> None:
        """Go on in new files with another schema. Nothing may be gathered."""
        self._plan = self._described = self._last_described = None
        self._started(root)

    def _start_or_fail(self, root: ArrowField) -> None:
        with self._failing():
            self._started(root)

    def _start_declared(self, root: ArrowField) -> None:
        with self._failing():
            self._declared = overridden(root, self._properties.schema_overrides)
            self._started(self._declared)

    def _unite_keys(self, rows: ChunkedArray, metadata: dict[bytes, bytes] | None) -> None:
        """Raises SchemaError if the rows' `metadata` contradicts that of earlier ones."""
        root, is_first = self._described or self._root, self._described is None
        assert root is not None
        given = without_false_enums(rows) if self._has_enums else rows.field
        if given.metadata is not metadata:
            given = given.replace(metadata=metadata)
        if metadata and not self._properties._amends_keys:  # only the schema's keys are written
            kept = (root.metadata or {}).keys() & metadata
            given = given.replace(metadata={key: metadata[key] for key in kept})
        is_known = given is root or given is self._last_described or not (rows.length or is_first)
        has_keys = root.metadata or given.metadata or self._has_enums
        if has_keys and not is_known and given != self._last_described:
            root = with_batch(root, given, self._declared, is_first)
        if is_first:
            self._file_plan.first_keys = given.metadata or {}
        self._last_described = given
        if root is not self._described:
            self._described = root
            with self._failing():
                self._describe(root)

    def _with_stored_variants(self, rows: ChunkedArray) -> ChunkedArray:
        return self._shredder.convert(rows) if self._shredder else rows

    def _shred_and_encode(self, rows: ChunkedArray, are_last: bool) -> None:
        self._rows_passed += rows.length
        if self._shredder and self._shredder.settle(rows):
            # Nothing has been encoded yet, so the files can start anew with these columns.
            assert self._root is not None
            before, self._root = self._file_plan, self._shredder.stored(self._root)
            self._plan = self._start(self._root)
            self._file_plan.knows_calendar = before.knows_calendar
            self._file_plan.first_keys = before.first_keys
            if self._described:
                self._described = self._shredder.stored(self._described)
                self._describe(self._described)
        self._encode(self._with_stored_variants(rows), are_last)

    def _drain(self, are_last: bool = False) -> None:
        if (rows := self._gatherer.take()) is not None:
            if self._gatherer.takes_rows:
                self._unite_keys(rows, None)
            self._shred_and_encode(rows, are_last)

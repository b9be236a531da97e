"""Which row groups go into the new file as they are."""

from collections.abc import Iterator

from parquetx._core.arrow.field import ArrowField
from parquetx._core.read.extents import row_group_extent
from parquetx._core.read.row_selection import RowSelection
from parquetx._core.thrift.chunk_survey import survey_chunks
from parquetx._core.write.serializer import FileSerializer
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.trust import TYPE_ORDER
from parquetx.read.file import ParquetFile
from parquetx.read.fragment import fragment_of
from parquetx.read.projection import project
from parquetx.read.properties import ReaderProperties
from parquetx.schema.nodes import Node
from parquetx.types.formats import leaves
from parquetx.write.chunk_copy import copy_row_groups, trusts_in
from parquetx.write.plan import FilePlan

# A row group is large from either on, as joining it with others would gain readers little.
_LARGE_BYTES, _LARGE_ROWS = 16 << 20, 1 << 19
_LARGE_SHARE = 16  # of the target size, if that is less
_SMALL_BYTES = 64 << 10  # whatever the target size


class Copier:
    """`codec` is one that a copied chunk must have."""

    def __init__(
        self, plan: FilePlan, properties: ReaderProperties, target_size: int, codec: int | None
    ) -> None:
        self._plan, self._properties, self._codec = plan, properties, codec
        self._least_size = max(min(_LARGE_BYTES, target_size // _LARGE_SHARE), _SMALL_BYTES)
        self._last: tuple[FileMetaData | None, bool] = None, False

    def takes(self, rows: RowSelection) -> bool:
        if rows.count < _LARGE_ROWS and (
            rows.file.source.size < self._least_size or row_group_extent(rows)[1] < self._least_size
        ):
            return False
        if (metadata := fragment_of(rows).metadata) is not self._last[0]:
            self._last = metadata, self._suits(metadata)
        if not self._last[1] or self._codec is None:
            return self._last[1]
        codecs, *_ = survey_chunks(rows.file.footer, rows.row_group, metadata.schema.columns)
        return set(codecs) == {self._codec}

    def copy(self, rows: RowSelection, serializer: FileSerializer) -> None:
        file = fragment_of(rows)
        trusts = trusts_in(file.metadata, enumerate([TYPE_ORDER] * file.metadata.num_columns))
        opened = ParquetFile._of_fragment(file, self._properties)
        list(copy_row_groups(opened, trusts, serializer, row_groups=[rows.row_group]))

    def _suits(self, metadata: FileMetaData) -> bool:
        """Whether its pages mean under the new file's schema what they do under its own."""
        if metadata.provenance.writer.is_before("parquet-cpp", 2):  # It mislabels some pages.
            return False
        plan, root = self._plan, project(metadata, None, self._properties).root
        is_alike = list(_storage(metadata.schema.fields)) == list(_storage(plan.schema.fields))
        return is_alike and _value_types(root) == _value_types(plan.root)


def _storage(nodes: list[Node]) -> Iterator[object]:
    for node in nodes:
        yield node.parts, node.repetition
        if node.children:
            yield from _storage(node.children)
            continue
        kind = node.logical_type and node.logical_type._replace(verbatim=None)
        # The types of the values tell integers apart, and writers differ on annotating them.
        yield (
            node.physical_type,
            node.type_length,
            None if kind and kind.name == "INTEGER" else kind,
        )


def _value_types(root: ArrowField) -> list[object]:
    """A duration's unit, for one, is only in the Arrow schema."""
    return [leaf.value_type for leaf in leaves(root)]

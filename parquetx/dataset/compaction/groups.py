"""Cuts neighbouring files into groups that can be joined without changing what any reader sees."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from parquetx._core.arrow.field import ArrowField
from parquetx._core.io.files import MemorySource
from parquetx.dataset.catalog import DataFile, Opener
from parquetx.dataset.commit.replacement import changed_meanwhile
from parquetx.dataset.compaction.plan import OldFile
from parquetx.dataset.hive_values import texts_in
from parquetx.dataset.rewriting.selection import ColumnChoice, Int96Unit
from parquetx.errors import naming
from parquetx.metadata.calendar import GREGORIAN, without_calendar
from parquetx.metadata.file import FileMetaData
from parquetx.metadata.footer import FILE_KEYS
from parquetx.metadata.unify import unify
from parquetx.read.fragment import Fragment
from parquetx.read.layout import TableView, layout_key
from parquetx.read.projection import project
from parquetx.read.properties import ReaderProperties
from parquetx.read.query import Query
from parquetx.read.scannable import Scannable
from parquetx.read.scanner import Scanner
from parquetx.schema import logical
from parquetx.schema.nodes import Node
from parquetx.storage.access import Access
from parquetx.types.variant import unshredded

# All footers of a group are needed before its first row. Until these bytes are used up, files that
# were read whole stay in memory, and then footers alone do. The others are opened again.
_FILE_MEMORY, _FOOTER_MEMORY = 128 << 20, 64 << 20
_NO_BYTES = MemorySource(b"")
_ALONE = "alone"  # a trait that no two files share if they have it

Traits = dict[object, object]


class Group(Scannable):
    """Files as one table, which has only the columns that they store."""

    def __init__(self, opener: Opener, properties: ReaderProperties) -> None:
        self._opener, self._properties = opener, properties
        self.files: list[OldFile] = []
        self._kept: list[Fragment | None] = []
        self._file_room, self._footer_room = _FILE_MEMORY, _FOOTER_MEMORY
        self._traits: Traits = {}
        self._views: dict[str | None, TableView] = {}  # by the unit of INT96

    def takes(self, traits: Traits) -> bool:
        """If so, they are the group's from then on."""
        if any(self._traits.get(key, value) != value for key, value in traits.items()):
            return False
        self._traits |= traits
        return True

    def add(self, file: OldFile, fragment: Fragment) -> None:
        self.files.append(file)
        source, footer = fragment.source, fragment.footer
        if isinstance(source, MemorySource) and source.size <= self._file_room:
            self._file_room -= source.size + footer.size
            self._kept.append(fragment)
        elif footer.size <= self._footer_room:
            self._footer_room -= footer.size
            self._kept.append(Fragment(_NO_BYTES, fragment.name, fragment.metadata, footer))
        else:
            self._kept.append(None)

    def release(self) -> None:
        """Let go of the files in memory, before the next group takes as many."""
        self._kept = [None] * len(self.files)

    def footers(self) -> Iterator[Fragment]:
        """No rows can be read from these."""
        return self._completed(self._kept)

    def fragments(self) -> Iterator[Fragment]:
        return self._completed([None if f and f.source is _NO_BYTES else f for f in self._kept])

    def schemas(self) -> Iterator[tuple[str, FileMetaData]]:
        """Of each file whose schema or keys are not those of the one before."""
        previous = None
        for file in self.footers():
            if file.metadata is not previous:
                previous = file.metadata
                yield file.name or "", previous

    def _completed(self, kept: list[Fragment | None]) -> Iterator[Fragment]:
        missing = [file for file, found in zip(self.files, kept, strict=True) if found is None]
        reopened = _opened(self._opener, missing)
        return (found or next(reopened) for found in kept)

    def _scanner(self, query: Query, is_stream: bool = False) -> Scanner:
        if (unit := query.properties.int96_unit) not in self._views:
            self._views[unit] = TableView(unify(self._roots(query.properties)))
        return _GroupScanner(self, query, self._views[unit], is_stream)

    def _roots(self, properties: ReaderProperties) -> Iterator[tuple[str, ArrowField]]:
        for name, metadata in self.schemas():
            with naming(name):
                root = project(metadata, None, properties).root
            # A reader takes its keys from ARROW:schema, but tools add some to the footer alone.
            pairs = without_calendar(metadata.metadata) | (root.metadata or {})
            root = root.replace(metadata={k: v for k, v in pairs.items() if k not in FILE_KEYS})
            yield name, unshredded(root) if metadata.may_have_variants else root


class _GroupScanner(Scanner):
    def __init__(self, group: Group, query: Query, view: TableView, is_stream: bool) -> None:
        super().__init__(query, view, is_stream)
        self._group = group

    def fragments(self) -> Iterator[Fragment]:
        return self._group.fragments()


class AllColumns(ColumnChoice):
    def __init__(self, group: Group) -> None:
        self._group = group
        self._scanners: dict[Int96Unit, Scanner] = {}
        super().__init__(group, ())

    def _scanner(self, int96_unit: Int96Unit) -> Scanner:
        """One serves the survey and the reading, so each layout is worked out once."""
        if int96_unit not in self._scanners:
            self._scanners[int96_unit] = super()._scanner(int96_unit)
        return self._scanners[int96_unit]

    def _footers(self, scanner: Scanner) -> Iterator[Fragment]:
        return self._group.footers()


def in_groups(
    neighbours: Sequence[Sequence[OldFile]], opener: Opener, properties: ReaderProperties
) -> Iterator[Group]:
    """Some have a single file. Files are opened many at a time, whatever their folders."""
    fragments = _opened(opener, list(chain.from_iterable(neighbours)))
    for files in neighbours:
        group, keys = Group(opener, properties), set(texts_in(files[0].listed.path.split("/")[:-1]))
        last: tuple[FileMetaData, Access | None] | None = None
        last_layout, traits = None, Traits()
        for file, fragment in zip(files, islice(fragments, len(files)), strict=True):
            metadata, access = fragment.metadata, file.state.access
            if (metadata, access) != last or traits[_ALONE]:
                last = metadata, access
                if (layout := layout_key(metadata)) != last_layout or traits[_ALONE]:
                    with naming(fragment.name):
                        last_layout, traits = layout, _traits(metadata, keys)
                traits["readers"] = access and (access.is_public or access)
                if not group.takes(traits):
                    yield group
                    (group := Group(opener, properties)).takes(traits)
            group.add(file, fragment)
        yield group


def _opened(opener: Opener, files: Sequence[OldFile]) -> Iterator[Fragment]:
    fragments = opener.fragments([DataFile(file.listed) for file in files])
    for file, (_, fragment) in zip(files, fragments, strict=True):
        version = fragment.source.version
        # An overwrite that is undone puts the old file back, so the commit would not notice.
        if isinstance(version, int) and version != file.state.version:
            raise changed_meanwhile(fragment.name)
        yield fragment


def _traits(metadata: FileMetaData, partition_keys: set[str]) -> Traits:
    """What the files of a group must agree on, as far as they have it."""
    fields, calendar = metadata.schema.fields, metadata.provenance.calendar
    # Where a file lacks such a column, its value is the folder's, and not null.
    stored = {f.name for f in fields if f.name in partition_keys and f.logical_type != logical.NULL}
    traits: Traits = {"calendar": calendar, "stored keys": stored}
    # To Spark and DuckDB, "ID" in one file and "id" in the next are one column.
    spellings: dict[tuple[str, ...], set[object]] = {}
    for node in _nodes(fields):
        spellings.setdefault(tuple(map(str.lower, node.parts)), set()).add(node.parts)
    traits |= {("spellings of", path): found for path, found in spellings.items()}
    for node in _nodes(fields):
        traits["id of", node.parts] = node.field_id
        if node.field_id is not None:
            traits["path of", node.field_id] = node.parts
        if calendar != GREGORIAN and not node.children:  # Values keep their stored numbers.
            is_hybrid = calendar.is_hybrid_in(node)
            traits["legacy type of", node.parts] = is_hybrid and (node.logical_type,)
    # Values of the type FILE may point into their own file, and we write no rows without columns.
    must_stay = not fields or any(node.logical_type == logical.FILE for node in _nodes(fields))
    return traits | {_ALONE: object() if must_stay else None}


def _nodes(fields: list[Node]) -> Iterator[Node]:
    for field in fields:
        yield field
        yield from _nodes(field.children or [])

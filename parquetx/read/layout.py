"""How the files that share a schema give a table's columns."""

from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from parquetx._core.arrow.chunked import ChunkedArray
from parquetx._core.arrow.field import ArrowField
from parquetx._core.read.row_selection import RowSelection
from parquetx.errors import naming
from parquetx.metadata.calendar import without_calendar
from parquetx.metadata.file import FileMetaData
from parquetx.read.conform import conform, locate
from parquetx.read.fragment import Fragment, fragment_of
from parquetx.read.projection import Projection, by_name, project
from parquetx.read.query import Query
from parquetx.schema.matching import MatchBy
from parquetx.schema.nodes import Node
from parquetx.schema.select import Selected, chooser, select_with_keys
from parquetx.types.formats import leaves, root_of
from parquetx.types.names import starts_of
from parquetx.types.variant import as_variant, has_variants, unshredded
from parquetx.variant.paths import to_keys

if TYPE_CHECKING:
    from parquetx._core.variant.conversion import Conversion

_MOST_LAYOUTS = 64

# A column under a field that is filtered on, and the stored fields down to that one.
Tested = tuple[Node, list[ArrowField]]


class TableView(NamedTuple):
    """A table's schema, which need not be that of its files."""

    root: ArrowField
    match: MatchBy = "name"
    constants: tuple[ArrowField, ...] = ()  # the fields that have one value for each file
    untyped: frozenset[str] = frozenset()  # those of them whose text may stand for any type


class OwnLayout:
    """One file as it is. Only the columns that are named are ever looked at."""

    def __init__(self, metadata: FileMetaData, query: Query) -> None:
        self.metadata, self._properties = metadata, query.properties
        chosen = query.columns if query.leaves is None else query.leaves
        self.root, self.columns = project(metadata, chosen, query.properties)
        self.fields = self.root.children
        self.constants: Mapping[str, int] = {}
        self.conversions: Mapping[int, Conversion] = {}
        self._chosen: dict[str, Projection] = {}

    def finish(self, arrays: list[ChunkedArray], row_count: int) -> list[ChunkedArray]:
        return arrays

    def choose(self, name: str) -> ArrowField:
        self._chosen[name] = project(self.metadata, [name], self._properties)
        return self._chosen[name].root

    def tested(self, name: str, path: list[ArrowField]) -> Tested | None:
        return self._chosen[name].columns[0], path

    tested_elements = tested


class ViewLayout:
    """Files read as the `chosen` fields of a view.

    `constants` has the position in the view's constants of each that is not read from the files.
    `conversions` are for variants, by their position among the columns that `finish` gives.
    """

    def __init__(
        self,
        metadata: FileMetaData,
        stored: Projection,
        view: TableView,
        selected: Selected,
        constants: Mapping[str, int],
        unshreds: bool,
    ) -> None:
        self.metadata, self._stored, self._view, self.constants = metadata, stored, view, constants
        chosen, keys = selected
        wanted = tuple([field for field in chosen.children if field.name not in constants])
        target = chosen.replace(children=wanted)
        self.conversions: Mapping[int, Conversion] = {}
        if has_variants(target) or metadata.may_have_variants:
            from parquetx.read.variants import plan_variants

            target, self.conversions = plan_variants(
                stored.root, target, keys, view.match, unshreds
            )
        conformed = conform(stored, target, view.match)
        self.fields: tuple[ArrowField, ...] = conformed.fields
        self.columns: list[Node] = conformed.columns
        self.finish = conformed.finish
        self._tested: dict[str, Tested | None] = {}

    def also_serves(self, metadata: FileMetaData, stored: Projection) -> bool:
        """Whether another file differs only in key-value metadata that changes no type."""
        return self._key == layout_key(metadata) and self._stored.root.children == (
            stored.root.children
        )

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return layout_key(self.metadata)

    @cached_property
    def _by_name(self) -> dict[str, Projection]:
        return by_name(self._stored)

    def tested(self, name: str, path: list[ArrowField]) -> Tested | None:
        """`path` has the view's fields. None if the files lack the last of them."""
        if name not in self._tested:
            self._tested[name] = self._find(path)
        return self._tested[name]

    def tested_elements(self, name: str, path: list[ArrowField]) -> Tested | None:
        """As `tested`, for a path into a list or a map. It gives only the last stored field."""
        stored = self._stored
        conformed = conform(stored, self._view.root.replace(children=(path[0],)), self._view.match)
        if not conformed.columns or next(leaves(root_of(conformed.fields))).type.kind == "null":
            return None
        column = conformed.columns[0]
        pairs = zip(stored.columns, leaves(stored.root), strict=True)
        return column, [next(leaf for each, leaf in pairs if each.index == column.index)]

    def of_variant(self, path: list[ArrowField], keys: tuple[str, ...]) -> "ViewLayout | None":
        """For reading one field of the variant at `path`. None if the files lack that variant."""
        field = as_variant(path[-1].replace(nullable=True))
        for parent in reversed(path[:-1]):
            field = parent.replace(children=(field,))
        root, names = root_of([field]), tuple(step.name for step in path)
        if locate(self._stored, root, names, self._view.match) is None:
            return None
        selected = Selected(root, {names: to_keys([keys])} if keys else {})
        return ViewLayout(self.metadata, self._stored, self._view, selected, {}, True)

    def _find(self, path: list[ArrowField]) -> Tested | None:
        stored, match, stored_path = self._stored, self._view.match, []
        if match == "name" and self._tested:  # The other fields have no say, and many are tested.
            stored = self._by_name.get(path[0].name, stored)
        parent, alone = stored.root, self._view.root.replace(children=(path[0],))
        columns = conform(stored, alone, match).columns
        names = locate(stored, alone, tuple(field.name for field in path), match)
        for step in names or ():
            parent = next(member for member in parent.children if member.name == step)
            stored_path.append(parent)
        return (columns[0], stored_path) if stored_path else None


FileLayout = OwnLayout | ViewLayout


class Layouts:
    """The fields that a query has `chosen`, and the layout of each file that it meets.

    `schema` is one file's own metadata, or a view of any files.
    """

    def __init__(self, query: Query, schema: FileMetaData | TableView) -> None:
        self._properties = query.properties
        self._known: dict[tuple[FileMetaData, frozenset[str]], FileLayout] = {}
        self._stored: dict[FileMetaData, Projection] = {}
        if isinstance(schema, FileMetaData) and (stored := _with_variants(schema, query)):
            # Such a file reads as a view of itself, in which all variants have one type.
            self._stored[schema], schema = stored, TableView(unshredded(stored.root))
        self.view = schema if isinstance(schema, TableView) else None
        self.choose: Callable[[str], ArrowField]  # gives a schema with only the named column
        if isinstance(schema, TableView):
            unshreds = query.properties.unshred_variants
            chosen, self._keys = (
                Selected(schema.root, {})
                if query.columns is None
                else select_with_keys(schema.root, query.columns, unshreds)
            )
            if chosen.metadata and query.properties.calendar != "stored":
                chosen = chosen.replace(metadata=without_calendar(chosen.metadata))
            self.chosen, self.choose = chosen, chooser(schema.root, unshreds)
        else:
            self._known[schema, frozenset()] = own = OwnLayout(schema, query)
            self.chosen, self.choose = own.root, own.choose

    def of(self, rows: RowSelection) -> FileLayout:
        return self.of_file(fragment_of(rows))

    def of_file(self, file: Fragment) -> FileLayout:
        return self.of_footer(file.name, file.metadata, file.stored_keys)

    def of_footer(
        self, name: str | None, metadata: FileMetaData, stored_keys: frozenset[str] = frozenset()
    ) -> FileLayout:
        """Raises if the file cannot be read as the view."""
        key = metadata, stored_keys
        if (layout := self._known.get(key)) is None:
            with naming(name):
                layout = self._make(*key)
            if len(self._known) == _MOST_LAYOUTS:  # Each holds a footer.
                self._known.clear()
            self._known[key] = layout
        return layout

    def _make(self, metadata: FileMetaData, stored_keys: frozenset[str]) -> FileLayout:
        assert self.view is not None
        stored = self._stored.get(metadata) or project(metadata, None, self._properties)
        names = (field.name for field in self.view.constants)
        constants = {name: place for place, name in enumerate(names) if name not in stored_keys}
        last = next(reversed(self._known.values()), None)
        is_alike = isinstance(last, ViewLayout) and last.also_serves(metadata, stored)
        if last and is_alike and last.constants == constants:
            return last
        selected, unshreds = Selected(self.chosen, self._keys), self._properties.unshred_variants
        return ViewLayout(metadata, stored, self.view, selected, constants, unshreds)


def _with_variants(metadata: FileMetaData, query: Query) -> Projection | None:
    """The top-level fields that the query needs, if it unshreds variants among them."""
    if query.leaves is not None or not query.properties.unshred_variants:
        return None
    if not metadata.may_have_variants:
        return None
    names = None
    if query.columns is not None:
        starts = [starts_of(name) for name in query.named_columns]
        names = metadata.fields_among(list(chain.from_iterable(starts)))
        if any(map(set(names).isdisjoint, starts)):
            names = None  # The whole schema suggests what an unknown name may have meant.
    stored = project(metadata, names, query.properties)
    return stored if has_variants(stored.root) else None


def layout_key(metadata: FileMetaData) -> tuple[object, ...]:
    return metadata.encoded_schema, metadata.provenance

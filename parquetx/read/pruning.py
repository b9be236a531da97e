"""Narrows row groups down to their matching rows, by the cheapest means first."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Protocol, TypeAlias

from parquetx._core.filter.bloom import bloom_filter_extents, passes_bloom_filter
from parquetx._core.filter.bounds import judge_row_group, prune_pages
from parquetx._core.filter.condition import Condition
from parquetx._core.filter.row_filter import dictionary_decides, prune, search_dictionaries
from parquetx._core.read.extents import dictionary_extent, index_extents
from parquetx._core.read.row_selection import RowSelection
from parquetx._core.runtime.budget import MemoryBudget
from parquetx.read.fetching import prefetch, prefetch_pages

# Once the page index leaves less than this part of a chunk, its rows are tested right away.
_SHARE_WORTH_A_DICTIONARY = 0.25
# Each candidate has a bitmap, and two while its values are tested. So only some are held at once.
_MOST_CANDIDATE_BYTES = 8 << 20
_CANDIDATE_OVERHEAD = 512


class Observer(Protocol):
    def note_left(self, stage: str, left: list[RowSelection]) -> None:
        """A stage leaves these rows, besides any that it has left before."""

    def note_read(self, stage: str, pairs: list[tuple[RowSelection, Condition]]) -> None:
        """A stage reads the dictionaries or the values of these rows."""


class RowTest(Protocol):
    """What no single column decides. It is tried last, on the rows that conditions leave."""

    conditions: list[Condition]  # on the columns that it may read

    def keep(self, groups: list[RowSelection], pruner: "Pruner") -> list[RowSelection]:
        """The matching rows of each."""


class AnyOf:
    """Within an alternative, lists of requirements of which one must hold, or else none."""

    __slots__ = ("conditions", "is_negated", "ways")

    def __init__(self, ways: "list[list[Requirement]]", is_negated: bool = False) -> None:
        self.ways, self.is_negated = ways, is_negated
        self.conditions: list[Condition] = [each for way in ways for each in conditions_in(way)]


Requirement: TypeAlias = Condition | AnyOf | RowTest
# Some rows, and the lists of requirements of which one must hold for them.
_Search: TypeAlias = tuple[RowSelection, Iterable[list[Requirement]]]


class _Candidate:
    """The rows of a row group that one alternative may accept, and what is left to check."""

    __slots__ = ("choices", "conditions", "number", "rows", "tests")

    def __init__(self, number: int, rows: RowSelection, requirements: list[Requirement]) -> None:
        self.number, self.rows = number, rows
        self.conditions = [each for each in requirements if isinstance(each, Condition)]
        self.choices = [each for each in requirements if isinstance(each, AnyOf)]
        self.tests = [each for each in requirements if not isinstance(each, Condition | AnyOf)]


class Pruner:
    def __init__(
        self, threads: int, budget: MemoryBudget, most_decoded: int, observer: Observer | None
    ) -> None:
        self._run, self._observer = (threads, budget), observer
        self._room = min(_MOST_CANDIDATE_BYTES, most_decoded // 4)

    def prune(self, searches: Iterable[_Search]) -> list[RowSelection]:
        """The matching rows of those that have any."""
        return list(self._matches(searches, True, self._observer).values())

    def _matches(
        self, searches: Iterable[_Search], reads_pages: bool, observer: Observer | None = None
    ) -> dict[int, RowSelection]:
        """By the position of their search. Unless it `reads_pages`, they may be too many."""
        stages = {"bloom filter": _by_bloom_filters, "page index": self._by_page_index}
        if reads_pages:
            stages |= {"dictionary": self._by_dictionaries, "values": self._by_values}
        matches: dict[int, RowSelection] = {}
        for candidates in self._by_statistics(searches):
            _note_left(observer, "statistics", candidates)
            for name, stage in stages.items():
                candidates = stage(candidates)
                _note_left(observer, name, candidates)
            for candidate in candidates:
                earlier = matches.get(candidate.number)
                rows = candidate.rows
                matches[candidate.number] = earlier.union(rows) if earlier else rows
        return matches

    def note_decoded(self, rows: RowSelection, conditions: list[Condition]) -> None:
        """For a RowTest that reads the columns of these conditions itself."""
        if self._observer:
            self._observer.note_read("values", [(rows, condition) for condition in conditions])

    def _by_statistics(self, searches: Iterable[_Search]) -> Iterator[list[_Candidate]]:
        """The candidates in the order of `searches`, as many at a time as there is room for."""
        candidates: list[_Candidate] = []
        size = 0
        for number, (rows, ways) in enumerate(searches):
            for requirements in ways:
                if (undecided := _undecided(rows, requirements)) is None:
                    continue
                needed = _CANDIDATE_OVERHEAD + rows.group_rows // 8
                if candidates and size + needed > self._room:
                    yield candidates
                    candidates, size = [], 0
                candidates.append(_Candidate(number, rows, undecided))
                size += needed
        yield candidates

    def _by_page_index(self, candidates: list[_Candidate]) -> list[_Candidate]:
        prefetch(_pairs(candidates), lambda rows, test: index_extents(rows, test.column, True))
        for candidate in candidates:
            for condition in candidate.conditions:
                candidate.rows = prune_pages(candidate.rows, condition)
        self._by_choices(candidates, reads_pages=False)
        return [candidate for candidate in candidates if candidate.rows.count]

    def _by_choices(self, candidates: list[_Candidate], reads_pages: bool) -> None:
        """Each candidate's next choice is searched with the others', to keep all threads busy."""
        for position in count():
            candidates = [c for c in candidates if position < len(c.choices) and c.rows.count]
            if not candidates:
                return
            pairs = [(candidate, candidate.choices[position]) for candidate in candidates]
            pairs = [pair for pair in pairs if reads_pages or not pair[1].is_negated]
            found = self._matches([(c.rows, choice.ways) for c, choice in pairs], reads_pages)
            for number, (candidate, choice) in enumerate(pairs):
                rows = found.get(number) or candidate.rows.slice(0, 0)
                candidate.rows = candidate.rows.difference(rows) if choice.is_negated else rows

    def _by_dictionaries(self, candidates: list[_Candidate]) -> list[_Candidate]:
        trials = [
            (position, (candidate.rows, condition))
            for position, candidate in enumerate(candidates)
            if candidate.rows.count >= _SHARE_WORTH_A_DICTIONARY * candidate.rows.group_rows
            for condition in candidate.conditions
            if dictionary_decides(candidate.rows, condition)
        ]
        pairs = [pair for _, pair in trials]
        prefetch(pairs, lambda rows, condition: [dictionary_extent(rows, condition.column)])
        if self._observer:
            self._observer.note_read("dictionary", pairs)
        found = search_dictionaries(pairs, *self._run)
        lost = {position for (position, _), match in zip(trials, found, strict=True) if not match}
        return [candidate for position, candidate in enumerate(candidates) if position not in lost]

    def _by_values(self, candidates: list[_Candidate]) -> list[_Candidate]:
        while pending := [c for c in candidates if c.conditions and c.rows.count]:
            pairs = [(candidate.rows, candidate.conditions.pop(0)) for candidate in pending]
            prefetch_pages([(rows, [condition.column]) for rows, condition in pairs])
            if self._observer:
                self._observer.note_read("values", pairs)
            for candidate, rows in zip(pending, prune(pairs, *self._run), strict=True):
                candidate.rows = rows
        self._by_choices(candidates, reads_pages=True)
        while pending := [c for c in candidates if c.tests and c.rows.count]:
            by_test: dict[RowTest, list[_Candidate]] = {}
            for candidate in pending:
                by_test.setdefault(candidate.tests.pop(0), []).append(candidate)
            for test, tested in by_test.items():
                kept = test.keep([candidate.rows for candidate in tested], self)
                for candidate, rows in zip(tested, kept, strict=True):
                    candidate.rows = rows
        return [candidate for candidate in candidates if candidate.rows.count]


def one_of(rows: RowSelection, ways: list[list[Requirement]]) -> list[Requirement]:
    """Where statistics leave no way, one that fails stands for them all."""
    possible = []
    for way in ways:
        if (undecided := _undecided(rows, way)) == []:
            return way
        if undecided:
            possible.append(way)
    return [AnyOf(possible)] if len(possible) > 1 else (possible or ways)[0]


def may_hold(rows: RowSelection, requirements: list[Requirement]) -> bool:
    """As far as statistics tell."""
    return _undecided(rows, requirements) is not None


def _undecided(rows: RowSelection, requirements: list[Requirement]) -> list[Requirement] | None:
    """Those that statistics leave open. None if they show that one fails."""
    left = []
    for each in requirements:
        verdict = judge_row_group(rows, each) if isinstance(each, Condition) else None
        if verdict is None:
            left.append(each)
        elif not verdict:
            return None
    return left


def _note_left(observer: Observer | None, stage: str, candidates: list[_Candidate]) -> None:
    if observer:
        observer.note_left(stage, [candidate.rows for candidate in candidates])


def conditions_in(requirements: list[Requirement]) -> Iterator[Condition]:
    for each in requirements:
        yield from [each] if isinstance(each, Condition) else each.conditions


def _by_bloom_filters(candidates: list[_Candidate]) -> list[_Candidate]:
    prefetch(_pairs(candidates), bloom_filter_extents)
    return [
        candidate
        for candidate in candidates
        if all(passes_bloom_filter(candidate.rows, test) for test in candidate.conditions)
    ]


def _pairs(candidates: list[_Candidate]) -> list[tuple[RowSelection, Condition]]:
    return [(candidate.rows, test) for candidate in candidates for test in candidate.conditions]

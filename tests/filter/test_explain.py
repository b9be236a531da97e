"""The figures of `explain`, against the pages' headers and against what a read takes."""

import pytest

import parquetx as px
from tests.filter.files import (
    GROUP_ROWS,
    GROUPS,
    ORDERS,
    ROWS,
    Recorder,
    by_duckdb,
    by_parquetx,
    by_pyarrow,
    page_spans,
    places,
)

KEY = ORDERS["key"][12_345].as_py()
BLOOM_FILTER = {"key": {"ndv": GROUP_ROWS, "fpp": 0.0001}}

READS = [
    {},
    {"filters": [("id", "==", 7500)]},
    {"filters": [("id", "<", 0)]},
    {"filters": [("id", ">=", 15_000)], "columns": ["price"]},
    {"filters": [("key", "==", KEY)], "columns": ["price"]},
    {"filters": [("key", "==", KEY), ("price", "!=", 0.5)], "columns": []},
    {"filters": [("kind", "==", "k5")], "columns": ["id"]},
    {"filters": [[("id", "==", 10)], [("key", "==", KEY), ("id", ">", 12_000)]]},
    {"filters": [("price", ">", 0.5)], "columns": ["id"], "limit": 3},
    {"offset": 8999, "limit": 1002},
    {"filters": [("id", "!=", 7)], "limit": 0},
]


def cost(spans, pages):
    """Data pages and bytes."""
    data_pages = [place for place in pages if place.page != "dictionary"]
    return len(data_pages), sum(spans[place][1] - spans[place][0] for place in pages)


@pytest.fixture(params=[by_pyarrow, by_parquetx], scope="module")
def data(request):
    return request.param(write_page_index=True, bloom_filter_options=BLOOM_FILTER)


@pytest.mark.parametrize("arguments", READS, ids=str)
def test_it_counts_what_a_read_takes(data, arguments):
    recorder = Recorder(data)
    table = recorder.file.read(**arguments)
    taken = recorder.pages_read()
    explanation = px.explain(data, **arguments)
    assert explanation.rows == table.num_rows
    assert explanation.read[2:] == cost(recorder.spans, taken)
    parts = [explanation.read, *explanation.skipped.values()]
    assert tuple(map(sum, zip(*parts, strict=True))) == explanation.total
    assert min(map(min, parts)) >= 0


def test_statistics_and_page_index(data):
    spans = page_spans(data)
    explanation = px.explain(data, ["price"], filters=[("id", "==", 7500)])
    others = set().union(*(places("id price", group) for group in (0, 2, 3)))
    assert explanation.total == (1, GROUPS, *cost(spans, others | places("id price", 1)))
    assert explanation.skipped == {
        "statistics": (0, 3, *cost(spans, others)),
        "page index": (0, 0, *cost(spans, places("id price", 1, [0, 1, 3, 4]))),
    }
    assert explanation.read == (1, 1, *cost(spans, places("id price", 1, [2])))


def test_bloom_filter_and_values(data):
    spans = page_spans(data)
    skipped = px.explain(data, ["price"], filters=[("key", "==", KEY)]).skipped
    others = set().union(*(places("key price", group) for group in (0, 1, 3)))
    assert skipped == {
        "bloom filter": (0, 3, *cost(spans, others)),
        "values": (0, 0, *cost(spans, places("price", 2, [0, 1, 3, 4]))),
    }


@pytest.mark.parametrize("has_index", [True, False])
def test_a_dictionary_spares_all_but_itself(has_index):
    data = by_pyarrow(write_page_index=has_index)
    others = set().union(*(places("id kind", group) for group in (0, 1, 3)))
    skipped = px.explain(data, ["id"], filters=[("kind", "==", "k5")]).skipped
    assert skipped == {"dictionary": (0, 3, *cost(page_spans(data), others))}


def test_a_column_that_statistics_decide(data):
    skipped = px.explain(data, ["price"], filters=[("id", ">=", 0)]).skipped
    ids = set().union(*(places("id", group) for group in range(GROUPS)))
    assert skipped == {"statistics": (0, 0, *cost(page_spans(data), ids))}


def test_row_groups_that_a_limit_keeps_from_the_filter(data):
    skipped = px.explain(data, [], filters=[("price", ">", 0.5)], limit=1).skipped
    later = set().union(*(places("price", group) for group in (1, 2, 3)))
    assert skipped == {"offset and limit": (0, 3, *cost(page_spans(data), later))}


def test_pages_are_counted_by_their_headers_without_an_index():
    data = by_pyarrow(write_page_index=False)
    explanation = px.explain(data, ["price"], offset=7500, limit=501)
    assert explanation.read == (1, 1, *cost(page_spans(data), places("price", 1, [2, 3])))


def test_a_writer_that_does_not_count_its_pages(tmp_path):
    data = by_duckdb(ORDERS.to_reader(2048), tmp_path, "ROW_GROUP_SIZE 4096")
    spans = page_spans(data)
    assert px.explain(data).total[2:] == cost(spans, spans)


def test_a_row_group_named_twice_counts_twice(data):
    once, twice = (
        px.explain(data, filters=[("id", "<", 10)], row_groups=groups) for groups in ([0], [0, 0])
    )
    assert twice.rows == 20
    assert twice.read[1:] == tuple(2 * figure for figure in once.read[1:])


def test_files_of_a_dataset(tmp_path):
    data = by_pyarrow()
    for day, content in enumerate([data, data, by_pyarrow(ORDERS[:10])]):
        (tmp_path / f"day={day}").mkdir()
        (tmp_path / f"day={day}" / "0.parquet").write_bytes(content)
    explanation = px.explain(tmp_path, filters=[("day", ">", 0), ("id", "==", ROWS - 1)])
    assert explanation.skipped["partition"] == (1, 0, 0, len(data))
    assert explanation.skipped["statistics"][:2] == (1, GROUPS)
    assert (explanation.total.files, explanation.read[:2], explanation.rows) == (3, (1, 1), 1)


def test_text(data):
    explanation = px.explain(data, ["id"], filters=[("id", "<", GROUP_ROWS)])
    assert [line.split() for line in str(explanation).splitlines()] == [
        ["files", "row", "groups", "pages", "bytes"],
        ["total", "1", "4", "20", f"{explanation.total.bytes:,}"],
        [
            "skipped",
            "by",
            "statistics",
            "0",
            "3",
            "15",
            f"{explanation.skipped['statistics'].bytes:,}",
        ],
        ["read", "1", "1", "5", f"{explanation.read.bytes:,}"],
        ["rows", "in", "the", "result:", "5,000"],
    ]

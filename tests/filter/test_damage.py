"""Damaged page indexes and bloom filters.

Neither has a checksum. A bound or a bit that changes into another valid one can hide rows, but
nothing may give a row that does not match, or a value of another row.
"""

import contextlib
import random

import pyarrow as pa
import pytest

import parquetx as px
from tests.filter.files import by_parquetx, by_pyarrow, rows_where, with_footer
from tests.support.inspect_file import InspectedFile

ROWS = 600
TABLE = pa.table(
    {
        "id": range(ROWS),
        "kind": [None if row % 9 == 0 else f"k{row // 40:02}" for row in range(ROWS)],
        "list": [[row] * (row % 3) for row in range(ROWS)],
    }
)
RECORDS = TABLE.to_pylist()
OPTIONS = {
    "max_rows_per_page": 50,
    "write_page_index": True,
    "bloom_filter_options": {"id": {"ndv": ROWS}, "kind": {"ndv": 20}},
}
FILTERS = [
    ([("id", "in", [3, 270, 599])], [3, 270, 599]),
    ([("kind", "==", "k07")], [row for row in range(280, 320) if row % 9]),
    ([("kind", "is null"), ("id", ">", 570)], [576, 585, 594]),
]


@pytest.fixture(params=[by_pyarrow, by_parquetx], scope="module")
def data(request):
    return request.param(TABLE, **OPTIONS)


def span(chunk, part):
    holder = chunk.meta_data if part == "bloom_filter" else chunk
    return getattr(holder, f"{part}_offset"), getattr(holder, f"{part}_length")


def spans(data, part):
    chunks = InspectedFile(data).footer.row_groups[0].columns
    return [span(chunk, part) for chunk in chunks if span(chunk, part)[0]]


def replaced(data, offset, new):
    return data[:offset] + new + data[offset + len(new) :]


def mutations(data, part, count):
    rng, places = random.Random(part), spans(data, part)
    for _ in range(count):
        start, size = rng.choice(places)
        offset = start + rng.randrange(min(size, rng.choice([16, size])))
        byte = rng.choice([data[offset] ^ 1 << rng.randrange(8), rng.randrange(256), 0, 255])
        yield replaced(data, offset, bytes([byte]))


def assert_all_rows_are_found(data):
    for filters, rows in FILTERS:
        assert px.read_table(data, filters=filters).to_pylist() == [RECORDS[row] for row in rows]


@pytest.mark.parametrize("part", ["offset_index", "column_index", "bloom_filter"])
def test_mutations_never_give_a_wrong_row(data, part):
    for damaged in mutations(data, part, 150):
        file = px.ParquetFile(damaged)
        for filters, rows in FILTERS:
            with contextlib.suppress(px.CorruptFileError if part == "offset_index" else ()):
                table = file.read(filters=filters, row_index="row")
                found = table["row"].to_pylist()
                assert set(found) <= set(rows)
                assert table.to_pylist() == [RECORDS[row] | {"row": row} for row in found]
                assert file.explain(filters=filters).rows == len(found)


def test_a_mutated_offset_index_gives_the_right_rows_by_position_or_an_error(data):
    rng, refusals = random.Random(0), 0
    for damaged in mutations(data, "offset_index", 400):
        rows = sorted(rng.sample(range(ROWS), 4))
        try:
            assert px.ParquetFile(damaged).take(rows).to_pylist() == [RECORDS[row] for row in rows]
        except px.CorruptFileError:
            refusals += 1
    assert refusals < 100


@pytest.mark.parametrize("column", range(3))
def test_a_page_that_starts_at_another_row_than_its_index_says(data, column):
    file = InspectedFile(data)
    chunk = file.chunk(column)
    index = file.offset_index(chunk)
    location = index.page_locations[5]
    location.first_row_index += 1
    damaged = replaced(data, chunk.offset_index_offset, index.encode())
    with pytest.raises(px.CorruptFileError, match=f"offset index.*'{TABLE.column_names[column]}"):
        px.ParquetFile(damaged).take([location.first_row_index + 1])


@pytest.mark.parametrize("part", ["offset_index", "column_index", "bloom_filter"])
@pytest.mark.parametrize("byte", [b"\0", b"\xff", b"\x19"])
def test_one_that_is_overwritten_is_ignored(data, part, byte):
    for start, size in spans(data, part):
        data = replaced(data, start, byte * size)
    assert_all_rows_are_found(data)


@pytest.mark.parametrize("part", ["offset_index", "column_index", "bloom_filter"])
@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("offset", -1),
        ("offset", 4),
        ("offset", 2**63 - 1),
        ("length", -1),
        ("length", 5),
        ("length", 2**31 - 1),
    ],
)
def test_one_that_is_misplaced_is_ignored(data, part, field, value):
    def edit(footer):
        for chunk in footer.row_groups[0].columns:
            setattr(chunk.meta_data if part == "bloom_filter" else chunk, f"{part}_{field}", value)

    assert_all_rows_are_found(with_footer(data, edit))


def test_a_bloom_filter_whose_header_has_another_size_is_ignored(data):
    start, _ = spans(data, "bloom_filter")[0]
    assert data[start : start + 3] == b"\x15\x80\x10"  # 1,024 bytes
    assert_all_rows_are_found(replaced(data, start + 2, b"\x08"))


def test_a_bloom_filter_without_a_stated_length_is_used(data):
    def edit(footer):
        footer.row_groups[0].columns[1].meta_data.bloom_filter_length = None

    data = with_footer(data, edit)
    assert_all_rows_are_found(data)
    assert list(px.explain(data, filters=[("kind", "==", "k075")]).skipped) == ["bloom filter"]


def test_pages_that_are_called_null_for_lack_of_statistics(data):
    file = InspectedFile(data)
    index = file.column_index(file.chunk(1))
    count = len(index.null_pages)
    index.null_pages, index.null_counts = [True] * count, [-1] * count
    index.min_values = index.max_values = [b""] * count
    damaged = replaced(data, file.chunk(1).column_index_offset, index.encode())
    assert rows_where(damaged, *FILTERS[1][0]) == FILTERS[1][1]

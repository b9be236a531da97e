"""What `merge` keeps, and what it refuses."""

import contextlib
import io
import os
import random
import resource

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.lowlevel import FileWriter
from tests.support.corpus import corpus_file
from tests.support.inspect_file import InspectedFile


def numbers(start, count=3000):
    ids = range(start, start + count)
    texts = [f"name {id % 50 * 2 + start}" for id in ids]
    return pa.table({"id": ids, "name": texts, "list": [[id] * (id % 3) for id in ids]})


def written(table, **options):
    file = io.BytesIO()
    pq.write_table(table, file, **options)
    return file.getvalue()


def merged(*sources):
    file = io.BytesIO()
    px.merge(sources, file)
    return file.getvalue()


def read(data):
    return pq.ParquetFile(io.BytesIO(data)).read()


def with_changed_footer(file):
    footer = file.footer.encode()
    return file.data[: file.footer_offset] + footer + len(footer).to_bytes(4, "little") + b"PAR1"


def test_statistics_indexes_and_sorting_columns_are_kept():
    options = {"write_page_index": True, "row_group_size": 2000, "max_rows_per_page": 300}
    sources = [
        written(numbers(0), sorting_columns=[pq.SortingColumn(0, False, True)], **options),
        written(numbers(5000), compression="zstd", data_page_version="2.0", **options),
    ]
    result = InspectedFile(merged(*sources))
    assert read(result.data) == pa.concat_tables([numbers(0), numbers(5000)])
    groups = [(f, group) for f in map(InspectedFile, sources) for group in f.footer.row_groups]
    for group, (source, before) in zip(result.footer.row_groups, groups, strict=True):
        assert [*map(vars, group.sorting_columns or ())] == [
            *map(vars, before.sorting_columns or ())
        ]
        assert group.file_offset == result.pages(group.columns[0])[0].offset
        for new, old in zip(group.columns, before.columns, strict=True):
            assert vars(new.meta_data.statistics) == vars(old.meta_data.statistics)
            assert vars(result.column_index(new)) == vars(source.column_index(old))
            assert new.meta_data.data_page_offset == result.data_pages(new)[0].offset
            for page, location, old_location in zip(
                result.data_pages(new),
                result.offset_index(new).page_locations,
                source.offset_index(old).page_locations,
                strict=True,
            ):
                assert vars(location) == vars(old_location) | {"offset": page.offset}
                assert location.compressed_page_size == page.header_size + len(page.body)


def test_bloom_filters_are_kept(tmp_path):
    paths = [str(tmp_path / name) for name in ("first", "second", "merged")]
    for path, start in zip(paths, (0, 1000), strict=False):
        duckdb.from_arrow(numbers(start)).write_parquet(path)
    px.merge(paths[:2], paths[2])
    for name, excluded in [("name 4", [0, 1]), ("name 1004", [1, 0]), ("name 5", [1, 1])]:
        probe = "select bloom_filter_excludes from parquet_bloom_probe(?, 'name', ?)"
        assert [flag for (flag,) in duckdb.execute(probe, [paths[2], name]).fetchall()] == excluded
        count = "select count(*) from read_parquet(?) where name = ?"
        assert duckdb.execute(count, [paths[2], name]).fetchall() == [(60 * excluded.count(0),)]


def test_a_bloom_filter_without_a_length_is_kept():
    (path,) = corpus_file("apache").rglob("data_index_bloom_encoding_stats.parquet")
    source, result = InspectedFile(path.read_bytes()), InspectedFile(merged(path, path))
    old, new = source.chunk().meta_data, result.chunk(0, 1).meta_data
    assert new.bloom_filter_length > 1024
    stored = source.data[old.bloom_filter_offset :][: new.bloom_filter_length]
    assert result.data[new.bloom_filter_offset :].startswith(stored)


@pytest.mark.parametrize("offset", [-1, 4, 10**9])
def test_indexes_and_filters_that_are_not_there_are_left_out(offset):
    file = InspectedFile(written(numbers(0), write_page_index=True))
    file.chunk().offset_index_offset = file.chunk().meta_data.bloom_filter_offset = offset
    result = InspectedFile(merged(with_changed_footer(file)))
    chunk = result.chunk()
    assert chunk.offset_index_offset is chunk.column_index_offset is None
    assert chunk.meta_data.bloom_filter_offset is None
    assert result.offset_index(result.chunk(1))
    assert read(result.data) == numbers(0)


def test_bounds_in_an_order_that_is_not_known_are_left_out():
    file = InspectedFile(written(numbers(0), write_page_index=True))
    file.footer.column_orders = None
    result = InspectedFile(merged(with_changed_footer(file)))
    assert result.chunk(0).meta_data.statistics.max_value == (2999).to_bytes(8, "little")
    assert vars(result.chunk(1).meta_data.statistics) == {"null_count": 0}
    assert result.chunk(1).column_index_offset is None


def test_pages_that_need_their_writers_name_are_refused():
    table = pa.table({"a": [7] * 1000})
    file = InspectedFile(written(table, data_page_version="2.0", use_dictionary=False))
    file.footer.created_by = "parquet-cpp version 1.5.1-SNAPSHOT"
    assert read(merged(with_changed_footer(file))) == table
    (page,) = file.pages(file.chunk())
    page.details.is_compressed = False
    file.data = b"PAR1" + page.header.encode() + file.data[4 + page.header_size :]
    assert read(with_changed_footer(file)) == table
    with pytest.raises(px.UnsupportedError, match="rewrite the file"):
        merged(with_changed_footer(file))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_metadata_gives_an_error_or_a_whole_footer():
    source = written(numbers(0, 20), write_page_index=True, store_schema=False)
    start, rng = InspectedFile(source).chunk().column_index_offset, random.Random(0)
    for _ in range(1500):
        damaged, result = bytearray(source), None
        damaged[rng.randrange(start, len(source))] = rng.randrange(256)
        with contextlib.suppress(px.ParquetError):
            result = merged(source, damaged)
        assert result is None or px.ParquetFile(result).read_row_group(0).num_rows == 20


def test_files_of_different_writers(tmp_path):
    table, paths = numbers(0), [tmp_path / name for name in "abcd"]
    pl.from_arrow(table).write_parquet(paths[0])
    pq.write_table(table, paths[1])
    px.write_table(table, paths[2])
    duckdb.from_arrow(table).write_parquet(str(paths[3]))
    result = merged(*paths)
    assert read(result).to_pydict() == pa.concat_tables([table] * 4).to_pydict()
    assert pl.read_parquet(result).equals(pl.concat([pl.from_arrow(table)] * 4))


def test_metadata_is_kept_unless_sources_disagree():
    table = pa.table({"at": pa.array([1], pa.timestamp("us", "Europe/Oslo"))})
    sources = [written(table.replace_schema_metadata({"same": "1", "other": v})) for v in "ab"]
    assert read(merged(*sources)).schema == table.schema
    assert read(merged(*sources)).schema.metadata == {b"same": b"1"}
    assert read(merged(sources[0], sources[0])).schema.metadata == {b"same": b"1", b"other": b"a"}


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        ({"a": [1.5], "b": [1]}, r"'optional int64 a'.*'optional double a'"),
        ({"a": [1]}, r"'optional int64 b'.*no such field"),
        ({"b": [1], "a": [1]}, r"'optional int64 a'.*'optional int64 b'"),
        ({"a": [1], "b": pa.array([1], pa.duration("s"))}, r"int64.*duration.*column 'b'"),
    ],
)
def test_differing_schemas_are_named(other, difference):
    with pytest.raises(px.SchemaError, match=difference) as caught:
        merged(written(pa.table({"a": [1], "b": [1]})), written(pa.table(other)))
    assert caught.value.file == "source 1"


def test_append_in_place_and_failure(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(written(numbers(0)))
    px.merge([path, written(numbers(7)), path], path)
    before = path.read_bytes()
    assert read(before) == pa.concat_tables(map(numbers, (0, 7, 0)))
    for wrong in (tmp_path / "missing", before[:-1], written(pa.table({"a": [1]}))):
        with pytest.raises((px.ParquetError, FileNotFoundError)):
            px.merge([path, wrong], path)
        assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_sources_are_open_one_at_a_time(tmp_path):
    path = tmp_path / "file"
    pq.write_table(pa.table({"a": [os.urandom(70_000)]}), path, write_statistics=False)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    highest = max(map(int, os.listdir("/dev/fd")))
    resource.setrlimit(resource.RLIMIT_NOFILE, (highest + 10, limits[1]))
    try:
        px.merge([path] * (highest + 100), tmp_path / "merged")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert pq.read_metadata(tmp_path / "merged").num_rows == highest + 100


def test_sources_must_be_a_list_of_files():
    with pytest.raises(TypeError, match="a list of paths or files"):
        px.merge(written(numbers(0)), io.BytesIO())
    with pytest.raises(ValueError, match="no sources"):
        merged()


@pytest.mark.parametrize("member", ["size", "offset"])
def test_references_that_may_point_into_their_own_file(member):
    schema = f"message m {{ required group blob (FILE) {{ optional int64 {member}; }} }}"
    with FileWriter(source := io.BytesIO(), schema) as writer:
        writer.next_row_group().next_column().write_batch([4], def_levels=[1])
    if member == "offset":
        with pytest.raises(px.UnsupportedError, match=r"FILE .*column 'blob'"):
            merged(source, source)
    else:
        assert px.read_table(merged(source, source))["blob"].to_pylist() == [{"size": 4}] * 2

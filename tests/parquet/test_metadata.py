"""The metadata objects show what pyarrow's show."""

import io
import itertools
import pickle
import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import parquetx as px
from parquetx.parquet.metadata import FileMetaData
from parquetx.parquet.sorting import SortingColumn
from tests.support import handmade
from tests.support.corpus import corpus_file, corpus_names
from tests.support.handmade import BYTE_ARRAY, FIXED, I64, INT32, INT64, INT96, Chunk, column

WRONG_DECIMAL_BOUNDS = (
    "apache/fixed_length_decimal.parquet",
    "apache/fixed_length_decimal_legacy.parquet",
    "wild/datafusion-comet/dec-in-fixed-len.parquet",
)
WIDE_DECIMALS = (
    "wild/drill/parquet_v2_logical_types_simple.parquet",
    "wild/drill/parquet_v2_logical_types_simple_nodict.parquet",
)
WRONG_ROW_COUNT = "apache/repeated_no_annotation.parquet"
SPARK_2_DATES = (
    "wild/datafusion-comet/before_1582_date_v2_4_5.snappy.parquet",
    "wild/datafusion-comet/before_1582_timestamp_micros_v2_4_5.snappy.parquet",
)
CONTRADICTORY = ("wild/parquet-dotnet/legacy_primitives_collection_arrays.parquet",)
# What pyarrow gets wrong, each with a test of the right value.
EXCUSED = {
    **{name: {"min", "max"} for name in WIDE_DECIMALS},
    **{name: {"min", "max", "min_raw", "max_raw"} for name in SPARK_2_DATES},
    WRONG_ROW_COUNT: {"num_rows"},
}
FAULTY_WRITERS = r"parquet-mr (\(|version 1\.\d\.)|parquet-cpp(-arrow version [45]\.| )"
STATISTICS = {"min", "max", "min_raw", "max_raw", "null_count", "distinct_count"}
DERIVED = {"has_min_max", "has_null_count", "has_distinct_count", "num_values", "text"}
NESTED = ("schema", "logical_type", "statistics", "geo_statistics")


def both(source):
    theirs = pq.read_metadata(pa.BufferReader(source) if isinstance(source, bytes) else source)
    return FileMetaData(px.read_metadata(source)), theirs


def written(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


def outcome(function, *arguments):
    """As text, which tells 1 from 1.0, and takes NaN for equal to NaN."""
    try:
        value = function(*arguments)
    except (NotImplementedError, OverflowError, ValueError) as error:
        return type(error)
    return re.sub(r"<[\w.]+\.(\w+) object at \w+>", r"\1", repr(value))


def differences(ours, theirs):
    """The names of the attributes and methods that give something else."""
    found = set()
    for name in dir(theirs):
        if name in NESTED:
            pair = getattr(ours, name), getattr(theirs, name)
            if None not in pair:
                found |= differences(*pair)
            elif pair != (None, None):
                found.add(name)
        elif name in ("to_dict", "to_json", "__repr__", "__str__"):
            if outcome(getattr(ours, name)) != outcome(getattr(theirs, name)):
                found.add("text")
        elif name == "metadata":
            found |= set() if ours.metadata == theirs.metadata else {name}
        elif callable(getattr(type(theirs), name)):
            assert name.startswith("_") or hasattr(ours, name)
        elif name[0] != "_" and outcome(getattr, ours, name) != outcome(getattr, theirs, name):
            found.add(name)
    return found


def all_differences(ours, theirs):
    """`to_dict` covers every chunk, so some are enough for the attributes one by one."""
    found = differences(ours, theirs)
    columns = range(min(theirs.num_columns, 60))
    for index in columns:
        found |= differences(ours.schema[index], theirs.schema[index])
    for index in range(min(theirs.num_row_groups, 2)):
        group, expected = ours.row_group(index), theirs.row_group(index)
        found |= differences(group, expected)
        for position in columns[: expected.num_columns]:
            found |= differences(group.column(position), expected.column(position))
    return found


def all_statistics(ours, theirs):
    for group, index in itertools.product(range(ours.num_row_groups), range(ours.num_columns)):
        pair = [file.row_group(group).column(index).statistics for file in (ours, theirs)]
        if pair[0] is not None:
            yield pair


@pytest.mark.parametrize("name", corpus_names())
def test_corpus(name):
    path = corpus_file(name)
    try:
        pq.read_metadata(path)
    except (pa.ArrowException, OSError):
        pytest.skip("pyarrow does not open it")
    ours, theirs = both(path)
    if name in CONTRADICTORY or re.match(FAULTY_WRITERS, theirs.created_by):
        assert all_differences(ours, theirs) <= STATISTICS | DERIVED
        for shown, expected in all_statistics(ours, theirs):
            assert all(getattr(shown, n) is None for n in differences(shown, expected) - DERIVED)
    else:
        excused = EXCUSED[name] | {"text"} if name in EXCUSED else set()
        assert all_differences(ours, theirs) == excused


@pytest.mark.parametrize("name", corpus_names(folders=("apache",)))
def test_arrow_schemas(name):
    path = corpus_file(name)
    try:
        expected = pq.read_metadata(path).schema.to_arrow_schema()
    except (pa.ArrowException, OSError):
        pytest.skip("pyarrow does not open it")
    schema = FileMetaData(px.read_metadata(path)).schema.to_arrow_schema()
    assert (schema, schema.metadata or {}) == (expected, expected.metadata or {})


@pytest.mark.parametrize("name", WRONG_DECIMAL_BOUNDS)
def test_wrong_bounds_of_old_decimals_are_hidden(name):
    ours, theirs = both(corpus_file(name))
    least = pc.min(pq.read_table(corpus_file(name))[0]).as_py()
    assert theirs.row_group(0).column(0).statistics.min > least
    assert not ours.row_group(0).column(0).statistics.has_min_max


@pytest.mark.parametrize("name", WIDE_DECIMALS)
def test_bounds_of_decimals_in_many_bytes(name):
    ours, _ = both(corpus_file(name))
    indexes = [index for index, leaf in enumerate(ours.schema) if leaf.converted_type == "DECIMAL"]
    for index in indexes:
        statistics = ours.row_group(0).column(index).statistics
        if isinstance(statistics.max_raw, bytes):
            digits = int.from_bytes(statistics.max_raw, signed=True)
            assert statistics.max.as_tuple().digits == Decimal(digits).as_tuple().digits
            assert statistics.max.as_tuple().exponent == -ours.schema[index].scale
    assert indexes


def test_rows_are_counted_in_the_row_groups():
    path = corpus_file(WRONG_ROW_COUNT)
    assert both(path)[0].num_rows == len(pq.read_table(path)) == 6


@pytest.mark.parametrize("options", [{}, {"version": "1.0", "store_decimal_as_integer": True}])
def test_each_type(sample, options):
    try:
        data = written(pa.table({"a": sample}), **options)
    except (pa.ArrowException, OSError):
        pytest.skip("pyarrow does not write it")
    ours, theirs = both(data)
    assert all_differences(ours, theirs) == set()
    # pyarrow forgets that the keys are sorted if a map's values are nested.
    is_sorted_map = pa.types.is_map(sample.type) and sample.type.keys_sorted
    expected = pa.schema({"a": sample.type}) if is_sorted_map else theirs.schema.to_arrow_schema()
    assert ours.schema.to_arrow_schema() == expected


def with_statistics(leaf, statistics, writer="other", order=1):
    chunk = Chunk([], metadata={5: I64(2), 12: {3: I64(0)} | statistics})
    orders = None if order is None else [{order: {}}]
    return handmade.parquet_file([leaf], [chunk], rows=2, footer={3: I64(2), 6: writer, 7: orders})


LEAVES = {
    "int32": column("a"),
    "uint32": column("a", converted=13),
    "string": column("a", type=BYTE_ARRAY, converted=handmade.UTF8),
    "fixed": column("a", type=FIXED, extra={2: 4}),
    "int96": column("a", type=INT96),
    "null": column("a", extra={10: {11: {}}}),
}
WRITERS = (
    *(None, "other version 1", "parquet-mr", "parquet-cpp version 1.2.0"),
    *(f"parquet-mr version {version} (build 1)" for version in ("1.6.0", "1.8.1", "1.10.0")),
)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("leaf", LEAVES)
def test_which_statistics_are_trusted(leaf, writer):
    pairs = [(), ((2, 1),), ((6, 5),), ((2, 1), (6, 5))]
    for order, ids, greatest in itertools.product((None, 1, 2, 9), pairs, (b"aaaa", b"bbbb")):
        fields = {
            id: bound for pair in ids for id, bound in zip(pair, (b"aaaa", greatest), strict=True)
        }
        ours, theirs = both(with_statistics(LEAVES[leaf], fields, writer, order))
        assert ours.to_dict() == theirs.to_dict(), (order, fields)


@pytest.mark.parametrize("leaf", ["int32", "fixed"])
def test_a_bound_of_the_wrong_size_is_none(leaf):
    data = with_statistics(LEAVES[leaf], {5: b"abcd", 6: b"a"})
    statistics = FileMetaData(px.read_metadata(data)).row_group(0).column(0).statistics
    assert (statistics.has_min_max, statistics.min, statistics.num_values) == (False, None, 2)


@pytest.mark.parametrize(
    "leaf",
    [
        *(column("a", type=BYTE_ARRAY, converted=id) for id in (4, 19, 20)),
        *(column("a", type=BYTE_ARRAY, extra={10: {18: {1: "x", 2: id}}}) for id in range(5)),
        column("a", type=INT64, converted=9, extra={9: 7}),
        column("a", type=INT32, converted=handmade.DECIMAL, extra={7: 1, 8: 3}),
        handmade.group(
            "a",
            handmade.OPTIONAL,
            column("metadata", type=BYTE_ARRAY),
            column("value", type=BYTE_ARRAY),
            extra={10: {16: {1: handmade.I8(1)}}},
        ),
    ],
)
def test_rare_annotations(leaf):
    assert all_differences(*both(handmade.parquet_file([leaf]))) == set()


def test_a_chunk_without_metadata_is_named():
    data = handmade.parquet_file([column("a")], [Chunk([], outer={3: None})], rows=1)
    with pytest.raises(pa.ArrowInvalid, match=r"no metadata \(row group 0, column 'a'\)"):
        FileMetaData(px.read_metadata(data)).row_group(0).column(0)


def parts(metadata):
    chunk = metadata.row_group(0).column(0)
    schema = metadata.schema
    return [metadata, schema, schema[0], metadata.row_group(0), chunk, chunk.statistics]


def test_equality():
    first, again = (parts(both(written(pa.table({"a": [1, 2]})))[0]) for _ in range(2))
    other_values = parts(both(written(pa.table({"a": [1, 3]})))[0])
    other_type = parts(both(written(pa.table({"a": [1.0, 2.0]})))[0])
    assert first == again
    assert [hash(part) for part in first[:2]] == [hash(part) for part in again[:2]]
    assert hash(first[0]) != hash(other_type[0])
    same = [part == other for part, other in zip(first, other_values, strict=True)]
    assert same == [False, True, True, False, False, False]
    assert not any(part.equals(other) for part, other in zip(first, other_type, strict=True))


def test_pickling():
    metadata, _ = both(written(pa.table({"a": [1, 2]})))
    metadata.append_row_groups(metadata)
    for part in [*parts(metadata)[:4], metadata.row_group(1), SortingColumn(1, True)]:
        assert pickle.loads(pickle.dumps(part)) == part


def test_to_and_from_pyarrow():
    ours, theirs = both(written(pa.table({"a": [1, 2], "b": ["x", None]})))
    assert FileMetaData._of(ours) is ours
    assert FileMetaData._of(theirs).to_dict() == theirs.to_dict()
    assert ours._to_pyarrow().equals(theirs)
    assert ours == theirs
    assert SortingColumn(1, True) == pq.SortingColumn(1, True)
    with pytest.raises(TypeError, match="give a FileMetaData, not str"):
        FileMetaData._of("a.parquet")


def test_orderings_name_leaf_columns():
    nested = pa.struct({"x": pa.int8(), "y": pa.list_(pa.int8())})
    schema = pa.schema({"m": pa.map_(pa.int8(), pa.int8()), "s": nested, "z": pa.string()})
    keys = ["z", ("s.y.list.element", "descending"), ("m.key_value.value", "ascending")]
    ours = SortingColumn.from_ordering(schema, keys, "at_start")
    theirs = pq.SortingColumn.from_ordering(schema, keys, "at_start")
    assert repr(ours) == repr(theirs)
    assert SortingColumn.to_ordering(schema, ours) == pq.SortingColumn.to_ordering(schema, theirs)
    with pytest.raises(ValueError, match="'s' not found"):
        SortingColumn.from_ordering(schema, ["s"])
    with pytest.raises(KeyError, match="no column -1"):
        SortingColumn.to_ordering(schema, [SortingColumn(-1)])

"""Deletion vectors, column mapping, paths, versions and features."""

import datetime as dt
import os
import random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, convert_to_deltalake, write_deltalake

import parquetx as px
from parquetx.integrations.delta import log
from tests.integrations.delta.tables import add, create, member, rows_of, scanned, struct_of
from tests.support.variant import written

ROWS, GROUP = 200_000, 30_001
ONE = pa.table({"n": [1]})


@pytest.fixture(scope="module")
def thinned(tmp_path_factory):
    """A table, and its rows. The vector has sparse, dense and whole stretches, and ends early."""
    root, rng = tmp_path_factory.mktemp("thinned"), random.Random(1)
    deleted = {0, GROUP - 1, GROUP, *rng.sample(range(65_536), 300), *range(59_000, 95_000)}
    deleted |= set(rng.sample(range(100_000, 170_000), 40_000))
    numbers = np.arange(ROWS)
    table = pa.table(
        {
            "n": numbers,
            "kind": pa.array(numbers % 7, mask=numbers % 5 == 0).cast("string"),
            "list": pa.ListArray.from_arrays(np.arange(ROWS + 1) // 2, numbers),
        }
    )
    options = {"row_group_size": GROUP, "max_rows_per_page": 5000, "write_page_index": True}
    members = [
        member("n", "long"),
        member("kind", "string"),
        member("list", {"type": "array", "elementType": "long", "containsNull": True}),
    ]
    create(root, members, [add(root, "f", table, deleted=deleted, **options)], ["deletionVectors"])
    return root, table.filter(~np.isin(numbers, list(deleted)))


def test_a_deletion_vector_across_row_groups(thinned):
    root, expected = thinned
    assert scanned(root)["n"].sort() == expected["n"]
    assert px.read_delta(root).to_pyarrow() == expected
    batches = list(px.iter_delta(root, 9999))
    assert {len(batch) for batch in batches[:-1]} == {9999}
    assert pa.concat_tables(map(pa.table, batches)) == expected
    assert px.read_delta(root, offset=58_000, limit=9000).to_pyarrow() == expected.slice(
        58_000, 9000
    )
    splits = px.plan_splits(px.DeltaSnapshot(root), "300kB")
    assert len(splits) > 2
    assert pa.concat_tables(pa.table(split.read()) for split in splits) == expected


@pytest.mark.parametrize(
    ("filters", "expression"),
    [
        (
            [("n", ">=", 94_000), ("n", "<", 125_000)],
            (pc.field(0) >= 94_000) & (pc.field(0) < 125_000),
        ),
        ([("n", "in", [0, 1, GROUP, 70_000, ROWS - 1])], pc.field(0).isin([1, ROWS - 1])),
        ([[("kind", "==", "3")], [("n", "<", 9)]], (pc.field(1) == "3") | (pc.field(0) < 9)),
        ([("kind", "is null")], pc.field(1).is_null()),
        ([("n", ">=", 0)], pc.scalar(True)),
    ],
)
def test_deletions_with_pruning_and_row_indices(thinned, filters, expression):
    root, rows = thinned
    expected = rows.filter(expression)
    actual = px.read_delta(root, ["list", "_metadata.row_index", "kind"], filters=filters)
    assert actual.column_names == ["list", "_metadata.row_index", "kind"]
    assert actual.to_pyarrow().columns == expected.select(["list", "n", "kind"]).columns


def test_positions_leave_out_deleted_rows(thinned):
    root, expected = thinned
    snapshot = px.DeltaSnapshot(root)
    assert snapshot.num_rows == len(expected)
    for rows in ([len(expected) - 1, 0, 58_000], [5, 5]):
        assert snapshot.take(rows).to_pyarrow() == expected.take(rows)


def test_deletion_vectors_load_only_for_a_surviving_file(tmp_path):
    actions = [
        add(tmp_path, "a", ONE, partition={"k": "a"}),
        add(tmp_path, "b", ONE, partition={"k": "b"}, deleted=[0]),
    ]
    members = [member("n", "long"), member("k", "string")]
    create(tmp_path, members, actions, ["deletionVectors"], ["k"])
    next(tmp_path.glob("*.bin")).write_bytes(b"damaged")
    assert px.read_delta(tmp_path, filters=[("k", "==", "a")]).to_pylist() == [{"n": 1, "k": "a"}]
    with pytest.raises(px.ParquetError, match="deltalake"):
        px.read_delta(tmp_path)


@pytest.mark.parametrize(("fault", "words"), [("count", "cardinality"), ("row", "the file lacks")])
def test_a_deletion_vector_that_does_not_fit(tmp_path, fault, words):
    action = add(tmp_path, "f", pa.table({"n": range(9)}), deleted=[8])
    if fault == "count":
        action["add"]["deletionVector"]["cardinality"] = 0
    else:
        add(tmp_path, "f", ONE)
    with pytest.raises(px.CorruptFileError, match=words):
        px.read_delta(create(tmp_path, [member("n", "long")], [action], ["deletionVectors"]))


def with_id(name, type, id):
    return pa.field(name, type, metadata={"PARQUET:field_id": str(id)})


@pytest.mark.parametrize("mode", ["id", "name"])
def test_column_mapping_at_any_depth(tmp_path, mode):
    """The file's names and ids point to opposite columns, so each mode has its own answer."""
    pair = pa.struct([with_id("x", pa.int64(), 5), with_id("y", pa.int64(), 4)])
    fields = [with_id("p", pa.int64(), 2), with_id("q", pa.int64(), 1)]
    fields += [with_id("deep", pa.map_(pa.string(), pa.list_(pair)), 3)]
    stored = pa.table([[1], [2], [[("key", [{"x": 3, "y": 4}])]]], pa.schema(fields))
    inner = struct_of(member("c", "long", 4, "x"), member("new", "date", 7, "z"))
    values = {"type": "array", "elementType": inner, "containsNull": True}
    mapped = {"type": "map", "keyType": "string", "valueType": values, "valueContainsNull": True}
    members = [member("q", "long", 1, "p"), member("m", mapped, 3, "deep")]
    members += [member("added", "string", 6, "r")]
    configuration = {"delta.columnMapping.mode": mode}
    create(tmp_path, members, [add(tmp_path, "f", stored)], ["columnMapping"], **configuration)
    top, deep = {"id": (2, 4), "name": (1, 3)}[mode]
    expected = [{"q": top, "m": [("key", [{"c": deep, "new": None}])], "added": None}]
    assert px.read_delta(tmp_path).to_pylist() == expected
    assert px.read_delta(tmp_path, filters=[("q", "==", top), ("added", "is null")]).num_rows == 1
    assert px.read_delta(tmp_path, filters=[("q", "==", 3 - top)]).num_rows == 0
    assert px.read_delta(tmp_path, ["m.value.c"]).to_pylist() == [{"m": [("key", [{"c": deep}])]}]


def test_mapping_by_id_refuses_a_file_without_ids(tmp_path):
    members, configuration = [member("n", "long", 1, "n")], {"delta.columnMapping.mode": "id"}
    create(tmp_path, members, [add(tmp_path, "f", ONE)], ["columnMapping"], **configuration)
    with pytest.raises(px.SchemaError, match="no field ids"):
        px.read_delta(tmp_path)


def test_names_in_another_case_and_options_for_strings(tmp_path):
    stored = pa.table({"N": pa.array([1], pa.int8()), "text": ["a"], "key": ["stale"]})
    members = [member("n", "long"), member("Text", "string"), member("key", "string")]
    create(tmp_path, members, [add(tmp_path, "f", stored, partition={"key": "b"})], (), ["key"])
    table = px.read_delta(tmp_path, binary_type="view", read_dictionary=["key"]).to_pyarrow()
    assert table.to_pylist() == [{"n": 1, "Text": "a", "key": "b"}]
    assert table.schema.types == [pa.int64(), pa.string_view(), pa.dictionary("int32", "string")]


def test_paths_are_decoded_once(tmp_path):
    root, outside = tmp_path / "100% #1?", tmp_path / "else where"
    actions = [add(root, name, ONE) for name in ("a%20b", "a b", "k=1:2/é+%2F")]
    actions += [add(outside, "%41", ONE, path=(outside / "%41").as_uri())]
    snapshot = px.DeltaSnapshot(create(root, [member("n", "long")], actions))
    assert sorted(map(os.path.basename, snapshot.files)) == ["%41", "a b", "a%20b", "é+%2F"]
    assert snapshot.read().num_rows == 4


def test_versions_and_times(tmp_path):
    for version in range(3):
        write_deltalake(tmp_path, pa.table({"n": [version]}), mode="overwrite")
        moment = dt.datetime(2020, 1, 2 + version, tzinfo=dt.UTC).timestamp()
        os.utime(tmp_path / "_delta_log" / f"{version:020}.json", (moment, moment))

    def value(source=tmp_path, **arguments):
        return px.read_delta(source, **arguments)["n"].to_pylist()

    assert (value(), value(version=0), value(DeltaTable(tmp_path, 1))) == ([2], [0], [1])
    for moment in (dt.date(2020, 1, 3), dt.datetime(2020, 1, 3, 23), "2020-01-04T08:00+09:00"):
        assert value(timestamp=moment) == [1]
    with pytest.raises(ValueError, match="its earliest, version 0"):
        value(timestamp="1999-01-01")
    with pytest.raises(ValueError, match="either version or timestamp"):
        value(version=0, timestamp="2020-01-03")
    with pytest.raises(ValueError, match="lacks that version"):
        value(version=3)
    with pytest.raises(FileNotFoundError, match="No Delta table"):
        value(tmp_path / "absent")


def test_an_empty_table_has_its_schema(tmp_path):
    create(tmp_path, [member("n", "long"), member("k", "date")], [], (), ["k"])
    for engine in ("parquetx", "deltalake"):
        table = px.read_delta(tmp_path, filters=[("n", ">", 1)], engine=engine)
        assert (table.num_rows, table.column_names) == (0, ["n", "k"])


def test_a_feature_that_parquetx_lacks_falls_through(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "_HANDLED_FEATURES", ())
    action = add(tmp_path, "f", pa.table({"n": [1, 2]}), deleted=[0])
    create(tmp_path, [member("n", "long")], [action], ["deletionVectors"])
    with pytest.warns(UserWarning, match="own scan.*deletionVectors"):
        assert rows_of(px.read_delta(tmp_path)) == ["{'n': 2}"]
    with pytest.raises(px.UnsupportedError, match="deletionVectors"):
        px.DeltaSnapshot(tmp_path)


@pytest.mark.filterwarnings("ignore:deltalake's own scan")
@pytest.mark.parametrize(
    ("features", "changed_from", "deleted"),
    [
        (["futureFeature"], None, None),
        (["typeWidening"], "string", None),
        (["typeWidening", "deletionVectors"], "integer", [0]),
    ],
)
def test_what_neither_can_read_is_refused_by_name(tmp_path, features, changed_from, deleted):
    changes = [{"fromType": changed_from, "toType": "long"}] if changed_from else []
    members = [member("n", "long", **{"delta.typeChanges": changes})]
    create(tmp_path, members, [add(tmp_path, "f", ONE, deleted=deleted)], features)
    with pytest.raises(px.UnsupportedError, match=f"(?i){features[0]}"):
        px.read_delta(tmp_path)


@pytest.mark.parametrize("path", ["./f", "../table/f", "other/../f"])
def test_a_deletion_vector_of_a_path_with_dots(tmp_path, path):
    root = tmp_path / "table"
    action = add(root, "f", pa.table({"n": [1, 2]}), deleted=[0], path=path)
    create(root, [member("n", "long")], [action], ["deletionVectors"])
    assert px.read_delta(root).to_pylist() == scanned(root).to_pylist() == [{"n": 2}]


@pytest.mark.parametrize("share", [0.3, 0.875, 0.99])
def test_runs_are_picked_from_densely_and_sparsely(tmp_path, share):
    rng, size = np.random.default_rng(1), 20_000
    table = pa.table(
        {
            "flag": pa.array(rng.random(size) < 0.5, mask=rng.random(size) < 0.1),
            "runs": np.arange(size) // 700 % 2 == 0,
            "n": pa.array(rng.integers(0, 300, size), mask=rng.random(size) < 0.1),
        }
    )
    gone = rng.random(size) < share
    options = {"row_group_size": 13_001, "data_page_version": "2.0"}
    action = add(tmp_path, "f", table, deleted=np.flatnonzero(gone).tolist(), **options)
    members = [member("flag", "boolean"), member("runs", "boolean"), member("n", "long")]
    create(tmp_path, members, [action], ["deletionVectors"])
    assert px.read_delta(tmp_path).to_pyarrow() == table.filter(~gone)


def test_extension_types_that_lost_their_fixed_size(tmp_path):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.array([[1, 2]]))
    texts = pa.array(["1"], pa.json_())
    ids = pa.array([b"a" * 16], pa.uuid())
    write_deltalake(tmp_path, pa.table({"id": ids, "tensor": tensors, "json": texts}))
    table = px.read_delta(tmp_path).to_pyarrow()
    assert table.to_pylist() == [{"id": b"a" * 16, "tensor": [1, 2], "json": "1"}]
    assert table["json"].type == pa.json_()


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_a_converted_table_with_fixed_size_binary(tmp_path, use_dictionary):
    def table(type):
        columns = {
            "flat": pa.array([b"abc", None, b"\0\xff\0"], type),
            "list": pa.array([[b"abc", None], None, []], pa.list_(type)),
            "struct": pa.array([None, {"x": None}, {"x": b"xyz"}], pa.struct({"x": type})),
            "map": pa.array([[(b"key", None), (b"two", b"val")], [], None], pa.map_(type, type)),
        }
        return pa.concat_tables([pa.table(columns)] * 50)

    pq.write_table(table(pa.binary(3)), tmp_path / "f.parquet", use_dictionary=use_dictionary)
    convert_to_deltalake(tmp_path)
    expected = table(pa.binary())
    found = px.read_delta(tmp_path).to_pyarrow()
    assert found.schema.types == expected.schema.types
    assert rows_of(found) == rows_of(expected) == rows_of(scanned(tmp_path))
    for options in ({"binary_type": "view"}, {"read_dictionary": ["flat", "list"]}):
        assert rows_of(px.read_delta(tmp_path, **options)) == rows_of(expected)
    for name, operator, value, row in [
        ("flat", "==", b"abc", 0),
        ("flat", ">", b"ab", 0),
        ("flat", "in", [b"abcd", b"\0\xff\0"], 2),
        ("struct.x", "<", b"xyz\0", 2),
    ]:
        found = px.read_delta(tmp_path, filters=[(name, operator, value)])
        assert rows_of(found) == rows_of(expected[row : row + 1]) * 50


def test_an_empty_partition_value_is_null(tmp_path):
    write_deltalake(tmp_path, pa.table({"n": [1], "key": [""]}), partition_by=["key"])
    assert px.read_delta(tmp_path).to_pylist() == [{"n": 1, "key": None}]


def test_an_empty_partition_value_that_cannot_be_null(tmp_path):
    members = [member("n", "long"), member("key", "string") | {"nullable": False}]
    create(tmp_path, members, [add(tmp_path, "f", ONE, partition={"key": ""})], (), ["key"])
    with pytest.raises(px.CorruptFileError, match=r"null or empty value.*key"):
        px.read_delta(tmp_path)


def test_a_parquet_file_is_no_table(tmp_path):
    px.write_table(ONE, tmp_path / "f.parquet")
    with pytest.raises(FileNotFoundError, match="No Delta table"):
        px.read_delta(os.fsencode(tmp_path / "f.parquet"))


def test_a_table_as_deltalake_changes_it(tmp_path):
    first = pa.table({"n": range(4), "key": ["a/b", "%41", "a/b", None], "s": [{"a": 1}] * 4})
    wider = pa.table({"n": [7], "key": ["a/b"], "s": [{"a": 2, "b": "x"}], "new": [1.5]})
    write_deltalake(tmp_path, first, partition_by=["key"])
    write_deltalake(tmp_path, wider, mode="append", schema_mode="merge")
    table = DeltaTable(tmp_path)
    table.delete("n = 2")
    table.update({"key": "'moved'"}, predicate="n = 1")
    table.create_checkpoint()
    table.optimize.compact()
    for version in range(table.version() + 1):
        expected = rows_of(scanned(tmp_path, version))
        assert rows_of(px.read_delta(tmp_path, version=version)) == expected
    assert sorted(px.read_delta(tmp_path)["n"].to_pylist()) == [0, 1, 3, 7]


def test_a_path_that_deltalake_takes_for_its_neighbour(tmp_path):
    plain, escaped = tmp_path / "a b", tmp_path / "a%20b"
    for root, name in (plain, "plain"), (escaped, "escaped"):
        create(root, [member(name, "long")], [add(root, "f", pa.table({name: [1]}))])
    assert DeltaTable(escaped).schema().fields[0].name == "plain"  # or else drop the refusal
    for source in escaped, escaped.as_uri():
        with pytest.raises(px.UnsupportedError, match="path has '%20'"):
            px.read_delta(source)
    assert px.read_delta(plain.as_uri()).to_pylist() == [{"plain": 1}]


@pytest.mark.parametrize("mode", ["name", "id"])
def test_variants_are_read_however_each_file_shreds_them(tmp_path, mode):
    values, actions = [{"a": 1, "b": "x"}, {"a": "?"}, None], []
    for name, shredding in {"plain": None, "shredded": {"a": "int64"}}.items():
        stored = pq.read_table(pa.BufferReader(written(values, shredding)))["v"]
        field = pa.field("p1", stored.type, metadata={"PARQUET:field_id": "1"})
        actions.append(add(tmp_path, name, pa.table([stored], pa.schema([field]))))
    features = ["columnMapping", "variantType", "variantShredding"]
    configuration = {"delta.columnMapping.mode": mode}
    create(tmp_path, [member("v", "variant", 1, "p1")], actions, features, **configuration)
    assert px.read_delta(tmp_path)["v"].to_pylist() == values * 2
    found = px.read_delta(tmp_path, columns=["v.b"], filters=("v.a", "==", 1))
    assert found["v"].to_pylist() == [{"b": "x"}] * 2

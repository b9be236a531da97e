"""Hugging Face's `datasets` loads and saves through parquetx, with content-defined chunking."""

import datasets
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from benchmarks.chunking import unchanged_share
from parquetx.parquet import patch
from tests.support.patched import served

ROWS = [
    {"id": n, "text": f"row {n}", "tokens": list(range(n % 5)), "source": {"page": n % 7 or None}}
    for n in range(1000)
]


@pytest.fixture(autouse=True)
def without_fallback(monkeypatch):
    monkeypatch.setenv("PARQUETX_FALLBACK", "never")


def saved(rows, path):
    with patch():
        datasets.Dataset.from_list(rows).to_parquet(path)
    return path


def test_a_dataset_is_written_by_parquetx_and_loads_again(tmp_path):
    rows = [{"text": f"row {n}", "tokens": list(range(n % 5))} for n in range(1000)]
    path = saved(rows, tmp_path / "data.parquet")
    metadata = pq.read_metadata(path)
    assert metadata.created_by.startswith("parquetx")
    assert b"content_defined_chunking" in metadata.metadata
    loaded = datasets.Dataset.from_parquet(str(path), cache_dir=str(tmp_path / "cache"))
    assert loaded.to_list() == rows


def test_two_versions_of_a_dataset_share_their_pages(tmp_path):
    rows = [{"text": f"document {n} " * 20} for n in range(30_000)]
    old = saved(rows, tmp_path / "old.parquet")
    new = saved([*rows[:15_000], {"text": "one more"}, *rows[15_000:]], tmp_path / "new.parquet")
    assert unchanged_share(old.read_bytes(), new.read_bytes())[0] > 0.95


@pytest.fixture
def files(tmp_path):
    paths = [str(tmp_path / f"{number}.parquet") for number in range(2)]
    for path, rows in zip(paths, (ROWS[:700], ROWS[700:]), strict=True):
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=150)
    return paths


def load(files, **options):
    return datasets.load_dataset("parquet", data_files=files, split="train", **options)


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ROWS),
        ({"batch_size": 64}, ROWS),
        ({"filters": [("id", ">=", 690)]}, ROWS[690:]),
        ({"filters": ds.field("source", "page").is_null()}, ROWS[::7]),
        ({"columns": ["text"], "filters": [("id", "==", 5)]}, [{"text": "row 5"}]),
        ({"fragment_scan_options": ds.ParquetFragmentScanOptions(pre_buffer=False)}, ROWS),
    ],
    ids=["all", "batches", "filter", "expression", "columns", "scan options"],
)
def test_parquetx_decodes(files, options, expected, streaming):
    with served("Scanner.to_batches"):
        assert list(load(files, streaming=streaming, **options)) == expected


def test_a_stream_is_cut_into_row_groups(files):
    with served("Scanner.to_batches"):
        stream = load(files, streaming=True).reshard()
        assert stream.num_shards == 7
        assert list(stream.shard(7, 1)) == ROWS[150:300]


def test_a_stream_resumes_without_the_patch(files):
    with served("Scanner.to_batches"):
        stream = load(files, streaming=True)
        first = [row for _, row in zip(range(400), stream, strict=False)]
        state = stream.state_dict()
    resumed = load(files, streaming=True)
    resumed.load_state_dict(state)
    assert first + list(resumed) == ROWS


def test_features_come_back(tmp_path):
    features = datasets.Features(
        label=datasets.ClassLabel(names=["no", "yes"]),
        matrix=datasets.Array2D((2, 2), "float32"),
        vector=datasets.List(datasets.Value("int8"), length=2),
    )
    columns = {"label": [1], "matrix": [[[1, 2], [3, 4]]], "vector": [[5, 6]]}
    original = datasets.Dataset.from_dict(columns, features)
    original.to_parquet(path := str(tmp_path / "data.parquet"))
    with served("Scanner.to_batches"):
        loaded = load(path)
    assert (loaded.features, loaded.to_dict()) == (features, columns)


def test_a_bad_file_is_still_skipped(files, tmp_path):
    (tmp_path / "bad.parquet").write_bytes(b"no Parquet")
    with served("Scanner.to_batches"):
        loaded = load([str(tmp_path / "bad.parquet"), *files], on_bad_files="skip")
    assert loaded.to_list() == ROWS

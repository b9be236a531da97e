"""A pytest plugin that runs pyarrow's tests under `patch()`, and writes counts.json."""

import json
from pathlib import Path

import pytest

import parquetx.parquet

KNOWN_FAILURES = {
    "test_parquet_fragment_statistics": "the drop-in refuses a date64 that is not a whole day",
    "test_read_partition_keys_only": "read_table cuts columns into chunks at other rows",
}
REPORT = Path("counts.json").absolute()

patched = parquetx.parquet.patch()


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := KNOWN_FAILURES.get(item.name):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


def pytest_sessionfinish():
    REPORT.write_text(json.dumps({"served": patched.served, "left": patched.left_to_pyarrow}))

"""A pytest plugin that runs tests under `patch()`, and writes what it counted to counts.json."""

import json
from pathlib import Path

import parquetx.parquet

REPORT = Path("counts.json").absolute()

patched = parquetx.parquet.patch()


def pytest_sessionfinish():
    REPORT.write_text(json.dumps({"served": patched.served, "left": patched.left_to_pyarrow}))

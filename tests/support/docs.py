"""The manual's pages and their examples."""

import re
from pathlib import Path

import parquetx as px

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_IMPORTS_ECOSYSTEM = re.compile(r"^(import|from) (datasets|geopandas|pyiceberg)\b", re.MULTILINE)


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def ecosystem_package(example):
    """The package that it imports and that only `make test-ecosystem` installs, if there is one."""
    found = _IMPORTS_ECOSYSTEM.search(example)
    return found and found[2]


def needs_postgres(example):
    """Such an example is run by `make test-postgres`."""
    return re.search(r"^import psycopg\b", example, re.MULTILINE) is not None


def run_example(code):
    """In the working directory. The files that it writes must be readable."""
    px.write_table({"id": [1], "route": [[{"stop": "Oslo", "minutes": 5}]]}, "trips.parquet")
    exec(code, names := {})
    names.clear()  # pyiceberg's parser keeps the frames of its last call, and so these.
    for path in Path().rglob("*.parquet"):
        assert px.read_table(path).num_rows > 0

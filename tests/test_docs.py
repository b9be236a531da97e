"""The manual's examples run, and its tables name every option."""

import dataclasses
import re
from pathlib import Path

import pytest

import parquetx as px

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    page.name: blocks
    for page in PAGES
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run_and_write_readable_files(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    px.write_table({"id": [1], "route": [[{"stop": "Oslo", "minutes": 5}]]}, "trips.parquet")
    exec("\n".join(EXAMPLES[page]), {})
    for path in tmp_path.rglob("*.parquet"):
        assert px.read_table(path).num_rows > 0


@pytest.mark.parametrize(
    ("page", "properties"), [("reading", px.ReaderProperties), ("writing", px.WriterProperties)]
)
def test_every_option_is_listed(page, properties):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    names = [field.name for field in dataclasses.fields(properties)]
    assert [name for name in names if f"`{name}`" not in text] == []

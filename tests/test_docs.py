"""The manual's examples run, and its tables name every option and every public name."""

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


def test_every_public_name_is_listed():
    text = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in px.__all__ if not re.search(f"`{name}[`(]", text)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / name if name else page).read_text()
        headings = re.findall("^#+ (.*)", text.lower(), re.MULTILINE)
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings),
        ]

"""The manual's examples run, and its tables name every option and every public name."""

import dataclasses
import re

import pytest

import parquetx as px
from tests.support.docs import PAGES, ROOT, ecosystem_package, examples, needs_postgres, run_example

# A page's examples run as one program, less those that tests/ecosystem and tests/postgres run.
EXAMPLES = {
    page.name: blocks
    for page in PAGES
    if (
        blocks := [
            each for each in examples(page) if not (ecosystem_package(each) or needs_postgres(each))
        ]
    )
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run_and_write_readable_files(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_example("\n".join(EXAMPLES[page]))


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

"""The manual's examples that import one of these packages. Each runs on its own."""

import pytest

from tests.support.docs import PAGES, ecosystem_package, examples, run_example

EXAMPLES = [
    pytest.param(example, id=f"{page.name}-{package}")
    for page in PAGES
    for example in examples(page)
    if (package := ecosystem_package(example))
]


def test_each_package_has_an_example():
    packages = {ecosystem_package(*each.values) for each in EXAMPLES}
    assert packages >= {"datasets", "geopandas", "pyiceberg"}


@pytest.mark.parametrize("example", EXAMPLES)
def test_it_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_example(example)

import os
from importlib.util import find_spec

import pytest

# `datasets` reads this on import. Without it, it reports each `load_dataset` to its makers.
os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    """`datasets` would otherwise keep what it loads in the home folder."""
    if find_spec("datasets"):  # `make test-lowest` runs the engines' tests without it
        monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "datasets")

"""The tests of `pyarrow.dataset`, from its installed package, pass under `patch()`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow

from tests.support.corpus import CHECKOUT

UPSTREAM = Path(pyarrow.__file__).parent / "tests"


def test_all_but_the_known_failures_pass(tmp_path):
    command = [
        *(sys.executable, "-m", "pytest", UPSTREAM / "test_dataset.py", "-q"),
        *("-p", "tests.ecosystem.pyarrow_plugin", "-p", "no:cacheprovider"),
        *("-c", os.devnull, "--rootdir", UPSTREAM.parents[1]),
        *("-m", "not s3", "-k", "not backpressure"),  # That test depends on timing.
    ]
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr
    counts = json.loads((tmp_path / "counts.json").read_text())
    assert counts["served"]["Scanner.to_table"] > 5 * counts["left"]["Scanner.to_table"] > 0

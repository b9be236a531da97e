"""Runs the tests that another library ships in its wheel, with one of our pytest plugins."""

import os
import subprocess
import sys
from collections import Counter
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from tests.support.corpus import CHECKOUT

# The libraries' own signs of a test that needs a server.
_NETWORK_FIXTURES = {"httpserver", "moto_server", "s3so"}


class Case(NamedTuple):
    """A test that passed, with its calls by name."""

    name: str
    served: Counter
    left_to_pyarrow: Counter


def run_upstream(root, files, plugin, folder, *options):
    """Assert that none of these files' tests fails, and give those that passed."""
    report = folder / "report.xml"
    command = [
        *(sys.executable, "-m", "pytest", *(root / file for file in files), "-q", *options),
        *("-p", plugin, "-p", "no:cacheprovider", "-c", os.devnull, "--rootdir", root),
        *(f"--junitxml={report}", f"--basetemp={folder / 'files'}", "--disable-warnings"),
    ]
    environment = os.environ | {"PARQUETX_FALLBACK": "never", "PYTHONPATH": str(CHECKOUT)}
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr
    return [
        Case(case.get("name"), _calls(case, "served"), _calls(case, "left_to_pyarrow"))
        for case in ElementTree.parse(report).iter("testcase")
        if case.find("skipped") is None
    ]


def _calls(case, kind):
    return Counter(each.get("value") for each in case.iter("property") if each.get("name") == kind)


def record_calls(item, counts):
    """For a plugin: puts what a `patch()` has counted into the report."""
    for kind in ("served", "left_to_pyarrow"):
        item.user_properties += [(kind, call) for call in getattr(counts, kind)]


def choose(items, left_out, known_failures):
    """For a plugin. `known_failures` has reasons, by the name of a test or of one of its cases."""
    items[:] = [
        item
        for item in items
        if item.originalname not in left_out
        and not item.get_closest_marker("network")
        and _NETWORK_FIXTURES.isdisjoint(item.fixturenames)
    ]
    for item in items:
        if reason := known_failures.get(item.name) or known_failures.get(item.originalname):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True), append=False)

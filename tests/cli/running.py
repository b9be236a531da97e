"""Ways to run the command: in this process, and as a child on a terminal."""

import contextlib
import json
import os
import pty
import re
import subprocess
import sys

from click.testing import CliRunner

from parquetx.cli.main import main
from tests.support.corpus import CHECKOUT

COMMAND = [sys.executable, "-m", "parquetx"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(CHECKOUT), "TERM": "xterm", "COLUMNS": "80"}


def invoke(*arguments, input=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)


def run(*arguments):
    """The output of a command that must succeed."""
    result = invoke(*arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout_bytes.decode()


def failure(*arguments):
    """The one line of a command that must fail."""
    result = invoke(*arguments)
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    return line


def json_lines(text):
    """Stricter than `json.loads`, which takes NaN and a name that comes twice."""

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    def distinct(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)

    lines = text.split("\n")[:-1]
    return [json.loads(line, parse_constant=refuse, object_pairs_hook=distinct) for line in lines]


def on_terminal(*command):
    """All that a process writes to its terminal."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        list(map(str, command)), stdin=theirs, stdout=theirs, stderr=theirs, env=ENVIRONMENT
    ):
        os.close(theirs)
        output = b""
        with contextlib.suppress(OSError):  # how Linux tells that the other end is closed
            while data := os.read(ours, 1 << 16):
                output += data
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


def without_styles(text):
    return re.sub("\x1b\\[[0-2]m", "", text)

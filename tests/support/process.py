"""Runs a script in a process of its own."""

import os
import subprocess
import sys
import textwrap


def run_after(setup, script, **environment):
    return subprocess.run(
        [sys.executable, "-c", setup + textwrap.dedent(script)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )

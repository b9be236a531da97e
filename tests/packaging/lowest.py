"""Prints the lowest version that pyproject.toml allows of each dependency, extras included."""

import re
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"


def pinned(requirement):
    if not (bound := re.match(r"(.+?)>=([\w.]+)", requirement)):
        raise ValueError(f"{requirement!r} has no lower bound")
    return "==".join(bound.groups())


if __name__ == "__main__":
    project = tomllib.loads(PYPROJECT.read_text())["project"]
    lists = project["dependencies"], *project["optional-dependencies"].values()
    print(*sorted({pinned(each) for requirements in lists for each in requirements}), sep="\n")

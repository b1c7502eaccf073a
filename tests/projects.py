"""A tiny project with one bug, and ways to repair it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from worker.contract.project import Project
from worker.contract.request import Request

PYTEST = (sys.executable, "-m", "pytest")
NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
"""Loading the plugins of our own environment would double the time of each run."""
SARGAM = str(Path(sys.executable).with_name("sargam"))
_CI = Path(__file__).parents[1] / ".ci"
_TOOLS = [
    Path(sys.executable).parent,
    *((_CI / each).resolve() for each in ("pythons/bin", "node/node_modules/.bin", "node/node_modules")),
]
TOOLS_PATH = os.pathsep.join([*map(str, _TOOLS), os.environ["PATH"]])
"""Leads to the checkers that `make tools` installs."""

BUGGY = "def is_adult(age):\n    return age > 18\n"
FIXED = "def is_adult(age):\n    return age >= 18\n"
TESTS = """from ages import is_adult


def test_eighteen():
    assert is_adult(18)


def test_others():
    assert is_adult(40) and not is_adult(17)
"""
AGES = {"ages.py": BUGGY, "test_ages.py": TESTS}


def request(**fields):
    fields.setdefault("project", Project(test=PYTEST))
    return Request(**{"budget": 40, "variables": NO_PLUGINS, **fields})


def sargam(*words, cwd, **variables):
    environment = {
        **os.environ,
        **NO_PLUGINS,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        **variables,
    }
    return subprocess.run([SARGAM, *words], cwd=cwd, env=environment, capture_output=True, text=True)


def fix(*words, cwd, **variables):
    done = sargam("fix", "--json", *words, cwd=cwd, **variables)
    assert "Traceback" not in done.stderr
    return done.returncode, json.loads(done.stdout)

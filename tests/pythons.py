"""The Pythons that a repaired project may run on, each with the latest pytest that it allows."""

import sys
from pathlib import Path

VERSIONS = ("3.8", "3.12", "3.13", "3.15")


def python(version):
    if version == VERSIONS[-1]:
        return sys.executable
    path = Path(__file__).parents[1] / f".ci/pythons/{version}/bin/python"
    assert path.exists(), "`make tools` installs the older Pythons"
    return str(path)

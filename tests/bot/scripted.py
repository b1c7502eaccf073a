"""A `sargam` command whose only proposer offers one patch, which changes two files and adds a third."""

import sys
from pathlib import Path

from worker.contract.patch import Change, Patch
from worker.contract.proposal import Proposal
from worker.contract.report import Origin

TESTS = """\
from labels import label
from prices import total


def test_total():
    assert total(10, kilos=2) == 18


def test_label():
    assert label(kilos=3) == "Postage: 10"
"""
RED = {
    "prices.py": "def total(price, kilos):\n    return price + postage(kilos)\n",
    "labels.py": 'def label(kilos):\n    return f"Postage: {postage(kilos)}"\n',
    "test_postage.py": TESTS,
}
FIXED = {
    **{path: f"from rates.post import postage\n\n\n{RED[path]}" for path in ("labels.py", "prices.py")},
    "rates/post.py": "def postage(kilos):\n    return 4 + 2 * kilos\n",
}
LAUNCHER = f"""\
#!{sys.executable}
import sys

if __name__ == "__main__":
    sys.path.append({str(Path(__file__).parents[2])!r})
    import sargam, tests.bot.scripted, worker.propose

    worker.propose.proposers = lambda history, models: [tests.bot.scripted.proposer]
    sargam.main()
"""


def proposer(workspace, diagnosis, outcomes):
    changes = (Change(path, RED[path].encode() if path in RED else None, text.encode()) for path, text in FIXED.items())
    yield Proposal(Patch(tuple(changes)), 0.9, Origin("generate", "a script"))


def install(folder):
    """Lays the command out as a virtual environment would, and returns its path."""
    (folder / "bin").mkdir(parents=True)
    for name, text in (("sargam", LAUNCHER), ("python", f'#!/bin/sh\nexec {sys.executable} "$@"\n')):
        (folder / "bin" / name).write_text(text)
        (folder / "bin" / name).chmod(0o755)
    return folder / "bin/sargam"

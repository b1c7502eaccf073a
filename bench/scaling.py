"""Times each command on repositories of different sizes. The repair is the same in each, so any growth is overhead."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from bench.latency import TEST
from index.git import git
from tests.projects import NO_PLUGINS, SARGAM
from tests.repositories import write
from worker.sandbox.folders import scratch_folder

_RATES = "POSTAGE = 5\n\n\ndef total(price):\n    return price + {}\n"
_FIX = ["fix", "--model", "none", "--", sys.executable, "-m", "pytest", "-c", "own/pytest.ini", "--noconftest", "own"]


def column(clone: Path, scratch: Path) -> dict[str, str]:
    checkout = scratch / "checkout"
    git(clone, "clone", "--quiet", "--shared", ".", str(checkout))
    figures = {
        "Files": f"{len(git(checkout, 'ls-files').splitlines()):,}",
        "Commits": f"{int(git(checkout, 'rev-list', '--count', 'HEAD')):,}",
    }

    def timed(label: str, *words: str, name: str = "POSTGAE") -> None:
        write(checkout, {"own/rates.py": _RATES.format(name), "own/test_rates.py": TEST, "own/pytest.ini": ""})
        variables, began = {**os.environ, **NO_PLUGINS, "SARGAM_HOME": str(scratch / "home")}, time.monotonic()
        subprocess.run([SARGAM, *words], cwd=checkout, env=variables, capture_output=True, check=True)
        figures[label] = f"{time.monotonic() - began:.1f}"

    timed("`fix`, the first time", *_FIX)
    timed("`ingest`", "ingest", ".")
    timed("`ingest`, nothing new", "ingest", ".")
    timed("`fix`, the first after that", *_FIX)
    timed("`fix`, again", *_FIX)
    timed("`fix`, passing", *_FIX, name="POSTAGE")
    timed("`search`", "search", "return a + b")
    timed("`corpus`", "corpus")
    timed("`complete`", "complete", "own/rates.py:5")
    timed("`runs`", "runs")
    timed("`control`", "control")
    timed("`backup`", "backup", str(scratch / "backup"))
    timed("`train`, 5 steps", "train", "--only", "editor", "--steps", "5")
    timed("`forget`", "forget", ".")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    columns = []
    for clone in parser.parse_args().clones:
        with scratch_folder() as scratch:
            columns.append(column(clone, scratch))
    for label in columns[0]:
        print(f"| {label} | {' | '.join(each[label] for each in columns)} |")


if __name__ == "__main__":
    main()

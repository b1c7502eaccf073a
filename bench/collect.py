"""Collects past failures from clones, as `sargam replay` finds them, for fitting the ranker."""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from bench.cases import PYTEST_OPTIONS, find_clone, small_fixes
from index.errors import SargamError
from worker.contract.project import Project
from worker.contract.request import Request
from worker.replay.failures import confirm

_PATIENCE = {"new-test": 8, "red-pr": 45}
"""After this many commits in a row without a case, older ones are taken to need an older environment."""


def collect(repository: str, options: argparse.Namespace) -> None:
    clone, name = find_clone(options.clones, repository), repository.partition("/")[2]
    request = Request(Project(test=(str(options.python.absolute()), "-m", "pytest", *PYTEST_OPTIONS)))
    found, misses, tried, began = Counter[str](), Counter[str](), Counter[str](), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        for case in small_fixes(clone):
            wanted = [kind for kind, limit in _PATIENCE.items() if found[kind] < options.most and misses[kind] < limit]
            if not wanted or time.monotonic() - began > options.seconds:
                break
            if case.kind not in wanted:
                continue
            tried[case.kind] += 1
            misses[case.kind] += 1
            with suppress(SargamError):
                case = confirm(case, clone, Path(scratch), request)
            if case.targets:
                found[case.kind] += 1
                misses[case.kind] = 0
                print(json.dumps({"id": f"{name}-{case.fix[:8]}", "repo": repository, **asdict(case)}), flush=True)
    print(repository, dict(found), "of", dict(tried), f"{time.monotonic() - began:.0f} s", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--python", type=Path, required=True, help="an interpreter that can run their tests")
    parser.add_argument("--most", type=int, default=15, help="cases of each kind from one repository")
    parser.add_argument("--seconds", type=float, default=90, help="for one repository")
    parser.add_argument("repositories", nargs="+", metavar="OWNER/NAME")
    options = parser.parse_args()
    for repository in options.repositories:
        collect(repository, options)


if __name__ == "__main__":
    main()

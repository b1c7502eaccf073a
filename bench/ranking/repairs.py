"""Gathers, for collected failures, the suspect lines and the passing candidates, and which of them are right."""

import argparse
import json
import math
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench.cases import Case, guilty_lines, real_cases
from index.corpus import Corpus
from index.errors import SargamError
from worker.choose import confidence as choose
from worker.contract.candidate import Candidate
from worker.contract.patch import unified
from worker.contract.project import Project
from worker.contract.request import Request
from worker.diagnose.clues import read_clues
from worker.diagnose.coverage import Coverage
from worker.diagnose.locate import suspects
from worker.propose import proposers
from worker.propose.history import Learning
from worker.repair import one_round
from worker.replay.likeness import same_program
from worker.reproduce import reproduce
from worker.workspace import open_workspace

_BUDGET = 120
_MOST_SECONDS = 15


def gather(case: Case, python: Path, scratch: Path, candidates: int) -> dict[str, Any]:
    """The cases of one repository share a checkout and a corpus, so they must come oldest first."""
    folder, home = scratch / "checkout", scratch / "home"
    case.check_out(folder)
    home.mkdir(exist_ok=True)
    history = Corpus.open(f"sqlite:///{home}/db", home).history_of_clone(folder)
    history.learn(folder)

    def hurry(doing: str) -> None:
        # The search ends at a count and not at a time, so that a busy machine gathers the same.
        tried = re.match(r"Testing candidates: ([\d,]+) tried", doing)
        left = 0 if tried and int(tried[1].replace(",", "")) > candidates else _MOST_SECONDS
        if tried and workspace.budget.left > left:
            workspace.budget.seconds -= workspace.budget.left - left

    project = Project(test=(str(python.absolute()), "-m", "pytest", *case.arguments))
    request = Request(project, base=case.base, targets=case.targets, budget=_BUDGET, progress=hurry)
    with open_workspace(folder, request) as workspace:
        [failure], real = reproduce(workspace), case.real_fix()
        found = one_round(workspace, failure, proposers(Learning(workspace, history), None))
        guilty = guilty_lines(case.path, workspace.copy.snapshot.read(case.path), real)
        lines = suspects(workspace, failure, read_clues(workspace, failure), Coverage(workspace.copy, failure))
    survivors = [
        {
            "site": [candidate.site.source.path, candidate.site.line],
            "diff": unified([candidate.change]),
            "exact": candidate.change.path == case.path and same_program(case.path, candidate.change.after, real),
            "features": judged.features,
            "votes": candidate.votes,
            "agreement": judged.agreements,
        }
        for judged in found.ranking
        if isinstance(candidate := judged.proposed, Candidate)
    ]
    sites = [
        {"site": place, "right": place[0] == case.path and place[1] in guilty, "features": features}
        for place, features in lines.items()
    ]
    error = failure.targets[0].message[:300] if failure.targets else ""
    tested = found.outcomes.by_stage.total()
    return {"error": error, "tested": tested, "sites": sites, "survivors": survivors}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--python", type=Path, required=True, help="an interpreter that can run their tests")
    parser.add_argument("--cases", type=Path, required=True, help="what bench.collect printed")
    parser.add_argument("--results", type=Path, required=True, help="a folder for one JSON file a case")
    parser.add_argument("--candidates", type=int, default=600, help="how many to test in each case")
    options = parser.parse_args()
    # With nothing ever good enough to offer, every case runs to its count.
    choose.THRESHOLD = math.inf
    options.results.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for case in reversed(real_cases(options.cases, options.clones)):
            saved, name = options.results / f"{case.id}.json", case.id.rpartition("-")[0]
            try:
                if not saved.exists():
                    row = gather(case, options.python, Path(scratch, name), options.candidates)
                    saved.write_text(json.dumps({"id": case.id, "repo": name, "kind": case.kind, **row}))
            except SargamError as error:
                print(case.id, error, file=sys.stderr)


if __name__ == "__main__":
    main()

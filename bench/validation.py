"""Times a lane against one fresh `pytest -x` for each candidate, on the same list, and compares their verdicts.

The list is what the search would test first. Both sides run the failing tests alone, one candidate at a time.
The fresh runs share one sandbox and its bytecode, so they pay for nothing but pytest.
"""

import argparse
import json
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from bench.cases import real_cases
from index.corpus import Corpus
from worker.contract.candidate import Candidate
from worker.contract.check import Check, Command
from worker.contract.failure import Failure
from worker.contract.frontier import Frontier
from worker.contract.outcome import Outcomes
from worker.contract.project import Project
from worker.contract.proposal import Deferred
from worker.contract.request import Request
from worker.diagnose import diagnose
from worker.propose.history import Learning
from worker.propose.search import search
from worker.reproduce import reproduce
from worker.validate.funnel import Funnel
from worker.workspace import Workspace, open_workspace

_ONE_BY_ONE = """
import json, os, subprocess, sys, time
for number, path in enumerate(json.load(open(".candidates/paths"))):
    original = open(path, "rb").read()
    open(path, "wb").write(open(f".candidates/{number}", "rb").read())
    os.utime(path, (number, number))
    began = time.monotonic()
    try:
        status = subprocess.run(sys.argv[2:], capture_output=True, timeout=float(sys.argv[1])).returncode
    except subprocess.TimeoutExpired:
        status = -1
    print(status, round(time.monotonic() - began, 3))
    open(path, "wb").write(original)
"""


def afresh(
    workspace: Workspace, failure: Failure, command: Command, candidates: list[Candidate]
) -> list[tuple[int, float]]:
    """Each candidate's exit status and seconds. The first is run twice, to compile the project."""
    changes = [candidate.change for candidate in (candidates[0], *candidates)]
    files = {f".candidates/{number}": change.after for number, change in enumerate(changes)}
    files[".candidates/paths"] = json.dumps([change.path for change in changes]).encode()
    limit = str(5 + 2 * failure.suite_seconds)
    check = Check((command[0], "-c", _ONE_BY_ONE, limit, *command, "-x", *failure.names))
    output = workspace.checkers.run(check, files).output.strip()
    return [(int(status), float(seconds)) for status, seconds in map(str.split, output.splitlines()[1:])]


def measure(folder: Path, command: Command, request: Request, count: int, compared: int) -> tuple[float, int, int]:
    """The ratio of speeds, how many verdicts were compared, and how many of them differ."""
    with open_workspace(folder, request) as workspace, tempfile.TemporaryDirectory() as home:
        [failure] = reproduce(workspace)
        # Stale tests are screened like any others, since only the speed and the verdicts count here.
        diagnosis, outcomes, frontier = replace(diagnose(workspace, failure), failure=failure), Outcomes(), Frontier()
        history = Corpus.open(f"sqlite:///{home}/db", Path(home)).history_of_clone(folder)
        frontier.add(search(Learning(workspace, history), workspace, diagnosis, outcomes))
        funnel, lane = Funnel(workspace, diagnosis, outcomes), workspace.suite.lanes[0]
        tested: dict[Candidate, bool] = {}
        seconds = 0.0
        while len(tested) < count and seconds < 20 and (task := frontier.take()):
            if isinstance(task, Deferred):
                frontier.add(task.expand())
            elif isinstance(task, Candidate):
                began = time.monotonic()
                screening = funnel.screen_targets(lane, task, patient=False)
                seconds += time.monotonic() - began
                if screening != "invalid" and diagnosis.within_reach(task.site) == failure.targets:
                    tested[task] = screening == "passed"
        # Few pass, and a comparison of failures alone would show nothing, so those that pass are all compared.
        spread = list(tested)[:: max(len(tested) // compared, 1)]
        sample = [*spread, *(each for each, passed in tested.items() if passed and each not in spread)]
        runs = afresh(workspace, failure, command, sample)
    fresh = statistics.mean(taken for status, taken in runs[: len(spread)] if status >= 0)
    differing = [each for each, (status, _) in zip(sample, runs, strict=True) if tested[each] != (status == 0)]
    print(f"  {len(tested)} candidates, {seconds / len(tested) * 1000:.1f} ms each against {fresh * 1000:.0f} ms")
    for each in differing:
        print(f"  only {'the lane' if tested[each] else 'pytest'} passes: {each.new_code.strip()}")
    return fresh * len(tested) / seconds, len(sample), len(differing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--python", type=Path, required=True, help="the interpreter of the cases' environment")
    parser.add_argument("--cases", type=Path, required=True, help="the real cases, as JSON lines")
    parser.add_argument("--every", type=int, default=5, help="run every Nth case only")
    parser.add_argument("--candidates", type=int, default=2000, help="for the lane, in each case")
    parser.add_argument("--compared", type=int, default=20, help="how many of those also run afresh")
    options = parser.parse_args()
    rows = []
    for case in real_cases(options.cases, options.clones)[:: options.every]:
        pytest = (str(options.python.absolute()), "-m", "pytest", *case.arguments)
        request = Request(Project(test=pytest), base=case.base, targets=case.targets, budget=600)
        unselected = tuple(word for word in pytest if not word.endswith(".py"))
        print(case.id, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            case.check_out(Path(scratch))
            rows.append(measure(Path(scratch), unselected, request, options.candidates, options.compared))
    ratios, compared, differing = zip(*rows, strict=True)
    print(
        f"Median {statistics.median(ratios):.0f}x, from {min(ratios):.0f}x to {max(ratios):.0f}x, in {len(rows)} cases"
    )
    print(f"{sum(differing)} of {sum(compared)} verdicts differ")


if __name__ == "__main__":
    main()

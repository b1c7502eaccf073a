"""Java candidates screened by Sargam, against a fresh `mvn test` for each: the same list, on one lane."""

import argparse
import time
from pathlib import Path

from bench.languages.quixbugs import programs
from bench.languages.tasks import Task
from worker.contract.check import Check
from worker.contract.outcome import Outcomes
from worker.diagnose import diagnose
from worker.propose.search import propose
from worker.reproduce import reproduce
from worker.validate.funnel import Funnel


def measure(task: Task, count: int, fresh: int) -> str:
    with task.workspace(3600) as workspace:
        [failure] = reproduce(workspace)
        diagnosis = diagnose(workspace, failure)
        clues, sites = diagnosis.clues, diagnosis.sites[:5]
        found = (candidate for site in sites for candidate in propose(workspace, failure, clues, None, site))
        candidates = sorted((each for each in found if each.swappable), key=lambda each: -each.prior)[:count]
        lane, funnel, verdicts = workspace.suite.lanes[0], Funnel(workspace, diagnosis, Outcomes()), []
        began = time.monotonic()
        for start in range(0, len(candidates), lane.batch):
            batch = candidates[start : start + lane.batch]
            lane.prepare([(task.path, each.edits) for each in batch])
            verdicts += [funnel.screen(lane, each, patient=False) for each in batch]
        seconds = time.monotonic() - began
        # Maven gets only candidates that compile and end, those that pass first, so its time is its best.
        ran = [pair for pair in zip(candidates, verdicts, strict=True) if pair[1] in ("passed", "failed")]
        sample = sorted(ran, key=lambda pair: pair[1] != "passed")[: fresh // 2] + ran[-(fresh - fresh // 2) :]
        began, same = time.monotonic(), 0
        for candidate, verdict in sample:
            status = workspace.checkers.run(Check(("mvn", "-o", "-q", "test")), candidate.patch.files).status
            same += (status == 0) == (verdict == "passed")
        maven = (time.monotonic() - began) / len(sample)
    tested = len(verdicts) - verdicts.count("invalid")
    figures = (len(verdicts), tested, f"{1000 * seconds / tested:.0f}", f"{1000 * maven:.0f}")
    return f"{' | '.join(map(str, figures))} | {maven * tested / seconds:.0f} | {same} of {len(sample)}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.languages.validation", description=__doc__)
    parser.add_argument("names", nargs="*", default=["KNAPSACK", "WRAP"], help="QuixBugs programs")
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--candidates", type=int, default=400)
    parser.add_argument("--fresh", type=int, default=4, help="how many of them Maven gets")
    options = parser.parse_args()
    tasks = programs(options.clones)
    print("| Program | Candidates | Ran a test | ms for each of those | ms for `mvn test` | Ratio | Same verdict |")
    print("|---" * 7 + "|")
    for name in options.names:
        print(f"| {name} | {measure(tasks[name][0], options.candidates, options.fresh)} |", flush=True)


if __name__ == "__main__":
    main()

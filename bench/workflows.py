"""Supposes that each labelled step of 40 repositories' workflows has failed, and counts those whose command is found.

`workflows.json` names each step by its file, job and index. Its labels are model-labelled. `misread` lists the checks
for which a command is found that, on reading, is not the step's own.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from bench.cases import find_clone
from bot.checks.failed import FailedStep, failed_step
from bot.checks.files import Files
from bot.checks.steps import read_steps
from bot.checks.workflows import Job, events_of, jobs_of
from bot.github.evidence import Failure
from index.git import git, git_bytes

LABELS = Path(__file__).with_suffix(".json")


def files_at(clone: Path, commit: str) -> Files:
    paths = set(git(clone, "ls-tree", "-rz", "--name-only", commit).split("\0"))
    return Files(lambda path: git_bytes(clone, "show", f"{commit}:{path}") if path in paths else None, paths)


def runs_of(files: Files) -> list[tuple[str, str, Job]]:
    """Each job with the workflow and the event that start it. Those of a pull request come first."""
    starts = [(path, event) for path in files.workflows for event in events_of(files, path) if event != "workflow_call"]
    starts += [(path, "workflow_call") for path in files.workflows if events_of(files, path) == ["workflow_call"]]
    starts.sort(key=lambda start: start[1] != "pull_request")
    return [(path, event, job) for path, event in starts for job in jobs_of(files, path, event)]


def suppose_failed(runs: list[tuple[str, str, Job]], name: str) -> tuple[FailedStep, list[str]]:
    """In the first combination of its matrix that runs it. Also gives the commands that were found."""
    file, key, index = name.split()
    for path, event, job in runs:
        if (Path(job.path).name, job.key) == (file, key) and not (step := job.steps[int(index)]).skipped:
            namesakes = [each.name for each in job.steps[: int(index)]].count(step.name)
            failure = Failure(job.name, frozenset(), False, path=path, event=event, step=step.name, namesakes=namesakes)
            return failed_step(job.files, failure), [each.check.shown for each in read_steps(job)[int(index)].found]
    return FailedStep(reason="no run reaches it"), []


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.workflows", description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder that holds the clones")
    clones, tally = parser.parse_args().clones, Counter[str]()
    for repository, labels in json.loads(LABELS.read_text()).items():
        runs = runs_of(files_at(find_clone(clones, repository), labels["commit"]))
        for label in ("checks", "deploys", "others"):
            for name in labels[label]:
                step, commands = suppose_failed(runs, name)
                verdict = "left alone" if step.reason else "misread" if name in labels.get("misread", ()) else "taken"
                tally[f"{label}: {verdict}"] += 1
                if label == "checks" or not step.reason:
                    print(label, repository, name, step.reason or commands, flush=True)
    print(dict(sorted(tally.items())))


if __name__ == "__main__":
    main()

"""The last stage of validation, which alone earns the word "tested": the user's command, afresh, on the exact bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

from worker.contract.check import Check, Command
from worker.contract.failure import Failure
from worker.contract.patch import Change, Files
from worker.contract.results import COMMAND, Run, file_of, within
from worker.workspace import Workspace


@dataclass(frozen=True)
class Verdict:
    changes: tuple[Change, ...]
    passed: bool
    broken: tuple[str, ...] = ()
    """Tests that pass without the change and not with it."""
    tests_run: int = 0
    whole_suite: bool = True


def seconds_to_confirm(workspace: Workspace, failure: Failure) -> float:
    """What to keep in hand for one final run."""
    return min(1.0 + 1.5 * failure.suite_seconds, workspace.budget.seconds / 3)


def confirm_changes(workspace: Workspace, failure: Failure, changes: Sequence[Change]) -> Verdict:
    files = {change.path: change.after for change in changes}
    baseline = failure.baseline
    slowest = max((result.seconds for result in baseline.results.values() if not result.hung), default=0)
    slow = any(target.hung or target.collector for target in failure.targets)
    hang = max(10 * slowest, workspace.budget.seconds / (12 if slow else 30))
    # Other runners than pytest get no further than a test that hangs.
    held_up = (
        baseline.status is None and any(target.hung for target in failure.targets) and not workspace.request.targets
    )
    whole = (baseline.complete or held_up) and failure.suite_seconds < workspace.budget.left
    tests = None if whole else _affected(failure, changes)
    scope = sorted(set(map(file_of, tests or ())))
    only = None if any(target.collector for target in failure.targets) else tests
    run = workspace.suite.afresh(files, workspace.budget.left, hang=hang, tests=only, scope=scope)

    expected = [test for test in baseline.passed if whole or test in (tests or ())]
    broken = {test for test in run.failed if test not in failure.excused and test not in failure.names}
    broken -= {test for test in run.failed if run.results[test].kind == "Stopped"}
    broken |= {test for test in expected if run.complete and not _still_passes(run, test)}
    unseen = [test for test in broken if test not in baseline.results and "::" in test]
    if unseen and not baseline.complete:
        scope = sorted(set(map(file_of, unseen)))
        broken -= set(workspace.suite.afresh({}, workspace.budget.left, hang=hang, tests=unseen, scope=scope).failed)
    # A wrapper may fail for reasons of its own, such as a linter that runs after the tests.
    exits_well = run.status == 0 or bool(run.failed) or not whole
    passed = run.complete and exits_well and not broken and targets_pass(failure, run)
    passed = passed and all(_check_holds(workspace, check, files) for check in workspace.request.project.checks)
    return Verdict(tuple(changes), passed, tuple(sorted(broken)), len(run.passed) + len(run.failed), whole)


def _still_passes(run: Run, test: str) -> bool:
    # Test ids that hold a time or an address differ between runs, so one that is missing has not broken.
    if test not in run.results:
        return "[" in test
    return run.results[test].status == "passed"


def targets_pass(failure: Failure, run: Run) -> bool:
    passed = set(run.passed)
    for target in failure.targets:
        if target.test == COMMAND and COMMAND not in run.results:
            # What failed as a whole, by not compiling perhaps, now reports its tests one by one.
            if run.status != 0 or run.failed:
                return False
            continue
        if not target.collector:
            if target.test not in passed:
                return False
            continue
        inside = [test for test in run.results if target.test == "conftest.py" or within(test, target.test)]
        failed = {test for test in inside if run.results[test].status == "failed"}
        if target.test in failed or failed - failure.excused or passed.isdisjoint(inside):
            return False
    return True


def _affected(failure: Failure, changes: Sequence[Change]) -> list[str]:
    paths = {change.path for change in changes}
    covering = [test for test, lines in failure.passing.items() if any(path in paths for path, _ in lines)]
    results = failure.baseline.results
    beside = [test for test in failure.baseline.passed if file_of(test) in map(file_of, failure.names)]
    quick = [test for test in beside if results[test].seconds < 0.1][:200]
    return [test for test in dict.fromkeys((*failure.names, *covering, *quick)) if test != COMMAND]


def _check_holds(workspace: Workspace, command: Command, files: Files) -> bool:
    check = Check(command, folder=workspace.request.project.folder)
    status = workspace.checkers.run(check, files).status
    if status is None or status == 0 or workspace.checkers.run(check, {}).status in (0, None):
        return status == 0
    workspace.notes.append(f"`{check.shown}` fails without the fix too, and was left out of the verdict.")
    return True

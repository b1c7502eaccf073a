"""The final run, which alone earns the word "tested": the user's commands, afresh, on the exact bytes."""

from collections.abc import Sequence
from dataclasses import replace

from index.errors import SargamError
from worker.contract.check import Check
from worker.contract.failure import Failure
from worker.contract.outcome import Outcome
from worker.contract.patch import Patch
from worker.contract.results import COMMAND, Run, file_of, within
from worker.validate.unseen import green, run_unseen_suite
from worker.workspace import Workspace
from worker.workspace.suite import selection

_FOR_THE_SUITE = 0.85
"""Of the time that is left, where the suite may need it all. The rest is for seeing whether its failures are new."""


def confirm(workspace: Workspace, failure: Failure, patch: Patch, suspects: Sequence[str] = ()) -> Outcome:
    """Green if the failure's tests pass and nothing breaks. `suspects` are tests that other patches broke."""
    passed = []
    for check in workspace.passes_unpatched:
        try:
            status = workspace.checkers.run(check, patch.files).status
        except SargamError:
            status = 1
        if status is None:
            return Outcome(patch, "unjudged")
        if status == 0:
            passed.append(check.shown)
        elif _passes_unpatched(workspace, check):
            return Outcome(patch, "broke", broken=(check.shown,))
    outcome = _run_tests(workspace, failure, patch, suspects)
    return replace(outcome, passed=outcome.passed.union(passed), checks=(*passed, *outcome.checks))


def _passes_unpatched(workspace: Workspace, check: Check) -> bool:
    if workspace.passes_unpatched[check] is None:
        try:
            workspace.passes_unpatched[check] = not workspace.checkers.run(check, {}).status
        except SargamError:
            workspace.passes_unpatched[check] = False
        if not workspace.passes_unpatched[check]:
            workspace.notes.append(f"`{check.shown}` fails without the fix too, and was left out of the verdict.")
    return bool(workspace.passes_unpatched[check])


def _run_tests(workspace: Workspace, failure: Failure, patch: Patch, suspects: Sequence[str]) -> Outcome:
    baseline, suite, budget = failure.baseline, workspace.suite, workspace.budget
    if not baseline.results:
        return run_unseen_suite(workspace, patch)
    slowest = max((result.seconds for result in baseline.results.values() if not result.hung), default=0)
    slow = any(target.hung or target.collector for target in failure.targets)
    hang = max(10 * slowest, budget.seconds / (12 if slow else 30))
    # Other runners than pytest get no further than a test that hangs.
    held_up = baseline.status is None and any(each.hung for each in failure.targets) and not workspace.request.targets
    if (baseline.complete or held_up) and failure.suite_seconds < budget.left:
        run = suite.afresh(patch.files, budget.left, hang=hang)
        return _judge(workspace, failure, patch, run, baseline.passed, whole=True)
    # What matters most comes first, since the budget may end before the suite does.
    tests = list(dict.fromkeys([*failure.spoilers, *_affected(failure, patch), *(s for s in suspects if "::" in s)]))
    run = suite.afresh(patch.files, budget.left, **selection(tests))
    outcome = _judge(workspace, failure, patch, run, [test for test in baseline.passed if test in tests], whole=False)
    if outcome.verdict != "green" or budget.left < 1 + 2 * run.seconds:
        return outcome
    rest = suite.afresh(patch.files, min(budget.left * _FOR_THE_SUITE, budget.left - 2 * run.seconds))
    reached = {test: result for test, result in rest.results.items() if not result.timed_out}
    both = replace(rest, results={**run.results, **reached}, complete=True)
    return _judge(workspace, failure, patch, both, baseline.passed if rest.complete else [], whole=rest.complete)


def _judge(workspace: Workspace, failure: Failure, patch: Patch, run: Run, expected: list[str], whole: bool) -> Outcome:
    """`expected` are the tests that the run had to show passing still."""
    failed = (test for test in run.failed if run.results[test].kind != "Stopped")
    broken = {test for test in failed if test not in failure.excused and test not in failure.names}
    broken |= {test for test in expected if run.complete and not _still_passes(run, test)}
    unknown = set[str]()
    if not failure.baseline.complete:
        failing, unknown = _unpatched(workspace, sorted(broken - failure.baseline.results.keys()), run)
        broken -= failing | unknown
    outcome = green(workspace, patch, run, whole)
    if broken:
        return replace(outcome, verdict="broke", broken=tuple(sorted(broken)))
    if unknown or not run.complete:
        return replace(outcome, verdict="unjudged" if unknown or run.status is None else "red")
    # A wrapper may fail for reasons of its own, such as a linter that runs after the tests.
    exits_well = run.status == 0 or bool(run.failed) or not whole
    return outcome if exits_well and targets_pass(failure, run) else replace(outcome, verdict="red")


def _unpatched(workspace: Workspace, tests: list[str], patched: Run) -> tuple[set[str], set[str]]:
    """Of tests that the first run did not reach: those that fail without the patch too, and those not run in time."""
    failing, unknown = set[str](), set(tests)
    # One that passes alone may still fail in the whole suite.
    for job, seconds in ((selection(tests), 0), ({}, patched.seconds)):
        if failing != set(tests) and seconds < workspace.budget.left:
            run = workspace.suite.afresh({}, workspace.budget.left, **job)
            failing |= {test for test in tests if test in run.failed and not run.results[test].timed_out}
            unknown -= set(tests) if run.complete else {*run.passed, *failing}
    return failing, unknown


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


def _affected(failure: Failure, patch: Patch) -> list[str]:
    paths = {change.path for change in patch.changes}
    covering = [test for test, lines in failure.passing.items() if any(path in paths for path, _ in lines)]
    results = failure.baseline.results
    beside = [test for test in failure.baseline.passed if file_of(test) in map(file_of, failure.names)]
    quick = [test for test in beside if results[test].seconds < 0.1][:200]
    return [test for test in dict.fromkeys((*failure.names, *covering, *quick)) if test != COMMAND]

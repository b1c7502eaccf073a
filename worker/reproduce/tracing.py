"""Finds the lines that failing and passing tests run."""

from collections import defaultdict
from dataclasses import replace
from itertools import count
from typing import Any

from worker.contract.failure import Failure
from worker.contract.results import COMMAND, Line
from worker.workspace import Workspace

_MOST_TRACED_FAILURES = 12
_MOST_TRACED_PASSES = 400


def trace_failing(workspace: Workspace, failure: Failure) -> tuple[Failure, set[str]]:
    """With the tests that failed in that run too."""
    if not workspace.suite.lanes[0].forks or not failure.targets:
        return failure, set()
    budget = workspace.budget
    names = [target.test for target in sorted(failure.targets, key=lambda target: target.hung)[:_MOST_TRACED_FAILURES]]
    limits: dict[str, Any] = {"hang": failure.patience * 2, "import_hang": budget.seconds / 8}
    tests = [*failure.spoilers, *names]
    run = workspace.suite.rerun(tests, {}, budget.share(1 / 6), trace=True, trace_imports=True, **limits)
    spoiling = [line for test in failure.spoilers if test in run.results for line in run.results[test].lines]
    traced = ((target, run.results.get(target.test, target)) for target in failure.targets)
    targets = [replace(target, lines=(*spoiling, *again.lines), makers=again.makers) for target, again in traced]
    return replace(failure, targets=tuple(targets), import_lines=frozenset(run.import_lines)), set(run.failed)


def trace_passing(workspace: Workspace, failure: Failure, lane: int) -> dict[str, frozenset[Line]]:
    """The coverage of as many passing tests as there is time for. Those nearest to a failing one tell most."""
    budget, baseline, failing = workspace.budget.seconds, failure.baseline, failure.targets
    order = {test: index for index, test in enumerate(baseline.results)}
    anchors = [order[result.test] for result in failing[:_MOST_TRACED_FAILURES]] or [0]
    quick = [test for test in baseline.passed if baseline.results[test].seconds < budget / 300]
    quick.sort(key=lambda test: min(abs(order[test] - anchor) for anchor in anchors))
    # Three cases of each parametrised test come before the fourth of any.
    cases: dict[str, count[int]] = defaultdict(count)
    quick.sort(key=lambda test: next(cases[test.partition("[")[0]]) >= 3)
    if quick in ([], [COMMAND]) or not workspace.suite.lanes[0].forks:
        return {}
    run = workspace.suite.rerun(quick[:_MOST_TRACED_PASSES], {}, workspace.budget.share(1 / 20), lane, trace=True)
    return {test: frozenset(run.results[test].lines) for test in run.passed if run.results[test].lines}

"""Reproduces failing tests."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from worker.contract.check import Check, Kind
from worker.contract.failure import Failure
from worker.contract.results import COMMAND, COMPILE_ERROR, Line, Run, file_of
from worker.reproduce.baseline import run_baseline, select_targets
from worker.reproduce.checkers import reproduce_checker
from worker.reproduce.flakiness import without_flaky
from worker.reproduce.tracing import trace_passing
from worker.workspace import Workspace


def reproduce_tests(
    workspace: Workspace, check: Check, hurried: bool = False, once_failing: Callable[[], None] = lambda: None
) -> Failure:
    """`hurried` keeps most of the budget for other red checks. The command may prove to be a checker."""
    request, suite = workspace.request, workspace.suite
    if check.command and check.command != suite.command:
        suite.use(check.command)
    baseline = run_baseline(workspace, workspace.budget.left / (3 if hurried else 1))
    check = replace(check, command=suite.command, kind=None)
    if kind := _checker_kind(workspace, check, baseline):
        return reproduce_checker(workspace, replace(check, kind=kind))
    failing = select_targets(workspace, baseline)
    failure = Failure(baseline, tuple(failing), excused=frozenset(baseline.failed), check=replace(check, kind="tests"))
    if not failing and not request.message:
        return failure
    once_failing()
    request.progress(f"Tracing the tests: {len(failing)} failing")
    # Only pytest starts so quickly on a second core that it pays to use one.
    lane = -1 if suite.is_pytest else 0
    with ThreadPoolExecutor(1) as pool:
        rest = partial(_base_and_passing, workspace, failure, lane)
        others = pool.submit(rest).result if lane and len(suite.lanes) > 1 else rest
        try:
            failure = without_flaky(workspace, failure)
            inherited, passing = others()
        except BaseException:
            workspace.budget.close()
            raise
    if suite.is_opaque and not _runs_the_code(failure):
        return reproduce_checker(workspace, replace(check, kind="other"))
    on_base = tuple(test for test in failure.names if test in inherited)
    # What the branch inherited is left out, unless the caller asks for it or nothing else fails.
    targets = tuple(target for target in failure.targets if target.test not in inherited)
    if request.repair_inherited and (request.targets or not targets):
        targets = failure.targets
    return replace(failure, targets=targets, on_base=on_base, excused=failure.excused | inherited, passing=passing)


def _checker_kind(workspace: Workspace, check: Check, baseline: Run) -> Kind | None:
    if not workspace.suite.is_opaque or baseline.failed != [COMMAND]:
        return None
    kind = workspace.checkers.kind_of(check, baseline.output)
    if kind not in (None, "tests"):
        return kind
    return "other" if baseline.results[COMMAND].kind == COMPILE_ERROR else None


def _runs_the_code(failure: Failure) -> bool:
    """A command that only reads the code is no judge of its behaviour, whatever its exit status."""
    return failure.names != (COMMAND,) or any(each.lines or each.frames or each.hung for each in failure.targets)


def _base_and_passing(workspace: Workspace, failure: Failure, lane: int) -> tuple[set[str], dict[str, frozenset[Line]]]:
    """The failing tests that fail on the base too, and the lines that passing tests cover."""
    passing = trace_passing(workspace, failure, lane)
    branch = workspace.copy.branch
    old = [test for test in failure.names if not any(path.endswith(file_of(test)) for path in branch.added)]
    if not branch.stated or not old:
        return set(), passing
    run = workspace.suite.rerun(old, branch.base_files, workspace.budget.share(1 / 6), lane, hang=failure.patience)
    # A time limit says nothing about the base.
    return {test for test in run.failed if test in old and not run.results[test].timed_out}, passing

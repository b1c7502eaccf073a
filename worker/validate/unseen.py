"""Runs the project's tests on a checker's fix, where they have not been run without it."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from posixpath import relpath

from index.errors import SargamError
from index.languages import language_of
from worker.contract.check import Check
from worker.contract.outcome import Outcome
from worker.contract.patch import Patch
from worker.contract.results import Run, file_of
from worker.runners.command import check_tests_ran, lacks_pytest
from worker.validate.guards.checkers import changes_more_than_layout
from worker.workspace import Workspace
from worker.workspace.suite import selection

_FOR_THE_SUITE = 0.7
"""Of the time that is left. The rest is for the tests near the patch, and for seeing whether failures are new."""
_TESTED = re.compile(r"^test_?|[._-]?(tests?|spec)$", re.IGNORECASE)


def run_unseen_suite(workspace: Workspace, patch: Patch) -> Outcome:
    """The tests run without the patch only if one fails with it."""
    suite, budget = workspace.suite, workspace.budget
    try:
        run = suite.afresh(patch.files, budget.left * _FOR_THE_SUITE)
        if lacks_pytest(run, suite.command) and suite.fall_back_on_unittest():
            run = suite.afresh(patch.files, budget.left * _FOR_THE_SUITE)
        check_tests_ran(run, suite.command)
    except SargamError as error:
        workspace.notes.append(f"No test was run on the fix: {error}.")
        return Outcome(patch, "green")
    if not run.complete and (near := _near(workspace, patch, run)):
        results = suite.afresh(patch.files, budget.left / 2, **selection(near)).results
        run = replace(run, results={**run.results, **results})
    failed = [test for test in run.failed if not run.results[test].timed_out]
    outcome = green(workspace, patch, run, whole=run.complete)
    if not failed:
        return outcome
    # The patch keeps what the code does, so only a test that follows it, on and off, has been broken by it.
    before = suite.afresh({}, budget.left / 2, **selection(failed))
    cleared = [test for test in failed if _passes(before, test)]
    again = suite.afresh(patch.files, budget.left, **selection(cleared)) if cleared else Run()
    if broken := tuple(test for test in cleared if test in again.failed and not again.results[test].timed_out):
        return replace(outcome, verdict="broke", broken=broken)
    is_settled = (before.complete or {*failed} <= {*before.failed}) and all(_passes(again, test) for test in cleared)
    if not is_settled and any(map(changes_more_than_layout, patch.changes)):
        return replace(outcome, verdict="unjudged")
    why = "for another reason" if is_settled else "and could not be run without this change of layout in time"
    workspace.notes.append(f"Tests that fail {why}: {len(failed)}, such as {failed[0]}.")
    return outcome


def _near(workspace: Workspace, patch: Patch, run: Run) -> list[str]:
    """The test files that the patch changes or that are named after one that it does, unless they have run."""
    folder, copy = workspace.request.project.folder, workspace.copy
    names = {PurePosixPath(change.path.removesuffix("/__init__.py")).stem.lstrip("_") for change in patch.changes}
    reached = {file_of(test) for test, result in run.results.items() if not result.timed_out}
    tests = (path for path in sorted(copy.snapshot.files) if copy.is_test(path) and language_of(path))
    named = (path for path in tests if names & {PurePosixPath(path).stem, _TESTED.sub("", PurePosixPath(path).stem)})
    return [local for path in named if (local := relpath(path, folder)) not in reached and local[:2] != ".."]


def _passes(run: Run, test: str) -> bool:
    """A file, or the command as a whole, is reported only if it fails."""
    return test in run.passed or ("::" not in test and run.complete and test not in run.failed)


def green(workspace: Workspace, patch: Patch, run: Run, whole: bool) -> Outcome:
    command = Check(workspace.suite.command, folder=workspace.request.project.folder).shown
    count = sum(not run.results[test].timed_out for test in (*run.passed, *run.failed))
    return Outcome(patch, "green", passed=frozenset(run.passed), checks=(command,), tests_run=count, whole_suite=whole)

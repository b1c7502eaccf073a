"""Finds what really fails on the unpatched code, and whether it fails on the base too."""

from collections.abc import Callable
from dataclasses import replace

from index.errors import SargamError
from worker.contract.check import Check
from worker.contract.failure import Failure
from worker.contract.request import RUNNING_TESTS
from worker.reproduce.checkers import reproduce_checker
from worker.reproduce.tests import reproduce_tests
from worker.workspace import Workspace

_CHEAPEST_FIRST = ("generated", "format", "lint", "types", "other", None, "tests")


def reproduce(workspace: Workspace, once_failing: Callable[[], None] = lambda: None) -> list[Failure]:
    """One for each check that could be run, red or not. `once_failing` is called as soon as a test is known to fail."""
    request, failures, errors = workspace.request, list[Failure](), list[tuple[Check, SargamError]]()
    request.progress(RUNNING_TESTS)
    checks = request.checks or (Check(request.project.test, folder=request.project.folder),)
    checks = tuple(
        replace(check, kind=workspace.checkers.kind_of(check)) if check.command else check for check in checks
    )
    for check in sorted(checks, key=lambda check: _CHEAPEST_FIRST.index(check.kind)):
        try:
            if check.kind in ("tests", None):
                failures.append(reproduce_tests(workspace, check, any(each.is_red for each in failures), once_failing))
            else:
                failures.append(reproduce_checker(workspace, check))
        except SargamError as error:
            errors.append((check, error))
    # A check that cannot be run is no reason to leave the others red.
    for check, problem in errors:
        if not failures or (check.kind in ("tests", None) and not any(each.is_red for each in failures)):
            raise problem
        workspace.notes.append(f"One check was left out: {problem}.")
    return failures


def reproduce_again(workspace: Workspace, failure: Failure) -> Failure | None:
    """The same check, now that the copy holds a patch. A set-up error must not discard the earlier rounds' work."""
    try:
        return (reproduce_tests if failure.check.kind == "tests" else reproduce_checker)(workspace, failure.check)
    except SargamError:
        return None

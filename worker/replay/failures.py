"""Finds which tests a past fix turned green, by running them without it and with it."""

import os
from dataclasses import replace
from pathlib import Path
from posixpath import relpath

from worker.contract.request import Request
from worker.contract.results import COMMAND, within
from worker.replay.case import Case
from worker.replay.likeness import same_program
from worker.runners.command import check_tests_ran
from worker.workspace import open_workspace


def request_for(case: Case, clone: Path, folder: Path, request: Request) -> Request:
    """Puts the case's code before today's, which an editable install or `PYTHONPATH` would otherwise supply."""
    root = folder / request.project.folder
    given = request.variables.get("PYTHONPATH", "").replace(str(clone), str(folder))
    search = os.pathsep.join(filter(None, (given, str(root / "src"), str(root))))
    return replace(request, base=case.base, targets=case.targets, variables={**request.variables, "PYTHONPATH": search})


def with_targets(case: Case, clone: Path, folder: Path, request: Request) -> Case:
    """The case with the tests that its fix mends. It has none if nothing fails, or the fix does not help."""
    before, after = case.versions(clone)
    if same_program(case.path, before, after):
        return case
    case.lay_out(clone, folder)
    with open_workspace(folder, request_for(case, clone, folder, request)) as workspace:
        seconds = request.budget / 6
        scope = [relpath(path, request.project.folder) for path in case.select]
        broken = workspace.suite.first_run(seconds, wanted=(), scope=scope, hang=seconds / 4, import_hang=seconds)
        check_tests_ran(broken, workspace.suite.command)
        if not broken.failed or not broken.complete:
            return case
        only = broken.failed if all("::" in test for test in broken.failed) else None
        fixed = workspace.suite.lanes[0].run({case.path: after}, seconds, scope=scope, tests=only, hang=seconds / 4)
    if broken.failed == [COMMAND]:
        # What did not compile reports no test of its own.
        return replace(case, targets=(COMMAND,) * (bool(fixed.passed) and not fixed.failed))
    mended = (test for test in broken.failed if test not in fixed.failed)
    return replace(case, targets=tuple(test for test in mended if any(within(each, test) for each in fixed.passed)))

"""Confirms a case by running its check: red on the commit, green with the fix, and not red on the base."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from posixpath import relpath

from worker.contract.check import Command
from worker.contract.request import Request
from worker.contract.results import COMMAND, within
from worker.replay.case import Case, lay_out
from worker.runners.command import check_tests_ran
from worker.sandbox.sandbox import open_sandbox
from worker.workspace import open_workspace


def request_for(case: Case, clone: Path, folder: Path, request: Request) -> Request:
    """Puts the case's code before today's, which an editable install or `PYTHONPATH` would otherwise supply."""
    root = folder / request.project.folder
    given = request.variables.get("PYTHONPATH", "").replace(str(clone), str(folder))
    search = os.pathsep.join(filter(None, (given, str(root / "src"), str(root))))
    programs = request.variables.get("PATH", "").split(os.pathsep)
    # The clone's environment lies outside the checkout, so the sandbox shows it to a fixer only through `PATH`.
    if case.check and os.path.isabs(case.check[0]) and (own := os.path.dirname(case.check[0])) not in programs:
        programs.insert(0, own)
    variables = {**request.variables, "PYTHONPATH": search, "PATH": os.pathsep.join(programs)}
    return replace(request, base=case.base, targets=case.targets, variables=variables)


def installed(case: Case, clone: Path, request: Request) -> Case | None:
    """The case with today's copy of its checker, if there is one."""
    if not case.check:
        return case
    places = [clone / request.project.folder, clone]
    own = [place / name for name in (".venv/bin", "venv/bin", "node_modules/.bin") for place in places]
    found = shutil.which(case.check[0], path=os.pathsep.join([*map(str, own), request.variables.get("PATH", "")]))
    if found and Path(found).is_relative_to(clone) and "node_modules" in found:
        found = relpath(found, places[0])
    return replace(case, check=(found, *case.check[1:])) if found else None


def command_for(case: Case, folder: Path, project: str = ".") -> Command:
    """The case's own check, on those of its files that the checkout holds. Empty if it holds none."""
    files = _present(case, folder, project)
    return (*case.check, *files * ("--noEmit" not in case.check)) if files else ()


def confirm(case: Case, clone: Path, folder: Path, request: Request) -> Case:
    """The case with the failures that its fix mends, and that the base does not have."""

    def run_at(commit: str) -> tuple[list[str], list[str]]:
        lay_out(clone, folder, commit, case.fix, case.overlay)
        return run_check(case, folder, request_for(case, clone, folder, request))

    if not (broken := run_at(case.head)[0]):
        return case
    targets = mended(broken, *run_at(case.fix))
    inherited = run_at(case.base)[0] if targets and case.base else []
    return replace(case, targets=tuple(test for test in targets if test not in inherited))


def mended(broken: Sequence[str], failed: list[str], passed: list[str]) -> tuple[str, ...]:
    # A checker, and code that did not compile, report no test of their own.
    if list(broken) == [COMMAND]:
        return (COMMAND,) * (bool(passed) and not failed)
    return tuple(test for test in broken if test not in failed and any(within(each, test) for each in passed))


def run_check(case: Case, folder: Path, request: Request) -> tuple[list[str], list[str]]:
    """What fails in the checkout as it stands, and what passes. Both are empty if the check does not finish."""
    seconds, scope = request.budget / (2 if case.check else 6), _present(case, folder, request.project.folder)
    if not scope:
        return [], []
    if case.check:
        status, _ = run_command(command_for(case, folder, request.project.folder), folder, request, seconds)
        return [COMMAND] * bool(status), [COMMAND] * (status == 0)
    with open_workspace(folder, replace(request, base=None)) as workspace:
        run = workspace.suite.first_run(seconds, wanted=(), scope=scope, hang=seconds / 4, import_hang=seconds)
        check_tests_ran(run, workspace.suite.command)
    return (run.failed, run.passed) if run.complete else ([], [])


def run_command(command: Command, folder: Path, request: Request, seconds: float) -> tuple[int | None, str]:
    """Its exit status in the sandbox, or None if it ran out of time, and the end of its output."""
    with open_sandbox(folder, request) as sandbox:
        caches = sandbox.caches(command)
        process = sandbox.start(command, variables=caches.variables, mounts=caches.mounts, services=False)
        return process.wait(seconds), process.output


def _present(case: Case, folder: Path, project: str) -> list[str]:
    files = (relpath(path, project) for path in case.select if os.path.lexists(folder / path))
    return [f"./{file}" if file.startswith("-") else file for file in files]

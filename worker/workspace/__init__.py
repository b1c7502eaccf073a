"""What the steps of one repair work on: a copy of the files, a budget, and the means to run checks."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from index.errors import SargamError
from worker.contract.check import Check
from worker.contract.patch import Patch
from worker.contract.request import Place, Request
from worker.sandbox.sandbox import open_sandbox
from worker.workspace.branch import find_base, read_branch, repository_root
from worker.workspace.budget import Budget
from worker.workspace.checkers import Checkers
from worker.workspace.copy import WorkingCopy
from worker.workspace.suite import Suite


@dataclass(frozen=True)
class Workspace:
    request: Request
    copy: WorkingCopy
    budget: Budget
    suite: Suite
    checkers: Checkers
    notes: list[str]
    """One-line remarks for the report."""
    passes_unpatched: dict[Check, bool | None]
    """The checks besides the tests that a fix is run on, each with its result on the user's code once that is known."""
    _pools: list[Executor] = field(default_factory=list)

    @property
    def guards_branch(self) -> bool:
        """Whether its changes count as deliberate. Pointing at a line overrules a base that was only guessed."""
        branch = self.copy.branch
        return bool(branch.paths) and (branch.stated or not self.request.at)

    def leave_running(self, pool: Executor) -> None:
        """Its threads end by themselves, and are waited for only before the copy changes."""
        pool.shutdown(wait=False)
        self._pools.append(pool)

    def hold(self, patch: Patch) -> None:
        """Makes the copy the user's code with just this patch."""
        if patch != self.copy.adopted:
            while self._pools:
                self._pools.pop().shutdown()
            self.suite.close()
            self.checkers.close()
            self.copy.adopt(self.copy.adopted.reversed.then(patch))
            self.copy.adopted = patch


@contextmanager
def open_workspace(checkout: Path, request: Request) -> Iterator[Workspace]:
    request = _with_tests(request)
    budget, notes = Budget(request), list[str]()
    root = repository_root(checkout)
    base = find_base(root, request.base)
    with open_sandbox(root, request, base) as sandbox:
        branch = read_branch(sandbox.snapshot, base, request.base is not None)
        copy = WorkingCopy(sandbox.snapshot, branch, request.project.protected)
        if request.at:
            _check_place(copy, request.at)
        suite, checkers = Suite(sandbox, copy, budget, notes), Checkers(sandbox, copy, budget)
        with closing(suite), closing(checkers), closing(budget):
            yield Workspace(
                request,
                copy,
                budget,
                suite,
                checkers,
                notes,
                dict.fromkeys(Check(each, folder=request.project.folder) for each in request.project.checks),
            )


def _with_tests(request: Request) -> Request:
    """Sandboxes start in the project's folder and with its variables, so those become the test suite's."""
    tests = next((check for check in request.checks if check.kind == "tests"), None)
    if not tests:
        return request
    project, variables = request.project, {**request.project.variables, **tests.variables}
    project = replace(project, test=tests.command or project.test, folder=tests.folder, variables=variables)
    others = [check for check in request.checks if check.kind != "tests"]
    return replace(request, project=project, checks=(*others, replace(tests, command=project.test)))


def _check_place(copy: WorkingCopy, at: Place) -> None:
    source = copy.source(at.path)
    if not source:
        raise SargamError(f"{at.path} is no source file that Sargam can read here; point at one as FILE:LINE")
    if not 1 <= at.line <= (at.last_line or at.line) <= len(source.lines):
        raise SargamError(f"{at.path} has no line {at.last_line or at.line}; give one from 1 to {len(source.lines)}")
    if not copy.editable(at.path):
        raise SargamError(f"{at.path} is a test or a protected file, which a fix never changes; point at other code")

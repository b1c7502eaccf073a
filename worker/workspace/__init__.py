"""What the steps of one repair work on: a copy of the files, a budget, and the means to run checks."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from index.errors import SargamError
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

    def adopt(self, patch: Patch) -> None:
        self.suite.close()
        self.checkers.close()
        self.copy.adopt(patch)


@contextmanager
def open_workspace(checkout: Path, request: Request) -> Iterator[Workspace]:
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
            suite.use(request.project.test)
            yield Workspace(request, copy, budget, suite, checkers, notes)


def _check_place(copy: WorkingCopy, at: Place) -> None:
    source = copy.source(at.path)
    if not source:
        raise SargamError(f"{at.path} is no source file that Sargam can read here; point at one as FILE:LINE")
    if not 1 <= at.line <= (at.last_line or at.line) <= len(source.lines):
        raise SargamError(f"{at.path} has no line {at.last_line or at.line}; give one from 1 to {len(source.lines)}")
    if not copy.editable(at.path):
        raise SargamError(f"{at.path} is a test or a protected file, which a fix never changes; point at other code")

"""Reproduces a check that is no test suite."""

from collections import Counter

from index.errors import SargamError
from worker.contract.check import Check, CheckRun, Finding
from worker.contract.failure import Failure
from worker.workspace import Workspace


def reproduce_checker(workspace: Workspace, check: Check) -> Failure:
    workspace.suite.rule_out(check.command)
    run, branch = workspace.checkers.run(check, {}), workspace.copy.branch
    if run.status is None:
        raise SargamError(f"`{check.shown}` did not finish within the budget; raise --budget")
    if not workspace.copy.adopted.changes:
        workspace.passes_unpatched[check] = run.status == 0
        if (
            run.status
            and branch.stated
            and not workspace.request.repair_inherited
            and _fails_alike(workspace, check, run)
        ):
            return Failure(check=check, on_base=(check.shown,))
    if run.status == 0:
        return Failure(check=check)
    said = [line.strip() for line in run.output.splitlines() if line.strip()]
    return Failure(check=check, findings=run.findings or (Finding("", message=said[-1] if said else "it failed"),))


def _fails_alike(workspace: Workspace, check: Check, run: CheckRun) -> bool:
    try:
        old = workspace.checkers.run(check, workspace.copy.branch.base_files)
    except SargamError:
        # The check may have come with the branch.
        return False
    return bool(old.status) and Counter(map(Finding.sans_line, run.findings)) <= Counter(
        map(Finding.sans_line, old.findings)
    )

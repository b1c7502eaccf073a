"""One repair, from a checkout to a report. The terminal, the Action, the App and replay all call this."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from worker import propose
from worker.choose import Round, choose
from worker.choose.combine import Attempt, combine
from worker.choose.conclude import conclude
from worker.contract.failure import Failure
from worker.contract.outcome import Outcomes
from worker.contract.patch import Change, Patch
from worker.contract.report import Report
from worker.contract.request import Request
from worker.diagnose import diagnose
from worker.models.host import Models
from worker.propose.history import Learning
from worker.reproduce import reproduce, reproduce_again
from worker.validate import Validator
from worker.validate.confirm import confirm as final_run
from worker.workspace import Workspace, open_workspace
lazy from index.corpus import History


def repair(
    checkout: Path,
    request: Request,
    history: History | Callable[[], History] | None = None,
    models: Models | None = None,
) -> Report:
    """Never writes to the checkout. Raises SargamError for bad usage or set-up, and Cancelled on request.

    A function that opens the history is called only once a test has failed.
    """
    with open_workspace(checkout, request) as workspace, Learning(workspace, history) as learning:
        proposers, attempts, patch = propose.proposers(learning, models), list[Attempt](), Patch()
        for failure in reproduce(workspace, learning.start):
            attempts.append(mend(workspace, failure, patch, proposers))
            patch = patch.then(attempts[-1].patch)
        fix = combine(workspace, attempts, final_run)
        return conclude(workspace, attempts, fix, learning.precedents)


def mend(workspace: Workspace, failure: Failure, patch: Patch, proposers: Sequence[propose.Proposer]) -> Attempt:
    """Works on one check, on top of the patch for those before it, for as long as each round gets further."""
    rounds: list[Round] = []
    while failure.needs_work(workspace.request.message) and len(rounds) < failure.most_rounds:
        workspace.hold(patch)
        now = reproduce_again(workspace, failure) if patch.changes else failure
        if not now or not now.needs_work(workspace.request.message):
            break
        rounds.append(last := one_round(workspace, now, proposers))
        if not last.choice or not last.is_partial or workspace.budget.left <= 0:
            break
        patch = patch.then(last.choice.patch)
    return Attempt(failure, rounds, workspace.request.targets)


def one_round(workspace: Workspace, failure: Failure, proposers: Sequence[propose.Proposer]) -> Round:
    diagnosis, outcomes = diagnose(workspace, failure), Outcomes()
    if not diagnosis.is_mendable:
        return Round(diagnosis, outcomes)
    frontier = propose.propose(workspace, diagnosis, outcomes, proposers)
    validator = Validator(workspace, diagnosis, outcomes, frontier)
    return choose(workspace, diagnosis, outcomes, frontier, validator.screening(), validator.confirm)


def confirm(checkout: Path, request: Request, changes: Sequence[Change], green: Collection[str] | None = None) -> bool:
    """Whether these bytes turn these red tests and checks green, by default all, and break nothing."""
    with open_workspace(checkout, request) as workspace:
        failures = reproduce(workspace)
        owed = {name for each in failures for name in each.red if green is None or each.shown(name) in green}
        tests = next((each for each in failures if each.check.kind == "tests"), Failure())
        expected = replace(tests, targets=tuple(each for each in tests.targets if each.test in owed))
        outcome = final_run(workspace, expected, Patch(tuple(changes)))
        return outcome.verdict == "green" and owed - {*tests.names} <= outcome.passed

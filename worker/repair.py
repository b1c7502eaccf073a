"""One repair, from a checkout to a report. The terminal, the Action, the App and replay all call this."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from index.errors import SargamError
from worker.choose.conclude import Round, conclude
from worker.contract.patch import Change, Patch
from worker.contract.report import Report
from worker.contract.request import Request
from worker.diagnose.clues import read_clues
from worker.diagnose.locate import locate
from worker.models.host import Models
from worker.propose.generate import generating
from worker.propose.history import Learning
from worker.propose.search import precedents, search
from worker.reproduce import reproduce
from worker.validate import validate
from worker.validate.confirm import confirm_changes
from worker.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from index.corpus import History

_MOST_ROUNDS = 4


def repair(
    checkout: Path,
    request: Request,
    history: History | Callable[[], History] | None = None,
    models: Models | None = None,
) -> Report:
    """Never writes to the checkout. Raises SargamError for bad usage or set-up, and Cancelled on request.

    A function that opens the history is called only once there is something to repair.
    """
    with open_workspace(checkout, request) as workspace, Learning(workspace, history) as learning:
        rounds = [one_round(workspace, learning, models)]
        # What lies behind the first fault may be no fault of the code, and that is no reason to lose the report.
        with suppress(SargamError):
            while (partial := rounds[-1].partial) and len(rounds) < _MOST_ROUNDS and workspace.budget.left > 0:
                workspace.adopt(Patch((partial.change,)))
                rounds.append(one_round(workspace, learning, models))
        return conclude(workspace, rounds)


def one_round(workspace: Workspace, learning: Learning, models: Models | None) -> Round:
    failure = reproduce(workspace, learning.start)
    if not failure.targets and (failure.flaky or failure.on_base or not workspace.request.message):
        return Round(failure)
    if models:
        models.start()
    clues = read_clues(workspace, failure)
    sites = locate(workspace, failure, clues)
    history = learning.history()
    frontier = search(workspace, failure, clues, sites, history)
    with generating(workspace, failure, clues, sites, history, models, frontier) as models_busy:  # and modify
        findings = validate(workspace, failure, clues, frontier, models_busy)  # and choose
    return Round(failure, sites, findings, precedents(sites, clues, history))


def confirm(checkout: Path, request: Request, changes: Sequence[Change]) -> bool:
    """Whether these bytes turn the checkout's failing tests green in a fresh run, and break no other."""
    with open_workspace(checkout, request) as workspace:
        return confirm_changes(workspace, reproduce(workspace), changes).passed

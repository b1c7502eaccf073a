"""One repair, from a checkout to a report. The terminal, the Action, the App and replay all call this."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from index.corpus import History
from index.errors import SargamError
from worker.clues import read_clues
from worker.conclude import Round, conclude
from worker.confirm import confirm_changes
from worker.generate import generating
from worker.learn import learning
from worker.locate import locate
from worker.models.host import Models
from worker.report import Change, Report
from worker.reproduce import reproduce
from worker.request import Request
from worker.search import precedents, search
from worker.validate import validate
from worker.workspace import Workspace, open_workspace

_MOST_ROUNDS = 4


def repair(checkout: Path, request: Request, history: History | None = None, models: Models | None = None) -> Report:
    """Never writes to the checkout. Raises SargamError for bad usage or set-up, and Cancelled on request."""
    with open_workspace(checkout, request) as workspace:
        rounds = [one_round(workspace, history, models)]
        # What lies behind the first fault may be no fault of the code, and that is no reason to lose the report.
        with suppress(SargamError):
            while (partial := rounds[-1].partial) and len(rounds) < _MOST_ROUNDS and workspace.left > 0:
                workspace.adopt(partial.change)
                rounds.append(one_round(workspace, history, models))
        return conclude(workspace, rounds)


def one_round(workspace: Workspace, history: History | None, models: Models | None) -> Round:
    with learning(workspace, history) as stop_learning:
        failure = reproduce(workspace)
        if not failure.targets and (failure.flaky or failure.on_base or not workspace.request.message):
            stop_learning()
            return Round(failure)
        if models:
            models.start()
        clues = read_clues(workspace, failure)
        sites = locate(workspace, failure, clues)
    frontier = search(workspace, failure, clues, sites, history)
    with generating(workspace, failure, clues, sites, history, models, frontier) as models_busy:  # and modify
        findings = validate(workspace, failure, clues, frontier, models_busy)  # and choose
    return Round(failure, sites, findings, precedents(sites, clues, history))


def confirm(checkout: Path, request: Request, changes: Sequence[Change]) -> bool:
    """Whether these bytes turn the checkout's failing tests green in a fresh run, and break no other."""
    with open_workspace(checkout, request) as workspace:
        return confirm_changes(workspace, reproduce(workspace), changes).passed

"""One repair, from a checkout to a report. The terminal and the bot both call this."""

from collections.abc import Sequence
from pathlib import Path

from index.corpus import History
from worker.clues import read_clues
from worker.conclude import conclude
from worker.confirm import confirm_changes
from worker.generate import generating
from worker.locate import locate
from worker.models.host import Models
from worker.report import Change, Report
from worker.reproduce import reproduce
from worker.request import Request
from worker.search import learning, search
from worker.validate import Findings, validate
from worker.workspace import open_workspace


def repair(checkout: Path, request: Request, history: History | None = None, models: Models | None = None) -> Report:
    """Never writes to the checkout. Raises SargamError for bad usage or set-up, and Cancelled on request."""
    with open_workspace(checkout, request) as workspace:
        with learning(workspace, history) as stop_learning:
            failure = reproduce(workspace)
            if not failure.targets and (failure.flaky or failure.on_base or not request.message):
                stop_learning()
                return conclude(workspace, failure, [], Findings())
            if models:
                models.start()
            clues = read_clues(workspace, failure)
            sites = locate(workspace, failure, clues)
        frontier = search(workspace, failure, clues, sites, history)
        with generating(workspace, clues, sites, history, models, frontier) as models_busy:  # and modify
            findings = validate(workspace, failure, clues, frontier, models_busy)  # and choose
        return conclude(workspace, failure, sites, findings)


def confirm(checkout: Path, request: Request, changes: Sequence[Change]) -> bool:
    """Whether these bytes turn the checkout's failing tests green in a fresh run, and break no other."""
    with open_workspace(checkout, request) as workspace:
        return confirm_changes(workspace, reproduce(workspace), changes).passed

"""Proposes patches, by the cheapest means first."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import takewhile

from worker.contract.diagnosis import Diagnosis
from worker.contract.frontier import Frontier
from worker.contract.outcome import Outcomes
from worker.contract.proposal import Deferred, Proposed
from worker.contract.request import Cancelled
from worker.models.host import Models
from worker.propose.findings import mend_crashes, mend_findings
from worker.propose.generate import generate
from worker.propose.history import Learning
from worker.propose.search import search
from worker.propose.tools import run_fixers
from worker.workspace import Workspace

type Proposer = Callable[[Workspace, Diagnosis, Outcomes], Iterable[Proposed | Deferred]]

_LAST = 1e-9


def proposers(history: Learning, models: Models | None) -> list[Proposer]:
    """Each passes over the kinds of check that it has nothing for."""
    return [mend_crashes, run_fixers, mend_findings, partial(search, history), partial(generate, history, models)]


def propose(workspace: Workspace, diagnosis: Diagnosis, outcomes: Outcomes, proposers: Sequence[Proposer]) -> Frontier:
    """Fills the frontier in the background, so that cheap patches are tested while dear ones are written."""
    frontier = Frontier()

    def fill() -> None:
        with suppress(Cancelled):
            for proposer in takewhile(lambda _: not outcomes.closed.is_set(), proposers):
                proposed = partial(proposer, workspace, diagnosis, outcomes)
                # Findings are tried one patch at a time, so a proposer is asked only once those before it have failed.
                frontier.add([Deferred(_LAST, proposed)] if diagnosis.failure.findings else proposed())

    pool = ThreadPoolExecutor(1)
    frontier.proposing = pool.submit(fill)
    workspace.leave_running(pool)
    return frontier

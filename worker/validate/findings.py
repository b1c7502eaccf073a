"""Tries patches against a check that is no test suite, one at a time."""

from collections import Counter

from index.errors import SargamError
from worker.contract.check import Finding
from worker.contract.diagnosis import Diagnosis
from worker.contract.failure import Failure
from worker.contract.frontier import Frontier, Retry
from worker.contract.outcome import Behaviour, Outcome, Outcomes
from worker.contract.patch import Patch
from worker.contract.proposal import Deferred, Proposal, Proposed
from worker.validate.guards import refusal
from worker.workspace import Workspace


class FindingTrials:
    def __init__(self, workspace: Workspace, diagnosis: Diagnosis, outcomes: Outcomes, frontier: Frontier) -> None:
        self._workspace, self._diagnosis, self._outcomes, self._frontier = workspace, diagnosis, outcomes, frontier
        self.workers = [self._work]
        self.exhausted = False

    def _work(self) -> None:
        """Stops at the first that helps, since proposers put the best first."""
        outcomes, frontier = self._outcomes, self._frontier
        while (
            not outcomes.closed.is_set()
            and not outcomes.passing
            and (not frontier.proposing.done() or frontier.promise)
        ):
            task = frontier.take()
            if isinstance(task, Deferred):
                frontier.add(task.expand())
            elif task and not isinstance(task, Retry):
                self._try(task)
            else:
                outcomes.closed.wait(0.01)
        self.exhausted = True

    def _try(self, proposed: Proposed) -> None:
        workspace, outcomes = self._workspace, self._outcomes
        if reason := refusal(workspace, self._diagnosis, proposed.patch, proposed.origin):
            outcomes.refused.append((proposed, reason))
            return
        began = workspace.budget.elapsed
        outcome = run_checker(workspace, self._diagnosis.failure, proposed, proposed.patch)
        outcomes.judged[proposed.key] = proposed, outcome
        outcomes.by_stage[proposed.origin.stage] += 1
        outcomes.seconds += workspace.budget.elapsed - began
        if outcome.verdict == "green" or outcome.findings:
            outcomes.passing.append((proposed, Behaviour()))


def run_checker(workspace: Workspace, failure: Failure, proposed: Proposed, patch: Patch) -> Outcome:
    """A red outcome has findings only if they are a step forward."""
    try:
        run = workspace.checkers.run(failure.check, patch.files)
    except SargamError:
        return Outcome(patch, "broke", broken=(failure.check.shown,))
    if not run.status:
        return Outcome(patch, "unjudged" if run.status is None else "green")
    before, after = (Counter(map(Finding.sans_line, each)) for each in (failure.findings, run.findings))
    # A file that did not parse has been hiding its other findings.
    hidden = {each.path for each in failure.findings if each.is_syntax_error}
    is_forward = before - after and all(path in hidden for path, _, _ in after - before)
    # A script goes on to its next tool, and without a variable its import may be unused. A guess gets no such benefit.
    is_forward = is_forward or (isinstance(proposed, Proposal) and not before & after)
    return Outcome(patch, "red", run.findings if is_forward else ())

"""Tries the frontier's patches on every core, best first, and gives the chosen one its final run."""

from collections.abc import Generator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace

from index.parsing.importing import with_imports
from worker.contract.candidate import Candidate
from worker.contract.diagnosis import Diagnosis
from worker.contract.failure import Failure
from worker.contract.frontier import Frontier
from worker.contract.outcome import Outcome, Outcomes
from worker.contract.patch import Patch
from worker.contract.proposal import Proposed
from worker.validate.confirm import confirm
from worker.validate.findings import FindingTrials, run_checker
from worker.validate.guards import refusal
from worker.validate.trials import Trials
from worker.workspace import Workspace


class Validator:
    def __init__(self, workspace: Workspace, diagnosis: Diagnosis, outcomes: Outcomes, frontier: Frontier) -> None:
        self._workspace, self._diagnosis, self._outcomes, self._frontier = workspace, diagnosis, outcomes, frontier
        trials = FindingTrials if diagnosis.failure.findings else Trials
        self._trials = trials(workspace, diagnosis, outcomes, frontier)

    def screening(self) -> Generator[None]:
        """Yields every so often while the outcomes grow, until there is nothing left to try or it is closed."""
        workspace, outcomes, trials = self._workspace, self._outcomes, self._trials
        pool = ThreadPoolExecutor(len(trials.workers))
        running = [self._frontier.proposing, *map(pool.submit, trials.workers)]
        workspace.leave_running(pool)
        try:
            while not trials.exhausted:
                workspace.budget.check()
                for each in wait(running, 0.05, FIRST_EXCEPTION).done:
                    each.result()
                tried, passing = outcomes.by_stage.copy().total(), len(outcomes.passing)
                workspace.request.progress(f"Testing candidates: {tried:,} tried, {passing} passing")
                yield
            self._frontier.proposing.result()
        finally:
            outcomes.closed.set()

    def confirm(self, proposed: Proposed, failure: Failure) -> Outcome:
        """Runs the failure's check on the bytes that would be offered, formatted and with their imports."""
        workspace, outcomes, patch = self._workspace, self._outcomes, proposed.patch
        if isinstance(proposed, Candidate):
            after = with_imports(proposed.site.source, proposed.fixed_source.content)
            patch = Patch((replace(proposed.change, after=after),))
        if failure.check.kind not in ("format", "generated"):
            tidy = workspace.checkers.formatted(patch)
            # A pull request can steer what the formatter writes.
            patch = patch if tidy == patch or refusal(workspace, self._diagnosis, tidy, proposed.origin) else tidy
        if failure.findings:
            known = outcomes.judged[proposed.key][1]
            outcome = known if known.patch == patch else run_checker(workspace, failure, proposed, patch)
        else:
            suspects = [test for _, each in outcomes.judged.values() for test in each.broken]
            outcome = confirm(workspace, failure, patch, suspects)
        outcomes.judged[proposed.key] = proposed, outcome
        return outcome

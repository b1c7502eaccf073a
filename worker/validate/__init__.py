"""Step 6: tests the frontier's candidates on every core, best first, until a fix is found or time runs out."""

from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace

from index.parsing.importing import with_imports
from worker.choose.confidence import Judged, judge, judge_advances, threshold
from worker.choose.features import Survivor
from worker.contract.clues import Clues
from worker.contract.failure import Failure
from worker.contract.patch import Change
from worker.runners.lane import Lane
from worker.validate.confirm import Verdict, confirm_changes, seconds_to_confirm
from worker.validate.formatting import formatted
from worker.validate.frontier import Frontier
from worker.validate.trials import Tally, Trials
from worker.workspace import Workspace

_SURE = 0.85
_MOST_PASSING = 40
_NO_RIVAL = 0.005
"""An untested candidate with less than this share of a passing one's prior would not change the choice."""
_SLOW_PATIENCE = 2.5
"""How much longer the search for rivals goes on outside pytest's lane, which tests several times as many."""


@dataclass(frozen=True)
class Choice:
    judged: Judged
    change: Change
    green: tuple[str, ...]
    """The failing tests that it mends."""
    verdict: Verdict | None
    """Its final run. One that only gets the tests on to their next error has none, nor has one that waits for it."""


@dataclass
class Findings:
    tally: Tally = field(default_factory=Tally)
    ranking: list[Judged] = field(default_factory=list)
    """The candidates that mend every failing test."""
    verdicts: dict[object, tuple[Judged, Verdict]] = field(default_factory=dict)
    """Final runs, by the candidate's key."""
    choice: Choice | None = None


class _Review:
    """Ranks what has passed so far, and gives the best its final run."""

    def __init__(self, workspace: Workspace, failure: Failure, clues: Clues, frontier: Frontier, trials: Trials):
        self._workspace, self._failure, self._clues, self._frontier = workspace, failure, clues, frontier
        self._trials = trials
        self._chosen_at = 0.0
        self._is_slow = not isinstance(workspace.suite.lanes[0], Lane)
        self.findings = Findings(trials.tally)

    def update(self, final: bool = False) -> None:
        """Where a final run is dear, it waits until the search for rivals is over."""
        findings, failure, now = self.findings, self._failure, self._workspace.budget.elapsed
        reaches = {self._trials.funnel.within_reach(candidate.site) for candidate, _ in list(findings.tally.passing)}
        narrower = sorted(reaches - {failure.targets}, key=lambda targets: (-len(targets), targets[0].test))
        choices = (self._choose(replace(failure, targets=targets), final) for targets in (failure.targets, *narrower))
        choice = next(filter(None, choices), None)
        if not choice and not findings.ranking and (advance := judge_advances(list(findings.tally.advancing))):
            choice = Choice(advance, advance.candidate.change, (), None)
        if choice and (not findings.choice or findings.choice.green != choice.green):
            self._chosen_at = now
        findings.choice = choice

    def _choose(self, failure: Failure, final: bool) -> Choice | None:
        """The best of the candidates that mend just these tests, if it can be trusted and its final run passes."""
        findings, workspace, funnel = self.findings, self._workspace, self._trials.funnel
        while True:
            rejected = {key for key, (_, verdict) in findings.verdicts.items() if not verdict.passed}
            standing = [
                Survivor(self._frontier.proposals(found), behaviour, findings.tally.share_compiling(found.site))
                for found, behaviour in list(findings.tally.passing)
                if found.key not in rejected and funnel.within_reach(found.site) == failure.targets
            ]
            ranking = judge(standing, findings.tally.by_site, failure, self._clues, workspace.copy.branch)
            if failure.targets == self._failure.targets:
                findings.ranking = ranking
            if not ranking or ranking[0].confidence < threshold(failure):
                return None
            best = ranking[0]
            is_late = workspace.budget.left < seconds_to_confirm(workspace, failure) / 3
            # One that has had its final run, and can still be trusted, may save a second run.
            for judged in ranking if is_late or self._is_slow else [best]:
                if judged.candidate.key in findings.verdicts and judged.confidence >= threshold(failure):
                    verdict = findings.verdicts[judged.candidate.key][1]
                    return Choice(judged, verdict.changes[0], failure.names, verdict)
            if is_late:
                return None
            if self._is_slow and not final:
                return Choice(best, best.candidate.change, failure.names, None)
            change = best.candidate.change
            change = replace(change, after=with_imports(best.candidate.site.source, change.after))
            verdict = confirm_changes(workspace, failure, [formatted(workspace, change)])
            findings.verdicts[best.candidate.key] = (best, verdict)
            funnel.watch(verdict.broken)

    def done(self, models_busy: bool) -> bool:
        if self._has_searched_enough(models_busy) and (choice := self.findings.choice) and not choice.verdict:
            self.update(final=True)
        return self._has_searched_enough(models_busy)

    def _has_searched_enough(self, models_busy: bool) -> bool:
        workspace, choice = self._workspace, self.findings.choice
        # After a later round, the rounds' edits together need a final run of their own.
        late = workspace.budget.left < seconds_to_confirm(workspace, self._failure) * (
            1 + bool(workspace.copy.adopted.changes)
        )
        if late or self._trials.exhausted or len(self.findings.ranking) > _MOST_PASSING:
            return True
        if not choice:
            return False
        # The first fix to pass is often not the best, so the search goes on: the less sure it is, the longer.
        whole, sure = choice.green == self._failure.names, choice.judged.confidence >= _SURE
        unrivalled = self._frontier.promise < choice.judged.candidate.prior * _NO_RIVAL and (sure or not models_busy)
        share = (1 / 60 if whole and sure else 1 / 12) * (_SLOW_PATIENCE if self._is_slow else 1)
        return unrivalled or workspace.budget.elapsed > self._chosen_at + share * workspace.budget.seconds


def validate(
    workspace: Workspace, failure: Failure, clues: Clues, frontier: Frontier, models_busy: Callable[[], bool]
) -> Findings:
    trials = Trials(workspace, failure, clues, frontier, models_busy)
    review, tally, lanes = _Review(workspace, failure, clues, frontier, trials), trials.tally, workspace.suite.lanes
    pool = ThreadPoolExecutor(len(lanes))
    try:
        workers = [pool.submit(trials.work, lane, index >= len(lanes) / 2) for index, lane in enumerate(lanes)]
        reviewed = (0, 0.0)
        while not review.done(models_busy()):
            workspace.budget.check()
            for worker in wait(workers, 0.05, FIRST_EXCEPTION).done:
                worker.result()
            count = len(tally.passing) + len(tally.advancing)
            workspace.request.progress(
                f"Testing candidates: {tally.by_stage.copy().total():,} tried, {len(tally.passing)} passing"
            )
            if count and workspace.budget.elapsed > reviewed[1] + (0.3 if count > reviewed[0] else 1):
                review.update()
                reviewed = (count, workspace.budget.elapsed)
        trials.stopped.set()
        choice = review.findings.choice
        # Another round will need the lanes.
        wait(workers, max(workspace.budget.left, 0) if choice and choice.green != failure.names else 0.1)
        review.update(final=True)
    finally:
        trials.stopped.set()
        pool.shutdown(wait=False)
    return review.findings

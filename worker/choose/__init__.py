"""Ranks the patches that passed, decides when the search has gone far enough, and picks one that can be trusted."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace

from worker.choose.confidence import Judged, judge, judge_advances, judge_alone, threshold
from worker.choose.features import Survivor
from worker.contract.candidate import Candidate
from worker.contract.diagnosis import Diagnosis
from worker.contract.failure import Failure
from worker.contract.frontier import Frontier
from worker.contract.outcome import Outcome, Outcomes
from worker.contract.patch import Patch
from worker.contract.proposal import Proposed
from worker.contract.results import Result
from worker.workspace import Workspace

type Confirm = Callable[[Proposed, Failure], Outcome]

_SURE = 0.85
_MOST_PASSING = 40
_NO_RIVAL = 0.005
"""An untested candidate with less than this share of a passing one's prior would not change the choice."""
_SLOW_PATIENCE = 2.5
"""How much longer the search for rivals goes on outside pytest's lane, which tests several times as many."""


@dataclass(frozen=True)
class Choice:
    judged: Judged
    green: tuple[str, ...]
    """The failing tests that it mends, or the command of the checker that it satisfies."""
    outcome: Outcome | None = None
    """One that only gets the tests on to their next error has none, nor has one that waits for its final run."""

    @property
    def patch(self) -> Patch:
        return self.outcome.patch if self.outcome else self.judged.proposed.patch


@dataclass(frozen=True)
class Round:
    """One pass through the steps. Where its choice leaves the check red, another round starts from that choice."""

    diagnosis: Diagnosis
    outcomes: Outcomes
    ranking: tuple[Judged, ...] = ()
    """The patches that mend every failing test."""
    choice: Choice | None = None

    @property
    def is_partial(self) -> bool:
        return bool(self.choice and {*self.diagnosis.failure.red, *self.diagnosis.stale} - {*self.choice.green})


def choose(
    workspace: Workspace,
    diagnosis: Diagnosis,
    outcomes: Outcomes,
    frontier: Frontier,
    screening: Generator[None],
    confirm: Confirm,
) -> Round:
    chooser, budget = _Chooser(workspace, diagnosis, outcomes, frontier, confirm), workspace.budget
    reviewed, reviewed_at = 0, 0.0
    with closing(screening):
        for _ in screening:
            count = len(outcomes.passing) + len(outcomes.advancing)
            if count and budget.elapsed > reviewed_at + (0.3 if count > reviewed else 1):
                chooser.review()
                reviewed, reviewed_at = count, budget.elapsed
            if chooser.is_done():
                break
    chooser.review(final=True)
    return Round(diagnosis, outcomes, tuple(chooser.ranking), chooser.choice)


class _Chooser:
    def __init__(
        self, workspace: Workspace, diagnosis: Diagnosis, outcomes: Outcomes, frontier: Frontier, confirm: Confirm
    ) -> None:
        self._workspace, self._diagnosis, self._outcomes, self._frontier = workspace, diagnosis, outcomes, frontier
        self._failure, self._budget, self._confirm = diagnosis.failure, workspace.budget, confirm
        self._chosen_at = 0.0
        seconds = self._failure.suite_seconds
        self._reserve = min(1.0 + 1.5 * seconds, self._budget.seconds / 3)
        """What to keep in hand for one final run."""
        self._is_slow = not self._failure.findings and not workspace.suite.is_pytest
        self._final_is_dear = (
            self._is_slow or not self._failure.baseline.complete or seconds > self._budget.seconds / 12
        )
        self.ranking: list[Judged] = []
        self.choice: Choice | None = None

    def review(self, final: bool = False) -> None:
        """Where a final run is dear, it waits until the search for rivals is over."""
        failure, outcomes, now = self._failure, self._outcomes, self._budget.elapsed
        if failure.findings:
            self.choice = self.choice or self._first_to_help()
            return
        reaches = {self._reach(proposed) for proposed, _ in list(outcomes.passing)}
        narrower = sorted(reaches - {failure.targets}, key=lambda targets: (-len(targets), targets[0].test))
        choices = (self._best(replace(failure, targets=targets), final) for targets in (failure.targets, *narrower))
        choice = next(filter(None, choices), None)
        if not choice and not self.ranking and (advance := judge_advances(list(outcomes.advancing))):
            choice = Choice(advance, ())
        if choice and (not self.choice or self.choice.judged.proposed.key != choice.judged.proposed.key):
            self._chosen_at = now if not self.choice or len(self.choice.green) != len(choice.green) else self._chosen_at
        self.choice = choice

    def is_done(self) -> bool:
        if self._has_searched_enough() and self.choice and not self.choice.outcome:
            self.review(final=True)
        return self._has_searched_enough()

    def _first_to_help(self) -> Choice | None:
        for proposed, _ in self._outcomes.passing[:1]:
            outcome = self._confirm(proposed, self._failure)
            if outcome.verdict == "green" or outcome.findings:
                return Choice(judge_alone(proposed), () if outcome.findings else self._failure.red, outcome)
        return None

    def _reach(self, proposed: Proposed) -> tuple[Result, ...]:
        return self._diagnosis.within_reach(proposed.site) if isinstance(proposed, Candidate) else self._failure.targets

    def _ranked(self, failure: Failure) -> list[Judged]:
        outcomes, frontier = self._outcomes, self._frontier
        rejected = {key for key, (_, outcome) in outcomes.judged.items() if outcome.verdict != "green"}
        standing = [each for each in list(outcomes.passing) if each[0].key not in rejected]
        standing = [each for each in standing if self._reach(each[0]) == failure.targets]
        survivors = [
            Survivor(frontier.proposals(found), behaviour, outcomes.share_compiling(found.site))
            for found, behaviour in standing
            if isinstance(found, Candidate)
        ]
        branch = self._workspace.copy.branch if self._workspace.guards_branch else None
        ranking = judge(survivors, outcomes.by_site, failure, self._diagnosis.clues, branch)
        for whole in (judge_alone(found) for found, _ in standing if not isinstance(found, Candidate)):
            ranking.insert(sum(each.confidence >= whole.confidence for each in ranking), whole)
        return ranking

    def _best(self, failure: Failure, final: bool) -> Choice | None:
        """The best of the patches that mend just these tests, if it can be trusted and its final run passes."""
        judged = self._outcomes.judged
        while True:
            ranking = self._ranked(failure)
            if failure.targets == self._failure.targets:
                self.ranking = ranking
            if not ranking or ranking[0].confidence < threshold(failure):
                return None
            is_late = self._budget.left < self._reserve / 3
            # One that has had its final run, and can still be trusted, may save a second run.
            for each in ranking if is_late or self._final_is_dear else ranking[:1]:
                if each.proposed.key in judged and each.confidence >= threshold(failure):
                    outcome = judged[each.proposed.key][1]
                    return Choice(each, (*failure.names, *sorted(self._diagnosis.stale & outcome.passed)), outcome)
            if is_late:
                return None
            if self._final_is_dear and not final:
                return Choice(ranking[0], failure.names)
            self._confirm(ranking[0].proposed, failure)

    def _has_searched_enough(self) -> bool:
        choice, budget = self.choice, self._budget
        # After an earlier round, the rounds' patches together need a final run of their own.
        late = budget.left < self._reserve * (2 if self._workspace.copy.adopted.changes else 1)
        if late or len(self.ranking) > _MOST_PASSING:
            return True
        if not choice:
            return False
        # The first fix to pass is often not the best, so the search goes on: the less sure it is, the longer.
        whole, sure = {*self._failure.names} <= {*choice.green}, choice.judged.confidence >= _SURE
        unrivalled = self._frontier.promise < choice.judged.proposed.prior * _NO_RIVAL
        if unrivalled and (sure or self._frontier.proposing.done()):
            return True
        share = (1 / 60 if whole and sure else 1 / 12) * (_SLOW_PATIENCE if self._is_slow else 1)
        return budget.elapsed > self._chosen_at + share * budget.seconds

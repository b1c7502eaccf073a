"""What the lanes do when tests fail: take the frontier's best tasks, and screen the patches among them."""

import threading
import time
from functools import partial

from worker.contract.candidate import Candidate
from worker.contract.diagnosis import Diagnosis
from worker.contract.frontier import Frontier, Retry
from worker.contract.outcome import Behaviour, Outcomes
from worker.contract.proposal import Deferred, Proposed
from worker.runners.protocol import TestLane
from worker.validate.funnel import Funnel, Screening
from worker.validate.guards import refusal
from worker.workspace import Workspace

_WORTH_A_MODEL_CORE = 1e-5
"""While a model works, the cores that it uses test only candidates of at least this priority."""
_WORTH_FOLLOWING = 0.1
"""The likelihood from which an edit that the error spells out is checked for a second fault behind the first."""
_RETRY_COST = 2000
"""How many candidates can be tested in the time that one which hung is given again."""


class Trials:
    def __init__(self, workspace: Workspace, diagnosis: Diagnosis, outcomes: Outcomes, frontier: Frontier) -> None:
        self._workspace, self._diagnosis, self._outcomes, self._frontier = workspace, diagnosis, outcomes, frontier
        self._lock = threading.Lock()
        self._working = self._testing = 0
        self._testing_since = 0.0
        self._funnel = Funnel(workspace, diagnosis, outcomes)
        lanes = workspace.suite.lanes
        self.workers = [partial(self._work, lane, index >= len(lanes) / 2) for index, lane in enumerate(lanes)]

    @property
    def exhausted(self) -> bool:
        with self._lock:
            return self._frontier.proposing.done() and not self._frontier.promise and not self._working

    def _work(self, lane: TestLane, yields_to_models: bool) -> None:
        closed = self._outcomes.closed
        while not closed.is_set():
            self._workspace.budget.check()
            with self._lock:
                busy = bool(self._frontier.promise)
                self._working += busy
            floor = _WORTH_A_MODEL_CORE if yields_to_models and not self._frontier.proposing.done() else 0.0
            batch = self._take(lane.batch, floor) if busy else []
            if lane.batch > 1:
                with_swap = (each for each, _ in batch if isinstance(each, Candidate) and each.swappable)
                lane.prepare([(candidate.site.source.path, candidate.edits) for candidate in with_swap])
            for proposed, patient in batch:
                if not closed.is_set():
                    self._try(lane, proposed, patient)
            with self._lock:
                self._working -= busy
            if not batch:
                closed.wait(0.03)

    def _take(self, count: int, floor: float) -> list[tuple[Proposed, bool]]:
        """Each with whether it has run out of time before."""
        batch: list[tuple[Proposed, bool]] = []
        while len(batch) < count and not self._outcomes.closed.is_set() and (task := self._frontier.take(floor)):
            if isinstance(task, Retry):
                batch.append((task.proposed, True))
            elif isinstance(task, Deferred):
                self._frontier.add(task.expand())
            elif self._is_worth_testing(task):
                batch.append((task, False))
        return batch

    def _is_worth_testing(self, proposed: Proposed) -> bool:
        """Guards cost more than a swap does, so a candidate meets them only once it has passed."""
        if not isinstance(proposed, Candidate):
            return self._is_allowed(proposed)
        if "beside" in proposed.site.features and proposed.old_code:
            return False
        return bool(self._diagnosis.failure.targets) or proposed.answers(self._diagnosis.clues)

    def _is_allowed(self, proposed: Proposed) -> bool:
        if reason := refusal(self._workspace, self._diagnosis, proposed.patch, proposed.origin):
            self._outcomes.refused.append((proposed, reason))
        return not reason

    def _try(self, lane: TestLane, proposed: Proposed, patient: bool) -> None:
        outcomes = self._outcomes
        self._clock(+1)
        try:
            screening = self._screen(lane, proposed, patient)
        except UnicodeError:
            screening = "invalid"
        self._clock(-1)
        with self._lock:
            counted = screening != "invalid" and not patient
            outcomes.by_stage[proposed.origin.stage] += counted
            if isinstance(proposed, Candidate):
                outcomes.by_site[proposed.site] += counted
                outcomes.uncompiled[proposed.site] += screening == "invalid" and lane.batch > 1
        if screening == "hung" and not patient:
            self._frontier.defer(Retry(proposed), proposed.prior / _RETRY_COST)

    def _screen(self, lane: TestLane, proposed: Proposed, patient: bool) -> Screening:
        outcomes, funnel = self._outcomes, self._funnel
        if not isinstance(proposed, Candidate):
            screening = funnel.screen_patch(lane, proposed.patch, patient)
            outcomes.passing.extend([(proposed, Behaviour())] * (screening == "passed"))
            return screening
        screening = funnel.screen(lane, proposed, patient)
        promising = screening == "failed" and proposed.spelt_out and proposed.likelihood >= _WORTH_FOLLOWING
        if screening == "passed" and self._is_allowed(proposed):
            outcomes.passing.append((proposed, funnel.behaviour(lane, proposed)))
        elif promising and funnel.gets_further(lane, proposed) and self._is_allowed(proposed):
            outcomes.advancing.append(proposed)
        return screening

    def _clock(self, step: int) -> None:
        with self._lock:
            now = time.monotonic()
            self._outcomes.seconds += now - self._testing_since if self._testing else 0
            self._testing, self._testing_since = self._testing + step, now

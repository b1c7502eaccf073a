"""What the lanes do: take the frontier's best tasks, and screen the candidates among them."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from worker.choose.confidence import answers
from worker.contract.candidate import Candidate
from worker.contract.clues import Clues
from worker.contract.failure import Failure
from worker.contract.outcome import Behaviour
from worker.contract.report import Stage
from worker.contract.site import Site
from worker.runners.protocol import TestLane
from worker.validate.frontier import Frontier, Retry
from worker.validate.funnel import Funnel
from worker.validate.guards import hides_the_failure, spoils_the_code, undoes_the_branch
from worker.workspace import Workspace

_WORTH_A_MODEL_CORE = 1e-5
"""While a model works, the cores that it uses test only candidates of at least this priority."""
_WORTH_FOLLOWING = 0.1
"""The likelihood from which an edit that the error spells out is checked for a second fault behind the first."""


@dataclass
class Tally:
    passing: list[tuple[Candidate, Behaviour]] = field(default_factory=list)
    """Those that mend every failing test within their reach."""
    advancing: list[Candidate] = field(default_factory=list)
    """Those that get the tests past their error, and on to another."""
    undoing: list[Candidate] = field(default_factory=list)
    """Those that pass only by undoing the branch."""
    by_site: Counter[Site] = field(default_factory=Counter)
    by_stage: Counter[Stage] = field(default_factory=Counter)
    """These two count the candidates that ran a test."""
    refused: Counter[Site] = field(default_factory=Counter)
    """Those that a compiler of types turned down."""
    seconds: float = 0.0
    """The wall time during which at least one lane was testing."""

    def share_compiling(self, site: Site) -> float:
        return (self.by_site[site] + 10) / (self.by_site[site] + self.refused[site] + 10)


class Trials:
    def __init__(
        self, workspace: Workspace, failure: Failure, clues: Clues, frontier: Frontier, models_busy: Callable[[], bool]
    ) -> None:
        self._workspace, self._failure, self._clues, self._frontier = workspace, failure, clues, frontier
        self._models_busy = models_busy
        self._lock = threading.Lock()
        self._working = self._testing = 0
        self._testing_since = 0.0
        self.funnel = Funnel(workspace, failure)
        self.stopped = threading.Event()
        self.tally = Tally()

    @property
    def exhausted(self) -> bool:
        with self._lock:
            return not self._models_busy() and not self._frontier.promise and not self._working

    def work(self, lane: TestLane, yields_to_models: bool) -> None:
        while not self.stopped.is_set():
            self._workspace.budget.check()
            with self._lock:
                busy = bool(self._frontier.promise)
                self._working += busy
            floor = _WORTH_A_MODEL_CORE if yields_to_models and self._models_busy() else 0.0
            batch = self._take(lane.batch, floor) if busy else []
            if lane.batch > 1:
                with_swap = (candidate for candidate, _ in batch if candidate.swappable)
                lane.prepare([(candidate.site.source.path, candidate.edits) for candidate in with_swap])
            for candidate, patient in batch:
                if not self.stopped.is_set():
                    self._try(lane, candidate, patient)
            with self._lock:
                self._working -= busy
            if not batch:
                self.stopped.wait(0.03)

    def _take(self, count: int, floor: float) -> list[tuple[Candidate, bool]]:
        """Candidates, each with whether it has run out of time before."""
        batch: list[tuple[Candidate, bool]] = []
        while len(batch) < count and not self.stopped.is_set() and (task := self._frontier.take(floor)):
            if isinstance(task, Retry):
                batch.append((task.candidate, True))
            elif not isinstance(task, Candidate):
                task()
            elif self._admissible(task):
                batch.append((task, False))
        return batch

    def _admissible(self, candidate: Candidate) -> bool:
        if "beside" in candidate.site.features and candidate.old_code:
            return False
        relevant = bool(self._failure.targets) or answers(candidate, self._clues)
        return relevant and not hides_the_failure(candidate, self._failure, self._clues)

    def _try(self, lane: TestLane, candidate: Candidate, patient: bool) -> None:
        tally, funnel = self.tally, self.funnel
        self._clock(+1)
        try:
            screening = funnel.screen(lane, candidate, patient)
            promising = screening == "failed" and candidate.spelt_out and candidate.likelihood >= _WORTH_FOLLOWING
            if screening == "passed" and undoes_the_branch(self._workspace.copy, candidate):
                tally.undoing.append(candidate)
            elif screening == "passed" and not spoils_the_code(candidate):
                tally.passing.append((candidate, funnel.behaviour(lane, candidate)))
            elif promising and funnel.gets_further(lane, candidate) and not spoils_the_code(candidate):
                tally.advancing.append(candidate)
        except UnicodeError:
            screening = "invalid"
        self._clock(-1)
        with self._lock:
            counted = screening != "invalid" and not patient
            tally.by_site[candidate.site] += counted
            tally.refused[candidate.site] += screening == "invalid" and lane.batch > 1
            tally.by_stage[candidate.origin.stage] += counted
        if screening == "hung" and not patient:
            self._frontier.defer(Retry(candidate), candidate.prior / 2000)

    def _clock(self, step: int) -> None:
        with self._lock:
            now = time.monotonic()
            self.tally.seconds += now - self._testing_since if self._testing else 0
            self._testing, self._testing_since = self._testing + step, now

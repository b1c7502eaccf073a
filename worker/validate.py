"""Step 6: tests the frontier's candidates on every core, best first, until a fix is found or time runs out."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from worker.candidate import Candidate
from worker.choose import THRESHOLD, Judged, Survivor, judge
from worker.clues import Clues
from worker.confirm import Verdict, confirm_changes, seconds_to_confirm
from worker.formatting import formatted
from worker.frontier import Frontier, Retry
from worker.funnel import Funnel
from worker.guards import hides_the_failure, spoils_the_code, undoes_the_branch
from worker.locate import Site
from worker.reproduce import Failure
from worker.runners.lane import Lane
from worker.workspace import Workspace

_WORTH_A_MODEL_CORE = 3e-5
"""While a model works, the cores that it uses test only candidates of at least this priority."""
_SURE = 0.85
_MOST_PASSING = 40


@dataclass
class Findings:
    passing: list[tuple[Candidate, bool]] = field(default_factory=list)
    """Each with whether it disables code."""
    verdicts: dict[object, Verdict] = field(default_factory=dict)
    """Final runs, by the candidate's key."""
    undoing: list[Candidate] = field(default_factory=list)
    """Those that pass only by undoing the branch."""
    ranking: list[Judged] = field(default_factory=list)
    tested: Counter[Site] = field(default_factory=Counter)
    seconds: float = 0.0


class _Trials:
    def __init__(
        self, workspace: Workspace, failure: Failure, clues: Clues, frontier: Frontier, models_busy: Callable[[], bool]
    ) -> None:
        self._workspace, self._failure, self._clues, self._frontier = workspace, failure, clues, frontier
        self._models_busy = models_busy
        self._funnel = Funnel(workspace, failure)
        self._lock = threading.Lock()
        self._working = 0
        self._testing = 0
        self._testing_since = 0.0
        self._found_at: float | None = None
        self.stopped = threading.Event()
        self.findings = Findings()

    def work(self, lane: Lane, yields_to_models: bool) -> None:
        while not self.stopped.is_set():
            self._workspace.check()
            floor = _WORTH_A_MODEL_CORE if yields_to_models and self._models_busy() else 0.0
            with self._lock:
                task = self._frontier.take(floor)
                self._working += task is not None
            if task is None:
                self.stopped.wait(0.03)
                continue
            if isinstance(task, Retry):
                self._try(lane, task.candidate, patient=True)
            elif not isinstance(task, Candidate):
                self._frontier.add(task())
            elif not hides_the_failure(task, self._failure, self._clues):
                self._try(lane, task, patient=False)
            with self._lock:
                self._working -= 1

    def _try(self, lane: Lane, candidate: Candidate, patient: bool) -> None:
        self._clock(+1)
        try:
            screening = self._funnel.screen(lane, candidate, patient)
            if screening == "passed" and undoes_the_branch(self._workspace, candidate):
                self.findings.undoing.append(candidate)
            elif screening == "passed" and not spoils_the_code(candidate):
                self.findings.passing.append((candidate, self._funnel.disables(lane, candidate)))
        except UnicodeError:
            screening = "invalid"
        self._clock(-1)
        with self._lock:
            self.findings.tested[candidate.site] += screening != "invalid" and not patient
        if screening == "hung" and not patient:
            self._frontier.defer(Retry(candidate), candidate.prior / 2000)

    def _clock(self, step: int) -> None:
        """Counts the wall time during which at least one lane is testing."""
        with self._lock:
            now = time.monotonic()
            self.findings.seconds += now - self._testing_since if self._testing else 0
            self._testing, self._testing_since = self._testing + step, now

    def review(self) -> None:
        """Ranks what has passed so far, and gives the best its final run."""
        findings = self.findings
        while True:
            rejected = {key for key, verdict in findings.verdicts.items() if not verdict.passed}
            standing = [
                Survivor(self._frontier.proposals(found), disables)
                for found, disables in findings.passing
                if found.key not in rejected
            ]
            findings.ranking = judge(standing, findings.tested, self._failure, self._clues, self._workspace.branch)
            best = findings.ranking[0] if findings.ranking else None
            if not best or best.confidence < THRESHOLD or best.candidate.key in findings.verdicts:
                return
            if self._workspace.left < seconds_to_confirm(self._workspace, self._failure) / 3:
                return
            change = formatted(self._workspace, best.candidate.change)
            verdict = findings.verdicts[best.candidate.key] = confirm_changes(self._workspace, self._failure, [change])
            self._funnel.watch(verdict.broken)
            if verdict.passed and self._found_at is None:
                self._found_at = self._workspace.elapsed

    def done(self) -> bool:
        workspace, ranking = self._workspace, self.findings.ranking
        with self._lock:
            exhausted = not self._models_busy() and self._frontier.empty and not self._working
        if exhausted or workspace.left < seconds_to_confirm(workspace, self._failure) or len(ranking) > _MOST_PASSING:
            return True
        if self._found_at is None or not ranking:
            return False
        # The first fix to pass is often not the best, so the search goes on: the less sure it is, the longer.
        share = 1 / 60 if ranking[0].confidence >= _SURE else 1 / 5
        return workspace.elapsed > self._found_at + share * workspace.request.budget


def validate(
    workspace: Workspace, failure: Failure, clues: Clues, frontier: Frontier, models_busy: Callable[[], bool]
) -> Findings:
    trials = _Trials(workspace, failure, clues, frontier, models_busy)
    findings, lanes = trials.findings, workspace.lanes
    pool = ThreadPoolExecutor(len(lanes))
    try:
        workers = [pool.submit(trials.work, lane, index >= len(lanes) / 2) for index, lane in enumerate(lanes)]
        reviewed = (0, 0.0)
        while not trials.done():
            workspace.check()
            for worker in wait(workers, 0.05, FIRST_EXCEPTION).done:
                worker.result()
            count = len(findings.passing)
            workspace.request.progress(f"Testing candidates: {findings.tested.copy().total():,} tried, {count} passing")
            if count and workspace.elapsed > reviewed[1] + (0.3 if count > reviewed[0] else 1):
                trials.review()
                reviewed = (count, workspace.elapsed)
        trials.stopped.set()
        wait(workers, min(0.3, max(workspace.left, 0)))
        trials.review()
    finally:
        trials.stopped.set()
        pool.shutdown(wait=False)
    return findings

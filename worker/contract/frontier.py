"""The queue of the best-first search, which proposers fill and the validator empties."""

import heapq
import threading
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import count

from index.parsing.source import Edit
from worker.contract.candidate import Candidate
from worker.contract.proposal import Deferred, Proposal, Proposed
from worker.contract.report import Stage
from worker.contract.site import Site

_IMPORT_COST = 60
"""How many swapped-in candidates can be tested in the time of one that needs a new import."""
_WHOLE_PATCH = 2.0
"""Above any chance, so that whole patches are tried first, and in the order in which they came."""


@dataclass(frozen=True)
class Retry:
    """What ran out of time, to be given longer."""

    proposed: Proposed


type Task = Proposed | Retry | Deferred


class Frontier:
    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Task]] = []
        self._order = count()
        self._lock = threading.Lock()
        self._taken: set[object] = set()
        self._proposed: dict[tuple[str, tuple[Edit, ...]], dict[tuple[Site, Stage], Candidate]] = defaultdict(dict)
        self.proposing: Future[None] = Future()
        """Done once no proposer has more to add."""

    def add(self, tasks: Iterable[Proposed | Deferred]) -> None:
        for task in tasks:
            match task:
                case Candidate():
                    self.defer(task, self._pooled(task) / (1 if task.swappable else _IMPORT_COST))
                case Proposal():
                    self.defer(task, _WHOLE_PATCH)
                case Deferred():
                    self.defer(task, task.priority)

    def defer(self, task: Task, priority: float) -> None:
        with self._lock:
            heapq.heappush(self._heap, (-priority, next(self._order), task))

    def take(self, at_least: float = 0.0) -> Task | None:
        """The most promising task. Of proposals that say the same, only the first is handed out."""
        with self._lock:
            while self._heap and -self._heap[0][0] >= at_least:
                task = heapq.heappop(self._heap)[2]
                if isinstance(task, Retry | Deferred):
                    return task
                if task.key not in self._taken and not task.changes_nothing:
                    self._taken.add(task.key)
                    return task
        return None

    @property
    def promise(self) -> float:
        """The priority of the best task, or 0 if there is none."""
        with self._lock:
            return -self._heap[0][0] if self._heap else 0.0

    def proposals(self, candidate: Candidate) -> list[Candidate]:
        """What each stage, from each site, made of this same candidate. Likeliest first."""
        with self._lock:
            found = self._proposed[candidate.site.source.path, candidate.edits].values()
            return sorted(found, key=lambda each: -each.prior)

    def _pooled(self, candidate: Candidate) -> float:
        """Its prior, with that of every other proposal of the same edits."""
        with self._lock:
            known = self._proposed[candidate.site.source.path, candidate.edits]
            source = (candidate.site, candidate.origin.stage)
            known[source] = max(candidate, known.get(source, candidate), key=lambda each: each.likelihood)
            return sum(each.prior for each in known.values())

"""The queue of the best-first search: candidates, and sites whose candidates are yet to be listed."""

import heapq
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

from worker.candidate import Candidate
from worker.report import Stage
from worker.source import Edit

_IMPORT_COST = 20
"""How many swapped-in candidates can be tested in the time of one that needs a new import."""


@dataclass(frozen=True)
class Retry:
    """A candidate that ran out of time, to be given longer."""

    candidate: Candidate


Expansion = Callable[[], Iterable[Candidate]]
Task = Candidate | Retry | Expansion


class Frontier:
    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Task]] = []
        self._order = count()
        self._lock = threading.Lock()
        self._taken: set[object] = set()
        self._proposed: dict[tuple[str, tuple[Edit, ...]], list[Candidate]] = defaultdict(list)

    def add(self, candidates: Iterable[Candidate]) -> None:
        for candidate in candidates:
            self._proposed[candidate.site.source.path, candidate.edits].append(candidate)
            self.defer(candidate, candidate.prior / (1 if candidate.swappable else _IMPORT_COST))

    def defer(self, task: Task, priority: float) -> None:
        with self._lock:
            heapq.heappush(self._heap, (-priority, next(self._order), task))

    def take(self, at_least: float = 0.0) -> Task | None:
        """The most promising task. Of candidates that say the same, only the first is handed out."""
        with self._lock:
            while self._heap and -self._heap[0][0] >= at_least:
                task = heapq.heappop(self._heap)[2]
                if not isinstance(task, Candidate):
                    return task
                if task.key not in self._taken and not task.changes_nothing:
                    self._taken.add(task.key)
                    return task
        return None

    @property
    def empty(self) -> bool:
        return not self._heap

    def proposals(self, candidate: Candidate) -> list[Candidate]:
        """Each source's own proposal of this same candidate, likeliest first."""
        best: dict[tuple[Stage, str], Candidate] = {}
        for other in sorted(self._proposed[candidate.site.source.path, candidate.edits], key=lambda each: -each.prior):
            best.setdefault((other.origin.stage, other.origin.summary), other)
        return list(best.values())

"""The cause of a failure."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from index.parsing.syntax import first_line, last_line
from worker.contract.clues import Clues
from worker.contract.failure import Failure
from worker.contract.report import Explanation
from worker.contract.results import Result
from worker.contract.site import Site


@dataclass(frozen=True)
class Diagnosis:
    failure: Failure
    """Less its stale tests."""
    explanation: Explanation
    clues: Clues
    sites: Sequence[Site] = ()
    """Likeliest first."""
    stale: frozenset[str] = frozenset()
    """Failing tests that the source must not be bent to."""
    _reach: dict[Site, tuple[Result, ...]] = field(default_factory=dict, compare=False)

    @property
    def is_mendable(self) -> bool:
        return self.failure.is_red or not self.stale

    def within_reach(self, site: Site) -> tuple[Result, ...]:
        """The failing tests that an edit here has to mend. Those that never enter its function have another cause."""
        if site not in self._reach:
            targets, function = self.failure.targets, site.source.syntax.function(site.line)
            numbers = range(first_line(function), last_line(function) + 1) if function and site.in_test_run else ()
            lines = {(site.source.path, line) for line in numbers}
            entering = tuple(target for target in targets if not lines.isdisjoint(target.lines))
            is_narrower = 0 < len(entering) < sum(bool(target.lines) for target in targets)
            self._reach[site] = entering if is_narrower and not any(each.collector for each in targets) else targets
        return self._reach[site]

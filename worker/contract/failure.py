"""What is red on the unpatched code."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from worker.contract.results import Line, Result, Run


@dataclass(frozen=True)
class Failure:
    baseline: Run
    targets: tuple[Result, ...] = ()
    """The tests to repair, quickest first."""
    flaky: tuple[str, ...] = ()
    on_base: tuple[str, ...] = ()
    excused: frozenset[str] = frozenset()
    """Tests whose failure says nothing about a fix."""
    passing: Mapping[str, frozenset[Line]] = field(default_factory=dict)
    """The lines that a sample of the passing tests cover."""
    import_lines: frozenset[Line] = frozenset()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(target.test for target in self.targets)

    @property
    def suite_seconds(self) -> float:
        """About how long the tests that the baseline reached take once none hangs."""
        return self.baseline.seconds - sum(result.seconds for result in self.baseline.results.values() if result.hung)

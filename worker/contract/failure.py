"""What is red on the unpatched code."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from worker.contract.check import Check, Finding
from worker.contract.results import Line, Result, Run


@dataclass(frozen=True)
class Failure:
    baseline: Run = field(default_factory=Run)
    """The tests' first run. Empty for any other check."""
    targets: tuple[Result, ...] = ()
    """The tests to repair, quickest first."""
    flaky: tuple[str, ...] = ()
    on_base: tuple[str, ...] = ()
    excused: frozenset[str] = frozenset()
    """Tests whose failure says nothing about a fix."""
    passing: Mapping[str, frozenset[Line]] = field(default_factory=dict)
    """The lines that a sample of the passing tests cover."""
    import_lines: frozenset[Line] = frozenset()
    spoilers: tuple[str, ...] = ()
    """Passing tests that have to run first for the targets to fail."""
    check: Check = field(default_factory=lambda: Check((), "tests"))
    findings: tuple[Finding, ...] = ()
    """Where the check is no test suite. A red one has at least one."""

    @property
    def is_red(self) -> bool:
        return bool(self.targets or self.findings)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(target.test for target in self.targets)

    @property
    def suite_seconds(self) -> float:
        """About how long the tests that the baseline reached take once none hangs."""
        return self.baseline.seconds - sum(result.seconds for result in self.baseline.results.values() if result.hung)

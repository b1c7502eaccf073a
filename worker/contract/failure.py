"""What is red on the unpatched code."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from worker.contract.check import Check, Finding
from worker.contract.results import COMMAND, Line, Result, Run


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
    def red(self) -> tuple[str, ...]:
        """The failing tests' ids, or the checker's command."""
        return (self.check.shown,) if self.findings else self.names

    @property
    def is_red(self) -> bool:
        return bool(self.red)

    @property
    def most_rounds(self) -> int:
        """Each edit for a test is a guess, whereas findings can be worked through."""
        return 20 if self.findings else 4

    def needs_work(self, request: str) -> bool:
        """A request in words is work too, where tests that pass can vouch for the answer."""
        return self.is_red or bool(request and self.check.kind == "tests" and not self.flaky and not self.on_base)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(target.test for target in self.targets)

    def shown(self, test: str) -> str:
        """A command that reports no tests of its own goes by its words."""
        return self.check.shown if test == COMMAND else test

    @property
    def patience(self) -> float:
        """After how long a rerun of a target counts as hanging."""
        return 0.3 + 10 * max((target.seconds for target in self.targets if not target.hung), default=0)

    @property
    def suite_seconds(self) -> float:
        """About how long the tests that the baseline reached take once none hangs."""
        return self.baseline.seconds - sum(result.seconds for result in self.baseline.results.values() if result.hung)

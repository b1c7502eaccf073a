"""A line that may be at fault."""

from dataclasses import dataclass, field

from index.parsing.source import Source
from index.parsing.syntax import Statement
from worker.ranking import Features

LONGEST_LINE = 1000
"""A longer one was made by a program, and its candidates would take time in the square of its length."""


@dataclass(frozen=True, eq=False)
class Site:
    source: Source
    line: int
    probability: float
    reasons: tuple[str, ...]
    in_test_run: bool
    """Whether a failing test runs the line itself, as opposed to an import before it."""
    features: Features = field(default_factory=dict)
    narrowness: float = 1
    """How few lines the failure leaves as suspects: 1 for forty, and 2 for twenty."""

    @property
    def code(self) -> str:
        return self.source.line(self.line).strip()

    @property
    def statement(self) -> Statement | None:
        return self.source.syntax.statement(self.line)

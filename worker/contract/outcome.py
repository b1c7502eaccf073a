"""What came of trying a patch."""

import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from worker.contract.candidate import Candidate
from worker.contract.check import Finding
from worker.contract.patch import Patch
from worker.contract.proposal import Proposed
from worker.contract.report import Stage
from worker.contract.site import Site

_LEAST_SAMPLES = 5


@dataclass(frozen=True)
class Behaviour:
    """How the edited function runs under the tests, beside how it ran before."""

    disables: bool = False
    """The tests no longer reach a statement that they reached."""
    diverts: float = 0.0
    """The share of the passing tests that take another path through it."""
    never_holds: bool = False
    """The edit is to a condition, and no test gets into its block."""
    samples: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """On inputs like the tests', the outcomes without the edit and with it. Errors start with `!`."""

    @property
    def new_errors(self) -> float:
        """The share of the inputs that gave a result and now give an error."""
        after = [new for old, new in self.samples.values() if not old.startswith("!")]
        return sum(new.startswith("!") for new in after) / (len(after) + 2)

    def likeness(self, other: Behaviour) -> float | None:
        """The share of the inputs on which the two give the same result. None if too few tell anything."""
        pairs = [(self.samples[key][1], other.samples[key][1]) for key in self.samples.keys() & other.samples.keys()]
        pairs = [pair for pair in pairs if not all(outcome.startswith("!") for outcome in pair)]
        return sum(ours == theirs for ours, theirs in pairs) / len(pairs) if len(pairs) >= _LEAST_SAMPLES else None


@dataclass(frozen=True)
class Outcome:
    """Of running checks on a patch's exact bytes, in a fresh process."""

    patch: Patch
    verdict: Literal["green", "red", "broke", "unjudged"]
    """Whether what it was to mend passes, or still fails, or something else now fails, or time ran out."""
    findings: tuple[Finding, ...] = ()
    """What a red checker still finds."""
    broken: tuple[str, ...] = ()
    """Tests and checks that pass without the patch, and not with it."""
    passed: frozenset[str] = frozenset()
    """Tests by their ids, and other checks by their commands."""
    checks: tuple[str, ...] = ()
    """The commands that ran. Empty unless this was the final run, of the tests and of every other check."""
    tests_run: int = 0
    whole_suite: bool = False


@dataclass
class Outcomes:
    """All that one round's trials have shown so far. It grows while other threads read it."""

    passing: list[tuple[Proposed, Behaviour]] = field(default_factory=list)
    """Those that mend every failing test within their reach, or some findings without causing others."""
    advancing: list[Candidate] = field(default_factory=list)
    """Those that get the tests past their error, and on to another."""
    refused: list[tuple[Proposed, str]] = field(default_factory=list)
    """Those that no green run could justify, each with the reason."""
    judged: dict[object, tuple[Proposed, Outcome]] = field(default_factory=dict)
    """By the proposal's key."""
    by_site: Counter[Site] = field(default_factory=Counter)
    by_stage: Counter[Stage] = field(default_factory=Counter)
    """These two count the proposals that ran a check."""
    uncompiled: Counter[Site] = field(default_factory=Counter)
    """Those that a compiler of types turned down."""
    seconds: float = 0.0
    """The wall time during which at least one lane was testing."""
    closed: threading.Event = field(default_factory=threading.Event)
    """Set once nothing more will be tried."""

    def share_compiling(self, site: Site) -> float:
        return (self.by_site[site] + 10) / (self.by_site[site] + self.uncompiled[site] + 10)

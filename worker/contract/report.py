"""What one repair found. All of its text may come from untrusted code."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from index.patch import Patch as PastPatch
from worker.contract.patch import Change

Outcome = Literal["fixed", "suggested", "no_fix", "passing", "flaky", "error"]
Stage = Literal["tool", "search", "generate", "complete", "modify"]
type Side = Literal["source", "test", "either", "environment", "unknown"]


@dataclass(frozen=True)
class Cause:
    path: str
    line: int


@dataclass(frozen=True)
class Explanation:
    """What people are told of a diagnosis."""

    side: Side
    """Which is wrong."""
    summary: str
    next: str
    causes: tuple[Cause, ...] = ()


@dataclass(frozen=True)
class Suspect:
    path: str
    line: int
    text: str
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Origin:
    """Where a candidate came from."""

    stage: Stage
    summary: str
    """A phrase such as "a common edit" or the model's name."""
    commit: str = ""
    title: str = ""
    url: str = ""
    """These three describe the past patch, where one was used."""
    edit: str = ""
    """The abstracted edit's key, where one was used."""


@dataclass(frozen=True)
class Fix:
    changes: tuple[Change, ...]
    diff: str
    """For `git apply`; bytes that are not UTF-8 are held as surrogate escapes."""
    origin: Origin
    confidence: float
    turned_green: tuple[str, ...]
    """Tests by their ids, and other checks by their commands."""
    tests_run: int
    whole_suite: bool
    """False where the budget ran out before the final run had reached every test."""
    checks: tuple[str, ...] = ()
    """The commands that ran on these exact bytes, the tests' among them if there were any."""


@dataclass(frozen=True)
class Trial:
    """A candidate that passed the failing tests, and what became of it."""

    diff: str
    stage: Stage
    confidence: float
    verdict: str


@dataclass(frozen=True)
class Stats:
    seconds: float = 0.0
    tested: int = 0
    test_seconds: float = 0.0
    by_stage: Mapping[Stage, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    outcome: Outcome
    command: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    failing_on_base: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """Tests that fail before any patch and are no part of the verdict."""
    left_red: tuple[str, ...] = ()
    """The commands of the checks that the fix leaves red."""
    diagnosis: Explanation | None = None
    sites: tuple[Suspect, ...] = ()
    errors: Mapping[str, str] = field(default_factory=dict)
    """The messages of the first failing tests."""
    precedents: tuple[PastPatch, ...] = ()
    """The past patches nearest to the likeliest site."""
    trials: tuple[Trial, ...] = ()
    fixes: tuple[Fix, ...] = ()
    notes: tuple[str, ...] = ()
    """One-line remarks, such as a model that did not load."""
    stats: Stats = field(default_factory=Stats)

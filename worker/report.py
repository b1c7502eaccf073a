"""What one repair found. All of its text may come from untrusted code."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from index.patch import Patch

Outcome = Literal["fixed", "suggested", "no_fix", "passing", "flaky", "error"]
Stage = Literal["search", "generate", "complete", "modify"]


@dataclass(frozen=True)
class Suspect:
    path: str
    line: int
    text: str
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Change:
    """One file's whole bytes, without and with a fix."""

    path: str
    before: bytes
    after: bytes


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
    tests_run: int
    whole_suite: bool
    """False where the final run covered only the failing and affected tests."""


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
    sites: tuple[Suspect, ...] = ()
    errors: Mapping[str, str] = field(default_factory=dict)
    """The messages of the first failing tests."""
    precedents: tuple[Patch, ...] = ()
    """The past patches nearest to the likeliest site."""
    trials: tuple[Trial, ...] = ()
    fixes: tuple[Fix, ...] = ()
    notes: tuple[str, ...] = ()
    """One-line remarks, such as a model that did not load."""
    stats: Stats = field(default_factory=Stats)

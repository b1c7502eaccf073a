"""A past edit as search returns it, and what a merged pull request adds to it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Patch:
    before: str
    after: str
    """Whole lines with their indentation, joined by LF. An insertion has no `before`, a deletion no `after`."""
    path: str
    function: str = ""
    """The line that opens the enclosing function or class."""
    intent: str = ""
    """The review comment that it answered, its commit's subject and its pull request's title, a line each."""
    commit: str = ""
    url: str = ""
    above: str = ""
    below: str = ""
    language: str = "python"
    repository: str = ""
    function_source: str = ""
    """The enclosing function as it was before the edit. Only a search fills this in."""

    @property
    def title(self) -> str:
        return self.intent.partition("\n")[0]


@dataclass(frozen=True)
class Hit:
    patch: Patch
    score: float
    """From 0 to 1."""


@dataclass(frozen=True)
class ReviewComment:
    path: str
    line: int
    commit: str
    """The commit that was under review; `line` counts from 1 in its version of the file."""
    body: str
    url: str = ""


@dataclass(frozen=True)
class PullRequest:
    """A merged pull request. The clone must hold `head` and `base`."""

    number: int
    title: str
    url: str
    head: str
    base: str
    """The base branch as it was before the merge."""
    merge_commit: str = ""
    comments: tuple[ReviewComment, ...] = ()

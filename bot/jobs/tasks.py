"""What can be queued. DBOS stores these, so they hold ids, and never tokens, code or comments."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class InstallationChanged:
    installation: int


@dataclass(frozen=True)
class RepositoryTask:
    installation: int
    repository: int


@dataclass(frozen=True)
class CiFailed(RepositoryTask):
    head: str
    kind: Literal["run", "check", "status"]
    source: str
    """The id of the workflow run or check run, or the status's context."""
    attempt: int = 1

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.source}:{self.attempt}:{self.head}"


@dataclass(frozen=True)
class PullTask(RepositoryTask):
    number: int


@dataclass(frozen=True)
class PullChanged(PullTask):
    resolved_thread: int | None = None


@dataclass(frozen=True)
class Commented(PullTask):
    comment: int
    in_review: bool

    @property
    def key(self) -> str:
        return f"{'review-comment' if self.in_review else 'comment'}:{self.comment}"


@dataclass(frozen=True)
class ApplyClicked(PullTask):
    head: str
    fix: str
    """The start of the offer's fingerprint."""
    login: str


@dataclass(frozen=True)
class Repair(PullTask):
    cause: CiFailed | Commented
    head: str
    """Where the pull request stood when this was queued."""


@dataclass(frozen=True)
class Backfill(RepositoryTask):
    pass


@dataclass(frozen=True)
class Learn(PullTask):
    pass


@dataclass(frozen=True)
class Forget(RepositoryTask):
    name: str


Task = InstallationChanged | RepositoryTask

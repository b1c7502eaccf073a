"""The bot's tables. Deleting a row of `installed` takes with it every row about that repository."""

from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, LargeBinary, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, mapped_column, relationship

from worker.contract.patch import Change


class Table(MappedAsDataclass, DeclarativeBase, kw_only=True):
    type_annotation_map = {str: Text, float: Double, list[str]: JSON}  # noqa: RUF012


class Installed(Table):
    __tablename__ = "installed"

    id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    """GitHub's id for the repository, which outlasts a new name."""
    installation: Mapped[int] = mapped_column(BigInteger)
    name: Mapped[str]
    private: Mapped[bool]
    backfilled: Mapped[bool] = mapped_column(default=False)


class Control(Table):
    """What the operator has set for one repository, or for `*`. None leaves the choice to the level above."""

    __tablename__ = "controls"

    name: Mapped[str] = mapped_column(primary_key=True)
    mode: Mapped[str | None] = mapped_column(default=None)
    run_seconds: Mapped[int | None] = mapped_column(default=None)
    daily_seconds: Mapped[int | None] = mapped_column(default=None)
    drafts: Mapped[bool | None] = mapped_column(default=None)
    strangers: Mapped[bool | None] = mapped_column(default=None)


class Mute(Table):
    """The latest `stop` and `fix` on a pull request, each as text that sorts by when it was written."""

    __tablename__ = "mutes"

    repository: Mapped[int] = mapped_column(
        BigInteger, ForeignKey("installed.id", ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[int] = mapped_column(primary_key=True)
    stopped: Mapped[str] = mapped_column(default="")
    resumed: Mapped[str] = mapped_column(default="")


class Outcome(StrEnum):
    """How a run ended, in the words of the check's title."""

    RUNNING = "Looking for a fix"
    FIXED = "Found a fix"
    NO_FIX = "No fix found"
    INHERITED = "Already failing on the base branch"
    FLAKY = "Flaky"
    NOT_REPRODUCED = "Not reproducible"
    SET_UP = "Could not run the tests"
    CAPPED = "Out of time for today"
    REFUSED = "Not started"
    STOPPED = "Stopped"
    SUPERSEDED = "Overtaken by a newer commit, or closed"
    CRASHED = "Sargam failed"


class Run(Table):
    """One repair of one project at one head."""

    __tablename__ = "runs"
    __table_args__ = (Index("runs_by_pull", "repository", "number"), Index("runs_by_time", "started"))

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    repository: Mapped[int] = mapped_column(BigInteger, ForeignKey("installed.id", ondelete="CASCADE"))
    number: Mapped[int]
    head: Mapped[str]
    cause: Mapped[str]
    folder: Mapped[str]
    tests: Mapped[list[str]]
    """The failing tests that this run answers for."""
    started: Mapped[float]
    seconds: Mapped[float] = mapped_column(default=0.0)
    outcome: Mapped[str] = mapped_column(default=Outcome.RUNNING)
    summary: Mapped[str] = mapped_column(default="")
    """Markdown."""
    published: Mapped[bool] = mapped_column(default=False)
    details: Mapped[dict[str, Any]] = mapped_column(
        "story", JSON, default_factory=dict, deferred=True, repr=False, compare=False
    )
    """For the dashboard. `bot.jobs.details` says what it holds."""


class OfferedFile(Table):
    __tablename__ = "offered_files"

    offer: Mapped[int] = mapped_column(ForeignKey("offers.id", ondelete="CASCADE"), primary_key=True, init=False)
    path: Mapped[str] = mapped_column(primary_key=True)
    before: Mapped[bytes | None] = mapped_column(LargeBinary)
    after: Mapped[bytes | None] = mapped_column(LargeBinary)
    executable: Mapped[bool] = mapped_column(default=False)


class Offer(Table):
    """A tested fix for a head, and what became of it."""

    __tablename__ = "offers"
    __table_args__ = (Index("offers_by_pull", "repository", "number"), Index("offers_by_run", "run"))

    id: Mapped[int] = mapped_column(primary_key=True, init=False)
    repository: Mapped[int] = mapped_column(BigInteger, ForeignKey("installed.id", ondelete="CASCADE"))
    number: Mapped[int]
    run: Mapped[int] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"))
    head: Mapped[str]
    fingerprint: Mapped[str]
    kind: Mapped[str]
    """The abstracted edit or, failing that, the rule or model. Feedback is pooled by it."""
    description: Mapped[str]
    files: Mapped[list[OfferedFile]] = relationship(lazy="selectin", cascade="all, delete-orphan")
    state: Mapped[str] = mapped_column(default="unposted")
    """Then `offered`, and later perhaps `applied`, `changed`, `lost` or `rejected`."""
    applied_at: Mapped[str] = mapped_column(default="")
    """The latest head that was seen to hold it."""
    unasked: Mapped[bool] = mapped_column(default=False)
    """Whether it is tools' work, and the repository wants that committed without being asked."""
    url: Mapped[str] = mapped_column(default="")
    commit: Mapped[str] = mapped_column(default="")
    """The commit that Sargam made of it."""

    @property
    def changes(self) -> list[Change]:
        return [Change(file.path, file.before, file.after, file.executable) for file in self.files]


class Visit(Table):
    """Someone who has signed in to the dashboard, or a link that signs the operator in."""

    __tablename__ = "visits"

    key: Mapped[str] = mapped_column(primary_key=True)
    """A hash, so that a copy of the database signs nobody in."""
    login: Mapped[str]
    repositories: Mapped[list[int] | None] = mapped_column(JSON(none_as_null=True))
    """Those that they may read. None, for the operator, is all."""
    expires: Mapped[float]


class SoloTries(Table):
    """How often a job has been begun with no other suspect job beside it, and has not ended."""

    __tablename__ = "solo_tries"

    job: Mapped[str] = mapped_column(primary_key=True)
    begun: Mapped[int] = mapped_column(default=0)


class Heartbeat(Table):
    __tablename__ = "heartbeats"

    worker: Mapped[str] = mapped_column(primary_key=True)
    beats: Mapped[int] = mapped_column(default=0)
    """A count rather than a time, as machines' clocks differ. It is negative once the worker has left."""

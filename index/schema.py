"""The corpus's tables. A change here needs a revision in `migrations/`."""

from sqlalchemy import JSON, BigInteger, ForeignKey, Index, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

ONE_LINE, INSERTION, BLOCK = "line", "insertion", "block"


class Base(DeclarativeBase):
    metadata = MetaData()
    type_annotation_map = {str: Text}  # noqa: RUF012


class Repository(Base):
    __tablename__ = "repositories"
    __table_args__ = (UniqueConstraint("installation", "name"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    installation: Mapped[int] = mapped_column(BigInteger)
    name: Mapped[str]
    private: Mapped[bool]
    folder: Mapped[str]
    """Random, so that another database's files are never taken for this one's."""
    serial: Mapped[int]
    """How many patches were ever written. Writers update this row first, which makes them take turns."""
    tip: Mapped[str | None]
    """A commit whose ancestors have all been read, so that the next ingest need not list them."""
    tip_moment: Mapped[int | None] = mapped_column(BigInteger)


def _repository() -> Mapped[int]:
    return mapped_column(ForeignKey("repositories.id", ondelete="CASCADE"), primary_key=True)


class StoredCommit(Base):
    """Written with the commit's patches, in one transaction: an ingest resumes from the commits that have no row."""

    __tablename__ = "commits"
    __table_args__ = (Index("commits_by_reverts", "repository", "reverts"),)

    repository: Mapped[int] = _repository()
    sha: Mapped[str] = mapped_column(primary_key=True)
    reverts: Mapped[str | None]
    skipped: Mapped[dict[str, int] | None] = mapped_column(JSON(none_as_null=True))
    functions: Mapped[bytes | None]
    """The sources of the functions that it edited, compressed together. Many of its patches share each one."""


class StoredPull(Base):
    __tablename__ = "pulls"

    repository: Mapped[int] = _repository()
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)


class StoredPatch(Base):
    """Never updated: a patch that changes gets a new serial, and so a new vector."""

    __tablename__ = "patches"
    __table_args__ = (
        Index("patches_by_fingerprint", "repository", "fingerprint", unique=True),
        Index("patches_by_commit", "repository", "commit"),
    )

    repository: Mapped[int] = _repository()
    serial: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    """The position of its vectors in the repository's index."""
    fingerprint: Mapped[int] = mapped_column(BigInteger)
    """The same for an edit and for its undoing. Only the later of the two is kept."""
    moment: Mapped[int] = mapped_column(BigInteger)
    weight: Mapped[float]
    shape: Mapped[str]
    function_key: Mapped[int] = mapped_column(BigInteger)
    """Picks its function out of the commit's."""
    commit: Mapped[str]
    path: Mapped[str]
    language: Mapped[str]
    function: Mapped[str]
    before: Mapped[str]
    after: Mapped[str]
    above: Mapped[str]
    below: Mapped[str]
    intent: Mapped[str]
    url: Mapped[str]


class StoredHabits(Base):
    """An installation's counted edits. They can be counted again from its patches."""

    __tablename__ = "habits"

    installation: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    language: Mapped[str] = mapped_column(primary_key=True)
    basis: Mapped[str]
    """The repositories and reverts that they were counted from."""
    size: Mapped[int] = mapped_column(BigInteger)
    """How many patches those had written."""
    counts: Mapped[bytes]

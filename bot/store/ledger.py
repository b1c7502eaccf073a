"""The record of one pull request: its runs, its offers and whether it is muted."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session, sessionmaker

from bot.store.tables import Installed, Mute, Offer, Outcome, Run

DAY = 24 * 3600


class Ledger:
    """Each call is its own short transaction, and returns rows that no longer belong to a session."""

    def __init__(self, sessions: sessionmaker[Session], repository: int, number: int) -> None:
        self._sessions, self._repository, self._number = sessions, repository, number

    def add(self, row: Run | Offer) -> None:
        with self._sessions.begin() as session:
            session.add(row)

    def change(self, row: Run | Offer, **values: Any) -> None:
        with self._sessions.begin() as session:
            session.execute(update(type(row)).filter_by(id=row.id).values(values))
        for name, value in values.items():
            setattr(row, name, value)

    def remove(self, row: Run | Offer) -> None:
        with self._sessions.begin() as session:
            session.execute(delete(type(row)).filter_by(id=row.id))

    def runs(self, **equal: Any) -> Sequence[Run]:
        with self._sessions() as session:
            return session.scalars(select(Run).where(self._own(Run)).filter_by(**equal).order_by(Run.id)).all()

    def offers(self, **equal: Any) -> Sequence[Offer]:
        with self._sessions() as session:
            return session.scalars(select(Offer).where(self._own(Offer)).filter_by(**equal).order_by(Offer.id)).all()

    def end_runs(self, outcome: Outcome, *where: ColumnElement[bool], summary: str = "") -> None:
        """The worker that is running one sees this, and kills its sandbox."""
        running = update(Run).where(self._own(Run), Run.outcome == Outcome.RUNNING, *where)
        with self._sessions.begin() as session:
            session.execute(running.values(outcome=outcome, summary=summary))

    def note(self, what: Literal["stopped", "resumed"], when: str) -> None:
        with self._sessions.begin() as session:
            mute = self._mute(session)
            setattr(mute, what, max(getattr(mute, what), when))
            session.add(mute)

    def is_muted(self, since: str | None = None) -> bool:
        """Whether a `stop` was written after `since`, or by default after the latest `fix`."""
        with self._sessions() as session:
            mute = self._mute(session)
        return mute.stopped > (mute.resumed if since is None else since)

    def seconds_today(self) -> float:
        """For the whole repository, over the last 24 hours."""
        recent = (Run.repository == self._repository, Run.started > time.time() - DAY)
        with self._sessions() as session:
            return session.scalar(select(func.sum(Run.seconds)).where(*recent)) or 0.0

    def was_rejected(self, fingerprint: str) -> bool:
        """On any pull request of the repository."""
        rejected = select(Offer.id).filter_by(repository=self._repository, fingerprint=fingerprint, state="rejected")
        with self._sessions() as session:
            return session.scalar(rejected.limit(1)) is not None

    def verdicts(self, installation: int) -> Counter[tuple[str, str]]:
        """How often offers of each kind reached each state, across the installation."""
        counts = select(Offer.kind, Offer.state, func.count()).join(Installed).group_by(Offer.kind, Offer.state)
        with self._sessions() as session:
            rows = session.execute(counts.where(Installed.installation == installation))
            return Counter({(kind, state): count for kind, state, count in rows})

    def _own(self, table: type[Run] | type[Offer]) -> ColumnElement[bool]:
        return (table.repository == self._repository) & (table.number == self._number)

    def _mute(self, session: Session) -> Mute:
        found = session.get(Mute, (self._repository, self._number))
        return found or Mute(repository=self._repository, number=self._number)

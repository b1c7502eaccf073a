"""What one visitor may read. Every page's queries go through here, and are confined to their repositories."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, func, select, true, tuple_
from sqlalchemy.orm import Session

from bot.jobs.queue import Job
from bot.store.ledger import DAY
from bot.store.policies import Policy, policy_of
from bot.store.tables import Installed, Offer, Outcome, Run, Visit
from index.schema import Repository, StoredPatch

WEEKS = 12
UNREPRODUCED = (Outcome.SET_UP, Outcome.NOT_REPRODUCED, Outcome.FLAKY, Outcome.INHERITED)


@dataclass(frozen=True)
class RepositoryStatus:
    repository: Installed
    policy: Policy
    outcomes: Counter[str]
    seconds_today: float

    @property
    def unreproduced(self) -> int:
        return sum(self.outcomes[outcome] for outcome in UNREPRODUCED)


@dataclass(frozen=True)
class Period:
    start: date
    offered: int
    accepted: int
    seconds: float

    @property
    def seconds_per_fix(self) -> float | None:
        return self.seconds / self.accepted if self.accepted else None


class View:
    def __init__(self, session: Session, visit: Visit) -> None:
        self._session, self._operator = session, visit.repositories is None
        readable = set(visit.repositories or ())
        installed = session.scalars(select(Installed).order_by(func.lower(Installed.name)))
        self.repositories = {each.id: each for each in installed if self._operator or each.id in readable}

    def named(self, name: str) -> Installed | None:
        return next((each for each in self.repositories.values() if each.name.lower() == name.lower()), None)

    def runs(self, *where: ColumnElement[bool], limit: int) -> Sequence[Row[*tuple[Any, ...]]]:
        """Each with the state and the address of its offer, newest first."""
        query = self._with_offers(Run, Offer.state, Offer.url).where(*where)
        return self._session.execute(query.order_by(Run.id.desc()).limit(limit)).all()

    def jobs(self, jobs: list[Job]) -> list[Job]:
        return [job for job in jobs if getattr(job.task, "repository", None) in self.repositories]

    def statuses(self, repositories: Sequence[Installed]) -> list[RepositoryStatus]:
        today = func.sum(Run.seconds).filter(Run.started > time.time() - DAY)
        query = select(Run.repository, Run.outcome, func.count(), today).group_by(Run.repository, Run.outcome)
        outcomes: dict[int, Counter[str]] = {each.id: Counter() for each in repositories}
        seconds = dict.fromkeys(outcomes, 0.0)
        for repository, outcome, count, spent in self._session.execute(query.where(Run.repository.in_(outcomes))):
            outcomes[repository][outcome] = count
            seconds[repository] += spent or 0.0
        return [
            RepositoryStatus(each, policy_of(self._session, each.name), outcomes[each.id], seconds[each.id])
            for each in repositories
        ]

    def weeks(self, *where: ColumnElement[bool]) -> list[Period]:
        """From Monday to Sunday, in UTC. An offer counts in the week of its run."""
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        weeks = []
        for back in reversed(range(WEEKS)):
            start = today - timedelta(today.weekday(), weeks=back)
            within = (Run.started >= start.timestamp(), Run.started < start.timestamp() + 7 * DAY)
            counts = (func.count().filter(state) for state in (Offer.state != "unposted", Offer.state == "applied"))
            query = self._with_offers(*counts, func.sum(Run.seconds)).where(*within, *where)
            offered, accepted, seconds = self._session.execute(query).one()
            weeks.append(Period(start.date(), offered, accepted, seconds or 0.0))
        return weeks

    def corpus(self, only: Installed | None) -> ColumnElement[bool]:
        """Selects among the corpus's repositories. The operator also sees clones that were ingested by hand."""
        if self._operator and not only:
            return true()
        chosen = [only] if only else self.repositories.values()
        return tuple_(Repository.installation, Repository.name).in_([(each.installation, each.name) for each in chosen])

    def patches(self, only: Installed | None) -> int:
        counted = select(func.count()).select_from(StoredPatch).join(Repository).where(self.corpus(only))
        return self._session.scalar(counted) or 0

    def may_see(self, name: str) -> bool:
        """Whether the code of a past patch from this repository may be shown."""
        public = select(Installed.id).filter_by(name=name, private=False)
        return self._operator or bool(self.named(name) or self._session.scalar(public))

    def _with_offers(self, *columns: Any) -> Select[*tuple[Any, ...]]:
        query = select(*columns).select_from(Run).outerjoin(Offer, Offer.run == Run.id)
        return query.where(Run.repository.in_(self.repositories))

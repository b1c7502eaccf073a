"""An installation's own edits, abstracted and counted. They hold no names, so every one of its repositories counts."""

from contextlib import suppress
from threading import Lock
from typing import NamedTuple

from sqlalchemy import Connection, Engine, delete, func, insert, select
from sqlalchemy.exc import IntegrityError

from index.database import writing
from index.edits.counts import Counts
from index.edits.mining import Example, mine
from index.languages import Language
from index.schema import INSERTION, ONE_LINE, Repository, StoredCommit, StoredHabits, StoredPatch

# This many of the latest edits are counted, and as many of the weightiest of any age. More predict no better.
_MOST = {ONE_LINE: 2000, INSERTION: 500}
_SAMPLE = 800
# Counting is put off until the corpus has grown by this share, or by this many patches.
_GROWTH = 0.05
_MOST_UNCOUNTED = 500


class _State(NamedTuple):
    basis: str
    size: int

    def serves(self, now: _State) -> bool:
        return self.basis == now.basis and 0 <= now.size - self.size <= min(self.size * _GROWTH, _MOST_UNCOUNTED)


class Habits:
    """Kept in the database, so that one process counts for all that come after it."""

    def __init__(self, engine: Engine, installation: int, language: Language) -> None:
        self._engine, self._installation, self._language = engine, installation, language
        self._key = {"installation": installation, "language": language.name}
        self._state, self._counts = _State("", 0), Counts({})
        self._lock = Lock()

    def counts(self) -> Counts:
        with self._lock:
            with self._engine.connect() as connection:
                now = self._current(connection)
                if self._state.serves(now):
                    return self._counts
                stored = connection.execute(select(StoredHabits.__table__).filter_by(**self._key)).first()
                if stored and (state := _State(stored.basis, stored.size)).serves(now):
                    self._state, self._counts = state, Counts.unpack(stored.counts)
                    return self._counts
                examples = self._examples(connection)
            self._state, self._counts = now, mine(examples, self._language, sample=_SAMPLE)
            self._store()
            return self._counts

    def _current(self, connection: Connection, locked: bool = False) -> _State:
        """A repository that comes or goes changes the basis, and so does a revert: neither can wait."""
        reverts = select(func.count()).where(StoredCommit.repository == Repository.id, StoredCommit.reverts > "")
        query = select(Repository.id, Repository.serial, reverts.scalar_subquery())
        query = query.where(Repository.installation == self._installation, Repository.serial > 0).order_by(
            Repository.id
        )
        rows = connection.execute(query.with_for_update(read=True, of=Repository) if locked else query).all()
        return _State(" ".join(f"{row[0]}:{row[2]}" for row in rows), sum(row.serial for row in rows))

    def _examples(self, connection: Connection) -> list[Example]:
        patch = StoredPatch
        team = select(Repository.id).filter_by(installation=self._installation)
        query = select(patch.before, patch.after, patch.weight, patch.commit, patch.above, patch.below)
        query = query.where(patch.repository.in_(team), patch.language == self._language.name)
        latest = patch.moment.desc(), patch.fingerprint
        chosen = (
            query.where(patch.shape == shape).order_by(*order).limit(most)
            for shape, most in _MOST.items()
            for order in (latest, (patch.weight.desc(), *latest))
        )
        return list(dict.fromkeys(Example(*row) for each in chosen for row in connection.execute(each)))

    def _store(self) -> None:
        packed = self._counts.pack(quickly=True)
        with suppress(IntegrityError), writing(self._engine) as connection:
            # A repository that was forgotten meanwhile must not live on in these counts.
            if self._current(connection, locked=True).basis == self._state.basis:
                connection.execute(delete(StoredHabits).filter_by(**self._key))
                connection.execute(insert(StoredHabits).values(**self._key, **self._state._asdict(), counts=packed))

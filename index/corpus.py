"""The patch database, and each repository's view of it."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sqlalchemy import ColumnElement, Engine, Row, Text, cast, delete, func, insert, or_, select, true, update
from sqlalchemy.exc import IntegrityError

from index.adapt import Adaptation, Scope, adapt, insertions, starter_set
from index.database import open_database, writing
from index.edits.counts import Counts
from index.edits.gaps import Gap
from index.edits.spans import Line
from index.errors import SargamError
from index.git import git
from index.habits import Habits
from index.history import MISSING, Commit, Stop, list_ancestry, list_commits, never, read_commits, resolve
from index.languages import LANGUAGES, PYTHON, Language
from index.patch import Hit, Patch, PullRequest, ReviewComment
from index.pulls import PullSource
from index.schema import INSERTION, ONE_LINE, Repository, StoredCommit, StoredHabits, StoredPatch, StoredPull
from index.search.encoders import EditEncoder, Encoder
from index.search.ranking import Query, Shelf, best, encode
from index.store import store, subject
lazy from index.search.pretrained import PretrainedEncoder
lazy from index.search.vectors import VectorIndex

__all__ = ["Corpus", "History", "Hit", "Learned", "Patch", "PullRequest", "ReviewComment", "Size"]

_BATCH_EDITS = 1000
_BATCH_COMMITS = 500
_MOST_GROWTH = 8
_AT_ONCE = 5000
REPLAYED = 40
EVERYTHING = true()


@dataclass(frozen=True)
class Learned:
    commits: int = 0
    patches: int = 0
    finished: bool = True


@dataclass(frozen=True)
class Size:
    installation: int
    name: str
    private: bool
    commits: int
    pulls: int
    patches: int
    skipped: Counter[str]


class Corpus:
    def __init__(self, engine: Engine, home: Path, encoder: str) -> None:
        self.engine = engine
        self._vectors = home / "vectors"
        self._encoder = encoder
        # Marks the folders of this database, as one home may serve several in turn.
        self._mark = f"{hashlib.sha256(str(engine.url).encode()).hexdigest()[:16]}.database"
        self._shelves: dict[str, Shelf] = {}
        self._habits: dict[tuple[int, Language], Habits] = {}

    @classmethod
    def open(cls, database_url: str, home: Path) -> Self:
        """`SARGAM_ENCODER` names a Hugging Face model to use in place of our own encoder."""
        corpus = cls(open_database(database_url, home), home, os.environ.get("SARGAM_ENCODER", ""))
        corpus.sweep()
        return corpus

    @cached_property
    def encoder(self) -> Encoder:
        if not self._encoder:
            return EditEncoder()
        return PretrainedEncoder(self._encoder)

    def history(
        self, name: str, *, installation: int = 0, private: bool = True, share_private: bool = False
    ) -> History:
        """With `share_private`, a private repository also sees the code of its installation's other private ones."""
        named = _named(name, installation)
        if not self.repositories(named):
            with suppress(IntegrityError), writing(self.engine) as connection:
                row = {"installation": installation, "name": name, "private": private, "serial": 0}
                connection.execute(insert(Repository).values(**row, folder=uuid.uuid4().hex))
        [repository] = self.repositories(named)
        if repository.private != private:
            with writing(self.engine) as connection:
                connection.execute(update(Repository).where(named).values(private=private))
        folder = self._vectors / repository.folder
        folder.mkdir(parents=True, exist_ok=True)
        (folder / self._mark).touch()
        return History(self, repository.id, installation, share_private and private, folder)

    def history_of_clone(self, path: Path) -> History:
        return self.history(clone_name(path))

    def folder_of(self, name: str, installation: int = 0) -> Path | None:
        """The folder of its history, without making one for a repository that is not known."""
        return next((self._vectors / known.folder for known in self.repositories(_named(name, installation))), None)

    def forget(self, name: str | None = None, *, installation: int = 0) -> list[str]:
        """Delete one repository or, given no name, a whole installation. Returns the names of what was deleted."""
        chosen = Repository.installation == installation if name is None else _named(name, installation)
        with writing(self.engine) as connection:
            names = list(connection.scalars(delete(Repository).where(chosen).returning(Repository.name)))
            connection.execute(delete(StoredHabits).filter_by(installation=installation))
        if self.engine.name == "sqlite":
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        self.sweep()
        return names

    def sweep(self) -> None:
        """Delete this machine's vectors and weights of repositories that were forgotten, here or on another machine."""
        folders = list(self._vectors.glob("*"))
        alive = {repository.folder for repository in self.repositories(EVERYTHING)}
        self._habits = {}
        self._shelves = {folder: shelf for folder, shelf in self._shelves.items() if folder in alive}
        for folder in folders:
            marks = [mark.name for mark in folder.glob("*.database")]
            if folder.name not in alive and (self._mark in marks or not marks):
                shutil.rmtree(folder, ignore_errors=True)

    def sizes(self, where: ColumnElement[bool] = EVERYTHING) -> list[Size]:
        sizes = []
        reasons = cast(StoredCommit.skipped, Text)
        for repository in self.repositories(where):
            with self.engine.connect() as connection:
                commits, pulls, patches = (
                    connection.scalar(select(func.count()).where(table.repository == repository.id)) or 0
                    for table in (StoredCommit, StoredPull, StoredPatch)
                )
                skipped: Counter[str] = Counter()
                alike = select(reasons, func.count()).where(StoredCommit.repository == repository.id, reasons != "")
                for text, times in connection.execute(alike.group_by(reasons)):
                    skipped.update({reason: count * times for reason, count in json.loads(text).items()})
            sizes.append(
                Size(repository.installation, repository.name, repository.private, commits, pulls, patches, skipped)
            )
        return sizes

    def repositories(self, where: ColumnElement[bool]) -> list[Row[Any]]:
        with self.engine.connect() as connection:
            return list(connection.execute(select(Repository.__table__).where(where).order_by(Repository.id)))

    def shelf(self, repository: Row[Any]) -> Shelf:
        if repository.folder not in self._shelves:
            vectors = VectorIndex(self.engine, repository.id, self._vectors / repository.folder, self.encoder)
            self._shelves[repository.folder] = Shelf(self.engine, repository.id, repository.name, vectors)
        return self._shelves[repository.folder]

    def habits(self, installation: int, language: Language) -> Counts:
        return self._habits.setdefault((installation, language), Habits(self.engine, installation, language)).counts()

    def find(self, where: ColumnElement[bool], text: str, language: str | None, limit: int) -> list[Hit]:
        """Search for what a person typed: a line of code, plain words or a whole function."""
        first, _, body = text.strip().partition("\n")
        if body and any(re.match(each.definition, first) for each in LANGUAGES):
            return self.search(where, Query(function=text, language=language), limit)
        queries = Query(line=text, language=language), Query(intent=text, language=language)
        return best([hit for query in queries for hit in self.search(where, query, limit)], limit)

    def search(self, where: ColumnElement[bool], query: Query, limit: int) -> list[Hit]:
        """Search the repositories that `where` selects, whoever may see them: this is for the operator."""
        parts = encode(query, self.encoder)
        hits = []
        for repository in self.repositories(where & (Repository.serial > 0)) if parts else ():
            shelf = self.shelf(repository)
            shelf.vectors.refresh(repository.serial)
            shelf.vectors.save()
            hits += shelf.search(query, parts, limit)
        return best(hits, limit)


class History:
    """What one repository has learned, and what it may see of the others."""

    def __init__(self, corpus: Corpus, repository: int, installation: int, sees_private: bool, folder: Path) -> None:
        self.folder = folder
        """Holds this machine's files of the repository, and is deleted when that is forgotten."""
        self._corpus, self._repository, self._installation = corpus, repository, installation
        team = Repository.installation == installation
        self._visible = team if sees_private else team & or_(Repository.id == repository, ~Repository.private)

    def learn(
        self,
        clone: Path,
        head: str = "HEAD",
        *,
        newest: int = 0,
        stop: Stop = never,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Learned:
        """Ingest the ancestors of `head` that are new, newest first. `progress` is told of commits done and due.

        `newest` limits it to that many of the latest.
        """
        head = resolve(clone, head)
        mine = Repository.id == self._repository
        tips = {each.tip: each.tip_moment for each in self._corpus.repositories(mine) if each.tip}
        ancestry = list_ancestry(clone, [head], known=tips, newest=newest, stop=stop)
        due = self._unread(ancestry.ordinary)
        progress(0, len(due))
        with closing(read_commits(clone, head, due, stop=stop)) as commits:
            learned = self.remember(commits, stop, lambda done: progress(done, len(due)))
        if learned.finished and head in ancestry.moments:
            self._embed(stop, save=True)
            if len(ancestry.moments) != newest and git(clone, "rev-parse", "--is-shallow-repository") == "false":
                reached = update(Repository).where(mine).values(tip=head, tip_moment=ancestry.moments[head])
                with writing(self._corpus.engine) as connection:
                    connection.execute(reached)
        return learned

    def _unread(self, moments: dict[str, int]) -> dict[str, int]:
        shas, known = list(moments), set[str]()
        query = select(StoredCommit.sha).filter_by(repository=self._repository)
        with self._corpus.engine.connect() as connection:
            for start in range(0, len(shas), _AT_ONCE):
                known.update(connection.scalars(query.where(StoredCommit.sha.in_(shas[start : start + _AT_ONCE]))))
        return {sha: moment for sha, moment in moments.items() if sha not in known}

    def retry_missing(self) -> None:
        """Have the next `learn` try again the commits whose objects the clone lacked."""
        missing = delete(StoredCommit).where(cast(StoredCommit.skipped, Text).contains(MISSING))
        with writing(self._corpus.engine) as connection:
            if connection.execute(missing.filter_by(repository=self._repository)).rowcount:
                connection.execute(update(Repository).filter_by(id=self._repository).values(tip=None))

    def remember(
        self, commits: Iterator[Commit], stop: Stop = never, progress: Callable[[int], None] = lambda done: None
    ) -> Learned:
        """Store and embed commits that have been read."""
        done = patches = 0
        for batch in _batches(commits, growing=stop is never):
            with writing(self._corpus.engine) as connection:
                patches += store(connection, self._repository, batch, lambda commit, _: (subject(commit), ""))
            self._embed(stop)
            done += len(batch)
            progress(done)
        return Learned(done, patches, not stop())

    def knows_pull(self, number: int) -> bool:
        with self._corpus.engine.connect() as connection:
            query = select(StoredPull.number).filter_by(repository=self._repository, number=number)
            return connection.scalar(query) is not None

    def learn_pull(self, clone: Path, pull: PullRequest) -> Learned:
        """Ingest the commits inside a pull request, which a squash or a rebase leaves out of the branch's history."""
        if self.knows_pull(pull.number):
            return Learned()
        head = resolve(clone, pull.head)
        moments = list_commits(clone, head, f"^{resolve(clone, pull.base)}")
        if pull.merge_commit:
            # A merge has two parents and is not listed. A squash is, and after a rebase this is the last copy.
            with suppress(SargamError):
                moments |= list_commits(clone, "--max-count=1", resolve(clone, pull.merge_commit))
        commits = list(read_commits(clone, head, moments))
        source = PullSource(clone, pull, moments)
        sources = {(commit.sha, edit): source(commit, edit) for commit in commits for edit in commit.edits}
        with suppress(IntegrityError), writing(self._corpus.engine) as connection:
            patches = sum(
                store(connection, self._repository, batch, lambda commit, edit: sources[commit.sha, edit])
                for batch in _batches(iter(commits))
            )
            connection.execute(insert(StoredPull).values(repository=self._repository, number=pull.number))
            return Learned(len(commits), patches)
        return Learned()

    def search(
        self, line: str = "", function: str = "", intent: str = "", *, language: str | None = None, limit: int = 5
    ) -> list[Hit]:
        """The nearest past patches, best first. `function` is the enclosing function's source, from its first line."""
        return self._corpus.search(self._visible, Query(line, function, intent, language), limit)

    def replayable(self, line: str, function: str = "", intent: str = "", language: Language = PYTHON) -> list[Patch]:
        return self._nearest(Query(line, function, intent, language.name, ONE_LINE))

    def _nearest(self, query: Query) -> list[Patch]:
        return [hit.patch for hit in self._corpus.search(self._visible, query, REPLAYED)]

    def adapt(
        self,
        line: str,
        scope: Scope,
        *,
        function: str = "",
        intent: str = "",
        limit: int = 300,
        language: Language = PYTHON,
    ) -> list[Adaptation]:
        """Likely new versions of a line, given without its indentation. Best first, and distinct."""
        nearest = self.replayable(line, function, intent, language)
        return adapt(
            Line(line, language), scope, language, starter_set(language), self.habits(language), nearest, limit
        )

    def insertions(
        self,
        above: str,
        below: str,
        scope: Scope,
        *,
        function: str = "",
        intent: str = "",
        limit: int = 60,
        language: Language = PYTHON,
    ) -> list[Adaptation]:
        """Likely lines to insert between these, best first. Both they and the results are indented as in the file."""
        gap = Gap(above, below, language)
        nearest = self._nearest(Query(gap.above.text, function, intent, language.name, INSERTION))
        return insertions(gap, scope, starter_set(language), self.habits(language), nearest, limit)

    def habits(self, language: Language) -> Counts:
        return self._corpus.habits(self._installation, language)

    def prepare(self, language: Language = PYTHON) -> None:
        """Load what the first `adapt` would otherwise wait for."""
        self.adapt("x = y", Scope(), limit=1, language=language)

    def _embed(self, stop: Stop, save: bool = False) -> None:
        """A few new patches are left to the next search, which has to load the index anyway."""
        for repository in self._corpus.repositories(Repository.id == self._repository):
            vectors = self._corpus.shelf(repository).vectors
            if vectors.is_behind(repository.serial):
                vectors.refresh(repository.serial, stop)
                if save:
                    vectors.save()


def clone_name(path: Path) -> str:
    """A clone is known by its main folder, which its worktrees share."""
    resolve(path, "HEAD")
    common = (path / git(path, "rev-parse", "--git-common-dir")).resolve()
    return str(common.parent if common.name == ".git" else common).encode(errors="replace").decode()


def _named(name: str, installation: int) -> ColumnElement[bool]:
    return (Repository.installation == installation) & (Repository.name == name)


def _batches(commits: Iterator[Commit], growing: bool = False) -> Iterator[list[Commit]]:
    """Small enough that writing one never keeps a caller who wants to stop waiting.

    Each rewrites pages all over the database's indexes, so where nobody is waiting they grow as those do.
    """
    batch: list[Commit] = []
    edits, scale = 0, 1.0
    for commit in commits:
        batch.append(commit)
        edits += len(commit.edits)
        if edits >= _BATCH_EDITS * scale or len(batch) >= _BATCH_COMMITS * scale:
            yield batch
            batch, edits, scale = [], 0, min(scale + growing / 4, _MOST_GROWTH)
    if batch:
        yield batch

"""The patch database, and each repository's view of it."""

import hashlib
import os
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sqlalchemy import ColumnElement, Engine, Row, delete, func, insert, or_, select, true, update
from sqlalchemy.exc import IntegrityError

from index.adapt import Adaptation, Scope, adapt, starter_set
from index.database import open_database, writing
from index.edits.counts import Counts
from index.edits.mining import Example, mine
from index.edits.spans import Line
from index.errors import SargamError
from index.git import git
from index.history import Commit, Stop, list_commits, never, read_commits, resolve
from index.languages import PYTHON, Language
from index.patch import Hit, Patch, PullRequest, ReviewComment
from index.pulls import PullSource
from index.schema import Repository, StoredCommit, StoredPatch, StoredPull
from index.search.encoders import EditEncoder, Encoder
from index.search.ranking import Query, Shelf, best, encode
from index.search.vectors import VectorIndex
from index.store import store, subject

__all__ = ["Corpus", "History", "Hit", "Learned", "Patch", "PullRequest", "ReviewComment", "Size"]

_BATCH_EDITS = 1000
_BATCH_COMMITS = 500
_HABITS_FROM = 4000
_HABITS_SAMPLE = 800
REPLAYED = 40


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
        from index.search.pretrained import PretrainedEncoder

        return PretrainedEncoder(self._encoder)

    def history(
        self, name: str, *, installation: int = 0, private: bool = True, share_private: bool = False
    ) -> "History":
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
        (self._vectors / repository.folder).mkdir(parents=True, exist_ok=True)
        (self._vectors / repository.folder / self._mark).touch()
        return History(self, repository.id, installation, share_private and private)

    def history_of_clone(self, path: Path) -> "History":
        return self.history(clone_name(path))

    def forget(self, name: str | None = None, *, installation: int = 0) -> list[str]:
        """Delete one repository or, given no name, a whole installation. Returns the names of what was deleted."""
        chosen = Repository.installation == installation if name is None else _named(name, installation)
        with writing(self.engine) as connection:
            names = list(connection.scalars(delete(Repository).where(chosen).returning(Repository.name)))
        if self.engine.name == "sqlite":
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        self.sweep()
        return names

    def sweep(self) -> None:
        """Delete this machine's vectors and weights of repositories that were forgotten, here or on another machine."""
        folders = list(self._vectors.glob("*"))
        alive = {repository.folder for repository in self.repositories(true())}
        self._shelves = {folder: shelf for folder, shelf in self._shelves.items() if folder in alive}
        for folder in folders:
            marks = [mark.name for mark in folder.glob("*.database")]
            if folder.name not in alive and (self._mark in marks or not marks):
                shutil.rmtree(folder, ignore_errors=True)

    def sizes(self) -> list[Size]:
        sizes = []
        for repository in self.repositories(true()):
            with self.engine.connect() as connection:
                commits, pulls, patches = (
                    connection.scalar(select(func.count()).where(table.repository == repository.id)) or 0
                    for table in (StoredCommit, StoredPull, StoredPatch)
                )
                skipped: Counter[str] = Counter()
                for reasons in connection.scalars(select(StoredCommit.skipped).filter_by(repository=repository.id)):
                    skipped.update(reasons)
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

    def __init__(self, corpus: Corpus, repository: int, installation: int, sees_private: bool) -> None:
        self._corpus, self._repository = corpus, repository
        self._team = Repository.installation == installation
        self._visible = (
            self._team if sees_private else self._team & or_(Repository.id == repository, ~Repository.private)
        )
        self._habits: dict[str, tuple[int, Counts]] = {}

    def learn(
        self,
        clone: Path,
        head: str = "HEAD",
        *,
        stop: Stop = never,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Learned:
        """Ingest the ancestors of `head` that are new, newest first. `progress` is told of commits done and due."""
        head = resolve(clone, head)
        with self._corpus.engine.connect() as connection:
            known = set(connection.scalars(select(StoredCommit.sha).filter_by(repository=self._repository)))
        due = {sha: moment for sha, moment in list_commits(clone, head, stop=stop).items() if sha not in known}
        progress(0, len(due))
        with closing(read_commits(clone, head, due, stop=stop)) as commits:
            learned = self.remember(commits, stop, lambda done: progress(done, len(due)))
        if learned.finished:
            self._embed(stop, save=True)
        return learned

    def remember(
        self, commits: Iterator[Commit], stop: Stop = never, progress: Callable[[int], None] = lambda done: None
    ) -> Learned:
        """Store and embed commits that have been read."""
        done = patches = 0
        for batch in _batches(commits):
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
        query = Query(line, function, intent, language.name, to_replay=True)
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

    def habits(self, language: Language) -> Counts:
        """The installation's recent edits, abstracted and counted. They hold no names, so every repository's count."""
        repositories = self._corpus.repositories(self._team)
        size = sum(repository.serial for repository in repositories)
        counted_at, counts = self._habits.get(language.name, (0, Counts({})))
        if not counted_at <= size <= 1.2 * counted_at:
            patch = StoredPatch
            query = select(patch.before, patch.after, patch.weight, patch.commit).where(
                patch.repository.in_([repository.id for repository in repositories]),
                patch.language == language.name,
                patch.is_one_line(),
            )
            with self._corpus.engine.connect() as connection:
                rows = connection.execute(query.order_by(patch.moment.desc(), patch.serial).limit(_HABITS_FROM))
                seen = [Example(row.before.strip(), row.after.strip(), row.weight, row.commit) for row in rows]
            counts = mine(seen, language, sample=_HABITS_SAMPLE)
            self._habits[language.name] = (size, counts)
        return counts

    def _embed(self, stop: Stop, save: bool = False) -> None:
        for repository in self._corpus.repositories(Repository.id == self._repository):
            vectors = self._corpus.shelf(repository).vectors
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


def _batches(commits: Iterator[Commit]) -> Iterator[list[Commit]]:
    """Small enough that writing one never keeps a caller who wants to stop waiting."""
    batch: list[Commit] = []
    edits = 0
    for commit in commits:
        batch.append(commit)
        edits += len(commit.edits)
        if edits >= _BATCH_EDITS or len(batch) >= _BATCH_COMMITS:
            yield batch
            batch, edits = [], 0
    if batch:
        yield batch

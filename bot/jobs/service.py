"""What every job needs: the process's connections, and a context set up for one repository or pull request."""

import threading
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from sqlalchemy import insert, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import sessionmaker

from bot.github.app import REVIEWING, App, InstallationToken, NotGranted
from bot.github.mirror import Mirror
from bot.github.payloads import Repository
from bot.github.remote import OwnCheckRun, Poster, Remote
from bot.jobs.queue import Queue
from bot.jobs.settings import ServiceSettings
from bot.jobs.tasks import Backfill, Forget, PullTask, RepositoryTask
from bot.store.connections import name_connections
from bot.store.ledger import Ledger
from bot.store.modes import Mode
from bot.store.policies import Policy, carry_over, policy_of
from bot.store.tables import Installed
from index import schema
from index.corpus import Corpus, History
from worker.contract.project import RepositorySettings
from worker.models.host import Models


class Ignored(Exception):
    """The repository is turned off, or the App is no longer installed on it."""


class ShuttingDown(BaseException):
    """Leaves the task to be resumed. DBOS takes only an Exception for a task's end."""


class Service:
    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.app = App(settings)
        self.registries = settings.reachable()
        self.worker = uuid.uuid4().hex
        name_connections(self.worker)
        self.corpus = Corpus.open(settings.database_url, settings.home)
        self.sessions = sessionmaker(self.corpus.engine, expire_on_commit=False)
        self.queue = Queue(settings)
        self.running: set[str] = set()
        """The ids of the jobs that this process is at."""
        self.checkouts = settings.home / "checkouts"
        self.models: Models | None = None
        self.shutting_down = threading.Event()
        self.repairing = threading.Lock()
        self.running_suspect = threading.Lock()

    def folder(self, repository: int | str = "") -> Path:
        """Holds this machine's files for a repository."""
        return self.settings.home / "repositories" / str(repository)

    def mirror_path(self, repository: int) -> Path:
        return self.folder(repository) / "mirror.git"

    def policy(self, name: str) -> Policy:
        with self.sessions() as session:
            return policy_of(session, name)

    def is_installed(self, repository: int) -> bool:
        with self.sessions() as session:
            return session.get(Installed, repository) is not None

    def register(self, installation: int, repository: Repository) -> None:
        """Brings our row up to date with GitHub, and has the repository's history learned if it has not been."""
        now = {"installation": installation, "name": repository.name, "private": repository.private}
        with self.sessions() as session:
            known = session.get(Installed, repository.id)
        if known is None:
            with suppress(IntegrityError), self.sessions.begin() as session:  # Another job may be adding it too.
                session.execute(insert(Installed).values(id=repository.id, backfilled=False, **now))
        elif any(getattr(known, key) != value for key, value in now.items()):
            if known.installation != installation or not self._refile(known, repository):
                self.queue.put(Forget(known.installation, known.id, known.name))
            with self.sessions.begin() as session:
                # Of the jobs that notice a new name at once, only the first finds the old one.
                unchanged = update(Installed).filter_by(id=known.id, name=known.name)
                if session.scalar(unchanged.values(now).returning(Installed.id)):
                    carry_over(session, known.name, repository.name)
        due = not (known and known.backfilled) and self.policy(repository.name).mode != Mode.OFF
        if due and not self.queue.gave_up_learning(repository.id):
            self.queue.put(Backfill(installation, repository.id))

    def _refile(self, known: Installed, repository: Repository) -> bool:
        """Gives its patches their new name and visibility. False if other patches are filed under that name."""
        patches = update(schema.Repository).filter_by(installation=known.installation, name=known.name)
        with suppress(IntegrityError), self.sessions.begin() as session:
            session.execute(patches.values(name=repository.name, private=repository.private))
            return True
        return False


class RepositoryContext:
    """One repository, with a token that reaches no other."""

    def __init__(self, service: Service, task: RepositoryTask, even_if_off: bool = False) -> None:
        self.service, self.installation = service, task.installation
        token = InstallationToken(service.app, task.installation, task.repository, REVIEWING)
        try:
            [self.repository] = token.repositories()
        except NotGranted as refusal:
            raise Ignored(refusal) from None
        service.register(task.installation, self.repository)
        self.policy = service.policy(self.repository.name)
        if self.policy.mode == Mode.OFF and not even_if_off:
            raise Ignored(f"{self.repository.name} is off")
        self.remote = Remote(service.settings, self.repository, token)

    def open_mirror(self) -> Mirror:
        return Mirror(self.service.mirror_path(self.repository.id), self.remote)

    def history(self) -> History:
        service, repository = self.service, self.repository
        sharing = service.settings.share_private
        return service.corpus.history(
            repository.name, installation=self.installation, private=repository.private, share_private=sharing
        )

    def check(self, head: str) -> OwnCheckRun:
        return OwnCheckRun(self.remote, head, self.service.app.id)


class PullContext(RepositoryContext):
    """One pull request, as it stands now."""

    def __init__(self, service: Service, task: PullTask, even_if_off: bool = False) -> None:
        super().__init__(service, task, even_if_off)
        self.pull = self.remote.pull(task.number)
        self.ledger = Ledger(service.sessions, task.repository, task.number)
        self.poster = Poster(self.remote, task.number, service.app.login)

    @cached_property
    def mirror(self) -> Mirror:
        """With the head and the base branch freshly fetched."""
        mirror = self.open_mirror()
        mirror.fetch_pull(self.pull)
        return mirror

    @cached_property
    def base_tip(self) -> str:
        return self.mirror.base_tip(self.pull)

    def repository_settings(self) -> RepositorySettings:
        """From the base branch, so that a pull request cannot choose its own."""
        return RepositorySettings.read(lambda path: self.mirror.read(self.base_tip, path))

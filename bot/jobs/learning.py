"""Keeps the corpus in step with the App's installations: learns what is added or merged, and forgets what goes."""

from functools import partial

from sqlalchemy import delete, select, update

from bot.github.backfill import learn_merged, learn_repository
from bot.jobs.service import Ignored, RepositoryContext, Service, ShuttingDown
from bot.jobs.tasks import Backfill, Forget, InstallationChanged, Learn
from bot.store.tables import Installed
from worker.sandbox.folders import remove_folder


def on_installation_changed(service: Service, task: InstallationChanged) -> None:
    """Goes by GitHub's present list, so that events out of order cannot delete a repository that is back."""
    present = service.app.repositories(task.installation)
    for repository in present:
        service.register(task.installation, repository)
    ids = {repository.id for repository in present}
    with service.sessions() as session:
        known = session.scalars(select(Installed).filter_by(installation=task.installation)).all()
    for row in (row for row in known if row.id not in ids):
        # Done at once, and queued too: that covers a crash here, and whatever a running backfill still writes.
        service.queue.put(forgetting := Forget(row.installation, row.id, row.name))
        with service.sessions.begin() as session:
            session.execute(delete(Installed).filter_by(id=row.id, installation=row.installation))
        forget(service, forgetting)


def backfill(service: Service, task: Backfill) -> None:
    context = RepositoryContext(service, task)
    learn_repository(context.remote, context.open_mirror(), context.history(), partial(_give_way, context))
    with service.sessions.begin() as session:
        session.execute(update(Installed).filter_by(id=task.repository).values(backfilled=True))


def learn(service: Service, task: Learn) -> None:
    context = RepositoryContext(service, task)
    pull = context.remote.pull(task.number)
    learn_merged(context.remote, context.open_mirror(), context.history(), pull, partial(_give_way, context))


def forget(service: Service, task: Forget) -> None:
    service.corpus.forget(task.name, installation=task.installation)
    service.queue.erase_finished(task.repository)
    sweep_files(service)
    # If it is back, or has a new owner, or another has taken its name, that one is learned afresh.
    namesake = (Installed.installation == task.installation) & (Installed.name == task.name)
    again = update(Installed).where((Installed.id == task.repository) | namesake).values(backfilled=False)
    with service.sessions.begin() as session:
        rows = session.execute(again.returning(Installed.installation, Installed.id)).all()
    for installation, repository in rows:
        service.queue.put(Backfill(installation, repository))


def sweep_files(service: Service) -> None:
    """Deletes this machine's mirrors, environments, vectors and weights of repositories that have gone."""
    folders = list(service.folder().glob("*"))
    with service.sessions() as session:
        installed = set(map(str, session.scalars(select(Installed.id))))
    for folder in folders:
        if folder.name not in installed:
            remove_folder(folder)
    service.corpus.sweep()


def _give_way(context: RepositoryContext, *_: object) -> None:
    """Between batches, learning waits for this worker's repair, which needs the processor more."""
    service = context.service
    with service.repairing:
        if service.shutting_down.is_set():
            raise ShuttingDown
    if not service.is_installed(context.repository.id):
        raise Ignored(f"{context.repository.name} was removed")

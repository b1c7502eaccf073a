"""Takes tasks off the queues, and watches over the other workers."""

import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from itertools import count, takewhile
from typing import Any

from dbos import DBOS
from sqlalchemy import delete, select
from sqlalchemy.exc import OperationalError

from bot import logs
from bot.github.api import GitHubError
from bot.jobs import commands, learning, publishing, repairs, retention, triage
from bot.jobs.queue import APPLICATION, VERSION, WORKFLOW
from bot.jobs.service import Ignored, Service
from bot.jobs.tasks import Backfill, CiFailed, Commented, Forget, InstallationChanged, Learn, PullChanged, Repair, Task
from bot.store.tables import Heartbeat
from index.errors import SargamError
from index.git import GitError

Step = Callable[..., None]

STEPS: dict[type, tuple[Step, ...]] = {
    CiFailed: (triage.on_failure,),
    PullChanged: (triage.on_pull_changed,),
    Commented: (commands.on_comment,),
    Repair: (repairs.repair, publishing.publish),
    InstallationChanged: (learning.on_installation_changed,),
    Backfill: (learning.backfill,),
    Learn: (learning.learn,),
    Forget: (learning.forget,),
}
LAST_WORDS: dict[type, Step] = {Commented: commands.on_comment_crashed, Repair: repairs.on_repair_crashed}
"""What tells people that a task has failed for good."""

PAUSES = (1, 10, 60)
BEATS_PER_TIMEOUT = 10
TIDYING_SECONDS = 900

log = logging.getLogger(__name__)


class TaskFailed(Exception):
    """Holds text alone, as DBOS stores it."""


def take_step(service: Service, step: Step, *arguments: Any) -> None:
    """Every step can be repeated, so one that GitHub or the network let down is tried again from its start."""
    for pause in (*PAUSES, None):
        try:
            return step(service, *arguments)
        except Ignored as reason:
            return log.info("skipped: %s", reason)
        except Exception as error:
            passing = isinstance(error, GitError) or (
                isinstance(error, GitHubError) and (error.transient or error.status == 401)
            )
            if not passing and _was_removed(service, arguments[0]):
                return None
            if pause is None or not passing:
                log.error("%s failed: %s", arguments[0], error, exc_info=not isinstance(error, SargamError))
                # Only our own errors are written for people, and are sure to hold no secret and no private code.
                raise TaskFailed(str(error) if isinstance(error, SargamError) else type(error).__name__) from None
            log.warning("%s; trying again in %d s", error, pause)
        time.sleep(pause)


@contextmanager
def working(service: Service, queues: list[str]) -> Iterator[None]:
    def run(step: Step, *arguments: Any) -> None:
        repository, pull = (getattr(arguments[0], name, None) for name in ("repository", "number"))
        with (
            logs.about(job=DBOS.workflow_id, repository=repository, pull=pull),
            retention.using(service.folder(repository)) if repository else nullcontext(),
        ):
            DBOS.run_step({"name": step.__name__}, lambda: take_step(service, step, *arguments))

    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=20)
    def perform(task: Task) -> None:
        try:
            for step in STEPS[type(task)]:
                run(step, task)
        except TaskFailed as failure:
            if type(task) in LAST_WORDS:
                run(LAST_WORDS[type(task)], task, str(failure))

    DBOS(
        config={
            "name": APPLICATION,
            "system_database_url": service.settings.database_url,
            "application_version": VERSION,
            "executor_id": service.worker,
            "log_level": "WARNING",
        }
    )
    DBOS.listen_queues(queues)
    _beat(service, 0)
    DBOS.launch()
    service.queue.declare()
    try:
        yield
    finally:
        service.leaving.set()
        DBOS.destroy(workflow_completion_timeout_sec=10)
        _beat(service, -1)


def keep_watch(service: Service, alive: Callable[[], bool] = lambda: True) -> None:
    """Beats, hands on the work of workers that have stopped beating, and tidies up."""
    heard: dict[tuple[str, int], float] = {}
    for beats in takewhile(lambda _: alive(), count()):
        try:
            _beat(service, beats)
            with service.sessions() as session:
                others = session.scalars(select(Heartbeat).where(Heartbeat.worker != service.worker)).all()
            now = time.monotonic()
            heard = {(each.worker, each.beats): heard.get((each.worker, each.beats), now) for each in others}
            for (worker, last), since in heard.items():
                if last < 0 or now - since > service.settings.worker_timeout:
                    _take_over(service, worker)
            if beats % BEATS_PER_TIMEOUT == 0:
                learning.sweep_files(service)
                service.queue.erase_finished(older_than=timedelta(days=1))
        except OperationalError as error:
            log.warning("the database does not answer: %s", error.orig)
            heard = {}
        time.sleep(service.settings.worker_timeout / BEATS_PER_TIMEOUT)


def keep_within_limits(service: Service) -> None:
    """Runs in a thread of its own, as measuring a large disk can take longer than a heartbeat may."""
    while not service.leaving.is_set():
        try:
            retention.evict(service.folder(), service.settings.keep_gb * 10**9)
            with service.sessions.begin() as session:
                retention.drop_old_runs(session, service.settings.keep_days)
        except (OSError, OperationalError) as error:
            log.warning("could not tidy up: %s", error)
        service.leaving.wait(TIDYING_SECONDS)


def catch_up(service: Service) -> None:
    """Covers what happened while no server was listening."""
    try:
        service.app.fetch_missed_deliveries()
        for installation in service.app.installations():
            service.queue.put(InstallationChanged(installation))
        log.info("Caught up with GitHub")
    except GitHubError as error:
        log.warning("could not catch up: %s", error)


def _was_removed(service: Service, task: Task) -> bool:
    """A job may trip over the deletion of its repository's rows and files."""
    return isinstance(task, Backfill | Learn | Repair) and not service.is_installed(task.repository)


def _beat(service: Service, beats: int) -> None:
    with service.sessions.begin() as session:
        session.merge(Heartbeat(worker=service.worker, beats=beats))


def _take_over(service: Service, worker: str) -> None:
    if resumed := DBOS.recover_workflows([worker]):
        log.info("queued %d tasks of a worker that has gone", len(resumed))
    shutil.rmtree(service.scratch(worker), ignore_errors=True)
    with service.sessions.begin() as session:
        session.execute(delete(Heartbeat).filter_by(worker=worker))

"""What each server does besides its jobs: watch over the other workers, tidy up, and catch up with GitHub."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from itertools import count, takewhile

from dbos import DBOS
from sqlalchemy import delete, select
from sqlalchemy.exc import OperationalError

from bot.github.api import GitHubError
from bot.github.deliveries import Deliveries
from bot.jobs import learning, retention
from bot.jobs.service import Service
from bot.jobs.tasks import InstallationChanged
from bot.store.connections import end_connections
from bot.store.tables import Heartbeat
from worker.sandbox.folders import sweep_scratch

BEATS_PER_TIMEOUT = 10
TIDYING_SECONDS = 900
LONGEST_PAUSE = 3600

log = logging.getLogger(__name__)


def keep_watch(service: Service, alive: Callable[[], bool]) -> None:
    """Beats, and hands on the work of workers that have stopped beating."""
    heard: dict[tuple[str, int], float] = {}
    dropped: set[str] = set()
    for beats in takewhile(lambda _: alive(), count()):
        try:
            beat(service, beats)
            with service.sessions() as session:
                others = session.scalars(select(Heartbeat).where(Heartbeat.worker != service.worker)).all()
            now = time.monotonic()
            heard = {(each.worker, each.beats): heard.get((each.worker, each.beats), now) for each in others}
            for (worker, last), since in heard.items():
                if last < 0 or now - since > service.settings.worker_timeout:
                    _take_over(service, worker)
            if beats % BEATS_PER_TIMEOUT == 0:
                dropped = _requeue_dropped(service, dropped)
        except OperationalError as error:
            log.warning("the database does not answer: %s", error.orig)
            heard = {}
        time.sleep(service.settings.worker_timeout / BEATS_PER_TIMEOUT)


def keep_tidy(service: Service) -> None:
    """Runs in a thread of its own, as measuring or emptying a large disk can take longer than a heartbeat may."""
    due = 0.0
    while not service.shutting_down.is_set():
        try:
            sweep_scratch(service.checkouts)
            learning.sweep_files(service)
            if time.monotonic() > due:
                retention.evict(service.folder(), service.settings.keep_gb * 10**9)
                service.queue.erase_finished(older_than=timedelta(days=1))
                with service.sessions.begin() as session:
                    retention.drop_old_runs(session, service.settings.keep_days)
                due = time.monotonic() + TIDYING_SECONDS
        except (OSError, OperationalError) as error:
            log.warning("could not tidy up: %s", error)
        service.shutting_down.wait(service.settings.worker_timeout)


def keep_up(service: Service) -> None:
    """Covers what happened before this server listened, and whatever delivery fails from now on."""
    deliveries, pause, started = Deliveries(service.app), service.settings.worker_timeout, False
    while not service.shutting_down.is_set():
        try:
            # There is no use in asking again for what we could not store.
            with service.sessions() as session:
                session.get(Heartbeat, service.worker)
            in_vain = deliveries.ask_for_missed()
            pause = min(2 * pause, LONGEST_PAUSE) if in_vain else service.settings.worker_timeout
            if not started:
                for installation in service.app.installations():
                    service.queue.put(InstallationChanged(installation))
                log.info("Caught up with GitHub")
                started = True
        except (GitHubError, OperationalError) as error:
            log.warning("could not catch up: %s", getattr(error, "orig", error))
        service.shutting_down.wait(pause)


def beat(service: Service, beats: int) -> None:
    with service.sessions.begin() as session:
        session.merge(Heartbeat(worker=service.worker, beats=beats))


def _take_over(service: Service, worker: str) -> None:
    end_connections(service.corpus.engine, worker)
    if resumed := DBOS.recover_workflows([worker]):
        log.info("queued %d tasks of a worker that has gone", len(resumed))
    with service.sessions.begin() as session:
        session.execute(delete(Heartbeat).filter_by(worker=worker))


def _requeue_dropped(service: Service, suspects: set[str]) -> set[str]:
    """A job that is down as ours and is not running would block its queue for good. Returns the new suspects."""
    dropped = service.queue.claimed_by(service.worker) - service.running.copy()
    for job in dropped & suspects:
        log.warning("queued %s again, as its end could not be recorded", job)
        service.queue.requeue(job)
    return dropped - suspects

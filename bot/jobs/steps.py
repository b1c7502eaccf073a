"""The steps of each task, and what happens when one fails."""

import errno
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from typing import Any

from sqlalchemy import delete
from sqlalchemy.exc import OperationalError

from bot.github.api import GitHubError
from bot.github.mirror import discard_if_damaged
from bot.jobs import applying, commands, learning, publishing, repairs, retention, triage
from bot.jobs.queue import MOST_TRIES
from bot.jobs.service import Ignored, Service
from bot.jobs.tasks import (
    ApplyClicked,
    Backfill,
    CiFailed,
    Commented,
    Forget,
    InstallationChanged,
    Learn,
    PullChanged,
    Repair,
    Task,
)
from bot.store.tables import SoloTries
from index.errors import SargamError
from index.git import GitError

Step = Callable[..., None]

STEPS: dict[type, tuple[Step, ...]] = {
    CiFailed: (triage.on_failure,),
    PullChanged: (triage.on_pull_changed,),
    Commented: (commands.on_comment,),
    ApplyClicked: (applying.on_click,),
    Repair: (repairs.repair, publishing.publish),
    InstallationChanged: (learning.on_installation_changed,),
    Backfill: (learning.backfill,),
    Learn: (learning.learn,),
    Forget: (learning.forget,),
}
ON_FAILURE: dict[type, Step] = {Commented: commands.on_comment_crashed, Repair: repairs.on_repair_crashed}
"""What tells people that a task has failed for good."""

OUTAGE_PAUSES = (1, 2, 4, 8, 15, 30, 60, 120, 240, 480, 840)
"""Half an hour in all. While GitHub, the database or the disk is out, no other job could run in its place."""
GIT_PAUSES = OUTAGE_PAUSES[:7]
SHARED_TRIES = 2
"""An ordinary restart must not make a repair wait for a long backfill."""

log = logging.getLogger(__name__)


class TaskFailed(Exception):
    """Holds text alone, as DBOS stores it."""


def take_step(service: Service, job: str, step: Step, task: Task, *more: Any) -> None:
    """Every step can be repeated, so one that met a passing fault is tried again from its start."""
    repository = getattr(task, "repository", None)
    for failures in count():
        try:
            with (
                nullcontext() if step in ON_FAILURE.values() else _alone_if_suspect(service, job),
                retention.using(service.folder(repository)) if repository else nullcontext(),
            ):
                return step(service, task, *more)
        except Ignored as reason:
            return log.info("skipped: %s", reason)
        except Exception as error:
            # Only our own errors are written for people, and are sure to hold no secret and no private code.
            problem, pauses = str(error) if isinstance(error, SargamError) else type(error).__name__, _pauses(error)
            if not pauses and _was_removed(service, task):
                return None
            if failures >= len(pauses):
                log.error("%s failed: %s", task, problem, exc_info=not isinstance(error, SargamError))
                raise TaskFailed(problem) from None
            log.warning("%s; trying again in %d s", problem, pauses[failures])
            if isinstance(error, GitError) and repository:
                with suppress(OSError):
                    discard_if_damaged(service.mirror_path(repository), error)
        time.sleep(pauses[failures])


@contextmanager
def _alone_if_suspect(service: Service, job: str) -> Iterator[None]:
    """Jobs whose worker keeps stopping take turns, so that only the one which stops it is given up."""
    if service.queue.tries(job) <= SHARED_TRIES:
        yield
        return
    with service.running_suspect:
        with service.sessions.begin() as session:
            tries = session.get(SoloTries, job) or SoloTries(job=job)
            tries.begun += 1
            session.add(tries)
        try:
            if SHARED_TRIES + tries.begun > MOST_TRIES:
                raise SargamError(f"its worker stopped in each of {MOST_TRIES} tries, perhaps for want of memory")
            yield
        finally:
            with service.sessions.begin() as session:
                session.execute(delete(SoloTries).filter_by(job=job))


def _pauses(error: Exception) -> tuple[int, ...]:
    no_room = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    if no_room or isinstance(error, OperationalError) or (isinstance(error, GitHubError) and error.transient):
        return OUTAGE_PAUSES
    expired = isinstance(error, GitHubError) and error.status == 401
    return GIT_PAUSES if expired or isinstance(error, GitError) else ()


def _was_removed(service: Service, task: Task) -> bool:
    """A job may trip over the deletion of its repository's rows and files."""
    return isinstance(task, Backfill | Learn | Repair) and not service.is_installed(task.repository)

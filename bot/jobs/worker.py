"""Takes tasks off the queues."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dbos import DBOS
from sqlalchemy.exc import OperationalError

from bot import logs
from bot.jobs.queue import APPLICATION, MOST_TRIES, VERSION, WORKFLOW
from bot.jobs.service import Service, ShuttingDown
from bot.jobs.steps import ON_FAILURE, STEPS, Step, TaskFailed, take_step
from bot.jobs.tasks import Task
from bot.jobs.watch import beat


@contextmanager
def working(service: Service, queues: list[str]) -> Iterator[None]:
    def run(job: str, step: Step, task: Task, *more: Any) -> None:
        with logs.about(job=job, repository=getattr(task, "repository", None), pull=getattr(task, "number", None)):
            try:
                DBOS.run_step({"name": step.__name__}, lambda: take_step(service, job, step, task, *more))
            except OperationalError:
                # DBOS could not write its own record, as on a full disk. The watch queues the job again.
                raise ShuttingDown from None

    # The tries beyond ours are for saying that it failed.
    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=2 * MOST_TRIES)
    def perform(task: Task) -> None:
        service.running.add(job := str(DBOS.workflow_id))
        try:
            for step in STEPS[type(task)]:
                run(job, step, task)
        except TaskFailed as failure:
            if type(task) in ON_FAILURE:
                run(job, ON_FAILURE[type(task)], task, str(failure))
            raise
        finally:
            service.running.discard(job)

    DBOS(
        config={
            "name": APPLICATION,
            "system_database_url": service.settings.database_url,
            "application_version": VERSION,
            "executor_id": service.worker,
            "log_level": "WARNING",
        }
    )
    logging.getLogger("dbos").addFilter(_not_yet_logged)
    DBOS.listen_queues(queues)
    beat(service, 0)
    DBOS.launch()
    service.queue.declare()
    try:
        yield
    finally:
        service.shutting_down.set()
        DBOS.destroy(workflow_completion_timeout_sec=10)
        beat(service, -1)


def _not_yet_logged(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], TaskFailed))

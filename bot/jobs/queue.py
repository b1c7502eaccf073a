"""Three DBOS queues, so that a command never waits behind a repair, nor a repair behind a backfill.

Each is partitioned by repository. DBOS runs one task of a partition at a time and picks among partitions at random,
so a busy repository cannot starve the rest.
"""

import threading
import time
import uuid
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from dbos import DBOSClient, EnqueueOptions, WorkflowStatus

from bot.jobs.settings import ServiceSettings
from bot.jobs.tasks import Backfill, CiFailed, Commented, Forget, Learn, Repair, RepositoryTask, Task

APPLICATION = "sargam"
VERSION = "1"
"""DBOS resumes only work of its own version. Raise this when a task's fields or steps change."""
WORKFLOW = "perform"
EVENTS, REPAIRS, LEARNING = "events", "repairs", "learning"
PER_WORKER = {EVENTS: 4, REPAIRS: 1, LEARNING: 1}
FAILED = ["ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
FINISHED = ["SUCCESS", "CANCELLED", *FAILED]
MOST_TRIES = 4
"""A job whose worker stops this often is given up, as it may be the cause."""


@dataclass(frozen=True)
class Job:
    task: Task
    queue: str
    running: bool
    since: float

    @property
    def kind(self) -> str:
        return type(self.task).__name__


class Queue:
    def __init__(self, settings: ServiceSettings) -> None:
        self._lanes = settings.lanes
        # SQLite makes a second writer sleep and try again, which under load takes far longer than waiting in line.
        self._turn = threading.Lock() if settings.database_url.startswith("sqlite") else nullcontext()
        self._client = DBOSClient(
            system_database_url=settings.database_url,
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def declare(self) -> None:
        for name, limit in PER_WORKER.items():
            self._client.register_queue(
                name, worker_concurrency=limit, partition_concurrency=1, polling_interval_sec=0.2
            )

    def put(self, task: Task, delivery: str = "") -> None:
        """A task that is already waiting or running is not queued again. One that has ended is, and its own records
        then tell it what is left to do: that is how a redelivery reruns failed work and nothing else.
        """
        owner = str(task.repository) if isinstance(task, RepositoryTask) else f"installation-{task.installation}"
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            # DBOS breaks ties in its coarser clock by id, and tasks should run in the order in which they came.
            "workflow_id": f"{owner}:{time.time_ns()}:{uuid.uuid4().hex}",
            "app_version": VERSION,
            "queue_name": LEARNING if isinstance(task, Backfill | Learn | Forget) else EVENTS,
            "queue_partition_key": owner,
        }
        if isinstance(task, Repair):
            options["queue_name"] = REPAIRS
            # A pull request keeps to one lane, so its runs take turns.
            options["queue_partition_key"] = f"{owner}:{task.number % self._lanes}"
            options["priority"] = 1 if isinstance(task.cause, Commented) else 2
        # A pull request or an installation may have changed again since the running task looked at it.
        happens_once = isinstance(task, CiFailed | Commented | Repair | Backfill)
        if happens_once or delivery:
            options["deduplication_id"] = repr(task) if happens_once else f"{task!r} {delivery}"
            options["duplication_policy"] = "return-existing"
        with self._turn:
            self._client.enqueue(options, task)

    def tries(self, job: str) -> int:
        """How often a worker has begun it."""
        return sum(each.recovery_attempts or 0 for each in self._bare(workflow_ids=[job]))

    def gave_up_learning(self, repository: int) -> bool:
        """Whether learning from it has stopped its workers, within the day for which finished jobs are kept."""
        failed = self._bare(status=FAILED, queue_name=LEARNING, workflow_id_prefix=f"{repository}:")
        return any((each.recovery_attempts or 0) > MOST_TRIES for each in failed)

    def claimed_by(self, worker: str) -> set[str]:
        return {each.workflow_id for each in self._bare(status="PENDING", executor_id=worker)}

    def requeue(self, job: str) -> None:
        for each in self._bare(workflow_ids=[job]):
            self._client.resume_workflow(job, queue_name=each.queue_name, queue_partition_key=each.queue_partition_key)

    def failed(self) -> Counter[str]:
        """By queue."""
        return Counter(each.queue_name or "" for each in self._bare(status=FAILED))

    def unfinished(self) -> int:
        return len(self._client.list_queued_workflows(load_input=False))

    def jobs(self) -> list[Job]:
        """Those that wait or run, oldest first."""
        return [
            Job(each.input["args"][0], each.queue_name or "", each.status == "PENDING", (each.created_at or 0) / 1000)
            for each in self._client.list_queued_workflows(load_output=False)
            if each.input
        ]

    def erase_finished(self, repository: int | None = None, older_than: timedelta = timedelta()) -> None:
        finished = self._bare(
            status=FINISHED,
            workflow_id_prefix=None if repository is None else f"{repository}:",
            end_time=(datetime.now(UTC) - older_than).isoformat(),
        )
        for start in range(0, len(finished), 500):
            self._client.delete_workflows([each.workflow_id for each in finished[start : start + 500]])

    def close(self) -> None:
        self._client.destroy()

    def _bare(self, **where: Any) -> list[WorkflowStatus]:
        return self._client.list_workflows(load_input=False, load_output=False, **where)
